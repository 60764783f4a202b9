"""Edits that residents made: following them, and judging them."""

import pytest

from residents.domain.evidence import CheckRun, Evidence, Result, Status
from residents.domain.operation import parse_operation
from residents.domain.turn import Proposal
from residents.refactoring.engine import refactor
from residents.refactoring.following import follow
from residents.refactoring.postconditions import describe, leftovers
from residents.verify.operation_tests import is_exercised, renamed_tests
from residents.verify.reach import Reach
from residents.workspace.editing import with_proposal

FILES = {
    "p/__init__.py": "",
    "p/price.py": "def total(a):\n    return sum(a) + 1\n",
    "p/cart.py": "from p.price import total\n\ntotal([])\n",
    "p/other.py": "X = 1\n",
}
NET = "def net(a):\n    return sum(a) + 1\n"


def followed(shop, path, before, kept=()):
    result = follow(path, before, shop.draft, shop.tree, shop.index, kept)
    shop.draft = result.draft
    return [str(operation) for operation in result.operations]


def test_a_rename_by_hand_is_followed(project):
    shop = project(FILES)
    before = shop.draft
    assert followed(shop.by_hand({"p/price.py": NET + "total = net\n"}), "p/price.py", before) == []
    assert followed(shop.by_hand({"p/price.py": NET}), "p/price.py", before, ["p/cart.py"])
    assert shop.draft.paths == ["p/price.py"]
    assert followed(shop, "p/price.py", before) == ["rename p/price.py::total to net"]
    shop.expect({"p/price.py": NET, "p/cart.py": "from p.price import net\n\nnet([])\n"})


@pytest.mark.parametrize(("path", "module"), [("p/cost.py", "p.cost"), ("cost.py", "cost")])
def test_a_file_moved_by_hand_is_followed(project, path, module):
    shop = project(FILES)
    before = shop.draft
    shop.draft = with_proposal(shop.tree, before, "p/price.py", Proposal(NET.encode(), path))
    followed(shop, "p/price.py", before)
    shop.expect({"p/price.py": None, path: NET, "p/cart.py": f"from {module} import net\n\nnet([])\n"})


@pytest.mark.parametrize("order", [("p/price.py", "p/other.py"), ("p/other.py", "p/price.py")])
def test_a_definition_moved_by_hand_is_followed_in_either_order(project, order):
    shop, texts = project(FILES), {"p/price.py": "Y = 2\n", "p/other.py": FILES["p/price.py"]}
    for path in order:
        before = shop.draft
        followed(shop.by_hand({path: texts[path]}), path, before)
    shop.expect({**texts, "p/cart.py": "from p.other import total\n\ntotal([])\n"})


@pytest.mark.parametrize(
    ("user", "line"),
    [
        ("from p.price import total\n", 1),
        ("from p.price import net\ndef f(rows):\n    [total for total in rows]\n    return total(rows)\n", 4),
        ("def f():\n    from . import price\n    price.total()\n", 3),
        ('\npatch("p.price.total")\n', 1),
        ('from p.price import net\n__all__ = ["total"]\n', 2),
    ],
)
def test_a_use_that_a_rename_missed_is_left_over(project, user, line):
    shop = project(FILES).by_hand({"p/price.py": NET, "p/cart.py": user})
    assert shop.left("rename p/price.py::total to net") == {"p/cart.py": f"total at line {line} must become net."}


def test_a_deletion_by_hand_holds_once_its_users_are_gone(project):
    shop = project(FILES).by_hand({"p/price.py": "Y = 1\n"})
    assert list(shop.left("delete p/price.py::total")) == ["p/cart.py"]
    assert not shop.by_hand({"p/cart.py": "def f(total):\n    return total\n"}).left("delete p/price.py::total")


def test_a_late_import_of_a_moved_module_is_left_over(project):
    shop = project(FILES | {"p/cart.py": "def f():\n    from . import price\n"})
    shop.by_hand({"p/price.py": None, "p/cost.py": NET})
    assert "line 2" in shop.left("rename p/price.py to p/cost.py")["p/cart.py"]


def evidence(*tests):
    results = tuple(Result(test, "test", Status.PASSED, test.partition("::")[0]) for test in tests)
    return Evidence((CheckRun("pytest", 0, 0, "", results),))


@pytest.mark.parametrize(
    "line",
    [
        "rename p/price.py::total to net",
        "rename p/price.py to p/cost.py",
        "move p/price.py::total to p/other.py",
        "signature p/price.py::total(a, b=1)",
        "rewrite `sum($A)` to `fsum($A)`",
    ],
)
def test_an_operation_is_exercised_by_a_test_that_leads_to_what_it_changed(project, line):
    tests = {"test_a.py": "from p.price import total\n\ntotal([])\n", "test_b.py": "import os\n"}
    shop, operation = project(FILES | tests).do(line), parse_operation(line)
    seen = [Reach(shop.tree, shop.index, shop.draft, evidence(f"{path}::t")) for path in tests]
    assert [is_exercised(operation, [operation], reach) for reach in seen] == [True, False]
    assert operation.subjects[0] in describe(operation)


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("rename a.py::total to net_total", "t.py::TestTotal::test_a", "t.py::TestNetTotal::test_a"),
        ("rename t/a.py to t/b.py", "t/a.py::test_a", "t/b.py::test_a"),
        ("move t/a.py::test_a to t/b.py", "t/a.py::test_a[1]", "t/b.py::test_a[1]"),
    ],
)
def test_tests_keep_their_identity_through_an_operation(line, old, new):
    before, after = evidence(old, "t.py::test_gone"), evidence(new, "t.py::test_new")
    assert renamed_tests(parse_operation(line), before, after) == {old: new}


@pytest.mark.parametrize(
    "series",
    [
        "rename total to net; move net to p/other.py; rename p/other.py to p/more.py",
        "signature total(a, b=1) passing b=2; rename total(b) to c; move total to p/other.py; rename total to net",
        "move total to p/other.py; signature total(a, b=1) passing b=2; delete p/price.py",
        "delete X; move total to p/other.py; rename total to X",
        "rename p/price.py to p/cost.py; rename total to net; rename p to q",
    ],
)
def test_every_operation_of_a_series_holds_at_its_end(project, series):
    shop = project(FILES)
    done = refactor(map(parse_operation, series.split(";")), shop.tree, shop.index, shop.draft)
    for operation in done.operations:
        assert not leftovers(operation, shop.tree, shop.index, done.draft, among=done.operations)
    assert any(leftovers(step, shop.tree, shop.index, shop.draft, among=done.operations) for step in done.operations)
