"""The TypeScript compiler's errors, plain or `--pretty`."""

import re

from residents.checks.diagnostics import Diagnostic, is_called, own_output, reading
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_ERROR = re.compile(
    r"^(?:(?P<path>\S[^:\n]*?)[(:](?P<line>\d+)[,:]\d+(?:\):| -) )?error (?P<code>TS\d+): (?P<message>.*(?:\n  .*)*)",
    re.MULTILINE,
)


def prepare(job: CheckJob) -> None:
    """tsc needs nothing."""


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    matches = _ERROR.finditer(own_output(done))
    found = [Diagnostic(m["path"] or "", int(m["line"] or 1), m["code"], m["message"]) for m in matches]
    if found or (done.exit_code == 0 and is_called("(?:vue-)?tsc", job, done)):  # when clean it prints nothing
        return reading("tsc", found, job, done)
    return ReaderOutput()
