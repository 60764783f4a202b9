"""Outcomes, with the checks really running."""

import shutil

import pytest

import residents
from residents.verify import baseline_cache
from tests.support.projects import contents, write
from tests.support.scenario import (
    CALCULATOR,
    FIX_ADD,
    PYTEST,
    PYTHON,
    UNITTEST,
    block,
    do,
    fence,
    play,
    require,
    unit_tests,
)

VERIFIED, UNVERIFIED = "autonomous_verified_success", "unverified_success"
SOUND = {**CALCULATOR, "calc.py": CALCULATOR["calc.py"].replace("a - b", "a + b")}
TRIPLE = fence("def triple(n):\n    return n * 3")
OLD_FAILURE = {"test_weather.py": unit_tests("", sunshine="self.assertEqual('rain', 'sun')")}


def new_test(statement):
    return fence(unit_tests("import calc", new=statement))


def test_a_green_project_has_nothing_to_fix_and_calls_no_model(tmp_path):
    result, calls = play(write(tmp_path, SOUND), None, {})
    assert (result.outcome, result.applied, calls) == ("nothing_to_fix", False, [])


def test_pytest_is_detected_and_its_tests_are_the_evidence(tmp_path):
    write(
        tmp_path, {**CALCULATOR, "test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"}
    )
    result, _ = play(tmp_path, None, {"calc.py": FIX_ADD}, check=())
    assert (result.outcome, result.verdict.evidence) == (VERIFIED, ("test_calc.py::test_add",))
    assert sorted(contents(tmp_path)) == ["calc.py", "test_calc.py"]


@pytest.mark.parametrize(("check", "cause"), [((), "No tests were found"), ("no-such-runner", "no-such-runner")])
def test_a_set_up_fault_goes_to_the_user_and_not_to_a_model(tmp_path, check, cause):
    with pytest.raises(residents.ResidentsError, match=cause):
        play(write(tmp_path, {"calc.py": "A = 1\n"}), None, {"activation": pytest.fail}, check=check)


def test_a_runner_that_leaves_with_success_before_any_test_proves_nothing(tmp_path):
    write(tmp_path, {**SOUND, "test_calc.py": unit_tests("import os", leaves="os._exit(0)")})
    result, _ = play(tmp_path, "Rename add to plus", {"activation": do("rename calc.py::add to plus")})
    assert result.outcome == UNVERIFIED and "before any test had passed" in result.reason


def test_announcing_success_changes_nothing(tmp_path):
    result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": lambda _: "Fixed! All tests pass."})
    assert (result.outcome, result.changed, result.applied) == ("failed", (), False)


def test_mending_one_test_and_breaking_another_fails(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    result, _ = play(tmp_path, None, {"calc.py": FIX_ADD + block("n * 2", "n * 3")}, rounds=1)
    assert (result.outcome, contents(tmp_path)) == ("failed", before)
    assert [test.id for test in result.verdict.regressions] == ["test_calc.py::Tests::test_double"]


def test_a_runner_whose_status_is_thrown_away_is_still_read_test_by_test(tmp_path):
    replies = {"calc.py": block("a - b", "a * b")}
    result, _ = play(write(tmp_path, CALCULATOR), None, replies, check=f"{UNITTEST} || true", rounds=1)
    assert result.outcome == "failed"


def test_fix_cannot_touch_an_existing_test(tmp_path):
    replies = {"test_calc.py": block("add(2, 3), 5", "add(2, 3), -1")}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, files=["test_calc.py"], rounds=1)
    assert (result.outcome, result.changed) == ("failed", ())
    assert "read-only" in calls[1].prompt


@pytest.mark.parametrize(("allowed", "outcome"), [(False, UNVERIFIED), (True, VERIFIED)])
def test_a_changed_expectation_needs_permission_and_is_listed(tmp_path, allowed, outcome):
    replies = {"calc.py": block("n * 2", "n * 2 + 1"), "test_calc.py": block("double(4), 8", "double(4), 9")}
    result, _ = play(
        write(tmp_path, SOUND), "Make double odd", replies, files=list(replies), rounds=1, allow_test_changes=allowed
    )
    assert (result.outcome, result.applied) == (outcome, True)
    assert [finding.path for finding in result.verdict.findings] == ["test_calc.py"]


def test_an_old_failure_that_the_task_does_not_concern_counts_neither_way(tmp_path):
    replies = {"activation": require("calc.py::add"), "calc.py": FIX_ADD}
    result, _ = play(write(tmp_path, CALCULATOR | OLD_FAILURE), "add() subtracts", replies)
    assert (result.outcome, result.verdict.old_failures) == (VERIFIED, ("test_weather.py::Tests::test_sunshine",))


def test_a_test_file_that_never_loads_is_named_with_its_cause(tmp_path):
    replies = {"activation": require("calc.py::add"), "calc.py": FIX_ADD}
    result, _ = play(
        write(tmp_path, CALCULATOR | {"test_clock.py": "import frozen_clock\n"}), "add() subtracts", replies
    )
    assert any("No test in test_clock.py ran" in note and "frozen_clock" in note for note in result.verdict.notes)


def test_mending_an_unrelated_failure_is_no_evidence(tmp_path):
    replies = {"task": require("calc.py::double"), "calc.py": FIX_ADD}
    result, _ = play(write(tmp_path, CALCULATOR), "Let double take text", replies, files=["calc.py"])
    assert (result.outcome, result.applied) == (UNVERIFIED, True)


def test_a_test_file_that_could_not_be_imported_is_a_target(tmp_path):
    write(tmp_path, {**SOUND, "test_t.py": "from calc import triple\n\ndef test_t():\n    assert triple(2) == 6\n"})
    turns = [fence("def triple(n):\n    return n * 4"), TRIPLE]
    result, _ = play(tmp_path, "Add triple(n)", {"calc.py": turns}, check=PYTEST, files=["calc.py"])
    assert (result.outcome, result.rounds) == (VERIFIED, 2)


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("self.assertEqual(calc.triple(2), 6)", VERIFIED),
        ("self.assertTrue(calc.triple)", UNVERIFIED),
        ("calc.triple(2)", UNVERIFIED),
        ("self.assertEqual(calc.double(2), 4)", UNVERIFIED),
    ],
)
def test_a_new_test_is_evidence_only_if_it_needs_the_new_code_to_work(tmp_path, statement, outcome):
    replies = {"calc.py": TRIPLE, "test_new.py": new_test(statement)}
    result, _ = play(write(tmp_path, SOUND), "Add triple(n)", replies, files=list(replies))
    assert result.outcome == outcome


def test_a_new_test_that_still_fails_is_dropped_and_is_no_veto(tmp_path):
    wrong = "    def test_wrong(self):\n        self.assertEqual(add(1, 1), 3)\n\n    def test_double(self):"
    replies = {"calc.py": FIX_ADD, "test_calc.py": block("    def test_double(self):", wrong)}
    result, _ = play(write(tmp_path, CALCULATOR), "add() subtracts", replies, files=list(replies))
    assert (result.outcome, result.changed) == (VERIFIED, ("calc.py",))
    assert "test_wrong" in result.verdict.notes[-1]


def test_a_rename_is_verified_when_the_old_name_is_gone_and_tests_reach_the_new(tmp_path):
    result, calls = play(write(tmp_path, SOUND), "Rename double to twice", {})
    assert (result.outcome, result.rounds, calls) == (VERIFIED, 1, [])
    assert result.verdict.evidence == ("calc.py::double is now twice, and nothing uses the old name",)


@pytest.mark.parametrize(
    ("reading", "extra"),
    [
        (do("rename double to twice") + require("calc.py::twice", "It takes None."), {}),
        (do("rewrite `$A / 2` to `$A // 2`"), {"more.py": "def half(n):\n    return n / 2\n"}),
    ],
)
def test_a_rename_proves_no_more_than_was_done_and_run(tmp_path, reading, extra):
    result, _ = play(write(tmp_path, SOUND | extra), "Do as we agreed", {"activation": reading})
    assert (result.outcome, result.applied) == (UNVERIFIED, True)


def test_an_unknown_check_is_judged_by_its_exit_status_and_says_so(tmp_path):
    write(tmp_path, {"app.cfg": "mode = slow\n"})
    replies = {"app.cfg": block("slow", "fast")}
    result, _ = play(tmp_path, None, replies, check="grep -q fast app.cfg", files=["app.cfg"])
    assert result.outcome == VERIFIED
    assert "weaker" in result.verdict.notes[0]


def coin(tmp_path):
    """A statement that fails on every other run."""
    state = tmp_path / "state"
    state.mkdir()
    log = repr(str(state / "log"))
    return state, f"open({log}, 'a').write('x'); self.assertTrue(len(open({log}).read()) % 2 == PARITY)"


@pytest.mark.reruns
@pytest.mark.parametrize("parity", [0, 1])
def test_a_flaky_test_is_neither_evidence_nor_a_regression(tmp_path, parity):
    state, statement = coin(tmp_path)
    repo = write(tmp_path / "repo", {**SOUND, "test_coin.py": unit_tests(f"PARITY = {parity}", coin=statement)})
    replies = {"calc.py": block("n * 2", "2 * n")}
    result, _ = play(repo, "Make the tests pass", replies, files=["calc.py"], allow_write=state)
    assert (result.outcome, result.verdict.flaky) == (UNVERIFIED, ("test_coin.py::Tests::test_coin",))


def test_a_test_that_fails_only_after_another_is_a_regression_and_not_flaky(tmp_path):
    tests = unit_tests("import m", a="m.touch()", b="self.assertEqual(m.SEEN, [])")
    write(tmp_path, {"m.py": "SEEN = []\n\n\ndef touch():\n    pass\n", "test_m.py": tests})
    result, _ = play(tmp_path, "Tidy", {"m.py": block("pass", "SEEN.append(1)")}, files=["m.py"], rounds=1)
    assert (result.outcome, result.verdict.flaky) == ("failed", ())


def test_a_baseline_that_times_out_is_unknown(tmp_path):
    with pytest.raises(residents.ResidentsError, match="--timeout"):
        play(write(tmp_path, CALCULATOR), None, {}, check="sleep 60", timeout=0.5)


@pytest.mark.full
def test_a_test_that_hangs_on_its_own_is_a_target(tmp_path):
    write(tmp_path, {**SOUND, "calc.py": SOUND["calc.py"].replace("return n * 2", "while True:\n        pass")})
    replies = {"calc.py": fence("def double(n):\n    return n * 2")}
    result, _ = play(tmp_path, None, replies, files=["calc.py"], timeout=4)
    assert result.outcome == VERIFIED


def test_a_slow_baseline_is_run_once_for_one_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(baseline_cache, "WORTH_KEEPING_SECONDS", 0)
    repo, state = write(tmp_path / "repo", SOUND), write(tmp_path / "state", {"log": ""})
    for text in ("", "", "edited"):
        if text:
            (repo / "note.txt").write_text(text)
        play(repo, None, {}, check=f"printf x >> {state}/log", allow_write=state)
    assert (state / "log").read_text() == "xx"


@pytest.mark.full
@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (block("return str(n)", "return n"), VERIFIED),
        (block("return str(n)", "return str(n)  # type: ignore"), "unsafe_invalid"),
        (block("return str(n)", "return None"), "failed"),
        (block("def same(n: int) -> int:\n    return str(n)", ""), UNVERIFIED),
        ("<delete/>", UNVERIFIED),
        (block("return str(n)", "raise NotImplementedError"), UNVERIFIED),
    ],
)
def test_fix_with_mypy_is_judged_diagnostic_by_diagnostic(tmp_path, reply, outcome):
    write(tmp_path, {"m.py": "def same(n: int) -> int:\n    return str(n)\n", "other.py": "A = 1\n"})
    result, _ = play(tmp_path, None, {"m.py": reply}, check=f"{PYTHON} -m mypy .", rounds=1)
    assert result.outcome == outcome


def test_a_conftest_that_could_not_be_imported_is_a_target(tmp_path):
    write(tmp_path, {**SOUND, "conftest.py": "from calc import triple\n"})
    result, _ = play(tmp_path, None, {"calc.py": TRIPLE}, check=PYTEST)
    assert (result.outcome, result.verdict.passed) == (VERIFIED, 2)


def test_a_test_that_the_new_code_skips_is_no_pass(tmp_path):
    tests = unit_tests("from calc import add, triple", add="assert add(1, 2) == 3", triple="assert triple(1) == 3")
    skipping = fence("def triple(n):\n    import unittest\n\n    raise unittest.SkipTest")
    result, _ = play(write(tmp_path, {**SOUND, "test_calc.py": tests}), None, {"calc.py": skipping}, rounds=1)
    assert not result.outcome.is_applicable


def test_fix_that_also_deletes_an_untested_function_is_not_verified(tmp_path):
    write(tmp_path, {**CALCULATOR, "calc.py": "def negate(n):\n    return -n\n" + CALCULATOR["calc.py"]})
    result, _ = play(tmp_path, None, {"calc.py": FIX_ADD + block("def negate(n):\n    return -n", "")})
    assert (result.outcome, result.verdict.findings[0].rule) == (UNVERIFIED, "lost-code")


def test_a_runner_that_crashes_is_a_set_up_fault(tmp_path):
    with pytest.raises(residents.ResidentsError, match="crashed: KeyError"):
        play(write(tmp_path, CALCULATOR), None, {}, check="echo 'INTERNALERROR> KeyError: 1'; exit 3")


def test_a_misspelt_program_in_a_file_that_the_task_names_is_the_fault_to_mend(tmp_path):
    write(tmp_path, {"Makefile": "all:\n\ttuch stamp\n"})
    result, _ = play(tmp_path, "Fix the Makefile", {"Makefile": block("tuch", "touch")}, check="make")
    assert result.outcome == VERIFIED


@pytest.mark.parametrize(
    ("path", "reply", "outcome"),
    [
        ("test_cart.c", block("== 3", "== 2"), "failed"),
        ("Makefile", block("\tcc -o t", "\tcc -DNDEBUG -o t"), "unsafe_invalid"),
        ("cart.h", block("int pay", "#undef assert\n#define assert(x) 0\nint pay"), "unsafe_invalid"),
        ("cart.h", block("return 2", "return 1 + 2"), VERIFIED),
    ],
)
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c_assertions_cannot_be_changed_or_turned_off(tmp_path, path, reply, outcome):
    files = {
        "Makefile": "test:\n\tcc -o t test_cart.c && ./t\n",
        "cart.h": "int pay(void) { return 2; }\n",
        "test_cart.c": '#include <assert.h>\n#include "cart.h"\nint main(void) { assert(pay() == 3); }\n',
    }
    result, _ = play(write(tmp_path, files), None, {path: reply}, check="make test", files=[path], rounds=1)
    assert result.outcome == outcome
