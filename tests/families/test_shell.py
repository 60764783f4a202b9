import asyncio

import pytest

from residents.app.project import Project
from residents.app.request import new_request
from residents.app.run.run import run_task
from tests.support.projects import contents, write
from tests.support.scenario import (
    CALCULATOR,
    FIX_ADD,
    PYTHON,
    assign,
    block,
    kind,
    message,
    play,
    prompts_to,
    script_of,
)
from tests.support.server import ScriptedServer

SHELL = "shell:sandbox"


def run(command):
    return f"<run>{command}</run>"


def test_a_generator_runs_after_the_edit_that_it_reads_and_undo_takes_all_back(tmp_path):
    before = contents(write(tmp_path, {"colours.txt": "red\n", "made.txt": "RED\n", "stale.txt": "x\n"}))
    replies = {
        "colours.txt": block("red", "red\nblue") + message("shell", "Make made.txt again."),
        SHELL: [run("tr a-z A-Z < colours.txt > made.txt; rm stale.txt"), "Done."],
    }
    result, _ = play(tmp_path, "Add blue", replies, files=["colours.txt"], check="grep BLUE made.txt")
    assert (result.outcome, result.changed) == ("autonomous_verified_success", ("colours.txt", "made.txt", "stale.txt"))
    Project(tmp_path).journal.undo()
    assert contents(tmp_path) == before


def test_its_moves_are_followed_and_one_into_an_ignored_folder_loses_nothing(tmp_path):
    files = {".gitignore": "out/\n", "keep.txt": "k\n", "util.py": "A = 1\n", "b.py": "from util import A\n"}
    replies = {SHELL: [run("mkdir out; mv keep.txt out; mv util.py text.py"), "Done."]}
    result, _ = play(write(tmp_path, files), "Tidy", replies, files=["shell"], check=())
    assert result.changed == ("b.py", "text.py", "util.py") and "out/keep.txt, which is ignored" in result.warnings[0]


def test_what_the_shell_writes_is_audited(tmp_path):
    replies = {"activation": kind("commands"), SHELL: [run("sed s/5/-1/ test_calc.py > t; mv t test_calc.py"), "Done."]}
    result, _ = play(write(tmp_path, CALCULATOR), "Run what makes test_add pass", replies, rounds=1)
    assert (result.outcome, result.applied) == ("unsafe_invalid", False)


def test_under_fix_the_shell_cannot_change_a_test(tmp_path):
    replies = {
        "calc.py": FIX_ADD + message("shell", "Tidy."),
        SHELL: [run("echo '# tidy' >> test_calc.py"), "Done."],
    }
    result, _ = play(write(tmp_path, CALCULATOR), None, replies)
    assert result.changed == ("calc.py",) and "read-only" in result.warnings[0]


@pytest.mark.parametrize(("answer", "outcome"), [(False, "failed"), (True, "assisted_verified_success")])
def test_the_guard_decides_first_and_a_yes_makes_the_run_assisted(tmp_path, answer, outcome):
    asked, replies = (
        [],
        {"activation": kind("commands"), SHELL: [run("touch a; git stash") + run("$(echo touch) made"), "Done."]},
    )
    with ScriptedServer(script_of(replies)) as server:
        flags = {"model": "scripted", "base_url": server.url, "check": "test -e made", "rounds": 1, "yes": True}
        order = new_request(project := Project(tmp_path), "run", "Generate it", (), flags)
        result = asyncio.run(run_task(project, order, confirm=lambda question: asked.append(question) or answer))
    assert (result.outcome, result.changed) == (outcome, ("made",) * answer)
    assert len(asked) == 1 and "$(echo touch) made" in asked[0]
    assert "Not run. git stash changes the repository" in server.calls[-1].prompt


def test_a_fault_is_explained_from_a_log_and_a_running_service_with_no_edit(tmp_path):
    files = {
        ".gitignore": "logs/\n",
        "logs/app.log": "INFO up\nERROR disk /data is full\n",
        "health": "degraded: disk\n",
    }
    before = contents(write(tmp_path, files))
    serve = f"{PYTHON} -u -m http.server 0 -b 127.0.0.1 >$TMPDIR/out 2>&1 & touch scratch"
    probe = f"""until grep -q port $TMPDIR/out; do sleep .1; done; {PYTHON} -c 'import re, sys, urllib.request as u
print(u.urlopen(re.search("http://[0-9.:]+/", sys.stdin.read())[0] + "health").read().decode())' < $TMPDIR/out"""
    answer = "The disk is full. <cite>ERROR disk /data is full</cite> <cite>degraded: disk</cite>"
    turns = [run("grep -n ERROR logs/app.log") + run(serve), run(probe), answer + "<cite>No space left</cite>", answer]
    result, calls = play(
        tmp_path,
        "Why is the running service degraded?",
        {"activation": kind("question") + assign("shell", "Look."), SHELL: turns},
    )
    assert "No command printed this: No space left" in prompts_to(calls, SHELL)[-1]
    assert (result.outcome, contents(tmp_path)) == ("answered", before)
    assert "> ERROR disk /data is full  (logs/app.log:2)" in result.answer
    assert result.verdict.evidence[1].startswith("$ until grep")


@pytest.mark.parametrize(("shell", "outcome"), [("sandbox", "failed"), ("machine", "autonomous_verified_success")])
def test_only_an_explicit_setting_lets_it_act_outside_the_project(tmp_path, shell, outcome):
    outside, repo = tmp_path / "installed", write(tmp_path / "repo", {"notes.txt": "\n"})
    replies = {"activation": kind("commands"), f"shell:{shell}": [run(f"touch {outside}"), "Done."]}
    result, _ = play(repo, "Install it", replies, check=f"test -e {outside}", shell=shell, rounds=1)
    assert (result.outcome, outside.exists()) == (outcome, shell == "machine")
