"""Reading many files on all cores.

The workers are plain child interpreters. A `multiprocessing` pool would either fork a process that has threads, or run
the user's script a second time.
"""

import fcntl
import gc
import os
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from residents.index.records import FileRecord, record_of

_FILES_WORTH_A_CORE = 150
_BATCH = 12
_BATCHES_GIVEN, _BATCHES_HELD = 4, 12  # at most, for each worker: to do, and waiting for their turn in the order
_PIPE_BYTES = 2**20  # so that a worker goes on while its answers wait
_BOOT = "import sys; sys.path[:] = sys.argv[3:]; from residents.index.workers import serve; serve()"


def records_of(root: Path, paths: Sequence[str]) -> Generator[FileRecord]:
    """In the order of `paths`. This process reads too, whenever the workers have enough to do."""
    count = min(_cores(), len(paths) // _FILES_WORTH_A_CORE) - 1
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(_Worker(root))) for _ in range(count)]
        turns: deque[_Worker | _Read] = deque()
        for batch in (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)):
            worker = min(workers, key=lambda worker: len(worker.batches), default=None)
            if worker and len(worker.batches) < _BATCHES_GIVEN:
                worker.give(batch)
                turns.append(worker)
            else:
                turns.append(_Read(root, batch))
            while turns and (turns[0].is_ready() or len(turns) > len(workers) * _BATCHES_HELD):
                yield from turns.popleft().take()
        for turn in turns:
            yield from turn.take()


def serve() -> None:
    """A worker's main loop. It ends when its input does, so it cannot outlive its parent."""
    gc.set_threshold(50_000)
    orders, answers = Connection(int(sys.argv[1])), Connection(int(sys.argv[2]))
    with suppress(EOFError):
        while True:
            answers.send(_Read(*orders.recv()).take())


class _Read:
    """A batch that is read in this process."""

    def __init__(self, root: Path, batch: Sequence[str]) -> None:
        self._records = [record_of(root, path) for path in batch]

    def is_ready(self) -> bool:
        return True

    def take(self) -> list[FileRecord]:
        return self._records


class _Worker:
    """Where the child cannot start, or dies, its batches are read in this process."""

    def __init__(self, root: Path) -> None:
        self.batches: deque[Sequence[str]] = deque()
        self._root = root
        self._process: subprocess.Popen[bytes] | None = None
        its_orders, self._orders = Pipe(duplex=False)
        self._answers, its_answers = Pipe(duplex=False)
        ends = its_orders.fileno(), its_answers.fileno()
        # Isolated, so that nothing in the current folder, which is the user's project, is imported.
        folders = (entry for entry in sys.path if Path(entry).is_absolute())
        command = [sys.executable or "", "-I", "-c", _BOOT, *map(str, ends), *folders]
        with its_orders, its_answers, suppress(OSError):
            nowhere = subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, pass_fds=ends)
            if sys.platform == "linux":
                fcntl.fcntl(its_answers.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def give(self, batch: Sequence[str]) -> None:
        self.batches.append(batch)
        with suppress(OSError):
            self._orders.send((self._root, batch))

    def is_ready(self) -> bool:
        return self._answers.poll()

    def take(self) -> list[FileRecord]:
        batch = self.batches.popleft()
        with suppress(OSError, EOFError):
            return self._answers.recv()
        return _Read(self._root, batch).take()

    def close(self) -> None:
        self._orders.close()
        self._answers.close()
        if self._process:
            self._process.kill()
            self._process.wait()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
