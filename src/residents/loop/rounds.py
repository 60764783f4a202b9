"""The rounds of a run: which is best, and whether another is worth its cost."""

from dataclasses import dataclass, replace

from residents.domain.evidence import Result
from residents.domain.plan import Plan
from residents.domain.verdict import Outcome, Verdict
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Round:
    number: int
    plan: Plan
    draft: Draft
    verdict: Verdict

    @property
    def merit(self) -> tuple[int, ...]:
        verdict = self.verdict
        return (
            bool(self.draft),
            verdict.outcome is not Outcome.UNSAFE,
            verdict.outcome.is_applicable,
            verdict.outcome.is_verified,
            -len(verdict.regressions) - len(verdict.failing),
            -len(verdict.unmet),
            -len(verdict.failing_new_tests),
        )

    @property
    def essence(self) -> tuple[object, ...]:
        """Equal for two rounds where the same diff met the same failure. With no diff, where it looked counts."""
        looked_at = () if self.draft else {(one.address, one.focus) for one in self.plan.assignments}
        return self.draft.digest, {problem.id for problem in self.verdict.problems}, looked_at


class Rounds:
    def __init__(self, most: int) -> None:
        self._most = most
        self._done: list[Round] = []

    def add(self, plan: Plan, draft: Draft, verdict: Verdict) -> Round:
        self._done.append(Round(self.count + 1, plan, draft, verdict))
        return self._done[-1]

    def amend(self, verdict: Verdict) -> Round:
        self._done[-1] = replace(self._done[-1], verdict=verdict)
        return self._done[-1]

    @property
    def count(self) -> int:
        return len(self._done)

    @property
    def best(self) -> Round | None:
        return max(self._done, key=lambda one: one.merit, default=None)

    @property
    def regressions(self) -> list[tuple[Result, Draft]]:
        return [(test, one.draft) for one in self._done for test in one.verdict.regressions]

    @property
    def are_spent(self) -> bool:
        return self.count >= self._most

    @property
    def are_stuck(self) -> bool:
        return any(earlier.essence == self._done[-1].essence for earlier in self._done[:-1])
