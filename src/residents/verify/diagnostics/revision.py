"""A draft as static diagnostics need it: the code before and after, and the names that others may miss."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from posixpath import basename, dirname
from typing import Literal

from residents.domain.evidence import Result
from residents.domain.operation import Operation, split_place
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.refactoring.codebase import Codebase
from residents.refactoring.javascript.origins import is_built
from residents.refactoring.prose import stem_of
from residents.refactoring.source import is_javascript
from residents.syntax.outline import language_of
from residents.syntax.pieces import LARGE, narrowed
from residents.syntax.symbols import last_part, owner_of
from residents.verify.changes import changed_lines
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

Grade = Literal["error", "doubt", "note", "nothing"]

_MOST_IMPORTERS = 200
_MOST_CHARACTERS = 1_000_000
_ASSIGNED_MEMBER = re.compile(r"\b(?:self|cls|this|exports)\.(\w+) *(?::[^=\n]+)?=(?!=)")


def error_code(diagnostic: Result) -> str:
    return diagnostic.id.partition(f":{diagnostic.path}:")[2].partition(":")[0]


class Revision:
    def __init__(self, tree: Tree, index: Index, draft: Draft, operations: Sequence[Operation]) -> None:
        self.old = Codebase(tree, index, draft.reversed())  # the index may have read either side
        self.new = Codebase(tree, index, draft)
        self.paths = [path for path in draft.paths if language_of(path)]
        self.operated = {word for step in operations for word in re.findall(r"\w+", str(step).partition(" ")[2])}
        self.written = cache(self._written)
        self.excerpts = cache(self._excerpts)
        self._too_large: set[str] = set()
        self._index, self._operations = index, operations

    def _written(self, path: str) -> frozenset[int]:
        """The lines that are new or changed."""
        return frozenset(changed_lines(self.old.text(path), self.new.text(path)) if path in self.paths else ())

    @cached_property
    def removed(self) -> list[tuple[str, str]]:
        """The path and qualified name of each definition that its file no longer has."""
        return [
            (path, name)
            for path in self.paths
            for name in sorted(_shapes(self.old, path).keys() - _shapes(self.new, path).keys())
        ]

    @cached_property
    def reshaped(self) -> list[tuple[str, str]]:
        """Those whose signature or bases changed."""
        sides = ((path, _shapes(self.old, path), _shapes(self.new, path)) for path in self.paths)
        return [(path, name) for path, old, new in sides for name in old if new.get(name, old[name]) != old[name]]

    @cached_property
    def gone(self) -> set[str]:
        """The words that a changed file defined, imported, exported or assigned as a member, and no longer does."""
        lost = (_other_names(self.old, path) - _other_names(self.new, path) for path in self.paths)
        return {last_part(name) for _, name in self.removed}.union(*lost)

    @cached_property
    def concerned(self) -> list[str]:
        """The changed files and their users."""
        words = {last_part(name) for _, name in self.removed + self.reshaped}
        words |= {last_part(owner_of(name)) for _, name in self.reshaped if self._is_constructor(name)}
        words -= {word for word in words if self._is_constructor(word)}
        places = [split_place(place) for step in self._operations if step.verb != "rewrite" for place in step.subjects]
        places += [(path, "") for path in self.paths if path not in self.new.paths]
        importers = sorted({user for path in self.paths for user in self._index.importers(path)})
        if len(importers) > _MOST_IMPORTERS:
            importers = self._holding(importers, self.gone)
        users = {
            *importers,
            *(path for word in words for path in self._index.mentions(word)),
            *(path for place in places for path in self._holders(*place)),
            *self._holding(self._unindexed(), words | {last_part(name) or stem_of(path) for path, name in places}),
        }
        return sorted(path for path in {*users, *self.paths} if language_of(path))

    def is_large(self, path: str) -> bool:
        return max(len(self.old.text(path)), len(self.new.text(path))) > LARGE

    def _excerpts(self, path: str) -> tuple[str, str]:
        """Of a large file, the pieces that changed or that name what did. Nothing, if that is still too much."""
        words = self.gone | {last_part(name) for _, name in self.reshaped}
        texts = narrowed(
            path, self.old.text(path), self.new.text(path), lambda piece: any(mentions(piece, word) for word in words)
        )
        if max(len(text) - text.count("\n") for text in texts) <= _MOST_CHARACTERS:
            return texts
        self._too_large.add(path)
        return "", ""

    def unread(self) -> list[str]:
        """The files concerned that were too large, or are not text."""
        changes = self.new.draft.changes
        unreadable = (
            path
            for path in self.paths
            if (file := changes[path].after) and file.data.strip() and not self.new.text(path)
        )
        return sorted({*unreadable, *self._too_large.intersection(self.concerned)})

    def is_written_anywhere(self, word: str, pattern: str) -> bool:
        """`{}` in the pattern stands for the word."""
        search = re.compile(pattern.replace("{}", rf"(?<![\w$]){re.escape(word)}(?![\w$])"), re.MULTILINE).search
        return any(search(self.new.text(path)) for path in self.new.holding(word.strip("$") or word))

    @staticmethod
    def _is_constructor(name: str) -> bool:
        return last_part(name) in ("__init__", "__new__", "constructor")

    def _holding(self, paths: Collection[str], words: Collection[str]) -> list[str]:
        return [path for path in paths if any(mentions(self.new.text(path), word) for word in words)]

    def _unindexed(self) -> list[str]:
        """Large and generated files."""
        paths = (path for (path,) in self._index.rows("SELECT path FROM files WHERE digest = ''"))
        return [path for path in paths if language_of(path) and not is_built(path)]

    def _holders(self, path: str, name: str) -> Iterator[str]:
        """Thousands of files may say `utils`. One that means this file is near it, names its folder or imports it."""
        index = self._index
        if name or not (folder := dirname(path)):
            return iter(index.mentions(last_part(name) or stem_of(path)))
        near = {*index.mentions(basename(folder)), *index.importers(path)}
        return (holder for holder in index.mentions(stem_of(path)) if holder in near or holder.startswith(f"{folder}/"))


class Excerpted(Codebase):
    """One side of a revision, with only what matters of each large file."""

    def __init__(self, revision: Revision, side: Codebase) -> None:
        super().__init__(side.tree, side.index, side.draft)
        self._revision, self.is_new = revision, side is revision.new

    def text(self, path: str) -> str:
        if is_javascript(path) and self._revision.is_large(path):
            return self._revision.excerpts(path)[self.is_new]
        return (self._revision.new if self.is_new else self._revision.old).text(path)


def _shapes(codebase: Codebase, path: str) -> dict[str, tuple[str, ...]]:
    return {found.name: (found.contract, *found.bases) for found in codebase.outline(path).definitions}


def _other_names(codebase: Codebase, path: str) -> set[str]:
    outline = codebase.outline(path)
    imported = (name.alias.partition(".")[0] for statement in outline.imports for name in statement.names)
    return {*imported, *outline.reexports, *_ASSIGNED_MEMBER.findall(codebase.text(path))} - {"", "*"}
