import pytest

from residents.domain.verdict import Difference
from residents.families.file.strict.mechanical import with_parts
from residents.families.file.strict.results import moved_parts

FIELDS = {"[0]": ".low", "[1]": ".high"}


@pytest.mark.parametrize(
    ("before", "after", "parts"),
    [
        ("(1, 'a, b')", "Span(high='a, b', low=1)", FIELDS),
        ("[ 1, 1 ]", "{ low: 1, high: 1 }", FIELDS),
        ("{'a': 0, 'b': 0}", "Pair(b=0, a=0)", {'["a"]': ".a", '["b"]': ".b"}),
        ("3", "Money(unit='EUR', cents=3)", {"": ".cents"}),
        ("(1, 2)", "Span(low=1, high=5)", {}),
        ("3", "'3'", {}),
    ],
)
def test_parts_are_found_again_by_their_values(before, after, parts):
    assert dict(moved_parts([Difference("m.py::span", "span()", before, after)])) == parts


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return span(f(x), ')')[1] + other(x)[0]", "return span(f(x), ')').high + other(x)[0]"),
        ("s = m.span(x)\nreturn s[0], rows[0], x.s[1]", "s = m.span(x)\nreturn s.low, rows[0], x.s[1]"),
        ("  a, _ = span(x)\n  return a", "  result = span(x)\n  a = result.low\n  return a"),
        ("a, b = span(result)", "span_result = span(result)\na, b = span_result.low, span_result.high"),
        ("  const [low, top] = await span(x);", "  const { low, high: top } = await span(x);"),
        ("  const [, high] = span(x);", "  const { high } = span(x);"),
        ("return span(x)", "return span(x)"),
    ],
)
def test_parts_are_read_in_their_new_places(old, new):
    assert with_parts(old, "span", FIELDS) == new
