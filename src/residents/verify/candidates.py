"""Letting the checks choose among a resident's candidates."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.evidence import Evidence, Result
from residents.verify.behaviour.compare import Behaviour
from residents.verify.changes import ChangedDefinition
from residents.verify.judgement import Trial
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft

_LEAST_SECONDS = 4.0
_OVERHEAD_SECONDS = 0.2
_TIMES_THE_BASELINE = 4
_COMPARING_SECONDS = 3


class CandidateChecker:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier = verifier
        self._trials: dict[str, Trial | None] = {}

    async def trial(self, draft: Draft) -> Trial | None:
        """With static errors too. None for a draft that cheats."""
        if draft.digest not in self._trials:
            self._trials[draft.digest] = await self._verifier.trial(draft)
        return self._trials[draft.digest]

    async def compare(self, old: Draft, new: Draft, places: Sequence[str], recorded_on: Draft) -> Behaviour:
        """Of functions that both drafts have."""
        comparer, evidence = self._verifier.comparer, self._verifier.executor.latest(recorded_on) or Evidence()
        if not comparer:
            return Behaviour()
        functions = [ChangedDefinition(place, place, "function") for place in places]
        return await replace(comparer, seconds=_COMPARING_SECONDS).compare(functions, old, new, evidence.observed)

    async def problems(self, draft: Draft) -> Sequence[Result] | None:
        """What still fails; None for a draft that cheats."""
        return await self._verifier.problems(draft)

    async def problems_soon(self, draft: Draft) -> Sequence[Result] | None:
        """For a guess, which may well loop for ever. A baseline that could not load says nothing of the time."""
        evidence = self._verifier.baseline.evidence
        if any(failure.kind in ("collection", "diagnostic") for failure in evidence.failures):
            return await self.problems(draft)
        seconds = max((run.seconds for run in evidence.runs if run.exit_code is not None), default=0)
        return await self._verifier.problems(draft, max(_LEAST_SECONDS, _TIMES_THE_BASELINE * seconds))

    def runs_in(self, seconds: float) -> int:
        """About how many candidates can be tried in that time."""
        per_run = sum(run.seconds for run in self._verifier.baseline.evidence.runs)
        return int(seconds / max(per_run, _OVERHEAD_SECONDS))

    async def coverage(self, draft: Draft, path: str, failures: Sequence[Result]) -> Evidence:
        return await self._verifier.coverage(draft, path, failures)
