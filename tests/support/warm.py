"""`python -m MODULE` without the wait for its imports. Each run is still a process of its own."""

import atexit
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

_SERVER = Path(__file__).with_name("warm_server.py")


class WarmPython:
    """`preparation` is code that runs before the forks. `variables` are those that Python reads as it starts."""

    def __init__(self, module, preparation, **variables):
        self._module, self._preparation, self._variables = module, preparation, variables
        self._idle = []
        atexit.register(self._close)

    def run(self, arguments, *, cwd, env, timeout, stdin=b"", stderr=None):
        """As `subprocess.run` with captured output. The return code is None after the timeout."""
        with tempfile.TemporaryDirectory() as folder, self._server() as server:
            given, out, err = (Path(folder, name) for name in ("in", "out", "err"))
            for file, data in {given: stdin, out: b"", err: b""}.items():
                file.write_bytes(data)
            streams = [given, out, out if stderr == subprocess.STDOUT else err]
            request = {"module": self._module, "arguments": arguments, "cwd": cwd, "env": env, "streams": streams}
            server.stdin.write(json.dumps(request, default=os.fspath).encode() + b"\n")
            code = _wait(server.stdout, timeout)
            return subprocess.CompletedProcess(arguments, code, out.read_bytes(), err.read_bytes())

    @contextmanager
    def _server(self):
        """One serves one run at a time, so threads get one each."""
        try:
            server = self._idle.pop()
        except IndexError:
            words = [sys.executable, "-P", _SERVER, self._preparation]
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            server = subprocess.Popen(words, env=os.environ | self._variables, cwd="/", **streams)
        yield server
        self._idle.append(server)

    def _close(self):
        for server in self._idle:
            server.kill()
            server.communicate()


def _wait(answers, timeout):
    child, code = int(answers.readline()), None
    try:
        if select.select([answers], [], [], timeout)[0]:
            code = int(answers.readline())
    finally:
        if code is None:
            with suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
            answers.readline()
    return code
