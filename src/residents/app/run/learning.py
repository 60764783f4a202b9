"""What a run takes from earlier ones, and leaves for later ones: facts, the library's cases, and models' records."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from residents.app.project import Project
from residents.app.request import RunRequest
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Result
from residents.domain.model_stats import ModelStats
from residents.domain.verdict import Outcome, Verdict
from residents.episode.events import Consulted, Noted, Recalled
from residents.episode.log import EventLog
from residents.families.coaching import revision_for
from residents.families.context import RunContext
from residents.library import cases
from residents.library.memory.lessons import Lessons
from residents.library.memory.recall import Recall
from residents.library.records import ModelRecords
from residents.library.revisions import Revisions
from residents.workspace.draft import Draft


def recall_facts(project: Project, log: EventLog) -> Recall:
    """Those that still hold."""
    with _warning_on_error("Memory is not used.", log):
        return Recall([fact for fact in project.memory.facts() if fact.checked(project.text_of)])
    return Recall()


def save_facts(
    project: Project,
    request: RunRequest,
    context: RunContext,
    verdict: Verdict,
    draft: Draft,
    regressions: Sequence[tuple[Result, Draft]],
) -> None:
    if verdict.outcome.is_verified and request.settings.memory:
        mask = project.secrets.mask
        lessons = Lessons(request.run, mask(request.task.text), verdict, project.tree, draft)
        broken = [*regressions, *((target, Draft()) for target in context.baseline.targets)]
        facts = [*lessons.checks(context.checks), *lessons.together(), *lessons.invariants(broken)]
        with _warning_on_error("Nothing is remembered of this run.", context.log):
            project.memory.add([fact for fact in facts if mask(repr(fact)) == repr(fact)], project.text_of)


def save_cases(context: RunContext, consultations: Sequence[Consulted], outcome: Outcome) -> None:
    """Where an entry keeps making one mistake, new instructions are proposed for the user to approve."""
    library, is_sound = context.catalog.library, outcome.is_verified or outcome is Outcome.ANSWERED
    for address in dict.fromkeys(event.address for event in consultations):
        own = [event for event in consultations if event.address == address]
        kept = [event for event in own if event.answer.stumbles or (is_sound and not event.answer.problem)]
        with _warning_on_error(f"The cases of {address} were not updated.", context.log):
            new = [cases.Case.of(event.question, event.answer, event.version, is_sound=is_sound) for event in kept]
            cases.record(new, library.learnt(address))
            revisions = Revisions(library, library.entries[address])
            if habit := revisions.habit():
                revision = revision_for(revisions.entry, *habit)
                revisions.propose(revision, tuple(habit[1]))
                advice = f"Try it with `residents library validate {address}`."
                context.log.record(
                    Noted(f"A revision of {address} is proposed, after {revision.reason}. {advice}", "warning")
                )


def recall_models(project: Project, request: RunRequest, log: EventLog) -> dict[str, ModelStats]:
    choices = [*request.settings.model_choices().values(), request.settings.stronger_choice()]
    models, records = sorted({choice.label for choice in choices if choice}), _model_records(project, log)
    recalled = {model: request.resume.models.get(model) or records.recall(model) for model in models}
    log.record(Recalled(recalled))
    return recalled


def save_model_records(project: Project, context: RunContext) -> None:
    """Only for a run that reached its end: one that is resumed grades the same replies again."""
    for model, stats in context.escalation.seen.items():
        _model_records(project, context.log).add(model, stats)


def _model_records(project: Project, log: EventLog) -> ModelRecords:
    return ModelRecords(project.home, lambda text: log.record(Noted(text, "warning")))


@contextmanager
def _warning_on_error(loss: str, log: EventLog) -> Generator[None]:
    """Memory is optional, so an error in it is only a warning."""
    try:
        yield
    except (ResidentsError, OSError) as error:
        log.record(Noted(f"{loss} {error}", "warning"))
