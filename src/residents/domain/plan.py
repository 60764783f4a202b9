"""Who works on what, and how a diagnosis changes that."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from residents.domain.evidence import Result
from residents.domain.operation import Operation
from residents.domain.turn import Message
from residents.domain.wording import listed

MOST_FOCUSED = 4  # how many definitions of an assignment's `focus` a small model examines in one round


@dataclass(frozen=True)
class Assignment:
    address: str
    objective: str
    focus: tuple[str, ...] = ()  # the definitions that matter, likeliest first
    failures: tuple[Result, ...] = ()  # the evidence that implicates it
    after: tuple[str, ...] = ()  # residents that must go first, though it does not import them yet
    why: str = field(default="", compare=False)  # what led the harness to this file
    edit: str = ""  # the planner or the diagnosis has written it already, as a resident's reply would have it


@dataclass(frozen=True)
class OldForm:
    """Something that a migration is to leave nowhere: a text, or `names` that the module `text` has dropped."""

    text: str
    paths: tuple[str, ...] = ()  # where it was found
    is_required: bool = False  # by the task; else what is left is only listed
    names: tuple[str, ...] = ()
    homes: tuple[tuple[str, str], ...] = ()  # the names that have only moved, each with its new module
    is_code: bool = False  # then comments do not count, and a text with $VARIABLES is a structural pattern

    def __str__(self) -> str:
        return f"What {self.text} has dropped ({listed(self.names)})" if self.names else f"`{self.text}`"


@dataclass(frozen=True)
class Diagnosis:
    observed: str
    expected: str
    cause: str
    implicated: tuple[Assignment, ...]  # each objective is the guidance for that resident
    reverted: tuple[str, ...] = ()  # residents whose edits are taken back
    by_model: bool = False
    notices: tuple[Message, ...] = ()  # to every other place that has the same cause
    old_forms: tuple[OldForm, ...] = ()  # what those notices are about
    operations: tuple[Operation, ...] = ()
    question: str = ""  # for the user


@dataclass(frozen=True)
class Plan:
    assignments: tuple[Assignment, ...] = ()
    by_model: bool = False
    notices: tuple[Message, ...] = ()  # the harness's own messages, sent at the start of the round
    old_forms: tuple[OldForm, ...] = ()
    shortlisted: tuple[str, ...] = ()  # the files that it was chosen from

    def __bool__(self) -> bool:
        return bool(self.assignments or self.notices)

    def __add__(self, other: "Plan") -> "Plan":
        return Plan(
            (*self.assignments, *other.assignments),
            self.by_model or other.by_model,
            (*self.notices, *other.notices),
            (*self.old_forms, *other.old_forms),
        )

    @property
    def recipients(self) -> tuple[str, ...]:
        """Those with an assignment, and those with a notice."""
        return tuple(dict.fromkeys([*self.addresses, *(notice.recipient for notice in self.notices)]))

    @property
    def addresses(self) -> tuple[str, ...]:
        return tuple(assignment.address for assignment in self.assignments)

    def revised(self, diagnosis: Diagnosis) -> "Plan":
        """The next round's plan: the residents that the diagnosis names, or the same ones again if it names nothing."""
        plan = Plan(diagnosis.implicated, diagnosis.by_model, diagnosis.notices, diagnosis.old_forms)
        again = replace(self, assignments=tuple(replace(given, edit="") for given in self.assignments))
        return plan if plan or diagnosis.operations else again

    def with_notices(self, notices: Iterable[Message]) -> "Plan":
        return replace(self, notices=(*notices, *self.notices))
