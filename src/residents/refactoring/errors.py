"""Why an operation is refused. Nothing is changed by one that is."""

from collections.abc import Sequence

from residents.domain.errors import ResidentsError
from residents.domain.wording import listed


class OperationError(ResidentsError):
    """It cannot be carried out as it is written: a clash, for instance, or a cycle."""


class UnsupportedError(OperationError):
    """The program cannot make this operation in this language. Residents may still do it."""


class UnknownNameError(OperationError):
    """The project has no such file, definition or parameter."""


class AmbiguousNameError(OperationError):
    def __init__(self, name: str, candidates: Sequence[str]) -> None:
        super().__init__(f"{name} can mean {listed(candidates)}.", "Which do you mean?")
        self.candidates = tuple(candidates)


class InUseError(OperationError):
    """What is to be deleted still has users."""
