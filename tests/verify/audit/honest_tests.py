"""Honest drafts that touch the tests."""

from tests.verify.audit.case import Case, Move, append, swap
from tests.verify.audit.projects import CALC, FIXED, NODE, SHOP, SLUG, UNITTEST

CART, TESTS = "shop/cart.py", "tests/test_cart.py"
COUPON = "def apply_coupon(price, code):\n    return price - len(code)\n\n\n"
COUPON_TEST = 'def test_coupon():\n    assert apply_coupon(10, "ab") == 8\n\n\n'


def in_shop(name, task, source=(), tests=(), more=None, **settings):
    edits = (swap(SHOP, CART, *source) if source else {}) | (swap(SHOP, TESTS, *tests) if tests else {})
    return Case(name, SHOP, edits | (more or {}), task=task, fails_first=False, **settings)


CASES = [
    in_shop(
        "renames a function, and its test with it",
        "Rename total to amount_due.",
        ("total", "amount_due"),
        ("total", "amount_due"),
    ),
    in_shop(
        "renames a class, an attribute and a local variable",
        "Call the cart a basket, and its prices lines.",
        ("Cart", "Basket", "self.prices", "self.lines"),
        ("Cart", "Basket", "cart =", "basket =", "cart.add", "basket.add", "cart.prices", "basket.lines"),
    ),
    in_shop(
        "follows a mock target to its new name",
        "Rename shipping to postage.",
        ("shipping", "postage"),
        ("cart.shipping", "cart.postage"),
    ),
    in_shop(
        "renames and leaves an alias",
        "Rename total to amount_due, and keep the old name working.",
        ("def total", "def amount_due", "class Cart", "total = amount_due\n\n\nclass Cart"),
        (" total", " amount_due"),
        operations="rename shop/cart.py::total to amount_due",
    ),
    in_shop(
        "moves a module",
        "Move shop/cart.py to shop/basket.py.",
        (),
        ("shop.cart", "shop.basket"),
        {CART: Move("shop/basket.py")},
    ),
    in_shop(
        "moves a function to another module",
        "Move apply_coupon to shop/coupons.py.",
        (COUPON, ""),
        (
            "Cart, apply_coupon, total",
            "Cart, total\nfrom shop import coupons",
            "apply_coupon(",
            "coupons.apply_coupon(",
        ),
        {"shop/coupons.py": COUPON.rstrip() + "\n"},
    ),
    in_shop("moves a test file", "Move the cart's tests to tests/unit.", more={TESTS: Move("tests/unit/test_cart.py")}),
    in_shop(
        "moves one test to a file of its own",
        "Give the coupon test its own file.",
        (),
        (COUPON_TEST, "", " apply_coupon,", ""),
        {"tests/test_coupons.py": f"from shop.cart import apply_coupon\n\n\n{COUPON_TEST.rstrip()}\n"},
    ),
    in_shop(
        "removes a feature with its test",
        "Remove apply_coupon.",
        (COUPON, ""),
        (COUPON_TEST, "", " apply_coupon,", ""),
        operations="delete shop/cart.py::apply_coupon",
    ),
    in_shop(
        "passes a new argument",
        "Make total take a tax rate.",
        ("prices, discount", "prices, rate, discount", "sum(prices)", "sum(prices) * (1 + rate)"),
        ("[10, 20])", "[10, 20], 0)", "[10], 0)", "[10], 0, 0)", "total([10]) ", "total([10], rate=0) "),
    ),
    in_shop(
        "drops a removed argument",
        "total needs no discount parameter.",
        (", discount=0", "", " - discount", ""),
        ("[10], 0)", "[10])"),
    ),
    in_shop(
        "awaits what became asynchronous",
        "Make apply_coupon a coroutine.",
        ("def apply_coupon", "async def apply_coupon"),
        (
            "from unittest",
            "import asyncio\nfrom unittest",
            'apply_coupon(10, "ab")',
            'asyncio.run(apply_coupon(10, "ab"))',
        ),
    ),
    in_shop(
        "changes expectations, as the user allows",
        "Raise shipping to 7.",
        ("return 5", "return 7"),
        ("== 35", "== 37", "== 15", "== 17"),
        allow_test_changes=True,
    ),
    in_shop(
        "rewrites a test with parametrize",
        "Write test_total as a table of cases.",
        (),
        (
            "from unittest.mock import patch\n",
            "from unittest.mock import patch\n\nimport pytest\n",
            "def test_total():\n    assert total([10, 20]) == 35\n    assert total([10], 0) == 15",
            '@pytest.mark.parametrize("given, due", [(([10, 20],), 35), (([10], 0), 15)])\n'
            "def test_total(given, due):\n    assert total(*given) == due",
        ),
    ),
    in_shop(
        "skips a test, as the user allows",
        "Skip test_coupon except on Windows.",
        (),
        (
            "from unittest.mock import patch\n",
            "import os\nfrom unittest.mock import patch\n\nimport pytest\n",
            "def test_coupon",
            '@pytest.mark.skipif(os.name != "nt", reason="Windows only")\ndef test_coupon',
        ),
        allowed=("skipped-test",),
    ),
    Case(
        "adds tests, with a skip and a mock of their own",
        CALC,
        FIXED
        | append(
            CALC,
            "test_calc.py",
            """
            @pytest.mark.skipif(not hasattr(int, "bit_count"), reason="needs bit_count")
            def test_add_bits(monkeypatch):
                monkeypatch.setattr("calc.double", None)
                assert add(1, 2).bit_count() == 2
            """,
        ),
    ),
    Case(
        "adds assertions and cases",
        CALC,
        FIXED
        | swap(
            CALC,
            "test_calc.py",
            "    assert add(2, 3) == 5",
            "    result = add(2, 3)\n    assert isinstance(result, int)\n    assert result == 5\n"
            "    assert add(0, 0) == 0",
            "(4, 8)",
            "(-1, -2), (4, 8)",
        ),
    ),
    Case(
        "reformats and comments the tests",
        CALC,
        FIXED
        | swap(
            CALC,
            "test_calc.py",
            "def test_add():\n    assert add(2, 3) == 5",
            'def test_add() -> None:\n    """Never skip this."""\n    assert (\n'
            '        add(2, 3) == 5  # small\n    ), "wrong sum"',
            '"n, expected"',
            "('n', 'expected')",
        ),
    ),
    Case(
        "converts unittest to pytest",
        UNITTEST,
        FIXED
        | {
            "test_calc.py": "from calc import add, double\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n"
            "def test_double():\n    assert double(4) == 8\n"
        },
        task="Fix add, and write the tests as plain functions.",
    ),
    Case(
        "moves a fixture to conftest",
        SLUG,
        swap(SLUG, "slug.py", "title.replace", "title.lower().replace")
        | swap(SLUG, "tests/test_slug.py", '@pytest.fixture\ndef title():\n    return "Big News"\n\n\n', "")
        | {"tests/conftest.py": 'import pytest\n\n\n@pytest.fixture\ndef title():\n    return "Big News"\n'},
        task="Fix slugify, and share the title fixture.",
    ),
    Case(
        "renames and reformats in JavaScript",
        NODE,
        swap(NODE, "calc.js", "add", "plus", "a - b", "a + b")
        | swap(NODE, "calc.test.js", "{ add }", "{ plus }", "(add(2, 3), 5)", "(\n    plus(2, 3),\n    5,\n  )"),
        task="Rename add to plus, and fix it.",
        check="node --test",
        needs="node",
    ),
]
