"""Turns the facts about a draft into its outcome. Every outcome of every command is decided here."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.evidence import Result, Status
from residents.domain.verdict import Finding, Outcome, Requirement, Verdict
from residents.domain.wording import counted, listed

NO_FACTS = Verdict(Outcome.FAILED, "")
KNOWN_UNMET, GIVEN_UP = "unmet-requirement", "given-up"  # the rules of findings that fail a draft
_NO_EVIDENCE = (
    "Nothing broke, but no test shows what the change does. "
    "If it changes behaviour, add a test that fails without it. If not, review the diff."
)
_UNSEEN_WRITE = "A tool was written to, and no check shows what that did. Look for yourself."


def decide(
    facts: Verdict = NO_FACTS,
    *,
    doubts: Sequence[str] = (),
    obstacle: str = "",
    answered: str = "",
    nothing_to_fix: str = "",
    no_change: str = "",
    is_assisted: bool = False,
    only_wrote_to_tools: bool = False,
) -> Verdict:
    """Give `facts` an outcome and a reason. The first rule that fits decides.

    An `obstacle` fails the run whatever the checks say, and any doubt caps it at unverified. The other texts are the
    reasons for the outcomes that need no change.
    """
    unsafe = [_placed(finding) for finding in facts.findings if finding.severity == "unsafe"]
    suspect = [*facts.unmet, *(finding for finding in facts.findings if finding.severity == "suspect")]
    unproven = [asked for asked in facts.requirements if not asked.is_proven]
    facts = replace(facts, doubts=tuple(dict.fromkeys([*facts.doubts, *doubts])))
    doubt = next(iter([*map(_placed, suspect), *facts.doubts]), "")
    unmet = next((finding.text for finding in facts.unmet if finding.rule in (KNOWN_UNMET, GIVEN_UP)), "")
    broken, failing = len(facts.regressions), len(facts.failing)
    proven = f"{counted(len(facts.evidence), 'piece')} of evidence"
    proven = f"{counted(len(facts.requirements), 'requirement')} proven" if facts.requirements else proven
    rules = [
        (unsafe, Outcome.UNSAFE, next(iter(unsafe), "")),
        (obstacle, Outcome.FAILED, obstacle),
        (answered, Outcome.ANSWERED, answered),
        (nothing_to_fix, Outcome.NOTHING_TO_FIX, nothing_to_fix),
        (no_change, Outcome.NO_CHANGE, no_change),
        (unmet, Outcome.FAILED, unmet),
        (broken, Outcome.FAILED, _broken(facts.regressions)),
        (failing, Outcome.FAILED, f"{counted(failing, 'target')} still failing."),
        (facts.uncovered, Outcome.UNVERIFIED, f"No check covers {listed(facts.uncovered, 3)}. Name one with --check."),
        (only_wrote_to_tools and not (suspect or facts.evidence), Outcome.UNVERIFIED, _UNSEEN_WRITE),
        (doubt, Outcome.UNVERIFIED, f"Nothing broke, but a doubt remains. {doubt}"),
        (unproven, Outcome.UNVERIFIED, f"Nothing broke, but this is unproven: {_unproven(unproven)}"),
        (not facts.evidence, Outcome.UNVERIFIED, _NO_EVIDENCE),
        (
            True,
            Outcome.ASSISTED if is_assisted else Outcome.VERIFIED,
            f"{proven}, and nothing broke.",
        ),
    ]
    return next(replace(facts, outcome=outcome, reason=reason) for fits, outcome, reason in rules if fits)


def _broken(regressions: Sequence[Result]) -> str:
    """Tests that a failing linter or build has kept from running are not counted as broken."""
    failed = [result for result in regressions if result.status is Status.FAILED and result.kind != "exit"]
    if failed and all(result.kind == "diagnostic" for result in failed):
        more = f" There are {len(failed) - 1} more." if failed[1:] else ""
        return f"The change breaks {failed[0].headline.rstrip('.')}.{more}"
    return f"The change breaks {counted(len(regressions), 'result')} that passed before."


def _unproven(requirements: Sequence[Requirement]) -> str:
    return "; ".join(f"{asked.text} ({asked.remedy})" if asked.remedy else asked.text for asked in requirements[:3])


def _placed(finding: Finding) -> str:
    return f"{finding.path}: {finding.text}" if finding.path else finding.text
