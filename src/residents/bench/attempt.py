"""One task under one arm: run it, judge it, and read the figures from its log."""

import asyncio
import errno
import shutil
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from residents.app.history.history import History
from residents.app.project import Project
from residents.app.request import new_request
from residents.app.run.run import run_task
from residents.app.settings import Settings
from residents.bench.arms import Arm, folder_name, without_folders
from residents.bench.judge import passes
from residents.bench.results import BenchResult
from residents.bench.scratch import scratch_project
from residents.bench.tasks import BenchTask
from residents.bench.variants import VARIANTS
from residents.domain.addresses import is_file
from residents.domain.errors import ModelError
from residents.domain.paths import is_test
from residents.domain.reply_error import ReplyError
from residents.domain.usage import Usage, totals
from residents.domain.verdict import Outcome
from residents.domain.wording import first_line
from residents.episode.events import Acted, Called, Finished, Graded, Judged, Planned, Woke
from residents.episode.log import EventLog
from residents.models.gateway import Gateway
from residents.workspace.draft import Draft, File

ANSWER_FILE = "answer.txt"  # where the judge finds the answer to a question


@dataclass(frozen=True)
class Conditions:
    """What all attempts of one bench share."""

    out: Path
    flags: Mapping[str, Any]
    settings: Settings
    gateway_type: type[Gateway]


async def attempt(task: BenchTask, arm: Arm, conditions: Conditions) -> BenchResult:
    """Raises only where the fault is the model's or the machine's, which says nothing of the task."""
    kept, clock = log_folder(conditions.out, task, arm), asyncio.get_running_loop().time
    with scratch_project(task) as project:
        began = clock()
        try:
            error = await _run(project, task, arm, conditions, kept)
        finally:
            seconds, runs = clock() - began, project.runs()
            for run in runs:
                shutil.copytree(project.log(run).folder, kept, dirs_exist_ok=True)
        is_applied = any(map(project.journal.applied, runs))
    log = EventLog(kept, project.secrets)
    history = History(kept.name, log, log.read_with_times())
    judge = _Judge(task, conditions.settings)
    finished = history.all(Finished)
    applied = history.draft if is_applied else Draft()
    answer = finished[-1].answer if finished and finished[-1].verdict.outcome is Outcome.ANSWERED else ""
    solved = is_applied and await judge.passes(applied)
    if answer and task.spec.judge:
        solved = await passes(task, {ANSWER_FILE: File(answer.encode(errors="replace"))}, conditions.settings)
    graded = [reply for reply in history.all(Graded) if reply.recovery != "verdict"]  # that one is a second grade
    wrong, caught = await _wrong_and_caught(history, judge)
    return BenchResult(
        task=task.id,
        digest=task.digest,
        kind=task.spec.kind,
        arm=arm,
        solved=solved,
        outcome=finished[-1].verdict.outcome if finished else None,
        error=first_line(without_folders(error), 300),
        seconds=round(seconds, 2),
        usage=sum((call.reply.usage for call in history.all(Called)), Usage()),
        by_role=_usage_by(history, lambda call: call.request.role),
        by_model=_usage_by(history, lambda call: without_folders(call.model)),
        replies=len(graded),
        valid_replies=sum(reply.slip not in (ReplyError.FORMAT, ReplyError.WRONG_FILE) for reply in graded),
        wrong_drafts=wrong,
        caught_drafts=caught,
        gold=task.gold,
        activated=_activated(history),
        changed=applied.paths,
        recoveries=sorted({reply.recovery for reply in graded if solved and reply.recovery and not reply.slip}),
        log=kept.relative_to(conditions.out).as_posix(),
    )


def log_folder(out: Path, task: BenchTask, arm: Arm) -> Path:
    """An empty folder for the attempt's log. Anything that an interrupted attempt left there is removed."""
    folder = out / "runs" / folder_name(arm.name) / folder_name(task.id)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


async def _run(project: Project, task: BenchTask, arm: Arm, conditions: Conditions, kept: Path) -> str:
    """Returns the error if the run crashed, and otherwise an empty string."""
    flags = {**conditions.flags, "check": task.spec.check, "apply": True, "commit": False}
    try:
        request = new_request(project, "run" if task.spec.task else "fix", task.spec.task or "", (), flags)
        await run_task(project, request, variant=VARIANTS[arm.variant], gateway_type=conditions.gateway_type)
    except Exception as error:
        if isinstance(error, ModelError) or (isinstance(error, OSError) and error.errno == errno.ENOSPC):
            raise
        (kept / "crash.txt").write_text(project.secrets.mask(traceback.format_exc()), "utf-8", "replace")
        return project.secrets.mask(f"{type(error).__name__}: {error}")
    return ""


class _Judge:
    """Asks once about each distinct draft."""

    def __init__(self, task: BenchTask, settings: Settings) -> None:
        self._task = task
        self._settings = settings
        self._known: dict[str, bool] = {}

    async def passes(self, draft: Draft) -> bool:
        if draft.digest not in self._known:
            changes = {path: change.after for path, change in draft.changes.items()}
            self._known[draft.digest] = await passes(self._task, changes, self._settings)
        return self._known[draft.digest]


async def _wrong_and_caught(history: History, judge: _Judge) -> tuple[int, int]:
    """Where a draft was judged more than once, its last verdict counts."""
    verdicts = {event.draft: event.verdict for event in history.all(Judged) if event.draft}
    objects = history.log.objects
    wrong = [verdict for draft, verdict in verdicts.items() if not await judge.passes(Draft.load(draft, objects))]
    return len(wrong), sum(not verdict.outcome.is_applicable for verdict in wrong)


def _activated(history: History) -> list[str]:
    planned = {address for event in history.all(Planned) for address in event.plan.addresses}
    written = {change.path for event in history.all(Acted) for change in event.changes}
    woken = planned | written | {event.address for event in history.all(Woke)}
    return sorted(path for path in woken if is_file(path) and not is_test(path))


def _usage_by(history: History, name_of: Callable[[Called], str]) -> dict[str, Usage]:
    return totals((name_of(call), call.reply.usage) for call in history.all(Called))
