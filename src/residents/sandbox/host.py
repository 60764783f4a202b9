"""Which parts of the machine a command is kept from, and which it needs."""

import os
import pwd
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from residents.domain.errors import SetupError
from residents.sandbox.command import Grants
from residents.sandbox.mounts import Mount, itself, real, uncover
from residents.workspace.tree import Tree

_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run", "/var/run")  # other programs' files and sockets
_CREDENTIALS = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .config/gh .config/gcloud "
    ".cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .local/share/keyrings"
)
_INHERITED = (".python-version", ".tool-versions", ".nvmrc", "rust-toolchain", "rust-toolchain.toml", "node_modules")


def home() -> Path:
    return Path(os.environ.get("HOME") or "/").absolute()


def homes() -> set[Path]:
    """HOME, and the account's own folder where that is another."""
    found = {real(home())}
    with suppress(KeyError):
        found.add(real(Path(pwd.getpwuid(os.getuid()).pw_dir)))
    return found - {Path("/")}


def host_mounts(tree: Tree, state: Path, grants: Grants) -> list[Mount]:
    cargo = Path(os.environ.get("CARGO_HOME") or home() / ".cargo")
    private = [*homes(), *_SHARED_FOLDERS, tempfile.gettempdir(), os.environ.get("XDG_RUNTIME_DIR") or "/run"]
    secret = [state, cargo / "credentials", cargo / "credentials.toml"]
    git = [tree.root / ".git", *(tree.git_folders if repository_top(tree) not in homes() else ())]
    readable = [_granted(path, "--allow-read") for path in grants.read]
    mounts = [
        *(itself("hide", path) for path in _existing(private)),
        *(itself("read", path) for path in readable if not path.is_relative_to(tree.root)),
        *(itself("hide", path) for path in _existing(secret) if path not in readable),
        *(itself("read", path) for path in _existing(git)),
        *(itself("write", _granted(path, "--allow-write")) for path in grants.write),
    ]
    return [mount for mount in mounts if mount.target != tree.root]  # that one is the view's


def outside_paths(tree: Tree, grants: Grants) -> list[Path]:
    """What a project needs outside its folder: the rest of its repository, and what tools look for above it."""
    inherited = [folder / name for folder in tree.root.parents for name in _INHERITED]
    granted = [path.expanduser().absolute() for path in (*grants.read, *grants.write)]  # they may lead through links
    return [repository_top(tree), *inherited, *granted, *([Path("/etc/resolv.conf")] if grants.network else [])]


def uncover_safely(paths: Iterable[Path]) -> list[Mount]:
    """A repository can bring its own links and .pth files, so only a grant may uncover credentials."""
    credentials = {real(folder / name) for folder in homes() for name in _CREDENTIALS.split()}
    holding = credentials | {folder for path in credentials for folder in path.parents}
    return [
        mount
        for mount in uncover(paths)
        if mount.target not in holding and credentials.isdisjoint(mount.target.parents)
    ]


def repository_top(tree: Tree) -> Path:
    folders = (tree.root, *tree.root.parents) if tree.git_folders else ()
    return next((folder for folder in folders if (folder / ".git").exists()), tree.root)


def _existing(paths: Iterable[Path | str]) -> list[Path]:
    return [path for path in (real(Path(name)) for name in paths) if os.access(path, os.F_OK) and path != Path("/")]


def _granted(path: Path, flag: str) -> Path:
    found = _existing([path.expanduser()])
    if not found:
        raise SetupError(f"{flag} cannot grant {path}.", "Name a file or folder that exists, and not all of /.")
    return found[0]
