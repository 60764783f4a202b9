"""SEARCH/REPLACE: exactly one match, or no edit."""

import re
from collections.abc import Callable

from rapidfuzz import fuzz, process

from residents.domain.wording import listed
from residents.families.editing.reply import Replacement
from residents.families.editing.residue import refuse_second_divider, without_line_numbers
from residents.families.prompting import fenced
from residents.workspace.document import EditError

_MOST_LINES_QUOTED = 20


def apply_replacement(text: str, block: Replacement) -> str:
    readings = block.readings()
    for search, replacement in readings:
        search, replacement = without_line_numbers(search, text), without_line_numbers(replacement, text)
        if (edited := _replaced(text, search, replacement, block)) is not None:
            if block.divider is None:
                refuse_second_divider(search, replacement, text)
            return edited
    raise EditError("The SEARCH lines are not in your file.", _nearest(text, *readings[-1]))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _replaced(text: str, search: list[str], replacement: list[str], block: Replacement) -> str | None:
    if not any(line.strip() for line in search):
        if text.strip() and block.divider is not None:
            return _inserted(text, replacement, block)
        if text.strip():
            raise EditError("SEARCH is empty, but your file is not.", "Quote the lines next to the place to change.")
        return "".join(f"{line}\n" for line in replacement)
    wanted, made = "\n".join(search), "\n".join(replacement)
    if wanted in made and made != wanted and made in text and text.count(wanted) == made.count(wanted):
        return text  # an addition that is there already, sent again
    lines = text.split("\n")
    if (at := _only_place(lines, search, str, block)) is not None:
        return "\n".join([*lines[:at], *replacement, *lines[at + len(search) :]])
    search, replacement = _without_shared_blank_ends(search, replacement)
    if (at := _only_place(lines, search, lambda line: " ".join(line.split()), block)) is not None:
        found = lines[at : at + len(search)]
        return "\n".join([*lines[:at], *_reindented(replacement, search, found), *lines[at + len(search) :]])
    is_hunk = block.divider is not None  # its lines are whole
    return None if is_hunk else _replaced_within_lines(text, "\n".join(search), "\n".join(replacement))


def _without_shared_blank_ends(search: list[str], replacement: list[str]) -> tuple[list[str], list[str]]:
    search, replacement = list(search), list(replacement)
    for end in (0, -1):
        while not search[end].strip():
            search.pop(end)
            if replacement and not replacement[end].strip():
                replacement.pop(end)
    return search, replacement


def _only_place(lines: list[str], search: list[str], key: Callable[[str], str], block: Replacement) -> int | None:
    have, want = list(map(key, lines)), list(map(key, search))
    places = [at for at, line in enumerate(have) if line == want[0] and have[at : at + len(want)] == want]
    if places[1:] and (anchor := _anchor(lines, block)) is not None:
        places = [at for at in places if at >= anchor][:1] or places
    elif places[1:] and block.line:
        nearest, second = sorted(abs(at + 1 - block.line) for at in places)[:2]
        places = [at for at in places if abs(at + 1 - block.line) == nearest or 3 * nearest >= second]
    _refuse_several([at + 1 for at in places])
    return places[0] if places else None


def _anchor(lines: list[str], block: Replacement) -> int | None:
    found = [at for at, line in enumerate(lines) if block.anchor and line.strip().startswith(block.anchor)]
    return found[0] if len(found) == 1 else None


def _inserted(text: str, added: list[str], hunk: Replacement) -> str:
    """A hunk with no context goes to its line, or below its anchor, or else at the end."""
    lines = text.removesuffix("\n").split("\n")
    anchor = _anchor(lines, hunk)
    if hunk.anchor and anchor is None:
        raise EditError(f"`{hunk.anchor}` does not occur exactly once in your file.", "Give the hunk lines of context.")
    at = hunk.line - 1 if hunk.line else len(lines) if anchor is None else anchor + 1
    return "\n".join([*lines[:at], *added, *lines[at:], ""])


def _replaced_within_lines(text: str, search: str, replacement: str) -> str | None:
    """Part of a line counts only between word edges: `x = 1` is not in `max = 10`."""
    before, after = (r"(?<![\w.])" if re.match(r"\w", search) else ""), (r"(?!\w)" if re.search(r"\w$", search) else "")
    places = [match.start() for match in re.finditer(f"{before}(?={re.escape(search)}{after})", text)]
    _refuse_several([text.count("\n", 0, place) + 1 for place in places[:20]])
    return text[: places[0]] + replacement + text[places[0] + len(search) :] if places else None


def _refuse_several(numbers: list[int]) -> None:
    if len(numbers) > 1:
        cause = f"The SEARCH lines occur more than once, at lines {listed(map(str, numbers))}."
        raise EditError(cause, "Add neighbouring lines until they occur once.")


def _reindented(replacement: list[str], search: list[str], found: list[str]) -> list[str]:
    """Carry the replacement from the indentation that was quoted to the one that the file has."""
    levels = {indent_of(quoted): indent_of(real) for quoted, real in zip(search, found, strict=True) if real.strip()}
    unchanged = dict(zip(search, found, strict=True)) if len(set(search)) == len(search) else {}
    uses_tabs = any("\t" in real for real in levels.values())
    widths = sorted({0, *(len(indent_of(line)) for line in [*search, *replacement] if line.strip())})
    step = min((len(quoted) // len(real) for quoted, real in levels.items() if quoted and "\t" in real), default=0)
    step = step or (widths[1] if len(widths) > 1 else 4)

    def moved(line: str) -> str:
        if line in unchanged or not line.strip():
            return unchanged.get(line, "")
        indent = indent_of(line)
        nearest = min(levels, key=lambda quoted: abs(len(quoted) - len(indent)))
        extra = len(indent) - len(nearest)
        unit, count = ("\t", round(extra / step)) if uses_tabs and "\t" not in indent else (indent[:1] or " ", extra)
        real = levels[nearest]
        return (real + unit * count if count >= 0 else real[: max(len(real) + count, 0)]) + line[len(indent) :]

    return list(map(moved, replacement))


def _nearest(text: str, search: list[str], replacement: list[str]) -> str:
    if any(line.strip() for line in replacement) and "\n".join(replacement) in text:
        return "The REPLACE lines are already there. If nothing else must change, reply with no edit."
    lines = text.split("\n")
    offset, longest = max(enumerate(search), key=lambda pair: len(pair[1].strip()))
    best = process.extractOne(longest.strip(), [line.strip()[:400] for line in lines], scorer=fuzz.ratio)
    start = max((best[2] if best else 0) - offset - 1, 0)
    quoted = [line[:400] for line in lines[start : start + min(len(search) + 2, _MOST_LINES_QUOTED)]]
    return f"Copy them exactly. The nearest lines, from line {start + 1}, are:\n{fenced(chr(10).join(quoted))}"
