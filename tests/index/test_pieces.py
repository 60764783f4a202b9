"""A large file that is read in pieces gives what the whole gives."""

import pytest

from residents.syntax import pieces
from residents.syntax.errors import syntax_error
from residents.syntax.languages.known import language_for
from residents.syntax.outline import outline_of

PARTS = {
    "a.py": '@cache\ndef f#(a):\n    return """\ndef quoted#():\n"""\n\n\nimport m#\n',
    "a.js": "function f#(a) {\n  return `;\nconst quoted# = 1;\n`;\n}\n\n",
}


@pytest.fixture(params=PARTS)
def large(request, monkeypatch):
    monkeypatch.setattr(pieces, "LARGE", 1000)
    monkeypatch.setattr(pieces, "_STATEMENTS_IN_A_PIECE", 4)
    return request.param, "".join(PARTS[request.param].replace("#", str(number)) for number in range(150))


def test_the_outline_is_that_of_the_whole(large):
    path, text = large
    assert len(pieces.pieces(path, text)) > 3
    assert outline_of(path, text) == language_for(path).outline(path, text)


def test_a_syntax_error_keeps_its_line(large):
    path, text = large
    line = text[: text.index("f100(")].count("\n") + 1
    assert syntax_error(path, text, text.replace("f100(a)", "f100(b)")) is None
    assert f"at line {line}." in syntax_error(path, text, text.replace("f100(a)", "f100(a b)"))


def test_an_excerpt_keeps_the_offsets_of_its_lines(large):
    path, text = large
    shown = pieces.excerpt(path, text, [text[: text.index("f140(")].count("\n") + 1])
    assert (shown.index("f140("), len(shown)) == (text.index("f140("), len(text))
    assert shown.count("quoted") < text.count("quoted") / 2
