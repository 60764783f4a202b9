"""What the signals say of the files on a shortlist, and the order that weights make of that."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from residents.index.clues import is_brief, without_version_lists
from residents.index.facts import Facts
from residents.index.lead import Lead
from residents.index.ranking import SignalHit, lead_of
from residents.index.roles import is_source
from residents.index.signals import SIGNALS, WEIGHTS
from residents.index.text_query import TextQuery

# These are not fitted, because the known fixes are all of sources and their issues are long.
_NOT_A_SOURCE = -4.0
_NAMED = 30.0  # in a brief text
_IN_TRACEBACK = 10.0  # likewise
_NAMED_DEFINITION = 6.0


@dataclass(frozen=True)
class SignalScores:
    hits: dict[str, dict[str, list[SignalHit]]]  # by file and signal
    is_brief: bool

    @cached_property
    def strengths(self) -> dict[str, dict[str, float]]:
        """By file and signal, that of the strongest hit."""
        return {
            path: {signal: max(hit.strength for hit in hits) for signal, hits in signals.items()}
            for path, signals in self.hits.items()
        }

    def scores(self, weights: Mapping[str, float]) -> dict[str, float]:
        """Best first."""
        scores = {
            path: self._head_start(path)
            + sum(weights.get(signal, 0) * strength for signal, strength in strengths.items())
            for path, strengths in self.strengths.items()
        }
        return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))

    def leads(self, top: int) -> list[Lead]:
        return [self._lead(path, score) for path, score in list(self.scores(WEIGHTS).items())[: max(top, 0)]]

    def _head_start(self, path: str) -> float:
        if self.is_brief and any(hit.named for hits in self.hits[path].values() for hit in hits):
            return _NAMED
        if not is_source(path):
            return _NOT_A_SOURCE
        return _IN_TRACEBACK * self.strengths[path].get("traceback", 0) if self.is_brief else 0

    def _lead(self, path: str, score: float) -> Lead:
        reasons: list[SignalHit] = []
        scores: dict[str, float] = defaultdict(float)
        for signal, hits in self.hits[path].items():
            hits = sorted(hits, key=lambda hit: (not hit.named, -hit.strength))
            reasons += [replace(hits[0], strength=hits[0].strength * WEIGHTS[signal])] if hits[0].why else []
            for name, hit in {hit.definition: hit for hit in reversed(hits)}.items():
                scores[name] += hit.strength * WEIGHTS[signal] + _NAMED_DEFINITION * hit.named
        scores.pop("", 0)
        return lead_of(path, reasons, scores, score)


def signal_scores(facts: Facts, text: str, top: int) -> SignalScores:
    """It covers at least `top` files, if so many match."""
    query = TextQuery(facts, text if is_brief(text) else without_version_lists(text), top)
    hits: dict[str, dict[str, list[SignalHit]]] = {path: {} for path in query.shortlist}
    for signal in SIGNALS:
        for hit in signal.find(query):
            if hit.path in hits:
                hits[hit.path].setdefault(signal.name, []).append(hit)
    return SignalScores(hits, is_brief(text))
