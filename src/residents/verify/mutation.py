"""Mutation testing: whether tests notice faults that are put into the code on purpose."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.domain.wording import counted, first_line, listed, mentions
from residents.index.index import Index
from residents.syntax.errors import syntax_error
from residents.syntax.near_misses import NearMiss, near_misses
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part
from residents.verify.execute import Executor, has_ended
from residents.verify.old_tests import with_text
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_SUBJECTS = 3
_MOST_FAULTS = 10
_TELLING = ("negation", "operator", "number", "bound", "excess", "name")  # first those that least often change nothing
_SUBTLE = ("bound", "number", "operator", "text", "name", "negation")  # first those that tests most often miss
_LEAST_SECONDS = 10


@dataclass(frozen=True)
class _Fault:
    path: str
    line: int
    text: str  # the whole file

    @property
    def code(self) -> str:
        return self.text.split("\n")[self.line - 1].strip()

    def __str__(self) -> str:
        return f"{self.path}:{self.line} made `{self.code}`"

    async def run(self, draft: Draft, tree: Tree, executor: Executor, only: Collection[str] = ()) -> Evidence:
        seeded, timeout = with_text(draft, self.path, self.text, tree), _LEAST_SECONDS + 4 * executor.seconds
        return await executor.run(seeded, "seeded fault", only=only, timeout=timeout)


async def unnoticed_faults(
    lines: Mapping[str, Collection[int]],
    passing: Evidence,
    draft: Draft,
    tree: Tree,
    executor: Executor,
    seconds: float,
) -> list[Finding]:
    """The lines in which the checks miss a fault. Each line gets one try before any gets a second."""
    end, found, tried = time.monotonic() + seconds, dict[tuple[str, int], _Fault](), 0
    failures, is_done = {failure.id for failure in passing.failures}, True
    for fault in _in_turns(_faults(path, source_of(path, tree, draft), lines[path], _SUBTLE) for path in sorted(lines)):
        if not (is_done := time.monotonic() < end):
            break
        if (fault.path, fault.line) not in found:
            evidence, tried = await fault.run(draft, tree, executor), tried + 1
            if has_ended(evidence) and failures.issuperset(failure.id for failure in evidence.failures):
                found[fault.path, fault.line] = fault
    summary = f"The checks missed {len(found)} of {counted(tried, 'seeded fault')}."
    return [
        *(
            Finding(
                "note", "weak-tests", path, f"The checks also pass with `{first_line(found[path, line].code)}`.", line
            )
            for path, line in sorted(found)
        ),
        Finding("note", "weak-tests", "", summary if is_done else f"{summary} Raise --seed-faults to try the rest."),
    ]


@dataclass(frozen=True)
class MutationTest:
    """Tests that were written for code as it is count if they add coverage and catch faults."""

    tests: Sequence[Result]  # new, and passing
    draft: Draft
    tree: Tree
    index: Index
    executor: Executor

    async def mutation_score(self, subjects: Sequence[str]) -> str | Finding:
        """A line of evidence, or a finding if the tests are too weak. `subjects` are the files the task is about."""
        added, places = 0, list[Iterator[_Fault]]()
        for path in self._subjects(subjects):
            own, new = await self._lines(path)
            added += len(new)
            places.append(_faults(path, source_of(path, self.tree, self.draft), new or own, _TELLING))
        caught, missed, is_first_to_catch = 0, list[_Fault](), False
        for fault in islice(_in_turns(places), _MOST_FAULTS):
            evidence = await fault.run(self.draft, self.tree, self.executor, {test.id for test in self.tests if added})
            statuses = {evidence.status(test.id) for test in self.tests}
            if Status.FAILED in statuses:
                caught += 1
                is_first_to_catch |= {failure.id for failure in evidence.failures} <= {test.id for test in self.tests}
            elif statuses == {Status.PASSED}:  # else it did not build
                missed.append(fault)
        score = f"{caught} of {counted(caught + len(missed), 'seeded fault')}"
        if not caught or caught < len(missed):
            unnoticed = (
                f"They pass with {listed(map(str, missed), 4)}." if missed else "They run no code that can be seeded."
            )
            return self._weak_tests(f"The new tests catch {score}. {unnoticed}")
        if not added and not is_first_to_catch:
            return self._weak_tests("The new tests run no line, and catch no fault, that the old ones do not.")
        more = f"run {counted(added, 'line')} that no test ran" if added else "catch a fault that no test caught"
        return f"{counted(len(self.tests), 'new test')}: they pass, {more}, and catch {score}"

    def _subjects(self, subjects: Sequence[str]) -> list[str]:
        """What the task names; else the sources that the new tests name."""
        code = self._code()
        used = (path for path in _sources(self.index) if mentions(code, path.rpartition("/")[2].partition(".")[0]))
        named = [path for path in dict.fromkeys(subjects) if path in _sources(self.index)]
        return list(islice(named or used, _MOST_SUBJECTS))

    async def _lines(self, path: str) -> tuple[set[int], set[int]]:
        """The lines that the new tests run, and those that only they run. Outside Python, the functions they name."""
        if not path.endswith(".py"):
            functions = outline_of(path, source_of(path, self.tree, self.draft)).definitions
            named = (function for function in functions if mentions(self._code(), last_part(function.name)))
            return {line for function in named for line in range(function.header, function.end + 1)}, set()
        own, old, ids = set[int](), set[int](), {test.id for test in self.tests}
        for result in (await self.executor.run(self.draft, "trace", trace=True, lines_of=path)).results.values():
            places = (place.removeprefix(f"{path}::") for place in result.reached)
            (own if result.id in ids else old).update(int(place) for place in places if place.isdecimal())
        return own, own - old

    def _code(self) -> str:
        return "\n".join(text_of(path, change.after) for path, change in self.draft.changes.items())

    def _weak_tests(self, text: str) -> Finding:
        return Finding("suspect", "weak-tests", self.tests[0].path, text)


def _faults(path: str, text: str, lines: Collection[int], kinds: Sequence[str]) -> Iterator[_Fault]:
    """One for each line, spread over the file, before a second for any."""

    def of_kind(line: int, misses: Sequence[NearMiss], kind: str) -> Iterator[_Fault]:
        firsts = {miss.start: miss for miss in reversed(misses) if miss.kind == kind}
        for seeded in (firsts[start].applied_to(text) for start in sorted(firsts)):
            if not syntax_error(path, text, seeded) and seeded.count("\n") == text.count("\n"):
                yield _Fault(path, line, seeded)

    def in_line(line: int) -> Iterator[_Fault]:
        function = outline_of(path, text).at(line)
        misses = near_misses(path, text, function.header, range(line, line + 1)) if function else []
        yield from chain.from_iterable(of_kind(line, misses, kind) for kind in kinds)

    ordered, step = sorted(lines), -(-len(lines) // _MOST_FAULTS)
    return _in_turns(in_line(line) for start in range(step) for line in ordered[start::step])


def _in_turns(sources: Iterable[Iterator[_Fault]]) -> Iterator[_Fault]:
    turns: Iterable[tuple[_Fault | None, ...]] = zip_longest(*sources)
    return filter(None, chain.from_iterable(turns))


def _sources(index: Index) -> list[str]:
    return sorted(path for path in index.paths if language_of(path) and not is_test(path))
