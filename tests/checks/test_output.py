import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.checks.normalize import normalize
from tests.checks import samples
from tests.checks.runs import places
from tests.support.projects import write


async def test_an_unknown_command_is_judged_by_its_exit_status(check):
    files = {"main.py": "import lib\nlib.go()\n", "lib.py": "import json\ndef go():\n    json.loads('')\n"}
    run = await check("python main.py", files)
    (result,) = run.results
    assert (result.id, result.kind, result.status, run.tools) == ("$ python main.py", "exit", "failed", ())
    assert result.message.startswith("exit status 1: json.decoder.JSONDecodeError: Expecting value")
    assert places(result) == [("main.py", 2), ("lib.py", 3)]
    assert 'File "lib.py", line 3, in go' in result.trace


async def test_frames_are_only_files_of_the_repository(check):
    files = {"src/a.c": "", "env/lib/site-packages/b.py": "", ".env": ""}
    run = await check("echo a.c:7:1: error env/lib/site-packages/b.py:2 .env:1 absent.c:3 /usr/a.c:9; false", files)
    assert places(run.results[0]) == [("src/a.c", 7)]


async def test_a_flood_leaves_a_short_trace(check):
    run = await check("head -c 3000000 /dev/zero | tr '\\0' a; false")
    assert len(run.results[0].trace) < 2100


async def test_damaged_records_are_passed_over(check):
    run = await check('cd "$RESIDENTS_PROBE" && mkfifo pytest-a.jsonl && echo \'{"event": 1\' > pytest-b.jsonl')
    assert (len(run.results), run.exit_code, run.complete) == (1, 0, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/app/a.py and /app, not /apple or /x/app/b", "a.py and ., not /apple or /x/app/b"),
        ("<Cart at 0x7f3a12bc45d0> != 0xDEADBEEF", "<Cart at 0x...> != 0xDEADBEEF"),
        ("'/tmp/pytest-of-me/pytest-12/test_a0/x'", "'<tmp>/test_a0/x'"),
        ("===== 1 failed in 61.02s (0:01:01) =====", "=== 1 failed in ...s ==="),
        ("assert 1.5 == 2.25", "assert 1.5 == 2.25"),
    ],
)
def test_what_changes_between_runs_is_taken_out(text, expected):
    assert normalize(text, "/app") == expected


@given(st.integers(0x550000000000, 0x7FFFFFFFFFFF))
def test_no_address_survives(address):
    assert normalize(f"<function f at {address:#x}>", "/app") == "<function f at 0x...>"


async def test_a_program_outside_the_tree_runs_though_variables_are_set_before_it(check, tmp_path, monkeypatch):
    monkeypatch.setenv("GOFLAGS", "-mod=mod")
    program = write(tmp_path / "tools", {"judge": '#!/bin/sh\necho "$GOFLAGS"\n'}) / "judge"
    program.chmod(0o755)
    assert (await check(str(program))).output == "-test.v=true -count=1 -mod=mod\n"


@pytest.mark.parametrize(
    ("only", "flag"),
    [
        (["cart/cart_test.go"], "-run=^(TestFirst|TestLater)$"),
        (["cart/cart_test.go::TestFirst[two]"], "-run=^(TestFirst)$"),
        (["cart/cart_test.go", "test_a.py"], "-count=1"),
    ],
)
async def test_go_is_asked_only_for_the_wanted_tests(check, monkeypatch, only, flag):
    monkeypatch.delenv("GOFLAGS", raising=False)
    assert (await check('echo "$GOFLAGS"', samples.GO, only=only)).output.split()[-1] == flag


async def test_a_missing_tool_gets_no_stand_in(check, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (await check("command -v go cargo mvn node")).output == ""
