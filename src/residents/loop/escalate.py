"""What only a round's verdict can tell: whose edits did not hold, and who should move to the stronger model."""

from collections.abc import Sequence

from residents.domain.addresses import is_file
from residents.domain.evidence import Result
from residents.domain.plan import Assignment, Plan
from residents.domain.wording import counted, first_line
from residents.families.context import RunContext
from residents.loop.rounds import Round, Rounds
from residents.workspace.patch import readable_diff

_SETBACKS_TO_BE_STUCK = 2


def mark_stuck(plan: Plan, context: RunContext, rounds: Rounds) -> None:
    """Called before a round. If it may be the last, one setback is enough to count as stuck."""
    for assignment in plan.assignments:
        state = context.escalation.states[assignment.address]
        is_due = state.setbacks and rounds.next_is_last and _is_blamed(assignment, plan, assignment.failures)
        if is_due or len(state.setbacks) >= _SETBACKS_TO_BE_STUCK:
            state.stuck = f"it is still at fault after {counted(len(state.setbacks), 'round')}"


def escalate_the_idle(latest: Round, context: RunContext) -> Plan:
    work, escalation = latest.work, context.escalation
    if work.budget_error or work.question or latest.verdict.outcome.is_applicable:
        return Plan()
    idle = {address for address, turn in work.turns.items() if not turn.messages} - work.edited
    chosen = tuple(
        assignment
        for assignment in latest.plan.assignments
        if assignment.address in idle and is_file(assignment.address) and escalation.can_escalate(assignment.address)
        if not work.edited or _is_blamed(assignment, latest.plan, latest.verdict.problems)
    )
    for assignment in chosen:
        escalation.states[assignment.address].stuck = "it made no edit, and this is the last round"
    return Plan(chosen)


def record_setbacks(latest: Round, context: RunContext) -> bool:
    plan, work, verdict, escalation = latest.plan, latest.work, latest.verdict, context.escalation
    blamed = work.edited | {given.address for given in plan.assignments if _is_blamed(given, plan, verdict.problems)}
    at_fault = [] if verdict.outcome.is_applicable else [who for who in filter(is_file, work.turns) if who in blamed]
    outcome = next((f"{problem.id}: {first_line(problem.message)}" for problem in verdict.problems), verdict.reason)
    for address in at_fault:
        if address in work.edited and verdict.problems:
            context.grade_failed_edit(address)
        diff = readable_diff(work.draft.only([address])) if address in work.edited else "No edit.\n"
        escalation.states[address].setbacks.append(f"Round {latest.number}:\n{diff}Then: {outcome}")
    escalation.end_round()
    return any(map(escalation.is_tightened, work.turns)) or any(map(escalation.can_escalate, at_fault))


def _is_blamed(assignment: Assignment, plan: Plan, failures: Sequence[Result]) -> bool:
    """It is the likeliest, or a failure passes through its file. Others are planned only in case."""
    paths = {path for failure in failures for path in (failure.path, *(frame.path for frame in failure.frames))}
    return assignment == plan.assignments[0] or assignment.address in paths
