"""Neither what residents write nor the harness's own notices are delivered."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from residents.app.run.variant import Variant
from residents.app.settings import Settings
from residents.domain.plan import Plan
from residents.domain.turn import Message, Proposal, Turn
from residents.episode.events import Sent
from residents.episode.log import EventLog
from residents.families.context import RunContext
from residents.families.resident import Briefing, FileEdit, Registry, Resident
from residents.loop.plan import Planner
from residents.loop.rounds import Work
from residents.loop.run import Stages
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


class NoMessages(Variant):
    def registry(self, registry: Registry, context: RunContext) -> Registry:
        return _SilentRegistry(registry, context.tree, context.log)

    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        async def collaborate(plan: Plan, draft: Draft) -> Work:
            _withhold(plan.notices, planner.context.log)
            return await stages.collaborate(replace(plan, notices=()), draft)

        return replace(stages, collaborate=collaborate)


@dataclass(frozen=True)
class _SilentRegistry:
    registry: Registry
    tree: Tree
    log: EventLog

    def address(self, name: str, draft: Draft) -> str:
        return self.registry.address(name, draft)

    def resident(self, address: str) -> Resident:
        return _SilentResident(self.registry.resident(address), self.log)

    def depends_on(self, address: str) -> set[str]:
        return self.registry.depends_on(address)

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> Draft:
        return self.registry.accept(address, proposal, draft)

    def follow(self, edit: FileEdit, draft: Draft, spared: Collection[str]) -> tuple[Draft, list[Message]]:
        _withhold(self.registry.follow(edit, draft, self.tree.files())[1], self.log)
        return draft, []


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
