"""A text put to an index: the shortlist of files that it may be about, and how well each of them matches."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from residents.domain.paths import is_test
from residents.index.facts import Facts
from residents.index.matching import Scores, best_files, rarities_of, scores_of
from residents.index.pointers import pointers_of
from residents.index.roles import is_source
from residents.index.term_weights import title_terms, weighted_terms
from residents.index.terms import words_by_term
from residents.syntax.outline import language_of

Matches = dict[tuple[str, str], float]  # by path and definition

_READ = 30_000  # characters, for terms. Of a longer text, the start says the most
_SEARCHING_TERMS = 30
_DEFINITION_TERMS = 80
_SEARCHED = 1_000  # files, of which most may be tests and documents
_BY_TEXT, _BY_TITLE, _BY_PATH, _POINTED_AT, _TESTS, _OTHERS = 40, 15, 10, 30, 12, 5
_OF_ANY_FILE = 0.5
_NOT_A_FUNCTION = 0.5  # a class's docstring and a table of constants match much, and are seldom at fault


class TextQuery:
    def __init__(self, facts: Facts, text: str, top: int) -> None:
        self.facts = facts
        self.pointers = pointers_of(facts, text)
        text = text[:_READ]
        self._words = words_by_term(text)
        self._weights = weights = weighted_terms(text)
        self._rarities = rarities_of(facts, weights)
        self.worth = {term: weights[term] * rarity for term, rarity in self._rarities.items()}
        by_worth = sorted(self.worth, key=lambda term: -self.worth[term])
        titled = {term: weight for term, weight in title_terms(text).items() if term in self.worth}
        title = dict(islice(titled.items(), _SEARCHING_TERMS))
        self.shortlist = self._shortlist(by_worth[:_SEARCHING_TERMS], list(title), top)
        self.sources = set(filter(is_source, self.shortlist))

        self._in_files = scores_of(facts, "file", by_worth, self.shortlist)
        self.by_text = self.shares(_summed(self._in_files, weights))
        self.by_title = self.shares(_summed(self._in_files, self._reweighted(title)))
        self.by_path = self.shares(_summed(scores_of(facts, "path", by_worth, self.shortlist), weights))
        terms = dict.fromkeys([*title, *by_worth[:_DEFINITION_TERMS]])
        in_definitions = scores_of(facts, "definition", terms, self.shortlist)
        self.by_definition = self.shares(self._functions_first(_summed(in_definitions, weights)))

    def shares(self, matches: Matches) -> Matches:
        """Scores as shares of the best source file's, best first. Tests and documents may match far better."""
        of_sources = max((score for (path, _), score in matches.items() if path in self.sources), default=0)
        best = max(of_sources, _OF_ANY_FILE * max(matches.values(), default=0))
        places = sorted(matches, key=lambda place: (-matches[place], place))
        return {place: matches[place] / best for place in places if matches[place] > 0}

    def words_in(self, path: str) -> list[str]:
        """The words of the text that a file shares, the most telling first."""
        scores = self._in_files[path, ""]
        terms = sorted(scores, key=lambda term: -self._weights[term] * scores[term])
        return list(dict.fromkeys(self._words[term] for term in terms if term in self._words))

    def _shortlist(self, terms: list[str], title: list[str], top: int) -> list[str]:
        by_text = best_files(self.facts, "file", terms, max(_SEARCHED, top))
        by_title = best_files(self.facts, "file", title, _SEARCHED)
        by_path = best_files(self.facts, "path", terms, _SEARCHED)
        hits = [*self.pointers.paths, *self.pointers.symbols, *self.pointers.frames, *self.pointers.quotes]
        pointed_at = dict.fromkeys(hit.path for hit in sorted(hits, key=lambda hit: (not hit.named, -hit.strength)))
        paths = dict.fromkeys(
            [
                *islice(pointed_at, max(_POINTED_AT, top)),
                *islice(filter(is_source, by_text), _BY_TEXT),
                *islice(filter(is_source, by_title), _BY_TITLE),
                *islice(filter(is_source, by_path), _BY_PATH),
                *islice((path for path in by_text if language_of(path) and is_test(path)), _TESTS),
                *islice((path for path in by_text if not language_of(path)), _OTHERS),
            ]
        )
        rest = (path for path in dict.fromkeys(by_text + by_path) if path not in paths)
        return [*paths, *islice(rest, max(top - len(paths), 0))]

    def _reweighted(self, title: dict[str, float]) -> dict[str, float]:
        """All of the shortlist is on the subject, so a term counts by its rarity there instead of in the tree."""
        holders = Counter(term for path in self.sources for term in self._in_files.get((path, ""), ()))
        here = {term: math.log((len(self.sources) + 1) / (holders[term] + 0.5)) for term in title}
        return {term: title[term] * here[term] / self._rarities[term] for term in title}

    def _functions_first(self, matches: Matches) -> Matches:
        kinds = self.facts.graph.defined
        return {
            (path, name): score * (1 if kinds(path)[name] == "function" else _NOT_A_FUNCTION)
            for (path, name), score in matches.items()
        }


def _summed(scores: Scores, weights: Mapping[str, float]) -> Matches:
    return {
        place: sum(weights.get(term, 0) * score for term, score in terms.items()) for place, terms in scores.items()
    }
