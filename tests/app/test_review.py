"""`review`, and how a changed expectation is approved."""

import json
import os
import shlex
import subprocess
import sys
import time

import pytest

import residents
from residents import Outcome
from residents.app.project import Project
from residents.app.request import new_request
from residents.app.run.run import run_task
from tests.support.projects import contents, git, repository, write
from tests.support.scenario import (
    CALCULATOR,
    COMMAND,
    PYTHON,
    UNITTEST,
    assign,
    block,
    command,
    flags_for,
    json_of,
    require,
    script_of,
    unit_tests,
)
from tests.support.server import ScriptedServer

FIXED = {"calc.py": CALCULATOR["calc.py"].replace("a - b", "a + b")}
GREETING = {
    "greet.py": 'def greet(name):\n    return f"Hi {name}"\n',
    "test_greet.py": unit_tests("from greet import greet", greet='self.assertEqual(greet("Al"), "Hi Al")'),
}
HELLO = {path: text.replace("Hi", "Hello") for path, text in GREETING.items()}
SAY_HELLO = "greet should say Hello instead of Hi"
HELLO_REPLIES = {
    "activation": require("greet.py::greet", "greet says Hello") + "".join(assign(path, "Hello") for path in GREETING),
    "greet.py": block('    return f"Hi {name}"', '    return f"Hello {name}"'),
    "test_greet.py": block(*(f'        self.assertEqual(greet("Al"), "{word} Al")' for word in ("Hi", "Hello"))),
}


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "repo", CALCULATOR)


def stamps(root):
    return {path: path.lstat().st_ctime_ns for path in [root, *root.rglob("*")]}


def next_command(text):
    (line,) = (line for line in text.splitlines() if line.startswith("Next: ") and "--allow-test-changes" in line)
    return shlex.split(line, comments=True)[2:]


def test_a_fix_is_verified_and_recorded_and_no_command_takes_it_back(root):
    before = stamps(write(root, FIXED))
    result = json_of(command("review", "--check", UNITTEST, "--json", "--commit", cwd=root))
    assert (result["outcome"], result["changed"], result["applied"]) == (Outcome.VERIFIED, ["calc.py"], False)

    assert "Verified: " in command("show", cwd=root).out
    assert "+    return a + b" in command("diff", result["run"], cwd=root).out
    for words in (["undo"], ["apply"], ["resume", "--allow-test-changes"], ["run", "--continue", "More"]):
        assert command(*words, cwd=root).returncode == 2, words
    assert stamps(root) == before


def test_no_difference_does_not_speak_for_the_tests_and_any_failing_test_is_a_target(root):
    result = residents.review(repo=root, check=UNITTEST)
    assert (result.outcome, "No check was run" in result.reason) == (Outcome.NO_CHANGE, True)
    result = residents.review(repo=write(root, {"notes.txt": "More\n"}), check=UNITTEST)
    assert (result.outcome, len(result.verdict.failing)) == (Outcome.FAILED, 1)


def test_the_change_does_not_choose_its_own_settings(tmp_path):
    root = repository(tmp_path / "repo", CALCULATOR | {"residents.toml": f"check = {json.dumps(UNITTEST)}\n"})
    result = residents.review(repo=write(root, {"residents.toml": 'check = "true"\n'}))
    assert "test_add" in result.verdict.failing[0].id
    assert any("residents.toml does not count" in warning for warning in result.warnings)


@pytest.mark.parametrize("check", [UNITTEST, pytest.param(None, marks=pytest.mark.full)])
def test_the_first_tests_of_a_project_may_come_with_the_change(tmp_path, check):
    root = repository(tmp_path / "repo", {"calc.py": CALCULATOR["calc.py"]})
    result = residents.review(repo=write(root, CALCULATOR | FIXED), check=check)
    assert result.outcome.is_applicable and "test_add" in result.verdict.evidence[0]


def test_a_new_test_that_fails_fails_the_review(tmp_path):
    root = repository(tmp_path / "repo", GREETING)
    write(root, {"test_more.py": unit_tests("from greet import greet", empty='self.assertEqual(greet(""), "Hi")')})
    assert residents.review(repo=root, check=UNITTEST).outcome is Outcome.FAILED


def test_typed_operations_are_read_on_the_old_tree_with_no_model(tmp_path):
    root = repository(tmp_path / "repo", GREETING)
    write(root, {path: text.replace("greet(", "hail(").replace("t greet", "t hail") for path, text in GREETING.items()})
    write(root, {"test_greet.py": (root / "test_greet.py").read_text().replace("test_hail", "test_greet")})
    result = residents.review(repo=root, task="rename greet to hail", check=UNITTEST, model="anthropic:no-key")
    assert [str(operation) for operation in result.spec.operations] == ["rename greet.py::greet to hail"]
    assert result.outcome.is_verified

    with pytest.raises(residents.ResidentsError, match=r"takes a model to read the task.*Without --task"):
        residents.review(repo=root, task="Make it friendlier", check=UNITTEST, model="anthropic:no-key")


@pytest.mark.parametrize(
    ("reading", "status", "question"),
    [(require("calc.py::add", "add adds"), 0, None), ("<ask>Which sum?</ask>", 1, "Which sum?")],
)
def test_a_model_reads_the_task_on_the_old_code_and_edits_nothing(root, reading, status, question):
    before = contents(write(root, FIXED))
    with ScriptedServer(script_of({"task": reading})) as server:
        done = command("review", "--task", "add should add", "--json", *flags_for(server, root))
    assert (done.returncode, json_of(done)["question"]) == (status, question)
    assert "a - b" in server.calls[0].prompt and "a + b" not in server.calls[0].prompt
    assert [asked["about"] for asked in json_of(done)["requirements"]] == ([] if question else ["calc.py::add"])
    assert contents(root) == before


@pytest.mark.full
def test_a_review_lists_a_changed_expectation_and_its_next_step_verifies_it(tmp_path):
    root = write(repository(tmp_path / "repo", GREETING), HELLO)
    done = command("review", "--check", UNITTEST, cwd=root)
    assert (done.returncode, '+ self.assertEqual(greet("Al"), "Hello Al")' in done.out) == (3, True)
    assert command(*next_command(done.out), cwd=root).returncode == 0


@pytest.mark.full
def test_the_next_step_of_an_applied_run_verifies_it_with_no_model(tmp_path):
    root = repository(tmp_path / "repo", GREETING)
    with ScriptedServer(script_of(HELLO_REPLIES)) as server:
        done = command("run", SAY_HELLO, "--yes", *flags_for(server, root))
    assert (done.returncode, (root / "greet.py").read_text()) == (3, HELLO["greet.py"])

    again = json_of(command(*next_command(done.out), "--json"))
    assert (again["outcome"], again["applied"]) == (Outcome.VERIFIED, True)
    assert command("undo", cwd=root).returncode == 0
    assert not git(root, "status", "--porcelain")


async def test_a_yes_to_the_changed_expectations_makes_the_run_assisted(tmp_path):
    project, questions = Project(repository(tmp_path / "repo", GREETING)), []
    with ScriptedServer(script_of(HELLO_REPLIES)) as server:
        flags = {"check": UNITTEST, "model": "scripted", "base_url": server.url}
        request = new_request(project, "run", SAY_HELLO, (), flags)
        result = await run_task(project, request, confirm=lambda question: not questions.append(question))
    assert (result.outcome, len(questions), '"Hello Al"' in questions[0]) == (Outcome.ASSISTED, 1, True)


@pytest.mark.full
def test_with_no_task_nothing_of_the_models_is_imported(root):
    words = [sys.executable, "-X", "importtime", *COMMAND[1:], "review", "--check", UNITTEST]
    done = subprocess.run(words, cwd=write(root, FIXED), capture_output=True, text=True)
    assert done.returncode == 0
    assert [
        name for name in ("models.gateway", "models.backends", "residents.loop", "httpx") if name in done.stderr
    ] == []


@pytest.mark.full
def test_a_sandbox_that_works_in_place_gets_a_copy_even_with_an_editable_install(tmp_path):
    files = {"app/src/shop/__init__.py": CALCULATOR["calc.py"], "shared.txt": "", ".gitignore": ".venv\n"}
    files["app/test_shop.py"] = unit_tests(
        "from shop import add",
        add="self.assertEqual(add(2, 3), 5)",
        shared="open('../shared.txt'); open('litter', 'w')",
    )
    root = repository(tmp_path / "repo", files) / "app"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    write(next(root.glob(".venv/lib/*/site-packages")), {"shop.pth": f"{root}/src\n"})
    before = stamps(write(root, {"src/shop/__init__.py": FIXED["calc.py"]}).parent)
    result = residents.review(repo=root, check=".venv/bin/python -m unittest", sandbox="none")
    assert (result.outcome, stamps(root.parent)) == (Outcome.VERIFIED, before)


@pytest.mark.full
def test_a_review_that_is_killed_in_its_baseline_leaves_the_tree_as_it_was(root, tmp_path):
    before, began = stamps(write(root, FIXED)), tmp_path / "began"
    check = f"cp calc.py {began}.part && mv {began}.part {began} && {PYTHON} -c 'import time; time.sleep(5)'"
    with subprocess.Popen([*COMMAND, "review", "--sandbox", "none", "--check", check], cwd=root) as process:
        while not began.exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert (began.read_text(), stamps(root)) == (CALCULATOR["calc.py"], before)
    done = command("review", "--sandbox", "none", "--check", UNITTEST, cwd=root, env=os.environ)
    assert (done.returncode, "old bytes" in done.err, stamps(root)) == (0, False, before)
