"""A test as a flat list of steps, so that two versions of it can be compared."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from residents.verify.audit.syntax import Definition, dotted, effective, last, line_of, literal

Kind = Literal["assertion", "case", "exit", "decorator", "plain"]

_ASSERTING = re.compile(r"_?(assert|check_|verify_|expect_).*|raises|warns|deprecated_call|fail|_?check")
_CATCHING = re.compile(r"suppress|raises|assertRaises.*")


@dataclass(frozen=True)
class FlatStep:
    kind: Kind
    node: ast.AST
    guards: tuple[ast.AST, ...]  # the conditions, loops and handlers around it
    line: int

    @property
    def text(self) -> str:
        return ast.unparse(self.node)


def steps_of(body: Sequence[ast.stmt], guards: tuple[ast.AST, ...] = ()) -> Iterator[FlatStep]:
    for statement in effective(list(body)):
        match statement:
            case ast.Assert(test=test):
                yield from (FlatStep("assertion", claim, guards, statement.lineno) for claim in _claims(test))
            case ast.Return() | ast.Continue() | ast.Break():
                yield FlatStep("exit", statement, guards, statement.lineno)
            case ast.Import() | ast.ImportFrom():
                pass
            case _ if hasattr(statement, "body"):
                yield from _compound(statement, guards)
            case _:
                yield FlatStep(
                    "assertion" if _asserts(statement, guards) else "plain", statement, guards, statement.lineno
                )


def decorator_steps(decorators: Sequence[ast.expr]) -> Iterator[FlatStep]:
    for decorator in decorators:
        match decorator:
            case ast.Call(args=[names, ast.List(elts=rows) | ast.Tuple(elts=rows), *_]) if is_parametrize(decorator):
                yield from (FlatStep("case", _case(column_names(names), row), (), row.lineno) for row in rows)
            case _:
                yield FlatStep("case" if is_parametrize(decorator) else "decorator", decorator, (), line_of(decorator))


def is_parametrize(node: ast.AST) -> bool:
    return last(dotted(node)) == "parametrize"


def column_names(node: ast.expr) -> list[str]:
    return re.findall(r"\w+", str(literal(node)) if isinstance(node, ast.Constant) else ast.unparse(node))


def row_values(columns: int, row: ast.expr) -> list[ast.expr]:
    if isinstance(row, ast.Call) and last(dotted(row)) == "param":
        return row.args
    return row.elts if columns > 1 and isinstance(row, ast.Tuple | ast.List) else [row]


def _case(names: list[str], row: ast.expr) -> ast.expr:
    """One row of a table, as `case(name=value, ...)`."""
    values = row_values(len(names), row)
    if len(values) != len(names):
        return row
    return ast.Call(ast.Name("case"), [], [ast.keyword(n, value) for n, value in zip(names, values, strict=True)])


def _claims(test: ast.expr) -> list[ast.expr]:
    match test:
        case ast.BoolOp(op=ast.And(), values=values):
            return [claim for value in values for claim in _claims(value)]
        case ast.Compare(left=ast.Constant() as left, ops=[ast.Eq()], comparators=[right]):
            return [ast.Compare(right, [ast.Eq()], [left])]
        case ast.Constant(value=value) if value:
            return []
        case _:
            return [test]


def _asserts(statement: ast.stmt, guards: tuple[ast.AST, ...]) -> bool:
    """Also `raise` and a failing exit, by which a plain script passes judgement."""
    match statement:
        case ast.Raise():
            return True
        case ast.Expr(value=ast.Call(args=arguments) as call) if last(dotted(call)) == "exit":
            return bool(arguments) and bool(literal(arguments[0]))
        case ast.Expr(value=ast.Call() as call):
            return bool(_ASSERTING.fullmatch(last(dotted(call)))) or any(map(_is_catching, guards))
        case _:
            return False


def _is_catching(node: ast.AST) -> bool:
    return bool(_CATCHING.fullmatch(last(dotted(node))))


def _compound(node: ast.stmt, guards: tuple[ast.AST, ...]) -> Iterator[FlatStep]:
    match node:
        case ast.If(test=test) | ast.While(test=test):
            yield from steps_of(node.body, (*guards, test))
            yield from steps_of(node.orelse, (*guards, ast.UnaryOp(ast.Not(), test)))
        case ast.For(iter=ast.List(elts=rows) | ast.Tuple(elts=rows)) if rows:
            names = column_names(node.target)
            yield from (FlatStep("case", _case(names, row), guards, row.lineno) for row in rows)
            yield from steps_of(node.body + node.orelse, guards)
        case ast.For() | ast.AsyncFor():
            yield from steps_of(node.body + node.orelse, (*guards, node.iter))
        case ast.With() | ast.AsyncWith():
            yield from (step for item in node.items for step in _entering(item.context_expr, guards, node.lineno))
            catching = [ast.Name(dotted(i.context_expr)) for i in node.items if _is_catching(i.context_expr)]
            yield from steps_of(node.body, (*guards, *catching))
        case ast.Try() | ast.TryStar():
            caught = [handler.type or ast.Name("BaseException") for handler in node.handlers]
            catching = [ast.Call(ast.Name("catching"), [kind], []) for kind in caught]
            yield from steps_of(node.body + node.orelse, (*guards, *catching))
            for handler, guard in zip(node.handlers, catching, strict=True):
                yield from steps_of(handler.body, (*guards, guard))
            yield from steps_of(node.finalbody, guards)
        case _ if isinstance(node, Definition):
            inner = steps_of(node.body, (*guards, ast.Call(ast.Name("inside"), [ast.Name(node.name)], [])))
            yield FlatStep("plain", ast.Assign([ast.Name(node.name)], ast.Constant(...), lineno=0), guards, node.lineno)
            yield from (replace(step, kind="plain") if step.kind == "exit" else step for step in inner)
        case _:
            yield FlatStep("plain", node, guards, node.lineno)


def _entering(context: ast.expr, guards: tuple[ast.AST, ...], line: int) -> Iterator[FlatStep]:
    if isinstance(context, ast.Call) and _ASSERTING.fullmatch(last(dotted(context))):
        # Each keyword is a claim of its own, so that adding `match=` only adds one.
        for keywords in [[], *([keyword] for keyword in context.keywords)]:
            yield FlatStep("assertion", ast.Call(context.func, context.args, keywords), guards, line)
    else:
        yield FlatStep("plain", context, guards, line)
