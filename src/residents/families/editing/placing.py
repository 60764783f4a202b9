"""Putting one definition into a file's text, at the right place and depth."""

import re
from collections.abc import Iterable
from textwrap import dedent, indent

from residents.families.editing.replace import indent_of
from residents.syntax.outline import Definition, Import, Outline, language_of, outline_of
from residents.syntax.symbols import owner_of
from residents.workspace.document import EditError

_MAIN_GUARD = re.compile(r"^if __name__ ==", re.MULTILINE)
_COMMENT = re.compile(r"\s*(?:#(?![\w!\[])|//|/\*|\*(?:[\s/]|$))")


def replace_lines(text: str, old: Definition, source: str) -> str:
    lines = text.split("\n")
    return "\n".join([*lines[: old.start - 1], at_depth(source, lines[old.start - 1]), *lines[old.end :]])


def lines_covered(parts: Iterable[Definition | Import]) -> set[int]:
    return {number for part in parts for number in range(part.start, part.end + 1)}


def comment_start(text: str, definition: Definition) -> int:
    """The first line of the comment that stands right above it, or else its own first line."""
    lines, start = text.split("\n"), definition.start
    while start > 1 and _COMMENT.match(lines[start - 2]):
        start -= 1
    return start


def members_of(outline: Outline, owner: Definition) -> list[Definition]:
    """The members that are written inside the owner, which a Go or Rust method is not."""
    return [member for member in outline.definitions if owner_of(member.name) == owner.name and _holds(owner, member)]


def outermost(outline: Outline) -> list[Definition]:
    owners = [definition for definition in outline.definitions if definition.kind == "class"]
    return [definition for definition in outline.definitions if not any(_holds(owner, definition) for owner in owners)]


def insert(path: str, text: str, new: Definition, source: str, later: list[str]) -> str:
    """A new definition goes before the first of `later`, or else at the end."""
    outline, lines = outline_of(path, text), text.rstrip("\n").split("\n")
    tops = outermost(outline)
    if siblings := [top for top in tops if "." in top.name and owner_of(top.name) == owner_of(new.name)]:
        return after_line(text, siblings[-1].end, ["", at_depth(source, lines[siblings[-1].start - 1])])
    if new.is_method and language_of(path) != "go":
        classes = [top for top in tops if top.kind == "class"]
        if len(classes) != 1 or language_of(path) == "rust":
            raise EditError(f"{new.name} is a new method, and its place is not clear.", "Use a SEARCH/REPLACE block.")
        return append_member(path, text, classes[0], new, source)
    followers = [top for top in tops if top.name in later or (new.kind == "variable" and top.kind != "variable")]
    starts = [follower.start - 1 for follower in followers if not indent_of(lines[follower.start - 1])]
    starts += [text.count("\n", 0, guard.start()) for guard in _MAIN_GUARD.finditer(text)]
    gap = ["", ""] if language_of(path) == "python" else [""]
    if not starts:
        return "\n".join([*lines, *([] if new.kind == "variable" else gap), source, ""])
    at = min(starts)
    while at and _COMMENT.match(lines[at - 1]):
        at -= 1
    is_among_variables = new.kind == "variable" and any(top.kind == "variable" and top.start == at + 1 for top in tops)
    return "\n".join([*lines[:at], source, *([] if is_among_variables else gap), *lines[at:], ""])


def append_member(path: str, text: str, owner: Definition, member: Definition, source: str) -> str:
    lines, members = text.split("\n"), members_of(outline_of(path, text), owner)
    source = at_depth(source, lines[members[0].start - 1] if members else indent_of(lines[owner.start - 1]) + "    ")
    if member.kind == "variable":
        at = max((member.end for member in members if member.kind == "variable"), default=owner.body - 1)
        return after_line(text, at, [source])
    has_closing_line = language_of(path) != "python"
    return after_line(text, owner.end - has_closing_line, ["", source])


def _holds(owner: Definition, inner: Definition) -> bool:
    return inner.name.startswith(f"{owner.name}.") and owner.start <= inner.start and inner.end <= owner.end


def after_line(text: str, line: int, added: list[str]) -> str:
    lines = text.split("\n")
    return "\n".join([*lines[:line], *added, *lines[line:]])


def at_depth(source: str, neighbour: str) -> str:
    depth = indent_of(neighbour)
    if indent_of(source) == depth:
        return source
    source = dedent(source)
    if "\t" in depth:
        source = re.sub(r"^(?: {4})+", lambda spaces: "\t" * (len(spaces[0]) // 4), source, flags=re.MULTILINE)
    return indent(source, depth)
