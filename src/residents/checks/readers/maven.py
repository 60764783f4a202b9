"""Maven: the reports of Surefire and Failsafe. `javac.py` reads its compiler's errors."""

import re

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.junit import results_in, written_reports
from residents.checks.shims import shim
from residents.checks.testcase import compiled_reading
from residents.sandbox.command import Completed

_RAN = re.compile(r"^\[INFO\] BUILD (?:SUCCESS|FAILURE)$|^\[ERROR\] Failed to execute goal ", re.MULTILINE)
_STOPPED = re.compile(
    r"^\[ERROR\] Failed to execute goal (?!.*(?:There (?:are|were) test failures))|^\[INFO\] .* \.+ ?SKIPPED$"
    r"|The forked VM terminated|There was an error in the forked process|There was a timeout",
    re.MULTILINE,
)


def prepare(job: CheckJob) -> None:
    shim(job, "mvn", 'case " $* " in *" test "* | *" verify "*) set -- --fail-at-end "$@" ;; esac')


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    reports = [report for report in written_reports(job) if report.is_mavens]
    if not reports and not _RAN.search(done.output):
        return ReaderOutput()
    complete = done.exit_code is not None and not _STOPPED.search(done.output)
    complete &= all(report.root is not None for report in reports)
    if not reports and not re.search(r"\b(?:test|verify|package|install)\b|surefire", job.command + done.output):
        return ReaderOutput(("maven",), complete=complete)  # it was only to compile
    return compiled_reading("maven", ".java", results_in(reports, job), job, complete=complete)
