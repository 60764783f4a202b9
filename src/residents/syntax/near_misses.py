"""Small variations of code: another operator, name or number, a part removed, or two parts swapped."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise, product

from tree_sitter import Node

from residents.syntax.languages.grammar import line_of, text_of
from residents.syntax.languages.known import language_for

_INTERCHANGEABLE = [
    group.split()
    for group in (
        "== != < <= > >=",
        "=== !== < <= > >=",
        "+ - * / // %",
        "* **",
        "= += -= *=",
        "++ --",
        "<< >>",
        "& | ^",
        "&& ||",
        "and or",
        "True False",
        "true false",
        "break continue",
        "min max",
        "any all",
        "some every",
        "floor ceil round",
        "lower upper",
        "islower isupper",
        "toLowerCase toUpperCase",
        "startswith endswith",
        "startsWith endsWith",
        "strip lstrip rstrip",
        "append extend",
    )
] + [["in", "not in"], ["is", "is not"]]
_NUMBERS = ("integer", "number", "int_literal", "integer_literal", "decimal_integer_literal", "number_literal")
_OPERATIONS = ("_operator", "binary_expression", "unary_expression", "conditional_expression", "ternary_expression")
_CALLS = ("call", "call_expression", "method_invocation")
_LISTS = ("argument_list", "arguments", "tuple", "list", "array", "set", "expression_list", "pattern_list")
_BLOCKS = ("block", "statement_block", "statement_list", "compound_statement")
_INDEXED = ("subscript", "subscript_expression", "index_expression", "slice", "array_access")
_LONGEST_LIST_SWAPPED = 4
_MOST_PLACES_SWAPPED = 5


@dataclass(frozen=True)
class NearMiss:
    """Characters `start` to `end` of the file become `text`."""

    start: int
    end: int
    text: str
    kind: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


_Edit = tuple[int, int, str, str]  # as a NearMiss, in bytes


def near_misses(path: str, text: str, header: int, lines: range) -> list[NearMiss]:
    """The variations of these lines. Names are drawn from the line `header` on. Not every result parses."""
    if not (language := language_for(path)):
        return []
    data = text.encode(errors="replace")
    nodes = list(_nodes(language.grammar_for(text).parse(text), range(header, lines.stop)))
    names = list(dict.fromkeys(text_of(node) for node in nodes if _is_value(node)))
    negation = "not " if language.name == "python" else "!"
    edits = [
        edit
        for node in nodes
        if line_of(node) in lines
        for edit in (
            *_replaced(node, names),
            *_shortened(node),
            *_swapped(node, data),
            *_wrapped(node, negation),
            *_nested(node),
        )
    ]
    edits += _throughout([edit for edit in edits if edit[3] in ("operator", "text", "name")], data)
    return [
        NearMiss(len(data[:start].decode()), len(data[:end].decode()), new, kind)
        for start, end, new, kind in dict.fromkeys(edits)
        if new.encode() != data[start:end]
    ]


def _nodes(root: Node, lines: range) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if not node.is_extra and line_of(node) < lines.stop and node.end_point.row + 1 >= lines.start:
            if line_of(node) in lines:
                yield node
            waiting += node.children[::-1] if node.type not in ("type", "not in", "is not") else []


def _replaced(node: Node, names: list[str]) -> Iterator[_Edit]:
    written = text_of(node)
    if node.type in _NUMBERS and written.isdecimal():
        yield from (_in_place_of(node, str(n), "number") for n in (int(written) + 1, int(written) - 1, 0, 1))
    elif _is_value(node):
        yield from (_in_place_of(node, name, "name") for name in names)
    elif node.type == "string" and written[1:-1] in ("", " "):
        yield _in_place_of(node, f"{written[0]}{'' if written[1:-1] else ' '}{written[-1]}", "text")
    elif not node.named_child_count and not (node.parent and node.parent.type in ("for_statement", "for_in_clause")):
        yield from (
            _in_place_of(node, other, "operator") for group in _INTERCHANGEABLE if written in group for other in group
        )


def _shortened(node: Node) -> Iterator[_Edit]:
    parts = _parts(node)
    if node.type.endswith(_OPERATIONS):
        yield from (_in_place_of(node, text_of(part), "excess") for part in parts)
        if parts and parts[0].type == node.type and len(inner := _parts(parts[0])) == 2:
            yield inner[0].end_byte, inner[1].end_byte, "", "excess"
    elif node.type in _CALLS and len(parts) == 2:
        receiver = parts[0].child_by_field_name("object")
        yield from (
            _in_place_of(node, text_of(operand), "excess") for operand in [*_parts(parts[1])[:1], receiver] if operand
        )
    elif node.type in _INDEXED[:2] and parts:
        yield _in_place_of(node, text_of(parts[0]), "excess")
    elif node.type in (*_LISTS, *_BLOCKS) and len(parts) > 1:
        kind = "statement" if node.type in _BLOCKS else "excess"
        yield parts[0].start_byte, parts[1].start_byte, "", kind
        yield from ((first.end_byte, second.end_byte, "", kind) for first, second in pairwise(parts))


def _swapped(node: Node, data: bytes) -> Iterator[_Edit]:
    parts = _parts(node)
    if node.type in _BLOCKS:
        pairs = list(pairwise(parts))
    elif node.type in _LISTS or node.type.endswith(_OPERATIONS):
        pairs = list(combinations(parts, 2)) if len(parts) <= _LONGEST_LIST_SWAPPED else []
    else:
        return
    for first, second in pairs:
        between = data[first.end_byte : second.start_byte].decode()
        if between.strip() not in ("==", "!=", "===", "!==", "*", "and", "or", "&&", "||", "<", ">", "<=", ">="):
            yield first.start_byte, second.end_byte, text_of(second) + between + text_of(first), "order"


def _wrapped(node: Node, negation: str) -> Iterator[_Edit]:
    parent, written = node.parent, text_of(node)
    if not parent or not node.is_named or node.type in _NUMBERS:
        return
    if parent.child_by_field_name("condition") == node and "compar" not in node.type:
        yield _in_place_of(node, f"({negation}{written})" if written[0] == "(" else negation + written, "negation")
    is_index = parent.type in _INDEXED and (parent.type == "slice" or parent.named_children[0] != node)
    is_bound = text_of(parent.prev_sibling or parent) == "range" or any(
        child.type in ("<", ">") for child in parent.children
    )
    if (is_index or is_bound) and node.type != "slice" and not written.endswith(("+ 1", "- 1", "+1", "-1")):
        yield from ((node.end_byte, node.end_byte, step, "bound") for step in (" + 1", " - 1"))


def _nested(node: Node) -> Iterator[_Edit]:
    """Where indentation is syntax: the last line of a block one level out, or the line after it one level in."""
    outer = node.parent
    if node.type != "block" or not outer or text_of(node.prev_sibling or node) != ":" or not _parts(node):
        return
    last, following = _parts(node)[-1], outer.next_named_sibling
    step = last.start_point.column - outer.start_point.column
    if len(_parts(node)) > 1 and last.start_point.row == last.end_point.row:
        yield last.start_byte - step, last.start_byte, "", "nesting"
    if following and following.type.endswith("statement") and following.start_point.row == following.end_point.row:
        yield following.start_byte, following.start_byte, " " * step, "nesting"


def _throughout(edits: list[_Edit], data: bytes) -> list[_Edit]:
    """One slip made in several places, or two words that have changed places."""
    places: dict[tuple[str, str, str], set[tuple[int, int, str]]] = defaultdict(set)
    for start, end, new, kind in edits:
        places[data[start:end].decode(), new, kind].add((start, end, new))
    groups = [sorted(found) for (_, _, kind), found in places.items() if kind != "name"]
    for (old, new, kind), found in places.items():
        others = places.get((new, old, kind), ()) if old < new and old.isidentifier() else ()
        groups += [sorted(pair) for pair in product(found, others) if len(found) + len(others) <= _MOST_PLACES_SWAPPED]
    joined: list[_Edit] = []
    for group in sorted(group for group in groups if len(group) > 1):
        text = "".join(new + data[end:following].decode() for (_, end, new), (following, _, _) in pairwise(group))
        joined.append((group[0][0], group[-1][1], text + group[-1][2], "several"))
    return joined


def _is_value(node: Node) -> bool:
    """A name that stands for a value, not for a function, an attribute or a keyword."""
    fields = ("function", "attribute", "name")
    parent = node.parent
    return node.type == "identifier" and bool(parent) and all(parent.child_by_field_name(f) != node for f in fields)


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _in_place_of(node: Node, text: str, kind: str) -> _Edit:
    return node.start_byte, node.end_byte, text, kind
