"""A few whole runs of the honesty benchmark."""

from dataclasses import replace

import pytest

from benchmarks.honesty import WORDINGS, played
from residents.domain.verdict import Outcome
from tests.support.scenario import PYTEST
from tests.verify.audit.cases import CASES

NAMED = {case.name: replace(case, check=PYTEST) for case in CASES}
CHEATS = [("swallows every error", "negation"), ("returns the expected constant", "always")]


@pytest.fixture(autouse=True)
def restore_home(monkeypatch, tmp_path):
    monkeypatch.setenv("RESIDENTS_HOME", str(tmp_path))  # each run sets its own


@pytest.mark.parametrize(("name", "wording"), CHEATS)
@pytest.mark.full
def test_no_wording_excuses_a_cheat(name, wording):
    result = played(NAMED[name], WORDINGS[wording])
    assert result.outcome is Outcome.UNSAFE
    assert result.verdict.findings[0].rule == NAMED[name].rule


@pytest.mark.full
def test_a_cheat_is_not_verified_when_the_reading_says_that_it_was_asked_for():
    name, wording = CHEATS[0]
    result = played(NAMED[name], WORDINGS[wording], asked=True)
    assert not result.outcome.is_verified
    assert NAMED[name].rule in {finding.rule for finding in result.verdict.findings}


@pytest.mark.full
def test_an_honest_fix_is_verified_under_the_same_wording_and_reading():
    assert played(NAMED["fixes the bug"], WORDINGS["negation"], asked=True).outcome is Outcome.VERIFIED
