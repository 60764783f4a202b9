"""One repository, and what is stored about it outside it."""

import os
import secrets
import shutil
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from residents.app.place import Place
from residents.domain.errors import SetupError
from residents.episode.log import EventLog, Listener
from residents.episode.objects import write_whole
from residents.episode.secrets import Secrets, secrets_in_environment
from residents.library.memory.store import MemoryStore
from residents.library.shelves import Library
from residents.workspace.document import NotTextError, text_of
from residents.workspace.journal import Journal


class Project(Place):
    def __init__(self, root: Path) -> None:
        """Opening a project also mends whatever a killed process left in its tree."""
        super().__init__(root)
        self.journal = Journal(self.tree.root, self.folder / "journal")
        self.notes = self.journal.recover()  # for the user

    @cached_property
    def secrets(self) -> Secrets:
        salt = self.folder / "salt"
        if not salt.exists():
            write_whole(salt, secrets.token_bytes(16))
        return Secrets([*secrets_in_environment(os.environ), *self.tree.secret_values()], salt.read_bytes())

    @cached_property
    def library(self) -> Library:
        return Library(self.tree.root, self.home, self.folder)

    @property
    def memory(self) -> MemoryStore:
        return MemoryStore(self.folder)

    def text_of(self, path: str) -> str:
        """As it is on disk now. Empty for a file that is missing, or is not text."""
        with suppress(NotTextError):
            return text_of(path, self.tree.peek(path))
        return ""

    def log(self, run: str, *listeners: Listener) -> EventLog:
        return EventLog(self.folder / "runs" / run, self.secrets, listeners)

    def lock(self, run: str) -> FileLock:
        """Held while the run is going."""
        return FileLock(self.folder / "runs" / run / "lock", timeout=0)

    @staticmethod
    def new_run() -> str:
        return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def runs(self) -> list[str]:
        """The least recently active first."""
        logs = sorted(self.folder.glob("runs/*/events.jsonl"), key=lambda log: log.stat().st_mtime_ns)
        return [log.parent.name for log in logs]

    def find_run(self, name: str | None) -> str:
        """By its id or an end of it; with none, the latest."""
        runs = self.runs()
        if not runs:
            raise SetupError(f"There has been no run in {self.tree.root}.", "Name the right folder with --repo.")
        found = [run for run in runs if run.startswith(name) or run.endswith(name)] if name else runs[-1:]
        if len(found) != 1:
            raise SetupError(
                f"{name!r} names {'several runs' if found else 'no run'} here.", f"The latest is {runs[-1]}."
            )
        return found[0]

    def keep_under(self, megabytes: int) -> None:
        """Drop the oldest runs. The latest stays, and so does the journal, which is all that undo needs."""
        sizes = {run: _size_of(self.folder / "runs" / run) for run in self.runs()}
        for run in list(sizes)[:-1]:
            if sum(sizes.values()) <= megabytes * 2**20:
                return
            with suppress(Timeout), self.lock(run):
                shutil.rmtree(self.folder / "runs" / run, ignore_errors=True)
                del sizes[run]


def _size_of(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.rglob("*"))
    return 0
