"""The work of `residents review`."""

import shlex
import sys
from pathlib import Path

from typer import Exit

from residents.app.history.episodes import episode
from residents.app.history.history import History
from residents.app.interruption import until_interrupted
from residents.app.result import RunResult
from residents.app.review.review import ReviewRequest, review_change
from residents.cli.options import Flags
from residents.cli.plain import printable, say_json
from residents.cli.progress import Progress
from residents.cli.summary import APPROVES_TESTS, show_verdict
from residents.cli.terminal import open_project, report_stop, say, text_argument
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.wording import counted
from residents.episode.events import Event, Interpreted
from residents.report.markdown import comment, comment_on_error


def start(
    repo: Path, base: str, task: str, files: list[str], flags: Flags, *, as_json: bool, as_markdown: bool
) -> None:
    if as_json and as_markdown:
        raise SetupError("--json and --markdown both write to standard output.", "Leave out one of them.")
    project = asked = None
    try:
        project = open_project(repo)
        asked = ReviewRequest.of(project, base, task := text_argument(task), files, flags)
        with Progress() as progress:

            def tell(event: Event) -> None:
                if task or not isinstance(event, Interpreted):  # with no task, nothing was read
                    progress(event)

            result = until_interrupted(review_change(project, asked, tell))
    except (ResidentsError, KeyboardInterrupt) as error:
        reason, status = report_stop(error, "Your tree is as it was.")
        if as_json:
            say_json({"run": asked and asked.request.run, "outcome": None, "applied": False, "error": reason})
        elif as_markdown:
            print(printable(comment_on_error(project.secrets.mask(reason) if project else reason)), end="")
        raise Exit(status) from None
    if as_json:
        say_json(result.to_json())
    elif as_markdown:
        print(printable(comment(episode(project, History.at(project, result.run)))), end="")
    else:
        _show(result, task)
    raise Exit(result.outcome.exit_code(accept_unverified=asked.request.settings.accept_unverified))


def _show(result: RunResult, task: str) -> None:
    show_verdict(result.verdict)
    if result.question:
        say(f"\n{result.question}", "bold")
    cost = f" It took {result.usage}." if result.usage.calls else ""
    say(f"\nRun {result.run} looked at {counted(len(result.changed), 'changed file')}, and wrote nothing.{cost}", "dim")
    if result.awaits_test_approval or any(found.rule == "weakened-test" for found in result.verdict.findings):
        words = [task if word == "-" else word for word in sys.argv[1:]]
        say(f"Next: residents {shlex.join(words)} --allow-test-changes  # {APPROVES_TESTS}", "bold")
