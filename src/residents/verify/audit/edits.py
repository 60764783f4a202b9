"""Each changed file, before and after, with moves followed."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from residents.domain.paths import is_test
from residents.syntax.lexer import STRING, is_code, without_comments, without_strings
from residents.syntax.outline import Definition, Outline, outline_of
from residents.workspace.document import text_of
from residents.workspace.draft import Draft, File

_LARGEST_READ_WHOLE = 200_000
_TOP_STATEMENT = re.compile(r"\n(?=[A-Za-z_@])(?!else|elif|except|finally)")
_MEMBER = re.compile(r"\n(?=\S|(?: {2}| {4}|\t)[\w@\"'])")
_STRING = re.compile(rf"(?P<docstring>^[ \t]*r?(?=\"{{3}}|'{{3}}))?(?:{STRING})", re.MULTILINE)


@dataclass(frozen=True)
class Version:
    """One side of a change. Lines count from 1, and are the same in each form of the text."""

    path: str
    text: str  # of a large program, only the statements or members that changed
    exists: bool = True

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def code(self) -> str:
        """Without comments and docstrings. Empty for what is not a program."""
        code = without_comments(self.path, self.text) if is_code(self.path) else ""
        return _STRING.sub(lambda found: found[0] if found["docstring"] is None else _breaks(found[0]), code)

    @cached_property
    def bare(self) -> str:
        """The code, with its strings emptied."""
        return _STRING.sub(lambda found: f'""{_breaks(found[0])}', self.code)

    @cached_property
    def outside_strings(self) -> str:
        """The code and its comments."""
        return without_strings(self.path, self.text) if is_code(self.path) else ""

    @cached_property
    def lines(self) -> list[str]:
        return self.bare.split("\n")

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.path, self.text)

    def function_at(self, line: int) -> Definition | None:
        definition = self.outline.at(line)
        return definition if definition and definition.kind == "function" else None

    def block(self, line: int) -> str:
        """This line, and those that are indented under it."""
        depth, later = _indent(self.lines[line - 1]), (self.lines[index] for index in range(line, len(self.lines)))
        inside = takewhile(lambda text: _indent(text) > depth, filter(str.strip, later))
        return "\n".join([self.lines[line - 1], *inside])

    def headers(self, line: int) -> Iterator[str]:
        """The lines that this one is indented under, innermost first."""
        depth = _indent(self.lines[line - 1])
        while depth and (line := line - 1):
            if (text := self.lines[line - 1]).strip() and _indent(text) < depth:
                depth = _indent(text)
                yield text.strip()

    def lines_not_in(self, other: "Version") -> dict[int, str]:
        """By number, stripped. A line that only moved, or was indented, is in both."""
        spare = Counter(map(str.strip, filter(None, other.text.split("\n"))))
        lines = enumerate(map(str.strip, self.text.split("\n")), 1)
        return {number: line for number, line in lines if line and not take(spare, line)}


@dataclass(frozen=True)
class Edit:
    old: Version
    new: Version
    is_unreadable: bool = False

    @property
    def path(self) -> str:
        return self.new.path

    @property
    def is_source(self) -> bool:
        return is_code(self.path) and not is_test(self.path) and not is_test(self.old.path)

    @cached_property
    def added(self) -> dict[int, str]:
        return self.new.lines_not_in(self.old)


def edits_of(draft: Draft) -> list[Edit]:
    moves = _moves(draft)
    origins = {new: old for old, new in moves.items()}
    edits: list[Edit] = []
    for path in (path for path in draft.paths if path not in moves):
        origin = origins.get(path, path)
        before, after = draft.changes[origin].before, draft.changes[path].after
        old, new = text_of(origin, before), text_of(path, after)
        is_unreadable = is_code(path) and not new and bool(after and after.data.strip())
        for boundary in (_TOP_STATEMENT, _MEMBER):
            if is_code(path) and min(len(text) - text.count("\n") for text in (old, new)) > _LARGEST_READ_WHOLE:
                old, new = _changed_parts(boundary, old, new)
        edits.append(
            Edit(Version(origin, old, before is not None), Version(path, new, after is not None), is_unreadable)
        )
    return edits


def numbered(pattern: re.Pattern[str], text: str) -> list[tuple[int, re.Match[str]]]:
    """Each match, with its line."""
    matches = list(pattern.finditer(text))
    starts = [found.end() for found in re.finditer("\n", text)] if matches else []
    return [(bisect_right(starts, found.start()) + 1, found) for found in matches]


def take(spare: Counter[str], key: str) -> bool:
    """Take one `key` from the counter, and say whether there was one."""
    spare[key] -= 1
    return spare[key] >= 0


def _changed_parts(boundary: re.Pattern[str], old: str, new: str) -> list[str]:
    """Both texts with their unchanged parts blanked. The lines that open and close a class are kept."""
    sides = [boundary.split(text) for text in (old, new)]
    counts = [Counter(parts) for parts in sides]
    changed = {part for part, _ in counts[0].items() ^ counts[1].items()}
    changed |= {part for part in counts[0] if part[:1].strip()} if boundary is _MEMBER else set[str]()
    return ["\n".join(part if part in changed else _breaks(part) for part in parts).rstrip() for parts in sides]


def _moves(draft: Draft) -> dict[str, str]:
    """Those that the draft declares, and deleted files whose name or content turns up in a new file."""
    new = {path: change.after for path, change in draft.changes.items() if change.after and not change.before}
    gone = {path: change.before for path, change in draft.changes.items() if change.before and not change.after}
    moves = {old: path for old, path in draft.moves.items() if path in new and old in gone}
    for old in sorted(gone.keys() - moves.keys()):
        free = sorted(new.keys() - moves.values())
        candidates = (
            path for path in free if path.split("/")[-1] == old.split("/")[-1] or _alike(gone[old], new[path])
        )
        if new_path := next(candidates, ""):
            moves[old] = new_path
    return moves


def _alike(old: File, new: File) -> bool:
    before, after = (set(file.data.splitlines()) - {b""} for file in (old, new))
    return len(before & after) * 2 > len(before | after)


def _breaks(text: str) -> str:
    return "\n" * text.count("\n")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
