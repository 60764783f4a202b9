"""Different ways to ask for one piece of code. A small model copies what it sees, so some hide it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from textwrap import dedent, indent

from residents.families.editing.replace import indent_of
from residents.families.file.strict.function import SourceFunction
from residents.families.prompting import render
from residents.syntax.outline import outline_of

END_OF_FENCE = "\n```"
_LINE_TOKENS = 80
_WARM = 0.7


@dataclass(frozen=True)
class CodeQuestion:
    """A model that takes no prefill gets the same prompt, and its fenced code goes to `place`."""

    recovery: str
    prompt: str
    prefill: str
    stop: tuple[str, ...]
    max_tokens: int
    place: Callable[[str], str]  # from whole code to the file's new text
    complete: Callable[[str], Sequence[str]]  # from what follows the prefill to the texts that it may mean
    temperature: float = 0.0
    banned: tuple[str, ...] = ()
    is_in_dialogue: bool = False  # it follows the excerpt and the edits so far
    addition: str = ""  # what any prompt for it must say

    @property
    def warmer(self) -> "CodeQuestion":
        return replace(self, recovery=f"{self.recovery}, warmer", temperature=_WARM)


@dataclass(frozen=True)
class FunctionQuestions:
    """The questions about one function. Those that hide its body share one prompt, and so the model's cache."""

    function: SourceFunction
    can_prefill: bool
    instruction: str = ""
    failure: str = ""
    background: str = ""  # other code that it needs to know of
    may_change_signature: bool = False

    def rewrite(self) -> CodeQuestion:
        function = self.function
        start = function.start if self.may_change_signature else function.opening
        return self._whole("rewrite", self._prompt(function.shown()), start)

    def afresh(self) -> CodeQuestion:
        return self._whole("afresh", self._hiding(None), self.function.opening)

    def rest_from(self, line: int, start: str = "") -> CodeQuestion:
        """The lines above it stay."""
        return self._whole(
            "refill block", self._hiding(range(line, self.function.body.stop)), self._above(line) + start
        )

    def refill(self, line: int, offset: int | None = None) -> CodeQuestion:
        """One line anew, from this offset in the file on. A whole new line may also be one that was missing."""
        function = self.function
        kept = self._above(line) if offset is None else function.up_to(offset)
        old = function.lines[line - 1]

        def complete(added: str) -> list[str]:
            new = (kept + added).rstrip("\n").rpartition("\n")[2]
            return [function.with_line(line, new), function.with_line(line, f"{new}\n{old}")]

        question = self._whole("refill line", self._hiding(range(line, line + 1)), kept)
        tokens = _LINE_TOKENS if self.can_prefill else question.max_tokens
        return replace(question, stop=("\n",), max_tokens=tokens, complete=complete, place=self._line_or_all(line))

    def correct(self, line: int) -> CodeQuestion:
        """The reply begins by quoting the line as wrong, which breaks the pull to copy it."""
        function, question = self.function, replace(self.rewrite(), recovery="correct line")
        old = function.lines[line - 1]
        if not self.can_prefill:
            return replace(question, addition=f"The line `{old.strip()}` must change.", place=self._line_or_all(line))

        def complete(added: str) -> list[str]:
            new = added.rpartition("`")[0] if "`" in old else added
            return [function.with_line(line, indent_of(old) + new.strip())]

        return replace(
            question,
            prefill=f"The line `{old.strip()}` is wrong now, and must change to `",
            stop=("\n",) if "`" in old else ("`", "\n"),
            max_tokens=_LINE_TOKENS + len(old) // 2,
            complete=complete,
        )

    def _whole(self, recovery: str, prompt: str, start: str) -> CodeQuestion:
        function = self.function
        ends = [f"\n{function.indent}{word}" for word in ("def ", "@", "#", "class ", "print(", "assert ", "if __")]
        stop = (END_OF_FENCE, f"\n{function.closing.rstrip()}") if function.closing else (END_OF_FENCE, "\n\n\n", *ends)
        closing = f"\n{function.closing}\n"
        tokens = len(function.shown() if start == function.start or not self.can_prefill else function.code) // 2 + 120
        fence = f"```{function.language}\n"

        def complete(added: str) -> list[str]:
            return [self._place(start + added + closing)]

        return CodeQuestion(recovery, prompt, fence + start, stop, tokens, self._place, complete)

    def _place(self, code: str) -> str:
        """The docstring stays, unless it is all that the answer changes."""
        text = self.function.replaced_by(code)
        if text == self.function.text and self.may_change_signature:
            return self.function.replaced_by(code, keep_docstring=False)
        return text

    def _line_or_all(self, line: int) -> Callable[[str], str]:
        def place(code: str) -> str:
            function = self.function
            if any(found.kind == "function" for found in outline_of(function.path, dedent(code)).definitions):
                return self._place(code)
            return function.with_line(line, indent(dedent(code).strip("\n"), indent_of(function.lines[line - 1])))

        return place

    def _above(self, line: int) -> str:
        """The last space is left out, because it belongs to the first word's token."""
        return self.function.up_to(self.function.offset_of(line) + len(indent_of(self.function.lines[line - 1])) - 1)

    def _hiding(self, lines: range | None) -> str:
        function = self.function
        if self.can_prefill:
            return self._prompt("", is_hidden=True)
        lines = lines or function.body
        gap = [f"{indent_of(function.lines[lines.start - 1])}..."]
        above = function.lines[function.body.start - 1 : lines.start - 1]
        code = "\n".join([*above, *gap, *function.lines[lines.stop - 1 : function.body.stop - 1]])
        return self._prompt(function.shown(code), is_hidden=True)

    def _prompt(self, code: str, *, is_hidden: bool = False) -> str:
        function = self.function
        return prompt_for(
            code, function.name, function.language, self.instruction, self.failure, self.background, is_hidden
        )


def prompt_for(
    code: str, name: str, language: str, instruction: str, failure: str, background: str, is_hidden: bool = False
) -> str:
    values = {"instruction": instruction, "failure": failure, "background": background, "is_hidden": is_hidden}
    return render("residents.families.file", "small_question", code=code, name=name, language=language, **values)
