"""mypy's errors, plain or `--pretty`."""

import re

from residents.checks.diagnostics import Diagnostic, is_called, own_output, reading
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_ERROR = re.compile(
    r"^(?P<path>[^\s:][^:\n]*\.pyi?)(?::(?P<line>\d+))?(?::\d+)*: error:"
    r"(?:(?P<message>.*?(?:\n(?!\S+: |\s).*?){0,12}?)\s\[(?P<code>[a-z][a-z-]+)\]$|(?P<bare>.*))",
    re.MULTILINE,
)
_SUMMARY = re.compile(r"^(?:Success: no issues found in|Found \d+ errors? in \d+ files? \((?:checked|errors))", re.M)
_GAVE_UP = re.compile(r"errors prevented further checking|error: INTERNAL ERROR|\[syntax\]$|Skipping most", re.M)


def prepare(job: CheckJob) -> None:
    job.env["MYPY_CACHE_DIR"] = str(job.folder / "mypy-cache")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = own_output(done)
    found = [
        Diagnostic(m["path"], int(m["line"] or 1), m["code"] or "", " ".join((m["message"] or m["bare"]).split()))
        for m in _ERROR.finditer(output)
    ]
    called = is_called("d?mypy", job, done)
    if (
        _SUMMARY.search(output)
        or any(diagnostic.code or called for diagnostic in found)
        or (called and done.exit_code == 0)
    ):
        return reading("mypy", found, job, done, whole=not _GAVE_UP.search(output))
    return ReaderOutput()
