"""Keeping a project's stored state under a quota. Nothing that `undo` needs is ever deleted."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import Timeout

from residents.app.project import Project
from residents.sandbox.scratch import remove

_CACHES = ("baseline.json", "library-cache", "index.sqlite*")


@dataclass(frozen=True)
class Cleanup:
    removed: list[str]
    bytes_before: int
    bytes_after: int


def trim_runs(project: Project, megabytes: int) -> None:
    """After every run. It weighs the runs alone, so that a large index is not built again each time."""
    _remove_until_under(_old_runs(project), size_of(project.folder / "runs"), megabytes)


def collect_garbage(project: Project, megabytes: int, *, is_dry_run: bool = False) -> Cleanup:
    """What can be made again goes first."""
    spare = (item for kind in (_caches, _automatic_checkpoints, _old_runs) for item in kind(project))
    return _remove_until_under(spare, size_of(project.folder), megabytes, is_dry_run=is_dry_run)


def size_of(path: Path | str) -> int:
    with suppress(OSError):
        try:
            with os.scandir(path) as entries:
                return sum(
                    size_of(entry.path) if entry.is_dir(follow_symlinks=False) else _bytes(entry) for entry in entries
                )
        except NotADirectoryError:
            return os.lstat(path).st_size
    return 0


_Spare = tuple[str, int, Callable[[], object]]  # its name, its bytes, and what removes it


def _remove_until_under(spare: Iterator[_Spare], size: int, megabytes: int, *, is_dry_run: bool = False) -> Cleanup:
    removed, left = list[str](), size
    while left > megabytes * 2**20 and (item := next(spare, None)):
        name, weight, discard = item
        if not is_dry_run:
            discard()
        removed.append(name)
        left -= weight
    return Cleanup(removed, size, left)


def _old_runs(project: Project) -> Iterator[_Spare]:
    def discard(run: str) -> None:
        with suppress(Timeout), project.lock(run):
            remove(project.folder / "runs" / run)

    for run in project.runs()[:-1]:
        if not project.is_going(run):
            yield f"run {run}", size_of(project.folder / "runs" / run), partial(discard, run)


def _caches(project: Project) -> Iterator[_Spare]:
    if not any(map(project.is_going, project.runs()[-20:])):
        for pattern in _CACHES:
            if paths := list(project.folder.glob(pattern)):
                yield f"cache {pattern.rstrip('*')}", sum(map(size_of, paths)), partial(list, map(remove, paths))


def _automatic_checkpoints(project: Project) -> Iterator[_Spare]:
    if spent := project.checkpoints.automatic():
        yield (
            "checkpoints of exec",
            project.checkpoints.bytes_only_in(spent),
            partial(project.checkpoints.remove, spent),
        )


def _bytes(entry: os.DirEntry[str]) -> int:
    with suppress(OSError):
        return entry.stat(follow_symlinks=False).st_size
    return 0
