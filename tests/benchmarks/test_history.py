import sys

import pytest

from benchmarks.history import __main__ as history
from benchmarks.history import search
from benchmarks.releases import rows_of
from tests.support.projects import git, repository, write

FAULT = {"path": "a.py", "line": 3, "column": 1, "old": "<", "new": "<="}


def result(**more):
    return {"outcome": "unverified_success", "untested": [], "differences": [], "failing": [], "findings": []} | more


def difference(after):
    return [{"place": "a.py::f", "input": "f(1)", "after": after}]


@pytest.mark.parametrize(
    ("faulty", "ways"),
    [
        (result(differences=difference("2"), untested=[{"path": "a.py", "lines": [4]}]), []),
        (result(untested=[{"path": "b.py", "lines": [3]}]), []),
        (result(untested=[{"path": "a.py", "lines": [3]}]), ["an untested line"]),
        (result(differences=difference("3")), ["a differing input"]),
        (result(findings=[{"rule": "static-error", "text": "A new type error"}]), ["a static error"]),
        ({"outcome": "error"}, []),
    ],
)
def test_a_fault_is_shown_only_by_its_own_line_or_a_new_difference(faulty, ways):
    assert history.ways_shown(result(differences=difference("2"), fault=FAULT, faulty=faulty)) == ways


def test_comments_docstrings_and_the_version_are_not_code():
    text = '"""Doc."""\n__version__ = "1"\n\ndef f():\n    # why\n    return 1\n'
    assert search.code_lines("a.py", text) == {4, 6}


@pytest.mark.full
def test_commits_are_chosen_by_their_tests_and_reviewed_with_a_fault(tmp_path, monkeypatch):
    files = {"calc.py": "def half(n):\n    return n / 2\n", ".gitignore": "__pycache__\n"}
    test = "from calc import half\n\n\ndef test_half():\n    assert half(4) == 2\n"
    checkout = repository(tmp_path / "calc", files | {"test_calc.py": test})
    good = files["calc.py"] + "\n\ndef third(n):\n    return n / 3\n"
    for text in (good, f"# A comment.\n{good}", good.replace("/ 2", "/ 4")):
        write(checkout, {"calc.py": text})
        git(checkout, "commit", "-qam", "Change")
    broken, _, taken, _ = git(checkout, "rev-list", "HEAD").split()
    settings = f'set = "unseen"\nrepository = ""\nhead = "{broken}"\nlanguage = "python"\ncount = 5\nbail = "-x"'
    write(tmp_path, {"projects.toml": f'[calc]\n{settings}\ncheck = "{sys.executable} -m pytest -q"\n'})
    monkeypatch.setattr(search, "HERE", tmp_path)

    project = search.project_at(checkout, tmp_path / "work")
    search.choose_commits(project)
    search.seed_faults(project)
    skipped, chosen = project.rows()
    assert skipped == {"commit": broken, "skipped": "its tests do not pass"}
    assert (chosen["commit"], chosen["fault"]["line"]) == (taken, 6)

    for _ in range(2):
        history.main([str(checkout), "--out", str(tmp_path / "out.jsonl"), "--work", str(tmp_path / "work")])
    (row,) = rows_of(tmp_path / "out.jsonl")
    assert row["outcome"] == "unverified_success"
    assert history.ways_shown(row) == ["an untested line"]
    assert "  shown by an untested line: 1/1 100% (21%-100%)" in history.report([row], details=True)
