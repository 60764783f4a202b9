"""Names that code uses and nothing defines, and the imports and exports that they need."""

import re
import sys
from importlib import import_module
from posixpath import basename, dirname, splitext

from residents.domain.paths import is_test
from residents.families.editing.imports import merge_imports, undefined_names
from residents.refactoring.codebase import Codebase
from residents.refactoring.javascript.editor import ScriptEditor
from residents.refactoring.javascript.imports import WHOLE, ScriptImport, unused_imports
from residents.refactoring.javascript.scopes import Script
from residents.refactoring.source import is_javascript
from residents.syntax.outline import outline_of

_NODE_MODULES = ("fs", "path", "os", "util", "assert")
# A name is imported from the first of these that has it.
_STDLIB = ("collections", "dataclasses", "functools", "itertools", "pathlib", "decimal", "typing", "math", "datetime")


def with_needed_imports(path: str, before: str, text: str, codebase: Codebase) -> str:
    names = sorted(undefined_names(path, text) - undefined_names(path, before))
    if is_javascript(path):
        return _linked(path, before, text, names, codebase)
    for name in names:
        if statement := _own_import(path, text, name, codebase) or _standard_import(text, name):
            text = merge_imports(path, text, statement)
    return text


def _linked(path: str, before: str, text: str, names: list[str], codebase: Codebase) -> str:
    """Adds a script's imports, and exports its new definitions if it exports the others."""
    old, script = Script(path, before), Script(path, text)
    folder = [other for other in sorted(codebase.paths) if is_javascript(other) and dirname(other) == dirname(path)]
    editor = ScriptEditor(codebase, script, Script(folder[0], codebase.text(folder[0])) if folder else script)
    for name in names:
        homes = [home for home in _homes(path, name, codebase) if name in Script(home, codebase.text(home)).exports]
        modules = [other for other in codebase.paths if is_javascript(other) and splitext(basename(other))[0] == name]
        if len(homes) == 1:
            editor.add_import(ScriptImport(name, name, homes[0]))
        elif len(modules) == 1 and modules != [path]:
            editor.add_import(ScriptImport(name, WHOLE, modules[0]))
        elif name in _NODE_MODULES and f"{name}." in text:
            editor.add_import(ScriptImport(name, "default", "", f"node:{name}"))
    known = {found.name for found in outline_of(path, before).definitions}
    is_offering = (old.exports and "default" not in old.exports) or (not before.strip() and not script.exports)
    for found in outline_of(path, text).definitions if is_offering else ():
        if found.name not in known and found.name != "exports" and "." not in found.name:
            editor.export(found.name, found.name)
    editor.drop(unused_imports(old, editor.script))
    return editor.script.text


def _homes(path: str, name: str, codebase: Codebase) -> list[str]:
    found = (home for home, defined in codebase.definitions(name) if defined == name)
    return [home for home in found if home != path and not is_test(home) and is_javascript(home) == is_javascript(path)]


def _own_import(path: str, text: str, name: str, codebase: Codebase) -> str:
    """Relative where the file's own imports are."""
    index, homes = codebase.index, [home for home in _homes(path, name, codebase) if home.endswith(".py")]
    if len(homes) == 1 and path not in index.imports(home := homes[0]):
        module = index.module_name(home)
        is_relative = any(statement.module.startswith(".") for statement in outline_of(path, text).imports)
        if is_relative and dirname(home) == dirname(path) and not home.endswith("__init__.py"):
            module = "." + module.rpartition(".")[2]
        return f"from {module} import {name}"
    modules = [file for file in codebase.paths if f"/{file}".endswith(f"/{name}.py")]
    if len(modules) != 1 or modules[0] == path or not re.search(rf"\b{name}\b[.,\])}}]", text):
        return ""
    package = index.module_name(modules[0]).rpartition(".")[0]
    return f"from {package} import {name}" if package else f"import {name}"


def _standard_import(text: str, name: str) -> str:
    if name in sys.stdlib_module_names and f"{name}." in text:
        return f"import {name}"
    if not name[0].isupper() and f"{name}(" not in text and f"@{name}" not in text:
        return ""
    return next((f"from {module} import {name}" for module in _STDLIB if hasattr(import_module(module), name)), "")
