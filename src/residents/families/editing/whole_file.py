"""Telling fenced text that is a file's whole new content from text that is only a part of it."""

from rapidfuzz import fuzz, process

from residents.domain.spec import TaskSpec
from residents.domain.wording import mentions
from residents.families.editing.placing import lines_covered
from residents.families.editing.suites import suite_calls, titles_of
from residents.families.editing.unmentioned import with_unmentioned
from residents.syntax.interface import interface_changes
from residents.syntax.outline import Outline, language_of, outline_of

_SAME_LINE_EDITED = 60


def is_whole_file(path: str, old: str, new: str, spec: TaskSpec) -> bool:
    """Whatever `new` leaves out must have been renamed or moved, or be something that the task may remove."""
    before, after = outline_of(path, old), outline_of(path, new)
    only_removes = bool(new.strip()) and set(new.split()) <= set(old.split())
    removable = {*spec.subjects} if only_removes and not spec.is_assumed else set[str]()
    removable |= {subject for operation in spec.operations for subject in operation.subjects}
    may_shrink = only_removes and path in spec.subjects
    # Plain text has no definitions to compare, so a text file that the task is not about must keep every line.
    is_aside = not language_of(path) and bool(spec.subjects) and not spec.is_assumed and path not in spec.subjects
    return (
        _keeps_definitions(path, old, new, removable)
        and (bool(after.imports) or with_unmentioned(path, old, new) == new)
        and _keeps_a_test(path, old, new)
        and _keeps_imports(old, new, before, after)
        and _keeps_lines(_loose_lines(old, before), _loose_lines(new, after), may_shrink=may_shrink)
        and not (is_aside and _fresh_lines(_loose_lines(new, after), _loose_lines(old, before)))
    )


def _keeps_definitions(path: str, old: str, new: str, removable: set[str]) -> bool:
    before, after = ({found.name for found in outline_of(path, text).definitions} for text in (old, new))
    explained = {name for name in before if f"{path}::{name}" in removable}
    if before & after:  # what it now imports has moved
        explained |= {name.alias for statement in outline_of(path, new).imports for name in statement.names}
    if len(before & after) > 1:
        explained |= {change.name for change in interface_changes(path, old, new) if change.kind == "renamed"}
    return all(name in explained or not explained.isdisjoint(name.split(".")) for name in before - after)


def _keeps_a_test(path: str, old: str, new: str) -> bool:
    """Tests look much alike, so a new one would pass for an edit of an old one."""
    before, after = (titles_of(suite_calls(path, text)) for text in (old, new))
    return not before or not before.isdisjoint(after)


def _keeps_imports(old: str, new: str, before: Outline, after: Outline) -> bool:
    was, now = _imported_names(before), _imported_names(after)
    dropped = was - now - {definition.name for definition in after.definitions}
    code = "\n".join(line for line in old.split("\n") if not mentions(line, "import"))
    return all(not mentions(new, name) and (bool(was & now) or mentions(code, name)) for name in dropped)


def _imported_names(outline: Outline) -> set[str]:
    return {name.alias for found in outline.imports if found.top_level and found.start for name in found.names}


def _keeps_lines(old: list[str], new: list[str], *, may_shrink: bool) -> bool:
    return (len(new) >= len(old) or may_shrink) and len(_fresh_lines(new, old)) <= len(set(old)) // 3


def _fresh_lines(known: list[str], lines: list[str]) -> set[str]:
    """Those that are not among the known ones, even in an edited form."""
    replaced = list(set(known) - set(lines))
    return {
        line
        for line in set(lines) - set(known)
        if line.strip() and not process.extractOne(line, replaced, scorer=fuzz.ratio, score_cutoff=_SAME_LINE_EDITED)
    }


def _loose_lines(text: str, outline: Outline) -> list[str]:
    placed = lines_covered([*outline.definitions, *outline.imports])
    return [line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip() and number not in placed]
