"""How `review`, `exec` and the MCP server judge a change that no resident made."""

from collections.abc import Sequence

from residents.domain.verdict import Finding, Verdict
from residents.domain.wording import listed
from residents.verify.requirements import Requirements
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft


async def judge_change(verifier: Verifier, change: Draft, unseen: Sequence[str]) -> Verdict:
    """`unseen` has changed too, and is the same for the checks with and without the change."""
    verifier.effects.count += bool(unseen)  # so the checks run again, even for an empty draft
    return await verifier.judge(change, Requirements(verifier.spec, objections=unseen_findings(unseen), is_given=True))


def unseen_findings(unseen: Sequence[str]) -> tuple[Finding, ...]:
    doubt = f"The checks also saw changes that are in no diff and were not audited: {listed(unseen)}."
    return (Finding("suspect", "unseen-change", "", doubt),) if unseen else ()
