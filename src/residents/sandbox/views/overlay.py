"""The draft as an overlay's upper layer. Each command gets a new one, so no build of one draft meets another."""

import os
import stat
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

import psutil

from residents.domain.errors import SetupError
from residents.sandbox.mounts import Mount
from residents.sandbox.scratch import Scratch
from residents.sandbox.views.staging import Staging, stage
from residents.sandbox.views.view import GIT_ABOVE_A_MOUNT, ViewSetup
from residents.sandbox.writes import Touched, entries_under
from residents.workspace.disk import folders_above
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


class Overlay:
    protection = "Commands run on an overlay of your files and cannot change them"
    gaps: tuple[str, ...] = ()

    def __init__(self, tree: Tree, scratch: Scratch) -> None:
        self._tree = tree
        self._scratch = scratch
        if reason := self._obstacle():
            raise SetupError(reason)

    @contextmanager
    def show(self, draft: Draft, stop: Event) -> Generator[ViewSetup]:
        with self._scratch.fresh() as layer:
            (layer / "work").mkdir()
            self._fill(layer / "upper", stage(self._tree, draft))
            touched = partial(self._touched, layer / "upper", draft)
            yield ViewSetup([Mount("overlay", self._tree.root, layer)], GIT_ABOVE_A_MOUNT, lambda: touched)

    def _touched(self, upper: Path, draft: Draft) -> Touched:
        found: dict[str, Path | None] = {path: None for path, change in draft.changes.items() if change.after}
        covering: set[str] = set()  # nothing of the tree shows at or under these
        for path, entry in entries_under(upper):
            if not entry.is_dir(follow_symlinks=False):
                covering.add(path)
                found[path] = None if stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode) else Path(entry.path)
            elif _is_opaque(entry.path):
                covering.add(path)
        gone = (path for path in self._tree.unignored() if not covering.isdisjoint([*folders_above(path), path]))
        return dict.fromkeys(gone) | found

    def _fill(self, upper: Path, staging: Staging) -> None:
        gone = staging.removed | staging.emptied
        # Nothing needs hiding where a new file or folder has taken its name.
        taken = {*staging.written, *(folder for path in staging.written for folder in path.parents)}
        whiteouts = [path for path in gone - taken if gone.isdisjoint(path.parents)]
        for folder in sorted({Path(), *(folder for path in (*staging.written, *whiteouts) for folder in path.parents)}):
            (upper / folder).mkdir()
            if (below := self._tree.root / folder).is_dir():
                (upper / folder).chmod(below.stat().st_mode | stat.S_IRWXU)
        staging.write_into(upper)
        for path in whiteouts:
            _white_out(upper / path)

    def _obstacle(self) -> str:
        root = self._tree.root
        if sys.platform != "linux":
            return "Only Linux has overlays."
        if root in self._scratch.folder.parents:
            return "The state folder lies inside the tree."
        for partition in psutil.disk_partitions(all=True):
            if root in Path(partition.mountpoint).parents:
                return f"Another file system is mounted inside the tree, on {partition.mountpoint}."
        with self._scratch.fresh() as trial:
            try:
                os.setxattr(trial, "user.trial", b"y")
                _white_out(trial / "whiteout")
            except OSError as error:
                return f"The state folder's file system cannot hold an overlay's upper layer ({error.strerror})."
        if self._tree.snapshot().has_foreign_owner:
            return "The tree has files of another owner or group, which cannot be written through an overlay."
        return ""


def _is_opaque(folder: str) -> bool:
    """Whether a command removed this folder and made it again, which hides the one below it."""
    with suppress(OSError):
        return any(
            os.getxattr(folder, name) == b"y" for name in os.listxattr(folder) if name.endswith("overlay.opaque")
        )
    return False


def _white_out(path: Path) -> None:
    os.mknod(path, stat.S_IFCHR, os.makedev(0, 0))
