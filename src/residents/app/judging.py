"""A verifier for a project, with the index and the baseline that it needs."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace

from residents.app.premises import open_project_sandbox
from residents.app.project import Project
from residents.app.settings import Settings
from residents.checks.runner import Checker
from residents.domain.errors import SetupError
from residents.domain.evidence import Evidence
from residents.domain.task import Task
from residents.episode.events import Event
from residents.episode.log import EventLog
from residents.episode.secrets import MASK
from residents.index.index import Index
from residents.sandbox.guard.guard import Guard
from residents.sandbox.sandbox import Sandbox
from residents.verify.baseline import Baseline, take_baseline
from residents.verify.baseline_cache import BaselineCache
from residents.verify.demands import Demands
from residents.verify.execute import Executor
from residents.verify.verifier import Verifier
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class Judging:
    project: Project
    settings: Settings
    log: EventLog
    index: Index
    sandbox: Sandbox | None
    checks: Sequence[str]

    async def verifier(self, task: Task, tree: Tree, demands: Demands) -> Verifier:
        """Takes the baseline of `tree`, as it is now."""
        project, settings = self.project, self.settings
        checker = Checker(self.sandbox, tree, self.checks, settings.timeout) if self.sandbox and self.checks else None
        executor = Executor(checker, self.log)
        baseline = Baseline(Evidence())
        if self.sandbox:
            granted = [os.environ.get(name) for name in settings.allow_env]
            conditions = repr((self.sandbox.name, settings.grants, granted, os.environ.get("PYTHONPATH")))
            cache = BaselineCache(project.folder / "baseline.json", self.checks, conditions, project.secrets)
            baseline = await take_baseline(task, tree, self.index, executor, cache, self.log)
        return Verifier(task, baseline, tree, self.index, executor, demands)


@asynccontextmanager
async def open_judging(project: Project, settings: Settings, log: EventLog) -> AsyncGenerator[Judging]:
    """For a change that no resident makes. With no check in the settings, only the audit speaks."""
    project.mask_variables(settings.allow_env)
    with ExitStack() as stack:
        sandbox = None
        if settings.check:
            sandbox = stack.enter_context(closing(await open_project_sandbox(project, settings, log, " of the checks")))
        index = stack.enter_context(closing(await open_index(project, log)))
        yield Judging(project, settings, log, index, sandbox, settings.check)


def refuse_doubtful_checks(sandbox: Sandbox, settings: Settings, remedy: str) -> None:
    """For commands that come from someone other than the user."""
    reach = replace(sandbox.reach, is_walled=sandbox.can_shield, is_typed=True)
    for command in settings.check:
        ruling = Guard(reach, (), settings.deny_command).rule_on(command)
        objection = "" if ruling.decision == "allow" else ruling.reason
        if not sandbox.can_shield and settings.sandbox != "none":
            objection = "No sandbox works here."
        if objection or MASK.search(command):
            raise SetupError(f"The check `{command}` was not run. {objection or 'It held a secret.'}", remedy)


async def open_index(project: Project, log: EventLog) -> Index:
    """On a daemon thread, so that Ctrl-C need not wait for a large tree."""
    loop, opened = asyncio.get_running_loop(), Future[Index]()

    def notify(event: Event) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(log.record, event)

    def build() -> None:
        opened.set_running_or_notify_cancel()
        try:
            opened.set_result(Index(project.tree, project.index_file, notify))
        except Exception as error:
            opened.set_exception(error)

    threading.Thread(target=build, daemon=True).start()
    return await asyncio.wrap_future(opened)
