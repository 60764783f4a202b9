"""Whole runs in projects as people set them up."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import residents
from residents.app.history.history import History
from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.episode.events import Checked
from tests.support.projects import contents, write
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, block, fence, play, require, unit_tests

pytestmark = pytest.mark.sandboxed


@pytest.fixture(autouse=True)
def our_tools(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def edit(path, text):
    return f'<edit path="{path}">\n{text}</edit>\n'


def venv(folder):
    subprocess.run([sys._base_executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def test_only_the_sub_projects_that_a_change_can_affect_are_checked_again(tmp_path):
    for folder in ("till", "ledger", "audit"):
        files = CALCULATOR if folder == "till" else {"test_it.py": unit_tests("", it="pass")}
        write(tmp_path / folder, files | {"requirements.txt": "../till\n" * (folder == "audit")})
        venv(tmp_path / folder / ".venv")

    result, _ = play(tmp_path, None, {"activation": edit("till/calc.py", FIX_ADD)}, check=())

    checked = History.of(Project(tmp_path), result.run).all(Checked)
    again = {event.run.command.split()[1] for event in checked if event.purpose == "draft"}
    assert (result.outcome.is_verified, again) == (True, {"till", "audit"})


def test_a_check_that_loads_another_copy_is_refused_before_any_call(tmp_path):
    files = {"src/shop/__init__.py": "ONE = 1\n", "test_it.py": unit_tests("import shop", it="assert shop.ONE")}
    main, worktree = write(tmp_path / "main", files), write(tmp_path / "worktree", files)
    (venv(tmp_path / "env") / "shop.pth").write_text(f"{main}/src\n")

    with pytest.raises(SetupError, match=r'imports shop from .*/main/src.*PYTHONPATH="\$PWD/src"'):
        play(worktree, "Make ONE zero", {}, check=f"{tmp_path}/env/bin/python -m unittest")


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("Failed to establish a new connection: Temporary failure in name resolution", "--allow-network"),
        ("Usage Error: Could not find the node_modules state file - running an install might help", "yarn install"),
        ("error: Failed to spawn: pytest", "uv sync"),
    ],
)
def test_a_runner_that_cannot_set_itself_up_is_the_users_to_fix(tmp_path, said, remedy):
    with pytest.raises(SetupError, match=remedy):
        play(write(tmp_path, CALCULATOR | {"said.txt": said}), None, {}, check="cat said.txt; false")


def test_uv_is_kept_from_installing(tmp_path):
    assert residents.fix(repo=write(tmp_path, CALCULATOR), check='[ "$UV_NO_SYNC" ]').outcome == "nothing_to_fix"


def test_nothing_is_claimed_of_code_that_no_check_covers(tmp_path):
    files = {"Cart.java": "class Cart {\n  int size = 1;\n}\n", "test_stray.py": unit_tests("", it="pass")}

    result, _ = play(write(tmp_path, files), "Make size 2", {"activation": edit("Cart.java", block("= 1;", "= 2;"))})

    assert (result.outcome, result.reason[:25]) == ("unverified_success", "No check covers Cart.java")


def test_the_projects_formatter_runs_on_the_changed_lines_and_then_the_users_commands(tmp_path):
    untidy = CALCULATOR["calc.py"].replace("n * 2", "n*2")
    repo = write(tmp_path / "repo", CALCULATOR | {"calc.py": untidy, "ruff.toml": "[format]\n"})
    hooks = {"after_edit": "echo {files} > edited.txt", "after_run": "echo $RESIDENTS_OUTCOME > ../outcome.txt"}

    result, _ = play(repo, None, {"activation": edit("calc.py", block("a - b", "(a+b)"))}, **hooks)

    assert (repo / "calc.py").read_text() == untidy.replace("a - b", "a + b")
    assert (repo / "edited.txt").read_text() == "./calc.py\n"
    assert (tmp_path / "outcome.txt").read_text() == f"{result.outcome}\n"


def test_tests_that_a_linter_has_kept_from_running_are_not_called_broken(tmp_path):
    long_line = block("    return n * 2", "    return n * 2  # " + "twice " * 20)
    check = f"ruff check --select E501 calc.py && {UNITTEST}"

    result, _ = play(
        write(tmp_path, CALCULATOR), "Comment", {"activation": edit("calc.py", long_line)}, check=check, rounds=1
    )

    assert result.reason.startswith("The change breaks calc.py:6: ")


def wheel(folder, version, code):
    about = f"gauge-{version}.dist-info"
    with zipfile.ZipFile(folder / f"gauge-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("gauge.py", code)
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: gauge\nVersion: {version}\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{about}/RECORD", "")


@pytest.fixture
def on_gauge_1(tmp_path):
    files = {
        "requirements.txt": "--no-index\n--find-links wheels\ngauge<2\n",
        "meter.py": "import gauge\n\n\ndef level():\n    return gauge.read()\n",
        "test_meter.py": unit_tests("from meter import level", level="self.assertEqual(level(), 7)"),
        "wheels/.keep": "",
    }
    wheel(write(tmp_path, files) / "wheels", "2.0", "def measure():\n    return 7\n")
    (venv(tmp_path / ".venv") / "gauge.py").write_text("def read():\n    return 7\n")
    return tmp_path


UPGRADE = require("requirements.txt", "gauge is at 2") + edit("requirements.txt", block("gauge<2", "gauge>=2"))
MEASURE = fence("def level():\n    return gauge.measure()")


@pytest.mark.full
def test_a_new_version_is_installed_for_the_checks_alone(on_gauge_1):
    before = contents(on_gauge_1 / ".venv")
    replies = {"activation": UPGRADE, "meter.py": MEASURE}

    result, calls = play(on_gauge_1, "Upgrade gauge to 2", replies, check=(), allow_network=True)

    assert (result.outcome.is_verified, result.changed) == (True, ("meter.py", "requirements.txt"))
    assert "gauge.read no longer exists" in calls[1].prompt
    assert ".venv/bin/python -m pip install -r requirements.txt" in " ".join(result.to_json()["notes"])
    assert "installing gauge 2.0" in calls[-1].prompt and calls[-1].role == "review"
    assert contents(on_gauge_1 / ".venv") == before


def test_a_package_that_is_still_imported_cannot_be_dropped(on_gauge_1):
    plan = require("requirements.txt") + edit("requirements.txt", block("gauge<2", ""))

    result, _ = play(on_gauge_1, "Drop gauge", {"activation": plan}, check=(), rounds=1)

    assert (result.outcome, result.reason) == ("failed", "gauge is no longer a dependency, and is imported here.")


def test_without_leave_to_install_the_user_is_told_and_no_model_is(on_gauge_1):
    result, calls = play(
        on_gauge_1, "Upgrade gauge to 2", {"activation": UPGRADE + edit("meter.py", MEASURE)}, check=()
    )

    assert (result.outcome, len(calls)) == ("failed", 1)
    assert "were not installed" in result.reason and "`residents resume --allow-network`" in result.reason


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_node_package_is_installed_apart_and_the_lock_file_joins_the_draft(tmp_path):
    for version, name in (("1", "read"), ("2", "measure")):
        package = {
            "package.json": f'{{"name": "gauge", "version": "{version}.0.0"}}',
            "index.js": f"exports.{name} = () => 7;",
        }
        write(tmp_path / f"vendor/gauge{version}", package)
    files = {
        "package.json": '{\n  "dependencies": {\n    "gauge": "file:vendor/gauge1"\n  }\n}\n',
        "meter.js": 'exports.level = () => require("gauge").read();\n',
        "meter.test.js": 'require("node:test")("it", () => require("assert").equal(require("./meter").level(), 7));\n',
    }
    subprocess.run(["npm", "install", "--offline"], cwd=write(tmp_path, files), check=True, capture_output=True)
    plan = (
        require("package.json")
        + edit("package.json", block("gauge1", "gauge2"))
        + edit("meter.js", block(".read()", ".measure()"))
    )

    result, _ = play(tmp_path, "Upgrade gauge", {"activation": plan}, check=(), allow_network=True)

    assert (result.outcome.is_verified, result.changed) == (True, ("meter.js", "package-lock.json", "package.json"))
    assert (tmp_path / "node_modules/gauge").resolve().name == "gauge1"


@pytest.mark.parametrize(("check", "outcome"), [((), "unverified_success"), (("make test",), "failed")])
def test_a_failing_command_without_single_tests_is_the_task_only_if_the_user_named_it(tmp_path, check, outcome):
    files = {"Makefile": "test:\n\t@echo one failure; false\n", "serve.py": "PORT = 3000\n"}
    plan = require("serve.py") + edit("serve.py", block("PORT = 3000", "PORT = 8080"))

    result, _ = play(write(tmp_path, files), "Serve on 8080", {"activation": plan}, check=check, rounds=1)

    assert result.outcome == outcome


def test_code_whose_behaviour_cannot_be_compared_is_reviewed(tmp_path):
    files = {"a.c": "int port = 3000;\n"}
    plan = require("a.c") + edit("a.c", block("int port = 3000;", "int port = 8080;"))

    _, calls = play(write(tmp_path, files), "Serve on 8080", {"activation": plan}, check=("grep -q 8080 a.c",))

    assert calls[-1].role == "review"
