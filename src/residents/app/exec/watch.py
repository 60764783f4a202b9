"""What a command does to the tree, from a checkpoint before it to an entry in the journal after it."""

import os
import stat
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from residents.app.project import Project
from residents.workspace.checkpoints import LARGEST_FILE
from residents.workspace.disk import folders_above, status_of
from residents.workspace.draft import Draft
from residents.workspace.ignore import OUTPUT_SUFFIXES, is_junk
from residents.workspace.snapshot import Stamp

_MOST_ENTRIES_OF_A_FOLDER = 2_000
_STATE_OF_GIT = ("HEAD", "logs/HEAD", "config", "packed-refs", "refs", "hooks")


class Watch:
    def __init__(self, project: Project, run: str, name: str) -> None:
        self._project, self._run = project, run
        tree = project.tree
        self.checkpoint = project.checkpoints.create(name, run)
        self._before = tree.snapshot()
        self._folders = {folder: status for folder in tree.folders() if (status := status_of(tree.root / folder))}
        self._ignored = self._ignored_stamps()

    def end(self) -> tuple[Draft, list[str]]:
        """The change, which `undo` can take back from now on; and what else was changed."""
        project, stamps = self._project, self._before.stamps
        modes = {path: stat.S_IMODE(stamp.mode) for path, stamp in stamps.items()}
        change, _ = project.checkpoints.changes_since(self.checkpoint, modes)
        around = {name for path in change.paths for name in folders_above(path)} & self._folders.keys()
        project.journal.adopt(change, self._run, {name: stat.S_IMODE(self._folders[name].st_mode) for name in around})
        project.checkpoints.close(self.checkpoint)
        now, ignored = project.tree.snapshot().stamps, self._ignored_stamps(self._ignored)
        # A file that was only touched has a new stamp too, so only one that no checkpoint holds is told of.
        touched = {path for path, _ in now.items() ^ stamps.items() if not _is_covered(stamps.get(path), now.get(path))}
        others = {name for name in ignored if ignored[name] != self._ignored.get(name, [])}
        others -= {name for name in others if name in change.changes or name in stamps or name in self._folders}
        return change, sorted(touched | others)

    def _ignored_stamps(self, known: Iterable[str] = ()) -> dict[str, list[tuple[str, Stamp]]]:
        """Of the files that no checkpoint holds: git's own, and those that are or were ignored, except caches."""
        tree = self._project.tree
        places = {name: [tree.root / name] for name in [*known, *tree.ignored()] if not _is_cache(name)}
        places[".git"] = [
            folder / name for folder in tree.git_folders or [tree.root / ".git"] for name in _STATE_OF_GIT
        ]
        return {name: [stamp for path in paths for stamp in _stamps_in(path)] for name, paths in places.items()}


def may_affect_checks(name: str) -> bool:
    """For a changed file that no checkpoint covers. Logs and tools' hidden files are assumed not to."""
    is_of_a_tool = name.startswith(".") and not name.startswith((".venv", ".env", ".tox"))
    return not is_of_a_tool and not name.endswith(OUTPUT_SUFFIXES)


def _is_covered(*stamps: Stamp | None) -> bool:
    return all(stat.S_ISREG(stamp.mode) and stamp.size <= LARGEST_FILE for stamp in stamps if stamp)


def _is_cache(name: str) -> bool:
    return is_junk(name) or (is_junk(f"{name}/") and "cache" in name.rpartition("/")[2])


def _stamps_in(place: Path) -> list[tuple[str, Stamp]]:
    inside = (f"{folder}/{name}" for folder, folders, files in os.walk(place) for name in sorted([*folders, *files]))
    paths = [str(place), *islice(inside, 0 if place.is_symlink() else _MOST_ENTRIES_OF_A_FOLDER)]
    statuses = ((path, status_of(path)) for path in paths if "__pycache__" not in path)
    return [(path, Stamp.of(status)) for path, status in statuses if status]
