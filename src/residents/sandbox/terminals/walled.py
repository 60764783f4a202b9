"""A terminal in the sandbox: one long command there starts the others, as it is told through a pipe."""

import asyncio
import os
import secrets
import shlex
import time
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from residents.sandbox.command import Completed
from residents.sandbox.output import Output
from residents.sandbox.process import shell
from residents.sandbox.terminals.terminal import POLL_SECONDS

_CHUNK = 1 << 16
_CHUNKS_IN_A_FULL_PIPE = 16
# Job control gives each command a process group, so that one can be stopped and the services of the others live on.
_DRIVER = """
set -m
while read -r order; do
  case $order in
    end) break ;;
    stop) kill -9 -- "-$job" || kill -9 "$job" ;;
    *) ({shell} -c "$(cat {folder}/"$order")" </dev/null >{folder}/out 2>&1; echo $? >{folder}/"$order".status) &
       job=$! ;;
  esac
done <{folder}/in >/dev/null 2>&1
"""


class WalledTerminal:
    def __init__(self, folder: Path, requests: int, out: int, driver: asyncio.Task[Completed]) -> None:
        self._folder, self._requests, self._out, self._driver = folder, requests, out, driver
        self._output = Output()

    async def run(self, command: str, timeout: float) -> Completed:
        """The output also holds what background processes have printed since the last command."""
        name = secrets.token_hex(8)  # an earlier command could have put a link at a name that it can guess
        began, status = time.monotonic(), self._folder / f"{name}.status"
        with (self._folder / name).open("x", encoding="utf-8", errors="replace") as file:
            file.write(command)
        self.send(name)
        while (code := _number_in(status)) is None:
            if self._driver.done():
                ended = self._driver.result()
                return Completed(ended.exit_code or 1, f"{ended.output}\n[The terminal has ended.]", 0)
            if time.monotonic() - began > timeout:
                self.send("stop")
                break
            await asyncio.sleep(POLL_SECONDS)
        self.drain()
        output, self._output = self._output, Output()
        return Completed(code, output.text(), time.monotonic() - began)

    def send(self, word: str) -> None:
        os.write(self._requests, f"{word}\n".encode())

    def drain(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(_CHUNKS_IN_A_FULL_PIPE):
                self._output.add(os.read(self._out, _CHUNK))


@asynccontextmanager
async def walled_terminal(
    folder: Path, start: Callable[[str], Coroutine[Any, Any, Completed]]
) -> AsyncGenerator[WalledTerminal]:
    """`start` runs a command in the sandbox, where `folder` is writable."""
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        requests, out = (named_pipe(folder / name, stack) for name in ("in", "out"))
        driver = asyncio.create_task(start(_DRIVER.format(shell=shell(), folder=shlex.quote(str(folder)))))
        terminal = WalledTerminal(folder, requests, out, driver)
        loop.add_reader(out, terminal.drain)
        stack.callback(loop.remove_reader, out)
        try:
            yield terminal
            terminal.send("end")
            await driver
        finally:
            driver.cancel()
            await asyncio.gather(driver, return_exceptions=True)


def named_pipe(path: Path, stack: ExitStack) -> int:
    """Open at both ends, so that neither side waits for the other or meets an end of file."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    stack.callback(os.close, descriptor)
    return descriptor


def _number_in(file: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int(file.read_bytes()) if file.is_file() and file.stat().st_size < 8 else None
    return None
