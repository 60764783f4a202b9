"""One repository, and what is stored about it outside it."""

import os
import secrets
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from residents.app.place import Place
from residents.domain.errors import SetupError
from residents.episode.log import EventLog, Listener
from residents.episode.objects import write_whole
from residents.episode.secrets import Secrets, secrets_in_environment
from residents.library.library import Library
from residents.library.memory.store import MemoryStore
from residents.workspace.checkpoints import Checkpoints
from residents.workspace.disk import status_of
from residents.workspace.document import NotTextError, text_of
from residents.workspace.journal import Journal

if TYPE_CHECKING:
    from residents.models.opening import OpenModels
    from residents.verify.baseline_cache import BaselineCache


@dataclass
class Warm:
    """What a conversation keeps between its runs, so that each starts quickly."""

    models: "OpenModels"
    baseline: "BaselineCache | None" = None  # that of the latest run
    patience: float = 5  # seconds that the reading of a task waits for the baseline


class Project(Place):
    def __init__(self, root: Path, warm: Warm | None = None) -> None:
        """Opening a project also fixes whatever a killed process left in its tree."""
        super().__init__(root)
        self.warm = warm
        self.journal = Journal(self.tree.root, self.folder / "journal")
        self.checkpoints = Checkpoints(self.tree, self.folder / "journal" / "checkpoints")
        self.scratch = self.folder / "scratch"
        self.is_copy = False  # its tree is a copy of the user's, made for a review
        self.notes = self.journal.recover()  # for the user

    @cached_property
    def secrets(self) -> Secrets:
        salt = self.folder / "salt"
        if not salt.exists():
            write_whole(salt, secrets.token_bytes(16))
        return Secrets([*secrets_in_environment(os.environ), *self.tree.secret_values()], salt.read_bytes())

    def mask_variables(self, names: Iterable[str | None]) -> None:
        self.secrets.learn(os.environ.get(name, "") for name in names if name)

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

    @contextmanager
    def temporary_log(self, *listeners: Listener) -> Generator[EventLog]:
        """For work that is not a run: its events reach the listeners, and are then deleted."""
        with TemporaryDirectory(dir=self.folder) as folder:
            yield EventLog(Path(folder), self.secrets, listeners)

    def lock(self, run: str) -> FileLock:
        """Held while the run is going."""
        return FileLock(self.folder / "runs" / run / "lock", timeout=0)

    def is_going(self, run: str) -> bool:
        return _is_held(self.lock(run))

    @property
    def command_lock(self) -> FileLock:
        """Held while a command of `exec` may change the tree."""
        return FileLock(self.folder / "command.lock", timeout=0)

    @property
    def has_command_going(self) -> bool:
        return _is_held(self.command_lock)

    @staticmethod
    def new_run() -> str:
        return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"

    def runs(self) -> list[str]:
        """The least recently active first."""
        folder, times = f"{self.folder}/runs", list[tuple[int, str]]()
        for run in os.listdir(folder) if Path(folder).is_dir() else ():  # noqa: PTH208 (there may be thousands)
            if status := status_of(f"{folder}/{run}/events.jsonl"):
                times.append((status.st_mtime_ns, run))
        return [run for _, run in sorted(times)]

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


def _is_held(lock: FileLock) -> bool:
    with suppress(Timeout), lock:
        return False
    return True
