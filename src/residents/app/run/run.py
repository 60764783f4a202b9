"""What `run`, `fix`, `ask` and `resume` do: read the task, run the loop of `loop/run.py`, and apply the result."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from residents.app.history.changes import commit_run
from residents.app.history.cleanup import trim_runs
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.recording import recorded_run
from residents.app.request import RunRequest
from residents.app.result import RunResult
from residents.app.run.answer import answer_question, with_sources
from residents.app.run.context import Confirm, open_context
from residents.app.run.learning import keep_cases, keep_facts, keep_model_records
from residents.app.run.stages import StageBuilder
from residents.app.run.variant import FULL, Variant
from residents.domain.addresses import is_file, is_specialist
from residents.domain.errors import BudgetSpentError, ConflictError, ResidentsError
from residents.domain.turn import Turn
from residents.domain.verdict import Verdict
from residents.domain.wording import listed
from residents.episode.events import Consulted, Event, Finished, Noted
from residents.episode.log import EventLog, Listener
from residents.families.context import RunContext
from residents.loop.rounds import Round, Rounds
from residents.loop.run import run_rounds
from residents.models.gateway import Gateway
from residents.refactor.errors import OperationError
from residents.verify.requirements import Requirements
from residents.verify.verdict import NO_FACTS, decide
from residents.workspace.commit import check_can_commit
from residents.workspace.draft import Draft
from residents.workspace.ignore import OUTPUT_SUFFIXES
from residents.workspace.tree import Snapshot, Tree

_NEEDS_AN_ANSWER = "The run needs your answer to a question."


async def run_task(
    project: Project,
    request: RunRequest,
    *listeners: Listener,
    confirm: Confirm = lambda _: False,
    variant: Variant = FULL,
    gateway_type: type[Gateway] = Gateway,
) -> RunResult:
    settings = request.settings
    settings.check_models()
    if settings.commit:
        check_can_commit(project.tree.root)
    consultations: list[Consulted] = []

    def collect(event: Event) -> None:
        if isinstance(event, Consulted):
            consultations.append(event)

    log = project.log(request.run, collect, *listeners)
    with recorded_run(project, request, log):
        async with open_context(project, request, log, confirm, gateway_type) as context:
            finished = await _read_and_run(StageBuilder(project, request, variant), context)
            await keep_cases(context, consultations, finished.verdict.outcome)
        await asyncio.sleep(0)  # a Ctrl-C up to here must leave the tree as it was
        keep_model_records(project, context)
        log.record(finished)
    if settings.apply and finished.verdict.outcome.is_applicable:
        _apply(project, request, finished, log)
    trim_runs(project, settings.max_state_mb)
    return RunResult.of(project, History.of(project, request.run))


async def _read_and_run(builder: StageBuilder, context: RunContext) -> Finished:
    request, tree, log = builder.request, context.tree, context.log
    for path in request.draft.paths:
        tree.read(path)  # while the tree is the user's own: a sandbox may put the draft in its place
    tested, rounds = tree.snapshot(), Rounds(builder.variant.most_rounds or request.settings.rounds)
    verifier, question, cut_short = None, "", ""
    try:
        async with asyncio.timeout(request.settings.max_seconds):
            context = await builder.take_baseline(context)
            if request.task.job == "fix" and not context.targets:
                return Finished(_nothing_to_fix(context), (), 0)
            context, reading = await builder.read(context)
            if not (question := reading.spec.question):
                builder = replace(builder, request=(request := request.fitted_to(reading.spec)))
                verifier = builder.verifier(context)
                stages = builder.build_stages(context, reading, verifier, rounds)
                if reading.spec.kind == "question":
                    return await answer_question(context, stages)
                requirements = Requirements(
                    reading.spec, request.resume.stated, carried=request.carried, own_edits=request.resume.edited
                )
                question = await run_rounds(stages, request.draft, requirements, rounds, log)
    except TimeoutError:
        cut_short = f"The limit of {request.settings.max_minutes:g} minutes was reached. Raise --max-minutes."
    except (BudgetSpentError, ConflictError, OperationError) as error:
        cut_short = str(error)

    if not verifier or not (best := rounds.done[-1] if question and rounds.done else rounds.best):
        draft = History.at(builder.project, request.run).draft
        verdict = decide(obstacle=_NEEDS_AN_ANSWER if question else _overtaken(tree, draft) or cut_short)
    elif question:
        draft, verdict = best.draft, decide(best.verdict, obstacle=_NEEDS_AN_ANSWER)
    else:
        is_final = builder.variant.sees_checks and (bool(cut_short) or not best.verdict.is_partial)
        verdict = best.verdict if is_final else await verifier.judge(best.draft, best.requirements)
        draft, verdict = await verifier.drop_failing_new_tests(best.draft, verdict, best.requirements)
        verdict = replace(verdict, notes=(*verdict.notes, *filter(None, [cut_short or rounds.done[-1].work.spent])))
        verdict, tested = await _for_the_tree_as_it_is(builder, context, replace(best, verdict=verdict), draft, tested)
        keep_facts(builder.project, request, context, verdict, draft, rounds.regressions)
    finished = Finished(verdict, draft.store(log.objects), len(rounds.done), tested.digest, question=question)
    return _with_last_words(finished, rounds.turns, context)


def _nothing_to_fix(context: RunContext) -> Verdict:
    flaky = tuple(sorted(context.baseline.flaky))
    reason = "No check fails every time." if flaky else "The checks ran, and none failed."
    return decide(replace(NO_FACTS, flaky=flaky), nothing_to_fix=reason)


async def _for_the_tree_as_it_is(
    builder: StageBuilder, context: RunContext, best: Round, draft: Draft, tested: Snapshot
) -> tuple[Verdict, Snapshot]:
    """A verdict holds for the tree that was tested. If anything has changed it since, it is tested again."""
    tree, verdict, edited = context.tree, best.verdict, set[str]()
    written = context.sandbox.touched if context.sandbox else set[str]()
    for is_last_look in (False, True):
        if reason := _overtaken(tree, draft):
            return decide(replace(NO_FACTS, notes=verdict.notes), obstacle=reason), tested
        now = tree.snapshot()
        # In place, a check's writes cannot be told from the user's, but for this: they happen again.
        outputs = edited & written
        edited = {path for path in now.changed_since(tested) if not path.endswith(OUTPUT_SUFFIXES)} - outputs
        if not edited or not verdict.outcome.is_applicable:
            return verdict, now
        if is_last_look:
            return decide(verdict, doubts=[f"{listed(sorted(edited))} changed again after the last check."]), tested
        context.log.record(Noted(f"{listed(sorted(edited))} changed during the run, so the checks run again."))
        checks = builder.checks(replace(context, tree=Tree(tree.root)))
        verifier = checks.verifier(context.spec, await checks.baseline(), context.effects)
        verdict, tested = await verifier.judge(draft, best.requirements), now
    return verdict, tested


def _overtaken(tree: Tree, draft: Draft) -> str:
    stale = tree.stale(draft)
    return f"You edited {listed(stale)} while the run was going. Your version stands." if stale else ""


def _with_last_words(finished: Finished, turns: Mapping[str, Turn], context: RunContext) -> Finished:
    """What residents have done and said that is in no diff."""
    verdict, specialists = finished.verdict, {who: turn for who, turn in turns.items() if is_specialist(who)}
    writes = (f"Done through a tool, which `undo` does not take back: {call}" for call in context.effects.writes)
    told = " ".join([verdict.reason, *(finding.text for finding in verdict.findings)])
    problems = (f"{who}: {turn.problem}" for who, turn in specialists.items() if turn.problem not in told)
    said = [context.spec.answer, turns.get(context.shell, Turn()).text]
    if not finished.draft and not finished.question:
        files = {who: turn for who, turn in turns.items() if is_file(who) and context.task.job == "run"}
        said += [with_sources(specialists), *(f"{who}: {turn.text}" for who, turn in files.items() if turn.text)]
    verdict = replace(verdict, notes=(*verdict.notes, *writes, *problems))
    return replace(finished, verdict=verdict, answer="\n\n".join(filter(None, said)))


def _apply(project: Project, request: RunRequest, finished: Finished, log: EventLog) -> None:
    """The only place where a run writes to the user's files. The journal makes it all or nothing, and undoable."""
    draft = Draft.load(finished.draft, log.objects)
    project.journal.apply(draft, request.run)
    if request.settings.commit:
        try:
            log.record(Noted(f"Committed as {commit_run(project, request.task, finished.verdict, draft)}."))
        except ResidentsError as error:
            log.record(Noted(str(error), "warning"))
