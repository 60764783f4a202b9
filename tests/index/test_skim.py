from pathlib import Path

import pytest

import residents
from residents.syntax.outline import outline_of
from residents.syntax.skim import skim

AWKWARD = '''
from __future__ import annotations
import a.b as c, d.e
from .. import (f,  # import g
    h as i)
from j import *
"""import k"""
é = m = 1
(n, [o, *p]), q.r = s
t: int
type U[V] = list[V]
try:
    import w
except ImportError:
    w = None
if w:
    def x(): y = 1
else:
    class Z:
        match w:
            case 1: aa = 2
        @property
        def bb(self):
            from cc import dd
            class Hidden: pass
        class Inner(Base): ee = lambda: (ff := 1)
for gg in w:
    with w as hh: ii = 3
'''
SOURCES = sorted(Path(residents.__file__).parent.glob("workspace/*.py"))


def stored(outline):
    return [
        (definition.name, definition.kind, definition.start, definition.end) for definition in outline.definitions
    ], outline.imports


@pytest.mark.parametrize("text", [AWKWARD, *(path.read_text() for path in SOURCES)], ids=len)
def test_a_skim_agrees_with_the_full_outline(text):
    assert stored(skim(text)) == stored(outline_of("a.py", text))


def test_a_broken_file_is_left_to_the_full_outline(indexed):
    text = "def f(:\n    pass\n\ndef g():\n    pass\n"
    assert skim(text) is None
    assert [symbol.path for symbol in indexed({"a.py": text}).symbols("g")] == ["a.py"]
