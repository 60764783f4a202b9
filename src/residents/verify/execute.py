"""Runs the checks on drafts, logs each run, and caches the results."""

from collections.abc import Callable, Collection, Mapping, Sequence

from residents.checks.runner import Checker
from residents.domain.effects import SideEffects
from residents.domain.evidence import CheckRun, Evidence, Result, Watch
from residents.episode.events import Checked, Working
from residents.episode.log import EventLog
from residents.workspace.draft import Draft

QUICK_SECONDS = 10
SLOW_SECONDS = 30


class Executor:
    def __init__(self, checker: Checker | None, log: EventLog, effects: SideEffects | None = None) -> None:
        self.commands = checker.commands if checker else ()
        self.seconds = 0.0  # of the slowest run that ended by itself
        self.unaffected: Callable[[Draft], Mapping[str, CheckRun]] = lambda _: {}  # runs that need no repeating
        self._checker = checker
        self._reruns = checker.reruns if checker else 0
        self._log = log
        self._effects = effects or SideEffects()
        self._done: dict[tuple[tuple[object, ...], bool], Evidence] = {}

    async def run(
        self,
        draft: Draft,
        purpose: str,
        *,
        only: Collection[str] = (),
        trace: bool = False,
        lines_of: str = "",
        watch: Watch | None = None,
        timeout: float | None = None,
        repeat: int = 0,
    ) -> Evidence:
        """Results are cached until a command changes the machine. Give another `repeat` to force a new run."""
        if not self._checker:
            return Evidence()
        key = (
            self._effects.count,
            draft.digest,
            frozenset(only),
            lines_of,
            watch and (watch.functions, bool(watch.lines)),
            repeat,
        )
        if known := self._done.get((key, trace)) or self._done.get((key, True)):
            return known
        self._log.record(Working(f"running the checks ({purpose})"))
        spared = dict[str, CheckRun]() if self._effects.count else self.unaffected(draft)
        evidence = await self._checker.run(
            draft, only=only, trace=trace, lines_of=lines_of, watch=watch, timeout=timeout, known=spared
        )
        for run in (run for run in evidence.runs if run.command not in spared):
            self._log.record(Checked(purpose, run, "" if only else draft.digest))
            self.seconds = max(self.seconds, 0 if run.exit_code is None else run.seconds)
        if not timeout or has_ended(evidence):  # a run that a short timeout cut off must not be reused
            self._done[key, trace] = evidence
        return evidence

    def latest(self, draft: Draft) -> Evidence | None:
        """The most recent run of all the checks on this draft, if there was one."""
        whole = (self._effects.count, draft.digest, frozenset[str]())
        return next((evidence for key, evidence in reversed(self._done.items()) if key[0][:3] == whole), None)

    async def trace(self, draft: Draft, failures: Sequence[Result], seen: Evidence, lines_of: str = "") -> Evidence:
        """What failing tests call, and in a quick suite the passing ones too."""
        ids = {failure.id for failure in failures if failure.kind == "test" and not has_hung(failure)}
        if not ids or not has_ended(seen):
            return Evidence()
        return await self.run(draft, "trace", only=() if is_quick(seen) else ids, trace=True, lines_of=lines_of)

    async def rerun(
        self, draft: Draft, first: Evidence, results: Sequence[Result], *, whole: bool = False, twice: bool = False
    ) -> tuple[set[str], Evidence]:
        """Run these results again. Returns the ids of the flaky ones, and the traced run."""
        ids = {result.id for result in results if result.kind in ("test", "exit") and not has_hung(result)}
        ids &= first.results.keys()
        if not ids or not has_ended(first):
            return set(), Evidence()
        only = () if whole or any(first.results[result_id].kind == "exit" for result_id in ids) else ids
        again = [traced := await self.run(draft, "re-run", only=only, trace=True, repeat=1)]
        if twice and self._reruns > 1 and is_quick(traced):
            again.append(await self.run(draft, "re-run", only=only, repeat=2))

        def unlike_first(runs: Sequence[Evidence]) -> set[str]:
            return {test for test in ids if any(run.status(test) != first.status(test) for run in runs)}

        if not (differing := unlike_first(again)):
            return set(), traced
        # A test that always gives another result when run alone depends on other tests, and is not flaky.
        again += [await self.run(draft, "re-run", only=only, repeat=2)]
        varying = {test for test in ids if len({run.status(test) for run in again}) > 1}
        if differing <= varying and only:
            return varying, traced
        repeats = range(3, 4 if is_slow(first) else 3 + self._reruns)
        return varying | unlike_first([await self.run(draft, "re-run", repeat=n) for n in repeats]), traced


def has_ended(evidence: Evidence) -> bool:
    return all(run.exit_code is not None for run in evidence.runs)


def total_seconds(evidence: Evidence) -> float:
    return sum(run.seconds for run in evidence.runs)


def is_quick(evidence: Evidence) -> bool:
    return total_seconds(evidence) <= QUICK_SECONDS


def is_slow(evidence: Evidence) -> bool:
    return total_seconds(evidence) > SLOW_SECONDS


def has_hung(result: Result) -> bool:
    return result.message.startswith("hung")
