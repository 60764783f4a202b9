"""The walls, which confine a command. Each turns a list of mounts into a plan for the launcher."""

import os
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from residents.domain.errors import SetupError
from residents.sandbox.launcher.landlock import kernel_version
from residents.sandbox.mounts import Mount

_BWRAP_OPTIONS = "--unshare-all --cap-drop ALL --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc"
_LANDLOCK_DEVICES = [
    Path("/dev", name) for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
]
_LANDLOCK_GAPS = {  # by the version of Landlock that closes each
    3: "Commands can empty files outside the tree: this kernel's Landlock cannot forbid it.",
    6: "Commands can send signals to your other programs.",
    9: "Commands can connect to local sockets, such as Docker's or an SSH agent's.",
}
_SEATBELT_PROGRAM = Path("/usr/bin/sandbox-exec")
_SEATBELT_ALWAYS = r"""(version 1)
(allow default)
(deny appleevent-send lsopen)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|dtracehelper|ptmx|tty.*|fd/.*|stdout|stderr)$"))
(deny network*)"""
_SEATBELT_LOOPBACK = """(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_SEATBELT_NETWORK = """(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))"""


class Wall(Protocol):
    """Creating one raises SetupError or OSError if the machine does not have it."""

    @property
    def protection(self) -> str: ...

    @property
    def gaps(self) -> tuple[str, ...]: ...

    def plan(self, mounts: Sequence[Mount], folder: Path) -> dict[str, Any]:
        """For the launcher: `argv` to put before the command, or what to enter itself (`namespaces`, `landlock`)."""
        ...


def _confinement(network: bool) -> str:
    """Describes a wall that confines both files and the network."""
    return f"the host is read-only, home is hidden and the network is {'allowed' if network else 'off'}"


class Bubblewrap:
    """The system's bubblewrap. Any version can bind a copy; an overlay needs 0.11."""

    gaps: tuple[str, ...] = ()

    def __init__(self, network: bool) -> None:
        program = shutil.which("bwrap")
        if not program:
            raise SetupError("bwrap is not on PATH.")
        self.protection = f"under bubblewrap {_confinement(network)}"
        self._argv = [Path(program).absolute(), *_BWRAP_OPTIONS.split(), *(["--share-net"] if network else [])]

    def plan(self, mounts: Sequence[Mount], folder: Path) -> dict[str, Any]:
        words = [*self._argv, *(word for mount in mounts for word in _bwrap_options(mount)), "--chdir", folder, "--"]
        return {"argv": [str(word) for word in words]}


def _bwrap_options(mount: Mount) -> list[str | Path]:
    match mount.access:
        case "hide":
            return ["--tmpfs", mount.target] if mount.target.is_dir() else ["--ro-bind", os.devnull, mount.target]
        case "read":
            return ["--ro-bind", mount.source, mount.target]
        case "write":
            return ["--bind", mount.source, mount.target]
        case "link":
            return ["--symlink", mount.source, mount.target]
        case "overlay":
            upper, work = mount.source / "upper", mount.source / "work"
            return ["--overlay-src", mount.target, "--overlay", upper, work, mount.target]


class Namespaces:
    """Linux namespaces that the launcher enters by itself."""

    gaps: tuple[str, ...] = ()

    def __init__(self, network: bool) -> None:
        if sys.platform != "linux":
            raise SetupError("Only Linux has namespaces.")
        self.protection = f"in Linux namespaces {_confinement(network)}"
        self._network = network

    def plan(self, mounts: Sequence[Mount], folder: Path) -> dict[str, Any]:
        rows = [[mount.access, str(mount.target), str(mount.source)] for mount in mounts]
        return {"namespaces": {"mounts": rows, "network": self._network}}


class Landlock:
    """For Linux without user namespaces. Landlock can only allow, so a folder is hidden by allowing all beside it."""

    protection = "under Landlock they cannot write files elsewhere or read those in home"

    def __init__(self, network: bool) -> None:
        if sys.platform != "linux":
            raise SetupError("Only Linux has Landlock.")
        version = kernel_version()
        # Landlock filters by port and not by address, so denying TCP would also break every test server on loopback.
        self.gaps = (
            *(() if network else ("Commands can use the network.",)),
            "Commands can write all that lies inside the tree, a .git folder too.",
            "Commands can list hidden folders, and change the modes and times of your files.",
            *(gap for since, gap in _LANDLOCK_GAPS.items() if version < since),
        )

    def plan(self, mounts: Sequence[Mount], folder: Path) -> dict[str, Any]:
        hidden = {Path("/dev"), *(mount.target for mount in mounts if mount.access == "hide")}
        readable = [Path("/"), *(mount.target for mount in mounts if mount.access == "read")]
        writable = [*_LANDLOCK_DEVICES, *(mount.target for mount in mounts if mount.access == "write")]
        read = [str(part) for path in readable for part in _without_hidden(path, hidden)]
        return {"landlock": {"read": read, "write": [str(path) for path in writable]}}


def _without_hidden(path: Path, hidden: Collection[Path]) -> Iterator[Path]:
    if path in hidden:
        return
    if not any(place.is_relative_to(path) for place in hidden):
        yield path
        return
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if not entry.is_symlink():  # a rule on a link would hold for its target
                yield from _without_hidden(Path(entry.path), hidden)


class Seatbelt:
    """The sandbox of macOS."""

    def __init__(self, network: bool) -> None:
        if not _SEATBELT_PROGRAM.exists():
            raise SetupError("Only macOS has Seatbelt.")
        self.protection = f"under Seatbelt {_confinement(network)}"
        self.gaps = (
            "Commands can reach this machine's own servers and system services.",
            "A process that detaches at once may outlive its command.",
        )
        self._network = network

    def plan(self, mounts: Sequence[Mount], folder: Path) -> dict[str, Any]:
        return {"argv": [str(_SEATBELT_PROGRAM), *seatbelt_arguments(mounts, self._network)]}


def seatbelt_arguments(mounts: Sequence[Mount], network: bool) -> list[str]:
    """Paths travel as parameters, so none is ever read as part of the profile. The last rule that fits decides."""
    rules = [_SEATBELT_ALWAYS, _SEATBELT_NETWORK if network else _SEATBELT_LOOPBACK]
    parameters: list[str] = []
    for index, mount in enumerate(mount for mount in mounts if mount.access != "link"):
        parameters += ["-D", f"P{index}={mount.target}"]
        below = f'(subpath (param "P{index}"))'
        reading = "deny" if mount.access == "hide" else "allow"
        writing = "allow" if mount.access == "write" else "deny"
        rules += [
            f"({reading} file-read-data {below})",  # metadata stays readable: paths lead through hidden folders
            f"({reading} network-outbound (remote unix-socket {below}))",
            f"({writing} file-write* {below})",
            f"({writing} network-bind network-inbound (local unix-socket {below}))",
        ]
    above = {folder for mount in mounts if mount.access == "write" for folder in mount.target.parents}
    for index, folder in enumerate(sorted(above)):  # tools list the folders above a project
        parameters += ["-D", f"A{index}={folder}"]
        rules.append(f'(allow file-read-data (literal (param "A{index}")))')
    return [*parameters, "-p", "\n".join(rules), "--"]


class NoWall:
    """Confines nothing. The environment is still filtered, the limits hold, and every process is ended."""

    protection = "only their environment, time, output and memory are limited"

    def __init__(self, network: bool) -> None:
        self.gaps = (
            "Commands can read and write all that you can, home and .git too.",
            *(() if network else ("Commands can use the network.",)),
            *(() if sys.platform == "linux" else ("A process that detaches at once may outlive its command.",)),
        )

    def plan(self, mounts: Sequence[Mount], folder: Path) -> dict[str, Any]:
        return {}
