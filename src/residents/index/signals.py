"""The signals by which a text points at files. `python -m benchmarks.localize` fits their weights."""

import math
from collections.abc import Iterator
from itertools import islice

from residents.index.ranking import Signal, SignalHit
from residents.index.related_files import imported_by_sources, named_like_tests
from residents.index.roles import is_peripheral
from residents.index.terms import terms_of
from residents.index.text_query import Matches, TextQuery
from residents.syntax.symbols import last_part

_WORTH_NAMING = 600  # of the definitions that match
_LAST_PLACE = 60
_WORDS_SHOWN = 3


def _hits(matches: Matches, why: str) -> Iterator[SignalHit]:
    for (path, name), share in islice(matches.items(), _WORTH_NAMING):
        yield SignalHit(path, name, min(share, 1), why.format(name))


def _by_place(query: TextQuery, matches: Matches) -> Iterator[SignalHit]:
    """The scores of whole files lie close together, so a file's place among the sources says more."""
    scores = [share for (path, _), share in matches.items() if path in query.sources]
    for (path, _), share in matches.items():
        place = 1 + sum(score > share for score in scores)
        words = ", ".join(query.words_in(path)[:_WORDS_SHOWN])
        why = f"its words match ({words})" if words else "its words match"
        yield SignalHit(path, "", max(1 - math.log(place, _LAST_PLACE), 0), why)


def _definition_names(query: TextQuery) -> Iterator[SignalHit]:
    """Prose about "rounding the total" hints at `round_total`, though it does not name it."""
    matches: Matches = {}
    for path, name in islice(query.by_definition, _WORTH_NAMING):
        terms = terms_of(last_part(name))
        worth = sum(query.worth.get(term, 0) for term in terms)
        matches[path, name] = worth / math.sqrt(max(len(terms) - 1, 1))
    return _hits(query.shares(matches), "its words fit the name {}")


def _peripheral(query: TextQuery) -> Iterator[SignalHit]:
    return (SignalHit(path, "", 1, "") for path in query.shortlist if is_peripheral(path))


SIGNALS: tuple[Signal[TextQuery], ...] = (
    Signal("file text", 1.4, lambda query: _by_place(query, query.by_text)),
    Signal("title", 2.3, lambda query: _by_place(query, query.by_title)),
    Signal("definition text", 1.6, lambda query: _hits(query.by_definition, "{} matches")),
    Signal("definition name", 1.2, _definition_names),
    Signal("path text", 1.9, lambda query: _hits(query.by_path, "its path matches")),
    Signal("named path", 1.7, lambda query: query.pointers.paths),
    Signal("named symbol", 1.0, lambda query: query.pointers.symbols),
    Signal("traceback", 0.6, lambda query: query.pointers.frames),
    Signal("quotation", 0.6, lambda query: query.pointers.quotes),
    Signal("named like tests", 0.7, named_like_tests),
    Signal("imported by sources", 1.6, imported_by_sources),
    Signal("aside", -1.0, _peripheral),
)
WEIGHTS = {signal.name: signal.weight for signal in SIGNALS}
