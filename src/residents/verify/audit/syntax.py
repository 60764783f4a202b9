"""Small questions about Python syntax trees."""

import ast
import re
import warnings
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

WORD = re.compile(r"[^\W\d]\w*")
NOT_LITERAL = object()
_DEEPEST = 120  # deeper trees would exhaust the stack of the recursive visitors


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [module]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return None if level else module


def words(text: str) -> set[str]:
    return set(WORD.findall(text))


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a chain of names, or for a call of one. What is no name is left out: `f()[0].x` gives `.x`."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=value, attr=name):
            return f"{dotted(value)}.{name}"
        case ast.Call(func=function):
            return dotted(function)
        case _:
            return ""


def last(name: str) -> str:
    return name.rpartition(".")[2]


def literal(node: ast.AST | None) -> object:
    try:
        return ast.literal_eval(node) if isinstance(node, ast.expr) else NOT_LITERAL
    except (ValueError, TypeError, OverflowError):
        return NOT_LITERAL


def calls(node: ast.AST) -> list[ast.Call]:
    return [child for child in ast.walk(node) if isinstance(child, ast.Call)]


def names_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def parameters(function: Function) -> list[str]:
    found = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    return [parameter.arg for parameter in found if parameter.arg not in ("self", "cls")]


def effective(body: list[ast.stmt]) -> list[ast.stmt]:
    """Without docstrings, `pass` and `...`."""
    return [
        s for s in body if not (isinstance(s, ast.Pass) or (isinstance(s, ast.Expr) and type(s.value) is ast.Constant))
    ]


def targets(node: ast.AST) -> list[ast.expr]:
    """What a statement assigns to or deletes."""
    match node:
        case ast.Assign(targets=found) | ast.Delete(targets=found):
            return [part for target in found for part in (target.elts if isinstance(target, ast.Tuple) else [target])]
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target, value=ast.expr()):
            return [target]
        case _:
            return []


def bound(node: ast.AST) -> list[str]:
    """The plain names that one statement defines, assigns or deletes."""
    if isinstance(node, Definition):
        return [node.name]
    return [target.id for target in targets(node) if isinstance(target, ast.Name)]


def imported(module: ast.AST) -> dict[str, str]:
    """The full dotted name behind each name that an import binds. A relative one loses its leading dots."""
    found: dict[str, str] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                found[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            found |= {a.asname or a.name: f"{node.module or ''}.{a.name}".lstrip(".") for a in node.names}
    return found


def resolved(node: ast.AST, imports: dict[str, str]) -> str:
    """`dotted`, with aliases undone."""
    head, dot, rest = dotted(node).partition(".")
    return imports.get(head, head) + dot + rest


def owned(node: ast.AST, owner: Function | None = None) -> Iterator[tuple[ast.AST, Function | None]]:
    """Every node, with the outermost function around it."""
    for child in ast.iter_child_nodes(node):
        inner = owner or (child if isinstance(child, Function) else None)
        yield child, inner
        yield from owned(child, inner)


def functions(module: ast.AST) -> list[Function]:
    return [node for node in ast.walk(module) if isinstance(node, Function)]


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)
