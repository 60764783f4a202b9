"""What a run takes from the project's memory, and what it leaves there and in the library."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from residents.app.project import Project
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Result
from residents.domain.verdict import Outcome, Verdict
from residents.episode.events import Consulted, Noted
from residents.episode.log import EventLog
from residents.families.coaching import revision_for
from residents.library import cases
from residents.library.memory.lessons import Lessons
from residents.library.memory.recall import Recall
from residents.library.revisions import Revisions
from residents.workspace.draft import Draft

if TYPE_CHECKING:
    from residents.app.workshop import Workshop


def facts_that_hold(project: Project, log: EventLog) -> Recall:
    with _as_advice("Memory is not used.", log):
        return Recall([fact for fact in project.memory.facts() if fact.checked(project.text_of)])
    return Recall()


def keep_facts(workshop: "Workshop", verdict: Verdict, draft: Draft, broken: Sequence[tuple[Result, Draft]]) -> None:
    project, order = workshop.project, workshop.order
    if verdict.outcome.is_verified and order.settings.memory:
        mask = project.secrets.mask
        lessons = Lessons(order.run, mask(order.task.text), verdict, project.tree, draft)
        facts = [*lessons.checks(workshop.checks), *lessons.together(), *lessons.invariants(broken)]
        with _as_advice("Nothing is remembered of this run.", workshop.log):
            project.memory.add([fact for fact in facts if mask(repr(fact)) == repr(fact)], project.text_of)


async def keep_cases(workshop: "Workshop", heard: Sequence[Consulted], outcome: Outcome) -> None:
    """A lapse that has become a habit leads to a proposal, which waits for a person."""
    library, is_sound = workshop.project.library, outcome.is_verified or outcome is Outcome.ANSWERED
    for address in dict.fromkeys(one.address for one in heard):
        own = [one for one in heard if one.address == address]
        kept = [one for one in own if one.answer.stumbles or (is_sound and not one.answer.problem)]
        with _as_advice(f"The cases of {address} were not updated.", workshop.log):
            new = [cases.Case.of(one.question, one.answer, one.version, is_sound=is_sound) for one in kept]
            cases.record(new, library.learnt(address))
            revisions = Revisions(library, library.entries[address])
            if habit := revisions.habit():
                revision = await revision_for(revisions.entry, *habit, workshop.gateway, workshop.escalation)
                revisions.propose(revision, tuple(habit[1]))
                advice = f"Try it with `residents library validate {address}`."
                workshop.log.record(
                    Noted(f"A revision of {address} is proposed, after {revision.reason}. {advice}", "warning")
                )


@contextmanager
def _as_advice(loss: str, log: EventLog) -> Generator[None]:
    """No fault in what is only remembered may cost a run."""
    try:
        yield
    except (ResidentsError, OSError) as error:
        log.record(Noted(f"{loss} {error}", "warning"))
