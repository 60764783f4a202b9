import pytest

from residents.checks.formatters import near_changes

UNTIDY = "a = {'x':1}\nb = 1\n"


@pytest.mark.parametrize(
    ("before", "after", "formatted", "kept"),
    [
        (UNTIDY, "a = {'x':1}\nb=2\n", 'a = {"x": 1}\nb = 2\n', "a = {'x':1}\nb = 2\n"),
        (
            UNTIDY,
            "a = {'x':1}\nb = f(c, d)\n",
            'a = {"x": 1}\nb = f(\n    c, d\n)\n',
            "a = {'x':1}\nb = f(\n    c, d\n)\n",
        ),
        (
            f"import b\nimport c\n\n{UNTIDY}",
            f"import b\nimport c\nimport a\n\n{UNTIDY}",
            'import a\nimport b\nimport c\n\na = {"x": 1}\nb = 1\n',
            f"import a\nimport b\nimport c\n\n{UNTIDY}",
        ),
        (
            "import b\nimport a\n\nc = 1\n",
            "import b\nimport a\n\nc=2\n",
            "import a\nimport b\n\nc = 2\n",
            "import b\nimport a\n\nc = 2\n",
        ),
        ("if a:\n  b\n  c\n", "if a:\n  b\n  d\n", "if a:\n    b\n    d\n", "if a:\n  b\n  d\n"),
        (
            "a = 1\n",
            "a = 1\ndef f():\n    pass\n",
            "a = 1\n\n\ndef f():\n    pass\n",
            "a = 1\n\n\ndef f():\n    pass\n",
        ),
    ],
)
def test_only_what_the_draft_changed_is_reformatted(before, after, formatted, kept):
    assert near_changes("m.py", before, after, formatted) == kept
