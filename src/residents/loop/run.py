"""The loop of a run.

    read the task -> operate -> reproduce -> plan -> collaborate -> judge -> review -> apply
                                                         ^                     |
                                                         +----- diagnose <-----+

`app/run/run.py` reads the task before it, and applies the best round after it. `app/run/stages.py` builds the stages.
Nothing here touches the user's files: every stage takes a draft, which is an immutable set of edits, and gives a value.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from residents.domain.operation import Operation
from residents.domain.plan import Diagnosis, Plan
from residents.domain.turn import Message
from residents.domain.verdict import Finding, Verdict
from residents.episode.events import Diagnosed, Judged, Planned
from residents.episode.log import EventLog
from residents.loop.rounds import Round, Rounds, Work
from residents.verify.requirements import Requirements
from residents.verify.verdict import decide
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Stages:
    # The program makes renames, moves and the like. Where it is unsure, it writes to that file's resident.
    operate: Callable[[Sequence[Operation], Draft], tuple[Draft, list[Message]]]
    # For a bug report, tests that show the bug are written first.
    reproduce: Callable[[Draft, Requirements], Awaitable[tuple[Draft, Requirements]]]
    # Which files get a resident, the model that speaks for one file, and what each is to do.
    plan: Callable[[Draft, Requirements], Awaitable[Plan]]
    # The residents edit their files and write to each other, until no message is left.
    collaborate: Callable[[Plan, Draft], Awaitable[Work]]
    # The checks run on the draft, and are compared with how they ran before any edit.
    judge: Callable[[Work, Requirements], Awaitable[Verdict]]
    # A model reads the fix for a bug report. It can object, and can approve nothing.
    review: Callable[[Round], Awaitable[tuple[Finding, ...]]]
    # In the last round: the residents that made no edit and may still try with the stronger model.
    escalate: Callable[[Round], Plan]
    # Notes whose edits did not hold. True if one of them would be asked in a new way next time.
    blame: Callable[[Round], bool]
    # Why the round failed, and who must act next.
    diagnose: Callable[[Round], Awaitable[Diagnosis]]


async def run_rounds(stages: Stages, draft: Draft, requirements: Requirements, rounds: Rounds, log: EventLog) -> str:
    """Gives a question for the user, if that is what ended the rounds.

    Each finished round is added to `rounds`, so that the best one survives a time limit or a spent budget.
    """
    draft, doubts = stages.operate(requirements.spec.operations, draft)
    draft, requirements = await stages.reproduce(draft, requirements)
    plan = (await stages.plan(draft, requirements)).with_notices(doubts)
    related, assigned = {*plan.recipients, *plan.considered, *draft.paths}, plan.addresses if plan.by_model else ()
    requirements = replace(requirements, related=frozenset(related), assigned=frozenset(assigned))
    while True:
        log.record(Planned(rounds.next_number, plan))
        work = await stages.collaborate(plan, draft)
        latest = await _judged(stages, rounds.next_number, plan, work, requirements)
        if rounds.next_is_last and (second_try := stages.escalate(latest)):
            work = work.followed_by(await stages.collaborate(second_try, work.draft))
            latest = await _judged(stages, latest.number, plan, work, requirements)
        requirements = latest.requirements
        rounds.add(latest)
        if objections := await stages.review(latest):
            verdict = decide(replace(latest.verdict, unmet=objections))
            latest = replace(latest, verdict=verdict, requirements=replace(requirements, objections=objections))
            rounds.add(latest)
        log.record(Judged(latest.number, latest.verdict, work.draft.store(log.objects)))

        has_more_to_try = stages.blame(latest)
        if latest.ends_the_run or rounds.are_spent or (rounds.are_stuck and not has_more_to_try):
            return work.question
        diagnosis = await stages.diagnose(latest)
        log.record(Diagnosed(diagnosis))
        if diagnosis.question:
            return diagnosis.question
        draft, doubts = stages.operate(diagnosis.operations, work.draft.reverted(diagnosis.reverted))
        plan = plan.revised(diagnosis).with_notices(doubts)


async def _judged(stages: Stages, number: int, plan: Plan, work: Work, requirements: Requirements) -> Round:
    """What the plan and the work have shown to be needed is required from now on."""
    requirements = replace(
        requirements,
        old_forms=tuple(dict.fromkeys([*requirements.old_forms, *plan.old_forms])),
        guessed=requirements.guessed | work.guessed,
        own_edits=requirements.own_edits | (work.edited - {notice.recipient for notice in plan.notices}),
    )
    return Round(number, plan, work, requirements, await stages.judge(work, requirements))
