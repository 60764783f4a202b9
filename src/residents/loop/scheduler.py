"""Which residents take their turn next in a round, the messages that wait for them, and the limits on both."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from residents.domain.addresses import is_file
from residents.domain.errors import ResidentsError
from residents.domain.plan import Plan
from residents.domain.turn import Message
from residents.domain.wording import listed
from residents.episode.events import Noted, Sent
from residents.episode.log import EventLog
from residents.families.resident import Registry
from residents.workspace.draft import Draft

_MOST_TURNS = 6
_MOST_NOTES_BETWEEN_TWO = 2


@dataclass
class Limits:
    """What a whole run may spend on residents and messages."""

    residents: int
    messages: int
    # Asked before a plan or the harness's own notices go past `residents`.
    approve: Callable[[set[str], str], Awaitable[bool]]

    def __post_init__(self) -> None:
        self.woken: set[str] = set()
        self._was_refused = False

    def admit(self, address: str) -> bool:
        if not is_file(address):
            return True
        if len(self.woken) < self.residents:
            self.woken.add(address)
        return address in self.woken

    async def widen_for(self, addresses: set[str]) -> None:
        needed = len(self.woken | addresses)
        if needed > self.residents and not self._was_refused:
            reach = f"This change needs {needed:,} residents, past the cap of {self.residents:,}."
            self._was_refused = not await self.approve(addresses - self.woken, reach)
            self.residents = self.residents if self._was_refused else needed


class Scheduler:
    def __init__(self, plan: Plan, registry: Registry, limits: Limits, log: EventLog) -> None:
        self._registry = registry
        self._limits = limits
        self._log = log
        self._waiting: dict[str, list[Message]] = {address: [] for address in plan.addresses if limits.admit(address)}
        self._after = {assignment.address: assignment.after for assignment in plan.assignments}
        self._turns: Counter[str] = Counter()
        self._notes: Counter[tuple[str, str]] = Counter()
        self._delivered: set[Message] = set()
        if left_out := [address for address in plan.addresses if address not in self._waiting]:
            log.record(Noted(f"These planned files get no resident: {listed(left_out)}.", "warning"))

    def next_wave(self) -> dict[str, tuple[Message, ...]]:
        """Those who wait on no other waiting resident, with their mail. In a cycle, the earliest goes first."""
        needs = {address: self._needs(address) for address in self._waiting}
        ready = [address for address in self._waiting if self._waiting.keys().isdisjoint(needs[address])]
        # Commands may touch any file, so they come last and have the draft to themselves.
        ready = list(filter(is_file, ready)) or ready[:1]
        wave = {address: tuple(self._waiting.pop(address)) for address in ready or list(self._waiting)[:1]}
        self._turns.update(wave.keys())
        return wave

    async def post(self, messages: list[Message], draft: Draft) -> None:
        if told := {message.recipient for message in messages if message.kind == "interface"}:
            await self._limits.widen_for(told)
        for message in messages:
            try:
                message = replace(message, recipient=self._registry.address(message.recipient, draft))
                refusal = self._refusal(message)
            except ResidentsError as error:
                refusal = error.cause
            self._log.record(Sent(message, refusal))
            if not refusal:
                self._deliver(message)

    def _needs(self, address: str) -> set[str]:
        return self._registry.depends_on(address).union(self._after.get(address, ())) - {address}

    def _refusal(self, message: Message) -> str:
        if message.recipient == message.sender or message in self._delivered:
            return "It would go in a circle."
        if message.kind == "note" and self._notes[message.sender, message.recipient] >= _MOST_NOTES_BETWEEN_TWO:
            return "These two have written to each other enough for one round."
        if self._turns[message.recipient] >= _MOST_TURNS:
            return f"Its recipient has had {_MOST_TURNS} turns in this round."
        if message.kind != "interface" and self._limits.messages <= 0:
            return "The cap on messages is reached. Raise --max-messages."
        if not self._limits.admit(message.recipient):
            return "The cap on residents is reached. Raise --max-residents."
        return ""

    def _deliver(self, message: Message) -> None:
        self._delivered.add(message)
        self._waiting.setdefault(message.recipient, []).append(message)
        self._limits.messages -= message.kind != "interface"
        self._notes[message.sender, message.recipient] += message.kind == "note" and not message.is_question
