"""Unified diffs and `apply_patch`, as models write them: counts are often wrong, and headers missing.

That is why no diff library reads them. A hunk is found by its lines, like a SEARCH block.
"""

import re
from dataclasses import dataclass, field

_BEGIN, _END = "*** Begin Patch", "*** End Patch"
_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: *(.+?)\s*")
_MOVE = re.compile(r"(?:\*\*\* Move to:|rename to) *(.+?)\s*")
_GIT = re.compile(r"diff --git (?:a/)?(\S+) \S+\s*")
_NUMBERED = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@.*")
_ASIDE = re.compile(r"(?:index |\w+ (?:file )?mode |similarity |rename from |\\ |\*\*\* End of File).*")
_NO_FILE = "/dev/null"


@dataclass
class Hunk:
    old: list[str] = field(default_factory=list[str])
    new: list[str] = field(default_factory=list[str])
    line: int = 0  # where it is said to begin, once the hunks before it are applied
    anchor: str = ""  # a line above it
    sizes: tuple[int, int] = (0, 0)  # as stated


@dataclass
class FilePatch:
    path: str = ""  # empty where it has no header
    hunks: list[Hunk] = field(default_factory=list[Hunk])
    is_new: bool = False
    is_deleted: bool = False
    move_to: str = ""
    lines: list[str] = field(default_factory=list[str])  # as written

    def __str__(self) -> str:
        is_bare = self.lines[0].startswith("***")
        return "\n".join([_BEGIN, *self.lines, _END] if is_bare else self.lines)

    def is_for(self, address: str) -> bool:
        is_absolute = self.path.startswith("/") and self.path.endswith(f"/{address}")
        return not self.path or is_absolute or f"/{address}".endswith(f"/{self.path}")


def begins_patch(lines: list[str]) -> bool:
    first, second = [*lines, "", ""][:2]
    is_hunk = first.startswith("@@") and second[:1] in (" ", "+", "-")
    return first.rstrip() == _BEGIN or is_hunk or _begins_file(first, second)


def read_patch(lines: list[str]) -> tuple[list[FilePatch], int]:
    """Reads the patch that begins at the first line, and also returns how many lines it took."""
    patches: list[FilePatch] = []
    at = int(lines[0].rstrip() == _BEGIN)
    while at < len(lines) and lines[at].rstrip() != _END:
        line, following = lines[at], "".join(lines[at + 1 : at + 2])
        is_git_header = bool(patches) and patches[-1].lines[0].startswith("diff") and not patches[-1].hunks
        if not patches or (_begins_file(line, following) and not (is_git_header and line.startswith("---"))):
            patches.append(FilePatch())
        if not (taken := _take_header(patches[-1], line, following) or _take_hunk_line(patches[-1], lines, at)):
            break
        patches[-1].lines += lines[at : at + taken]
        at += taken
    return [patch for patch in patches if patch.lines], at + ("".join(lines[at : at + 1]).rstrip() == _END)


def _begins_file(line: str, following: str) -> bool:
    return bool(_FILE.fullmatch(line) or _GIT.fullmatch(line)) or (line[:4], following[:4]) == ("--- ", "+++ ")


def _take_header(patch: FilePatch, line: str, following: str) -> int:
    if named := _FILE.fullmatch(line):
        patch.path, patch.is_new, patch.is_deleted = _path(named[2], ""), named[1] == "Add", named[1] == "Delete"
    elif named := _GIT.fullmatch(line):
        patch.path = named[1]
    elif named := _MOVE.fullmatch(line):
        patch.move_to = named[1]
    elif _begins_file(line, following):
        old, new = _path(line[4:], "a/"), _path(following[4:], "b/")
        patch.path, patch.is_new, patch.is_deleted = new if old == _NO_FILE else old, old == _NO_FILE, new == _NO_FILE
        patch.path = patch.path.removesuffix(".orig")
        return 2
    elif numbers := _NUMBERED.fullmatch(line):
        patch.hunks.append(Hunk(line=int(numbers[2]), sizes=(int(numbers[1] or 1), int(numbers[3] or 1))))
    elif line.startswith("@@"):
        patch.hunks.append(Hunk(anchor=line.removeprefix("@@").removesuffix("@@").strip().strip(".")))
    else:
        return int(bool(_ASIDE.fullmatch(line)))
    return 1


def _take_hunk_line(patch: FilePatch, lines: list[str], at: int) -> int:
    line, hunk = lines[at], patch.hunks[-1] if patch.hunks else Hunk()
    if not line:  # a blank line of context that has lost its space, or a gap
        following = next(filter(None, lines[at:]), "")
        if following.startswith(("@@", "*** ", "--- ", "diff --git")):
            return 1
        is_complete = any(hunk.sizes) and hunk.sizes == (len(hunk.old), len(hunk.new))
        line = " " if following[:1] in (" ", "+", "-") and not is_complete else ""
    if line[:1] not in (" ", "+", "-"):
        return 0
    patch.hunks = patch.hunks or [hunk]
    hunk.old += [line[1:]] * (line[0] != "+")
    hunk.new += [line[1:]] * (line[0] != "-")
    return 1


def _path(written: str, prefix: str) -> str:
    return written.partition("\t")[0].strip().strip('"').removeprefix(prefix).removeprefix("./")
