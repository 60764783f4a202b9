"""A program that stays running in a sandbox, and is spoken to through its standard streams."""

import os
import select
import shlex
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event

from residents.sandbox.command import Completed
from residents.sandbox.terminals.walled import named_pipe

_CHUNK = 1 << 16


class Service:
    def __init__(self, folder: Path, requests: int, replies: int, end: Future[Completed]) -> None:
        self.folder = folder  # where it sees the tree
        self._requests, self._replies, self._end = requests, replies, end
        self._unsent = bytearray()

    def send(self, data: bytes) -> None:
        """Queues data, which is written during `receive` so that a full pipe blocks neither side."""
        self._unsent += data

    def receive(self, seconds: float) -> bytes:
        """Empty if nothing came in time. Raises EOFError, with the program's error output, once it has ended."""
        has_ended = self._end.done()
        readable, writable, _ = select.select([self._replies], [self._requests] if self._unsent else [], [], seconds)
        with suppress(BlockingIOError):
            if writable:
                del self._unsent[: os.write(self._requests, self._unsent[:_CHUNK])]
        if readable:
            return os.read(self._replies, _CHUNK)
        if has_ended:
            raise EOFError(self._end.exception() or self._end.result().output.strip())
        return b""


@contextmanager
def started(
    argv: Sequence[str], folder: Path, exchange: Path, run: Callable[[str, Event], Completed]
) -> Generator[Service]:
    """`run` runs a command in the sandbox, where `exchange` is writable, until the event is set."""
    stop, pipes = Event(), (exchange / "in", exchange / "out")
    command = f"exec {shlex.join(argv)} <{shlex.quote(str(pipes[0]))} >{shlex.quote(str(pipes[1]))}"
    with ExitStack() as stack:
        requests, replies = (named_pipe(path, stack) for path in pipes)
        thread = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(stop.set)
        yield Service(folder, requests, replies, thread.submit(run, command, stop))
