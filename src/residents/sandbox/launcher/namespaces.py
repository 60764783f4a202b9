"""What bubblewrap does, for a machine where it is missing or too old to mount an overlay. Needs Linux 5.12."""
# ruff: noqa: PTH102, PTH103, PTH109, PTH110, PTH112, PTH120, PTH123, PTH211

import fcntl
import os
import signal
import stat
import struct

from . import libc

_USER_MOUNT_PID_IPC_UTS = 0x10000000 | 0x20000 | 0x20000000 | 0x8000000 | 0x4000000
_NETWORK = 0x40000000
_NOSUID, _NODEV, _NOEXEC, _RECURSIVE_PRIVATE = 2, 4, 8, 0x4000 | 1 << 18
_HERE, _EMPTY_PATH, _RECURSIVE = -100, 0x1000, 0x8000
_CLONE, _FROM_EMPTY_PATH, _READ_ONLY = 1, 4, 1
_INET, _DATAGRAM, _SET_INTERFACE_FLAGS, _UP = 2, 2, 0x8914, 1
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
_KERNEL_SETTINGS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")


def enter(mounts: list[list[str]], network: bool) -> None:
    """Returns in a grandchild, inside the new namespaces."""
    folder = os.getcwd()
    _unshare(network)
    _continue_in_child()  # the first process of its namespace: when it ends, the kernel ends all the others
    _mount_all(mounts)
    os.chdir(folder)
    _continue_in_child()  # the first process ignores most signals, so it must not be the command
    libc.drop_privileges()


def _unshare(network: bool) -> None:
    uid, gid = os.geteuid(), os.getegid()
    libc.call("unshare", _USER_MOUNT_PID_IPC_UTS | (0 if network else _NETWORK))
    for name, text in {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}.items():
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(text.encode())
    if not network:
        handle = libc.call("socket", _INET, _DATAGRAM, 0)
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        os.close(handle)


def _continue_in_child() -> None:
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
    if child := os.fork():
        while (ended := os.wait())[0] != child:
            pass
        os._exit(libc.exit_code(ended[1]))


def _mount_all(mounts: list[list[str]]) -> None:
    libc.call("mount", None, "/", None, _RECURSIVE_PRIVATE, None)
    # Take hold of every source first: the mounts will cover most of them.
    devices = {name: _detached_mount("write", f"/dev/{name}", f"/dev/{name}") for name in _DEVICES}
    held = [_detached_mount(*mount) for mount in mounts]
    _make_read_only(_HERE, "/")
    _mount_devices(devices)
    libc.call("mount", "proc", "/proc", "proc", _NOSUID | _NODEV | _NOEXEC, None)
    for path in filter(os.path.exists, _KERNEL_SETTINGS):
        _attach(_detached_mount("read", path, path), path)
    for (access, target, source), handle in zip(mounts, held, strict=True):
        if handle is not None:
            _attach(handle, target)
        elif access == "link":
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(source, target)
        else:
            _mount_empty(target)


def _detached_mount(access: str, target: str, source: str) -> int | None:
    """A mount that is attached nowhere yet; None for a link or a hidden folder."""
    if access == "link" or (access == "hide" and os.path.isdir(target)):
        return None
    if access == "overlay":
        # Handles spare us the escaping of commas and colons.
        layers = {"lowerdir": target, "upperdir": f"{source}/upper", "workdir": f"{source}/work"}
        options = [f"{name}=/proc/self/fd/{os.open(path, os.O_PATH)}" for name, path in layers.items()]
        libc.call("mount", "overlay", source, "overlay", _NOSUID | _NODEV, ",".join([*options, "userxattr"]))
    origin = os.devnull if access == "hide" else source
    handle = libc.call("open_tree", _HERE, origin, _CLONE | _RECURSIVE | os.O_CLOEXEC)
    if access in ("read", "hide"):
        _make_read_only(handle, "")
    return handle


def _attach(handle: int | None, target: str) -> None:
    assert handle is not None
    if stat.S_ISDIR(os.fstat(handle).st_mode):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target)
    libc.call("move_mount", handle, "", _HERE, target, _FROM_EMPTY_PATH)
    os.close(handle)


def _make_read_only(handle: int, path: str) -> None:
    attributes = struct.pack("=4Q", _READ_ONLY | _NOSUID | _NODEV, 0, 0, 0)
    libc.call("mount_setattr", handle, path, _RECURSIVE | _EMPTY_PATH, attributes, len(attributes))


def _mount_empty(target: str) -> None:
    os.makedirs(target, exist_ok=True)
    libc.call("mount", "tmpfs", target, "tmpfs", _NOSUID | _NODEV, "mode=0755")


def _mount_devices(devices: dict[str, int | None]) -> None:
    _mount_empty("/dev")
    for name, handle in devices.items():
        _attach(handle, f"/dev/{name}")
    for name, text in _DEVICE_LINKS.items():
        os.symlink(text, f"/dev/{name}")
    os.mkdir("/dev/shm")
    os.mkdir("/dev/pts")
    libc.call("mount", "devpts", "/dev/pts", "devpts", _NOSUID | _NOEXEC, "newinstance,ptmxmode=0666,mode=620")
