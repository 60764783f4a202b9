import pytest

from residents.index.index import Index
from residents.workspace.tree import Tree
from tests.support.projects import write

SHOP = {
    "pyproject.toml": '[project.scripts]\nshop-total = "shop.cart:total"\n',
    "README.md": "Call `total(items)` for the sum of a cart.\n",
    "docs/prose.md": "In total there are three steps.\n",
    "src/shop/__init__.py": "from .cart import Cart, total as grand_total\nfrom .tax import *\n",
    "src/shop/tax.py": """
        TAX_RATE = 0.2

        def with_tax(amount):
            return amount * (1 + TAX_RATE)
    """,
    "src/shop/cart.py": """
        from .tax import with_tax

        def total(items):
            return with_tax(sum(items))

        class Cart:
            def __init__(self):
                self.items = []

            def add(self, price):
                self.items.append(price)

            def weigh(self):
                return len(self.items)
    """,
    "src/shop/checkout.py": """
        from shop.cart import total as cart_total

        def pay(items):
            return cart_total(items)

        def refund(cart_total):
            return -cart_total
    """,
    "src/shop/receipt.py": """
        import shop

        def print_receipt(items):
            print("Thank you for your purchase", shop.grand_total(items))
    """,
    "src/shop/stock.py": """
        def count(shelves):
            total = sum(shelves)
            return total

        class Shelf:
            def weigh(self):
                return 0

            def describe(self):
                return self.weigh()
    """,
    "tests/helpers.py": "def prices():\n    return [1, 2]\n",
    "tests/test_cart.py": """
        from helpers import prices
        from shop import cart

        def test_total():
            assert cart.total(prices()) == 3.6

        def test_weight():
            basket = cart.Cart()
            basket.add(1)
            assert basket.weigh() == 1
    """,
    "tests/test_checkout.py": """
        from unittest import mock

        def test_pay():
            with mock.patch("shop.checkout.cart_total"):
                pass
    """,
}


@pytest.fixture
def indexed(tmp_path):
    """Writes files over the same folder, and opens the same database, on each call."""
    opened = []

    def index(files, notify=lambda event: None):
        opened.append(Index(Tree(write(tmp_path / "project", files)), tmp_path / "state/index.db", notify))
        return opened[-1]

    yield index
    for opened_index in opened:
        opened_index.close()


@pytest.fixture
def shop(indexed):
    return indexed(SHOP)
