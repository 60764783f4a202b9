"""What the manual tells people to type must work."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from residents.cli.groups import HEADINGS
from residents.cli.main import app
from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, COMMAND, FIX_ADD, UNITTEST, on_path, script_of
from tests.support.server import ScriptedServer

CHECKOUT = Path(__file__).parents[2]
PAGES = [
    CHECKOUT / "README.md",
    *sorted(CHECKOUT.glob("docs/**/*.md")),
    *sorted(CHECKOUT.glob("benchmarks/*/README.md")),
]
PROGRAM = get_command(app)


def blocks_of(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)


def shell(script, root, server):
    """With `residents` on the path, and the scripted model as its setting."""
    settings = {"RESIDENTS_MODEL": "scripted", "RESIDENTS_BASE_URL": server.url, "RESIDENTS_CHECK": UNITTEST}
    variables = os.environ | settings | {"PATH": on_path(root.parent / "bin")}
    variables |= {"RUNNER_TEMP": str(root.parent), "GITHUB_STEP_SUMMARY": str(root.parent / "summary")}
    done = subprocess.run(["bash", "-ec", script], cwd=root, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_that_a_page_names_exists_and_its_links_lead_somewhere(page):
    text = page.read_text()
    typed = [line for block in blocks_of(page) for line in re.findall(r"\bresidents ([a-z][^#\n]*)", block)]
    for line in [*typed, *re.findall(r"`residents ([a-z][^`]*)`", text)]:
        words, command = re.sub(r'".*?"', "TEXT", line).partition(" -- ")[0].split(), PROGRAM
        while hasattr(command, "commands") and words and words[0].isalpha() and words[0].islower():
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {*re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))} <= known, line
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor


@pytest.mark.full
def test_the_example_workflow_mends_a_build_and_leaves_its_report(tmp_path):
    steps = yaml.safe_load((CHECKOUT / "examples/fix-the-build.yml").read_text())["jobs"]["fix"]["steps"]
    script = "\n".join(step["run"] for step in steps if step.get("id") in ("fix", "report"))
    with ScriptedServer(script_of({"calc.py": FIX_ADD})) as server:
        shell(script, repository(tmp_path / "project", CALCULATOR), server)
    assert "**Verified.**" in (tmp_path / "summary").read_text()
    assert "+    return a + b" in (tmp_path / "evidence/package/patch.diff").read_text()
    assert (tmp_path / "evidence/report.html").exists()


def test_help_lists_every_command_and_a_shell_can_complete_them():
    assert sorted(name for names in HEADINGS.values() for name in names) == sorted(PROGRAM.commands)
    asking = {"_RESIDENTS_COMPLETE": "complete_bash", "COMP_WORDS": "residents checkpoint res", "COMP_CWORD": "2"}
    assert subprocess.run(COMMAND, env=os.environ | asking, capture_output=True).stdout.split() == [b"restore"]


def test_a_task_with_no_command_is_pointed_to_run():
    done = subprocess.run([*COMMAND, "rename total to sum"], capture_output=True, text=True)
    assert (done.returncode, "residents run" in done.stderr) == (2, True)
