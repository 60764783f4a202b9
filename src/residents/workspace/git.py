"""Runs git in a given folder, without the environment variables that could point it at another repository."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from residents.domain.errors import SetupError
from residents.domain.wording import clip

# These say who the user is and how git is installed. The other GIT_ variables can redirect it.
_HARMLESS = (
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_EXEC_PATH",
)
_SUBMODULE_MODE = "160000"
_READ_ONLY = ("--no-optional-locks", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")


def run_git(
    folder: Path, *arguments: str, data: bytes = b"", variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    kept = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_HARMLESS)}
    environment = {**kept, **(variables or {})}
    return subprocess.run(["git", *arguments], cwd=folder, input=data, env=environment, capture_output=True)


def error_output(done: subprocess.CompletedProcess[bytes]) -> str:
    return clip((done.stdout + done.stderr).decode(errors="replace").strip(), 2_000)


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@dataclass(frozen=True)
class Repository:
    """Read-only questions. Paths are relative to `root`, which is `prefix` below the top of the work tree."""

    root: Path
    prefix: str
    git_folder: Path
    common_folder: Path

    @staticmethod
    def around(root: Path) -> "Repository | None":
        """None where git is missing, finds no repository, distrusts it, or ignores this whole folder."""
        question = ("--is-inside-work-tree", "--show-prefix", "--absolute-git-dir", "--git-common-dir")
        try:
            done = run_git(root, *_READ_ONLY, "rev-parse", *question)
        except OSError:
            return None
        answers = os.fsdecode(done.stdout).split("\n")[:-1]
        if done.returncode or len(answers) != len(question) or answers[0] != "true":
            return None
        found = Repository(root, answers[1], Path(answers[2]).resolve(), (root / answers[3]).resolve())
        return None if found.prefix and found.ignored([""]) and not found.tracked() else found

    def ask(self, *arguments: str, data: bytes = b"") -> list[str]:
        """The NUL-separated answers."""
        return [answer for answer in os.fsdecode(self.output(*arguments, data=data)).split("\0") if answer]

    def output(self, *arguments: str, data: bytes = b"") -> bytes:
        """Status 1 is git's way to say "none"."""
        done = run_git(self.root, *_READ_ONLY, *arguments, data=data)
        if done.returncode not in (0, 1):
            cause = f"git cannot read the repository at {self.root}: {error_output(done)}"
            raise SetupError(cause, "Repair it until `git status` works there.")
        return done.stdout

    def commit_of(self, name: str) -> str:
        """Empty where there is none."""
        question = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}".replace("\0", " "))
        return run_git(self.root, *_READ_ONLY, *question).stdout.decode().strip()

    def tracked(self) -> dict[str, tuple[str, str]]:
        """The mode and object id of each path in the index."""
        entries = (entry.split("\t", 1) for entry in self.ask("ls-files", "-z", "--stage"))
        return {path: (fields[:6], fields.split()[1]) for fields, path in entries}

    def submodules(self) -> set[str]:
        return {path for path, (mode, _) in self.tracked().items() if mode == _SUBMODULE_MODE}

    def assumed_unchanged(self) -> set[str]:
        """The paths that `git status` does not look at, such as those marked assume-unchanged or skip-worktree."""
        return {entry[2:] for entry in self.ask("ls-files", "-z", "-v") if entry[0] != "H"}

    def ignored(self, paths: list[str]) -> set[str]:
        """Those that an ignore rule matches, tracked or not."""
        # The ./ keeps a name such as `:x` from being read as pathspec magic.
        data = joined(f"./{path}" for path in paths)
        return {path[2:] for path in self.ask("check-ignore", "-z", "--stdin", "--no-index", data=data)}

    def uncommitted(self) -> set[str]:
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
        return {entry[3:].removeprefix(self.prefix) for entry in self.ask("status", *options, "--", ".")}
