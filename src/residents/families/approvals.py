"""A command or tool call that a model wrote runs only if the guard allows it, or a person approves."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from residents.domain.effects import SideEffects
from residents.domain.wording import clip
from residents.episode.events import Guarded, Operated
from residents.episode.log import EventLog
from residents.episode.secrets import MASK
from residents.sandbox.guard.guard import Guard, rule_on_operation
from residents.sandbox.guard.ruling import GuardScope, Ruling

_LONGEST_COMMAND = 50_000


@dataclass(frozen=True)
class Approvals:
    allowed: Sequence[str]
    denied: Sequence[str]
    confirm: Callable[[str], bool]  # says no where there is nobody to ask
    effects: SideEffects
    log: EventLog
    writes: dict[tuple[str, str], Operated] = field(default_factory=dict[tuple[str, str], Operated])  # by tools
    _declined: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])  # a person is not asked twice

    def refusal(self, address: str, command: str, reach: GuardScope) -> str:
        """Why the command may not run, or "" if it may."""
        return self._refusal(
            address, command, _outright_denial(command) or Guard(reach, self.allowed, self.denied).rule_on(command)
        )

    def refusal_of_operation(self, address: str, name: str, call: str, *, may_write: bool, doubt: str = "") -> str:
        ruling = _outright_denial(call) or rule_on_operation(
            address, name, self.allowed, self.denied, may_write=may_write
        )
        if doubt and ruling.decision != "deny":
            refusal = self._refusal(address, call, Ruling("ask", doubt))
            return refusal and f"{refusal} Give it at a terminal, or ask for one plain step with its final values."
        refusal = self._refusal(address, call, ruling)
        remedy = f" --allow-command {shlex.quote(f'{address} {name}')} gives it beforehand."
        return refusal and refusal + remedy * (ruling.decision == "ask")

    def record(self, event: Operated) -> None:
        self.log.record(event)
        if event.is_write:
            self.writes[event.address, event.call] = event

    def _refusal(self, address: str, command: str, ruling: Ruling) -> str:
        is_asked = ruling.decision == "ask" and (address, command) not in self._declined
        is_approved = is_asked and self.confirm(f"{address} wants to run:\n{command}\n{ruling.reason}")
        if is_asked and not is_approved:
            self._declined.add((address, command))
        self.effects.was_approved |= is_approved
        self.log.record(Guarded(address, clip(command, _LONGEST_COMMAND), ruling.decision, ruling.reason, is_approved))
        if ruling.decision == "allow" or is_approved:
            return ""
        return f"Not run. {ruling.reason}" + (" That needs a person's yes, and got none." * (ruling.decision == "ask"))


def _outright_denial(command: str) -> Ruling | None:
    if MASK.search(command):
        return Ruling("deny", "It holds a masked secret, which is not the real value.")
    is_long = len(command) > _LONGEST_COMMAND
    return Ruling("deny", f"It has more than {_LONGEST_COMMAND:,} characters.") if is_long else None
