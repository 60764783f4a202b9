from xml.etree import ElementTree

import pytest

from residents.app.settings import Settings
from residents.bench.arms import Arm, folder_name, without_folders
from residents.bench.report import write_report
from residents.bench.results import BenchResult, Results
from residents.bench.summary import summarise
from residents.domain.errors import SetupError
from residents.domain.usage import Usage


def result(task, variant="full", solved=True, digest="1", settings=(), **fields):
    arm = Arm(variant=variant, settings=dict(settings))
    return BenchResult(task=task, digest=digest, arm=arm, solved=solved, **{"seconds": 1} | fields)


def test_an_arm_holds_what_matters_and_no_path():
    settings = Settings(model="local:/my models/small.gguf", rounds=1, policy="auto", allow_read=("/data",))
    assert Arm.of("full", settings).name == "full model=local:small.gguf rounds=1"
    assert Arm.of("full", Settings(model="org/name", base_url="http://127.0.0.1:1")).name == "full model=org/name"
    assert without_folders("No '/home/me/x/a.py', nor src/b.py") == "No 'a.py', nor src/b.py"
    assert len({folder_name(name).lower() for name in ("a/1", "a-1", "A-1", "..")} - {"", ".."}) == 4


def test_arms_are_named_by_how_they_differ_and_paired_on_shared_tasks():
    first = [result(task, solved=task != "c", settings={"model": "m"}) for task in "abcd"]
    second = [result(task, solved=task in "ce", settings={"model": "m", "rounds": 1}, seconds=3) for task in "abce"]
    summary = summarise(first + second)
    assert ([arm.name for arm in summary.arms], summary.settings) == (["full", "full rounds=1"], {"model": "m"})
    paired = summary.arms[1].difference
    assert (paired.tasks, paired.won, paired.lost, paired.seconds.value) == (3, 1, 2, 2)
    assert paired.solved.value == pytest.approx(-1 / 3)
    assert summary.arms[0].difference is None


def test_shares_count_only_what_is_known():
    local, paid = Usage(1, 30, 10), Usage(1, 5, 5, None)
    [arm] = summarise(
        [
            result("a", gold=["x", "y"], activated=["x", "z", "w"], replies=4, valid_replies=3, by_model={"l": local}),
            result("b", gold=["x"], usage=paid, by_model={"l": local, "p": paid}, recoveries=["afresh"]),
            result("c", solved=False, outcome="autonomous_verified_success", activated=["q"]),
            result("d", solved=False, outcome="unverified_success", wrong_drafts=3, caught_drafts=2),
        ]
    ).arms
    shares = (arm.activation_recall, arm.activation_precision, arm.valid_output, arm.wrong_drafts_caught)
    assert [(share.count, share.of) for share in shares] == [(1, 2), (1, 3), (3, 4), (2, 3)]
    assert (arm.false_successes.count, arm.false_successes.of) == (1, 1)
    assert (arm.cost, arm.by_model, arm.recoveries) == (None, {"l": local + local, "p": paid}, {"afresh": 1})


def test_a_torn_line_is_passed_over_and_a_newer_format_refused(tmp_path):
    results, path = Results(tmp_path), tmp_path / "results.jsonl"
    results.add(result("a"))
    path.write_bytes(path.read_bytes() * 2 + b'{"format": 1, "ta')
    results.add(result("b"))
    assert [found.task for found in results.current({})] == ["a", "b"]
    path.write_text('{"format": 2}\n')
    with pytest.raises(SetupError, match="format 2"):
        results.read()


def test_results_of_an_older_version_of_a_task_are_left_out(tmp_path):
    results = Results(tmp_path)
    for found in (result("a"), result("a", "other"), result("a", digest="2")):
        results.add(found)
    assert [found.digest for found in results.current({})] == ["2"]
    assert [found.digest for found in results.current({"a": "1"})] == ["1", "1"]


def test_one_bench_at_a_time_writes_to_a_folder(tmp_path):
    with Results(tmp_path).held([]), pytest.raises(SetupError, match="Another bench"), Results(tmp_path).held([]):
        pass


def test_names_stay_text_in_the_report_and_the_plot(tmp_path):
    results = Results(tmp_path)
    results.add(result("a", kind="a|b"))
    results.add(result("a", "<script>&\x01"))
    write_report(results, [])
    report, plot = (tmp_path / "report.md").read_text(), ElementTree.parse(tmp_path / "plot.svg")
    assert "<script>" not in report
    assert r"| a\|b |" in report
    assert "<script>&" in [element.text for element in plot.iter()]
