"""Whether a call's values come from the request, and whether the request's words are all in the call."""

import re
from collections.abc import Iterator
from typing import Any

from residents.domain.wording import mentions
from residents.families.tool.operation import Arguments, ToolOperation
from residents.index.terms import keywords_of, parts_of
from residents.library.ranking import shared_terms

_GROUPING = re.compile(r"(?<=\d),(?=\d{3}\b)")


def is_shown(value: Any, text: str) -> bool:
    """Whether the request holds any part of the value, in any spelling. A boolean always passes."""
    parts = list(_parts(value))
    return not parts or any(_resembles(part, text) for part in parts)


def is_stated(value: Any, text: str) -> bool:
    """Whether it holds all of the value, as it is. A model with nothing to go by may copy the whole request."""
    texts = [part.lower() for part in _parts(value) if isinstance(part, str)]
    numbers = {f"{abs(part):.15g}" for part in _parts(value) if not isinstance(part, str)}
    return (
        all(mentions(text.lower(), part) for part in texts if part)
        and text.strip(" .\n").lower() not in (part.strip(" .") for part in texts)
        and numbers <= {f"{float(found):.15g}" for found in re.findall(r"\d+(?:\.\d+)?", _GROUPING.sub("", text))}
    )


def words_left_out(operation: ToolOperation, arguments: Arguments, text: str, tool: str) -> list[str]:
    """Of a deletion, which without them may take too much. The request's first word may be any verb."""
    if operation.route.get("method") != "DELETE" and {"delete", "remove"}.isdisjoint(parts_of(operation.name)):
        return []
    call = f"{tool} {operation.call(arguments)} {operation.description} {operation.route.get('path', '')}"
    return [word for word in keywords_of(text.partition(" ")[2]) if not shared_terms(word, call)]


def _parts(value: Any) -> Iterator[str | float]:
    if isinstance(value, list | dict):
        inner: list[Any] = [*(value.values() if isinstance(value, dict) else value)]  # pyright: ignore[reportUnknownMemberType]
        yield from (part for item in inner for part in _parts(item))
    elif value is not None and not isinstance(value, bool):
        yield value


def _resembles(part: str | float, text: str) -> bool:
    if isinstance(part, str):
        return bool(shared_terms(part, text)) or part.lower() in text.lower()
    return _digits(f"{part:.15g}") in map(_digits, re.findall(r"\d+(?:[.,]\d+)*", text))


def _digits(number: str) -> str:
    """Those that stay when "5%" becomes 0.05, or "1.2M" 1200000."""
    return re.sub(r"\D", "", number).strip("0")
