"""The cross-file tasks are frozen, unsolved as given, and solvable."""

import hashlib
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
FROZEN_SHA256 = {
    "cross_file": "f208f9879380652f5743507f0be337fc72bd5d46546939ccf1bc3953abf972cb",
    "cross_file_unseen": "6b57878146e14b709f38e958080bd21e33f86232a3517812a0a2f8681b9e2170",
    "everyday": "16af07b49f2e9f43cfd1816a132889d4e5dd00ffcfd3a75500f5c3d8fdfe2ac2",
    "everyday_unseen": "03bfc37ccbb93e2de47561fc0f22af4fa09050420fa615abe5b6a3bb06905e35",
}
SETS = {folder: sorted((BENCHMARKS / folder).glob("*.toml")) for folder in FROZEN_SHA256}
TASKS = [*SETS["cross_file"], *SETS["cross_file_unseen"]]
KINDS = ["signature", "rename", "return_type", "configuration", "new_module", "distant_bug"]
GREEN_AT_THE_START = {"05", "08", "15", "19", "22", "28", "32", "35"}


def load(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def run(command, root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    # The tasks need no plugin, and loading those installed here would take most of the time.
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    arguments = [sys.executable, *shlex.split(command)[1:]]
    return subprocess.run(arguments, cwd=root, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("folder", SETS)
def test_the_set_is_frozen(folder):
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in SETS[folder])).hexdigest()
    assert digest == FROZEN_SHA256[folder], "published results depend on these files: add a new set instead"


@pytest.mark.parametrize(("folder", "cycles"), [("cross_file", 4), ("cross_file_unseen", 2)])
def test_the_kinds_cycle_and_only_bugs_lack_a_request(folder, cycles):
    tasks = [load(path) for path in SETS[folder]]
    assert [task["id"] for task in tasks] == [path.stem for path in SETS[folder]]
    assert [task["kind"] for task in tasks] == KINDS * cycles
    assert all(("task" not in task) == (task["kind"] == "distant_bug") for task in tasks)


@pytest.mark.full
@pytest.mark.parametrize("path", TASKS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_task_is_unsolved_until_its_solution_is_applied(path, tmp_path):
    task = load(path)
    original, solved = task["files"], task["files"] | task["solution"]

    check = run(task["check"], tmp_path / "check-original", original)
    assert check.returncode == (0 if task["id"][:2] in GREEN_AT_THE_START else 1), check.stdout
    judge = run(task["judge"], tmp_path / "judge-original", original | task["hidden"])
    # 2 is a collection error: a hidden test imports a module that the task has yet to add.
    assert judge.returncode in (1, 2), judge.stdout

    check = run(task["check"], tmp_path / "check-solved", solved)
    assert check.returncode == 0, check.stdout
    judge = run(task["judge"], tmp_path / "judge-solved", solved | task["hidden"])
    assert judge.returncode == 0, judge.stdout
