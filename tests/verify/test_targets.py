import pytest

from residents.domain.evidence import CheckRun, Evidence, Result, Status
from residents.domain.operation import Operation
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Requirement
from residents.index.index import Index
from residents.verify.baseline import Baseline
from residents.verify.targets import with_targets
from residents.workspace.tree import Tree
from tests.support.projects import write

FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "ship.py": "def postage():\n    return 0\n",
    "test_all.py": "import calc, ship\n\ndef test_one():\n    assert calc.add(1, 2) == 3\n\n"
    "def test_parcels():\n    assert ship.postage()\n",
}
RENAME = Operation("rename", ("ship.py::postage",), "fee")
FAILURES = [
    Result(f"test_all.py::{name}", "test", Status.FAILED, "test_all.py", name, reached=frozenset({reached}))
    for name, reached in [("test_one", "calc.py::add"), ("test_parcels", "ship.py::postage")]
]


def test_a_folder_called_testing_holds_tests_only_at_the_top():
    assert (is_test("testing/python/integration.py"), is_test("numpy/testing/utils.py")) == (True, False)


def about(place, kind="change", **more):
    return TaskSpec(kind, requirements=(Requirement("It works.", about=place),), **more)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (about("calc.py::add"), ["test_one"]),
        (about("calc.py::add", preserved=("calc.py::add",)), []),
        (about("calc.py"), []),
        (about("calc.py", "bug"), ["test_one"]),
        (about("README.md"), []),
        (about("", "bug"), ["test_one", "test_parcels"]),
        (about("calc.py::add", tests=("test_all.py::test_parcels",)), ["test_one", "test_parcels"]),
        (TaskSpec("checks"), ["test_one", "test_parcels"]),
        (TaskSpec(operations=(RENAME,)), []),
        (about("ship.py::fee", operations=(RENAME,)), ["test_parcels"]),
    ],
)
def test_the_targets_are_the_failures_that_the_reading_concerns(tmp_path, spec, expected):
    tree = Tree(write(tmp_path / "repo", FILES))
    index = Index(tree, tmp_path / "index", lambda _: None)
    baseline = Baseline(Evidence((CheckRun("pytest", 1, 0, "", tuple(FAILURES)),)))
    assert [target.name for target in with_targets(baseline, spec, tree, index).targets] == expected
