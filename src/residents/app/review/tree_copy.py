"""A copy of the project to review in, where the sandbox would otherwise put the old code into the user's tree."""

import copy
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from threading import Event

from residents.app.project import Project
from residents.app.settings import Settings
from residents.checks.subprojects import importable
from residents.domain.paths import is_test
from residents.sandbox.host import homes, repository_top
from residents.sandbox.scratch import Scratch
from residents.sandbox.views.mirror import Mirror
from residents.workspace.disk import folders_above
from residents.workspace.draft import Draft
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree

_CACHES_AMONG_PACKAGES = (".cache", ".vite", ".vite-temp", ".tmp")


@contextmanager
def copy_of(project: Project, settings: Settings) -> Generator[tuple[Project, Settings]]:
    """The same project and records, with its tree elsewhere. Large ignored folders and `.git` are only linked."""
    tree, top = project.tree, repository_top(project.tree)
    top = tree.root if top in homes() else top
    with closing(Scratch(project.scratch, lambda _: None)) as scratch, scratch.temporary() as folder:
        root = _place_among_links(top, folder / top.name, tree.root.relative_to(top).parts)
        with Mirror(tree, scratch, project.home, is_aside=True, place=root).show(Draft(), Event()):
            for name in tree.ignored():
                if PurePosixPath(name).name == "node_modules" and (root / name).is_symlink():
                    (root / name).unlink()
                    _link_packages(tree.root / name, root / name)
        copied = copy.copy(project)
        copied.secrets, copied.is_copy, copied.scratch = project.secrets, True, scratch.folder / "sandbox"
        copied.tree, copied.journal = Tree(root), Journal(root, scratch.folder / "journal")
        copied.tree.rewind(tree.rewound)

        def moved(text: str) -> str:
            return re.sub(rf"(?<![\w./-]){re.escape(str(tree.root))}(?![\w.-])", lambda _: str(root), text)

        changed = {"check": tuple(map(moved, settings.check)), "allow_read": (*settings.allow_read, top)}
        inherited = moved(os.environ.get("PYTHONPATH", ""))
        with _python_path([inherited, *(str(root / name) for name in dict.fromkeys(_import_roots(tree)))]):
            yield copied, settings.model_copy(update=changed)


def _place_among_links(original: Path, place: Path, steps: tuple[str, ...]) -> Path:
    """A sub-folder may lean on the rest of its repository."""
    for step in steps:
        place.mkdir()
        for entry in original.iterdir():
            if entry.name != step:
                (place / entry.name).symlink_to(entry)
        original, place = original / step, place / step
    return place


def _link_packages(original: Path, place: Path) -> None:
    """One by one, so that a workspace's own links lead into the copy, and caches are written there."""
    place.mkdir()
    for entry in original.iterdir():
        if entry.is_symlink():
            (place / entry.name).symlink_to(entry.readlink())
        elif entry.name.startswith("@") and entry.is_dir():
            _link_packages(entry, place / entry.name)
        elif entry.name not in _CACHES_AMONG_PACKAGES:
            (place / entry.name).symlink_to(entry)


def _import_roots(tree: Tree) -> Iterator[str]:
    """An editable install would import from the user's tree. The changed files' come first."""
    files = {*tree.files(), *tree.rewound.paths}
    for path in tree.rewound.paths:
        if path.endswith(".py") and not is_test(path):
            folders = folders_above(path)
            packages = (folder.rpartition("/")[0] for folder in folders if f"{folder}/__init__.py" in files)
            sources = (folder for folder in folders if PurePosixPath(folder).name == "src")
            yield min([*packages, *sources], key=len, default="")
    yield from (str(PurePosixPath(path.removesuffix("/__init__.py")).parent) for _, path in importable(files))


@contextmanager
def _python_path(folders: list[str]) -> Generator[None]:
    """The sandbox and the probes take it from this process."""
    earlier = os.environ.pop("PYTHONPATH", None)
    if any(folders):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    try:
        yield
    finally:
        os.environ.pop("PYTHONPATH", None)
        if earlier is not None:
            os.environ["PYTHONPATH"] = earlier
