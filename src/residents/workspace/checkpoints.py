"""States of the tree to go back to. Each holds only the files that differ from a commit."""

import json
import secrets
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from residents.domain.errors import SetupError, refuse_newer
from residents.episode.events import StoredFile
from residents.episode.objects import ObjectStore, write_whole
from residents.workspace.disk import is_direct, read_file, status_of
from residents.workspace.draft import Change, Draft, File
from residents.workspace.errors import NotTextError
from residents.workspace.git_changes import GitChanges, changed_between, committed, is_among
from residents.workspace.secret_files import looks_secret
from residents.workspace.tree import Tree

FORMAT = 1
NOT_COVERED = (
    "ignored files (except secret files such as .env), links, files over 50 MB, empty folders, submodules and .git"
)
LARGEST_FILE = 50_000_000
_AUTOMATIC_KEPT = 20


@dataclass(frozen=True)
class Checkpoint:
    id: str
    name: str
    at: float
    commit: str
    files: dict[str, StoredFile | None]  # those that differ from the commit; None was missing
    left_out: tuple[str, ...]  # files and folders that it did not save, and so never removes
    run: str = ""  # set where `residents exec` made it
    is_open: bool = False  # what that command changed is not in the journal yet
    format: int = FORMAT


_ADAPTER = TypeAdapter(Checkpoint)


class Checkpoints:
    def __init__(self, tree: Tree, folder: Path) -> None:
        self._tree = tree
        self._folder = folder
        self._objects = ObjectStore(folder / "objects")

    def create(self, name: str = "", run: str = "") -> Checkpoint:
        with self._lock():
            now = GitChanges.of(self._tree.root, self._tree.repository)
            files, unreadable = self._read(_covered(now))
            stored = {
                path: file and StoredFile(self._objects.put(file.data), file.mode) for path, file in files.items()
            }
            left_out = tuple(sorted(now.ignored - files.keys() | unreadable))
            made = Checkpoint(secrets.token_hex(3), name, time.time(), now.commit, stored, left_out, run, bool(run))
            self._save(made)
        return made

    def all(self) -> list[Checkpoint]:
        """The oldest first."""
        return sorted(map(_load, self._folder.glob("*.json")), key=lambda checkpoint: checkpoint.at)

    def find(self, name: str | None) -> Checkpoint:
        """The latest with this id or name; with none, the latest that a person made or a cut-off command left."""
        found = [
            checkpoint
            for checkpoint in self.all()
            if (
                name in (checkpoint.id, checkpoint.name, checkpoint.run)
                if name
                else checkpoint.is_open or not checkpoint.run
            )
        ]
        if not found:
            cause = "You have made no checkpoint here." if not name else f"There is no checkpoint {name!r} here."
            raise SetupError(cause, "`residents checkpoint list` shows them, and `checkpoint create` makes one.")
        return found[-1]

    def changes_since(self, checkpoint: Checkpoint, modes: Mapping[str, int] | None = None) -> tuple[Draft, list[str]]:
        """The changes, and the paths that may have changed but cannot be restored. `modes` are the files' old modes."""
        repository, left_out = self._tree.repository, set(checkpoint.left_out)
        if checkpoint.commit and not repository:
            raise SetupError(
                f"The checkpoint needs git, and {self._tree.root} is no longer a repository.", "Restore .git."
            )
        now = GitChanges.of(self._tree.root, repository)
        paths = _covered(now)
        if repository and checkpoint.commit not in ("", now.commit):
            paths |= changed_between(repository, checkpoint.commit, now.commit)
        elif repository and now.commit and not checkpoint.commit:
            paths |= changed_between(repository, now.commit, "")
        paths -= checkpoint.files.keys()
        old = committed(repository, checkpoint.commit, paths) if repository and checkpoint.commit else {}
        paths = {path for path in paths if path not in left_out and (path in old or not is_among(path, left_out))}
        links = {path for path in paths if path in old and not old[path]}
        files, unreadable = self._read(paths - links | checkpoint.files.keys())
        changes: dict[str, Change] = {}
        # Where a link has taken a file's place, the file is gone.
        displaced = {path: None for path in unreadable if not is_direct(self._tree.root / path)}
        for path, after in (files | displaced).items():
            stored = checkpoint.files.get(path)
            before = File(self._objects.get(stored.digest), stored.mode) if stored else None
            if path not in checkpoint.files and (before := old.get(path)):
                before = File(before.data, (modes or {}).get(path) or _likely_mode(before, after))
            if before != after:
                changes[path] = Change(before, after)
        return _with_moves(changes), sorted(links | unreadable - changes.keys())

    def close(self, checkpoint: Checkpoint) -> None:
        with self._lock():
            self._save(replace(checkpoint, is_open=False))
        self.remove(self.automatic()[:-_AUTOMATIC_KEPT])

    def automatic(self) -> list[Checkpoint]:
        """Those that `exec` made, and whose changes are in the journal, so that `undo` does not need them."""
        return [checkpoint for checkpoint in self.all() if checkpoint.run and not checkpoint.is_open]

    def remove(self, checkpoints: list[Checkpoint]) -> None:
        if not checkpoints:
            return
        with self._lock():
            for checkpoint in checkpoints:
                (self._folder / f"{checkpoint.id}.json").unlink(missing_ok=True)
            needed = _digests(self.all())
            for stored in self._objects.folder.glob("*"):
                if stored.name not in needed:
                    stored.unlink()

    def bytes_only_in(self, checkpoints: list[Checkpoint]) -> int:
        others = _digests([checkpoint for checkpoint in self.all() if checkpoint not in checkpoints])
        statuses = (status_of(self._objects.folder / digest) for digest in _digests(checkpoints) - others)
        return sum(status.st_size for status in statuses if status)

    def _read(self, paths: set[str]) -> tuple[dict[str, File | None], set[str]]:
        """The files, with None for a missing one; and the paths that are links, too large or unreadable."""
        files: dict[str, File | None] = {}
        for path in paths:
            place = self._tree.root / path
            status = status_of(place)
            if is_direct(place) and (not status or stat.S_ISREG(status.st_mode) or _is_plain_folder(place)):
                with suppress(NotTextError):
                    files[path] = read_file(place, LARGEST_FILE)
        return files, paths - files.keys()

    def _save(self, checkpoint: Checkpoint) -> None:
        write_whole(self._folder / f"{checkpoint.id}.json", json.dumps(_ADAPTER.dump_python(checkpoint)).encode())

    def _lock(self) -> FileLock:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder / "lock")


def _digests(checkpoints: list[Checkpoint]) -> set[str]:
    return {file.digest for checkpoint in checkpoints for file in checkpoint.files.values() if file}


def _covered(now: GitChanges) -> set[str]:
    """Ignored files of secrets are included, since unlike other ignored files they cannot be rebuilt."""
    return now.paths | set(filter(looks_secret, now.ignored))


def _is_plain_folder(place: Path) -> bool:
    return place.is_dir() and not (place / ".git").exists()


def _likely_mode(before: File, after: File | None) -> int:
    """Git knows only whether a file may be executed."""
    if not after:
        return before.mode
    if bool(before.mode & 0o100) == bool(after.mode & 0o100):
        return after.mode
    return after.mode | (after.mode & 0o444) >> 2 if before.mode & 0o100 else after.mode & ~0o111


def _with_moves(changes: dict[str, Change]) -> Draft:
    gone = {change.before.data: path for path, change in sorted(changes.items()) if change.before and not change.after}
    for path, change in sorted(changes.items()):
        if change.after and change.after.data and not change.before and change.after.data in gone:
            changes[path] = replace(change, moved_from=gone.pop(change.after.data))
    return Draft(changes)


def _load(path: Path) -> Checkpoint:
    try:
        fields = json.loads(path.read_bytes())
        refuse_newer(f"The checkpoint {path}", fields["format"], FORMAT)
        return _ADAPTER.validate_python(fields)
    except (ValueError, LookupError, TypeError) as error:
        raise SetupError(f"The checkpoint {path} is damaged.", "Restore it from a backup, or delete it.") from error
