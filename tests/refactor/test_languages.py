import pytest

from residents.refactor.errors import InUseError

PRICE = {"src/price.js": "export function total(a) { return a; }\n"}


def marked(project, files, line, old="total", new="net"):
    """`@` stands where the name must change."""
    shop = project({path: text.replace("@", old) for path, text in files.items()}).do(line)
    assert {path: shop[path] for path in files} == {path: text.replace("@", new) for path, text in files.items()}
    assert not shop.doubts


@pytest.mark.parametrize(
    "user",
    [
        "import { @ } from './price';\n@([].map((total) => total));\n",
        "import { @ } from './price';\n{ const total = 1; total; }\n@(x.total, { total: 1 });\n",
        "import { @ } from './price';\nfunction $total() {}\n",
        "import { @ as t } from './price.js';\nconst total = t();\n",
        "import * as price from './price';\nprice.@();\nconst { @ } = price;\njest.spyOn(price, '@');\n",
        "export { @ } from './price';\nexport { @ as sum } from './price';\n",
        "async function f() { const { @ } = await import('./price'); return @(); }\n",
        "const { @: t } = require('./price');\nrequire('./price').@();\n",
    ],
)
def test_a_rename_keeps_to_javascript_scopes(project, user):
    marked(project, {"src/price.js": "export function @(a) {}\n", "src/user.js": user}, "rename price.js::total to net")


def test_barrels_commonjs_types_and_jsx_follow(project):
    files = {
        "a.cjs": "function @() {}\nmodule.exports = { @ };\n",
        "b.cjs": "const { @ } = require('./a.cjs');\nexports.@ = @;\n",
        "c.cjs": "const b = require('./b.cjs');\nb.@();\n",
    }
    marked(project, files, "rename a.cjs::total to net")
    files = {
        "ui/card.tsx": "export class @ {}\n",
        "ui/index.ts": "export * from './card';\n",
        "app.tsx": "import { @ } from './ui';\nconst a: @ = <@></@>;\n",
    }
    marked(project, files, "rename Card to Tile", "Card", "Tile")


def test_a_shorthand_key_stays(project):
    shop = project({**PRICE, "src/a.js": "import { total } from './price';\nlog({ started: Date.now(), total });\n"})
    assert "{ started: Date.now(), total: net }" in shop.do("rename total to net")["src/a.js"]


def test_a_javascript_file_that_has_the_new_name_imports_it_under_the_old_one(project):
    user = "import { total } from './price';\nconst net = total();\n"
    shop = project({**PRICE, "src/a.js": user}).do("rename total to net")
    assert shop["src/a.js"] == user.replace("{ total }", "{ net as total }")


def test_a_component_that_is_not_parsed_is_never_skipped(project):
    vue = "<script setup>\nimport { total } from './price'\n</script>\n<template>{{ total(1) }}</template>\n"
    shop = project({**PRICE, "src/Cart.vue": vue}).do("rename total to net", is_whole=False)
    assert "lines 2, 4" in shop.doubts["src/Cart.vue"]
    assert list(shop.left("rename src/price.js::total to net")) == ["src/Cart.vue"]


def test_imports_follow_a_moved_javascript_file(project):
    files = {
        "tsconfig.json": '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}',
        "src/tax.ts": "export const vat = 1;\n",
        "src/price.ts": "import { vat } from './tax';\n",
        "src/a.ts": "import './price.js';\nimport '@/price';\njest.mock('./price');\nconst word = 'price';\n",
        "src/A.vue": "<script>import a from './price'</script>\n",
    }
    project(files).do("rename src/price.ts to src/money/cost.ts").expect(
        {
            "src/price.ts": None,
            "src/money/cost.ts": "import { vat } from '../tax';\n",
            "src/a.ts": "import './money/cost.js';\nimport '@/money/cost';\njest.mock('./money/cost');\n"
            "const word = 'price';\n",
            "src/A.vue": "<script>import a from './money/cost'</script>\n",
        }
    )


def test_a_javascript_definition_is_deleted_with_its_comment_and_exports(project):
    files = {
        "a.js": "/** Old. */\nexport function old() {}\n\nexport const b = 1;\n",
        "index.js": "export { old, b } from './a';\nexport { old as older } from './a';\n",
    }
    with pytest.raises(InUseError):
        project(files).do("delete old")
    shop = project(
        files | {"index.js": "export { old, b } from './a';\n", "c.js": "import { old } from './a';\nf();\n"}
    )
    shop.do("delete old").expect(
        {"a.js": "export const b = 1;\n", "index.js": "export { b } from './a';\n", "c.js": "f();\n"}
    )


LANGUAGES = {
    "typescript method": (
        "Cart.total",
        {
            "a.ts": "export class Cart {\n  @() { return 1; }\n  f() { return this.@(); }\n}\n",
            "b.ts": "import { Cart } from './a';\nclass Big extends Cart {\n  @() { return super.@(); }\n}\n"
            "const total = new Big().@();\n",
        },
    ),
    "go": (
        "Total",
        {
            "go.mod": "module shop\n",
            "price/a.go": "package price\n\n// @ adds.\nfunc @() int { return 1 }\n",
            "price/b.go": 'package price\n\nimport "strings"\n\nfunc g() int { strings.Total(); return @() }\n',
            "main.go": 'package main\n\nimport "shop/price"\n\nfunc main() { price.@() }\n',
        },
    ),
    "rust": (
        "total",
        {
            "Cargo.toml": '[package]\nname = "shop"\n',
            "src/price.rs": "pub fn @() -> i32 { 1 }\n",
            "src/lib.rs": "mod price;\nuse crate::price::@;\nfn f() { @(); price::@(); }\n"
            "fn g(total: i32) -> i32 {\n    total\n}\n",
        },
    ),
    "java": (
        "Cart.total",
        {
            "Cart.java": "class Cart {\n  int @() { return 1; }\n  int f() { return @(); }\n}\n",
            "Main.java": "class Main {\n  int g(Cart c) {\n    return c.@();\n  }\n}\n",
        },
    ),
    "c": (
        "total",
        {
            "price.h": "int @(void);\n",
            "price.c": '#include "price.h"\nint @(void) { return 1; }\n',
            "main.c": '#include "price.h"\nint main(void) { return @(); }\n',
        },
    ),
}


@pytest.mark.parametrize(("name", "files"), LANGUAGES.values(), ids=LANGUAGES)
def test_other_languages_are_renamed_and_not_deleted_while_used(project, name, files):
    word = name.rpartition(".")[2]
    marked(project, files, f"rename {name} to Net", word, "Net")
    with pytest.raises(InUseError):
        project({path: text.replace("@", word) for path, text in files.items()}).do(f"delete {name}")


def test_a_java_class_takes_its_file_along(project):
    files = {"Cart.java": "class Cart {\n  Cart() {}\n}\n", "Main.java": "class Main {\n  Cart c = new Cart();\n}\n"}
    project(files).do("rename Cart to Bag").expect(
        {
            "Cart.java": None,
            "Bag.java": "class Bag {\n  Bag() {}\n}\n",
            "Main.java": "class Main {\n  Bag c = new Bag();\n}\n",
        }
    )


def test_rust_attributes_go_with_a_deleted_function(project):
    shop = project({"a.rs": "fn f() {}\n\n/// Old.\n#[inline]\nfn old() {}\n"})
    assert shop.do("delete old")["a.rs"] == "fn f() {}\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "a.ts",
            "import d from 'd';\nimport { a, b } from 'x';\n\nfunction old() { a(d); }\n\nb();\n",
            "import { b } from 'x';\n\nb();\n",
        ),
        (
            "a.go",
            'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n\nfunc old() { fmt.Print() }\n\nvar X = os.Args\n',
            'package a\n\nimport (\n\t"os"\n)\n\nvar X = os.Args\n',
        ),
    ],
)
def test_the_imports_that_only_a_deleted_function_used_go_too(project, path, before, after):
    assert project({path: before}).do("delete old")[path] == after
