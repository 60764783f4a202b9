import pytest

from tests.support.projects import write
from tests.support.scenario import fence, kind, play, prompts_to, require, unit_tests

FEES = {"fees.py": "def fee(days):\n    return days * 2\n\n\ndef cap(amount):\n    return min(amount, 9)\n"}
OLD = {"test_old.py": unit_tests("from fees import cap", cap="self.assertEqual((cap(3), cap(10)), (3, 9))")}


def written(statement):
    return fence(unit_tests("from fees import cap, fee", new=statement))


@pytest.mark.full
def test_weak_tests_are_told_the_faults_that_they_miss_and_count_once_they_catch_them(tmp_path):
    replies = {
        "task": kind("tests") + require("fees.py::fee"),
        "test_new.py": [written("fee(3)"), written("self.assertEqual(fee(3), 6)")],
    }
    result, calls = play(write(tmp_path, FEES), "Write tests for `fee`", replies, files=["test_new.py"], check=())
    assert "They pass with fees.py:2 made `return days + 2`" in prompts_to(calls, "test_new.py")[1]
    assert (result.outcome, result.rounds, result.changed) == ("autonomous_verified_success", 2, ("test_new.py",))
    assert "run 1 line that no test ran" in result.verdict.evidence[-1]


@pytest.mark.parametrize("statement", ["self.assertEqual((cap(2), cap(11)), (2, 9))", "self.assertTrue(fee)"])
def test_tests_that_add_nothing_are_not_verified(tmp_path, statement):
    replies = {"task": kind("tests") + require("fees.py"), "test_new.py": written(statement)}
    result, _ = play(write(tmp_path, FEES | OLD), "Add tests for fees.py", replies, files=["test_new.py"], rounds=1)
    assert (result.outcome, result.verdict.unmet[0].rule) == ("unverified_success", "weak-tests")


def test_seeded_faults_show_a_line_that_the_tests_run_and_do_not_check(tmp_path):
    code = "def fee(amount):\n    if amount > 50:\n        return 0\n    return amount"
    tests = unit_tests("from calc import fee", low="assert fee(3) == 3", high="assert fee(90) == 0")
    write(tmp_path, {"calc.py": "def fee(amount):\n    return amount\n", "test_calc.py": tests})
    result, _ = play(tmp_path, None, {"calc.py": fence(code)}, seed_faults=60)
    missed = [(found.path, found.line) for found in result.verdict.findings if found.rule == "weak-tests"]
    assert (result.outcome.is_verified, missed) == (True, [("calc.py", 2), ("", 0)])
