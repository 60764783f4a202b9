"""A document as plain lines, and the passages that it is searched by."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PASSAGE_CHARACTERS = 900
_MARKDOWN_HEADING = re.compile(r"(#{1,6}) +(.+)")
_RULE = re.compile(r"""([=\-~^"'*+#])\1{2,}\s*""")
_ENTRY = re.compile(
    r"\s*\.\. (?:\w+:)?(?:class|(?:class|static)?method|function|attribute|exception|data|option):: +(.+)"
)
_DEFINITION = re.compile(r"\s*(?:export |declare |async )*(?:def|class|function|interface) (\w+)")
_LINK = re.compile(r"\]\(<?([^)\s>]+)|:doc:`(?:[^`<]*<)?([^`>]+)")
_BELOW_ALL_HEADINGS = 9


@dataclass(frozen=True)
class Page:
    name: str
    text: str
    links: tuple[str, ...] = ()  # as it writes them
    has_lines: bool = True  # they are those of a file that a person can open

    def place(self, line: int) -> str:
        return f"{self.name}:{line}" if self.has_lines else self.name


@dataclass(frozen=True)
class Passage:
    page: str
    line: int
    headings: tuple[str, ...]  # from the page's title down
    text: str


def links_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys("".join(groups) for groups in _LINK.findall(text)))


def passages_of(page: Page) -> Iterator[Passage]:
    """Each heading begins one, and a long one ends at its next blank line."""
    lines, trail = page.text.split("\n"), dict[int, str]()
    headings = _headings(lines, is_code=page.name.endswith((".py", ".pyi", ".ts")))
    start, size = 0, 0
    for at in range(len(lines) + 1):
        is_blank = at < len(lines) and not lines[at].strip()
        is_full = size > _PASSAGE_CHARACTERS * (1 if is_blank else 2)
        if at == len(lines) or at in headings or is_full:
            if (text := "\n".join(lines[start:at])).strip():
                yield Passage(page.name, start + 1, tuple(trail.values()), text)
            start, size = at, 0
        if at in headings:
            level, title = headings[at]
            trail = {**{above: name for above, name in trail.items() if above < level}, level: title[:200]}
        size += len(lines[at]) if at < len(lines) else 0


def _headings(lines: list[str], *, is_code: bool) -> dict[int, tuple[int, str]]:
    found: dict[int, tuple[int, str]] = {}
    styles: dict[tuple[str, bool], int] = {}
    is_fenced = False
    for at, line in enumerate(lines):
        is_fenced ^= line.lstrip().startswith("```")
        below = lines[at + 1] if at + 1 < len(lines) else ""
        if is_fenced or not line.strip():
            continue
        if entry := (_DEFINITION if is_code else _ENTRY).match(line):
            found[at] = _BELOW_ALL_HEADINGS + len(line) - len(line.lstrip()), entry[1].partition("(")[0]
        elif not is_code and (heading := _MARKDOWN_HEADING.fullmatch(line)):
            found[at] = len(heading[1]), heading[2]
        elif _RULE.fullmatch(below) and len(below) >= min(len(line), 4) and not _RULE.fullmatch(line):
            style = below[0], at > 0 and lines[at - 1] == below
            found[at] = styles.setdefault(style, len(styles) + 1), line.strip()
    return found
