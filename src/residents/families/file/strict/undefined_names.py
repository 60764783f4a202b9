"""Names that Python code uses and nothing defines, and the imports that they need."""

import builtins
import symtable
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module

from residents.domain.paths import is_test
from residents.families.editing.imports import merge_imports
from residents.index.index import Index
from residents.syntax.outline import outline_of
from residents.syntax.pieces import pieces

_WELL_KNOWN = (
    "collections",
    "dataclasses",
    "functools",
    "itertools",
    "pathlib",
    "decimal",
    "typing",
    "math",
    "datetime",
)


def undefined_names(path: str, text: str) -> set[str]:
    if not path.endswith(".py") or "import *" in text:
        return set()
    try:
        found = [_globals(path, piece) for piece in pieces(path, text)]
    except (SyntaxError, ValueError):
        return set()
    unbound = set[str]().union(*(used for _, used in found)).difference(*(bound for bound, _ in found), dir(builtins))
    return {name for name in unbound if not name.startswith("__")}


def _globals(path: str, text: str) -> tuple[set[str], set[str]]:
    """Those that are bound, and those that are used."""
    module = symtable.symtable(text, path, "exec")
    symbols = [(symbol, table is module) for table in _tables(module) for symbol in table.get_symbols()]
    globals_ = [symbol for symbol, is_top in symbols if is_top or (symbol.is_global() and not symbol.is_local())]
    bound = {symbol.get_name() for symbol in globals_ if symbol.is_assigned() or symbol.is_imported()}
    return bound, {symbol.get_name() for symbol in globals_ if symbol.is_referenced()}


def with_needed_imports(path: str, before: str, text: str, index: Index, drafted: Mapping[str, str]) -> str:
    """`drafted` holds the files that the index does not know as they are now."""
    for name in sorted(undefined_names(path, text) - undefined_names(path, before)):
        if statement := _own_import(path, text, name, index, drafted) or _standard_import(text, name):
            text = merge_imports(path, text, statement)
    return text


def import_from(home: str, name: str, path: str, text: str, index: Index) -> str:
    """Relative where the file's own imports are."""
    module = index.module_name(home)
    is_relative = any(statement.module.startswith(".") for statement in outline_of(path, text).imports)
    if is_relative and home.rpartition("/")[0] == path.rpartition("/")[0] and not home.endswith("__init__.py"):
        module = "." + module.rpartition(".")[2]
    return f"from {module} import {name}"


def _own_import(path: str, text: str, name: str, index: Index, drafted: Mapping[str, str]) -> str:
    homes = {symbol.path for symbol in index.symbols(name) if symbol.name == name and symbol.path not in drafted}
    homes |= {home for home, code in drafted.items() if _defines(home, code, name)}
    homes = {home for home in homes if home.endswith(".py") and home != path and not is_test(home)}
    if len(homes) == 1 and path not in index.imports(home := homes.pop()):
        return import_from(home, name, path, text, index)
    modules = [file for file in {*index.files_called(f"{name}.py"), *drafted} if f"/{file}".endswith(f"/{name}.py")]
    if len(modules) != 1 or modules[0] == path or f"{name}." not in text:
        return ""
    package = index.module_name(modules[0]).rpartition(".")[0]
    return f"from {package} import {name}" if package else f"import {name}"


def _defines(path: str, text: str, name: str) -> bool:
    return any(definition.name == name for definition in outline_of(path, text).definitions)


def _standard_import(text: str, name: str) -> str:
    if name in sys.stdlib_module_names and f"{name}." in text:
        return f"import {name}"
    if not name[0].isupper() and f"{name}(" not in text and f"@{name}" not in text:
        return ""
    return next((f"from {module} import {name}" for module in _WELL_KNOWN if hasattr(import_module(module), name)), "")


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)
