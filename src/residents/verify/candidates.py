"""Letting the checks choose among a resident's candidates."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.evidence import Evidence, Result, Status
from residents.verify.behaviour.compare import Behaviour
from residents.verify.changes import ChangedDefinition
from residents.verify.compare import compare
from residents.verify.execute import total_seconds
from residents.verify.judgement import Judgement, Trial
from residents.verify.requirements import Requirements
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft

_LEAST_SECONDS = 4.0
_OVERHEAD_SECONDS = 0.2
_TIMES_THE_BASELINE = 4
_COMPARING_SECONDS = 3
_QUICK_SUITE_SECONDS = 3


class CandidateChecker:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier
        self._trials: dict[str, Trial | None] = {}

    async def trial(self, draft: Draft) -> Trial | None:
        """The failures and new static errors of an unfinished draft. None for a draft that cheats."""
        if draft.digest not in self._trials:
            cheats = self._verifier.cheats_in(draft)
            self._trials[draft.digest] = None if cheats else await self._judgement(draft).trial()
        return self._trials[draft.digest]

    async def compare(self, old: Draft, new: Draft, places: Sequence[str], recorded_on: Draft) -> Behaviour:
        """Compare the behaviour of functions that both drafts have, on arguments recorded from `recorded_on`."""
        comparer, evidence = self._verifier.comparer, self._verifier.executor.latest(recorded_on) or Evidence()
        if not comparer:
            return Behaviour()
        functions = [ChangedDefinition(place, place, "function") for place in places]
        return await replace(comparer, seconds=_COMPARING_SECONDS).compare(functions, old, new, evidence.observed)

    async def problems(self, draft: Draft, timeout: float | None = None) -> Sequence[Result] | None:
        """What still fails; None for a draft that cheats."""
        baseline = self._verifier.baseline
        if self._verifier.cheats_in(draft):
            return None
        if draft and await self._fixes_no_target(draft, timeout):
            return baseline.targets
        judgement = self._judgement(draft)
        evidence = await judgement.run("candidate", timeout)
        seen = compare(baseline, evidence, judgement.lineage(evidence))
        return [*seen.regressions, *seen.failing]

    async def problems_soon(self, draft: Draft) -> Sequence[Result] | None:
        """`problems` with a short timeout, for a guess that may loop for ever."""
        evidence = self._verifier.baseline.evidence
        if any(failure.kind in ("collection", "diagnostic") for failure in evidence.failures):
            return await self.problems(draft)  # tests that did not load say nothing of how long they take
        seconds = max((run.seconds for run in evidence.runs if run.exit_code is not None), default=0)
        return await self.problems(draft, max(_LEAST_SECONDS, _TIMES_THE_BASELINE * seconds))

    def runs_in(self, seconds: float) -> int:
        """About how many candidates can be tried in that time."""
        return int(seconds / max(total_seconds(self._verifier.baseline.evidence), _OVERHEAD_SECONDS))

    async def coverage(self, draft: Draft, path: str, failures: Sequence[Result]) -> Evidence:
        """Which lines of this file each test runs. Only Python can be traced."""
        executor = self._verifier.executor
        seen = executor.latest(draft) or self._verifier.baseline.evidence
        return await executor.trace(draft, failures, seen, path) if path.endswith(".py") else Evidence()

    async def _fixes_no_target(self, draft: Draft, timeout: float | None) -> bool:
        """Most wrong candidates can be told from the targets alone, without the rest of a slow suite."""
        baseline, executor = self._verifier.baseline, self._verifier.executor
        targets, is_slow = baseline.targets, total_seconds(baseline.evidence) > _QUICK_SUITE_SECONDS
        if not is_slow or not targets or any(target.kind != "test" for target in targets):
            return False
        evidence = await executor.run(draft, "candidate", only={target.id for target in targets}, timeout=timeout)
        return all(evidence.status(target.id) is Status.FAILED for target in targets)

    def _judgement(self, draft: Draft) -> Judgement:
        return self._verifier.judgement(draft, Requirements(self._verifier.spec))
