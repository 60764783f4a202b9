"""What a draft must meet: the reading of the task, and what later stages add to it. Nothing is ever taken away."""

from dataclasses import dataclass, field

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.plan import OldForm
from residents.domain.spec import TaskSpec
from residents.domain.turn import Message
from residents.domain.verdict import Finding, Requirement
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Reproduction:
    """Tests that were written for a bug report before any fix. Empty if the bug could not be shown."""

    draft: Draft = field(default_factory=Draft)
    tests: tuple[Result, ...] = ()  # on the original code
    traced: Evidence = field(default_factory=Evidence)

    @property
    def failures(self) -> tuple[Result, ...]:
        return tuple(test for test in self.tests if test.status is Status.FAILED)


@dataclass(frozen=True)
class Installation:
    """What came of the dependencies that a draft changes."""

    manifests: frozenset[str] = frozenset()  # the checks see what these declare
    versions: tuple[str, ...] = ()  # of the packages that were added or changed
    obstacle: str = ""  # why they see the user's old packages instead
    commands: tuple[str, ...] = ()  # that bring the user's environment up to date
    failure: Finding | None = None  # the package manager has refused what is declared


@dataclass(frozen=True)
class Requirements:
    spec: TaskSpec
    stated: tuple[Requirement, ...] = ()  # by the reproducer, each with its test
    reproduction: Reproduction = field(default_factory=Reproduction)
    added_tests: frozenset[str] = frozenset()  # files in which the reproducer tested a draft that it could not see
    carried: Draft = field(default_factory=Draft)  # from the run before, so neither this one's work nor its evidence
    related: frozenset[str] = frozenset()  # the files that the task was seen to concern
    old_forms: tuple[OldForm, ...] = ()
    small_model_edits: frozenset[str] = frozenset()  # definitions that a small model wrote; a test must run them
    given_up: tuple[tuple[str, str], ...] = ()  # places for which it found no sound edit, each with the reason
    resident_edits: frozenset[str] = frozenset()  # files that residents edited, and not to finish an operation
    assigned: frozenset[str] = frozenset()  # files for which a model's first plan had an objective
    operated: Draft | None = None  # the project after the operations alone, where this run made them
    open_questions: tuple[Message, ...] = ()  # about places where an operation was unsure; nobody has answered them
    objections: tuple[Finding, ...] = ()  # to this very draft
    installation: Installation = Installation()
    is_given: bool = False  # someone else made the change, so its new tests are part of what is judged

    def is_exact(self, draft: Draft) -> bool:
        """The program made all of it, by operations that keep behaviour."""
        operations = self.spec.operations
        return bool(operations) and draft == self.operated and all(step.keeps_behaviour for step in operations)
