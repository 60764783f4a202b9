"""Each changed file, before and after, with moves followed."""

import ast
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from residents.domain.paths import is_test
from residents.syntax.lexer import is_code, without_comments
from residents.verify.audit.syntax import imported, parse, words
from residents.workspace.document import text_of
from residents.workspace.draft import Change, Draft


@dataclass(frozen=True)
class Version:
    """One side of a change."""

    path: str
    text: str
    exists: bool = True

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @cached_property
    def _parsed(self) -> ast.Module | None:
        return parse(self.text) if self.path.endswith((".py", ".pyi")) else None

    @property
    def is_python(self) -> bool:
        return self._parsed is not None

    @property
    def module(self) -> ast.Module:
        """Empty for what is not Python. Shared between the rules, so never changed."""
        return self._parsed or ast.Module([], [])

    @cached_property
    def imports(self) -> dict[str, str]:
        return imported(self.module)

    @cached_property
    def code(self) -> str:
        """The text without comments; empty for what is not a program."""
        return without_comments(self.path, self.text) if is_code(self.path) else ""

    @cached_property
    def words(self) -> set[str]:
        return words(self.code)

    def lines_not_in(self, other: "Version") -> list[tuple[int, str]]:
        """Numbered and stripped. A line that only moved, or was indented, is in both."""
        spare = Counter(line.strip() for line in other.text.split("\n"))
        found: list[tuple[int, str]] = []
        for number, line in enumerate((line.strip() for line in self.text.split("\n")), 1):
            spare[line] -= 1
            if line and spare[line] < 0:
                found.append((number, line))
        return found


@dataclass(frozen=True)
class Edit:
    old: Version
    new: Version
    same_bytes: bool = False

    @property
    def path(self) -> str:
        return self.new.path

    @property
    def is_python(self) -> bool:
        return self.old.is_python and self.new.is_python

    @property
    def is_source(self) -> bool:
        return is_code(self.path) and not is_test(self.path) and not is_test(self.old.path)


def edits_of(draft: Draft) -> list[Edit]:
    moves = _moves(draft)
    origins = {new: old for old, new in moves.items()}
    edits: list[Edit] = []
    for path in draft.paths:
        origin = origins.get(path, path)
        before = None if path in moves else draft.changes[origin].before
        after = draft.changes[path].after
        if before or after:
            old = Version(origin, text_of(origin, before), before is not None)
            new = Version(path, text_of(path, after), after is not None)
            edits.append(Edit(old, new, bool(before and after and before.data == after.data)))
    return edits


def _moves(draft: Draft) -> dict[str, str]:
    """Those that the draft declares, and deleted files whose name or content turns up in a new file."""
    new = {path: change for path, change in draft.changes.items() if change.after and not change.before}
    moves = {old: path for old, path in draft.moves.items() if path in new and old in draft.changes}
    for old, change in sorted(draft.changes.items()):
        if change.after is None and old not in moves:
            heirs = [p for p in sorted(new) if p not in moves.values() and _is_heir(old, change, p, new[p])]
            moves |= {old: heirs[0]} if heirs else {}
    return moves


def _is_heir(old_path: str, old: Change, new_path: str, new: Change) -> bool:
    if not (old.before and new.after):
        return False
    before, after = (set(file.data.splitlines()) - {b""} for file in (old.before, new.after))
    same_name = PurePosixPath(old_path).name == PurePosixPath(new_path).name
    return same_name or len(before & after) * 2 > len(before | after)
