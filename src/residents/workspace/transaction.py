"""Writing several files as one, whenever the process may die.

The name of the record tells the phase:

    staging.json     temporary files may exist, and the tree is as before
    writing.json     every path has a temporary file until it has been written
    reverting.json   what was written is being taken back
    history.json     all is written
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from residents.domain.errors import ConflictError
from residents.episode.objects import write_whole
from residents.workspace import writing
from residents.workspace.diffs import merge
from residents.workspace.disk import folders_above, holds, is_direct, read_file, stands, status_of
from residents.workspace.draft import Change, Draft, File
from residents.workspace.errors import NotTextError
from residents.workspace.ignore import STAGED_PREFIX
from residents.workspace.record import HISTORY, WriteIntent

STAGING, WRITING, REVERTING = "staging.json", "writing.json", "reverting.json"


def open_phase(folder: Path) -> str | None:
    return next((name for name in (STAGING, WRITING, REVERTING) if (folder / name).exists()), None)


class Transaction:
    def __init__(self, root: Path, folder: Path, intent: WriteIntent, draft: Draft) -> None:
        self.intent = intent
        self._root = root
        self._folder = folder
        self._changes = draft.changes
        self._staged = {path: self._staging_place(path, number) for number, path in enumerate(draft.paths)}

    def stage(self) -> None:
        """Take all the space that is needed, so that a full disk fails here."""
        for path, staged in self._staged.items():
            after = self._changes[path].after
            writing.stage(staged, after.data if after else b"", self._root / path)
        writing.sync_folders(staged.parent for staged in self._staged.values())
        self._enter(WRITING)

    def write(self, written: Collection[str] = ()) -> None:
        """Removals go first, since a folder and a file may be trading places."""
        gone = [path for path, change in self._changes.items() if not change.after]
        for path in gone:
            if path not in written and not holds(self._root / path, None):
                self._expect(path)
                (self._root / path).unlink()
            writing.discard(self._staged[path])
        writing.remove_emptied(self._root, gone, keep=self.intent.folders.keys() | self._needed_folders())
        for path, change in self._changes.items():
            if change.after and path not in written:
                self._expect(path)
                writing.make_folders(self._root, path, self.intent.folders)
                writing.install(self._staged[path], self._root / path, change)
        self._settle()

    def finish(self) -> None:
        self._enter(HISTORY)

    def resume(self) -> bool:
        """Finish, if what remains is still as expected and nothing that was written has been put back by hand."""
        if open_phase(self._folder) != WRITING:
            return False
        written = set(filter(self._is_written, self._changes))
        for path, change in self._changes.items():
            if not (stands(self._root / path, change) if path in written else holds(self._root / path, change.before)):
                return False
        self.write(written)
        self.finish()
        return True

    def take_back(self) -> list[str]:
        """Safe at any point, and safe to repeat. Returns a note for each hand-edited file that it cannot revert."""
        notes: list[str] = []
        if open_phase(self._folder) in (WRITING, REVERTING):
            self._enter(REVERTING)
            made = [path for path, change in self._changes.items() if not change.before]
            notes += [self._left_alone(path) for path in made if not self._revert(path)]
            writing.remove_emptied(self._root, made, keep=self.intent.entry.folders)
            notes += [self._left_alone(path) for path in self._changes if path not in made and not self._revert(path)]
            self._settle()
            self._enter(STAGING)
        for staged in self._staged.values():
            writing.discard(staged)
            writing.discard(_spare(staged))
        (self._folder / STAGING).unlink(missing_ok=True)
        return notes

    def _revert(self, path: str) -> bool:
        target, change = self._root / path, self._changes[path]
        if not self._is_written(path) or not stands(target, change):
            return True
        ours = holds(target, change.after) and not is_blocked(self._root, path, Draft())
        if change.before is None:
            if ours:
                target.unlink()
            return ours
        found = change.after if ours else _readable(target)
        data = change.before.data if ours else _without_change(change, found)
        if data is None:
            return False
        spare = _spare(self._staged[path])
        writing.make_folders(self._root, path, self.intent.entry.folders)
        writing.stage(spare, data, target)
        if unchanged := holds(target, found):
            writing.install(spare, target, Change(change.after, change.before))
        return unchanged

    def _left_alone(self, path: str) -> str:
        note = f"{path} was edited while it held a change by Residents, so it now has both changes."
        if not (before := self._changes[path].before):
            return f"{note} It did not exist before."
        saved = self._folder / "rescued" / self.intent.token / path
        write_whole(saved, before.data)
        return f"{note} Its original is saved as {saved}."

    def _is_written(self, path: str) -> bool:
        is_removed = not self._changes[path].after and holds(self._root / path, None)
        return is_removed or not status_of(self._staged[path])

    def _expect(self, path: str) -> None:
        if not holds(self._root / path, self._changes[path].before):
            raise ConflictError(
                f"{path} was edited just before Residents wrote it, so nothing was changed.", "Run again."
            )

    def _needed_folders(self) -> set[str]:
        return {name for path, change in self._changes.items() if change.after for name in folders_above(path)}

    def _settle(self) -> None:
        for path in self._changes:
            writing.forget_compiled(self._root / path)
        writing.sync_folders(self._root / name for path in self._changes for name in ["", *folders_above(path)])

    def _staging_place(self, path: str, number: int) -> Path:
        """Beside the target, or in the nearest folder above it that exists: a rename cannot cross file systems."""
        standing = ["", *(name for name in folders_above(path) if name in self.intent.entry.folders)]
        return self._root / standing[-1] / f"{STAGED_PREFIX}{self.intent.token}-{number}"

    def _enter(self, phase: str) -> None:
        (self._folder / (open_phase(self._folder) or phase)).replace(self._folder / phase)
        writing.sync_folders([self._folder])


def is_blocked(root: Path, path: str, draft: Draft) -> bool:
    """A file stands where the path needs a folder, or a folder in its place, and the draft does not remove it."""
    above = (root / name for name in folders_above(path) if name not in draft.changes)
    if any(status_of(folder) and not folder.is_dir() for folder in above):
        return True
    if not (root / path).is_dir():
        return False
    removed = [other for other, change in draft.changes.items() if not change.after]
    going = {root / name for other in removed for name in [*folders_above(other), other]}
    inside = (entry for entry in (root / path).rglob("*") if "__pycache__" not in entry.relative_to(root).parts)
    return root / path not in going or not going.issuperset(inside)


def _spare(staged: Path) -> Path:
    return staged.with_name(f"{staged.name}-old")


def _readable(target: Path) -> File | None:
    with suppress(NotTextError):
        return read_file(target) if is_direct(target) else None
    return None


def _without_change(change: Change, found: File | None) -> bytes | None:
    """The hand edit alone, if it can be told apart from the change."""
    if not (change.before and change.after and found) or b"\0" in found.data:
        return None
    return merge(change.after.data, found.data, change.before.data)
