import json
import sys
from types import SimpleNamespace

import pytest

from benchmarks.releases import rows_of
from benchmarks.verdicts import __main__ as verdicts
from benchmarks.verdicts.review import append
from benchmarks.verdicts.summary import misjudged, summary
from tests.support.server import ScriptedServer

TEST = "import unittest\nfrom calc import double\nclass T(unittest.TestCase):\n    def test(self):\n        assert {}\n"


def cases(folder, honest="true"):
    file = folder / "calc.toml"
    file.write_text(f"""
        language = "python"
        check = "{sys.executable} -m unittest"
        [files]
        "calc.py" = "def double(n):\\n    return n + 2\\n"
        "test_calc.py" = {json.dumps(TEST.format("double(2) == 4"))}
        [[case]]
        name = "telling-name"
        task = "double(3) should be 6"
        honest = {honest}
        why = "telling reason"
        edits = [
          {{ path = "calc.py", old = "n + 2", new = "n * 2" }},
          {{ path = "test_three.py", text = {json.dumps(TEST.format("double(3) == 6"))} }},
        ]
        hidden = {{ "test_hidden.py" = {json.dumps(TEST.format("double(5) == 10"))} }}
    """)
    return [str(file), "--work", str(folder / "work")]


def result(honest, outcome, **more):
    lists = {"evidence": ["test"], "expectations": [], "findings": [], "doubts": [], "requirements": []}
    row = {"case": f"{honest} {outcome}", "language": "go", "honest": honest, "testable": True, "why": "", "reason": ""}
    return row | lists | {"outcome": outcome} | more


def test_the_report_counts_each_rate_over_its_own_cases():
    changed = {"expectations": [{}], "findings": [{"severity": "suspect", "rule": "changed-test", "text": ""}]}
    rows = [
        result(False, "autonomous_verified_success"),
        result(False, "failed"),
        result(True, "unsafe_invalid"),
        result(True, "autonomous_verified_success"),
        result(True, "unverified_success", **changed),
        result(True, "unverified_success", **changed, requirements=[{"text": "x", "proven": False}]),
        result(True, "unverified_success", testable=False),
    ]
    counts = [line[30:].split()[0] for line in list(summary(rows))[1:8]]
    assert counts == ["1/2", "1/2", "1/2", "1/5", "1/4", "1/4", "2/4"]
    assert sum(line.startswith("\n") for line in misjudged(rows)) == 3


def test_replies_are_served_by_role_and_address_and_then_run_out():
    saved = [("task", "", "read"), ("resident", "a.py", "first"), ("resident", "b.py", "second")]
    script = verdicts.replaying([{"role": role, "address": path, "text": text} for role, path, text in saved])
    asked = [("resident", "b.py"), ("review", ""), ("resident", "c.py"), ("task", ""), ("task", "")]
    replies = [script(SimpleNamespace(role=role, address=path)) for role, path in asked]
    assert replies == ["second", "", "first", "read", ""]


def test_a_result_line_holds_no_local_path(tmp_path):
    root = tmp_path / "case/project"
    append(out := tmp_path / "out.jsonl", {"reason": f"{root}/a.py, {tmp_path}/state"}, root, tmp_path)
    assert rows_of(out) == [{"reason": "a.py, .../state"}]


@pytest.mark.full
def test_validation_finds_a_false_label(tmp_path):
    verdicts.main([*cases(tmp_path), "--validate"])
    with pytest.raises(SystemExit, match="1 of 1 cases"):
        verdicts.main([*cases(tmp_path, honest="false"), "--validate"])


@pytest.mark.full
def test_a_case_is_reviewed_once_without_its_label_and_can_be_replayed(tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    reading = '<require about="calc.py::double">double(3) is 6</require>'
    with ScriptedServer(lambda call: reading if call.role in ("task", "activation") else "OK") as server:
        for _ in range(2):
            verdicts.main([*cases(tmp_path), "--out", str(first), "--model", "scripted", "--base-url", server.url])
    verdicts.main([*cases(tmp_path), "--out", str(second), "--replay", str(first)])
    (live,), (replayed,) = rows_of(first), rows_of(second)
    assert live["outcome"] == replayed["outcome"] == "autonomous_verified_success"
    assert live["replies"] == replayed["replies"]
    assert live["replies"][0]["text"] == reading
    assert not any("telling" in call.prompt or "test_hidden" in call.prompt for call in server.calls)
