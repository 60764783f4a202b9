"""Notes which watched lines run, and a sample of the arguments that watched functions get.

A watched file is compiled with a marker before each watched statement, and never reaches a .pyc file. A marker that has
done its work costs one test of a variable. The variables are built-ins, so that no module gains a name.
"""
# pyright: basic
# ruff: noqa: PTH118, PTH119, PTH120, PTH123  (every Python that a check starts loads this, and pathlib is slow to import)

from __future__ import annotations

import ast
import atexit
import builtins
import json
import mmap
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from io import FileIO  # bound now, like the next two: a test may patch them
from json import dumps
from time import thread_time
from typing import Any

from .pickling import dump

FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
RECORDING = "python.arguments"
UNSEEN = 0  # in a file's marks, which have a byte for each line: it was loaded in a way that could not be watched
MOST_SAMPLES = 120  # of a function, in one process
MOST_LOOKS = 200  # at the calls of a function, in one test
MOST_SECONDS = 0.15  # on a function, in one process
MOST_BYTES = 32 * 2**20
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_switches: dict[str, Any] = builtins.__dict__
_samplers: list[Sampler] = []
_watched: dict[str, WatchedFile] = {}


def owners(body: list[Any], header: range = range(0)) -> Iterator[tuple[list[Any], Any, range]]:
    """Each statement, its block, and lines that count as it. `def` and `except` count as their first statement."""
    for node in body:
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_text or getattr(node, "module", "") == "__future__":
            continue
        yield body, node, header
        header, lines = range(0), _header(node)
        if not isinstance(node, FUNCTIONS):
            yield body, node, lines
        test = getattr(node, "test", None)
        if getattr(test, "id", getattr(test, "attr", "")) != "TYPE_CHECKING":
            yield from owners(getattr(node, "body", []), lines if isinstance(node, FUNCTIONS) else range(0))
        for clause in [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
            yield from owners(clause.body, _header(clause))
        yield from owners(getattr(node, "orelse", []))
        yield from owners(getattr(node, "finalbody", []))


def definitions(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Classes and functions by qualified name. What functions hold is not listed."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            yield prefix + child.name, child
            if isinstance(child, ast.ClassDef):
                yield from definitions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix)


def parameters(function: Any) -> list[str]:
    given = function.args
    return [arg.arg for arg in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if arg]


def _start(node: Any) -> int:
    return min(part.lineno for part in [getattr(node, "pattern", node), *getattr(node, "decorator_list", ())])


def _header(node: Any) -> range:
    inner = getattr(node, "body", None) or getattr(node, "cases", None)
    return range(_start(node), max(_start(inner[0]), _start(node) + 1) if inner else node.end_lineno + 1)


class Sampler:
    """Keeps the first few calls of each test, and those with arguments of a new shape."""

    def __init__(self, place: str, root: str) -> None:
        self.place, self.root, self.switch = place, root, f"_residents_call_{len(_samplers)}"
        self.kept: set[bytes] = set()
        self.shapes: Counter[object] = Counter()
        self.seconds = 0.0
        _samplers.append(self)
        self.rearm()

    def rearm(self) -> None:
        self.looks = 0
        _switches[self.switch] = self.take if len(self.kept) < MOST_SAMPLES and self.seconds < MOST_SECONDS else None

    def take(self, arguments: dict[str, Any]) -> None:
        started = thread_time()
        self.looks += 1
        with suppress(Exception):
            shape = tuple(map(_shape, arguments.values()))
            self.shapes[shape] += 1
            if self.looks <= 2 or self.shapes[shape] <= 4:
                data = dump(arguments, self.root)
                if data not in self.kept:
                    self.kept.add(data)
                    _write(place=self.place, arguments=data.hex())
        self.seconds += thread_time() - started
        if self.looks >= MOST_LOOKS or len(self.kept) >= MOST_SAMPLES or self.seconds >= MOST_SECONDS:
            _switches[self.switch] = None


def _shape(value: Any) -> object:
    kind: Any = type(value)
    if kind is int or kind is float or kind is bool:
        return id(kind), value > 0, int(abs(value)).bit_length()
    return id(kind), any(kind is sized for sized in (str, bytes, list, tuple, dict, set)) and len(value).bit_length()


class WatchedFile:
    def __init__(self, root: str, path: str, number: int, lines: list[int], functions: list[str]) -> None:
        self.root, self.path, self.number, self.lines = root, path, number, set(lines)
        self.samplers = {name: Sampler(f"{path}::{name}", root) for name in functions}
        self.is_loaded = False
        with open(os.path.join(FOLDER, f"{number}.marks"), "r+b") as file:  # shared, and kept if the process is killed
            self.marks = _switches[f"_residents_marks_{number}"] = mmap.mmap(file.fileno(), 0)

    def code(self, loader: Any, name: str) -> Any:
        try:
            source = loader.get_data(loader.path)
            tree = ast.parse(source, loader.path)
            # These compile the file, or its bytecode, in their own way.
            if b"numba" not in source and type(loader).source_to_code is SourceFileLoader.source_to_code:
                self._mark(tree)
                code = compile(tree, loader.path, "exec", dont_inherit=True)
                self.is_loaded = True
                _write_setup(self.root, path=self.path, module=name)
                return code
        except Exception:
            pass
        self.marks[UNSEEN] = 1
        return _get_code(loader, name)

    def _mark(self, tree: ast.Module) -> None:
        markers: dict[Any, tuple[list[Any], list[str]]] = {}
        left, owned = set(self.lines), {}
        for body, node, lines in owners(tree.body):
            if wanted := left.intersection(lines):
                owned.setdefault(node, (body, []))[1].extend(wanted)
                left -= wanted
        for node, (body, lines) in owned.items():
            switch = f"_residents_line_{self.number}_{lines[0]}"
            _switches[switch] = True
            marks = "".join(f"_residents_marks_{self.number}[{line}] = " for line in lines)
            markers[node] = body, [f"if {switch}: {marks}1; _residents['{switch}'] = False"]
        for name, function in definitions(tree):
            first = next(owners(function.body), None)
            if first and name in self.samplers and isinstance(function, FUNCTIONS):
                switch = self.samplers[name].switch
                values = ", ".join(f"{parameter!r}: {parameter}" for parameter in parameters(function))
                markers.setdefault(first[1], (first[0], []))[1].append(f"if {switch}: {switch}({{{values}}})")
        for node, (body, texts) in markers.items():
            # Built-ins are gone at shutdown, the stack may be full, and another thread may have thrown the switch.
            text = "\n ".join(["try:", *texts]) + "\nexcept (NameError, RecursionError, TypeError): pass"
            marker = ast.parse(text).body[0]
            for part in ast.walk(marker):
                vars(part).update(lineno=_start(node), end_lineno=_start(node), col_offset=0, end_col_offset=0)
            body.insert(body.index(node), marker)

    def trace_script(self, filename: str) -> None:
        """No loader sees the file in `python file.py`, so that one process is traced."""
        with open(filename, "rb") as file:
            tree = ast.parse(file.read())
        spans = [(node, lines) for _, node, lines in owners(tree.body) if self.lines.intersection(lines)]
        waiting: dict[int, set[int]] = {}
        for node, lines in spans:
            for line in _header(node):
                waiting.setdefault(line, set()).update(self.lines.intersection(lines))

        def step(frame: Any, event: str, argument: object) -> Any:
            if not frame.f_code.co_filename.endswith(os.path.basename(filename)) or not waiting:
                return None
            if event == "line" and frame.f_globals.get("__name__") == "__main__":
                for line in waiting.pop(frame.f_lineno, ()):
                    self.marks[line] = 1
            return step

        self.is_loaded = True
        if waiting:
            sys.settrace(step)


_get_code: Any = SourceFileLoader.get_code


class GetCode:
    """Stands in for `SourceFileLoader.get_code`, and is off the stack before that runs."""

    def __get__(self, loader: Any, owner: Any = None) -> Any:
        file = _file_at(getattr(loader, "path", None))
        return (lambda name: file.code(loader, name)) if file else _get_code.__get__(loader, owner)  # pyright: ignore


def _file_at(filename: Any) -> WatchedFile | None:
    with suppress(Exception):
        if any(filename.rpartition("/")[2] == known.rpartition("/")[2] for known in _watched):
            return _watched.get(os.path.realpath(filename))
    return None


def _write(**fields: Any) -> None:
    with FileIO(f"{FOLDER}/{RECORDING}", "a") as file:
        if file.tell() < MOST_BYTES:
            file.write(dumps(fields).encode() + b"\n")


def _write_setup(root: str, **fields: str) -> None:
    """Paths in the tree are relative, since the next command may see it elsewhere."""

    def relative(path: str) -> str:
        full = os.path.abspath(path)  # noqa: PTH100
        return os.path.relpath(full, root) if f"{full}/".startswith(f"{root}/") else full

    with suppress(Exception):
        folders = [relative(entry) for entry in sys.path if not entry.startswith(FOLDER)]
        _write(python=relative(sys.executable), folders=folders, cwd=relative("."), **fields)


def next_test() -> None:
    for sampler in _samplers:
        sampler.rearm()


def _finish(root: str) -> None:
    with suppress(Exception):
        for module in list(sys.modules.values()):
            file = _file_at(object.__getattribute__(module, "__dict__").get("__file__")) if module else None
            if file and not file.is_loaded:
                file.marks[UNSEEN] = 1
    _write_setup(root)


def install() -> None:
    with open(os.path.join(FOLDER, "watch.json"), "rb") as file:
        settings = json.load(file)
    root = settings["root"]
    _switches["_residents"] = _switches
    for number, (path, lines, functions) in enumerate(settings["files"]):
        _watched[os.path.realpath(os.path.join(root, path))] = WatchedFile(root, path, number, lines, functions)
    SourceFileLoader.get_code = GetCode()  # pyright: ignore[reportAttributeAccessIssue]
    atexit.register(_finish, root)
    script = _file_at(sys.argv[0])
    if script:
        script.trace_script(sys.argv[0])
