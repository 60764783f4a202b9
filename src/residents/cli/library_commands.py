"""`residents library` and `residents memory`, with their arguments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Typer

from residents.cli.options import HERE, MODELS, Argument, Flags, Json, Option, Repo, Run, only, with_flags

library = Typer(help="Manage documentation, tools, skills and recipes.", no_args_is_help=True, rich_markup_mode=None)
memory = Typer(help="Manage what Residents remembers about this project.", no_args_is_help=True, rich_markup_mode=None)

_Entry = Annotated[str, Argument(metavar="ENTRY", help="The entry's address, such as docs:django, or just its name.")]
_SOURCE = "What to add: a folder, a document, a URL, an OpenAPI file, a .mcp.json, a command or a package."
_KINDS = "The source is a folder, package, site, mcp, openapi, program or skill. Default: guessed from the source."
_SCOPES = (
    "Who gets it: project is for you in this project, user is for all your projects, and repo puts it in "
    ".residents/library for you to commit. Default: project."
)


@library.command("add")
@with_flags(only("timeout", "sandbox", "allow_read"))
def add_entry(
    source: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    *,
    repo: Repo = HERE,
    name: Annotated[
        str, Option("--name", metavar="NAME", help="What to call the entry. Default: taken from the source.")
    ] = "",
    kind: Annotated[str, Option("--kind", metavar="KIND", help=_KINDS)] = "",
    description: Annotated[
        str, Option(metavar="TEXT", help="What the entry is for. This decides which tasks it is offered to.")
    ] = "",
    scope: Annotated[Literal["project", "user", "repo"], Option(help=_SCOPES)] = "project",
    key_env: Annotated[
        list[str] | None,
        Option(
            "--api-key-env", metavar="NAME", help="The environment variable that holds the tool's API key. Repeatable."
        ),
    ] = None,
    base_url: Annotated[
        str, Option(metavar="URL", help="The address of an OpenAPI service. Default: the one in its document.")
    ] = "",
    read_only: Annotated[
        list[str] | None,
        Option(
            metavar="OPERATION",
            help="Declare that this operation of the tool changes nothing, so it runs without asking you. * matches "
            "any text. Repeatable.",
        ),
    ] = None,
    network: Annotated[bool, Option("--allow-network", help="Let a command-line program use the network.")] = False,
    replaces: Annotated[
        bool, Option("--replace", help="Read the source again and replace the entry. Its instructions are kept.")
    ] = False,
    flags: Flags,
) -> None:
    """Add documentation, a tool or a skill to the library.

    The model can then consult it in tasks and questions. Adding it needs no model.
    """
    from residents.cli import library as work
    from residents.families.specialist import Wanted

    wanted = Wanted(source, kind, name, tuple(key_env or ()), base_url, network)
    card = {"description": description, "read_only": tuple(read_only or ())}
    work.add_entry(repo, wanted, {key: value for key, value in card.items() if value}, scope, flags, replaces)


@library.command()
@with_flags(MODELS)
def learn(
    run: Run = None,
    *,
    name: Annotated[str, Option("--name", metavar="NAME", help="What to call the recipe.")],
    repo: Repo = HERE,
    scope: Annotated[Literal["project", "user", "repo"], Option(help=_SCOPES)] = "project",
    replaces: Annotated[bool, Option("--replace", help="Replace the recipe of that name, if there is one.")] = False,
    accepts_unverified: Annotated[
        bool, Option("--accept-unverified", help="Learn from a change that broke nothing but is not proven.")
    ] = False,
    flags: Flags,
) -> None:
    """Turn a verified run into a recipe for other projects.

    Once you have approved it, `residents run --recipe NAME` makes the same kind of change again.
    """
    from residents.cli import recipes as work

    work.learn(
        repo, run, name.removeprefix("recipe:"), scope, flags, replaces=replaces, accepts_unverified=accepts_unverified
    )


@library.command("list")
def list_entries(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """List the library's entries."""
    from residents.cli import library as work

    work.list_entries(repo, as_json)


@library.command()
def show(name: _Entry, *, repo: Repo = HERE, as_json: Json = False) -> None:
    """Show an entry, with any proposed change to its instructions."""
    from residents.cli import library as work

    work.show(repo, name, as_json)


@library.command()
@with_flags(only("timeout", "sandbox", "allow_read"), MODELS)
def validate(
    name: _Entry,
    *,
    repo: Repo = HERE,
    instructions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Test the instructions in this file. Default: those that Residents proposes."),
    ] = None,
    flags: Flags,
) -> None:
    """Test new instructions on an entry's saved cases.

    It exits with 1 unless they fix at least one case and break none. A recipe must pass all of its cases.
    """
    from residents.cli import library as work

    work.validate(repo, name, instructions, flags)


@library.command()
def approve(name: _Entry, *, repo: Repo = HERE) -> None:
    """Approve a recipe, or new instructions that passed validate."""
    from residents.cli import library as work

    work.approve(repo, name)


@library.command()
def reject(name: _Entry, *, repo: Repo = HERE) -> None:
    """Discard the proposed change to an entry's instructions."""
    from residents.cli import library as work

    work.reject(repo, name)


@library.command()
def rollback(name: _Entry, *, repo: Repo = HERE) -> None:
    """Restore an entry's previous instructions."""
    from residents.cli import library as work

    work.rollback(repo, name)


@library.command()
def remove(name: _Entry, *, repo: Repo = HERE) -> None:
    """Delete an entry and its saved cases.

    The documents or the tool that it refers to are not touched.
    """
    from residents.cli import library as work

    work.remove(repo, name)


@memory.command("list")
def list_facts(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """List the remembered facts, each with its evidence."""
    from residents.cli import memory as work

    work.list_facts(repo, as_json)


@memory.command("add")
def add_note(
    text: Annotated[str, Argument(metavar="TEXT", help="The note, as one short fact.")],
    *,
    repo: Repo = HERE,
    files: Annotated[
        list[str] | None,
        Option(
            "--file", metavar="PATH", help="Show the note only for work on this file. Repeatable. Default: every file."
        ),
    ] = None,
) -> None:
    """Save a note that the model is shown in later runs."""
    from residents.cli import memory as work

    work.add(repo, text, files or [])


@memory.command()
def forget(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The ids that `residents memory list` shows.")],
    *,
    repo: Repo = HERE,
) -> None:
    """Delete remembered facts or notes."""
    from residents.cli import memory as work

    work.forget(repo, ids)
