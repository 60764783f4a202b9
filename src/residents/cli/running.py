"""The commands that put residents to work."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NoReturn

from typer import Exit

from residents.app.interruption import until_interrupted
from residents.app.orders import Order, follow_up, new_order, resumption
from residents.app.project import Project
from residents.app.run import carry_out
from residents.cli.options import Flags
from residents.cli.plain import say_json
from residents.cli.progress import Progress
from residents.cli.summary import command_line, show_summary
from residents.cli.terminal import err, open_project, say, text_argument
from residents.domain.errors import ModelError, ResidentsError


def start(
    repo: Path, job: Literal["run", "fix", "ask", "continue"], text: str, files: list[str], flags: Flags, as_json: bool
) -> None:
    def order(project: Project) -> Order:
        if job == "continue":
            return follow_up(project, text_argument(text), files, flags)
        return new_order(project, job, text_argument(text), files, flags)

    _carry_out(repo, order, as_json)


def resume(repo: Path, name: str | None, hint: str | None, flags: Flags, as_json: bool) -> None:
    _carry_out(repo, lambda project: resumption(project, name, hint, flags), as_json)


def _carry_out(repo: Path, make_order: Callable[[Project], Order], as_json: bool) -> NoReturn:
    order = None
    try:
        project = open_project(repo)
        order = make_order(project)
        with Progress() as progress:
            result = until_interrupted(carry_out(project, order, progress, confirm=progress.confirm))
    except (ResidentsError, KeyboardInterrupt) as error:
        is_interrupted = isinstance(error, KeyboardInterrupt)
        is_unconfined = order and order.settings.shell == "machine"
        state = "What commands have done on the machine stays." if is_unconfined else "Your tree is as it was."
        reason = f"Interrupted. {state}" if is_interrupted else str(error)
        say(reason if is_interrupted else f"error: {reason}", "red", err)
        if order and (is_interrupted or isinstance(error, ModelError)):
            say(f"Next: {command_line(f'resume {order.run}', repo)}", to=err)
        if as_json:
            say_json({"run": order and order.run, "outcome": None, "applied": False, "error": reason})
        raise Exit(130 if is_interrupted else 2) from None
    if as_json:
        say_json(result.to_json())
    else:
        show_summary(result, repo)
    raise Exit(result.outcome.exit_code(accept_unverified=order.settings.accept_unverified))
