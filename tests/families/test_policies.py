"""`auto`: each kind of slip has its own answer, within a run and across runs."""

import pytest

from residents import ResidentsError
from residents.app.history.history import History
from residents.app.project import Project
from residents.domain.model_stats import ModelStats
from residents.episode.events import Graded, Steered
from residents.library.records import ModelRecords
from tests.support.projects import write
from tests.support.scenario import (
    CALCULATOR,
    FIX_ADD,
    block,
    command,
    fence,
    flags_for,
    json_of,
    play,
    prompts_to,
    script_of,
    unit_tests,
)
from tests.support.server import ScriptedServer, Status

VERIFIED = "autonomous_verified_success"
BROKEN = "<<<<<<< SEARCH\n    return a - b\n"
COPY = fence("def add(a, b):\n    return a - b")
RIGHT = fence("def add(a, b):\n    return a + b")
WITH_USER = {
    "calc.py": CALCULATOR["calc.py"],
    "user.py": "from calc import add\n\n\ndef five():\n    return add(2, 3)\n",
    "test_user.py": unit_tests("from user import five", five="self.assertEqual(five(), 5)"),
}


def policy_of(call):
    return "light" if "<read path" in call.prompt else "balanced" if "<show lines" in call.prompt else "strict"


def unless_strict(reply):
    return lambda call: RIGHT if policy_of(call) == "strict" else reply


def policies(calls):
    return [policy_of(call) for call in calls if call.address]


def slips(repo):
    return [(event.address, event.slip) for event in History.of(Project(repo), None).all(Graded) if event.slip]


def moves(repo):
    return [(event.address, event.policy) for event in History.of(Project(repo), None).all(Steered)]


def records_of(repo):
    return ModelRecords(Project(repo).home, print)


def test_one_slip_is_explained_and_moves_nothing(tmp_path):
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": [BROKEN, FIX_ADD]})
    assert (result.outcome, policies(calls)) == (VERIFIED, ["light"] * 2) and "is not complete" in calls[-1].prompt
    assert (slips(tmp_path), moves(tmp_path)) == ([("calc.py", "format_violation")], [])


@pytest.mark.full
def test_a_habit_of_breaking_the_format_tightens_step_by_step_and_the_next_run_starts_there(tmp_path):
    replies = {"calc.py": unless_strict(BROKEN)}
    result, calls = play(write(tmp_path / "first", CALCULATOR), None, replies)
    assert (result.outcome, policies(calls)) == (VERIFIED, ["light"] * 3 + ["balanced"] * 3 + ["strict"])
    with ScriptedServer(script_of(replies)) as server:
        flags = flags_for(server, write(tmp_path / "second", CALCULATOR))
        assert "6 format violation" in (examined := command("doctor", *flags).out) and "strict policy" in examined
        server.calls.clear()
        done = command("fix", *flags)
    assert (done.returncode, policies(server.calls)) == (0, ["strict"])
    assert done.err.count("scripted now works under strict: 6 of its last 6 replies broke the format") == 1


def test_a_policy_that_was_named_never_moves(tmp_path):
    records_of(write(tmp_path, CALCULATOR)).add("scripted", ModelStats({"format_violation": 50}))
    _, calls = play(tmp_path, None, {"calc.py": [COPY, COPY, *[BROKEN] * 9]}, policy="light")
    assert (set(policies(calls)), moves(tmp_path)) == ({"light"}, [])


def test_a_large_reasoning_model_may_look_around(tmp_path):
    _, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD}, model="deepseek-r1")
    assert policies(calls) == ["light"]


@pytest.mark.parametrize("idle", [COPY, "I have fixed the bug."])
def test_a_missing_change_is_asked_for_once_more_with_the_evidence(tmp_path, idle):
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": [idle, FIX_ADD]})
    assert "-1 != 5" in calls[-1].body["messages"][-1]["content"]
    assert (result.rounds, slips(tmp_path), moves(tmp_path)) == (1, [("calc.py", "missing_change")], [])


def test_a_second_copy_moves_the_resident_to_strict_in_the_same_turn(tmp_path):
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": unless_strict(COPY)}, rounds=1)
    assert (result.outcome, policies(calls)) == (VERIFIED, ["light", "light", "strict"])
    assert moves(tmp_path) == [("calc.py", "strict")]


@pytest.mark.parametrize("reply", ["The fault is elsewhere.", f"No change is needed:\n{fence(WITH_USER['user.py'])}"])
def test_to_have_nothing_to_change_is_no_slip(tmp_path, reply):
    replies = {"user.py": reply, "calc.py": FIX_ADD}
    result, calls = play(write(tmp_path, WITH_USER), None, replies, files=["user.py", "calc.py"])
    assert (result.outcome, len(calls), slips(tmp_path)) == (VERIFIED, 2, [])


@pytest.mark.parametrize("stray", [FIX_ADD, RIGHT, "**calc.py**\n" + fence("def plus(a, b):\n    return a + b")])
def test_an_edit_for_another_file_goes_to_its_resident(tmp_path, stray):
    result, calls = play(write(tmp_path, WITH_USER), None, {"user.py": stray, "calc.py": FIX_ADD}, files=["user.py"])
    assert (result.outcome, result.rounds, result.changed) == (VERIFIED, 1, ("calc.py",))
    assert "From user.py" in calls[-1].prompt and "return a + b" in calls[-1].prompt
    assert slips(tmp_path) == [("user.py", "wrong_file")]


def test_a_definition_that_is_to_move_here_is_no_stray(tmp_path):
    replies = {"task": '<require about="user.py::add">It has its own.</require>', "user.py": RIGHT}
    result, _ = play(write(tmp_path, WITH_USER), "Give user.py its own add", replies, files=["user.py"], rounds=1)
    assert (result.changed, slips(tmp_path)) == (("user.py",), [])


def test_a_resident_that_edits_a_test_is_told_whose_it_is_and_then_sees_only_its_own(tmp_path):
    stray = block("add(2, 3), 5", "add(2, 3), -1")
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": [stray] * 3 + [FIX_ADD]})
    assert "That edit is for test_calc.py" in prompts_to(calls, "calc.py")[1]
    assert (result.outcome, policies(calls)) == (VERIFIED, ["light"] * 3 + ["balanced"])


def test_failing_checks_bring_more_evidence_and_never_a_tighter_policy(tmp_path):
    turns = [fence(f"def five():\n    return add({n}, 3)") for n in (4, 5, 6, 7, 9)]
    replies = {"user.py": turns, "diagnosis": lambda _: '<assign to="user.py">Again.</assign>'}
    _, calls = play(write(tmp_path, WITH_USER), None, replies, files=["user.py"], rounds=5)
    _, second, third, *_ = prompts_to(calls, "user.py")
    assert "return a - b" not in second and "return a - b" in third and "add(4, 3)" in third
    assert policies(calls) == ["light"] * 5 and slips(tmp_path) == [("user.py", "unresolved_check")] * 5
    assert records_of(tmp_path).recall("scripted").calls_for[0].name == "light"


def test_a_damaged_record_is_a_warning(tmp_path):
    records = records_of(write(tmp_path, CALCULATOR))
    records.add("scripted", ModelStats())
    records.path("scripted").write_text("{")
    result, _ = play(tmp_path, None, {"calc.py": FIX_ADD})
    assert result.outcome == VERIFIED and any("damaged" in warning for warning in result.warnings)


def test_a_resumed_run_asks_the_same_though_the_record_has_changed(tmp_path):
    with ScriptedServer(script_of({"calc.py": [*[BROKEN] * 4, Status(401), FIX_ADD]})) as server:
        with pytest.raises(ResidentsError):
            play(write(tmp_path, CALCULATOR), None, {}, base_url=server.url)
        paid = len(server.calls)
        records_of(tmp_path).add("scripted", ModelStats({"format_violation": 50}))
        result = json_of(command("resume", "--repo", tmp_path, "--json"))
    assert result["outcome"] == VERIFIED
    assert [call.body for call in server.calls[paid:]] == [server.calls[paid - 1].body]
