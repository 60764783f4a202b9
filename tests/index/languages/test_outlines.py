from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.syntax.errors import snippet_error, syntax_error
from residents.syntax.languages.known import LANGUAGES
from residents.syntax.outline import language_of, outline_of, references_of, snippet_outline

# Each definition is its name, its kind, its start, header, body and end lines, and its signature.
SAMPLES = {
    "cart.ts": (
        """\
        /** A cart. */
        @Component({tag: "cart"})
        export class Cart<T> extends Base<T> {
          private count: number = 1;
          @cached()
          async total(
            rate: Rate, // of tax
          ): Promise<number> {
            function hidden() {}
          }
        }
        export const pay = (cart: Cart) => {
          const local = 1;
        };
        interface Priced { price(): number }
        describe("cart", () => { const fixture = 1; });
        """,
        [
            ("Cart", "class", 2, 3, 4, 11, "export class Cart<T> extends Base<T>"),
            ("Cart.count", "variable", 4, 4, 5, 4, "count"),
            ("Cart.total", "function", 5, 6, 9, 10, "async total(rate: Rate): Promise<number>"),
            ("pay", "function", 12, 12, 13, 14, "export const pay = (cart: Cart)"),
            ("Priced", "class", 15, 15, 16, 15, "interface Priced"),
            ("Priced.price", "function", 15, 15, 16, 15, "price(): number"),
        ],
    ),
    "cart.jsx": (
        """\
        const { tax } = require("./tax");
        function View(props) {
          return <p>{props.total}</p>;
        }
        exports.pay = function (cart) {};
        View.prototype.draw = function () {};
        module.exports = { View };
        var one = function () { return 1; }, two = function (a) {};
        """,
        [
            ("View", "function", 2, 2, 3, 4, "function View(props)"),
            ("pay", "function", 5, 5, 6, 5, "exports.pay = function (cart)"),
            ("View.draw", "function", 6, 6, 7, 6, "View.prototype.draw = function ()"),
            ("exports", "variable", 7, 7, 8, 7, "exports"),
            ("one", "function", 8, 8, 9, 8, "var one = function ()"),
            ("two", "function", 8, 8, 9, 8, "two = function (a)"),
        ],
    ),
    "cart.go": (
        """\
        package shop
        // Cart holds items.
        type Cart[T any] struct {
            Items []T
        }
        const (
            Low = iota
            High
        )
        func (c *Cart[T]) Total(
            rate int,
        ) (int, error) {
            var local = 1
        }
        """,
        [
            ("Cart", "class", 3, 3, 4, 5, "type Cart[T any] struct"),
            ("Cart.Items", "variable", 4, 4, 5, 4, "Items"),
            ("Low", "variable", 7, 7, 8, 7, "Low"),
            ("High", "variable", 8, 8, 9, 8, "High"),
            ("Cart.Total", "function", 10, 10, 13, 14, "func (c *Cart[T]) Total(rate int) (int, error)"),
        ],
    ),
    "cart.rs": (
        """\
        /// A cart.
        #[derive(Debug)]
        pub struct Cart<T> {
            pub items: Vec<T>,
        }
        impl<T> Priced for Cart<T> {
            #[inline]
            fn total(&self) -> u32 {
                fn hidden() {}
            }
        }
        #[cfg(test)]
        mod tests {
            fn empty() {}
        }
        """,
        [
            ("Cart", "class", 2, 3, 4, 5, "pub struct Cart<T>"),
            ("Cart.items", "variable", 4, 4, 5, 4, "items"),
            ("Cart.total", "function", 7, 8, 9, 10, "fn total(&self) -> u32"),
            ("tests", "class", 12, 13, 14, 15, "mod tests"),
            ("tests.empty", "function", 14, 14, 15, 14, "fn empty()"),
        ],
    ),
    "Cart.java": (
        """\
        /** A cart. */
        @Entity
        public class Cart extends Base {
            private Tax tax = new Tax() { int hidden() { return 1; } };
            @Override
            public int total(@Nullable Item item)
            {
                return 0;
            }
            record Line(int count) {}
        }
        """,
        [
            ("Cart", "class", 2, 3, 4, 11, "public class Cart extends Base"),
            ("Cart.tax", "variable", 4, 4, 5, 4, "tax"),
            ("Cart.total", "function", 5, 6, 8, 9, "public int total(Item item)"),
            ("Cart.Line", "class", 10, 10, 11, 10, "record Line(int count)"),
            ("Cart.Line.count", "variable", 10, 10, 11, 10, "count"),
        ],
    ),
    "cart.c": (
        """\
        #define MOST 3
        typedef struct {
            int count;
        } Cart;
        enum size { SMALL };
        struct line { int price; } last;
        static char **
        names(const Cart *cart)
        {
            int local = 0;
        }
        """,
        [
            ("MOST", "variable", 1, 1, 2, 1, "MOST"),
            ("Cart", "class", 2, 2, 3, 4, "typedef struct Cart"),
            ("Cart.count", "variable", 3, 3, 4, 3, "count"),
            ("size", "class", 5, 5, 6, 5, "enum size"),
            ("SMALL", "variable", 5, 5, 6, 5, "SMALL"),
            ("line", "class", 6, 6, 7, 6, "struct line"),
            ("last", "variable", 6, 6, 7, 6, "last"),
            ("line.price", "variable", 6, 6, 7, 6, "price"),
            ("names", "function", 7, 7, 10, 11, "static char ** names(const Cart *cart)"),
        ],
    ),
    "cart.hpp": (
        """\
        #ifndef CART_HPP
        #define CART_HPP
        namespace shop {
        template <typename T>
        class SHOP_API Cart : public Base {
          Cart(int most) : most_(most) {}
        };
        int Cart<T>::total() const {
          return 0;
        }
        }
        #endif
        """,
        [
            ("Cart", "class", 4, 4, 6, 7, "template <typename T> class Cart : public Base"),
            ("Cart.Cart", "function", 6, 6, 7, 6, "Cart(int most)"),
            ("Cart.total", "function", 8, 8, 9, 10, "int Cart<T>::total() const"),
        ],
    ),
    "Cart.cs": (
        "namespace Shop;\nclass Cart {\n  [Pure]\n  public int Total(int rate)\n  {\n  }\n}\n",
        [
            ("Cart", "class", 2, 2, 3, 7, "class Cart"),
            ("Cart.Total", "function", 3, 4, 6, 6, "public int Total(int rate)"),
        ],
    ),
    "cart.rb": (
        "class Cart < Base\n  def total(rate = 0)\n    1\n  end\nend\n",
        [
            ("Cart", "class", 1, 1, 2, 5, "class Cart < Base"),
            ("Cart.total", "function", 2, 2, 3, 4, "def total(rate = 0)"),
        ],
    ),
    "cart.php": (
        "<?php\nclass Cart {\n  public function total($rate) {\n  }\n}\n",
        [
            ("Cart", "class", 2, 2, 3, 5, "class Cart"),
            ("Cart.total", "function", 3, 3, 4, 4, "public function total($rate)"),
        ],
    ),
    "cart.sh": (
        "export RATE=1\ntotal() {\n  local sum=0\n}\n",
        [("RATE", "variable", 1, 1, 2, 1, "RATE"), ("total", "function", 2, 2, 3, 4, "total()")],
    ),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_have_their_lines_and_signatures(path):
    text, expected = SAMPLES[path]
    found = outline_of(path, dedent(text)).definitions
    assert [(d.name, d.kind, d.start, d.header, d.body, d.end, d.signature) for d in found] == expected


@pytest.mark.parametrize(
    ("path", "text", "bases"),
    [
        ("a.ts", "class A extends m.B<T> implements C {}", ("m.B", "C")),
        ("a.go", "package a\ntype A struct {\n*m.B\nC\nd D\n}\n", ("m.B", "C")),
        ("a.rs", "struct A;\nimpl m::B<T> for A {}\nimpl C for A {}", ("m.B", "C")),
        ("A.java", "class A extends m.B<T> implements C {}", ("m.B", "C")),
        ("a.cpp", "class A : public m::B<T>, C {};", ("m.B", "C")),
    ],
)
def test_a_class_knows_its_bases(path, text, bases):
    assert outline_of(path, text).find("A")[0].bases == bases


@pytest.mark.parametrize(
    ("path", "text", "used", "unused"),
    [
        (
            "a.ts",
            "function f(c: Cart, total) { c.add(total); g().h; } // the end.\nlast()",
            "Cart.add .h last",
            "total",
        ),
        ("a.go", "package a\nfunc f() { cart := cart.New(); cart.Add() }\n", "cart.New .Add", "cart.Add"),
        ("a.rs", "fn f(b: Box<Cart>) { assert!(tax::of(Cart::new()), b.add()); }", "tax.of Cart.new .add", "Box.add"),
        ("A.java", "class A { Tax tax; int f(int total) { return total(tax.of(total)); } }", "total Tax.of", "tax.of"),
        ("a.c", "int f(struct cart *c) { return c->count + total(); }", "cart.count total", "c f"),
        ("a.cpp", "int f() { return shop::total(std::sort(1)); }", "total", "sort"),
        ("a.cs", "class A { int F(Cart c) { return c.Add() + Tax.Rate; } }", "Cart .Add Tax.Rate", "c F"),
        ("a.rb", "def f(c)\n  c.add(Tax::RATE, total)\nend\n", ".add Tax.RATE total", "c f"),
        ("a.php", "<?php function f($c) { $c->add(Tax::of(total())); }", ".add Tax.of total", "c f"),
        ("a.sh", 'f() { local x=1; total "$RATE" "$x"; }', "total RATE", "x f"),
    ],
)
def test_references_are_dotted_names_and_leave_locals_out(path, text, used, unused):
    names = {reference.name for reference in references_of(path, text)}
    assert set(used.split()) <= names
    assert names.isdisjoint(unused.split())


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        ("a.js", 'import {\n  a,\n} from "a";\n\nasync total(a) {\n  return 1;\n}\n', [("total", 5, 7, True)]),
        (
            "a.ts",
            "@bound\nprivate total(): number {\n}\nget n() { return 1 }",
            [("total", 1, 3, True), ("n", 4, 4, True)],
        ),
        ("a.ts", "function total() {\n}\n", [("total", 1, 2, False)]),
        ("A.java", "import a.B;\nCart(int a) {\n}\nint n() { return 1; }", [("Cart", 2, 3, True), ("n", 4, 4, True)]),
        ("A.java", "@Override\npublic int total() {\n}\n", [("total", 1, 3, True)]),
        ("a.rs", "pub fn total(&self) {\n}\nfn new() {}", [("total", 1, 2, True), ("new", 3, 3, False)]),
        ("a.go", "func (c Cart) Total() {\n}\n", [("Cart.Total", 1, 2, True)]),
        ("a.cs", "public Cart(int a) {\n}\n", [("Cart", 1, 2, True)]),
        ("a.php", "public function total() {\n}\n", [("total", 1, 2, True)]),
        ("a.py", "def total(self):\n    pass\ndef f(): pass\n", [("total", 1, 2, True), ("f", 3, 3, False)]),
    ],
)
def test_members_are_outlined_without_their_class(path, code, expected):
    assert snippet_error(path, code) is None
    assert [(d.name, d.start, d.end, d.is_method) for d in snippet_outline(path, code).definitions] == expected


def test_a_broken_member_is_shown_as_it_was_sent():
    assert snippet_error("a.ts", "total(a) {\n  const x = ;\n}\n").endswith("  1 | total(a) {\n> 2 |   const x = ;")
    assert snippet_error("a.py", "def f(:\n") == syntax_error("a.py", "", "def f(:\n")


def test_languages_are_named_by_suffix():
    names = [language_of(path) for path in ("a.d.ts", "a.tsx", "a.cjs", "a.h", "a.cc", "a.go/README", "c")]
    assert names == ["typescript", "typescript", "javascript", "c", "cpp", "", ""]


@given(
    st.sampled_from(sorted(SAMPLES)),
    st.integers(0, 300),
    st.integers(0, 40),
    st.text("{}()<>:;.,'\"#é\n a", max_size=4),
)
def test_damaged_code_still_gets_a_sound_outline(path, at, length, junk):
    sample = dedent(SAMPLES[path][0])
    text = sample[:at] + junk + sample[at + length :]
    for definition in outline_of(path, text).definitions:
        assert definition.name
        assert 1 <= definition.start <= definition.header <= definition.end <= text.count("\n") + 1
    assert all(reference.name for reference in references_of(path, text))


def test_an_empty_file_holds_nothing_in_any_language():
    assert {outline_of(f"a{language.suffixes[0]}", "") for language in LANGUAGES} == {outline_of("a.txt", "")}
