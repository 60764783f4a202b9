"""Where the library's residents stand in a plan that no model makes, and what a task of theirs alone comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from residents.domain.addresses import DOCS, family_of, is_specialist
from residents.domain.errands import asks_to_know
from residents.domain.plan import Assignment, Plan
from residents.domain.turn import Turn
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import counted
from residents.index.lead import Lead
from residents.library.ranking import shared_terms
from residents.loop.planner import Planner

_LEAST_FIT = 2


@dataclass(frozen=True)
class Composition:
    planner: Planner

    def instead_of_files(self, leads: Sequence[Lead]) -> Plan:
        """Empty unless the task names no file, and has more words in common with an entry than with its best file."""
        task, context = self.planner.task, self.planner.context
        named, is_asked = context.roster.named_in(task.text), task.job == "ask" or asks_to_know(task.text)
        entries = named or context.roster.likeliest(task.wording)[:1]
        if not entries or context.targets or (any(lead.named for lead in leads) and not (named and is_asked)):
            return Plan()
        if not is_asked and all(entry.family == DOCS for entry in entries):
            return Plan()
        fit = max(context.roster.fit(task.text, entry) for entry in entries)
        best = max((shared_terms(task.text, context.index.text(lead.path)) for lead in leads[:3]), default=0)
        is_ahead = (named and is_asked) or (fit > best and (named or fit >= _LEAST_FIT))
        return Plan(tuple(Assignment(entry.address, task.text) for entry in entries if is_ahead))

    def joined(self, plan: Plan) -> Plan:
        """Those that the task names go first, and the others get their answers."""
        named = tuple(entry.address for entry in self.planner.context.roster.named_in(self.planner.task.text))
        waiting = (replace(one, after=(*one.after, *named)) for one in plan.assignments)
        return replace(plan, assignments=(*waiting, *(Assignment(one, self.planner.task.text) for one in named)))

    async def verdict_on(self, turns: Mapping[str, Turn]) -> Verdict | None:
        """For a round that changed nothing anywhere. None unless only residents of the library took part."""
        if not turns or not all(map(is_specialist, turns)) or self.planner.context.targets:
            return None
        problems = {address: turn.problem for address, turn in turns.items() if turn.problem}
        if not problems and asks_to_know(self.planner.task.text):
            return answered(turns)
        # A job for a tool is not handed to some file because the tool would not do it.
        is_final = any(family_of(address) != DOCS for address in problems)
        is_final |= (await self.planner.policy("diagnosis")).small_questions
        reasons = problems.values() or ["If an answer is all that you want, use `residents ask`."]
        return Verdict(Outcome.FAILED, " ".join(["No change was made.", *reasons]), is_blocked=is_final)


def answered(turns: Mapping[str, Turn]) -> Verdict:
    sources = tuple(source for turn in turns.values() for source in turn.sources)
    return Verdict(Outcome.ANSWERED, f"{counted(len(turns), 'resident')} answered.", evidence=sources)
