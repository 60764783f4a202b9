"""What a verified run has shown. No model is asked: each fact is read from the run's own record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.verdict import Verdict
from residents.domain.wording import first_line, listed, paths_in
from residents.library.memory.facts import Anchor, Fact
from residents.syntax.outline import outline_of
from residents.syntax.symbols import last_part
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_TOGETHER = 6  # more files than this are a migration, which is done once
_MOST_INVARIANTS = 3
_MOST_NAMES = 2
_MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Makefile", "Cargo.toml", "go.mod", "pom.xml")


@dataclass(frozen=True)
class Lessons:
    run: str
    task: str
    verdict: Verdict
    tree: Tree
    draft: Draft

    def checks(self, commands: Sequence[str]) -> Iterator[Fact]:
        for command in commands:
            named = [path for path in paths_in(command) if self.text_of(path)]
            anchors = [self._anchor(path) for path in named]
            anchors += [Anchor.to(path, text) for path in _MANIFESTS if (text := self.text_of(path))]
            yield Fact("check", command, self._evidence, tuple(anchors), self.run)

    def together(self) -> Iterator[Fact]:
        paths = [path for path in self.draft.paths if not is_test(path) and self.text_of(path)]
        if 2 <= len(paths) <= _MOST_TOGETHER:
            changed = {path: self._changed_in(path) for path in paths}
            places = (f"{path} ({', '.join(names)})" if names else path for path, names in changed.items())
            text = f'These changed together for "{first_line(self.task, 90)}": {", ".join(places)}.'
            anchors = tuple(self._anchor(path, names) for path, names in changed.items())
            yield Fact("together", text, self._evidence, anchors, self.run)

    def invariants(self, broken: Sequence[tuple[Result, Draft]]) -> Iterator[Fact]:
        """`broken` holds the tests that failed on the way, each with the draft that it failed on."""
        tests = {(test.path, test.name): (test, draft) for test, draft in reversed(broken) if test.kind == "test"}
        for test, draft in list(tests.values())[:_MOST_INVARIANTS]:
            blamed = [path for path in draft.paths or self.draft.paths if not is_test(path) and self.text_of(path)]
            blamed = [path for path in blamed if any(frame.path == path for frame in test.frames)] or blamed
            guard = Anchor.to(test.path, self.text_of(test.path), part=test.name)
            if guard.part and 0 < len(blamed) <= (_MOST_NAMES if draft else 1):
                text = f"{test.id} must hold. {listed(blamed)} once made it fail: {first_line(test.message, 140)}"
                anchors = (guard, *(self._anchor(path, self._changed_in(path)) for path in blamed))
                yield Fact("invariant", text, f"{test.id} failed, and then passed", anchors, self.run)

    def text_of(self, path: str) -> str:
        return source_of(path, self.tree, self.draft)

    @property
    def _evidence(self) -> str:
        return f"verified by {listed(self.verdict.evidence, 2)}"

    def _changed_in(self, path: str) -> tuple[str, ...]:
        text = self.text_of(path)
        before, outline = source_of(path, self.tree, Draft()), outline_of(path, text)
        edits = SequenceMatcher(None, before.split("\n"), text.split("\n")).get_opcodes()
        holders = (outline.at(start + 1) for tag, _, _, start, _ in edits if tag != "equal")
        return tuple(dict.fromkeys(last_part(holder.name) for holder in holders if holder))[:_MOST_NAMES]

    def _anchor(self, path: str, names: tuple[str, ...] = ()) -> Anchor:
        """A file with no definitions is known again by its first words."""
        text = self.text_of(path)
        return Anchor.to(path, text, names or tuple(re.findall(r"[A-Za-z_]{3,30}\b", text[:2_000])[:_MOST_NAMES]))
