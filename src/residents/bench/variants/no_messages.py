"""Neither what residents write nor the harness's own notices are delivered."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from residents.app.crew import Crew
from residents.app.variant import Variant
from residents.domain.plan import Plan
from residents.domain.turn import Message, Proposal, Turn
from residents.episode.events import Sent
from residents.episode.log import EventLog
from residents.families.context import RunContext
from residents.families.resident import Briefing, Family, Resident
from residents.loop.run import Stages
from residents.workspace.draft import Draft


class NoMessages(Variant):
    def family(self, family: Family, context: RunContext) -> Family:
        return _SilentFamily(family, context.log)

    def stages(self, stages: Stages, crew: Crew) -> Stages:
        async def collaborate(plan: Plan, draft: Draft) -> Draft:
            _withhold(plan.notices, crew.activation.planner.context.log)
            return await stages.collaborate(replace(plan, notices=()), draft)

        return replace(stages, collaborate=collaborate)


@dataclass(frozen=True)
class _SilentFamily:
    family: Family
    log: EventLog

    def address(self, name: str, draft: Draft) -> str:
        return self.family.address(name, draft)

    def resident(self, address: str) -> Resident:
        return _SilentResident(self.family.resident(address), self.log)

    def depends_on(self, address: str) -> set[str]:
        return self.family.depends_on(address)

    def follow(self, briefing: Briefing) -> Turn | None:
        return self.family.follow(briefing)

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> tuple[Draft, list[Message]]:
        changed, notices = self.family.accept(address, proposal, draft)
        _withhold(notices, self.log)
        return changed, []


@dataclass(frozen=True)
class _SilentResident:
    resident: Resident
    log: EventLog

    async def take_turn(self, briefing: Briefing) -> Turn:
        turn = await self.resident.take_turn(briefing)
        _withhold(turn.messages, self.log)
        return replace(turn, messages=())


def _withhold(messages: Iterable[Message], log: EventLog) -> None:
    for message in messages:
        log.record(Sent(message, "This variant delivers no messages."))
