"""A change to the tree that has not been written to it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from residents.episode.events import StoredChange, StoredFile
from residents.episode.objects import ObjectStore, digest_of

NEW_FILE_MODE = 0o644


@dataclass(frozen=True)
class File:
    data: bytes
    mode: int = NEW_FILE_MODE


@dataclass(frozen=True)
class Change:
    """None is a file that does not exist."""

    before: File | None
    after: File | None
    moved_from: str = ""


@dataclass(frozen=True)
class Draft:
    """Immutable, so that keeping the best round or trying a candidate costs nothing."""

    changes: Mapping[str, Change] = field(default_factory=dict[str, Change])

    def __bool__(self) -> bool:
        return bool(self.changes)

    @property
    def paths(self) -> list[str]:
        return sorted(self.changes)

    @property
    def moves(self) -> dict[str, str]:
        """Old path to new path."""
        return {change.moved_from: path for path, change in self.changes.items() if change.moved_from}

    @property
    def digest(self) -> str:
        states = [(path, self.changes[path].after) for path in self.paths]
        return digest_of(repr([(path, file and (digest_of(file.data), file.mode)) for path, file in states]).encode())

    def is_deleted(self, path: str) -> bool:
        return path in self.changes and not self.changes[path].after and path not in self.moves

    def with_change(self, path: str, change: Change) -> "Draft":
        if change.before == change.after:
            return self.without([path])
        return Draft({**self.changes, path: change})

    def without(self, paths: Iterable[str]) -> "Draft":
        return self.only(self.changes.keys() - set(paths))

    def reverted(self, paths: Iterable[str]) -> "Draft":
        """As `without`, but a move is taken back at both of its ends."""
        gone = set(paths)
        return self.without(gone.union(*(pair for pair in self.moves.items() if gone.intersection(pair))))

    def only(self, paths: Iterable[str]) -> "Draft":
        kept = set(paths)
        return Draft({path: change for path, change in self.changes.items() if path in kept})

    def since(self, earlier: "Draft") -> "Draft":
        """This draft's state of each path that differs in `earlier`. `Change(None, None)` marks a reverted one."""
        paths = (
            path for path in {*self.changes, *earlier.changes} if self.changes.get(path) != earlier.changes.get(path)
        )
        return Draft({path: self.changes.get(path, Change(None, None)) for path in paths})

    def reversed(self) -> "Draft":
        return Draft({path: Change(change.after, change.before) for path, change in self.changes.items()})

    def store(self, objects: ObjectStore) -> tuple[StoredChange, ...]:
        def put(file: File | None) -> StoredFile | None:
            return StoredFile(objects.put(file.data), file.mode) if file else None

        changes = sorted(self.changes.items())
        return tuple(StoredChange(path, put(c.before), put(c.after), c.moved_from) for path, c in changes)

    @staticmethod
    def load(stored: Iterable[StoredChange], objects: ObjectStore) -> "Draft":
        def get(file: StoredFile | None) -> File | None:
            return File(objects.get(file.digest), file.mode) if file else None

        return Draft({c.path: Change(get(c.before), get(c.after), c.moved_from) for c in stored})


def between(before: Mapping[str, File], after: Mapping[str, File], moved_from: Mapping[str, str]) -> Draft:
    changes = {path: Change(before.get(path), after.get(path), moved_from.get(path, "")) for path in {*before, *after}}
    return Draft({path: change for path, change in changes.items() if change.before != change.after})
