"""What `run`, `fix`, `ask` and `resume` do: read the task, run the loop of `loop/run.py`, and apply the result.

`cli/run.py` makes a `RunRequest` from the command line, and calls `run_task`.
"""

import asyncio
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace

from residents.app.history.changes import commit_run
from residents.app.history.cleanup import trim_runs
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.recording import recorded_run
from residents.app.request import RunRequest
from residents.app.result import RunResult, awaits_test_approval
from residents.app.run.answer import answer_question, with_sources
from residents.app.run.context import Confirm, open_context
from residents.app.run.learning import save_cases, save_facts, save_model_records
from residents.app.run.stages import StageBuilder
from residents.app.run.variant import FULL, Variant
from residents.domain.addresses import is_file, is_specialist
from residents.domain.errors import BudgetSpentError, ConflictError, DeclinedError, ResidentsError
from residents.domain.policy import is_small
from residents.domain.spec import TaskSpec
from residents.domain.turn import Turn
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import listed
from residents.episode.events import Asked, Consulted, Event, Finished, Noted
from residents.episode.log import EventLog, Listener
from residents.families.context import RunContext
from residents.loop.rounds import Round, Rounds
from residents.loop.run import run_rounds
from residents.models.gateway import Gateway
from residents.refactoring.errors import OperationError
from residents.report.wording import expectation_lines
from residents.verify.verdict import NO_FACTS, decide
from residents.verify.verifier import Verifier
from residents.workspace.commit import check_can_commit
from residents.workspace.draft import Draft
from residents.workspace.ignore import OUTPUT_SUFFIXES
from residents.workspace.tree import Snapshot, Tree


async def run_task(
    project: Project,
    request: RunRequest,
    *listeners: Listener,
    confirm: Confirm = lambda _: False,
    variant: Variant = FULL,
    gateway_type: type[Gateway] = Gateway,
) -> RunResult:
    builder = StageBuilder(project, request, variant)
    finished = await draft_change(builder, listeners, confirm, gateway_type)
    await conclude(project, request, finished, listeners, applies=request.settings.applies(finished.verdict))
    return RunResult.of(project, History.of(project, request.run))


async def draft_change(
    builder: StageBuilder, listeners: Sequence[Listener], confirm: Confirm, gateway_type: type[Gateway] = Gateway
) -> Finished:
    """The whole run up to its verdict. The user's files stay as they are."""
    project, request, settings = builder.project, builder.request, builder.request.settings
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
            finished = await _read_and_run(builder, context)
            save_cases(context, consultations, finished.verdict.outcome)
        await asyncio.sleep(0)  # a Ctrl-C up to here must leave the tree as it was
        save_model_records(project, context)
        log.record(finished)
    return finished


async def conclude(
    project: Project, request: RunRequest, finished: Finished, listeners: Sequence[Listener], *, applies: bool
) -> None:
    """What follows the verdict: applying the change, the user's `after_run` commands, and deleting old runs."""
    log = project.log(request.run, *listeners)
    if applies:
        _apply(project, request, finished, log)
    await _after_run(project, request, finished.verdict, log)
    trim_runs(project, request.settings.max_state_mb)


async def _read_and_run(builder: StageBuilder, context: RunContext) -> Finished:
    request, log = builder.request, context.log
    for path in request.draft.paths:
        context.tree.read(path)  # while the tree is the user's own: a sandbox may put the draft in its place
    snapshot = context.tree.snapshot()
    has_residents = request.task.has_model and not request.judges_only
    rounds = Rounds(builder.variant.most_rounds or (request.settings.rounds if has_residents else 1))
    verifier, question, limit_reached = None, "", ""
    try:
        async with asyncio.timeout(request.settings.max_seconds) as limit:
            if question := builder.early_question(context):
                return _unfinished(builder, context, rounds, question=question)
            # The spec lists operations, such as a rename, and requirements, which residents meet and tests prove.
            if request.task.job != "fix":
                context, reading = await builder.baseline_and_reading(context)
            elif (context := await builder.take_baseline(context)).targets:
                context, reading = await builder.read(context)
            else:
                return Finished(_nothing_to_fix(context), (), 0)
            if reading.spec.question:
                return _unfinished(builder, context, rounds, question=reading.spec.question)
            if reading.spec.is_only_recipes and not (reading.spec.operations or reading.spec.requirements):
                return Finished(decide(no_change="The recipe finds nothing to change here."), (), 0)
            await _wait_for_agreement(builder, reading.spec, limit)
            request = request.without_withdrawn_operations(reading.spec)
            builder, verifier = replace(builder, request=request), builder.verifier(context)
            stages = builder.build_stages(context, reading, verifier, rounds)
            if reading.spec.kind == "question":
                return await answer_question(context, stages)
            question = await run_rounds(stages, request.draft, builder.requirements(context), rounds, log)
    except TimeoutError:
        limit_reached = f"The limit of {request.settings.max_minutes:g} minutes was reached. Raise --max-minutes."
    except (BudgetSpentError, ConflictError, OperationError) as error:
        limit_reached = str(error)
    if question or not verifier or not (best := rounds.best):
        return _unfinished(builder, context, rounds, question=question, reason=limit_reached)
    return await _finished(builder, context, verifier, rounds, best, snapshot, limit_reached)


async def _finished(
    builder: StageBuilder,
    context: RunContext,
    verifier: Verifier,
    rounds: Rounds,
    best: Round,
    snapshot: Snapshot,
    limit_reached: str,
) -> Finished:
    """The final verdict on the best round. `snapshot` is the tree as the rounds began."""
    request, log = builder.request, context.log
    if request.judges_only and (failing := best.verdict.failing_new_tests):  # the user chose them, so they stay
        obstacle = f"New tests fail: {listed(test.id for test in failing)}."
        best = replace(best, verdict=decide(best.verdict, obstacle=obstacle))
    best = await _final_round(best, verifier, must_rejudge=not builder.variant.sees_checks, is_late=bool(limit_reached))
    if _may_change_tests(context, best.verdict):
        context = replace(context, task=replace(context.task, allow_test_changes=True))
        verdict = await replace(verifier, allow_test_changes=True).judge(best.draft, best.requirements)
        best = replace(best, verdict=replace(verdict, notes=tuple(dict.fromkeys(verdict.notes + best.verdict.notes))))
    verdict, snapshot = await _recheck_if_tree_changed(builder, context, best, snapshot)
    verdict = replace(
        verdict, notes=(*verdict.notes, *filter(None, [limit_reached or rounds.done[-1].work.budget_error]))
    )
    verdict = await _with_guesses(verdict, best, request, context)
    save_facts(builder.project, request, context, verdict, best.draft, rounds.regressions)
    finished = Finished(verdict, best.draft.store(log.objects), len(rounds.done), snapshot.digest)
    return _with_answer_and_notes(finished, rounds.turns, context)


async def _wait_for_agreement(builder: StageBuilder, spec: TaskSpec, limit: asyncio.Timeout) -> None:
    """The time that a person takes over the reading does not count."""
    clock, deadline = asyncio.get_running_loop().time, limit.when()
    began, is_agreed = clock(), builder.agrees_to(spec)
    limit.reschedule(deadline and deadline + clock() - began)
    await asyncio.sleep(0)  # they may have interrupted it instead
    if not is_agreed:
        raise DeclinedError("You did not agree to the reading.")


async def _with_guesses(verdict: Verdict, best: Round, request: RunRequest, context: RunContext) -> Verdict:
    guesses = tuple(sorted(best.requirements.small_model_edits))
    if verdict.outcome is not Outcome.UNVERIFIED or not guesses:
        return verdict
    if not request.guesses and not is_small((await context.gateway.info("resident")).parameters):
        return verdict
    note = "A small model wrote this and nothing proves it. Such changes are often wrong, so read it first."
    return replace(verdict, guesses=guesses, notes=(*verdict.notes, note))


def _nothing_to_fix(context: RunContext) -> Verdict:
    flaky = tuple(sorted(context.baseline.flaky))
    reason = "No check fails every time." if flaky else "The checks ran, and none failed."
    return decide(replace(NO_FACTS, flaky=flaky), nothing_to_fix=reason)


def _unfinished(
    builder: StageBuilder, context: RunContext, rounds: Rounds, *, question: str, reason: str = ""
) -> Finished:
    """It failed, and the edits so far are kept for `diff` and `resume`."""
    draft = rounds.done[-1].draft if rounds.done else History.at(builder.project, builder.request.run).draft
    reason = "The run needs your answer to a question." if question else _conflict(context.tree, draft) or reason
    verdict = decide(rounds.done[-1].verdict if rounds.done else NO_FACTS, obstacle=reason)
    finished = Finished(verdict, draft.store(context.log.objects), len(rounds.done), question=question)
    return _with_answer_and_notes(finished, rounds.turns, context)


async def _final_round(best: Round, verifier: Verifier, *, must_rejudge: bool, is_late: bool) -> Round:
    """With a verdict from the whole of the checks, and without the new tests that still fail."""
    verdict = best.verdict
    if must_rejudge or (verdict.is_partial and not is_late):
        verdict = await verifier.judge(best.draft, best.requirements)
    draft, verdict = await verifier.drop_failing_new_tests(best.draft, verdict, best.requirements)
    return replace(best, work=replace(best.work, draft=draft), verdict=verdict)


def _may_change_tests(context: RunContext, verdict: Verdict) -> bool:
    """Asks the user about changed expectations. They must see them, so --yes does not count."""
    if context.task.job == "fix" or not verdict.expectations or not awaits_test_approval(verdict):
        return False
    changes = ("\n  ".join([changed.test, *expectation_lines(changed)]) for changed in verdict.expectations)
    otherwise = "Without your yes the change stays unverified, and `undo` takes it back."
    question = "\n".join(["These tests now expect something else:", *changes, otherwise, "Is that what you meant?"])
    if is_approved := context.approvals.confirm(context.secrets.mask(question)):
        context.effects.was_approved = True
        context.log.record(Asked(question, is_approved, "tests"))
    return is_approved


async def _recheck_if_tree_changed(
    builder: StageBuilder, context: RunContext, best: Round, tested: Snapshot
) -> tuple[Verdict, Snapshot]:
    """A verdict holds for the tree that was tested. If the user has edited it meanwhile, it is tested once more."""
    tree, verdict = context.tree, best.verdict
    now, edited = _edits_since(tested, tree)
    if edited and verdict.outcome.is_applicable and not _conflict(tree, best.draft):
        context.log.record(Noted(f"{listed(sorted(edited))} changed during the run, so the checks run again."))
        checks = builder.checks(replace(context, tree=Tree(tree.root)))
        verifier = checks.verifier(context.spec, await checks.baseline(), context.effects)
        verdict, tested = await verifier.judge(best.draft, best.requirements), now
        # Without a sandbox the checks write in the tree itself. What both runs of them changed is their output.
        outputs = edited & context.sandbox.touched if context.sandbox else set[str]()
        now, edited = _edits_since(tested, tree)
        if (edited := edited - outputs) and verdict.outcome.is_applicable:
            verdict, now = (
                decide(verdict, doubts=[f"{listed(sorted(edited))} changed again after the last check."]),
                tested,
            )
    if conflict := _conflict(tree, best.draft):
        return decide(replace(NO_FACTS, notes=verdict.notes), obstacle=conflict), tested
    return verdict, now


def _edits_since(snapshot: Snapshot, tree: Tree) -> tuple[Snapshot, set[str]]:
    now = tree.snapshot()
    return now, {path for path in now.changed_since(snapshot) if not path.endswith(OUTPUT_SUFFIXES)}


def _conflict(tree: Tree, draft: Draft) -> str:
    stale = tree.stale(draft)
    return f"You edited {listed(stale)} while the run was going. Your version stands." if stale else ""


def _with_answer_and_notes(finished: Finished, turns: Mapping[str, Turn], context: RunContext) -> Finished:
    """What residents have done and said that is in no diff."""
    verdict, specialists = finished.verdict, {who: turn for who, turn in turns.items() if is_specialist(who)}
    writes = (f"Done through a tool, which `undo` does not take back: {call}" for call in context.effects.writes)
    told = " ".join([verdict.reason, *(finding.text for finding in verdict.findings)])
    problems = (f"{who}: {turn.problem}" for who, turn in specialists.items() if turn.problem not in told)
    said = [context.spec.answer, turns.get(context.shell, Turn()).text]
    if not finished.draft and not finished.question:
        files = {who: turn for who, turn in turns.items() if is_file(who) and context.task.job == "run"}
        said += [with_sources(specialists), *(f"{who}: {turn.text}" for who, turn in files.items() if turn.text)]
    is_given_up = any(turn.unmet and context.escalation.states[who].stronger is None for who, turn in turns.items())
    advice = "`residents diff` shows how far it got. With --escalate-to MODEL, a stronger model takes over there."
    verdict = replace(verdict, notes=(*verdict.notes, *writes, *problems, *[advice] * is_given_up))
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


async def _after_run(project: Project, request: RunRequest, verdict: Verdict, log: EventLog) -> None:
    """The user's own commands. Whatever they do, the outcome stands."""
    is_applied = bool(request.settings.after_run and project.journal.applied(request.run))
    facts = {"RUN": request.run, "OUTCOME": verdict.outcome.value, "APPLIED": "1" * is_applied}
    env = os.environ | {f"RESIDENTS_{name}": value for name, value in facts.items()}
    for command in request.settings.after_run:
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=project.tree.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=2,  # our own output may be JSON
        )
        if status := await process.wait():
            log.record(Noted(f"The after_run command `{command}` ended with status {status}.", "warning"))
