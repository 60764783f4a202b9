"""What a definition keeps when it is sent again without it: decorators, its docstring, and its `export`."""

import ast
import re
import warnings
from contextlib import suppress

from residents.families.editing.replace import indent_of
from residents.syntax.outline import Definition, language_of, outline_of

_EXPORT = re.compile(r"export (?:default )?")


def with_unmentioned(path: str, before: str, after: str) -> str:
    """Puts them back, unless dropping them is all that the edit does."""
    old, new = _unique(path, before), _unique(path, after)
    old_lines, lines = before.split("\n"), after.split("\n")
    had, has = _docstrings(path, before), _docstrings(path, after)
    for now in sorted((new[name] for name in old.keys() & new.keys()), key=lambda found: -found.header):
        was = old[now.name]
        header, old_header = lines[now.header - 1], old_lines[was.header - 1]
        if was.kind != now.kind or indent_of(header) != indent_of(old_header):
            continue
        if (span := had.get(was.header)) and now.header not in has and now.header < now.body <= now.end:
            lines[now.body - 1 : now.body - 1] = old_lines[span]
        if (export := _EXPORT.match(old_header)) and not _is_exported(now, header, after):
            lines[now.header - 1] = export[0] + header
        if now.start == now.header:
            lines[now.header - 1 : now.header - 1] = old_lines[was.start - 1 : was.header - 1]
    return after if lines == old_lines else "\n".join(lines)


def _unique(path: str, text: str) -> dict[str, Definition]:
    outline = outline_of(path, text)
    names = [definition.name for definition in outline.definitions]
    return {definition.name: definition for definition in outline.definitions if names.count(definition.name) == 1}


def _is_exported(definition: Definition, header: str, text: str) -> bool:
    return bool(
        _EXPORT.match(header) or re.search(rf"export (?:default |\{{[^}}]*\b){re.escape(definition.name)}\b", text)
    )


def _docstrings(path: str, text: str) -> dict[int, slice]:
    """The lines of each, by the line of its `def` or `class`."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        nodes = ast.walk(ast.parse(text if language_of(path) == "python" else ""))
        owners = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef))
        return {
            node.lineno: slice(node.body[0].lineno - 1, node.body[0].end_lineno)
            for node in owners
            if ast.get_docstring(node) is not None and node.body[0].lineno > node.lineno
        }
    return {}
