"""A change across files, through the whole loop, with each real toolchain and the check that is detected."""

from dataclasses import dataclass

import pytest

from tests.checks.toolchains import CARGO_TOML, GO_MOD, go_cache, link_node_modules, maven_project, needs
from tests.support.projects import write
from tests.support.scenario import block, play, unit_tests

pytestmark = pytest.mark.full


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    old: str
    new: str


def follow(root, pricing, cart, files, **settings):
    """The model edits only the file that it is asked about, and writes to nobody."""
    write(root, files | {source.path: source.text for source in (pricing, cart)})
    replies = {source.path: block(source.old, source.new) for source in (pricing, cart)}
    task = "Give total a tax rate, and pass it from checkout, so that the tests pass."
    result, calls = play(root, task, replies, files=[pricing.path], check=(), timeout=400, **settings)
    assert (result.outcome, result.rounds) == ("autonomous_verified_success", 1), result
    assert set(result.changed) == {pricing.path, cart.path}
    assert [call.address for call in calls][:2] == [pricing.path, cart.path]
    assert f"From {pricing.path}:" in calls[1].prompt and "rate" in calls[1].prompt.partition("is now")[2]
    assert cart.new in (root / cart.path).read_text()
    return result


def test_python(tmp_path):
    old, new = "def total(price):\n    return price", "def total(price, rate):\n    return price + rate"
    pricing = Source("pricing.py", f"{old}\n", old, new)
    old, new = "    return total(price)", "    return total(price, 2)"
    cart = Source("cart.py", f"from pricing import total\n\n\ndef checkout(price):\n{old}\n", old, new)
    test = unit_tests("from cart import checkout", tax="self.assertEqual(checkout(20), 22)")
    result = follow(tmp_path, pricing, cart, {"test_cart.py": test})
    assert result.verdict.evidence == ("test_cart.py::Tests::test_tax",)


@needs("npm", "tsc")
def test_typescript(tmp_path):
    old = "export function total(price: number): number {\n  return price;"
    new = "export function total(price: number, rate: number): number {\n  return price + rate;"
    pricing = Source("src/pricing.ts", f"{old}\n}}\n", old, new)
    old, new = "  return total(price);", "  return total(price, 2);"
    text = f'import {{ total }} from "./pricing.js";\n\nexport function checkout(price: number) {{\n{old}\n}}\n'
    files = {
        "package.json": '{"type": "module", "scripts": {"test": "tsc && node --test dist/test/*.js"}}',
        "tsconfig.json": """
            {"compilerOptions": {"module": "nodenext", "outDir": "dist", "types": ["node"], "skipLibCheck": true}}
            """,
        "test/cart.test.ts": """
            import assert from "node:assert";
            import { test } from "node:test";
            import { checkout } from "../src/cart.js";

            test("adds tax", () => assert.equal(checkout(20), 22));
            """,
    }
    link_node_modules(tmp_path)
    result = follow(tmp_path, pricing, Source("src/cart.ts", text, old, new), files)
    assert result.verdict.evidence == ("test/cart.test.ts::adds tax",)


@needs("go")
def test_go(tmp_path, monkeypatch):
    old, new = "func Total(price int) int {\n\treturn price", "func Total(price, rate int) int {\n\treturn price + rate"
    pricing = Source("pricing/pricing.go", f"package pricing\n\n{old}\n}}\n", old, new)
    old, new = "\treturn pricing.Total(price)", "\treturn pricing.Total(price, 2)"
    text = f'package cart\n\nimport "example.test/shop/pricing"\n\nfunc Checkout(price int) int {{\n{old}\n}}\n'
    test = """
        package cart

        import "testing"

        func TestTax(t *testing.T) {
            if got := Checkout(20); got != 22 {
                t.Errorf("got %d", got)
            }
        }
        """
    grants = {"allow_write": [go_cache(monkeypatch)], "allow_env": ["GOCACHE"]}
    files = GO_MOD | {"cart/cart_test.go": test}
    result = follow(tmp_path, pricing, Source("cart/cart.go", text, old, new), files, **grants)
    assert result.verdict.evidence == ("cart/cart_test.go::TestTax",)


@needs("cargo")
def test_rust_whose_tests_do_not_compile_at_first(tmp_path):
    old = "pub fn total(price: u32) -> u32 {\n    price"
    new = "pub fn total(price: u32, rate: u32) -> u32 {\n    price + rate"
    pricing = Source("src/pricing.rs", f"{old}\n}}\n", old, new)
    old = "pub fn checkout(price: u32) -> u32 {\n    total(price)"
    new = "pub fn checkout(price: u32, rate: u32) -> u32 {\n    total(price, rate)"
    cart = Source("src/cart.rs", f"use crate::pricing::total;\n\n{old}\n}}\n", old, new)
    files = {
        "src/lib.rs": "pub mod cart;\npub mod pricing;\n",
        "tests/tax.rs": "#[test]\nfn adds_tax() {\n    assert_eq!(shop::cart::checkout(20, 2), 22);\n}\n",
    }
    result = follow(tmp_path, pricing, cart, CARGO_TOML | files)
    assert [test.split(":")[:3] for test in result.verdict.evidence] == [["rustc", "tests/tax.rs", "E0061"]]
    assert result.verdict.passed == 1


@needs("mvn")
def test_java_whose_tests_do_not_compile_at_first(tmp_path):
    old = "    static int total(int price) {\n        return price;"
    new = "    static int total(int price, int rate) {\n        return price + rate;"
    pricing = Source(
        "src/main/java/shop/Pricing.java", f"package shop;\n\nclass Pricing {{\n{old}\n    }}\n}}\n", old, new
    )
    old = "    static int checkout(int price) {\n        return Pricing.total(price);"
    new = "    static int checkout(int price, int rate) {\n        return Pricing.total(price, rate);"
    cart = Source("src/main/java/shop/Cart.java", f"package shop;\n\nclass Cart {{\n{old}\n    }}\n}}\n", old, new)
    test = """
        package shop;

        import org.junit.*;

        public class CartTest {
            @Test
            public void addsTax() {
                Assert.assertEquals(22, Cart.checkout(20, 2));
            }
        }
        """
    result = follow(tmp_path, pricing, cart, maven_project() | {"src/test/java/shop/CartTest.java": test})
    assert [test.split(":")[:2] for test in result.verdict.evidence] == [["javac", "src/test/java/shop/CartTest.java"]]
    assert result.verdict.passed == 1
