"""The one interface that the loop knows residents by."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from residents.domain.plan import Assignment
from residents.domain.task import Task
from residents.domain.turn import Message, Proposal, Turn
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Briefing:
    """All that a resident is told for one turn. It does not grow with the repository or the run."""

    task: Task
    assignment: Assignment
    inbox: tuple[Message, ...]
    draft: Draft
    peers: tuple[str, ...] = ()
    example: str = ""  # the changed lines of another file with the same job
    answers: tuple[Message, ...] = ()  # what residents of the library have told it, besides its inbox


@dataclass(frozen=True)
class FileEdit:
    """A proposal that was accepted."""

    path: str
    destination: str  # its own path, unless it has moved
    start: Draft  # as it was before


class Resident(Protocol):
    async def take_turn(self, briefing: Briefing) -> Turn: ...


class Registry(Protocol):
    def address(self, name: str, draft: Draft) -> str:
        """The one address for a name that a person or model gave. A `ResidentsError` says why there is none."""
        ...

    def resident(self, address: str) -> Resident: ...

    def depends_on(self, address: str) -> set[str]:
        """The residents that should go first."""
        ...

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> Draft:
        """The draft with the proposal in it."""
        ...

    def follow(self, edit: FileEdit, draft: Draft, spared: Collection[str]) -> tuple[Draft, list[Message]]:
        """Updates the users of what the edit renamed or moved, except the `spared`. Returns messages for the rest."""
        ...
