"""A value as data that another process can compare, and as text for the user."""
# pyright: basic

from __future__ import annotations

import io
import math
import re
from collections import deque
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from types import ModuleType, SimpleNamespace
from typing import Any

from .inputs import Recipe
from .pickling import fields, is_standard, lineage

MOST_PARTS = 20_000
MOST_DEPTH = 30
_ADDRESS = re.compile(r"(?:<[\w.]*\.(?=\w+ object at))|(?: at 0x[0-9a-f]+)")


class TooLargeError(Exception):
    pass


class Snapshot:
    def __init__(self, sentinels: dict[int, Any], renamed: Any, opaque: set[str], *, is_ordered: bool) -> None:
        """The order of a dict counts only where the code `is_ordered`: it sorts something."""
        self.sentinels, self.renamed, self.opaque, self.is_ordered = sentinels, renamed, opaque, is_ordered
        self.path: list[int] = []
        self.parts = 0

    def __call__(self, value: Any) -> dict[str, Any]:
        self.path, self.parts = [], 0
        data, text = self._take(value)
        return {"data": data, "text": text[:4000].encode("utf-8", "replace").decode()}

    def _take(self, value: Any) -> tuple[Any, str]:
        kind = lineage(value)[0]
        self.parts += 1
        if (kind is int and abs(value) < 2**63) or (kind is float and math.isfinite(value)):
            return value, repr(value)
        if kind in (str, bytes, bool, int, float, type(None)):
            text = hex(value) if kind is int and value.bit_length() > 4000 else _ADDRESS.sub("", repr(value))
            return text, text
        if self.parts > MOST_PARTS:
            raise TooLargeError
        if id(value) in self.path or len(self.path) > MOST_DEPTH:
            return "…", "…"
        self.path.append(id(value))
        found = self._named(value) or self._container(value) or self._object(value)
        self.path.pop()
        return found

    def _named(self, value: Any) -> tuple[Any, str] | None:
        kinds = lineage(value)
        if Enum in kinds:
            text = f"{kinds[0].__name__}.{value.name}"
        elif type in kinds or ModuleType in kinds:
            text = value.__name__.rpartition(".")[2]
        elif id(value) in self.sentinels and fields(value):
            text = _ADDRESS.sub("", repr(value))
        elif kinds[0] is Recipe:
            calls = [(value.kind.__name__, value.arguments), *value.steps]
            text = ".".join(f"{name}({self._listed(given)})" for name, given in calls)
        elif any("__call__" in vars(kind) for kind in kinds) and is_standard(kinds[0]):
            return "function", getattr(value, "__name__", "function")
        elif kinds[0] is Decimal:
            return str(value.normalize()), repr(value)
        elif kinds[0] in (io.StringIO, io.BytesIO) and not value.closed:
            text = f"{kinds[0].__name__}({value.getvalue()!r})"
        else:
            return None
        return text, text

    def _container(self, value: Any) -> tuple[Any, str] | None:
        kinds = lineage(value)
        if dict in kinds or (is_standard(kinds[0]) and isinstance(value, Mapping)):
            pairs = [(self._take(key), self._take(item)) for key, item in list(value.items())]
            data = [
                [key[0], item[0]] for key, item in (pairs if self.is_ordered else sorted(pairs, key=lambda p: p[0][1]))
            ]
            return ["dict", data], "{" + ", ".join(f"{key[1]}: {item[1]}" for key, item in pairs) + "}"
        for base, ends in ((list, "[]"), (deque, "[]"), (tuple, "()"), (set, "{}"), (frozenset, "{}")):
            if base in kinds:
                items = [self._take(item) for item in list(base.__iter__(value))]
                items = sorted(items, key=lambda item: item[1]) if ends == "{}" else items
                text = ends[0] + ", ".join(text for _, text in items) + ends[1]
                return [ends, [data for data, _ in items]], "set()" if text == "{}" else text
        return None

    def _object(self, value: Any) -> tuple[Any, str]:
        kinds = lineage(value)
        name, state = kinds[0].__name__, fields(value)
        if BaseException in kinds:
            return name, name
        if is_standard(kinds[0]) and kinds[0] is not SimpleNamespace:
            text = _ADDRESS.sub("", repr(value.tolist() if hasattr(value, "tolist") else value))
            return text, text
        for kind in kinds:
            state = {self.renamed.get(kind.__name__, {}).get(key, key): field for key, field in state.items()}
            if kind.__name__ in self.opaque:
                state = {key: field for key, field in state.items() if key[0] != "_"}
            if kind in (str, bytes, int, float):
                state["value"] = kind.__getnewargs__(value)[0]
        taken = {key: self._take(field) for key, field in state.items()}
        text = ", ".join(f"{key}={text}" for key, (_, text) in taken.items())
        return [name.lstrip("_"), {key: data for key, (data, _) in taken.items()}], f"{name}({text})"

    def _listed(self, arguments: dict[str, Any]) -> str:
        return ", ".join(f"{name}={self._take(value)[1]}" for name, value in arguments.items())
