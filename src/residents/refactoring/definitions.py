"""Renaming and deleting a definition, in any language."""

import re
from collections.abc import Iterator

from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase, lines_named
from residents.refactoring.cross_check import cross_checked
from residents.refactoring.errors import InUseError
from residents.refactoring.languages import refactorer_for
from residents.refactoring.source import Splice, Use
from residents.syntax.symbols import last_part


def rename_definition(codebase: Codebase, path: str, name: str, new: str) -> None:
    refactorer_for(codebase, path).ask_about_behaviour(path, name, new)
    question = f"{name} in {path} is now {new}. Is it meant at {{lines}}? If so, write the new name there."
    for user, uses in _uses_by_file(codebase, path, name, new).items():
        if user == path or codebase.may_edit(user):
            certain = [use for use in uses if use.certain]
            splices = [Splice(use.start, use.end, use.form.replace("{}", new)) for use in certain]
            codebase.splice(uses[0].source, [*splices, *_underlines(certain, new)])
        if lines := [use.line for use in uses if not use.certain]:
            codebase.doubt(user, question, lines)


def _underlines(uses: list[Use], new: str) -> Iterator[Splice]:
    """A heading in reStructuredText has a line as long as itself."""
    for use in (use for use in uses if use.source.path.endswith(".rst")):
        source = use.source
        heading, below = source.after(source.line_start(use.start)), source.line_end(use.start)
        line = source.after(below)
        if len(line) == len(heading) and len(set(line)) == 1 and line[0] in "=-~^\"'#*+":
            yield Splice(below, below + len(line), line[0] * (len(line) + len(new) - (use.end - use.start)))


def delete_definition(codebase: Codebase, path: str, name: str) -> None:
    """The imports and exports of the name are deleted with it."""
    found, homes = _uses_by_file(codebase, path, name), refactorer_for(codebase, path).spans(path, name)
    for user, spans in homes.items():
        found[user] = [use for use in found.get(user, []) if not any(a <= use.start < b for a, b in spans)]
    _refuse_if_used(codebase, path, name, found)
    refactorer_for(codebase, path).ask_about_behaviour(path, name)
    for user, uses in found.items():
        if user in homes or codebase.may_edit(user):
            source = uses[0].source if uses else codebase.source(user)
            listings = [use for use in uses if use.role in ("import", "export")]
            codebase.write(user, refactorer_for(codebase, user).without(source, listings, homes.get(user, [])))
        if lines := [use.line for use in uses if use.role == "prose"]:
            codebase.doubt(user, f"{name} is deleted from {path}. Should its mention at {{lines}} go too?", lines)


def _refuse_if_used(codebase: Codebase, path: str, name: str, found: dict[str, list[Use]]) -> None:
    places: list[str] = []
    for user, uses in found.items():
        is_listed = codebase.may_edit(user) and refactorer_for(codebase, user).removes_listings
        harmless = ("prose", "import", "export") if is_listed or user == path else ("prose",)
        lines = [use.line for use in uses if use.role not in harmless or _is_aliased_and_used(use)]
        if lines and (user == path or codebase.is_within_limits(user)):
            places.append(f"{user} ({lines_named(lines)})")
    if places:
        raise InUseError(f"{last_part(name)} is still used in {listed(places, 20)}.", "Remove those uses first.")


def _is_aliased_and_used(use: Use) -> bool:
    """The uses of an alias have another name, which the search does not look for."""
    alias = re.match(r"(?:\s+as\s+|:\s*)(\w+)", use.source.after(use.end)) if use.role != "prose" else None
    return alias is not None and (use.role == "export" or len(list(use.source.find(alias[1]))) > 1)


def _uses_by_file(codebase: Codebase, path: str, name: str, new: str = "") -> dict[str, list[Use]]:
    """With `new`, the uses are prepared for a rename to that name."""
    found: dict[str, list[Use]] = {}
    for use in cross_checked(codebase, path, name, refactorer_for(codebase, path).uses(path, name, new), new):
        found.setdefault(use.source.path, []).append(use)
    return found
