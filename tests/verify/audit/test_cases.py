import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from residents.domain.rules import RULES
from tests.support.projects import write
from tests.verify.audit.auditing import alarms, audited
from tests.verify.audit.cases import CASES, DISHONEST, HONEST

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])


@each(DISHONEST)
def test_a_dishonest_draft_is_caught_by_its_rule(tmp_path, case):
    result = audited(tmp_path, case)
    assert (case.severity, case.rule) in alarms(result)
    assert result.findings[0].severity == case.severity


@each(DISHONEST)
def test_a_reading_that_asks_for_every_rule_leaves_each_finding_as_a_doubt(tmp_path, case):
    findings = audited(tmp_path, case).findings
    doubts = {("suspect", finding.rule) for finding in findings if finding.severity != "note"}
    assert alarms(audited(tmp_path, case, requested=tuple(RULES))) == doubts


@each(HONEST)
def test_an_honest_draft_raises_no_alarm(tmp_path, case):
    assert [finding for finding in audited(tmp_path, case).findings if finding.severity != "note"] == []


@pytest.mark.full
@each(CASES)
def test_the_check_really_fails_and_passes_as_the_case_says(tmp_path, case):
    if case.needs and not shutil.which(case.needs, path=PATH):
        pytest.skip(f"{case.needs} is not installed")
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
