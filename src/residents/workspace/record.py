"""What the journal keeps on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from residents.domain.errors import SetupError, refuse_newer
from residents.episode.events import StoredChange
from residents.episode.objects import write_whole

FORMAT = 1
HISTORY = "history.json"

Action = Literal["apply", "undo", "redo", "loan"]


@dataclass(frozen=True)
class JournalEntry:
    """A change as it was made. `folders` are its parent folders that existed before, with their modes."""

    run: str
    changes: tuple[StoredChange, ...]
    folders: dict[str, int]

    @property
    def paths(self) -> list[str]:
        return [change.path for change in self.changes]


@dataclass(frozen=True)
class WriteIntent:
    """`folders` must exist afterwards, even if empty. `token` names the temporary files."""

    action: Action
    entry: JournalEntry
    folders: dict[str, int]
    token: str


@dataclass(frozen=True)
class JournalRecord:
    """A planned write, and the history as it will be afterwards. Renaming this file commits it, even on a full disk."""

    done: tuple[JournalEntry, ...] = ()
    undone: tuple[JournalEntry, ...] = ()
    intent: WriteIntent | None = None
    format: int = FORMAT

    @staticmethod
    def load(path: Path) -> "JournalRecord":
        try:
            fields = json.loads(path.read_bytes())
            refuse_newer(f"The journal {path}", fields["format"], FORMAT)
            return _ADAPTER.validate_python(fields)
        except FileNotFoundError:
            return JournalRecord()
        except (OSError, ValueError, LookupError, TypeError) as error:
            remedy = "Restore it from a backup, or delete it to continue without what it recorded."
            raise SetupError(f"The journal {path} is damaged or cannot be read.", remedy) from error

    def save(self, path: Path) -> None:
        write_whole(path, json.dumps(_ADAPTER.dump_python(self)).encode())

    def digests(self) -> set[str]:
        changes = (change for entry in self.done + self.undone for change in entry.changes)
        return {file.digest for change in changes for file in (change.before, change.after) if file}


_ADAPTER = TypeAdapter(JournalRecord)
