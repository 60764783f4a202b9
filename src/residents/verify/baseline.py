"""How the checks stand before any edit."""

import re
from dataclasses import dataclass, field, replace

from residents.checks.faults import sandbox_hint, setup_fault
from residents.domain.errands import asks_for_tests
from residents.domain.errors import SetupError
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.task import Task
from residents.domain.wording import mentions
from residents.episode.events import Checked, Noted, Targeted
from residents.episode.log import EventLog
from residents.index.index import Index
from residents.verify.baseline_cache import BaselineCache
from residents.verify.execute import Executor, has_hung
from residents.verify.targets import choose_targets
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class Baseline:
    evidence: Evidence
    targets: tuple[Result, ...] = ()
    flaky: frozenset[str] = frozenset()
    traced: Evidence = field(default_factory=Evidence)

    @property
    def other_failures(self) -> list[Result]:
        return [one for one in self.evidence.failures if one not in self.targets and one.id not in self.flaky]


async def take_baseline(
    task: Task, tree: Tree, index: Index, executor: Executor, cache: BaselineCache, log: EventLog
) -> Baseline:
    evidence = await _first_run(task, tree, executor, cache, log)
    evidence = await _without_mere_slowness(evidence, executor)
    flaky = await executor.flaky(Draft(), evidence, evidence.failures)
    failures = [failure for failure in evidence.failures if failure.id not in flaky]
    for run in evidence.runs:
        if run.exit_code is None and not any(map(has_hung, run.results)):
            cause = f"`{run.command}` did not end within {run.seconds:.0f} s, so its result is unknown."
            if task.job == "fix" and not failures:
                raise SetupError(cause, "Raise --timeout, or name a quicker check with --check.")
            log.record(Noted(f"{cause} Raise --timeout.", "warning"))
    for hint in dict.fromkeys(hint for failure in failures if (hint := sandbox_hint(failure))):
        log.record(Noted(hint, "warning"))
    traced = await executor.trace(Draft(), failures, evidence)
    targets = tuple(choose_targets(task, failures, traced, tree, index))
    log.record(Targeted(tuple(target.id for target in targets)))
    return Baseline(evidence, targets, frozenset(flaky), traced)


async def _first_run(task: Task, tree: Tree, executor: Executor, cache: BaselineCache, log: EventLog) -> Evidence:
    key = cache.key(tree)
    if evidence := cache.get(key):
        for run in evidence.runs:
            log.record(Checked("cached baseline", run, Draft().digest))
        return evidence
    evidence = await executor.run(Draft(), "baseline")
    for run in evidence.runs:
        if (fault := setup_fault(run, tree)) and not _is_the_task(fault, task, tree):
            raise fault
    cache.put(key, evidence)
    return evidence


def _is_the_task(fault: SetupError, task: Task, tree: Tree) -> bool:
    """A program that cannot be found may be what the task is to provide, or a mistake in a file that it names."""
    if task.job == "run" and asks_for_tests(task.text) and re.search("found no tests|not found: ", fault.cause):
        return True
    missing = re.search(r"([\w.+-]+): (?:No such file|(?:command )?not found)", fault.cause)
    if missing and task.job == "run" and mentions(task.wording, missing[1]):
        return True
    named = [*task.files, *(path for path in tree.files() if path in task.wording)]
    return bool(missing) and any(mentions(source_of(path, tree, Draft()), missing[1]) for path in named)


async def _without_mere_slowness(evidence: Evidence, executor: Executor) -> Evidence:
    """The test that met the deadline has failed only if it also hangs on its own."""
    hung = {failure.id for failure in evidence.failures if has_hung(failure)}
    if not hung:
        return evidence
    alone = await executor.run(Draft(), "re-run", only=hung)
    slow = hung - {failure.id for failure in alone.failures if has_hung(failure)}

    def judged(result: Result) -> Result:
        return replace(result, status=Status.NOT_RUN, message="") if result.id in slow else result

    return Evidence(tuple(replace(run, results=tuple(map(judged, run.results))) for run in evidence.runs))
