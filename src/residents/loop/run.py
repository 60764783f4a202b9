"""The loop.

baseline -> reproduce -> activate -> collaborate -> judge -> review
                            ^                                  |
                            +------------ diagnose <-----------+
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from residents.domain.plan import Diagnosis, Plan
from residents.domain.verdict import Verdict
from residents.episode.events import Diagnosed, Judged, Planned
from residents.episode.log import EventLog
from residents.loop.rounds import Round, Rounds
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Stages:
    """The loop is given its stages, already bound to one task and its baseline."""

    reproduce: Callable[[Draft], Awaitable[Draft]]
    activate: Callable[[Draft], Awaitable[Plan]]
    collaborate: Callable[[Plan, Draft], Awaitable[Draft]]
    judge: Callable[[Draft], Awaitable[Verdict]]
    review: Callable[[Round], Awaitable[Verdict]]  # may add doubts, and take none away
    diagnose: Callable[[Round], Awaitable[Diagnosis]]
    take_stock: Callable[[Round], bool]  # says whether anyone would be asked in a new way next time


async def run_rounds(stages: Stages, draft: Draft, rounds: Rounds, log: EventLog) -> None:
    """Each finished round goes into `rounds`, so the best survives a spent budget."""
    draft = await stages.reproduce(draft)
    plan = await stages.activate(draft)
    while True:
        log.record(Planned(rounds.count + 1, plan))
        draft = await stages.collaborate(plan, draft)
        latest = rounds.add(plan, draft, await stages.judge(draft))
        latest = rounds.amend(verdict := await stages.review(latest))
        log.record(Judged(latest.number, verdict, draft.store(log.objects)))
        has_more_to_try = stages.take_stock(latest)
        if verdict.is_settled or verdict.is_blocked or rounds.are_spent or (rounds.are_stuck and not has_more_to_try):
            return
        diagnosis = await stages.diagnose(latest)
        log.record(Diagnosed(diagnosis))
        plan, draft = plan.revised(diagnosis), draft.reverted(diagnosis.reverted)
