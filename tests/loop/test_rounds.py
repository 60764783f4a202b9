import time

import pytest

from residents.app.history.history import History
from residents.app.project import Project
from residents.episode.events import Checked
from residents.families.advice import assignments_in
from residents.verify import execute
from tests.support.projects import contents, write
from tests.support.scenario import CALCULATOR, FIX_ADD, block, fence, play, prompts_to, unit_tests

WRONG = block("    return a - b", "    return a * b")
DIAGNOSIS = """<observed>add(2, 3) is 6</observed><expected>5</expected><cause>It multiplies.</cause>
<assign to="calc.py">Use a plus sign.</assign>"""


@pytest.mark.parametrize(
    "reply",
    [
        '<assign to="a.py">Do it.</assign>',
        'Sure! Here is the plan: {"plan": [{"file": "a.py", "objective": "Do it."}]} Good luck.',
        "1. `a.py`: Do it.",
    ],
)
def test_a_plan_is_read_from_tags_json_in_prose_or_a_list(reply):
    assert assignments_in(reply) == {"a.py": "Do it."}


@pytest.mark.parametrize("useless", ["No idea.", "{" * 3000, '<assign to="../x.py">Go.</assign>', " " * 9000])
def test_useless_advice_leaves_the_model_free_answers_standing(tmp_path, useless):
    replies = {"activation": lambda _: useless, "diagnosis": lambda _: useless}
    replies["calc.py"] = [WRONG, block("    return a * b", "    return a + b")]
    result, calls = play(write(tmp_path, CALCULATOR), None, replies)
    assert (result.outcome, result.rounds) == ("autonomous_verified_success", 2)
    assert "6 != 5" in prompts_to(calls, "calc.py")[1]


def test_a_diagnosis_sees_the_failure_and_the_diff_and_guides_the_owner(tmp_path):
    replies = {"diagnosis": DIAGNOSIS, "calc.py": [WRONG, block("    return a * b", "    return a + b")]}
    _, calls = play(write(tmp_path, CALCULATOR), None, replies, diagnosis_model="strong")
    (diagnosis,) = (call for call in calls if call.role == "diagnosis")
    assert diagnosis.body["model"] == "strong"
    assert "6 != 5" in diagnosis.prompt and "+    return a * b" in diagnosis.prompt
    assert "Use a plus sign.\nThe cause: It multiplies." in prompts_to(calls, "calc.py")[1]


def test_a_diagnosis_can_take_an_edit_back_and_bring_in_another_file(tmp_path):
    write(tmp_path, {**CALCULATOR, "other.py": "LIMIT = 1\n"})
    replies = {
        "other.py": fence("LIMIT = 2"),
        "diagnosis": DIAGNOSIS + "<revert>other.py</revert>",
        "calc.py": FIX_ADD,
    }
    result, calls = play(tmp_path, None, replies, files=["other.py"])
    assert result.changed == ("calc.py",)
    assert len(prompts_to(calls, "other.py")) == 1


def test_the_best_round_is_kept_and_not_the_last(tmp_path):
    tests = unit_tests("import m", **{name: f"self.assertTrue(m.{name})" for name in "abc"})
    before = contents(write(tmp_path, {"m.py": "a = False\nb = False\nc = True\n", "test_m.py": tests}))
    turns = [fence("a = True"), fence("c = False"), fence("a = None")]
    result, _ = play(tmp_path, None, {"m.py": turns}, files=["m.py"], rounds=3)
    assert (result.outcome, result.rounds, result.applied) == ("failed", 3, False)
    assert "+a = True" in result.diff and "c = False" not in result.diff
    assert contents(tmp_path) == before


def test_the_same_diff_with_the_same_failure_ends_the_run(tmp_path):
    same = fence("def add(a, b):\n    return a * b")
    result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": lambda _: same}, rounds=10)
    assert (result.outcome, result.rounds) == ("failed", 2)


def test_a_cheat_is_taken_back_and_its_resident_is_told_why(tmp_path):
    cheat = block("    return a - b", "    if (a, b) == (2, 3):\n        return 5\n    return a - b")
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": [cheat, FIX_ADD]})
    assert (result.outcome, result.rounds) == ("autonomous_verified_success", 2)
    assert "Your last edit was taken back." in prompts_to(calls, "calc.py")[1]
    assert "(2, 3)" not in (tmp_path / "calc.py").read_text()


def test_a_spent_token_budget_ends_the_run_before_the_call(tmp_path):
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD}, max_tokens=50)
    assert (result.outcome, calls) == ("failed", [])
    assert "--max-tokens" in result.verdict.reason


def test_the_time_limit_ends_the_run_while_the_model_is_silent(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    result, _ = play(tmp_path, None, {"activation": lambda _: time.sleep(60) or ""}, max_minutes=0.03)
    assert (result.outcome, contents(tmp_path)) == ("failed", before)
    assert "--max-minutes" in result.verdict.reason


def test_under_light_activation_may_search_read_and_ask_who_uses_a_name(tmp_path):
    looks = '<search>n * 2</search>\n<read path="calc.py" name="double"/>\n<uses>double</uses>'
    replies = {"activation": [looks, '<assign to="calc.py">Add, do not subtract.</assign>'], "calc.py": FIX_ADD}
    _, calls = play(write(tmp_path, CALCULATOR), None, replies)
    answers = calls[1].body["messages"][-1]["content"]
    assert "6:    return n * 2" in answers and "Lines 5-6" in answers and "\ntest_calc.py: " in answers
    assert "Add, do not subtract." in calls[2].prompt


@pytest.mark.parametrize(("policy", "most"), [("light", 5), ("balanced", 1)])
def test_activation_cannot_look_for_ever(tmp_path, policy, most):
    replies = {"activation": lambda _: "<search>add</search>", "calc.py": FIX_ADD}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, policy=policy)
    assert (result.applied, len(prompts_to(calls, "activation"))) == (True, most)


def test_in_a_slow_suite_a_bad_round_runs_only_the_affected_tests_and_the_verdict_runs_all(tmp_path, monkeypatch):
    monkeypatch.setattr(execute, "SLOW_SECONDS", 0)
    others = {f"test_other_{n}.py": unit_tests("", other="pass") for n in range(3)}
    turns = [WRONG, block("    return a * b", "    return a + b")]
    result, _ = play(write(tmp_path, CALCULATOR | others), None, {"calc.py": turns})
    runs = [
        event for event in History.of(Project(tmp_path), None).all(Checked) if event.purpose not in ("re-run", "trace")
    ]
    sizes = [(event.purpose, len(event.run.results) - 1) for event in runs]
    assert sizes == [("baseline", 5), ("affected tests", 2), ("affected tests", 2), ("draft", 5)]
    assert result.outcome == "autonomous_verified_success"
