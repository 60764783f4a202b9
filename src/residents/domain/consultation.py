"""What a resident of the library gives back."""

from dataclasses import dataclass
from enum import StrEnum


class AnswerErrorKind(StrEnum):
    """A way in which it fell short, though it may have recovered."""

    UNREADABLE = "unreadable_reply"
    UNKNOWN_OPERATION = "unknown_operation"
    INVALID_ARGUMENTS = "invalid_arguments"
    FAILED_CALL = "failed_call"
    FALSE_CITATION = "false_citation"
    NO_SOURCE = "no_source"


@dataclass(frozen=True)
class AnswerError:
    lapse: AnswerErrorKind
    detail: str


@dataclass(frozen=True)
class Answer:
    text: str = ""
    sources: tuple[str, ...] = ()  # each was checked by the harness
    problem: str = ""  # why there is no answer, or why the job was not done
    stumbles: tuple[AnswerError, ...] = ()
    messages: tuple[tuple[str, str], ...] = ()  # to files, by path
    writes: tuple[str, ...] = ()  # the calls that changed something
