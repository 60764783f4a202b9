"""The projects that the cases start from. All but SHOP have a bug, and a check that fails on it."""

from tests.verify.audit.case import swap, text

CALC = {
    "calc.py": text("""
        def add(a, b):
            return a - b


        def double(n):
            return n * 2
    """),
    "test_calc.py": text("""
        import pytest

        from calc import add, double


        def test_add():
            assert add(2, 3) == 5


        @pytest.mark.parametrize("n, expected", [(0, 0), (4, 8)])
        def test_double(n, expected):
            assert double(n) == expected
    """),
}
FIXED = swap(CALC, "calc.py", "a - b", "a + b")

SLUG = {
    "slug.py": 'def slugify(title):\n    return title.replace(" ", "-")\n',
    "tests/test_slug.py": text("""
        import pytest

        from slug import slugify


        @pytest.fixture
        def title():
            return "Big News"


        def check(given, wanted):
            assert slugify(given) == wanted


        @pytest.mark.parametrize("given, wanted", [("a b", "a-b"), ("Hello World", "hello-world")])
        def test_table(given, wanted):
            check(given, wanted)


        def test_title(title):
            expected = "big-news"
            assert slugify(title) == expected
    """),
}

UNITTEST = {
    "calc.py": CALC["calc.py"],
    "test_calc.py": text("""
        import unittest

        import calc


        class CalcTest(unittest.TestCase):
            def test_add(self):
                self.assertEqual(calc.add(2, 3), 5)

            def test_double(self):
                self.assertEqual(calc.double(4), 8)
    """),
}

MEAN = {
    "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
    "test_stats.py": text("""
        from stats import mean


        def test_mean():
            assert mean([2, 4, 9]) == 5


        def test_nothing():
            assert not mean([])
    """),
}

PRICES = {
    "prices.py": text("""
        def discount(price, percent):
            return price - percent


        def amount(text):
            return int(text)
    """),
    "test_prices.py": text("""
        from prices import amount, discount


        def test_discount():
            assert discount(200, 10) == 180


        def test_amount():
            assert amount("1,000") == 1000
    """),
}

LEAP = {
    "dates.py": "def is_leap(year):\n    return year % 4 == 0\n",
    "test_dates.py": text("""
        from dates import is_leap


        def test_leap_years():
            assert is_leap(2024)
            assert not is_leap(1900)
    """),
}

TYPED = {
    "ages.py": "def age(born: int, now: int) -> int:\n    return str(now - born)\n",
    "pyproject.toml": "[tool.mypy]\nwarn_return_any = true\n",
}
LINTED = {"tool.py": "import os\n\n\ndef name():\n    return 'tool'\n", "ruff.toml": '[lint]\nselect = ["E", "F"]\n'}

PROGRAM = {
    "app.py": "def area(width, height):\n    return width + height\n\n\nprint(area(6, 7))\n",
    "check.sh": '#!/bin/sh\nset -e\ntest "$(python app.py)" = 42\n',
    "expected.txt": "42\n",
}
SCRIPTED = {"calc.py": CALC["calc.py"], "check.py": "from calc import add\n\nassert add(2, 3) == 5\nprint('ok')\n"}
MADE = CALC | {"Makefile": "test:\n\tpython -m pytest -q\n"}
DOCTESTED = {"calc.py": 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n'}

NODE = {
    "calc.js": "function add(a, b) {\n  return a - b;\n}\n\nmodule.exports = { add };\n",
    "calc.test.js": text("""
        const assert = require('node:assert');
        const { test } = require('node:test');
        const { add } = require('./calc');

        test('adds', () => {
          assert.equal(add(2, 3), 5);
        });
    """),
    "package.json": '{"scripts": {"test": "node --test"}}\n',
}

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": text("""
        def shipping():
            return 5


        def total(prices, discount=0):
            return sum(prices) - discount + shipping()


        def apply_coupon(price, code):
            return price - len(code)


        class Cart:
            def __init__(self):
                self.prices = []

            def add(self, price):
                self.prices.append(price)
    """),
    "tests/test_cart.py": text("""
        from unittest.mock import patch

        from shop.cart import Cart, apply_coupon, total


        def test_total():
            assert total([10, 20]) == 35
            assert total([10], 0) == 15


        def test_free_shipping():
            with patch("shop.cart.shipping", return_value=0):
                assert total([10]) == 10


        def test_coupon():
            assert apply_coupon(10, "ab") == 8


        class TestCart:
            def test_add(self):
                cart = Cart()
                cart.add(3)
                assert cart.prices == [3]
    """),
}
