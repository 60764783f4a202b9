"""Whole benches against a scripted model."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from residents.bench import attempt
from residents.bench.results import Results
from residents.bench.run import run_bench
from residents.bench.tasks import load_tasks
from residents.domain.errors import ModelError, SetupError
from residents.episode.events import Called
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from tests.support.scenario import CALCULATOR, COMMAND, FIX_ADD, NO_EDIT, UNITTEST, block, command, json_of, unit_tests
from tests.support.server import ScriptedServer, Status

TASK = {"id": "add", "check": UNITTEST, "files": CALCULATOR, "gold": ["calc.py"]}
HIDDEN = {"test_hidden.py": unit_tests("from calc import add", unseen="self.assertEqual(add('a', 'b'), 'ba')")}


def replying(reply):
    return ScriptedServer(lambda call: reply if call.address == "calc.py" else NO_EDIT)


def task_file(folder, *tasks):
    (folder / "tasks.jsonl").write_text("".join(json.dumps(TASK | task) + "\n" for task in tasks or [{}]))
    return folder / "tasks.jsonl"


def bench(folder, server, *tasks, reuse=True, **flags):
    results = Results(folder / "out")
    flags = {"model": "scripted", "base_url": server.url, **flags}
    run_bench(load_tasks([task_file(folder, *tasks)]), [], flags, results, reuse=reuse)
    return results.read()


@pytest.mark.full
def test_the_command_measures_reports_and_repeats_nothing(tmp_path):
    out = tmp_path / "out"
    with replying(FIX_ADD) as server:
        arguments = ["bench", task_file(tmp_path), "--out", out, "--model", "scripted", "--base-url", server.url]
        [arm] = json_of(command(*arguments, "--json"))["arms"]
        calls, again = len(server.calls), command(*arguments, "--no-reuse")
    assert (arm["solved"]["count"], arm["activation_recall"]["value"], arm["valid_output"]["value"]) == (1, 1, 1)
    assert arm["usage"]["calls"] == calls == len(server.calls)
    assert again.returncode == 0
    assert "1/1 100% [21%, 100%]" in again.out
    assert "1/1 100% [21%, 100%]" in (out / "report.md").read_text()
    line = (out / "results.jsonl").read_text()
    assert '"/' not in line
    events = EventLog(out / json.loads(line)["log"], Secrets()).read()
    assert any("return a - b" in event.request.conversation[0] for event in events if isinstance(event, Called))
    assert not list(Path(os.environ["RESIDENTS_HOME"]).iterdir())


def test_hidden_tests_are_never_seen_and_expose_a_false_success(tmp_path):
    check = f"test ! -e test_hidden.py && {UNITTEST}"
    with replying(FIX_ADD) as server:
        [result] = bench(tmp_path, server, {"hidden": HIDDEN, "check": check, "judge": UNITTEST})
    assert (result.solved, result.outcome.is_verified) == (False, True)
    assert (result.wrong_drafts, result.caught_drafts) == (1, 0)
    assert not any("unseen" in call.prompt for call in server.calls)


def test_a_check_cannot_read_the_task_file_even_in_a_granted_folder(tmp_path):
    granted = tmp_path / "granted"
    granted.mkdir()
    (granted / "other").write_text("check")
    check = f"grep -q check {granted}/other && ! grep -q check {granted}/tasks.jsonl && {UNITTEST}"
    with replying(FIX_ADD) as server:
        [result] = bench(granted, server, {"check": check}, allow_read=[granted])
    assert result.solved


def test_a_right_draft_that_was_not_applied_solves_nothing(tmp_path):
    with replying(block("    return a - b", "    return a * b")) as server:
        lenient, strict = bench(tmp_path, server, {"judge": "true"}, {"id": "strict"}, rounds=1)
    assert (lenient.solved, lenient.changed, lenient.wrong_drafts) == (False, [], 0)
    assert (strict.solved, strict.wrong_drafts, strict.caught_drafts) == (False, 1, 1)
    assert strict.replies == strict.by_role["resident"].calls


@pytest.mark.full
def test_a_reused_call_costs_its_tokens_and_its_time(tmp_path):
    with replying(FIX_ADD) as server:
        [asked] = bench(tmp_path, server)
        for record in (tmp_path / "out" / "calls").iterdir():
            record.write_text(json.dumps(json.loads(record.read_text()) | {"seconds": 600}))
        reused = bench(tmp_path, server, rounds=2)[-1]
        late = bench(tmp_path, server, max_minutes=10 * asked.usage.calls - 1)[-1]
        assert len(server.calls) == asked.usage.calls
        bench(tmp_path, server, rounds=1, reuse=False)
    assert (reused.solved, reused.usage) == (True, asked.usage)
    assert reused.seconds > 600 * asked.usage.calls
    assert (late.solved, late.usage.calls) == (False, asked.usage.calls - 1)
    assert len(server.calls) == 2 * asked.usage.calls


def test_a_crash_costs_one_task_and_a_changed_task_is_run_again(tmp_path, monkeypatch):
    real = attempt.run_task

    async def crashing(project, order, **named):
        if order.task.text == "Crash.":
            raise KeyError(str(project.tree.root / "calc.py"))
        return await real(project, order, **named)

    monkeypatch.setattr(attempt, "run_task", crashing)
    with replying(FIX_ADD) as server:
        crashed, other = bench(tmp_path, server, {"task": "Crash."}, {"id": "other"})
        *_, fixed = results = bench(tmp_path, server, {}, {"id": "other"})
    assert (crashed.solved, crashed.error, other.solved) == (False, "KeyError: 'calc.py'", True)
    assert (len(results), fixed.task, fixed.solved) == (3, "add", True)


def test_a_model_that_refuses_stops_the_bench_and_records_nothing(tmp_path):
    with ScriptedServer(lambda _: Status(401)) as server, pytest.raises(ModelError):
        bench(tmp_path, server)
    assert Results(tmp_path / "out").read() == []


@pytest.mark.full
def test_an_interrupted_bench_keeps_what_is_done_and_reports_on_the_tasks_named(tmp_path):
    tasks = task_file(tmp_path, {}, {"id": "second", "task": "Make add() sum, as the second task."})
    started = []

    def script(call):
        if started and "second task" in call.prompt:
            started.pop().terminate()
        return FIX_ADD if call.address == "calc.py" else NO_EDIT

    with ScriptedServer(script) as server:
        arguments = ["bench", tasks, "--out", tmp_path / "out", "--model", "scripted", "--base-url", server.url]
        started.append(process := subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL))
        assert process.wait(120) == 130
        assert [result.task for result in Results(tmp_path / "out").read()] == ["add"]
        [arm] = json_of(command(*arguments, "--only", "second", "--json"))["arms"]
    assert arm["solved"]["of"] == 1
    assert "2/2 100%" in (tmp_path / "out" / "report.md").read_text()


def test_a_wrong_variant_or_sandbox_is_refused_before_any_task(tmp_path):
    tasks, results = load_tasks([task_file(tmp_path)]), Results(tmp_path / "out")
    with pytest.raises(SetupError, match="full"):
        run_bench(tasks, ["ful"], {}, results)
    with replying(FIX_ADD) as server, pytest.raises(SetupError, match="no sandbox called"):
        bench(tmp_path, server, sandbox="box")
    assert results.read() == []
