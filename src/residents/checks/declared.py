"""Tests that compiled sources declare. They can be known even when nothing could be built."""

import re
from collections.abc import Iterable

from residents.checks.job import CheckJob, ReaderOutput
from residents.domain.evidence import Result, Status

_DECLARATIONS = {
    "_test.go": re.compile(r"^func Test(?![a-z]|Main\()", re.MULTILINE),
    ".rs": re.compile(r"^\s*#\[(?:\w+::)*test\b", re.MULTILINE),
    ".java": re.compile(r"^\s*@(?:Parameterized)?Test\b", re.MULTILINE),
}


def compiled_reading(
    tool: str, ending: str, results: Iterable[Result], job: CheckJob, *, complete: bool
) -> ReaderOutput:
    """Adds the test files that gave no result, where the command's own selection does not explain that."""
    found = tuple(results)
    suspects = job.sources.files | job.sources.changed if not complete or not found else job.sources.changed
    silent = [] if job.only else sorted(suspects - {result.path for result in found})
    unrun = [
        Result(path, "collection", Status.NOT_RUN, path, message="its tests did not run")
        for path in silent
        if path.endswith(ending) and _DECLARATIONS[ending].search(job.sources.original(path))
    ]
    return ReaderOutput((tool,), (*found, *unrun), complete)
