"""An operation's arguments as a GBNF grammar, so that a small model can write only what its schema allows."""

import json
from collections.abc import Collection, Mapping

from residents.families.tool.operation import Schema

_COMMON = r"""
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,18})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
array ::= "[" (value (", " value)*)? "]"
value ::= string | number | boolean | null | object | array"""
_MOST_CHOICES = 200


def arguments_grammar(parameters: Mapping[str, Schema], required: Collection[str]) -> str:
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
        """The required ones, and then any of the others, in their order."""
        pairs = {name: named(f'{_literal(name)} ": " {value(schema)}') for name, schema in fields.items()}
        first = ' ", " '.join(pairs[name] for name in pairs if name in needed)
        free = [pairs[name] for name in pairs if name not in needed]
        later = [f'(", " {pair})?' for pair in free]
        starts = " | ".join(" ".join([pair, *later[at + 1 :]]) for at, pair in enumerate(free))
        inside = " ".join([first, *later]) if first else starts and f"({starts}){'?' * may_be_empty}"
        return f'"{{" {inside} "}}"'

    root = members(parameters, required)
    return "\n".join([f"root ::= {root}", *rules]) + _COMMON


def _literal(value: object) -> str:
    return json.dumps(json.dumps(value, ensure_ascii=False), ensure_ascii=False)
