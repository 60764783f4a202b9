"""Small projects, through the whole index."""

import pytest

from residents.syntax.languages.language import Edge

TYPESCRIPT = {
    "tsconfig.base.json": '{ // shared\n"compilerOptions": {"baseUrl": "src", "paths": {"@shop/*": ["shop/*"]},}}',
    "tsconfig.json": '{"extends": "./tsconfig.base"}',
    "src/shop/cart.ts": """
        export function total(items: number[]) { return 0; }
        export default class Cart { weigh() { return 1; } }
    """,
    "src/shop/index.ts": 'export { total as sum, default as Basket } from "./cart.js";\nexport * from "./tax";\n',
    "src/shop/cart.js": "export function total(items) { return 0; }\n",
    "src/shop/tax.ts": "export const rate = 1;\n",
    "src/pay.ts": 'import { sum, rate } from "shop";\nexport const pay = () => sum([rate]);\n',
    "src/view.tsx": 'import * as cart from "@shop/cart";\nexport const View = () => <p>{cart.total([])}</p>;\n',
    "src/big.ts": 'import Cart from "./shop/cart";\nexport class Big extends Cart { weigh() { return 2; } }\n',
    "src/other.ts": 'import React from "react";\nfunction total() {}\ntotal();\n',
}
COMMONJS = {
    "lib/cart.js": "function total() {}\nmodule.exports = { sum: total };\n",
    "lib/tax.js": "module.exports = function withTax() {};\n",
    "lib/index.js": 'module.exports = { ...require("./cart") };\n',
    "pay.js": 'const { sum: add } = require("./lib");\nconst taxed = require("./lib/tax");\ntaxed(add());\n',
    "whole.mjs": 'import cart from "./lib/cart.js";\ncart.sum();\n',
    "lazy.js": 'async function f() { return (await import("./lib/tax.js")).default; }\n',
}
WORKSPACE = {
    "packages/cart/package.json": '{"name": "@shop/cart", "main": "dist/index.js"}',
    "packages/cart/src/index.ts": "export function total() {}\n",
    "packages/app/package.json": '{"imports": {"#lib/*": "./lib/*.js"}}',
    "packages/app/tsconfig.json": '{"references": [{"path": "./tsconfig.app.json"}]}',
    "packages/app/tsconfig.app.json": '{"compilerOptions": {"paths": {"log": ["./lib/log.js"]}}}',
    "packages/app/view.ts": 'import { log } from "log";\n',
    "packages/app/lib/log.js": "export function log() {}\n",
    "packages/app/main.js": 'import { total } from "@shop/cart";\nimport { log } from "#lib/log";\nlog(total());\n',
}
GO = {
    "go.mod": "module example.com/shop\n",
    "cart/cart.go": "package cart\ntype Cart struct{}\nfunc Total() int { return round() }\n",
    "cart/weigh.go": "package cart\nfunc (c *Cart) Weigh() int { return 1 }\nfunc round() int { return 0 }\n",
    "cart/cart_test.go": "package cart\nfunc TestTotal() { Total() }\n",
    "cart/outer_test.go": 'package cart_test\nimport . "example.com/shop/cart"\nfunc TestOuter() { Total() }\n',
    "main.go": 'package main\nimport c "example.com/shop/cart"\nfunc f(b *c.Cart) { b.Weigh(); c.Total() }\n',
    "other/other.go": 'package other\nimport "fmt"\nfunc Total() { fmt.Println(Total) }\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"\n',
    "src/lib.rs": "pub mod cart;\nmod pay;\nwith_tax! {\n  pub use cart::tax::rate as vat;\n}\n",
    "src/cart/mod.rs": """
        pub mod tax;
        pub fn total() -> u32 { tax::rate() }
        pub trait Weighed { fn weigh(&self) -> u32; }
        pub struct Cart;
        impl Cart { pub fn empty() -> Self { Cart } }
    """,
    "src/cart/tax.rs": "pub fn rate() -> u32 { 1 }\n#[cfg(test)]\nmod tests { fn t() { super::super::total(); } }\n",
    "src/pay.rs": """
        use crate::cart::{total as sum, Cart, Weighed};
        struct Box;
        impl Weighed for Box { fn weigh(&self) -> u32 { Cart::empty(); sum() } }
    """,
    "src/main.rs": "mod cli;\nfn main() { cli::run() }\n",
    "src/cli.rs": "use my_shop::cart::*;\npub fn run() { total(); crate::main() }\n",
    "tests/shop.rs": "mod common;\n#[test]\nfn t() { assert_eq!(my_shop::vat(), common::one()); }\n",
    "tests/common/mod.rs": "pub fn one() -> u32 { 1 }\nfn total() {}\n",
}
MAIN = "src/main/java/com/shop"
JAVA = {
    f"{MAIN}/Cart.java": "package com.shop;\npublic class Cart { public int weigh() { return 1; } }\n",
    f"{MAIN}/Big.java": "package com.shop;\nclass Big extends Cart { int twice() { return 2 * weigh(); } }\n",
    f"{MAIN}/tax/Tax.java": "package com.shop.tax;\npublic class Tax { public static int rate() { return 1; } }\n",
    f"{MAIN}/pay/One.java": "package com.shop.pay;\nimport static com.shop.tax.Tax.rate;\nclass One { { rate(); } }",
    f"{MAIN}/pay/All.java": "package com.shop.pay;\nimport static com.shop.tax.Tax.*;\nclass All { int n = rate(); }",
    f"{MAIN}/ui/Full.java": "package com.shop.ui;\nclass Full { int n = com.shop.tax.Tax.rate(); }\n",
    f"{MAIN}/web/Star.java": "package com.shop.web;\nimport com.shop.*;\nclass Star { int f(Cart c) { c.weigh(); } }\n",
    "src/test/java/com/shop/CartTest.java": "package com.shop;\nclass CartTest { void t() { new Cart(); } }\n",
}
C = {
    "include/shop/cart.h": "int total(void);\n",
    "include/shop/all.h": '#include "cart.h"\n',
    "src/cart.c": "#include <shop/cart.h>\nint total(void) { return 0; }\n",
    "src/main.c": '#include <stdio.h>\n#include "shop/all.h"\nint main(void) { return total(); }\n',
    "tools/cart.c": "static int total(void) { return total(); }\n",
}
CPP = {
    "cart.hpp": "namespace shop { class Cart { public: virtual int weigh() const; }; }\n",
    "cart.cpp": '#include "cart.hpp"\nnamespace shop { int Cart::weigh() const { return 1; } }\n',
    "big.hpp": '#include "cart.hpp"\nclass Big : public shop::Cart { int weigh() const override; };\n',
    "main.cpp": '#include "cart.hpp"\nint f(shop::Cart *cart) { return cart->weigh(); }\n',
}


@pytest.mark.parametrize(
    ("files", "path", "imported"),
    [
        (TYPESCRIPT, "src/pay.ts", "src/shop/index.ts src/shop/cart.ts src/shop/tax.ts"),
        (TYPESCRIPT, "src/view.tsx", "src/shop/cart.ts"),
        (TYPESCRIPT, "src/other.ts", ""),
        (COMMONJS, "pay.js", "lib/index.js lib/cart.js lib/tax.js"),
        (COMMONJS, "lazy.js", "lib/tax.js"),
        (WORKSPACE, "packages/app/main.js", "packages/cart/src/index.ts packages/app/lib/log.js"),
        (WORKSPACE, "packages/app/view.ts", "packages/app/lib/log.js"),
        (GO, "main.go", "cart/cart.go cart/weigh.go"),
        (GO, "cart/cart.go", "cart/weigh.go"),
        (GO, "other/other.go", ""),
        (RUST, "src/pay.rs", "src/lib.rs src/cart/mod.rs"),
        (RUST, "src/cart/tax.rs", "src/cart/mod.rs"),
        (RUST, "src/cli.rs", "src/cart/mod.rs src/main.rs"),
        (RUST, "tests/shop.rs", "tests/common/mod.rs src/lib.rs src/cart/mod.rs src/cart/tax.rs"),
        (JAVA, f"{MAIN}/Big.java", f"{MAIN}/Cart.java"),
        (JAVA, f"{MAIN}/ui/Full.java", f"{MAIN}/tax/Tax.java"),
        (JAVA, "src/test/java/com/shop/CartTest.java", f"{MAIN}/Cart.java"),
        (C, "src/cart.c", "include/shop/cart.h"),
        (C, "src/main.c", "include/shop/all.h"),
    ],
)
def test_imports_resolve_both_ways(indexed, files, path, imported):
    index = indexed(files)
    assert index.imports(path) == set(imported.split())
    assert all(path in index.importers(name) for name in imported.split())


@pytest.mark.parametrize(
    ("files", "path", "symbol", "users"),
    [
        (TYPESCRIPT, "src/shop/cart.ts", "total", "index.ts pay.ts view.tsx"),
        (TYPESCRIPT, "src/shop/cart.ts", "Cart", "index.ts big.ts"),
        (TYPESCRIPT, "src/shop/cart.ts", "Cart.weigh", "big.ts"),
        (TYPESCRIPT, "src/shop/tax.ts", "rate", "pay.ts"),
        (COMMONJS, "lib/cart.js", "total", "pay.js whole.mjs"),
        (COMMONJS, "lib/tax.js", "", "pay.js lazy.js"),
        (GO, "cart/cart.go", "Total", "main.go cart_test.go outer_test.go"),
        (GO, "cart/weigh.go", "round", "cart.go"),
        (GO, "cart/weigh.go", "Cart.Weigh", "main.go"),
        (RUST, "src/cart/mod.rs", "total", "tax.rs pay.rs cli.rs"),
        (RUST, "src/cart/tax.rs", "rate", "lib.rs mod.rs shop.rs"),
        (RUST, "src/cart/mod.rs", "Cart.empty", "pay.rs"),
        (RUST, "src/cart/mod.rs", "Weighed.weigh", "pay.rs"),
        (JAVA, f"{MAIN}/Cart.java", "Cart", "Big.java Star.java CartTest.java"),
        (JAVA, f"{MAIN}/Cart.java", "Cart.weigh", "Big.java Star.java"),
        (JAVA, f"{MAIN}/tax/Tax.java", "Tax.rate", "One.java All.java Full.java"),
        (C, "include/shop/cart.h", "total", "cart.c main.c"),
        (C, "src/cart.c", "total", "cart.h main.c"),
        (CPP, "cart.hpp", "Cart.weigh", "cart.cpp big.hpp main.cpp"),
        (CPP, "cart.cpp", "Cart.weigh", "cart.hpp big.hpp main.cpp"),
    ],
)
def test_the_users_of_a_symbol_are_found_for_certain(indexed, files, path, symbol, users):
    leads = indexed(files).users(path, symbol)
    assert sorted(lead.path.rpartition("/")[2] for lead in leads if lead.certain) == sorted(users.split())


@pytest.mark.parametrize(
    ("suffix", "definition", "use"),
    [
        ("cs", "class Cart { public static int GrandTotal() { return 1; } }", "class P { int n = Cart.GrandTotal(); }"),
        ("rb", "def GrandTotal\nend\n", "puts GrandTotal()\n"),
        ("php", "<?php function GrandTotal() {}", "<?php echo GrandTotal();"),
        ("sh", "GrandTotal() { :; }\n", "GrandTotal 1\n"),
    ],
)
def test_without_resolved_imports_users_are_guessed_by_name(indexed, suffix, definition, use):
    index = indexed({f"cart.{suffix}": definition, f"pay.{suffix}": use})
    assert [(lead.path, lead.certain) for lead in index.users(f"cart.{suffix}", "GrandTotal")] == [
        (f"pay.{suffix}", False)
    ]


def test_a_default_export_is_followed_under_any_name(indexed):
    assert Edge("lib/tax.js", "withTax") in indexed(COMMONJS).graph.trail("pay.js", "taxed")


def test_the_source_of_a_built_package_is_a_guess(indexed):
    [lead] = indexed(WORKSPACE).users("packages/cart/src/index.ts", "total")
    assert (lead.path, lead.certain) == ("packages/app/main.js", False)


@pytest.mark.parametrize(
    ("files", "path", "name"),
    [
        (TYPESCRIPT, "src/shop/index.ts", "src/shop"),
        (GO, "cart/new.go", "example.com/shop/cart"),
        (GO, "main.go", "example.com/shop"),
        (RUST, "src/cart/tax.rs", "crate::cart::tax"),
        (RUST, "src/new/mod.rs", "crate::new"),
        (JAVA, f"{MAIN}/tax/Tax.java", "com.shop.tax.Tax"),
        (JAVA, f"{MAIN}/fresh/New.java", "com.shop.fresh.New"),
        (C, "include/shop/cart.h", "shop/cart.h"),
    ],
)
def test_a_file_has_the_name_that_others_import(indexed, files, path, name):
    assert indexed(files).module_name(path) == name


@pytest.mark.parametrize("junk", ["{", "[1]", '{"extends": "./tsconfig", "compilerOptions": {"paths": 1}}', "lib = 1"])
def test_broken_settings_leave_relative_imports_working(indexed, junk):
    index = indexed(TYPESCRIPT | RUST | dict.fromkeys(["tsconfig.json", "package.json", "Cargo.toml"], junk))
    assert index.imports("src/big.ts") == {"src/shop/cart.ts"}
    assert index.imports("src/view.tsx") == set()
    assert index.imports("src/cart/tax.rs") == {"src/cart/mod.rs"}
