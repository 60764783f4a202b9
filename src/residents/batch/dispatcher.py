"""Hands out a batch's tasks. Only this process writes results and applies changes, so neither happens twice."""

import asyncio
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from residents.app.history.changes import commit_run
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.settings import Settings
from residents.app.setup.setting_sources import load_settings, own_settings
from residents.batch.checkouts import clone, packed, unpack
from residents.batch.engine import Engine, WorkerLostError
from residents.batch.result_store import Line, ResultStore
from residents.batch.tasks import BatchTask
from residents.batch.worker import Ticket, WorkerReply
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.usage import Usage
from residents.sandbox.kinds import KINDS
from residents.sandbox.sandbox import open_sandbox
from residents.workspace.tree import Tree

_TRIES = 3
_SECONDS_BETWEEN_SAVES = 1


@dataclass
class Dispatcher:
    engine: Engine
    result_store: ResultStore
    flags: Mapping[str, Any]
    total_cost: float | None
    announce: Callable[[BatchTask], None]
    tell: Callable[[Line], None]
    shortage: str = ""

    async def run(self, tasks: Sequence[BatchTask], workers: int) -> None:
        free, folders = asyncio.Semaphore(workers), {Path(task.repo) for task in tasks if not task.is_cloned}
        own = (task for task in tasks if not task.is_cloned)
        tops = {task.id: str(min(folders & {Path(task.repo), *Path(task.repo).parents})) for task in own}
        shared = (top for top, count in Counter(tops.values()).items() if count > 1)
        locks = {top: asyncio.Lock() for top in shared if await self._needs_lock(top)}

        async def run_in_turn(task: BatchTask) -> None:
            async with locks.get(tops.get(task.id, "")) or nullcontext(), free:
                if not self.shortage:
                    self.announce(task)
                    await self._run_task(task)

        saving = asyncio.ensure_future(self._save_spending_regularly())
        try:
            async with asyncio.TaskGroup() as group:
                for task in tasks:
                    group.create_task(run_in_turn(task))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            saving.cancel()
            self._save_spending()

    async def _run_task(self, task: BatchTask) -> None:
        began, run = time.monotonic(), self.result_store.run_for(task)
        try:
            reply = await self._run_with_retries(await asyncio.to_thread(self._ticket, task, run))
        except Exception as error:  # even a bug in Residents must fail only this task
            reply = WorkerReply(
                error=str(error) if isinstance(error, ResidentsError) else f"Residents crashed: {error!r}"
            )
        if reply.shortage:
            self.shortage = reply.shortage
            self._save_spending()
            return
        result = reply.result or {"run": reply.package and run, "outcome": None, "applied": False}
        line = {
            "id": task.id,
            "repo": task.written,
            **result,
            "error": reply.error or None,
            "problem": None,
            "episode": None,
            "digest": task.digest,
        }
        if reply.package:
            line["episode"] = self.result_store.episode_of(task.id)
            reply.package.write(self.result_store.folder / line["episode"])
        if reply.result and not task.is_cloned and not task.is_instance:
            line |= _add_to_project(task, run, reply, self._flags_for(task))
        self.result_store.add(
            line | {"seconds": round(time.monotonic() - began, 1)}, _prediction(task, reply, self.flags)
        )
        if not reply.error:
            self.result_store.forget_run(task)
        self._save_spending(
            Usage() if self.engine.shared_budget or not reply.package else reply.package.episode.outcome.usage
        )
        self.tell(self.result_store.lines[task.id])

    async def _run_with_retries(self, ticket: Ticket) -> WorkerReply:
        for _ in range(_TRIES):
            try:
                return await self.engine.run(ticket)
            except WorkerLostError:
                if self.engine.shared_budget:
                    self.engine.shared_budget("forfeit", ticket.run)
        return WorkerReply(error=f"Its worker died {_TRIES} times. It may need more memory, or fewer --workers.")

    def _ticket(self, task: BatchTask, run: str) -> Ticket:
        """A worker on another machine has neither the user's settings nor their files, so the ticket carries both."""
        flags, files = self._flags_for(task), b""
        _check_repository(task)
        if not self.engine.shares_disk:
            flags = own_settings(flags) if task.is_cloned else _resolved(load_settings(Project(Path(task.repo)), flags))
            files = b"" if task.is_remote else _packed_repository(task)
        return Ticket(task, run, flags, version("residents"), self.total_cost, files)

    def _flags_for(self, task: BatchTask) -> dict[str, Any]:
        return {**self.flags, **({"check": task.check} if task.check else {})}

    async def _needs_lock(self, repo: str) -> bool:
        """Tasks may share a folder only where none of them changes it, even for a moment."""
        try:
            project = Project(Path(repo))
            settings = load_settings(project, self.flags)
            if settings.apply or not self.engine.shares_disk:
                return settings.apply
            places = (project.tree, project.journal, project.home, project.scratch)
            with closing(await open_sandbox(*places, kind=settings.sandbox_kind, notify=lambda _: None)) as sandbox:
                return KINDS[sandbox.name].view == "in place"
        except ResidentsError:
            return True

    async def _save_spending_regularly(self) -> None:
        """If the batch is killed, little of what it spent then goes unrecorded."""
        while self.engine.shared_budget:
            await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
            self._save_spending()

    def _save_spending(self, more: Usage = Usage()) -> None:  # noqa: B008 (it is frozen)
        self.result_store.note_spending(
            self.engine.shared_budget("spent") if self.engine.shared_budget else self.result_store.spent + more
        )


def _check_repository(task: BatchTask) -> None:
    if task.is_remote:
        return
    if not Path(task.repo).is_dir():
        raise SetupError(f"{task.repo} is not a folder.", "Correct the line's `repo`.")
    repository, wanted = Tree(Path(task.repo)).repository, task.commit or task.base_commit
    if task.commit and repository and repository.prefix:
        raise SetupError(f"{task.repo} is a subfolder of a repository.", "With `commit`, set `repo` to its root.")
    if wanted and not (repository and repository.commit_of(wanted)):
        raise SetupError(f"{task.repo} has no commit {wanted}.", "Name the repository that has it.")
    # A SWE-bench image may have one more commit, which holds its set-up.
    if (
        task.base_commit
        and repository
        and repository.commit_of(wanted) not in map(repository.commit_of, ("HEAD", "HEAD~"))
    ):
        raise SetupError(f"{task.repo} is not at the instance's commit, {wanted}.", "Check that out first.")


def _resolved(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude_unset=True)


def _packed_repository(task: BatchTask) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "project") if task.commit else Path(task.repo)
        if task.commit:
            clone(task.repo, task.commit, root)
        return packed(root, Tree(root).unignored())


def _add_to_project(task: BatchTask, run: str, reply: WorkerReply, flags: Mapping[str, Any]) -> Line:
    """Adds the run to the project's history, so that `diff`, `apply` and `undo` work as after `residents run`."""
    project, line = Project(Path(task.repo)), Line()
    try:
        if reply.log:
            unpack(reply.log, project.folder / "runs" / run)
        settings, history = load_settings(project, flags), History.at(project, run)
        verdict = history.finished and history.finished.verdict
        if verdict and settings.applies(verdict) and not project.journal.applied(run):
            project.journal.apply(history.draft, run)
            if settings.commit and history.draft:
                commit_run(project, history.started.task, verdict, history.draft)
    except ResidentsError as error:
        line["problem"] = str(error)
    return line | {"applied": bool(project.journal.applied(run))}


def _prediction(task: BatchTask, reply: WorkerReply, flags: Mapping[str, Any]) -> Line | None:
    if not task.is_instance:
        return None
    name = f"residents--{own_settings(flags).get('model', 'embedded')}"
    return {"instance_id": task.id, "model_name_or_path": name, "model_patch": reply.patch.decode(errors="replace")}
