"""The rounds of a run: what each came to, which is best, and whether another is worth its cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from residents.domain.evidence import Result
from residents.domain.plan import Plan
from residents.domain.turn import Turn
from residents.domain.verdict import Outcome, Verdict
from residents.verify.requirements import Requirements
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Work:
    """What the residents made of the draft `start`."""

    start: Draft
    draft: Draft
    turns: Mapping[str, Turn] = field(default_factory=dict[str, Turn])  # each resident's latest
    small_model_edits: frozenset[str] = frozenset()  # definitions that a small model wrote
    budget_error: str = ""  # says which budget ran out, if one did
    unmet: Mapping[str, str] = field(default_factory=dict[str, str])  # by place, why a small model gave up there

    @property
    def edited(self) -> frozenset[str]:
        return frozenset(self.draft.since(self.start).changes)

    @property
    def question(self) -> str:
        """For the user."""
        return "\n".join(dict.fromkeys(turn.question for turn in self.turns.values() if turn.question))

    def with_turn(self, address: str, turn: Turn, draft: Draft) -> "Work":
        return replace(
            self,
            draft=draft,
            turns={**self.turns, address: turn},
            small_model_edits=self.small_model_edits | {*turn.small_model_edits},
            unmet={**self.unmet, **dict(turn.unmet)},
        )

    def followed_by(self, later: "Work") -> "Work":
        return Work(
            self.start,
            later.draft,
            {**self.turns, **later.turns},
            self.small_model_edits | later.small_model_edits,
            later.budget_error,
            {**self.unmet, **later.unmet},
        )


@dataclass(frozen=True)
class Round:
    number: int
    plan: Plan
    work: Work
    requirements: Requirements
    verdict: Verdict

    @property
    def draft(self) -> Draft:
        return self.work.draft

    @property
    def ends_the_run(self) -> bool:
        is_stopped = self.work.question or self.work.budget_error or self.work.unmet
        return self.verdict.is_settled or self.verdict.is_blocked or bool(is_stopped)

    @property
    def score(self) -> tuple[int, ...]:
        verdict = self.verdict
        return (
            bool(self.draft),
            verdict.outcome is not Outcome.UNSAFE,
            verdict.outcome.is_applicable,
            verdict.outcome.is_verified and not verdict.failing_new_tests,
            -len(verdict.regressions) - len(verdict.failing),
            -len(verdict.unmet),
            -len(verdict.failing_new_tests),
        )

    def repeats(self, earlier: "Round") -> bool:
        """The same diff met the same failure. With no diff, where the residents looked counts too."""
        return self._fingerprint == earlier._fingerprint

    @property
    def _fingerprint(self) -> tuple[object, ...]:
        looked_at = () if self.draft else {(given.address, given.focus) for given in self.plan.assignments}
        return self.draft.digest, {problem.id for problem in self.verdict.problems}, looked_at


class Rounds:
    def __init__(self, most: int) -> None:
        self.done: list[Round] = []
        self._most = most

    def put(self, latest: Round) -> None:
        """Adds it, or replaces an earlier state of the same round."""
        self.done[latest.number - 1 :] = [latest]

    @property
    def next_number(self) -> int:
        return len(self.done) + 1

    @property
    def next_is_last(self) -> bool:
        return self.next_number >= self._most or self.are_stuck

    @property
    def best(self) -> Round | None:
        return max(self.done, key=lambda done: done.score, default=None)

    @property
    def turns(self) -> dict[str, Turn]:
        """Each resident's latest."""
        return {address: turn for done in self.done for address, turn in done.work.turns.items()}

    @property
    def regressions(self) -> list[tuple[Result, Draft]]:
        return [(test, done.draft) for done in self.done for test in done.verdict.regressions]

    @property
    def are_spent(self) -> bool:
        return len(self.done) >= self._most

    @property
    def are_stuck(self) -> bool:
        return any(self.done[-1].repeats(earlier) for earlier in self.done[:-1])
