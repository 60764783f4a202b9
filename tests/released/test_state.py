"""What the release stored still opens, undoes and resumes. `record.py` shows how each state was made."""

import json

import pytest

from tests.released.driving import FIXED, FIXES, PROJECT, TASK, Machine, edit, flags_for, model, write

VERIFIED = "autonomous_verified_success"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def results_in(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_a_finished_run_opens(machine):
    shown = machine.lay_out("applied").ok("show", "--json").json

    assert (shown["outcome"], shown["applied"], shown["changed"]) == (VERIFIED, True, ["calc.py", "scale.py"])
    assert [(run["run"], run["task"]) for run in machine.ok("runs", "--json").json["runs"]] == [(shown["run"], TASK)]
    assert "test_add" in machine.ok("show").out
    assert "-    return a - b\n+    return a + b\n" in machine.ok("diff").out
    machine.ok("report", "--out", "../page.html")
    assert TASK in (machine.folder / "page.html").read_text()


def test_a_finished_run_is_undone_and_redone(machine):
    machine.lay_out("applied").ok("undo")
    assert machine.tree() == PROJECT
    machine.ok("redo")
    assert machine.tree() == PROJECT | FIXED


def test_a_finished_run_is_exported_and_its_package_confirmed(machine):
    machine.lay_out("applied").ok("export", "--out", "../package")
    machine.ok("undo")
    assert machine.ok("verify", "../package", "--json").json["confirmed"]


def test_an_interrupted_run_resumes(machine):
    (stopped,) = machine.lay_out("interrupted").ok("runs", "--json").json["runs"]
    with model(FIXES) as server:
        result = machine.ok("resume", stopped["run"], "--json", *flags_for(server)).json

    assert (result["outcome"], machine.tree()) == (VERIFIED, PROJECT | FIXED)
    machine.ok("undo")
    assert machine.tree() == PROJECT


def test_a_failed_run_resumes_from_its_draft_with_a_hint(machine):
    assert "+    return n * 4" in machine.lay_out("failed").ok("diff").out
    with model({"scale.py": edit("n * 4", "n * 2")}) as server:
        result = machine.ok("resume", "--hint", "Twice is times two.", "--json", *flags_for(server)).json

    assert (result["outcome"], machine.tree()) == ("assisted_verified_success", PROJECT | FIXED)
    assert any("Twice is times two." in call.prompt for call in server.calls)


def test_the_journal_of_a_killed_apply_is_recovered(machine):
    assert machine.lay_out("half_applied").tree()["calc.py"] == FIXED["calc.py"]
    assert "Finished the interrupted apply" in machine.residents("apply").err
    assert machine.tree() == PROJECT | FIXED
    machine.ok("undo")
    assert machine.tree() == PROJECT


def test_a_checkpoint_is_restored(machine):
    machine.lay_out("checkpoint").ok("checkpoint", "restore", "halfway")
    assert machine.tree() == PROJECT | {"calc.py": FIXED["calc.py"], "notes.txt": "Kept.\n"}


def test_a_library_opens_in_each_scope_and_is_still_trusted(machine):
    listed = machine.lay_out("library").ok("library", "list", "--json").json["entries"]
    orders = machine.ok("library", "show", "tool:orders", "--json").json

    trusted = {entry["address"] for entry in listed if entry["trusted"]}
    assert trusted >= {"docs:guide", "harness:release", "tool:orders"}
    assert {item["name"]: item["may_write"] for item in orders["operations"]} == {
        "list_orders": False,
        "add_order": True,
    }
    assert "Tag the commit first." in machine.ok("library", "show", "harness:release").out


def test_trusted_settings_stay_trusted_until_they_change(machine):
    def warns():
        done = machine.residents("doctor", "--check", "true", *flags_for(server))
        return "residents trust" in done.out + done.err

    machine.lay_out("library")
    with model({}) as server:
        assert not warns()
        write(machine.repo, {"residents.toml": 'allow_env = ["OTHER"]\n'})
        assert warns()


def test_memory_opens_and_reaches_the_model(machine):
    facts = machine.lay_out("applied").ok("memory", "list", "--json").json["facts"]
    assert {fact["kind"] for fact in facts if fact["holds"]} == {"check", "together", "note"}

    with model({}) as server:
        machine.residents("run", "Document add", "--file", "calc.py", "--check", "true", *flags_for(server))
    assert any("add takes whole cents." in call.prompt for call in server.calls)


def test_the_record_of_a_model_is_added_to(machine):
    (record,) = machine.lay_out("applied").home.glob("conduct/*.json")
    before = json.loads(record.read_text())["free"]["sound"]
    with model({"calc.py": edit("a + b", "b + a")}) as server:
        machine.residents("run", "Swap the terms", "--file", "calc.py", "--check", "true", *flags_for(server))

    assert json.loads(record.read_text())["free"]["sound"] > before


def test_a_package_is_confirmed(machine):
    checked = machine.lay_out("package").ok("verify", "../package", "--json").json
    assert (checked["confirmed"], checked["claimed"], checked["outcome"]) == (True, VERIFIED, VERIFIED)


@pytest.mark.parametrize(("command", "tasks", "out"), [("batch", "tasks.jsonl", "out"), ("bench", "tasks", "results")])
def test_unfinished_work_goes_on_and_keeps_its_results(machine, command, tasks, out):
    file = machine.lay_out(command).folder / out / "results.jsonl"
    (before,) = results_in(file)
    with model(FIXES) as server:
        machine.ok(command, f"../{tasks}", "--out", f"../{out}", *flags_for(server))

    kept, added = results_in(file)
    assert (kept, added["outcome"]) == (before, VERIFIED)
