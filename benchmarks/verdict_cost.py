"""What a verdict costs: runs of the check, time beside a slow suite, and time and memory on a 5 MB file.

python -m benchmarks.verdict_cost [runs] [slow] [python] [javascript] [limit]

Each figure comes from the command line, with a scripted model. The CPU time and peak memory are those of Residents'
own process, without the checks and type checkers that it starts.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, assign, block, script_of, unit_tests
from tests.support.server import ScriptedServer

SUITE_SECONDS = 30
LARGE_BYTES = 4_990_000
MEMORY_LIMIT = 2**30
MEASURED = """
import atexit, os, resource, runpy, sys
if limit := int(os.environ["COST_LIMIT"]):
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
def report():
    usage = resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    with open(os.environ["COST_FILE"], "w") as file:
        file.write(f"{usage.ru_utime + usage.ru_stime} {megabytes}")
atexit.register(report)
runpy.run_module("residents", run_name="__main__")
"""


@dataclass(frozen=True)
class Cost:
    outcome: str
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.outcome}, {self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class LargeProject:
    path: str
    filler: str  # `#` stands for a number
    function: str  # it subtracts
    tests: Mapping[str, str]
    check: str

    @property
    def files(self) -> dict[str, str]:
        count = (LARGE_BYTES - len(self.function)) // len(self.filler.replace("#", "00000"))
        parts = [self.filler.replace("#", f"{number:05}") for number in range(count)]
        parts.insert(count // 2, self.function)
        return {self.path: "".join(parts), **self.tests}


PYTHON = LargeProject(
    "calc.py",
    "def price_#(amount, rate=1#):\n    if amount > rate:\n        return amount * rate\n    return '#'\n\n\n",
    "def add(a, b):\n    return a - b\n\n\n",
    {"test_calc.py": unit_tests("from calc import add", add="self.assertEqual(add(2, 3), 5)")},
    UNITTEST,
)
JAVASCRIPT = LargeProject(
    "calc.js",
    "function price#(amount, rate) {\n  if (amount > rate) {\n    return amount * rate;\n  }\n  return '#';\n}\n\n",
    "function add(a, b) {\n    return a - b\n}\nexports.add = add;\n\n",
    {
        "calc.test.js": 'const { add } = require("./calc");\n'
        'require("node:test")("add", () => require("node:assert").equal(add(2, 3), 5));\n'
    },
    "node --test",
)


@contextmanager
def project(files: Mapping[str, str]) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield repository(Path(folder, "project"), files)


def measure(root: Path, *words: str, replies: Mapping[str, str] | None = None, limit: int = 0) -> Cost:
    usage = root.parent / "usage"
    usage.write_text("nan nan")
    env = {"RESIDENTS_HOME": str(root.parent / "home"), "XDG_CONFIG_HOME": str(root.parent / "config")}
    env |= {"COST_FILE": str(usage), "COST_LIMIT": str(limit)}
    with ScriptedServer(script_of(replies or {})) as server:
        model = ["--model", "scripted", "--base-url", server.url] if replies else []
        began, command = time.perf_counter(), [sys.executable, "-c", MEASURED, *words, "--json", *model]
        done = subprocess.run(command, cwd=root, env=os.environ | env, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - began
    result = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    outcome = result.get("outcome") or f"exit status {done.returncode} ({done.stderr.strip()[-200:]})"
    reason = "" if done.returncode == 0 else f" ({result.get('reason', '')[:300]})"
    return Cost(outcome + reason, seconds, *map(float, usage.read_text().split()))


def runs() -> Iterator[str]:
    with project(CALCULATOR) as root:
        (folder := root.parent / "count").mkdir()
        check = f"echo >> {folder}/runs; {UNITTEST}"
        cost = measure(root, "fix", "--check", check, "--allow-write", str(folder), replies={"calc.py": FIX_ADD})
        yield f"A one-line fix runs its check {len((folder / 'runs').read_text())} times: {cost}"


def slow() -> Iterator[str]:
    waits = {f"wait_{number}": "time.sleep(1)" for number in range(SUITE_SECONDS)}
    with project(CALCULATOR | {"test_slow.py": unit_tests("import time", **waits)}) as root:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=root, capture_output=True, check=False)
        suite = time.perf_counter() - began
        cost = measure(root, "fix", "--check", UNITTEST, replies={"calc.py": FIX_ADD})
        yield f"With tests that take {suite:.1f} s, a fix takes {cost.seconds / (2 * suite):.2f} times two runs: {cost}"


def large(subject: LargeProject, new: str = "    return a + b", limit: int = 0) -> Iterator[str]:
    label = f"{subject.path} of 5 MB" + (", with a catch-all and 1 GB of memory" if limit else "")
    replies = {"activation": assign(subject.path, "Make add add."), subject.path: block("    return a - b", new)}
    with project(subject.files) as root:
        words = "run", "Make add add.", "--file", subject.path, "--check", subject.check
        yield f"{label}, run: {measure(root, *words, replies=replies, limit=limit)}"
    with project(subject.files) as root:
        (root / subject.path).write_text(subject.files[subject.path].replace("    return a - b", new))
        yield f"{label}, review: {measure(root, 'review', '--check', subject.check, limit=limit)}"


CATCH_ALL = "    try:\n        return a - b + 2 * b\n    except Exception:\n        return None"
FIGURES: dict[str, Callable[[], Iterator[str]]] = {
    "runs": runs,
    "slow": slow,
    "python": lambda: large(PYTHON),
    "javascript": lambda: large(JAVASCRIPT),
    "limit": lambda: large(PYTHON, CATCH_ALL, MEMORY_LIMIT),
}


def main() -> None:
    if not FIGURES.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or FIGURES:
        for line in FIGURES[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
