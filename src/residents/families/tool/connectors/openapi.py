"""A web service with an OpenAPI document."""

import asyncio
import base64
import json
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

import httpx2

from residents.domain.errors import SetupError
from residents.domain.wording import counted
from residents.episode.events import Noted
from residents.families.specialist import ConnectorContext, Wanted
from residents.families.tool.connectors.openapi_document import (
    FORM,
    key_place,
    operations_in,
    parsed_document,
    server_of,
)
from residents.families.tool.operation import Arguments, ToolListing, ToolOperation, ToolResult, as_map, json_in
from residents.families.tool.paging import next_url_in
from residents.families.web import MOST_BYTES, Fetched, UnsentError, Web, bearer, checked_url, is_url
from residents.library.stored import bytes_in
from residents.library.variables import expanded, keyless
from residents.models.backends.wire import list_at, text_at
from residents.workspace.draft import Draft
from residents.workspace.text import Text

_PASSING = (429, 502, 503, 504)
_RETRIES = 2
_LONGEST_PAUSE = 10
_NEXT_LINK = re.compile(r"""<([^<>]+)>[^,<]*\brel\s*=\s*"?next\b""")


async def survey(wanted: Wanted, connector_context: ConnectorContext) -> ToolListing:
    found_at = keyless(wanted.source, connector_context.secrets) if is_url(wanted.source) else ""
    if found_at:
        text = await _download(found_at, wanted.key, connector_context)
    else:
        text = _read(Path(wanted.source).expanduser())
    document = parsed_document(text, wanted.source)
    url = wanted.base_url or server_of(document, found_at)
    if not is_url(url):
        raise SetupError(
            f"{wanted.source} does not say where its service is.", "Give --base-url, with its http:// or https://."
        )
    url = checked_url(keyless(url, connector_context.secrets)).rstrip("/")
    source = {"url": url, "key": wanted.key, "key_place": key_place(document)}
    items = as_map(document.get("paths")).values()
    if external := sum("$ref" in as_map(item) and not text_at(item, "$ref").startswith("#") for item in items):
        cause = f"The tool leaves out {counted(external, 'path')} that the document defines in other files."
        connector_context.log.record(Noted(f"{cause} Bundle the document into one file, and add that.", "warning"))
    title, about = (text_at(document, "info", key) for key in ("title", "description"))
    return ToolListing(wanted.name or title, about or title, source, list(operations_in(document)), f"at {url}")


class WebService:
    def __init__(self, source: dict[str, Any], connector_context: ConnectorContext) -> None:
        self._url, self._source, self._connector_context = str(source["url"]), source, connector_context
        self._web = Web(self._url, connector_context.timeout)

    async def may_write(self, operation: ToolOperation) -> bool:
        return operation.may_write

    async def call(
        self, operation: ToolOperation, arguments: Arguments, draft: Draft, page_url: str = ""
    ) -> ToolResult:
        given = {place: dict[str, Any]() for place in ("path", "query", "header", "body", "whole")}
        for name, value in arguments.items():
            if value is not None or operation.route["places"][name] not in ("query", "header"):
                given[operation.route["places"][name]][name] = value
        steps = {name: quote(_as_text(value), safe="") for name, value in given["path"].items()}
        headers = {name: _as_text(value) for name, value in given["header"].items()}
        for name in (name for name in steps if steps[name] in ("", ".", "..")):
            return ToolResult(f"`{name}` is part of the path, and cannot be empty or only dots.", is_error=True)
        for name in (name for name, text in headers.items() if not (text.isascii() and text.isprintable())):
            return ToolResult(f"The header `{name}` must be printable ASCII.", is_error=True)
        key_in_headers, key_in_query = self._key()
        headers |= key_in_headers
        if page_url and not self._web.reaches(page_url):
            return ToolResult("its link, which leads to another host.", is_error=True)
        path = re.sub(r"\{([^{}]+)\}", lambda match: steps[match[1]], operation.route["path"])
        query = {} if page_url else {name: _as_query(value) for name, value in given["query"].items()}
        url = str(httpx2.URL(page_url or self._url + path).copy_merge_params({**query, **key_in_query}))
        body = _body(given["whole"].get("body", given["body"]), operation, headers)
        method, is_read = operation.route["method"], not operation.may_write
        fetch = partial(self._web.fetch, url, method, headers=headers, **body)
        fetched = await fetch()
        for _ in range(_RETRIES * is_read):
            if fetched.status in _PASSING:
                pause = fetched.headers.get("retry-after", "")
                await asyncio.sleep(min(int(pause), _LONGEST_PAUSE) if pause.isdecimal() else 1)
                fetched = await fetch()
        return _result(fetched)

    async def aclose(self) -> None:
        await self._web.aclose()

    def _key(self) -> tuple[dict[str, str], dict[str, str]]:
        """The headers and the query parameters that carry the key."""
        secrets, place = self._connector_context.secrets, self._source.get("key_place", {})
        try:
            key = expanded(self._source.get("key", ""), secrets)
        except SetupError as error:
            raise UnsentError(error.cause, error.remedy) from error
        basic = base64.b64encode(key.encode()).decode()
        secrets.learn([basic, quote(key, safe="")])
        forms = {
            "bearer": bearer(key),
            "basic": {"Authorization": f"Basic {basic}"},
            "header": {place.get("name"): key},
            "cookie": {"Cookie": f"{place.get('name')}={key}"},
        }
        where = place.get("in") if key else ""
        return forms.get(where, {}), {place["name"]: key} if where == "query" else {}


def _body(value: Any, operation: ToolOperation, headers: dict[str, str]) -> dict[str, Any]:
    media = operation.route["media"]
    if {"body", "whole"}.isdisjoint(operation.route["places"].values()):
        return {}
    if media in (FORM, "multipart/form-data") and (fields := as_map(value)):
        parts = {name: (None, _as_text(item)) for name, item in fields.items()}
        return {"data": fields} if media == FORM else {"files": parts}
    headers["Content-Type"] = media
    return {"content": json.dumps(value) if "json" in media else _as_text(value)}


def _result(fetched: Fetched) -> ToolResult:
    is_binary = b"\0" in fetched.data[:1_000]
    text = f"{len(fetched.data):,} bytes of {fetched.media_type}" if is_binary else fetched.text[:MOST_BYTES]
    if fetched.status >= 300:
        remedy = " It needs a valid key: add the tool with --api-key-env." * (fetched.status == 401)
        # A redirect is the usual answer to a form that was accepted.
        is_uncertain = fetched.status >= 500 or fetched.status in (302, 303)
        finding = f"HTTP {fetched.status}" * (fetched.status in (404, 410))
        return ToolResult(
            f"HTTP {fetched.status}.{remedy} {' '.join(text[:2_000].split())}", None, True, is_uncertain, finding
        )
    data, headers = json_in(text), fetched.headers
    link = [*_NEXT_LINK.findall(headers.get("link", "")), headers.get("next-page") or next_url_in(data)][0]
    remarks = (f"The reply was cut at {MOST_BYTES >> 20} MB.",) * fetched.is_cut
    return ToolResult(
        text or f"HTTP {fetched.status}", data, next_url=link and urljoin(fetched.url, link), remarks=remarks
    )


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_query(value: Any) -> str | list[str]:
    """An empty list is sent too: left out, a filter that matches nothing would match everything."""
    return list(map(_as_text, list_at([value], 0))) or _as_text(value)


def _read(path: Path) -> str:
    if (data := bytes_in(path.resolve())) is None:
        raise SetupError(f"There is no file {path}.", "Name an OpenAPI document, or its address.")
    return Text.decode(path.name, data).shown


async def _download(url: str, key: str, connector_context: ConnectorContext) -> str:
    web = Web(url, connector_context.timeout)
    try:
        fetched = await web.fetch(url)
        if fetched.status in (401, 403) and key:
            fetched = await web.fetch(url, headers=bearer(expanded(key, connector_context.secrets)))
    finally:
        await web.aclose()
    if fetched.status != 200 or fetched.is_cut:
        fault = "is too large" if fetched.is_cut else f"answered with HTTP status {fetched.status}"
        raise SetupError(
            f"{url} {fault}.", "Check the address and --api-key-env, or download the document and add the file."
        )
    return fetched.text
