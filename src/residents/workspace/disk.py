"""Looking at one file, without following a link, waiting on a pipe or loading too much."""

import os
import stat
from pathlib import Path

from residents.workspace.draft import Change, File
from residents.workspace.errors import NotTextError

MAX_FILE_BYTES = 5_000_000


def status_of(path: Path | str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def is_direct(path: Path) -> bool:
    """No part of the path is a link."""
    return os.path.realpath(path) == str(path)


def read_file(path: Path, limit: int = MAX_FILE_BYTES) -> File | None:
    """None for all but a regular file."""
    status = status_of(path)
    if not status or not stat.S_ISREG(status.st_mode):
        return None
    check_size(path.name, status.st_size, limit)
    try:
        return File(path.read_bytes(), stat.S_IMODE(status.st_mode))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise NotTextError(f"{path} cannot be read: {error.strerror}.", "Check its permissions.") from error


def check_size(name: str, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise NotTextError(f"{name} has {size:,} bytes, over the limit of {limit:,}.", "Split it, or edit it by hand.")


def holds(path: Path, file: File | None) -> bool:
    """Whether the path has exactly these bytes, whatever its mode. A folder counts as no file; a link never matches."""
    if not is_direct(path):
        return False
    if file is None:
        return not status_of(path) or path.is_dir()
    try:
        found = read_file(path, limit=len(file.data))
    except NotTextError:
        return False
    return found is not None and found.data == file.data


def stands(path: Path, change: Change) -> bool:
    """Whether an applied change has not been reverted. The file may have been edited further."""
    return holds(path, change.after) or not holds(path, change.before)


def folders_above(path: str) -> list[str]:
    """`a/b/c` gives `a` and `a/b`."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]
