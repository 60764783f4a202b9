"""Following a list over its pages, by whichever convention the tool has."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any

from residents.domain.wording import counted, first_line
from residents.families.tool.operation import Arguments, ToolOperation, ToolResult, as_map
from residents.models.backends.wire import list_at

MOST_PAGES = 50
_MOST_CHARACTERS = 5_000_000
# Names are compared in lower case, without punctuation.
_CURSOR = re.compile(r"(start|next|page)?cursor|(next)?pagetoken|nexttoken|continuation(token)?|marker|after")
_NEXT_CURSOR = re.compile(r"(next|end)cursor|nextpagetoken|nexttoken|continuation(token)?|nextmarker|cursor|after|next")
_LAST_ROW = re.compile(r"startingafter|sinceid|afterid")
_PAGE, _OFFSET = re.compile(r"page(number|no)?"), re.compile(r"offset|skip|start(at|index)")
_SIZE = re.compile(r"limit|perpage|(page)?size|max(results|count|items)|count|top")
_HAS_MORE = re.compile(r"has(more|next(page)?)|more")
_TOTAL = re.compile(r"total(count|items|results|elements)?")
_NEXT_URL = re.compile(r"(odata)?next(url|link|page(url)?|href)?")

Fetch = Callable[[Arguments, str], Awaitable[ToolResult]]


def is_position(name: str) -> bool:
    return any(pattern.fullmatch(_plain(name)) for pattern in (_CURSOR, _LAST_ROW, _PAGE, _OFFSET))


def rows_of(data: Any) -> tuple[str | None, list[Any]]:
    """The list that a reply is about, with its key: "" where it is the whole reply, None where there is none."""
    if isinstance(data, list):
        return "", list_at([data], 0)
    lists = {key: list_at(data, key) for key, value in as_map(data).items() if isinstance(value, list)}
    key = max(lists, key=lambda key: (all(isinstance(row, dict) for row in lists[key]), len(lists[key])), default=None)
    return key, lists.get(key or "", [])


def next_url_in(data: Any) -> str:
    found = (as_map(value).get("href", value) for name, value in _fields(data) if _NEXT_URL.fullmatch(name))
    return next(
        (url for url in found if isinstance(url, str) and url.startswith(("http://", "https://", "/", "?"))), ""
    )


async def all_pages(operation: ToolOperation, arguments: Arguments, fetch: Fetch) -> ToolResult:
    """Joins all pages of a list, unless the arguments name a position or a size."""
    first = latest = await fetch(arguments, "")
    key, rows = rows_of(first.data)
    if first.is_error or not rows:
        return first
    chosen = [
        name for name in arguments.keys() - operation.required if is_position(name) or _SIZE.fullmatch(_plain(name))
    ]
    rows, size, remark, sent = list(rows), len(first.text), "", arguments
    pages, seen = [first.data], [rows_of(first.data)[1]]
    while step := _next(operation, sent, latest, rows):
        if chosen:
            return replace(first, remarks=(f"There may be more. All pages are read without `{min(chosen)}`.",))
        if len(pages) >= MOST_PAGES or size > _MOST_CHARACTERS:
            remark = f"This is not all: only the first {counted(len(pages), 'page')} were read."
            break
        is_probe, sent, latest = sent is arguments, step[0], await fetch(*step)
        more = list_at(latest.data, key) if key else rows_of(latest.data)[1]
        if latest.is_error:
            remark = f"This may not be all: page {len(pages) + 1} failed with {first_line(latest.text)}"
        elif more in seen and is_probe and sent is not arguments:
            continue  # pages count from 1 here, so that was the first again
        if latest.is_error or not more or more in seen:
            break
        rows, size = rows + more, size + len(latest.text)
        pages, seen = [*pages, latest.data], [*seen, more]
    if not remark and _says_there_is_more(pages[-1], len(rows)):
        remark = "This is not all: the reply says that there is more, and no way to it is known."
    data = {**as_map(pages[-1]), key: rows} if key else rows
    return ToolResult(json.dumps(data, ensure_ascii=False), data, remarks=(remark,) if remark else ())


def _next(
    operation: ToolOperation, sent: Arguments, latest: ToolResult, rows: list[Any]
) -> tuple[Arguments, str] | None:
    def parameter(pattern: re.Pattern[str]) -> str:
        return next((name for name in operation.parameters if pattern.fullmatch(_plain(name))), "")

    if latest.next_url:
        return sent, latest.next_url
    if _says_there_is_more(latest.data, len(rows)) is False:
        return None
    cursors = (
        value for key, value in _fields(latest.data) if _NEXT_CURSOR.fullmatch(key) and type(value) in (str, int)
    )
    page, offset, newest = parameter(_PAGE), parameter(_OFFSET), len(rows_of(latest.data)[1])
    at = {name: sent.get(name, operation.parameters[name].get("default", 0)) for name in (page, offset) if name}
    steps: Arguments = {
        parameter(_CURSOR): next((cursor for cursor in cursors if cursor), None),
        parameter(_LAST_ROW): as_map(rows[-1]).get("id"),
        page: at[page] + 1 if type(at.get(page)) is int else None,
        offset: at[offset] + newest if type(at.get(offset)) is int else None,
    }
    return next((({**sent, name: value}, "") for name, value in steps.items() if name and value is not None), None)


def _says_there_is_more(data: Any, had: int) -> bool | None:
    """None if the reply does not say. A `total` beside an `id` is ignored, as it may be an order's total."""
    fields = [] if "id" in as_map(data) else list(_fields(data))
    flags = (value for name, value in fields if _HAS_MORE.fullmatch(name) and type(value) is bool)
    totals = (value > had for name, value in fields if _TOTAL.fullmatch(name) and type(value) is int)
    return next(flags, next(totals, None))


def _fields(data: Any, depth: int = 2) -> Iterator[tuple[str, Any]]:
    """The fields round the list in a reply, the outer ones first."""
    fields = as_map(data)
    yield from ((_plain(name), value) for name, value in fields.items())
    for value in fields.values() if depth else ():
        yield from _fields(value, depth - 1)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())
