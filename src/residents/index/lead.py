"""A file that deserves a look, and why."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Lead:
    path: str
    why: str
    definitions: tuple[str, ...] = ()  # qualified names, likeliest first
    score: float = 0
    named: bool = False  # the text names this file or a symbol that it defines, unmistakably
    certain: bool = True  # False: the link to it is a guess
    definition_scores: tuple[float, ...] = ()  # from a ranking, one for each definition


def likeliest_definitions(leads: Iterable[Lead]) -> list[tuple[str, str]]:
    """The path and name of the definitions of ranked leads, in one order across their files."""
    scored = [
        (score, lead.path, name)
        for lead in leads
        for name, score in zip(lead.definitions, lead.definition_scores, strict=False)
    ]
    return [(path, name) for _, path, name in sorted(scored, key=lambda pair: -pair[0])]
