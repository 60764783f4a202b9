"""A project's facts on disk."""

from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

from residents.domain.errors import SetupError
from residents.library.memory.facts import Fact, TextOf
from residents.library.stored import Stored, load, save

_MOST_LEARNT = 300


class _Facts(Stored):
    facts: tuple[Fact, ...] = ()  # oldest first


class MemoryStore:
    def __init__(self, state: Path) -> None:
        self._path = state / "memory.json"

    def facts(self) -> list[Fact]:
        return list((load(_Facts, self._path) or _Facts()).facts)

    def add(self, new: Iterable[Fact], text_of: TextOf) -> None:
        """Also drops the facts that no longer hold, except a person's notes."""

        def with_new(facts: list[Fact]) -> list[Fact]:
            checked = (fact.checked(text_of) or (fact if fact.kind == "note" else None) for fact in facts)
            added = {fact.id: fact for fact in new}
            facts = [*(fact for fact in checked if fact and fact.id not in added), *added.values()]
            too_old = [fact for fact in facts if fact.kind != "note"][:-_MOST_LEARNT]
            return [fact for fact in facts if fact not in too_old]

        self._change(with_new)

    def forget(self, ids: Iterable[str]) -> None:
        wanted = set(ids)

        def without(facts: list[Fact]) -> list[Fact]:
            if unknown := wanted - {fact.id for fact in facts}:
                raise SetupError(f"No fact has the id {min(unknown)}.", "`residents memory list` shows the ids.")
            return [fact for fact in facts if fact.id not in wanted]

        self._change(without)

    def _change(self, change: Callable[[list[Fact]], list[Fact]]) -> None:
        with FileLock(self._path.with_suffix(".lock")):
            save(_Facts(facts=tuple(change(self.facts()))), self._path)
