"""The draft in a copy of the tree. The copy is bound at the tree's own path, where editable installs look."""

import os
import shutil
import stat
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

from residents.sandbox.mounts import Mount, itself
from residents.sandbox.scratch import Scratch, remove
from residents.sandbox.views.staging import stage
from residents.sandbox.views.view import GIT_ABOVE_A_MOUNT, ViewSetup
from residents.sandbox.writes import Touched, entries_under
from residents.workspace.draft import Draft
from residents.workspace.snapshot import Stamp
from residents.workspace.tree import Tree

MAX_COPIED_FILE_BYTES = 50 << 20
MAX_IGNORED_FOLDER_BYTES = 200 << 20
MAX_IGNORED_FOLDER_FILES = 2_000
_BUILD_FOLDERS = {"target", "build", "dist", "out", "obj", ".next", ".gradle", ".mypy_cache", ".ruff_cache"}
_CACHES_AMONG_DEPENDENCIES = (".cache", ".vite", ".vite-temp", ".tmp")


class Mirror:
    protection = "Commands see the draft in a copy and cannot change your tree"
    gaps: tuple[str, ...] = ()

    def __init__(
        self, tree: Tree, scratch: Scratch, state: Path, *, is_aside: bool = False, place: Path | None = None
    ) -> None:
        """Where nothing can be bound, `is_aside` runs commands in the copy at its own path."""
        self._tree = tree
        self._is_aside = is_aside
        self._copy = place or scratch.folder / "mirror"
        self._stamps: dict[str, tuple[Stamp, Stamp]] = {}  # of an original and its copy, when they were last equal
        big = [tree.root / name for name in tree.ignored() if _is_big(tree.root / name)]
        self._left_out = {str(path) for path in (state, *big) if path == state or path.name in _BUILD_FOLDERS}
        self._bound_folders = {str(path) for path in big}

    @contextmanager
    def show(self, draft: Draft, stop: Event) -> Generator[ViewSetup]:
        root = self._tree.root
        bound = self._synchronise(str(root), str(self._copy), stop)
        staging = stage(self._tree, draft)
        replaced = {*staging.removed, *staging.emptied, *staging.written}
        for path in replaced:
            remove(self._copy / path)
        staging.write_into(self._copy)
        bound = [path for path in bound if path.relative_to(root) not in replaced]
        watch = partial(self._watch, {path.relative_to(root).as_posix() for path in bound})
        if self._is_aside:
            for path in bound:
                (self._copy / path.relative_to(root)).symlink_to(path)
            yield ViewSetup([itself("read", root), itself("write", self._copy)], {}, watch, self._copy)
            return
        caches = [cache for path in bound for name in _CACHES_AMONG_DEPENDENCIES if (cache := path / name).is_dir()]
        mounts = [*(itself("read", path) for path in bound), *(itself("hide", path) for path in caches)]
        yield ViewSetup([Mount("write", root, self._copy), *mounts], GIT_ABOVE_A_MOUNT, watch)

    def _watch(self, bound: set[str]) -> Callable[[], Touched]:
        def stamps() -> dict[str, Stamp]:
            files = (
                (path, entry) for path, entry in entries_under(self._copy) if not entry.is_dir(follow_symlinks=False)
            )
            return {path: Stamp.of(entry.stat(follow_symlinks=False)) for path, entry in files if path not in bound}

        def touched() -> Touched:
            after = stamps()
            return {path: self._copy / path if path in after else None for path, _ in before.items() ^ after.items()}

        before = stamps()
        return touched

    def _synchronise(self, source: str, copy: str, stop: Event) -> list[Path]:
        """Undo all that the last draft and command did, and follow the user's edits. Returns what is left to bind."""
        _make_folder(copy, os.stat(source).st_mode)  # noqa: PTH116 (paths as text are several times faster here)
        entries = {entry.name: entry for entry in _entries(source) if entry.path not in self._left_out}
        for extra in _entries(copy):
            if extra.name not in entries:
                remove(Path(extra.path))
        bound: list[Path] = []
        for name, entry in entries.items():
            if stop.is_set():
                raise InterruptedError
            with suppress(FileNotFoundError, PermissionError):  # gone meanwhile, or not ours to read
                if self._is_bound(entry):
                    remove(Path(copy, name))
                    bound.append(Path(entry.path))
                elif entry.is_dir(follow_symlinks=False):
                    bound += self._synchronise(entry.path, f"{copy}/{name}", stop)
                elif entry.is_symlink() or entry.is_file():
                    self._copy_file(entry, f"{copy}/{name}")
        return bound

    def _is_bound(self, entry: os.DirEntry[str]) -> bool:
        if entry.is_dir(follow_symlinks=False):
            return entry.name == ".git" or entry.path in self._bound_folders
        return entry.stat(follow_symlinks=False).st_size > MAX_COPIED_FILE_BYTES

    def _copy_file(self, entry: os.DirEntry[str], copy: str) -> None:
        original = Stamp.of(entry.stat(follow_symlinks=False))
        with suppress(FileNotFoundError):
            if (original, Stamp.of(os.lstat(copy))) == self._stamps.get(copy):
                return
            remove(Path(copy))
        shutil.copy2(entry.path, copy, follow_symlinks=False)
        self._stamps[copy] = original, Stamp.of(os.lstat(copy))


def _make_folder(path: str, mode: int) -> None:
    folder = Path(path)
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        folder.mkdir()
    folder.chmod(mode | stat.S_IRWXU)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return list(entries)


def _is_big(folder: Path) -> bool:
    """A venv always counts: nothing is built in one."""
    if folder.is_symlink():
        return False
    if os.access(folder / "pyvenv.cfg", os.F_OK):
        return True
    count = size = 0
    for parent, _, names in os.walk(folder):
        count += len(names)
        with suppress(OSError):
            size += sum(Path(parent, name).lstat().st_size for name in names)
        if count > MAX_IGNORED_FOLDER_FILES or size > MAX_IGNORED_FOLDER_BYTES:
            return True
    return False
