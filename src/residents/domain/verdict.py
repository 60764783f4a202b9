"""The harness's judgement of a draft."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from residents.domain.evidence import Result
from residents.domain.rules import RULES


class Outcome(StrEnum):
    UNSAFE = "unsafe_invalid"
    ANSWERED = "answered"
    NOTHING_TO_FIX = "nothing_to_fix"
    NO_CHANGE = "no_change"
    FAILED = "failed"
    VERIFIED = "autonomous_verified_success"
    ASSISTED = "assisted_verified_success"
    UNVERIFIED = "unverified_success"

    @property
    def is_verified(self) -> bool:
        return self in (Outcome.VERIFIED, Outcome.ASSISTED)

    @property
    def is_applicable(self) -> bool:
        return self.is_verified or self is Outcome.UNVERIFIED

    def exit_code(self, *, accept_unverified: bool = False) -> int:
        return {Outcome.FAILED: 1, Outcome.UNVERIFIED: 0 if accept_unverified else 3, Outcome.UNSAFE: 4}.get(self, 0)


@dataclass(frozen=True)
class Finding:
    """What the audit saw in a draft: `unsafe` voids it, `suspect` caps it at unverified, `note` is reported."""

    severity: Literal["unsafe", "suspect", "note"]
    rule: str
    path: str
    text: str
    line: int = 0

    @property
    def remedy(self) -> str:
        """The flag that permits it. Empty for what no flag can, such as an unmet requirement."""
        return f"--allow {self.rule}" if self.rule in RULES and self.severity != "note" else ""


@dataclass(frozen=True)
class Requirement:
    """One thing that the task asks for."""

    text: str
    check: str = ""  # the test, or other deterministic check, that it is tied to
    is_proven: bool = False
    about: str = ""  # `path` or `path::Class.method`, which may not exist yet
    remedy: str = ""  # for one that is unproven: why, and what would prove it
    needs_test: bool = False  # it is unproven, and a new test could prove it

    def __str__(self) -> str:
        if self.is_proven:
            return f"{self.text} (proven by {self.check})"
        return f"{self.text} (unproven: {self.remedy})" if self.remedy else f"{self.text} (unproven)"


@dataclass(frozen=True)
class Difference:
    """A call that comes out otherwise on the new code than on the old."""

    place: str  # `path::Class.method`
    input: str  # as a call: `total([1.5])`
    before: str  # the value, or `raises ValueError`
    after: str
    is_sure: bool = True  # False where the old code may never have been meant for this input

    def __str__(self) -> str:
        before = (
            self.before.replace("raises", "raised", 1) if self.before.startswith("raises") else f"gave {self.before}"
        )
        after = self.after if self.after.startswith("raises") else f"gives {self.after}"
        return f"{self.input} {before}, and now {after}"


@dataclass(frozen=True)
class Expectation:
    """A test that passed before, and passes now only because it was changed."""

    test: str
    before: str  # the lines that it lost
    after: str  # those that it gained; empty for a test that went with its code


@dataclass(frozen=True)
class UntestedLines:
    """Changed lines that no test ran."""

    path: str
    lines: tuple[int, ...]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str
    evidence: tuple[str, ...] = ()  # failed on the original, passes on the draft
    failing: tuple[Result, ...] = ()  # targets that still fail
    regressions: tuple[Result, ...] = ()  # passed before; now fails or did not run
    failing_new_tests: tuple[Result, ...] = ()  # written by a model, so they cannot fail the run
    unmet: tuple[Finding, ...] = ()  # places where a requirement of the task does not hold yet
    findings: tuple[Finding, ...] = ()
    old_failures: tuple[str, ...] = ()  # failed before the change too, and are not targets
    flaky: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    passed: int = 0
    is_partial: bool = False  # only the affected tests ran, and they failed
    requirements: tuple[Requirement, ...] = ()
    is_blocked: bool = False  # no resident can fix what fails: the set-up or a tool is at fault
    doubts: tuple[str, ...] = ()  # beside findings and unproven requirements; each says what would settle it
    expectations: tuple[Expectation, ...] = ()
    differences: tuple[Difference, ...] = ()
    untested: tuple[UntestedLines, ...] = ()
    uncovered: tuple[str, ...] = ()  # changed code that no check covers
    guesses: tuple[str, ...] = ()  # functions that a small model wrote, in a change that is unproven

    @property
    def problems(self) -> tuple[Result, ...]:
        return self.regressions + self.failing + self.failing_new_tests

    @property
    def is_settled(self) -> bool:
        """Another round has nothing to work on."""
        is_done = self.outcome.is_applicable or self.outcome is Outcome.ANSWERED
        return is_done and not self.failing_new_tests and not self.unmet
