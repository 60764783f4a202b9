"""A project's checks, their baseline, and the verifier that judges drafts against it."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from functools import partial

from residents.app.project import Project
from residents.app.sandboxes import open_project_sandbox
from residents.app.settings import Settings
from residents.checks.faults import NoTestsError
from residents.checks.runner import Checker
from residents.checks.static import StaticChecker
from residents.domain.effects import SideEffects
from residents.domain.errors import SetupError
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.task import Task
from residents.episode.events import Event, Interpreted, Targeted
from residents.episode.log import EventLog
from residents.episode.secrets import MASK
from residents.index.index import Index
from residents.sandbox.guard.guard import Guard
from residents.sandbox.sandbox import Sandbox
from residents.task.literal import assumed_spec, is_about_missing_program, typed_spec
from residents.verify.baseline import Baseline, take_baseline
from residents.verify.baseline_cache import BaselineCache
from residents.verify.behaviour.compare import BehaviourComparer
from residents.verify.check_scope import unaffected_runs
from residents.verify.execute import Executor
from residents.verify.targets import with_targets
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class ProjectChecks:
    project: Project
    settings: Settings
    task: Task
    tree: Tree
    index: Index
    log: EventLog
    sandbox: Sandbox | None
    commands: tuple[str, ...]

    async def baseline(self) -> Baseline:
        """How they stand on the tree as it is now."""
        project, settings, task = self.project, self.settings, self.task
        if not self.sandbox:
            return Baseline()
        granted = [os.environ.get(name) for name in settings.allow_env]
        conditions = repr((self.sandbox.name, settings.grants, granted, os.environ.get("PYTHONPATH")))
        cache = BaselineCache(project.baseline_file, self.commands, conditions, project.secrets)
        if project.warm:
            project.warm.baseline, cache.keeps_quick = cache, True

        def may_be_the_task(fault: SetupError) -> bool:
            may_add_tests = task.job == "run" or any(map(is_test, self.tree.rewound.paths))
            is_for_the_reading = may_add_tests and isinstance(fault, NoTestsError)
            return is_for_the_reading or is_about_missing_program(fault, task, self.tree)

        return await take_baseline(
            self.tree, self._executor(), cache, self.log, is_tolerated=may_be_the_task, needs_failures=task.job == "fix"
        )

    def verifier(self, spec: TaskSpec, baseline: Baseline, effects: SideEffects) -> Verifier:
        executor = self._executor(effects)
        if not self.settings.check:  # those that the user names always run
            executor.unaffected = partial(unaffected_runs, baseline=baseline.evidence, index=self.index)
        return Verifier(
            spec,
            with_targets(baseline, spec, self.tree, self.index, self.settings.check),
            self.tree,
            self.index,
            executor,
            effects,
            self.sandbox and StaticChecker(self.sandbox, self.tree, self.settings.timeout),
            self.sandbox and BehaviourComparer(self.sandbox, self.tree),
            wording=self.task.wording,
            is_fix=self.task.job == "fix",
            was_hinted=bool(self.task.hints),
            seeding_seconds=self.settings.seed_faults or 0,
            allowed=self.settings.allow,
            allow_test_changes=self.task.allow_test_changes,
        )

    async def verifier_without_model(
        self, effects: SideEffects, spec: TaskSpec | None = None, baseline: Baseline | None = None
    ) -> Verifier:
        """For a change that others make. Unless a reading is given, only typed operations are read from its task."""
        baseline = baseline or await self.baseline()
        assumed = assumed_spec(self.task, baseline.failures, self.index)
        typed = typed_spec(self.task, assumed, self.tree, self.index, Draft())
        spec = spec or (typed if typed and not typed.question else assumed)
        verifier = replace(self.verifier(spec, baseline, effects), has_reader=False)
        self.log.record(Interpreted(spec))
        self.log.record(Targeted(tuple(target.id for target in verifier.baseline.targets)))
        return verifier

    def _executor(self, effects: SideEffects | None = None) -> Executor:
        sandbox, commands = self.sandbox, self.commands
        checker = Checker(sandbox, self.tree, commands, self.settings.timeout) if sandbox and commands else None
        return Executor(checker, self.log, effects)


@asynccontextmanager
async def open_checks(project: Project, settings: Settings, task: Task, log: EventLog) -> AsyncGenerator[ProjectChecks]:
    """For a change that no resident makes. With no check in the settings, only the audit speaks."""
    project.mask_variables(settings.allow_env)
    with ExitStack() as stack:
        sandbox = None
        if settings.check:
            sandbox = stack.enter_context(closing(await open_project_sandbox(project, settings, log, " of the checks")))
        index = stack.enter_context(closing(await open_index(project, log)))
        yield ProjectChecks(project, settings, task, project.tree, index, log, sandbox, settings.check)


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
