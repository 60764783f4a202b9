import pytest

from residents.syntax.lexer import blanked, bracketed, calls_in, comment_mark, comments, without_comments


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("a.py", 'x = "# no"  # it\'s\ny = """\n# no \\"""\n"""  # two', [(1, "# it's"), (4, "# two")]),
        ("a.ts", "f(`\n// no`, '/* no */') /* one\n*/ // two", [(2, "/* one\n*/"), (3, "// two")]),
        ("A.java", 'String s = """\n// no\n"""; // one', [(3, "// one")]),
        ("a.cxx", "f(1'000, R\"x(\n// no)x\"); // it's \\\nstill", [(2, "// it's \\\nstill")]),
        ("a.json", '{"url": "http://a"} /* open', [(1, "/* open")]),
    ],
)
def test_comments_are_told_from_strings(path, text, found):
    assert comments(path, text) == found
    assert without_comments(path, text).count("\n") == text.count("\n")
    assert found[-1][1][0] == comment_mark(path)[0]


def test_blanking_keeps_offsets_and_numbers():
    assert blanked("a.c", "f(1'0, \")\", ')') /* ( */;") == "f(1'0,    ,    )        ;"


def test_items_in_brackets_keep_what_is_nested_or_quoted():
    assert bracketed('f(a, [1, 2], sep=",)",) + g(b)') == (["a", "[1, 2]", 'sep=",)"'], 23)
    assert bracketed("f(a, b")[0] == []


def test_calls_are_found_in_prose():
    text = "It's `tidy()`, as in tidy(rows, { mask: 'x' }). Don't (ever) call it twice."
    assert calls_in(text) == {"tidy": ["rows", "{ mask: 'x' }"]}
