"""The folders of a tree that are projects of their own, each with its manifest and its environment."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from residents.domain.paths import is_test
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "pytest.ini", "tox.ini")
_MANIFEST = re.compile(
    rf"{'|'.join(map(re.escape, PYTHON_MANIFESTS))}|(?:package|composer)\.json|go\.mod|Cargo\.toml|pom\.xml|Gemfile"
    r"|CMakeLists\.txt|(?:build|settings)\.gradle(?:\.kts)?|.*\.(?:slnx?|[cf]sproj)"
)
_ASIDE = re.compile(
    r"(?i)\..*|_*(?:examples?|samples?|demos?|docs?|fixtures?|templates?|vendor|third.?party|bench\w*)_*"
)
_IN_FOLDER = re.compile(r"cd ('[^']*'|\S+) && ")


@dataclass(frozen=True)
class SubProject:
    tree: Tree
    folder: str = ""  # the root is one too
    apart: tuple[str, ...] = ()  # folders below it that are left to others

    @property
    def path(self) -> Path:
        return self.tree.root / self.folder

    @cached_property
    def files(self) -> set[str]:
        """Relative to this project's folder."""
        start, apart = posixpath.join(self.folder, ""), tuple(f"{folder}/" for folder in self.apart)
        return {
            path[len(start) :] for path in self.tree.files() if path.startswith(start) and not path.startswith(apart)
        }

    def text(self, name: str) -> str:
        return source_of(posixpath.join(self.folder, name), self.tree, Draft())

    def has(self, *patterns: str) -> bool:
        return any(next(self.path.glob(pattern), None) for pattern in patterns)

    @property
    def above(self) -> list["SubProject"]:
        """Nearest first, up to the root."""
        return [SubProject(self.tree, folder) for folder in folders_of(self.folder)] if self.folder else []

    @property
    def is_node_workspace(self) -> bool:
        return self.has("pnpm-workspace.yaml") or '"workspaces"' in self.text("package.json")

    def nearest(self, *patterns: str) -> "SubProject | None":
        return next((project for project in (self, *self.above) if project.has(*patterns)), None)

    def command(self, command: str) -> str:
        """As it is run from the root."""
        return f"cd {shlex.quote(self.folder)} && {command}" if self.folder else command


def subprojects(tree: Tree) -> list[SubProject]:
    """The root first. Folders of examples and test data are left out."""
    manifests = (path for path in tree.files() if _MANIFEST.fullmatch(posixpath.basename(path)))
    folders = {posixpath.dirname(path) for path in manifests if not is_test(path) or path.endswith("proj")}
    own = (folder for folder in folders if not any(map(_ASIDE.fullmatch, folder.split("/"))))
    return [SubProject(tree, folder) for folder in sorted({"", *own}, key=lambda folder: (folder.count("/"), folder))]


def folders_of(path: str) -> list[str]:
    """The folders above this path, nearest first. The root is ""."""
    return [str(folder) if folder.name else str(folder).removeprefix(".") for folder in PurePosixPath(path).parents]


def folder_of(command: str) -> str:
    """Where a check runs."""
    found = _IN_FOLDER.match(command)
    return posixpath.normpath(found[1].strip("'\"")).removeprefix(".") if found and found[1][0] not in "./$~" else ""


def owner_among(folders: Collection[str], path: str) -> str | None:
    return next((folder for folder in folders_of(path) if folder in folders), None)


def importable(files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The top-level Python packages and modules of the sub-projects, each with the file that stands for it."""
    files = set(files)
    homes = {"", *(posixpath.dirname(path) for path in files if posixpath.basename(path) in PYTHON_MANIFESTS)}
    homes = {posixpath.join(home, inner).rstrip("/") for home in homes for inner in ("", "src", "lib")}
    for path in sorted(path for path in files if path.endswith(".py") and not is_test(path)):
        folder, name = posixpath.split(path.removesuffix("/__init__.py").removesuffix(".py"))
        is_inner = posixpath.join(folder, "__init__.py") in files
        if folder in homes and not is_inner and not any(map(_ASIDE.fullmatch, [*folder.split("/"), name])):
            yield name, path
