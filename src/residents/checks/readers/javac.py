"""The Java compiler's errors, in its own form and in Maven's."""

import re

from residents.checks.diagnostics import Diagnostic, compiler_errors, own_output
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_ERROR = re.compile(
    r"^(?:\[ERROR\] )?(?P<path>[^\s\[][^:\n]*\.java):"
    r"(?:(?P<line>\d+): error: (?P<message>.*)(?:\n.*\n\s*\^$)?|\[(?P<row>\d+)(?P<column>,\d+)?\] (?P<words>.*))"
    r"(?P<details>(?:\n(?:\[ERROR\])? {2,}\S.*)*)",
    re.MULTILINE,
)


def prepare(job: CheckJob) -> None:
    """javac needs nothing."""


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    found: dict[object, Diagnostic] = {}
    for m in _ERROR.finditer(own_output(done)):
        message = m["message"] or m["words"].removeprefix("error: ")
        details = m["details"].replace("[ERROR]", "")
        place = (m["path"], m["row"], m["column"], message) if m["row"] else m.start()  # Maven says each twice
        found.setdefault(place, Diagnostic(m["path"], int(m["line"] or m["row"]), "", message + details))
    return compiler_errors("javac", found.values(), job, done)
