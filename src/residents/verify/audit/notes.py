"""What is worth telling the user, though it does not count against the draft."""

import re
import sys
import tomllib
from collections.abc import Iterator
from typing import Any

from residents.domain.verdict import Finding
from residents.domain.wording import listed
from residents.verify.audit.commands import json_table
from residents.verify.audit.files import Version
from residents.verify.audit.view import DraftView

_DEBUG = re.compile(
    r"^[ \t]*(?:breakpoint\(\)|import i?pdb\b|i?pdb\.set_trace|debugger\b|dbg!"
    r"|console\.(?:log|debug)\([\"'`]\W*(?i:debug|here)"
    r"|print\(f?[\"']\W*(?i:debug|here)|print\(f[\"']\{\w+ ?= ?\})",
    re.MULTILINE,
)
_REQUIREMENT = re.compile(r"^\s*([A-Za-z][\w.-]*)", re.MULTILINE)


def notes(view: DraftView) -> Iterator[Finding]:
    for edit, seen in view.gained_code(_DEBUG, view.edits):
        yield Finding("note", "debug-residue", edit.path, "This line looks left over from debugging.", seen.line)
    for edit in view.edits:
        related = view.scope.related
        if related and edit.old.exists and related.isdisjoint((edit.path, edit.old.path)):
            yield Finding(
                "note",
                "unrelated-edit",
                edit.path,
                "This file was changed, though the task does not seem to concern it.",
            )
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
    known = {*sys.stdlib_module_names, "pytest"} | {name for edit in view.edits for name in _packages(edit.old)}
    fresh = {edit.path: names for edit in view.edits if (names := _packages(edit.new) - known)}
    if not fresh:
        return
    paths = view.paths | {edit.path for edit in view.edits}
    known = {part.removesuffix(".py") for path in paths if path.endswith(".py") for part in path.split("/")}
    manifests = [view.original(path) for path in view.paths if re.fullmatch(r"pyproject\.toml|requirements.*", path)]
    known |= {name.replace("-", "_") for manifest in manifests for name in _dependencies(manifest)}
    for path, names in fresh.items():
        if added := sorted(name for name in names - known if f"py{name}" not in known):
            yield Finding(
                "note", "new-dependency", path, f"This file now imports {listed(added)}, from outside the project."
            )


def _packages(version: Version) -> set[str]:
    found: list[str] = re.findall(r"^\s*(?:from (\w+)[\w.]* import|import (\w+))", version.code, re.MULTILINE)
    return {name for pair in found for name in pair if name} & {
        origin.partition(".")[0] for origin in version.imports.values()
    }
