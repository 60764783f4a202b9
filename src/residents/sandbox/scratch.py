"""Temporary folders. Those that a killed process leaves behind are removed by the next one."""

import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "residents-"


class Scratch:
    """One sandbox's folder. It stays locked while in use, so an unlocked one is known to be abandoned."""

    def __init__(self, parent: Path, salvage: Callable[[Path], None]) -> None:
        """Sweeps what killed processes left in `parent`, after showing each such folder to `salvage`."""
        parent.mkdir(parents=True, exist_ok=True)
        with FileLock(parent / "sweep.lock"):
            for folder in parent.glob(f"{_PREFIX}*"):
                with suppress(Timeout, OSError), _lock(folder):
                    salvage(folder)
                    _discard(folder)
            self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
            lock = _lock(self.folder)
            lock.acquire()
        self.close = weakref.finalize(self, _close, self.folder, lock, os.getpid())

    @contextmanager
    def fresh(self) -> Generator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        try:
            yield folder
        finally:
            remove(folder)

    @contextmanager
    def temporary(self) -> Generator[Path]:
        """An empty TMPDIR. It lies apart because the path of a socket must fit in about 100 bytes."""
        folder = _temporary_of(self.folder)
        remove(folder)
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            remove(folder)


def remove(path: Path) -> None:
    """Remove a file or a folder, whatever modes a command gave it. Links are not followed."""
    with suppress(OSError):
        if not stat.S_ISDIR(path.lstat().st_mode):
            path.unlink()
            return
        shutil.rmtree(path, ignore_errors=True)
        path.chmod(0o700)
        for entry in path.iterdir():
            remove(entry)
        path.rmdir()


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock", timeout=0, thread_local=False)


def _temporary_of(folder: Path) -> Path:
    return Path("/tmp" if os.access("/tmp", os.W_OK) else tempfile.gettempdir()).resolve() / folder.name


def _discard(folder: Path) -> None:
    remove(_temporary_of(folder))
    remove(folder)


def _close(folder: Path, lock: FileLock, owner: int) -> None:
    if os.getpid() == owner:  # not a fork of the owner
        _discard(folder)
        lock.release()
