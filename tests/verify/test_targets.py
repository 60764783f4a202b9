import pytest

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.task import Task
from residents.index.index import Index
from residents.verify.targets import choose_targets
from residents.workspace.tree import Tree
from tests.support.projects import write

FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "ship.py": "def postage():\n    return 0\n",
    "test_all.py": "import calc, ship\n\ndef test_one():\n    assert calc.add(1, 2) == 3\n\n"
    "def test_parcels():\n    assert ship.postage()\n",
}
FAILURES = [
    Result(f"test_all.py::{name}", "test", Status.FAILED, "test_all.py", name, reached=frozenset({reached}))
    for name, reached in [("test_one", "calc.py::add"), ("test_parcels", "ship.py::postage")]
]


def test_a_folder_called_testing_holds_tests_only_at_the_top():
    assert (is_test("testing/python/integration.py"), is_test("numpy/testing/utils.py")) == (True, False)


@pytest.mark.parametrize(
    ("text", "files", "expected"),
    [
        ("Fix add in calc.py: it subtracts", (), ["test_one"]),
        ("Fix calc.py", (), ["test_one"]),
        ("Customers are undercharged by 1", ("calc.py",), ["test_one"]),
        ("Make test_parcels pass", (), ["test_parcels"]),
        ("A parcel costs 5", (), ["test_parcels"]),
        ("Make the tests pass", (), ["test_one", "test_parcels"]),
        ("`make` fails since the split", (), ["test_one", "test_parcels"]),
        ("It no longer compiles", (), ["test_one", "test_parcels"]),
        ("Fix the bug", (), ["test_one", "test_parcels"]),
        ("Fix postage, which is zero. Make sure no other tests fail.", (), ["test_parcels"]),
        ("Fix postage and add a test. Ignore test_one.", (), ["test_parcels"]),
        ("Fix the typo in the README sentence about postage", (), []),
        ("Add a licence header", ("calc.py",), []),
        ("Rename postage to fee", (), []),
    ],
)
def test_the_targets_are_the_failures_that_the_task_concerns(tmp_path, text, files, expected):
    tree = Tree(write(tmp_path / "repo", FILES))
    index = Index(tree, tmp_path / "index", lambda _: None)
    targets = choose_targets(Task(text, files=files), FAILURES, Evidence(), tree, index)
    assert [target.name for target in targets] == expected
