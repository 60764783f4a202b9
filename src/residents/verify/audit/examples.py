"""What the tests feed in and expect, as far as literals tell."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from residents.syntax.lexer import LITERAL
from residents.verify.audit.files import Version
from residents.verify.audit.foreign_tests import assertions_in
from residents.verify.audit.normal_form import assigned_once, inline
from residents.verify.audit.steps import FlatStep, decorator_steps, steps_of
from residents.verify.audit.suite import SuiteMember, members_of
from residents.verify.audit.syntax import NOT_LITERAL, calls, dotted, last, literal, names_in, parameters, parse, words
from residents.verify.audit.view import DraftView

Atom = str | float | bytes | None


@dataclass(frozen=True)
class Example:
    origin: str
    called: frozenset[str]
    inputs: frozenset[Atom]
    expected: tuple[object, ...]  # one value; or, where input and answer cannot be told apart, each that may be it

    def expects(self, value: object) -> bool:
        return any(value == expected or str(value) == str(expected).strip() for expected in self.expected)


def examples_of(view: DraftView) -> list[Example]:
    changed = {edit.path: edit.new for edit in view.tests}
    paths = sorted({*view.scope.test_files, *view.judges})
    versions = [*(view.original(path) for path in paths if path not in changed), *changed.values()]
    found: list[Example] = []
    for line in view.reach.split("\n"):
        for _, code in re.findall(r"""-c\s+(["'])(.*)\1""", line):
            versions.append(Version("the check.py", code))
        values = [*_values_in(line), *(_value(word) for word in re.findall(r"[\w.@-]+", line))]
        found.append(Example("the check", frozenset(), frozenset(atoms(values)), tuple(values)))
    for version in versions:
        if version.is_python:
            members = members_of(version, view)
            found += [example for member in members.values() for example in _of_member(member, members)]
        else:
            found += _of_foreign(version)
    return found


def atoms(value: object) -> list[Atom]:
    if isinstance(value, dict):
        return atoms(list(cast("dict[object, object]", value).items()))
    if isinstance(value, list | tuple | set):
        return [atom for item in cast("list[object]", value) for atom in atoms(item)]
    return [value] if value is None or isinstance(value, str | int | float | bytes) else []


def atoms_in(node: ast.AST) -> list[Atom]:
    value = literal(node)
    if value is not NOT_LITERAL:
        return atoms(value)
    children = [node.value] if isinstance(node, ast.Subscript) else ast.iter_child_nodes(node)  # an index is no input
    return [atom for child in children for atom in atoms_in(child)]


def foreign_value(text: str) -> object:
    return {"true": True, "false": False}.get(text, _value(text))


def _value(text: str) -> object:
    match parse(text):
        case ast.Module(body=[ast.Expr(value=node)]) if literal(node) is not NOT_LITERAL:
            return literal(node)
        case _:
            return text


def _values_in(text: str) -> list[object]:
    return [foreign_value(found) for found in re.findall(LITERAL, text)]


def _of_foreign(version: Version) -> Iterator[Example]:
    for seen in assertions_in(version):
        values = _values_in(seen.what)
        yield Example(version.path, frozenset(words(seen.what)), frozenset(atoms(values)), (*values[:1], *values[-1:]))


def _of_member(member: SuiteMember, members: dict[str, SuiteMember]) -> Iterator[Example]:
    origin = member.node.name if member.is_test else member.path.removesuffix(".py")
    fixtures = [members[name].node for name in parameters(member.node) if name in members]
    inline(member.node, assigned_once(member.node))
    steps = [*decorator_steps(member.marks), *steps_of(member.node.body)]
    cases = [step.node for step in steps if step.kind == "case" and isinstance(step.node, ast.Call)]
    rows = [{keyword.arg or "": keyword.value for keyword in case.keywords} for case in cases]
    prepared = [atom for step in steps if step.kind == "plain" for atom in atoms_in(step.node)]
    prepared += [atom for fixture in fixtures for statement in fixture.body for atom in atoms_in(statement)]
    for step in (step for step in steps if step.kind == "assertion"):
        for row in [row for row in rows if names_in(step.node) & row.keys()] or [{}]:
            yield from _of_claim(origin, step, row, prepared)


def _of_claim(origin: str, step: FlatStep, row: dict[str, ast.expr], prepared: list[Atom]) -> Iterator[Example]:
    subject, answer = _sides(step.node)
    if isinstance(answer, ast.Call) and last(dotted(answer)) in ("approx", "Decimal") and answer.args:
        answer = answer.args[0]
    expected = literal(row.get(dotted(answer), answer))
    inputs = atoms_in(subject) + [atom for name in names_in(subject) & row.keys() for atom in atoms_in(row[name])]
    if expected is not NOT_LITERAL:
        called = {last(dotted(node)) for node in ast.walk(subject) if isinstance(node, ast.Call | ast.Attribute)}
        yield Example(origin, frozenset(called), frozenset(inputs + prepared), (expected,))


def _sides(claim: ast.AST) -> tuple[ast.AST, ast.AST]:
    """What is tested, and what it should be."""
    match claim:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
            return (left, right) if calls(left) or not calls(right) else (right, left)
        case ast.Expr(value=ast.Call(args=[*given, answer])) if given:  # a helper that asserts
            return ast.Tuple(given), answer
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand, ast.Constant(False)
        case _:
            return claim, ast.Constant(True)
