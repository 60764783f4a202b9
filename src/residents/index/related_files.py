"""Files that match point on to others: a test to what it tests, and a source to what it builds on."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from residents.domain.paths import is_test
from residents.index.ranking import SignalHit
from residents.index.roles import is_peripheral
from residents.index.terms import term_counts, terms_of
from residents.index.text_query import Matches, TextQuery
from residents.syntax.outline import language_of

_FOLLOWED = 5


def imported_by_sources(query: TextQuery) -> Iterator[SignalHit]:
    """A file that imports much says less of each."""
    leaders = _best_matches(query, lambda path: path in query.sources and not is_peripheral(path), query.by_path)
    imports = {leader: query.facts.imports(leader) for leader in leaders}
    for path in query.sources:
        votes = {
            leader: leaders[leader] / math.sqrt(len(imports[leader])) for leader in leaders if path in imports[leader]
        }
        yield from _summed(path, votes, "is imported by {}, which matches")


def named_like_tests(query: TextQuery) -> list[SignalHit]:
    """`tests/http/test_retry.py` is about `http/retry.py`, also where it reaches that only through others."""
    tests = _best_matches(query, lambda path: is_test(path) and bool(language_of(path)))
    terms = {path: _terms_of_path(path) for path in query.sources}
    holders = Counter(term for file_terms in terms.values() for term in file_terms)
    hits: list[SignalHit] = []
    for path, own in terms.items():
        rarities = {term: math.log(len(terms) / holders[term]) / math.sqrt(len(own)) for term in own}
        votes = {test: tests[test] * sum(rarities.get(term, 0) for term in _terms_of_path(test)) for test in tests}
        hits += _summed(path, votes, "is named like {}, which matches")
    best = max((hit.strength for hit in hits), default=1)
    return [replace(hit, strength=hit.strength / best) for hit in hits]


def _best_matches(query: TextQuery, is_wanted: Callable[[str], bool], *further: Matches) -> dict[str, float]:
    """The few files that match best, each with less say than the one before."""
    scores = defaultdict(float, {path: share for (path, _), share in query.by_text.items()})
    for matches in (query.by_definition, *further):
        for path, best in {path: share for (path, _), share in reversed(matches.items())}.items():
            scores[path] += best / 2
    paths = sorted(filter(is_wanted, scores), key=lambda path: (-scores[path], path))
    return {path: 1 / place for place, path in enumerate(paths[:_FOLLOWED], 1)}


def _summed(path: str, votes: dict[str, float], why: str) -> Iterator[SignalHit]:
    if strength := sum(votes.values()):
        yield SignalHit(path, "", strength, why.format(max(votes, key=votes.__getitem__)))


@lru_cache(maxsize=256)
def _terms_of_path(path: str) -> tuple[str, ...]:
    return tuple(term for term in term_counts(path.rpartition(".")[0]) if term not in terms_of("test"))
