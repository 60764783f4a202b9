"""A Jupyter notebook as its cells, each under a `# %%` line."""

import json
import re
from itertools import count, product
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from residents.episode.objects import digest_of
from residents.workspace import rawjson
from residents.workspace.carry import carry_edit
from residents.workspace.diffs import differences
from residents.workspace.text import show

EMPTY = json.dumps({"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"
_KINDS = ("code", "markdown", "raw")
_MARKER = re.compile(r"^# %%(?: \[(code|markdown|raw)\])?[ \t]*$\n?", re.MULTILINE)
# A line of a cell that reads like a marker is shown with one more `#`.
_LOOKALIKE = r"(?=#+ %%(?: \[(?:code|markdown|raw)\])?[ \t]*$)"
_MINOR_WITH_IDS = 5


class Cell(NamedTuple):
    kind: str
    source: str


class Notebook:
    def __init__(self, raw: str, fields: dict[str, Any]) -> None:
        self._raw = raw
        self._sources = ["".join(cell["source"]) for cell in fields["cells"]]
        self._cells = [Cell(c["cell_type"], show(s)) for c, s in zip(fields["cells"], self._sources, strict=True)]
        self._has_ids = fields.get("nbformat_minor", 0) >= _MINOR_WITH_IDS
        self._escapes = raw.isascii() and bool(re.search(r"\\u(?!00[0-7])", raw))
        self._span = rawjson.member(raw, "cells")
        self._margin = rawjson.margin(raw, self._span.start)
        self._step = self._margin.lstrip("\r\n")

    @staticmethod
    def parse(raw: str) -> "Notebook | None":
        """None for what is no valid notebook, such as one with a merge conflict: that is edited as plain text."""
        try:
            notebook = Notebook(raw, json.loads(raw))
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
        is_valid = notebook._span.of(raw).startswith("[") and all(cell.kind in _KINDS for cell in notebook._cells)
        return notebook if is_valid else None

    @property
    def text(self) -> str:
        return "".join(map(_shown, self._cells))

    def edited(self, text: str) -> str:
        """The JSON with these cells. A cell that stays, moves or is edited keeps its outputs, id and metadata."""
        array = self._span.of(self._raw)
        stored = [span.of(array) for span in rawjson.items(array)]
        cells = _cells_in(text)
        origins = _origins(list(map(_trimmed, self._cells)), list(map(_trimmed, cells)))
        values: list[str] = []
        for index, cell in enumerate(cells):
            origin = origins.get(index)
            if origin is None:
                values.append(self._new_cell(_trimmed(cell), index))
            elif _trimmed(cell) == _trimmed(self._cells[origin]):
                values.append(stored[origin])
            else:
                values.append(self._with_source(stored[origin], carry_edit(self._sources[origin], cell.source)))
        if values == stored:
            return self._raw
        return self._span.replaced(self._raw, rawjson.refilled(array, values, self._margin, self._step))

    def _with_source(self, cell: str, source: str) -> str:
        span = rawjson.member(cell, "source")
        old = span.of(cell)
        if old.startswith('"'):
            return span.replaced(cell, self._dumped(source))
        spelt = {json.loads(item.of(old)): item.of(old) for item in rawjson.items(old)}
        lines = [spelt.get(line) or self._dumped(line) for line in _lines(source)]
        return span.replaced(cell, rawjson.refilled(old, lines, rawjson.margin(cell, span.start), self._step))

    def _new_cell(self, cell: Cell, index: int) -> str:
        fields: dict[str, Any] = {"cell_type": cell.kind, "metadata": {}, "source": _lines(cell.source)}
        if cell.kind == "code":
            fields |= {"execution_count": None, "outputs": []}
        if self._has_ids:
            # Not random, so that the same edit gives the same draft.
            ids = (digest_of(repr((cell, index, attempt)).encode())[:8] for attempt in count())
            fields["id"] = next(id_ for id_ in ids if id_ not in self._raw)
        return self._dumped(fields).replace("\n", self._margin + self._step)

    def _dumped(self, value: Any) -> str:
        indent = self._step if self._margin else None
        dumped = json.dumps(value, ensure_ascii=self._escapes, indent=indent, sort_keys=True)
        return dumped.encode(errors="backslashreplace").decode()


def _shown(cell: Cell) -> str:
    marker = "# %%" if cell.kind == "code" else f"# %% [{cell.kind}]"
    return f"{marker}\n{re.sub(f'(?m)^{_LOOKALIKE}', '#', cell.source)}\n"


def _cells_in(text: str) -> list[Cell]:
    first, *parts = _MARKER.split(text)
    bodies = [("code", first)] * bool(first.strip()) + list(zip(parts[::2], parts[1::2], strict=True))
    return [Cell(kind or "code", re.sub(f"(?m)^#{_LOOKALIKE}", "", body.removesuffix("\n"))) for kind, body in bodies]


def _trimmed(cell: Cell) -> Cell:
    """Blank lines before a marker are layout, not an edit."""
    return Cell(cell.kind, cell.source.rstrip("\n"))


def _lines(source: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def _origins(old: list[Cell], new: list[Cell]) -> dict[int, int]:
    """For each new cell that has one, the old cell that it was: unchanged, moved, or the most similar one there."""
    blocks = [(range(d.start, d.end), range(d.new_start, d.new_end)) for d in differences(old, new)]
    gone, come = {i for olds, _ in blocks for i in olds}, {j for _, news in blocks for j in news}
    origins = dict(zip(sorted(set(range(len(new))) - come), sorted(set(range(len(old))) - gone), strict=True))
    moved = [(i, j) for i, j in product(sorted(gone), sorted(come)) if old[i] == new[j]]
    edited = [(i, j) for block in blocks for i, j in product(*block) if old[i].kind == new[j].kind]
    edited.sort(key=lambda pair: Indel.normalized_distance(old[pair[0]].source, new[pair[1]].source))
    for i, j in moved + edited:
        if i in gone and j not in origins:
            gone.remove(i)
            origins[j] = i
    return origins
