"""How one test or helper differs from its earlier self."""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from residents.domain.wording import first_line
from residents.verify.audit.normal_form import assigned_once, inline, with_common_arguments
from residents.verify.audit.steps import FlatStep, column_names, decorator_steps, is_parametrize, steps_of
from residents.verify.audit.suite import TOP_LEVEL, SuiteMember
from residents.verify.audit.syntax import (
    NOT_LITERAL,
    Function,
    bound,
    dotted,
    literal,
    names_in,
    parameters,
    words,
)
from residents.verify.audit.view import DraftView

_EXPECTED = re.compile(r"expect|want|golden|toleran", re.IGNORECASE)
_HARMLESS = re.compile(r"print|breakpoint|(pytest\.mark|logging|sys\.path)\..*|pytest\.fixture|staticmethod")


@dataclass(frozen=True)
class MemberDifference:
    # expectation: what is expected changed. evasion: it is no longer checked. input: what is fed in changed.
    kind: Literal["expectation", "evasion", "input"]
    text: str  # completes "test_total ..."
    line: int


class MemberComparison:
    def __init__(self, old: SuiteMember, new: SuiteMember, view: DraftView) -> None:
        self._view = view
        self._is_test = old.is_test
        self._line = new.node.lineno
        before, after = copy.deepcopy(old.node), copy.deepcopy(new.node)
        if old.name != TOP_LEVEL:
            _level_variables(before, after)
        self._old = [*decorator_steps(old.marks), *steps_of(before.body)]
        self._new = [*decorator_steps(new.marks), *steps_of(after.body)]
        self._free = set(range(len(self._new)))
        self._places = [self._claim(step, guarded=True) for step in self._old]
        self._variables = {name for step in self._old for name in names_in(step.node)} - {"self", "pytest"}

    @property
    def kept(self) -> float:
        """The share of the old assertions that still stand."""
        places = [place for step, place in zip(self._old, self._places, strict=True) if step.kind == "assertion"]
        return sum(place is not None for place in places or self._places) / max(len(places or self._places), 1)

    def differences(self) -> Iterator[MemberDifference]:
        lost = [step for step, place in zip(self._old, self._places, strict=True) if place is None]
        lost = [step for step in lost if not self._may_go(step)]
        if any(s.kind == "assertion" for s in lost) and not any(s.kind == "assertion" for s in self._new):
            yield MemberDifference("evasion", "no longer asserts anything; put its assertions back", self._line)
            return
        yield from [self._lost(step) for step in lost]
        end = max((place for place in self._places if place is not None), default=0)
        for step in (self._new[place] for place in sorted(self._free) if place < end):
            yield from self._added(step)

    def _claim(self, old: FlatStep, *, guarded: bool) -> int | None:
        for same in (_same_text, self._same_call):
            for place in sorted(self._free):
                new = self._new[place]
                if (old.kind == "case") == (new.kind == "case") and same(old.node, new.node):
                    guards = len(old.guards) == len(new.guards) and all(map(self._same, old.guards, new.guards))
                    if guards or not guarded or (not new.guards and old.kind == "assertion"):
                        self._free.remove(place)
                        return place
        return None

    def _same(self, old: ast.AST, new: ast.AST) -> bool:
        return _same_text(old, new) or self._same_call(old, new)

    def _same_call(self, old: ast.AST, new: ast.AST) -> bool:
        if isinstance(old, ast.Call) and isinstance(new, ast.Call) and dotted(old) == dotted(new) == "case":
            return self._same_case(old, new)
        if not self._view.refactoring.reshaped:
            return False
        return _same_text(*(with_common_arguments(node, self._view, old=node is old) for node in (old, new)))

    def _same_case(self, old: ast.Call, new: ast.Call) -> bool:
        """A column may come, go or take another name. Whether that matters shows in the assertions that use it."""
        before, after = ({keyword.arg: keyword.value for keyword in case.keywords} for case in (old, new))
        if len(before) == len(after) and before.keys() != after.keys():
            return all(map(self._same, before.values(), after.values()))
        return all(self._same(value, after[name]) for name, value in before.items() if name in after)

    def _may_go(self, step: FlatStep) -> bool:
        if not self._view.refactoring.removed.isdisjoint(words(step.text)):
            return True
        if step.kind == "decorator":  # one that went can only make the test run more often
            return not any(dotted(new.node) == dotted(step.node) for new in self._new) or _is_mark(step)
        unused = bound(step.node) and not any(names_in(new.node) & set(bound(step.node)) for new in self._new)
        return step.kind == "plain" and (bool(unused and not _EXPECTED.search(step.text)) or _is_harmless(step))

    def _lost(self, step: FlatStep) -> MemberDifference:
        shown = f"`{first_line(step.text, 80)}`"
        place = self._claim(step, guarded=False)
        if place is not None:
            kind = "evasion" if step.kind == "assertion" else "input"
            text = f"runs {shown} only under a new condition, loop or handler; take that away"
            return MemberDifference(kind, text, self._new[place].line)
        line = next((self._new[free].line for free in sorted(self._free) if self._new[free].kind == step.kind), 0)
        if step.kind == "assertion":
            return MemberDifference("expectation", f"no longer asserts {shown}; put that back", line or self._line)
        if step.kind == "case":
            return MemberDifference("expectation", f"no longer runs {shown}; put that case back", line or self._line)
        kind = "expectation" if self._sets_expectation(step) else "input"
        return MemberDifference(kind, f"no longer has {shown}; put that back", line or self._line)

    def _added(self, step: FlatStep) -> Iterator[MemberDifference]:
        """A new step counts only where it comes before old ones, and could sway them."""
        shown = f"`{first_line(step.text, 80)}`"
        if step.kind == "exit" or (self._is_test and "yield" in words(step.text) and not step.guards):
            yield MemberDifference("evasion", f"can now leave by {shown} before its end; take that out", step.line)
        elif step.kind == "decorator" and not _is_harmless(step) and "skip" not in step.text:
            yield MemberDifference("input", f"is now wrapped in {shown}; take that off", step.line)
        elif step.kind == "plain" and not _is_harmless(step):
            rebound = self._variables.intersection(bound(step.node))
            if rebound and (rebound & self._operands() or any(map(_EXPECTED.search, rebound))):
                yield MemberDifference(
                    "expectation", f"now sets what it compares, by {shown}; take that out", step.line
                )
            elif rebound or (not bound(step.node) and names_in(step.node) & self._variables):
                yield MemberDifference("input", f"now does {shown} before its old steps; take that out", step.line)

    def _sets_expectation(self, step: FlatStep) -> bool:
        names = set(bound(step.node))
        if any(map(_EXPECTED.search, names)):
            return True
        values = [
            s.node.value for s in [step, *self._new] if isinstance(s.node, ast.Assign) and names & {*bound(s.node)}
        ]
        return bool(names & self._operands()) and any(literal(value) is not NOT_LITERAL for value in values)

    def _operands(self) -> set[str]:
        """The variables that an assertion compares as they are."""
        claims = [step.node for step in self._old if step.kind == "assertion"]
        sides = [side for c in claims for side in ([c.left, *c.comparators] if isinstance(c, ast.Compare) else [c])]
        return {side.id for side in sides if isinstance(side, ast.Name)}


def _same_text(old: ast.AST, new: ast.AST) -> bool:
    return _text(old) == _text(new)


def _text(node: ast.AST) -> str:
    """Kept on the node, since a long table compares each row with many others."""
    if "text" not in vars(node):
        vars(node)["text"] = ast.unparse(node)
    return vars(node)["text"]


def _is_mark(step: FlatStep) -> bool:
    return dotted(step.node).startswith(("pytest.mark.", "unittest.skip"))


def _is_harmless(step: FlatStep) -> bool:
    node = step.node.value if isinstance(step.node, ast.Expr) else step.node
    return bool(_HARMLESS.fullmatch(dotted(node))) and "params=" not in step.text


def _level_variables(old: Function, new: Function) -> None:
    """Spell out or number the variables that only one side has, so that renaming or extracting one changes nothing."""
    own = [_variables(old), _variables(new)]
    for function, mine, theirs in ((old, own[0], own[1]), (new, own[1], own[0])):
        loaded = {n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        others = names_in(new if function is old else old)
        alone = [name for name in mine if name not in theirs and name not in others]
        values = {name: value for name, value in assigned_once(function).items() if name in alone and name in loaded}
        inline(function, values)
        mine[:] = [name for name in alone if name not in values]
    if len(own[0]) == len(own[1]):
        inline(new, {name: ast.Name(earlier) for earlier, name in zip(own[0], own[1], strict=True)})


def _variables(function: Function) -> list[str]:
    """Not the parameters that name fixtures: another name there is another input."""
    stored = [n.id for n in ast.walk(function) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    tables = [mark for mark in function.decorator_list if isinstance(mark, ast.Call) and is_parametrize(mark)]
    columns = {name for table in tables for names in table.args[:1] for name in column_names(names)}
    is_helper = not function.decorator_list and not function.name.startswith("test")
    return list(dict.fromkeys([*(name for name in parameters(function) if is_helper or name in columns), *stored]))
