import pytest

from tests.checks.runs import QUICK_START, by_id, places, statuses
from tests.support.projects import contents

REPORT = """<testsuites><testsuite name="all">
<testcase classname="shop.CartTest$Empty" name="total()"/>
<testcase classname="shop.CartTest" name="rates(int)[2]"><failure message="expected 3">
  at shop.Cart.total(Cart.java:3)
  at shop.CartTest.rates(CartTest.java:1)</failure></testcase>
<testcase classname="Cart" file="./spec/cart_spec.rb" name="is empty"><skipped/></testcase>
<testcase name="smoke"/>
</testsuite></testsuites>"""
PROJECT = {"report.txt": REPORT, "t/shop/CartTest.java": "", "shop/Cart.java": "", "spec/cart_spec.rb": ""}
STATUSES = {
    "t/shop/CartTest.java::CartTest::Empty::total": "passed",
    "t/shop/CartTest.java::CartTest::rates[2]": "failed",
    "spec/cart_spec.rb::Cart::is empty": "skipped",
    "all::smoke": "passed",
}


async def test_any_junit_report_is_read_and_the_exit_status_is_kept(check, root):
    run = await check("mkdir 'my out' && cd 'my out' && cp ../report.txt r.xml && exit 7", PROJECT)
    assert (statuses(run), run.tools, run.exit_code) == (STATUSES, ("junit",), 7)
    assert places(run.results[1]) == [("t/shop/CartTest.java", 1), ("shop/Cart.java", 3)]
    assert sorted(contents(root)) == sorted(PROJECT)


@pytest.mark.parametrize(
    ("command", "status"),
    [("exec sh -c 'exit 3'", 3), ("set -e; false; true", 1), ("true # a remark", 0), ("true &", 0), ("(exit 4)", 4)],
)
async def test_the_trailer_changes_no_command(check, command, status):
    run = await check(command)
    assert (run.exit_code, run.output) == (status, "")


async def test_a_report_that_the_command_did_not_write_is_not_read(check):
    files = PROJECT | {"old.xml": REPORT, "resources/input.xml": REPORT}
    run = await check("mkdir out; cp resources/input.xml out", files, draft={"new.xml": REPORT})
    assert (by_id(run), run.tools) == ({}, ())


async def test_half_a_report_is_not_complete(check):
    run = await check("head -c 90 report.txt > r.xml", PROJECT)
    assert (by_id(run), run.complete) == ({}, False)


async def test_a_report_adds_only_what_no_reader_saw(check):
    files = PROJECT | QUICK_START | {"test_a.py": "def test_a(): pass\n"}
    run = await check("python -m pytest --junitxml=own.xml; cp report.txt r.xml", files)
    assert statuses(run) == STATUSES | {"test_a.py::test_a": "passed"}


async def test_pytest_in_a_cleared_environment_is_read_from_its_own_report(check):
    files = QUICK_START | {"tests/test_a.py": "class TestA:\n    def test_a(self): assert 0\n"}
    run = await check('env -i PATH="$PATH" python -m pytest --junitxml=own.xml', files)
    assert (statuses(run), run.tools) == ({"tests/test_a.py::TestA::test_a": "failed"}, ("junit",))


async def test_tap_is_read_from_the_output(check):
    said = "TAP version 13\n# cart\nok 1 adds\nnot ok 2 adds\n  ---\n    actual: 3\n  ...\nok 3 later # SKIP\n\n1..3\n"
    run = await check("cat said.txt; false", {"said.txt": said})
    assert statuses(run) == {"tap::cart::adds": "passed", "tap::cart::adds[2]": "failed", "tap::cart::later": "skipped"}
    assert run.complete and "actual: 3" in run.results[1].message
