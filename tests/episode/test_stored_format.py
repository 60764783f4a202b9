"""Released logs must stay readable. Fields are pinned by their place in an event, so classes are free to be renamed."""

import json
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from residents.episode.events import TAGS, Event

RELEASED = json.loads(Path(__file__).with_name("stored_format.json").read_text())


def schemas_in(place, schema, definitions):
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    yield place, schema
    for name, field in schema.get("properties", {}).items():
        yield from schemas_in(f"{place}.{name}", field, definitions)
    held = [schema.get("items"), schema.get("additionalProperties"), schema.get("propertyNames")]
    for inner in [*held, *schema.get("anyOf", ()), *schema.get("prefixItems", ())]:
        if isinstance(inner, dict):
            yield from schemas_in(place, inner, definitions)


def stored_schemas():
    for tag, kind in TAGS.items():
        schema = TypeAdapter(kind).json_schema()
        yield from schemas_in(tag, schema, schema.get("$defs", {}))


def stored_names():
    """The field names or the enum values at each place."""
    names = {}
    for place, schema in stored_schemas():
        constant = [schema["const"]] if "const" in schema else []
        names.setdefault(place, []).extend([*schema.get("properties", ()), *schema.get("enum", constant)])
    return {place: found for place, found in names.items() if found}


def test_every_event_has_one_tag():
    assert set(TAGS.values()) == set(get_args(Event))
    assert len(TAGS) == len(get_args(Event))


def test_no_released_tag_field_or_enum_value_is_gone():
    stored = stored_names()
    gone = [f"{place}: {name}" for place in RELEASED for name in RELEASED[place] if name not in stored.get(place, ())]
    assert gone == []


def test_a_field_that_released_logs_lack_has_a_default():
    required = [(place, name) for place, schema in stored_schemas() for name in schema.get("required", ())]
    assert [f"{place}.{name}" for place, name in required if place in RELEASED and name not in RELEASED[place]] == []
