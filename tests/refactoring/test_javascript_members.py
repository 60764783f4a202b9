import pytest

from residents.refactoring.errors import OperationError

CASES = {
    "overrides and implementers": (
        "Priced.total",
        {
            "a.ts": "export interface Priced {\n  @(): number;\n}\n"
            "export class Cart implements Priced {\n  @() { return this.@(); }\n}\n"
            "export class Bill {\n  total(tax: number) { return tax; }\n}\n",
            "b.ts": "import { Bill, Cart, type Priced } from './a';\n"
            "class Big extends Cart {\n  override @() { return super.@(); }\n}\n"
            "const free: Priced = { @: () => 0 };\nnew Bill().total(1);\n"
            "type Method = Cart['@'];\ntype Small = Pick<Cart, '@'>;\nvi.spyOn(new Cart(), '@');\n",
        },
    ),
    "evident types": (
        "Cart.total",
        {
            "a.ts": "export class Cart {\n  @() {}\n}\nexport class Bill {\n  total() {}\n}\n"
            "export async function load(): Promise<Cart> { return new Cart(); }\n"
            "class Shop {\n  carts = new Map<string, Cart>();\n  constructor(private last: Cart, bills: Bill[]) {\n"
            "    this.last.@();\n    this.carts.get('a')?.@();\n    bills.forEach((bill) => bill.total());\n  }\n}\n"
            "async function f({ cart }: { cart?: Cart }, all: Record<string, Cart[]>) {\n"
            "  (await load()).@();\n  cart!['@']();\n  for (const item of all.a) item.@();\n}\n",
        },
    ),
    "what stands in for a type": (
        "Row.total",
        {
            "a.ts": "interface Row {\n  @: number;\n}\ninterface Line {\n  @: number;\n}\n"
            "interface Other {\n  total: string;\n}\nfunction f(line: Line): Row { return line; }\n",
        },
    ),
    "props": (
        "Props.total",
        {"a.tsx": "type Props = {\n  @: number;\n};\nconst Sum = (props: Props) => props.@;\n<Sum @={1} />;\n"},
    ),
    "prototypes": (
        "Cart.total",
        {
            "a.js": "function Cart() {}\nCart.prototype.@ = function () {};\nmodule.exports = Cart;\n",
            "b.js": "var Cart = require('./a');\nfunction Big() {}\nBig.prototype = Object.create(Cart.prototype);\n"
            "Big.prototype.@ = function () { Cart.prototype.@.call(this); };\n"
            "function Bill() {}\nBill.prototype.total = function () { this.total(); };\n"
            "/** @param {Cart} cart */\nfunction pay(cart) { cart.@(); }\n",
        },
    ),
    "the only member of that name": (
        "Cart.total",
        {"a.js": "export class Cart {\n  @() {}\n}\n", "b.js": "export const pay = (thing) => thing.@();\n"},
    ),
    "an enum": ("Kind.total", {"a.ts": "enum Kind {\n  @ = 1,\n  both = @ | 2,\n}\nconst total = Kind.@;\n"}),
    "a namespace": (
        "Price.total",
        {"a.ts": "namespace Price {\n  export function @() {}\n  @();\n}\nPrice.@();\nconst total = 1;\n"},
    ),
    "an object": (
        "price.total",
        {"a.js": "export const price = {\n  @() {},\n  twice() { this.@(); },\n};\nprice.@();\n"},
    ),
}


@pytest.mark.parametrize(("name", "files"), CASES.values(), ids=CASES)
def test_a_member_is_renamed_with_all_that_must_share_its_name(project, name, files):
    shop = project(_with(files, "total"))
    shop.edit(f"rename {name} to net")
    assert ({path: shop[path] for path in files}, shop.doubts) == (_with(files, "net"), {})


def _with(files, word):
    return {path: text.replace("@", word).replace(f"{word}param", "@param") for path, text in files.items()}


def test_a_private_member_and_its_accessors_are_renamed(project):
    text = "class Cart {\n  #@ = 1;\n  get sum() { return this.#@; }\n  has(a) { return #@ in a; }\n}\n"
    shop = project({"a.js": text.replace("@", "total")}).edit("rename Cart.#total to #net")
    assert shop["a.js"] == text.replace("@", "net")


def test_a_shorthand_for_a_member_keeps_its_variable_and_comes_back(project):
    text = "interface Row {\n  total: number;\n}\nfunction f({ total }: Row): Row { return { total }; }\n"
    shop = project({"a.ts": text}).edit("rename Row.total to net")
    assert "function f({ net: total }: Row): Row { return { net: total }; }" in shop["a.ts"]
    assert shop.edit("rename Row.net to total")["a.ts"] == text


def test_an_object_of_unknown_type_is_asked_about_where_a_rival_has_the_name(project):
    classes = "export class Cart {\n  total() {}\n}\nexport class Bill {\n  total() {}\n}\n"
    shop = project({"a.js": classes, "b.js": "export const pay = (thing) => thing.total();\n"})
    shop.edit("rename Cart.total to net").expect({"a.js": classes.replace("total", "net", 1)})
    assert "line 1" in shop.doubts["b.js"]


def test_an_untyped_parameter_is_known_by_its_other_members(project):
    classes = "export class Cart {\n  push() {}\n  checkOut() {}\n}\n"
    user = "export function pay(cart) { cart.push(); cart.checkOut(); [].push(1); }\n"
    shop = project({"a.js": classes, "b.js": user}).edit("rename Cart.push to put")
    assert shop["b.js"] == user.replace("cart.push", "cart.put")


@pytest.mark.parametrize("line", ["rename Big.total to add", "rename Cart.toString to show"])
def test_an_inherited_name_and_one_that_the_language_calls_are_refused(project, line):
    text = "class Cart {\n  add() {}\n  toString() {}\n}\nclass Big extends Cart {\n  total() {}\n}\n"
    with pytest.raises(OperationError):
        project({"a.js": text}).edit(line)


def test_functions_that_stand_in_for_each_other_end_the_inference(project):
    text = "class Cart {\n  total() {}\n}\nlet pay;\npay = (cart) => cart.total();\npay = (other) => other.total();\n"
    assert project({"a.js": text}).edit("rename Cart.total to net")["a.js"] == text.replace("total", "net")
