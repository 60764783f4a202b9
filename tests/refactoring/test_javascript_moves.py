import pytest

from residents.refactoring.errors import OperationError


def test_a_definition_goes_with_its_comments_overloads_and_what_only_it_needs(project):
    files = {
        "price.ts": """
            import { round } from 'math';
            import type { Row } from './types';

            const RATE = 2;

            export interface Tax { rate: number }

            /** The sum. */
            export function total(row: Row): number;
            export function total(row: Row, tax?: Tax) {
              return round(row.price * RATE);
            }
            """,
        "types.ts": "export type Row = { price: number };\n",
        "cart.ts": "import { type Tax, total } from './price';\nimport { z } from './z';\n\ntotal(z as Tax);\n",
        "index.ts": "export * from './price';\n",
    }
    project(files).edit("move total to sum.ts").expect(
        {
            "price.ts": "export interface Tax { rate: number }\n",
            "sum.ts": """
                import { round } from 'math';
                import type { Tax } from './price';
                import type { Row } from './types';

                const RATE = 2;

                /** The sum. */
                export function total(row: Row): number;
                export function total(row: Row, tax?: Tax) {
                  return round(row.price * RATE);
                }
                """,
            "cart.ts": "import { type Tax } from './price';\nimport { total } from './sum';\n"
            "import { z } from './z';\n\ntotal(z as Tax);\n",
            "index.ts": "export * from './price';\nexport { total } from './sum';\n",
        }
    )


def test_a_constructor_goes_with_its_prototype_in_commonjs(project):
    files = {
        "a.js": "'use strict';\n\nfunction Cart() {}\n\nCart.prototype.add = function () {};\n\n"
        "const make = () => new Cart();\n\nmodule.exports = { Cart, make };\n",
        "b.js": "const { Cart, make } = require('./a');\n\nmake(Cart, require('./a').Cart);\n",
    }
    project(files).edit("move Cart to cart.js").expect(
        {
            "a.js": "'use strict';\n\nconst { Cart } = require('./cart');\n\nconst make = () => new Cart();\n\n"
            "module.exports = { make };\n",
            "cart.js": "'use strict';\n\nfunction Cart() {}\n\nCart.prototype.add = function () {};\n\n"
            "module.exports = { Cart };\n",
            "b.js": "const { make } = require('./a');\nconst { Cart } = require('./cart');\n\n"
            "make(Cart, require('./cart').Cart);\n",
        }
    )


def test_an_export_with_no_variable_is_moved(project):
    files = {
        "a.js": "exports.one = function () { return 1; };\n\nexports.two = () => exports.one() + 1;\n",
        "b.js": "const a = require('./a');\n\na.one(a.two);\n",
    }
    shop = project(files).edit("move one to c.js")
    assert shop["c.js"] == "function one() { return 1; }\n\nexports.one = one;\n"
    assert shop["a.js"] == "const { one } = require('./c');\n\nexports.two = () => one() + 1;\n"
    assert shop["b.js"] == "const a = require('./a');\nconst c = require('./c');\n\nc.one(a.two);\n"


def test_a_default_export_becomes_a_named_one_in_a_file_that_has_its_own(project):
    files = {
        "a.js": "export default function total () {}\n\nexport const rate = 1\n",
        "b.js": "export default 1\n",
        "c.js": "import sum, { rate } from './a.js'\nimport one from './b.js'\n\nsum(rate, one)\n",
    }
    shop = project(files).edit("move total to b.js")
    assert shop["b.js"] == "export default 1\n\nexport function total () {}\n"
    assert (
        shop["c.js"] == "import { rate } from './a.js'\nimport one, { total as sum } from './b.js'\n\nsum(rate, one)\n"
    )


def test_a_base_class_is_put_before_its_heir(project):
    files = {
        "a.ts": "export class Base {}\n\nexport const one = 1;\n",
        "b.ts": "import { Base } from './a';\n\nexport class Heir extends Base {}\n",
    }
    assert (
        project(files).edit("move Base to b.ts")["b.ts"]
        == "export class Base {}\n\nexport class Heir extends Base {}\n"
    )


def test_one_of_several_variables_is_moved(project):
    shop = project({"a.js": "export const one = 1, two = 2, three = 3;\n"}).edit("move two to b.js")
    shop.expect({"a.js": "export const one = 1;\nexport const three = 3;\n", "b.js": "export const two = 2;\n"})


def test_a_module_that_is_handed_round_goes_on_offering_the_name(project):
    files = {
        "a.js": "export const one = 1;\n\nexport const two = 2;\n",
        "b.js": "import * as a from './a.js';\n\nregister(a);\n",
    }
    shop = project(files).edit("move one to c.js")
    assert shop["a.js"] == "export const two = 2;\n\nexport { one } from './c.js';\n"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.js": "let n = 0;\nexport function f() { n++; }\nexport function g() { n = 0; }\n"}, "assigned"),
        ({"a.js": "export function f() {}\n", "b.js": "export const f = 1;\n"}, "already has"),
        (
            {
                "a.js": "export class Base {}\nexport const f = 1;\nexport const g = f + 1;\n",
                "b.js": "import { Base } from './a.js';\nexport class Heir extends Base {}\n",
            },
            "import each other",
        ),
    ],
)
def test_a_move_that_would_break_is_refused(project, files, cause):
    with pytest.raises(OperationError, match=cause):
        project(files).edit("move a.js::f to b.js")


def test_a_harmless_cycle_is_asked_about(project):
    files = {
        "a.js": "export function f() {}\nexport function g() { f(); }\n",
        "b.js": "import { g } from './a.js';\nexport function h() { g(); }\n",
    }
    assert "import each other" in project(files).edit("move f to b.js").doubts["b.js"]


def test_a_merge_joins_imports_and_redirects_every_kind_of_user(project):
    files = {
        "old.ts": "// Old sums.\n\nimport { a } from 'x';\nimport { base } from './new';\n\n"
        "export const one = a + base;\n",
        "new.ts": "import { b } from 'x';\n\nexport const base = b;\n",
        "index.ts": "export * from './new';\nexport * from './old';\n",
        "user.ts": "import { base } from './new';\nimport { one } from './old';\n\nf(base, one, import('./old'));\n",
    }
    project(files).edit("merge old.ts into new.ts").expect(
        {
            "old.ts": None,
            "new.ts": "import { a, b } from 'x';\n\nexport const base = b;\n\n"
            "// Old sums.\n\nexport const one = a + base;\n",
            "index.ts": "export * from './new';\n",
            "user.ts": "import { base, one } from './new';\n\nf(base, one, import('./new'));\n",
        }
    )


CART = "export class Cart {\n  rows = [];\n}\n"
METHOD = CART[:-2] + "\n  /** The sum. */\n  total(tax: number) {\n    return this.rows[tax];\n  }\n}\n"
FUNCTION = CART + "\n/** The sum. */\nexport function total(cart: Cart, tax: number) {\n  return cart.rows[tax];\n}\n"
CALLS_METHOD = "import { Cart } from './a';\n\nnew Cart().total(new Cart().total(2));\n"
CALLS_FUNCTION = "import { Cart, total } from './a';\n\ntotal(new Cart(), total(new Cart(), 2));\n"


def test_a_function_becomes_a_method_of_its_first_parameter(project):
    shop = project({"a.ts": FUNCTION, "b.ts": CALLS_FUNCTION}).edit("move total to a.ts::Cart")
    shop.expect({"a.ts": METHOD, "b.ts": CALLS_METHOD})


def test_a_method_becomes_a_function_of_its_object(project):
    shop = project({"a.ts": METHOD, "b.ts": CALLS_METHOD}).edit("move Cart.total to a.ts")
    shop.expect({"a.ts": FUNCTION, "b.ts": CALLS_FUNCTION})


def test_functions_become_static_methods_of_a_new_class(project):
    files = {
        "a.js": "export const twice = (n) => n * 2;\n\nexport async function load() {\n  return `a\nb`;\n}\n",
        "b.js": "import { load, twice } from './a.js';\n\nload([1].map(twice));\n",
    }
    project(files).edit("move twice, load to a.js::Tools").expect(
        {
            "a.js": "export class Tools {\n  static twice(n) {\n    return n * 2;\n  }\n\n"
            "  static async load() {\n    return `a\nb`;\n  }\n}\n",
            "b.js": "import { Tools } from './a.js';\n\nTools.load([1].map(Tools.twice));\n",
        }
    )


@pytest.mark.parametrize(
    "text",
    [
        "class Cart {\n  private rows = [];\n  total() { return this.rows; }\n}\n",
        "class Cart extends Base {\n  total() { return super.sum(); }\n}\n",
        "class Cart {\n  total() {}\n}\nclass Big extends Cart {\n  total() {}\n}\n",
    ],
)
def test_a_method_that_needs_its_class_stays(project, text):
    with pytest.raises(OperationError, match="cannot move"):
        project({"a.ts": text}).edit("move Cart.total to b.ts")


def test_what_a_moved_file_names_and_what_names_it_follow(project):
    files = {
        "package.json": '{"main": "./lib/main", "bin": {"shop": "./lib/main.js"}}',
        "lib/main.js": "import './main.css';\nimport data from '../data.json';\n"
        "new URL('./logo.png', import.meta.url);\n",
        "lib/main.d.ts": "export {};\n",
        "lib/main.css": "a {}\n",
        "data.json": "{}",
    }
    project(files).edit("rename lib/main.js to lib/app/start.js").expect(
        {
            "package.json": '{"main": "./lib/app/start", "bin": {"shop": "./lib/app/start.js"}}',
            "lib/main.js": None,
            "lib/main.d.ts": None,
            "lib/app/start.js": "import '../main.css';\nimport data from '../../data.json';\n"
            "new URL('../logo.png', import.meta.url);\n",
            "lib/app/start.d.ts": "export {};\n",
        }
    )


def test_a_folder_that_the_settings_list_by_name_follows(project):
    files = {"tsconfig.json": '{"include": ["src", "test"]}', "src/a.ts": "export {};\n"}
    assert project(files).edit("rename src to lib")["tsconfig.json"] == '{"include": ["lib", "test"]}'


def test_a_table_goes_with_the_loop_that_fills_it(project):
    table = "export const codes = [];\nfor (var i = 0; i < 9; i++) {\n  codes[i] = i;\n}\n"
    shop = project({"a.js": f"{table}\nexport const one = 1;\n"}).edit("move codes to b.js")
    shop.expect({"a.js": "export const one = 1;\n", "b.js": table})


def test_code_within_module_exports_still_finds_what_has_moved(project):
    text = "function one() {}\n\nmodule.exports = {\n  one,\n  two() { one(); },\n};\n"
    shop = project({"a.js": text}).edit("move one to b.js")
    assert shop["a.js"] == 'const { one } = require("./b");\n\nmodule.exports = {\n  two() { one(); },\n};\n'


def test_an_alias_is_kept_where_it_reaches_and_follows_its_own_folder(project):
    files = {
        "tsconfig.json": '{"compilerOptions": {"paths": {"@ui/*": ["./src/ui/*"]}}}',
        "src/ui/card.ts": "export const one = 1;\nexport const two = 2;\n",
        "src/app.ts": "import { one, two } from '@ui/card';\nf(one, two);\n",
    }
    shop = project(files).edit("rename src/ui to src/view")
    assert ("./src/view/*" in shop["tsconfig.json"], shop["src/app.ts"]) == (True, files["src/app.ts"])
    shop = project(files).edit("move one to src/ui/tile.ts", "move two to src/lib/two.ts")
    assert shop["src/app.ts"] == "import { two } from './lib/two';\nimport { one } from '@ui/tile';\nf(one, two);\n"


def test_a_file_and_a_package_named_as_a_moved_folder_stay(project):
    user = "require('./type');\nrequire('type/is');\nrequire('./%s/int');\n"
    shop = project({"type.js": "1;\n", "type/int.js": "1;\n", "a.js": user % "type"})
    assert shop.edit("rename type/ to kinds")["a.js"] == user % "kinds"
