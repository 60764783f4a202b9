"""The signals by which failing results point at definitions."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.wording import clip, counted, first_line
from residents.index.clues import clues_in
from residents.index.index import Index
from residents.index.missing import constructor_of, missing_name_hits
from residents.index.naming import code_name_hits, definition_of
from residents.index.ranking import Signal, SignalHit, text_hits, total
from residents.index.uses import lines_of, used_at
from residents.syntax.languages.language import Edge
from residents.syntax.symbols import last_part, owner_of

_STUDIED = 20  # failures whose source is read
_CALL_DEPTH = 3
_FOLLOWED = 20  # definitions at each depth
_NEAR_LINES = 3
_EACH_CALL_AWAY = 0.5
_SEARCHED_CHARACTERS = 1_000
_REPR_WEIGHT = 0.3
_LOWEST_SCORE = 0.01  # BM25 gives next to nothing for words that most definitions have


@dataclass(frozen=True)
class FailureQuery:
    index: Index
    failures: Sequence[Result]
    traced: Evidence

    @cached_property
    def studied(self) -> Sequence[Result]:
        return self.failures[:: math.ceil(len(self.failures) / _STUDIED)]

    @cached_property
    def reached(self) -> list[frozenset[str]]:
        """What each failing test called, where that is known."""
        results = (self.traced.results.get(failure.id, failure) for failure in self.failures)
        return [result.reached for result in results if result.reached]


def _shared(find: Callable[[Index, Result], Iterable[SignalHit]]) -> Callable[[FailureQuery], list[SignalHit]]:
    """A signal from what one failure shows. A place that more of the failures point at is likelier."""

    def signal(query: FailureQuery) -> list[SignalHit]:
        places: dict[tuple[str, str], dict[str, SignalHit]] = defaultdict(dict)
        for failure in query.studied:
            for hit in sorted(find(query.index, failure), key=lambda hit: -hit.strength):
                places[hit.path, hit.definition].setdefault(failure.id, hit)
        found = (list(hits.values()) for hits in places.values())
        return [replace(hits[0], strength=total(hits) / math.sqrt(len(hits) * len(query.studied))) for hits in found]

    return signal


def diagnostics(query: FailureQuery) -> Iterator[SignalHit]:
    for failure in (failure for failure in query.failures if failure.kind == "diagnostic"):
        for frame in failure.frames[-1:]:
            yield SignalHit(frame.path, definition_of(query.index, frame), 1, f"a check complains of line {frame.line}")
        if failure.path and not failure.frames:
            yield SignalHit(failure.path, failure.name, 1, "a check complains of it")


def _frames(index: Index, failure: Result) -> Iterator[SignalHit]:
    frames = [frame for frame in reversed(failure.frames) if not is_test(frame.path)]
    for depth, frame in enumerate(frames if failure.kind != "diagnostic" else ()):
        why = f"the traceback {'passes' if depth else 'ends at'} line {frame.line}"
        yield SignalHit(frame.path, definition_of(index, frame), 1 / (1 + depth), why)


def _inputs(index: Index, failure: Result) -> Iterator[SignalHit]:
    """A crash often comes of a bad value, from a call near the frame's line that has already returned."""
    frames = [frame for frame in reversed(failure.frames) if not is_test(frame.path)]
    on_stack = {(frame.path, definition_of(index, frame)) for frame in frames[:_FOLLOWED]}
    for depth, frame in enumerate(frames[:_CALL_DEPTH]):
        lines = lines_of(index, frame.path, definition_of(index, frame))
        near = {line for line in lines if abs(line - frame.line) <= _NEAR_LINES}
        for (path, name), strength in _used(index, frame.path, near, 1 - depth / (_CALL_DEPTH + 1)).items():
            if (path, name) not in on_stack:
                yield SignalHit(path, name, strength, f"{name} feeds line {frame.line} of {frame.path}")


def _named_in_message(index: Index, failure: Result) -> Iterator[SignalHit]:
    for name in clues_in(first_line(failure.message, _SEARCHED_CHARACTERS)).code_names:
        for hit in code_name_hits(index, name, set()):
            members = (
                definition for definition in index.graph.defined(hit.path) if owner_of(definition) == hit.definition
            )
            for definition in [hit.definition, *members] if hit.named and hit.definition else ():
                yield SignalHit(hit.path, definition, 1, f"the error names {name}")


def _missing_names(index: Index, failure: Result) -> Iterator[SignalHit]:
    """Where a source asked for an attribute, the slip is as likely in the asking."""
    is_asked_by_source = bool(failure.frames) and not is_test(failure.frames[-1].path)
    share = 0.4 if is_asked_by_source and "cannot import name" not in failure.message else 1
    for hit in missing_name_hits(index, failure.message):
        yield replace(hit, strength=hit.strength * share)


def _spectrum(query: FailureQuery) -> Iterator[SignalHit]:
    """Ochiai's measure: high for what the failing tests call and the passing ones do not."""
    failing = Counter(name for reached in query.reached for name in reached)
    passed = (result for result in query.traced.results.values() if result.status is Status.PASSED)
    passing = Counter(name for result in passed for name in result.reached)
    scores = {name: count / math.sqrt(len(query.reached) * (count + passing[name])) for name, count in failing.items()}
    scores = {name: score for name, score in scores.items() if not is_test(name.rpartition("::")[0])}
    # A runner calls these itself, to describe a failure.
    scores |= {name: score * _REPR_WEIGHT for name, score in scores.items() if name.endswith(".__repr__")}
    best = max(scores.values(), default=1)
    for name, score in sorted(scores.items()):
        path, _, function = name.rpartition("::")
        why = f"{function} ran in {failing[name]} failing and {counted(passing[name], 'passing test')}"
        yield SignalHit(path, query.index.graph.definition_at(Edge(path, function)), score / best, why)


def _calls(index: Index, failure: Result) -> Iterator[SignalHit]:
    """What the test uses, above all on the line that failed, and what that uses in turn."""
    failing_lines = {frame.line for frame in failure.frames if frame.path == failure.path}
    strengths = _used(index, failure.path, lines_of(index, failure.path, failure.name), 0.7)
    strengths |= _used(index, failure.path, failing_lines, 1)
    for path, lines in _script_lines(index, failure).items():
        strengths |= _used(index, path, lines, 1)
    seen: set[tuple[str, str]] = set()
    for depth in range(_CALL_DEPTH):
        places = sorted(strengths.keys() - seen, key=lambda place: (-strengths[place], place))[:_FOLLOWED]
        seen.update(places)
        verb = "leads to" if depth else "uses"
        for path, name in places:
            yield SignalHit(path, name, strengths[path, name], f"{failure.name or failure.path} {verb} {name}")
            onward = strengths[path, name] * (1 if is_test(path) else _EACH_CALL_AWAY)
            if depth + 1 < _CALL_DEPTH and index.graph.defined(path).get(name) != "class":
                for place, strength in _used(index, path, lines_of(index, path, name), onward).items():
                    strengths[place] = max(strength, strengths.get(place, 0))


def _script_lines(index: Index, failure: Result) -> dict[str, set[int]]:
    """For a plain script, or a file that fails as it loads: the lines that were running, or else all that it has."""
    found: dict[str, set[int]] = defaultdict(set)
    for frame in failure.frames if failure.kind in ("exit", "collection") else ():
        found[frame.path].add(frame.line)
    named = [path for path in failure.id.split() if path in index.paths and failure.kind == "exit"]
    return found or {path: set(range(index.text(path).count("\n") + 2)) for path in named}


def _test_calls(query: FailureQuery) -> list[SignalHit]:
    """A trace knows better what ran, so beside one this only breaks ties."""
    return [replace(hit, strength=hit.strength * (0.4 if query.reached else 1)) for hit in _shared(_calls)(query)]


def _used(index: Index, path: str, lines: set[int], strength: float) -> dict[tuple[str, str], float]:
    """Functions are likelier than the classes and constants that they are given, and certain links than guesses."""
    found: dict[tuple[str, str], float] = {}
    edges = used_at(index, path, lines)
    guesses = Counter(last_part(edge.symbol) for edge in edges if not edge.certain)
    for edge in sorted(edges, key=lambda edge: edge.certain):
        share = 1 if edge.certain else 0.8 / guesses[last_part(edge.symbol)]
        kind = index.graph.defined(edge.path).get(edge.symbol)
        name = constructor_of(index, edge.path, edge.symbol) if kind == "class" else edge.symbol
        found[edge.path, name] = strength * (1 if kind == "function" else 0.6) * share
    return found


def _words(query: FailureQuery) -> list[SignalHit]:
    """The names, messages and source of the failing tests, as a search."""
    text = [f"{failure.name} {clip(failure.message, _SEARCHED_CHARACTERS)}" for failure in query.studied]
    text += [clip(failure.trace, _SEARCHED_CHARACTERS) for failure in query.studied if failure.kind == "exit"]
    for failure in query.studied:
        lines = query.index.text(failure.path).split("\n")
        text += [lines[number - 1] for number in sorted(lines_of(query.index, failure.path, failure.name))]
    matches = query.index.search("definition", "\n".join(text))
    return text_hits(
        [m for m in matches if m.score > _LOWEST_SCORE and not is_test(m.path)], "{} has the words of the failure"
    )


SIGNALS: tuple[Signal[FailureQuery], ...] = (
    Signal("diagnostic", 5.0, diagnostics),
    Signal("missing name", 3.0, _shared(_missing_names)),
    Signal("traceback", 1.5, _shared(_frames)),
    Signal("inputs of the crash", 0.8, _shared(_inputs)),
    Signal("named in the error", 0.6, _shared(_named_in_message)),
    Signal("spectrum", 2.0, _spectrum),
    Signal("test's calls", 0.8, _test_calls),
    Signal("test's words", 0.25, _words),
)
