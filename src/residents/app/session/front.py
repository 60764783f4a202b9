"""What a session needs of its user interface: the terminal or an editor. Quick to import, so the prompt comes early."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from residents.app.result import RunResult
    from residents.episode.events import Acted, Event
    from residents.workspace.draft import Draft
    from residents.workspace.parts import Part

Tone = Literal["plain", "aside", "good", "doubt", "bad"]

# By name: what may follow it, and what it does.
COMMANDS = {
    "ask": ("QUESTION", "ask a question, and never treat it as a task"),
    "plan": ("TASK", "show how a task is understood and which files it would touch"),
    "diff": ("", "show the last change"),
    "apply": ("", "offer the last change again, if it was not applied"),
    "undo": ("", "take back the last applied change"),
    "redo": ("", "restore what was undone"),
    "resume": ("[ADVICE]", "continue a stopped or failed turn, or at the start the last conversation"),
    "model": ("[NAME [URL]]", "show the model, or change it"),
    "check": ("[COMMAND]", "run the checks, or name the one to use from now on"),
    "cost": ("", "show the calls, tokens and cost so far"),
    "report": ("", "write an HTML report on the last turn"),
    "help": ("", "show this list"),
}


@dataclass(frozen=True)
class Offer:
    """A change that waits for the user's decision."""

    result: "RunResult"
    draft: "Draft"
    parts: Sequence["Part"]
    diffs: Sequence[str]  # one for each part, with secrets masked


@dataclass(frozen=True)
class Decision:
    """Parts are known by their position in the offer."""

    accepted: Sequence[int] = ()
    comments: Mapping[int, str] = field(default_factory=dict[int, str])  # on rejected parts, for their residents
    correction: str = ""  # of the change as a whole


class Front(Protocol):
    """Called on the session's thread. A method may wait for the user."""

    def show(self, event: "Event") -> None: ...

    def show_edit(self, acted: "Acted", changes: Callable[[], "Draft"]) -> None:
        """In place of `show`, for the end of a resident's turn."""

    def stream(self, answer: str) -> None:
        """The answer so far. If the reply is then rejected, a new one starts from nothing."""

    def say(self, text: str, tone: Tone = "plain") -> None: ...

    def show_table(self, rows: Mapping[str, str]) -> None: ...

    def show_diff(self, diff: str, *, is_asked_for: bool = False) -> None: ...

    def show_result(self, result: "RunResult") -> None:
        """The answer, or the verdict with each requirement and its proof."""

    def show_applied(self, text: str, tone: Tone) -> None: ...

    def confirm(self, question: str) -> bool: ...

    def correct_reading(self) -> str | None:
        """Asks about the reading just shown. Gives a correction, "" to start the work, or None to stop."""

    def review(self, offer: Offer) -> Decision: ...

    def unsaved(self, paths: Sequence[str]) -> list[str]:
        """Those that have edits in an editor, and not on disk."""
        ...
