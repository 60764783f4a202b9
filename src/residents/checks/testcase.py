"""What the readers of test runners share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.sources import Sources
from residents.domain.evidence import Frame, Result, Status

_DECLARATIONS = {
    "_test.go": re.compile(r"^func Test(?![a-z]|Main\()", re.MULTILINE),
    ".rs": re.compile(r"^\s*#\[(?:\w+::)*test\b", re.MULTILINE),
    ".java": re.compile(r"^\s*@(?:Parameterized)?Test\b", re.MULTILINE),
}


def result_for(
    result_id: str,
    status: Status,
    message: str,
    frames: Sequence[Frame],
    sources: Sources,
    reached: frozenset[str] = frozenset(),
) -> Result:
    """A test for `path::Class::name[parameters]`, and a file that did not load for a bare path."""
    path, _, names = result_id.partition("::")
    name = names.partition("[")[0].replace("::", ".")
    message = sources.message(message) if message else ""
    trace = sources.trace(frames, message) if status is Status.FAILED else ""
    kind = "test" if names else "collection"
    return Result(result_id, kind, status, path, name, message, trace, tuple(frames), reached)


def numbered(results: Iterable[Result]) -> tuple[Result, ...]:
    """Where a runner lets tests share a name, the second gets `[2]`, and so on."""
    seen = Counter[str]()
    unique: list[Result] = []
    for result in results:
        seen[result.id] += 1
        unique.append(replace(result, id=f"{result.id}[{seen[result.id]}]") if seen[result.id] > 1 else result)
    return tuple(unique)


def compiled_reading(
    tool: str, ending: str, results: Iterable[Result], job: CheckJob, *, complete: bool
) -> ReaderOutput:
    """The results, plus a `NOT_RUN` one for each file that declares tests and gave none, as when the build failed."""
    found = tuple(results)
    suspects = job.sources.files | job.sources.changed if not complete or not found else job.sources.changed
    silent = [] if job.only else sorted(suspects - {result.path for result in found})
    unrun = [
        Result(path, "collection", Status.NOT_RUN, path, message="its tests did not run")
        for path in silent
        if path.endswith(ending) and _DECLARATIONS[ending].search(job.sources.original(path))
    ]
    return ReaderOutput((tool,), (*found, *unrun), complete)
