import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.syntax.errors import syntax_error

BEYOND_THE_HOST = 'print "old"\ndef f():\n    return 1\n'
PATHS = ["a.py", "a.ipynb", "a.json", "a.toml", "a.yaml", "a.xml", "a.ini"]


@pytest.mark.parametrize(
    ("path", "good", "bad", "shown"),
    [
        ("a.py", "x = 1\n", "x = 1\nreturn x\n", "> 2 | return x"),
        ("a.py", "def f():\n    pass\n", "def f():\npass\n", "> 2 | pass"),
        ("a.json", '{"a": 1}', '{\n"a": 1\n"b": 2}', '> 3 | "b": 2}'),
        ("a.toml", "a = 1\n", "a = 1\nb = \n", "> 2 | b = "),
        ("a.yml", "a: !Ref b\n---\nc: &x 1\nd: *x\n", "a: 1\n  b: 2\n", "> 2 |   b: 2"),
        ("a.yml", "a: 1\n", "a: *nowhere\n", "> 1 | a: *nowhere"),
        ("pom.xml", '<?xml version="1.0" encoding="UTF-16"?><a>é</a>', "<a>\n<b></a>", "> 2 | <b></a>"),
        ("setup.cfg", "[a]\nb = 100%\n", "[a]\nb = 1\nb = 2\n", "> 3 | b = 2"),
        ("tsconfig.json", '{// c\n"a": "//",}', '{// c\n"a" 1}', '> 2 | "a" 1}'),
        ("a.ipynb", "# %% [markdown]\nIt's\n# %%\n!ls\nawait f()\n", "# %%\n%time 1\n# %%\nx = = 1\n", "> 4 | x = = 1"),
    ],
)
def test_a_break_is_shown_with_its_line_in_an_old_or_a_new_file(path, good, bad, shown):
    assert syntax_error(path, "", good) is None
    assert syntax_error(path, good, bad).endswith(shown)
    assert syntax_error(path, "", bad).endswith(shown)


def test_the_message_gives_the_cause_and_the_lines_above():
    assert syntax_error("a.py", "", "x = 1\nreturn x\n") == (
        "After this edit a.py would not parse: 'return' outside function, at line 2.\n  1 | x = 1\n> 2 | return x"
    )


def test_the_grammar_judges_a_file_that_this_python_cannot_compile():
    assert syntax_error("a.py", BEYOND_THE_HOST, BEYOND_THE_HOST + "type X[T] = list[T]\n") is None
    assert syntax_error("a.py", BEYOND_THE_HOST, BEYOND_THE_HOST + "def g(:\n    pass\n").endswith("> 4 | def g(:")


def test_a_broken_file_may_stay_broken_but_not_get_worse():
    broken = "def f(:\n    pass\n\nx = 1\n"
    assert syntax_error("a.py", broken, broken.replace("1", "2")) is None
    assert syntax_error("a.py", broken, broken + "def g(:\n    pass\n").endswith("> 5 | def g(:")
    assert syntax_error("a.json", '{"a": 1, // c\n}', '{"a": 2, // c\n}') is None
    assert syntax_error("a.json", '{"a": 1, // c\n}', '{"a": 2, // c\n') is not None


def test_no_warning_is_given():
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert syntax_error("a.py", "", 'x = "\\d" is "a"\n') is None
    assert caught == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "x = " + "(" * 50_000),
        ("a.py", "x = " + "-" * 50_000 + "1"),
        ("a.json", "[" * 200_000),
        ("a.toml", "a = " + "[" * 50_000),
        ("a.yaml", "[" * 50_000),
        ("a.xml", "<a>" * 50_000),
    ],
    ids=lambda value: value[:6],
)
def test_pathological_nesting_is_refused_briefly(path, text):
    assert 0 < len(syntax_error(path, "", text)) < 400


def test_other_files_are_not_judged():
    assert syntax_error("notes.md", "", "def (") is None


@given(st.sampled_from(PATHS), st.text("[]{}<>=:&*!#%\"'\\ \n\r\0a1", max_size=20))
def test_any_text_is_judged_without_a_crash_and_may_be_left_as_it_is(path, text):
    assert syntax_error(path, text, text) is None
    assert (syntax_error(path, "", text) or "After").startswith("After")
