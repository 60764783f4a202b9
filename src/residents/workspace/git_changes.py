"""Where a tree differs from a commit, found without reading the files that git knows to be unchanged."""

import hashlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from residents.domain.errors import SetupError
from residents.workspace.disk import folders_above
from residents.workspace.draft import File
from residents.workspace.git import Repository
from residents.workspace.ignore import IgnoreRules, is_junk
from residents.workspace.listing import list_tree

_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-z", "--no-renames", "--ignore-submodules=all")
_FIELDS_BEFORE_THE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
_NOT_CONVERTED = ":(exclude,attr:!text !eol !crlf !filter !ident !working-tree-encoding)"
_FILE_MODES = {"100644": 0o644, "100755": 0o755}


@dataclass(frozen=True)
class GitChanges:
    commit: str  # empty where there is none: then every file counts as changed
    paths: set[str]  # may differ from it
    ignored: set[str]  # the top-most files and folders that are no part of the project

    @staticmethod
    def of(root: Path, repository: Repository | None) -> "GitChanges":
        if not repository:
            listing = list_tree(root, IgnoreRules(root, None))
            return GitChanges("", {*listing.files, *listing.links}, set(listing.ignored))
        with ThreadPoolExecutor(1) as pool:
            hidden = pool.submit(_hidden_from_status, repository)
            status = repository.ask(*_STATUS, "--untracked-files=all", "--ignored=matching", "--", ".")
        commit, paths, ignored = "", hidden.result(), set[str]()
        for entry in status:
            if entry.startswith("# branch.oid ") and not entry.endswith(")"):
                commit = entry.rpartition(" ")[2]
            elif fields := _FIELDS_BEFORE_THE_PATH.get(entry[0]):
                path = entry.split(" ", fields)[-1].removeprefix(repository.prefix)
                junk = _junk_in(path) if entry[0] == "?" else ""
                is_apart = entry[0] == "!" or junk or path.endswith("/")  # the last is another repository
                (ignored if is_apart else paths).add((junk or path).rstrip("/"))
        environments = {path.removesuffix("/pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg")}
        untracked = {folder for folder in environments if not repository.ask("ls-files", "-z", "--", f"./{folder}")}
        return GitChanges(commit, {path for path in paths if not is_among(path, untracked)}, ignored | untracked)


def is_among(path: str, places: Collection[str]) -> bool:
    return bool(places) and any(place in places for place in (path, *folders_above(path)))


def changed_between(repository: Repository, old: str, new: str) -> set[str]:
    _require(repository, old)
    if not new:
        return set(repository.ask("ls-tree", "-r", "-z", "--name-only", old))
    return set(repository.ask("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", old, new))


def committed(repository: Repository, commit: str, paths: Collection[str]) -> dict[str, File | None]:
    """Those of the paths that the commit has; None for a link or a submodule."""
    if not paths:
        return {}
    _require(repository, commit)
    entries = (entry.split("\t", 1) for entry in repository.ask("ls-tree", "-r", "-z", commit))
    found = {path: fields.split() for fields, path in entries if path in paths}
    files = {path: fields for path, fields in found.items() if fields[0] in _FILE_MODES}
    blobs = _blobs(repository.output("cat-file", "--batch", data="".join(f"{f[2]}\n" for f in files.values()).encode()))
    return dict.fromkeys(found) | {path: File(next(blobs), _FILE_MODES[fields[0]]) for path, fields in files.items()}


def _blobs(batch: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(batch):
        start = batch.index(b"\n", at) + 1
        if not (size := batch[at : start - 1].rpartition(b" ")[2]).isdigit():
            raise SetupError("A git object that the checkpoint needs is missing.", "Run `git fsck` to find it.")
        yield batch[start : start + int(size)]
        at = start + int(size) + 1


def _require(repository: Repository, commit: str) -> None:
    if not repository.commit_of(commit):
        raise SetupError(f"The checkpoint needs commit {commit[:12]}, which git no longer has.", "Fetch it again.")


def _junk_in(path: str) -> str:
    return next(filter(is_junk, [*(f"{folder}/" for folder in folders_above(path)), path]), "")


def _hidden_from_status(repository: Repository) -> set[str]:
    """Paths whose changes `git status` misses: those assumed unchanged, and those that it converts before comparing."""
    converts_all = repository.ask("config", "-z", "--get", "core.autocrlf") not in ([], ["false"])
    converted = repository.ask("ls-files", "-z", "--stage", "--", ".", *([] if converts_all else [_NOT_CONVERTED]))
    differing = (entry.split("\t", 1) for entry in converted)
    return repository.assumed_unchanged() | {
        path for fields, path in differing if _differs(f"{repository.root}/{path}", *fields.split()[:2])
    }


def _differs(path: str, mode: str, object_id: str) -> bool:
    if mode not in _FILE_MODES:
        return False
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (thousands of them)
            data = file.read()
    except OSError:
        return True
    kind = "sha1" if len(object_id) == 40 else "sha256"
    return hashlib.new(kind, b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest() != object_id
