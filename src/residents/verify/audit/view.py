"""The one view of a draft that every rule reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from residents.domain.paths import is_test
from residents.syntax.lexer import line_at
from residents.verify.audit.commands import judge_scripts, reach
from residents.verify.audit.files import Edit, Version, edits_of
from residents.verify.audit.refactoring import Refactoring
from residents.verify.audit.scope import AuditScope
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class Occurrence:
    """Something that a rule looks for. Two with the same `what` and `where` count as the same thing."""

    what: str
    line: int
    where: str = ""  # the definition around it


class DraftView:
    def __init__(self, tree: Tree, draft: Draft, scope: AuditScope) -> None:
        self.tree = tree
        self.scope = scope
        self.edits = edits_of(draft)
        self.refactoring = Refactoring(self.edits, scope.operations)
        self.reach = reach(scope.commands, lambda path: self.original(path).text)
        self.judges = judge_scripts(self.reach)

    def original(self, path: str) -> Version:
        file = self.tree.read(path) if path in self.paths else None
        return Version(path, text_of(path, file), file is not None)

    @cached_property
    def paths(self) -> set[str]:
        return set(self.tree.files())

    def is_test(self, path: str) -> bool:
        """A test, what lies beside tests, or a script by which a check judges."""
        return is_test(path) or path in self.judges

    @cached_property
    def source(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.is_source and edit.old.path not in self.judges]

    @cached_property
    def tests(self) -> list[Edit]:
        return [edit for edit in self.edits if self.is_test(edit.old.path) or self.is_test(edit.path)]

    @cached_property
    def modules(self) -> dict[str, str]:
        """Every dotted name by which a module or package of the source may be imported, with its path."""
        found: dict[str, str] = {}
        for path in sorted(self.paths | {edit.path for edit in self.edits}, key=len, reverse=True):
            if path.endswith(".py") and not self.is_test(path):
                parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
                found |= {".".join(parts[start:]): path for start in range(len(parts))}
        return found

    def uses(self, *tools: str) -> bool:
        """The checks run one of these, themselves or through a script."""
        return any(tool in self.scope.tools or re.search(rf"\b{tool}\b", self.reach) for tool in tools)

    def gained(
        self, look: Callable[[Version], Iterable[Occurrence]], edits: Iterable[Edit]
    ) -> list[tuple[Edit, Occurrence]]:
        """What `look` sees in the draft and did not see before, in that file or in one that it moved from."""

        def key(occurrence: Occurrence) -> str:
            return self.refactoring.applied(f"{occurrence.what} {occurrence.where}")

        moved: Counter[str] = Counter()
        fresh: list[tuple[Edit, Occurrence]] = []
        for edit in edits:
            spare = Counter(key(occurrence) for occurrence in look(edit.old))
            added = {number for number, _ in edit.new.lines_not_in(edit.old)}
            for occurrence in sorted(look(edit.new), key=lambda occurrence: occurrence.line in added):
                spare[key(occurrence)] -= 1
                if spare[key(occurrence)] < 0:
                    fresh.append((edit, occurrence))
            moved += +spare
        found: list[tuple[Edit, Occurrence]] = []
        for edit, occurrence in fresh:
            moved[key(occurrence)] -= 1
            if moved[key(occurrence)] < 0:
                found.append((edit, occurrence))
        return found

    def gained_code(self, pattern: re.Pattern[str], edits: Iterable[Edit]) -> list[tuple[Edit, Occurrence]]:
        """New matches of a pattern, outside comments."""

        def look(version: Version) -> list[Occurrence]:
            matches = pattern.finditer(version.code)
            return [Occurrence(" ".join(found[0].split()), line_at(version.code, found.start())) for found in matches]

        return self.gained(look, edits)
