"""Detection, the sandbox and the readers together, with the real tools."""

import pytest

from residents.checks.detect import detect_checks
from residents.checks.faults import setup_fault
from residents.domain.errors import SetupError
from residents.domain.evidence import Evidence
from residents.sandbox.command import Grants
from residents.sandbox.kinds import KINDS
from residents.workspace.tree import Tree
from tests.checks import samples
from tests.checks.runs import by_id, places, statuses
from tests.checks.toolchains import CARGO_TOML, go_cache, link_node_modules, maven_project, needs
from tests.support.projects import write

pytestmark = pytest.mark.full


@pytest.fixture
def detected(root, check):
    async def run(files, **options):
        (command,) = detect_checks(Tree(write(root, files)))
        return await check(command, **options)

    return run


def errors(run):
    assert not run.complete, run.output
    return [(result.kind, *places(result)) for result in Evidence((run,)).failures]


def fault(run, root):
    return str(setup_fault(run, Tree(root)))


@needs("go", "make")
async def test_go(detected, check, root, monkeypatch):
    options = {"grants": Grants(write=(go_cache(monkeypatch),), variables=("GOCACHE",)), "timeout": 400}
    run = await detected(samples.GO, **options)
    assert (statuses(run), run.exit_code) == (samples.GO_STATUSES, 1), run.output
    makefile = {"Makefile": b"test:\n\tgo vet ./... && go build ./... && cd cart && go test -json | tail -n 1\n"}
    run = await check("make test", makefile, only=["cart/cart_test.go::TestLater"], **options)
    assert (statuses(run), run.exit_code) == ({"cart/cart_test.go::TestLater": "skipped"}, 0), run.output
    assert errors(await detected({}, draft=samples.GO_BROKEN, **options)) == [("diagnostic", ("cart/cart_test.go", 7))]
    absent = {"a.go": 'package a\n\nimport _ "example.test/absent"\n'}
    absent["go.mod"] = samples.GO["go.mod"] + "require example.test/absent v1.0.0\n"
    assert "run `go mod download`" in fault(await check("GOPROXY=off go test -mod=mod", absent, **options), root)


@needs("cargo")
async def test_cargo(detected, check, root):
    run = await detected(samples.RUST)
    assert (statuses(run), run.exit_code) == (samples.RUST_STATUSES, 101), run.output
    run = await check("sh test.sh", {"test.sh": "cargo test -q --no-fail-fast -- --nocapture --test-threads=1\n"})
    assert statuses(run) == samples.RUST_STATUSES, run.output
    assert errors(await detected({}, draft=samples.RUST_BROKEN)) == [("diagnostic", ("tests/api.rs", 2))]
    absent = {"Cargo.toml": samples.RUST["Cargo.toml"] + '[dependencies]\nabsent-from-here = "1"\n'}
    assert "run `cargo fetch`" in fault(await check("cargo test --offline", absent), root)


@needs("mvn")
async def test_maven(detected, root):
    run = await detected(samples.JAVA | maven_project())
    assert (statuses(run), run.exit_code, run.complete) == (samples.JAVA_STATUSES, 1, True), run.output
    assert errors(await detected({}, draft=samples.JAVA_BROKEN)) == [("diagnostic", (samples.CART_JAVA, 4))]
    absent = {"pom.xml": maven_project()["pom.xml"].replace("4.x", "0.absent")}
    assert "run `mvn test`" in fault(await detected(absent), root)


@needs("cmake", "cc")
async def test_ctest(detected, root):
    run = await detected(samples.C)
    assert (statuses(run), run.complete) == (samples.C_STATUSES, True), run.output
    none = await detected({}, draft={"CMakeLists.txt": "project(shop NONE)\nenable_testing()\n"})
    assert (none.complete, "found no tests" in fault(none, root)) == (False, True)


@pytest.mark.parametrize(
    ("command", "place"),
    [
        pytest.param("gcc -c cart.c", ("cart.c", 2), marks=needs("gcc")),
        pytest.param("clang -c cart.c", ("cart.c", 2), marks=needs("clang")),
        pytest.param("cd src/main/java && javac shop/*.java", (samples.CART_JAVA, 4), marks=needs("javac")),
    ],
)
async def test_compilers(check, command, place):
    assert errors(await check(command, samples.C_BROKEN | samples.JAVA_BROKEN)) == [("diagnostic", place)]


@needs("npm", "tsc", "jest", "vitest")
@pytest.mark.parametrize(("files", "tool"), [(samples.JEST, "jest"), (samples.VITEST, "vitest")])
async def test_jest_and_vitest(detected, root, files, tool):
    write(root, files)
    link_node_modules(root)
    run = await detected({})
    assert (statuses(run), run.tools, run.exit_code) == (samples.SCRIPT_STATUSES, (tool,), 1), run.output


@needs("npm")
async def test_packages_that_are_not_installed(detected, root):
    package = '{"scripts": {"test": "node --test"}, "dependencies": {"left-pad": "1"}}'
    run = await detected({"package.json": package, "a.test.js": 'require("left-pad");\n'})
    assert "Run `npm install`" in fault(run, root)
    assert "Run `npm install`" in fault(await detected(samples.VITEST), root)


@needs("npm")
@pytest.mark.parametrize("command", ["npm test", "NODE_OPTIONS= node --test --test-reporter=dot"])
async def test_node_test(check, command):
    run = await check(command, samples.NODE)
    assert (statuses(run), run.tools, run.complete) == (samples.SCRIPT_STATUSES, ("node:test",), True), run.output
    assert places(by_id(run)["test/cart.test.js::cart::takes none"]) == [("test/cart.test.js", 5), ("cart.js", 2)]
    assert by_id(run)["test/tax.test.js"].message == "Error: no rates"


@needs("node", "cargo")
@pytest.mark.parametrize("kind", KINDS)
async def test_the_probe_the_shims_and_the_trailer_work_in_every_kind_of_sandbox(check, kind):
    files = (
        samples.NODE | CARGO_TOML | {"src/lib.rs": "#[test]\nfn a() {}\n", ".gitignore": "target\nCargo.lock\nr.xml\n"}
    )
    report = 'echo \'<testsuite name="s"><testcase name="t"/></testsuite>\' > r.xml'
    try:
        run = await check(f"node --test; cargo test -q --lib; {report}", files, kind=kind)
    except SetupError as error:
        pytest.skip(error.cause)
    assert statuses(run) == samples.SCRIPT_STATUSES | {"src/lib.rs::a": "passed", "s::t": "passed"}, run.output


NODE_TEST = 'const { before, describe, test } = require("node:test");\n'


@needs("node")
@pytest.mark.parametrize(
    ("source", "expected", "complete"),
    [
        ('describe("a", () => { throw new Error("no"); });', {"a.test.js": "failed"}, True),
        ('test("a", () => { throw "text"; });', {"a.test.js::a": "failed"}, True),
        ('test("a", () => process.exit(0));', {}, False),
        ('test("a", async () => { await null; process.kill(process.pid, 9); });', {}, False),
        (
            'test("a", () => { require("child_process").spawnSync("node", ["inner.js"]); });',
            {"a.test.js::a": "passed"},
            True,
        ),
    ],
)
async def test_odd_node_tests(check, source, expected, complete):
    run = await check("node --test", {"a.test.js": NODE_TEST + source, "inner.js": NODE_TEST + 'test("b", () => no);'})
    assert (statuses(run), run.complete) == (expected, complete), run.output


@pytest.mark.parametrize("folder", ["", "web/"])
async def test_django(detected, folder):
    pytest.importorskip("django")
    manage = """
        import os
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line()
        """
    files = {
        "manage.py": manage,
        "settings.py": "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
        "shop/__init__.py": "",
        "shop/tests.py": "from django.test import TestCase\nclass T(TestCase):\n    def test_a(self): self.fail()\n",
    }
    run = await detected({folder + path: text for path, text in files.items()})
    assert statuses(run) == {f"{folder}shop/tests.py::T::test_a": "failed"}, run.output


AS_MOCHA_3 = """const runnable = require("mocha").Runnable.prototype;
delete runnable.titlePath;
runnable.fullTitle = function () { return this.title; };"""


@needs("mocha", "tsc")
@pytest.mark.parametrize("aging", ["", AS_MOCHA_3], ids=["current", "old"])
async def test_mocha(detected, root, aging):
    link_node_modules(root)
    cases = 'it("adds", () => {}); it("taxes", () => require("assert").equal(1, 2)); it("later");'
    tests = f'{aging} describe("cart", () => {{ {cases} }});'
    run = await detected({"package.json": '{"scripts": {"test": "mocha -R dot"}}', "test/cart.js": tests})
    found = {name.removeprefix("test/cart.js::cart::"): status for name, status in statuses(run).items()}
    assert (found, run.complete) == ({"adds": "passed", "taxes": "failed", "later": "skipped"}, True), run.output


@needs("rspec")
async def test_rspec(detected):
    spec = 'describe "Cart" do\n  it("adds") { expect(1).to eq 1 }\n  it("taxes") { expect(1).to eq 2 }\nend\n'
    run = await detected({"spec/cart_spec.rb": spec})
    assert statuses(run) == {"spec/cart_spec.rb::Cart adds": "passed", "spec/cart_spec.rb::Cart taxes": "failed"}
    assert places(run.results[1]) == [("spec/cart_spec.rb", 3)]


@needs("phpunit")
async def test_phpunit(detected):
    settings = (
        '<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>'
    )
    test = (
        "<?php class CartTest extends PHPUnit\\Framework\\TestCase { function testTax() { $this->assertSame(1, 2); } }"
    )
    run = await detected({"phpunit.xml": settings, "tests/CartTest.php": test})
    assert statuses(run) == {"tests/CartTest.php::CartTest::testTax": "failed"}, run.output
