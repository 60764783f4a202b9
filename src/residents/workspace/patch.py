"""A draft as a diff: exact for `git apply`, or readable for people and models."""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Iterator

from residents.workspace.diffs import Hunk, differences, grouped
from residents.workspace.document import text_of
from residents.workspace.draft import Draft, File

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BINARY_LINE_LENGTHS = string.ascii_uppercase + string.ascii_lowercase
# Latin-1 gives each byte one character, so that the exact diff can be built as text.
_BYTES = "latin-1"


def unified_diff(draft: Draft, prefix: str = "") -> bytes:
    """Git reads paths from the top of the repository: for a tree in a sub-folder, pass `Tree.prefix`."""
    sections: list[str] = []
    for old_path, before, new_path, after in _pairs(draft):
        source, target = prefix + old_path, prefix + new_path
        a, b = _quoted(f"a/{source}"), _quoted(f"b/{target}")
        old, new = (file.data if file else b"" for file in (before, after))
        section = _extended_headers(_quoted(source), before, _quoted(target), after)
        if old != new and b"\0" in old + new:
            section += f"index {_object_id(before)}..{_object_id(after)}\nGIT binary patch\n"
            section += _literal(new) + _literal(old)
        else:
            section += _text_diff(before and a, old.decode(_BYTES), after and b, new.decode(_BYTES))
        if section:
            sections.append(f"diff --git {a} {b}\n{section}")
    return "".join(sections).encode(_BYTES)


def readable_diff(draft: Draft, context: int = _CONTEXT) -> str:
    sections: list[str] = []
    for source, before, target, after in _pairs(draft):
        a, b = f"a/{source}", f"b/{target}"
        body = _text_diff(before and a, text_of(source, before), after and b, text_of(target, after), context)
        if not body and (before.data if before else b"") != (after.data if after else b""):
            body = "Bytes differ that cannot be shown as text.\n"
        sections.append(f"diff --git {a} {b}\n{_extended_headers(source, before, target, after)}{body}")
    return "".join(sections)


def git_mode(file: File) -> str:
    return "100755" if file.mode & 0o100 else "100644"


def _pairs(draft: Draft) -> Iterator[tuple[str, File | None, str, File | None]]:
    """Each change with its old and new path. The two halves of a move are one."""
    changes = draft.changes
    sources = {
        new: old
        for old, new in draft.moves.items()
        if old in changes and not changes[old].after and not changes[new].before
    }
    for path in sorted(changes.keys() - sources.values()):
        source = sources.get(path, path)
        if changes[source].before or changes[path].after:
            yield source, changes[source].before, path, changes[path].after


def _extended_headers(source: str, before: File | None, target: str, after: File | None) -> str:
    old, new = before and git_mode(before), after and git_mode(after)
    if not old or not new:
        return f"new file mode {new}\n" if new else f"deleted file mode {old}\n"
    modes = f"old mode {old}\nnew mode {new}\n" if old != new else ""
    return modes + (f"rename from {source}\nrename to {target}\n" if source != target else "")


def _text_diff(source: str | None, before: str, target: str | None, after: str, context: int = _CONTEXT) -> str:
    old, new = _LINE.findall(before), _LINE.findall(after)
    groups = grouped(differences(old, new), 2 * context)
    hunks = "".join(_hunk(old, new, group, context) for group in groups)
    return hunks and f"--- {source or '/dev/null'}\n+++ {target or '/dev/null'}\n{hunks}"


def _hunk(old: list[str], new: list[str], group: list[Hunk], context: int) -> str:
    first, last = group[0], group[-1]
    above, below = min(context, first.start), min(context, len(old) - last.end)
    position = first.start - above
    header = f"@@ -{_range(position, last.end + below)} +{_range(first.new_start - above, last.new_end + below)} @@\n"
    body = ""
    for start, end, new_start, new_end in group:
        body += _marked(" ", old[position:start]) + _marked("-", old[start:end]) + _marked("+", new[new_start:new_end])
        position = end
    return header + body + _marked(" ", old[position : position + below])


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(sign: str, lines: list[str]) -> str:
    return "".join(sign + line + ("" if line[-1] == "\n" else "\n\\ No newline at end of file\n") for line in lines)


def _quoted(path: str) -> str:
    name = path.encode(errors="surrogateescape").decode(_BYTES)
    escaped = re.sub(r'[^ -~]|["\\]', lambda match: f"\\{ord(match[0]):03o}", name)
    return f'"{escaped}"' if escaped != name or " " in name else name


def _object_id(file: File | None) -> str:
    if not file:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0" % len(file.data) + file.data, usedforsecurity=False).hexdigest()


def _literal(data: bytes) -> str:
    packed, width = zlib.compress(data), len(_BINARY_LINE_LENGTHS)
    chunks = (packed[start : start + width] for start in range(0, len(packed), width))
    lines = (f"{_BINARY_LINE_LENGTHS[len(c) - 1]}{base64.b85encode(c, pad=True).decode()}\n" for c in chunks)
    return f"literal {len(data)}\n{''.join(lines)}\n"
