import json
import signal
import subprocess
import threading
import time
from contextlib import suppress

import psutil
import pytest

from residents.batch.result_store import PREDICTIONS, ResultStore
from residents.batch.shared_budget import BudgetTerms, SharedBudget
from residents.batch.tasks import BadLine, read_tasks
from residents.domain.usage import Usage
from residents.models.budget import Caps
from tests.support.batches import batch_command, batch_words, results_in, write_tasks
from tests.support.cluster import kill_all_of, two_nodes
from tests.support.projects import contents, git, repository
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, command, fence, script_of
from tests.support.server import ScriptedServer

VERIFIED = "autonomous_verified_success"


def fixing(call):
    return FIX_ADD


def outcomes(folder):
    return sorted((line["id"], line["outcome"]) for line in results_in(folder))


@pytest.mark.full
def test_each_task_gets_a_line_and_an_episode_and_a_bad_one_costs_only_itself(tmp_path):
    here, source = repository(tmp_path / "here", CALCULATOR), repository(tmp_path / "source", CALCULATOR)
    before = contents(source)
    rows = [{"id": "a", "repo": "here"}, "{torn", {"id": "../B", "repo": source.as_uri()}, {"id": "c", "repo": "none"}]
    write_tasks(tmp_path, rows)
    with ScriptedServer(fixing) as server:
        assert command(*batch_words(tmp_path, server)).returncode == 1
        expected = [("../B", VERIFIED), ("a", VERIFIED), ("c", None), ("line-2", None)]
        assert outcomes(tmp_path) == expected
        lines = {line["id"]: line for line in results_in(tmp_path)}
        assert (lines["a"]["applied"], lines["../B"]["applied"], contents(source)) == (True, False, before)
        assert "is not a folder" in lines["c"]["error"]
        assert command("verify", tmp_path / "out" / lines["../B"]["episode"], "--repo", source).returncode == 0
        assert "calc.py" in command("undo", "--repo", here).out
        calls = len(server.calls)
        repository(tmp_path / "none", CALCULATOR)
        write_tasks(tmp_path, [rows[0], *rows[2:]])
        again = command(*batch_words(tmp_path, server))
        assert again.returncode == 0 and "Skipping 2 tasks" in again.err
    assert outcomes(tmp_path) == [*expected[:2], ("c", VERIFIED)]
    assert len(server.calls) == calls + 1


@pytest.mark.parametrize("victim", ["worker", "batch", "interrupt"])
@pytest.mark.full
def test_a_kill_loses_no_task_and_repeats_none(tmp_path, victim):
    write_tasks(tmp_path, [{"id": name, "repo": str(repository(tmp_path / name, CALCULATOR))} for name in "ab"])
    asked, release = threading.Event(), threading.Event()

    def script(call):
        if len(server.calls) == 2:
            asked.set()
            release.wait(60)
        return FIX_ADD

    with ScriptedServer(script) as server:
        with subprocess.Popen(batch_command(tmp_path, server, "--workers", 1)) as batch:
            assert asked.wait(60)
            family = psutil.Process(batch.pid).children()
            if victim == "worker":
                next(process for process in family if "spawn_main" in " ".join(process.cmdline())).kill()
            else:
                batch.send_signal(signal.SIGKILL if victim == "batch" else signal.SIGINT)
            assert batch.wait(60) == {"worker": 0, "batch": -9, "interrupt": 130}[victim]
        release.set()
        for process in family:
            with suppress(psutil.Error):
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.05)
        assert command(*batch_words(tmp_path, server)).returncode == 0
    assert outcomes(tmp_path) == [("a", VERIFIED), ("b", VERIFIED)]
    assert len(server.calls) == 3


@pytest.mark.full
def test_the_budget_is_shared_and_lasts_across_a_resume(tmp_path):
    repository(tmp_path / "one", CALCULATOR)
    write_tasks(tmp_path, [{"id": number, "repo": "one"} for number in range(2)])
    with ScriptedServer(lambda _: FIX_ADD + "\n" + " ".join(map(str, range(900)))) as server:
        words = batch_words(tmp_path, server, "--no-apply", "--rate", 600, "--context-window", 2_000, "--json")
        for _ in range(2):
            done = command(*words, "--total-tokens", 1_600)
            assert (done.returncode, json.loads(done.out)["unfinished"], len(server.calls)) == (1, 1, 1), done.err
            assert "Raise --total-tokens" in done.err
        assert command(*words, "--total-tokens", 9_000).returncode == 0
    assert outcomes(tmp_path) == [("0", VERIFIED), ("1", VERIFIED)]


@pytest.mark.full
def test_a_changed_repository_is_a_new_task_and_folders_within_each_other_take_turns(tmp_path):
    top = repository(tmp_path / "top", {**CALCULATOR, **{f"in/{path}": text for path, text in CALCULATOR.items()}})
    repository(top, {"later": ""})
    with ScriptedServer(fixing) as server:
        write_tasks(tmp_path, [{"id": "a", "repo": "top", "commit": "HEAD~1"}])
        assert command(*batch_words(tmp_path, server)).returncode == 0
        inner = {"repo": "top", "check": f"cd in && {UNITTEST}", "files": "in/calc.py"}
        write_tasks(tmp_path, [{"id": "a", "repo": "top/in"}, {"id": "b", **inner}])
        assert command(*batch_words(tmp_path, server)).returncode == 0
    assert outcomes(tmp_path) == [("a", VERIFIED), ("b", "nothing_to_fix")]


def test_the_shared_budget_spaces_calls_and_counts_those_of_a_lost_worker():
    budget, most = SharedBudget(BudgetTerms(Caps(tokens=250), 0.01, Usage())), Usage(1, 60, 40)
    assert budget.reserve("a", most) == 0
    assert budget.reserve("b", most) == pytest.approx(6_000, abs=60)
    assert budget.reserve("c", most) is None
    budget.settle("a", most, Usage(1, 60, 0))
    budget.forfeit("b")
    assert "160 are spent" in budget.reserve("c", most)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("[1]", "not a JSON object"),
        ('{"id": "b"}', "`repo`: field required"),
        ('{"id": "b", "repo": ".", "chek": "x"}', "the keys are id, repo"),
        ('{"id": "a", "repo": "."}', "used by an earlier line"),
        ('{"id": "b", "repo": ".", "commit": "--upload-pack=x"}', "`commit`"),
        ('{"id": "b", "repo": "~nobody-at-all/x"}', "home"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bad_line_is_named(tmp_path, line, said, encoding):
    (tmp_path / "tasks").write_bytes(f'{{"id": "a", "repo": ".", "task": "é\u2028"}}\r\n\r\n{line}'.encode(encoding))
    good, bad = read_tasks(tmp_path / "tasks", None)
    assert (good.task, good.repo) == ("é\u2028", str(tmp_path))
    assert isinstance(bad, BadLine) and "Line 3" in bad.error and said in bad.error


@pytest.mark.full
def test_an_instance_gives_a_prediction_with_new_files_and_its_solution_is_not_read(tmp_path):
    root = repository(tmp_path / "testbed", CALCULATOR)
    instance = {
        "instance_id": "o__r-1",
        "repo": "o/r",
        "base_commit": git(root, "rev-parse", "HEAD").strip(),
        "problem_statement": "Fix the tests.",
    }
    write_tasks(tmp_path, [json.dumps(instance | {"patch": "GOLD", "hints_text": "GOLD", "FAIL_TO_PASS": "GOLD"})])
    assert read_tasks(tmp_path / "tasks.jsonl", None)[0].repo == "https://github.com/o/r.git"
    plan = '<assign to="calc.py">Fix add.</assign><assign to="extra.py">Write it.</assign>'
    with ScriptedServer(script_of({"activation": plan, "calc.py": FIX_ADD, "extra.py": fence("x = 1")})) as server:
        assert command(*batch_words(tmp_path, server, "--repo", root, "--check", UNITTEST)).returncode == 0
        other = repository(tmp_path / "other", {"a": ""})
        assert "has no commit" in command(*batch_words(tmp_path, server, "--repo", other, "--out", other / "o")).err
    assert not [call for call in server.calls if "GOLD" in call.prompt]
    (prediction,) = results_in(tmp_path, "predictions.jsonl")
    assert list(prediction) == ["instance_id", "model_name_or_path", "model_patch"]
    (tmp_path / "patch").write_text(prediction["model_patch"])
    git(root, "apply", tmp_path / "patch")
    assert git(root, "status", "-s") == " M calc.py\n?? extra.py\n"


@pytest.mark.full
def test_on_ray_a_lost_node_loses_no_task_and_changes_come_home(tmp_path):
    pytest.importorskip("ray")
    roots = [repository(tmp_path / f"r{number}", CALCULATOR) for number in range(8)]
    write_tasks(
        tmp_path, [{"id": root.name, "repo": root.as_uri() if root is roots[1] else str(root)} for root in roots]
    )
    with two_nodes(1) as (address, second), ScriptedServer(fixing) as server:
        flags = ["--engine", "ray", "--ray-address", address, "--total-tokens", 10**6]
        with subprocess.Popen(batch_command(tmp_path, server, *flags)) as batch:
            while len(server.calls) < 3 and batch.poll() is None:
                time.sleep(0.02)
            kill_all_of(second)
            assert batch.wait(300) == 0
    assert outcomes(tmp_path) == [(root.name, VERIFIED) for root in roots]
    assert ["a + b" in (root / "calc.py").read_text() for root in roots] == [True, False, *[True] * 6]
    assert command("undo", "--repo", roots[0]).returncode == 0
    assert command("report", "--repo", roots[0]).returncode == 0


def test_a_file_from_an_older_windows_editor_keeps_its_accents(tmp_path):
    (tmp_path / "tasks.jsonl").write_bytes('{"id": "a", "repo": ".", "task": "Rename Café"}\r\n'.encode("cp1252"))
    assert [task.task for task in read_tasks(tmp_path / "tasks.jsonl", None)] == ["Rename Café"]


def test_a_prediction_is_not_lost_after_one_that_a_crash_cut_short(tmp_path):
    with ResultStore(tmp_path).opened({}):
        (tmp_path / PREDICTIONS).write_text('{"instance_id": "a", "model_pa')
    store = ResultStore(tmp_path)
    with store.opened({}):
        store.add({"id": "a"}, {"instance_id": "a"})
    assert json.loads((tmp_path / PREDICTIONS).read_text().splitlines()[-1]) == {"instance_id": "a"}
