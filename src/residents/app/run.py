"""The main job: carry out an order, and apply what may be applied."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from residents.app.answer import answer, signed
from residents.app.changes import commit_run
from residents.app.history import History
from residents.app.housekeeping import trim_runs
from residents.app.learning import keep_cases, keep_facts
from residents.app.model_records import remember
from residents.app.orders import Order
from residents.app.project import Project
from residents.app.recording import on_the_record
from residents.app.result import RunResult
from residents.app.variant import FULL, Variant
from residents.app.workshop import Confirm, Workshop, open_workshop
from residents.domain.addresses import is_specialist
from residents.domain.errors import BudgetSpentError, ConflictError, ResidentsError
from residents.domain.turn import Turn
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import listed
from residents.episode.events import Consulted, Event, Finished, Noted
from residents.episode.log import EventLog, Listener
from residents.loop.rounds import Rounds
from residents.loop.run import run_rounds
from residents.models.gateway import Gateway
from residents.workspace.commit import check_can_commit
from residents.workspace.draft import Draft
from residents.workspace.ignore import OUTPUT_SUFFIXES
from residents.workspace.tree import Snapshot, Tree


async def carry_out(
    project: Project,
    order: Order,
    *listeners: Listener,
    confirm: Confirm = lambda _: False,
    variant: Variant = FULL,
    gateway_type: type[Gateway] = Gateway,
) -> RunResult:
    settings = order.settings
    settings.check_models()
    if settings.commit:
        check_can_commit(project.tree.root)
    heard: list[Consulted] = []

    def hear(event: Event) -> None:
        if isinstance(event, Consulted):
            heard.append(event)

    log = project.log(order.run, hear, *listeners)
    with on_the_record(project, order, log):
        async with open_workshop(project, order, log, gateway_type, variant) as workshop:
            finished = await (answer(workshop, confirm) if order.task.job == "ask" else _change(workshop, confirm))
            await keep_cases(workshop, heard, finished.verdict.outcome)
        await asyncio.sleep(0)  # a Ctrl-C up to here must leave the tree as it was
        remember(project, workshop.escalation.seen, log)
        log.record(finished)
    if settings.apply and finished.verdict.outcome.is_applicable:
        _apply(project, order, finished, log)
    trim_runs(project, settings.max_state_mb)
    return RunResult.of(project, History.of(project, order.run))


async def _change(workshop: Workshop, confirm: Confirm) -> Finished:
    order, tree, log = workshop.order, workshop.project.tree, workshop.log
    for path in order.draft.paths:
        tree.read(path)  # while the tree is the user's own: a sandbox may put the draft in its place
    tested, rounds, crew = tree.snapshot(), Rounds(workshop.most_rounds), None
    ending, verifier = "", None
    try:
        async with asyncio.timeout(order.settings.max_seconds):
            verifier = await workshop.verifier(tree)
            if order.task.job == "fix" and not verifier.baseline.targets:
                flaky = tuple(sorted(verifier.baseline.flaky))
                reason = "No check fails every time." if flaky else "The checks ran, and none failed."
                return Finished(Verdict(Outcome.NOTHING_TO_FIX, reason, flaky=flaky), (), 0)
            crew = await workshop.variant.crew(workshop, verifier, confirm)
            await run_rounds(crew.stages, order.draft, rounds, log)
    except TimeoutError:
        ending = f"The limit of {order.settings.max_minutes:g} minutes was reached. Raise --max-minutes."
    except (BudgetSpentError, ConflictError) as error:
        ending = str(error)
    if crew and verifier and rounds.best:
        draft, verdict = rounds.best.draft, rounds.best.verdict
        if crew.verifier is not verifier or (verdict.is_partial and not ending):
            verifier.related.update(crew.verifier.related)
            verdict = await verifier.judge_beyond(order.carried, draft)
        draft, verdict = await verifier.drop_failing_new_tests(draft, verdict)
        ending = ending or str(crew.collaboration.spent or "")
        verdict = replace(verdict, notes=(*verdict.notes, *filter(None, [ending])))
    else:
        draft, verdict = (crew and crew.collaboration.draft) or order.draft, Verdict(Outcome.FAILED, ending)
    verdict, tested = await _for_the_tree_as_it_is(workshop, draft, verdict, tested)
    targets = [(target, Draft()) for target in verifier.baseline.targets] if verifier else []
    keep_facts(workshop, verdict, draft, [*rounds.regressions, *targets])
    finished = Finished(verdict, draft.store(log.objects), rounds.count, tested.digest)
    return _with_last_words(finished, crew.collaboration.turns if crew else {}, workshop)


def _with_last_words(finished: Finished, turns: Mapping[str, Turn], workshop: Workshop) -> Finished:
    """What residents without a file have done and found is in no diff."""
    verdict, library = finished.verdict, {who: turn for who, turn in turns.items() if is_specialist(who)}
    acts = (f"Done through a tool, which `undo` does not take back: {call}" for call in workshop.demands.acts)
    told = " ".join([verdict.reason, *(finding.text for finding in verdict.findings)])
    lacks = (f"{who}: {turn.problem}" for who, turn in library.items() if turn.problem not in told)
    said = [turns.get(workshop.shell, Turn()).text, "" if finished.draft else signed(library)]
    verdict = replace(verdict, notes=(*verdict.notes, *acts, *lacks))
    return replace(finished, verdict=verdict, answer="\n\n".join(filter(None, said)))


async def _for_the_tree_as_it_is(
    workshop: Workshop, draft: Draft, verdict: Verdict, tested: Snapshot
) -> tuple[Verdict, Snapshot]:
    """A verdict holds for the tree that was tested. If anything has changed it since, it is tested again."""
    tree, written = workshop.project.tree, workshop.sandbox.touched if workshop.sandbox else set[str]()
    edited: set[str] = set()
    for is_last_look in (False, True):
        if stale := tree.stale(draft):
            reason = f"You edited {listed(stale)} while the run was going. Your version stands."
            return Verdict(Outcome.FAILED, reason, notes=verdict.notes), tested
        now = tree.snapshot()
        # In place, a check's writes cannot be told from the user's, but for this: they happen again.
        outputs = edited & written
        edited = {path for path in now.changed_since(tested) if not path.endswith(OUTPUT_SUFFIXES)} - outputs
        if not edited or not verdict.outcome.is_applicable:
            return verdict, now
        if is_last_look:
            reason = f"Nothing broke, but {listed(sorted(edited))} changed again after the last check."
            return replace(verdict, outcome=Outcome.UNVERIFIED, reason=reason), tested
        workshop.log.record(Noted(f"{listed(sorted(edited))} changed during the run, so the checks run again."))
        verifier = await workshop.verifier(Tree(tree.root))
        verifier.related.update(draft.paths)
        verdict, tested = await verifier.judge_beyond(workshop.order.carried, draft), now
    return verdict, tested


def _apply(project: Project, order: Order, finished: Finished, log: EventLog) -> None:
    draft = Draft.load(finished.draft, log.objects)
    project.journal.apply(draft, order.run)
    if order.settings.commit:
        try:
            log.record(Noted(f"Committed as {commit_run(project, order.task, finished.verdict, draft)}."))
        except ResidentsError as error:
            log.record(Noted(str(error), "warning"))
