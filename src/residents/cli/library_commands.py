"""`residents library` and `residents memory`, with their arguments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from residents.cli.options import HERE, MODELS, Flags, Json, Repo, Run, only, with_flags

library = Typer(help="Tools, documents, skills and recipes.", no_args_is_help=True, rich_markup_mode=None)
memory = Typer(help="What verified runs have shown, and your own notes.", no_args_is_help=True, rich_markup_mode=None)

_Entry = Annotated[str, Argument(metavar="ENTRY", help="Its address, such as docs:django, or its name.")]
_SOURCE = "A folder, a document, an address, an OpenAPI file, a .mcp.json, a command or a package."
_KINDS = "folder, package, site, mcp, openapi, program or skill. Default: told from the source."
_SCOPES = "project: private. user: for all your projects. repo: in .residents/library, to commit."


@library.command("add")
@with_flags(only("timeout", "sandbox", "allow_read"))
def add_entry(
    source: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    *,
    repo: Repo = HERE,
    name: Annotated[str, Option("--name", metavar="NAME", help="Default: taken from the source.")] = "",
    kind: Annotated[str, Option("--kind", metavar="KIND", help=_KINDS)] = "",
    description: Annotated[str, Option(metavar="TEXT", help="What it is for. Tasks are matched with this.")] = "",
    scope: Annotated[Literal["project", "user", "repo"], Option(help=_SCOPES)] = "project",
    key_env: Annotated[
        list[str] | None, Option("--api-key-env", metavar="NAME", help="The variable that holds its key.")
    ] = None,
    base_url: Annotated[str, Option(metavar="URL", help="Where an OpenAPI service is.")] = "",
    read_only: Annotated[
        list[str] | None, Option(metavar="OPERATION", help="This writes nothing. May hold *. Repeatable.")
    ] = None,
    network: Annotated[bool, Option("--allow-network", help="Let a program use the network.")] = False,
    replaces: Annotated[bool, Option("--replace", help="Look at it afresh. Its instructions stay.")] = False,
    flags: Flags,
) -> None:
    """Give a resource a resident. Needs no model."""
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
    replaces: Annotated[bool, Option("--replace", help="In place of a recipe of that name.")] = False,
    flags: Flags,
) -> None:
    """Turn a verified run into a recipe, which makes the same change in other projects."""
    from residents.cli import recipes as work

    work.learn(repo, run, name.removeprefix("recipe:"), scope, flags, replaces=replaces)


@library.command("list")
def list_entries(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """List the entries."""
    from residents.cli import library as work

    work.list_entries(repo, as_json)


@library.command()
def show(name: _Entry, *, repo: Repo = HERE, as_json: Json = False) -> None:
    """Show an entry's source, instructions, cases and waiting revision."""
    from residents.cli import library as work

    work.show(repo, name, as_json)


@library.command()
@with_flags(only("timeout", "sandbox", "allow_read"), MODELS)
def validate(
    name: _Entry,
    *,
    repo: Repo = HERE,
    instructions: Annotated[Path | None, Option(metavar="FILE", help="Propose this text, and try it.")] = None,
    flags: Flags,
) -> None:
    """Try a revision on the entry's cases. Exits with 1 unless it fixes one and breaks none."""
    from residents.cli import library as work

    work.validate(repo, name, instructions, flags)


@library.command()
def approve(name: _Entry, *, repo: Repo = HERE) -> None:
    """Admit a recipe, or a revision that has been validated."""
    from residents.cli import library as work

    work.approve(repo, name)


@library.command()
def reject(name: _Entry, *, repo: Repo = HERE) -> None:
    """Drop the waiting revision."""
    from residents.cli import library as work

    work.reject(repo, name)


@library.command()
def rollback(name: _Entry, *, repo: Repo = HERE) -> None:
    """Go back to the instructions before the last approval."""
    from residents.cli import library as work

    work.rollback(repo, name)


@library.command()
def remove(name: _Entry, *, repo: Repo = HERE) -> None:
    """Delete an entry and its cases. The resource is not touched."""
    from residents.cli import library as work

    work.remove(repo, name)


@memory.command("list")
def list_facts(*, repo: Repo = HERE, as_json: Json = False) -> None:
    """List the facts, with their evidence."""
    from residents.cli import memory as work

    work.list_facts(repo, as_json)


@memory.command("add")
def add_note(
    text: Annotated[str, Argument(metavar="TEXT", help="One short fact.")],
    *,
    repo: Repo = HERE,
    files: Annotated[list[str] | None, Option("--file", metavar="PATH", help="What it is about. Repeatable.")] = None,
) -> None:
    """Keep a note for the residents of these files, or for all."""
    from residents.cli import memory as work

    work.add(repo, text, files or [])


@memory.command()
def forget(ids: Annotated[list[str], Argument(metavar="ID...", help="As listed.")], *, repo: Repo = HERE) -> None:
    """Delete facts."""
    from residents.cli import memory as work

    work.forget(repo, ids)
