"""JSON Schemas of any dialect, brought into one plain form with no references, and shown in few words."""

import json
from typing import Any
from urllib.parse import unquote

from residents.domain.wording import clip, first_line
from residents.families.tool.operation import Schema, ToolOperation, as_map
from residents.models.backends.wire import dig, list_at

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_DEPTH = 5
_MOST_NODES = 600  # of one schema: references and YAML aliases can multiply without end
_MOST_CHOICES_SHOWN = 20
_DECLARATION_CHARACTERS = 2_000
_PARTS = ("properties", "items", "anyOf")


def followed(node: Any, document: Any) -> dict[str, Any]:
    """Only references within the document are followed. Any other is a schema that takes anything."""
    fields = as_map(node)
    for _ in range(_DEPTH * 2):
        if not isinstance(reference := fields.pop("$ref", None), str):
            break
        steps = [unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:]]
        fields = (as_map(dig(document, *steps)) if reference.startswith("#") else {}) | fields
    return fields


class Simplifier:
    def __init__(self, document: Any) -> None:
        self._document, self._nodes = document, 0

    def plain(self, node: Any, depth: int = _DEPTH) -> Schema:
        self._nodes += 1
        if depth < 0 or self._nodes > _MOST_NODES:
            return {}
        given, schema = followed(node, self._document), Schema()
        for part in (self.plain(part, depth - 1) for part in list_at(given, "allOf")):
            schema = _merged(schema, part)
        others = [self.plain(part, depth - 1) for key in ("anyOf", "oneOf") for part in list_at(given, key)]
        if len(real := [part for part in others if part.get("type") != "null"]) == 1:
            schema = _merged(schema, real[0])
        elif real:
            schema["anyOf"] = real
        if len(real) < len(others) or given.get("nullable") or "null" in list_at(given, "type"):
            schema["nullable"] = True
        return _merged(schema, {**_own_keywords(given), **self._parts(given, depth)})

    def _parts(self, given: dict[str, Any], depth: int) -> Schema:
        parts: Schema = {"items": self.plain(given["items"], depth - 1)} if "items" in given else {}
        if fields := as_map(given.get("properties")):
            fields = {
                name: field for name, field in fields.items() if not followed(field, self._document).get("readOnly")
            }
            parts["properties"] = {name: self.plain(field, depth - 1) for name, field in fields.items()}
            parts["required"] = [name for name in fields if name in list_at(given, "required")]
        return parts


def signature(operation: ToolOperation) -> str:
    lines = [f"{operation.name}: {first_line(' '.join(operation.description.split()), 400)}".rstrip(": ")]
    for name, schema in operation.parameters.items():
        facts = [_shape(schema), *(["required"] if name in operation.required else [])]
        facts += ["or null"] * bool(schema.get("nullable") and operation.may_write)
        facts += [f"default {first_line(json.dumps(schema['default']), 40)}"] if "default" in schema else []
        lines.append(f"  {name} ({', '.join(facts)}): {first_line(schema.get('description', ''), 200)}".rstrip(": "))
    return "\n".join([*lines, *filter(None, [operation.route.get("help")])])


def declaration(operation: ToolOperation) -> str:
    """In JSON, the form that small models are trained to call. They cannot afford every word of a long one."""
    description = first_line(" ".join(f"{operation.description} {operation.route.get('help', '')}".split()), 600)

    def at(depth: int) -> str:
        fields = {name: _cut(schema, depth) for name, schema in operation.parameters.items()}
        parameters = {"type": "object", "properties": fields, "required": operation.required}
        declared = {"name": operation.name, "description": description, "parameters": parameters}
        return json.dumps(declared, ensure_ascii=False)

    fitting = (text for text in map(at, range(_DEPTH, 0, -1)) if len(text) <= _DECLARATION_CHARACTERS)
    return next(fitting, None) or clip(at(0), _DECLARATION_CHARACTERS)


def _cut(schema: Schema, depth: int) -> Schema:
    """Only its type is left at no depth."""
    kept = {key: schema[key] for key in schema if key == "type" or (depth and key not in _PARTS)}
    kept |= {"description": first_line(kept["description"], 40 * depth)} if "description" in kept else {}
    kept |= {"enum": kept["enum"][:_MOST_CHOICES_SHOWN]} if "enum" in kept else {}
    if depth and "properties" in schema:
        kept["properties"] = {name: _cut(field, depth - 1) for name, field in schema["properties"].items()}
    kept |= {"items": _cut(schema["items"], depth - 1)} if depth and "items" in schema else {}
    return kept | (
        {"anyOf": [_cut(part, depth - 1) for part in schema["anyOf"]]} if depth and "anyOf" in schema else {}
    )


def _shape(schema: Schema) -> str:
    if choices := schema.get("enum"):
        return " | ".join(map(json.dumps, choices[:_MOST_CHOICES_SHOWN]))
    if fields := schema.get("properties"):
        marked = (f"{name}{'?' * (name not in schema['required'])}: {_shape(field)}" for name, field in fields.items())
        return f"{{{first_line(', '.join(marked), 400)}}}"
    if "items" in schema:
        return f"list of {_shape(schema['items'])}"
    return " or ".join(map(_shape, schema.get("anyOf", ()))) or schema.get("format") or schema.get("type", "any")


def _own_keywords(given: dict[str, Any]) -> Schema:
    types = [kind for kind in list_at(given, "type") or [given.get("type")] if kind in _TYPES and kind != "null"]
    schema: Schema = {"type": types[0]} if len(types) == 1 else {"type": "null"} if given.get("type") == "null" else {}
    schema |= {
        key: " ".join(given[key].split()) for key in ("description", "format") if isinstance(given.get(key), str)
    }
    schema |= {key: given[key] for key in _BOUNDS if type(given.get(key)) in (int, float)}
    schema |= {"default": given["default"]} if _is_scalar(given.get("default")) else {}
    choices = [given["const"]] if "const" in given else list_at(given, "enum")
    schema |= {"enum": list(filter(_is_scalar, choices))} if any(map(_is_scalar, choices)) else {}
    others = given.get("additionalProperties")
    return schema | ({} if others is None else {"additionalProperties": others is not False})


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _merged(one: Schema, other: Schema) -> Schema:
    if "properties" not in one or "properties" not in other:
        return one | other
    required = list(dict.fromkeys([*one["required"], *other["required"]]))
    return one | other | {"properties": one["properties"] | other["properties"], "required": required}
