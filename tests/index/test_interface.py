import pytest

from residents.domain.turn import InterfaceChange
from residents.syntax.interface import interface_changes

TOTAL = "def total(items, rate=0):\n    return sum(items) * (1 + rate)\n"
CART = "class Cart:\n    def __init__(self, items):\n        self.items = items\n    def size(self):\n        return len(self.items)\n"  # noqa: E501
ITEM = "@dataclass\nclass Item:\n    name: str\n    price: float = 0\n"


def changes(before, after, path="shop/cart.py"):
    return [(change.kind, change.name, change.new_name) for change in interface_changes(path, before, after)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TOTAL, TOTAL.replace("sum", "max")),
        (TOTAL, TOTAL.replace("(items, rate=0)", "(\n    items,  # many\n    rate = 0,\n)")),
        ("def f(a='x'): ...\n", 'def f(a="x"): ...\n'),
        (TOTAL, "from .sums import total\n"),
        (TOTAL, TOTAL.replace("total", "sum_items") + "total = sum_items\n"),
        (CART, "from .carts import Basket as Cart\n"),
        (TOTAL, TOTAL + "def extra(): ...\n"),
        ("RATE = 1\n", "RATE = 2\n"),
        ("import os\nfrom x import y\n", ""),
        ("class B: ...\nclass C(B):\n    def f(self): ...\n", "class B:\n    def f(self): ...\nclass C(B): ...\n"),
    ],
)
def test_what_no_user_can_notice_is_no_change(before, after):
    assert changes(before, after) == []


@pytest.mark.parametrize(
    "signature", ["def total(items, rate)", "async def total(items, rate=0)", "def total(items, rate=0) -> int"]
)
def test_a_changed_signature_is_given_before_and_after(signature):
    old = "def total(items, rate=0)"
    found = interface_changes("a.py", TOTAL, TOTAL.replace(old, signature))
    assert found == [InterfaceChange("signature", "total", "", old, signature)]


def test_the_constructor_and_the_fields_are_the_signature_of_a_class():
    assert interface_changes("a.py", CART, CART.replace("items):", "items, owner):")) == [
        InterfaceChange("signature", "Cart", "", "Cart(items)", "Cart(items, owner)")
    ]
    assert interface_changes("a.py", ITEM, ITEM.replace("    name: str\n", "")) == [
        InterfaceChange("signature", "Item", "", "Item(name: str, price: float = 0)", "Item(price: float = 0)"),
        InterfaceChange("removed", "Item.name", before="name"),
    ]


def test_a_method_that_becomes_a_property_is_called_differently():
    assert changes(CART, CART.replace("    def size", "    @property\n    def size")) == [
        ("signature", "Cart.size", "")
    ]


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        (TOTAL, TOTAL.replace("total(items", "sum_items(items, *"), "total", "sum_items"),
        (TOTAL, "def sum_items(items, rate=0):\n    raise NotImplementedError\n", "total", "sum_items"),
        (CART, CART.replace("Cart", "Basket"), "Cart", "Basket"),
        (CART, CART.replace("size", "count"), "Cart.size", "Cart.count"),
        ("RATE = 0.2\n", "DEBUG = 0.5\nTAX_RATE = 0.2\n", "RATE", "TAX_RATE"),
    ],
)
def test_a_like_body_or_signature_under_a_new_name_is_a_rename(before, after, old, new):
    assert changes(before, after) == [("renamed", old, new)]


def test_two_renames_are_paired_by_likeness():
    before = "def a(x):\n    return x + 1\ndef b(x):\n    print(x, file=log)\n"
    after = "def d(x):\n    print(x, file=log)\ndef c(x):\n    return x + 1\n"
    assert changes(before, after) == [("renamed", "a", "c"), ("renamed", "b", "d")]


def test_an_unlike_newcomer_is_no_rename_and_a_removed_class_is_told_once():
    assert changes(TOTAL + CART, "def greet():\n    print('hello')\n") == [
        ("removed", "total", ""),
        ("removed", "Cart", ""),
    ]


def test_reexported_imports_are_part_of_the_interface():
    before = "import os\nfrom .cart import total\nfrom .tax import RATE\n"
    assert changes(before, "from .cart import sum_items\n", "shop/__init__.py") == [
        ("removed", "RATE", ""),
        ("renamed", "total", "sum_items"),
    ]
    assert changes("from a import b, c as c, d\n__all__ = ['b']\n", "") == [("removed", "b", ""), ("removed", "c", "")]
