"""The commands that take work from other programs, and their arguments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Typer

from residents.cli.options import (
    AFTER_THE_VERDICT,
    HERE,
    RUN_FLAGS,
    Argument,
    Files,
    Flags,
    Json,
    Option,
    RecipeName,
    with_flags,
    without,
)

commands = Typer()


@commands.command()
@with_flags(RUN_FLAGS)
def acp(
    *,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="The project's folder. Default: the one that the editor names.")
    ] = None,
    files: Files = None,
    flags: Flags,
) -> None:
    """Act as the agent in Zed, a JetBrains IDE or Neovim.

    The editor starts this command, and talks to it over the Agent Client Protocol.
    """
    from residents.acp.agent import serve

    serve(repo, files or [], flags)


@commands.command()
@with_flags(without(RUN_FLAGS, *AFTER_THE_VERDICT))
def mcp(
    *,
    repos: Annotated[
        list[Path] | None,
        Option(
            "--repo",
            metavar="DIR",
            help="A project that the client may work on. Repeatable. Default: the current folder.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        Option(
            "--http",
            metavar="PORT",
            min=0,
            max=65535,
            help="Serve HTTP on this port of 127.0.0.1. Clients must send the token that is printed. Default: use "
            "standard input and output.",
        ),
    ] = None,
    flags: Flags,
) -> None:
    """Offer tools to Claude Code, Codex or another MCP client.

    The client can find files, refactor, have its own edits checked, and hand over whole tasks.
    """
    from residents.cli import mcp as work

    work.serve(repos or [HERE], port, flags)


@commands.command()
@with_flags(RUN_FLAGS)
def batch(
    source: Annotated[
        Path, Argument(metavar="TASKS.jsonl", help="A file with one task or SWE-bench instance on each line, as JSON.")
    ],
    *,
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for the results and each run's records. Tasks that already have a result there are "
            "skipped.",
        ),
    ],
    engine: Annotated[
        Literal["local", "ray"], Option(help="Run the tasks on this machine or on a Ray cluster. Default: local.")
    ] = "local",
    address: Annotated[
        str | None,
        Option(
            "--ray-address",
            metavar="HOST:PORT",
            help="The address of the Ray cluster. Default: the cluster on this machine.",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="The most tasks to run at once. Default: 4, or 1 with a local: model, or the number of CPUs in the "
            "Ray cluster.",
        ),
    ] = None,
    total_cost: Annotated[
        float | None,
        Option(
            metavar="DOLLARS", min=1e-9, help="Stop when all tasks together have cost this much. Default: no limit."
        ),
    ] = None,
    total_tokens: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Stop when all tasks together have used this many tokens. Default: no limit."),
    ] = None,
    rate: Annotated[
        float | None,
        Option(metavar="N", min=1e-3, help="The most model calls a minute, over all tasks. Default: no limit."),
    ] = None,
    repo: Annotated[
        Path | None,
        Option(metavar="DIR", help="The repository for SWE-bench instances, and for tasks that do not name one."),
    ] = None,
    only: Annotated[list[str] | None, Option(metavar="ID", help="Run only the task with this id. Repeatable.")] = None,
    recipe: RecipeName = "",
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Run many tasks, over one or many repositories.

    --total-cost, --total-tokens and --rate cover all tasks together. Other limits apply to each task separately.
    """
    from residents.cli.batch import Batch
    from residents.models.budget import Caps

    caps = Caps(total_cost, total_tokens)
    Batch(source, out, repo, only or [], engine, address, workers, caps, rate, flags, recipe).run(as_json)
