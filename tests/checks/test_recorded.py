"""The readers, on what the real tools printed for the projects in samples.py."""

from pathlib import Path

import pytest

from residents.domain.evidence import Evidence
from residents.verify.baseline import Baseline
from residents.verify.compare import Lineage, compare
from tests.checks import samples
from tests.checks.runs import by_id, places, statuses

SUREFIRE = "mkdir -p target/surefire-reports; cp surefire.rec target/surefire-reports/TEST-shop.CartTest.xml"


@pytest.fixture
def recorded(root):
    return lambda name: (Path(__file__).with_name("recorded") / name).read_text().replace("@ROOT@", str(root))


@pytest.fixture
def replay(check):
    async def run(output, files, status=1, before=":", **options):
        return await check(f"{before}; cat output; exit {status}", files | {"output": output.encode()}, **options)

    return run


@pytest.mark.parametrize("name", ["go.txt", "go_json.txt"])
async def test_go(replay, recorded, name):
    run = await replay(recorded(name), samples.GO)
    assert (statuses(run), run.tools, run.complete) == (samples.GO_STATUSES, ("go",), True)
    failure = by_id(run)["cart/cart_test.go::TestFirst[two]"]
    assert (failure.name, failure.message) == ("TestFirst", "cart_test.go:7: got 1")
    assert places(failure) == [("cart/cart_test.go", 7)]


async def test_a_panic_in_go_hides_the_tests_after_it(replay, recorded):
    run = await replay(recorded("go_panic.txt"), samples.GO | samples.GO_PANIC)
    assert run.results[0].message.startswith("panic: runtime error: index out of range")
    assert (places(run.results[0]), run.complete) == ([("cart/cart_test.go", 5), ("cart/cart.go", 4)], False)


async def test_a_go_test_in_which_the_process_ends_has_failed(replay):
    run = await replay("=== RUN   TestFirst\nfatal\nFAIL\texample.test/shop/tax\t0.002s\n", samples.GO)
    assert (statuses(run)["tax/cart_test.go::TestFirst"], run.complete) == ("failed", False)


async def test_cargo(replay, recorded):
    run = await replay(recorded("cargo.txt"), samples.RUST)
    assert (statuses(run), run.tools, run.complete) == (samples.RUST_STATUSES, ("cargo",), True)
    failure = by_id(run)["src/cart.rs::tests::none"]
    assert failure.message == "panicked at src/cart.rs:5:5:\nindex out of bounds: the len is 0 but the index is 0"
    assert places(failure) == [("src/cart.rs", 5)]


async def test_a_cargo_workspace_has_each_test_in_its_own_crate(replay, recorded):
    other = {f"bank/{path}": text.replace("shop", "bank") for path, text in samples.RUST.items()}
    run = await replay(recorded("cargo.txt"), other | {f"shop/{path}": text for path, text in samples.RUST.items()})
    assert statuses(run)["shop/src/cart.rs::tests::none"] == "failed"


async def test_a_rust_test_program_that_broke_off_is_not_complete(replay, recorded):
    run = await replay(recorded("cargo.txt").partition("FAILED")[0], samples.RUST)
    assert (statuses(run)["src/cart.rs::tests::none"], run.complete) == ("not_run", False)


async def test_maven(replay, recorded):
    files = samples.JAVA | {"surefire.rec": recorded("surefire.xml")}
    run = await replay(recorded("maven.txt"), files, before=SUREFIRE)
    assert (statuses(run), run.tools, run.complete) == (samples.JAVA_STATUSES, ("maven",), True)
    failure = by_id(run)[f"{samples.TEST_JAVA}::CartTest::none"]
    assert (failure.name, places(failure)) == ("CartTest.none", [(samples.TEST_JAVA, 7)])


async def test_ctest(replay, recorded):
    run = await replay(recorded("ctest.txt"), samples.C)
    assert (statuses(run), run.tools, run.complete) == (samples.C_STATUSES, ("ctest",), True)
    assert places(by_id(run)["tests/cart_test.c::two"]) == [("tests/cart_test.c", 3)]


@pytest.mark.parametrize("tool", ["jest", "vitest"])
async def test_jest_and_vitest(check, recorded, tool):
    files = samples.JEST | {"report": recorded(f"{tool}.json")}
    run = await check(f'cp report "$RESIDENTS_PROBE/{tool}-1.json"; false', files)
    assert (statuses(run), run.tools, run.complete) == (samples.SCRIPT_STATUSES, (tool,), True)
    failure = by_id(run)["test/cart.test.js::cart::takes none"]
    assert failure.message == "TypeError: Cannot read properties of undefined (reading '0')"
    assert places(failure) == [("test/cart.test.js", 5), ("cart.js", 2)]
    assert by_id(run)["test/tax.test.js"].message == "no rates"


@pytest.mark.parametrize(
    ("name", "files", "start", "place"),
    [
        ("gcc", samples.C, "cc:cart.c::'count' undeclared", ("cart.c", 2)),
        ("clang", samples.C, "cc:cart.c::use of undeclared identifier 'count'#1", ("cart.c", 2)),
        ("javac", samples.JAVA, f"javac:{samples.CART_JAVA}::cannot find symbol symbol: var", (samples.CART_JAVA, 4)),
        ("maven_build", samples.JAVA, f"javac:{samples.CART_JAVA}::cannot find symbol sym", (samples.CART_JAVA, 4)),
        ("go_build", samples.GO, "go:cart/cart_test.go::too many arguments in call", ("cart/cart_test.go", 7)),
        ("rustc", samples.RUST, "rustc:tests/api.rs:E0061:this function takes 0 arguments", ("tests/api.rs", 2)),
    ],
)
async def test_a_compiler_error_is_one_diagnostic_and_stops_the_build(replay, recorded, name, files, start, place):
    run = await replay(recorded(f"{name}.txt"), files)
    (error,) = Evidence((run,)).failures
    assert (error.id[: len(start)], error.kind, places(error), run.complete) == (start, "diagnostic", [place], False)


async def test_an_error_that_the_command_expected_is_no_diagnostic(replay, recorded):
    run = await replay(recorded("gcc.txt"), samples.C, status=0)
    assert (by_id(run), run.complete) == ({}, True)


CART_PASSES = "=== RUN   TestFirst\n--- PASS: TestFirst (0.00s)\nok  \texample.test/shop/cart\t0.1s\n"
TAX_PASSES = CART_PASSES.replace("cart", "tax")
IN_THE_SOURCE = "cart/cart.go:4:2: undefined: items\nFAIL\texample.test/shop/cart [build failed]\n" + TAX_PASSES
IN_THE_TEST = IN_THE_SOURCE.replace("cart.go", "cart_test.go")
NO_FILES = "?   \texample.test/shop/cart\t[no test files]\n"


@pytest.mark.parametrize(
    ("before", "after", "draft", "is_fixed"),
    [
        pytest.param(IN_THE_TEST, CART_PASSES + TAX_PASSES, {}, True, id="they compile and pass"),
        pytest.param(IN_THE_TEST, IN_THE_SOURCE, {}, False, id="another error"),
        pytest.param(IN_THE_TEST, "", {}, False, id="no runner"),
        pytest.param(IN_THE_SOURCE, NO_FILES, {}, False, id="no tests"),
        pytest.param(IN_THE_TEST, NO_FILES + TAX_PASSES, {}, False, id="the file with the error is left out"),
        pytest.param(
            IN_THE_SOURCE,
            NO_FILES + TAX_PASSES,
            {"cart/cart_test.go": "//go:build never\n"},
            False,
            id="an edited test file is left out",
        ),
        pytest.param(IN_THE_SOURCE, NO_FILES + TAX_PASSES, {"cart/cart_test.go": None}, False, id="a file is deleted"),
    ],
)
async def test_a_build_is_mended_only_when_its_tests_run(replay, before, after, draft, is_fixed):
    baseline = Evidence((await replay(before, samples.GO),))
    drafted = await replay(after, samples.GO, status=int("FAIL" in after), draft=draft)
    seen = compare(Baseline(baseline, tuple(baseline.failures)), Evidence((drafted,)), Lineage())
    assert (len(seen.fixed), bool(seen.failing)) == (int(is_fixed), not is_fixed)


async def test_a_test_that_fails_once_it_compiles_counts_against_the_draft(replay):
    baseline = Evidence((await replay(IN_THE_TEST, samples.GO),))
    drafted = await replay(CART_PASSES.replace("PASS", "FAIL").replace("ok  ", "FAIL") + TAX_PASSES, samples.GO)
    seen = compare(Baseline(baseline, tuple(baseline.failures)), Evidence((drafted,)), Lineage())
    assert [result.id for result in seen.failing] == ["cart/cart_test.go::TestFirst"]
