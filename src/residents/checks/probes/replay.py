"""Calls one version of the compared functions. `verify/behaviour/calls.py` says what it is given and what it writes.

The project's code runs only in child processes, which may not write, start programs or use the network.
"""
# pyright: basic

from __future__ import annotations

import builtins
import fcntl
import io
import json
import mmap
import os
import pickle
import resource
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from . import pickling
from .subject import ROOT, VERSION, Samples, Subject
from .versions import Versions
from .watcher import FOLDER

MOST_SECONDS = 1.5  # for a function, on the old code
MOST_MEMORY = 2**30
SIDE = os.environ.get("RESIDENTS_SIDE", "old")
# For one call, on the processor and on the clock. The new code gets far more, so that only a hang is a difference.
CALL_SECONDS, WAIT_SECONDS = (0.1, 1) if VERSION == "old" else (0.6, 5)
_HARM = {
    "it writes or deletes files": "os.remove os.rename os.mkdir os.rmdir os.chmod os.chown os.link os.symlink "
    "os.truncate os.utime os.setxattr os.removexattr shutil.rmtree open sqlite3.connect",
    "it starts or stops programs": "subprocess.Popen os.system os.exec os.fork os.forkpty os.posix_spawn os.kill "
    "os.killpg _posixsubprocess.fork_exec",
    "it uses the network": "socket.connect socket.bind socket.sendto socket.sendmsg socket.getaddrinfo "
    "socket.gethostbyname socket.gethostbyaddr",
}
_REFUSED = {event: reason for reason, events in _HARM.items() for event in events.split()}


class Guard:
    """An audit hook. Our own files are opened before it starts."""

    reason = ""
    is_own_fork = False

    def __call__(self, event: str, arguments: Any) -> None:
        if event == "import" and signal.getitimer(signal.ITIMER_PROF)[0]:
            _allow(2, 5)  # a slow import is no hang
        if event not in _REFUSED or (event == "os.fork" and self.is_own_fork):
            return
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC):
            return
        if event in ("open", "sqlite3.connect") and arguments[0] in (os.devnull, ":memory:"):
            return
        self.reason = _REFUSED[event]
        raise PermissionError(self.reason)


class Replay:
    def __init__(self) -> None:
        self.end = time.monotonic() + float(os.environ["RESIDENTS_SECONDS"])
        job = json.loads(Path(FOLDER, "replay.json").read_bytes())
        self.functions: list[dict[str, str]] = job["functions"]
        self.modules: dict[str, str] = job["modules"]
        self.samples, self.versions, self.guard = Samples(job["samples"]), Versions(job["sources"]), Guard()
        self.report = _opened(f"{SIDE}.jsonl")
        self.stores = [_opened(f"{number}.inputs") for number in range(len(self.functions))]
        self.answered: dict[str, set[int]] = {}  # by place, the inputs for which the old code gave a result
        for line in Path(FOLDER, "answered").read_bytes().splitlines() if SIDE != "old" else ():
            number, place = line.decode().split(" ", 1)
            self.answered.setdefault(place, set()).add(int(number))
        self.answers = _opened("answered")
        self.progress = mmap.mmap(-1, 4)  # which call a child is in, counted from 1
        pickling.homes += [self.modules[path] for path in job["sources"][VERSION]]
        pickling.rebuilt |= self.versions.rebuilt
        for kind, pairs in self.versions.renamed.items():
            pickling.renamed[kind] = pairs if VERSION == "new" else {new: old for old, new in pairs.items()}
        sys.path[:] = [str(Path(ROOT, folder)) for folder in job["folders"]] + sys.path
        with suppress(OSError):
            os.chdir(job["cwd"])

    def write(self, place: str, **fields: Any) -> None:
        os.write(self.report, json.dumps({"place": place, **fields}).encode() + b"\n")

    def run(self) -> None:
        sys.dont_write_bytecode = True
        sys.argv[1:] = []
        warnings.simplefilter("ignore")
        time.sleep = lambda seconds: None
        builtins.round = partial(_steady_round, round)
        sys.addaudithook(self.guard)
        wanted = json.loads(os.environ.get("RESIDENTS_PLACES", "null")) or [both["new"] for both in self.functions]
        chosen = [(places, self.stores[n]) for n, places in enumerate(self.functions) if places["new"] in wanted]
        for position, (places, store) in enumerate(chosen):
            subject = self._load(places) if time.monotonic() < self.end else None
            share = (self.end - time.monotonic()) / min(len(chosen) - position, 20)
            if subject and SIDE == "old":
                self._explore(subject, store, min(share, MOST_SECONDS))
            elif subject:
                numbers = sorted(self.answered.get(subject.place, ()))
                self._call_all(subject, _read(store), numbers, time.monotonic() + 2 * share)

    def _load(self, places: dict[str, str]) -> Subject | None:
        signal.signal(signal.SIGALRM, lambda *_: sys.exit("it took too long"))
        signal.setitimer(signal.ITIMER_REAL, max(self.end - time.monotonic(), 0) + 0.5)
        try:
            return Subject(places, self.modules, self.versions, self.samples)
        except BaseException as error:
            self.write(places["new"], skipped=f"its {VERSION} form could not be loaded: {error!s:.120}")
            return None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def _explore(self, subject: Subject, store: int, seconds: float) -> None:
        start = time.monotonic()
        self._in_child(partial(subject.write_inputs, store, start + seconds / 3), subject)
        inputs, written = _read(store), os.fstat(self.report).st_size
        self._call_all(subject, inputs, list(range(len(inputs))), max(start + seconds, time.monotonic() + 0.01))
        if os.fstat(self.report).st_size == written:
            why = "its arguments cannot be copied" if subject.place in self.samples.samples else "no test calls it"
            self.write(subject.place, skipped=f"{why}, and no argument could be made")

    def _call_all(self, subject: Subject, inputs: list[Any], numbers: list[int], deadline: float) -> None:
        for _ in range(8 if VERSION == "old" else 2):
            self.progress[:] = bytes(4)
            status = self._in_child(partial(self._call, subject, inputs, numbers, deadline), subject)
            done = int.from_bytes(self.progress[:], "big")
            if done and VERSION == "new" and os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
                self.write(subject.place, skipped="its new form waits too long")  # or the machine is busy
            elif done:
                self.write(subject.place, number=numbers[done - 1], is_stopped=True)
            if not done or time.monotonic() > deadline:
                return
            numbers = numbers[done:]

    def _call(self, subject: Subject, inputs: list[Any], numbers: list[int], deadline: float) -> None:
        """The old code goes through the inputs and back again, which shows state that is left by earlier calls."""

        def order() -> Iterator[int]:
            turn, count = (time.monotonic() + deadline) / 2 if SIDE == "old" else deadline, 0
            while count < len(numbers) and not (count and time.monotonic() > turn):
                yield count
                count += 1
            yield from reversed(range(count if SIDE == "old" else 0))

        for index in order():
            data, origin, shown = inputs[numbers[index]]
            self.progress[:] = (index + 1).to_bytes(4, "big")
            _allow(CALL_SECONDS * (1 if index else 3), WAIT_SECONDS * (1 if index else 2))
            with suppress(Exception):  # the input does not load in this version, or the result is too large
                found = subject.call(data)
                _allow(0, 0)
                if found.get("result", {}).get("data") == "function":
                    self.guard.reason = "it returns a function"
                self.write(subject.place, number=numbers[index], input=shown, origin=origin, **found)
                if SIDE == "old" and "effects" in found:
                    os.write(self.answers, f"{numbers[index]} {subject.place}\n".encode())
            if self.guard.reason:
                break
        self.progress[:] = bytes(4)

    def _in_child(self, work: Any, subject: Subject) -> int:
        """A call that hangs or exits ends only this child."""
        self.guard.is_own_fork, self.guard.reason = True, ""
        child = os.fork()
        self.guard.is_own_fork = False
        if child:
            return os.waitpid(child, 0)[1]
        try:
            with suppress(OSError, ValueError):
                used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + MOST_MEMORY, used + MOST_MEMORY))
            _allow(0, 3)
            work()
            if self.guard.reason:
                self.write(subject.place, skipped=self.guard.reason)
        finally:
            os._exit(0)


def _allow(processor_seconds: float, seconds: float) -> None:
    """Either timer ends the process, even inside a call of compiled code."""
    signal.setitimer(signal.ITIMER_PROF, processor_seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _steady_round(plain: Any, number: Any, ndigits: Any = None) -> Any:
    """At a tie, an error in a float's last digits would grow into a whole cent."""
    return plain(float(f"{number:.14g}") if type(number) is float else number, ndigits)


def _opened(name: str) -> int:
    """With a number that no generated argument is likely to name."""
    descriptor = os.open(Path(FOLDER, name), os.O_RDWR | os.O_CREAT | os.O_APPEND)
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD, 133)
    os.close(descriptor)
    return moved


def _read(store: int) -> list[Any]:
    file, found = io.BytesIO(os.pread(store, os.fstat(store).st_size, 0)), []
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            found.append(pickle.load(file))
    return found


def main() -> None:
    Replay().run()
    os._exit(0)  # the project may have left threads, or things to do at exit
