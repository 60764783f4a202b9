import pytest

from residents.refactoring.errors import OperationError, UnknownNameError


@pytest.mark.parametrize(
    ("change", "call", "definition", "wanted"),
    [
        ("(a, b=1, log=False) passing log=True", "f(1)", "a: int, b=1, log=False", "f(1, log=True)"),
        ("(a, b=1, log=False)", "f(1, 2)", "a: int, b=1, log=False", "f(1, 2)"),
        ("(a, b=1, log=0) passing log=1", "f(*x, **y)", "a: int, b=1, log=0", "f(*x, log=1, **y)"),
        ("(a, b=1, log=0) passing log=1", "f(x for x in y)", "a: int, b=1, log=0", "f((x for x in y), log=1)"),
        ("(a, b=1, log=0) passing log=1", "f(f(1))", "a: int, b=1, log=0", "f(f(1, log=1), log=1)"),
        (
            "(a, b=1, log=0) passing log=1",
            "f(\n    1,  # one\n    2,\n)",
            "a: int, b=1, log=0",
            "f(\n    1,  # one\n    2,\n    log=1,\n)",
        ),
        ("(a, log, b=1) passing log=None", "f(1, 2)", "a: int, log, b=1", "f(1, b=2, log=None)"),
        ('(a, b=1, log=0) passing log="on"', 'f"{f(1)}"', "a: int, b=1, log=0", "f\"{f(1, log='on')}\""),
        ("(b, a)", "f(1, 2), f(1, b=2)", "b, a: int", "f(2, 1), f(a=1, b=2)"),
        ("(b, a)", "f(f(1, 2), 3)", "b, a: int", "f(3, f(2, 1))"),
        ("(a)", "f(1, 2), f(b=2, a=1)", "a: int", "f(1), f(a=1)"),
        ("(a, *, b=2)", "f(1, 3)", "a: int, *, b=2", "f(1, b=3)"),
    ],
)
def test_calls_follow_a_signature(project, change, call, definition, wanted):
    shop = project({"a.py": "def f(a: int, b=1): ...\n", "b.py": f"from a import f\n{call}\n"})
    shop.do(f"signature f{change}")
    assert (shop["a.py"], shop["b.py"]) == (f"def f({definition}): ...\n", f"from a import f\n{wanted}\n")
    assert not shop.doubts


def test_a_required_parameter_with_no_value_is_asked_of_each_caller(project):
    shop = project({"a.py": "def f(a): ...\n", "b.py": "import a\n\na.f(1)\n"}).do("signature f(a, b)", is_whole=False)
    assert "Is it used at line 3?" in shop.doubts["b.py"]
    assert list(shop.left("signature a.py::f(a, b)")) == ["b.py"]


def test_limits_choose_the_calls_and_never_the_definition(project):
    shop = project({"a.py": "def f(): ...\nf()\n", "tests/t.py": "from a import f\nf()\n"})
    shop.do("signature f(log=True) passing log=False in tests/**").expect(
        {"a.py": "def f(log=True): ...\nf()\n", "tests/t.py": "from a import f\nf(log=False)\n"}
    )


def test_methods_change_with_their_overrides(project):
    text = (
        "class A:\n    def go(self, x@): ...\nclass B(A):\n    def go(self, x@):\n        A.go(self, x#)\nB().go(1#)\n"
    )
    shop = project({"a.py": text.replace("@", "").replace("#", "")}).do("signature A.go(x, y=0) passing y=1")
    assert shop["a.py"] == text.replace("@", ", y=0").replace("#", ", y=1")


def test_a_class_stands_for_its_constructor(project):
    text = """class A:
    def __init__(self, x@): ...
    @classmethod
    def make(cls):
        return cls(1#)
class B(A): ...
class C(A):
    def __init__(self):
        super().__init__(1#)
A(1#), B(1#), C()
"""
    shop = project({"a.py": text.replace("x@", "x").replace("#", "")}).do("signature A(x, y) passing y=2")
    assert shop["a.py"] == text.replace("x@", "x, y").replace("#", ", y=2")


@pytest.mark.parametrize("line", ["signature f(a=1, b)", "signature f(a) passing b=1", "signature X(a)"])
def test_a_signature_that_cannot_be_is_refused(project, line):
    with pytest.raises(OperationError):
        project({"a.py": "def f(a): ...\nX = 1\n"}).resolve(line)


@pytest.mark.parametrize(
    ("path", "line", "before", "after"),
    [
        (
            "a.py",
            "`$S.has_key($K)` to `$K in $S`",
            "é = d.has_key(k)  # d.has_key(k)\n",
            "é = k in d  # d.has_key(k)\n",
        ),
        ("a.py", "`$S.has_key($K)` to `$K in $S`", "d.has_key(a or b) + 1\n", "((a or b) in d) + 1\n"),
        ("a.py", "`old($$$A)` to `new($$$A, z=1)`", "old(old(), 2)\n", "new(new(z=1), 2, z=1)\n"),
        ("a.py", "`six.text_type` to `str`", "import os\nimport six\nsix.text_type(1)\n", "import os\nstr(1)\n"),
        (
            "a.ts",
            "`$A.indexOf($B) >= 0` to `$A.includes($B)`",
            "if (a.indexOf(b) >= 0) {}\n",
            "if (a.includes(b)) {}\n",
        ),
        ("a.rs", "`$A.len() == 0` to `$A.is_empty()`", "fn f() { v.len() == 0; }\n", "fn f() { v.is_empty(); }\n"),
    ],
)
def test_a_pattern_is_rewritten(project, path, line, before, after):
    assert project({path: before}).do(f"rewrite {line}")[path] == after


@pytest.mark.parametrize(
    ("line", "error"),
    [("`g($A)` to `h($A)`", UnknownNameError), ("`f($A)` to `$B`", OperationError), ("`f($A)` to `(`", OperationError)],
)
def test_a_rewrite_that_matches_nothing_or_breaks_the_code_is_refused(project, line, error):
    with pytest.raises(error):
        project({"a.py": "f(1)\n"}).do(f"rewrite {line}")


def test_calls_under_another_name_follow(project):
    files = {"a.py": "def f(): ...\n", "b.py": "from a import f as g\ng()\n", "c.py": "import b\nb.g()\n"}
    shop = project(files).do("signature f(x) passing x=1")
    assert (shop["b.py"], shop["c.py"]) == ("from a import f as g\ng(x=1)\n", "import b\nb.g(x=1)\n")


@pytest.mark.parametrize(
    ("present", "added", "wanted"),
    [
        ("", "extra=None", "extra=None"),
        ("a, **more", "extra=None", "a, extra=None, **more"),
        ("a, *rest, **more", "extra=None", "a, *rest, extra=None, **more"),
        ("a, /, *, b", "extra=None", "a, /, *, b, extra=None"),
        ("a=1", "extra", "a=1, *, extra"),
        ("a, *, b", "*, extra=1", "a, *, b, extra=1"),
        ("a, b=1", "b=2", "a, b=2"),
        (
            "a: int",
            "log=False, unit='m', extra=None",
            "a: int, log: bool = False, unit: str = 'm', extra: object = None",
        ),
    ],
)
def test_three_dots_stand_for_the_present_parameters(project, present, added, wanted):
    shop = project({"a.py": f"def f({present}): ...\n"}).edit(f"signature f(..., {added})")
    assert shop["a.py"] == f"def f({wanted}): ...\n"


def test_overrides_with_other_parameters_follow_and_hand_the_new_one_on(project):
    text = """class A:
    def go(self, x@): ...
class B(A):
    def go(self, y@):
        super().go(y#)
class C(A):
    def go(self, x@, z=1): ...
class D(A):
    def go(self, *args, **kwargs):
        super().go(*args, **kwargs)
"""
    shop = project({"a.py": text.replace("@", "").replace("#", "")}).edit("signature A.go(..., log=0)")
    assert (shop["a.py"], shop.doubts) == (text.replace("@", ", log=0").replace("#", ", log=log"), {})


def test_a_parameter_is_passed_down_a_chain_of_calls(project):
    files = {
        "a.py": "def show(n@): ...\ndef line(n@):\n    return lambda: show(n#)\ndef other():\n    show(1)\n",
        "b.py": "import a\nclass Cart:\n    def pay(self@):\n        def inner():\n            a.line(1#)\n",
    }
    shop = project({path: text.replace("@", "").replace("#", "") for path, text in files.items()})
    shop.edit("signature show(..., unit='m') from Cart.pay")
    shop.expect({path: text.replace("@", ", unit='m'").replace("#", ", unit=unit") for path, text in files.items()})
    assert not shop.doubts


@pytest.mark.parametrize("body", ["unit = 1\n    show()", "return lambda unit: show()"])
def test_a_chain_is_refused_where_the_name_is_taken(project, body):
    with pytest.raises(OperationError, match="unit"):
        project({"a.py": f"def show(): ...\ndef top():\n    {body}\n"}).edit("signature show(unit=1) from top")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (":param a: one\n    :param b: two,\n        and more\n    :type b: int", ":param a: one"),
        ("Args:\n        b (int): two\n\n    Returns:\n        x", "Returns:\n        x"),
        ("Parameters\n    ---\n    b : int\n        two\n    a : int", "Parameters\n    ---\n    a : int"),
    ],
)
def test_a_docstring_loses_a_dropped_parameter(project, before, after):
    text = 'def f({}):\n    """Does it.\n\n    {}\n    """\n'
    assert project({"a.py": text.format("a, b", before)}).edit("signature f(a)")["a.py"] == text.format("a", after)


@pytest.mark.parametrize(
    ("text", "change", "words"),
    [
        ("def f(a):\n    return a\n", "()", "What takes the place of a at line 2"),
        ("def f(a): ...\nf(input())\n", "()", "no longer passes `input()`"),
        ("def f(): ...\ndef g(n):\n    f()\nf()\n", "(a=0) passing a=n", "Is it used at line 4?"),
        ("log = 1\ndef f():\n    log.x\n", "(log=0)", "hides the module's at line 3"),
    ],
)
def test_what_a_signature_may_break_is_asked(project, text, change, words):
    assert words in project({"a.py": text}).edit(f"signature f{change}").doubts["a.py"]


def test_arguments_with_effects_keep_their_order_and_doctests_follow(project):
    shop = project({"a.py": 'def f(a, b):\n    """\n    >>> f(1, 2)\n    """\nf(g(), h())\n'}).edit("signature f(b, a)")
    assert shop["a.py"] == 'def f(b, a):\n    """\n    >>> f(2, 1)\n    """\nf(a=g(), b=h())\n'


def test_a_keyword_is_renamed_through_functions_that_hand_it_on(project):
    text = "def f(@=1): ...\ndef g(**options):\n    f(**options)\ng(@=2)\n"
    assert project({"a.py": text.replace("@", "old")}).edit("rename f(old) to new")["a.py"] == text.replace("@", "new")


def test_a_keyword_is_renamed_where_the_function_is_called_through_a_value(project):
    text = "def f(@): ...\ng = f\ng(@=1), check(Error, f, @=2), dict(old=3)\n"
    shop = project({"a.py": text.replace("@", "old")}).edit("rename f(old) to new")
    assert (shop["a.py"], shop.doubts) == (text.replace("@", "new"), {})


def test_a_function_that_is_called_like_partial_is_not_taken_for_it(project):
    shop = project({"a.py": "def is_partial(a, b): ...\nis_partial(1, 2)\n"}).edit("signature is_partial(b, a)")
    assert shop["a.py"].endswith("is_partial(2, 1)\n")


def test_what_is_overridden_follows_though_it_takes_less(project):
    text = "class A:\n    def go(self, x@): ...\nclass B(A):\n    def go(self, x@, z=1): ...\n"
    shop = project({"a.py": text.replace("@", "")}).edit("signature B.go(x, y, z=1)")
    assert (shop["a.py"], shop.doubts) == (text.replace("@", ", y"), {})


def test_comments_stay_with_reordered_parameters(project):
    shop = project({"a.py": "def f(\n    a,  # one\n    b,\n): ...\n"}).edit("signature f(b, a)")
    assert shop["a.py"] == "def f(\n    b,\n    a,  # one\n): ...\n"
