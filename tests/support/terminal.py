"""A program in a real terminal, seen as its user sees it."""

import os
import time

import pexpect
import pyte

from tests.support.scenario import COMMAND


class Terminal:
    def __init__(self, *words, cwd, columns=100, **variables):
        self._screen = pyte.HistoryScreen(columns, 40, history=10_000, ratio=0.001)
        self._stream, self._seen, self.raw = pyte.Stream(self._screen), 0, ""
        env = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns), **variables}
        arguments = [*COMMAND[1:], *map(str, words)]
        self.child = pexpect.spawn(COMMAND[0], arguments, cwd=cwd, env=env, dimensions=(40, columns), encoding="utf-8")
        self._screen.write_process_input = self.child.send

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    @property
    def text(self):
        above = ("".join(line[x].data for x in range(self._screen.columns)) for line in self._screen.history.top)
        return "\n".join(line.rstrip() for line in [*above, *self._screen.display]).rstrip()

    def expect(self, words, seconds=60):
        """Waits until they appear below what was last expected. Gives all since then, as one line."""
        deadline = time.monotonic() + seconds
        while words not in (fresh := " ".join(self.text.split())[self._seen :]):
            assert time.monotonic() < deadline and self._read(), f"No {words!r} in:\n{self.text}"
        self._seen += fresh.index(words) + len(words)
        return fresh

    def type(self, line, after=">"):
        self.expect(after)
        self.child.send(f"{line}\r")
        self.expect(" ".join(line.split()))

    def at_prompt(self, line):
        """The prompt is the last thing on the screen."""
        deadline = time.monotonic() + 60
        while not self.text.endswith(("\n>", "skip>")):
            assert time.monotonic() < deadline and self._read(), f"No prompt in:\n{self.text}"
        self._seen = len(" ".join(self.text.split()))
        self.child.send(f"{line}\r")
        if line and line.isprintable():
            self.expect(line)

    def status(self):
        while self._read():
            pass
        return self.child.wait()

    def _read(self):
        try:
            data = self.child.read_nonblocking(65_536, 0.2)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True
