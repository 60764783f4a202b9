"""What is worth telling the user, though it does not count against the draft."""

import re
import sys
import tomllib
from collections.abc import Iterator
from typing import Any

from residents.domain.verdict import Finding
from residents.domain.wording import listed
from residents.verify.audit.commands import json_table
from residents.verify.audit.edits import Version
from residents.verify.audit.view import DraftView, gained, matches

_DEBUG = re.compile(
    r"^[ \t]*(?:breakpoint\(\)|import i?pdb\b|i?pdb\.set_trace|debugger\b|dbg!"
    r"|(?:console\.(?:log|debug)|print)\(f?[\"'`]\W*(?i:debug|here)|print\(f[\"']\{\w+ ?= ?\})",
    re.MULTILINE,
)
_REQUIREMENT = re.compile(r"^[ \t]*([A-Za-z][\w.-]*)", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:import|from(?= [\w.]+ import)) (\w+)", re.MULTILINE)


def notes(view: DraftView) -> Iterator[Finding]:
    for edit, line, _ in gained(matches(_DEBUG, in_strings=True), view.edits):
        yield Finding("note", "debug-residue", edit.path, "This line looks left over from debugging.", line)
    for edit in view.edits:
        if view.scope.related and edit.old.exists and view.scope.related.isdisjoint((edit.path, edit.old.path)):
            text = "This file was changed, though the task does not seem to concern it."
            yield Finding("note", "unrelated-edit", edit.path, text)
        if added := sorted(_dependencies(edit.new) - _dependencies(edit.old)):
            yield Finding("note", "new-dependency", edit.path, f"The project now depends on {listed(added)}.")
    yield from _new_imports(view)


def _dependencies(version: Version) -> set[str]:
    if version.name == "package.json":
        return {name for table in ("dependencies", "devDependencies") for name in json_table(version.text, table)}
    if version.name == "go.mod":
        return set(re.findall(r"(\S+/\S+) v\d", version.text))
    if re.fullmatch(r".*requirements.*\.(txt|in)", version.name):
        return {name.lower() for name in _REQUIREMENT.findall(version.text)}
    try:
        tables = tomllib.loads(version.text) if version.name in ("pyproject.toml", "Cargo.toml") else {}
    except tomllib.TOMLDecodeError:
        return set()
    return {name.lower() for entry in _listed_dependencies(tables) for name in _REQUIREMENT.findall(entry)[:1]}


def _listed_dependencies(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if key in ("optional-dependencies", "dependency-groups") and type(value) is dict:
            yield from (str(entry) for group in table[key].values() for entry in group)
        elif key.endswith("dependencies") and type(value) in (dict, list):
            yield from map(str, table[key])
        elif type(value) is dict:
            yield from _listed_dependencies(table[key])


def _new_imports(view: DraftView) -> Iterator[Finding]:
    python = [edit for edit in view.edits if edit.path.endswith(".py")]
    known = {*sys.stdlib_module_names, "pytest", *(name for edit in python for name in _IMPORT.findall(edit.old.bare))}
    if not (fresh := {edit.path: names for edit in python if (names := set(_IMPORT.findall(edit.new.bare)) - known)}):
        return
    known = {part.removesuffix(".py") for path in {*view.paths, *(e.path for e in python)} for part in path.split("/")}
    for path in (path for path in view.paths if re.fullmatch(r"pyproject\.toml|requirements.*", path)):
        known |= {name.replace("-", "_") for name in _dependencies(Version(path, view.original(path)))}
    for path, names in fresh.items():
        if added := sorted(name for name in names - known if f"py{name}" not in known):
            text = f"This file now imports {listed(added)}, from outside the project."
            yield Finding("note", "new-dependency", path, text)
