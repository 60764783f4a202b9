"""Tests that the reproducer writes for what a draft leaves unproven, and the review that follows."""

import shutil
import subprocess

import pytest

import residents
from tests.support.projects import contents, write
from tests.support.scenario import UNITTEST, assign, block, fence, play, prompts_to, require, script_of, unit_tests
from tests.support.server import ScriptedServer

REPRODUCER, REVIEWER = "harness:reproducer", "harness:reviewer"
VERIFIED, UNVERIFIED = "autonomous_verified_success", "unverified_success"
STATS = {
    "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
    "test_stats.py": unit_tests("from stats import mean", mean="self.assertEqual(mean([1, 3]), 2)"),
}
TASK = "Add median. Of an even count it is the mean of the middle two."
READING = require("stats.py::median", "median gives the middle value") + assign("stats.py", "Add median.")
RIGHT = "mean(sorted(values)[(len(values) - 1) // 2 : len(values) // 2 + 1])"
WRONG = "sorted(values)[len(values) // 2]"


def median(body):
    return fence(f'def median(values):\n    """The middle one."""\n    return {body}')


def written(imports="from stats import median", name="even", body="self.assertEqual(median([4, 1, 2, 9]), 3)"):
    return fence(f"{imports}\n\nclass Tests(unittest.TestCase):\n    def test_{name}(self):\n        {body}")


def run(folder, replies, **settings):
    return play(write(folder, STATS), TASK, {"activation": READING, "stats.py": median(RIGHT), **replies}, **settings)


def test_a_requirement_gets_a_test_from_a_model_that_cannot_see_the_new_body(tmp_path):
    result, calls = run(tmp_path, {REPRODUCER: ['<read path="stats.py"/>', written()]})
    prompt = prompts_to(calls, REPRODUCER)[-1]
    assert "median gives the middle value" in prompt and "The middle one." in prompt and "sorted" not in prompt
    assert (result.outcome, result.rounds, result.changed) == (VERIFIED, 1, ("stats.py", "test_stats.py"))


def test_a_test_that_fails_gets_the_code_fixed_and_is_asked_for_once(tmp_path):
    result, calls = run(tmp_path, {"stats.py": [median(WRONG), median(RIGHT)], REPRODUCER: written()})
    assert "test_even" in prompts_to(calls, "stats.py")[1]
    assert (result.outcome, result.rounds, len(prompts_to(calls, REPRODUCER))) == (VERIFIED, 2, 1)


def test_a_test_that_never_passes_is_no_veto_and_leaves_a_doubt(tmp_path):
    odd = written(name="odd", body="self.assertEqual(median([9, 1, 2]), 2)")
    result, _ = run(tmp_path, {"stats.py": median(WRONG), REPRODUCER: odd + written()}, rounds=1)
    assert result.outcome == UNVERIFIED and "test_even" not in (tmp_path / "test_stats.py").read_text()


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (written("from stats import middle"), "With your edit, this fails"),
        (written(name="mean"), "Only add tests"),
        ("<file>stats.py</file>\n" + median(WRONG), "no test file"),
    ],
)
def test_its_own_mistake_goes_back_once_and_is_then_dropped(tmp_path, reply, reason):
    result, calls = run(tmp_path, {REPRODUCER: lambda _: reply})
    assert [reason in prompt for prompt in prompts_to(calls, REPRODUCER)] == [False, True]
    assert (result.outcome, result.rounds, result.changed) == (UNVERIFIED, 1, ("stats.py",))


def test_a_reply_with_no_test_is_not_followed_up(tmp_path):
    result, calls = run(tmp_path, {})
    assert (result.outcome, len(prompts_to(calls, REPRODUCER))) == (UNVERIFIED, 1)


def test_nobody_is_asked_when_all_is_proven(tmp_path):
    result, calls = run(
        tmp_path, {"activation": READING + assign("test_stats.py", "Test."), "test_stats.py": written()}
    )
    assert result.outcome == VERIFIED and not prompts_to(calls, REPRODUCER) + prompts_to(calls, REVIEWER)


def test_it_may_write_to_several_files_and_to_a_new_one(tmp_path):
    new = fence(unit_tests("from stats import median", one="self.assertEqual(median([7]), 7)"))
    reply = f"<file>test_stats.py</file>\n{written()}<file>test_median.py</file>\n{new}"
    result, _ = run(tmp_path, {REPRODUCER: reply})
    assert (result.outcome, result.changed) == (VERIFIED, ("stats.py", "test_median.py", "test_stats.py"))


@pytest.mark.behaviour
def test_the_reviewer_sees_a_change_of_behaviour_that_the_tests_do_not_explain(tmp_path):
    replies = {
        "activation": require("stats.py::mean", "The mean of nothing is 0.") + assign("stats.py", "Do it."),
        "stats.py": block("    return sum(values) / len(values)", "    return sum(values) // max(len(values), 1)"),
        REPRODUCER: written("from stats import mean", "empty", "self.assertEqual(mean([]), 0)"),
        REVIEWER: assign("stats.py", "It rounds now."),
    }
    result, calls = play(write(tmp_path, STATS), "The mean of nothing should be 0.", replies, rounds=1)
    (prompt,) = prompts_to(calls, REVIEWER)
    assert "| mean(" in prompt and "(proven by test_stats.py::Tests::test_empty)" in prompt
    assert result.outcome == UNVERIFIED and "It rounds now." in result.verdict.reason


@pytest.mark.parametrize(
    ("body", "review", "outcome", "shown"),
    [
        (RIGHT, "SOUND", VERIFIED, "test_even, written by Residents"),
        (WRONG, "SOUND", UNVERIFIED, "median([4, 1, 2, 9]), 3)"),
        (RIGHT, assign("../nowhere", "An empty list crashes."), UNVERIFIED, "An empty list crashes."),
    ],
)
def test_a_change_by_someone_else_is_tested_on_a_copy_and_reviewed(tmp_path, body, review, outcome, shown):
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm start"
    subprocess.run(git, shell=True, cwd=write(tmp_path, STATS), check=True)
    write(tmp_path, {"stats.py": f"{STATS['stats.py']}\n\ndef median(values):\n    return {body}\n"})
    before = contents(tmp_path)
    with ScriptedServer(script_of({"task": READING, REPRODUCER: written(), REVIEWER: review})) as server:
        result = residents.review(task=TASK, repo=tmp_path, check=UNITTEST, model="scripted", base_url=server.url)
    assert [call.address for call in server.calls] == ["", REPRODUCER, REVIEWER]
    assert body not in server.calls[1].prompt and body in server.calls[2].prompt
    assert (result.outcome, result.changed, contents(tmp_path)) == (outcome, ("stats.py",), before)
    assert shown in "\n".join([*result.verdict.doubts, *map(str, result.verdict.requirements)])


LANGUAGES = {
    "node": (
        {
            "calc.mjs": "export function one() {\n  return 1;\n}\n",
            "calc.test.mjs": 'import assert from "node:assert";\nimport { test } from "node:test";\n'
            'import { one } from "./calc.mjs";\n\ntest("one", () => {\n  assert.equal(one(), 1);\n});\n',
        },
        "node --test",
        ("calc.mjs::twice", "export function twice(n) {\n  return n + n;\n}"),
        ("calc.test.mjs", 'import { twice } from "./calc.mjs";\n\ntest("doubles", () => assert.equal(twice(4), 8));'),
    ),
    "go": (
        {
            "go.mod": "module example.com/m\n\ngo 1.20\n",
            "calc/calc.go": "package calc\n\nfunc One() int {\n\treturn 1\n}\n",
            "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestNothing(t *testing.T) {}\n',
        },
        "go test ./...",
        ("calc/calc.go::Twice", "func Twice(n int) int {\n\treturn n + n\n}"),
        (
            "calc/calc_test.go",
            'package calc\n\nimport "testing"\n\n'
            "func TestTwice(t *testing.T) {\n\tif Twice(4) != 8 {\n\t\tt.Fail()\n\t}\n}",
        ),
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn one() -> i32 {\n    1\n}\n\n#[test]\nfn is_one() {\n    assert_eq!(one(), 1);\n}\n",
        },
        "cargo test --offline",
        ("src/lib.rs::twice", "pub fn twice(n: i32) -> i32 {\n    n + n\n}"),
        ("tests/lib_tests.rs", "#[test]\nfn doubles() {\n    assert_eq!(calc::twice(4), 8);\n}"),
    ),
}


@pytest.mark.full
@pytest.mark.parametrize("program", LANGUAGES)
def test_a_plain_fence_reaches_the_file_that_fits_the_language(tmp_path, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    files, check, (place, code), (home, test) = LANGUAGES[program]
    path = place.partition("::")[0]
    reading = require(place, "It doubles.") + assign(path, "Add it.")
    replies = {"activation": reading, path: fence(code, ""), REPRODUCER: fence(test, "")}
    result, calls = play(write(tmp_path, files), "Add a function that doubles.", replies, check=check)
    assert "n + n" not in prompts_to(calls, REPRODUCER)[0]
    assert (result.outcome, {*result.changed}) == (VERIFIED, {path, home})
