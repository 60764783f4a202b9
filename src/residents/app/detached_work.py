"""What a detached process does."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from residents.app.checks import refuse_doubtful_checks
from residents.app.detached import DetachedJob, DetachedRequest
from residents.app.interruption import until_interrupted
from residents.app.project import Project
from residents.app.request import RunRequest, new_request, refactoring_request
from residents.app.review.review import ReviewRequest, review_change
from residents.app.run.run import run_task
from residents.app.sandboxes import open_project_sandbox
from residents.domain.errors import ResidentsError


def main(fields: dict[str, Any]) -> None:
    try:
        until_interrupted(_work(DetachedRequest(**fields)))
    except ResidentsError as error:
        sys.exit(" ".join(str(error).split()))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")


def request_for(
    project: Project, job: DetachedJob, text: str, files: Sequence[str], flags: Mapping[str, Any]
) -> RunRequest:
    if job == "refactor":  # the server's model is for its other tools
        return refactoring_request(project, [text], {name: flags[name] for name in flags if name != "model"})
    return new_request(project, job, text, files, flags)


async def _work(request: DetachedRequest) -> None:
    project = Project(Path(request.root))
    asked = None
    if request.job == "verify":
        asked = ReviewRequest.of(project, request.base, request.text, (), request.flags, "verify")
    started = asked.request if asked else request_for(project, request.job, request.text, request.files, request.flags)
    started = replace(started, run=request.run)
    if request.has_foreign_checks:
        with closing(await open_project_sandbox(project, started.settings, project.log(started.run))) as sandbox:
            refuse_doubtful_checks(sandbox, started.settings, "Leave it out: the user can name it in residents.toml.")
    await (review_change(project, replace(asked, request=started)) if asked else run_task(project, started))
