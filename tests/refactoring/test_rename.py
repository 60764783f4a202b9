import pytest

from residents.refactoring.errors import AmbiguousNameError, OperationError, UnknownNameError

SHOP = {"shop/__init__.py": "", "shop/price.py": "def total(prices):\n    return sum(prices)\n"}
RENAME = "rename shop/price.py::total to net"

# `@` stands where the name must change, and `total` where it must not.
USERS = {
    "comprehension": "from shop.price import @\ndef f(rows):\n    a = [total for total in rows]\n    return @(a)\n",
    "first iterable": "from shop.price import @\nx = [total for total in @([])]\n",
    "parameter": "from shop.price import @\ndef f(total=@):\n    return total\n",
    "local": "from shop.price import @\ndef f():\n    total = 1\n    return lambda: total\n@([])\n",
    "global": "from shop.price import @\ndef f():\n    global @\n    @ = None\n",
    "class body": "from shop.price import @\nclass A:\n    total = @\n    def f(self):\n        return @(self.total)\n",
    "keyword": "from shop.price import @\nprint(total=@([]))\n",
    "f-string": 'from shop.price import @\nx = f"total: {@([1])}"\n',
    "alias": "from shop.price import @ as t\ntotal = t([])\n",
    "module": "import shop.price\nfrom shop import price as p\nshop.price.@([]), p.@([])\n",
    "late": "def f():\n    from . import price\n    return price.@([])\n",
    "star": "from .price import *\n@([])\n",
    "export": 'from .price import @\n__all__ = ["@"]\nKEYS = {"total": 1}\n',
    "mock": 'from . import price\npatch("shop.price.@")\npatch.object(price, "@")\ngetattr(price, "@")\n',
    "fallback": "try:\n    from .price import @\nexcept ImportError:\n    @ = None\n",
    "namesake": "from .price import @ as t\nfrom math import total\ntotal(t), thing.total\n",
    "comment": "from .price import @\n# `@` gives the total, é\n@([])\n",
    "walrus and with": "from .price import @\ndef f():\n    with a as total:\n        total()\ndef g():\n    @()\n",
}


@pytest.mark.parametrize("user", USERS.values(), ids=USERS)
def test_a_rename_keeps_to_python_scopes(project, user):
    shop = project({**SHOP, "shop/user.py": user.replace("@", "total")}).do(RENAME)
    assert shop["shop/user.py"] == user.replace("@", "net")
    assert not shop.doubts


def test_reexports_settings_and_docs_follow_and_release_notes_stay(project):
    files = {
        "shop/__init__.py": "from .price import @\n",
        "cli.py": "import shop\nfrom shop import @\n@(shop.@)\n",
        "pyproject.toml": '[project.scripts]\ntotal = "shop.price:@"\n',
        "README.md": "In total, call `@(prices)`.\n",
        "docs/api.rst": "``@``\n~~~~~~~~~\n",
    }
    notes = {"CHANGELOG.md": "Added `total()`.\n", "docs/releases/1.0.txt": "shop.price.total is new.\n"}
    shop = project({**SHOP, **notes, **{path: text.replace("@", "total") for path, text in files.items()}}).do(RENAME)
    wanted = {path: text.replace("@", "net") for path, text in files.items()} | {"docs/api.rst": "``net``\n~~~~~~~\n"}
    shop.expect({**wanted, "shop/price.py": "def net(prices):\n    return sum(prices)\n"})


def test_a_file_that_has_the_new_name_imports_it_under_the_old_one(project):
    user = "from shop.price import total\ndef f(net):\n    return total(net)\n"
    shop = project({**SHOP, "a.py": user, "b.py": "from a import total\n"}).do(RENAME)
    assert shop["a.py"] == user.replace("import total", "import net as total")
    assert shop["b.py"] == "from a import total\n"


def test_a_kept_export_keeps_the_public_name(project):
    files = {"shop/__init__.py": 'from .price import total\n__all__ = ["total"]\n', "a.py": "from shop import total\n"}
    shop = project(SHOP | files).do(RENAME, kept=["shop/__init__.py::total"])
    assert shop["shop/__init__.py"] == 'from .price import net as total\n__all__ = ["total"]\n'
    assert "a.py" not in shop.draft.changes


def test_a_kept_file_is_not_edited_and_its_need_is_reported(project):
    shop = project({**SHOP, "a.py": "from shop.price import total\n"}).do(RENAME, kept=["a.py"], is_whole=False)
    assert shop.draft.paths == ["shop/price.py"]
    assert "a.py must not be edited" in shop.left(RENAME, ["a.py"])["shop/price.py"]
    shop.by_hand({"shop/price.py": "def net(prices): ...\ntotal = net\n"})
    assert not shop.left(RENAME, ["a.py"])
    assert "still defined at line 2" in shop.left(RENAME)["shop/price.py"]


def test_limits_choose_the_uses(project):
    user = "from shop.price import total\n"
    shop = project({**SHOP, "a/x.py": user, "b/x.py": user}).do(f"{RENAME} except b/**")
    assert shop.draft.paths == ["a/x.py", "shop/price.py"]


def test_a_method_is_renamed_with_its_overrides_and_not_its_namesakes(project):
    files = {
        "base.py": "class Cart:\n    def @(self): ...\n    def twice(self):\n        return self.@() * 2\n",
        "heirs.py": """
            from base import Cart
            class Big(Cart):
                def @(self):
                    return super().@()
            class Other:
                def total(self):
                    return self.total
            def f(a: "Cart | None", b: Other, c):
                d = Big()
                return a.@(), b.total(), d.@(), Cart.@(d)
            def g(c):
                return c.total()
        """,
    }
    shop = project({path: text.replace("@", "total") for path, text in files.items()}).do("rename Big.total to net")
    shop.expect({path: text.replace("@", "net") for path, text in files.items()})
    assert "Is it meant at line 12?" in shop.doubts["heirs.py"]


def test_the_only_member_of_a_name_is_followed_through_untyped_objects(project):
    text = "import zlib\nclass Cart:\n    def __init__(self):\n        self.@ = 1\ndef f(c):\n    c.@, zlib.total\n"
    shop = project({"a.py": text.replace("@", "total")}).do("rename a.py::Cart.total to net")
    assert shop["a.py"] == text.replace("@", "net")


def test_a_field_is_renamed_in_its_constructor_calls(project):
    text = "class Row(NamedTuple):\n    @: int\nRow(@=1).@\ndict(total=1)\n"
    assert project({"a.py": text.replace("@", "total")}).do("rename Row.total to net")["a.py"] == text.replace(
        "@", "net"
    )


def test_a_class_is_renamed_in_quoted_annotations(project):
    text = 'class @: ...\ndef f(a: "list[@]", b: Literal["Cart"]): ...\n'
    assert project({"a.py": text.replace("@", "Cart")}).do("rename Cart to Bag")["a.py"] == text.replace("@", "Bag")


def test_a_fixture_is_renamed_in_the_tests_that_ask_for_it(project):
    files = {"t/conftest.py": "@pytest.fixture\ndef cart(): ...\n", "t/test_a.py": "def test_a(cart):\n    cart.x\n"}
    assert project(files).do("rename cart to bag")["t/test_a.py"] == "def test_a(bag):\n    bag.x\n"


def test_a_parameter_is_renamed_in_its_body_docstring_and_calls(project):
    text = 'def f(@):\n    """:param @: the old one"""\n    return g(old=@)\nf(@=1), partial(f, @=2), g(old=3)\n'
    assert project({"a.py": text.replace("@", "old")}).do("rename f(old) to new")["a.py"] == text.replace("@", "new")


def test_line_endings_are_kept(project):
    shop = project({"a.py": b"def total():\r\n    pass\r\ntotal()"}).do("rename total to net")
    assert shop.draft.changes["a.py"].after.data == b"def net():\r\n    pass\r\nnet()"


@pytest.mark.parametrize("user", USERS.values(), ids=USERS)
def test_a_rename_and_its_inverse_restore_every_byte(project, user):
    shop = project({**SHOP, "shop/price.py": "def cost(): ...\n", "shop/user.py": user.replace("@", "cost")})
    assert shop.do("rename shop/price.py::cost to n").draft
    assert not shop.do("rename shop/price.py::n to cost").draft


@pytest.mark.parametrize(
    ("line", "error", "words"),
    [
        ("rename totl to net", UnknownNameError, "Did you mean total"),
        ("rename shop/prize.py::total to net", UnknownNameError, "shop/price.py"),
        ("rename total(cost) to net", UnknownNameError, "It has prices"),
        ("rename slug to net", AmbiguousNameError, "a.py::slug, b.py::slug"),
        ("rename a.py::slug to other", OperationError, "already has"),
        ("rename total to class", OperationError, "not a valid name"),
        ("rename total to sum", OperationError, "already uses the name sum"),
        ("rename a.py to b.py", OperationError, "already exists"),
        ("rename a.py to ../c.py", OperationError, "outside"),
        ("rename total to net except !", OperationError, "not a glob"),
    ],
)
def test_refusals_say_why(project, line, error, words):
    shop = project({**SHOP, "a.py": "def slug(): ...\ndef other(): ...\n", "b.py": "def slug(): ...\n"})
    with pytest.raises(error, match=words):
        shop.do(line)


@pytest.mark.parametrize(
    ("line", "resolved"),
    [
        ("rename total to net", RENAME),
        ("rename shop.price.total to net", RENAME),
        ("rename price.py::total to net", RENAME),
        ("rename price.py to cost", "rename shop/price.py to shop/cost.py"),
        ("move shop/price.py to lib/", "rename shop/price.py to lib/price.py"),
        ("move total to cost.py", "move shop/price.py::total to shop/cost.py"),
        ("move total to shop.cost", "move shop/price.py::total to shop/cost.py"),
    ],
)
def test_short_names_are_resolved(project, line, resolved):
    assert project(SHOP).resolve(line) == resolved


@pytest.mark.parametrize("line", ["rename a.py::f to h", "signature a.py::f(x) passing x=1"])
def test_a_use_that_breaks_in_a_kept_definition_is_reported(project, line):
    shop = project({"a.py": "def f(): ...\ndef g():\n    f()\n"}).do(line, kept=["a.py::g"], is_whole=False)
    assert shop["a.py"].endswith("def g():\n    f()\n")
    assert "must not be edited at line 3" in shop.left(line, ["a.py::g"])["a.py"]


def test_a_script_that_imports_and_calls_it_follows(project):
    script = 'total:\n\tpython -c "from shop.price import @; @([])"\n'
    shop = project({**SHOP, "Makefile": script.replace("@", "total")}).do(RENAME)
    assert shop["Makefile"] == script.replace("@", "net")


def test_a_member_of_an_enumeration_is_renamed_where_it_is_looked_up(project):
    text = "class C(Enum):\n    @ = 1\nC.@, C['@'], other['RED']\n"
    assert project({"a.py": text.replace("@", "RED")}).do("rename RED to R")["a.py"] == text.replace("@", "R")


def test_a_bare_call_in_a_document_is_no_method_and_an_entry_point_is_no_question(project):
    files = {
        "lib.py": "class Context:\n    def invoke(self): ...\n\n\ndef total(): ...\n",
        "a.rst": "Use :meth:`Context.invoke`::\n\n    invoke(cli)\n",
        "pyproject.toml": '[project.scripts]\ntotal = "lib:total"\n',
    }
    shop = project(files).do("rename Context.invoke to call", "rename total to net")
    assert shop["a.rst"] == "Use :meth:`Context.call`::\n\n    invoke(cli)\n"
    assert (shop["pyproject.toml"], shop.doubts) == ('[project.scripts]\ntotal = "lib:net"\n', {})
