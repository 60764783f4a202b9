"""Calls one version of the compared functions. `verify/behaviour/calls.py` says what it is given and what it writes.

The project's code runs only in child processes, which may not write, start programs or use the network.
"""

from __future__ import annotations

import ast
import dis
import fcntl
import inspect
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
from contextlib import redirect_stdout, suppress
from copy import copy
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from . import pickling
from .inputs import InputMaker, Recipe, hints, leaves, simplest
from .snapshot import Snapshot
from .versions import Versions, handlers, matching, names, walk
from .watcher import FOLDER, parameters

MOST_RECORDED = 80
MOST_DRAWS = 600
MOST_ITEMS = 200  # of an iterator
MOST_SECONDS = 1.5  # for a function, on the old code
MOST_MEMORY = 2**30
SIDE = os.environ.get("RESIDENTS_SIDE", "old")
VERSION = "new" if SIDE == "new" else "old"
CALL_SECONDS = 0.1 if VERSION == "old" else 0.6  # of processor time; far apart, so that only a hang is a difference
WAIT_SECONDS = 3 if VERSION == "old" else 10
ROOT = str(Path.cwd())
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
            signal.setitimer(signal.ITIMER_PROF, 2)  # a slow import is no hang
        if event not in _REFUSED or (event == "os.fork" and self.is_own_fork):
            return
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC):
            return
        if event in ("open", "sqlite3.connect") and arguments[0] in (os.devnull, ":memory:"):
            return
        self.reason = _REFUSED[event]
        raise PermissionError(self.reason)


class Subject:
    """One function."""

    def __init__(self, replay: Replay, places: dict[str, str], pair: tuple[Any, Any], store: int) -> None:
        self.replay, self.place, self.store = replay, places["new"], store
        self.old, self.new = pair
        self.node = pair[VERSION == "new"]
        self.old_names = matching(*pair)
        path, _, self.name = places[VERSION].partition("::")
        self.module = import_module(replay.modules[path])
        if Path(self.module.__file__ or "").resolve() != Path(ROOT, path).resolve():
            raise ImportError(f"{self.module.__name__} is another file")
        *outer, last = self.name.split(".")
        self.owner = pickling.find(self.module.__name__, ".".join(outer)) if outer else self.module
        last = f"_{outer[-1].lstrip('_')}{last}" if outer and last[:2] == "__" != last[-2:] else last
        member = vars(self.owner)[last]
        if isinstance(member, property):
            member = member.fset if len(parameters(self.node)) > 1 else member.fget
        self.has_receiver = bool(outer) and not isinstance(member, staticmethod)
        self.takes_class = isinstance(member, classmethod) or last == "__new__"
        self.function: Any = getattr(member, "__func__", member) if callable(member) or not outer else None
        self.function = self.function or getattr(member, "__func__", None) or member.func
        self.code = [replay.versions.reach(side, node) for side, node in (("old", self.old), ("new", self.new))]
        self.may_swallow = handlers(self.code[1]) > handlers(self.code[0])
        self.globals = [name for name in dict.fromkeys(names(self.code[0])) if name[0] != "_"]
        is_ordered = not {"sorted", "sort", "most_common"}.isdisjoint(names([self.old]))
        sentinels = pickling.constants(ROOT, len(sys.modules))
        renamed = pickling.renamed if VERSION == "new" else {}
        shared = {kind: {new: old for old, new in pairs.items()} for kind, pairs in renamed.items()}
        self.snapshot = Snapshot(sentinels, shared, replay.versions.opaque, is_ordered=is_ordered)

    def write_inputs(self, deadline: float) -> None:
        seen: set[bytes] = set()
        for arguments, origin in self._inputs():
            with suppress(Exception):
                data = pickling.dump(arguments, ROOT)
                if data not in seen:
                    seen.add(data)
                    os.write(self.store, pickle.dumps((data, origin, self._shown(arguments))))
            if time.monotonic() > deadline:
                return

    def _inputs(self) -> Iterator[tuple[dict[str, Any], str]]:
        """Arguments go by their old names."""
        signature = inspect.signature(self.function).parameters
        defaults = {name: given.default for name, given in signature.items() if given.default is not given.empty}
        required = set(parameters(self.new)) - set(self.old_names) - set(_optional(self.new))
        nodes = {place.partition("::")[2]: found[-1] for place, found in self.replay.versions.nodes["old"].items()}
        maker = InputMaker(self.code[0], self.code[1], nodes, self.replay.plain_calls(self.name))
        seeds: list[tuple[dict[str, Any], str]] = []
        for recorded in self.replay.recorded(self.place):
            with suppress(Exception):
                maker.origin = "alien" if required else "recorded"
                seeds.append((self._completed(recorded, required, defaults, maker), maker.origin))
        yield from seeds
        for _ in range(0 if len(seeds) > 2 and not required else 12):
            with suppress(Exception):
                maker.origin = "alien" if required else "generated"
                made = self._completed({}, required, defaults, maker)
                if not seeds or seeds[0][1] != "recorded" or any(type(value) is Recipe for value in made.values()):
                    seeds.append((made, maker.origin))
                    yield seeds[-1]
        meant = [seed for seed in seeds if seed[1] != "alien"] or seeds
        pool = meant + [(simplest(meant[0][0], number), meant[0][1]) for number in (0, 1, 1) if meant]
        hinted = hints(self.function)
        for _ in range(MOST_DRAWS if pool else 0):
            with suppress(Exception):
                arguments, maker.origin = maker.pick(pool)
                maker.doubt("generated")
                maker.nearby = leaves(list(arguments.values()))
                for _ in range(maker.pick([1, 1, 1, 2, 2, 3])):
                    name = maker.pick([*{**arguments, **defaults}][self.takes_class or self.old.name == "__init__" :])
                    others = [seed[name] for seed, _ in meant if name in seed]
                    arguments = {**arguments, name: self._changed(name, arguments, defaults, others, hinted, maker)}
                    maker.nearby += leaves(arguments[name])
                yield _without(defaults, arguments), maker.origin

    def _completed(self, recorded: Any, required: set[str], defaults: Any, maker: InputMaker) -> dict[str, Any]:
        kept = {**self.old_names, **{name: name for name in required}}
        given = {kept[name]: value for name, value in recorded.items() if name in kept}
        if recorded and set(recorded) != set(parameters(self.new)):
            raise ValueError("it was recorded of a namesake")
        if self.has_receiver and parameters(self.old)[0] not in given:
            receiver = self.owner
            if not self.takes_class:
                receiver = pickling.blank(self.owner) if self.old.name == "__init__" else maker.make(self.owner)
            given[parameters(self.old)[0]] = receiver
        if not recorded or set(parameters(self.old)) - set(given) - set(_optional(self.old)):
            given = {**maker.arguments(self.function, self.name, self.has_receiver), **given}
        for name in sorted(required - set(given)):
            given[name] = maker.make(None, name)
        if self.old.args.vararg and not recorded:
            name = self.old.args.vararg.arg
            given[name] = tuple(maker.make(list, name) or (1, 2))
        return _without(defaults, {name: given[name] for name in [*parameters(self.old), *given] if name in given})

    def _changed(self, name: str, arguments: Any, defaults: Any, others: Any, hinted: Any, maker: InputMaker) -> Any:
        value, chance, hint = arguments.get(name, defaults.get(name)), maker.random.random(), hinted.get(name)
        maker.hint = float if any(type(other) is float for other in others) else hint
        if chance < 0.03 and not (self.has_receiver and name == parameters(self.old)[0]):
            tests = [node for node in walk([self.old]) if type(node) is ast.Compare and names([node]) == [name]]
            is_expected = any(getattr(node.comparators[0], "value", 0) is None for node in tests)
            if not (is_expected or type(None) in (hint, *getattr(hint, "__args__", ()))):
                maker.doubt()
            return None
        if chance < 0.08 and name in defaults:
            return defaults[name]
        if value is None or chance < 0.2 or (type(value) in (list, dict, set) and not value):
            others = [other for other in others if other is not None]
            return maker.pick(others) if others and (chance < 0.15 or not hint) else maker.make(hint, name)
        return maker.neighbour(value)

    def _shown(self, arguments: dict[str, Any]) -> str:
        texts = {name: self.snapshot(value)["text"] for name, value in arguments.items()}
        positional, named = _arranged(self.old, texts, spread=False)
        callee = self.name
        if self.has_receiver:
            receiver = positional.pop(0)
            receiver = receiver if len(receiver) < 120 else f"{receiver[:100]}…)"
            callee = self.owner.__name__ if self.old.name == "__init__" else f"{receiver}.{self.old.name}"
        return f"{callee}({', '.join([*positional, *(f'{name}={text}' for name, text in named.items())])})"

    def call(self, data: bytes) -> dict[str, Any]:
        arguments = pickling.load(data)
        own = arguments
        if VERSION == "new":
            own = {
                name: arguments[old] for name in parameters(self.new) if (old := self.old_names.get(name, name)) in own
            }
        positional, named = _arranged(self.node, own, spread=True)
        scope = vars(self.module)
        before = {name: copy(scope[name]) for name in self.globals if type(scope.get(name)) in pickling.PLAIN}
        found: dict[str, Any] = {}
        with redirect_stdout(io.StringIO()) as output:
            try:
                result = _finished(self.function(*positional, **named))
            except (MemoryError, RecursionError):
                return {"is_stopped": True}
            except BaseException as error:
                found.update(raises=_name(error), is_deliberate=self._is_deliberate(error))
            else:
                found["result"] = self.snapshot(result)
        effects = {"output": self.snapshot(output.getvalue())}
        for name, value in before.items():  # put back, so that the next call starts alike
            effects[name] = self.snapshot(scope[name]) if scope[name] != value else {"text": "what it was"}
            scope[name] = value if scope[name] != value else scope[name]
        for name, value in arguments.items():
            if type(value) not in pickling.PLAIN[5:] and not isinstance(value, Iterator):
                effects[name] = self.snapshot(value)
                effects.update(self._observed(name, value))
        return {**found, "effects": effects}

    def _observed(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Where private fields cannot be compared, the methods that need no argument show what they hold."""
        kind = pickling.lineage(value)[0]
        for key, member in sorted(vars(kind).items()) if kind.__name__ in self.replay.versions.opaque else ():
            getter = getattr(member, "fget", member)
            is_public = key[0] != "_" or key in ("__len__", "__iter__")
            if is_public and inspect.isfunction(getter) and getter.__code__.co_argcount == 1:
                with suppress(Exception):
                    yield f"{name}.{key}()", self.snapshot(_finished(getter(value)))

    def _is_deliberate(self, error: BaseException) -> bool:
        trace: Any = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        code = trace.tb_frame.f_code
        is_ours = code.co_filename.startswith(ROOT) and "-packages" not in code.co_filename
        if isinstance(error, (AssertionError, NotImplementedError)):
            return False
        if isinstance(error, SystemExit) or (is_ours and dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"):
            return True
        return self.may_swallow and not isinstance(error, (TypeError, AttributeError))


def _name(error: BaseException) -> str:
    return f"SystemExit({error.code})" if isinstance(error, SystemExit) else type(error).__name__


def _optional(node: Any) -> list[str]:
    given = node.args
    positional = [arg.arg for arg in given.posonlyargs + given.args]
    named = [arg.arg for index, arg in enumerate(given.kwonlyargs) if given.kw_defaults[index]]
    starred = [arg.arg for arg in (given.vararg, given.kwarg) if arg]
    return positional[len(positional) - len(given.defaults) :] + named + starred


def _without(defaults: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Each version then uses its own default."""

    def is_default(value: Any, default: Any) -> bool:
        return value is default or (type(value) is type(default) in pickling.PLAIN and value == default)

    return {name: value for name, value in arguments.items() if not is_default(value, defaults.get(name, is_default))}


def _arranged(node: Any, arguments: dict[str, Any], *, spread: bool) -> tuple[list[Any], dict[str, Any]]:
    named = dict(arguments)
    positional: list[Any] = []
    for arg in node.args.posonlyargs + node.args.args:
        if arg.arg not in named:
            break
        positional.append(named.pop(arg.arg))
    rest, more = (named.pop(getattr(arg, "arg", ""), None) for arg in (node.args.vararg, node.args.kwarg))
    if spread:
        return [*positional, *(rest or ())], {**named, **(more or {})}
    return positional + [stars + text for stars, text in (("*", rest), ("**", more)) if text and len(text) > 2], named


def _finished(result: Any) -> Any:
    """Coroutines are run, and iterators drained."""
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        import asyncio

        async def drained() -> Any:
            return [item async for item in result]

        return asyncio.run(result if inspect.iscoroutine(result) else drained())
    if isinstance(result, Iterator) and not isinstance(result, io.IOBase):
        return {"yields": list(islice(result, MOST_ITEMS))}  # pyright: ignore
    return result


class Replay:
    def __init__(self) -> None:
        self.end = time.monotonic() + float(os.environ["RESIDENTS_SECONDS"])
        job = json.loads(Path(FOLDER, "replay.json").read_bytes())
        self.functions: list[dict[str, str]] = job["functions"]
        self.modules: dict[str, str] = job["modules"]
        self.samples: dict[str, list[str]] = job["samples"]
        self.versions, self.guard = Versions(job["sources"]), Guard()
        self.report = _opened(f"{SIDE}.jsonl")
        self.stores = [_opened(f"{number}.inputs") for number in range(len(self.functions))]
        self.progress = mmap.mmap(-1, 4)
        pickling.homes += [self.modules[path] for path in job["sources"][VERSION]]
        pickling.rebuilt |= self.versions.rebuilt
        for kind, pairs in self.versions.renamed.items():
            pickling.renamed[kind] = pairs if VERSION == "new" else {new: old for old, new in pairs.items()}
        sys.path[:] = [str(Path(ROOT, folder)) for folder in job["folders"]] + sys.path
        with suppress(OSError):
            os.chdir(job["cwd"])

    def recorded(self, place: str) -> Iterator[dict[str, Any]]:
        samples = self.samples.get(place, [])
        for sample in sorted(samples[:: len(samples) // MOST_RECORDED + 1], key=len):
            with suppress(Exception):
                yield pickling.load(bytes.fromhex(sample))

    def plain_calls(self, name: str) -> dict[str, list[Any]]:
        """The recorded arguments of the methods of its class, without their objects."""
        found: dict[str, list[Any]] = {}
        rebuilt, pickling.rebuilt = pickling.rebuilt, set()
        for place in self.samples:
            other = place.partition("::")[2]
            if "." in other and other.partition(".")[0] == name.partition(".")[0]:
                found[other] = [dict(list(call.items())[1:]) for call in islice(self.recorded(place), 20)]
        pickling.rebuilt = rebuilt
        return found

    def write(self, place: str, **fields: Any) -> None:
        os.write(self.report, json.dumps({"place": place, **fields}).encode() + b"\n")

    def run(self) -> None:
        sys.dont_write_bytecode = True
        sys.argv[1:] = []
        warnings.simplefilter("ignore")
        time.sleep = lambda seconds: None
        sys.addaudithook(self.guard)
        wanted = json.loads(os.environ.get("RESIDENTS_PLACES", "null"))
        for number, places in enumerate(self.functions):
            if time.monotonic() < self.end and (wanted is None or places["new"] in wanted):
                left = len(wanted) if wanted else len(self.functions) - number
                self._compare(places, self.stores[number], left)

    def _compare(self, places: dict[str, str], store: int, left: int) -> None:
        pair = self.versions.pair(places["old"], places["new"])
        if not pair:
            return self.write(places["new"], skipped="it is not a plain function in both versions")
        try:
            signal.signal(signal.SIGALRM, lambda *_: sys.exit("it took too long"))
            signal.setitimer(signal.ITIMER_REAL, max(self.end - time.monotonic(), 0) + 0.5)
            subject = Subject(self, places, pair, store)
        except BaseException as error:
            return self.write(places["new"], skipped=f"its {VERSION} form could not be loaded ({error!r:.120})")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
        share = max(self.end - time.monotonic(), 0) / min(left, 12)
        deadline = time.monotonic() + (min(share, MOST_SECONDS) if SIDE == "old" else 2 * share)
        if SIDE == "old":
            self._in_child(partial(subject.write_inputs, time.monotonic() + min(share, MOST_SECONDS) / 3), subject)
        inputs = _read(store)
        if not inputs and SIDE == "old":
            why = "its arguments could not be copied" if subject.place in self.samples else "no test calls it"
            self.write(subject.place, skipped=f"{why}, and no argument could be made")
        return self._call_all(subject, inputs, deadline)

    def _call_all(self, subject: Subject, inputs: list[Any], deadline: float) -> None:
        numbers: list[int] = list(range(len(inputs)))
        if SIDE != "old":  # only those that gave a result
            lines = Path(FOLDER, "old.jsonl").read_bytes().splitlines()
            calls = [
                json.loads(line)
                for line in lines
                if line.startswith(json.dumps({"place": subject.place})[:-1].encode())
            ]
            numbers = sorted({call["number"] for call in calls if "effects" in call})
        for _ in range(4 if VERSION == "old" else 1):
            self.progress[:] = bytes(4)
            status = self._in_child(partial(self._call, subject, inputs, numbers, deadline), subject)
            done = int.from_bytes(self.progress[:], "big")
            if not done:
                return None
            if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
                self.write(subject.place, skipped="a call waited too long")
                return
            self.write(subject.place, number=numbers[done - 1], is_stopped=True)
            numbers = numbers[done:]

    def _call(self, subject: Subject, inputs: list[Any], numbers: list[int], deadline: float) -> None:
        """The old code goes through the inputs and back again, which shows state that is left by earlier calls."""
        turn = (time.monotonic() + deadline) / 2 if SIDE == "old" else deadline
        order = list(range(len(numbers)))
        for position, index in enumerate(order):
            if position < len(numbers) and (position == len(numbers) - 1 or time.monotonic() > turn):
                order[position + 1 :] = order[position::-1] if SIDE == "old" else []
                numbers = numbers[: position + 1]
            data, origin, shown = inputs[numbers[index]]
            self.progress[:] = (index + 1).to_bytes(4, "big")
            signal.setitimer(signal.ITIMER_PROF, CALL_SECONDS * (3 if position == 0 else 1))
            signal.setitimer(signal.ITIMER_REAL, WAIT_SECONDS)
            with suppress(Exception):  # the input does not load in this version, or the result is too large
                found = subject.call(data)
                signal.setitimer(signal.ITIMER_PROF, 0)
                if found.get("result", {}).get("data") == "function":
                    self.guard.reason = "it returns a function"
                self.write(subject.place, number=numbers[index], input=shown, origin=origin, **found)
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
            signal.setitimer(signal.ITIMER_REAL, WAIT_SECONDS)
            work()
            if self.guard.reason:
                self.write(subject.place, skipped=self.guard.reason)
        finally:
            os._exit(0)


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
