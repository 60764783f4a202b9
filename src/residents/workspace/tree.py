"""The user's folder, read and never written."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from residents.domain.errors import SetupError
from residents.workspace.address import address_of
from residents.workspace.disk import folders_above, holds, is_direct, read_file, status_of
from residents.workspace.draft import Change, Draft, File
from residents.workspace.errors import NotTextError, OffLimitsError
from residents.workspace.git import Repository
from residents.workspace.ignore import IgnoreRules
from residents.workspace.listing import Listing, list_tree
from residents.workspace.secret_files import looks_secret, secret_values
from residents.workspace.snapshot import Snapshot, Stamp

__all__ = ["NotTextError", "OffLimitsError", "Snapshot", "Tree", "looks_secret"]

_NO_DRAFT = Draft()
_CLOCK_TICK_NS = 10_000_000
_CLEARLY_NEWER_NS = 2_000_000_000
_FEW = 10


class Tree:
    """A repository, a sub-folder of one, a linked worktree, or a plain folder."""

    def __init__(self, root: Path) -> None:
        self.root = _checked_root(root)
        self.repository = found = Repository.around(self.root)
        self.git_folders = list(dict.fromkeys([found.git_folder, found.common_folder])) if found else []
        self.prefix = found.prefix if found else ""
        self._originals: dict[str, File | None] = {}
        self._contents: dict[tuple[str, Stamp], File] = {}
        self.rewound = _NO_DRAFT

    def files(self) -> list[str]:
        """The files that may have a resident, as they were when first asked."""
        return list(self._files)

    def unignored(self) -> list[str]:
        """Every file and link that is not ignored now, secret-looking ones too."""
        listing = self._list()
        return sorted(listing.files + listing.links)

    def ignored(self) -> list[str]:
        """The top-most files and folders that `unignored` leaves out, submodules among them. Never `.git`."""
        return sorted(self._list().ignored)

    def not_ignored(self, paths: list[str]) -> list[str]:
        """Those of these files that are part of the project, or would be if they existed."""
        above = {path: [f"{folder}/" for folder in folders_above(path)] for path in paths}
        folders = {folder for parents in above.values() for folder in parents}
        foreign = set(filter(self._rules.is_repository, folders))
        folders = {folder for folder in folders if foreign.isdisjoint(f"{parent}/" for parent in folders_above(folder))}
        paths = [path for path in paths if foreign.isdisjoint(above[path]) and ".git" not in path.split("/")]
        ignored = self._rules.ignored([*folders, *paths])
        return [path for path in paths if ignored.isdisjoint([path, *above[path]])]

    def folders(self) -> list[str]:
        """Every folder that is not ignored now, empty ones too."""
        return sorted(self._list().folders)

    def read(self, path: str) -> File | None:
        """The first read is remembered: it is what the run takes as the original."""
        if path not in self._originals:
            self._originals[path] = self._read_stamped(path)
        return self._originals[path]

    def knows(self, path: str) -> bool:
        return path in self._originals

    def take_as_new(self, paths: Iterable[str]) -> None:
        """These are on disk for the moment, and the original tree does not have them."""
        self._originals = dict.fromkeys(paths) | self._originals

    def rewind(self, change: Draft) -> None:
        """This change is on disk already. Take the tree without it as the original."""
        self.rewound = change
        gone = (path for path, edit in change.changes.items() if edit.before and not looks_secret(path))
        added = {path for path, edit in change.changes.items() if not edit.before}
        self._files = dict.fromkeys(sorted({*self._files, *self.not_ignored([*gone])} - added))
        self._originals |= {path: edit.before for path, edit in change.changes.items()}

    def over_disk(self, draft: Draft) -> Draft:
        """What turns the files on disk into the original with this draft."""
        for path, change in self.rewound.changes.items():
            draft = draft.with_change(path, Change(change.after, self.current(path, draft)))
        return draft

    def peek(self, path: str) -> File | None:
        """What is on disk now, not remembered. A link is followed only to a file that could be read by its own name."""
        target = Path(os.path.realpath(self.root / path))
        if not target.is_relative_to(self.root):
            return None
        inside = target.relative_to(self.root)
        hidden = ".git" in inside.parts or (target != self.root / path and looks_secret(inside.as_posix()))
        return None if hidden else read_file(target)

    def current(self, path: str, draft: Draft) -> File | None:
        return draft.changes[path].after if path in draft.changes else self.read(path)

    def address(self, name: str, draft: Draft = _NO_DRAFT) -> str:
        """The one path of an existing or new file. Raises OffLimitsError with the reason."""
        is_standing = name not in draft.changes or draft.changes[name].after
        if name in self._files and is_standing and is_direct(self.root / name):
            return name  # the whole test reads the folder and the draft, which adds up over thousands of files
        return address_of(name, self.root, self._rules, draft)

    def snapshot(self) -> Snapshot:
        listing = self._list()
        statuses = self._statuses(listing.files + listing.links)
        stamps = {path: Stamp.of(status) for path, status in statuses.items()}
        for path in self._originals.keys() & stamps.keys():
            if (path, stamps[path]) not in self._contents:
                with suppress(NotTextError):
                    self._read_stamped(path)
        # File times are coarse: a write in the same tick as the last one would leave the stamp as it is.
        if any(abs(time.time_ns() - stamp.changed) < _CLOCK_TICK_NS for stamp in stamps.values()):
            time.sleep(_CLOCK_TICK_NS / 1e9)
        everything = [*statuses.values(), *self._statuses([".", *listing.folders]).values()]
        owners = {(status.st_uid, status.st_gid) for status in everything}
        return Snapshot(stamps, owners != {(os.geteuid(), os.getegid())}, self._contents)

    def stale(self, draft: Draft) -> list[str]:
        return [path for path in draft.paths if not holds(self.root / path, draft.changes[path].before)]

    def recently_changed(self) -> list[str]:
        """Uncommitted files; without git, the few that are clearly newer than the rest."""
        if self.repository:
            return sorted(self.repository.uncommitted().intersection(self._files))
        times = {path: status.st_mtime_ns for path, status in self._statuses(self._files).items()}
        newest = sorted(times, key=times.__getitem__, reverse=True)
        for count in range(min(_FEW, len(newest) // 2), 0, -1):
            if times[newest[count - 1]] - times[newest[count]] >= _CLEARLY_NEWER_NS:
                return sorted(newest[:count])
        return []

    def secret_values(self) -> list[str]:
        listing = self._list()
        return secret_values(self.root, listing.files + listing.links, listing.ignored)

    @cached_property
    def _rules(self) -> IgnoreRules:
        return IgnoreRules(self.root, self.repository)

    @cached_property
    def _files(self) -> dict[str, None]:
        files = list_tree(self.root, self._rules).files
        return dict.fromkeys(sorted(filterfalse(_secret_among(files).__contains__, files)))

    def _list(self) -> Listing:
        return list_tree(self.root, IgnoreRules(self.root, self.repository))

    def _statuses(self, paths: Iterable[str]) -> dict[str, os.stat_result]:
        return {path: status for path in paths if (status := status_of(f"{self.root}/{path}"))}

    def _read_stamped(self, path: str) -> File | None:
        status = status_of(self.root / path)
        file = self.peek(path)
        if file and status:
            original = self._originals.get(path)
            self._contents[path, Stamp.of(status)] = original if original and original == file else file
        return file


def _secret_among(paths: list[str]) -> set[str]:
    """A faster `filter(looks_secret, paths)`: large trees repeat most file names, so each name is tested once."""
    names = tuple(filter(looks_secret, {path.rpartition("/")[2] for path in paths}))
    doubtful = [path for path in paths if path[0] == "." or "/." in path or path.endswith(names)]
    return set(filter(looks_secret, doubtful))


def _checked_root(given: Path) -> Path:
    root = Path(os.path.realpath(given))
    remedy = "Go to the project's folder, or name it with --repo."
    if not os.access(root, os.F_OK) or not root.is_dir():
        raise SetupError(f"{given} is not a folder.", remedy)
    if not os.access(root, os.R_OK | os.X_OK):
        raise SetupError(f"{given} cannot be read.", "Check its permissions.")
    if Path.home().resolve().is_relative_to(root):
        raise SetupError(f"{root} is your home folder or contains it, so it is not a single project.", remedy)
    if ".git" in root.parts:
        raise SetupError(f"{root} is inside .git.", remedy)
    return root
