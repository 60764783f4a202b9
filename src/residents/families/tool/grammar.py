"""A call as a GBNF grammar, so that a small model can write only real names, and what their schemas allow."""

import json
from collections.abc import Collection, Iterable, Mapping

from residents.families.tool.operation import Schema, ToolOperation

_COMMON = r"""
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,18})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
array ::= "[" (value (", " value)*)? "]"
value ::= string | number | boolean | null | object | array"""
_COMMA = ' ", " '
_MOST_CHOICES, _MOST_OPTIONS = 200, 12


def call_grammar(operations: Iterable[ToolOperation]) -> str:
    rules: list[str] = []

    def named(body: str) -> str:
        rules.append(f"rule{len(rules)} ::= {body}")
        return f"rule{len(rules) - 1}"

    def value(schema: Schema) -> str:
        if 0 < len(choices := schema.get("enum", ())) <= _MOST_CHOICES:
            body = " | ".join(map(_literal, choices))
        elif schema.get("properties"):
            body = members(schema["properties"], schema["required"], may_be_empty=False)
        elif "items" in schema:
            item = value(schema["items"])
            body = f'"[" ({item} (", " {item})*)? "]"'
        else:
            body = " | ".join(map(value, schema.get("anyOf", ()))) or schema.get("type", "value")
        return named(f"{body} | null" if schema.get("nullable") else body)

    def members(fields: Mapping[str, Schema], needed: Collection[str], *, may_be_empty: bool = True) -> str:
        """The required ones in their order, with the others anywhere: a model that must put one off forgets it."""
        pairs = {name: named(f'{_literal(name)} ": " {value(schema)}') for name, schema in fields.items()}
        firm, free = [pairs[name] for name in pairs if name in needed], [pairs[n] for n in pairs if n not in needed]
        if not free:
            return f'"{{" {_COMMA.join(firm)} "}}"'
        other, most = named(" | ".join(free)), f"{{0,{min(len(free), _MOST_OPTIONS)}}}"
        after = f"({_COMMA} {other}){most}"
        inside = f"({other} {_COMMA}){most} " + _COMMA.join(f"{pair} {after}" for pair in firm)
        return f'"{{" {inside if firm else f"({other} {after})" + "?" * may_be_empty} "}}"'

    calls = " | ".join(
        rf'{_literal(found.name)} ", \"arguments\": " {members(found.parameters, found.required)}'
        for found in operations
    )
    # A model ends a call with one token that holds the line break too. Kept from that, it rambles on in a string.
    root = rf'root ::= "<tool_call>\n{{\"name\": " ({calls}) "}}" "\n"? "</tool_call>"?'
    return "\n".join([root, *rules]) + _COMMON


def _literal(value: object) -> str:
    return json.dumps(json.dumps(value, ensure_ascii=False), ensure_ascii=False)
