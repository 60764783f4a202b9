import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.families.tool.arguments import InvalidArgumentsError, checked
from residents.families.tool.connectors.openapi_document import operations_in, server_of
from residents.families.tool.operation import ToolOperation, ToolResult
from residents.families.tool.paging import MOST_PAGES, all_pages, rows_of
from residents.families.tool.schemas import Simplifier, signature

ROWS = [{"id": number} for number in range(7)]
KEYS = ["type", "properties", "items", "allOf", "anyOf", "$ref", "enum", "required", "default", "minimum", "a"]
LEAVES = st.sampled_from(["string", "object", "array", "null", "#", "#/properties/a", "a", 1, 2.5, True, None])
SCHEMAS = st.recursive(
    LEAVES, lambda of: st.lists(of, max_size=2) | st.dictionaries(st.sampled_from(KEYS), of), max_leaves=12
)


def listing(parameter):
    return ToolOperation("list", "", {parameter: {}, "limit": {}}, may_write=False)


async def gathered(parameter, serve, arguments=None):
    async def fetch(given, _):
        return ToolResult(json.dumps(data := serve(given.get(parameter))), data)

    return await all_pages(listing(parameter), arguments or {}, fetch)


@pytest.mark.parametrize(
    ("parameter", "serve"),
    [
        ("page", lambda page: ROWS[((page or 1) - 1) * 3 :][:3]),
        ("page", lambda page: ROWS[(page or 0) * 3 :][:3]),
        ("startAt", lambda at: {"issues": ROWS[at or 0 :][:3], "total": 7}),
        ("starting_after", lambda last: {"data": ROWS[last + 1 if last else 0 :][:4], "has_more": not last}),
        ("offset", lambda at: {"items": ROWS[at or 0 :][:3], "total": 7}),
        ("pageToken", lambda at: {"rows": ROWS[at or 0 :][:4], "meta": {"nextPageToken": None if at else 4}}),
        ("page", lambda _: ROWS),  # it ignores the parameter
    ],
)
async def test_each_way_of_paging_gives_each_row_once(parameter, serve):
    result = await gathered(parameter, serve)
    assert (rows_of(result.data)[1], result.remarks) == (ROWS, ())


async def test_a_list_that_is_not_whole_says_so():
    endless = await gathered("page", lambda page: [{"id": page}])
    assert (len(endless.data), "not all" in endless.remarks[0]) == (MOST_PAGES, True)
    assert "no way to it" in (await gathered("odd", lambda _: {"data": ROWS, "has_more": True})).remarks[0]
    limited = await gathered("page", lambda page: [{"id": page}], {"limit": 1})
    assert (len(limited.data), "may be more" in limited.remarks[0]) == (1, True)


@given(SCHEMAS, SCHEMAS)
def test_any_schema_can_be_shown_and_checked_against(schema, value):
    operation = ToolOperation("any", "", {"a": Simplifier(schema).plain(schema)}, ("a",))
    assert signature(operation).startswith("any\n  a (")
    try:
        assert checked(operation, {"a": value}).keys() == {"a"}
    except InvalidArgumentsError as error:
        assert "any" in error.cause


def test_values_that_can_mean_one_thing_are_taken():
    types = {"n": {"type": "integer"}, "on": {"type": "boolean"}, "all": {"type": "array", "items": {"type": "string"}}}
    operation = ToolOperation("set", "", types)
    assert checked(operation, {"n": "7", "on": "True", "all": 5}) == {"n": 7, "on": True, "all": ["5"]}
    with pytest.raises(InvalidArgumentsError, match="has no argument `of`"):
        checked(operation, {"of": 1})


def test_null_clears_a_field_that_can_be_cleared():
    schema = {"properties": {"owner": {"type": "string", "nullable": True}, "title": {"type": "string"}}}
    operation = ToolOperation("update", "", Simplifier(schema).plain(schema)["properties"])
    assert checked(operation, {"owner": None}) == {"owner": None}
    with pytest.raises(InvalidArgumentsError, match="cannot be null"):
        checked(operation, {"title": None})


def test_swagger_with_a_body_that_refers_to_itself():
    node = {
        "properties": {"id": {"readOnly": True}, "child": {"$ref": "#/definitions/Node"}, "far": {"$ref": "x.json"}}
    }
    body = {"in": "body", "name": "node", "schema": {"$ref": "#/definitions/Node"}}
    document = {
        "host": "h",
        "basePath": "/v1",
        "definitions": {"Node": node},
        "paths": {"/n/{key}": {"put": {"parameters": [body]}}},
    }
    (operation,) = operations_in(document)
    assert (operation.name, operation.may_write, operation.required) == ("put_n_key", True, ("key",))
    assert operation.route["places"] == {"key": "path", "child": "body", "far": "body"}
    assert server_of(document, "http://docs/api.json") == "http://h/v1"
