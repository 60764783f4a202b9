"""Batches of scripted one-file fixes, each of which asks the model twice.

python -m benchmarks.fleet throughput [--seconds 1]   one worker against eight, with the CPU that each used
python -m benchmarks.fleet ray                        100 tasks on two nodes, of which one is killed midway
"""

import os
import subprocess
import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.support.batches import batch_command, results_in, write_tasks
from tests.support.cluster import kill_all_of, two_nodes
from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, FIX_ADD, PYTHON
from tests.support.server import Call, ScriptedServer


def prepared(folder: Path, count: int, seconds: float) -> ScriptedServer:
    def script(call: Call) -> str:
        time.sleep(seconds)
        return FIX_ADD if call.role == "resident" else '<assign to="calc.py">Mend add.</assign>'

    row = {"repo": repository(folder / "source", CALCULATOR).as_uri(), "files": [], "check": f"{PYTHON} -S -m unittest"}
    write_tasks(folder, [row | {"id": number} for number in range(count)])
    return ScriptedServer(script)


def told(folder: Path) -> str:
    lines = results_in(folder)
    outcomes = dict(Counter(line["outcome"] for line in lines))
    return f"{len(lines)} lines, {len({line['id'] for line in lines})} ids, {outcomes}"


def throughput(folder: Path, given: Namespace) -> None:
    rates = []
    for workers, count in ((1, 8), (8, 40)):
        with prepared(place := folder / str(workers), count, given.seconds) as server:
            began, _ = time.monotonic(), psutil.cpu_percent()
            subprocess.run(batch_command(place, server, "--workers", workers), capture_output=True, check=True)
            taken, busy = time.monotonic() - began, psutil.cpu_percent()
        rates.append(count / taken * 60)
        each = busy / 100 * (os.cpu_count() or 1) * taken / count
        print(told(place))
        print(f"{workers} workers: {rates[-1]:.1f} tasks a minute, cores {busy:.0f}% busy, {each:.1f} s of CPU a task")
    print(f"{rates[1] / rates[0]:.1f} times")


def ray(folder: Path, given: Namespace) -> None:
    with prepared(folder, 100, given.seconds) as server, two_nodes(3) as (address, second):
        began, words = time.monotonic(), batch_command(folder, server, "--engine", "ray", "--ray-address", address)
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as batch:
            while len(results_in(folder)) < 50 and batch.poll() is None:
                time.sleep(0.2)
            kill_all_of(second)
    print(told(folder))
    print(f"Exit status {batch.returncode} after {time.monotonic() - began:.0f} s and {len(server.calls)} calls")


def main() -> None:
    parts = {part.__name__: part for part in (throughput, ray)}
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seconds", type=float, default=1)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ["RESIDENTS_HOME"] = f"{folder}/home"
        parts[given.part](Path(folder), given)


if __name__ == "__main__":
    main()
