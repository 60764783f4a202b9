"""Ranking is a list of named signals with weights. Each finds hits, and says why."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from residents.index.facts import Match
from residents.index.lead import Lead

Query = TypeVar("Query")

_REASONS = 3
_DEFINITIONS = 8
_OF_THE_BEST = 0.25  # a definition that scores less, beside the best of its file, is not listed
_ALWAYS_LISTED = 0.5


@dataclass(frozen=True)
class SignalHit:
    path: str
    definition: str  # "" for the file as a whole
    strength: float  # from 0 to 1
    why: str
    named: bool = False


@dataclass(frozen=True)
class Signal(Generic[Query]):
    name: str
    weight: float
    find: Callable[[Query], Iterable[SignalHit]]


def weighed(signals: Sequence[Signal[Query]], query: Query) -> dict[str, list[dict[str, SignalHit]]]:
    """By file: for each signal that speaks of it, its strongest hit on each definition, times the signal's weight."""
    files: dict[str, list[dict[str, SignalHit]]] = defaultdict(list)
    for signal in signals:
        found: dict[str, dict[str, SignalHit]] = defaultdict(dict)
        for hit in sorted(signal.find(query), key=lambda hit: (not hit.named, -hit.strength)):
            found[hit.path].setdefault(hit.definition, replace(hit, strength=hit.strength * signal.weight))
        for path, hits in found.items():
            files[path].append(hits)
    return files


def total(hits: Iterable[SignalHit]) -> float:
    return sum(hit.strength for hit in hits)


def lead_of(path: str, reasons: list[SignalHit], scores: dict[str, float], score: float) -> Lead:
    """`reasons` explain the file's score, and `scores` order its definitions."""
    whys = list(dict.fromkeys(hit.why for hit in sorted(reasons, key=lambda hit: (not hit.named, -hit.strength))))
    floor = min(max(scores.values(), default=0) * _OF_THE_BEST, _ALWAYS_LISTED)
    names = sorted((name for name in scores if name and scores[name] >= floor), key=lambda name: -scores[name])
    kept = tuple(names[:_DEFINITIONS])
    is_named = any(hit.named for hit in reasons)
    return Lead(path, "; ".join(whys[:_REASONS]), kept, score, is_named, True, tuple(scores[name] for name in kept))


def best_first(leads: Iterable[Lead], top: int) -> list[Lead]:
    return sorted(leads, key=lambda lead: (-lead.score, lead.path))[: max(top, 0)]


def text_hits(matches: Sequence[Match], why: str) -> list[SignalHit]:
    """Relative to the best match. `why` may hold `{}` for the definition."""
    best = max((match.score for match in matches), default=0)
    return [SignalHit(m.path, m.definition, m.score / best, why.format(m.definition)) for m in matches if best > 0]
