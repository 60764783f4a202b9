"""The findings of `ruff check`, in its concise or its full form."""

import re

from residents.checks.diagnostics import Diagnostic, is_called, own_output, reading
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_CODE = r"[A-Z]+\d+|SyntaxError(?=:)|(?!(?:error|note|warning):)[a-z][a-z0-9-]+(?=:)"
_RULE = rf"(?P<code>{_CODE}):? (?:\[\*\] )?(?P<message>.*)"
_PLACE = r"(?P<path>[^\s:][^:\n]*\.(?:pyi?|ipynb|toml))(?::cell \d+)?:(?P<line>\d+):\d+"
_FORMS = (re.compile(rf"^{_PLACE}: {_RULE}", re.MULTILINE), re.compile(rf"^{_RULE}\n *--> {_PLACE}", re.MULTILINE))
_SUMMARY = re.compile(r"^(?:All checks passed!|Found (\d+) errors?(?: \(\d+ fixed, (\d+) remaining\))?\.)$", re.M)


def prepare(job: CheckJob) -> None:
    job.env["RUFF_CACHE_DIR"] = str(job.folder / "ruff-cache")
    job.env["RUFF_OUTPUT_FORMAT"] = "concise"  # a tenth as long, so seldom cut


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = own_output(done)
    matches = [match for form in _FORMS for match in form.finditer(output)]
    found = [Diagnostic(m["path"], int(m["line"]), m["code"], m["message"]) for m in matches]
    counts = [int(remaining or total or 0) for total, remaining in _SUMMARY.findall(output)]
    called = is_called("ruff", job, done)
    # Other linters print the same lines, and any script may say that all checks passed.
    ran = (job.folder / "ruff-cache").exists() or called
    if (found and (counts or called)) or (ran and (counts or done.exit_code == 0)):
        return reading("ruff", found, job, done, whole=sum(counts) <= len(found))
    return ReaderOutput()
