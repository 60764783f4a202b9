"""What is worth telling the user, though it does not count against the draft."""

import re
import sys
from collections.abc import Iterator

from residents.checks.declarations import names_declared_in
from residents.domain.verdict import Finding
from residents.domain.wording import listed
from residents.verify.audit.edits import Version
from residents.verify.audit.view import DraftView, gained, matches

_DEBUG = re.compile(
    r"^[ \t]*(?:breakpoint\(\)|import i?pdb\b|i?pdb\.set_trace|debugger\b|dbg!"
    r"|(?:console\.(?:log|debug)|print)\(f?[\"'`]\W*(?i:debug|here)|print\(f[\"']\{\w+ ?= ?\})",
    re.MULTILINE,
)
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
    return names_declared_in(version.path, version.text)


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
