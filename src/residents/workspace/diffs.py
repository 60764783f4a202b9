"""Where two sequences differ, and merging by it."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# The longest common subsequence takes one bit of memory for each pair of items.
_MOST_PAIRS = 400_000_000


class Hunk(NamedTuple):
    """old[start:end] became new[new_start:new_end]."""

    start: int
    end: int
    new_start: int
    new_end: int


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    head = _common_head(old, new)
    tail = _common_head(old[head:][::-1], new[head:][::-1])
    numbers: dict[Hashable, int] = {}
    a, b = ([numbers.setdefault(item, len(numbers)) for item in side[head : len(side) - tail]] for side in (old, new))
    steps = Indel.opcodes(a, b) if len(a) * len(b) <= _MOST_PAIRS else Levenshtein.opcodes(a, b, score_hint=1)
    found: list[Hunk] = []
    for step in steps:
        if step.tag != "equal":
            here = Hunk(head + step.src_start, head + step.src_end, head + step.dest_start, head + step.dest_end)
            if found and found[-1].end == here.start:
                here = found.pop()._replace(end=here.end, new_end=here.new_end)
            found.append(here)
    return found


def grouped(hunks: Iterable[Hunk], gap: int) -> list[list[Hunk]]:
    """Hunks with at most `gap` unchanged items between them share a group."""
    groups: list[list[Hunk]] = []
    for hunk in hunks:
        if not groups or hunk.start - groups[-1][-1].end > gap:
            groups.append([])
        groups[-1].append(hunk)
    return groups


def merge(base: bytes, one: bytes, other: bytes) -> bytes | None:
    """Both sides' changes to `base`, or None where they overlap or touch."""
    lines = base.splitlines(keepends=True)
    edits: set[tuple[int, int, bytes]] = set()
    for side in (one.splitlines(keepends=True), other.splitlines(keepends=True)):
        edits.update((d.start, d.end, b"".join(side[d.new_start : d.new_end])) for d in differences(lines, side))
    pieces: list[bytes] = []
    position = 0
    for start, end, replacement in sorted(edits):
        if pieces and start <= position:
            return None
        pieces += [*lines[position:start], replacement]
        position = end
    return b"".join(pieces + lines[position:])


def _common_head(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    unequal = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unequal, min(len(old), len(new)))
