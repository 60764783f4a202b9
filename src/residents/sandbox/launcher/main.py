"""Starts a command behind its wall, and sees to it that none of its processes is left.

The plan comes marshalled on standard input. When that input closes, for whatever reason, everything is killed.
"""
# ruff: noqa: PTH123, PTH208

import marshal
import os
import select
import signal
import sys

from . import landlock, libc, namespaces

_MARKER = 3
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def main() -> int:
    plan = marshal.load(sys.stdin.buffer)
    if sys.platform == "linux":
        libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)  # a daemon that detaches becomes our child
    if child := os.fork():
        try:
            return wait_for(child)
        finally:
            end_all(child)
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        if "namespaces" in plan:
            namespaces.enter(**plan["namespaces"])
        if "landlock" in plan:
            landlock.restrict(**plan["landlock"])
        exec_command(plan["argv"], plan["marker"])
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr, flush=True)
    return 1


def exec_command(argv: list[str], marker: int) -> None:
    if marker != _MARKER:
        os.dup2(marker, _MARKER)
        os.close(marker)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(argv[0], argv)


def wait_for(child: int) -> int:
    signals, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, *_STOP_SIGNALS):
        signal.signal(number, lambda _number, _frame: None)
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            return libc.exit_code(status)
        if pid == 0:
            ready, _, _ = select.select([0, signals], [], [])
            if 0 in ready or set(os.read(signals, 512)) & set(_STOP_SIGNALS):
                os.kill(child, signal.SIGKILL)
                return 128 + signal.SIGKILL


def end_all(group: int) -> None:
    """Kills until no child is left. The children of a killed process become ours, so this takes several rounds."""
    kill(-group)
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in children():
                    kill(pid)
                select.select([], [], [], 0.002)
    except ChildProcessError:
        return


def children() -> list[int]:
    processes = os.listdir("/proc") if sys.platform == "linux" else []
    return [int(name) for name in processes if name.isdigit() and parent_of(name) == os.getpid()]


def parent_of(pid: str) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return 0


def kill(pid: int) -> None:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return
