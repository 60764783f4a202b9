"""The files to write and remove so that a command sees the draft and no stale build output."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from residents.domain.errors import SetupError
from residents.sandbox.mounts import real
from residents.workspace.draft import Draft, File
from residents.workspace.tree import Tree

_BUILT_BESIDE = {".py": (".pyc",), ".c": (".o",), ".cc": (".o",), ".cpp": (".o",)}
_JVM_SOURCES = (".java", ".kt", ".scala")
_PACKAGE = re.compile(rb"^\s*package\s+([\w.]+)", re.MULTILINE)


@dataclass(frozen=True)
class Staging:
    """Paths are relative to the root, and lead through no link."""

    written: dict[Path, File]
    removed: set[Path]  # files that exist: those deleted, and what was built from the old sources
    emptied: set[Path]  # folders that hold nothing else

    def write_into(self, folder: Path) -> None:
        """The files get the present time, so they are newer than all that was built before."""
        for path, file in self.written.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(file.data)
            (folder / path).chmod(file.mode)


def stage(tree: Tree, draft: Draft) -> Staging:
    root = tree.root
    changes = {_inside(root, path): change for path, change in draft.changes.items()}
    written = {path: change.after for path, change in changes.items() if change.after}
    deleted = {path: change.before for path, change in changes.items() if not change.after}
    stale = [root / path for path in deleted]
    # Bytecode is checked by size and second alone, and it keeps a deleted package's folder alive.
    stale += [file for folder in {path.parent for path in changes} for file in _files(root / folder / "__pycache__")]
    stale += [root / path.with_suffix(suffix) for path in deleted for suffix in _BUILT_BESIDE.get(path.suffix, ())]
    stale += _classes(tree, {path: file for path, file in deleted.items() if file and path.suffix in _JVM_SOURCES})
    removed = {file.relative_to(root) for file in stale if file.is_file() and real(file) == file} - written.keys()
    return Staging(written, removed, _emptied(root, removed, written))


def _inside(root: Path, path: str) -> Path:
    target = real(root / path)
    if root not in target.parents:
        raise SetupError(f"The draft changes {path}, which leads out of {root}.", "Leave that path out.")
    return target.relative_to(root)


def _classes(tree: Tree, sources: dict[Path, File]) -> Iterator[Path]:
    """Class files lie beside their source, or under their package's path in some build folder."""
    built = [file for name in tree.ignored() for file in _files(tree.root / name)] if sources else []
    for path, source in sources.items():
        package = _PACKAGE.search(source.data)
        folder = f"/{package[1].decode().replace('.', '/')}" if package else ""
        name = re.compile(rf"{re.escape(path.stem)}(Kt)?(\$.*)?\.class")
        for file in (*(tree.root / path.parent).glob("*.class"), *built):
            if name.fullmatch(file.name) and (
                file.parent == tree.root / path.parent or str(file.parent).endswith(folder)
            ):
                yield file


def _files(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def _emptied(root: Path, removed: set[Path], written: dict[Path, File]) -> set[Path]:
    candidates = {folder for path in removed for folder in path.parents} - {Path()}
    candidates -= {folder for path in written for folder in path.parents}
    gone = set(removed)
    for folder in sorted(candidates, reverse=True):
        with suppress(OSError):
            if all(folder / entry.name in gone for entry in (root / folder).iterdir()):
                gone.add(folder)
    return gone - removed
