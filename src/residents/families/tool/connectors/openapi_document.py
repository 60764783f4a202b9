"""The operations of an OpenAPI 3 or Swagger 2 document."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import yaml

from residents.domain.errors import SetupError
from residents.domain.wording import first_line
from residents.families.tool.operation import Schema, ToolOperation, as_map, json_in
from residents.families.tool.schemas import Simplifier, followed
from residents.models.backends.wire import dig, list_at, text_at

_READING, _WRITING = ("get", "head"), ("post", "put", "patch", "delete")
_PLACES = {"path": "path", "query": "query", "header": "header", "formData": "body"}
_HARNESS_HEADERS = ("authorization", "cookie", "host", "content-type", "content-length", "accept")
FORM = "application/x-www-form-urlencoded"


def parsed_document(text: str, name: str) -> dict[str, Any]:
    try:
        document = as_map(json_in(text) or yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = f"{name} is neither JSON nor YAML: {' '.join(str(error).split())[:200]}."
        raise SetupError(cause, "Correct the document, and add it again.") from error
    if "openapi" not in document and "swagger" not in document:
        raise SetupError(f"{name} is not an OpenAPI document.", "It needs a top-level key `openapi` or `swagger`.")
    return document


def server_of(document: dict[str, Any], found_at: str) -> str:
    """Where the document says that its service is. It may be relative, if the document was a file."""
    if host := text_at(document, "host"):
        scheme = text_at(document, "schemes", 0) or found_at.partition(":")[0] or "https"
        return f"{scheme}://{host}{text_at(document, 'basePath')}"
    server = dig(document, "servers", 0)
    url = re.sub(r"\{(\w+)\}", lambda match: str(dig(server, "variables", match[1], "default")), text_at(server, "url"))
    return urljoin(found_at, url or text_at(document, "basePath") or "/")


def key_place(document: dict[str, Any]) -> dict[str, str]:
    """How the service takes a key. Where it does not say, as a bearer token."""
    schemes = as_map(dig(document, "components", "securitySchemes") or document.get("securityDefinitions"))
    preferred = [name for requirement in list_at(document, "security") for name in as_map(requirement)]
    for scheme in (followed(schemes.get(name), document) for name in [*preferred, *schemes][:1]):
        if scheme.get("type") == "apiKey":
            return {"in": text_at(scheme, "in"), "name": text_at(scheme, "name")}
        if "basic" in (scheme.get("type"), text_at(scheme, "scheme").lower()):
            return {"in": "basic"}
    return {"in": "bearer"}


def operations_in(document: dict[str, Any]) -> Iterator[ToolOperation]:
    names: set[str] = set()
    for path, given in as_map(document.get("paths")).items():
        item = followed(given, document) if path.startswith("/") else {}
        for method in [method for method in (*_READING, *_WRITING) if isinstance(item.get(method), dict)]:
            by_route = re.sub(r"\W+", "_", f"{method} {path}").strip("_")
            name = re.sub(r"[^\w.-]+", "_", text_at(item, method, "operationId")) or by_route
            name = name if name not in names else f"{by_route}_{len(names)}"
            names.add(name)
            yield _operation(name, method, path, item, document)


def _operation(name: str, method: str, path: str, item: dict[str, Any], document: dict[str, Any]) -> ToolOperation:
    own, simplifier = as_map(item[method]), Simplifier(document)
    stated = [
        followed(parameter, document) for parameter in (*list_at(item, "parameters"), *list_at(own, "parameters"))
    ]
    parameters: dict[str, Schema] = {key: {"type": "string"} for key in re.findall(r"\{([^{}]+)\}", path)}
    places, required = dict.fromkeys(parameters, "path"), list(parameters)
    own_key = key_place(document).get("name")
    for parameter in stated:
        key, place = text_at(parameter, "name"), _PLACES.get(text_at(parameter, "in"))
        if place and key != own_key and key.lower() not in _HARNESS_HEADERS and places.get(key, place) == place:
            about = first_line(text_at(parameter, "description"), 300)
            described = {"description": about} if "description" in parameter else {}
            parameters[key], places[key] = simplifier.plain(parameter.get("schema", parameter)) | described, place
            required += [key] * (parameter.get("required") is True)
    media, body, is_needed = _body(own, stated, document)
    schema = simplifier.plain(body)
    fields = schema.get("properties", {})
    if fields and fields.keys().isdisjoint(parameters):
        parameters, places = parameters | fields, places | dict.fromkeys(fields, "body")
        required += schema["required"] if is_needed else []
    elif body is not None:
        parameters["body"], places["body"] = schema, "whole"
        required += ["body"] * is_needed
    words = " ".join(dict.fromkeys(text_at(own, key).strip() for key in ("summary", "description"))).strip()
    route = {"method": method.upper(), "path": path, "places": places, "media": media}
    description = f"{words[:1_000]} ({method.upper()} {path})".strip()
    return ToolOperation(name, description, parameters, tuple(dict.fromkeys(required)), method in _WRITING, route=route)


def _body(own: dict[str, Any], stated: list[dict[str, Any]], document: dict[str, Any]) -> tuple[str, Any, bool]:
    """Its media type, its schema, and whether it is required."""
    for parameter in (parameter for parameter in stated if parameter.get("in") == "body"):
        return "application/json", parameter.get("schema", {}), parameter.get("required") is True
    body = followed(own.get("requestBody"), document)
    for media in sorted(as_map(body.get("content")), key=lambda media: ("json" not in media, media != FORM)):
        return media, dig(body, "content", media, "schema") or {}, body.get("required") is True
    return FORM if any(parameter.get("in") == "formData" for parameter in stated) else "application/json", None, False
