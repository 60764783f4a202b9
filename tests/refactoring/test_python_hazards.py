import pytest

from residents.refactoring.errors import OperationError

REGISTRY = {
    "app.py": "R = {}\ndef route(f):\n    R[f.__name__] = f\n    return f\n",
    "views.py": "from app import route\n@route\ndef index(): ...\ndef plain(): ...\n",
    "main.py": "import app, views\napp.R['index']()\n",
}
FIXTURE = {"tests/conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef offline(): ...\n"}
HERE = {"pkg/__init__.py": "", "pkg/a.py": "import os\ndef here():\n    return os.path.dirname(__file__)\n"}
MODEL = {
    "blog/__init__.py": "",
    "blog/models.py": "from django.db import models\nclass Post(models.Model):\n    title = models.CharField()\n"
    "    ordering = ['-title']\nPost.objects.filter(title__in=[])\n",
    "settings.py": "APPS = ['blog']\nUSER = 'blog.User'\nprint('blog')\n",
}
ITEM = "from dataclasses import asdict, dataclass\n@dataclass\nclass Item:\n    cost: int = 0\n"
PLUGINS = {
    "plugins/__init__.py": "",
    "plugins/csv_out.py": "",
    "main.py": "from importlib import import_module\nfor name in ['csv_out']:\n    import_module(f'plugins.{name}')\n",
}
CLASSES = {
    "a.py": "import ast, threading\nclass V(ast.NodeVisitor):\n    def visit_Name(self, node): ...\n"
    "    def helper(self): ...\n    def __len__(self): ...\nV().helper()\n"
    "class T(threading.Thread):\n    def work(self): ...\nT().work()\nclass E(Exception):\n    def spare(self): ...\n"
}
VALUES = {"a.py": "import re\ndef setup(): ...\nHANDLE = setup()\nWORD = re.compile('a')\n"}
LOGGER = {"a.py": "import logging\nlog = logging.getLogger(__name__)\ndef f():\n    log.info('')\n"}
SCRIPT = "if __name__ == '__main__':\n    print({})\n"

# The files, the operation, and a part of the question that it raises.
ASKED = [
    (REGISTRY, "move index to other.py", "@route may register it"),
    (REGISTRY, "delete index", "@route may register it"),
    (REGISTRY, "rename index to home", "Is it meant at line 2?"),
    (FIXTURE, "move offline to tests/helpers.py", "@pytest.fixture may register it"),
    (FIXTURE, "delete offline", "@pytest.fixture may register it"),
    (HERE, "rename pkg/a.py to pkg/core/a.py", "`__file__` at line 3"),
    (HERE, "move here to sub/b.py", "`__file__` at line"),
    (LOGGER | {"c.py": "LEVELS = {'a': 10}\n"}, "move f to b.py", "`__name__` at line"),
    (MODEL, "rename Post.title to headline", "keep that name in stored data"),
    (MODEL, "rename Post.title to headline", "Is it meant at lines 4"),
    (MODEL, "rename blog to news", "loaded by a name at lines 1"),
    ({"a.py": ITEM + "asdict(Item())['cost']\n"}, "rename Item.cost to amount", "at line 5"),
    (PLUGINS, "rename plugins/csv_out.py to plugins/writer.py", "loaded by a name at lines 2, 3"),
    (PLUGINS, "delete plugins/csv_out.py", "loaded by a name at lines 2, 3"),
    (CLASSES, "rename V.__len__ to size", "Python calls it"),
    (CLASSES, "delete V.__len__", "Python calls it"),
    (CLASSES, "rename V.visit_Name to on_name", "ast.NodeVisitor, which is outside the project"),
    (CLASSES, "delete V.visit_Name", "ast.NodeVisitor, which is outside the project"),
    (CLASSES, "rename T.work to run", "overrides the run of threading.Thread"),
    ({"a.py": "import sys\nsys.path.insert(0, 'v')\nimport dep\ndef f():\n    dep.x\n"}, "move f to b.py", "sys.path"),
    ({"a.py": "@route('/u/<int:uid>')\ndef user(uid): ...\n"}, "rename user(uid) to key", "named at line 1"),
    (HERE | {"pkg/__init__.py": "import warnings\n"}, "move here to pkg/warnings.py", "replaces the `warnings`"),
    (VALUES, "delete HANDLE", "`setup(...)` with it"),
    ({"a.py": SCRIPT.format(1), "b.py": SCRIPT.format(2)}, "merge a.py into b.py", "both of the blocks"),
]
WRAPPED = "from functools import cache, wraps\ndef loud(f):\n    return wraps(f)(f)\n@cache\n@loud\ndef f(): ...\n"
QUIET = [
    (REGISTRY, "move plain to other.py"),
    ({"a.py": WRAPPED}, "rename f to g"),
    (FIXTURE, "rename offline to no_network"),
    (HERE, "rename pkg to lib"),
    (HERE, "move here to pkg/b.py"),
    (HERE | {"pkg/__init__.py": "from .a import here\n"}, "move here to pkg/here.py"),
    (HERE | {"pkg/__init__.py": "from . import a\n"}, "rename pkg/a.py to pkg/b.py"),
    (LOGGER, "move f to b.py"),
    ({"a.py": ITEM + "print({'cost': 1})\n"}, "rename Item.cost to amount"),
    (CLASSES, "rename V.helper to aid"),
    (CLASSES, "delete E.spare"),
    (VALUES, "delete WORD"),
]


@pytest.mark.parametrize(("files", "line", "question"), ASKED, ids=[case[1] for case in ASKED])
def test_what_may_break_unseen_is_asked_about(project, files, line, question):
    assert question in " ".join(project(files).edit(line).doubts.values())


@pytest.mark.parametrize(("files", "line"), QUIET, ids=[case[1] for case in QUIET])
def test_ordinary_code_raises_no_question(project, files, line):
    assert not project(files).edit(line).doubts


def test_a_new_name_may_not_clash_in_an_heir_or_with_the_standard_library(project):
    heirs = "from a import A\nclass M:\n    def g(self): ...\nclass B(A): ...\nclass C(B, M): ...\n"
    shop = project({"a.py": "class A:\n    def f(self): ...\n", "b.py": heirs})
    with pytest.raises(OperationError, match=r"already defines M\.g"):
        shop.edit("rename A.f to g")
    with pytest.raises(OperationError, match="module os of its own"):
        shop.edit("rename a.py to os.py")


def test_the_calls_in_a_script_with_no_suffix_follow(project):
    script = "#!/usr/bin/env python\nfrom lib import total\nprint(total({}))\n"
    shop = project({"lib.py": "def total(items): ...\n", "run": script.format("items=[]")})
    shop.edit("rename total(items) to goods", "signature total(goods, tax) passing tax=0")
    assert shop["run"] == script.format("goods=[], tax=0")
    assert "run" in shop.edit("signature total(..., rate) passing rate=RATE").doubts


def test_a_field_follows_into_a_spread_dictionary(project):
    shop = project({"a.py": ITEM + "Item(**{'cost': 1})\n"}).edit("rename Item.cost to amount")
    assert "cost" not in shop["a.py"]
    assert not shop.doubts


def test_an_attribute_that_is_only_set_on_self_is_found_by_its_bare_name(project):
    text = "class P:\n    def __init__(self):\n        self.{0} = 1\nP().{0}\n"
    project({"a.py": text.format("size")}).edit("rename P.size to n").expect({"a.py": text.format("n")})


@pytest.mark.parametrize(
    ("wanted", "lines"),
    [("b, a", ["b,  # two", "a,  # one"]), ("c, b, a=2, d=3", ["c,  # three", "b,  # two", "a=2,  # one", "d=3,"])],
)
def test_comments_stay_with_their_parameters(project, wanted, lines):
    shop = project({"a.py": "def f(\n    a,  # one\n    b,  # two\n    c=1,  # three\n): ...\n"})
    assert shop.edit(f"signature f({wanted})")["a.py"] == "def f(\n    " + "\n    ".join(lines) + "\n): ...\n"


@pytest.mark.parametrize(("own", "docstring"), [('"""B."""\n', '"""B.\n\nA.\n"""\n'), ("", '"""A."""\n\n')])
def test_a_merge_keeps_the_copyright_and_the_docstring(project, own, docstring):
    shop = project({"a.py": '# Copyright A\n"""A."""\nx = 1\n', "b.py": f"#!/bin/python\n{own}y = 2\n"})
    assert shop.edit("merge a.py into b.py")["b.py"] == f"#!/bin/python\n# Copyright A\n{docstring}y = 2\n\nx = 1\n"


def test_a_move_keeps_the_public_import_in_docs_and_the_manner_of_imports(project):
    package = "from os import sep\nfrom os import name\n__all__ = ['f']\ndef f():\n    return sep, name\n"
    shop = project({"pkg/__init__.py": package, "README.md": "from pkg import f\n"}).edit("move f to pkg/b.py")
    assert shop["README.md"] == "from pkg import f\n"
    assert shop["pkg/b.py"].startswith("from os import name\nfrom os import sep\n")


def test_an_import_that_a_merge_makes_too_long_is_wrapped(project):
    files = {"a.py": "x = y = 1\n", "much_longer.py": "z = 1\n", "c.py": "from a import x, y\nprint(x, y)\n"}
    shop = project(files | {"ruff.toml": "line-length = 20\n"}).edit("merge a.py into much_longer.py")
    assert shop["c.py"] == "from much_longer import (\n    x,\n    y,\n)\nprint(x, y)\n"
