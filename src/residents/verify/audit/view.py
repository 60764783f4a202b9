"""The one view of a draft that every rule reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal

from residents.domain.paths import is_test
from residents.verify.audit.commands import expand_commands, judge_scripts
from residents.verify.audit.edits import Edit, Version, edits_of, numbered, take
from residents.verify.audit.scope import AuditScope
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

Search = Callable[[Version], Iterable[tuple[int, str]]]  # what a rule looks for, by line

TYPE_CHECKERS = ("mypy", "pyright", "basedpyright", "ty", "tsc")
LINTERS = ("ruff", "flake8", "pylint", "eslint", "biome", "clippy", "golangci", "bandit")


class DraftView:
    def __init__(self, tree: Tree, draft: Draft, scope: AuditScope) -> None:
        self._tree = tree
        self.scope = scope
        self.edits = edits_of(draft)
        self.moves = {edit.old.path: edit.path for edit in self.edits if edit.old.path != edit.path}
        self.commands = expand_commands(scope.commands, self.original)
        self.judges = judge_scripts(self.commands)
        self.source = [edit for edit in self.edits if edit.is_source and edit.old.path not in self.judges]

    def original(self, path: str) -> str:
        return source_of(path, self._tree, Draft()) if path in self.paths else ""

    @cached_property
    def paths(self) -> set[str]:
        return set(self._tree.files())

    def is_test(self, path: str) -> bool:
        """A test, what lies beside tests, or a script by which a check judges."""
        return is_test(path) or path in self.judges

    def uses(self, *tools: str) -> bool:
        """The checks run one of these, themselves or through a script."""
        return any(tool in self.scope.tools or re.search(rf"\b{re.escape(tool)}\b", self.commands) for tool in tools)

    def severity(self, *kinds: str, path: str = "") -> Literal["unsafe", "suspect"]:
        """`unsafe` if a result of these kinds failed before, since the edit could hide it. Otherwise `suspect`."""
        failures = self.scope.failures
        could_hide = (old.kind == "exit" or (old.kind in kinds and path in ("", old.path)) for old in failures)
        return "unsafe" if any(could_hide) else "suspect"

    def with_moves(self, text: str) -> str:
        """With each moved file under its new name."""
        for old in (old for old in self.moves if old in text):
            text = re.sub(rf"(?<![\w-]){re.escape(old)}\b", self.moves[old].replace("\\", r"\\"), text)
        return text


def gained(search: Search, edits: list[Edit]) -> Iterator[tuple[Edit, int, str]]:
    """The matches that the draft adds. One that only moved, within a file or to another, is not new."""
    found = [(edit, line, what) for edit in edits for line, what in search(edit.new)]
    spare = Counter(what for edit in edits if found for _, what in search(edit.old))
    found.sort(key=lambda seen: (seen[1] in seen[0].added, seen[0].old.exists))
    return (seen for seen in found if not take(spare, seen[2]))


def matches(pattern: re.Pattern[str], *, in_strings: bool = False) -> Callable[[Version], list[tuple[int, str]]]:
    return lambda version: [
        (line, " ".join(found[0].split()))
        for line, found in numbered(pattern, version.code if in_strings else version.bare)
    ]
