from textwrap import dedent

from hypothesis import given
from hypothesis import strategies as st

from residents.syntax.outline import Import, ImportedName, Outline, language_of, outline_of, references_of

CART = dedent('''\
    import os.path as p, sys
    from ..tax import (
        rate as tax_rate,
        levy,
    )
    LIMIT, (LOW, *REST) = 1, (2, 3)

    @decorated
    class Cart(Base, metaclass=Meta):
        """Holds
        things."""
        size: int = 0

        @property
        def total(self): return 1

        @total.setter
        def total(
            self,  # the cart
            value=(1,),
        ) -> None:
            """Set it."""
            import json
            def inner(): pass
''')


def spans(text, path="a.py"):
    return [(d.name, d.start, d.end) for d in outline_of(path, dedent(text)).definitions]


def test_definitions_have_their_lines_and_a_signature_on_one_line():
    found = [
        (d.name, d.kind, d.start, d.header, d.body, d.end, d.signature) for d in outline_of("a.py", CART).definitions
    ]
    assert found == [
        ("LIMIT", "variable", 6, 6, 7, 6, "LIMIT"),
        ("LOW", "variable", 6, 6, 7, 6, "LOW"),
        ("REST", "variable", 6, 6, 7, 6, "REST"),
        ("Cart", "class", 8, 9, 12, 24, "class Cart(Base, metaclass=Meta)"),
        ("Cart.size", "variable", 12, 12, 13, 12, "size"),
        ("Cart.total", "function", 14, 15, 16, 15, "def total(self)"),
        ("Cart.total", "function", 17, 18, 23, 24, "def total(self, value=(1,)) -> None"),
    ]


def test_imports_have_their_module_names_aliases_and_lines():
    assert outline_of("a.py", CART).imports == (
        Import("os.path", (ImportedName("", "p"),), 1, 1),
        Import("sys", (ImportedName("", "sys"),), 1, 1),
        Import("..tax", (ImportedName("rate", "tax_rate"), ImportedName("levy", "levy")), 2, 5),
        Import("json", (ImportedName("", "json"),), 23, 23, top_level=False),
    )


def test_a_line_belongs_to_its_innermost_definition():
    outline = outline_of("a.py", CART)
    assert [outline.at(line) and outline.at(line).name for line in (1, 8, 13, 24)] == [
        None,
        "Cart",
        "Cart",
        "Cart.total",
    ]


def test_a_qualified_name_is_preferred_to_a_last_part():
    outline = outline_of("a.py", "def total(): ...\nclass Cart:\n    def total(self): ...\n    def add(self): ...\n")
    assert [[d.name for d in outline.find(name)] for name in ("total", "add", "dd")] == [["total"], ["Cart.add"], []]


def test_conditional_definitions_and_newer_syntax_are_listed():
    text = """\
        try:
            def fast[T](x: T): return f"{x["a"]}"
        except ImportError:
            if True:
                fast = None
        type Pair[T] = tuple[T, T]
    """
    assert spans(text) == [("fast", 2, 2), ("fast", 5, 5), ("Pair", 6, 6)]


def test_an_open_bracket_does_not_hide_the_definitions_after_it():
    text = '''\
        class Cart:
            def broken(self):
                x = (1,
            @property
            def whole(self):
                return """
        def quoted(): pass
        """
        def last(a)
            pass
    '''
    assert spans(text) == [("Cart", 1, 8), ("Cart.broken", 2, 3), ("Cart.whole", 4, 8), ("last", 9, 10)]


def test_a_notebook_is_read_without_its_prose_and_magics():
    text = "# %% [markdown]\nx = it's (prose\n# %%\n%matplotlib inline\ndef plot():\n    !ls\n"
    assert spans(text, "a.ipynb") == [("plot", 5, 6)]


def test_an_unknown_language_has_an_empty_outline():
    assert (language_of("a.pyi"), language_of("a.txt")) == ("python", "")
    assert outline_of("a.txt", "def f(): pass") == Outline()


def test_references_leave_out_labels_and_hide_locals():
    text = "import a\ndef f(b):\n    global g\n    g = c = a.x.y(key=b.z, other=d().e)\n    return c, g\n"
    assert [r.name for r in references_of("a.py", text)] == ["g", "a.x.y", ".z", ".e", "d", "g"]


def test_pathological_nesting_leaves_the_rest_of_the_outline():
    assert spans("def f(): pass\nx = " + "[" * 20_000 + "]" * 20_000) == [("f", 1, 1), ("x", 2, 2)]


PIECES = [
    "def f",
    "class C",
    "(",
    ")",
    ":",
    "\n",
    "    ",
    "@",
    "x",
    "=",
    '"""',
    "import ",
    "from ",
    ".",
    ",",
    "é",
    "\ud800",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_has_an_outline_within_its_lines(text):
    lines = text.count("\n") + 1
    assert all(1 <= d.start <= d.header <= d.end <= lines for d in outline_of("a.py", text).definitions)
    assert all(1 <= reference.line <= lines for reference in references_of("a.py", text))
