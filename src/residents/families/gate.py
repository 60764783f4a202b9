"""No command that a model wrote runs before the guard, and perhaps a person, has let it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from residents.domain.wording import clip
from residents.episode.events import Guarded
from residents.episode.log import EventLog
from residents.episode.secrets import MASK
from residents.sandbox.guard.guard import Guard
from residents.sandbox.guard.ruling import Reach, Ruling
from residents.verify.demands import Demands

_LONGEST_COMMAND = 50_000


@dataclass(frozen=True)
class Gate:
    allowed: Sequence[str]
    denied: Sequence[str]
    confirm: Callable[[str], bool]  # says no where there is nobody to ask
    demands: Demands
    log: EventLog

    def refusal(self, address: str, command: str, reach: Reach) -> str:
        """Empty if it may run."""
        if MASK.search(command):
            ruling = Ruling("deny", "It holds a masked secret, which is not the real value.")
        elif len(command) > _LONGEST_COMMAND:
            ruling = Ruling("deny", f"It has more than {_LONGEST_COMMAND:,} characters.")
        else:
            ruling = Guard(reach, self.allowed, self.denied).rule_on(command)
        is_approved = ruling.decision == "ask" and self.confirm(f"{address} wants to run:\n{command}\n{ruling.reason}")
        self.demands.was_approved |= is_approved
        self.log.record(Guarded(address, clip(command, _LONGEST_COMMAND), ruling.decision, ruling.reason, is_approved))
        if ruling.decision == "allow" or is_approved:
            return ""
        return f"Not run. {ruling.reason}" + (" That needs a person's yes, and got none." * (ruling.decision == "ask"))
