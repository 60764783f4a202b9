"""Who works on what, and how a diagnosis changes that."""

from dataclasses import dataclass, field

from residents.domain.evidence import Result
from residents.domain.turn import Message


@dataclass(frozen=True)
class Assignment:
    address: str
    objective: str
    focus: tuple[str, ...] = ()  # the definitions that matter, likeliest first
    failures: tuple[Result, ...] = ()  # the evidence that implicates it
    after: tuple[str, ...] = ()  # residents that must go first, though it does not import them yet
    why: str = field(default="", compare=False)  # what led the harness to this file; for the record alone


@dataclass(frozen=True)
class Diagnosis:
    observed: str
    expected: str
    cause: str
    implicated: tuple[Assignment, ...]  # each objective is the guidance for that resident
    reverted: tuple[str, ...] = ()  # residents whose edits are taken back
    by_model: bool = False
    notices: tuple[Message, ...] = ()  # to every other place that has the same cause


@dataclass(frozen=True)
class Plan:
    assignments: tuple[Assignment, ...] = ()
    by_model: bool = False
    notices: tuple[Message, ...] = ()  # the harness's own mail, which opens the round

    def __bool__(self) -> bool:
        return bool(self.assignments or self.notices)

    @property
    def addresses(self) -> tuple[str, ...]:
        return tuple(assignment.address for assignment in self.assignments)

    def revised(self, diagnosis: Diagnosis) -> "Plan":
        """The implicated are retuned or added. The rest are cut, though mail can still wake them."""
        return Plan(diagnosis.implicated, diagnosis.by_model, diagnosis.notices) or self
