import json

import pytest

from benchmarks import refactorbench
from benchmarks.releases import rows_of
from tests.support.projects import write

JUDGE = """
    import unittest
    from pathlib import Path

    class Judge(unittest.TestCase):
        def test_it(self):
            self.assertEqual(Path("../a.py").read_text(), "x = 1\\ny = 2\\n")

    unittest.main()
"""


def test_each_row_starts_from_the_published_project_and_is_run_once(tmp_path, monkeypatch):
    tasks = {"0.txt": "y = 3", "1.txt": "skipped", "2.txt": "y = 2"}
    checkout = write(tmp_path / "checkout", {"shop/a.py": "x = 1\n", "judge.py": JUDGE, **tasks})
    rows = [{"id": task, "repository": "shop", "base": task, "judge": "judge.py"} for task in tasks]
    write(tmp_path, {"rows": "\n".join(map(json.dumps, rows))})
    given = []

    def run_command(name, root, task, work, seconds, flags):
        given.append((task, flags))
        with (root / "a.py").open("a") as file:
            file.write(f"{task}\n")
        return {"outcome": "unverified"}

    monkeypatch.setattr(refactorbench, "run_command", run_command)
    words = [tmp_path / "rows", checkout, "--out", tmp_path / "out", "--work", tmp_path / "work", "--half", "even"]
    for limit in ("1", "2"):
        refactorbench.main([*map(str, words), "--limit", limit, "--", "--model", "m"])
    assert given == [("y = 3", ["--model", "m"]), ("y = 2", ["--model", "m"])]
    assert [result["passed"] for result in rows_of(tmp_path / "out")] == [False, True]


@pytest.mark.full
def test_labelled_operations_are_carried_out_by_the_engine_alone(tmp_path):
    checkout = write(tmp_path / "checkout", {"shop/a.py": "x = 1\nz = 2\n", "judge.py": JUDGE, "task": ""})
    labels = [{"id": line, "operations": [line]} for line in ("rename z to x", "rename z to y")]
    rows = [{"id": label["id"], "repository": "shop", "base": "task", "judge": "judge.py"} for label in labels]
    write(tmp_path, {name: "\n".join(map(json.dumps, lines)) for name, lines in (("rows", rows), ("labels", labels))})
    options = ["--out", tmp_path / "out", "--work", tmp_path / "work", "--operations", tmp_path / "labels"]
    refactorbench.main([*map(str, [tmp_path / "rows", checkout, *options])])
    results = [(result["outcome"], result["passed"]) for result in rows_of(tmp_path / "out")]
    assert results == [("failed", False), ("unverified_success", True)]
