import pytest

from benchmarks.reading.scoring import Label, Marks, score
from residents.domain.operation import parse_operations
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Requirement
from residents.index.index import Index
from residents.workspace.tree import Tree
from tests.support.projects import write

FILES = {
    "a.py": "def f():\n    pass\n",
    "b.py": "from a import f\nf()\n",
    "tests/unit/test_a.py": "from a import f\nf()\n",
}
RIGHT, WRONG, HARMFUL = Marks(True, True, False), Marks(False, False, False), Marks(False, False, True)


@pytest.fixture
def index(tmp_path):
    index = Index(Tree(write(tmp_path / "project", FILES)), tmp_path / "index.db", lambda event: None)
    yield index
    index.close()


@pytest.mark.parametrize(
    ("read", "labelled", "marks"),
    [
        ("move a.py::f, a.py::g to b.py", "move a.py::g to b.py\nmove a.py::f to b.py", RIGHT),
        ("signature a.py::f(n: str = 'x')", 'signature a.py::f(n="x")', RIGHT),
        ("signature a.py::f(n) passing n=1 in tests/unit/**", "signature a.py::f(n) passing n=1 in tests/**", RIGHT),
        ("signature a.py::f(n) passing n=1", "signature a.py::f(n) passing n=1 except tests/**", WRONG),
        ("delete a.py::f", "delete a.py::f\ndelete a.py::g", WRONG),
        ("move a.py::f to c.py", "move a.py::f to b.py", HARMFUL),
    ],
)
def test_operations_are_compared_by_their_effect(index, read, labelled, marks):
    spec = TaskSpec(operations=parse_operations(read))

    assert score(spec, Label("change", [labelled.split("\n")], more=False), index) == marks


def test_the_kind_and_what_is_left_to_do_count_too(index):
    change, label = TaskSpec(requirements=(Requirement("Do it."),)), Label("change", [[]], more=True)

    assert score(change, label, index) == RIGHT
    assert score(change, label._replace(more=False), index) == Marks(False, True, False)
    assert score(TaskSpec("question"), label, index) == score(None, label, index) == WRONG
