"""Writing a revision of a resident's instructions, and trying it on the resident's cases."""

from collections.abc import Sequence
from dataclasses import replace

from residents.domain.consultation import AnswerErrorKind
from residents.domain.wording import counted, first_line
from residents.episode.events import Working
from residents.families.registry import ResidentRegistry
from residents.families.specialist import Question
from residents.library.cases import Case
from residents.library.entry import Entry
from residents.library.revisions import CaseResult, Revision, Revisions, Validation

_MOST_EXAMPLES = 4
_LESSONS = {
    AnswerErrorKind.UNREADABLE: "Reply in exactly the form that you are asked for, and keep it short.",
    AnswerErrorKind.UNKNOWN_OPERATION: "Call only operations that you have been shown.",
    AnswerErrorKind.INVALID_ARGUMENTS: "Give only the listed arguments, with the listed types and values.",
    AnswerErrorKind.FAILED_CALL: "Avoid what made these calls fail.",
    AnswerErrorKind.FALSE_CITATION: "Cite a few words, copied letter for letter from one page.",
    AnswerErrorKind.NO_SOURCE: "Never answer from memory: every answer needs its source.",
}


def revision_for(entry: Entry, kind: AnswerErrorKind, cases: Sequence[Case]) -> Revision:
    """Adds a fixed lesson and examples to the instructions."""
    faults = [error.detail for case in cases for error in case.stumbles if error.lapse is kind]
    details = "".join(f"\n- {first_line(detail, 200)}" for detail in dict.fromkeys(faults[-_MOST_EXAMPLES:]))
    instructions = f"{entry.instructions}\n\n{_LESSONS[kind]} These went wrong before:{details}".strip()
    return Revision(instructions, f"{counted(len(cases), 'case')} of {kind}")


async def validate(revisions: Revisions, instructions: str, registry: ResidentRegistry) -> Validation:
    """Asks every case under the old and the new instructions, so that only a case that fails now can count as fixed."""
    entry, cases, subject = revisions.entry, revisions.cases, revisions.subject(instructions)
    results: list[CaseResult] = []
    for number, case in enumerate(cases, 1):
        registry.context.log.record(Working(f"case {number} of {len(cases)}"))
        questions = (
            Question(case.question, text, may_write=True, is_rehearsal=True)
            for text in (entry.instructions, instructions)
        )
        before, after = [await registry.ask(entry, question) for question in questions]
        # A write that the old instructions did not make must be what the case expects.
        new = [call for call in after.writes if call not in before.writes and not _is_expected(call, case, entry)]
        result = CaseResult(first_line(case.question), case.fault_in(before), case.fault_in(after))
        results.append(
            replace(result, fault_after=f"it would also write: {new[0]}", is_harmful=True) if new else result
        )
    return Validation(subject, registry.context.gateway.name("resident"), tuple(results))


def _is_expected(call: str, case: Case, entry: Entry) -> bool:
    return bool(case.source) and case.source in f"{entry.address} {call}"
