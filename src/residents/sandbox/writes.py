"""What commands wrote, as far as a draft can hold it."""

import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from residents.workspace.disk import is_direct, read_file, status_of
from residents.workspace.draft import Draft, File
from residents.workspace.errors import NotTextError
from residents.workspace.ignore import is_junk
from residents.workspace.secret_files import looks_secret
from residents.workspace.text import is_unicode
from residents.workspace.tree import Tree

MOST_FILES = 5_000

Touched = Mapping[str, Path | None]  # for each path that may have changed, where its bytes now lie; None if it is gone


@dataclass
class Writes:
    files: dict[str, File | None] = field(default_factory=dict[str, File | None])
    left_out: dict[str, str] = field(default_factory=dict[str, str])  # with the reason; ignored files are not listed

    def take(self, touched: Touched, tree: Tree, draft: Draft) -> None:
        paths = tree.not_ignored(sorted(filter(is_unicode, touched)))
        if len(paths) > MOST_FILES:
            self.left_out[f"{len(paths):,} files"] = f"more than {MOST_FILES:,} changed; ignore what is only built"
            return
        for path in paths:
            try:
                self._take(path, touched[path], tree, draft)
            except NotTextError as error:
                self.left_out[path] = error.cause.rstrip(".")
        unkept = {path.rpartition("/")[2]: path for path in touched.keys() - set(paths) if touched[path]}
        for path in [path for path, file in self.files.items() if not file]:
            if moved_to := unkept.get(path.rpartition("/")[2]):
                del self.files[path]
                self.left_out[path] = f"it seems to have moved to {moved_to}, which is ignored"

    def _take(self, path: str, place: Path | None, tree: Tree, draft: Draft) -> None:
        status = status_of(place) if place else None
        if looks_secret(path):
            self.left_out[path] = "it looks like a file of secrets"
        elif (status and stat.S_ISLNK(status.st_mode)) or not is_direct(tree.root / path):
            self.left_out[path] = "a draft holds no links"
        elif (file := place and read_file(place)) != tree.current(path, draft):
            self.files[path] = file


def entries_under(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Folders before what they hold. No link is followed, and neither `.git` nor a cache is entered."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        path = prefix + entry.name
        if not entry.is_dir(follow_symlinks=False):
            yield path, entry
        elif entry.name != ".git" and not is_junk(f"{path}/"):
            yield path, entry
            yield from entries_under(Path(entry.path), f"{path}/")
