"""ty's errors, concise or in full. Its warnings fail no check, and are left out."""

import re

from residents.checks.diagnostics import Diagnostic, is_called, own_output, reading
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_PLACE = r"(?P<path>[^\s:][^:\n]*\.pyi?):(?P<line>\d+):\d+"
_ERROR = r"error\[(?P<code>[a-z-]+)\]:? (?P<message>.*)"
_FORMS = [re.compile(form, re.MULTILINE) for form in (rf"^{_PLACE}: {_ERROR}", rf"^{_ERROR}\n *--> {_PLACE}")]
_SUMMARY = re.compile(r"^(?:All checks passed!|Found \d+ diagnostics?)$", re.MULTILINE)


def prepare(job: CheckJob) -> None:
    """ty needs nothing."""


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = own_output(done)
    if not _SUMMARY.search(output) or not is_called("ty'?", job, done):
        return ReaderOutput()
    matches = (match for form in _FORMS for match in form.finditer(output))
    found = (Diagnostic(m["path"], int(m["line"]), m["code"], m["message"]) for m in matches)
    return reading("ty", found, job, done, whole=done.exit_code in (0, 1) or "error[io]" in output)
