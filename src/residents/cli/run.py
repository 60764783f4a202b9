"""The work of `run`, `fix`, `ask`, `refactor` and `resume`."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NoReturn

from typer import Exit

from residents.app.interruption import until_interrupted
from residents.app.project import Project
from residents.app.recipes import recipe_called, recipe_request
from residents.app.request import RunRequest, follow_up, new_request, refactoring_request, resumption
from residents.app.review.review import ReviewRequest, review_change
from residents.app.run.run import run_task
from residents.cli.options import Flags
from residents.cli.plain import say_json
from residents.cli.progress import Progress
from residents.cli.summary import command_line, show_summary
from residents.cli.terminal import err, open_project, report_stop, say, text_argument
from residents.domain.errors import ModelError, ResidentsError, SetupError


def start(
    repo: Path, job: Literal["run", "fix", "ask", "continue"], text: str, files: list[str], flags: Flags, as_json: bool
) -> None:
    def request(project: Project) -> RunRequest:
        if job == "continue":
            return follow_up(project, text_argument(text), files, flags)
        return new_request(project, job, text_argument(text), files, flags)

    _carry_out(repo, request, flags, as_json)


def follow_recipe(
    repo: Path, name: str, text: str, files: list[str], flags: Flags, as_json: bool, *, follows: bool
) -> NoReturn:
    def request(project: Project) -> RunRequest:
        if follows:
            raise SetupError("--continue does not go with --recipe.", "Leave out one of them.")
        return recipe_request(project, recipe_called(project, name), text_argument(text), files, flags)

    _carry_out(repo, request, flags, as_json)


def refactor(repo: Path, operations: list[str], flags: Flags, as_json: bool) -> None:
    def request(project: Project) -> RunRequest:
        return refactoring_request(project, list(map(text_argument, operations)), flags)

    _carry_out(repo, request, flags, as_json)


def resume(repo: Path, name: str | None, hint: str | None, flags: Flags, as_json: bool) -> None:
    def request(project: Project) -> RunRequest | ReviewRequest:
        again = None if hint else ReviewRequest.to_judge_again(project, name, flags)
        return again or resumption(project, name, hint, flags)

    _carry_out(repo, request, flags, as_json)


def _carry_out(
    repo: Path, make_request: Callable[[Project], RunRequest | ReviewRequest], flags: Flags, as_json: bool
) -> NoReturn:
    request = None
    try:
        project = open_project(repo)
        asked = make_request(project)
        request = asked.request if isinstance(asked, ReviewRequest) else asked
        with Progress() as progress:
            result = until_interrupted(
                review_change(project, asked, progress)
                if isinstance(asked, ReviewRequest)
                else run_task(project, request, progress, confirm=progress.confirm)
            )
            while result.question and (answer := progress.ask(result.question)):
                project = open_project(repo)
                request = resumption(project, result.run, answer, flags)
                result = until_interrupted(run_task(project, request, progress, confirm=progress.confirm))
    except (ResidentsError, KeyboardInterrupt) as error:
        is_unconfined = request and request.settings.shell == "machine"
        state = "What commands have done on the machine stays." if is_unconfined else "Your tree is as it was."
        reason, status = report_stop(error, state)
        if request and isinstance(error, KeyboardInterrupt | ModelError):
            say(f"Next: {command_line(f'resume {request.run}', repo)}", to=err)
        if as_json:
            say_json({"run": request and request.run, "outcome": None, "applied": False, "error": reason})
        raise Exit(status) from None
    if as_json:
        say_json(result.to_json())
    else:
        show_summary(result, repo)
    raise Exit(result.outcome.exit_code(accept_unverified=request.settings.accept_unverified))
