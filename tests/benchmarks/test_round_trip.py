import sys

import pytest

from benchmarks.releases import rows_of
from benchmarks.round_trip import __main__ as round_trip
from benchmarks.round_trip.generator import exercises
from benchmarks.round_trip.judge import Judge, errors_in, passed_in
from benchmarks.round_trip.summary import summary
from benchmarks.round_trip.survey import Survey
from residents.domain.operation import parse_operation
from tests.support.projects import git, repository, write

SHOP = {
    "shop/__init__.py": "",
    "shop/price.py": "RATE = 2\n\n\ndef total(count, price):\n    return count * price * RATE\n",
    "shop/cart.py": """
        from unittest import TestCase

        from shop.price import total


        class Cart:
            def __len__(self):
                return 1

            def due(self):
                return total(len(self), 3)


        class Base(TestCase):
            def setUp(self):
                super().setUp()
    """,
    "shop/tax.py": "RATE = 5\nprint(RATE)\n",
    "shop/vendor/lib.py": "def borrowed():\n    return borrowed\n",
    "tests/run.py": """
        import sys

        sys.path.insert(0, ".")
        from shop.cart import Base, Cart


        def test_due():
            assert Cart().due() == 6


        test_due()
        print("1 passed")
    """,
}
CHECK = f"'{sys.executable}' -S tests/run.py"


def test_the_generator_repeats_itself_and_leaves_out_what_cannot_be_asked(tmp_path):
    root = repository(tmp_path / "shop", SHOP)
    drawn = exercises(Survey(root), 200, 1)
    assert exercises(Survey(root), 9, 1) == drawn[:9] != exercises(Survey(root), 9, 2)
    assert all(parse_operation(exercise.line) for exercise in drawn)
    lines = "\n".join(exercise.line for exercise in drawn)
    assert "rename shop/cart.py::Cart.due to" in lines
    assert "signature shop/price.py::total(price, count)" in lines
    for word in ("__len__", "setUp", "test_due", "borrowed", "tax.py into shop/price.py"):
        assert word not in lines


def test_the_judge_counts_tests_and_errors_as_their_tools_print_them():
    assert passed_in(" Test Files  3 passed (3)\n      Tests  72 passed (72)") == 72
    assert passed_in("test result: ok. 8 passed; 0 failed\ntest result: ok. 1 passed; 0 failed") == 9
    assert passed_in("--- PASS: TestA\n    --- PASS: TestA/b\n--- FAIL: TestC\nPASS") == 2
    output = "a.py:1: error: No x  [name-defined]\na.py:1: note: See\nb.ts(1,4): error TS2307: No y\nFound 2 errors"
    assert errors_in(output) == {"[name-defined]": 1, "TS2307": 1}


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"errors": "moved.py:9: error: Old, in new words [old]", "status": "2"}, ""),
        ({"errors": "a.py:1: error: Old [old]\nb.py:1: error: New [new]"}, "new static errors [new]"),
        ({"errors": "The checker crashed."}, "new static errors"),
        ({"tests": "1 passed"}, "fewer tests pass"),
    ],
)
def test_the_judge_excuses_only_old_errors(tmp_path, files, complaint):
    root = repository(tmp_path / "shop", {"tests": "2 passed", "errors": "a.py:1: error: Old [old]", "status": "1"})
    judge = Judge(root, "cat tests", "cat errors; exit $(cat status)", tmp_path / "cache")
    git(write(root, files), "add", "-A")
    assert judge.complaint()[0] == complaint


def test_each_tool_starts_from_the_clean_checkout_and_is_judged_by_what_it_wrote(tmp_path, monkeypatch):
    root = repository(tmp_path / "shop", SHOP)
    folders = [f"--{name}={tmp_path / name}" for name in ("out", "work", "cache")]

    def run(tool):
        round_trip.main([str(root), "--check", CHECK, "--tool", tool, "--kinds=rename func", "--count=20", *folders])

    def careless(exercise, root):
        write(root, {"shop/price.py": SHOP["shop/price.py"].replace("total", exercise.to)})

    def idle(exercise, root):
        write(root, {"shop/note.txt": "Done."})

    for tool, carry_out in {"rope": careless, "jedi": idle}.items():
        monkeypatch.setitem(round_trip.PEERS, tool, round_trip.PEERS[tool]._replace(carry_out=carry_out))
    for tool in ("rope", "jedi", "engine", "rope"):
        run(tool)
    rows = rows_of(tmp_path / "out")
    assert [row["result"] for row in rows] == ["broken", "incomplete", "green"]
    assert rows[2]["restored"]
    assert "rope: 0 of 1 green (0.0%), 1 broken" in "\n".join(summary(rows))
    assert not git(root, "status", "--porcelain")
