"""One file's text, its syntax tree, and edits to it. Offsets count bytes, as tree-sitter's do."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from tree_sitter import Node

from residents.syntax.languages.known import language_for
from residents.syntax.outline import language_of


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""

    @staticmethod
    def of(node: Node, text: str) -> "Splice":
        return Splice(node.start_byte, node.end_byte, text)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.data = text.encode()

    @cached_property
    def root(self) -> Node:
        language = language_for(self.path)
        assert language, self.path
        return language.grammar_for(self.text).parse(self.text)

    def search(self, pattern: str) -> Iterator[tuple[int, int]]:
        characters = offset = 0
        for match in re.finditer(pattern, self.text):
            offset += len(self.text[characters : match.start()].encode())
            characters = match.start()
            yield offset, offset + len(match[0].encode())

    def find(self, word: str) -> Iterator[tuple[int, int]]:
        word = re.escape(word)
        return self.search(rf"{word}(?!\w)(?<!\w{word})")

    def node_at(self, start: int, end: int) -> Node:
        return self.root.descendant_for_byte_range(start, end) or self.root

    def identifiers(self, name: str) -> list[Node]:
        nodes = ((self.node_at(*span), span) for span in self.find(name))
        return [node for node, span in nodes if node.byte_range == span and is_identifier(node)]

    def line(self, offset: int) -> int:
        return self.data.count(b"\n", 0, offset) + 1

    def line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """The offset just past the line break."""
        return self.data.find(b"\n", offset) + 1 or len(self.data)

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="ignore")

    def before(self, offset: int) -> str:
        """The text before an offset on its line, up to 300 bytes."""
        return self.between(max(self.line_start(offset), offset - 300), offset)

    def after(self, offset: int) -> str:
        return self.between(offset, min(self.line_end(offset), offset + 300)).removesuffix("\n")

    def indent(self, offset: int) -> str:
        line = self.after(self.line_start(offset))
        return line[: len(line) - len(line.lstrip())]

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The text with the edits made. Of two that overlap, only the outer one is made."""
        pieces: list[bytes] = []
        position = 0
        for start, end, text in sorted(dict.fromkeys(splices), key=lambda s: (s.start, s.start != s.end, -s.end)):
            if start >= position:
                pieces += [self.data[position:start], text.encode()]
                position = end
            elif not text:
                position = max(position, end)
        return b"".join([*pieces, self.data[position:]]).decode()

    def block(self, start: int, end: int) -> tuple[int, int]:
        """The whole lines of a definition, with the comments that stand directly above it."""
        top = start = self.line_start(start)
        while top:
            last = len(self.data[:top].rstrip(b" \t\n")) - 1
            node = self.node_at(last, last + 1) if last >= self.line_start(top - 1) else self.root
            node = next((outer for outer in ancestors(node) if is_comment(outer)), node)
            if not (is_comment(node) or _is_attribute(node)) or self.before(_outermost(node).start_byte).strip():
                break
            top = self.line_start(_outermost(node).start_byte)
        is_header = not top and re.match(rb"#!|.*(?:coding[:=]|(?i:copyright|license))", self.data)
        return start if is_header else top, self.line_end(max(end - 1, start))

    def joined(self, spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        """Joins adjacent spans, so that removing them leaves only one gap."""
        joined: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if joined and not self.data[joined[-1][1] : start].strip():
                start, before = joined.pop()
                end = max(end, before)
            joined.append((start, end))
        return joined

    def cut_all(self, spans: Iterable[tuple[int, int]]) -> list[Splice]:
        return [self.cut(*span) for span in self.joined(spans)]

    def cut(self, start: int, end: int) -> Splice:
        """Takes out whole lines, and the smaller of the two gaps round them."""
        above = start - len(self.data[:start].rstrip(b"\n")) - 1 if start else 0
        rest = self.data[end:]
        below = len(rest) - len(rest.lstrip(b"\n"))
        if not rest.strip() or rest.lstrip()[:1] == b"}":
            return Splice(start - above, end + below)
        opens_block = self.data[:start].rstrip()[-1:] in (b"", b":", b"{")
        return Splice(start, end + (below if opens_block else min(above, below)))

    def without_items(self, items: list[Node], gone: Iterable[Node]) -> list[Splice]:
        """Takes items out of a list that commas divide."""
        kept = [item for item in items if item not in set(gone)]
        splices: list[Splice] = []
        for place, item in enumerate(items):
            if item in kept:
                continue
            is_continued = self.data[: self.line_start(item.start_byte)].endswith(b"\\\n")
            has_its_line = not self.before(item.start_byte).strip() and not is_continued
            if has_its_line and re.match(r",?\s*(#|//|$)", self.after(item.end_byte)):
                splices.append(Splice(self.line_start(item.start_byte), self.line_end(item.end_byte)))
            elif kept and kept[-1].start_byte < item.start_byte:
                splices.append(Splice(items[place - 1].end_byte, item.end_byte))
            else:
                comma = re.match(rb"\s*,[\s\\]*|", self.data[item.end_byte : item.end_byte + 200])
                splices.append(Splice(item.start_byte, item.end_byte + (comma.end() if comma else 0)))
        return splices

    def with_item(self, brackets: Node, text: str) -> list[Splice]:
        """Adds to the end of a list in brackets, on a line of its own where the last item has one."""
        if not (items := parts(brackets)):
            return [Splice(brackets.start_byte + 1, brackets.start_byte + 1, text)]
        last = items[-1]
        end, indent = last.end_byte, self.indent(last.start_byte)
        if self.before(last.start_byte).strip() or (len(items) == 1 and not self.after(end).startswith(",")):
            return [Splice(end, end, f", {text}")]
        if brackets.end_byte <= (line_end := self.line_end(end)):
            return [Splice(end, end, f",\n{indent}{text}")]
        if self.after(end).lstrip().startswith(","):
            return [Splice(line_end, line_end, f"{indent}{text},\n")]
        return [Splice(end, end, ","), Splice(line_end, line_end, f"{indent}{text}\n")]


# `string` is a name that a program looks up, such as a mock's target. `prose` is only read by people.
Role = Literal["definition", "import", "export", "code", "string", "prose"]


@dataclass(frozen=True)
class Use:
    """One place where a name stands."""

    source: Source
    start: int
    end: int
    role: Role = "code"
    certain: bool = True
    form: str = "{}"  # what a new name is written into, where the old one must stay too: `total: {}`

    @property
    def node(self) -> Node:
        return self.source.node_at(self.start, self.end)

    @property
    def line(self) -> int:
        return self.source.line(self.start)


def is_javascript(path: str) -> bool:
    return language_of(path) in ("javascript", "typescript")


def is_identifier(node: Node) -> bool:
    return "identifier" in node.type or node.type in ("constant", "name", "word", "variable_name")


def is_comment(node: Node) -> bool:
    return "comment" in node.type


def _is_attribute(node: Node) -> bool:
    return _outermost(node).type == "attribute_item"


def _outermost(node: Node) -> Node:
    """Rust's attributes stand beside what they describe, as comments do."""
    return node.parent if node.parent and node.parent.type == "attribute_item" else node


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def parent_of(node: Node) -> Node:
    """The root counts as its own parent."""
    return node.parent or node


def ancestors(node: Node) -> Iterator[Node]:
    while outer := node.parent:
        yield (node := outer)


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.named_children[::-1]


def is_field(node: Node, *names: str) -> bool:
    return any(node in parent_of(node).children_by_field_name(name) for name in names)


def contains(outer: Node | None, inner: Node) -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def top_statement(node: Node) -> Node:
    return [node, *ancestors(node)][-2]
