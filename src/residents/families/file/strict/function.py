"""A function taken apart, so that its decorators, docstring and comments survive whatever a model writes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import dedent

from residents.families.editing.imports import merge_imports
from residents.families.editing.placing import replace_lines
from residents.families.editing.replace import indent_of
from residents.families.file.strict.comments import joined, parted, with_old_comments
from residents.syntax.lexer import comment_mark
from residents.syntax.outline import Definition, language_of, lines_of, outline_of, snippet_outline
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.document import EditError

_LONGEST_DOCSTRING = 1_000
_DOC_COMMENT = re.compile(r"(?:^[ \t]*/\*(?:(?!\*/).)*\*/[ \t]*\n|(?:^[ \t]*//[^\n]*\n)+)\Z", re.M | re.S)


def definition_of(path: str, text: str, name: str) -> Definition | None:
    """The last definition of that name, since it overrides the others."""
    return next(reversed(outline_of(path, text).find(name)), None) if name else None


def code_of(path: str, text: str, name: str) -> str:
    """Empty where there is no such definition."""
    definition = definition_of(path, text, name)
    return lines_of(text, definition) if definition else ""


@dataclass(frozen=True)
class SourceFunction:
    path: str
    text: str  # of the whole file
    definition: Definition

    @staticmethod
    def find(path: str, text: str, name: str) -> "SourceFunction | None":
        """None for anything but a function whose body has lines of its own."""
        definition = definition_of(path, text, name)
        if not definition or definition.kind != "function":
            return None
        function = SourceFunction(path, text, definition)
        return function if function.body and function.body.start > definition.header else None

    @property
    def name(self) -> str:
        return last_part(self.definition.name)

    @property
    def language(self) -> str:
        return language_of(self.path)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def indent(self) -> str:
        return indent_of(self.lines[self.definition.header - 1])

    @property
    def closing(self) -> str:
        """The last line, where it only ends the body."""
        last = self.lines[self.definition.end - 1]
        return last if self.language != "python" and re.fullmatch(r"\s*(?:\}[),;]*|end)\s*", last) else ""

    @property
    def body(self) -> range:
        """The numbers of its lines."""
        return range(self.definition.body, self.definition.end + (not self.closing))

    @property
    def code(self) -> str:
        return "\n".join(self.lines[self.body.start - 1 : self.body.stop - 1])

    @property
    def header(self) -> str:
        return "\n".join(self._head[: self._docstring_at])

    @property
    def start(self) -> str:
        """What a reply begins with when the signature may change."""
        return self._above + re.sub(rf"(?s)(\b{re.escape(self.name)}\b\(?).*", r"\1", self.header, count=1)

    @property
    def opening(self) -> str:
        """All before the body, with no more of the docstring than is worth its tokens."""
        docstring = "\n".join(self._head[self._docstring_at :])
        if len(docstring) > _LONGEST_DOCSTRING:
            docstring = docstring[:_LONGEST_DOCSTRING].rpartition("\n")[0] + docstring.strip()[-3:]
        return self._above + "\n".join(filter(None, [self.header, docstring]))

    def shown(self, code: str | None = None) -> str:
        return "\n".join(filter(None, [self.opening, self.code if code is None else code, self.closing]))

    def offset_of(self, line: int) -> int:
        return sum(len(text) + 1 for text in self.lines[: line - 1])

    def up_to(self, offset: int) -> str:
        """As shown, to this offset in the file."""
        return self.opening + self.text[self.offset_of(self.body.start) - 1 : offset]

    def with_line(self, line: int, code: str) -> str:
        """The whole file. A comment at the end of the old line stays."""
        kept = with_old_comments(self.path, [self.lines[line - 1]], code.split("\n"))
        code = "\n".join(kept) if code.strip() and comment_mark(self.path) in self.lines[line - 1] else code
        return "\n".join([*self.lines[: line - 1], code, *self.lines[line:]])

    def replaced_by(self, code: str, *, keep_docstring: bool = True) -> str:
        """The whole file, with the function of the same name from `code` in this one's place."""
        code = dedent(joined(code))
        found = [given for given in snippet_outline(self.path, code).find(self.name) if given.kind == "function"]
        if not found:
            raise EditError(f"The reply does not define {self.name}.")
        other = SourceFunction(self.path, code, found[0])
        head = other._flush(other._head[: other._docstring_at])
        docstring = other._flush(other._head[other._docstring_at :])
        body = other._flush(other.lines[found[0].body - 1 : found[0].end])
        if body and self.language == "python":
            step = indent_of(self.lines[self.body.start - 1]).removeprefix(self.indent)
            theirs = indent_of(next(filter(str.strip, body), "")) or step
            body = [re.sub(rf"^(?:{theirs})+", lambda m: step * (len(m[0]) // len(theirs)), line) for line in body]
            docstring = self._flush(self._head[self._docstring_at :]) if keep_docstring or not docstring else docstring
        head = with_old_comments(self.path, self._flush(self._head[: self._docstring_at]), head)
        body = with_old_comments(self.path, self._flush(self.lines[self.body.start - 1 : self.definition.end]), body)
        old = replace(self.definition, start=self.definition.header)
        text = replace_lines(self.text, old, "\n".join([*head, *docstring, *body]))
        return merge_imports(self.path, parted(text), code)

    def _flush(self, lines: list[str]) -> list[str]:
        return [line.removeprefix(self.indent) for line in joined("\n".join(lines)).split("\n")] if lines else []

    @property
    def _above(self) -> str:
        """What is shown above the function: its class line in Python, and its doc comment in other languages."""
        if self.language == "python":
            return f"class {last_part(owner)}:\n" if (owner := owner_of(self.definition.name)) else ""
        comment = _DOC_COMMENT.search(self.text[: self.offset_of(self.definition.start)][-_LONGEST_DOCSTRING:])
        return comment[0] if comment else ""

    @property
    def _head(self) -> list[str]:
        return self.lines[self.definition.header - 1 : min(self.definition.body - 1, self.definition.end)]

    @property
    def _docstring_at(self) -> int:
        ends = (at for at, line in enumerate(self._head, 1) if re.search(r":\s*(?:#.*)?$", line))
        balanced = (at for at in ends if self.language == "python" and _is_balanced("".join(self._head[:at])))
        return next(balanced, len(self._head))


def _is_balanced(code: str) -> bool:
    return sum(map(code.count, "([{")) == sum(map(code.count, ")]}"))
