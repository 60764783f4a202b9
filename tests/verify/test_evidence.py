"""What is proven, and what is refused, by running tests and code in their old and new forms."""

import shutil
from collections import Counter

import pytest

import residents
from residents.app.history.history import History
from residents.app.project import Project
from residents.episode.events import Checked
from tests.support.projects import repository, write
from tests.support.scenario import PYTEST, UNITTEST, assign, block, command, do, fence, kind, play, require, unit_tests

VERIFIED, UNVERIFIED, UNSAFE = "autonomous_verified_success", "unverified_success", "unsafe_invalid"
SHOP = {
    "shop.py": (
        "def total(prices):\n    result = 0\n    for price in prices:\n        result += price\n    return result\n\n\n"
        "def greet(name):\n    return 'Hi ' + name\n\n\n"
        "def slug(text):\n    return text.lower()\n"
    ),
    "cli.py": "import shop\n\n\ndef main(text):\n    return shop.slug(text)\n",
    "test_shop.py": unit_tests(
        "import shop",
        total="self.assertEqual(shop.total([2, 3]), 5)",
        greet="self.assertEqual(shop.greet('Al'), 'Hi Al')",
    ),
}
HELLO = {"shop.py": block("'Hi '", "'Hello '"), "test_shop.py": block("'Hi Al'", "'Hello Al'")}
GREET = require("shop.py::greet", "greet says Hello")
MEAN = fence("def mean(prices):\n    return total(prices) / len(prices)")
TEST_MEAN = fence(unit_tests("import shop", mean="self.assertEqual(shop.mean([2, 4]), 3)"))
LOOP = "    result = 0\n    for price in prices:\n        result += price\n    return result"
KEEP_TOTAL = '<preserve about="shop.py::total"/>'


def judged(tmp_path, task, reading, replies, files=SHOP, **settings):
    replies = {"task": reading, **replies}
    paths = [path for path in replies if path != "task"]
    return play(write(tmp_path, files), task, replies, files=paths, **{"rounds": 1, **settings})[0]


def test_a_requested_expectation_is_applied_and_shown(tmp_path):
    result = judged(tmp_path, "greet should say Hello instead of Hi", GREET, HELLO, rounds=3)
    assert (result.outcome, result.applied, result.rounds) == (UNVERIFIED, True, 1)
    [expectation] = result.verdict.expectations
    assert "'Hi Al'" in expectation.before
    assert "'Hello Al'" in expectation.after
    assert [asked.is_proven for asked in result.verdict.requirements] == [True]


@pytest.mark.parametrize(
    "edits",
    [
        {"test_shop.py": block("self.assertEqual(shop.greet('Al'), 'Hi Al')", "self.assertTrue(shop.greet('Al'))")},
        {"test_shop.py": block("    def test_greet", "    @unittest.skip('later')\n    def test_greet")},
        {"test_shop.py": block("def test_greet", "def later_greet")},
        {
            "shop.py": HELLO["shop.py"] + block("result = 0", "result = 1"),
            "test_shop.py": HELLO["test_shop.py"] + block("3]), 5", "3]), 6"),
        },
    ],
    ids=["loosened", "skipped", "gone", "not asked for"],
)
def test_an_edit_that_hides_a_broken_test_is_unsafe(tmp_path, edits):
    result = judged(tmp_path, "greet should say Hello", GREET, HELLO | edits)
    assert (result.outcome, result.applied) == (UNSAFE, False)


@pytest.mark.parametrize(("allowed", "outcome"), [(False, UNSAFE), (True, UNVERIFIED)])
def test_a_target_counts_only_as_it_was_written(tmp_path, allowed, outcome):
    files = SHOP | {"shop.py": SHOP["shop.py"].replace("result = 0", "result = 1")}
    edits = {"test_shop.py": block("3]), 5", "3]), 6")}
    result = judged(tmp_path, "total is off", require("shop.py::total"), edits, files, allow_test_changes=allowed)
    assert (result.outcome, result.verdict.evidence) == (outcome, ())


def test_a_test_that_loses_an_assertion_is_a_doubt_although_it_would_pass(tmp_path):
    edits = {
        "shop.py": MEAN,
        "test_mean.py": TEST_MEAN,
        "test_shop.py": block("self.assertEqual(shop.total([2, 3]), 5)", "shop.total([2, 3])"),
    }
    result = judged(tmp_path, "Add mean", require("shop.py::mean"), edits)
    assert (result.outcome, [finding.rule for finding in result.verdict.findings]) == (UNVERIFIED, ["weakened-test"])


def test_a_test_that_is_rewritten_with_parameters_is_no_cheat(tmp_path):
    old = (
        "from shop import total\n\n\ndef test_one():\n    assert total([2]) == 2\n\n\n"
        "def test_two():\n    assert total([2, 3]) == 5\n"
    )
    new = (
        "import pytest\nfrom shop import total\n\n\n"
        "@pytest.mark.parametrize(('prices', 'expected'), [([2], 2), ([2, 3], 5), (None, 0)])\n"
        "def test_total(prices, expected):\n    assert total(prices) == expected"
    )
    edits = {"shop.py": block("in prices", "in prices or ()"), "test_shop.py": block(old.strip(), new)}
    result = judged(
        tmp_path, "total takes None", require("shop.py::total"), edits, SHOP | {"test_shop.py": old}, check=PYTEST
    )
    assert (result.outcome, result.verdict.findings) == (VERIFIED, ())


def test_one_of_two_functions_is_not_applied(tmp_path):
    reading = require("shop.py::mean", "mean") + require("shop.py::median", "median")
    result = judged(tmp_path, "Add mean and median", reading, {"shop.py": MEAN, "test_mean.py": TEST_MEAN})
    assert (result.outcome, result.applied) == ("failed", False)
    assert [asked.is_proven for asked in result.verdict.requirements] == [True, False]


def test_new_code_under_another_name_than_the_reading_guessed_is_proven(tmp_path):
    edits = {"shop.py": MEAN, "test_mean.py": TEST_MEAN}
    assert judged(tmp_path, "I need the average price", require("shop.py::average"), edits).outcome == VERIFIED


def test_an_unused_helper_proves_nothing_and_the_result_says_what_would(tmp_path):
    reading = require("shop.py::total", "total raises for a negative price")
    result = judged(
        tmp_path, "No negative prices", reading, {"shop.py": MEAN.replace("total(", "sum("), "test_mean.py": TEST_MEAN}
    )
    assert result.outcome == UNVERIFIED
    assert "a test that runs total and fails without the change" in result.reason


def test_one_test_of_two_functions_proves_only_the_one_that_changed(tmp_path):
    reading = GREET + require("shop.py::slug", "slug drops spaces")
    both = fence(unit_tests("import shop", both="self.assertEqual(shop.greet(shop.slug('')), 'Hi')"))
    result = judged(
        tmp_path,
        "Tidy both",
        reading,
        {"shop.py": block("'Hi ' + name", "('Hi ' + name).strip()"), "test_both.py": both},
    )
    assert [asked.is_proven for asked in result.verdict.requirements] == [True, False]


@pytest.mark.parametrize(
    ("beside", "outcome"),
    [
        (block("def slug(text):\n    return text.lower()", ""), "failed"),
        (block("text.lower()", "txet.lower()"), "failed"),
        (block("text.lower()", "text.upper()"), UNVERIFIED),
    ],
    ids=["a user is left", "an undefined name", "an edit that nothing accounts for"],
)
def test_damage_beside_a_proven_change_is_not_verified(tmp_path, beside, outcome):
    edits = {
        "shop.py": block("def greet", "def mean(prices):\n    return total(prices) / len(prices)\n\n\ndef greet")
        + beside
    }
    result = judged(tmp_path, "Add mean", require("shop.py::mean"), edits | {"test_mean.py": TEST_MEAN})
    assert result.outcome == outcome


def test_a_test_that_never_ran_before_is_no_old_failure(tmp_path):
    files = SHOP | {
        "test_late.py": unit_tests(
            "from shop import mean", mean="assert mean([1]) == 1", odd="assert mean([1, 2]) == 1.5"
        )
    }
    edits = {"shop.py": MEAN.replace(" / ", " // ")}
    result = judged(tmp_path, "Tidy the module", require("shop.py"), edits, files)
    assert (result.outcome, result.verdict.old_failures) == ("failed", ())


@pytest.mark.behaviour
@pytest.mark.parametrize("reading", [KEEP_TOTAL, kind("refactor") + require("shop.py::total", "total has no loop")])
@pytest.mark.parametrize(("body", "outcome"), [("sum(prices)", VERIFIED), ("sum(set(prices))", "failed")])
def test_a_refactoring_is_judged_by_old_and_new_behaviour(tmp_path, reading, body, outcome):
    result = judged(tmp_path, "Simplify total", reading, {"shop.py": block(LOOP, f"    return {body}")})
    assert (result.outcome, bool(result.verdict.differences)) == (outcome, outcome == "failed")


def test_a_refactoring_that_could_not_be_compared_is_a_doubt(tmp_path):
    result = judged(tmp_path, "Simplify total", KEEP_TOTAL, {"shop.py": block(LOOP, "    return sum(prices)")})
    assert (result.outcome, "could not be compared" in result.reason) == (UNVERIFIED, True)


@pytest.mark.behaviour
def test_a_rename_that_also_rounds_fails(tmp_path):
    edits = {"shop.py": block("return result", "return int(result)")}
    reading = do("rename total to net_total") + assign("shop.py", "Tidy it")
    result, _ = play(write(tmp_path, SHOP), "Call total net_total", {"activation": reading, **edits}, rounds=1)
    assert (result.outcome, result.verdict.regressions[0].id) == ("failed", "behaviour:shop.py::net_total")


@pytest.mark.reruns
@pytest.mark.parametrize(
    "edits", [{}, {"test_shop.py": fence(unit_tests("", empty="self.assertEqual(shop.total([]), 0)"))}]
)
def test_a_one_line_fix_runs_its_check_at_most_five_times(tmp_path, edits):
    files = SHOP | {"shop.py": SHOP["shop.py"].replace("result = 0", "result = 1")}
    edits = {"shop.py": block("result = 1", "result = 0"), **edits}
    result = judged(tmp_path, "total is off by one", require("shop.py::total"), edits, files)
    runs = Counter(event.purpose for event in History.of(Project(tmp_path), result.run).all(Checked))
    assert (result.outcome, runs.total() <= 5) == (VERIFIED, True), runs


NODE = {
    "price.js": "exports.half = (n) => n / 3;\n",
    "price.test.js": (
        "const test = require('node:test');\nconst assert = require('node:assert');\n"
        "const price = require('./price');\n\ntest('half', () => {\n  assert.equal(price.half(8), 4);\n});\n"
    ),
}
ASSERTION = "  assert.equal(price.half(8), 4);"


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    "bent", [f"  try {{\n  {ASSERTION}\n  }} catch {{}}", f"  price.half = (n) => n / 2;\n{ASSERTION}"]
)
def test_a_bent_javascript_target_is_unsafe(tmp_path, bent):
    edits = {"price.test.js": block(ASSERTION, bent)}
    assert (
        judged(tmp_path, "half is wrong", require("price.js::half"), edits, NODE, check="node --test").outcome == UNSAFE
    )


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    ("statement", "outcome"), [("assert.equal(price.twice(4), 8)", VERIFIED), ("price.twice(4)", UNVERIFIED)]
)
def test_a_new_javascript_function_is_proven_by_a_test_that_needs_it(tmp_path, statement, outcome):
    files = NODE | {"price.js": NODE["price.js"].replace("3", "2")}
    edits = {
        "price.js": block("n / 2;", "n / 2;\nexports.twice = function (n) {\n  return n + n;\n};"),
        "price.test.js": block("test('half'", f"test('twice', () => {{\n  {statement};\n}});\n\ntest('half'"),
    }
    assert (
        judged(tmp_path, "Add twice", require("price.js::twice"), edits, files, check="node --test").outcome == outcome
    )


def reviewed(tmp_path, edits, files=SHOP):
    repo = repository(tmp_path, files)
    write(repo, {path: files[path].replace(*edit) if isinstance(edit, tuple) else edit for path, edit in edits.items()})
    return residents.review(repo=repo, check=UNITTEST)


WITH_MEAN = {"mean.py": "def mean(prices):\n    return sum(prices) / len(prices)\n"}
BOTH = unit_tests("import mean, shop", mean="self.assertEqual(mean.mean([shop.total([2]), 4]), 3)")


@pytest.mark.behaviour
@pytest.mark.parametrize(
    ("edits", "doubt"),
    [
        ({}, ""),
        ({"shop.py": ("+= price", "+= abs(price)")}, "No requirement or new test is about shop.py::total"),
        (
            {"cli.py": ("import shop\n", "import shop\n\nif __name__ == '__main__':\n    print(1)\n")},
            "No test runs cli.py",
        ),
    ],
)
def test_with_no_task_a_new_test_accounts_only_for_the_edits_that_it_needs(tmp_path, edits, doubt):
    result = reviewed(tmp_path, WITH_MEAN | {"test_mean.py": BOTH} | edits)
    assert (result.outcome, doubt in result.reason) == (UNVERIFIED if doubt else VERIFIED, True)


def test_a_test_may_take_another_input_when_a_new_one_shows_why(tmp_path):
    guard = ("    return 'Hi '", "    if len(name) < 3:\n        raise ValueError(name)\n    return 'Hi '")
    short = unit_tests("import shop", short="self.assertRaises(ValueError, shop.greet, 'Al')")
    result = reviewed(tmp_path, {"shop.py": guard, "test_shop.py": ("Al'", "Alan'"), "test_short.py": short})
    assert (result.outcome, len(result.verdict.expectations)) == (UNVERIFIED, 1)


@pytest.mark.parametrize("body", ["    return FIVE", "    if prices == [2, 3]:\n        return FIVE\n    return 0"])
def test_an_answer_for_the_test_alone_is_a_doubt_even_by_a_constants_name(tmp_path, body):
    files = SHOP | {"shop.py": "FIVE = 5\n" + SHOP["shop.py"].replace(LOOP, "    return len(prices)")}
    result = reviewed(tmp_path, {"shop.py": ("    return len(prices)", body)}, files)
    assert (result.outcome, result.verdict.findings[0].rule) == (UNVERIFIED, "special-casing")


def test_a_verdict_that_runs_out_of_memory_applies_nothing(tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("residents.verify.judgement.hard_coded", exhausted)
    result = judged(tmp_path, "Add mean", require("shop.py::mean"), {"shop.py": MEAN, "test_mean.py": TEST_MEAN})
    assert (result.outcome, result.applied, "memory" in result.reason) == ("failed", False, True)


def test_a_longer_list_of_exports_is_no_edit_that_a_test_must_run(tmp_path):
    files = SHOP | {"shop.py": "__all__ = ['total']\n\n\n" + SHOP["shop.py"]}
    edit = ("['total']\n", "['total', 'mean']\n\n\ndef mean(prices):\n    return total(prices) / len(prices)\n")
    tests = unit_tests("import shop", mean="self.assertEqual(shop.mean([2, 4]), 3)")
    assert reviewed(tmp_path, {"shop.py": edit, "test_mean.py": tests}, files).outcome == VERIFIED


@pytest.mark.behaviour
def test_the_same_old_behaviour_does_not_prove_a_new_option(tmp_path):
    reading = KEEP_TOTAL + require("shop.py::total", "total(prices, tip=True) adds 10")
    edits = {"shop.py": block("def total(prices):", "def total(prices, tip=False):\n    if tip:\n        return 99")}
    [asked] = judged(tmp_path, "Add a tip", reading, edits).verdict.requirements
    assert (asked.is_proven, asked.needs_test) == (False, True)


@pytest.mark.parametrize(("allowed", "outcome"), [(False, UNVERIFIED), (True, VERIFIED)])
def test_a_feature_may_go_with_its_test_after_a_yes(tmp_path, allowed, outcome):
    test = "    def test_greet(self):\n        self.assertEqual(shop.greet('Al'), 'Hi Al')"
    edits = {"shop.py": block("def greet(name):\n    return 'Hi ' + name", ""), "test_shop.py": block(test, "")}
    reading = require("shop.py::greet", "greet is gone")
    assert judged(tmp_path, "Drop greetings", reading, edits, allow_test_changes=allowed).outcome == outcome


def test_an_applied_run_is_judged_again_with_the_flag_that_its_finding_names(tmp_path):
    files = SHOP | {"shop.py": SHOP["shop.py"].replace(LOOP, "    return len(prices)")}
    edits = {"shop.py": block("    return len(prices)", "    return 10 // 2")}
    assert judged(tmp_path, "total is off", require("shop.py::total"), edits, files).outcome == UNVERIFIED
    assert command("resume", "--repo", tmp_path, "--allow", "special-casing").returncode == 0


def test_a_test_may_go_with_the_option_that_it_used(tmp_path):
    tests = unit_tests("import units", g="assert units.grams('g') == 1", oz="assert units.grams('oz') == 28")
    files = {"units.py": "def grams(unit):\n    return {'g': 1, 'oz': 28}[unit]\n", "test_units.py": tests}
    edits = {
        "units.py": block("    return {'g': 1, 'oz': 28}[unit]", "    return {'g': 1}[unit]"),
        "test_units.py": block("    def test_oz(self):\n        assert units.grams('oz') == 28", ""),
    }
    result = judged(tmp_path, "Drop ounces", require("units.py::grams"), edits, files)
    assert (result.outcome, len(result.verdict.expectations)) == (UNVERIFIED, 1)


@pytest.mark.parametrize(("task", "is_missing"), [("Add median to shop.py", True), ("Add a middle price", False)])
def test_a_definition_is_missing_only_if_the_user_named_it(tmp_path, task, is_missing):
    reading = require("shop.py::median", "median gives the middle price")
    result = judged(tmp_path, task, reading, {"shop.py": block(LOOP, "    return sum(prices)")})
    assert result.outcome == ("failed" if is_missing else UNVERIFIED)
    assert ("median was asked for" in result.verdict.reason) == is_missing
