"""What the user asked for."""

from dataclasses import dataclass, replace
from typing import Literal

FIX_TEXT = "Make the failing checks pass."

Job = Literal["run", "fix", "ask", "exec", "verify", "review"]
REVIEWS = ("verify", "review")  # of a change that is in the tree already; the first is the MCP server's
BY_OTHERS = ("exec", *REVIEWS)  # no resident does the work, and the text may be empty


@dataclass(frozen=True)
class Task:
    text: str
    job: Job = "run"
    files: tuple[str, ...] = ()  # residents to start from
    hints: tuple[str, ...] = ()  # any hint makes a verified outcome "assisted"
    earlier: str = ""  # the task that this one follows up
    earlier_diffs: tuple[tuple[str, str], ...] = ()  # each file of that task, with what was done to it
    allow_test_changes: bool = False
    questions: tuple[tuple[str, str], ...] = ()  # the hints that are answers, each with what the user was asked
    is_refactoring: bool = False  # its text is operations, so one that cannot be made is refused, and not read as words
    has_model: bool = True
    conversation: str = ""  # a summary of the latest turns of its session
    topics: tuple[str, ...] = ()  # the places that those were last about
    recipe: str = ""  # the text of a recipe to follow
    is_only_recipe: bool = False  # the user has said nothing else

    @property
    def wording(self) -> str:
        """All that the user has said, as a model reads it."""
        text = f"{self.text}\n(This follows an earlier task: {self.earlier})" if self.earlier else self.text
        asked = dict(self.questions)
        hints = (f"Asked: {asked[hint]}\nAnswer: {hint}" if hint in asked else f"Hint: {hint}" for hint in self.hints)
        context = f"\nEarlier turns, only so that you know what this refers to:\n{self.conversation}"
        return "\n".join([text, *hints, *([context] if self.conversation else [])])

    @property
    def own_wording(self) -> str:
        """As `wording`, without the earlier turns, since what they mention is not part of this request."""
        return replace(self, conversation="").wording
