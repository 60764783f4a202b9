"""The parts of a file that a small model is asked about, one at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from residents.domain.operation import split_place
from residents.domain.turn import InterfaceChange
from residents.syntax.outline import outline_of

_WHOLE_FILE_LINES = 25
_WINDOW = 3


@dataclass(frozen=True)
class EditSite:
    """A definition, which may not exist yet; a run of lines; or, with neither, new code whose name is not known."""

    name: str = ""
    lines: tuple[int, int] | None = None
    requirements: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what the harness or another resident says of it
    cited: tuple[int, ...] = ()  # the lines that those are about
    callees: tuple[InterfaceChange, ...] = ()  # of what it uses
    must_use: tuple[str, ...] = ()  # new names
    is_subject: bool = False  # the task is about it, so its signature and its results may change
    is_optional: bool = False  # nothing says that it must change, so it may stay as it is
    must_behave_alike: bool = False  # it only follows a change elsewhere, so its old code is the oracle


def covers(places: Iterable[str], path: str, name: str = "") -> bool:
    """One of the places is this definition, or its class or file."""
    return any(
        file == path and (not outer or f"{name}.".startswith(f"{outer}.")) for file, outer in map(split_place, places)
    )


def site_at(path: str, text: str, line: int) -> EditSite:
    """The definition that holds the line, or else the few lines round it."""
    outline, count = outline_of(path, text), text.rstrip("\n").count("\n") + 1
    if holder := outline.at(line):
        return EditSite(holder.name, cited=(line,))
    if not outline.definitions and count <= _WHOLE_FILE_LINES:
        return EditSite(lines=(1, count))
    start = max([line - _WINDOW, 1, *(other.end + 1 for other in outline.definitions if other.end < line)])
    end = min([line + _WINDOW, count, *(other.start - 1 for other in outline.definitions if other.start > line)])
    filled = [number for number in range(start, end + 1) if text.split("\n")[number - 1].strip()] or [line]
    return EditSite(lines=(filled[0], filled[-1]))


def merged(sites: Iterable[EditSite]) -> list[EditSite]:
    """Each place once, with all that there is to say about it."""
    found: dict[object, EditSite] = {}
    for site in sites:
        known = found.setdefault((site.name, site.lines), site)
        found[site.name, site.lines] = replace(
            site,
            requirements=tuple(dict.fromkeys([*known.requirements, *site.requirements])),
            notes=tuple(dict.fromkeys([*known.notes, *site.notes])),
            cited=tuple(dict.fromkeys([*known.cited, *site.cited])),
            must_use=tuple(dict.fromkeys([*known.must_use, *site.must_use])),
            must_behave_alike=known.must_behave_alike or site.must_behave_alike,
            callees=tuple(dict.fromkeys([*known.callees, *site.callees])),
            is_subject=known.is_subject or site.is_subject,
            is_optional=known.is_optional and site.is_optional,
        )
    return list(found.values())


def relocated(site: EditSite, old: str, new: str) -> EditSite:
    """A run of lines is found again after edits above it."""
    if not site.lines or old == new:
        return site
    start, end = site.lines
    wanted, lines = old.split("\n")[start - 1 : end], new.split("\n")
    starts = [at + 1 for at in range(len(lines)) if lines[at : at + len(wanted)] == wanted]
    found = min(starts, key=lambda at: abs(at - start), default=min(start, len(lines)))
    return replace(site, lines=(found, found + end - start))
