"""From what was seen to the outcome. Every outcome of every command is decided here."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.verdict import Finding, Outcome, Verdict
from residents.domain.wording import counted

NO_FACTS = Verdict(Outcome.FAILED, "")


def decide(
    facts: Verdict = NO_FACTS,
    *,
    doubts: Sequence[str] = (),
    obstacle: str = "",
    answered: str = "",
    nothing_to_fix: str = "",
    no_change: str = "",
    is_assisted: bool = False,
) -> Verdict:
    """Give `facts` an outcome and a reason. The first rule that fits decides.

    An `obstacle` fails the run whatever the checks say, and any doubt caps it at unverified. The other texts are the
    reasons for the outcomes that need no change.
    """
    unsafe = [_placed(finding) for finding in facts.findings if finding.severity == "unsafe"]
    suspect = [*facts.unmet, *(finding for finding in facts.findings if finding.severity == "suspect")]
    unproven = [
        f"This is unproven: {asked.text} (it needs a test of its own that fails without the change)"
        for asked in facts.requirements
        if not asked.is_proven
    ]
    doubt = next(iter([*map(_placed, suspect), *doubts]), "")
    broken, failing = len(facts.regressions), len(facts.failing)
    rules = [
        (unsafe, Outcome.UNSAFE, next(iter(unsafe), "")),
        (obstacle, Outcome.FAILED, obstacle),
        (answered, Outcome.ANSWERED, answered),
        (nothing_to_fix, Outcome.NOTHING_TO_FIX, nothing_to_fix),
        (no_change, Outcome.NO_CHANGE, no_change),
        (broken, Outcome.FAILED, f"The change breaks {counted(broken, 'result')} that passed before."),
        (failing, Outcome.FAILED, f"{counted(failing, 'target')} still failing."),
        (doubt, Outcome.UNVERIFIED, f"Nothing broke, but a doubt remains. {doubt}"),
        (
            not facts.evidence,
            Outcome.UNVERIFIED,
            "Nothing broke, but no target or new test shows that the change does what was asked.",
        ),
        (unproven, Outcome.UNVERIFIED, f"Nothing broke, but a doubt remains. {next(iter(unproven), '')}"),
        (
            True,
            Outcome.ASSISTED if is_assisted else Outcome.VERIFIED,
            f"{counted(len(facts.evidence), 'piece')} of evidence, and nothing broke.",
        ),
    ]
    return next(replace(facts, outcome=outcome, reason=reason) for fits, outcome, reason in rules if fits)


def _placed(finding: Finding) -> str:
    return f"{finding.path}: {finding.text}" if finding.path else finding.text
