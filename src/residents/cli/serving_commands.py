"""The commands that take work from other programs, and their arguments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from residents.cli.options import (
    AFTER_THE_VERDICT,
    CHANGES,
    CHECKS,
    HERE,
    MODELS,
    SHELL,
    Files,
    Flags,
    Json,
    RecipeName,
    with_flags,
    without,
)

commands = Typer()


@commands.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def acp(
    *,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="The project's folder. Default: the one that the editor names.")
    ] = None,
    files: Files = None,
    flags: Flags,
) -> None:
    """Serve Zed, a JetBrains IDE or Neovim, by the Agent Client Protocol."""
    from residents.acp.agent import serve

    serve(repo, files or [], flags)


@commands.command()
@with_flags(without(CHANGES, *AFTER_THE_VERDICT), CHECKS, SHELL, MODELS)
def mcp(
    *,
    repos: Annotated[
        list[Path] | None, Option("--repo", metavar="DIR", help="A project to serve. Repeatable. Default: here.")
    ] = None,
    port: Annotated[
        int | None, Option("--http", metavar="PORT", min=0, max=65535, help="Listen on loopback, with a token.")
    ] = None,
    flags: Flags,
) -> None:
    """Serve Claude Code, Codex or another MCP client."""
    from residents.cli import mcp as work

    work.serve(repos or [HERE], port, flags)


@commands.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def batch(
    source: Annotated[Path, Argument(metavar="TASKS.jsonl", help="One a line, or SWE-bench instances.")],
    *,
    out: Annotated[Path, Option(metavar="DIR", help="For results and episodes. It goes on from there.")],
    engine: Annotated[Literal["local", "ray"], Option(help="Where the tasks run.")] = "local",
    address: Annotated[
        str | None, Option("--ray-address", metavar="HOST:PORT", help="Default: this machine's cluster.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", min=1, help="Tasks at once. Default: 4, or Ray's CPUs.")] = None,
    total_cost: Annotated[
        float | None, Option(metavar="DOLLARS", min=1e-9, help="A cap for all tasks together.")
    ] = None,
    total_tokens: Annotated[int | None, Option(metavar="N", min=1, help="A cap for all tasks together.")] = None,
    rate: Annotated[float | None, Option(metavar="N", min=1e-3, help="The most model calls a minute, in all.")] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="For instances, and lines that name none.")] = None,
    only: Annotated[list[str] | None, Option(metavar="ID", help="Only this task. Repeatable.")] = None,
    recipe: RecipeName = "",
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Carry out many tasks over many repositories. Other limits hold for each task."""
    from residents.cli.batch import Batch
    from residents.models.budget import Caps

    caps = Caps(total_cost, total_tokens)
    Batch(source, out, repo, only or [], engine, address, workers, caps, rate, flags, recipe).run(as_json)
