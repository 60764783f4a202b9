"""How quickly a conversation starts and goes on, and whether it grows. The model is scripted, and answers at once.

python -m benchmarks.chat DJANGO_SOURCE_FOLDER

Django's own dependencies must be installed.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from tests.support.projects import repository
from tests.support.scenario import COMMAND, PYTHON, UNITTEST, block, do, require, unit_tests
from tests.support.server import Call, ScriptedServer
from tests.support.terminal import Terminal

DJANGO_CHECK = f"PYTHONPATH=. {PYTHON} tests/runtests.py utils_tests.test_text utils_tests.test_html --parallel 1"
TURNS = 50


def seconds_to_prompt(root: Path) -> float:
    began = time.perf_counter()
    with Terminal("chat", "--model", "scripted", "--base-url", "http://127.0.0.1:1/v1", cwd=root) as terminal:
        terminal.expect("commands. >")
        return time.perf_counter() - began


def second_turn(root: Path) -> None:
    moments: list[float] = []

    def script(call: Call) -> str:
        moments.append(time.perf_counter())
        is_first = "Give phone2numeric" in call.prompt and "Earlier turns" not in call.prompt
        return do("rename django/utils/text.py::phone2numeric to phone_digits") if is_first else "<answer>No.</answer>"

    with ScriptedServer(script) as server:
        flags = ["--model", "scripted", "--base-url", server.url, "--check", DJANGO_CHECK, "--yes"]
        for state in ("with no index yet", "with its index on disk"):
            began, _ = time.perf_counter(), moments.clear()
            subprocess.run([*COMMAND, "run", "Is slugify slow?", *flags], cwd=root, capture_output=True, check=True)
            print(f"residents run, {state}: first call after {moments[0] - began:.2f} s")
        with Terminal("chat", *flags, cwd=root) as terminal:
            terminal.at_prompt("Give phone2numeric a better name")
            terminal.expect("/undo takes it back.", 300)
            for number in (2, 3):
                terminal.expect(">")
                began, _ = time.perf_counter(), moments.clear()
                terminal.at_prompt("Is slugify slow?")
                terminal.expect("No.")
                print(f"turn {number}: first call after {moments[0] - began:.2f} s")


def growth(root: Path) -> None:
    """Every fifth turn is a change, and the others are questions."""
    sizes: dict[int, int] = {}
    turn = 0

    def script(call: Call) -> str:
        sizes.setdefault(turn, len(call.prompt))
        if turn % 5:
            return "<answer>It is in limit.py.</answer>"
        return block(f"return {turn - 5}", f"return {turn}") if call.address else require("limit.py::limit")

    with ScriptedServer(script) as server:
        flags = ["--model", "scripted", "--base-url", server.url, "--check", UNITTEST, "--yes"]
        with Terminal("chat", *flags, cwd=root) as terminal:
            for turn in range(1, TURNS + 1):
                terminal.at_prompt(f"Where is the limit, {turn}?" if turn % 5 else f"Raise the limit to {turn}")
                terminal.expect("It is in limit.py." if turn % 5 else "/undo takes it back.")
                if turn in (5, 10, 25, TURNS):
                    megabytes = psutil.Process(terminal.child.pid).memory_info().rss / 1e6
                    print(f"turn {turn}: a first prompt of {sizes[turn]:,} characters, and {megabytes:.0f} MB")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with TemporaryDirectory() as folder:
        os.environ["RESIDENTS_HOME"] = f"{folder}/state"
        django = repository(Path(shutil.copytree(sys.argv[1], f"{folder}/django", symlinks=True)), {})
        files = {"limit.py": "def limit():\n    return 0\n"}
        files["test_limit.py"] = unit_tests("from limit import limit", sign="assert limit() >= 0")
        small = repository(Path(folder, "small"), files)
        print(f"the prompt, median of 5: {median(seconds_to_prompt(small) for _ in range(5)):.2f} s")
        second_turn(django)
        growth(small)


if __name__ == "__main__":
    main()
