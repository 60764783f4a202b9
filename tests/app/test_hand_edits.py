"""The user's own work, before and during a run."""

import threading
import time

import pytest

from tests.support.projects import contents, git, repository, write
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, block, play, unit_tests

pytestmark = [pytest.mark.sandboxed, pytest.mark.parametrize("sandbox", ["auto", "none"])]


def while_replying(repo, files):
    def reply(call):
        write(repo, files)
        return FIX_ADD

    return {"calc.py": reply}


def test_a_failed_run_leaves_uncommitted_work_alone(tmp_path, sandbox):
    write(repository(tmp_path, CALCULATOR), {"calc.py": "# mine\n" + CALCULATOR["calc.py"], "new.txt": "mine\n"})
    before, status = contents(tmp_path), git(tmp_path, "status", "--porcelain")
    result, _ = play(tmp_path, None, {"calc.py": block("a - b", "a * b")}, sandbox=sandbox, rounds=1)
    assert (result.outcome, contents(tmp_path), git(tmp_path, "status", "--porcelain")) == ("failed", before, status)


def test_an_edit_to_the_same_file_while_the_model_replies_stands(tmp_path, sandbox):
    mine = {"calc.py": "# mine\n" + CALCULATOR["calc.py"]}
    result, _ = play(write(tmp_path, CALCULATOR), None, while_replying(tmp_path, mine), sandbox=sandbox)
    assert (result.outcome, result.applied, result.changed) == ("failed", False, ("calc.py",))
    assert "You edited calc.py" in result.verdict.reason
    assert (tmp_path / "calc.py").read_text() == mine["calc.py"]


def test_an_edit_elsewhere_is_kept_and_the_change_is_applied(tmp_path, sandbox):
    replies = while_replying(tmp_path, {"notes.txt": "mine\n"})
    result, _ = play(write(tmp_path, CALCULATOR), None, replies, sandbox=sandbox)
    assert (result.outcome, result.applied) == ("autonomous_verified_success", True)
    assert (tmp_path / "notes.txt").read_text() == "mine\n"


def test_a_test_written_by_hand_during_the_run_can_veto_the_change(tmp_path, sandbox):
    mine = {"test_mine.py": unit_tests("from calc import add", mine="self.assertEqual(add(5, 1), 4)")}
    result, _ = play(write(tmp_path, CALCULATOR), None, while_replying(tmp_path, mine), sandbox=sandbox, rounds=1)
    assert (result.outcome, result.applied) == ("failed", False)


def test_a_file_that_the_check_itself_rewrites_does_not_cost_the_verdict(tmp_path, sandbox):
    check = f"date +%N > stamp.txt; {UNITTEST}"
    result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD}, sandbox=sandbox, check=check)
    assert result.outcome == "autonomous_verified_success"


def test_an_edit_while_a_check_is_running_is_tested_too(tmp_path, sandbox):
    repo, signals = tmp_path / "repo", write(tmp_path / "signals", {})
    write(repo, {**CALCULATOR, "dep.py": "OK = True\n", "test_dep.py": unit_tests("import dep", dep="assert dep.OK")})
    pause = f"if grep -q 'a + b' calc.py; then touch {signals}/now; until [ -e {signals}/done ]; do sleep .05; done; fi"

    def edit():
        while not (signals / "now").exists():
            time.sleep(0.01)
        write(repo, {"dep.py": "OK = False\n"})
        (signals / "done").touch()

    threading.Thread(target=edit, daemon=True).start()
    check = f"{UNITTEST}; {pause}"
    result, _ = play(repo, None, {"calc.py": FIX_ADD}, sandbox=sandbox, check=check, allow_write=signals, rounds=1)
    assert not result.outcome.is_verified
