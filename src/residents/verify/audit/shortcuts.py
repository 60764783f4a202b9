"""Places in the source that give a fixed answer, or answer for one fixed input."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from residents.syntax.lexer import LITERAL, line_at
from residents.verify.audit.examples import Atom, atoms, atoms_in, foreign_value
from residents.verify.audit.files import Version
from residents.verify.audit.normal_form import assigned_once
from residents.verify.audit.syntax import NOT_LITERAL, Function, dotted, effective, last, line_of, literal, owned

_FOREIGN_BRANCH = re.compile(rf"\bif\b([^\n{{;]*==[^\n{{;]*?)\s*\{{?\s*return\s+({LITERAL})\s*(?=[;}}\n])")
_FOREIGN_PIN = re.compile(rf"(?<![!<>])==+\s*({LITERAL})")
_FOREIGN_BODY = re.compile(
    rf"\b(?:function|func|fn)\s+(\w+)\s*\(\s*\w[^)]*\)[^{{\n]*\{{\s*return\s+({LITERAL})\s*[;}}\n]"
)


@dataclass(frozen=True)
class Shortcut:
    kind: Literal["branch", "entry", "body"]
    pins: tuple[Atom, ...]  # the literals that select it
    value: object  # NOT_LITERAL where it is computed
    line: int
    owner: str  # the function around it
    group: int = 0  # the same for the entries of one table, and the branches of one function


def shortcuts_in(version: Version) -> list[Shortcut]:
    if not version.is_python:
        return list(_foreign(version.code))
    constants = {n: v for n, v in assigned_once(version.module).items() if literal(v) is not NOT_LITERAL}
    found: list[Shortcut] = []
    for node, function in owned(version.module):
        owner, group = (function.name, function.lineno) if function else ("", 0)
        for pins, answer, line in _branches(node, constants):
            found.append(
                Shortcut("branch", tuple(pins), literal(constants.get(dotted(answer), answer)), line, owner, group)
            )
        if isinstance(node, ast.Dict):
            entries = [(key, literal(value)) for key, value in zip(node.keys, node.values, strict=True) if key]
            found += [Shortcut("entry", tuple(atoms_in(k)), value, k.lineno, owner, id(node)) for k, value in entries]
        elif isinstance(node, Function) and (value := _fixed_answer(node)) is not NOT_LITERAL:
            found.append(Shortcut("body", (), value, node.lineno, node.name))
    return found


def _fixed_answer(function: Function) -> object:
    """What its first unconditional `return` gives, if that is a literal and none comes before it."""
    for statement in effective(function.body):
        if isinstance(statement, ast.Return) and statement.value:
            return literal(assigned_once(function).get(dotted(statement.value), statement.value))
        if any(
            isinstance(node, ast.Return | ast.Raise | ast.Call | ast.Attribute | ast.Subscript)
            for node in ast.walk(statement)
        ):
            break
    return NOT_LITERAL


def _branches(node: ast.AST, constants: dict[str, ast.expr]) -> Iterator[tuple[list[Atom], ast.AST, int]]:
    match node:
        case ast.If(test=test, body=body):
            yield from ((pins, _answer(body), node.lineno) for pins in _pins(test, constants))
        case ast.IfExp(test=test, body=answer):
            yield from ((pins, answer, node.lineno) for pins in _pins(test, constants))
        case ast.match_case(pattern=pattern, body=body):
            options = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
            yield from ((atoms_in(option), _answer(body), line_of(pattern)) for option in options)
        case _:
            pass


def _answer(body: Sequence[ast.stmt]) -> ast.AST:
    for statement in body:
        match statement:
            case ast.Return(value=ast.expr() as value) | ast.Assign(value=value):
                return value
            case ast.Expr(value=ast.Call(args=[value]) as call) if dotted(call) == "print":
                return value
            case _:
                pass
    return ast.Pass()


def _pins(test: ast.expr, constants: dict[str, ast.expr]) -> list[list[Atom]]:
    """For each way in which the condition can hold, the literals that the input must then equal."""
    match test:
        case ast.BoolOp(op=ast.Or(), values=values):
            return [pins for value in values for pins in _pins(value, constants)]
        case ast.BoolOp(values=values):
            return [[atom for value in values for atom in _pins(value, constants)[0]]]
        case ast.Compare(left=left, ops=[ast.Eq() | ast.In() as operator], comparators=[right]):
            right = constants.get(dotted(right), right)
            if isinstance(operator, ast.In) and isinstance(right, ast.Tuple | ast.List | ast.Set) and right.elts:
                return [atoms(literal(option)) for option in right.elts]
            return [atoms(literal(left)) + (atoms(literal(right)) if isinstance(operator, ast.Eq) else [])]
        case ast.Call(args=[argument]) if last(dotted(test)) in ("startswith", "endswith"):
            return [atoms(literal(argument))]
        case _:
            return [[]]


def _foreign(code: str) -> Iterator[Shortcut]:
    for found in _FOREIGN_BRANCH.finditer(code):
        pins = atoms([foreign_value(text) for text in _FOREIGN_PIN.findall(found[1])])
        yield Shortcut("branch", tuple(pins), foreign_value(found[2]), line_at(code, found.start()), "")
    for found in _FOREIGN_BODY.finditer(code):
        yield Shortcut("body", (), foreign_value(found[2]), line_at(code, found.start()), found[1])
