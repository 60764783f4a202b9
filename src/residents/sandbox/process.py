"""Running one command through the launcher: its output, its deadline and its memory."""

import marshal
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import psutil

from residents.domain.wording import clip
from residents.sandbox.command import Completed
from residents.sandbox.output import Output

KILLED = 137
_TICK = 0.05
_SECONDS_TO_EXIT = 10
_CHUNK = 1 << 16
_BOOT = "import os, sys; sys.path.append(sys.argv[1]); from launcher.main import main; os._exit(main())"


@dataclass(frozen=True)
class Launch:
    launcher: Path
    wall: Mapping[str, Any]  # see `Wall.plan`
    command: str
    folder: Path
    environment: Mapping[str, str]
    timeout: float
    memory_mb: int
    descriptors: Sequence[int] = ()  # that the command inherits


def shell() -> str:
    return "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"


def default_memory_mb() -> int:
    return int(psutil.virtual_memory().total * 0.8) >> 20


def execute(launch: Launch, stop: Event) -> Completed:
    """Blocks until no process of the command is left. Raises OSError if it never started."""
    began = time.monotonic()
    output = Output()
    began_reader, began_writer = os.pipe()
    with open(began_reader, "rb", buffering=0) as marker:  # noqa: PTH123
        with open(began_writer, "wb"):  # noqa: PTH123
            process = _start(launch, began_writer)
        processes = _ProcessTree(process.pid)
        try:
            _send(process, _plan(launch, began_writer))
            exit_code = _watch(process, launch, processes, output, stop)
        finally:
            _end(process, processes, output)
        os.set_blocking(began_reader, False)
        if exit_code is not None and not marker.read(1):
            raise OSError(clip(output.text().strip(), 600) or f"It ended with status {exit_code}.")
    note = ""
    if processes.is_too_big:
        note = f"\n[Stopped: it used more than {launch.memory_mb:,} MB of memory. --max-memory MB raises the limit.]\n"
    return Completed(exit_code, output.text() + note, time.monotonic() - began)


def _start(launch: Launch, marker: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _BOOT, launch.launcher.parent],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=launch.environment,
        cwd=launch.folder,
        pass_fds=[marker, *launch.descriptors],
        start_new_session=True,
    )


def _plan(launch: Launch, marker: int) -> dict[str, Any]:
    """The shell writes to the marker from inside the wall, which tells a failed set-up from a failed command."""
    announced: Sequence[str] = ["/bin/sh", "-c", 'printf . >&3 && exec "$@" 3>&-', "sh", shell(), "-c", launch.command]
    return {**launch.wall, "argv": [*launch.wall.get("argv", ()), *announced], "marker": marker}


def _send(process: subprocess.Popen[bytes], plan: dict[str, Any]) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # its output says why it is gone
        process.stdin.write(marshal.dumps(plan))
        process.stdin.flush()


def _watch(
    process: subprocess.Popen[bytes], launch: Launch, processes: "_ProcessTree", out: Output, stop: Event
) -> int | None:
    assert process.stdout
    deadline = time.monotonic() + launch.timeout
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (code := process.poll()) is None:
            if stop.is_set() or time.monotonic() > deadline:
                return None
            if processes.outgrew(launch.memory_mb):
                return KILLED
            if selector.select(_TICK):
                data = os.read(process.stdout.fileno(), _CHUNK)
                out.add(data)
                if not data:
                    time.sleep(0.001)  # the launcher holds the pipe, so it is just leaving
    return code if code >= 0 else 128 - code


def _end(process: subprocess.Popen[bytes], processes: "_ProcessTree", output: Output) -> None:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.close()  # tells the launcher to kill everything; it also closes if this process dies
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_EXIT)
    process.kill()
    process.wait()
    processes.kill()
    with process.stdout as pipe, suppress(BlockingIOError):
        os.set_blocking(pipe.fileno(), False)
        for _ in range(16):  # as much as a pipe can hold
            output.add(os.read(pipe.fileno(), _CHUNK))


class _ProcessTree:
    """The processes below the launcher. They are remembered in case it is killed or cannot adopt orphans."""

    def __init__(self, launcher: int) -> None:
        self.is_too_big = False
        self._launcher = psutil.Process(launcher)
        self._members: set[psutil.Process] = set()
        self._next_look = time.monotonic() + _TICK

    def outgrew(self, megabytes: int) -> bool:
        """Resident memory, not address space, of which the JVM, Go and node reserve far more than they use."""
        if time.monotonic() >= self._next_look:
            with suppress(psutil.Error):
                self._members = {p for p in self._members if p.is_running()} | {*self._launcher.children(True)}
            self.is_too_big = self._bytes(exact=False) >> 20 > megabytes and self._bytes(exact=True) >> 20 > megabytes
            self._next_look = time.monotonic() + 4 * _TICK
        return self.is_too_big

    def kill(self) -> None:
        for member in self._members:
            with suppress(psutil.Error):
                member.kill()

    def _bytes(self, exact: bool) -> int:
        """The exact sum counts pages shared between forks only once, but is slow."""
        total = 0
        for member in self._members:
            with suppress(psutil.Error):
                size = member.memory_info().rss
                with suppress(psutil.AccessDenied):
                    size = getattr(member.memory_full_info(), "pss", size) if exact else size
                total += size
        return total
