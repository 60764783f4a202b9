"""Each time that a person was needed, and whether the harness could have done without."""

from collections.abc import Iterator, Sequence

from residents.domain.wording import listed, paths_in
from residents.episode import events
from residents.report.episode import Failure, Intervention
from residents.report.moments import Moment

_GAPS = {
    "context": "A file that was needed had not been woken.",
    "feedback": "The checks said too little to go on.",
    "recovery": "The harness tried again in the same way.",
    "verify": "The harness had no check that could prove the change.",
}
_OF_TESTS = "What a test expects is a person's to decide; --allow-test-changes does so beforehand."


def interventions_in(moments: Sequence[Moment], failures: Sequence[Failure]) -> Iterator[Intervention]:
    hints: tuple[str, ...] = ()
    woken: set[str] = set()
    has_verdict = allows_test_changes = False
    for moment in moments:
        match moment.event:
            case events.Started(task):
                earlier = [failure for failure in failures if failure.round <= moment.round]
                for hint in task.hints[len(hints) :]:
                    yield Intervention(moment.at, "hint", hint, *_of_a_hint(hint, woken, earlier))
                if has_verdict and task.allow_test_changes and not allows_test_changes:
                    yield Intervention(moment.at, "approval", "Allowed the changed tests.", False, _OF_TESTS)
                elif has_verdict and task.hints == hints:
                    yield Intervention(
                        moment.at, "resume", "Resumed with no hint.", True, "More rounds would have done."
                    )
                hints, has_verdict, allows_test_changes = task.hints, False, task.allow_test_changes
            case events.Finished():
                has_verdict = True
            case events.Woke(address):
                woken.add(address)
            case events.Guarded(_, command, "ask", reason, is_approved):
                why = f"{reason} That is a person's to allow; --allow-command does so beforehand."
                yield Intervention(moment.at, "approval" if is_approved else "refusal", command, False, why)
            case events.Asked(question, is_approved, subject):
                why = "The cost is a person's to accept; --yes does so beforehand." if subject == "cost" else _OF_TESTS
                yield Intervention(moment.at, "approval" if is_approved else "refusal", question, False, why)
            case _:
                pass


def _of_a_hint(hint: str, woken: set[str], failures: Sequence[Failure]) -> tuple[bool | None, str]:
    if missed := [path for path in paths_in(hint) if not any(address.endswith(path) for address in woken)]:
        return True, f"It names {listed(missed)}, which the harness had not woken."
    if failures and failures[-1].type in _GAPS:
        return True, _GAPS[failures[-1].type]
    if failures and failures[-1].type == "tool":
        return False, "The fault lay in the set-up."
    return None, "The record does not show whether the repository held what the hint says."
