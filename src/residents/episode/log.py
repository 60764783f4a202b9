"""One append-only file of events for each run: the only record of it."""

import json
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter

from residents.domain.errors import SetupError, refuse_newer_record
from residents.domain.wording import first_line
from residents.episode.events import TAGS, Acted, Event, Finished, StoredChange, Working
from residents.episode.objects import ObjectStore, append_line, write_whole
from residents.episode.secrets import Secrets

FORMAT = 1
_INLINE_CHARACTERS = 2_000
_MASKED = "masked"
_TAG_OF = {kind: tag for tag, kind in TAGS.items()}

Listener = Callable[[Event], None]


class EventLog:
    def __init__(self, folder: Path, secrets: Secrets, listeners: Iterable[Listener] = ()) -> None:
        self.folder = folder
        self.objects = ObjectStore(folder / "objects")
        self._path = folder / "events.jsonl"
        self._secrets = secrets
        self._listeners = list(listeners)

    def record(self, event: Event) -> None:
        """Store the event with its secrets masked, and show it, masked too, to the listeners."""
        if isinstance(event, Acted | Finished):
            self._keep_secrets_of(event.changes if isinstance(event, Acted) else event.draft)
        if not isinstance(event, Working):
            fields = self._masked(_adapter(type(event)).dump_python(event))
            self._append(
                {
                    "format": FORMAT,
                    "type": _TAG_OF[type(event)],
                    "at": time.time(),
                    **self._with_large_fields_stored(fields),
                }
            )
            event = _adapter(type(event)).validate_python(fields)
        for listener in self._listeners:
            listener(event)

    def secrets_in_files(self) -> set[str]:
        """The secrets in the run's stored files, which must stay masked even after their variable or .env is gone."""
        names = _names_in(self.folder / _MASKED)
        return {self.objects.get(name).decode(errors="surrogateescape") for name in names}

    def _keep_secrets_of(self, changes: Iterable[StoredChange]) -> None:
        files = (self.objects.get(file.digest) for change in changes for file in (change.before, change.after) if file)
        found = {secret for data in files for secret in self._secrets.found_in(data.decode(errors="surrogateescape"))}
        if found:
            names = {self.objects.put(secret.encode(errors="surrogateescape")) for secret in found}
            write_whole(self.folder / _MASKED, "\n".join(sorted(names | _names_in(self.folder / _MASKED))).encode())

    def read(self) -> list[Event]:
        return [event for _, event in self.read_with_times()]

    def read_with_times(self) -> list[tuple[float, Event]]:
        events: list[tuple[float, Event]] = []
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            try:
                record = json.loads(line)
            except ValueError:
                continue  # torn by a crash or a full disk
            refuse_newer_record(f"Run {self.folder.name}", record, FORMAT)
            try:
                events.append((float(record["at"]), self._event_in(record)))
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                cause = f"The log of run {self.folder.name} is damaged: {first_line(line.decode(errors='replace'), 60)}"
                raise SetupError(cause, f"Remove that line from {self._path}.") from error
        return events

    def _event_in(self, record: dict[str, Any]) -> Event:
        stored = {name: json.loads(self.objects.get(digest)) for name, digest in record["stored"].items()}
        return _adapter(TAGS[record["type"]]).validate_python(record["fields"] | stored)

    def _masked(self, value: Any) -> Any:
        match value:
            case str():
                return self._secrets.mask(str(value))
            case dict():
                return {name: self._masked(item) for name, item in cast("dict[str, Any]", value).items()}
            case list() | tuple() | frozenset():
                return [self._masked(item) for item in cast("Iterable[Any]", value)]
            case _:
                return value

    def _with_large_fields_stored(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Move large fields to the object store, so that the log stays quick to scan."""
        texts = {name: json.dumps(value) for name, value in fields.items()}
        stored = {name: self.objects.put(t.encode()) for name, t in texts.items() if len(t) > _INLINE_CHARACTERS}
        return {"fields": {name: value for name, value in fields.items() if name not in stored}, "stored": stored}

    def _append(self, record: dict[str, Any]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        append_line(self._path, json.dumps(record).encode(), sync=False)


def _names_in(path: Path) -> set[str]:
    return set(path.read_text().split()) if path.exists() else set()


@cache
def _adapter(kind: type[Event]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
