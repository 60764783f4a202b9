"""Checking a model's arguments before anything is called."""

import json
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from jsonschema import Draft202012Validator

from residents.domain.errors import ResidentsError
from residents.domain.wording import first_line, listed
from residents.families.tool.operation import Arguments, Schema, ToolOperation, as_map
from residents.models.backends.wire import list_at


class InvalidArgumentsError(ResidentsError):
    """Its message tells a model how to fix them."""


def object_in(text: str) -> Arguments:
    """The first JSON object in a reply. No text at all is no arguments."""
    try:
        return as_map(json.JSONDecoder().raw_decode(text, text.index("{"))[0]) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentsError("The arguments are not one JSON object.") from error


def checked(operation: ToolOperation, given: Arguments) -> Arguments:
    """A value of the wrong type is taken where it can mean only one thing, such as "7" for 7."""
    known = operation.parameters
    for name in [] if operation.is_open else sorted(given.keys() - known.keys()):
        nearest = listed(get_close_matches(name, known, 5, 0)) or "none"
        raise InvalidArgumentsError(f"{operation.name} has no argument `{name}`. It takes: {nearest}.")
    nulls = {name: None for name, value in given.items() if value is None}
    arguments = {name: _coerced(value, known.get(name, {})) for name, value in given.items() if name not in nulls}
    cleared = nulls if operation.may_write else {}  # in a write, null may well mean "clear this"
    for name in (name for name in cleared if not known.get(name, {}).get("nullable") and name in known):
        raise InvalidArgumentsError(f"`{name}` of {operation.name} cannot be null. Give a value, or leave it out.")
    validator: Any = Draft202012Validator(
        {"properties": known, "required": [name for name in operation.required if name not in cleared]}
    )
    for error in validator.iter_errors(arguments):
        place = f"`{'.'.join(map(str, error.absolute_path))}` of " if error.absolute_path else ""
        raise InvalidArgumentsError(f"In {place}{operation.name}: {first_line(error.message, 300)}.")
    return arguments | cleared


def _coerced(value: Any, schema: Schema) -> Any:
    kind = schema.get("type")
    if isinstance(value, str) and kind in ("integer", "number", "boolean", "array", "object"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value.lower() if kind == "boolean" else value)
    if kind == "array":
        items = list_at([value], 0) if isinstance(value, list) else [value]
        return [_coerced(item, schema.get("items", {})) for item in items]
    if type(value) is float and value.is_integer():
        value = int(value)
    if kind == "string" and type(value) is int:
        value = str(value)
    if fields := as_map(value):
        return {name: _coerced(item, schema.get("properties", {}).get(name, {})) for name, item in fields.items()}
    alike = [
        option for option in schema.get("enum", ()) if isinstance(value, str) and str(option).lower() == value.lower()
    ]
    return alike[0] if len(alike) == 1 else value
