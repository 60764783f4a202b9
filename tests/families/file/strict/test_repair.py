"""Fixing a failure with a small model."""

from residents.app.history.history import History
from residents.app.project import Project
from residents.episode.events import Checked, Graded
from tests.families.file.strict.small import VERIFIED, play_small, play_spec, prefill_of, spec_of
from tests.support.projects import write
from tests.support.scenario import CALCULATOR, fence, play, prompts_to, unit_tests


def events(repo, kind):
    return History.of(Project(repo), None).all(kind)


def candidates_run(repo):
    return sum(event.purpose == "candidate" for event in events(repo, Checked))


def test_the_near_miss_that_the_model_would_rather_have_written_is_tried_first(tmp_path):
    result, calls = play_small(write(tmp_path, CALCULATOR), None, rather={" -": " +"})
    assert result.outcome == VERIFIED and (tmp_path / "calc.py").read_text() == CALCULATOR["calc.py"].replace("-", "+")
    assert len(calls) == 1 and "a - b" not in calls[0].prompt and candidates_run(tmp_path) <= 4
    assert [(graded.slip, graded.recovery) for graded in events(tmp_path, Graded)] == [(None, "near miss")]


def test_a_line_is_refilled_from_the_token_that_the_model_doubts(tmp_path):
    files = {
        "gap.py": "def gap(a, b):\n    size = a - b  # never below 0\n    return size\n",
        "test_gap.py": unit_tests("from gap import gap", both="assert gap(1, 3) == gap(3, 1) == 2"),
    }
    result, _ = play_small(write(tmp_path, files), None, {r"size =\Z": " abs(a - b)"}, {" a": " abs"})
    assert result.outcome == VERIFIED and "size = abs(a - b)  # never below 0\n" in (tmp_path / "gap.py").read_text()


def test_a_guess_that_loops_for_ever_is_given_up(tmp_path):
    answers = [fence("def add(a, b):\n    while True:\n        pass"), fence("def add(a, b):\n    return a + b")]
    result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": answers}, policy="strict")
    assert result.outcome == VERIFIED


def test_a_fault_two_files_away_is_fixed_once_and_where_it_is(tmp_path):
    files = {
        "pay.py": "from shifts import hours\n\n\ndef pay(n):\n    return hours(n) * 10\n",
        "shifts.py": "from clock import minutes\n\n\ndef hours(n):\n    return minutes(n) / 60\n",
        "clock.py": "def minutes(seconds):\n    return seconds * 60\n",
        "test_pay.py": unit_tests("from pay import pay", hour="assert pay(3600) == 10"),
    }
    result, _ = play_small(write(tmp_path, files), None, rather={" *": " /"})
    assert (result.outcome, result.changed, result.rounds) == (VERIFIED, ("clock.py",), 1)


def test_a_plain_script_leads_to_the_function_that_it_calls(tmp_path):
    script = "from calc import *\n\n\ndef check(f):\n    assert f(2, 3) == 5\n\n\ncheck(add)\n"
    write(tmp_path, {"calc.py": CALCULATOR["calc.py"], "test_calc.py": script})
    result, _ = play_small(tmp_path, None, rather={" -": " +"}, check="python3 test_calc.py")
    assert (result.outcome, result.changed) == (VERIFIED, ("calc.py",))


def test_without_prefill_the_line_that_only_failing_tests_run_is_hidden_first(tmp_path):
    code = "def fee(n):\n    base = 2\n    if n > 9:\n        return base * 7\n    return base\n"
    tests = unit_tests("from fee import fee", few="assert fee(1) == 2", many="assert fee(10) == 6")
    replies = {"fee.py": [fence(code), fence("return base * 3")]}
    result, calls = play(write(tmp_path, {"fee.py": code, "test_fee.py": tests}), None, replies, policy="strict")
    assert "    if n > 9:\n        ...\n    return base" in prompts_to(calls, "fee.py")[1]
    assert result.outcome == VERIFIED and (tmp_path / "fee.py").read_text() == code.replace("7", "3")
    assert not any(prefill_of(call) or "grammar" in call.body for call in calls)


def test_the_same_wrong_answer_is_run_once(tmp_path):
    wrong = fence("def add(a, b):\n    return a * b")
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": lambda _: wrong}, policy="strict", rounds=1)
    assert result.outcome == "failed" and len(calls) > 4 and candidates_run(tmp_path) == 1
    assert any(call.body["temperature"] for call in calls)


def test_a_fix_keeps_comments_and_loses_what_it_does_not_need(tmp_path):
    code = "def root(n):\n    # exact for squares\n    size = n  # any number\n    n = None\n    return size / 2\n"
    answer = "def root(n):\n    # Take the root\n    size = +n\n    n = None\n    return math.sqrt(size)"
    write(tmp_path, {"m.py": code, "test_m.py": unit_tests("from m import root", nine="assert root(9) == 3")})
    play(tmp_path, None, {"m.py": fence(answer)}, policy="strict")
    assert (tmp_path / "m.py").read_text() == "import math\n\n\n" + code.replace("size / 2", "math.sqrt(size)")


def test_a_reported_bug_is_searched_for_and_not_in_what_must_stay(tmp_path):
    code = "def base(n):\n    return n - 1\n\n\ndef after(n):\n    return base(n) - 1\n"
    write(tmp_path, {"m.py": code, "test_m.py": unit_tests("from m import after", same="assert after(5) == 5")})
    spec = spec_of(kind="bug", preserved=("m.py::base",))
    _, calls, _ = play_spec(tmp_path, "Fix test_same", spec, {}, files=["m.py"], rather={" -": " +"})
    assert (tmp_path / "m.py").read_text() == code.replace("(n) - 1", "(n) + 1")
    assert calls and not any("def base" in prefill_of(call) for call in calls)
