"""The only code that writes the user's files. Every write can be undone, and is recovered after a crash."""

import secrets
import signal
import stat
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from residents.domain.errors import ConflictError, SetupError
from residents.domain.wording import listed
from residents.episode.objects import ObjectStore
from residents.workspace.disk import folders_above, holds, stands, status_of
from residents.workspace.draft import Change, Draft, File
from residents.workspace.record import HISTORY, Action, JournalEntry, JournalRecord, WriteIntent
from residents.workspace.transaction import STAGING, Transaction, is_blocked, open_phase
from residents.workspace.writing import sync_folders

MAX_HISTORY = 100
_LOCK_WAIT_SECONDS = 2.0
_ADOPT_WAIT_SECONDS = 60.0


class Journal:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root.resolve()
        self._folder = folder
        self._objects = ObjectStore(folder / "objects")
        self._finished: WriteIntent | None = None  # a killed process's write that `_recover` has just completed

    def recover(self) -> list[str]:
        """Finish or take back what a killed process left, and say what was done."""
        if open_phase(self._folder):
            with _explained(), suppress(Timeout), self._lock(wait=0):  # Whoever holds the lock is alive.
                return self._recover()
        return []

    def apply(self, draft: Draft, run: str) -> None:
        if draft:
            with self._as_only_writer():
                self._write("apply", run, draft, folders={})

    def adopt(self, change: Draft, run: str, folders: dict[str, int]) -> None:
        """Record another program's change, so that it can be undone. `folders` are as in `JournalEntry`."""
        if change:
            with self._as_only_writer(_ADOPT_WAIT_SECONDS), _explained():
                intent = WriteIntent("apply", JournalEntry(run, change.store(self._objects), folders), {}, "")
                sync_folders([self._objects.folder])
                _history_after(self._history(), intent).save(self._folder / HISTORY)
                self._collect_garbage()

    def undo(self) -> JournalEntry:
        with self._as_only_writer():
            if entry := self._was_just_finished("undo"):
                return entry
            if not (done := self._history().done):
                raise ConflictError("There is nothing to undo.", "No run is currently applied in this folder.")
            return self._reverse("undo", done[-1])

    def redo(self) -> JournalEntry:
        with self._as_only_writer():
            if entry := self._was_just_finished("redo"):
                return entry
            if not (undone := self._history().undone):
                raise ConflictError("There is nothing to redo.", "Nothing was undone here since the last apply.")
            return self._reverse("redo", undone[-1])

    def applied(self, run: str) -> list[str]:
        """The paths that this run changed, except those undone since, by `undo` or by hand."""
        drafts = [Draft.load(entry.changes, self._objects) for entry in self._history().done if entry.run == run]
        return sorted({path for draft in drafts for path in self._still_applied(draft).paths})

    @property
    def last(self) -> JournalEntry | None:
        """What `undo` would take back."""
        return next(reversed(self._history().done), None)

    @property
    def last_undone(self) -> JournalEntry | None:
        """What `redo` would restore."""
        return next(reversed(self._history().undone), None)

    def runs(self) -> set[str]:
        """Those that `undo` can take back."""
        return {entry.run for entry in self._history().done}

    def was_undone(self, run: str) -> bool:
        return any(entry.run == run for entry in self._history().undone)

    @contextmanager
    def lend(self, draft: Draft) -> Generator[None]:
        """Write the draft to the tree, so that checks can run in place, and revert it when the block ends."""
        with self._as_only_writer():
            try:
                if draft:
                    self._write("loan", "", draft, folders={})
                yield
            finally:
                self._take_back()

    def _was_just_finished(self, action: Action) -> JournalEntry | None:
        """A user who repeats a killed `undo` or `redo` wants that one finished, not a second one as well."""
        finished, self._finished = self._finished, None
        return finished.entry if finished and finished.action == action else None

    def _reverse(self, action: Action, entry: JournalEntry) -> JournalEntry:
        draft = self._still_applied(Draft.load(entry.changes, self._objects))
        self._write(action, entry.run, draft.reversed(), entry.folders)
        return entry

    def _still_applied(self, draft: Draft) -> Draft:
        """The draft without the files that the user has reverted by hand."""
        return draft.only(path for path, change in draft.changes.items() if stands(self._root / path, change))

    def _write(self, action: Action, run: str, draft: Draft, folders: dict[str, int]) -> None:
        draft, self._finished = self._checked(draft, action), None
        with _explained():
            try:
                entry = JournalEntry(run, draft.store(self._objects), self._folders_around(draft))
                intent = WriteIntent(action, entry, folders, secrets.token_hex(4))
                _history_after(self._history(), intent).save(self._folder / STAGING)
                sync_folders([self._objects.folder, self._folder])
                transaction = Transaction(self._root, self._folder, intent, draft)
                transaction.stage()
                transaction.write()
                if action != "loan":
                    transaction.finish()
                    self._collect_garbage()
            except BaseException:
                self._take_back()
                raise

    def _checked(self, draft: Draft, action: Action) -> Draft:
        """The draft, with the modes that are on disk now, if the tree is as it expects."""
        if foreign := [path for path in draft.paths if {"", ".", "..", ".git"} & set(path.lower().split("/"))]:
            raise ConflictError(f"{listed(foreign)} is not a path inside the project.", "Nothing was written.")
        changed = [
            path
            for path in draft.paths
            if not holds(self._root / path, draft.changes[path].before) or is_blocked(self._root, path, draft)
        ]
        if changed:
            since = "read" if action in ("apply", "loan") else "wrote"
            remedy = (
                "Run again on the files as they are now." if since == "read" else "Revert those edits, then try again."
            )
            raise ConflictError(f"Nothing was written: {listed(changed)} changed since Residents {since} it.", remedy)
        changes = [(path, draft.changes[path]) for path in draft.paths]
        return Draft({path: self._with_present_mode(path, c) for path, c in changes if c.before != c.after})

    def _with_present_mode(self, path: str, change: Change) -> Change:
        """So that a file that is removed comes back with the mode that it was given by hand."""
        if change.before and not change.after and (status := status_of(self._root / path)):
            return replace(change, before=File(change.before.data, stat.S_IMODE(status.st_mode)))
        return change

    def _folders_around(self, draft: Draft) -> dict[str, int]:
        folders = {name: self._root / name for path in draft.paths for name in folders_above(path)}
        return {name: stat.S_IMODE(folder.stat().st_mode) for name, folder in folders.items() if folder.is_dir()}

    def _take_back(self) -> None:
        with _uninterrupted(), _explained():
            transaction = self._open_transaction()
            notes = transaction.take_back() if transaction else []
            self._collect_garbage()
        if notes:
            raise ConflictError(" ".join(notes), "Check those files, and remove by hand what you do not want.")

    def _recover(self) -> list[str]:
        if not (transaction := self._open_transaction()):
            return []
        action, entry = transaction.intent.action, transaction.intent.entry
        what = "the draft that an interrupted check was testing"
        with _uninterrupted():
            if action != "loan":
                what = f"the interrupted {action} of run {entry.run}"
                with suppress(ConflictError, OSError):
                    if transaction.resume():
                        self._finished = transaction.intent
                        return [f"Finished {what}: {listed(entry.paths)}."]
            return [f"Took back {what}: {listed(entry.paths)}.", *transaction.take_back()]

    def _open_transaction(self) -> Transaction | None:
        phase = open_phase(self._folder)
        if not phase or not (intent := JournalRecord.load(self._folder / phase).intent):
            return None
        return Transaction(self._root, self._folder, intent, Draft.load(intent.entry.changes, self._objects))

    def _history(self) -> JournalRecord:
        return JournalRecord.load(self._folder / HISTORY)

    def _collect_garbage(self) -> None:
        needed = self._history().digests()
        for stored in [*self._objects.folder.glob("*"), *self._folder.glob("*.partial")]:
            if stored.name not in needed:
                with suppress(OSError):
                    stored.unlink()

    @contextmanager
    def _as_only_writer(self, wait: float = _LOCK_WAIT_SECONDS) -> Generator[None]:
        with _explained():
            lock = self._lock(wait)
            try:
                lock.acquire()
            except Timeout:
                cause = f"Another Residents process is writing to {self._root}."
                raise ConflictError(cause, "Wait until it ends, then try again.") from None
        try:
            with _explained():
                _, *notes = self._recover() or [""]
            if notes:
                raise ConflictError(" ".join(notes), "Look at those files, then try again.")
            yield
        finally:
            lock.release()

    def _lock(self, wait: float) -> FileLock:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder / "lock", timeout=wait, thread_local=False)


def _history_after(history: JournalRecord, intent: WriteIntent) -> JournalRecord:
    done, undone = history.done, history.undone
    match intent.action:
        case "apply":
            return JournalRecord((*done, intent.entry)[-MAX_HISTORY:], (), intent)
        case "undo":
            return JournalRecord(done[:-1], (*undone, intent.entry), intent)
        case "redo":
            return JournalRecord((*done, intent.entry), undone[:-1], intent)
        case "loan":
            return JournalRecord(intent=intent)


@contextmanager
def _explained() -> Generator[None]:
    try:
        yield
    except OSError as error:
        where = f" in {Path(error.filename).parent}" if isinstance(error.filename, str) else ""
        remedy = "Free some space or fix the permissions, then try again. Nothing is lost."
        raise SetupError(f"A file{where} could not be written: {error.strerror}.", remedy) from error


@contextmanager
def _uninterrupted() -> Generator[None]:
    """Delays Ctrl-C until the block ends, so that the tree is not left half written."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)
