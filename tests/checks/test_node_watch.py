"""Which lines of JavaScript and TypeScript ran, under the real runners."""

import json
import subprocess

import pytest

from residents.checks.javascript_counters import with_counters
from residents.checks.runner import Checker
from residents.domain.evidence import Watch
from residents.sandbox.sandbox import open_sandbox
from residents.workspace.draft import Draft
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree
from tests.checks import samples
from tests.checks.runs import statuses
from tests.checks.toolchains import link_node_modules, needs
from tests.support.projects import write

PRICE = """\
// Prices.
function total(items, rate) {
  if (!items) throw new Error("none");
  if (rate > 1) {
    return [
      0,
    ];
  }
  return items.length *
    rate;
}
const unused = ({ a, b: c = 1 }, ...rest) => a + c;
"""
RAN, MISSED = {2, 4, 9, 10, 13}, {3, 5, 6, 12}
CALL = 'it("totals", () => { if (total([5, 7], 1) !== 2) throw new Error("wrong"); });'
REQUIRE, IMPORT = 'const { total } = require("./price");', 'import { total } from "./price.mjs";'
COMMONJS = {"price.js": PRICE + "module.exports = { total };\n", "package.json": "{}"}
MODULE = {"price.mjs": PRICE + "export { total };\n"}
NODE_TEST = COMMONJS | {"a.test.js": f'const {{ it }} = require("node:test"); {REQUIRE} {CALL}'}
VITEST = {
    "price.ts": PRICE.replace("(items, rate)", "(items: number[], rate: number)") + "export { total };\n",
    "a.test.ts": f'import {{ it }} from "vitest"; import {{ total }} from "./price"; {CALL}',
}


@pytest.fixture
def watch(root, tmp_path):
    async def run(command, files):
        tree, state = Tree(write(root, files)), tmp_path / "state"
        (state / "scratch").mkdir(parents=True, exist_ok=True)
        sandbox = await open_sandbox(tree, Journal(root, state / "journal"), state, state / "scratch", notify=print)
        paths = [path for path in files if path.startswith(("price.", "idle."))]
        watched = Watch(dict.fromkeys(paths, frozenset(range(1, 14))), frozenset(f"{path}::total" for path in paths))
        evidence = await Checker(sandbox, tree, [command], 200).run(Draft(), watch=watched)
        assert evidence.runs[0].exit_code == 0, evidence.runs[0].output
        return evidence.observed

    return run


def assert_watched(observed):
    assert ([*observed.ran.values()], [*observed.missed.values()]) == ([RAN], [MISSED])
    records = [json.loads(line) for data in observed.recordings.values() for line in data.splitlines()]
    (call,) = (record["call"] for record in records if "call" in record)
    _, items, rate = call["items"]
    assert (items["items"], rate) == ([5, 7], 1)


@needs("node")
async def test_lines_and_arguments_under_node_test(watch):
    assert_watched(await watch("node --test", NODE_TEST))


@pytest.mark.full
@needs("node")
@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("node --test", MODULE | {"a.test.mjs": f'import {{ it }} from "node:test"; {IMPORT} {CALL}'}),
        ("node run.js", COMMONJS | {"run.js": f"{REQUIRE} total([5, 7], 1);"}),
        (
            "node --test",
            NODE_TEST | {"price.js": b"\xef\xbb\xbf" + COMMONJS["price.js"].replace("\n", "\r\n").encode()},
        ),
    ],
)
async def test_other_ways_to_load(watch, command, files):
    assert_watched(await watch(command, files))


@pytest.mark.full
@needs("tsc", "jest", "vitest")
@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("jest", COMMONJS | {"a.test.js": REQUIRE + CALL}),
        ("vitest run --pool=forks", VITEST),
        ("vitest run --pool=threads", VITEST),
    ],
)
async def test_jest_and_vitest(watch, root, command, files):
    link_node_modules(root)
    assert_watched(await watch(f"node_modules/.bin/{command}", files))


@pytest.mark.full
@needs("node")
async def test_a_file_that_is_never_loaded_is_missed_unless_it_may_have_run_in_another_form(watch):
    files = NODE_TEST | {"idle.js": "exports.a = 1;\n"}
    assert (await watch("node --test", files)).missed["idle.js"] == {1}
    reads = 'require("assert").equal(require("fs").readFileSync("idle.js", "utf8"), "exports.a = 1;\\n");'
    assert "idle.js" not in (await watch("node --test", files | {"b.test.js": reads})).missed
    built = {"b.test.js": 'require("./lib/all.js");', ".gitignore": "lib\n", "lib/all.js": "exports.a = 1;"}
    assert "idle.js" not in (await watch("node --test", files | built)).missed


@pytest.mark.full
@needs("node")
def test_counters_change_no_result():
    source = """'use strict'
class A { constructor(n) { this.n = n } }
class B extends A { constructor(n) { super(n) } twice = () => this.n * 2 }
function f(n) { 'use strict'
  let out = []
  outer: for (const a of [1, 2]) for (const b of [1, 2]) if (b > a) continue outer; else if (n) out.push(b); else break
  do n--; while (n > 0)
  ;[1].forEach(a => b => ({ a, b }))
  switch (n) { case 0: case 1: out.push(this); default: out.push("é") }
  return out
  function late() {}
}
console.log(JSON.stringify([f(2), new B(2).twice()]))
"""
    counted = with_counters("a.js", source, 0, range(1, 20), {"f", "B.constructor", "B.twice"})
    probe = "globalThis.__residents = () => () => {};"
    texts = (source, counted.text, counted.text.replace("\n", f";{probe}\n", 1))
    outputs = {subprocess.run(["node", "-e", text], capture_output=True, text=True).stdout for text in texts}
    assert (outputs, len(counted.places)) == ({'[[1,1,2,null,"é"],4]\n'}, 3)


@pytest.mark.full
@needs("npm", "tsc", "jest", "vitest")
@pytest.mark.parametrize(
    ("files", "command"),
    [(samples.NODE, "npm test"), (samples.JEST, "npm test"), (samples.VITEST, "node_modules/.bin/vitest run")],
)
async def test_only_the_files_concerned_are_run(check, root, files, command):
    link_node_modules(root)
    run = await check(command, files, only={"test/cart.test.js::cart::takes one"})
    assert {name.partition("::")[0] for name in statuses(run)} == {"test/cart.test.js"}, run.output
    assert run.complete
