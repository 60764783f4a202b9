"""What a command sees of the file system, in terms that every wall can enforce."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Access = Literal["hide", "read", "write", "overlay", "link"]


@dataclass(frozen=True)
class Mount:
    """Holds for `target` and all below it, until a deeper mount says otherwise. All else is read-only."""

    access: Access
    target: Path
    source: Path  # for an overlay, the folder that holds `upper` and `work`; for a link, its text


def itself(access: Access, path: Path) -> Mount:
    return Mount(access, path, path)


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def arrange(required: Iterable[Mount], optional: Iterable[Mount]) -> list[Mount]:
    """Orders mounts from the outermost in. Of two required mounts on one path, the later wins.

    An optional mount is kept only inside a hidden folder, so it can never uncover the whole of that folder.
    """
    fixed = {mount.target: mount for mount in required}
    wanted = {mount.target: mount for mount in optional}
    placed: dict[Path, Mount] = {}
    for target, mount in sorted((wanted | fixed).items()):
        outer = next((placed[parent] for parent in target.parents if parent in placed), None)
        is_hidden = outer is not None and outer.access == "hide"
        if is_hidden or target in fixed:
            placed[target] = mount
    return list(placed.values())


def uncover(paths: Iterable[Path]) -> list[Mount]:
    """The mounts that make these paths readable. Paths that do not exist are skipped."""
    return [mount for path in paths for mount in _way_to(path)]


def _way_to(path: Path) -> Iterator[Mount]:
    """The real file, and every link that leads there."""
    if not os.access(path, os.F_OK):
        return
    yield itself("read", real(path))
    for step in (path, *path.parents):
        if step.is_symlink():
            link = real(step.parent) / step.name
            yield Mount("link", link, link.readlink())
            yield from (mount for mount in _way_to(link.parent / link.readlink()) if mount.access == "link")
