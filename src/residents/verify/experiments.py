"""Running the checks on parts of a draft, to learn which edit does what."""

from collections.abc import Sequence

from residents.domain.evidence import Result, Status
from residents.domain.paths import is_test
from residents.verify.execute import has_ended
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft

_MOST_RUNS = 12


class Experiments:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._index = verifier, verifier.index

    async def culprit(self, regression: Result, draft: Draft, likeliest: Sequence[str]) -> str:
        """The one file whose edit causes this regression, found by bisection. Empty if there is none."""
        edited = [path for path in dict.fromkeys([*likeliest, *draft.paths]) if path in draft.changes]
        suspects, runs = [path for path in edited if path not in draft.moves], _MOST_RUNS
        if len(suspects) < 2:
            return ""
        # The likeliest is tried alone, since most often it is the one.
        parts = [suspects[:1], *_halves(suspects[1:])]
        while parts and (runs := runs - 1) >= 0:
            part = parts.pop(0)
            if await self._passes(regression, draft.reverted(part)):
                if len(part) == 1:
                    return part[0]
                parts = _halves(part)
        return ""

    async def cleared(self, paths: Sequence[str], draft: Draft) -> list[str]:
        """Those of these edited files that no failure points at. Empty if some failure has no location."""
        executor = self._verifier.executor
        if not executor.commands or self._verifier.cheats_in(draft):
            return []
        evidence = await executor.run(draft, "candidate", trace=True)
        failures = [failure for failure in evidence.failures if failure not in self._verifier.baseline.other_failures]
        blamed = {path for failure in failures for path in self._points_at(failure)}
        return (
            [path for path in paths if path not in blamed]
            if all(failure.path or failure.frames for failure in failures)
            else []
        )

    def _points_at(self, failure: Result) -> set[str]:
        sources = {frame.path for frame in failure.frames if not is_test(frame.path)}
        reached = {place.partition("::")[0] for place in failure.reached}
        return {failure.path} | (sources or reached or self._index.imports(failure.path))

    async def _passes(self, result: Result, draft: Draft) -> bool:
        evidence = await self._verifier.executor.run(draft, "experiment", only={result.id})
        if result.kind == "collection":  # it is listed only while it stands
            return evidence.status(result.id) is None and has_ended(evidence)
        return evidence.status(result.id) is Status.PASSED


def _halves(paths: list[str]) -> list[list[str]]:
    return [half for half in (paths[: len(paths) // 2], paths[len(paths) // 2 :]) if half]
