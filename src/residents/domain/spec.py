"""What a task asks for, as it was read once. All later decisions go by this, and none by the task's words."""

from dataclasses import dataclass
from typing import Literal

from residents.domain.operation import Operation
from residents.domain.verdict import Requirement

# `bug`: a report of wrong behaviour. `checks`: make the failing checks pass. `tests`: write tests for code as it is.
# `commands`: run something. `question`: answer, and change nothing.
Kind = Literal["change", "bug", "checks", "tests", "commands", "question"]


@dataclass(frozen=True)
class TaskSpec:
    """Places are `path` or `path::Class.method`."""

    kind: Kind = "change"
    operations: tuple[Operation, ...] = ()
    requirements: tuple[Requirement, ...] = ()  # beyond what the operations do
    preserved: tuple[str, ...] = ()  # places that may be edited, and must behave as before
    kept: tuple[str, ...] = ()  # places that must not be edited
    answer: str = ""
    question: str = ""  # for the user
    tests: tuple[str, ...] = ()  # the failing tests that the task names
    requested: tuple[str, ...] = ()  # rules of the audit whose subject the user is said to have asked for
    is_assumed: bool = False  # there was no usable reading, so the whole task is its one requirement

    @property
    def is_only_operations(self) -> bool:
        return bool(self.operations) and not self.requirements

    @property
    def subjects(self) -> tuple[str, ...]:
        """The places that its requirements are about."""
        return tuple(dict.fromkeys(requirement.about for requirement in self.requirements if requirement.about))

    def lines(self) -> list[str]:
        """For a person, and for a resident's prompt."""
        if self.question:
            return [f"Unclear: {self.question}"]
        if self.kind == "question":
            return ["A question: nothing will be changed."]
        return [
            *(["No model could read the task, so it is taken as one requirement."] if self.is_assumed else []),
            *(["Make the failing checks pass."] if self.kind == "checks" else []),
            *(f"Do: {operation}" for operation in self.operations),
            *dict.fromkeys(self._line(requirement) for requirement in self.requirements if not self.is_assumed),
            *(f"Must pass: {test}" for test in self.tests),
            *(f"Same behaviour: {place}" for place in self.preserved),
            *(f"Not edited: {place}" for place in self.kept),
        ]

    def _line(self, requirement: Requirement) -> str:
        about = ", ".join(other.about for other in self.requirements if other.text == requirement.text and other.about)
        return f"Require: {requirement.text} ({about})" if about else f"Require: {requirement.text}"
