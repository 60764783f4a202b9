"""From a name that a person or a model gave to the one path of that file."""

import os
import re
import stat
import unicodedata
from contextlib import suppress
from pathlib import Path

from residents.workspace.disk import folders_above, status_of
from residents.workspace.draft import Draft
from residents.workspace.errors import OffLimitsError
from residents.workspace.ignore import IgnoreRules
from residents.workspace.secret_files import looks_secret
from residents.workspace.text import is_unicode

_LONGEST_PART = 255
_LONGEST_PATH = 1_000
# A file that exists may have any name. In a new one, these characters are surely a mistake.
_UNFIT_FOR_NEW = re.compile(r'[\x00-\x1f\x7f\\<>"|?*`]|::|^~|(^|/)\s|\s(/|$)')


def address_of(name: str, root: Path, rules: IgnoreRules, draft: Draft) -> str:
    path = _resolve(name, root)
    folders = [f"{folder}/" for folder in folders_above(path)]
    if ".git" in path.lower().split("/"):
        raise OffLimitsError(f"{path} is inside .git, which only git may change.")
    if nested := next(filter(rules.is_repository, folders), None):
        cause = f"{path} is in {nested}, a submodule or nested repository."
        raise OffLimitsError(cause, "Run Residents in that folder to change it.")
    _check_spelling(path, root, draft)
    _check_shape(path, root, draft)
    if looks_secret(path):
        raise OffLimitsError(f"{path} looks like a file of secrets, so no model may see it.", "Edit it by hand.")
    if rules.ignored([*folders, path]):
        remedy = "Choose another file, or change .gitignore or .residentsignore."
        raise OffLimitsError(f"{path} is ignored, or is a cache or an installed package.", remedy)
    return path


def _resolve(name: str, root: Path) -> str:
    invalid = OffLimitsError(f"{name[:200]!a} is not a valid file name.", "Give a path such as src/module.py.")
    if not name.strip() or "\0" in name or not is_unicode(name) or len(name.encode()) > _LONGEST_PATH:
        raise invalid
    target = Path(os.path.realpath(root / name))
    if not target.is_relative_to(root):
        raise OffLimitsError(f"{name} is outside {root}, or is a link that leads out of it.", "Name a file inside.")
    path = target.relative_to(root).as_posix()
    if name.endswith("/") or target == root:
        raise OffLimitsError(f"{name} is a folder.", "Name a file in it.")
    if not is_unicode(path) or any(len(part.encode()) > _LONGEST_PART for part in path.split("/")):
        raise invalid
    if _UNFIT_FOR_NEW.search(target.name if status_of(target.parent) else path) and not status_of(target):
        raise invalid
    return path


def _check_shape(path: str, root: Path, draft: Draft) -> None:
    status = status_of(root / path)
    drafted = [other for other, change in draft.changes.items() if change.after]
    if (status and stat.S_ISDIR(status.st_mode)) or any(other.startswith(f"{path}/") for other in drafted):
        raise OffLimitsError(f"{path} is a folder.", "Name a file in it.")
    if status and not stat.S_ISREG(status.st_mode):
        raise OffLimitsError(f"{path} is not a regular file.", "Name a text file.")
    for folder in folders_above(path):
        above = None if folder in draft.changes else status_of(root / folder)
        if folder in drafted or (above and not stat.S_ISDIR(above.st_mode)):
            raise OffLimitsError(f"{path} would lie under {folder}, which is a file.", "Choose another folder.")


def _check_spelling(path: str, root: Path, draft: Draft) -> None:
    """macOS and Windows take names that differ by case or by Unicode form for the same name."""
    drafted = {part for other in draft.changes for part in [*folders_above(other), other]}
    for part in [*folders_above(path), path]:
        known = set(drafted)
        with suppress(OSError):
            known.update(entry.relative_to(root).as_posix() for entry in (root / part).parent.iterdir())
        if part not in known and (twins := [other for other in known if _folded(other) == _folded(part)]):
            cause = f"{part} differs from {min(twins)} only by case or accents, and some systems cannot hold both."
            raise OffLimitsError(cause, f"Use {min(twins)}, or another name.")


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
