"""pyright's errors. Its warnings fail no check, and are left out."""

import re

from residents.checks.diagnostics import Diagnostic, own_output, reading
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_ERROR = re.compile(
    r"^ *(?P<path>\S[^:\n]*\.(?:pyi?|ipynb)):(?P<line>\d+):\d+ - error: (?P<message>.*(?:\n(?: {3}| *\xa0).*)*)", re.M
)
_RULE = re.compile(r"\s*\((report\w+)\)$")
_SUMMARY = re.compile(r"^(\d+) errors?, \d+ warnings?, \d+ (?:information|note)s?", re.MULTILINE)


def prepare(job: CheckJob) -> None:
    job.env["PYRIGHT_PYTHON_IGNORE_WARNINGS"] = "1"  # its launcher would ask the network for a newer version


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = own_output(done)
    found: list[Diagnostic] = []
    for match in _ERROR.finditer(output):
        message = match["message"].replace("\xa0", " ")
        rule = _RULE.search(message)
        found.append(Diagnostic(match["path"], int(match["line"]), rule[1] if rule else "", _RULE.sub("", message)))
    counts = [int(count) for count in _SUMMARY.findall(output)]
    if found or counts:
        return reading("pyright", found, job, done, whole=bool(counts) and sum(counts) <= len(found))
    return ReaderOutput()
