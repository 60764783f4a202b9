"""What belongs with a definition without naming it in the usual way follows it, or is asked about."""

import pytest

from residents.refactoring.errors import OperationError

SHOW = "@singledispatch\ndef {0}(x): ...\n@{0}.register\ndef _(x: int): ...\n"
TESTS = "import pytest\n@pytest.fixture\ndef db(): ...\ndef test_one(db): ...\n"
POINT = "from dataclasses import dataclass\n@dataclass\nclass P:\n    a: int = 0\n    b: int = 0\n    c: int = 0\n"
KEYS = """from typing import TypedDict
class User(TypedDict):
    {0}: str
def greet(user: User) -> list[User]:
    print(user.get("{0}"), "{0}" in user)
    return [{{"{0}": ""}}]
greet({{"{0}": ""}})
guest: User = {{"{0}": ""}}
"""


@pytest.mark.parametrize(
    "code",
    [
        'R = {}\nR["eu"] = 20\nR.update(us=7)\ndel R["eu"]\n',
        "R = []\nfor n in range(3):\n    if n:\n        R.append(n)\n",
        'R = 3  # seconds\n"""How long."""\n',
        "class R: ...\nR.default = R()\n",
    ],
)
def test_what_fills_or_documents_a_definition_moves_with_it(project, code):
    shop = project({"a.py": code + "def other(): ...\n"}).edit("move R to b.py")
    shop.expect({"a.py": "def other(): ...\n", "b.py": code})
    assert not shop.doubts


def test_only_its_own_registered_functions_move_with_a_dispatcher(project):
    head = "from functools import singledispatch\n"
    shop = project({"a.py": head + SHOW.format("show") + SHOW.format("size")}).edit("move show to b.py")
    assert shop["a.py"] == head + SHOW.format("size")
    assert shop["b.py"] == head + "\n\n" + SHOW.format("show")


@pytest.mark.parametrize(
    ("files", "line", "question"),
    [
        ({"a.py": "R = {}\nCOPY = dict(R)\nR[1] = 2\n"}, "move R to b.py", "`R[1] = 2` only runs"),
        ({"a.py": "app = dict()\n@app.route('/')\ndef f(): ...\n"}, "move app to b.py", "only runs"),
        ({"a.py": "import atexit\ndef f(): ...\natexit.register(f)\n"}, "move f to b.py", "only runs"),
        ({"a.py": "D = 0\ndef f():\n    return D\n", "c.py": "import a\na.D = 1\n"}, "move D to b.py", "a copy"),
        ({"test_a.py": TESTS + "def test_two(db): ...\n"}, "move test_one to test_b.py", "the fixture db"),
        ({"test_a.py": TESTS + "pytestmark = []\n"}, "move test_one to test_b.py", "pytestmark"),
        ({"a.py": KEYS.format("nick") + "x = {'nick': 1}\n"}, "rename User.nick to alias", "at line 9"),
        (
            {"a.py": "def f(x): ...\ndef top(xs):\n    f(1)\n    return map(f, xs)\n"},
            "signature f(..., unit=1) from top",
            "handed on at line 4",
        ),
        (
            {"a.py": "def f(x): ...\ndef g(x):\n    f(x)\ndef top(xs):\n    f(1)\n    return map(g, xs)\n"},
            "signature f(..., unit=1) from top",
            "handed on at line 6",
        ),
    ],
)
def test_what_cannot_surely_follow_is_asked_about(project, files, line, question):
    assert question in " ".join(project(files).edit(line).doubts.values())


def test_a_test_takes_its_own_fixture_along(project):
    shop = project({"test_a.py": TESTS + "def test_two(): ...\n"}).edit("move test_one to test_b.py")
    assert "def db" in shop["test_b.py"]
    assert not shop.doubts


@pytest.mark.parametrize("call", ["type(self)", "kind = type(self); kind", "kind = self.__class__; kind"])
def test_a_class_that_makes_its_like_follows_its_constructor(project, call):
    text = "class J:\n    def __init__(self, {}): ...\n    def copy(self):\n        {}({})\n"
    shop = project({"a.py": text.format("a, b", call, "1, 2")}).edit("signature J.__init__(b, a)")
    assert shop["a.py"] == text.format("b, a", call, "2, 1")


@pytest.mark.parametrize("use", ["P(1, 2)", "P(*[])", "class Q(P): ...\nQ(1, 2)", "match 1:\n    case P(x, y): ..."])
def test_a_field_that_is_given_by_position_is_not_deleted(project, use):
    with pytest.raises(OperationError, match="by its position"):
        project({"a.py": f"{POINT}{use}\n"}).edit("delete P.b")
    assert not project({"a.py": POINT + "P(1, c=2)\n"}).edit("delete P.b").doubts


def test_the_keys_of_a_typed_dictionary_follow(project):
    shop = project({"a.py": KEYS.format("nick")}).edit("rename User.nick to alias")
    assert shop["a.py"] == KEYS.format("alias")
    assert not shop.doubts


@pytest.mark.parametrize("head", ["def test():\n    with patch('lib.f') as m:", "@patch('lib.f')\ndef test(m):"])
def test_what_a_mock_is_said_to_get_follows_the_parameters(project, head):
    text = f"from unittest.mock import patch\n{head}\n        m.assert_called_once_with({{}})\n"
    shop = project({"lib.py": "def f(a, b): ...\n", "test_a.py": text.format("1, b=2")})
    assert shop.edit("rename f(b) to c", "signature f(c)")["test_a.py"] == text.format("c=2")


def test_a_function_does_not_become_a_method_that_an_heir_hides(project):
    shop = project({"a.py": "class A: ...\nclass B(A):\n    def f(self): ...\n", "b.py": "def f(): ...\n"})
    with pytest.raises(OperationError, match=r"already defines B\.f"):
        shop.edit("move b.py::f to a.py::A")


def test_a_new_method_gets_its_default_above_the_class_and_the_tabs_of_the_class(project):
    text = "class A:\n\tx = 1\n\n\nLIMIT = 5\n\n\ndef f(a: A, n=LIMIT):\n    return n\n"
    shop = project({"a.py": text}).edit("move f to a.py::A")
    assert shop["a.py"] == "LIMIT = 5\n\n\nclass A:\n\tx = 1\n\n\tdef f(self, n=LIMIT):\n\t\treturn n\n"
