"""Getting a repository to a worker: by cloning it, or as a tar archive if the worker cannot see the folder."""

import io
import tarfile
from collections.abc import Iterable
from pathlib import Path

from residents.domain.errors import SetupError
from residents.domain.wording import first_line
from residents.workspace.git import Repository, error_output, run_git

_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0"}
_IDENTITY = ("-c", "user.name=Residents", "-c", "user.email=residents@example.invalid", "-c", "commit.gpgsign=false")


def clone(source: str, commit: str, folder: Path) -> None:
    """Only that commit, where the server allows it: later history may hold the answer."""
    if commit and Path(source).is_absolute() and (local := Repository.around(Path(source))):
        commit = local.commit_of(commit) or commit
    folder.mkdir(parents=True)
    _git(folder, "init", "-q")
    try:
        _git(folder, "fetch", "-q", "--depth=1", "--", source, commit or "HEAD")
        wanted = "FETCH_HEAD"
    except SetupError:
        _git(folder, "fetch", "-q", "--tags", "--", source, "+refs/heads/*:refs/remotes/origin/*", "+HEAD:refs/start")
        wanted = commit.replace("HEAD", "refs/start") or "refs/start"
    _git(folder, "checkout", "-q", "--detach", wanted, "--")


def commit_all(folder: Path) -> None:
    for arguments in (("init", "-q"), ("add", "-Af"), (*_IDENTITY, "commit", "-qnm", "Start", "--allow-empty")):
        _git(folder, *arguments)


def packed(root: Path, paths: Iterable[str]) -> bytes:
    with io.BytesIO() as buffer:
        with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
            for path in paths:
                archive.add(root / path, path)
        return buffer.getvalue()


def unpack(data: bytes, folder: Path) -> None:
    def inside_only(member: tarfile.TarInfo, where: str) -> tarfile.TarInfo | None:
        try:
            checked = tarfile.data_filter(member, where)
        except tarfile.FilterError:
            return None
        return checked.replace(mode=member.mode & 0o777) if checked.isfile() else checked

    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        archive.extractall(folder, filter=inside_only)


def _git(folder: Path, *arguments: str) -> None:
    if (done := run_git(folder, *arguments, variables=_UNATTENDED)).returncode:
        raise SetupError(
            f"The repository could not be fetched: {first_line(error_output(done), 300)}.", "Check `repo` and `commit`."
        )
