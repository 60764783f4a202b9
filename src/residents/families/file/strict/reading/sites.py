"""The parts of a file that a small model is asked about, one at a time, and what it is told of each."""

import re
from dataclasses import dataclass

from residents.domain.addresses import is_specialist
from residents.domain.evidence import Result
from residents.domain.requests import paths_in, sentences_in
from residents.domain.turn import InterfaceChange
from residents.domain.wording import first_line, mentions
from residents.families.file.notices import describe
from residents.families.file.strict.reading.contracts import OF_CALLERS
from residents.families.file.strict.reading.intent import Intent
from residents.families.file.view import matching_lines
from residents.families.resident import Briefing
from residents.syntax.outline import outline_of
from residents.syntax.symbols import last_part

_WHOLE_FILE_LINES = 25
_WINDOW = 3
_INSTRUCTION_CHARACTERS = 900
_ANSWER_CHARACTERS = 400
_MISSING = re.compile(r"(?:cannot import name|has no attribute|name) '(\w+)'")


@dataclass(frozen=True)
class Site:
    """A definition, a run of lines, or, with neither, the whole of a new file."""

    name: str = ""
    lines: tuple[int, int] | None = None
    instruction: str = ""
    changes: tuple[InterfaceChange, ...] = ()  # of what it uses
    senders: tuple[str, ...] = ()  # the file of each change
    is_subject: bool = False  # its own signature or result is what the task changes


def missing_names(path: str, text: str, briefing: Briefing) -> list[str]:
    """What the checks or the task expect here, and is not here yet."""
    stem = path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
    failures = [one.message for one in briefing.assignment.failures if mentions(one.message, stem)]
    names = [name for message in failures for name in _MISSING.findall(message)]
    if not briefing.inbox and all(map(is_specialist, briefing.assignment.after)):
        names += re.findall(r"\b[Aa]dd (?:an? |the )?(?:new )?(?:function|method|helper) `?(\w+)", briefing.task.text)
        names += re.findall(r"\b[Aa]dd `?(\w+)\(", briefing.task.text)
    return [name for name in dict.fromkeys(names) if not mentions(text, name)]


def nearest_lines(path: str, text: str, words: str, failures: tuple[Result, ...]) -> Site:
    """Where no definition is named: the function or the few lines that the frames or the words point at."""
    if not text.strip():
        return Site()
    frames = [frame.line for one in failures for frame in one.frames if frame.path == path]
    count = text.rstrip("\n").count("\n") + 1
    line = next(iter([*reversed(frames), *matching_lines(text, words)]), count)
    if (holder := outline_of(path, text).at(line)) and holder.kind == "function":
        return Site(holder.name)
    return Site(
        lines=(1, count) if count <= _WHOLE_FILE_LINES else (max(line - _WINDOW, 1), min(line + _WINDOW, count))
    )


def instruction_for(path: str, site: Site, briefing: Briefing, intent: Intent) -> str:
    """The few sentences that bear on this site. A small model is led astray by the rest."""
    facts = [describe(change) for change in site.changes]
    facts += [message.text for message in briefing.inbox if message.kind != "interface"]
    guidance = sentences_in(briefing.assignment.objective.removeprefix(briefing.task.text))
    is_guided = bool(guidance) and not briefing.assignment.objective.startswith(briefing.task.text)
    clauses = [] if is_guided or briefing.task.job == "fix" else clauses_for(path, site, intent)
    answers = [first_line(" ".join(one.text.split()), _ANSWER_CHARACTERS) for one in briefing.answers]
    told = " ".join(dict.fromkeys([*facts, *clauses, *guidance, *briefing.task.hints, *answers]))
    for name in (name for home, names in intent.homes.items() for name in names if home != path):
        told = re.sub(rf"`{name} = [^`]*`", f"`{name}`", told)  # or it writes out the value
    return told[:_INSTRUCTION_CHARACTERS]


def clauses_for(path: str, site: Site, intent: Intent) -> list[str]:
    own, name = last_part(site.name.removesuffix(".__init__")), path.rpartition("/")[2]
    changed = [last_part(change.name) for change in site.changes]
    named = [last_part(other.removesuffix(".__init__")) for _, other in intent.subjects]
    others = [other for other in named if other not in (own, *changed)]

    def is_its_own(clause: str) -> bool:
        return bool(own and mentions(clause, own)) or any(one.endswith(name) for one in paths_in(clause))

    def is_for_others(clause: str) -> bool:
        if changed:
            is_definition = any(mentions(clause, one) for one in changed) and not OF_CALLERS.search(clause)
            return is_definition or any(mentions(clause, other) for other in others)
        if site.is_subject and not re.match(r"(?:It|Its|The|When|If|A|An|By)\b", clause) and "`" not in clause:
            return any(mentions(one, own) for one in intent.clauses)
        return bool(OF_CALLERS.search(clause)) or any(mentions(clause, other) for other in others)

    if path in intent.homes and (not site.name or own in intent.homes[path]):
        first = next((at for at, clause in enumerate(intent.clauses) if is_its_own(clause)), 0)
        first = next((at for at, clause in enumerate(intent.clauses) if own and mentions(clause, own)), first)
        rest = intent.clauses[first + 1 :]
        earlier = (
            intent.clauses[:first]
            if re.search(r"\b(?:it|that|this)\b", intent.clauses[first].partition("`")[0])
            else []
        )
        return [
            *earlier,
            intent.clauses[first],
            *(c for c in rest if re.match(r"It\b", c) or (is_its_own(c) and not paths_in(c))),
        ]
    return [clause for clause in intent.clauses if is_its_own(clause) or not is_for_others(clause)] or (
        [] if changed else intent.clauses
    )
