"""Applies a reply's edits to one file: all of them or none, and only if the result parses."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from textwrap import dedent

from residents.domain.spec import TaskSpec
from residents.episode.secrets import MASK, Secrets
from residents.families.editing.merge import merge_definitions
from residents.families.editing.replace import apply_replacement
from residents.families.editing.reply import Code, Replacement
from residents.families.editing.residue import USE_BLOCKS, refuse_residue, with_recipe_tabs, without_line_numbers
from residents.families.editing.suites import suite_calls
from residents.families.editing.unmentioned import with_unmentioned
from residents.families.editing.whole_file import is_whole_file
from residents.syntax.errors import syntax_error
from residents.syntax.outline import language_of, outline_of, snippet_outline
from residents.workspace.document import Document, EditError

# Fences in these languages quote something, unless that is the file's own language.
_SHELL_LANGUAGES = ("sh", "bash", "shell", "console")
_QUOTATIONS = {*_SHELL_LANGUAGES, "text", "txt", "output", "log", "pycon", "python", "py", "json"}
_SPELLINGS = {"sh": {"bash", "shell"}, "py": {"python"}, "pyi": {"python", "py"}, "ipynb": {"python", "py", "json"}}


@dataclass(frozen=True)
class Editor:
    """One file as its resident sees it: secrets masked, and put back on the way out."""

    path: str
    document: Document
    secrets: Secrets

    @property
    def text(self) -> str:
        return self.secrets.mask(self.document.text)

    def edited(self, edits: list[Replacement | Code], spec: TaskSpec, *, answering: bool = False) -> str:
        text = self.text
        edits = [edit for edit in edits if isinstance(edit, Replacement) or self._is_meant_for_file(edit, edits, spec)]
        real = [edit for edit in edits if isinstance(edit, Replacement) or not self._is_illustration(edit)]
        edits = real if real or answering else edits
        for number, edit in enumerate(edits, 1):
            try:
                if isinstance(edit, Replacement):
                    text = apply_replacement(text, edit)
                elif not self.text.strip() and number > 1 and not language_of(self.path):
                    raise EditError("A new file's content must come in one fence.")
                else:
                    text = self._with_code(text, edit.text, spec)
            except EditError as error:
                place = f"Edit {number} of {len(edits)}: " if len(edits) > 1 else ""
                raise EditError(place + error.cause, error.remedy) from error
        return text

    def encoded(self, text: str) -> bytes:
        refuse_residue(self.path, self.text, text)
        text = self.secrets.unmask(with_recipe_tabs(self.path, self.text, text), self.document.text)
        if set(MASK.findall(text)) - set(MASK.findall(self.document.text)):
            raise EditError("The edit holds a masked secret from outside your file.", "Leave it out.")
        if error := syntax_error(self.path, self.document.text, text):
            raise EditError(self.secrets.mask(error))
        return self.document.encode(text)

    def _is_meant_for_file(self, code: Code, edits: list[Replacement | Code], spec: TaskSpec) -> bool:
        """A quoted command, or a quotation from the file, is no edit."""
        suffix = PurePosixPath(self.path).suffix[1:]
        own = {suffix, *_SPELLINGS.get(suffix, ())}
        is_plain = code.language in ("text", "txt") and not language_of(self.path)
        is_only_content = not self.text.strip() and len(edits) == 1
        if code.language in _QUOTATIONS - own and not is_plain and not (is_only_content and not suffix):
            return False
        lines = [line.strip() for line in self.text.split("\n")]
        is_quotation = f"\n{code.text}" in f"\n{self.text}\n" or code.text.strip() in lines
        return not self.text.strip() or not is_quotation or is_whole_file(self.path, self.text, code.text, spec)

    def _is_illustration(self, code: Code) -> bool:
        """Statements that show a use of the code, and define nothing that belongs in the file."""
        known = {definition.name for definition in outline_of(self.path, self.text).definitions}
        given = snippet_outline(self.path, dedent(code.text))
        defines = any(
            definition.kind != "variable" or definition.name in known or definition.name.isupper()
            for definition in given.definitions
        )
        import_lines = sum(statement.end - statement.start + 1 for statement in given.imports if statement.start)
        only_imports = import_lines > code.text.strip().count("\n")
        return bool(known) and not (defines or only_imports or suite_calls(self.path, code.text))

    def _with_code(self, text: str, code: str, spec: TaskSpec) -> str:
        code = "\n".join(without_line_numbers(code.split("\n"), text))
        if not text.strip() or is_whole_file(self.path, text, code, spec):
            edited = code
        elif any(outline_of(self.path, side).definitions for side in (text, code)) or suite_calls(self.path, code):
            edited = with_unmentioned(self.path, text, merge_definitions(self.path, text, code))
        else:
            raise EditError("The fenced text would replace your whole file, and much of it is missing.", USE_BLOCKS)
        _refuse_ellipsis(text, edited)
        return edited


def _refuse_ellipsis(before: str, after: str) -> None:
    def dots(text: str) -> int:
        return len(re.findall(r"^[ \t]+\.\.\.[ \t]*$", text, re.MULTILINE))

    if dots(after) > dots(before) and after.count("\n") <= before.count("\n"):
        raise EditError("`...` stands for code that you left out.", "Send each definition whole.")
