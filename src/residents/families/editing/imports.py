"""Bringing imports into a file, and finding the names that lack one."""

import ast
import builtins
import re
import symtable
from collections.abc import Iterator

from residents.domain.wording import mentions
from residents.refactoring.javascript.scopes import Script
from residents.refactoring.source import descendants, is_javascript
from residents.syntax.languages.grammar import text_of
from residents.syntax.outline import Import, language_of, outline_of
from residents.syntax.pieces import pieces
from residents.verify.diagnostics.javascript import is_free
from residents.workspace.document import EditError


def merge_imports(path: str, text: str, code: str) -> str:
    for given, statement in _statements(path, code).items():
        if language_of(path) == "python":
            text = text if statement[:1].isspace() else _add_python_import(path, text, statement)
        else:
            text = _add_by_line(path, text, given, statement)
    return text


def _statements(path: str, text: str) -> dict[Import, str]:
    """The imports that are written out, each with its lines."""
    lines = text.split("\n")
    return {
        statement: "\n".join(lines[statement.start - 1 : statement.end])
        for statement in outline_of(path, text).imports
        if statement.start
    }


def _add_by_line(path: str, text: str, given: Import, statement: str) -> str:
    known = {present: lines for present, lines in _statements(path, text).items() if present.top_level}
    if not given.top_level or any(
        present.module == given.module and {*given.names} <= {*present.names} for present in known
    ):
        return text
    lines = text.split("\n")
    if language_of(path) == "go":  # the statement may be a group, with other imports in it
        statement = "import " + "".join(
            re.findall(rf'(?:(?!import )(?<!\w)[\w.]+ )?"{re.escape(given.module)}"', statement)[:1]
        )
    for present, written in known.items():
        is_alone = list(known.values()).count(written) == 1
        if present.module == given.module and {*present.names} <= {*given.names} and is_alone:
            return "\n".join([*lines[: present.start - 1], statement, *lines[present.end :]])
    bound = {name.alias for present in known if present.module == given.module for name in present.names}
    statement = _without_names(statement, bound) if bound else statement
    left = {name.alias for imported in outline_of(path, statement).imports for name in imported.names}
    if bound & left or statement[:1].isspace():
        raise EditError(f"The import of {given.module} cannot be merged.", "Change it with a SEARCH/REPLACE block.")
    package = next((number for number, line in enumerate(lines, 1) if line.startswith(("package ", "#!"))), 0)
    at = max((present.end for present, written in known.items() if not written[:1].isspace()), default=package)
    return "\n".join([*lines[:at], statement, *lines[at:]])


def _without_names(statement: str, names: set[str]) -> str:
    """Removes these names from the braces of an import statement."""

    def shortened(braces: re.Match[str]) -> str:
        kept = [entry.strip() for entry in braces[2].split(",") if entry.strip() and entry.split()[-1] not in names]
        return "{" + braces[1] + ", ".join(kept) + braces[1] + "}"

    return re.sub(r"\{( ?)([^{}]*)\}", shortened, statement, count=1)


def _add_python_import(path: str, text: str, statement: str) -> str:
    text = _without_old_source(path, text, statement)
    lines = text.split("\n")
    outline = outline_of(path, text)
    imports = [known for known in outline.imports if not lines[known.start - 1][:1].isspace()]
    for known in imports:
        before, after = lines[: known.start - 1], lines[known.end :]
        existing = "\n".join(lines[known.start - 1 : known.end])
        if merged := existing if existing == statement else _merged(path, existing, statement, [*before, *after]):
            return "\n".join([*before, merged, *after])
    if imports and "__future__" not in statement:
        first_definition = min((definition.start for definition in outline.definitions), default=len(lines) + 1)
        at = max((known.end for known in imports if known.start < first_definition), default=imports[0].end)
        return "\n".join([*lines[:at], statement, *lines[at:]])
    at = _end_of_preamble(text)
    gap = [] if at < len(lines) and not lines[at].strip() else ["", ""]
    return "\n".join([*lines[:at], *([""] if at else []), statement, *gap, *lines[at:]])


def _without_old_source(path: str, text: str, statement: str) -> str:
    """A name that now comes from another module no longer comes from the old one."""
    new, lines = _parsed(statement), text.split("\n")
    for known in reversed(outline_of(path, text).imports):
        old = _parsed("\n".join(lines[known.start - 1 : known.end]))
        if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom) and old.module != new.module:
            taken = {alias.asname or alias.name for alias in new.names} - {"*"}
            kept = [alias for alias in old.names if (alias.asname or alias.name) not in taken]
            if kept != old.names:
                lines[known.start - 1 : known.end] = [
                    ast.unparse(ast.ImportFrom(old.module, kept, old.level)) if kept else statement
                ]
    return "\n".join(lines)


def _merged(path: str, existing: str, statement: str, rest: list[str]) -> str:
    """Two imports from one module as one. A name that the new one leaves out stays while the file uses it."""
    old, new = _parsed(existing), _parsed(statement)
    if not isinstance(old, ast.ImportFrom) or not isinstance(new, ast.ImportFrom):
        return ""
    if (old.module, old.level) != (new.module, new.level):
        return ""
    wanted = {ast.unparse(alias) for alias in new.names}
    if wanted <= {ast.unparse(alias) for alias in old.names}:
        return existing
    body = "\n".join(rest)
    kept = [alias for alias in old.names if ast.unparse(alias) not in wanted]
    if not path.endswith("__init__.py"):
        kept = [alias for alias in kept if alias.name == "*" or mentions(body, alias.asname or alias.name)]
    if any(alias.name == "*" for alias in [*kept, *new.names]):
        return ""
    return ast.unparse(ast.ImportFrom(new.module, [*kept, *new.names], new.level)) if kept else statement


def _parsed(statement: str) -> ast.stmt | None:
    try:
        body = ast.parse(statement).body
    except SyntaxError:
        return None
    return body[0] if len(body) == 1 else None


def _end_of_preamble(text: str) -> int:
    """The number of lines taken by a shebang, opening comments and the docstring."""
    try:
        module = ast.parse(pieces(".py", text)[0])
        if ast.get_docstring(module) is not None:
            return module.body[0].end_lineno or 0
    except SyntaxError:
        pass
    lines = text.split("\n")
    return next((at for at, line in enumerate(lines) if not line.startswith("#")), 0)


def undefined_names(path: str, text: str) -> set[str]:
    if is_javascript(path):
        script = Script(path, text)
        return {text_of(node) for node in descendants(script.root) if is_free(script, node)}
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


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)
