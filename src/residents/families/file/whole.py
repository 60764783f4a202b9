"""Telling fenced text that is a file's whole new content from text that is only a part of it."""

import re

from rapidfuzz import fuzz, process

from residents.domain.requests import removals_in, renames_in
from residents.domain.wording import mentions
from residents.syntax.interface import interface_changes
from residents.syntax.outline import Outline, outline_of

_SAME_LINE_EDITED = 60
_REMOVING = re.compile(r"\b(?:remove|delete|drop|shorten|trim)\b", re.IGNORECASE)


def is_whole_file(path: str, old: str, new: str, orders: str) -> bool:
    """Whatever `new` leaves out must be explained by the resident's `orders`, or have a successor in it."""
    before, after = outline_of(path, old), outline_of(path, new)
    return (
        _keeps_definitions(path, old, new, orders)
        and _keeps_imports(old, new, before, after)
        and _keeps_lines(_loose_lines(old, before), _loose_lines(new, after), orders)
    )


def _keeps_definitions(path: str, old: str, new: str, orders: str) -> bool:
    before, after = ({one.name for one in outline_of(path, text).definitions} for text in (old, new))
    moved_out = re.findall(r"\b(?:[Mm]ove|[Ee]xtract) (?:the )?(?:function |class )?`?(\w+)", orders)
    explained = {*removals_in(orders), *moved_out, *(was for was, now in renames_in(orders).items() if now in new)}
    if len(before & after) > 1:
        explained |= {change.name for change in interface_changes(path, old, new) if change.kind == "renamed"}
    return all(name in explained or not explained.isdisjoint(name.split(".")) for name in before - after)


def _keeps_imports(old: str, new: str, before: Outline, after: Outline) -> bool:
    was, now = (
        {name.alias for one in side.imports if one.top_level and one.start for name in one.names}
        for side in (before, after)
    )
    dropped = was - now - {one.name for one in after.definitions}
    code = "\n".join(line for line in old.split("\n") if not mentions(line, "import"))
    return all(not mentions(new, name) and (bool(was & now) or mentions(code, name)) for name in dropped)


def _keeps_lines(old: list[str], new: list[str], orders: str) -> bool:
    lost, fresh = set(old) - set(new), list(set(new) - set(old))
    lost = {
        line for line in lost if not process.extractOne(line, fresh, scorer=fuzz.ratio, score_cutoff=_SAME_LINE_EDITED)
    }
    if len(new) < len(old) and not _REMOVING.search(orders):
        return False
    return len(lost) <= len(set(old)) // 3


def _loose_lines(text: str, outline: Outline) -> list[str]:
    placed = {number for one in [*outline.definitions, *outline.imports] for number in range(one.start, one.end + 1)}
    return [line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip() and number not in placed]
