"""Where Python code takes names from one module."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_ASKS_FIRST = re.compile(r"version|\bPY\d|hasattr|TYPE_CHECKING", re.IGNORECASE)
_CATCHES = re.compile(r"\b(?:ImportError|AttributeError)\b")


class ModuleUse(NamedTuple):
    name: str
    node: ast.ImportFrom | ast.Attribute


def parsed(text: str) -> ast.Module:
    """Empty for what is not Python."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        return ast.parse(text)
    return ast.Module([], [])


def module_uses(tree: ast.Module, module: str) -> list[ModuleUse]:
    """In the order of the file. Code that first asks what is there, by `try` or by version, is left out."""
    imported = [alias for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    spellings = {alias.asname for alias in imported if alias.name == module and alias.asname}
    spellings |= {module for alias in imported if not alias.asname and alias.name.split(".")[0] == module.split(".")[0]}
    found: list[ModuleUse] = []
    for node in _unguarded(tree):
        if isinstance(node, ast.ImportFrom) and node.module == module and not node.level:
            found += [ModuleUse(alias.name, node) for alias in node.names if alias.name != "*"]
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and dotted(node.value) in spellings:
            found.append(ModuleUse(node.attr, node))
    return sorted(found, key=lambda use: (use.node.lineno, use.node.col_offset))


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.If | ast.IfExp) and _ASKS_FIRST.search(ast.unparse(node.test)):
            continue
        if isinstance(node, ast.Try) and _is_fallback(node):
            waiting += [*node.orelse, *node.finalbody]
        else:
            waiting += ast.iter_child_nodes(node)


def _is_fallback(node: ast.Try) -> bool:
    is_caught = any(handler.type is None or _CATCHES.search(ast.unparse(handler.type)) for handler in node.handlers)
    return is_caught and all(isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign) for statement in node.body)


def dotted(node: ast.AST) -> str:
    """Empty for an expression that is no dotted name."""
    if isinstance(node, ast.Attribute):
        return f"{owner}.{node.attr}" if (owner := dotted(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""
