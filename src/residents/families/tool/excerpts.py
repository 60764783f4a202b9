"""The part of a tool's reply that fits a prompt."""

import json
from collections.abc import Iterator
from typing import Any

from residents.domain.wording import counted
from residents.families.tool.operation import ToolResult, as_map
from residents.families.tool.paging import rows_of
from residents.library.ranking import Ranking
from residents.models.backends.wire import list_at

_LINE_CHARACTERS = 400
_MOST_LINES = 50_000
_DEPTH = 8


def excerpt(result: ToolResult, about: str, room: int) -> str:
    """A long reply is cut down to the lines that bear on `about`, and says so."""
    key, rows = rows_of(result.data)
    remarks = [*([f"{counted(len(rows), 'item')}{f' in {key}' if key else ''}."] * (key is not None)), *result.remarks]
    whole = result.text.strip() if result.data is None else _compact(result.data)
    if len(whole) > room:
        lines = list(_pieces(whole) if result.data is None else _lines(result.data, "", _DEPTH))
        searched = dict(enumerate(lines[:_MOST_LINES]))
        scores, exact = Ranking(searched).scores(about), {word for word in about.split() if any(map(str.isdigit, word))}
        exact = {word.strip(".,?!:;'\"`()#") for word in exact}
        kept: list[int] = []
        for at in sorted(scores, key=lambda at: -scores[at] - sum(word in lines[at] for word in exact)):
            if (room := room - len(lines[at]) - 1) < 0 and kept:
                break
            kept.append(at)
        remarks.append(f"The reply is too long to show: these are {len(kept):,} of its {len(lines):,} lines.")
        whole = "\n".join(lines[at] for at in sorted(kept))
    return "\n".join([whole or "(no output)", *(f"[{remark}]" for remark in remarks)])


def _lines(value: Any, path: str, depth: int) -> Iterator[str]:
    parts = {f"{path}.{key}".lstrip("."): item for key, item in as_map(value).items()}
    parts = parts or {f"{path}[{at}]": item for at, item in enumerate(list_at([value], 0))}
    text = value if isinstance(value, str) else "" if parts and not path else _compact(value)
    if parts and depth and (not path or len(text) > _LINE_CHARACTERS):
        for name, item in parts.items():
            yield from _lines(item, name, depth - 1)
    else:
        yield from (f"{path}: {piece}" for piece in _pieces(text))


def _pieces(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        yield from (line[at : at + _LINE_CHARACTERS] for at in range(0, len(line), _LINE_CHARACTERS))


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
