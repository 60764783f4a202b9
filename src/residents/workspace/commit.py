"""Committing an applied draft, and nothing else."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from residents.domain.errors import ConflictError, SetupError
from residents.domain.wording import listed
from residents.workspace.disk import holds
from residents.workspace.draft import Draft, File
from residents.workspace.git import Repository, error_output, joined, run_git
from residents.workspace.patch import git_mode

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_BY_HAND = "The change stays applied, and can be committed by hand."


def commit(root: Path, draft: Draft, message: str) -> str:
    """Commit the draft's paths, which must be applied already, and give the short hash."""
    repository = check_can_commit(root)
    if not draft:
        raise ConflictError("There is no change to commit.")
    if (repository.git_folder / "index.lock").exists():
        raise ConflictError("Nothing was committed: another git process holds index.lock.", _BY_HAND)
    has_head = bool(repository.ask("rev-parse", "--verify", "--quiet", "HEAD"))
    if mixed := _with_other_edits(repository, draft, has_head):
        raise ConflictError(
            f"Nothing was committed: there are uncommitted edits of yours in {listed(mixed)}.", _BY_HAND
        )
    paths = joined(draft.paths)
    # The commit is made from an index of its own, so that the user's staged work is neither taken along nor touched.
    with tempfile.TemporaryDirectory(prefix="residents-commit-") as scratch:
        index = Path(scratch) / "index"
        with suppress(FileNotFoundError):
            shutil.copy2(repository.git_folder / "index", index)
        for arguments, data in [
            (["read-tree", *(["--reset", "HEAD"] if has_head else ["--empty"])], b""),
            (["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths),
            (["commit", "--quiet", "--file=-"], message.replace("\0", "").encode(errors="replace")),
        ]:
            done = run_git(root, *arguments, data=data, variables={"GIT_INDEX_FILE": str(index)})
            if done.returncode:
                cause = f"Nothing was committed: git, or one of its hooks, refused.\n{error_output(done)}\n"
                raise SetupError(cause, _BY_HAND)
    name = repository.ask("rev-parse", "--short", "HEAD")[0].strip()
    done = run_git(
        root, "--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", data=paths
    )
    if done.returncode:
        cause = f"Commit {name} was made, but the index could not be updated: {error_output(done)}"
        raise SetupError(cause, f"Run `git reset` on {listed(draft.paths)}.")
    return name


def check_can_commit(root: Path) -> Repository:
    """Also called before a run starts, so that --commit does not fail only after the work is done."""
    if not (repository := Repository.around(root.resolve())):
        raise SetupError(f"{root} is not in a repository that git can use.", "Run `git init`, or leave out --commit.")
    if any(run_git(root, "var", name).returncode for name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")):
        raise SetupError("git does not know who you are.", "Set user.name and user.email with `git config`.")
    for mark, operation in _UNFINISHED.items():
        if (repository.git_folder / mark).exists():
            raise SetupError(f"A git {operation} is under way.", "Finish it first, or leave out --commit.")
    return repository


def _with_other_edits(repository: Repository, draft: Draft, has_head: bool) -> list[str]:
    """The paths that have uncommitted edits besides the draft. In a first commit, files are committed whole."""
    listing = repository.ask("ls-tree", "-r", "-z", "HEAD") if has_head else []
    committed = {path: (fields[:6], fields.split()[2]) for fields, path in (row.split("\t", 1) for row in listing)}
    staged = repository.tracked()

    def is_clean(path: str) -> bool:
        change, entry = draft.changes[path], staged.get(path)
        if not holds(repository.root / path, change.after):
            return False
        if has_head:
            return entry == committed.get(path) and _is_entry(repository, path, change.before, entry)
        return not entry or _is_entry(repository, path, change.before, entry)

    return [path for path in draft.paths if not is_clean(path)]


def _is_entry(repository: Repository, path: str, file: File | None, entry: tuple[str, str] | None) -> bool:
    if not file or not entry:
        return not file and not entry
    mode, object_id = entry
    if mode != git_mode(file) and repository.ask("config", "-z", "--bool", "core.fileMode") != ["false"]:
        return False
    ways = ("--no-filters", f"--path={path}")
    return any(repository.ask("hash-object", "--stdin", way, data=file.data) == [f"{object_id}\n"] for way in ways)
