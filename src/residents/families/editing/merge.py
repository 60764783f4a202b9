"""Fenced code: whole definitions replace those of the same name, and all else in the file stays."""

from dataclasses import dataclass, replace
from textwrap import dedent

from residents.families.editing import placing
from residents.families.editing.imports import merge_imports
from residents.families.editing.reply import label_in
from residents.families.editing.residue import ELISION
from residents.families.editing.suites import suite_calls, with_call, without_calls
from residents.syntax.errors import snippet_error
from residents.syntax.outline import Definition, Outline, language_of, lines_of, outline_of, snippet_outline
from residents.syntax.symbols import last_part
from residents.workspace.document import EditError

_USE_BLOCKS = "Use a SEARCH/REPLACE block for that."


def merge_definitions(path: str, text: str, code: str) -> str:
    code = dedent(code)
    if error := snippet_error(path, code):
        raise EditError(f"The fenced code is not whole. {error}", "Send whole definitions, or a SEARCH/REPLACE block.")
    tests = suite_calls(path, code)
    code = without_calls(code, tests)
    snippet = _Snippet(path, code, snippet_outline(path, code))
    snippet.refuse_loose_statements(text)
    tops = placing.outermost(snippet.outline)
    for at, definition in enumerate(tops):
        text = snippet.merged(text, definition, [definition.name for definition in tops[at + 1 :]])
    for test in tests:  # a variable that came with it is written below the file's groups
        text = with_call(path, text, test, may_nest=all(top.kind != "variable" for top in tops))
    return merge_imports(path, text, code)


@dataclass(frozen=True)
class _Snippet:
    path: str
    code: str
    outline: Outline

    def merged(self, text: str, new: Definition, later: list[str]) -> str:
        if not (old := self._counterpart(text, new)):
            return placing.insert(self.path, text, new, self._commented(new), later)
        outline = outline_of(self.path, text)
        if any(other != old and other.start == old.start for other in placing.outermost(outline)):
            raise EditError(f"{old.name} shares its line with another definition.", _USE_BLOCKS)
        had = [last_part(member.name) for member in placing.members_of(outline, old)]
        sent = [last_part(member.name) for member in placing.members_of(self.outline, new)]
        if all(sent.count(name) >= had.count(name) for name in had):
            return self._replaced(text, old, new)
        return self._with_members(self._with_header(text, old, new), old.name, new)

    def _commented(self, new: Definition) -> str:
        """With the comment above it, unless that is a path or stands for code that is left out."""
        above = self.code.split("\n")[placing.comment_start(self.code, new) - 1 : new.start - 1]
        is_chatter = any(label_in(line) or ELISION.search(line) for line in above)
        return "\n".join([*([] if is_chatter else above), lines_of(self.code, new)])

    def _replaced(self, text: str, old: Definition, new: Definition) -> str:
        """The old comment is kept unless a new one was sent. One at the top of the file may describe the whole file."""
        source, start = self._commented(new), placing.comment_start(text, old)
        if source != lines_of(self.code, new) and (start > 1 or text.startswith(("/**", source.partition("\n")[0]))):
            old = replace(old, start=start)
        return placing.replace_lines(text, old, source)

    def refuse_loose_statements(self, text: str) -> None:
        """A new statement that is neither a definition nor an import is refused, since its place is unknown."""
        placed = placing.lines_covered([*self.outline.definitions, *self.outline.imports])
        known = {"", "...", *(line.strip() for line in text.split("\n"))}
        comments = ("#",) if language_of(self.path) in ("python", "ruby", "shell") else ("//", "/*", "*")
        for number, line in enumerate(map(str.strip, self.code.split("\n")), 1):
            if number not in placed and line not in known and not line.startswith(comments):
                raise EditError(f"This line is outside any definition: `{line}`.", _USE_BLOCKS)

    def _with_header(self, text: str, old: Definition, new: Definition) -> str:
        """A class sent with only some of its members keeps its header, unless a fuller one is sent."""
        is_decorated = new.start < new.header
        if not is_decorated and new.bases in ((), old.bases):
            return text
        if not _has_short_header(old, text) or not _has_short_header(new, self.code):
            raise EditError(f"{new.name} was sent without all of its members.", _USE_BLOCKS)
        header = replace(old, start=old.start if is_decorated else old.header, end=old.header)
        return placing.replace_lines(text, header, lines_of(self.code, replace(new, end=new.header)))

    def _with_members(self, text: str, name: str, new: Definition) -> str:
        for member in placing.members_of(self.outline, new):
            outline, source = outline_of(self.path, text), lines_of(self.code, member)
            owner = outline.find(name)[0]
            members = placing.members_of(outline, owner)
            if found := [existing for existing in members if last_part(existing.name) == last_part(member.name)]:
                text = self._replaced(text, _only(found, source, text), member)
            else:
                text = placing.append_member(self.path, text, owner, member, self._commented(member))
        return text

    def _counterpart(self, text: str, new: Definition) -> Definition | None:
        definitions, source = outline_of(self.path, text).definitions, lines_of(self.code, new)
        exact = [known for known in definitions if known.name == new.name]
        inner = [known for known in definitions if known.name.endswith(f".{new.name}") and known.kind == new.kind]
        if language_of(self.path) == "python" and not new.is_method:
            inner = [known for known in inner if _opening(lines_of(text, known)) == _opening(source)]
        found = (inner or exact) if new.is_method else (exact or inner)
        return _only(found, source, text) if found else None


def _only(found: list[Definition], source: str, text: str) -> Definition:
    """Chooses among definitions of one name, such as a property and its setter, by their first line."""
    if len(found) == 1:
        return found[0]
    alike = [definition for definition in found if _opening(lines_of(text, definition)) == _opening(source)]
    if len(alike) != 1:
        names = ", ".join(f"{definition.name} (line {definition.start})" for definition in found)
        raise EditError(f"That definition could be any of {names}.", _USE_BLOCKS)
    return alike[0]


def _opening(source: str) -> str:
    return source.partition("\n")[0].strip()


def _has_short_header(owner: Definition, text: str) -> bool:
    return text.split("\n")[owner.header - 1].rstrip().endswith((":", "{"))
