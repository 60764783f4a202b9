"""Moves, deletions and rewrites in Go, Rust, Java, C and C++."""

import shutil

import pytest

from residents.refactoring.errors import InUseError, OperationError
from tests.refactoring.test_compiled_names import CARGO, GO_MOD, done

GO = {
    **GO_MOD,
    "price/a.go": "// Package price adds.\npackage price\n\nfunc F() {}\n",
    "price/a_test.go": 'package price_test\n\nconst printed = "price.F at price.go"\n',
    "tax/a.go": "package tax\n",
    "main.go": 'package main\n\nimport (\n\t"example.com/shop/price"\n\t_ "example.com/shop/tax"\n)\n\nvar _ = price.F\n',
}
RUST = {
    **CARGO,
    "src/lib.rs": "pub mod price;\npub mod util;\n\nuse crate::{price::Cart, util::pad};\n\npub fn f() { price::vat::g() }\n",
    "src/price.rs": "pub mod vat;\nuse super::f;\npub struct Cart;\n",
    "src/price/vat.rs": "use super::Cart;\npub fn g() { crate::price::Cart; }\n",
    "src/util/mod.rs": "pub mod pad;\n",
    "src/util/pad.rs": "",
}


def test_a_go_package_follows_its_folder(project):
    taken = 'package main\n\nimport "example.com/shop/price"\n\nfunc f(worth int) { price.F() }\n'
    done(
        project({**GO, "b.go": taken, "price/printed.txt": "price.F of example.com/shop/price\n"}),
        "rename price to worth",
    ).expect(
        {
            "price/printed.txt": None,
            "worth/printed.txt": "worth.F of example.com/shop/worth\n",
            "price/a.go": None,
            "price/a_test.go": None,
            "worth/a.go": "// Package worth adds.\npackage worth\n\nfunc F() {}\n",
            "worth/a_test.go": 'package worth_test\n\nconst printed = "worth.F at price.go"\n',
            "main.go": 'package main\n\nimport (\n\t_ "example.com/shop/tax"\n\t"example.com/shop/worth"\n)\n\n'
            "var _ = worth.F\n",
            "b.go": taken.replace('"example.com/shop/price"', 'price "example.com/shop/worth"'),
        }
    )


def test_a_go_file_changes_package_only_if_nothing_ties_it(project):
    shop = project({**GO, "price/b.go": "package price\n\nfunc G() {}\n"})
    assert done(shop, "move price/b.go to tax/")["tax/b.go"] == "package tax\n\nfunc G() {}\n"
    with pytest.raises(OperationError, match="F could not be reached"):
        done(shop, "move price/a.go to tax/c.go")
    with pytest.raises(OperationError, match="when it is built"):
        done(shop, "rename price/a.go to b_windows.go")


def test_a_rust_module_is_renamed_with_its_folder(project):
    shop = done(project(RUST), "rename src/price.rs to cost.rs")
    moved = {path.replace("price", "cost"): text.replace("price", "cost") for path, text in RUST.items()}
    assert ({path: shop[path] for path in moved}, shop.doubts) == (moved, {})


def test_a_rust_module_moves_to_another_parent(project):
    done(project(RUST), "move src/price.rs to src/util/").expect(
        {
            "src/lib.rs": "pub mod util;\n\nuse crate::{util::price::Cart, util::pad};\n\npub fn f() { util::price::vat::g() }\n",
            "src/price.rs": None,
            "src/price/vat.rs": None,
            "src/util/mod.rs": "pub mod pad;\npub mod price;\n",
            "src/util/price.rs": "pub mod vat;\nuse crate::f;\npub struct Cart;\n",
            "src/util/price/vat.rs": "use super::Cart;\npub fn g() { crate::util::price::Cart; }\n",
        }
    )


def test_other_crates_keep_their_path_to_a_rust_module_under_a_private_parent(project):
    files = {**RUST, "src/lib.rs": "pub mod price;\nmod util;\nfn f() {}\n", "tests/a.rs": "use shop::price::Cart;\n"}
    shop = done(project(files), "move src/price.rs to src/util/")
    assert shop["src/lib.rs"].startswith("pub use crate::util::price;\n")
    assert "tests/a.rs" not in shop.draft.changes
    done(shop, "move src/util/price.rs to src/")
    assert shop["src/lib.rs"] == files["src/lib.rs"]


def test_an_import_of_a_rust_module_and_a_macro_of_one_name_keeps_what_its_file_needs(project):
    files = {
        **CARGO,
        "src/lib.rs": "pub mod cart;\n#[macro_export]\nmacro_rules! cart { () => { 1 }; }\n",
        "src/cart.rs": "pub fn f() {}\n",
        "tests/a.rs": "use shop::cart;\nfn f() { cart!(); }\n",
        "tests/b.rs": "use shop::cart;\nfn f() { cart!(); cart::f(); }\n",
    }
    shop = done(project(files), "rename src/cart.rs to bag.rs")
    assert shop["tests/a.rs"] == files["tests/a.rs"]
    assert shop["tests/b.rs"] == "use shop::{cart, bag};\nfn f() { cart!(); bag::f(); }\n"


JAVA = {
    "src/a/Cart.java": "package a;\n\npublic class Cart {\n  public Tax tax;\n}\n",
    "src/a/Tax.java": "package a;\n\nimport java.util.List;\n\npublic class Tax {\n  List<Cart> carts;\n}\n",
    "src/b/Main.java": "package b;\n\nimport a.Cart;\n\nclass Main {\n  Cart cart = new a.Cart();\n}\n",
}


def test_a_java_class_that_changes_package_gets_and_gives_imports(project):
    done(project(JAVA), "rename src/a/Cart.java to src/b/Bag.java").expect(
        {
            "src/a/Cart.java": None,
            "src/b/Bag.java": "package b;\n\nimport a.Tax;\n\npublic class Bag {\n  public Tax tax;\n}\n",
            "src/a/Tax.java": "package a;\n\nimport b.Bag;\nimport java.util.List;\n\n"
            "public class Tax {\n  List<Bag> carts;\n}\n",
            "src/b/Main.java": "package b;\n\nclass Main {\n  Bag cart = new b.Bag();\n}\n",
        }
    )


def test_a_java_package_is_renamed(project):
    others = {"src/b/All.java": "package b;\n\nimport a.*;\n", "src/module-info.java": "module m { exports a; }\n"}
    shop = done(project(JAVA | others), "rename src/a to src/c/d")
    assert shop["src/module-info.java"] == "module m { exports c.d; }\n"
    assert shop["src/c/d/Tax.java"] == JAVA["src/a/Tax.java"].replace("package a", "package c.d")
    assert shop["src/b/Main.java"] == JAVA["src/b/Main.java"].replace("a.Cart", "c.d.Cart")
    assert "import c.d.*;" in shop["src/b/All.java"]


def test_a_java_class_stays_where_it_needs_what_is_private_to_its_package(project):
    files = JAVA | {"src/a/Cart.java": "package a;\n\npublic class Cart {\n  Object all = new Tax().carts;\n}\n"}
    with pytest.raises(OperationError, match="carts could not be reached"):
        done(project(files), "move src/a/Cart.java to src/b/")


def test_includes_guards_and_build_files_follow_c_files(project):
    files = {
        "include/shop/price.h": "#ifndef SHOP_PRICE_H\n#define SHOP_PRICE_H\n#endif /* SHOP_PRICE_H */\n",
        "src/price.c": '#include <shop/price.h>\n#include "util.h"\n',
        "src/util.h": '#include "../include/shop/price.h"\n',
        "Makefile": "app: src/price.o\nsrc/price.o: src/price.c\n",
        "CMakeLists.txt": "add_library(shop src/price.c)\n",
    }
    shop = done(project(files), "rename include/shop/price.h to cost.h")
    done(shop, "rename src/price.c to src/money/cost.c").expect(
        {
            "include/shop/price.h": None,
            "src/price.c": None,
            "include/shop/cost.h": "#ifndef SHOP_COST_H\n#define SHOP_COST_H\n#endif /* SHOP_COST_H */\n",
            "src/money/cost.c": '#include <shop/cost.h>\n#include "../util.h"\n',
            "src/util.h": '#include "../include/shop/cost.h"\n',
            "Makefile": "app: src/money/cost.o\nsrc/money/cost.o: src/money/cost.c\n",
            "CMakeLists.txt": "add_library(shop src/money/cost.c)\n",
        }
    )


DELETIONS = {
    "go": {
        "a.go": (
            'package a\n\nimport (\n\t"fmt"\n\n\t"os"\n)\n\n// Old is old.\ntype Old struct{}\n\n'
            "func (Old) f() { fmt.Print() }\n\nvar X = os.Args\n",
            'package a\n\nimport (\n\t"os"\n)\n\nvar X = os.Args\n',
        ),
        "b.go": (
            'package a\n\nimport "io"\n\nfunc (o *Old) g(io.Reader) {}\n\nvar Y int\n',
            "package a\n\nvar Y int\n",
        ),
    },
    "rust": {
        "lib.rs": ("mod a;\npub use a::{Old, New};\n", "mod a;\npub use a::New;\n"),
        "a.rs": (
            "use std::fmt;\nuse std::io::{Read, Stdin};\n\n/// Old.\n#[derive(Clone)]\npub struct Old(Stdin);\n\n"
            "impl fmt::Debug for Old {}\n\npub struct New;\n",
            "use std::io::Read;\n\npub struct New;\n",
        ),
    },
    "java": {
        "A.java": (
            "import java.util.List;\nimport java.util.Map;\n\nclass A {\n  Map m;\n\n  /** Old. */\n  @Deprecated\n"
            "  class Old {\n    List l;\n  }\n}\n",
            "import java.util.Map;\n\nclass A {\n  Map m;\n}\n",
        )
    },
    "c": {
        "a.h": ("int f(void);\nAPI(int) Old(void);\n", "int f(void);\n"),
        "a.c": ('#include "a.h"\n\nAPI(int) Old(void) { return 1; }\n', '#include "a.h"\n'),
    },
    "c++": {
        "a.hpp": ("int f();\n\n// Old.\nclass Old {\n  int g();\n};\n", "int f();\n"),
        "a.cpp": ('#include "a.hpp"\n\nint Old::g() { return 1; }\n', '#include "a.hpp"\n'),
    },
}


@pytest.mark.parametrize("files", DELETIONS.values(), ids=DELETIONS)
def test_a_definition_is_deleted_with_its_methods_and_the_imports_that_only_it_needed(project, files):
    shop = done(project({path: texts[0] for path, texts in files.items()}), "delete Old")
    shop.expect({path: texts[1] for path, texts in files.items()})


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"a.go": "package a\n\ntype I interface {\n\tF()\n}\n\ntype T int\n\nfunc (T) F() {}\n"}, "T.F"),
        ({"lib.rs": "use Kind::Big;\n\nenum Kind {\n    Big,\n}\n\nfn f() { Big; }\n"}, "Kind"),
    ],
    ids=["an interface asks for it", "its members are imported"],
)
def test_what_is_used_without_being_named_is_not_deleted(project, files, name):
    with pytest.raises(InUseError):
        done(project(files), f"delete {name}")


@pytest.mark.parametrize(
    ("path", "text", "pattern", "replacement", "before", "after"),
    [
        ("a.go", "package a\nfunc f() { _ = % }\n", "old($A)", "net($A, 0)", "old(1)", "net(1, 0)"),
        ("a.go", "package a\nfunc f() { % }\n", "log.Print($$$A)", "say($$$A)", "log.Print(1, 2)", "say(1, 2)"),
        ("a.go", "package a\nfunc f() { _ = % }\n", "errors.New($A)", "fail($A)", "errors.New(a)", "fail(a)"),
        ("a.go", "package a\nfunc f() { for ; ; % {} }\n", "$X++", "$X += 1", "a.b++", "a.b += 1"),
        ("a.c", "int f() { return %; }\n", "old($A)", "net($A, 0)", "old(1)", "net(1, 0)"),
        ("a.h", "int f() { %; }\n", "old($$$A)", "net($$$A)", "old(a, 2)", "net(a, 2)"),
        ("a.cpp", "int f() { return %; }\n", "$V.size() == 0", "$V.empty()", "v.size() == 0", "v.empty()"),
        ("a.rs", "fn f() { %; }\n", "$X.is_none()", "!$X.is_some()", "a.is_none().then(g)", "(!a.is_some()).then(g)"),
        ("a.rs", "fn f() { assert!(%); }\n", "$X.len() == 0", "$X.is_empty()", "a.len() == 0", "a.is_empty()"),
        ("A.java", "class A { int n = %; }\n", "$L.get(0)", "$L.getFirst()", "a.get(0)", "a.getFirst()"),
    ],
)
def test_ordinary_patterns_are_rewritten(project, path, text, pattern, replacement, before, after):
    shop = done(project({path: text.replace("%", before)}), f"rewrite `{pattern}` to `{replacement}`")
    assert shop[path] == text.replace("%", after)


def test_a_rust_module_is_deleted_with_its_declaration(project):
    files = {"Cargo.toml": '[package]\nname = "m"\n', "src/old.rs": "pub fn f() {}\n", "src/new.rs": "pub fn g() {}\n"}
    shop = project({**files, "src/lib.rs": "mod new;\n/// Soon gone.\npub mod old;\n"})
    shop.do("delete src/old.rs").expect({"src/lib.rs": "mod new;\n", "src/old.rs": None})


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("gofmt"), reason="gofmt is not installed")
def test_go_stays_aligned(project):
    shop = project({"a.go": "package m\n\ntype Cart struct {\n\tn    int\n\tname string\n}\n"})
    assert "\tquantity int\n\tname     string\n" in shop.do("rename Cart.n to quantity")["a.go"]
