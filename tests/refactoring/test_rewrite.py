import pytest

from residents.refactoring.errors import UnknownNameError


@pytest.mark.parametrize(
    ("path", "line", "before", "after"),
    [
        ("a.js", "`copy($A)` to `{ ...$A }`", "f((o) => copy(o), copy(p));\n", "f((o) => ({ ...o }), { ...p });\n"),
        ("a.js", "`copy($A)` to `{ value: $A }`", "f((o) => copy(o));\n", "f((o) => ({ value: o }));\n"),
        ("a.js", "`Math.pow($A, $B)` to `$A ** $B`", "x = Math.pow(-a, 2);\n", "x = (-a) ** 2;\n"),
        (
            "a.py",
            "`old($A)` to `new($A)`",
            "def f():\n    return old(\n        [1,  # one\n        ]  # see bug 12\n    )\n",
            "def f():\n    # see bug 12\n    return new([1,  # one\n        ])\n",
        ),
    ],
)
def test_a_rewrite_keeps_the_meaning_and_the_comments(project, path, line, before, after):
    assert project({path: before}).do(f"rewrite {line}")[path] == after


@pytest.mark.parametrize("limit", ["in nwe/**", "except tset/**"])
def test_a_glob_that_matches_no_file_is_refused(project, limit):
    with pytest.raises(UnknownNameError, match="No file matches"):
        project({"a.py": "f(1)\n"}).do(f"rewrite `f($A)` to `g($A)` {limit}")
