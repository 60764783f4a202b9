"""An operation that may change what a program does makes the sure edit, asks or refuses."""

import pytest

from residents.refactoring.errors import OperationError

CARGO = {"Cargo.toml": '[package]\nname = "m"\n'}
GO = {"go.mod": "module m\n"}
CART = "class Cart {\n  items = [];\n}\n"
PAIR = "function pair(a, b) {}\nlet i = 0;\nconst next = () => ++i;\nconst twice = (n) => Math.abs(n) * 2;\n"
CARD = {"a.js": "export const UserCard = {};\n"}
SETUP = "<script setup>\nimport { UserCard } from './a.js'\n</script>\n"
SVELTE = SETUP.replace(" setup", "")
OP = "pub enum Op {\n    Nop,\n    Unused,\n    Add,\n}\n"
USER = "package m\n\ntype User struct {\n\tName string\n}\n"
HELP = {
    "package.json": '{"types": "typings/index.d.ts"}',
    "lib/help.js": "export class Help {\n  pad() {}\n}\nexport function wrap(a) {}\n",
    "typings/index.d.ts": "export class Help {\n  pad(): void;\n}\nexport function wrap(a: string): void;\n",
}
MOCKED = {
    "api.js": "function get() {}\nmodule.exports = { get };\n",
    "__mocks__/api.js": "module.exports = { get: () => 1 };\n",
}
ALIASED = {"src/util/a.js": "export function f() {}\n", "b.js": "import { f } from '@util/a';\nf();\n"}
LOCALES = {"i18n.js": "export const load = (l) => import(`./locales/${l}.js`);\n", "locales/en.js": "export {};\n"}


@pytest.mark.parametrize(
    ("files", "operation", "path", "text"),
    [
        (
            {
                "a.js": CART
                + "/** @param {Cart} [cart] */\nfunction count(cart) {\n  return cart?.items;\n}\ncount(x);\n"
            },
            "move count to a.js::Cart",
            "a.js",
            "Cart.count(x)",
        ),
        (CARD | {"B.vue": SETUP + "<template><user-card/></template>"}, "rename UserCard to Bio", "B.vue", "<Bio/>"),
        (
            CARD | {"B.vue": SETUP + '<template><user-card :o="{ a: [1], UserCard }"></user-card></template>'},
            "rename UserCard to BioCard",
            "B.vue",
            '<bio-card :o="{ a: [1], UserCard: BioCard }"></bio-card>',
        ),
        (
            CARD
            | {"B.svelte": SVELTE + "<Row {UserCard} a={UserCard} b={{ UserCard }}>Hi, {UserCard} {$UserCard}</Row>"},
            "rename UserCard to Bio",
            "B.svelte",
            "<Row UserCard={Bio} a={Bio} b={{ UserCard: Bio }}>Hi, {Bio} {$Bio}</Row>",
        ),
        (
            {
                "package.json": '{"type": "module", "imports": {"#u/*": "./utils/*.js"}}',
                "utils/slug.js": "export const slug = 1;\n",
                "a.js": "export { slug } from '#u/slug';\n",
            },
            "rename utils/slug.js to text/slug.js",
            "a.js",
            "'./text/slug.js'",
        ),
        (
            {"a.js": "class A {\n  add() {}\n}\nclass B {\n  add() {}\n}\nnew [A, B][0]().add();\n"},
            "rename A.add to put",
            "a.js",
            "class B {\n  add() {}\n}\nnew [A, B][0]().put()",
        ),
        (
            {
                "a.js": "export function UserCard(a) {}\n",
                "B.vue": SETUP + '<template><p :a="UserCard(1)">{{ UserCard(x.y) }}</p></template>',
            },
            'signature UserCard(b, a) passing b="en"',
            "B.vue",
            """<p :a="UserCard('en', 1)">{{ UserCard("en", x.y) }}</p>""",
        ),
        (GO | {"a.go": USER + "\nvar old = make([]int, 1)\n"}, "delete old", "a.go", "User"),
        (HELP, "rename lib/help.js::Help.pad to fill", "typings/index.d.ts", "fill(): void"),
        (HELP, "rename lib/help.js::wrap to fold", "typings/index.d.ts", "function fold("),
        (MOCKED, "rename api.js::get to load", "__mocks__/api.js", "{ load: () => 1 }"),
        (MOCKED, "rename api.js to net/client.js", "net/__mocks__/client.js", "get"),
        ({"a.js": PAIR + "pair(twice(1), twice(2));\n"}, "signature pair(b, a)", "a.js", "pair(twice(2), twice(1))"),
        ({"a.js": PAIR + "const old = twice(1);\nnext();\n"}, "delete old", "a.js", "2;\nnext();"),
        (
            {"a.js": "function g(\n  a, // first\n  b, // second\n  // third\n  c\n) {}\n"},
            "signature g(c, a)",
            "a.js",
            "g(\n  // third\n  c,\n  a // first\n)",
        ),
        (
            {"a.js": "export class Arg {}\n\n/** @param {Arg} arg */\nexport function show(arg) {}\n"},
            "move show to b.js",
            "b.js",
            '{import("./a.js").Arg}',
        ),
        (
            {"A.java": 'enum Mode { FAST }\nclass A {\n  Mode m = Mode.valueOf("FAST");\n}\n'},
            "rename FAST to QUICK",
            "A.java",
            'valueOf("QUICK")',
        ),
        (
            CARGO
            | {"src/lib.rs": "mod a;\n", "src/a.rs": 'const T: &str = include_str!("d.txt");\n', "src/d.txt": "d"},
            "rename src/a.rs to src/b/c.rs",
            "src/b/c.rs",
            '"../d.txt"',
        ),
        (CARGO | {"src/lib.rs": OP}, "delete Op.Unused", "src/lib.rs", "Nop,\n    Add"),
        (GO | {"a.go": USER}, "rename User.Name to Title", "a.go", "Title"),
    ],
)
def test_the_sure_edit_is_made(project, files, operation, path, text):
    shop = project(files).edit(operation)
    assert text in shop[path]
    assert not shop.doubts


@pytest.mark.parametrize(
    ("files", "operation", "path", "question"),
    [
        ({"a.js": PAIR + "pair(next(), next());\n"}, "signature pair(b, a)", "a.js", "another order"),
        ({"a.js": PAIR + "pair(i, ++i);\n"}, "signature pair(b, a)", "a.js", "another order"),
        ({"a.js": PAIR + "pair(1, ++i);\n"}, "signature pair(a)", "a.js", "is dropped"),
        ({"a.js": "const all = [];\nconst old = all.push(1);\n"}, "delete old", "a.js", "Must that run"),
        (
            {"a.ts": "interface User {\n  nick: string;\n}\nconst user: User = JSON.parse(text);\n"},
            "rename User.nick to alias",
            "a.ts",
            "JSON at line 4",
        ),
        (
            GO | {"a.go": USER + "\nfunc f() { json.Marshal(User{}) }\n"},
            "rename User.Name to Title",
            "a.go",
            "encoded data",
        ),
        (CARGO | {"src/lib.rs": f"#[derive(Serialize)]\n{OP}"}, "rename Op.Add to Sum", "src/lib.rs", "serde"),
        (GO | {"a.go": USER + "\nvar old = register()\n\nfunc register() int {}\n"}, "delete old", "a.go", "Must that"),
        (LOCALES, "rename locales/en.js to lang/en.js", "i18n.js", "line 1"),
        (ALIASED, "move f to src/c.js", "b.js", "line 1"),
        (ALIASED, "rename src/util/a.js to src/c.js", "b.js", "line 1"),
        (
            {"src/a.ts": "export {};\n", "rollup.config.mjs": "export default [/src\\/a\\.ts$/];\n"},
            "rename src/a.ts to src/b.ts",
            "rollup.config.mjs",
            "line 1",
        ),
        (
            {
                "core/package.json": '{"name": "core", "exports": {"./utils/*": "./src/utils/*.js"}}',
                "core/src/utils/slug.js": "export const slug = 1;\n",
                "app/a.js": "import { slug } from 'core/utils/slug';\n",
            },
            "rename core/src/utils/slug.js to core/src/text/slug.js",
            "app/a.js",
            "does not export",
        ),
    ],
)
def test_what_may_change_is_asked(project, files, operation, path, question):
    assert question in project(files).edit(operation).doubts[path]


@pytest.mark.parametrize(
    ("files", "operation", "cause"),
    [
        (
            {"a.js": "class A {\n  static make() {\n    return new this();\n  }\n}\nclass B extends A {}\nB.make();\n"},
            "move A.make to a.js",
            "subclass",
        ),
        ({"a.ts": OP.replace("pub", "export")}, "delete Op.Unused", "depend on it"),
        ({"a.c": OP.replace("pub ", "").replace("}", "};")}, "delete Unused", "depend on it"),
        (CARGO | {"src/lib.rs": OP + "fn f(op: Op) -> i32 {\n    op as i32\n}\n"}, "delete Op.Unused", "depend on it"),
        (LOCALES, "delete locales/en.js", "still used by i18n.js"),
    ],
)
def test_what_would_change_is_refused(project, files, operation, cause):
    with pytest.raises(OperationError, match=cause):
        project(files).edit(operation)
