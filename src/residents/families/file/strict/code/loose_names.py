"""Names that Python code uses and nothing defines, and the imports that mend that."""

import ast
import builtins
import symtable
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module

from residents.domain.paths import is_test
from residents.domain.wording import mentions
from residents.families.file.imports import merge_imports
from residents.index.index import Index
from residents.syntax.outline import outline_of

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


def loose_names(path: str, text: str) -> set[str]:
    if not path.endswith(".py") or "import *" in text:
        return set()
    try:
        module = symtable.symtable(text, path, "exec")
    except (SyntaxError, ValueError):
        return set()
    symbols = [(one, table is module) for table in _tables(module) for one in table.get_symbols()]
    globals_ = [one for one, is_top in symbols if is_top or (one.is_global() and not one.is_local())]
    bound = {one.get_name() for one in globals_ if one.is_assigned() or one.is_imported()}
    used = {one.get_name() for one in globals_ if one.is_referenced()}
    return {name for name in used - bound - set(dir(builtins)) if not name.startswith("__")}


def with_needed_imports(path: str, before: str, text: str, index: Index, drafted: Mapping[str, str]) -> str:
    """`drafted` holds the files that the index does not know as they are now."""
    for name in sorted(loose_names(path, text) - loose_names(path, before)):
        if statement := _own_import(path, text, name, index, drafted) or _standard_import(text, name):
            text = merge_imports(path, text, statement)
    return text


def without_spent_imports(path: str, before: str, text: str) -> str:
    """Takes out what only the edited code used."""
    lines = text.split("\n")
    for one in reversed(outline_of(path, text).imports if path.endswith(".py") and "__init__" not in path else ()):
        written = "\n".join(lines[one.start - 1 : one.end])
        if not one.top_level or not written.startswith(("import ", "from ")) or "#" in written or ";" in written:
            continue
        statement = ast.parse(written).body[0]
        assert isinstance(statement, ast.Import | ast.ImportFrom)
        old_rest, rest = before.replace(written, ""), "\n".join(lines).replace(written, "")
        names = {alias: (alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        kept = [a for a, name in names.items() if _uses(path, rest, name) or not _uses(path, old_rest, name)]
        if kept != statement.names and (len(names) == 1 or isinstance(statement, ast.ImportFrom)):
            statement.names = kept
            lines[one.start - 1 : one.end] = [ast.unparse(statement)] if kept else []
    return "\n".join(lines).lstrip("\n") if len(lines) <= text.count("\n") else "\n".join(lines)


def import_from(home: str, name: str, path: str, text: str, index: Index) -> str:
    """Relative where the file's own imports are."""
    module = index.module_name(home)
    is_relative = any(one.module.startswith(".") for one in outline_of(path, text).imports)
    if is_relative and home.rpartition("/")[0] == path.rpartition("/")[0] and not home.endswith("__init__.py"):
        module = "." + module.rpartition(".")[2]
    return f"from {module} import {name}"


def _uses(path: str, text: str, name: str) -> bool:
    return name in loose_names(path, text) or any(
        mentions(line, name) for line in text.split("\n") if "import " not in line
    )


def _own_import(path: str, text: str, name: str, index: Index, drafted: Mapping[str, str]) -> str:
    homes = {one.path for one in index.symbols(name) if one.name == name and one.path not in drafted}
    homes |= {home for home, code in drafted.items() if name in (d.name for d in outline_of(home, code).definitions)}
    homes = {home for home in homes if home.endswith(".py") and home != path and not is_test(home)}
    if len(homes) == 1 and path not in index.imports(home := homes.pop()):
        return import_from(home, name, path, text, index)
    modules = [one for one in {*index.files_called(f"{name}.py"), *drafted} if f"/{one}".endswith(f"/{name}.py")]
    if len(modules) != 1 or modules[0] == path or f"{name}." not in text:
        return ""
    package = index.module_name(modules[0]).rpartition(".")[0]
    return f"from {package} import {name}" if package else f"import {name}"


def _standard_import(text: str, name: str) -> str:
    if name in sys.stdlib_module_names and f"{name}." in text:
        return f"import {name}"
    if not name[0].isupper() and f"{name}(" not in text and f"@{name}" not in text:
        return ""
    return next((f"from {one} import {name}" for one in _WELL_KNOWN if hasattr(import_module(one), name)), "")


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)
