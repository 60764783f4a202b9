"""What passes to and from a resident."""

from dataclasses import dataclass
from typing import Literal

from residents.domain.addresses import is_specialist
from residents.domain.operation import Operation

NOTHING_HERE = "NOTHING HERE"  # what a resident is told to say when it has no answer


@dataclass(frozen=True)
class InterfaceChange:
    """A definition that other files may use was removed, renamed, moved, or given another signature or result."""

    kind: Literal["removed", "renamed", "signature", "moved", "result", "added", "relocated"]  # last: in a library
    name: str  # qualified within its file; for a moved file, its old module name
    new_name: str = ""
    before: str = ""  # signatures, on one line; for a result, `after` is words: "returns a tuple."
    after: str = ""
    access: str = ""  # for a result that now holds the old one: what to put after a call to get that, as `[0]`
    parts: tuple[tuple[str, str], ...] = ()  # of a result that has another form: how each was read, and is now

    def __str__(self) -> str:
        match self.kind:
            case "removed":
                return f"{self.name} no longer exists."
            case "moved" | "relocated":
                return f"{self.name} has moved to {self.new_name}."
            case "renamed":
                same = self.before.replace(self.name.rpartition(".")[2], self.new_name.rpartition(".")[2], 1)
                signature = "" if self.after == same else f" It is now `{self.after}`."
                return f"{self.name} was renamed to {self.new_name}.{signature}"
            case "signature":
                return f"`{self.before}` is now `{self.after}`."
            case "result":
                return f"`{self.name}` now {self.after}" if self.after else f"`{self.name}` has changed."
            case "added":
                return f"`{self.name}` is new, and takes the place of the code that does the same."


@dataclass(frozen=True)
class Message:
    sender: str
    recipient: str
    text: str
    kind: Literal["note", "answer", "interface"] = "note"  # the harness writes `interface` for the sender
    changes: tuple[InterfaceChange, ...] = ()
    is_certain: bool = False  # only names have changed, and the recipient surely means these

    @property
    def is_question(self) -> bool:
        return self.kind == "note" and ("?" in self.text or is_specialist(self.recipient))


@dataclass(frozen=True)
class Proposal:
    """What a resident wants done to its own file."""

    content: bytes | None  # None deletes it
    move_to: str = ""
    mode: int | None = None  # None keeps it


@dataclass(frozen=True)
class Turn:
    proposal: Proposal | None = None
    messages: tuple[Message, ...] = ()
    text: str = ""  # the plain words of the reply
    sources: tuple[str, ...] = ()  # the places that those words cite, checked against the resource
    problem: str = ""  # why its last reply was refused
    operations: tuple[Operation, ...] = ()  # for the program to make, after its own edit
    question: str = ""  # for the user
    writes: tuple[tuple[str, Proposal], ...] = ()  # by path, from a resident that has no file of its own
    small_model_edits: tuple[str, ...] = ()  # each `path::name`, which a passing test must run
    unmet: tuple[tuple[str, str], ...] = ()  # each place where a small model gave up, and why

    @property
    def has_edit(self) -> bool:
        return bool(self.proposal or self.writes or self.operations)
