"""The results of the checks before any edit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from residents.checks.faults import NoTestsError, sandbox_hint, setup_fault
from residents.domain.errors import SetupError
from residents.domain.evidence import Evidence, Result, Status
from residents.episode.events import Checked, Noted
from residents.episode.log import EventLog
from residents.verify.baseline_cache import BaselineCache
from residents.verify.execute import Executor, has_hung, is_quick
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class Baseline:
    evidence: Evidence = field(default_factory=Evidence)
    targets: tuple[Result, ...] = ()  # known once the task is read
    flaky: frozenset[str] = frozenset()
    traced: Evidence = field(default_factory=Evidence)
    faults: tuple[SetupError, ...] = ()  # tolerated, since the task may be to fix them
    empty_checks: frozenset[str] = frozenset()  # they found no tests, so any test at all would make them pass

    @property
    def failures(self) -> list[Result]:
        return [failure for failure in self.evidence.failures if failure.id not in self.flaky | self.empty_checks]

    @property
    def with_all_targets(self) -> "Baseline":
        return replace(self, targets=tuple(self.failures))

    @property
    def other_failures(self) -> list[Result]:
        return [failure for failure in self.failures if failure not in self.targets]

    @property
    def test_files(self) -> set[str]:
        return {result.path for result in self.evidence.results.values() if result.kind == "test" and result.path}


async def take_baseline(
    tree: Tree,
    executor: Executor,
    cache: BaselineCache,
    log: EventLog,
    *,
    is_tolerated: Callable[[SetupError], bool],
    needs_failures: bool,
) -> Baseline:
    """Run the checks on the untouched project. Raises a `SetupError` unless `is_tolerated` accepts it."""
    key = cache.key(tree)
    cached = cache.get(key)
    for run in cached.runs if cached else ():
        log.record(Checked("cached baseline", run, Draft().digest))
    evidence = cached or await executor.run(Draft(), "baseline")
    faults = {run.results[-1].id: fault for run in evidence.runs if (fault := setup_fault(run, tree))}
    for fault in faults.values():
        if not is_tolerated(fault):
            raise fault
    if not cached:
        cache.put(key, evidence)
    evidence = await _without_false_hangs(evidence, executor)
    # The passing tests' traces tell where a fault lies, so a quick suite is run whole.
    flaky, traced = await executor.rerun(Draft(), evidence, evidence.failures, whole=is_quick(evidence))
    failures = [failure for failure in evidence.failures if failure.id not in flaky]
    for run in evidence.runs:
        if run.exit_code is None and not any(map(has_hung, run.results)):
            cause = f"`{run.command}` did not end within {run.seconds:.0f} s, so its result is unknown."
            if needs_failures and not failures:
                raise SetupError(cause, "Raise --timeout, or name a quicker check with --check.")
            log.record(Noted(f"{cause} Raise --timeout.", "warning"))
    for hint in dict.fromkeys(hint for failure in failures if (hint := sandbox_hint(failure))):
        log.record(Noted(hint, "warning"))
    empty = frozenset(check for check, fault in faults.items() if isinstance(fault, NoTestsError))
    return Baseline(evidence, (), frozenset(flaky), traced, tuple(faults.values()), empty)


async def _without_false_hangs(evidence: Evidence, executor: Executor) -> Evidence:
    """A test that was running at the deadline counts as failed only if it also hangs when run alone."""
    hung = {failure.id for failure in evidence.failures if has_hung(failure)}
    if not hung:
        return evidence
    alone = await executor.run(Draft(), "re-run", only=hung)
    slow = hung - {failure.id for failure in alone.failures if has_hung(failure)}

    def judged(result: Result) -> Result:
        return replace(result, status=Status.NOT_RUN, message="") if result.id in slow else result

    return Evidence(tuple(replace(run, results=tuple(map(judged, run.results))) for run in evidence.runs))
