import pytest

from residents.syntax.errors import syntax_error
from residents.syntax.interface import interface_changes

BODY = "{\n  return first + second * third;\n}\n"
# A file with `total`, what stands before it, and its parameters.
FUNCTIONS = {
    "a.js": ("", "export function total(items) ", "", "total"),
    "a.ts": ("class Cart {\n", "total(items: Item[]): number ", "}\n", "Cart.total"),
    "a.go": ("package a\n", "func (c *Cart) total(items []int) int ", "", "Cart.total"),
    "a.rs": ("impl Cart {\n", "pub fn total(&self, items: u32) -> u32 ", "}\n", "Cart.total"),
    "A.java": ("class Cart {\n", "public int total(int[] items) ", "}\n", "Cart.total"),
    "a.c": ("", "int total(int *items) ", "", "total"),
    "a.cpp": ("", "int Cart::total(int *items) const ", "", "Cart.total"),
}


def changes(path, before, after):
    return [(change.kind, change.name, change.new_name) for change in interface_changes(path, before, after)]


@pytest.mark.parametrize("path", FUNCTIONS)
def test_removals_renames_and_new_signatures_are_seen(path):
    above, header, below, name = FUNCTIONS[path]
    text = above + header + BODY + below
    assert changes(path, text, above + below) == [("removed", name, "")]
    assert changes(path, text, text.replace("total", "sum")) == [("renamed", name, name.replace("total", "sum"))]
    [change] = interface_changes(path, text, text.replace("items", "items, rate"))
    assert (change.kind, change.name, change.before) == ("signature", name, header.strip())
    assert "rate" in change.after
    assert changes(path, text, text.replace("third", "fourth").replace("(", "( /* note */\n")) == []


@pytest.mark.parametrize(
    ("path", "narrow", "wide", "name"),
    [
        ("a.ts", "function f() {}", "export function f() {}", "f"),
        ("a.js", "function f() {}\nmodule.exports = {};", "function f() {}\nmodule.exports = { f };", "f"),
        ("a.rs", "pub(crate) struct A {}", "pub struct A {}", "A"),
        ("A.java", "class A { private int f() {} }", "class A { int f() {} }", "A.f"),
        ("A.java", "class A { A(int a) {} }", "class A { A(int a) {} A(long b) {} }", "A"),
        ("a.cpp", "int f(int a);", "int f(int a);\nint f(long b);", "f"),
    ],
)
def test_offering_less_is_a_change_and_offering_more_is_none(path, narrow, wide, name):
    assert changes(path, wide, narrow) == [("signature", name, "")]
    assert changes(path, narrow, wide) == []


def test_a_field_changes_with_its_type_and_not_with_its_value():
    assert changes("a.go", "type A struct {\nN int\n}\n", "type A struct {\nN int64\n}\n") == [("signature", "A.N", "")]
    assert changes("A.java", "class A { int n = 1; }", "class A { int n = 2; }") == []


def test_a_moved_name_is_kept_only_if_it_is_handed_on():
    before = "export function total() {}\n"
    assert changes("a.ts", before, 'export { total } from "./b";\n') == []
    assert changes("a.ts", before, 'import { total } from "./b";\n') == [("removed", "total", "")]
    assert changes("lib.rs", "pub use a::Cart;", "use a::Cart;") == [("removed", "Cart", "")]
    assert changes("lib.rs", "pub use a::Cart;", "pub use a::Basket;") == [("renamed", "Cart", "Basket")]


@pytest.mark.parametrize("path", FUNCTIONS)
def test_an_edit_may_not_make_the_syntax_worse(path):
    above, header, below, _ = FUNCTIONS[path]
    whole, broken = above + header + BODY + below, above + header + BODY.replace("second", "(second") + below
    assert syntax_error(path, "", whole) is None
    assert "(second" in syntax_error(path, whole, broken)
    assert syntax_error(path, "", broken)
    assert syntax_error(path, broken, broken.replace("third", "fourth")) is None


def test_types_are_refused_in_plain_javascript():
    assert "line 1" in syntax_error("a.js", "let a = 1;\n", "let a: number = 1;\n")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.c", "API int WINAPI f(void) NORETURN {\n  FOREACH(x, xs) { va_arg(ap, struct a *); }\n  DONE\n}\n"),
        ("a.c", "#ifdef A\nint f(int a) {\n#else\nint f(void) {\n#endif\n}\n#if 0\nit's ( old\n#endif\n"),
        ("a.c", "#define BEGIN {\nint f(void) BEGIN }\n"),
        ("a.c", 'char a = \'{\', *b = "(\\""; /* [ */ // )\n'),
        ("a.h", '#ifdef __cplusplus\nextern "C" {\n#endif\nint f();\n#ifdef __cplusplus\n}\n#endif\n'),
        ("a.cpp", 'auto a = R"x({")x"; int b = f(1\'000) + 2\'000;\n'),
        ("a.js", "// @flow\nfunction f(a: string) {}\n"),
        ("a.jsx", 'const a = <a href="?a=1&b=2">Q&A, this & that</a>;\n'),
        ("a.tsx", 'const a = <a href="?a=1&b=2">Q&A, this & that</a>;\n'),
        ("a.ts", 'export type * from "a";\ninterface A<in out T> {}\nlet b: import("b").B<T>[];\n'),
        ("a.go", "package a\nvar a, b = new(1 + 2), new([]int)\n"),
        ("a.rs", 'unsafe extern "C" { pub safe fn f(); }\n'),
        ("A.java", "class A { A() { int a = 1; super(); switch (a) { case m.B _, m.C _ -> {} } } }\n"),
        ("a.php", "<p>A class of its own</p>\n"),
        ("a.sh", "echo ${a@Q} $((16#ff)) <>file\n"),
    ],
)
def test_valid_code_beyond_the_grammar_is_not_refused(path, code):
    assert syntax_error(path, "", code) is None


def test_a_real_error_beside_such_code_is_refused():
    assert "line 2" in syntax_error("a.ts", "", 'export type * from "a";\nlet a = (1;\n')
