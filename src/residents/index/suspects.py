"""Where the fault behind failing results lies."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from residents.domain.evidence import Evidence, Result
from residents.domain.paths import is_document, is_test
from residents.index.failure_signals import SIGNALS, FailureQuery, diagnostics
from residents.index.index import Index
from residents.index.lead import Lead
from residents.index.naming import definition_of
from residents.index.ranking import SignalHit, best_first, lead_of, total, weighed

_RECENT = 1.6
_NOT_REACHED = 0.3


def suspects(
    index: Index, failures: Sequence[Result], traced: Evidence, recent: Collection[str], top: int
) -> list[Lead]:
    """Files by their likeliest definition. `likeliest_definitions` orders the definitions across the files."""
    if not failures:
        return []
    query = FailureQuery(index, failures, traced)
    files = weighed(SIGNALS, query)
    complained_of = {hit.path for hit in diagnostics(query)}
    leads = [_lead(query, path, signals, path in recent) for path, signals in files.items()]
    leads += [
        Lead(path, "changed recently", score=0.3) for path in recent if path not in files and not is_document(path)
    ]
    leads = [lead for lead in leads if lead.path in complained_of or not is_test(lead.path)]
    return best_first(leads or _tests_themselves(query), top)


def _lead(query: FailureQuery, path: str, signals: list[dict[str, SignalHit]], is_recent: bool) -> Lead:
    hits: dict[str, list[SignalHit]] = defaultdict(list)
    for hit in (hit for found in signals for hit in found.values()):
        hits[hit.definition].append(hit)
    sizes = _sizes(query.index, path)
    prior = _RECENT if is_recent else 1
    scores = {name: total(hits[name]) * prior * sizes.get(name, 1) * _reach(query, path, name) for name in hits}
    likeliest = max(scores, key=scores.__getitem__)
    lead = lead_of(path, hits[likeliest], scores, scores[likeliest])
    return replace(lead, why=f"{lead.why}; changed recently") if is_recent else lead


def _sizes(index: Index, path: str) -> dict[str, float]:
    """A longer function has more room for a fault."""
    lines: Counter[str] = Counter()
    for definition in index.outline(path).definitions:
        if definition.kind == "function":
            lines[definition.name] += max(definition.end - definition.body + 1, 1)
    return {name: (min(count, 40) / 5) ** 0.1 for name, count in lines.items()}


def _reach(query: FailureQuery, path: str, name: str) -> float:
    """A function that few of the failing tests ran is seldom at fault. That is known only if all were traced."""
    if len(query.reached) < len(query.failures) or query.index.graph.defined(path).get(name) != "function":
        return 1
    share = sum(f"{path}::{name}" in reached for reached in query.reached) / len(query.reached)
    return _NOT_REACHED + (1 - _NOT_REACHED) * share


def _tests_themselves(query: FailureQuery) -> list[Lead]:
    places: dict[str, list[str]] = defaultdict(list)
    for failure in query.failures:
        for frame in reversed(failure.frames):
            places[frame.path].append(definition_of(query.index, frame))
        places[failure.path].append(failure.name)
    return [
        Lead(path, "the failure points at nothing but tests", tuple(filter(None, dict.fromkeys(names))), 1 / place)
        for place, (path, names) in enumerate(places.items(), 1)
        if path
    ]
