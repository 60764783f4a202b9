"""What only a round's verdict can tell: whose edits did not hold, and who is stuck."""

from collections.abc import Awaitable, Callable, Sequence

from residents.domain.addresses import is_file
from residents.domain.evidence import Result
from residents.domain.plan import Assignment, Plan
from residents.domain.reply_error import ReplyError
from residents.domain.turn import Turn
from residents.domain.verdict import Verdict
from residents.domain.wording import counted, first_line
from residents.families.context import RunContext
from residents.loop.collaborate import Collaboration
from residents.loop.rounds import Round
from residents.workspace.draft import Draft
from residents.workspace.patch import readable_diff

_SETBACKS_TO_BE_STUCK = 2


class Oversight:
    def __init__(self, context: RunContext, collaboration: Collaboration, most_rounds: int) -> None:
        self._context, self._escalation = context, context.escalation
        self._collaboration = collaboration
        self._most_rounds = most_rounds
        self._done: list[Round] = []
        self._start = Draft()  # of the round
        self._earlier_turns: dict[str, Turn] = {}

    async def collaborate(self, judge: Callable[[Draft], Awaitable[Verdict]], plan: Plan, draft: Draft) -> Draft:
        """Those who are stuck are marked first. In what may be the last round, nobody's chance is put off."""
        self._start, self._earlier_turns = draft, dict(self._collaboration.turns)
        is_repeating = any(one.essence == self._done[-1].essence for one in self._done[:-1])
        is_last = is_repeating or len(self._done) + 1 >= self._most_rounds
        for one in plan.assignments:
            standing = self._escalation.states[one.address]
            setbacks = len(standing.setbacks)
            if setbacks >= _SETBACKS_TO_BE_STUCK or (setbacks and is_last and _is_blamed(one, plan, one.failures)):
                standing.stuck = f"it is still at fault after {counted(setbacks, 'round')}"
        draft = await self._collaboration(plan, draft)
        for one in plan.assignments if is_last else ():
            can_escalate = is_file(one.address) and self._escalation.can_escalate(one.address)
            if self._collaboration.spent or not can_escalate or not self._was_idle(one):
                continue
            verdict = await judge(draft)
            if not verdict.outcome.is_applicable and (draft == self._start or _is_blamed(one, plan, verdict.problems)):
                self._escalation.states[one.address].stuck = "it made no edit, and this is the last round"
                draft = await self._collaboration(Plan((one,)), draft)
        return draft

    def take_stock(self, latest: Round) -> bool:
        """True if someone would be asked in a new way next time, so that even a round that repeats is not the end."""
        self._done.append(latest)
        plan, turns, escalation = latest.plan, self._turns(), self._escalation
        blamed = {one.address for one in plan.assignments if _is_blamed(one, plan, latest.verdict.problems)}
        at_fault = [who for who in filter(is_file, turns) if who in blamed or self._has_edited(who)]
        at_fault = [] if latest.verdict.outcome.is_applicable else at_fault
        for address in at_fault:
            self._set_back(address, latest)
        escalation.end_round()
        return any(map(escalation.is_tightened, turns)) or any(map(escalation.can_escalate, at_fault))

    def _set_back(self, address: str, latest: Round) -> None:
        standing, problems = self._escalation.states[address], latest.verdict.problems
        has_edited = self._has_edited(address)
        if has_edited and problems and not standing.policy.small_questions:  # `strict` has graded its own
            self._context.of(address).grade(address, ReplyError.UNRESOLVED_CHECK, "verdict")
        outcome = f"{problems[0].id}: {first_line(problems[0].message)}" if problems else latest.verdict.reason
        diff = readable_diff(latest.draft.only([address])) if has_edited else "No edit.\n"
        standing.setbacks.append(f"Round {latest.number}:\n{diff}Then: {outcome}")

    def _turns(self) -> dict[str, Turn]:
        """Each resident's latest in this round."""
        return {
            who: turn for who, turn in self._collaboration.turns.items() if turn is not self._earlier_turns.get(who)
        }

    def _was_idle(self, assignment: Assignment) -> bool:
        turn = self._turns().get(assignment.address)
        return turn is not None and not turn.messages and not self._has_edited(assignment.address)

    def _has_edited(self, address: str) -> bool:
        return self._collaboration.draft.changes.get(address) != self._start.changes.get(address)


def _is_blamed(assignment: Assignment, plan: Plan, failures: Sequence[Result]) -> bool:
    """It is the likeliest, or a failure passes through its file. Others are planned only in case."""
    paths = {path for one in failures for path in (one.path, *(frame.path for frame in one.frames))}
    return assignment == plan.assignments[0] or assignment.address in paths
