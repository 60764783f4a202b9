"""Passes a person's streams, terminal and signals to a command behind a wall, and keeps what it prints.

The command gets a terminal of its own. With the person's, it could type into their shell.
"""

import asyncio
import fcntl
import os
import select
import shlex
import signal
import sys
import termios
import tty
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from residents.sandbox.output import Output

_CHUNK = 1 << 16
_FIRST_FREE_DESCRIPTOR = 10  # the launcher and the shell use the lower ones
_SECONDS_TO_END = 5
_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3
_END_OF_INPUT = b"\x04"


class InteractiveIO(ExitStack):
    """Enter it in the main thread's event loop. After it is left, a signal cancels the task that entered it."""

    def __init__(self) -> None:
        super().__init__()
        self.output = Output()
        self.descriptors: list[int] = []  # for the command, in the order of `attach.py`
        self._last_pipe = 1
        self._loop = asyncio.get_running_loop()

    def __enter__(self) -> "InteractiveIO":
        try:
            control = self._pass_signals()
            terminal = self._open_terminal() if any(map(os.isatty, range(3))) else 0
            streams = [terminal if os.isatty(stream) else self._relayed(stream) if stream else 0 for stream in range(3)]
            for descriptor in (control, *streams):
                self.descriptors.append(
                    self._own(fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE_DESCRIPTOR))
                )
        except BaseException:
            self.close()
            raise
        return self

    def command_for(self, argv: Sequence[str]) -> str:
        source = Path(__file__).with_name("launcher").joinpath("attach.py").read_text()
        return "exec " + shlex.join([sys.executable, "-I", "-S", "-c", source, *map(str, self.descriptors), *argv])

    def say(self, text: str) -> None:
        """Prints to standard error, and keeps the text as part of the command's output."""
        self.output.add(text.encode())
        with suppress(OSError):
            _write(2, text.encode())

    def _pass_signals(self) -> int:
        reader, writer = map(self._own, os.pipe())
        task = asyncio.current_task()
        assert task

        def pass_on(number: int) -> None:
            os.write(writer, bytes([number]))
            if number in (signal.SIGTERM, signal.SIGHUP):
                self.callback(self._loop.call_later(_SECONDS_TO_END, pass_on, signal.SIGKILL).cancel)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                self._loop.add_signal_handler(number, pass_on, number)
                self.callback(self._loop.add_signal_handler, number, task.cancel)
        return reader

    def _open_terminal(self) -> int:
        ours, theirs = map(self._own, os.openpty())
        screen = next(filter(os.isatty, (1, 2, 0)))
        is_typed_at = os.isatty(0) and _is_in_foreground(0)
        is_raw = is_typed_at and screen == 1  # in a pipeline, another program may need the keys
        modes = termios.tcgetattr(screen)
        if is_raw:
            self.callback(_restore, termios.tcgetattr(0))
            tty.setraw(0, termios.TCSANOW)
        else:
            modes[_OUTPUT_FLAGS] &= ~termios.OPOST
            modes[_LOCAL_FLAGS] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, modes)

        def resize() -> None:
            with suppress(termios.error):
                termios.tcsetwinsize(ours, termios.tcgetwinsize(screen))

        resize()
        self._loop.add_signal_handler(signal.SIGWINCH, resize)
        self.callback(self._loop.remove_signal_handler, signal.SIGWINCH)
        self._relay(ours, screen)
        if is_typed_at:
            self._await_keys(ours)
            self.callback(self._loop.remove_reader, 0)
            self.callback(self._loop.remove_writer, ours)
        return theirs

    def _await_keys(self, terminal: int) -> None:
        self._loop.remove_writer(terminal)
        self._loop.add_reader(0, lambda: self._type(_read(0) or _END_OF_INPUT, terminal))

    def _type(self, keys: bytes, terminal: int) -> None:
        """A long paste waits for the command to read it, while its output goes on."""
        self._loop.remove_reader(0)
        with suppress(BlockingIOError):
            keys = keys[os.write(terminal, keys) :]
        if keys:
            self._loop.add_writer(terminal, self._type, keys, terminal)
        elif os.isatty(0):
            self._await_keys(terminal)

    def _relayed(self, target: int) -> int:
        """Two streams that go to one place share a pipe, so that their order holds."""
        if target == 2 and os.path.sameopenfile(1, 2):
            return self._last_pipe
        reader, self._last_pipe = map(self._own, os.pipe())
        self._relay(reader, target)
        return self._last_pipe

    def _relay(self, source: int, target: int) -> None:
        def pass_on() -> bool:
            data = _read(source)
            self.output.add(data)
            try:
                _write(target, data)
            except OSError:  # nobody reads any more: let the command find that out, as it would have
                self._loop.remove_reader(source)
                with Path(os.devnull).open("rb") as nothing:
                    os.dup2(nothing.fileno(), source, inheritable=False)
            return bool(data)

        def drain() -> None:
            self._loop.remove_reader(source)
            while pass_on():
                pass

        os.set_blocking(source, False)
        self._loop.add_reader(source, pass_on)
        self.callback(drain)

    def _own(self, descriptor: int) -> int:
        self.callback(os.close, descriptor)
        return descriptor


def _is_in_foreground(terminal: int) -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(terminal) == os.getpgrp()
    return True  # it does not control this process, so reading it stops nothing


def _restore(modes: list[int | list[bytes | int]]) -> None:
    with suppress(termios.error):
        termios.tcsetattr(0, termios.TCSADRAIN, modes)


def _read(source: int) -> bytes:
    with suppress(OSError):
        return os.read(source, _CHUNK)
    return b""


def _write(target: int, data: bytes) -> None:
    while data:
        select.select([], [target], [])
        with suppress(BlockingIOError):
            data = data[os.write(target, data) :]
