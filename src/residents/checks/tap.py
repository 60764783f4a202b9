"""The Test Anything Protocol, as tape, tap, AVA and Bats print it."""

import re
from collections.abc import Sequence

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.output import folders_entered
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

_START = re.compile(r"^(?:TAP version \d+|1\.\.\d+)$", re.MULTILINE)
_LINE = re.compile(r"^(?:# (?P<group>.*)|(?P<not>not )?ok \d+ ?-? ?(?P<name>.*)(?P<said>(?:\n  +\S.*)*))", re.MULTILINE)
_DIRECTIVE = re.compile(r" *# *(?:(skip|todo)|time=).*", re.IGNORECASE)


def read_tap(job: CheckJob, done: Completed, known: Sequence[ReaderOutput]) -> ReaderOutput:
    """Only where no tool's own reader knows the run: node:test prints this too, and passes a file that exits early."""
    if (
        any(result.kind != "diagnostic" for reading in known for result in reading.results)
        or any("node:test" in reading.tools for reading in known)
        or not _START.search(done.output)
    ):
        return ReaderOutput()
    results, group, folders = list[Result](), "", folders_entered(job, done)
    names_tests_in_comments = "TAP version 13" in done.output  # as tape does
    for line in _LINE.finditer(done.output):
        if line["group"] is not None:
            group = line["group"] if names_tests_in_comments else group
            continue
        directive = _DIRECTIVE.search(line["name"])
        status = Status.SKIPPED if directive and directive[1] else Status.FAILED if line["not"] else Status.PASSED
        name = "::".join(filter(None, ["tap", group, job.sources.normalize(_DIRECTIVE.sub("", line["name"]))]))
        said = re.sub(r"(?m)^ *(?:---|\.\.\.)$", "", line["said"]).strip() if status is Status.FAILED else ""
        results.append(result_for(name, status, said, job.sources.stack_in(said, folders), job.sources))
    has_plan = bool(re.search(r"^1\.\.\d+", done.output, re.MULTILINE))
    return ReaderOutput(("tap",), numbered(results), has_plan) if results else ReaderOutput()
