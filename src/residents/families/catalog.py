"""Picks the library's residents that a prompt mentions: the three that best match the task."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from residents.domain.addresses import TEST_WRITER, is_specialist
from residents.domain.wording import first_line, mentions
from residents.library.entry import Entry
from residents.library.library import Library
from residents.library.ranking import Ranking, shared_terms
from residents.library.recipes import FAMILY as RECIPE
from residents.library.recipes import is_approved

_MOST_OFFERED = 3
_LINE_CHARACTERS = 240


@dataclass
class LibraryCatalog:
    library: Library

    def __post_init__(self) -> None:
        self.gone: dict[str, str] = {}  # by address, why a resident cannot be used in this run
        self._orders: dict[str, list[str]] = {}

    def likeliest(self, text: str, *, with_recipes: bool = False) -> list[Entry]:
        """Only the reading of a task can pick a recipe."""
        if text not in self._orders:
            self._orders[text] = [*(entry.address for entry in self.named_in(text)), *self._ranking.scores(text)]
        addresses = [address for address in dict.fromkeys(self._orders[text]) if address not in self.gone]
        entries = (self.library.entries[address] for address in addresses)
        usable = (entry for entry in entries if entry.family != RECIPE or (with_recipes and is_approved(entry)))
        return list(islice(usable, _MOST_OFFERED))

    def offer(self, text: str, *, with_recipes: bool = False) -> str:
        entries, use = self.likeliest(text, with_recipes=with_recipes), " (assign it, and it makes its whole change)"
        lines = (f"{e.address}{use * (e.family == RECIPE)}: {' '.join(e.card.description.split())}" for e in entries)
        return "\n".join(first_line(line, _LINE_CHARACTERS) for line in lines)

    def named_in(self, text: str) -> list[Entry]:
        """As `docs:django`, or as "django docs"."""
        text = text[:5_000].lower()

        def is_named(entry: Entry) -> bool:
            spellings = (entry.address.lower(), f"{entry.name} {entry.family}".lower())
            return any(spelling in text and mentions(text, spelling) for spelling in spellings)

        return list(filter(is_named, self._entries))[:_MOST_OFFERED]

    @staticmethod
    def fit(text: str, entry: Entry) -> int:
        return shared_terms(text, _words_of(entry))

    @cached_property
    def _entries(self) -> list[Entry]:
        """The reviewer, the reproducer and the test writer are left out, since the harness calls them itself."""
        entries = sorted(self.library.entries.values(), key=lambda entry: entry.address)
        return [entry for entry in entries if is_specialist(entry.address) and entry.address != TEST_WRITER]

    @cached_property
    def _ranking(self) -> Ranking[str]:
        return Ranking({entry.address: _words_of(entry) for entry in self._entries})


def _words_of(entry: Entry) -> str:
    return f"{entry.name} {entry.name} {entry.card.description} {entry.card.keywords}"
