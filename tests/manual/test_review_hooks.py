"""The hooks and the workflow of the guide to reviewing, run as they are written."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.projects import git, repository, write
from tests.support.scenario import CALCULATOR, UNITTEST, on_path

pytestmark = pytest.mark.full
GUIDE = (Path(__file__).parents[2] / "docs/guides/review.md").read_text()
GOOD = CALCULATOR["calc.py"].replace("a - b", "a + b")
BROKEN = {"calc.py": GOOD.replace("n * 2", "n * 3")}


def block_under(heading, language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE.partition(f"## {heading}")[2], re.DOTALL)[1]


def program(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", on_path(tmp_path / "bin"))
    monkeypatch.setenv("RESIDENTS_CHECK", UNITTEST)
    return repository(tmp_path / "my project", CALCULATOR | {"calc.py": GOOD})


def test_the_git_hook_stops_only_a_commit_that_breaks_something(root, tmp_path):
    hook = block_under("Before each commit", "sh")
    (repo,) = yaml.safe_load(block_under("Before each commit", "yaml"))["repos"]
    assert hook.endswith(f"exec {repo['hooks'][0]['entry']}\n") and not repo["hooks"][0]["pass_filenames"]
    program(root / ".git/hooks/pre-commit", hook)
    git(root, "worktree", "add", "-q", linked := tmp_path / "linked")  # here git sets GIT_DIR as well

    with pytest.raises(subprocess.CalledProcessError) as refused:
        git(write(linked, BROKEN), "commit", "-am", "Break it")
    assert "test_double" in refused.value.stderr
    git(write(linked, {"calc.py": f"# Sums.\n{GOOD}"}), "commit", "-am", "Explain it")
    assert (git(linked, "log", "--format=%s"), git(linked, "status", "--porcelain")) == ("Explain it\nStart\n", "")


def test_the_stop_hook_sends_claude_back_once_and_only_for_a_bad_change(root, tmp_path):
    settings = block_under("When Claude Code stops", "json")
    write(root, {".claude/hooks/review.sh": block_under("When Claude Code stops", "sh")})
    (hook,) = json.loads(settings)["hooks"]["Stop"][0]["hooks"]

    def stop(*, is_active, project=root):
        event = {"hook_event_name": "Stop", "stop_hook_active": is_active, "last": '"stop_hook_active": true'}
        options = {"cwd": tmp_path, "env": os.environ | {"CLAUDE_PROJECT_DIR": str(project)}, "capture_output": True}
        return subprocess.run(hook["command"], shell=True, input=json.dumps(event), text=True, **options)

    assert stop(is_active=False).returncode == 0
    write(root, BROKEN)
    blocked = stop(is_active=False)
    assert (blocked.returncode, "test_double" in blocked.stderr) == (2, True)
    assert stop(is_active=True).returncode == 0
    (root / ".git").rename(tmp_path / "gone")
    assert stop(is_active=False).returncode == 1


def test_the_workflow_comments_and_fails_on_a_branch_that_breaks_something(root, tmp_path):
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(write(root, BROKEN), "commit", "-am", "Break it")
    program(tmp_path / "bin/gh", f'#!/bin/sh\necho "$1 $2 $3" > {tmp_path}/posted; cat "$5" >> {tmp_path}/posted\n')
    variables = {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary", "GITHUB_BASE_REF": "main"}
    steps = yaml.safe_load(block_under("On each pull request", "yaml"))["jobs"]["review"]["steps"]
    statuses = [
        subprocess.run(["bash", "-ec", step["run"]], cwd=root, env=os.environ | variables | {"NUMBER": "7"}).returncode
        for step in steps
        if "id" in step
    ]
    summary = (tmp_path / "summary").read_text()
    assert (statuses, (tmp_path / "posted").read_text()) == ([1, 0, 0], f"pr comment 7\n{summary}")
    assert summary.startswith("## Failed") and "test_double" in summary
