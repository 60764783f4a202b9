"""Following a list over its pages, by whichever convention the tool has."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any

from residents.domain.wording import counted, first_line
from residents.families.tool.operation import Arguments, Operation, Result, as_map
from residents.models.backends.wire import list_at

MOST_PAGES = 50
_MOST_CHARACTERS = 5_000_000
# Names are compared in lower case, without punctuation.
_CURSOR = re.compile(r"(start|next|page)?cursor|(next)?pagetoken|nexttoken|continuation(token)?|marker|after")
_NEXT_CURSOR = re.compile(r"(next|end)cursor|nextpagetoken|nexttoken|continuation(token)?|nextmarker|cursor|after|next")
_PAGE, _OFFSET = re.compile(r"page(number|no)?"), re.compile(r"offset|skip")
_SIZE = re.compile(r"limit|perpage|(page)?size|max(results|count|items)|count|top")
_HAS_MORE = re.compile(r"has(more|next(page)?)|more")
_TOTAL = re.compile(r"total(count|items|results|elements)?")
_NEXT_URL = re.compile(r"(odata)?next(url|link|page(url)?|href)?")

Fetch = Callable[[Arguments, str], Awaitable[Result]]


def is_position(name: str) -> bool:
    return any(pattern.fullmatch(_plain(name)) for pattern in (_CURSOR, _PAGE, _OFFSET))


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


async def all_pages(operation: Operation, arguments: Arguments, fetch: Fetch) -> Result:
    """A caller that names a position or a size wants just that page."""
    first = latest = await fetch(arguments, "")
    key, rows = rows_of(first.data)
    if first.is_error or not rows:
        return first
    chosen = [
        name for name in arguments.keys() - operation.required if is_position(name) or _SIZE.fullmatch(_plain(name))
    ]
    rows, pages, size, remark = list(rows), [first.data], len(first.text), ""
    while step := _next(operation, arguments, latest, len(rows), len(pages)):
        if chosen:
            return replace(first, remarks=(f"There may be more. All pages are read without `{min(chosen)}`.",))
        if len(pages) >= MOST_PAGES or size > _MOST_CHARACTERS:
            remark = f"This is not all: only the first {counted(len(pages), 'page')} were read."
            break
        latest = await fetch(*step)
        if latest.is_error:
            remark = f"This may not be all: page {len(pages) + 1} failed with {first_line(latest.text)}"
        more = list_at(latest.data, key) if key else rows_of(latest.data)[1]
        if latest.is_error or not more or any(more == rows_of(page)[1] for page in pages):
            break
        rows, pages, size = rows + more, [*pages, latest.data], size + len(latest.text)
    data = {**as_map(pages[-1]), key: rows} if key else rows
    return Result(json.dumps(data, ensure_ascii=False), data, remarks=(remark,) if remark else ())


def _next(
    operation: Operation, arguments: Arguments, latest: Result, had: int, pages: int
) -> tuple[Arguments, str] | None:
    def parameter(pattern: re.Pattern[str]) -> str:
        return next((name for name in operation.parameters if pattern.fullmatch(_plain(name))), "")

    def told(pattern: re.Pattern[str]) -> Any:
        return next((value for name, value in _fields(latest.data) if pattern.fullmatch(name)), None)

    if latest.next_url:
        return arguments, latest.next_url
    if told(_HAS_MORE) is False or (type(total := told(_TOTAL)) is int and total <= had):
        return None
    if name := parameter(_CURSOR):
        cursors = (value for key, value in _fields(latest.data) if _NEXT_CURSOR.fullmatch(key))
        if cursor := next((value for value in cursors if value and type(value) in (str, int)), None):
            return {**arguments, name: cursor}, ""
    for name, usual, step in ((parameter(_PAGE), 1, pages), (parameter(_OFFSET), 0, had)):
        start = name and arguments.get(name, operation.parameters[name].get("default", usual))
        if name and type(start) is int:
            return {**arguments, name: start + step}, ""
    return None


def _fields(data: Any, depth: int = 2) -> Iterator[tuple[str, Any]]:
    """Those of the reply's envelope, the outer ones first."""
    fields = as_map(data)
    yield from ((_plain(name), value) for name, value in fields.items())
    for value in fields.values() if depth else ():
        yield from _fields(value, depth - 1)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())
