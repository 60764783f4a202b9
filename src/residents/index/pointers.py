"""The files that a text points at outright: by path, by name, in a traceback, or by quoting them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from residents.domain.paths import is_test
from residents.index.clues import Clues, clues_in, code_lines_in, phrases_in
from residents.index.facts import Facts
from residents.index.matching import holding
from residents.index.naming import code_name_hits, definition_of, files_meant, plain_name_hits
from residents.index.ranking import SignalHit
from residents.index.roles import is_source
from residents.syntax.symbols import last_part

_PARSED_FRAMES = 3
_QUOTES = 50  # of each kind
_MOST_HOLDERS, _MOST_SOURCES = 100, 15  # a quote whose words more files hold is not looked for
_MOST_READ = 60


@dataclass(frozen=True)
class Pointers:
    paths: list[SignalHit]
    symbols: list[SignalHit]
    frames: list[SignalHit]
    quotes: list[SignalHit]


def pointers_of(facts: Facts, text: str) -> Pointers:
    clues = clues_in(text)
    paths = list(_paths(facts, clues))
    symbols = list(_symbols(facts, clues, {hit.path for hit in paths if hit.named}))
    return Pointers(paths, symbols, list(_frames(facts, clues)), list(_quotes(facts, text)))


def _paths(facts: Facts, clues: Clues) -> Iterator[SignalHit]:
    for written in clues.paths:
        paths = files_meant(facts, written)
        yield from (SignalHit(path, "", 1 / len(paths), f"the text names {written}", len(paths) == 1) for path in paths)


def _symbols(facts: Facts, clues: Clues, named_files: set[str]) -> Iterator[SignalHit]:
    for name in clues.code_names:
        yield from code_name_hits(facts, name, named_files)
    for word in clues.plain_names:
        if word not in clues.code_names:
            yield from plain_name_hits(facts, word)


def _frames(facts: Facts, clues: Clues) -> Iterator[SignalHit]:
    """Only the innermost source counts as named: the frames above it mostly just pass the call on."""
    frames = [replace(f, path=path) for f in clues.frames for path in files_meant(facts, f.path)][::-1]
    for depth, frame in enumerate(sorted(dict.fromkeys(frames), key=lambda frame: is_test(frame.path))):
        called = [name for name in facts.graph.defined(frame.path) if last_part(name) == frame.function]
        name = called[0] if len(called) == 1 else definition_of(facts, frame) if depth < _PARSED_FRAMES else ""
        yield SignalHit(frame.path, name, 1 / (1 + depth), f"line {frame.line} is in the traceback", named=depth == 0)


def _quotes(facts: Facts, text: str) -> Iterator[SignalHit]:
    """The index knows which files hold the words, and only the disk whether they stand in that order."""
    read = cache(facts.text)
    for quote in code_lines_in(text)[:_QUOTES] + phrases_in(text)[:_QUOTES]:
        sources = list(filter(is_source, holding(facts, quote, _MOST_HOLDERS)))
        if len(sources) <= _MOST_SOURCES and read.cache_info().currsize < _MOST_READ:
            paths = [path for path in sources if quote in read(path)]
            yield from (SignalHit(path, "", 1 / len(paths), f'holds "{quote}"') for path in paths)
