"""The change that is in the tree already: how the working files differ from a commit or a checkpoint."""

from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from residents.domain.errors import SetupError
from residents.domain.wording import listed
from residents.workspace.checkpoints import Checkpoint, Checkpoints
from residents.workspace.disk import MAX_FILE_BYTES
from residents.workspace.draft import Change, Draft, File
from residents.workspace.git import Repository
from residents.workspace.git_changes import GitChanges, changed_between
from residents.workspace.ignore import OUTPUT_SUFFIXES
from residents.workspace.secret_files import looks_secret
from residents.workspace.tree import Tree

_LFS_POINTER = b"version https://git-lfs"
_DEEPEN = "This clone is shallow. Run `git fetch --unshallow`, or check out with `fetch-depth: 0` in a workflow."
_MOST_PAIRS_COMPARED = 100_000
_LEAST_SHARE_OF_A_MOVE = 0.5  # of its lines; git's default too


@dataclass(frozen=True)
class GivenChange:
    base: str  # described for the user
    draft: Draft
    unseen: tuple[str, ...]  # changed too, and in no draft: links, submodules, and very large or secret-looking files


def change_since(tree: Tree, checkpoints: Checkpoints, base: str) -> GivenChange:
    """For a branch that has moved on, since the commit that it shares with HEAD, as in a pull request."""
    repository = tree.repository
    start, label = _start(tree, checkpoints, base)
    draft, unseen = checkpoints.changes_since(start)
    if repository and (conflicts := _conflicts(repository, draft)):
        raise SetupError(f"A merge has left conflicts in {listed(conflicts)}.", "Resolve them, then review again.")
    if repository and not start.id:
        draft, unseen = _as_git_sees_it(repository, start.commit, draft, unseen)
    apart = [path for path, change in draft.changes.items() if looks_secret(path) or _is_too_large(change)]
    unseen = sorted(path for path in {*unseen, *apart} if not path.endswith(OUTPUT_SUFFIXES))
    return GivenChange(label, _with_edited_moves(draft.without(apart)), tuple(unseen))


def _start(tree: Tree, checkpoints: Checkpoints, base: str) -> tuple[Checkpoint, str]:
    repository, label = tree.repository, base
    commit = repository.commit_of(base) if repository else ""
    if not commit and any(base in (checkpoint.id, checkpoint.name) for checkpoint in checkpoints.all()):
        return checkpoints.find(base), f"the checkpoint {base}"
    unknown = f"{base!r} is neither a commit nor a checkpoint here"
    if not repository:
        remedy = "Run `residents checkpoint create NAME` before the edits, and give that name as the base."
        raise SetupError(f"{unknown}: {tree.root} is not in a git repository.", remedy)
    if commit:
        shared = _merge_base(repository, commit, base)
        commit, label = shared, base if shared == commit else f"{shared[:12]} (where this branch left {base})"
    elif base == "HEAD":
        label = "an empty repository"
    else:
        remedy = _DEEPEN if _is_shallow(repository) else "Check the name, or fetch it first, as in `git fetch origin`."
        raise SetupError(f"{unknown}.", remedy)
    return Checkpoint("", base, 0, commit, {}, tuple(GitChanges.of(tree.root, repository).ignored)), label


def _merge_base(repository: Repository, commit: str, name: str) -> str:
    """During a merge, both HEAD and MERGE_HEAD count, as they will for the merge commit."""
    heads = [head for head in map(repository.commit_of, ("HEAD", "MERGE_HEAD")) if head]
    if shared := repository.output("merge-base", commit, *heads).decode().strip() if heads else commit:
        return shared
    remedy = _DEEPEN if _is_shallow(repository) else "Name a branch or a commit that this one started from."
    raise SetupError(f"HEAD has no commit in common with {name} here.", remedy)


def _conflicts(repository: Repository, draft: Draft) -> list[str]:
    """In the hook of `git commit -a`, a file that is resolved still counts as unmerged."""
    unmerged = draft.only(entry.split("\t", 1)[1] for entry in repository.ask("ls-files", "-z", "--unmerged"))
    return [path for path in unmerged.paths if (file := draft.changes[path].after) and b"\n>>>>>>> " in file.data]


def _is_shallow(repository: Repository) -> bool:
    return (repository.common_folder / "shallow").exists()


def _as_git_sees_it(repository: Repository, commit: str, draft: Draft, unseen: list[str]) -> tuple[Draft, list[str]]:
    """Drops the differences that checking out causes: line endings, filters and sparse checkouts."""
    head = repository.commit_of("HEAD")
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=untracked")
    submodules = repository.submodules()
    entries = repository.ask(*status, "--", ".") if submodules else []
    moved_on = submodules.intersection(entry[3:].removeprefix(repository.prefix) for entry in entries)
    changed = repository.uncommitted() | (changed_between(repository, commit, head) if commit and head else set[str]())
    # Git does not look at a file that it is told is unchanged, and so an edit could hide there.
    unwatched = repository.assumed_unchanged()
    kept = Draft()
    for path, change in draft.changes.items():
        if path in changed or (path in unwatched and change.after):
            kept = kept.with_change(path, replace(change, before=_checked_out(repository, path, change)))
    return kept, [*changed.intersection(unseen), *moved_on]


def _checked_out(repository: Repository, path: str, change: Change) -> File | None:
    """The old file with CRLF, where git gives it that in the working tree."""
    before, after = change.before, change.after
    if not before or not after or b"\r\n" not in after.data or b"\r" in before.data or _is_too_large(change):
        return before
    converted = before.data.replace(b"\n", b"\r\n")
    stored = repository.output("hash-object", "--stdin", f"--path={path}", data=converted)
    is_converted = stored == repository.output("hash-object", "--stdin", "--no-filters", data=before.data)
    return replace(before, data=converted) if is_converted else before


def _is_too_large(change: Change) -> bool:
    files = filter(None, [change.before, change.after])
    return any(len(file.data) > MAX_FILE_BYTES or file.data.startswith(_LFS_POINTER) for file in files)


def _with_edited_moves(draft: Draft) -> Draft:
    """A deleted file and a new one are a move if they share most of their lines."""
    changes = {
        path: change if change.moved_from in draft.changes else replace(change, moved_from="")
        for path, change in draft.changes.items()
    }
    gone = {path: _lines(changes[path].before) for path in changes if draft.is_deleted(path)}
    came = {path: _lines(change.after) for path, change in changes.items() if not (change.before or change.moved_from)}
    if len(gone) * len(came) > _MOST_PAIRS_COMPARED:
        return Draft(changes)
    shares = [
        (len(gone[old] & came[new]) / max(len(gone[old]), len(came[new]), 1), old, new)
        for old in gone
        for new in came
        if PurePosixPath(old).suffix == PurePosixPath(new).suffix
    ]
    for share, old, new in sorted(shares, reverse=True):
        if share >= _LEAST_SHARE_OF_A_MOVE and old in gone and new in came:
            changes[new] = replace(changes[new], moved_from=old)
            del gone[old], came[new]
    return Draft(changes)


def _lines(file: File | None) -> set[bytes]:
    return {line.strip() for line in file.data.splitlines()} - {b""} if file else set()
