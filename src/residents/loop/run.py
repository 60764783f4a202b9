"""The loop of a run.

    read the task -> operations -> reproduce -> plan -> collaborate -> format, install -> judge -> add tests -> review
                                                            ^                                                     |
                                                            +--------------------- diagnose <---------------------+

`app/run/run.py` reads the task before it, and applies the best round after it. `app/run/stages.py` builds the stages.
Nothing here touches the user's files: every stage takes a draft, which is an immutable set of edits, and gives a value.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from residents.domain.addresses import HARNESS
from residents.domain.operation import Operation
from residents.domain.plan import Diagnosis, Plan
from residents.domain.turn import Message
from residents.domain.verdict import Finding, Verdict
from residents.domain.wording import listed
from residents.episode.events import Acted, Diagnosed, Judged, Planned
from residents.episode.log import EventLog
from residents.loop.rounds import Round, Rounds, Work
from residents.verify.requirements import Installation, Requirements
from residents.verify.verdict import decide
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Stages:
    # The program makes renames, moves and the like. Where it is unsure, it sends that file's resident a notice.
    make_operations: Callable[[Sequence[Operation], Draft], tuple[Draft, list[Message]]]
    # For a bug report, tests that show the bug are written first.
    reproduce: Callable[[Draft, Requirements], Awaitable[tuple[Draft, Requirements]]]
    # Which files get a resident, the model that speaks for one file, and what each is to do.
    plan: Callable[[Draft, Requirements], Awaitable[Plan]]
    # Where the planner had seen enough, it has written the edit itself. What is left of the plan is for residents.
    take_edits: Callable[[Plan, Draft], Awaitable[tuple[Plan, Work]]]
    # The residents edit their files and write to each other, until no message is left.
    collaborate: Callable[[Plan, Draft], Awaitable[Work]]
    # The project's formatter runs on the changed lines, and then the user's own commands.
    format: Callable[[Draft], Awaitable[Draft]]
    # Dependencies that the draft changes are installed for its checks alone. The lock file joins the draft.
    install: Callable[[Draft], Awaitable[tuple[Draft, Installation]]]
    # The checks run on the draft, and are compared with how they ran before any edit. A requirement is proven by a
    # test that failed before, passes now and runs what it is about; an operation, by a search for what is left.
    judge: Callable[[Work, Requirements], Awaitable[Verdict]]
    # Once in a run, a model that cannot see the new code writes tests for what is unproven. They are judged too.
    add_tests: Callable[[Draft, Verdict, Requirements], Awaitable[tuple[Draft, Verdict]]]
    # A model reads a bug's fix, or a change whose new behaviour goes beyond its tests. It can only object.
    review: Callable[[Round], Awaitable[tuple[Finding, ...]]]
    # In the last round: the residents that made no edit and may still try with the stronger model.
    escalate: Callable[[Round], Plan]
    # Records which residents' edits failed. True if one of them would be asked in a new way next time.
    record_setbacks: Callable[[Round], bool]
    # Why the round failed, and who must act next.
    diagnose: Callable[[Round], Awaitable[Diagnosis]]


async def run_rounds(stages: Stages, draft: Draft, requirements: Requirements, rounds: Rounds, log: EventLog) -> str:
    """Gives a question for the user, if that is what ended the rounds.

    Each finished round is added to `rounds`, so that the best one survives a time limit or a spent budget.
    """
    start = draft
    draft, notices = stages.make_operations(requirements.spec.operations, draft)
    draft = await stages.format(draft)
    operated = draft.since(start)
    requirements = replace(requirements, operated=None if start else draft, open_questions=tuple(notices))
    draft, requirements = await stages.reproduce(draft, requirements)
    plan = (await stages.plan(draft, requirements)).with_notices(notices)
    related, assigned = {*plan.recipients, *plan.shortlisted, *draft.paths}, plan.addresses if plan.by_model else ()
    requirements = replace(requirements, related=frozenset(related), assigned=frozenset(assigned))
    while True:
        log.record(Planned(rounds.next_number, plan))
        rest, work = await stages.take_edits(plan, draft)
        work = work.followed_by(await stages.collaborate(rest, work.draft))
        latest = await _judged(stages, rounds.next_number, plan, work, requirements)
        if rounds.next_is_last and (second_try := stages.escalate(latest)):
            work = work.followed_by(await stages.collaborate(second_try, work.draft))
            latest = await _judged(stages, latest.number, plan, work, requirements)
        rounds.put(latest)  # after each stage, in case a limit ends the run in the next
        rounds.put(latest := await _with_tests(stages, latest))
        draft, requirements = latest.draft, latest.requirements
        rounds.put(latest := _with_objections(latest, await stages.review(latest)))
        log.record(Judged(latest.number, latest.verdict, draft.store(log.objects)))

        can_try_differently = stages.record_setbacks(latest)
        if latest.ends_the_run or rounds.are_spent or (rounds.are_stuck and not can_try_differently):
            return work.question
        diagnosis = await stages.diagnose(latest)
        log.record(Diagnosed(diagnosis))
        if diagnosis.question:
            return diagnosis.question
        draft = _reverted(draft, diagnosis.reverted, operated, log)
        draft, notices = stages.make_operations(diagnosis.operations, draft)
        plan = plan.revised(diagnosis).with_notices(notices)
        requirements = replace(requirements, open_questions=(*requirements.open_questions, *notices))


def record_program_edit(action: str, changes: Draft, log: EventLog) -> None:
    """For edits that no resident made. `action` is followed by the files' names."""
    if changes:
        log.record(Acted(HARNESS, f"{action} {listed(changes.paths)}", changes.store(log.objects)))


async def no_reproduction(draft: Draft, requirements: Requirements) -> tuple[Draft, Requirements]:
    return draft, requirements


async def no_tests(draft: Draft, verdict: Verdict, _requirements: Requirements) -> tuple[Draft, Verdict]:
    return draft, verdict


async def no_review(_latest: Round) -> tuple[Finding, ...]:
    return ()


async def _judged(stages: Stages, number: int, plan: Plan, work: Work, requirements: Requirements) -> Round:
    """What the plan and the work have shown to be needed is required from now on."""
    edited = work.edited
    draft, installation = await stages.install(await stages.format(work.draft))
    work = replace(work, draft=draft)
    answered = {address for address, turn in work.turns.items() if not turn.problem}
    requirements = replace(
        requirements,
        open_questions=tuple(notice for notice in requirements.open_questions if notice.recipient not in answered),
        old_forms=tuple(dict.fromkeys([*requirements.old_forms, *plan.old_forms])),  # texts that must be gone
        small_model_edits=requirements.small_model_edits | work.small_model_edits,  # a passing test must run them
        given_up=tuple(work.unmet.items()),
        resident_edits=requirements.resident_edits | (edited - {notice.recipient for notice in plan.notices}),
        installation=installation,
    )
    return Round(number, plan, work, requirements, await stages.judge(work, requirements))


async def _with_tests(stages: Stages, latest: Round) -> Round:
    draft, verdict = await stages.add_tests(latest.draft, latest.verdict, latest.requirements)
    added = latest.requirements.added_tests.union(draft.since(latest.draft).paths)
    requirements = replace(latest.requirements, added_tests=added)
    return replace(latest, work=replace(latest.work, draft=draft), requirements=requirements, verdict=verdict)


def _with_objections(latest: Round, objections: tuple[Finding, ...]) -> Round:
    """They are to this round's draft alone. The next is reviewed afresh."""
    if not objections:
        return latest
    verdict = decide(replace(latest.verdict, unmet=objections))
    return replace(latest, verdict=verdict, requirements=replace(latest.requirements, objections=objections))


def _reverted(draft: Draft, paths: Sequence[str], operated: Draft, log: EventLog) -> Draft:
    """A resident's edits are taken back, but not what the operations did to its file."""
    reverted = draft.reverted(paths)
    kept = operated.only(reverted.since(draft).changes)
    record_program_edit("keep the operations in", kept, log)
    return Draft({**reverted.changes, **kept.changes})
