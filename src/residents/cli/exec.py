"""The work of `residents exec`. Standard output is the command's alone."""

from pathlib import Path

from typer import Exit

from residents.app.exec.supervise import ExecRequest, supervise
from residents.app.interruption import until_interrupted
from residents.cli.options import Flags
from residents.cli.progress import Progress
from residents.cli.summary import show_diff, show_next_steps, show_verdict
from residents.cli.terminal import err, open_project, say
from residents.domain.verdict import Outcome
from residents.domain.wording import listed
from residents.episode import events

_MOST_DIFF_LINES = 80


def execute(repo: Path, argv: list[str], profile: str | None, task: str, flags: Flags) -> None:
    project = open_project(repo)
    exec_request = ExecRequest.of(project, argv, profile, task, flags)
    try:
        with Progress() as progress:

            def tell(event: events.Event) -> None:
                if isinstance(event, events.Noted | events.Working | events.Checked | events.Targeted):
                    progress(event)

            work = supervise(project, exec_request, tell, confirm=progress.confirm, quiet=progress.paused)
            result, status = until_interrupted(work)
    except KeyboardInterrupt:
        kept = project.journal.applied(exec_request.request.run)
        say(
            f"Interrupted. {'`residents undo` takes back what it changed.' if kept else 'No file was changed.'}",
            "red",
            err,
        )
        raise Exit(130) from None
    if result.diff:
        say(to=err)
        show_diff(result.diff, _MOST_DIFF_LINES, err)
    if (
        result.changed
        or result.verdict.notes
        or (exec_request.request.settings.check and result.outcome is not Outcome.NO_CHANGE)
    ):
        show_verdict(result.verdict, err)
    say(f"Run {result.run} has {listed(result.changed) or 'nothing'} to undo.", "dim", err)
    if result.changed:
        show_next_steps(result, repo, err)
    raise Exit(status)
