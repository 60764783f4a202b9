"""Python calls that follow a changed definition without a model, where there is only one way to."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from residents.domain.turn import InterfaceChange
from residents.families.file.strict.mechanics.referents import Referent
from residents.syntax.symbols import last_part, owner_of

_Node = TypeVar("_Node", bound=ast.expr)


@dataclass(frozen=True)
class Parameters:
    positional: list[str]
    names: list[str]
    required: set[str]

    @staticmethod
    def of(signature: str) -> "Parameters | None":
        """None where a call cannot be judged: another language, `*args` or `**options`."""
        with suppress(SyntaxError, ValueError):
            match ast.parse(f"def _{signature[signature.index('(') :].removesuffix(':')}: ...").body:
                case [ast.FunctionDef(args=ast.arguments(vararg=None, kwarg=None) as given)]:
                    positional = [
                        one.arg for one in [*given.posonlyargs, *given.args] if one.arg not in ("self", "cls")
                    ]
                    named = dict(zip((one.arg for one in given.kwonlyargs), given.kw_defaults, strict=True))
                    required = {*positional[: len(positional) - len(given.defaults)]}
                    return Parameters(positional, [*positional, *named], required | {n for n in named if not named[n]})
                case _:
                    return None
        return None

    def bind(self, call: ast.Call) -> dict[str, ast.expr] | None:
        given = dict(zip(self.positional, call.args, strict=False)) | {
            one.arg or "": one.value for one in call.keywords
        }
        fits = len(given) == len(call.args) + len(call.keywords) and self.required <= given.keys() <= {*self.names}
        return given if fits and not any(isinstance(one, ast.Starred) for one in call.args) else None


@dataclass(frozen=True)
class Calls:
    """Those of one changed definition, in one text."""

    text: str
    change: InterfaceChange
    referent: Referent
    renames: Mapping[str, str]  # a parameter is the same one under a new name only if the task says so

    @property
    def added(self) -> list[str] | None:
        """The new parameters; None where that cannot be told."""
        old, new = Parameters.of(self.change.before), Parameters.of(self.change.after)
        return [name for name in new.names if name not in map(self._successor, old.names)] if old and new else None

    @property
    def replaces_a_parameter(self) -> bool:
        old, new = Parameters.of(self.change.before), Parameters.of(self.change.after)
        return bool(old and new and self.added and set(map(self._successor, old.names)) - set(new.names))

    @property
    def lines(self) -> list[int]:
        return [call.lineno for call in self._calls()]

    def misfits(self) -> list[int]:
        """The lines of calls that the new signature would refuse."""
        new = Parameters.of(self.change.after) if self.change.kind == "signature" else None
        plain = [call for call in self._calls() if all(one.arg for one in call.keywords)]
        plain = [call for call in plain if not any(isinstance(one, ast.Starred) for one in call.args)]
        return [call.lineno for call in plain if new and new.bind(call) is None]

    def followed(self) -> str:
        """Arguments are dropped, reordered and named to fit the signature; a wrapped result is unwrapped."""
        old, new = Parameters.of(self.change.before), Parameters.of(self.change.after)
        if self.change.kind == "signature" and old and new:
            return self._rewritten(self._calls(), lambda call: self._rebound(call, old, new, {}))
        if not self.change.access:
            return self.text
        awaited = {_span(one.value): one for one in nodes_of(self.text) if isinstance(one, ast.Await)}
        unused = {_span(one.value) for one in nodes_of(self.text) if isinstance(one, ast.Expr)}
        results = [awaited.get(_span(call), call) for call in self._calls()]
        return self._rewritten([one for one in results if _span(one) not in unused], self._unwrapped)

    def with_arguments(self, values: Mapping[str, str], lines: range) -> str:
        """The calls on these lines follow the signature, with this code for its new parameters."""
        old, new = Parameters.of(self.change.before), Parameters.of(self.change.after)
        calls = [call for call in self._calls() if call.lineno in lines]
        return self._rewritten(calls, lambda call: self._rebound(call, old, new, values)) if old and new else self.text

    def _unwrapped(self, result: ast.expr) -> str:
        written = self._source(result)
        return (f"({written})" if isinstance(result, ast.Await) else written) + self.change.access

    def _rebound(self, call: ast.Call, old: Parameters, new: Parameters, values: Mapping[str, str]) -> str:
        """A call with comments in it is changed only where no argument has to move."""
        written, bound = self._source(call), old.bind(call)
        given = {self._successor(name): value for name, value in (bound or {}).items()}
        given = {name: value for name, value in given.items() if name in new.names}
        if bound is None or (new.bind(call) == given and not values) or not new.required <= {*given, *values}:
            return written
        if [*map(self._successor, old.names)] == new.names and len(old.positional) == len(new.positional):
            for one in (one.arg for one in call.keywords if one.arg):
                written = re.sub(rf"(?<![\w.]){one}(?=\s*=[^=])", self._successor(one), written, count=1)
            return written
        arguments: list[str] = []
        is_named = False
        for name in new.names:
            is_placed = given.get(name) in call.args or (name in values and name in new.required)
            is_named |= name not in new.positional or not is_placed
            if name in given or name in values:
                arguments.append(f"{name}=" * is_named + (values.get(name) or self._source(given[name])))
        return written if re.search(r"#.*\n", written) else f"{self._source(call.func)}({', '.join(arguments)})"

    def _rewritten(self, nodes: Iterable[_Node], rewrite: Callable[[_Node], str]) -> str:
        """A call around another is left to the model."""
        data = self.text.encode()
        starts, limit = [0, *(match.end() for match in re.finditer(b"\n", data))], len(data)
        for node in sorted(nodes, key=_span, reverse=True):
            start = starts[node.lineno - 1] + node.col_offset
            if (end := start + len(self._source(node).encode())) <= limit:
                data, limit = data[:start] + rewrite(node).encode() + data[end:], start
        return data.decode()

    def _calls(self) -> list[ast.Call]:
        return [node for node in nodes_of(self.text) if isinstance(node, ast.Call) and self._is_callee(node.func)]

    def _is_callee(self, callee: ast.expr) -> bool:
        if not owner_of(self.change.name):
            dotted = ast.unparse(callee)
            return re.fullmatch(r"[\w.]+", dotted) is not None and self.referent.is_meant_by(dotted)
        return (
            isinstance(callee, ast.Attribute)
            and callee.attr == last_part(self.change.name)
            and self.referent.is_member_of(ast.unparse(callee.value), self.text, callee.lineno)
        )

    def _successor(self, parameter: str) -> str:
        return self.renames.get(parameter, parameter)

    def _source(self, node: ast.AST) -> str:
        return ast.get_source_segment(self.text, node) or ""


def nodes_of(text: str) -> Iterable[ast.AST]:
    try:
        return ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return ()


def _span(node: ast.expr) -> tuple[int, ...]:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0
