"""Renames in Go, Rust, Java, C and C++. `¤` stands where the name must change, and no other place may."""

import pytest

from residents.domain.operation import parse_operation
from residents.refactoring.engine import refactor
from residents.refactoring.errors import OperationError, UnsupportedError

GO_MOD = {"go.mod": "module example.com/shop\n"}
CARGO = {"Cargo.toml": '[package]\nname = "shop"\n'}


def done(shop, line):
    result = refactor([parse_operation(line)], shop.tree, shop.index, shop.draft)
    shop.draft, shop.doubts = result.draft, result.doubts
    return shop


RENAMES = {
    "go: scopes, aliases, dot imports, twins, docs and examples": (
        "price/a.go::Total",
        {
            **GO_MOD,
            "price/a.go": "//go:build linux\n\npackage price\n\n// ¤ adds.\nfunc ¤() int { return 1 }\n",
            "price/b.go": "//go:build !linux\n\npackage price\n\nfunc ¤() int { return 2 }\n",
            "price/c.go": "package price\n\ntype Cart struct{ Total int }\n\n// f calls [¤].\n"
            "func f(c Cart) int {\n\t{\n\t\tTotal := ¤()\n\t\t_ = Total\n\t}\n\t_ = Cart{Total: ¤()}\n"
            "\t_ = map[int]int{¤(): 1}\n\treturn c.Total + func(Total int) int { return Total }(1)\n}\n",
            "price/a_test.go": 'package price_test\n\nimport . "example.com/shop/price"\n\nfunc Example¤_two() { ¤() }\n',
            "main.go": 'package main\n\nimport p "example.com/shop/price"\n\n'
            "func f() { p.¤() }\nfunc g(p struct{ Total int }) int { return p.Total }\n",
        },
    ),
    "go: a method takes along the interfaces that it satisfies": (
        "a.go::Cart.Total",
        {
            "a.go": "package a\n\ntype Priced interface{ ¤() int }\ntype Cart struct{}\ntype Box struct{}\n"
            "type Log struct{}\ntype Big struct{ *Cart }\n\nfunc (Cart) ¤() int { return 1 }\n"
            "func (Box) ¤() int { return 1 }\nfunc (Log) Total(n int) {}\nfunc open() (*Log, []Big) { return nil, nil }\n\n"
            "func f(v any) {\n\tlog, bigs := open()\n\tlog.Total(1)\n\tfor _, big := range bigs {\n\t\tbig.¤()\n\t}\n"
            "\tswitch x := v.(type) {\n\tcase Log:\n\t\tx.Total(2)\n\tcase Priced:\n\t\tx.¤()\n\t}\n}\n"
        },
    ),
    "go: an embedded type names its field": (
        "a.go::Total",
        {
            "a.go": "package a\n\ntype ¤ struct{ N int }\ntype Cart struct{ *¤ }\ntype Log struct{ Total int }\n\n"
            "var carts = []Cart{{¤: &¤{}}}\nvar n = carts[0].¤.N + Log{Total: 1}.Total\n"
        },
    ),
    "go: a parameter": (
        "a.go::Sum(total)",
        {
            "a.go": "package a\n\nvar total = 1\n\nfunc Sum(¤ int, c Cart) int {\n\t¤, err := f(¤)\n"
            "\tif total := 2; err == nil {\n\t\treturn total\n\t}\n\treturn ¤ + c.total\n}\n"
        },
    ),
    "rust: paths, re-exports, globs, macros and doc tests": (
        "src/price.rs::total",
        {
            **CARGO,
            "src/price.rs": "/// See [`¤`].\n///\n/// ```\n/// # use shop::¤;\n/// let total = ¤();\n/// ```\n"
            "pub fn ¤() -> i32 { 1 }\nmod tests {\n    use super::*;\n    fn f() { assert_eq!(¤(), 1); }\n}\n",
            "src/lib.rs": "mod price;\nmod tax;\npub use price::{self as p, ¤};\n"
            "macro_rules! twice {\n    ($total:expr) => { $crate::price::¤() + $total };\n}\n"
            "fn f(c: Option<i32>) -> i32 {\n    if let Some(total) = c { total } else { p::¤() + ¤() }\n}\n"
            "fn g() {\n    let total = ¤();\n    [total].map(|total| total + tax::total());\n}\n",
            "src/tax.rs": "pub fn total() -> i32 { super::price::¤() }\n",
            "tests/a.rs": "fn f() { shop::¤(); }\n",
        },
    ),
    "rust: a trait's method and its impls": (
        "lib.rs::Priced.total",
        {
            "lib.rs": "trait Priced { fn ¤(&self) -> i32; }\nstruct Cart;\nstruct Log;\n"
            "impl Priced for Cart { fn ¤(&self) -> i32 { 1 } }\n"
            "macro_rules! priced { ($t:ty) => { impl Priced for $t { fn ¤(&self) -> i32 { 0 } } }; }\n"
            "impl Log {\n    fn open() -> Option<Self> { None }\n    fn total(&self) -> i32 { 2 }\n}\n"
            "fn f<T: Priced>(t: T, carts: Vec<Box<Cart>>) {\n    t.¤();\n    Log::open().unwrap().total();\n"
            '    for cart in carts.iter() { println!("{}", cart.¤()); }\n    <Cart as Priced>::¤(&Cart);\n}\n'
        },
    ),
    "rust: a variant that a macro is handed": (
        "lib.rs::Kind.Total",
        {
            "lib.rs": "struct Total;\nenum Kind { ¤(Total) }\nmacro_rules! wrap { ($to:ident, $t:ty) => "
            "{ fn wrap(t: $t) -> Kind { Kind::$to(t) } }; }\nwrap!(¤, Total);\n"
        },
    ),
    "rust: a parameter in a format string": (
        "lib.rs::f(total)",
        {
            "lib.rs": 'fn f(¤: usize) {\n    println!("{¤} {{total}} {:¤$}", 1);\n    println!("{total}", total = ¤);\n}\n'
        },
    ),
    "java: overloads, overrides, references and Javadoc": (
        "a/Cart.java::Cart.total",
        {
            "a/Cart.java": "package a;\n/** See {@link #¤()}. */\npublic class Cart {\n"
            "  public int ¤() { return 1; }\n  public static int ¤(int total) { return total; }\n}\n",
            "a/Log.java": "package a;\npublic class Log {\n  public int total() { return 1; }\n}\n",
            "b/Main.java": "package b;\nimport static a.Cart.¤;\nimport a.*;\n/** {@link Cart#¤} {@link Log#total} */\n"
            "class Main {\n  void f(java.util.List<Cart> carts, Log log) {\n    ¤(log.total());\n"
            "    carts.get(0).¤();\n    carts.forEach(Cart::¤);\n    for (var cart : carts) cart.¤();\n"
            "    new Cart() { @Override public int ¤() { return super.¤(); } };\n  }\n}\n",
        },
    ),
    "java: the element of an annotation": (
        "Tag.java::Tag.total",
        {"Tag.java": "@interface Tag {\n  int ¤();\n}\n", "A.java": "@Tag(¤ = 1)\nclass A { int total; }\n"},
    ),
    "java: a parameter": (
        "A.java::A.f(total)",
        {"A.java": "class A {\n  int total;\n  /** @param ¤ the total */\n  void f(int ¤) { this.total = ¤; }\n}\n"},
    ),
    "c: prototypes, macros and static namesakes": (
        "price.c::total",
        {
            "price.h": "API(int) ¤(void);\n#define TWICE() (2 * ¤())\n#define SAME(total) (total)\n",
            "price.c": '#include "price.h"\nint ¤(void) { return 1; }\n',
            "log.c": "static int total(void) { return 2; }\nint f(void) { return total(); }\n",
            "main.c": '#include "price.h"\nstruct cart { int total; };\n'
            "int g(struct cart *c) { { int total = 1; } return c->total + ¤(); }\n",
        },
    ),
    "c: a field": (
        "a.c::cart.total",
        {
            "a.c": "typedef struct { int ¤; } cart;\nstruct log { int total; cart *last; };\n"
            "cart first = { .¤ = 1 };\nint f(struct log *l) { return l->total + l->last[0].¤; }\n"
        },
    ),
    "c: a parameter and its prototype": (
        "a.c::f(total)",
        {"a.h": "int f(int ¤);\nint g(int total);\n", "a.c": '#include "a.h"\nint f(int ¤) { return ¤; }\n'},
    ),
    "c++: a class with its constructors": (
        "a.hpp::Total",
        {
            "a.hpp": "namespace shop {\nclass API ¤ {\n  ¤();\n  ~¤();\n  static ¤ *make();\n};\n}\n",
            "b.hpp": "namespace tax { struct Total {}; }\n",
            "a.cpp": '#include "a.hpp"\n#include "b.hpp"\nshop::¤::¤() {}\nnamespace shop {\n¤::~¤() {}\n'
            "¤ *¤::make() { tax::Total t; return new ¤(); }\n}\n",
        },
    ),
    "c++: a virtual method": (
        "a.hpp::Cart.total",
        {
            "a.hpp": "struct Cart {\n  virtual int ¤();\n};\nstruct Big : Cart {\n  int ¤() override;\n};\n"
            "struct Log {\n  int total();\n};\n",
            "a.cpp": '#include "a.hpp"\nint Cart::¤() { return 1; }\nint Big::¤() { return Cart::¤(); }\n'
            "int Log::total() { return total(); }\n"
            "int f(std::unique_ptr<Big> big) { auto log = new Log(); return big->¤() + log->total(); }\n",
        },
    ),
}


@pytest.mark.parametrize(("subject", "files"), RENAMES.values(), ids=RENAMES)
def test_a_rename_changes_the_uses_alone_and_its_inverse_restores_them(project, subject, files):
    old, new = ("Total", "Net") if "Total" in subject else ("total", "net")
    before, after = ({path: text.replace("¤", word) for path, text in files.items()} for word in (old, new))
    shop = done(project(before), f"rename {subject} to {new}")
    assert ({path: shop[path] for path in files}, shop.doubts) == (after, {})
    done(shop, f"rename {subject.replace(old, new)} to {old}")
    assert {path: shop[path] for path in files} == before


@pytest.mark.parametrize(
    ("subject", "inverse", "after"),
    [
        ("Cart.total", "Cart.net", "fn f(total: i32) { let Cart { net: mut total } = Cart { net: total }; }"),
        ("f(total)", "f(net)", "fn f(net: i32) { let Cart { mut total } = Cart { total: net }; }"),
    ],
)
def test_rust_shorthand_is_written_out_and_folded_again(project, subject, inverse, after):
    text = "struct Cart { total: i32 }\nfn f(total: i32) { let Cart { mut total } = Cart { total }; }\n"
    shop = project({"lib.rs": text})
    assert after in done(shop, f"rename lib.rs::{subject} to net")["lib.rs"]
    assert done(shop, f"rename lib.rs::{inverse} to total")["lib.rs"] == text


def test_a_member_of_an_unknown_type_is_sure_only_if_nothing_else_has_it(project):
    text = "struct Cart;\nimpl Cart { pub fn total(&self) {} }\nfn f() { other::make().total(); }\n"
    assert "make().net()" in done(project({"lib.rs": text}), "rename Cart.total to net")["lib.rs"]
    shop = project({"lib.rs": text + "struct Log;\nimpl Log { pub fn total(&self) {} }\n"})
    assert "make().total()" in done(shop, "rename Cart.total to net")["lib.rs"]
    assert "line 3" in shop.doubts["lib.rs"]


@pytest.mark.parametrize(
    ("files", "line", "reason"),
    [
        ({"a.go": "package a\nfunc f() {}\n"}, "f to range", "not a valid name"),
        ({"a.rs": "fn f() {}\n"}, "f to match", "not a valid name"),
        ({"a.go": "package a\nfunc f() {}\n", "b.go": "package a\nvar g int\n"}, "f to g", "b.go"),
        ({"a.go": "package a\nfunc f() {}\nfunc h(g int) { f() }\n"}, "f to g", "line 3"),
        ({"a.go": 'package a\nfunc f() {}\nvar n = len("")\n'}, "f to len", "line 3"),
        ({"a.rs": "fn g() {}\nfn f(n: i32) { g() }\n"}, "a.rs::f(n) to g", "line 2"),
        (
            {
                **GO_MOD,
                "p/a.go": "package p\nfunc F() {}\n",
                "b.go": 'package b\nimport "example.com/shop/p"\nvar _ = p.F\n',
            },
            "F to f",
            "private",
        ),
        ({"a.go": 'package a\ntype T int\nfunc (T) String() string { return "" }\n'}, "T.String to S", "interface"),
        ({"a.rs": "struct T;\nimpl Drop for T { fn drop(&mut self) {} }\n"}, "T.drop to end", "Drop"),
        ({"A.java": "class A implements Runnable {\n  @Override public void run() {}\n}\n"}, "A.run to go", "outside"),
        ({"A.java": "class A {\n  A() {}\n}\n"}, "A.java::A.A to B", "constructor"),
    ],
)
def test_a_rename_that_would_break_the_code_is_refused(project, files, line, reason):
    with pytest.raises(OperationError, match=reason):
        done(project(files), f"rename {line}")


def test_a_signature_is_left_to_a_model(project):
    with pytest.raises(UnsupportedError):
        done(project({"a.go": "package a\nfunc f(n int) {}\n"}), "signature a.go::f(n, m)")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.go", "package a\ntype T struct{}\nfunc (t T) total() T { return t% }\n"),
        ("a.rs", "struct T;\nimpl T { fn total(self) -> T { self% } }\n"),
        ("T.java", "class T {\n  T total() { return this%; }\n}\n"),
        ("a.cpp", "struct T {\n  T total() { return (*this)%; }\n};\n"),
    ],
)
def test_a_very_long_chain_of_calls_is_followed(project, path, text):
    text = text.replace("%", ".total()" * 120)
    assert done(project({path: text}), "rename T.total to net")[path] == text.replace("total", "net")
