"""The work of `residents library`."""

import fnmatch
import json
from difflib import unified_diff
from pathlib import Path
from typing import Any

from typer import Exit

from residents.app.interruption import until_interrupted
from residents.app.library import add, validate_revision
from residents.app.request import task_from_bytes
from residents.app.setup.setting_sources import load_settings
from residents.cli import recipes
from residents.cli.options import Flags
from residents.cli.plain import say_json
from residents.cli.progress import Progress
from residents.cli.summary import command_line, show_diff
from residents.cli.terminal import err, open_project, say, say_notes
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.wording import counted, first_line
from residents.families.specialist import Wanted
from residents.families.tool.operation import CATALOGUE, Catalogue
from residents.library.entry import Entry, Scope
from residents.library.library import Library
from residents.library.recipes import FAMILY as RECIPE
from residents.library.recipes import is_approved, recipe_of
from residents.library.revisions import Revisions, Validation
from residents.library.stored import bytes_in, load


def add_entry(repo: Path, wanted: Wanted, card: dict[str, Any], scope: Scope, flags: Flags, replaces: bool) -> None:
    project = open_project(repo)
    settings = load_settings(project, flags)
    before = {entry.folder: entry.card for entry in project.library.stored}
    with Progress() as progress:
        added = until_interrupted(add(project, wanted, card, scope, settings, progress, replaces=replaces))
    for entry, summary in added:
        writes = _writes(entry)
        writing = f", of which {sum(writes.values())} may write" if writes else ""
        say(f"Added {entry.address} ({entry.card.kind}): {summary}{writing}.")
        for pattern in (pattern for pattern in entry.card.read_only if not fnmatch.filter(writes, pattern)):
            say(f"--read-only {pattern} matches no operation.", "yellow")
        old = before.get(entry.folder, entry.card)
        if (old.read_only and not entry.card.read_only) or (old.source.get("key") and not entry.card.source.get("key")):
            say("Its --api-key-env or --read-only is gone. With --replace, give such options again.", "yellow")
        if (visible := project.library.entries[entry.address]).scope != scope:
            say(f"Here it is hidden by the one with --scope {visible.scope}.", "yellow")
    say(f"Next: {command_line(f'ask --to {added[0][0].address} QUESTION', repo)}", "bold")


def list_entries(repo: Path, as_json: bool) -> None:
    library = open_project(repo).library
    entries = sorted([*library.entries.values(), *library.untrusted], key=lambda entry: entry.address)
    for fault in library.faults.values():
        say(fault, "yellow", err)
    if as_json:
        say_json({"entries": [_fields(library, entry) for entry in entries]})
        return
    width = max(len(entry.address) for entry in entries)
    for entry in entries:
        marks = "(not trusted) " * (not entry.is_trusted) + "(a revision waits) " * _has_revision(library, entry)
        marks += "(not approved) " * (entry.family == RECIPE and not is_approved(entry))
        about = f"{entry.card.kind:<8} {entry.scope:<8} v{entry.version}"
        say(f"{entry.address:<{width}}  {about}  {marks}{first_line(entry.card.description, 70)}")


def show(repo: Path, name: str, as_json: bool) -> None:
    library = open_project(repo).library
    revisions = Revisions(library, entry := library.find(name))
    writes, pending = _writes(entry), revisions.pending
    if as_json:
        more = {"source": entry.card.source, "instructions": entry.instructions, "cases": len(revisions.cases)}
        operations = [{"name": name, "may_write": may_write} for name, may_write in writes.items()]
        recipe = (
            {"recipe": recipe_of(entry).model_dump(), "approved": is_approved(entry)} if entry.family == RECIPE else {}
        )
        revision = pending and pending.instructions
        say_json({**_fields(library, entry), **more, "operations": operations, "revision": revision, **recipe})
        return
    if entry.family == RECIPE:
        recipes.show(entry)
        return
    say(f"{entry.address} ({entry.card.kind}, {entry.scope}{', not trusted' * (not entry.is_trusted)})", "bold")
    say(f"{entry.card.description}\nFiles: {entry.folder}\nSource: {json.dumps(entry.card.source)}")
    for title, wanted in (("Reads", False), ("May write", True)):
        if names := [name for name, may_write in writes.items() if may_write is wanted]:
            say(f"{title}: {', '.join(names)}")
    say(f"\nInstructions, version {entry.version}; {counted(len(revisions.cases), 'case')}", "bold")
    say(entry.instructions or "None yet.")
    if pending:
        _show_revision(entry, pending.instructions, pending.reason)
        if pending.validation:
            _show_validation(pending.validation)


def validate(repo: Path, name: str, file: Path | None, flags: Flags) -> None:
    project = open_project(repo)
    revisions, settings = Revisions(project.library, project.library.usable(name)), load_settings(project, flags)
    if revisions.entry.family == RECIPE:
        recipes.validate(revisions.entry)
    data = file and bytes_in(file.expanduser().resolve())
    if file and data is None:
        raise SetupError(f"There is no file {file}.", "Write the new instructions in a text file, and name that.")
    say_notes(project)
    with Progress() as progress:
        own = None if data is None else task_from_bytes(data)
        validation = until_interrupted(validate_revision(project, revisions, own, settings, progress))
    _show_revision(revisions.entry, revisions.required().instructions, revisions.required().reason)
    _show_validation(validation)
    step = "reject" if validation.objection else "approve"
    say(f"Next: {command_line(f'library {step} {revisions.entry.address}', repo)}", "bold")
    raise Exit(1 if validation.objection else 0)


def approve(repo: Path, name: str) -> None:
    if (revisions := _revisions(repo, name)).entry.family == RECIPE:
        recipes.approve(repo, revisions.entry)
        return
    entry = revisions.approve()
    say(
        f"{entry.address} now uses version {entry.version} of its instructions. `residents library rollback` goes back."
    )
    if entry.scope == "repo":
        say(
            f"Its cases are now in {entry.folder / 'cases.jsonl'}. Read your questions there before you commit.",
            "yellow",
        )


def reject(repo: Path, name: str) -> None:
    (revisions := _revisions(repo, name)).drop()
    say(f"The revision is dropped. {revisions.entry.address} stays at version {revisions.entry.version}.")


def rollback(repo: Path, name: str) -> None:
    library = open_project(repo).library
    entry = library.roll_back(library.usable(name))
    say(f"{entry.address} is back at version {entry.version}.")


def remove(repo: Path, name: str) -> None:
    say(f"Removed {open_project(repo).library.remove(name)}.")


def _writes(entry: Entry) -> dict[str, bool]:
    """Whether each of a tool's operations may write."""
    catalogue = load(Catalogue, entry.folder / CATALOGUE) or Catalogue(operations=())
    return {operation.name: operation.is_write_for(entry) for operation in catalogue.operations}


def _revisions(repo: Path, name: str) -> Revisions:
    library = open_project(repo).library
    return Revisions(library, library.usable(name))


def _has_revision(library: Library, entry: Entry) -> bool:
    try:
        return Revisions(library, entry).pending is not None
    except ResidentsError:
        return False  # `show` says what is wrong with it


def _fields(library: Library, entry: Entry) -> dict[str, object]:
    return {
        "address": entry.address,
        "kind": entry.card.kind,
        "scope": entry.scope,
        "description": entry.card.description,
        "version": entry.version,
        "trusted": entry.is_trusted,
        "has_revision": _has_revision(library, entry),
    }


def _show_revision(entry: Entry, instructions: str, reason: str) -> None:
    say(f"\nThe revision ({reason})", "bold")
    lines = unified_diff(
        entry.instructions.splitlines(), instructions.splitlines(), "in force", "proposed", lineterm=""
    )
    show_diff("\n".join(lines))


def _show_validation(validation: Validation) -> None:
    say(f"\n{counted(len(validation.trials), 'case')}, with {validation.model}", "bold")
    for result in validation.trials:
        word = "broken" if result in validation.broken else "fixed" if result in validation.fixed else "as before"
        fault = result.fault_after or result.fault_before
        say(f"  {word:<10}{result.question}{f' ({fault})' if fault else ''}")
    is_good = not validation.objection
    say("It can be approved." if is_good else f"Refused. {validation.objection}", "green" if is_good else "red")
