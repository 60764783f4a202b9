import pytest

from residents.syntax.near_misses import near_misses

PYTHON = """def f(é, items):
    seen = 0
    for item in items[é]:
        if item > 3 and item != é and seen:
            seen = min(seen, item) + 2
            log("é")
    return seen, True
"""
JS = "function f(a, b) {\n  if (a === b) {\n    return Math.floor(a / b);\n  }\n}\n"


def variants(path, text, lines):
    return {miss.applied_to(text) for miss in near_misses(path, text, 1, lines)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("item > 3", "item >= 3"),
        ("seen = 0", "seen = 1"),
        ("min(", "max("),
        ("item != é", "item != seen"),
        (") + 2", ")"),
        ("items[é]", "items[é - 1]"),
        ("seen, True", "True, seen"),
        (" and ", " or "),
        ('            log("é")', '        log("é")'),
        ('\n            log("é")', ""),
    ],
)
def test_python(old, new):
    assert PYTHON.replace(old, new) in variants("a.py", PYTHON, range(2, 8))


@pytest.mark.parametrize(("old", "new"), [("===", "!=="), ("floor", "ceil"), ("a / b", "b / a")])
def test_javascript(old, new):
    assert JS.replace(old, new) in variants("a.js", JS, range(2, 5))


def test_only_the_given_lines_change():
    found = variants("a.py", PYTHON, range(2, 3))
    found = {text for text in found if "for item" in text}  # the block that begins there may lose a statement
    assert found and PYTHON not in found
    assert all("if item > 3 and item != é and seen:" in text for text in found)
