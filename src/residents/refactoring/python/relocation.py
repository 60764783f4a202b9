"""Pointing Python code at the submodule where a library now keeps a name."""

import ast
from collections.abc import Mapping

from residents.syntax.module_uses import module_uses, parsed


def relocated(text: str, module: str, homes: Mapping[str, str]) -> str:
    """`homes` maps names to submodules of `module`. An import that holds a comment or shares its line stays."""
    tree, lines = parsed(text), [line.encode() for line in text.split("\n")]
    uses = [use for use in module_uses(tree, module) if use.name in homes]
    edits: dict[ast.stmt | ast.expr, list[str]] = {}
    for name, node in uses:
        if isinstance(node, ast.ImportFrom):
            edits[node] = _split(node, homes)
        else:
            edits[node] = [f"{ast.unparse(node.value)}{homes[name].removeprefix(module)}.{name}"]
    needed = sorted({homes[name] for name, node in uses if isinstance(node, ast.Attribute)})
    for node in ast.walk(tree) if needed else ():
        if isinstance(node, ast.Import) and module in (alias.name for alias in node.names):
            edits[node] = [ast.unparse(node), *(f"import {home}" for home in needed if f"import {home}\n" not in text)]
    for node in sorted(edits, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        if isinstance(node, ast.stmt) and (before.strip() or b";" in after or b"#" in b"".join(lines[first:last])):
            continue
        code, *more = (statement.encode() for statement in edits[node])
        lines[first : last + 1] = [before + code + after, *(before + statement + after for statement in more)]
    return b"\n".join(lines).decode()


def _split(node: ast.ImportFrom, homes: Mapping[str, str]) -> list[str]:
    by_module: dict[str, list[ast.alias]] = {}
    for alias in node.names:
        by_module.setdefault(homes.get(alias.name, node.module or ""), []).append(alias)
    return [ast.unparse(ast.ImportFrom(module, names, 0)) for module, names in sorted(by_module.items())]
