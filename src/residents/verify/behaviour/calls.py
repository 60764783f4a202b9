"""What a language's replay is given, what it reports, and which of the reported calls differ.

A language's `prepare(job)` writes a program into `job.folder` and returns the shell command that starts it. The command
runs at the root of the tree, with `RESIDENTS_SIDE` set to `old`, then `new`, then (on the old code, only if something
differed) `again`. It should end within `RESIDENTS_SECONDS`. It appends one `Call` a line to `<side>.jsonl` there.
On `old` it chooses the inputs, leaves them in the folder, and makes each call twice. On `again` it need
only call the functions whose places are in the JSON list `RESIDENTS_PLACES`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import JsonValue

from residents.domain.verdict import Difference
from residents.domain.wording import first_line
from residents.verify.changes import ChangedDefinition
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

MOST_DIFFERENCES = 5
MOST_CHARACTERS = 120

_T = TypeVar("_T")


@dataclass(frozen=True)
class ReplayJob:
    functions: Sequence[ChangedDefinition]  # of one language, most important first
    tree: Tree
    old: Draft
    new: Draft
    recordings: Mapping[str, bytes]  # of every language
    folder: Path


@dataclass(frozen=True)
class ShownValue:
    """`data` is compared: numbers up to rounding, and dicts by the keys that both have. So a map is a list of pairs,
    and only an object's private fields, which may be renamed, make a dict."""

    data: JsonValue = None
    text: str = ""


@dataclass(frozen=True)
class Call:
    place: str  # the new place, on every side
    skipped: str = ""  # why the function cannot be compared; such a line needs nothing else
    number: int = 0  # of the input, the same on every side
    input: str = ""  # `total([1.5, 2])`; read from `old` only, like `origin`
    # fraction: one stands where tests pass whole numbers. alien: the code may never have been meant for it.
    origin: Literal["recorded", "generated", "fraction", "alien"] = "generated"
    result: ShownValue = ShownValue()
    raises: str = ""  # the type of the error
    is_deliberate: bool = False  # the project's own code raised it
    is_stopped: bool = False  # it hung, or ended its process
    effects: Mapping[str, ShownValue] = field(default_factory=dict[str, ShownValue])  # each argument after; `output`

    @property
    def is_informative(self) -> bool:
        return not self.is_stopped and (not self.raises or self.is_deliberate)

    @property
    def ending(self) -> str:
        return "no result" if self.is_stopped else f"raises {self.raises}" if self.raises else self.result.text


def varies(calls: Sequence[Call]) -> bool:
    """Whether the same code gave two results for one input."""
    first: dict[int, Call] = {}
    return any(_contrast(first.setdefault(call.number, call), call) for call in calls if not call.is_stopped)


def differences(pairs: Sequence[tuple[Call, Call]]) -> list[Difference]:
    """Of old and new calls: the simplest of each kind, the sure ones first."""
    found: list[tuple[Difference, object]] = []
    for old, new in pairs:
        contrast = _contrast(old, new)
        is_alien = old.origin == "alien" or (old.origin == "fraction" and not _carries_fraction(old, new))
        if not contrast or old.is_stopped or (is_alien and not old.is_informative):
            continue
        if new.raises and (not old.is_informative or old.origin == "fraction"):
            continue  # it crashed and still does, or it takes whole numbers only
        part, before, after = contrast
        is_sure = not is_alien and (old.is_informative or old.origin == "recorded")
        difference = Difference(old.place, first_line(old.input, 2 * MOST_CHARACTERS), *_apart(before, after), is_sure)
        found.append((difference, (part, old.raises, new.raises, is_sure)))
    found.sort(key=lambda entry: (not entry[0].is_sure, len(entry[0].input)))
    kinds: dict[object, list[Difference]] = {}
    for difference, kind in found:
        alike = kinds.setdefault(kind, [])
        if len(alike) < 2 and all((difference.before, difference.after) != (seen.before, seen.after) for seen in alike):
            alike.append(difference)
    ranked = [(not entry.is_sure, rank, entry) for alike in kinds.values() for rank, entry in enumerate(alike)]
    return [entry for *_, entry in sorted(ranked, key=lambda entry: entry[:2])][:MOST_DIFFERENCES]


def _carries_fraction(old: Call, new: Call) -> bool:
    """Code that hands a fraction on is meant for one. Code that only counts or compares with it may not be."""

    def holds_one(data: JsonValue) -> bool:
        parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
        return (isinstance(data, float) and not data.is_integer()) or any(map(holds_one, parts))

    return holds_one(old.result.data) and not new.is_stopped


def _contrast(old: Call, new: Call) -> tuple[str, str, str] | None:
    """The first part that differs, and its two forms."""
    if (old.raises, old.is_stopped) != (new.raises, new.is_stopped) or not _same(old.result.data, new.result.data):
        return "", old.ending, new.ending
    for name, before, after in _shared(old.effects, new.effects):
        if not _same(before.data, after.data):
            return name, f"{name} = {before.text}", f"{name} = {after.text}"
    return None


def _same(old: JsonValue, new: JsonValue) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_same(before, after) for _, before, after in _shared(old, new))
    if isinstance(old, int | float) and isinstance(new, int | float) and float in (type(old), type(new)):
        return math.isclose(old, new, rel_tol=1e-11, abs_tol=1e-12)
    return old == new


def _shared(old: Mapping[str, _T], new: Mapping[str, _T]) -> Iterator[tuple[str, _T, _T]]:
    return ((name, old[name], new[name]) for name in old if name in new)


def _apart(before: str, after: str) -> tuple[str, str]:
    """Long texts are shown from shortly before their first difference."""
    unequal = (index for index, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    start = next(unequal, min(len(before), len(after))) - MOST_CHARACTERS // 3
    if start > 0 and max(len(before), len(after)) > MOST_CHARACTERS:
        before, after = f"…{before[start:]}", f"…{after[start:]}"
    return first_line(before, MOST_CHARACTERS), first_line(after, MOST_CHARACTERS)
