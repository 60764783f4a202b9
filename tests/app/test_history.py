import pytest

from residents.app.history.cleanup import collect_garbage
from residents.app.history.past_runs import brief, chosen_runs
from residents.app.history.summaries import summaries
from residents.app.memory import add_note
from residents.app.project import Project
from residents.domain.errors import SetupError
from tests.support import episodes
from tests.support.projects import contents, write
from tests.support.scenario import CALCULATOR, FIX_ADD, command, flags_for, json_of, play, script_of
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.full


def log_of(root, result):
    return Project(root).folder / "runs" / result.run / "events.jsonl"


def test_runs_are_listed_filtered_and_summed_up(tmp_path):
    first = episodes.failed(tmp_path)
    second, _ = play(tmp_path, "Fix the failing tests of the Zebra", {"calc.py": FIX_ADD}, files=["calc.py"])
    rows = json_of(command("runs", "--repo", tmp_path, "--json"))["runs"]
    assert [(row["run"], row["applied"]) for row in rows] == [(second.run, True), (first.run, False)]

    def found(*given):
        return [run.run for run in chosen_runs(Project(tmp_path), *given)]

    assert found("zebra calc.py") == found("", ["verified"], "1h") == [second.run]
    assert found("test_add") == found("", ["failed"]) == [first.run]
    assert found("%") == found("", [], "2999-01-01") == []
    for bad in (("", ["won"]), ("", [], "lately")):
        with pytest.raises(SetupError, match="Give"):
            found(*bad)
    stats = json_of(command("stats", "--repo", tmp_path, "--json"))
    assert stats["outcomes"] == {"failed": 1, "autonomous_verified_success": 1}
    assert stats["failure_types"] == {"model": 1, "recovery": 1}
    assert stats["by_model"]["scripted"]["calls"] == first.usage.calls + second.usage.calls
    assert "[recovery]" in command("show", first.run, "--repo", tmp_path).out


def test_a_failure_is_open_until_a_later_run_mends_it_and_a_hint_counts_as_a_person(tmp_path):
    episodes.failed(tmp_path)
    add_note(Project(tmp_path), "Money is in cents.", [])
    run = Project(tmp_path).find_run(None)
    episodes.execute(tmp_path, "grep -q zebra calc.py", profile="inspect")
    told = command("context", "--repo", tmp_path).out
    assert "zebra" not in told
    assert "Failing: test_calc.py::Tests::test_add" in told
    assert "- Money is in cents." in told
    fix = "```python\ndef add(a, b):\n    return a + b\n```"
    with ScriptedServer(script_of({"calc.py": fix})) as server:
        assert command("resume", run, "--hint", "Add them.", *flags_for(server, tmp_path)).returncode == 0
    assert brief(Project(tmp_path))["open_failures"] == []
    assert "Needed a person: 1 of 2 (50%)" in command("stats", "--repo", tmp_path).out


def test_a_torn_log_opens_and_a_newer_one_is_refused_by_name(tmp_path):
    log = log_of(tmp_path, episodes.verified(tmp_path))
    whole = log.read_bytes()
    log.write_bytes(whole[:-40])
    assert "No verdict" in command("show", "--repo", tmp_path).out
    assert command("report", "--repo", tmp_path).returncode == 0
    assert next(summaries(Project(tmp_path))).outcome == "stopped"
    log.write_bytes(whole.replace(b'{"format": 1', b'{"format": 7'))
    assert "format 7; this version reads 1" in command("show", "--repo", tmp_path).err
    assert "format 7" in command("runs", "--repo", tmp_path).out


def test_gc_takes_caches_first_and_never_what_undo_or_a_checkpoint_needs(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    first, _ = play(tmp_path, None, {"calc.py": FIX_ADD})
    second, _ = play(tmp_path, None, {})
    project = Project(tmp_path)
    assert "Checkpoint" in command("checkpoint", "create", "fixed", "--repo", tmp_path).out
    (project.folder / "baseline.json").write_bytes(bytes(2**21))
    assert "Would remove" in command("gc", "--repo", tmp_path, "--max-state-mb", 0, "--dry-run").out
    assert collect_garbage(project, 1).removed == ["cache baseline.json"]
    with project.lock(first.run):
        assert collect_garbage(project, 0).removed == []
    assert "over 0 MB" in command("gc", "--repo", tmp_path, "--max-state-mb", 0).out
    assert project.runs() == [second.run]
    assert command("undo", "--repo", tmp_path).returncode == 0
    assert contents(tmp_path) == before
    assert "Restored calc.py" in command("checkpoint", "restore", "fixed", "--repo", tmp_path).out
    assert json_of(command("checkpoint", "list", "--repo", tmp_path, "--json"))["checkpoints"][0]["name"] == "fixed"
