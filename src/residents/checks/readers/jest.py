"""Jest, Vitest and Mocha, from which the probe of `node.py` gets the same JSON report."""

import re
from collections.abc import Iterator

from pydantic import BaseModel, Field, ValidationError

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

_STATUSES = {"passed": Status.PASSED, "failed": Status.FAILED}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NOT_THE_MESSAGE = re.compile(r"^\s+at .*|^.*Test suite failed to run$|^\s*>? *\d* \|.*", re.MULTILINE)


class JestCase(BaseModel):
    title: str
    status: str
    groups: list[str] = Field(alias="ancestorTitles")
    failures: list[str] | None = Field(None, alias="failureMessages")


class JestFile(BaseModel):
    name: str
    status: str
    message: str | None = None
    cases: list[JestCase] = Field(alias="assertionResults")


class JestReport(BaseModel):
    files: list[JestFile] = Field(alias="testResults")


def prepare(job: CheckJob) -> None:
    """`node.py` installs the probe."""


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    reports = job.reports("jest-*.json") | job.reports("vitest-*.json") | job.reports("mocha-*.json")
    files: list[JestFile] = []
    complete = True
    for data in reports.values():
        try:
            files += JestReport.model_validate_json(data).files
        except ValidationError:
            complete = False
    results = numbered(result for file in sorted(files, key=lambda file: file.name) for result in _results(file, job))
    return ReaderOutput(tuple({report.name.partition("-")[0] for report in reports}), results, complete)


def _results(file: JestFile, job: CheckJob) -> Iterator[Result]:
    path = job.sources.source_of_script(file.name)
    for case in file.cases:
        result_id = "::".join(filter(None, [path, *case.groups, case.title]))
        yield _result(result_id, _STATUSES.get(case.status, Status.SKIPPED), "\n".join(case.failures or ()), job)
    if file.status == "failed" and all(case.status != "failed" for case in file.cases):
        yield _result(path, Status.FAILED, file.message or "failed outside its tests", job)


def _result(result_id: str, status: Status, said: str, job: CheckJob) -> Result:
    text = _COLOUR.sub("", said)
    return result_for(
        result_id, status, _NOT_THE_MESSAGE.sub("", text).strip(), job.sources.stack_in(text), job.sources
    )
