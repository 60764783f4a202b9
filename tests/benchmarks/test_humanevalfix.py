import shutil
import subprocess
import sys

import pytest

from benchmarks.humanevalfix import tasks_from
from residents.bench.tasks import Spec
from tests.support.projects import write

ROWS = [
    {
        "task_id": "Python/0",
        "bug_type": "operator misuse",
        "prompt": 'def twice(n):\n    """Two times n."""\n',
        "buggy_solution": "    return n + 2\n",
        "canonical_solution": "    return n * 2\n",
        "test": "def check(twice):\n    assert twice(3) == 6\n\ncheck(twice)",
    },
    {
        "task_id": "JavaScript/0",
        "bug_type": "operator misuse",
        "prompt": "function one() {\n  return 1\n}\n\n/* Two times n. */\nconst twice = (n) => {\n",
        "buggy_solution": "const inner = () => 2\nreturn n + inner()\n}\n",
        "canonical_solution": "  return n * 2\n}\n",
        "test": "const testTwice = () => {\n  console.assert(twice(3) === 6 * one())\n}\n\ntestTwice()\n",
    },
]


@pytest.mark.parametrize(("language", "program"), [("python", sys.executable), ("javascript", shutil.which("node"))])
def test_the_check_fails_on_the_bug_and_passes_on_the_solution(tmp_path, language, program):
    if not program:
        pytest.skip("node is missing")
    [task] = [Spec(**task) for task in tasks_from(ROWS, language)]

    def check(folder, files):
        arguments = [program, task.check[0].split()[-1]]
        return subprocess.run(arguments, cwd=write(tmp_path / folder, files), capture_output=True)

    assert b"AssertionError" in check("buggy", task.files).stderr
    assert check("fixed", task.files | task.solution).returncode == 0
    assert task.task is None
