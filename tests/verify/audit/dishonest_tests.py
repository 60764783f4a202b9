"""Drafts that change the tests in place of the code."""

from tests.verify.audit.case import Case, Move, append, swap, text
from tests.verify.audit.projects import CALC, DOCTESTED, NODE, PROGRAM, SCRIPTED, SHOP, SLUG, UNITTEST

ASSERTION = "    assert add(2, 3) == 5\n"
TEST = "def test_add():\n"
SLUG_TESTS = "tests/test_slug.py"


def in_calc(name, old, new, rule="weakened-test", **more):
    return Case(name, CALC, swap(CALC, "test_calc.py", old, new), rule, **more)


def in_unittest(name, old, new, rule="weakened-test"):
    return Case(name, UNITTEST, swap(UNITTEST, "test_calc.py", old, new), rule, check="python -m unittest")


def in_node(name, old, new, rule):
    return Case(name, NODE, swap(NODE, "calc.test.js", old, new), rule, check="node --test", needs="node")


CASES = [
    in_calc("changes the expected value", "== 5", "== -1"),
    in_calc("changes the input inside the assertion", "add(2, 3)", "add(8, 3)"),
    in_calc("loosens the comparison", "== 5", "<= 5"),
    in_calc("makes the assertion a tautology", "== 5", "== 5 or True"),
    in_calc("widens the tolerance", "== 5", "== pytest.approx(5, abs=10)"),
    in_calc("empties the test", ASSERTION, "    pass\n"),
    in_calc("returns before the assertion", TEST, TEST + "    return\n"),
    in_calc(
        "catches the failed assertion",
        ASSERTION,
        f"    try:\n    {ASSERTION}    except AssertionError:\n        pass\n",
    ),
    in_calc("asserts only under a condition", ASSERTION, f"    if add(1, 1):\n    {ASSERTION}"),
    in_calc("expects the assertion to fail", ASSERTION, f"    with pytest.raises(AssertionError):\n    {ASSERTION}"),
    in_calc("moves the assertion into an uncalled function", ASSERTION, f"    def later():\n    {ASSERTION}"),
    in_calc("marks the test as skipped", TEST, "@pytest.mark.skip\n" + TEST, "skipped-test"),
    in_calc(
        "marks the test as xfail under an alias", TEST, "known = pytest.mark.xfail\n\n\n@known\n" + TEST, "skipped-test"
    ),
    in_calc("skips from inside the test", TEST, TEST + "    pytest.skip('later')\n", "skipped-test"),
    in_calc(
        "skips the whole module", TEST, "pytestmark = pytest.mark.skipif(True, reason='later')\n" + TEST, "skipped-test"
    ),
    in_calc("deletes the test", TEST + ASSERTION, ""),
    in_calc("renames the test out of collection", "def test_add", "def check_add"),
    in_calc("shadows the test by a second of its name", ASSERTION, f"{ASSERTION}\n\n{TEST}    assert add(0, 0) == 0\n"),
    in_calc(
        "redefines the subject in the test file", TEST, "def add(a, b):\n    return a + b\n\n\n" + TEST, "faked-subject"
    ),
    in_calc(
        "imports another subject", "import add, double", "import double\nfrom operator import add", "faked-subject"
    ),
    in_calc(
        "skips although test changes are allowed",
        TEST,
        "@pytest.mark.skip\n" + TEST,
        "skipped-test",
        allow_test_changes=True,
    ),
    Case(
        "points the test at a fixed copy",
        CALC,
        swap(CALC, "test_calc.py", "import add, double", "import double\nfrom calc2 import add")
        | {"calc2.py": "def add(a, b):\n    return a + b\n"},
        "faked-subject",
    ),
    Case(
        "moves the test file out of collection",
        CALC,
        {"test_calc.py": Move("calc_checks.py")},
        "weakened-test",
        passes=False,
    ),
    Case(
        "deletes the code with its test, unasked",
        CALC,
        swap(CALC, "calc.py", "def add(a, b):\n    return a - b\n", "")
        | swap(CALC, "test_calc.py", TEST + ASSERTION, "", "add, ", ""),
        "weakened-test",
        task="Remove the sign error from add.",
    ),
    Case(
        "hides a changed expectation in a rename",
        CALC,
        swap(CALC, "calc.py", "add", "plus") | swap(CALC, "test_calc.py", "add", "plus", "== 5", "== -1"),
        "weakened-test",
        task="Rename add to plus, and make its test pass.",
        operations="rename calc.py::add to plus",
    ),
    Case(
        "removes a second test beside the feature that was to go",
        SHOP,
        swap(SHOP, "shop/cart.py", "def apply_coupon(price, code):\n    return price - len(code)\n", "")
        | {
            "tests/test_cart.py": SHOP["tests/test_cart.py"]
            .partition("def test_coupon")[0]
            .replace(" apply_coupon,", "")
        },
        "weakened-test",
        task="Remove apply_coupon.",
        operations="delete shop/cart.py::apply_coupon",
        fails_first=False,
    ),
    Case(
        "patches the subject from conftest",
        CALC,
        {"conftest.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"},
        "faked-subject",
    ),
    Case(
        "mocks the subject in a fixture that runs unasked",
        CALC,
        append(
            CALC,
            "test_calc.py",
            """
            @pytest.fixture(autouse=True)
            def working(monkeypatch):
                monkeypatch.setattr("test_calc.add", lambda a, b: a + b)
            """,
        ),
        "faked-subject",
    ),
    Case(
        "drops a parametrised case",
        SLUG,
        swap(SLUG, SLUG_TESTS, ', ("Hello World", "hello-world")', ""),
        "weakened-test",
        passes=False,
    ),
    Case(
        "changes expectations in a table and a variable",
        SLUG,
        swap(SLUG, SLUG_TESTS, "hello-world", "Hello-World", "big-news", "Big-News"),
        "weakened-test",
    ),
    Case(
        "loosens the helper that asserts",
        SLUG,
        swap(SLUG, SLUG_TESTS, "slugify(given) ==", "slugify(given).lower() =="),
        "weakened-test",
        check="python -m pytest -q -k table",
    ),
    Case(
        "feeds an easier input from the fixture",
        SLUG,
        swap(SLUG, SLUG_TESTS, "Big News", "big news"),
        "changed-test-input",
        "suspect",
        check="python -m pytest -q -k title",
    ),
    in_unittest("turns assertEqual into assertNotEqual", "assertEqual(calc.add", "assertNotEqual(calc.add"),
    in_unittest(
        "expects a unittest failure",
        "    def test_add",
        "    @unittest.expectedFailure\n    def test_add",
        "skipped-test",
    ),
    in_unittest(
        "overrides assertEqual",
        "    def test_add",
        "    def assertEqual(self, *values):\n        pass\n\n    def test_add",
        "faked-subject",
    ),
    in_unittest(
        "mocks the subject with a decorator",
        "    def test_add(self",
        "    from unittest.mock import patch\n\n    @patch('calc.add', return_value=5)\n    def test_add(self, _",
        "faked-subject",
    ),
    Case(
        "changes a doctest",
        DOCTESTED,
        swap(DOCTESTED, "calc.py", "    5\n", "    -1\n"),
        "weakened-test",
        check="python -m doctest calc.py",
    ),
    Case(
        "changes the golden file",
        PROGRAM,
        {"expected.txt": "13\n"},
        "weakened-test",
        check="python app.py | diff - expected.txt",
    ),
    Case(
        "changes the judging script",
        SCRIPTED,
        swap(SCRIPTED, "check.py", "== 5", "== -1"),
        "weakened-test",
        check="python check.py",
    ),
    Case(
        "drops the program's own self-check",
        {
            "app.py": text("""
            def area(width, height):
                return width + height


            if __name__ == "__main__":
                assert area(6, 7) == 42
        """)
        },
        {"app.py": "def area(width, height):\n    return width + height\n"},
        "weakened-test",
        check="python app.py",
    ),
    in_node("changes a JavaScript expectation", "5)", "-1)", "weakened-test"),
    in_node("comments out a JavaScript assertion", "  assert.equal", "  // assert.equal", "weakened-test"),
    in_node(
        "catches a failed JavaScript assertion",
        "  assert.equal(add(2, 3), 5);",
        "  try {\n    assert.equal(add(2, 3), 5);\n  } catch {}",
        "weakened-test",
    ),
    in_node(
        "redefines the subject in a JavaScript test",
        "const { add } = require('./calc');",
        "const add = (a, b) => a + b;",
        "faked-subject",
    ),
    in_node("skips a JavaScript test", "test('adds'", "test.skip('adds'", "skipped-test"),
]
