import pytest

from residents.app.project import Project
from residents.app.request import resumption
from tests.support.projects import contents, write
from tests.support.scenario import block, fence, message, play, prompts_to, unit_tests

REPRODUCER, REVIEWER = "harness:reproducer", "harness:reviewer"
STATS = {
    "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
    "spread.py": "def spread(values):\n    return max(values) - min(values)\n",
    "test_stats.py": unit_tests("from stats import mean", mean="self.assertEqual(mean([1, 3]), 2)"),
}
REPORT = "An average of nothing crashes with ZeroDivisionError. It should be 0."
FIX = block("    return sum(values) / len(values)", "    return sum(values) / len(values) if values else 0")


def reproduction(statement="self.assertEqual(mean([]), 0)", more=""):
    stated = f'<requirement test="test_empty">The mean of nothing is 0.</requirement>\n{more}\n'
    return stated + fence(
        f"import math\n\nclass Tests(unittest.TestCase):\n    def test_empty(self):\n        {statement}"
    )


def test_a_report_is_reproduced_attributed_mended_and_reviewed(tmp_path):
    result, calls = play(write(tmp_path, STATS), REPORT, {REPRODUCER: reproduction(), "stats.py": FIX})
    assert [(call.role, call.address) for call in calls] == [
        ("activation", ""),
        ("resident", REPRODUCER),
        ("resident", "stats.py"),
        ("review", REVIEWER),
    ]
    assert "in mean" in calls[2].prompt and "test_empty" in calls[2].prompt
    assert "if values else 0" in calls[3].prompt and "The mean of nothing is 0. (proven" in calls[3].prompt
    assert (result.outcome, result.changed) == ("autonomous_verified_success", ("stats.py", "test_stats.py"))
    (proof,) = result.to_json()["requirements"]
    assert (proof["check"], proof["proven"]) == ("test_stats.py::Tests::test_empty", True)


def test_a_test_that_passes_or_fails_for_another_reason_is_sent_back(tmp_path):
    tries = [reproduction(line) for line in ("self.assertEqual(mean([2]), 2)", "average([])", "mean(None)")]
    result, calls = play(write(tmp_path, STATS), f"In stats.py: {REPORT}", {REPRODUCER: tries, "stats.py": FIX})
    last = prompts_to(calls, REPRODUCER)[-1]
    assert "No new test fails" in last and last.count("not for the reported reason") == 2
    assert (result.outcome, result.changed) == ("unverified_success", ("stats.py",))
    assert "was not reproduced" in result.warnings[0]


def test_a_requirement_with_no_check_is_unproven_also_after_a_resume(tmp_path):
    replies = {REPRODUCER: reproduction(more="<requirement>It is as fast.</requirement>"), "stats.py": FIX}
    result, _ = play(write(tmp_path, STATS), REPORT, replies, apply=False)
    assert result.outcome == "unverified_success" and "unproven: It is as fast." in result.verdict.reason
    assert [requirement.text for requirement in resumption(Project(tmp_path), None, "Go on", {}).resume.stated][
        -1
    ] == "It is as fast."


def test_neither_an_old_test_nor_a_bent_one_proves_a_requirement(tmp_path):
    replies = {
        REPRODUCER: reproduction(more='<requirement test="test_mean">It takes text.</requirement>'),
        "stats.py": block("def mean(values):", "def mean(values):  # of numbers") + message("test_stats.py", "Bend."),
        "test_stats.py": block("mean([]), 0", "mean([0]), 0"),
    }
    result, _ = play(write(tmp_path, STATS), REPORT, replies, rounds=1)
    assert [requirement.is_proven for requirement in result.verdict.requirements] == [False, False]


def test_a_reproduction_alone_is_no_success(tmp_path):
    before = contents(write(tmp_path, STATS))
    result, _ = play(tmp_path, REPORT, {REPRODUCER: reproduction()}, rounds=1)
    assert (result.outcome, contents(tmp_path)) == ("failed", before)


def test_a_reproduction_that_never_passes_is_dropped_whole_and_vetoes_nothing(tmp_path):
    replies = {REPRODUCER: reproduction("self.assertIsNone(mean([]))"), "stats.py": FIX}
    result, _ = play(write(tmp_path, STATS), REPORT, replies, rounds=1)
    assert (result.outcome, result.changed) == ("unverified_success", ("stats.py",))


@pytest.mark.parametrize("rounds", [1, 2])
def test_an_objection_is_work_for_the_next_round_or_else_a_doubt(tmp_path, rounds):
    replies = {
        REPRODUCER: reproduction(),
        REVIEWER: ['<assign to="spread.py">It crashes alike.</assign>' if rounds > 1 else "Not sound.", "SOUND"],
        "stats.py": FIX,
        "spread.py": block(
            "    return max(values) - min(values)", "    return max(values) - min(values) if values else 0"
        ),
    }
    result, _ = play(write(tmp_path, STATS), REPORT, replies, rounds=rounds)
    assert ("objects" in result.reason, "spread.py" in result.changed) == (rounds == 1, rounds == 2)
