"""A draft in the parts that a person can take or leave: hunks of text, and whole files where there are none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from residents.workspace.diffs import Hunk, differences, grouped
from residents.workspace.draft import Change, Draft

_LARGEST_GAP = 2  # edits with at most this many unchanged lines between them are one part


@dataclass(frozen=True)
class Part:
    path: str
    alone: Draft  # this part, and no other
    hunks: tuple[Hunk, ...] = ()  # none for a whole file


def parts_of(draft: Draft) -> list[Part]:
    parts: list[Part] = []
    for path in (path for path in draft.paths if path not in draft.moves or draft.changes[path].after):
        change = draft.changes[path]
        groups = grouped(differences(*_lines(change)), _LARGEST_GAP) if _has_hunks(path, change) else []
        parts += [Part(path, Draft({path: _with_only(change, group)}), tuple(group)) for group in groups]
        if not groups:
            parts.append(Part(path, draft.only([path, change.moved_from])))
    return parts


def joined(parts: Sequence[Part], whole: Draft) -> Draft:
    """Some of the parts of `whole`, as one draft."""
    changes = {path: change for part in parts if not part.hunks for path, change in part.alone.changes.items()}
    for path in {part.path for part in parts if part.hunks}:
        hunks = sorted(hunk for part in parts if part.path == path for hunk in part.hunks)
        changes[path] = _with_only(whole.changes[path], hunks)
    return Draft(changes)


def _has_hunks(path: str, change: Change) -> bool:
    """Notebooks and UTF-16 or UTF-32 files are not split, since applying only some hunks could corrupt them."""
    old, new = change.before, change.after
    if not old or not new or change.moved_from or old.mode != new.mode:
        return False
    return b"\0" not in old.data + new.data and not path.endswith(".ipynb")


def _lines(change: Change) -> tuple[list[bytes], list[bytes]]:
    old, new = (file.data.splitlines(keepends=True) if file else [] for file in (change.before, change.after))
    return old, new


def _with_only(change: Change, hunks: Sequence[Hunk]) -> Change:
    lines, new = _lines(change)
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
    return replace(change, after=change.after and replace(change.after, data=b"".join(lines)))
