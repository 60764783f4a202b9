"""The work of `residents review`."""

from pathlib import Path

from typer import Exit

from residents.app.interruption import until_interrupted
from residents.app.review.review import ReviewRequest, review_change
from residents.cli.options import Flags
from residents.cli.plain import say_json
from residents.cli.progress import Progress
from residents.cli.summary import show_review
from residents.cli.terminal import err, open_project, say, text_argument
from residents.domain.errors import ResidentsError, SetupError


def start(
    repo: Path, base: str, task: str, files: list[str], flags: Flags, *, as_json: bool, as_markdown: bool
) -> None:
    if as_json and as_markdown:
        raise SetupError("--json and --markdown both write to standard output.", "Leave out one of them.")
    asked = None
    try:
        project = open_project(repo)
        asked = ReviewRequest.of(project, base, text_argument(task), files, flags)
        with Progress() as progress:
            result = until_interrupted(review_change(project, asked, progress))
    except (ResidentsError, KeyboardInterrupt) as error:
        is_interrupted = isinstance(error, KeyboardInterrupt)
        reason = "Interrupted. Your tree is as it was." if is_interrupted else str(error)
        say(reason if is_interrupted else f"error: {reason}", "red", err)
        if as_json:
            say_json({"run": asked and asked.request.run, "outcome": None, "applied": False, "error": reason})
        raise Exit(130 if is_interrupted else 2) from None
    if as_json:
        say_json(result.to_json())
    else:
        show_review(result)
    raise Exit(result.outcome.exit_code(accept_unverified=asked.request.settings.accept_unverified))
