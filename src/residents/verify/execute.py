"""Running the checks, on the record."""

from collections.abc import Collection, Sequence

from residents.checks.runner import Checker
from residents.domain.evidence import Evidence, Result, Watch
from residents.episode.events import Checked, Working
from residents.episode.log import EventLog
from residents.workspace.draft import Draft

SLOW_SECONDS = 30


class Executor:
    def __init__(self, checker: Checker | None, log: EventLog) -> None:
        self.commands = checker.commands if checker else ()
        self.seconds = 0.0  # of the slowest run that ended by itself
        self._checker = checker
        self._reruns = checker.reruns if checker else 0
        self._log = log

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
    ) -> Evidence:
        if not self._checker:
            return Evidence()
        self._log.record(Working(f"running the checks ({purpose})"))
        evidence = await self._checker.run(
            draft, only=only, trace=trace, lines_of=lines_of, watch=watch, timeout=timeout
        )
        for run in evidence.runs:
            self._log.record(Checked(purpose, run, "" if only else draft.digest))
            self.seconds = max(self.seconds, 0 if run.exit_code is None else run.seconds)
        return evidence

    async def trace(self, draft: Draft, failures: Sequence[Result], seen: Evidence, lines_of: str = "") -> Evidence:
        """What failing and passing tests call. A slow suite is narrowed to the files that hold failures."""
        paths = {failure.path for failure in failures if failure.kind == "test" and not has_hung(failure)}
        if not paths or any(run.exit_code is None for run in seen.runs):
            return Evidence()
        return await self.run(draft, "trace", only=paths if is_slow(seen) else (), trace=True, lines_of=lines_of)

    async def flaky(self, draft: Draft, first: Evidence, results: Sequence[Result]) -> set[str]:
        """Which of these results come out otherwise when nothing has changed."""
        ids = {result.id for result in results if result.kind in ("test", "exit") and not has_hung(result)}
        ids &= first.results.keys()
        if not ids or any(run.exit_code is None for run in first.runs):
            return set()
        whole = any(first.results[result_id].kind == "exit" for result_id in ids)
        again = await self._repeat(draft, () if whole else ids)
        flaky = {result_id for result_id in ids if len({rerun.status(result_id) for rerun in again}) > 1}
        differing = {result_id for result_id in ids - flaky if again[0].status(result_id) != first.status(result_id)}
        if differing and not whole:
            # A test that behaves otherwise on its own may depend on the others, and that is no flakiness.
            again = await self._repeat(draft, ())
            differing = {test for test in differing if any(rerun.status(test) != first.status(test) for rerun in again)}
        return flaky | differing

    async def _repeat(self, draft: Draft, only: Collection[str]) -> list[Evidence]:
        runs = [await self.run(draft, "re-run", only=only)]
        while len(runs) < self._reruns and not is_slow(runs[0]):
            runs.append(await self.run(draft, "re-run", only=only))
        return runs


def has_hung(result: Result) -> bool:
    return result.message.startswith("hung")


def is_slow(evidence: Evidence) -> bool:
    return sum(run.seconds for run in evidence.runs) > SLOW_SECONDS
