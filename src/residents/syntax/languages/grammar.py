"""Tree-sitter, with a deadline and without recursion."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files

import tree_sitter
from tree_sitter import Node

from residents.syntax.languages.blind_spots import without_blind_spots
from residents.syntax.symbols import SyntaxProblem

_SECONDS = 2.0  # of processor time, so that a busy machine gets the same answer
_BYTES_A_SECOND = 200_000  # a large file gets more time, so that it is not cut short
_CHUNK_BYTES = 4096
_DEEPEST_MATCH = 200  # a query's time grows with the square of the depth
_INHERITS = re.compile(r"^; inherits: (\S+)$", re.MULTILINE)

Match = dict[str, Node]


class Grammar:
    """Loaded from the package `tree_sitter_NAME` on first use. Its queries are `queries/NAME-PURPOSE.scm`."""

    def __init__(self, name: str, entry: str = "language") -> None:
        self.name = name
        self._entry = entry

    @cached_property
    def _language(self) -> tree_sitter.Language:
        load: Callable[[], object] = getattr(import_module(f"tree_sitter_{self.name}"), self._entry)
        return tree_sitter.Language(load())

    def parse(self, text: str) -> Node:
        """What is not read by the deadline is left out."""
        source = text.encode(errors="replace")
        deadline = _deadline(len(source))
        end = len(source)

        def read(offset: int, _point: object) -> bytes:
            nonlocal end
            if time.thread_time() > deadline:
                end = min(end, offset)
            return source[offset : min(end, offset + _CHUNK_BYTES)]

        parser = tree_sitter.Parser(self._language)
        tree = parser.parse(read)
        # A tree that is given its bytes slices them, which is far quicker than calling `read` for each name.
        return parser.parse(source[:end], tree).root_node

    def captures(self, purpose: str, root: Node) -> dict[str, list[Node]]:
        """The nodes of each capture in the order of the text, outer before inner."""
        cursor = self._cursor(purpose)
        deadline = _deadline(root.end_byte)
        found = cursor.captures(root, progress_callback=lambda _offset: time.thread_time() > deadline)
        return defaultdict(list[Node], {name: in_order(nodes) for name, nodes in found.items()})

    def matches(self, purpose: str, root: Node) -> list[Match]:
        """The captures of each pattern that matched, for patterns that relate several nodes."""
        cursor = self._cursor(purpose)
        deadline = _deadline(root.end_byte)
        found = cursor.matches(root, progress_callback=lambda _offset: time.thread_time() > deadline)
        return [{name: nodes[0] for name, nodes in captures.items()} for _, captures in found]

    def problems(self, text: str) -> list[SyntaxProblem]:
        found = self._errors(text)
        plainer = without_blind_spots(self.name, text) if found else text
        return found if plainer == text else min(found, self._errors(plainer), key=len)

    def _errors(self, text: str) -> list[SyntaxProblem]:
        found: list[SyntaxProblem] = []
        waiting = [self.parse(text)]
        while waiting:
            node = waiting.pop()
            is_missing = node.has_error and node.start_byte == node.end_byte and not node.child_count
            if is_missing or node.is_error:
                found.append(
                    SyntaxProblem("invalid syntax" if node.is_error else f"expected {node.type}", line_of(node))
                )
            waiting += [child for child in reversed(node.children) if child.has_error or child.is_error]
        return found

    def _cursor(self, purpose: str) -> tree_sitter.QueryCursor:
        cursor = tree_sitter.QueryCursor(_query(self._language, f"{self.name}-{purpose}"))
        cursor.set_max_start_depth(_DEEPEST_MATCH)
        return cursor


def _deadline(size: int) -> float:
    return time.thread_time() + max(_SECONDS, size / _BYTES_A_SECOND)


@cache
def _query(language: tree_sitter.Language, name: str) -> tree_sitter.Query:
    return tree_sitter.Query(language, _query_source(name))


def _query_source(name: str) -> str:
    source = files("residents.syntax.languages").joinpath("queries", f"{name}.scm").read_text(encoding="utf-8")
    return _INHERITS.sub(lambda line: _query_source(line[1]), source)


def in_order(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))


def enclosed(nodes: Iterable[Node], scopes: Iterable[Node]) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    """Each node, in the order of the text, with the scopes around it, outermost first."""
    waiting = in_order(scopes)[::-1]
    around: list[Node] = []
    for node in in_order(nodes):
        while waiting and waiting[-1].start_byte <= node.start_byte and waiting[-1] != node:
            around.append(waiting.pop())
        around = [scope for scope in around if scope.end_byte >= node.end_byte]
        yield node, tuple(around)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    row, column = node.end_point
    return max(row + bool(column), line_of(node))


def tokens_of(nodes: Iterable[Node], without: Container[Node] = ()) -> Iterator[Node]:
    """Comments are left out, and a string is one token."""
    waiting = list(nodes)[::-1]
    while waiting:
        node = waiting.pop()
        if node.is_extra or node in without:
            continue
        if node.child_count and node.type != "string":
            waiting += node.children[::-1]
        else:
            yield node


def one_line(nodes: Iterable[Node]) -> str:
    """Their text without comments, line breaks and the commas that end a broken list."""
    parts: list[str] = []
    end = 0
    for node in tokens_of(nodes):
        token, spaced = text_of(node).replace("\n", "\\n"), node.start_byte > end
        if token in (")", "]", "}"):
            if spaced and parts[-1:] == [","]:
                parts.pop()
        elif spaced and parts and parts[-1] not in ("(", "[", "{"):
            parts.append(" ")
        parts.append(token)
        end = node.end_byte
    return "".join(parts)
