"""Which residents of the library a model is told of. However many there are, it reads of three."""

import re
from dataclasses import dataclass
from functools import cached_property

from residents.domain.addresses import TEST_WRITER, is_specialist
from residents.domain.wording import first_line
from residents.library.entry import Entry
from residents.library.ranking import Ranking, shared_terms
from residents.library.shelves import Library

_MOST_OFFERED = 3
_LINE_CHARACTERS = 240
_NAMED = re.compile(r"(\w+:[\w.-]*\w)|([\w.-]*\w)(?:'s)? (?:docs|documentation|manual|tool|server|service|API|skill)\b")


@dataclass
class Roster:
    library: Library

    def __post_init__(self) -> None:
        self.gone: dict[str, str] = {}  # why each is out of this run
        self._orders: dict[str, list[str]] = {}

    def likeliest(self, text: str) -> list[Entry]:
        if text not in self._orders:
            self._orders[text] = [*(entry.address for entry in self.named_in(text)), *self._ranking.scores(text)]
        addresses = [address for address in dict.fromkeys(self._orders[text]) if address not in self.gone]
        return [self.library.entries[address] for address in addresses[:_MOST_OFFERED]]

    def offer(self, text: str) -> str:
        lines = (f"{entry.address}: {' '.join(entry.card.description.split())}" for entry in self.likeliest(text))
        return "\n".join(first_line(line, _LINE_CHARACTERS) for line in lines)

    def named_in(self, text: str) -> list[Entry]:
        """By its address, or in words such as "the django docs"."""
        names = {"".join(groups).lower() for groups in _NAMED.findall(text[:5_000])} if self._entries else set[str]()
        return [entry for entry in self._entries if names & {entry.address.lower(), entry.name.lower()}][:_MOST_OFFERED]

    @staticmethod
    def fit(text: str, entry: Entry) -> int:
        return shared_terms(text, _words_of(entry))

    @cached_property
    def _entries(self) -> list[Entry]:
        """The harness brings in its own residents by itself."""
        entries = sorted(self.library.entries.values(), key=lambda entry: entry.address)
        return [entry for entry in entries if is_specialist(entry.address) and entry.address != TEST_WRITER]

    @cached_property
    def _ranking(self) -> Ranking[str]:
        return Ranking({entry.address: _words_of(entry) for entry in self._entries})


def _words_of(entry: Entry) -> str:
    return f"{entry.name} {entry.name} {entry.card.description} {entry.card.keywords}"
