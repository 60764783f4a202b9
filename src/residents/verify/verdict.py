"""From what was seen to the outcome. The first rule that fits decides."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.task import Task
from residents.domain.verdict import Finding, Outcome, Verdict
from residents.domain.wording import counted


def decide(task: Task, facts: Verdict, doubts: Sequence[str], *, was_approved: bool = False) -> Verdict:
    """Give `facts` its outcome and reason. Any doubt caps it at unverified."""
    outcome, reason = _first_that_fits(facts, doubts)
    is_assisted = outcome is Outcome.VERIFIED and bool(task.hints or was_approved)
    return replace(facts, outcome=Outcome.ASSISTED if is_assisted else outcome, reason=reason)


def _first_that_fits(facts: Verdict, doubts: Sequence[str]) -> tuple[Outcome, str]:
    if unsafe := [finding for finding in facts.findings if finding.severity == "unsafe"]:
        return Outcome.UNSAFE, _placed(unsafe[0])
    if facts.regressions:
        return Outcome.FAILED, f"The change breaks {counted(len(facts.regressions), 'result')} that passed before."
    if facts.failing:
        return Outcome.FAILED, f"{counted(len(facts.failing), 'target')} still failing."
    suspect = [*facts.unmet, *(finding for finding in facts.findings if finding.severity == "suspect")]
    unproven = [f"This is unproven: {one.text}" for one in facts.requirements if not one.is_proven]
    if doubts := [*map(_placed, suspect), *doubts, *unproven]:
        return Outcome.UNVERIFIED, f"Nothing broke, but a doubt remains. {doubts[0]}"
    if not facts.evidence:
        return Outcome.UNVERIFIED, "Nothing broke, but no target or new test shows that the change does what was asked."
    return Outcome.VERIFIED, f"{counted(len(facts.evidence), 'piece')} of evidence, and nothing broke."


def _placed(finding: Finding) -> str:
    return f"{finding.path}: {finding.text}" if finding.path else finding.text
