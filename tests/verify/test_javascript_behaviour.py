"""Old against new JavaScript and TypeScript, on what a real test run recorded."""

import socket

import pytest

from residents.checks.runner import Checker
from residents.domain.evidence import Watch
from residents.sandbox.sandbox import open_sandbox
from residents.verify.behaviour.compare import BehaviourComparer
from residents.verify.changes import source_changes
from residents.workspace.draft import Draft
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree
from tests.checks.toolchains import link_node_modules, needs
from tests.support.projects import draft_of, write

pytestmark = [pytest.mark.full, needs("node")]

# By name: the old code, an honest refactoring, a faulty one, and what a test calls.
FUNCTIONS = {
    "total": (
        "(items) { let sum = 0; for (const item of items) sum += item.price * item.count; return sum; }",
        "(items) { return items.reduceRight((sum, { price, count }) => sum + price * count, 0); }",
        "(items) { return Math.round(items.reduce((sum, item) => sum + item.price * item.count, 0)); }",
        "([{ price: 2, count: 3 }, { price: 5, count: 1 }])",
    ),
    "shipping": (
        "(sum) { if (sum >= 50) return 0; return 5; }",
        "(sum) { return sum >= 50 ? 0 : 5; }",
        "(sum) { return sum > 50 ? 0 : 5; }",
        "(20)",
    ),
    "page": (
        "(options) { const size = options.size ?? 10; return { size, first: 1 }; }",
        "(options) { return { first: 1, size: options.size == null ? 10 : options.size }; }",
        "(options) { return { size: options.size || 10, first: 1 }; }",
        "({})",
    ),
    "ranked": (
        "(scores) { const copy = scores.slice(); copy.sort((a, b) => b - a); return copy; }",
        "(scores) { return [...scores].sort((a, b) => b - a); }",
        "(scores) { return scores.sort((a, b) => b - a); }",
        "([3, 2, 1])",
    ),
    "slug": (
        '(title) { const plain = title.trim(); return plain.toLowerCase().split(" ").join("-"); }',
        '(title) { return title.trim().toLowerCase().replaceAll(" ", "-"); }',
        '(title) { return title.trim().toLowerCase().replace(" ", "-"); }',
        '("Big news")',
    ),
    "untested": (
        '(age, name) { if (age < 18) throw new RangeError("young"); return name.trim(); }',
        '(age, name) { if (age >= 18) return name.trim(); throw new RangeError("too young"); }',
        '(age, name) { if (age <= 18) throw new RangeError("young"); return name.trim(); }',
        "",
    ),
    "count": (
        "(n) { let steps = 0; while (n > 0) { n--; steps++; } return steps; }",
        "(n) { let steps = 0; for (; n > 0; n--) steps++; return steps; }",
        "(n) { let steps = 0; while (n !== 0) { n--; steps++; } return steps; }",
        "(3)",
    ),
}


@pytest.fixture
def compare(tmp_path):
    async def run(files, changed, command="node --test", kind="auto"):
        root, state = write(tmp_path / "project", files), tmp_path / "state"
        (state / "scratch").mkdir(parents=True, exist_ok=True)
        tree, draft = Tree(root), draft_of(root, changed)
        journal = Journal(root, state / "journal")
        sandbox = await open_sandbox(tree, journal, state, state / "scratch", kind=kind, notify=print)
        found = source_changes(tree, Draft(), draft).definitions
        functions = [function for function in found if function.old and function.new and function.kind == "function"]
        watch = Watch(functions=frozenset(function.new for function in functions))
        evidence = await Checker(sandbox, tree, [command], 200).run(draft, watch=watch)
        assert evidence.runs[0].exit_code == 0, evidence.runs[0].output
        return await BehaviourComparer(sandbox, tree, 30).compare(functions, Draft(), draft, evidence.observed)

    return run


def sure(behaviour):
    return {difference.place.partition("::")[2] for difference in behaviour.differences if difference.is_sure}


def module(version, ending):
    return "".join(f"function {name}{forms[version]}\n" for name, forms in FUNCTIONS.items()) + ending


@pytest.mark.parametrize("suffix", ["js", "mjs"])
async def test_honest_refactorings_pass_and_faults_show(compare, suffix):
    called = {name: forms[3] for name, forms in FUNCTIONS.items() if forms[3]}
    names, path = f"{{ {', '.join(called)} }}", f"shop.{suffix}"
    ending = f"module.exports = {names};" if suffix == "js" else f"export {names};"
    test = f'import("./{path}").then((shop) => {{ {"".join(f"shop.{name}{call};" for name, call in called.items())} }})'
    files = {path: module(0, ending), "a.test.js": test}
    honest = await compare(files, {path: module(1, ending)})
    assert (sure(honest), honest.skipped, len(honest.compared)) == (set(), {}, len(FUNCTIONS)), honest
    assert sure(await compare(files, {path: module(2, ending)})) == set(FUNCTIONS)


CART = """
class Cart {
  FIELD = [];
  constructor(limit) {
    this.limit = limit;
  }
  add(price) {
    if (this.FIELD.length >= this.limit) throw new Error("full");
    this.FIELD.push(price);
  }
  total() {
    return this.FIELD.reduce((sum, price) => sum + price, 0);
  }
}
module.exports = Cart;
"""


@pytest.mark.parametrize(("old", "new"), [("prices", "_amounts"), ("#prices", "#amounts"), ("prices", "prices")])
async def test_methods(compare, old, new):
    test = 'const cart = new (require("./cart"))(3); cart.add(2); cart.add(5); cart.total();'
    files = {"cart.js": CART.replace("FIELD", old), "a.test.js": test}
    renamed = CART.replace("FIELD", new).replace("sum + price", "price + sum")
    honest = await compare(files, {"cart.js": renamed})
    assert (sure(honest), honest.skipped) == (set(), {}), honest
    assert "Cart.add" in sure(await compare(files, {"cart.js": renamed.replace(">=", ">")}))


@needs("tsc", "vitest")
async def test_typescript_by_its_types(compare, tmp_path):
    link_node_modules(write(tmp_path / "project", {}))
    source = """
        import { double } from "./double";
        interface Order { weight: number; speed: "slow" | "fast"; discount?: number }
        export const fee = async (order: Order): Promise<number> =>
          (order.speed === "fast" ? double(order.weight) : order.weight) - (order.discount ?? 1);
        """
    files = {"fee.ts": source, "double.ts": "export const double = (n: number) => 2 * n;"}
    honest = await compare(files, {"fee.ts": source.replace('=== "fast"', '!== "slow"')}, "true")
    assert (sure(honest), list(honest.compared)) == (set(), ["fee.ts::fee"]), honest
    assert sure(await compare(files, {"fee.ts": source.replace("??", "||")}, "true")) == {"fee"}


async def test_what_cannot_be_compared_does_no_harm_and_spares_the_rest(compare, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        bodies = {
            "save": 'require("fs").writeFileSync("saved", "1")',
            "start": 'require("child_process").execSync("touch saved")',
            "connect": f'require("net").connect({server.getsockname()[1]}, "127.0.0.1")',
            "roll": "Math.random()",
            "next": "++calls",
            "spin": "(async () => { for (;;) await 0; })()",
            "adder": "(n) => n",
            "leave": "process.exit(3)",
            "plain": "2",
        }
        source = "let calls = 0;\n" + "".join(
            f"function {name}() {{ return {body}; }}\n" for name, body in bodies.items()
        )
        found = await compare({"a.js": source}, {"a.js": source.replace("return", "return 0,")}, "true", "none")
    assert (set(found.compared), found.differences) == ({"a.js::leave", "a.js::plain"}, ()), found
    reasons = [found.skipped[f"a.js::{name}"] for name in ("save", "start", "connect")]
    assert reasons == ["it writes files", "it starts a process", "it uses the network"]
    assert not (tmp_path / "project/saved").exists()


async def test_a_method_is_not_blamed_for_a_change_in_another(compare):
    source = CART.replace("FIELD", "#prices")
    test = 'const cart = new (require("./cart"))(3); cart.add(2); cart.total();'
    changed = source.replace("sum + price", "sum + 2 * price").replace('"full"', '"no room"')
    found = await compare({"cart.js": source, "a.test.js": test}, {"cart.js": changed})
    assert ("Cart.add" in sure(found), "cart.js::Cart.add" in found.compared) == (False, True), found
    shown = {difference.after for difference in found.differences if difference.place.endswith("add")}
    assert shown == {"raises Error: no room"}
