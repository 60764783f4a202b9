"""Puts counters into JavaScript or TypeScript. Lines keep their numbers, and the text also runs without a probe."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from residents.syntax.languages.grammar import field, last_line_of, line_of, text_of
from residents.syntax.languages.known import language_for
from residents.syntax.outline import language_of, outline_of
from residents.syntax.pieces import excerpt
from residents.syntax.symbols import last_part, owner_of

_FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
}
_NO_CODE = {
    *("comment", "hash_bang_line", "empty_statement", "interface_declaration", "type_alias_declaration"),
    *("ambient_declaration", "function_signature", "method_signature", "abstract_method_signature"),
}
_LISTS = {"statement_block", "switch_case", "switch_default"}
_BRANCHES = {"if_statement", "for_statement", "for_in_statement", "while_statement", "do_statement"}
_PUNCTUATION = {*"{}()[];,", "export"}
_COUNT = 'typeof __count=="function"&&__count({})'


@dataclass(frozen=True)
class CountedSource:
    text: str
    counters: dict[int, set[int]]  # by line: it ran if they all did. Counter 0 is the loading of the file
    places: dict[int, str]  # by counter: the function whose arguments it gets


def parse_script(path: str, text: str) -> Node | None:
    """None for another language, and for a text that was not read whole and without error."""
    language = language_for(path)
    if not language or language.name not in ("javascript", "typescript"):
        return None
    root = language.grammar_for(text).parse(text)
    return None if root.has_error or root.end_byte < len(text.encode(errors="replace").rstrip()) else root


def function_nodes(path: str, text: str, root: Node, names: Collection[str]) -> dict[str, Node]:
    """By the names of the outline. Of a getter and its setter, the first."""
    found: dict[str, Node] = {}
    for definition in outline_of(path, text).definitions:
        if definition.name in names and definition.kind == "function":
            nodes = [node for node in walk(root, range(definition.start, definition.end + 1)) if _is_function(node)]
            nodes = [node for node in nodes if line_of(node) >= definition.start]
            named = [node for node in nodes if last_part(definition.name) in _names_of(node)]
            if chosen := named or nodes:
                found.setdefault(definition.name, chosen[0])
    return found


def walk(root: Node, lines: Collection[int]) -> Iterator[Node]:
    """The code that touches these lines, outer before inner."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type not in _NO_CODE and any(line in lines for line in range(line_of(node), last_line_of(node) + 1)):
            yield node
            waiting += node.children[::-1]


def with_counters(
    path: str, text: str, index: int, lines: Collection[int], names: Collection[str]
) -> CountedSource | None:
    """`index` is the file's number for the probe, and `names` are the functions whose arguments are wanted."""
    owners = {owner_of(name) for name in names} - {""}  # their other methods show how an instance is made
    related = [item.name for item in outline_of(path, text).definitions if (owner_of(item.name) or item.name) in owners]
    headers = [item.start for item in outline_of(path, text).definitions if item.name in names or item.name in related]
    shown = excerpt(path, text, {*lines, *headers})
    root = parse_script(path, shown)
    if not root or not (first := _first_statement(root)):
        return None
    units, counters = {root: 0}, dict[int, set[int]]()
    for token in walk(root, lines):
        if not token.child_count and token.type not in _PUNCTUATION:
            counter = units.setdefault(_unit_of(token), len(units))
            for line in range(line_of(token), last_line_of(token) + 1):
                if line in lines:
                    counters.setdefault(line, set()).add(counter)
    functions = function_nodes(path, text, root, {*names, *related})
    places = {units.setdefault(node, len(units)): f"{path}::{name}" for name, node in functions.items()}
    is_typed = language_of(path) == "typescript"
    probe = "(globalThis as any).__residents" if is_typed else "globalThis.__residents"
    start = f"var __count{':any' * is_typed}={probe}&&{probe}({index});{_COUNT.format(0)};"
    insertions = [(first.start_byte, -1, start)]
    for node, counter in list(units.items())[1:]:
        recorded = _arguments(node, is_typed, places[counter]) if counter in places else ""
        insertions += _insertions(node, _COUNT.format(f"{counter}{recorded}"))
    is_sound = parse_script(path, _with_insertions(shown, insertions))
    return CountedSource(_with_insertions(text, insertions), counters, places) if is_sound else None


def _with_insertions(text: str, insertions: list[tuple[int, int, str]]) -> str:
    source = bytearray(text.encode(errors="replace"))
    for offset, _, code in sorted(insertions, reverse=True):
        source[offset:offset] = code.encode()
    return source.decode()


def _is_function(node: Node) -> bool:
    return node.is_named and node.type in _FUNCTIONS


def _names_of(function: Node) -> list[str]:
    holder = function.parent or function
    return [field(function, "name"), field(holder, "name"), field(holder, "key"), last_part(field(holder, "left"))]


def _unit_of(node: Node) -> Node:
    """The statement or function that a token runs with. At the top of a file, that is the file."""
    while (parent := node.parent) and not _is_function(node):
        is_body = node in (*parent.children_by_field_name("body"), parent.child_by_field_name("consequence"))
        is_statement = node.type.endswith(("_statement", "_declaration")) and not _must_be_first(node)
        if is_statement and (parent.type in (*_LISTS, "else_clause") or (parent.type in _BRANCHES and is_body)):
            return node
        declared = node.child_by_field_name("declaration")
        node = declared if declared and _is_function(declared) else parent
    return node


def _must_be_first(statement: Node) -> bool:
    """A directive such as "use strict", or the call of `super`."""
    value = statement.named_child(0) if statement.type == "expression_statement" else None
    return value is not None and (value.type == "string" or field(value, "function") == "super")


def _first_statement(block: Node) -> Node | None:
    code = (node for node in block.named_children if not node.is_extra and node.type != "hash_bang_line")
    return next((node for node in code if not _must_be_first(node)), None)


def _insertions(node: Node, count: str) -> list[tuple[int, int, str]]:
    """Each has an offset, its rank among those at that offset, and the code."""
    if not _is_function(node):
        if node.parent and node.parent.type in _LISTS:
            return [(node.start_byte, 2, f"{count};")]
        return [(node.start_byte, 2, f"{{{count};"), (node.end_byte, -2 - node.start_byte, "}")]
    body = node.child_by_field_name("body") or node
    if body.type != "statement_block":
        return [(body.start_byte, 1, f"({count},"), (body.end_byte, -2 - body.start_byte, ")")]
    first = _first_statement(body)
    return [(first.start_byte, 1, f"{count};") if first else (body.end_byte - 1, 1, f";{count};")]


def _arguments(function: Node, is_typed: bool, place: str) -> str:
    """TypeScript for old targets allows no `arguments` in an async function."""
    is_arrow = function.type == "arrow_function"
    listed = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    given = "arguments"
    if listed and (is_arrow or (is_typed and any(child.type == "async" for child in function.children))):
        given = f"[{_value_of(listed)}]"
    is_field = function.parent is not None and function.parent.type == "public_field_definition"
    is_method = "." in place.partition("::")[2] and last_part(place) != "constructor"
    return f",{given},this" if is_method and (is_field or not is_arrow) else f",{given}"


def _value_of(pattern: Node) -> str:
    """An expression that puts together again what a parameter took apart."""
    inner = pattern.child_by_field_name("pattern") or pattern.child_by_field_name("left")
    if inner:
        return _value_of(inner)
    if value := pattern.child_by_field_name("value"):
        return "" if field(pattern, "key").startswith("[") else f"{field(pattern, 'key')}:{_value_of(value)}"
    parts = ",".join(filter(None, (_value_of(part) for part in pattern.named_children if not part.is_extra)))
    forms = {"object_pattern": f"{{{parts}}}", "array_pattern": f"[{parts}]", "rest_pattern": f"...{parts}"}
    return forms.get(pattern.type, parts or ("" if pattern.type in ("this", "formal_parameters") else text_of(pattern)))
