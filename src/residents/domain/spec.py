"""What a task asks for, as it was read once. All later decisions go by this, and none by the task's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from residents.domain.operation import Operation, holds, successor
from residents.domain.verdict import Requirement
from residents.domain.wording import first_line, listed

# `bug`: a report of wrong behaviour. `checks`: make the failing checks pass. `tests`: write tests for code as it is.
# `refactor`: restructure code, and all behaviour must stay. `commands`: run something. `question`: answer, and change
# nothing.
Kind = Literal["change", "bug", "refactor", "checks", "tests", "commands", "question"]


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
    is_typed: bool = False  # the user wrote the operations themselves
    errors: tuple[str, ...] = ()  # the exceptions that the task names
    specialists: tuple[str, ...] = ()  # the residents of the library that it names
    # A small model cannot divide a task into requirements, so its reading says what else stands in the way of proof.
    doubt: str = ""
    likely: tuple[str, ...] = ()  # functions that the task may be about
    recipes: tuple[str, ...] = ()  # the text of each recipe that it follows
    is_only_recipes: bool = False

    @property
    def is_only_operations(self) -> bool:
        return bool(self.operations) and not self.requirements

    @property
    def is_unread(self) -> bool:
        return self.is_assumed and not (self.question or self.answer)

    @property
    def subjects(self) -> tuple[str, ...]:
        """The places that its requirements are about."""
        return tuple(dict.fromkeys(requirement.about for requirement in self.requirements if requirement.about))

    def with_earlier(self, unproven: Sequence[Requirement]) -> "TaskSpec":
        """A follow-up applies the earlier change too, so it inherits unproven requirements that it does not restate."""
        if self.is_assumed or self.kind == "question":
            return self
        open_ones = (asked for asked in unproven if not asked.about or asked.about not in self.subjects)
        return replace(self, requirements=(*self.requirements, *open_ones))

    def final_place(self, place: str) -> str:
        """As it is called after the operations."""
        for old, new in self._renames:
            place = _renamed(place, old, new)
        return place

    def aliases(self, place: str) -> set[str]:
        """The place as it is given, and as it is called before and after the operations."""
        first = place
        for old, new in reversed(self._renames):
            first = _renamed(first, new, old)
        return {first, place, self.final_place(place)}

    @property
    def _renames(self) -> list[tuple[str, str]]:
        pairs = ((subject, successor(subject, step)) for step in self.operations for subject in step.subjects)
        return [(old, new) for old, new in pairs if new]

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "operations": list(map(str, self.operations)),
            "requirements": [{"text": asked.text, "about": asked.about or None} for asked in self.requirements],
            "preserved": list(self.preserved),
            "kept": list(self.kept),
            "tests": list(self.tests),
            "answer": self.answer or None,
            "question": self.question or None,
            "assumed": self.is_assumed,
        }

    def lines(self) -> list[str]:
        """For a person, and for a resident's prompt."""
        if self.question:
            return [f"Unclear: {self.question}"]
        if self.kind == "question":
            return ["A question: nothing will be changed."]
        lists = {"Must pass": self.tests, "Same behaviour": self.preserved, "Not edited": self.kept}
        return [
            *(["There is no reading of the task, so all of it is one requirement."] if self.is_assumed else []),
            *(["Make the failing checks pass."] if self.kind == "checks" else []),
            *(f"Do: {operation}" for operation in self.operations),
            *dict.fromkeys(self._line(requirement) for requirement in self.requirements if not self.is_assumed),
            *(f"{label}: {listed(places, 8)}" for label, places in lists.items() if places),
        ]

    def _line(self, requirement: Requirement) -> str:
        about = ", ".join(other.about for other in self.requirements if other.text == requirement.text and other.about)
        text = first_line(requirement.text, 300)
        return f"Require: {text} ({about})" if about else f"Require: {text}"


def _renamed(place: str, old: str, new: str) -> str:
    return new + place.removeprefix(old) if holds(old, place) else place
