"""Copies of the user's files, for commands that run in the tree itself and might overwrite them."""

import filecmp
import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from residents.domain.wording import listed
from residents.sandbox.scratch import remove
from residents.sandbox.views.mirror import MAX_COPIED_FILE_BYTES
from residents.workspace.disk import status_of
from residents.workspace.snapshot import Stamp
from residents.workspace.tree import Tree

FORMAT = 1
_BACKED_UP_IN_GIT = ("config", "HEAD", "packed-refs", "hooks/*", "refs/heads/**/*")


class Backup:
    def __init__(self, folder: Path, state: Path, warn: Callable[[str], None]) -> None:
        self._copies = folder / "backup"
        self._running = folder / "running.json"
        self._rescued = state / "rescued"
        self._warn = warn
        self._stamps: dict[str, Stamp] = {}

    @contextmanager
    def guarding(self, tree: Tree, stop: Event) -> Generator[None]:
        git = [file for pattern in _BACKED_UP_IN_GIT for file in (tree.root / ".git").glob(pattern)]
        self._refresh(
            tree.root, [*tree.unignored(), *tree.ignored(), *(str(file.relative_to(tree.root)) for file in git)], stop
        )
        self._running.write_text(json.dumps({"format": FORMAT, "root": str(tree.root)}), encoding="ascii")
        try:
            yield
        finally:
            suspects = [path for path, stamp in self._stamps.items() if _stamp(tree.root, path) != stamp]
            self._rescue(tree.root, suspects)

    def salvage(self) -> None:
        """Rescues old versions from the folder of a process that was killed, perhaps in the middle of a command."""
        with suppress(FileNotFoundError, ValueError):
            running = json.loads(self._running.read_bytes())
            if running["format"] > FORMAT:
                raise OSError(f"{self._running} is of a newer version, which will sweep it.")
            copies = (Path(parent, name) for parent, _, names in os.walk(self._copies) for name in names)
            self._rescue(Path(running["root"]), [str(copy.relative_to(self._copies)) for copy in copies])

    def _refresh(self, root: Path, paths: Iterable[str], stop: Event) -> None:
        stamps = {path: stamp for path in paths if (stamp := _stamp(root, path))}
        for path, stamp in list(self._stamps.items()):
            if stamps.get(path) != stamp:
                remove(self._copies / path)
                del self._stamps[path]
                with suppress(OSError):
                    os.removedirs((self._copies / path).parent)  # a file may take an emptied folder's name
        for path in stamps.keys() - self._stamps.keys():
            if stop.is_set():
                raise InterruptedError
            (self._copies / path).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError, PermissionError):
                shutil.copy2(root / path, self._copies / path)
                self._stamps[path] = stamps[path]

    def _rescue(self, root: Path, suspects: Iterable[str]) -> None:
        """Saves the old versions of changed files. Nothing is restored, since the user may have made the change."""
        changed = sorted(path for path in suspects if not _are_equal(root / path, self._copies / path))
        if changed:
            self._rescued.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self._rescued))
            for path in changed:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._copies / path, folder / path)
            self._warn(
                f"While a command ran in {root}, this changed: {listed(changed)}. The old bytes are in {folder}."
            )
        self._running.unlink()


def _stamp(root: Path, path: str) -> Stamp | None:
    status = status_of(f"{root}/{path}")
    is_kept = status and stat.S_ISREG(status.st_mode) and status.st_size <= MAX_COPIED_FILE_BYTES
    return Stamp.of(status) if status and is_kept else None


def _are_equal(file: Path, copy: Path) -> bool:
    filecmp.clear_cache()  # it remembers by size and time
    with suppress(OSError):
        return filecmp.cmp(file, copy, shallow=False)
    return False
