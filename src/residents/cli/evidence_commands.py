"""`exec`, `checkpoint` and the commands about past runs, with their arguments."""

from pathlib import Path
from typing import Annotated

from typer import Typer

from residents.cli.options import (
    CHECKS,
    HERE,
    LIMITS_OF_A_COMMAND,
    Argument,
    Flags,
    Json,
    Option,
    Repo,
    Run,
    only,
    with_flags,
)

commands = Typer()
checkpoint = Typer(help="Save the project's files, or go back to a saved state.", no_args_is_help=True)
_Words = Annotated[
    list[str] | None,
    Argument(metavar="[WORDS]...", help="Take only runs whose task, files or tests contain all of these words."),
]
_Since = Annotated[
    str,
    Option(
        metavar="WHEN",
        help="Take only runs since this date, such as 2026-03-01, or within this span, such as 12h or 7d.",
    ),
]
_Outcomes = Annotated[
    list[str] | None,
    Option(
        "--outcome", metavar="NAME", help="Take only runs with this outcome, such as verified or failed. Repeatable."
    ),
]


@commands.command("exec", context_settings={"allow_interspersed_args": False})
@with_flags(
    only("check", "timeout", "sandbox"),
    LIMITS_OF_A_COMMAND,
    only("allow_command", "deny_command", "accept_unverified", "allow_test_changes"),
)
def execute(
    argv: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND...", help="The program to run, with its arguments.")
    ] = None,
    *,
    repo: Repo = HERE,
    profile: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What the command may do: inspect (read the project), edit (also change it), network (also use the "
            "network), or a profile from your settings. You must give one.",
        ),
    ] = None,
    task: Annotated[
        str, Option(metavar="TEXT", help="What the command is meant to do. The change is judged against it.")
    ] = "",
    flags: Flags,
) -> None:
    """Run any command in the sandbox, so that it can be undone.

    The command may be another coding agent. Its changes are recorded and audited, and `residents undo` takes them back.
    Checks are run only if you give --check.
    """
    from residents.cli import exec as work

    work.execute(repo, argv or [], profile, task, flags)


@commands.command()
def report(
    name: Run = None,
    *,
    repo: Repo = HERE,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file to write. Default: report.html beside the run's log.")
    ] = None,
    markdown: Annotated[
        bool,
        Option(
            "--markdown", help="Write Markdown for a pull request's description. It is printed unless you give --out."
        ),
    ] = False,
) -> None:
    """Write a report on a run, as an HTML page or Markdown."""
    from residents.cli import report as work

    work.report(repo, name, out, markdown)


@commands.command()
def export(
    name: Run = None, *, repo: Repo = HERE, out: Annotated[Path, Option(metavar="DIR", help="The folder to create.")]
) -> None:
    """Save a run's task, patch and records to a folder.

    Someone else can check that folder with `residents verify`. It holds prompts and code, with secrets masked.
    """
    from residents.cli import report as work

    work.export(repo, name, out)


@commands.command()
@with_flags(CHECKS)
def verify(
    package: Annotated[Path, Argument(metavar="PACKAGE", help="A folder that `residents export` wrote.")],
    *,
    repo: Repo = HERE,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Confirm an exported run by running its checks again.

    It also checks that the exported files have not been altered. This needs no model.
    """
    from residents.cli import report as work

    work.verify(repo, package, flags, as_json)


@commands.command()
def runs(
    words: _Words = None,
    *,
    repo: Repo = HERE,
    outcomes: _Outcomes = None,
    since: _Since = "",
    limit: Annotated[int, Option(metavar="N", min=1, max=10**9, help="The most runs to list. Default: 20.")] = 20,
    as_json: Json = False,
) -> None:
    """List past runs, the latest first."""
    from residents.cli import history as work

    work.runs(repo, " ".join(words or []), outcomes or [], since, limit, as_json)


@commands.command()
def show(name: Run = None, *, repo: Repo = HERE, as_json: Json = False) -> None:
    """Show what happened in a run."""
    from residents.cli import history as work

    work.show(repo, name, as_json)


@commands.command()
def stats(words: _Words = None, *, repo: Repo = HERE, since: _Since = "", as_json: Json = False) -> None:
    """Sum up the outcomes, failures and cost of past runs."""
    from residents.cli import history as work

    work.stats(repo, " ".join(words or []), since, as_json)


@commands.command()
def context(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """Summarise recent work, for another coding agent to read.

    The summary lists recent runs, failures that are still open, and remembered facts.
    """
    from residents.cli import history as work

    work.context(repo, as_json)


@commands.command()
def gc(
    *,
    repo: Repo = HERE,
    max_state_mb: Annotated[
        int | None,
        Option(metavar="MB", min=0, help="The most disk space that this project's records may take. Default: 1024."),
    ] = None,
    is_dry_run: Annotated[bool, Option("--dry-run", help="Say what would be deleted, and delete nothing.")] = False,
) -> None:
    """Delete old run records to free disk space.

    `residents undo` keeps working, and your checkpoints, the library and the latest run are kept.
    """
    from residents.cli import history as work

    work.gc(repo, max_state_mb, is_dry_run)


@checkpoint.command()
def create(
    name: Annotated[str, Argument(metavar="[NAME]", help="A name to restore it by. Default: none.")] = "",
    *,
    repo: Repo = HERE,
) -> None:
    """Save the project's files as they are now."""
    from residents.cli import checkpoint as work

    work.create(repo, name)


@checkpoint.command("list")
def list_checkpoints(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """List the checkpoints, the latest first."""
    from residents.cli import checkpoint as work

    work.list_all(repo, as_json)


@checkpoint.command()
def restore(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The checkpoint's name or id. Default: the latest that you made.")
    ] = None,
    *,
    repo: Repo = HERE,
) -> None:
    """Put the project's files back as they were at a checkpoint.

    Files that were added since are removed. `residents undo` reverses the restore.
    """
    from residents.cli import checkpoint as work

    work.restore_one(repo, name)


@checkpoint.command()
def remove(
    name: Annotated[str, Argument(metavar="NAME", help="The checkpoint's name or id.")], *, repo: Repo = HERE
) -> None:
    """Delete a checkpoint."""
    from residents.cli import checkpoint as work

    work.remove(repo, name)
