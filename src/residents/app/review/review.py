"""What `review` does: take the tree without the change as the original, and judge the change as a draft."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from typing import Any

from residents.app.checks import open_checks, open_index
from residents.app.history.cleanup import trim_runs
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.recording import recorded_run
from residents.app.request import RunRequest, lasting_settings, new_request
from residents.app.result import RunResult
from residents.app.review.judge import judge_change, unseen_findings
from residents.app.review.tree_copy import copy_of
from residents.app.sandboxes import open_sandbox_in
from residents.app.settings import Settings
from residents.app.setup.setting_sources import load_settings
from residents.checks.detect import detect_checks, first_checks
from residents.domain.effects import SideEffects
from residents.domain.errors import BudgetSpentError, ModelError, SetupError
from residents.domain.evidence import CheckRun, Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.task import Job
from residents.domain.verdict import Verdict
from residents.domain.wording import counted, listed
from residents.episode.events import Finished, Interpreted, Judged, Noted, Required
from residents.episode.log import EventLog, Listener
from residents.sandbox.kinds import KINDS
from residents.syntax.outline import language_of
from residents.task.literal import assumed_spec, typed_spec
from residents.verify.baseline import Baseline
from residents.verify.requirements import Requirements
from residents.verify.verdict import decide
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree
from residents.workspace.uncommitted import GivenChange, change_since

_UNCLEAR = "The task is unclear, so the change was not judged. Put the answer to its question in the task."


@dataclass(frozen=True)
class ReviewRequest:
    request: RunRequest
    change: GivenChange
    earlier: History | None = None  # the run that made this very change, and has read its task

    @staticmethod
    def of(
        project: Project, base: str, task: str, files: Sequence[str], flags: Mapping[str, Any], job: Job = "review"
    ) -> "ReviewRequest":
        """Rewinds the project's tree first, so that the change cannot choose its own settings or checks."""
        change = change_since(project.tree, project.checkpoints, base)
        project.tree.rewind(change.draft)
        request = new_request(project, job, task, files, flags)
        if flags.get("apply") or flags.get("commit"):
            project.notes.append("A review writes nothing, so --apply and --commit have no effect.")
        settings = request.settings.model_copy(update={"shell": "off"})
        has_model = job == "review" and bool(request.task.text)
        return ReviewRequest(
            replace(request, task=replace(request.task, has_model=has_model), settings=settings), change
        )

    @staticmethod
    def to_judge_again(project: Project, name: str | None, flags: Mapping[str, Any]) -> "ReviewRequest | None":
        """For `resume` of a run that is applied: its change is judged again where it stands."""
        last = History.of(project, name)
        allows_tests, draft = bool(flags.get("allow_test_changes")), last.draft
        task = replace(last.started.task, allow_test_changes=allows_tests or last.started.task.allow_test_changes)
        if not ((allows_tests or flags.get("allow")) and last.all(Finished) and project.journal.applied(last.run)):
            return None
        if task.job == "fix" and allows_tests:
            return None
        if edited := project.tree.stale(draft.reversed()):
            cause = f"{listed(edited)} is no longer as run {last.run} left it."
            raise SetupError(cause, "`residents review`, with that flag, judges the tree as it is now.")
        project.tree.rewind(draft)
        request = RunRequest(last.run, task, load_settings(project, flags, lasting_settings(last)))
        return ReviewRequest(request, GivenChange(f"run {last.run} began", draft, ()), last)


async def review_change(project: Project, asked: ReviewRequest, *listeners: Listener) -> RunResult:
    request, change = asked.request, asked.change
    log, command = project.log(request.run, *listeners), asked.earlier.started.command if asked.earlier else ""
    with recorded_run(project, replace(request, draft=change.draft), log, command):
        verdict = decide(no_change=f"No file differs from {change.base}. No check was run, so tests may still fail.")
        question = ""
        if paths := [*change.draft.paths, *change.unseen]:
            log.record(Noted(f"{counted(len(paths), 'file')} changed since {change.base}."))
            verdict, question = await _judge_within_limits(project, asked, log)
        stored = change.draft.store(log.objects)
        log.record(Judged(1, verdict, stored))
        log.record(Finished(verdict, stored, 1, question=question))
    trim_runs(project, request.settings.max_state_mb)
    return RunResult.of(project, History.of(project, request.run))


async def _judge_within_limits(project: Project, asked: ReviewRequest, log: EventLog) -> tuple[Verdict, str]:
    """With the question that the task raises, if it does."""
    settings, snapshot = asked.request.settings, project.tree.snapshot()
    checks = settings.check or tuple(detect_checks(project.tree))
    settings = settings.model_copy(update={"check": checks or _checks_of_the_change(project.tree)})
    try:
        async with asyncio.timeout(settings.max_seconds), _copy_if_needed(project, settings) as (safe, settings):
            asked = replace(asked, request=replace(asked.request, settings=settings))
            verdict, question = await _judge(safe, asked, log, had_checks=bool(checks))
    except TimeoutError:
        return decide(obstacle=f"The limit of {settings.max_minutes:g} minutes was reached. Raise --max-minutes."), ""
    except BudgetSpentError as error:
        return decide(obstacle=str(error)), ""
    edited = list(filter(language_of, project.tree.snapshot().changed_since(snapshot)))
    if edited and verdict.outcome.is_verified:
        verdict = decide(verdict, doubts=[f"{listed(edited)} changed while the checks ran. Review it again."])
    return verdict, question


async def _judge(project: Project, asked: ReviewRequest, log: EventLog, *, had_checks: bool) -> tuple[Verdict, str]:
    request, task, change, earlier = asked.request, asked.request.task, asked.change, asked.earlier
    if task.has_model and not earlier:
        with closing(await open_index(project, log)) as index:
            typed = typed_spec(task, TaskSpec(), project.tree, index, Draft())
        if typed and typed.question:
            log.record(Interpreted(typed))
            return decide(obstacle=_UNCLEAR), typed.question
        if not typed and change.draft:
            return await _judge_with_model(project, request, change.unseen, log, had_checks=had_checks)
    async with open_checks(project, request.settings, task, log) as checks:
        baseline = None if had_checks else _not_run(request.settings.check)
        verifier = await checks.verifier_without_model(SideEffects(), earlier and earlier.spec, baseline)
        if earlier:
            return await _judge_again(verifier, earlier), ""
        return await judge_change(verifier, change.draft, change.unseen), ""


async def _judge_again(verifier: Verifier, earlier: History) -> Verdict:
    """The flags settle what they permit. Whatever else the run found or doubted still stands."""
    before = earlier.all(Finished)[-1].verdict
    stated = tuple(stated for event in earlier.all(Required)[-1:] for stated in event.requirements)
    verdict = await verifier.judge(earlier.draft, Requirements(verifier.spec, stated))
    unsettled = [
        finding
        for finding in (*before.unmet, *before.findings)
        if finding.severity == "suspect" and finding.rule not in ("changed-test", *verifier.allowed)
    ]
    if not verdict.outcome.is_verified or not (unsettled or before.doubts):
        return verdict
    return decide(replace(verdict, findings=(*verdict.findings, *unsettled)), doubts=before.doubts)


async def _judge_with_model(
    project: Project, request: RunRequest, unseen: Sequence[str], log: EventLog, *, had_checks: bool
) -> tuple[Verdict, str]:
    # Imported here, so that a review with no task starts quickly.
    from residents.app.run.context import open_context
    from residents.app.run.stages import StageBuilder
    from residents.app.run.variant import Variant

    only_reading = Variant()
    only_reading.plans_while_reading = False
    builder = StageBuilder(project, request, only_reading)
    try:
        request.settings.check_models()
    except SetupError as error:
        raise SetupError(*_no_model(error)) from error
    async with open_context(project, request, log) as context:
        if had_checks:
            context = await builder.take_baseline(context)
        else:
            assumed = assumed_spec(request.task, [], context.index)
            context = replace(context, spec=assumed, baseline=_not_run(context.checks))
        try:
            # A fault that the baseline let pass is one that the change may fix.
            context, reading = await builder.read(replace(context, baseline=replace(context.baseline, faults=())))
        except ModelError as error:
            raise ModelError(*_no_model(error)) from error
        if reading.spec.question or reading.spec.kind == "question":
            return decide(obstacle=_UNCLEAR), reading.spec.question or "What should the change do?"
        verdict = await builder.judge_given(context, project.tree.rewound)
    if unseen:
        verdict = replace(verdict, unmet=(*verdict.unmet, *unseen_findings(unseen)))
    return decide(verdict) if unseen and verdict.outcome.is_verified else verdict, ""


def _no_model(error: SetupError | ModelError) -> tuple[str, str]:
    cause = f"It takes a model to read the task. {error.cause}"
    return cause, f"{error.remedy} Without --task, a review needs no model.".strip()


def _checks_of_the_change(old: Tree) -> tuple[str, ...]:
    """For a project that had none. They get no baseline, so only new tests that they run can be evidence."""
    new, has_tests = Tree(old.root), any(map(is_test, old.rewound.paths))
    return tuple(detect_checks(new) or (first_checks(new) if has_tests else ()))


def _not_run(checks: Sequence[str]) -> Baseline:
    runs = (CheckRun(check, 0, 0, "", (Result(f"$ {check}", "exit", Status.NOT_RUN),)) for check in checks)
    return Baseline(Evidence(tuple(runs)))


@asynccontextmanager
async def _copy_if_needed(project: Project, settings: Settings) -> AsyncGenerator[tuple[Project, Settings]]:
    """A sandbox that works in place would put the old code into the user's files, so then a copy is reviewed."""
    with closing(await open_sandbox_in(project, settings.sandbox, settings.grants)) as box:
        settings = settings.model_copy(update={"sandbox": box.name})
    if KINDS[box.name].view != "in place":
        yield project, settings
        return
    with copy_of(project, settings) as copied:
        yield copied
