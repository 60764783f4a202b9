"""Writes the draft into the tree itself for one command. The journal undoes that afterwards."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path
from threading import Event

from residents.sandbox.mounts import itself, real
from residents.sandbox.scratch import Scratch, remove
from residents.sandbox.views.backup import Backup
from residents.sandbox.views.staging import stage
from residents.sandbox.views.view import ViewSetup
from residents.sandbox.writes import Writes
from residents.workspace import writing
from residents.workspace.disk import is_direct
from residents.workspace.draft import Change, Draft, File
from residents.workspace.journal import Journal
from residents.workspace.tree import NotTextError, Tree, looks_secret


class InPlace:
    protection = "The draft is written to your tree for each command and then undone"
    gaps: tuple[str, ...] = ("Commands run in your tree: other programs see the draft, and what commands write stays.",)

    def __init__(self, tree: Tree, journal: Journal, scratch: Scratch, backup: Backup, touched: set[str]) -> None:
        self._tree = tree
        self._journal = journal
        self._scratch = scratch
        self._backup = backup
        self._touched = touched
        self._bytecode = scratch.folder / "bytecode"
        self._bytecode.mkdir(exist_ok=True)

    @contextmanager
    def show(self, draft: Draft, stop: Event) -> Generator[ViewSetup]:
        root = self._tree.root
        lent = self._without_stale_outputs(draft)
        with self._scratch.fresh() as caches, self._backup.guarding(self._tree, stop), self._lending(lent):
            before = self._tree.snapshot()
            try:
                yield ViewSetup(
                    [itself("write", path) for path in (root, caches, self._bytecode)], self._cache_variables(caches)
                )
            finally:
                self._touched.update(self._tree.snapshot().changed_since(before))

    @contextmanager
    def hand_over(self, draft: Draft, writes: Writes) -> Generator[None]:
        """For commands with no wall. What they write is moved from the tree into `writes`, unless cancelled."""
        tree = self._tree
        for path in filterfalse(looks_secret, tree.unignored()):
            with suppress(NotTextError):
                tree.read(path)  # the tree keeps the first version that it reads as the original
        with self.show(draft, Event()):
            before = tree.snapshot()
            yield
            after = tree.snapshot()
            changed = after.changed_since(before)
            tree.take_as_new(path for path in changed if path not in before.stamps)
            old = (path for path in changed if tree.knows(path))
            writes.take({path: tree.root / path if path in after.stamps else None for path in old}, tree, draft)
            for path in sorted(writes.files, key=lambda path: writes.files[path] is None):
                _put_back(tree.root, path, tree.current(path, draft))

    def _without_stale_outputs(self, draft: Draft) -> Draft:
        staging = stage(self._tree, draft)
        root = self._tree.root
        changes = {real(root / path).relative_to(root).as_posix(): change for path, change in draft.changes.items()}
        for path in staging.removed:
            if path.as_posix() not in changes and "__pycache__" not in path.parts:  # the journal sees to bytecode
                changes[path.as_posix()] = Change(self._tree.peek(path.as_posix()), None)
        for name in changes:
            self._tree.read(
                name
            )  # snapshots compare a file that was read by its bytes, so writing and undoing is no edit
        return Draft(changes)

    @contextmanager
    def _lending(self, draft: Draft) -> Generator[None]:
        """The journal gives each version the current time, so make and cargo never reuse a build of the other."""
        self._forget_bytecode(draft)
        try:
            with self._journal.lend(draft):
                yield
        finally:
            self._forget_bytecode(draft)

    def _forget_bytecode(self, draft: Draft) -> None:
        for folder in {(self._tree.root / path).parent for path in draft.paths}:
            if is_direct(compiled := self._bytecode / folder.relative_to("/")):
                for file in compiled.glob("*.pyc"):
                    remove(file)

    def _cache_variables(self, caches: Path) -> dict[str, str]:
        return {
            "PYTHONPYCACHEPREFIX": str(self._bytecode),
            "MYPY_CACHE_DIR": str(caches / "mypy"),
            "RUFF_CACHE_DIR": str(caches / "ruff"),
            "COVERAGE_FILE": str(caches / "coverage"),
            "JAVA_TOOL_OPTIONS": f'-Djava.io.tmpdir="{caches}"',  # Java ignores TMPDIR, and /tmp may be closed
        }


def _put_back(root: Path, path: str, file: File | None) -> None:
    remove(root / path)
    if not file:
        writing.remove_emptied(root, [path], keep=())
        return
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(file.data)
    (root / path).chmod(file.mode)
