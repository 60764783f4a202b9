"""What the checks showed when they ran."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Literal

from residents.domain.wording import first_line


class Status(StrEnum):
    """Worst first."""

    FAILED = "failed"
    NOT_RUN = "not_run"
    SKIPPED = "skipped"
    PASSED = "passed"


@dataclass(frozen=True)
class Frame:
    """A place in a file of the repository."""

    path: str
    line: int
    function: str = ""


@dataclass(frozen=True)
class Result:
    """One thing that a check judged. Its `id` is the same on every run and every draft.

    - `test`: one test case, as `path::Class::name[parameters]`.
    - `collection`: a test file that could not be loaded, as `path`.
    - `diagnostic`: one complaint of a type checker or linter. It is listed only while it stands.
    - `exit`: the exit status of a whole command, as `$ command`.
    """

    id: str
    kind: Literal["test", "collection", "diagnostic", "exit"]
    status: Status
    path: str = ""
    name: str = ""  # the test's definition in that file: `test_total` or `TestCart.test_total`
    message: str = ""  # one or a few lines
    trace: str = ""
    frames: tuple[Frame, ...] = ()  # outermost first
    reached: frozenset[str] = frozenset()  # `path::Qualified.name` of what it called, on a traced run

    @property
    def headline(self) -> str:
        """A diagnostic's id holds its message, and not its line."""
        place = f"{self.path}:{self.frames[0].line}" if self.kind == "diagnostic" and self.frames else self.id
        return f"{place}: {first_line(self.message)}"


@dataclass(frozen=True)
class CheckRun:
    command: str
    exit_code: int | None  # None: stopped at the deadline
    seconds: float
    output: str
    results: tuple[Result, ...]  # always ends with the command's `exit` result
    tools: tuple[str, ...] = ()  # the known runners that were seen; none means "judged by exit status"
    complete: bool = True  # False: a known runner began and never reported its end


@dataclass(frozen=True)
class Watch:
    """What to observe in the source while the checks run."""

    lines: Mapping[str, frozenset[int]] = field(default_factory=dict[str, frozenset[int]])  # by path: did they run?
    functions: frozenset[str] = frozenset()  # `path::Class.method`: which arguments did they get?


@dataclass(frozen=True)
class Observations:
    """What a `Watch` showed. A line without code is in neither table, nor is a file that nothing could watch."""

    ran: Mapping[str, frozenset[int]] = field(default_factory=dict[str, frozenset[int]])
    missed: Mapping[str, frozenset[int]] = field(default_factory=dict[str, frozenset[int]])
    recordings: Mapping[str, bytes] = field(default_factory=dict[str, bytes])  # the probes' files of calls, by name

    def __or__(self, other: "Observations") -> "Observations":
        def joined(first: Mapping[str, frozenset[int]], second: Mapping[str, frozenset[int]]) -> dict[str, set[int]]:
            return {path: {*first.get(path, ()), *second.get(path, ())} for path in {*first, *second}}

        ran = {path: frozenset(lines) for path, lines in joined(self.ran, other.ran).items()}
        missed = joined(self.missed, other.missed)
        left = {path: frozenset(lines.difference(ran.get(path, ()))) for path, lines in missed.items()}
        return Observations(ran, left, {**self.recordings, **other.recordings})


@dataclass(frozen=True)
class Evidence:
    runs: tuple[CheckRun, ...] = ()
    observed: Observations = field(default_factory=Observations)  # never logged, since arguments may hold anything

    @cached_property
    def results(self) -> dict[str, Result]:
        """By id. Where two checks ran one test, the worse result stands."""
        order = list(Status)
        found: dict[str, Result] = {}
        for result in (result for run in self.runs for result in run.results):
            if result.id not in found or order.index(result.status) < order.index(found[result.id].status):
                found[result.id] = result
        return found

    def status(self, result_id: str) -> Status | None:
        result = self.results.get(result_id)
        return result.status if result else None

    @property
    def failures(self) -> list[Result]:
        """What failed. An exit status is listed only where nothing more precise explains it."""
        found: dict[str, Result] = {}
        for run in self.runs:
            failed = [result for result in run.results if result.status is Status.FAILED]
            found |= {result.id: result for result in [r for r in failed if r.kind != "exit"] or failed}
        return list(found.values())
