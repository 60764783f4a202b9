"""Changes that reach many files, against a scripted model that takes one second a reply, 16 at a time.

python -m benchmarks.scale [--files 5 200 2000] [--seconds 1]

The ideal time is that of the replies alone: the reading, the definition, and then its users, 16 at a time.
The rename is typed as an operation, so it takes no reply.
"""

import json
import math
import os
import subprocess
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.projects import repository
from tests.support.scenario import COMMAND, block, flags_for, unit_tests
from tests.support.server import Call, ScriptedServer

AT_ONCE = 16
CORE = "shop/core.py"
CHANGES = {
    "rename": ("Rename size to weight", block("def size():", "def weight():")),
    "signature": (
        "Give size a unit, and pass 1",
        block("def size():\n    return 1", "def size(unit):\n    return unit"),
    ),
}


def project(count: int) -> dict[str, str]:
    user = "from shop.core import size\n\n\ndef use():\n    return size() + 1\n"
    every = f'[import_module(f"shop.user{{n:04}}").use() for n in range({count})]'
    tests = unit_tests("from importlib import import_module", all=f"self.assertEqual(set({every}), {{2}})")
    users = {f"shop/user{number:04}.py": user for number in range(count)}
    return {**users, "shop/__init__.py": "", CORE: "def size():\n    return 1\n", "test_shop.py": tests}


def measure(change: str, count: int, seconds: float) -> str:
    task, edit = CHANGES[change]

    def script(call: Call) -> str:
        time.sleep(seconds)
        if call.role != "resident":
            return f'<assign to="{CORE}">{task}.</assign>'
        return edit if call.address == CORE else block("    return size() + 1", "    return size(1) + 1")

    with TemporaryDirectory() as folder, ScriptedServer(script) as server:
        root = repository(Path(folder, "project"), project(count))
        command = [*COMMAND, "run", task, *flags_for(server, root), "--concurrency", str(AT_ONCE), "--yes", "--json"]
        began, variables = time.monotonic(), {**os.environ, "RESIDENTS_HOME": f"{folder}/home"}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=variables)
        result = json.load(process.stdout)
        usage, taken = os.wait4(process.pid, 0)[2], time.monotonic() - began
    prompts = [len(call.prompt) for call in server.calls if call.address.startswith("shop/user")]
    ideal = seconds * (len(server.calls) - len(prompts) + math.ceil(len(prompts) / AT_ONCE))
    return (
        f"{change:<10}{count:>6} users: {result['outcome']}, {len(result['changed'])} files, "
        f"{len(server.calls)} calls, {taken:.1f} s (ideal {ideal:g}), {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
        f"{usage.ru_maxrss >> 10} MB, a user's prompt at most {max(prompts, default=0)} characters"
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, nargs="+", default=[5, 200, 2000])
    parser.add_argument("--seconds", type=float, default=1)
    given = parser.parse_args()
    for count in given.files:
        for change in CHANGES:
            print(measure(change, count, given.seconds), flush=True)


if __name__ == "__main__":
    main()
