"""The tests and helpers that a Python test file defines."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from residents.verify.audit.files import Version
from residents.verify.audit.normal_form import normal_module
from residents.verify.audit.steps import decorator_steps
from residents.verify.audit.syntax import Definition, Function, bound, calls, dotted, last, literal, targets, words
from residents.verify.audit.view import DraftView

TOP_LEVEL = "the top level"

_COLLECTED_FILE = re.compile(r"(test.*|.*_test)\.py")
_RUN_UNASKED = re.compile(r"set[uU]p.*|asyncSetUp|pytest_.*")


@dataclass(frozen=True, eq=False)
class SuiteMember:
    """A test, a fixture or a helper, in normal form."""

    path: str
    name: str  # `TestCart::test_total`
    node: Function
    marks: tuple[ast.expr, ...]  # its own decorators, and those of its classes and module
    collected: bool
    redefined: bool = False  # something later takes its name

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def is_test(self) -> bool:
        return self.node.name.startswith("test") and not self._is_fixture

    @property
    def runs_unasked(self) -> bool:
        automatic = any("autouse=True" in ast.unparse(mark) for mark in self.node.decorator_list)
        return automatic or self.name == TOP_LEVEL or bool(_RUN_UNASKED.fullmatch(self.node.name))

    @cached_property
    def body(self) -> str:
        return "\n".join(map(ast.unparse, self.node.body))

    @cached_property
    def text(self) -> str:
        return "\n".join([*map(ast.unparse, self.marks), ast.unparse(self.node.args), self.body])

    @property
    def words(self) -> set[str]:
        return words(self.text)

    @property
    def cases(self) -> set[str]:
        return {step.text for step in decorator_steps(self.marks) if step.kind == "case"}

    @property
    def calls(self) -> set[tuple[str, int]]:
        """The last name of each thing that it calls, with the number of positional arguments."""
        return {(last(dotted(call)), len(call.args)) for statement in self.node.body for call in calls(statement)}

    @property
    def _is_fixture(self) -> bool:
        return any(last(dotted(mark)) == "fixture" for mark in self.node.decorator_list)


def members_of(version: Version, view: DraftView) -> dict[str, SuiteMember]:
    """By name. What stands outside any function is one more member, `TOP_LEVEL`."""
    module = normal_module(version, view)
    loose: list[ast.stmt] = []
    found = _members(version.path, module, "", (), bool(_COLLECTED_FILE.fullmatch(version.name)), loose)
    top = ast.parse("def top(): pass").body[0]
    assert isinstance(top, ast.FunctionDef)
    top.body = loose or top.body
    return found | {TOP_LEVEL: SuiteMember(version.path, TOP_LEVEL, top, (), collected=False)}


def _members(
    path: str,
    scope: ast.Module | ast.ClassDef,
    prefix: str,
    marks: tuple[ast.expr, ...],
    collected: bool,
    loose: list[ast.stmt],
) -> dict[str, SuiteMember]:
    statements = list(_unconditional(scope.body))
    settings = {name: s.value for s in statements if isinstance(s, ast.Assign) for name in bound(s)}
    if mark := settings.get("pytestmark"):
        marks += tuple(mark.elts) if isinstance(mark, ast.List | ast.Tuple) else (mark,)
    collected = collected and bool(literal(settings.get("__test__")))
    found: dict[str, SuiteMember] = {}
    for statement in statements:
        taken = {prefix + dotted(t).removesuffix(".__test__").replace(".", "::") for t in targets(statement)}
        taken |= {prefix + name for name in bound(statement)}
        earlier = {name for name in found if name in taken or name.rpartition("::")[0] in taken}
        own: dict[str, SuiteMember] = {}
        if isinstance(statement, Function):
            name = prefix + statement.name
            own = {name: SuiteMember(path, name, statement, (*marks, *statement.decorator_list), collected)}
        elif isinstance(statement, ast.ClassDef):
            inner = (*marks, *statement.decorator_list)
            own = _members(path, statement, f"{prefix}{statement.name}::", inner, collected and _runs(statement), loose)
        elif not {"pytestmark", "__test__"}.intersection(bound(statement)):
            loose.append(statement)
        found |= own
        found |= {name: replace(found[name], redefined=True) for name in earlier}
    return found


def _unconditional(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Definitions under `if` are lifted out, and carry the condition as a mark that skips them."""
    for statement in body:
        if isinstance(statement, ast.If) and any(isinstance(inner, Definition) for inner in statement.body):
            condition = ast.Call(ast.Name("unittest.skipUnless", ast.Load()), [statement.test], [])
            for inner in _unconditional(statement.body):
                if isinstance(inner, Definition):
                    inner.decorator_list.append(condition)
                yield inner
        else:
            yield statement


def _runs(node: ast.ClassDef) -> bool:
    is_unittest = any("Test" in dotted(base) or "Case" in dotted(base) for base in node.bases)
    has_constructor = any(bound(statement) == ["__init__"] for statement in node.body)
    return is_unittest or (node.name.startswith("Test") and not has_constructor)
