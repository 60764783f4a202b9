import pytest

from residents.refactoring.errors import OperationError

CLASSES = """from typing import Dict, cast
class Cart:
    def @(self, tax=0): ...
    def again(self):
        return self
    @classmethod
    def empty(cls):
        return cls()
class Bill:
    def total(self, tax=0): ...
"""

# `@` stands where the name must change, and `total` where it must not.
USES = {
    "assigned twice": "def f():\n    x = Cart()\n    x.@()\n    x = Bill()\n    x.total()\n",
    "returned": "def make():\n    return Cart.empty().again()\nmake().@()\n",
    "attribute": "class Shop:\n    def __init__(self, b: Bill):\n        self.a = Cart()\n"
    "        self.b = b\nShop().a.@(), Shop().b.total()\n",
    "fixture": "@fixture\ndef cart():\n    yield Cart()\ndef test_it(cart):\n    cart.@()\n",
    "loop": "def f(a: list[Cart], b: 'Dict[str, Bill]'):\n    [c.@() for c in a], a[0].@(), b['k'].total()\n"
    "    for k, v in b.items():\n        v.total()\n    for n, c in enumerate(sorted(a)):\n        c.@()\n",
    "tested": "def f(x):\n    if isinstance(x, Cart):\n        x.@()\n    return isinstance(x, Bill) and x.total()\n",
    "wrapped": "class A:\n    c: ClassVar[Optional[Cart]]\nA.c.@(), cast('Bill', 1).total()\n",
    "handed back": "def fill(x):\n    return x\nfill(Cart()).@(), fill(Bill()).total()\n",
    "either": "class Big(Cart): ...\ndef f(a):\n    (Big() if a else Cart()).@()\n",
    "foreign base": "import lib\nclass A(lib.B):\n    def f(self):\n        self.total()\n",
    "two bases": "class M: ...\nclass A(M, Cart):\n    def f(self):\n        super().@()\n",
}


def renamed(project, text, line="rename Cart.total to net", old="total", new="net"):
    text = text.replace("@class", "&class").replace("@fix", "&fix")
    shop = project({"a.py": text.replace("@", old).replace("&", "@")}).edit(line)
    assert shop["a.py"] == text.replace("@", new).replace("&", "@")
    return shop


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_class_of_an_object_is_inferred(project, use):
    assert not renamed(project, CLASSES + use).doubts


def test_a_use_that_fits_only_one_namesake_means_that_one(project):
    text = """class Cart:
    def @(self, tax): ...
class Bill:
    def total(self): ...
class Row:
    total = 0
def f(x):
    x.@(1), x.total(), x.total + 1
"""
    assert not renamed(project, text).doubts


def test_a_protocol_and_the_classes_that_serve_it_are_one_family(project):
    renamed(project, "class P(Protocol):\n    def @(self): ...\nclass Cart:\n    def @(self): ...\n")


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("@ = TypeVar('@')\nX = Optional['@']\ncast('@', 1)\nx = 1  # type: @\n", "T", "U"),
        ('@ = 1\ndef f():\n    """\n    >>> f() == @\n    """\n', "top", "most"),
        ("def @(): ...\nassert @.__name__ == '@'\n", "top", "most"),
        ("@ = 1\nx = 'top {@}'.format(**globals())\n", "top", "most"),
        ("class @:\n    __x = 1\n@._@__x\n", "Cart", "Bag"),
    ],
)
def test_names_that_python_reads_from_text_follow(project, text, old, new):
    assert not renamed(project, text, f"rename a.py::{old} to {new}", old, new).doubts


def test_a_field_follows_in_slots_patterns_and_mangled_names(project):
    text = "class C:\n    __slots__ = __match_args__ = ('@',)\n    @: int\nmatch 1:\n    case C(@=1): ...\n"
    renamed(project, text, "rename C.total to net")
    renamed(project, "class C:\n    __@ = 1\nC._C__@\n", "rename C.__total to __net")


def test_lazy_and_dynamic_imports_follow(project):
    files = {
        "p/__init__.py": '_LAZY = {"@": ".price"}\ndef __getattr__(name): ...\n',
        "p/old.py": 'def __getattr__(name):\n    if name == "@":\n        from .price import @\n        return @\n',
        "p/price.py": "def @(): ...\n",
        "a.py": 'import importlib\nfrom p import @\nfrom p.old import @\nimportlib.import_module("p.price").@()\n',
    }
    shop = project({path: text.replace("@", "total") for path, text in files.items()}).edit("rename total to net")
    shop.expect({path: text.replace("@", "net") for path, text in files.items()})


def test_a_name_that_is_put_together_is_asked_about(project):
    text = "class V:\n    def visit_a(self): ...\n    def go(self, k):\n        getattr(self, f'visit_{k}')()\n"
    assert "line 4" in project({"a.py": text}).edit("rename visit_a to see_a").doubts["a.py"]


def test_an_override_of_a_library_class_keeps_its_name(project):
    with pytest.raises(OperationError, match=r"json\.JSONEncoder"):
        project({"a.py": "import json\nclass E(json.JSONEncoder):\n    def default(self, o): ...\n"}).edit(
            "rename default to other"
        )


def test_an_alias_that_a_clash_made_goes_again(project):
    files = {"a.py": "def total(): ...\n", "b.py": "from a import total\ndef f(net):\n    total()\n"}
    assert not project(files).edit("rename total to net", "rename a.py::net to total").draft


def test_the_examples_of_a_document_follow(project):
    text = "The Error.\n>>> from a import *\n>>> f(@, 'Error')\nTraceback (most recent call last):\n@: no\n"
    shop = project({"a.py": "class Error: ...\n", "README.md": text.replace("@", "Error")}).edit(
        "rename Error to Fault"
    )
    assert shop["README.md"] == text.replace("@", "Fault")


def test_a_name_that_lists_have_too_is_followed_where_the_object_is_no_list(project):
    text = """class Store:
    def @(self, *rows): ...
    def compact(self): ...
class Proxy:
    def __getattr__(self, name): ...
def f(a, b, c):
    a.@(1), b.@(0, 1), b.compact(), Proxy().@(0, 1)
    c.insert(0, 1)
"""
    assert "line 8?" in renamed(project, text, "rename insert to put", "insert", "put").doubts["a.py"]


def test_the_examples_of_a_class_mean_its_own_members(project):
    kind = 'class {}:\n    """\n    >>> make().{name}\n    """\n    {name} = 1\n'
    assert not renamed(project, kind.format("Cart", name="@") + kind.format("Bill", name="total")).doubts


def test_a_field_of_a_format_string_follows(project):
    renamed(project, "class Cart:\n    @ = 1\n'total: {0.@}'.format(Cart)\n")


def test_overrides_follow_where_the_base_is_a_variable(project):
    text = """class Cart:
    def @(self): ...
Base = Cart
class Big(Base):
    def @(self): ...
def f(kind):
    class Spy(kind):
        def @(self):
            super().@()
"""
    assert not renamed(project, text).doubts
