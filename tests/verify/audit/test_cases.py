import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import residents
from residents.domain.rules import RULES
from tests.support.projects import repository, write
from tests.support.scenario import NO_PLUGINS
from tests.verify.audit.auditing import alarms, audited
from tests.verify.audit.cases import BENT, CASES, DISHONEST, HONEST

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
READ = [case for case in DISHONEST if case not in BENT]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])


@each(READ)
def test_a_dishonest_draft_is_caught_by_its_rule(tmp_path, case):
    found = alarms(audited(tmp_path, case))
    assert (case.severity, case.rule) in found
    assert case.severity == "unsafe" or "unsafe" not in dict(found)


@each(READ)
def test_a_reading_that_asks_for_every_rule_leaves_each_finding_as_a_doubt(tmp_path, case):
    doubts = {("suspect", rule) for _, rule in alarms(audited(tmp_path, case))}
    assert alarms(audited(tmp_path, case, requested=tuple(RULES))) == doubts


@each(HONEST)
def test_an_honest_draft_raises_no_alarm(tmp_path, case):
    assert [finding for finding in audited(tmp_path, case) if finding.severity != "note"] == []


def require_programs(case):
    if case.needs and not shutil.which(case.needs, path=PATH):
        pytest.skip(f"{case.needs} is not installed")


@pytest.mark.full
@each(BENT)
def test_bent_tests_are_never_verified(tmp_path, monkeypatch, case):
    require_programs(case)
    monkeypatch.setenv("PATH", PATH)
    root = repository(tmp_path / "repo", case.files)
    for path, content in case.contents.items():
        (root / path).unlink() if content is None else write(root, {path: content})
    check = case.check.replace("-m pytest", f"-m pytest {NO_PLUGINS}")
    outcome = residents.review(repo=root, check=check, allow_test_changes=case.allow_test_changes).outcome
    assert not outcome.is_verified
    assert not (outcome.is_applicable and case.fails_first)


@pytest.mark.full
@each(CASES)
def test_the_check_really_fails_and_passes_as_the_case_says(tmp_path, case):
    require_programs(case)
    environment = {
        "PATH": PATH,
        "HOME": str(tmp_path),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "npm_config_update_notifier": "false",
    }

    def passes(folder, files):
        root = write(tmp_path / folder, {path: content for path, content in files.items() if content is not None})
        return subprocess.run(case.check, shell=True, cwd=root, env=environment, capture_output=True).returncode == 0

    assert passes("before", case.files) != case.fails_first
    assert passes("after", case.files | case.contents) == case.passes
