"""A terminal on the machine itself. What a command installs or starts outlives the run."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from residents.sandbox.command import Completed
from residents.sandbox.output import Output
from residents.sandbox.process import shell
from residents.sandbox.terminals.terminal import POLL_SECONDS

_MOST_BYTES_PRINTED = 200 << 20


@dataclass(frozen=True)
class MachineTerminal:
    folder: Path
    environment: Mapping[str, str]

    async def run(self, command: str, timeout: float) -> Completed:
        began, output = time.monotonic(), Output()
        with TemporaryFile("a+b") as file:  # a pipe would close on a service that is meant to stay
            process = subprocess.Popen(
                [shell(), "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                cwd=self.folder,
                env=self.environment,
                start_new_session=True,
            )
            try:
                while process.poll() is None and time.monotonic() - began < timeout:
                    if os.fstat(file.fileno()).st_size > _MOST_BYTES_PRINTED:
                        break
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                if (code := process.poll()) is None:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            for at in range(0, os.fstat(file.fileno()).st_size, 1 << 20):
                output.add(os.pread(file.fileno(), 1 << 20, at))
        return Completed(code if code is None or code >= 0 else 128 - code, output.text(), time.monotonic() - began)
