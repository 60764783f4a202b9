"""One task, wherever it runs. All that it needs comes in its ticket, and all that it made goes back in its reply."""

import gc
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from residents.app.history.episodes import package
from residents.app.history.history import History
from residents.app.interruption import until_interrupted
from residents.app.place import Place
from residents.app.project import Project
from residents.app.recipes import recipe_request
from residents.app.request import RunRequest, new_request, resumption
from residents.app.result import RunResult
from residents.app.run.run import run_task
from residents.batch.checkouts import clone, commit_all, packed, unpack
from residents.batch.shared_budget import Remote, WorkerBudget
from residents.batch.tasks import BatchTask
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.verdict import Outcome
from residents.library.recipes import Recipe
from residents.models.budget import Budget, Caps
from residents.models.gateway import Gateway
from residents.report.package import Package
from residents.sandbox.scratch import remove
from residents.workspace.patch import unified_diff


@dataclass(frozen=True)
class Ticket:
    task: BatchTask
    run: str
    flags: dict[str, Any]
    version: str
    total_cost: float | None
    files: bytes = b""  # the repository, packed, where the worker cannot reach it


@dataclass(frozen=True)
class WorkerReply:
    result: dict[str, Any] | None = None  # as `--json` gives it
    package: Package | None = None
    patch: bytes = b""  # exact, and not masked
    log: bytes = b""  # the run's folder, packed, if the repository was sent in the ticket
    error: str = ""
    shortage: str = ""  # why the batch's budget ran out before the task was finished


def work(ticket: Ticket, shared_budget: Remote | None) -> WorkerReply:
    gc.set_threshold(100_000)
    try:
        if (own := version("residents")) != ticket.version:
            raise SetupError(
                f"A worker has Residents {own}, but the batch was started with {ticket.version}.",
                "Install the same version on every machine.",
            )
        if not ticket.files and not ticket.task.is_cloned:
            return _run_in(Project(Path(ticket.task.repo)), ticket, shared_budget)
        return _in_a_copy(ticket, shared_budget)
    except (ResidentsError, OSError) as error:
        return WorkerReply(error=str(error))


def _in_a_copy(ticket: Ticket, shared_budget: Remote | None) -> WorkerReply:
    """The folder is named after the run, so that a retry on this machine finds it and reuses the recorded calls."""
    place = Path(tempfile.gettempdir(), f"residents-batch-{os.getuid()}-{ticket.run}")
    root, partial = place / "project", place / "partial"
    place.mkdir(mode=0o700, exist_ok=True)
    if place.lstat().st_uid != os.getuid():
        raise SetupError(f"{place} belongs to another user.", "Set TMPDIR to a folder of your own.")
    try:
        if not root.exists():
            remove(partial)
            if ticket.files:
                unpack(ticket.files, partial)
                commit_all(partial)
            else:
                clone(ticket.task.repo, ticket.task.commit, partial)
            partial.rename(root)
        reply = _run_in(Project(root), ticket, shared_budget)
    except ResidentsError as error:
        reply = WorkerReply(error=str(error))
    if not reply.shortage:
        for folder in ([Place(root).folder] if root.exists() else []) + [place]:
            remove(folder)
    return reply


def _run_in(project: Project, ticket: Ticket, shared_budget: Remote | None) -> WorkerReply:
    budgets: list[WorkerBudget] = []

    class SharedBudgetGateway(Gateway):
        def budget_for(self, caps: Caps) -> Budget:
            assert shared_budget
            # Any cap on cost makes the gateway insist on knowing the prices.
            budgets.append(WorkerBudget(replace(caps, cost=caps.cost or ticket.total_cost), shared_budget, ticket.run))
            return budgets[-1]

    error = ""
    try:
        if request := _run_request(project, ticket):
            until_interrupted(
                run_task(project, request, gateway_type=SharedBudgetGateway if shared_budget else Gateway)
            )
    except ResidentsError as fault:
        if not _history(project, ticket.run):
            raise
        error = str(fault)
    history = History.at(project, ticket.run)
    result = None if error else RunResult.of(project, history)
    if budgets and budgets[0].shortage and error:
        return WorkerReply(shortage=budgets[0].shortage)
    patch = b"" if not result or result.outcome is Outcome.UNSAFE else unified_diff(history.draft, project.tree.prefix)
    log = packed(history.log.folder, ["."]) if ticket.files else b""
    return WorkerReply(result and result.to_json(), package(project, history), patch, log, error)


def _run_request(project: Project, ticket: Ticket) -> RunRequest | None:
    """None where an earlier try got as far as its verdict. One that was cut off replays the calls that it paid for."""
    task, flags = ticket.task, {**ticket.flags, "apply": False, "commit": False}
    if earlier := _history(project, ticket.run):
        return None if earlier.finished else resumption(project, ticket.run, None, flags)
    if task.recipe:
        recipe = Recipe.model_validate_json(task.recipe)
        return replace(recipe_request(project, recipe, task.task or "", list(task.files), flags), run=ticket.run)
    job = "fix" if task.task is None else "run"
    return replace(new_request(project, job, task.task or "", task.files, flags), run=ticket.run)


def _history(project: Project, run: str) -> History | None:
    with suppress(SetupError):
        return History.at(project, run)
    return None
