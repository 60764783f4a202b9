"""The commands that supervise, report and look back, and their arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from residents.cli.options import (
    CHECKS,
    HERE,
    LIMITS_OF_A_COMMAND,
    Flags,
    Json,
    Repo,
    Run,
    only,
    with_flags,
)

commands = Typer()
checkpoint = Typer(help="Keep a state of the tree, and go back to it.", no_args_is_help=True)
_Words = Annotated[list[str] | None, Argument(metavar="[WORDS]...", help="All must occur in its task, files or tests.")]
_Since = Annotated[str, Option(metavar="WHEN", help="A date, or a span such as 12h or 7d.", show_default=False)]
_Outcomes = Annotated[
    list[str] | None, Option("--outcome", metavar="NAME", help="Such as verified, failed. Repeatable.")
]


@commands.command("exec", context_settings={"allow_interspersed_args": False})
@with_flags(
    only("check", "timeout", "sandbox"),
    LIMITS_OF_A_COMMAND,
    only("allow_command", "deny_command", "accept_unverified", "allow_test_changes"),
)
def execute(
    argv: Annotated[list[str] | None, Argument(metavar="-- COMMAND...", help="A program and its arguments.")] = None,
    *,
    repo: Repo = HERE,
    profile: Annotated[str | None, Option(metavar="NAME", help="inspect, edit, network, or one of your own.")] = None,
    task: Annotated[str, Option(metavar="TEXT", help="What it is to do, for the verdict.", show_default=False)] = "",
    flags: Flags,
) -> None:
    """Run any command in the sandbox, on the record, so that it can be undone."""
    from residents.cli import exec as work

    work.execute(repo, argv or [], profile, task, flags)


@commands.command()
def report(
    name: Run = None,
    *,
    repo: Repo = HERE,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: a page beside the run's log.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="A pull request's description, printed by default.")] = False,
) -> None:
    """Write one HTML page on a run, for a reviewer."""
    from residents.cli import report as work

    work.report(repo, name, out, markdown)


@commands.command()
def export(
    name: Run = None, *, repo: Repo = HERE, out: Annotated[Path, Option(metavar="DIR", help="A new folder.")]
) -> None:
    """Write a run's episode package: its task, patch and records."""
    from residents.cli import report as work

    work.export(repo, name, out)


@commands.command()
@with_flags(CHECKS)
def verify(
    package: Annotated[Path, Argument(metavar="PACKAGE", help="A folder that export wrote.")],
    *,
    repo: Repo = HERE,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Check a package's hashes, and run its checks again here. Needs no model."""
    from residents.cli import report as work

    work.verify(repo, package, flags, as_json)


@commands.command()
def runs(
    words: _Words = None,
    *,
    repo: Repo = HERE,
    outcomes: _Outcomes = None,
    since: _Since = "",
    limit: Annotated[int, Option(metavar="N", min=1, max=10**9, help="The most to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List past runs, the latest first."""
    from residents.cli import history as work

    work.runs(repo, " ".join(words or []), outcomes or [], since, limit, as_json)


@commands.command()
def show(name: Run = None, *, repo: Repo = HERE, as_json: Json = False) -> None:
    """Tell what happened in a run."""
    from residents.cli import history as work

    work.show(repo, name, as_json)


@commands.command()
def stats(words: _Words = None, *, repo: Repo = HERE, since: _Since = "", as_json: Json = False) -> None:
    """Sum up outcomes, failures, cost, and how often a person was needed."""
    from residents.cli import history as work

    work.stats(repo, " ".join(words or []), since, as_json)


@commands.command()
def context(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """Print a brief for any agent: recent work, open failures and memory."""
    from residents.cli import history as work

    work.context(repo, as_json)


@commands.command()
def gc(
    *,
    repo: Repo = HERE,
    max_state_mb: Annotated[int | None, Option(metavar="MB", min=0, help="The quota. Default: 1024.")] = None,
    is_dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Bring this project's stored state under its quota. Undo keeps working."""
    from residents.cli import history as work

    work.gc(repo, max_state_mb, is_dry_run)


@checkpoint.command()
def create(name: Annotated[str, Argument(metavar="[NAME]", show_default=False)] = "", *, repo: Repo = HERE) -> None:
    """Keep the tree as it is now."""
    from residents.cli import checkpoint as work

    work.create(repo, name)


@checkpoint.command("list")
def list_checkpoints(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """List them, the latest first."""
    from residents.cli import checkpoint as work

    work.list_all(repo, as_json)


@checkpoint.command()
def restore(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Or an id. Default: your latest.")] = None,
    *,
    repo: Repo = HERE,
) -> None:
    """Put the tree back as it was. Undo takes that back."""
    from residents.cli import checkpoint as work

    work.restore_one(repo, name)


@checkpoint.command()
def remove(name: Annotated[str, Argument(metavar="NAME", help="Or an id.")], *, repo: Repo = HERE) -> None:
    """Forget one."""
    from residents.cli import checkpoint as work

    work.remove(repo, name)
