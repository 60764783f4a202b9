"""Folders and settings files, for the languages that find their modules by them."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from posixpath import dirname


def joined(*parts: str) -> str:
    """The root is ""."""
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def folders_above(path: str) -> Iterator[str]:
    """Nearest first, and the root last."""
    while path.strip("/"):
        path = dirname(path)
        yield path


def settings_for(path: str, paths: Collection[str], *names: str) -> str:
    """The nearest file of one of these names that governs a path, or ""."""
    candidates = (posixpath.join(folder, name) for folder in folders_above(path) for name in names)
    return next((candidate for candidate in candidates if candidate in paths), "")


def grouped(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for path in sorted(paths):
        groups[key(path)].append(path)
    return dict(groups)


def nearest(candidates: Collection[str], path: str) -> list[str]:
    """Those that share the most folders with a path."""
    above = set(folders_above(path))
    shared = {candidate: len(above.intersection(folders_above(candidate))) for candidate in candidates}
    most = max(shared.values(), default=0)
    return [candidate for candidate in candidates if shared[candidate] == most]
