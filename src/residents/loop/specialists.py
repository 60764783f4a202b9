"""Where specialists, the residents of the library, stand in a plan that no model makes."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.addresses import DOCS, family_of, is_specialist
from residents.domain.plan import Assignment, Plan
from residents.domain.verdict import Verdict
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.index.lead import Lead
from residents.library.ranking import shared_terms
from residents.loop.rounds import Work
from residents.verify.verdict import NO_FACTS, decide

_LEAST_FIT = 2


def specialists_instead(leads: Sequence[Lead], context: RunContext) -> Plan:
    """Empty unless the task names no file, and has more words in common with an entry than with its best file."""
    task, catalog, is_question = context.task, context.catalog, context.spec.kind == "question"
    named = [catalog.library.entries[address] for address in context.spec.specialists]
    entries = named or catalog.likeliest(task.wording)[:1]
    if not entries or context.targets or (any(lead.named for lead in leads) and not (named and is_question)):
        return Plan()
    if not is_question and all(entry.family == DOCS for entry in entries):
        return Plan()
    fit = max(catalog.fit(task.text, entry) for entry in entries)
    best = max((shared_terms(task.text, context.index.text(lead.path)) for lead in leads[:3]), default=0)
    is_ahead = (named and is_question) or (fit > best and (named or fit >= _LEAST_FIT))
    return Plan(tuple(Assignment(entry.address, task.text) for entry in entries if is_ahead))


def with_named_specialists(plan: Plan, context: RunContext) -> Plan:
    """They go first, and the others get their answers."""
    named = context.spec.specialists
    waiting = (replace(assignment, after=(*assignment.after, *named)) for assignment in plan.assignments)
    return replace(plan, assignments=(*waiting, *(Assignment(address, context.task.text) for address in named)))


async def verdict_on_specialists(work: Work, context: RunContext) -> Verdict | None:
    """For a round that changed nothing anywhere. None unless only specialists took part."""
    if not work.turns or not all(map(is_specialist, work.turns)) or context.targets:
        return None
    problems = {address: turn.problem for address, turn in work.turns.items() if turn.problem}
    # A job for a tool is not handed to some file because the tool would not do it.
    is_final = any(family_of(address) != DOCS for address in problems)
    is_final |= not await Advisor(context, "diagnosis").is_capable()
    reasons = problems.values() or ["If an answer is all that you want, use `residents ask`."]
    return decide(replace(NO_FACTS, is_blocked=is_final), obstacle=" ".join(["No change was made.", *reasons]))
