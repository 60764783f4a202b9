"""Which paths are not part of the project."""

import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from residents.workspace.disk import read_file
from residents.workspace.errors import NotTextError
from residents.workspace.git import Repository
from residents.workspace.text import Text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

STAGED_PREFIX = ".residents-staged-"
OUTPUT_SUFFIXES = (".log", ".out", ".err", ".swp", ".tmp", "~")
_JUNK_FOLDER = re.compile(
    r"__pycache__|node_modules|.*\.egg-info"
    r"|\.(venv|tox|nox|eggs|hg|svn|jj|gradle|hypothesis|ipynb_checkpoints|(mypy|pytest|ruff)_cache)"
)
_JUNK_FILE = re.compile(rf".*\.py[co]|\.DS_Store|\.coverage|\..*\.sw[op]|{re.escape(STAGED_PREFIX)}.*")
_JUNK_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


class IgnoreRules:
    """The rules as they stand now. A folder's path ends in a slash."""

    def __init__(self, root: Path, repository: Repository | None) -> None:
        self._root = root
        self._repository = repository
        self._own = _rules_in(f"{root}/.residentsignore")
        self._gitignores: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}
        self._tracked = _with_folders(set(repository.ask("ls-files", "-z") if repository else ()))

    def ignored(self, paths: list[str]) -> set[str]:
        """What git tracks can be ignored by `.residentsignore` alone."""
        folders = [path for path in paths if path.endswith("/") and path not in self._tracked]
        marked = (
            folder for folder in folders for mark in _JUNK_MARKS if os.path.lexists(f"{self._root}/{folder}{mark}")
        )
        return self.matched(paths).union(marked)

    def matched(self, paths: list[str]) -> set[str]:
        """Those that are ignored for their path, whatever they hold."""
        found = set(filter(self._own.match_file, paths)) if self._own else set[str]()
        untracked = list(filterfalse(self._tracked.__contains__, paths))
        found.update(filter(is_junk, untracked))
        if self._repository and untracked:
            bare = {path.rstrip("/"): path for path in untracked}
            # Git cannot tell that a missing path is a folder, so a new folder is judged by the file inside it.
            asked = [name for name, path in bare.items() if name == path or (self._root / name).is_dir()]
            return found | {bare[name] for name in self._repository.ignored(asked)}
        return found.union(filter(self._is_gitignored, untracked))

    def is_repository(self, folder: str) -> bool:
        nested = folder not in self._tracked and os.path.lexists(f"{self._root}/{folder}.git")
        return nested or self._is_submodule(folder)

    def is_foreign(self, folder: str, names: Container[str]) -> bool:
        """Whether the names in a folder show it to be another repository, a virtual environment or a cache."""
        is_marked = folder not in self._tracked and any(map(names.__contains__, (".git", *_JUNK_MARKS)))
        return is_marked or self._is_submodule(folder)

    def _is_submodule(self, folder: str) -> bool:
        return folder[:-1] in self._tracked and folder[:-1] in self._submodules

    @cached_property
    def _submodules(self) -> set[str]:
        return self._repository.submodules() if self._repository else set()

    def _is_gitignored(self, path: str) -> bool:
        """Without git: the nearest `.gitignore` that matches the path decides."""
        for folder, rules in self._gitignores_of(_parent(path)):
            if (verdict := rules.check_file(path.removeprefix(folder)).include) is not None:
                return verdict
        return False

    def _gitignores_of(self, folder: str) -> "list[tuple[str, GitIgnoreSpec]]":
        if folder not in self._gitignores:
            rules = _rules_in(f"{self._root}/{folder}.gitignore")
            above = self._gitignores_of(_parent(folder)) if folder else []
            self._gitignores[folder] = [(folder, rules), *above] if rules else above
        return self._gitignores[folder]


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def _with_folders(paths: set[str]) -> set[str]:
    above = {path[: path.rfind("/") + 1] for path in paths}
    while above := above - paths - {""}:
        paths |= above
        above = set(map(_parent, above))
    return paths


def is_junk(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return bool(_JUNK_FOLDER.fullmatch(folder.rpartition("/")[2]) or _JUNK_FILE.fullmatch(name))


def _rules_in(path: str) -> "GitIgnoreSpec | None":
    with suppress(NotTextError):
        if os.access(path, os.F_OK) and (file := read_file(Path(os.path.realpath(path)))):
            return _spec_of(Text.decode(path, file.data).shown.split("\n"))
    return None


def _spec_of(lines: Iterable[str]) -> "GitIgnoreSpec":
    """Git skips a malformed pattern, where pathspec raises."""
    from pathspec import GitIgnoreSpec  # slow to import, and seldom needed under git

    valid: list[str] = []
    for line in lines:
        with suppress(ValueError, re.error):
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)
