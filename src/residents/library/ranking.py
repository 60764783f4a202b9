"""Ranking a few thousand short texts by a question, with no index."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from residents.index.terms import keywords_of, term_counts, words_of

_K = TypeVar("_K")
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.6
_MOST_KEYWORDS = 300


class Ranking(Generic[_K]):
    """BM25."""

    def __init__(self, texts: Mapping[_K, str]) -> None:
        self._counts = {key: term_counts(text) for key, text in texts.items()}
        self._spread = Counter(term for counts in self._counts.values() for term in counts)
        self._mean = sum(counts.total() for counts in self._counts.values()) / max(len(texts), 1) or 1

    def scores(self, question: str) -> dict[_K, float]:
        """Best first; in a tie, as they were given."""
        weights = {term: self._rarity(term) for term in term_counts(question) if term in self._spread}
        scores = {key: self._score(counts, weights) for key, counts in self._counts.items()}
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))

    def _rarity(self, term: str) -> float:
        return math.log(1 + (len(self._counts) - self._spread[term] + 0.5) / (self._spread[term] + 0.5))

    def _score(self, counts: Counter[str], weights: Mapping[str, float]) -> float:
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * counts.total() / self._mean)
        return sum(weight * counts[term] / (counts[term] + damping) for term, weight in weights.items())


def shared_terms(question: str, text: str) -> int:
    return len(term_counts(question).keys() & term_counts(text).keys())


def keywords_from(texts: Iterable[str]) -> str:
    """The words that most of these texts use."""
    counts = Counter(word for text in texts for word in keywords_of(" ".join(words_of(text)).lower()))
    return " ".join(word for word, _ in counts.most_common(_MOST_KEYWORDS) if not word.isdigit())
