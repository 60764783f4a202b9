import pytest

from residents.refactoring.errors import InUseError, OperationError

RATES = {"shop/__init__.py": "", "shop/base.py": "ONE = 1\n", "shop/rates.py": "from .base import ONE\nVAT = ONE\n"}


@pytest.mark.parametrize(
    ("user", "renamed", "moved"),
    [
        (
            "def f():\n    from . import rates\n    return rates.VAT\n",
            "def f():\n    from . import tax\n    return tax.VAT\n",
            "def f():\n    from .money import rates\n    return rates.VAT\n",
        ),
        (
            "from shop import base, rates as r\n",
            "from shop import base, tax as r\n",
            "from shop import base\nfrom shop.money import rates as r\n",
        ),
        (
            "import shop.rates\nshop.rates.VAT\n",
            "import shop.tax\nshop.tax.VAT\n",
            "import shop.money.rates\nshop.money.rates.VAT\n",
        ),
        ("from .rates import VAT  # why\n", "from .tax import VAT  # why\n", "from .money.rates import VAT  # why\n"),
        ('patch("shop.rates.VAT")\n', 'patch("shop.tax.VAT")\n', 'patch("shop.money.rates.VAT")\n'),
        ("# see shop/rates.py\n", "# see shop/tax.py\n", "# see shop/money/rates.py\n"),
        (
            "from . import rates\ntax = rates.VAT\n",
            "from . import tax as rates\ntax = rates.VAT\n",
            "from .money import rates\ntax = rates.VAT\n",
        ),
    ],
)
def test_the_users_of_a_module_follow_it(project, user, renamed, moved):
    files = {**RATES, "shop/user.py": user}
    assert project(files).do("rename shop/rates.py to shop/tax.py")["shop/user.py"] == renamed
    project(files).do("rename shop/rates.py to shop/money/rates.py").expect(
        {
            "shop/rates.py": None,
            "shop/money/__init__.py": "",
            "shop/money/rates.py": "from ..base import ONE\nVAT = ONE\n",
            "shop/user.py": moved,
        }
    )


def test_a_package_is_renamed(project):
    files = {
        "cli.py": "import @.rates\nfrom @ import base\nfrom @.rates import VAT\n@.rates.VAT\nshopping = 'shop'\n",
        "pyproject.toml": 'vat = "@.rates:VAT"\ninclude = "@/data.csv"\n',
        "README.md": "The shop.\n\n    from @ import rates\n",
    }
    shop = project({**RATES, "shop/data.csv": "1\n", **{p: text.replace("@", "shop") for p, text in files.items()}})
    shop.do("rename shop to store")
    assert {path: shop[path] for path in files} == {p: text.replace("@", "store") for p, text in files.items()}
    assert shop.draft.moves["shop/data.csv"] == "store/data.csv"
    assert shop["store/rates.py"] == RATES["shop/rates.py"]
    assert not shop.do("rename store to shop").draft


PRICE = '''
    """Prices."""

    import logging
    import math
    from functools import cache

    log = logging.getLogger(__name__)
    _STEP = 5


    # Rounded up.
    @cache
    def rounded(price):
        log.debug(price)
        return math.ceil(price / _STEP)


    def total(prices):
        log.debug(prices)
        return rounded(sum(prices))
'''


def test_a_definition_moves_with_what_it_needs(project):
    files = {
        "shop/__init__.py": "",
        "shop/price.py": PRICE,
        "a.py": "import os\n\nfrom shop.price import rounded, total\nfrom shop.zone import Z\n\nrounded(total)\n",
        "b.py": 'from shop import price\n\nprice.rounded(1)\npatch("shop.price.math.ceil")\n',
        "README.md": ">>> from shop.price import total, rounded\n",
    }
    project(files).do("move rounded to shop/rounding.py").expect(
        {
            "shop/price.py": '''
                """Prices."""

                import logging

                from shop.rounding import rounded

                log = logging.getLogger(__name__)


                def total(prices):
                    log.debug(prices)
                    return rounded(sum(prices))
            ''',
            "shop/rounding.py": """
                import logging
                import math
                from functools import cache

                log = logging.getLogger(__name__)
                _STEP = 5


                # Rounded up.
                @cache
                def rounded(price):
                    log.debug(price)
                    return math.ceil(price / _STEP)
            """,
            "a.py": """
                import os

                from shop.price import total
                from shop.rounding import rounded
                from shop.zone import Z

                rounded(total)
            """,
            "b.py": 'from shop import rounding\n\nrounding.rounded(1)\npatch("shop.rounding.math.ceil")\n',
            "README.md": ">>> from shop.price import total\n>>> from shop.rounding import rounded\n",
        }
    )


def test_a_base_class_moves_ahead_of_its_heir_and_joins_the_exports(project):
    files = {
        "a.py": '__all__ = ["Base", "x"]\nx = 1\n\n\nclass Base: ...\n',
        "b.py": 'from a import Base\n\n__all__ = ["Heir"]\n\n\nclass Heir(Base): ...\n',
    }
    project(files).do("move Base to b.py").expect(
        {
            "a.py": '__all__ = ["x"]\nx = 1\n',
            "b.py": '__all__ = ["Heir", "Base"]\n\n\nclass Base: ...\n\n\nclass Heir(Base): ...\n',
        }
    )


def test_an_import_cycle_that_cannot_be_broken_is_asked_about(project):
    files = {"a.py": "def f(): ...\ng = f()\n", "b.py": "from a import g\nh = g\n"}
    assert "import cycle" in "".join(project(files).do("move f to b.py").doubts.values())


@pytest.mark.parametrize(
    ("source", "left", "moved"),
    [
        ("N = 1\n\n\ndef f():\n    N\n", "N = 1\n", "from a import N\n\n\ndef f():\n    N\n"),
        ("N = 1\n\n\ndef f():\n    N\n\n\nf()\n", "from b import f\n\nf()\n", "N = 1\n\n\ndef f():\n    N\n"),
        (
            "class A:\n    x = lambda: f()\n\n\ndef f(a: A): ...\n",
            "from b import f\n\n\nclass A:\n    x = lambda: f()\n",
            'from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from a import A\n\n\ndef f(a: "A"): ...\n',
        ),
        (
            "class A:\n    x = lambda: f()\n\n\ndef f():\n    A()\n",
            "from b import f\n\n\nclass A:\n    x = lambda: f()\n",
            "def f():\n    from a import A\n\n    A()\n",
        ),
    ],
    ids=["a public constant stays", "or goes along", "an annotation", "a late import"],
)
def test_a_move_avoids_an_import_cycle(project, source, left, moved):
    shop = project({"a.py": source}).edit("move f to b.py")
    assert (shop["a.py"], shop["b.py"], shop.doubts) == (left, moved, {})


def test_mocks_follow_what_the_moved_code_reads(project):
    files = {
        "a.py": "from x import one, two\ndef f():\n    one(), two()\ndef g():\n    two()\n",
        "t.py": 'import a\n\npatch.object(a, "one"), patch("a.one")\npatch("a.two"), a.g\n',
    }
    shop = project(files).edit("move f to b.py")
    assert shop["t.py"] == 'import a\nimport b\n\npatch.object(b, "one"), patch("b.one")\npatch("a.two"), a.g\n'
    assert "two is now read in b.py too" in shop.doubts["t.py"]


def test_a_module_takes_its_new_name_where_only_other_functions_use_that_word(project):
    user = "from shop import @\ndef f():\n    @.VAT\ndef g(tax): ...\n"
    shop = project({**RATES, "a.py": user.replace("@", "rates")}).edit("rename shop/rates.py to tax.py")
    assert shop["a.py"] == user.replace("@", "tax")


def test_a_method_that_ignores_its_object_becomes_a_function(project):
    text = "class A:\n    def f(self, x):\n        return x\n\n    def g(self):\n        return self.f(1)\n"
    project({"a.py": text}).do("move A.f to b.py").expect(
        {
            "a.py": "from b import f\n\n\nclass A:\n    def g(self):\n        return f(1)\n",
            "b.py": "def f(x):\n    return x\n",
        }
    )


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ("def f(): ...\n", "f = 1\n", "already has a f"),
        ("import x\ndef f():\n    x\n", "x = 1\n", "has another x"),
        ("n = 0\ndef f():\n    global n\n    n += 1\ndef g():\n    return n, f\n", "", "`global` assigns"),
    ],
)
def test_a_move_that_would_change_a_meaning_is_refused(project, source, target, words):
    with pytest.raises(OperationError, match=words):
        project({"a.py": source, "b.py": target}).do("move a.py::f to b.py")


def test_two_modules_merge(project):
    files = {
        "p/__init__.py": "",
        "p/old.py": '"""Old."""\n\nimport re\n\n\ndef f():\n    return re\n',
        "p/new.py": "import os\n\nfrom p import old\nfrom p.old import f\n\n\ndef g():\n    return f(), old.f(), os\n",
        "a.py": "from p import old\nfrom p.new import g\nfrom p.old import f\n\nold.f(f, g)\n",
        "README.md": "See p/old.py and `p.old.f`.\n",
    }
    project(files).do("merge p/old.py into p/new.py").expect(
        {
            "p/old.py": None,
            "p/new.py": '"""Old."""\n\nimport os\nimport re\n\n\n'
            "def g():\n    return f(), f(), os\n\n\ndef f():\n    return re\n",
            "a.py": "from p import new\nfrom p.new import f, g\n\nnew.f(f, g)\n",
            "README.md": "See p/new.py and `p.new.f`.\n",
        }
    )


def test_a_deleted_definition_takes_its_comment_imports_and_exports(project):
    files = {
        "p/a.py": "import os\nimport re\n\n\n# Old.\n@re.x\ndef legacy():\n    legacy()\n\n\ndef f():\n    os\n",
        "p/__init__.py": 'from .a import f, legacy\n\n__all__ = ("f", "legacy")\n',
        "README.md": "Call `legacy()`.\n",
    }
    shop = project(files).do("delete legacy")
    shop.expect(
        {"p/a.py": "import os\n\n\ndef f():\n    os\n", "p/__init__.py": 'from .a import f\n\n__all__ = ("f",)\n'}
    )
    assert list(shop.doubts) == ["README.md"]


@pytest.mark.parametrize(
    "user",
    [
        {"b.py": "from a import slug\nslug()\n"},
        {"b.py": "from a import slug as s\ns()\n"},
        {"b.py": 'patch("a.slug")\n'},
        {"setup.cfg": "slug = a:slug\n"},
    ],
)
@pytest.mark.parametrize("line", ["delete slug", "delete a.py"])
def test_what_is_used_is_not_deleted(project, user, line):
    with pytest.raises(InUseError, match=next(iter(user))):
        project({"a.py": "def slug(): ...\n", **user}).do(line)


def test_an_unused_file_and_the_only_method_of_a_class_are_deleted(project):
    shop = project({"a.py": "x = 1\n", "b.py": "class B:\n    def only(self):\n        return 1\n"})
    shop.do("delete a.py", "delete B.only").expect({"a.py": None, "b.py": "class B:\n    pass\n"})


def test_sorted_imports_stay_sorted_where_the_project_asks_for_it(project):
    files = {"a.py": "def b(): ...\nc = 1\n", "m.py": "x = 1\n", "user.py": "from a import b, c\nfrom m import x\n"}
    shop = project(files | {"ruff.toml": 'lint.select = ["I"]\n'}).do("rename b to d", "rename a.py to z.py")
    assert shop["user.py"] == "from m import x\nfrom z import c, d\n"
    assert not shop.do("rename z.py to a.py", "rename d to b").draft


def test_an_import_that_follows_other_code_stays_behind_it(project):
    user = "import sys\n\nfrom c import g\n\nsys.path.append('.')\nfrom a import f\n"
    shop = project({"a.py": "def f(): ...\n", "c.py": "g = 1\n", "user.py": user}).do("move f to b.py")
    assert shop["user.py"] == user.replace("from a", "from b")


def test_a_merge_that_closes_a_cycle_through_a_third_file_says_so(project):
    files = {"a.py": "def f(): ...\n", "b.py": "from c import g\n", "c.py": "from a import f\ng = f\n"}
    assert "import cycle" in "".join(project(files).do("merge a.py into b.py").doubts.values())


def test_only_the_needed_imports_for_type_checking_come_along(project):
    start = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from x import "
    shop = project({"a.py": f'{start}A, B\n\n\ndef f(a: "A"): ...\n\n\ndef g(b: "B"): ...\n'}).do("move f to b.py")
    shop.expect({"a.py": f'{start}B\n\n\ndef g(b: "B"): ...\n', "b.py": f'{start}A\n\n\ndef f(a: "A"): ...\n'})


def test_a_module_with_no_source_goes_with_its_package(project):
    shop = project({**RATES, "a.py": "from shop.compiled import f\n"}).do("rename shop to store")
    assert shop["a.py"] == "from store.compiled import f\n"


def test_a_package_stays_imported_when_its_module_leaves(project):
    shop = project({**RATES, "a.py": "import shop.base\n\nshop.base.ONE, shop.__name__\n"})
    assert (
        shop.do("rename shop/base.py to ./base.py")["a.py"] == "import base\nimport shop\n\nbase.ONE, shop.__name__\n"
    )


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.py", "A, B = 1, 2\n", "delete A"),
        ("a.py", "A = 1; print(2)\n", "delete A"),
        ("a.py", "A = 1; print(2)\n", "move A to b.py"),
        ("a.py", "def f(x): ...\n", "delete f(x)"),
        ("a.js", "export const A = 1, B = 2;\n", "delete A"),
    ],
)
def test_nothing_more_than_was_named_is_taken_away(project, path, text, line):
    with pytest.raises(OperationError, match=r"shares|does not take a parameter"):
        project({path: text}).do(line)


def test_a_doctest_imports_what_its_module_no_longer_has(project):
    function = 'def {}():\n    """\n    {}>>> f(), g(), len\n    """\n'
    shop = project({"a.py": function.format("f", "") + function.format("g", "")}).edit("move f to b.py")
    assert shop["a.py"] == function.format("g", ">>> from b import f\n    ")
    assert shop["b.py"] == function.format("f", ">>> from a import g\n    ")


def test_what_a_star_gave_is_still_exported_after_a_merge(project):
    shop = project({"a.py": "def f(): ...\n", "b.py": "__all__ = ['h']\nh = 1\n"}).edit("merge a.py into b.py")
    assert shop["b.py"].startswith("__all__ = ['h', 'f']")


def test_an_optional_import_goes_with_its_only_user(project):
    optional = "try:\n    import x\nexcept ImportError:\n    x = None\n\n\ndef f():\n    x\n"
    project({"a.py": f"{optional}\n\ny = 1\n"}).edit("move f to b.py").expect({"a.py": "y = 1\n", "b.py": optional})


def test_a_package_that_reads_its_module_as_a_variable_imports_it_from_the_new_place(project):
    shop = project({**RATES, "shop/__init__.py": "from .base import *\n\nbase.ONE\n"})
    shop.edit("rename shop/base.py to shop/core/base.py")
    assert shop["shop/__init__.py"] == "from .core import base\nfrom .core.base import *\n\nbase.ONE\n"


def test_a_package_that_is_called_as_a_standard_module_is_renamed_and_back(project):
    files = {"p/__init__.py": "", "p/json/__init__.py": "def load(): ...\n", "p/json/a.py": "from ..json import load\n"}
    shop = project(files | {"README.md": "Like `json.load`.\n"}).edit("rename p/json to p/wire")
    assert (shop["p/wire/a.py"], shop["README.md"]) == ("from ..wire import load\n", "Like `json.load`.\n")
    assert not shop.edit("rename p/wire to p/json").draft


def test_moved_code_takes_a_name_from_its_definer_where_the_package_is_not_ready(project):
    files = {
        "p/__init__.py": "from p.m import Base\nfrom p.z import Heir\n",
        "p/m.py": "class Base: ...\n",
        "p/z.py": "from p import Base\n\n\nclass Heir(Base): ...\n",
    }
    shop = project(files).edit("move Heir to p/a.py")
    assert (shop["p/a.py"], shop.doubts) == ("from p.m import Base\n\n\nclass Heir(Base): ...\n", {})


def test_settings_that_list_a_package_follow_it(project):
    settings = 'name = "shop"\npackages = ["x", "@"]\naddopts = "--cov=@"\n'
    shop = project({**RATES, "pyproject.toml": settings.replace("@", "shop")}).edit("rename shop to store")
    assert shop["pyproject.toml"] == settings.replace("@", "store")


def test_only_what_is_needed_at_once_goes_along_where_the_rest_can_wait(project):
    text = "class E: ...\n\n\nclass F(E):\n    def f(self):\n        G\n\n\nclass G(F): ...\n"
    shop = project({"a.py": text}).edit("move F to b.py")
    assert shop["a.py"] == "from b import F\n\n\nclass G(F): ...\n"
    assert shop["b.py"].endswith("        from a import G\n\n        G\n")


def test_an_assignment_from_outside_reaches_the_moved_code(project):
    shop = project({"a.py": "N = 1\ndef f():\n    N\n", "t.py": "import a\n\na.N = 2\n"}).edit("move f to b.py")
    assert shop["t.py"] == "import b\n\nb.N = 2\n"


def test_a_module_with_a_banner_above_its_imports_is_merged(project):
    shop = project({"a.py": "#" * 60 + "\n\nimport re\n\nX = re\n", "b.py": "Y = 1\n"}).edit("merge a.py into b.py")
    assert shop["b.py"] == "import re\n\nY = 1\n\nX = re\n"


def test_a_variable_that_a_format_string_reads_stays_within_reach(project):
    shop = project({"a.py": "x = 1\ny = '{x}'.format(**globals())\n"}).edit("move x to b.py")
    assert shop["a.py"] == "from b import x\n\ny = '{x}'.format(**globals())\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("List, \\\n    Type", "List"),
        ("Type, \\\n    List", "List"),
        ("Any, \\\n    Type, \\\n    List", "Any, \\\n    List"),
    ],
)
def test_an_import_that_backslashes_continue_loses_a_name(project, before, after):
    shop = project({"a.py": f"from typing import {before}\n\nX = List\n\n\ndef f(kind: Type): ...\n"})
    assert shop.do("move f to b.py")["a.py"] == f"from typing import {after}\n\nX = List\n"


def test_a_name_that_moved_code_only_quotes_is_imported_for_types(project):
    a = 'import typing\n\nKind = typing.Union["Cart", int]\n\n\nclass Cart:\n    kind = Kind\n'
    shop = project({"a.py": a}).do("move Kind to b.py")
    assert "TYPE_CHECKING:\n    from a import Cart\n" in shop["b.py"]
    assert not shop.doubts


def test_a_library_s_attribute_is_not_the_destination_s_namesake(project):
    files = {"a.py": "import typing\n\nKind = typing.Any\n", "b.py": "from a import Kind\n\n\nclass Any(Kind): ...\n"}
    assert project(files).do("merge a.py into b.py")["b.py"].startswith("import typing\n\nKind = typing.Any\n")
