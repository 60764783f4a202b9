"""RSpec, from the JSON report that SPEC_OPTS asks for."""

import shlex

from pydantic import BaseModel, ValidationError

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.output import folders_entered
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

_STATUSES = {"passed": Status.PASSED, "failed": Status.FAILED}


class RSpecError(BaseModel):
    message: str = ""
    backtrace: list[str] | None = None


class RSpecExample(BaseModel):
    id: str  # its file, even for a shared example
    full_description: str
    status: str
    exception: RSpecError = RSpecError()


class RSpecReport(BaseModel):
    examples: list[RSpecExample]


def prepare(job: CheckJob) -> None:
    job.prepend("SPEC_OPTS", f"--format progress --format json --out {shlex.quote(str(job.folder))}/rspec.json", " ")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    for data in job.reports("rspec.json").values():
        try:
            examples, folders = RSpecReport.model_validate_json(data).examples, folders_entered(job, done)
        except ValidationError:
            return ReaderOutput(("rspec",), complete=False)
        examples.sort(key=lambda example: example.id)  # they may have run in a random order
        return ReaderOutput(("rspec",), numbered(_result(example, folders, job) for example in examples))
    return ReaderOutput()


def _result(example: RSpecExample, folders: list[str], job: CheckJob) -> Result:
    file, error = example.id.rpartition("[")[0], example.exception
    result_id = f"{job.sources.find(file, folders) or file}::{job.sources.normalize(example.full_description)}"
    frames = job.sources.stack_in("\n".join(error.backtrace or ()), folders)
    return result_for(
        result_id, _STATUSES.get(example.status, Status.SKIPPED), error.message.strip(), frames, job.sources
    )
