"""Whether an operation happened and left the project green. Nothing here comes from Residents."""

import hashlib
import json
import os
import re
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.round_trip.generator import Exercise, matches
from benchmarks.round_trip.survey import Item, Module, Survey, arguments_of, text_of

_SECONDS, _CPU_SECONDS = 1200, 120  # a busy machine must not fail a test, and an endless loop must end soon
_PASSED = re.compile(r"^(?!\s*Test Files).*?\b(\d+) pass(?:ed|ing)\b|^# pass (\d+)|^\s*--- PASS", re.MULTILINE)
_DIAGNOSTIC = re.compile(r"^\S+\.\w+(?::\d+|\(\d+,\d+\)).*|^error\b.*", re.MULTILINE)
_CODE = re.compile(r"\bTS\d+|\b[A-Z]\d{3,4}\b|\[[\w/-]+\]$")


class Ran(NamedTuple):
    status: int | None  # None if it was stopped
    output: str


def run(command: str | Sequence[str], root: Path, **variables: str) -> Ran:
    # Python takes bytecode for current if the size and the second are the same.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1", **variables}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    options = {"cwd": root, "env": environment, "shell": isinstance(command, str), "errors": "replace"}
    with subprocess.Popen(command, process_group=0, **pipes, **options) as process:
        try:
            output = process.communicate(timeout=_SECONDS)[0]
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(stop, KeyboardInterrupt):
                raise
            return Ran(None, f"It was stopped after {_SECONDS} s.")
    return Ran(process.returncode, output.replace(f"{root}/", ""))


def passed_in(output: str) -> int:
    return sum(int(first or second or 1) for first, second in _PASSED.findall(output))


def errors_in(output: str) -> Counter[str]:
    """Counted by their codes, since an old error may move, and its words may hold the new name."""
    lines = (line for line in _DIAGNOSTIC.findall(output) if ": note: " not in line)
    return Counter("".join(_CODE.findall(line)[-1:]) for line in lines)


class Judge:
    """Made on the clean checkout. What the commands said of a tree is kept in `cache`."""

    def __init__(self, root: Path, check: str, types: str, cache: Path) -> None:
        self.root, self.check, self.types, self.cache = root, check, types, cache
        self.tests, self.diagnostics = self._run(check), self._run(types)

    def complaint(self) -> tuple[str, str]:
        """Why the tree in git's index is not green, and the output that shows it. Both are empty if it is."""
        diagnostics = self._run(self.types)
        new = errors_in(diagnostics.output) - errors_in(self.diagnostics.output)
        tests = self._run(self.check)
        if tests.status != 0:
            return "the tests fail", f"{tests.output}\n{diagnostics.output}"
        if passed_in(tests.output) < passed_in(self.tests.output):
            return "fewer tests pass", tests.output
        # Old errors excuse a failing status, provided that the checker ran and listed errors again.
        if new or (diagnostics.status != 0 and not (self.diagnostics.status and errors_in(diagnostics.output))):
            return f"new static errors {' '.join(new)}".strip(), diagnostics.output
        return "", ""

    def _run(self, command: str) -> Ran:
        if not command:
            return Ran(0, "")
        tree = subprocess.check_output(["git", "write-tree"], cwd=self.root)
        file = self.cache / hashlib.sha256(tree + command.encode()).hexdigest()
        if file.exists():
            return Ran(*json.loads(file.read_text(encoding="utf-8")))
        ran = run(f"ulimit -t {_CPU_SECONDS}; {command}", self.root)
        if ran.status not in (None, 126, 127):  # these speak of the machine, and not of the tree
            self.cache.mkdir(parents=True, exist_ok=True)
            (partial := file.with_suffix(f".{os.getpid()}")).write_text(json.dumps(ran), encoding="utf-8")
            partial.replace(file)
        return ran


def undone(exercise: Exercise, before: Survey, root: Path, changed: Sequence[str]) -> Iterator[str]:
    """What the operation asks for, and the tree does not show."""

    def module_at(path: str) -> Module:
        return Module(path, (root / path).read_text(errors="replace") if (root / path).is_file() else "")

    def items_at(place: str) -> list[Item]:
        return [item for item in module_at(place.partition("::")[0]).items if item.place == place]

    def exists(place: str) -> bool:
        if "::" in place:
            return bool(items_at(place))
        return (root / place).is_file() or any(file.is_file() for file in (root / place).rglob("*"))

    yield from (f"{place} is missing" for place in exercise.present if not exists(place))
    yield from (f"{place} is still there" for place in exercise.absent if exists(place))
    for place, names in exercise.parameters.items():
        if [[parameter.name for parameter in item.parameters] for item in items_at(place)] != [names]:
            yield f"{place} does not take ({', '.join(names)})"
    if exercise.passed:
        name = re.split(r"::|\.", exercise.subjects[0])[-1]
        old = [module for module in before.modules if module.path in changed]
        new = [module_at(module.path) for module in old]
        if _passings(new, name, exercise.passed) <= _passings(old, name, exercise.passed):
            yield f"no call passes {exercise.passed}"
    yield from (f"{path} still matches" for path in exercise.rewritten if matches(module_at(path), *exercise.subjects))
    yield from (f"{path} was edited" for path in changed if exercise.only and not path.startswith(f"{exercise.only}/"))


def _passings(modules: Sequence[Module], name: str, word: str) -> int:
    calls = (arguments_of(node) for module in modules for node in module.identifiers.get(name, ()))
    return sum(re.findall(r"\w+", text_of(arguments)).count(word) for arguments in calls)
