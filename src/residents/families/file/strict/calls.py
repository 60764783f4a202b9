"""The calls of a definition that has changed: where they are, whether they still fit, and a new argument for one."""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from residents.domain.turn import InterfaceChange
from residents.domain.wording import mentions
from residents.syntax.outline import language_of, outline_of, references_of
from residents.syntax.symbols import last_part, owner_of


@dataclass(frozen=True)
class _Parameters:
    positional: list[str]
    names: list[str]
    required: set[str]

    @staticmethod
    def of(signature: str) -> "_Parameters | None":
        """None where a call cannot be judged: another language, `*args` or `**options`."""
        with suppress(SyntaxError, ValueError):
            match ast.parse(f"def _{signature[signature.index('(') :].removesuffix(':')}: ...").body:
                case [ast.FunctionDef(args=ast.arguments(vararg=None, kwarg=None) as given)]:
                    listed = [parameter.arg for parameter in [*given.posonlyargs, *given.args]]
                    positional = [name for name in listed if name not in ("self", "cls")]
                    named = dict(zip((parameter.arg for parameter in given.kwonlyargs), given.kw_defaults, strict=True))
                    required = {*positional[: len(positional) - len(given.defaults)]}
                    required |= {name for name, default in named.items() if not default}
                    return _Parameters(positional, [*positional, *named], required)
                case _:
                    return None
        return None

    def passed_by(self, call: ast.Call) -> set[str]:
        return {*self.positional[: len(call.args)], *(keyword.arg or "" for keyword in call.keywords)}

    def accepts(self, call: ast.Call) -> bool:
        passed = self.passed_by(call)
        return len(passed) == len(call.args) + len(call.keywords) and self.required <= passed <= {*self.names}


@dataclass(frozen=True)
class Callee:
    """A changed definition of the file `path`. Its uses are found by name, as the index does not know the draft."""

    path: str
    change: InterfaceChange

    @property
    def name(self) -> str:
        return last_part(self.change.name)

    def lines_using(self, path: str, text: str) -> list[int]:
        if language_of(path) and self.change.kind in ("signature", "result"):
            names = self._names_in(path, text)
            return sorted({use.line for use in references_of(path, text) if last_part(use.name) in names})
        return [number for number, line in enumerate(text.split("\n"), 1) if mentions(line, self.name)]

    def misfits(self, path: str, text: str) -> list[int]:
        """The lines of calls that the new signature refuses, as far as a program can tell."""
        new = self._parameters(path, self.change.after)
        return [call.lineno for call in self._calls(path, text) if new and not new.accepts(call)]

    def outdated(self, path: str, text: str) -> list[int]:
        """The lines that cannot stay: a name is gone, or a call is refused or now means something else."""
        old, new = (self._parameters(path, signature) for signature in (self.change.before, self.change.after))
        if not old or not new:
            return [] if self.change.kind == "result" else self.lines_using(path, text)
        moved = {name for at, name in enumerate(old.positional) if new.positional[at : at + 1] != [name]}
        moved &= {*new.names}
        return [
            call.lineno
            for call in self._calls(path, text)
            if not new.accepts(call) or (old.accepts(call) and moved.intersection(old.positional[: len(call.args)]))
        ]

    def gap(self, path: str, text: str, lines: range) -> tuple[str, Callable[[str], str]] | None:
        """Where these lines hold one call, which lacks only one new parameter: its name, and a way to pass a value."""
        old, new = (self._parameters(path, signature) for signature in (self.change.before, self.change.after))
        calls = [call for call in self._calls(path, text) if call.lineno in lines]
        if not old or not new or len(calls) != 1:
            return None
        call, added = calls[0], [name for name in new.names if name not in old.names]
        missing = [name for name in added if name not in new.passed_by(call)]
        if len(missing) != 1 or old.positional[: len(call.args)] != new.positional[: len(call.args)]:
            return None
        last = max([*call.args, *call.keywords], key=lambda node: (node.lineno, node.col_offset), default=None)
        if isinstance(last, ast.GeneratorExp):
            return None  # it may share the call's brackets
        is_next = new.positional[len(call.args) :][:1] == missing and not call.keywords and missing[0] in new.required
        lead = (", " if last else "") + ("" if is_next else f"{missing[0]}=")
        data, at = text.encode(), _end_of(text, call) - 1
        at = _end_of(text, last) if last and b")" not in data[_end_of(text, last) : at] else at
        return missing[0], lambda value: data[:at].decode() + lead + value + data[at:].decode()

    def _parameters(self, path: str, signature: str) -> _Parameters | None:
        return _Parameters.of(signature) if path.endswith(".py") and self.change.kind == "signature" else None

    def _names_in(self, path: str, text: str) -> set[str]:
        imported = (name for statement in outline_of(path, text).imports for name in statement.names)
        return {self.name, *(name.alias for name in imported if name.name == self.name)}

    def _calls(self, path: str, text: str) -> list[ast.Call]:
        """Those whose arguments are all written out."""
        try:
            calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
        except (SyntaxError, ValueError):
            return []
        names = self._names_in(path, text)
        imported = {name.alias for statement in outline_of(path, text).imports for name in statement.names}

        def is_callee(function: ast.expr) -> bool:
            if isinstance(function, ast.Attribute):
                is_in_module = ast.unparse(function).partition(".")[0] in imported
                return function.attr == self.name and (bool(owner_of(self.change.name)) or is_in_module)
            return isinstance(function, ast.Name) and function.id in names and not owner_of(self.change.name)

        return [
            call
            for call in calls
            if is_callee(call.func) and all(keyword.arg for keyword in call.keywords)
            if not any(isinstance(argument, ast.Starred) for argument in call.args)
        ]


def new_parameters(before: str, after: str) -> list[str]:
    """Of two Python signatures. Empty where a program cannot tell."""
    old, new = _Parameters.of(before), _Parameters.of(after)
    return [name for name in new.names if name not in old.names] if old and new else []


def _end_of(text: str, node: ast.expr | ast.keyword) -> int:
    """In bytes, as Python counts columns."""
    above = text.encode().split(b"\n")[: (node.end_lineno or 1) - 1]
    return sum(len(line) + 1 for line in above) + (node.end_col_offset or 0)
