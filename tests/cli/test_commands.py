import os
import re
import signal
import subprocess
import sys
import threading

import pytest
from typer.main import get_command

from residents.app.settings import Settings
from residents.cli.main import app
from tests.support.projects import contents, git, repository, write
from tests.support.scenario import (
    CALCULATOR,
    COMMAND,
    FIX_ADD,
    UNITTEST,
    block,
    command,
    fence,
    flags_for,
    json_of,
    message,
    play,
    prompts_to,
    script_of,
)
from tests.support.server import Dropped, ScriptedServer, Status

WITH_NOTES = {**CALCULATOR, "notes.md": "Old\n"}
BOTH = {"calc.py": FIX_ADD + message("notes.md", "Say so."), "notes.md": block("Old", "New")}


def test_json_is_one_object_with_the_promised_keys_and_undo_and_redo_work(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    with ScriptedServer(script_of({"calc.py": FIX_ADD})) as server:
        done = command("fix", *flags_for(server, tmp_path), "--json")
    result, after = json_of(done), contents(tmp_path)
    assert (done.returncode, result["outcome"], result["applied"]) == (0, "autonomous_verified_success", True)
    assert (result["changed"], result["rounds"], result["usage"]["calls"]) == (["calc.py"], 1, 2)
    assert {"input_tokens", "output_tokens", "cost"} <= result["usage"].keys() and result["run"]
    assert "calc.py: edited" in done.err and "\x1b" not in done.err
    (tmp_path / "mine.txt").write_text("by hand")
    assert command("undo", "--repo", tmp_path).returncode == 0
    assert contents(tmp_path).items() > before.items()
    assert command("redo", "--repo", tmp_path).returncode == 0
    assert contents(tmp_path).items() > after.items()
    (tmp_path / "calc.py").write_text("mine = 1\n")
    assert command("undo", "--repo", tmp_path).returncode == 2
    assert (tmp_path / "calc.py").read_text() == "mine = 1\n"


@pytest.mark.parametrize(("extra", "code"), [([], 3), (["--accept-unverified"], 0)])
def test_a_task_from_standard_input_and_a_summary_that_keeps_text_as_text(tmp_path, extra, code):
    write(tmp_path, {"né[bold].md": "Old\n"})
    with ScriptedServer(script_of({"né[bold].md": block("Old", "[red]New\x1b[2J")})) as server:
        flags = ["--repo", tmp_path, "--file", "né[bold].md", "--model", "m", "--base-url", server.url, *extra]
        done = command("run", "-", *flags, stdin="Say café\r\n".encode("utf-16"))
    assert done.returncode == code and "# Task\nSay café\n" in server.calls[0].prompt
    assert (
        "+[red]New\\x1b[2J" in done.out and "Applied, not proven: " in done.out and "Next: residents undo" in done.out
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run", "  "], "task is empty"),
        (["run", "-"], "limit is 200,000"),
        (["run", "Go", "--model", "nonsense"], "nonsense"),
        (["run", "Go", "--model", "local:/no/such/model.gguf"], "model.gguf"),
        (["run", "Go", "--repo", "no/such/folder"], "not a folder"),
        (["run", "Go", "--file", "../outside.py"], "outside"),
        (["run", "Go", "--continue"], "no run"),
        (["fix", "--rounds", "0"], "rounds"),
        (["fix", "--commit"], "git init"),
        (["resume", "nonsense"], "no run"),
        (["undo"], "nothing to undo"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2(tmp_path, arguments, complaint):
    done = command(*arguments, cwd=write(tmp_path, CALCULATOR), stdin=b"word " * 50_000)
    assert done.returncode == 2 and complaint in done.err and done.err.count("\n") == 1


def test_help_leads_with_the_five_main_commands():
    rows = re.findall(r"^  (\S+)  +\S", command("--help").out, re.MULTILINE)
    assert rows[:5] == ["run", "fix", "refactor", "review", "chat"] and rows.count("run") == 1


def test_every_command_and_flag_is_explained_in_whole_sentences_with_its_default():
    commands = [get_command(app)]
    for found in commands:
        commands += getattr(found, "commands", {}).values()
        assert re.fullmatch(r"[A-Z].+\.", found.help, re.DOTALL), found.name
        for parameter in (parameter for parameter in found.params if "completion" not in parameter.name):
            assert re.fullmatch(r"[A-Z]\w*( \S+){2,}\.", parameter.help), (found.name, parameter.name)
            setting = Settings.model_fields.get(parameter.name)
            if setting and type(setting.default) in (int, str):
                assert f"Default: {setting.default}" in parameter.help, (found.name, parameter.name)


def test_help_works_on_a_cp1252_console_and_loads_nothing_heavy():
    assert "resume" in command("--help", env={**os.environ, "PYTHONIOENCODING": "cp1252"}).out
    code = "import sys, residents.cli.main; print({'pydantic', 'rich', 'asyncio', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.full
def test_an_interrupted_run_leaves_the_tree_alone_and_resumes_without_paying_twice(tmp_path, stop, code):
    before, reached, released = contents(write(tmp_path, WITH_NOTES)), threading.Event(), threading.Event()

    def slow(call):
        reached.set()
        released.wait(60)
        return BOTH["notes.md"]

    with ScriptedServer(script_of({**BOTH, "notes.md": slow})) as server:
        process = subprocess.Popen([*COMMAND, "fix", *flags_for(server, tmp_path)], stderr=subprocess.DEVNULL)
        assert reached.wait(60)
        process.send_signal(stop)
        assert (process.wait(30), contents(tmp_path)) == (code, before)
        released.set()
        result = json_of(command("resume", "--repo", tmp_path, "--json"))
    assert (result["outcome"], result["changed"]) == ("autonomous_verified_success", ["calc.py", "notes.md"])
    assert [call.address for call in server.calls] == ["", "calc.py", "notes.md", "notes.md"]


@pytest.mark.full
def test_a_server_that_goes_away_is_exit_2_and_the_run_can_be_resumed(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    with ScriptedServer(script_of({"calc.py": lambda _: Dropped()})) as server:
        done = command("fix", *flags_for(server, tmp_path), "--json")
        assert (done.returncode, json_of(done)["outcome"], contents(tmp_path)) == (2, None, before)
        server.script = script_of({"calc.py": FIX_ADD})
        assert command("resume", json_of(done)["run"], "--repo", tmp_path).returncode == 0
    assert len(prompts_to(server.calls, "activation")) == 1


def test_a_hint_goes_on_from_the_best_draft_and_makes_the_success_assisted(tmp_path):
    failed, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": block("a - b", "a * b")}, rounds=1)
    with ScriptedServer(script_of({"calc.py": block("a * b", "a + b")})) as server:
        flags = ["--repo", tmp_path, "--base-url", server.url, "--json"]
        result = json_of(command("resume", failed.run, "--hint", "Use a plus.", *flags))
    assert (result["run"], result["outcome"], result["applied"]) == (failed.run, "assisted_verified_success", True)
    assert "Hint: Use a plus." in server.calls[-1].prompt


@pytest.mark.parametrize("applied", [True, False])
def test_continue_knows_the_last_task_and_its_diff(tmp_path, applied):
    play(write(tmp_path, WITH_NOTES), "add() subtracts", {"calc.py": FIX_ADD}, apply=applied)
    with ScriptedServer(script_of({"notes.md": BOTH["notes.md"]})) as server:
        command("run", "--continue", "also say so in notes.md", "--repo", tmp_path, "--base-url", server.url)
    assert "add() subtracts" in server.calls[0].prompt and "+    return a + b" in server.calls[0].prompt
    assert "a + b" in (tmp_path / "calc.py").read_text() and (tmp_path / "notes.md").read_text() == "New\n"


def test_diff_is_a_patch_and_a_part_can_be_applied_which_voids_the_verdict(tmp_path):
    play(repository(tmp_path, WITH_NOTES), None, BOTH, apply=False)
    patch = command("diff", "--repo", tmp_path).stdout
    subprocess.run(["git", "apply", "--check"], input=patch, cwd=tmp_path, check=True)
    assert "void" in command("apply", "notes.md", "--repo", tmp_path).out
    assert git(tmp_path, "status", "--porcelain") == " M notes.md\n"
    assert "void" not in command("apply", "--repo", tmp_path).out
    assert git(tmp_path, "status", "--porcelain") == " M calc.py\n M notes.md\n"


def test_an_unsafe_change_exits_with_4_and_is_applied_only_by_force(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    with ScriptedServer(script_of({"test_calc.py": block("add(2, 3), 5", "add(2, 3), -1")})) as server:
        done = command("run", "Make the tests pass", "--file", "test_calc.py", *flags_for(server, tmp_path))
    assert (done.returncode, command("apply", "--repo", tmp_path).returncode, contents(tmp_path)) == (4, 2, before)
    assert "did not pass" in command("apply", "--force", "--repo", tmp_path).out


def test_commit_takes_our_files_only(tmp_path):
    write(repository(tmp_path, WITH_NOTES), {"notes.md": "Mine\n"})
    git(tmp_path, "add", "notes.md")
    git(tmp_path, "config", "user.name", "Test")
    git(tmp_path, "config", "user.email", "test@example.invalid")
    play(tmp_path, None, {"calc.py": FIX_ADD}, commit=True)
    assert git(tmp_path, "show", "--name-only", "--format=%s") == "Make the failing checks pass\n\ncalc.py\n"
    assert git(tmp_path, "status", "--porcelain") == "M  notes.md\n"


@pytest.mark.parametrize("arguments", [["ask", "--to", "calc.py"], ["run"]])
def test_a_question_is_answered_with_its_source_and_changes_nothing(tmp_path, arguments):
    before = contents(write(tmp_path, CALCULATOR))
    with ScriptedServer(
        script_of(
            {
                "activation": "<kind>question</kind>",
                "calc.py": "It does `return a - b`.\n" + fence("def add(a, b):\n    pass"),
            }
        )
    ) as server:
        flags = ["--repo", tmp_path, "--model", "m", "--base-url", server.url, "--json"]
        done = command(*arguments, "What does add() do?", *flags)
    assert (done.returncode, json_of(done)["outcome"], contents(tmp_path)) == (0, "answered", before)
    assert "calc.py:2" in json_of(done)["evidence"]


def test_plan_sends_nothing_and_shows_exactly_what_a_run_sends(tmp_path):
    before = contents(write(tmp_path, CALCULATOR))
    with ScriptedServer(script_of({"calc.py": FIX_ADD})) as server:
        plan = json_of(command("plan", "Fix add()", *flags_for(server, tmp_path), "--json"))
        assert (server.calls, contents(tmp_path), plan["residents"][0]["address"]) == ([], before, "calc.py")
        command("run", "Fix add()", *flags_for(server, tmp_path))
    sent = ["\n\n".join(message["content"] for message in call.body["messages"]) for call in server.calls]
    assert [request["text"] for request in plan["requests"]] == sent
    assert plan["estimate"]["calls"] == 2


def test_init_finds_the_check_and_never_overwrites(tmp_path):
    done = command("init", "--repo", write(tmp_path, CALCULATOR), env={**os.environ, "OPENAI_API_KEY": "k" * 30})
    written = (tmp_path / "residents.toml").read_text()
    assert "openai:" in done.out and written.startswith("check = [") and "openai" not in written
    assert command("init", "--repo", tmp_path).returncode == 2
    assert (tmp_path / "residents.toml").read_text() == written


def test_doctor_proves_each_part_and_gives_remedies(tmp_path):
    write(tmp_path, CALCULATOR)
    with ScriptedServer(lambda call: "ready") as server:
        done = command("doctor", *flags_for(server, tmp_path), "--json")
        parts = {part["part"]: part["ok"] for part in json_of(done)["parts"]}
        assert (done.returncode, parts) == (0, dict.fromkeys(["sandbox", "baseline", "model", "window"], True))
        server.script = lambda call: Status(401, "bad key")
        done = command("doctor", *flags_for(server, tmp_path), "--check", f"no-such-runner && {UNITTEST}")
    assert done.returncode == 2 and "FAULT baseline" in done.out and "FAULT model" in done.out


@pytest.mark.parametrize(("reply", "outcome"), [("Done!", "failed"), (BOTH["notes.md"], "unverified_success")])
def test_a_follow_up_is_not_verified_by_the_change_that_it_carries(tmp_path, reply, outcome):
    play(write(tmp_path, WITH_NOTES), None, {"calc.py": FIX_ADD}, apply=False)
    with ScriptedServer(script_of({"notes.md": reply})) as server:
        done = command(
            "run", "--continue", "also edit notes.md", "--repo", tmp_path, "--base-url", server.url, "--json"
        )
    assert json_of(done)["outcome"] == outcome
