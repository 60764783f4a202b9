"""What a JavaScript or TypeScript function says about the values that it is meant for.

Values are written as `probes/node_values.cjs` encodes them.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import JsonValue
from tree_sitter import Node

from residents.refactoring.javascript.scopes import parameters_of
from residents.refactoring.source import descendants
from residents.syntax.languages.grammar import field as part_of
from residents.syntax.languages.grammar import text_of

_UNDEFINED: JsonValue = {"type": "undefined", "text": "undefined"}
_NUMBERS: list[JsonValue] = [3, 10, 0, 250]
_TEXTS: list[JsonValue] = ["Ab cd", "a", ""]
_CALLBACK: JsonValue = {"type": "function", "class": "", "text": "(value) => value"}
_TYPES: dict[str, list[JsonValue]] = {
    "number": _NUMBERS,
    "string": _TEXTS,
    "boolean": [True, False],
    "true": [True],
    "false": [False],
    "null": [None],
    "undefined": [_UNDEFINED],
    "bigint": [{"type": "bigint", "text": "3"}],
    "Date": [{"type": "Date", "text": "1709164800000"}],
}
_OF_TEXT = re.compile(
    r"to(Low|Upp)erCase|trim\w*|split|replace\w*|(start|end)sWith|char\w*At|pad\w+|match\w*|substr\w*"
)
_OF_LIST = re.compile(r"map|filter|reduce|forEach|some|every|find\w*|sort|join|push|pop|shift|flat\w*|reverse|splice")
_OF_EITHER = re.compile(r"length|slice|includes|indexOf|concat|at")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass
class ValueHint:
    """For the parameters and the properties of one name."""

    values: list[JsonValue] = field(default_factory=list[JsonValue])
    fields: list[str] = field(default_factory=list[str])  # that are read from it
    is_closed: bool = False  # its type allows no other values
    is_whole: bool = False  # an index or a count


def parameter_name(parameter: Node) -> str:
    return part_of(parameter, "pattern") or text_of(parameter)


def literal(node: Node) -> float | str | None:
    if node.type == "string":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text_of(node)[1:-1])
    if node.type == "number":
        with suppress(ValueError):
            digits = text_of(node)
            number = float(digits) if re.fullmatch(r"[\d_]*[.eE].*", digits) else int(digits, 0)
            return number if number < 2**53 else None
    return None


def hints_for(function: Node, root: Node) -> dict[str, ValueHint]:
    """A declared type or a default says most. Otherwise the use of a name tells what it holds."""
    hints, uses = defaultdict[str, ValueHint](ValueHint), defaultdict[str, set[str]](set)
    named = (node for node in descendants(root) if node.type in ("interface_declaration", "type_alias_declaration"))
    types = {part_of(node, "name"): node.named_children[-1] for node in named}
    for node in descendants(function):
        _note_use(node, hints, uses)
    for parameter in parameters_of(function):
        _note_type(parameter_name(parameter), parameter, types, hints)
    names = [parameter_name(parameter) for parameter in parameters_of(function)]
    inner = [
        key for name, hint in hints.items() if name not in (*names, "this") and name[0].islower() for key in hint.fields
    ]
    element = "a" if any("text" in used for used in uses.values()) else 3

    def guess(name: str, depth: int) -> list[JsonValue]:
        typed: list[JsonValue] = [value for value in hints[name].values if value not in (None, _UNDEFINED)]
        if typed:
            return typed
        if "text" in uses[name]:
            return _TEXTS
        if "list" in uses[name]:
            items = [record(inner, depth, index) for index in range(3)] if inner and depth < 2 else []
            return [_list(items or (_TEXTS if element == "a" else _NUMBERS))]
        if hints[name].fields and depth < 2:
            return [record(hints[name].fields, depth, index) for index in range(2)]
        return [_CALLBACK] if "call" in uses[name] else _NUMBERS if "number" in uses[name] else []

    def record(keys: list[str], depth: int, index: int) -> JsonValue:
        return _object({key: guess(key, depth + 1) or _NUMBERS for key in keys}, index)

    guesses = {name: guess(name, 0) for name in {*hints, *uses, *names}}
    for name, values in guesses.items():
        hints[name].values += (value for value in values if value not in hints[name].values)
    return hints


def _name_of(node: Node | None) -> str:
    is_name = node is not None and node.type in ("identifier", "shorthand_property_identifier_pattern", "this")
    return text_of(node) if is_name else part_of(node, "property") if node else ""


def _note_use(node: Node, hints: defaultdict[str, ValueHint], uses: defaultdict[str, set[str]]) -> None:
    left, right, operator = (
        node.child_by_field_name("left"),
        node.child_by_field_name("right"),
        part_of(node, "operator"),
    )
    if node.type == "member_expression" and (owner := _name_of(node.child_by_field_name("object"))):
        member = part_of(node, "property")
        if _OF_TEXT.fullmatch(member) or _OF_LIST.fullmatch(member) or _OF_EITHER.fullmatch(member):
            uses[owner].add("text" if _OF_TEXT.fullmatch(member) else "list")
        elif not (node.parent and node.parent.type == "call_expression"):
            hints[owner].fields.append(member)
        if node.child_by_field_name("optional_chain"):
            hints[owner].values += [None, _UNDEFINED]
    elif node.type == "object_pattern" and node.parent:
        owner = _name_of(node.parent.child_by_field_name("value")) if node.parent.type == "variable_declarator" else ""
        keys = (part_of(key, "key") or part_of(key, "left") or text_of(key) for key in node.named_children)
        hints[owner or text_of(node)].fields += filter(str.isidentifier, keys)
    elif node.type == "subscript_expression":
        hints[_name_of(node.child_by_field_name("index")) or "_"].is_whole = True
    elif node.type == "call_expression":
        uses[part_of(node, "function")].add("call")
    elif node.type == "for_in_statement" and operator == "of":
        uses[_name_of(right)].add("list")
    elif left and right and node.type != "assignment_expression":
        _note_operand(node, left, right, hints, uses)
        _note_operand(node, right, left, hints, uses)


def _note_operand(
    node: Node, operand: Node, other: Node, hints: defaultdict[str, ValueHint], uses: defaultdict[str, set[str]]
) -> None:
    name, operator = _name_of(operand) or "_", part_of(node, "operator")
    if operand.start_byte < other.start_byte and (
        operator.rstrip("=") in ("??", "||") or node.type.endswith("_pattern")
    ):
        hints[name].values += [*_values_of(other, {}, hints), _UNDEFINED, *([None] if operator else [])]
    elif operator in ("==", "===", "!=", "!=="):
        hints[name].values += _values_of(other, {}, hints)
    elif operator.rstrip("=") in ("-", "*", "/", "%", "<", ">", "**"):
        uses[name].add("number")
        hints[name].is_whole |= node.parent is not None and node.parent.type == "for_statement"


def _note_type(name: str, node: Node, types: Mapping[str, Node], hints: defaultdict[str, ValueHint]) -> list[JsonValue]:
    """Of a parameter or of a property in a type."""
    declared, default = node.child_by_field_name("type"), node.child_by_field_name("value")
    values = _values_of(declared or default, types, hints)
    if declared and values:
        listed = types.get(text_of(declared.named_children[-1]), declared)
        is_closed = all(
            part.type in ("union_type", "literal_type") for part in listed.named_children
        ) and "|" in text_of(listed)
        hints[name] = ValueHint([], hints[name].fields, is_closed, hints[name].is_whole)
    is_optional = default is not None or any(child.type == "?" for child in node.children)
    hints[name].values += [*values, *[_UNDEFINED] * is_optional]
    return values


def _values_of(node: Node | None, types: Mapping[str, Node], hints: defaultdict[str, ValueHint]) -> list[JsonValue]:
    """Of a type or a literal. Empty where it is not understood."""
    if not node:
        return []
    text, parts = text_of(node), [part for part in node.named_children if not part.is_extra]
    if (value := literal(node)) is not None:
        return [value]
    if text in _TYPES:
        return _TYPES[text]
    if text in types:  # without itself, since it may be recursive
        return _values_of(types[text], {name: body for name, body in types.items() if name != text}, hints)
    if node.type in ("type_annotation", "union_type", "literal_type", "parenthesized_type", "readonly_type"):
        return [value for part in parts for value in _values_of(part, types, hints)]
    if node.type in ("object_type", "interface_body"):
        members = {part_of(part, "name"): part for part in parts if part.type == "property_signature"}
        fields = {name: _note_type(name, member, types, hints) for name, member in members.items()}
        return [_object(fields, index) for index in range(3)] if all(fields.values()) else []
    if node.type == "array_type" or part_of(node, "name") in ("Array", "ReadonlyArray", "Iterable"):
        items = _values_of(parts[0] if node.type == "array_type" else parts[-1].named_child(0), types, hints)
        return [_list(items)] if items else []
    return [_CALLBACK] if node.type == "function_type" else []


def _list(items: list[JsonValue]) -> JsonValue:
    return {"type": "Array", "items": items}


def _object(fields: Mapping[str, list[JsonValue]], index: int) -> JsonValue:
    return {"type": "object", "fields": {name: values[index % len(values)] for name, values in fields.items()}}
