import pytest

from residents.refactoring.errors import InUseError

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


def test_a_component_follows_in_its_script_and_its_template(project):
    files = {
        "price.js": "export function @(a) {}\n",
        "A.vue": "<script setup>\nimport { @ } from './price'\n</script>\n<template>{{ @(a.total) }}</template>\n",
        "B.svelte": "<script>\n  import { @ } from './price'\n</script>\n<p title={@(1)}>x</p>\n",
        "C.astro": "---\nimport { @ } from './price'\n---\n<p>{@(1)}</p>\n",
        "d.html": "<script type='module'>\nimport { @ } from './price.js'\n@()\n</script>\n",
    }
    shop = project({path: text.replace("@", "total") for path, text in files.items()}).edit("rename total to net")
    shop.expect({path: text.replace("@", "net") for path, text in files.items()})


def test_a_template_that_may_mean_something_else_is_asked(project):
    vue = "<script setup>\nimport { total } from './price'\n</script>\n<p v-for=\"total in rows\">{{ total }}</p>\n"
    shop = project({**PRICE, "src/Cart.vue": vue}).edit("rename total to net")
    assert shop["src/Cart.vue"] == vue.replace("import { total", "import { net")
    assert "line 4" in shop.doubts["src/Cart.vue"]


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


def test_a_default_export_that_is_imported_under_another_name_is_not_deleted(project):
    files = {"a.js": "export default function total() {}\n", "b.js": "import sum from './a.js';\nsum();\n"}
    with pytest.raises(InUseError):
        project(files).edit("delete total")


def test_the_keys_of_a_mock_and_the_types_of_jsdoc_follow(project):
    files = {
        "price.js": "export class @ {}\n",
        "a.js": "import { @ } from './price';\nvi.mock('./price', () => ({ @: vi.fn() }));\nnew @();\n",
    }
    marked(project, files, "rename Total to Net", "Total", "Net")
    text = "/** @param {import('./price').Total} sum */\nfunction f(sum) {}\n"
    shop = project({"price.js": "export class Total {}\n", "b.js": text}).edit("rename Total to Net")
    assert shop["b.js"] == text.replace("Total", "Net")


def test_an_import_by_an_unknown_alias_is_asked_about(project):
    shop = project({**PRICE, "src/a.js": "import { total } from '@shop/price';\ntotal();\n"})
    assert "line 1" in shop.edit("rename total to net").doubts["src/a.js"]


def test_types_that_the_grammar_misreads_are_renamed(project):
    files = {
        "a.ts": "export type @ = 1\n\ninterface Make<in T> {\n  (a: T): @\n\n  <U>(a: U): @\n}\n",
        "index.ts": "export type * from './a'\n",
        "b.ts": "import type { @ } from './index'\nlet a: @\n",
    }
    marked(project, files, "rename Total to Net", "Total", "Net")
