"""Each time that a person was needed, and whether the harness could have managed alone."""

from collections.abc import Iterator, Sequence

from residents.domain.wording import listed, paths_in
from residents.episode import events
from residents.report.episode import Failure, Intervention
from residents.report.moments import Moment

_AVOIDABLE_REASONS = {
    "context": "The harness had not looked at a file that was needed.",
    "feedback": "The output of the checks did not show what was wrong.",
    "recovery": "The harness tried again in the same way.",
    "verify": "The harness had no check that could prove the change.",
}
_COST_REASON = "Only a person can accept the cost. --yes accepts it in advance."
_TESTS_REASON = (
    "Only a person can approve a change to what a test expects. --allow-test-changes approves it in advance."
)


def interventions_in(moments: Sequence[Moment], failures: Sequence[Failure]) -> Iterator[Intervention]:
    hints: tuple[str, ...] = ()
    woken: set[str] = set()
    has_verdict = allows_test_changes = False
    for moment in moments:
        match moment.event:
            case events.Started(task):
                earlier = [failure for failure in failures if failure.round <= moment.round]
                for hint in task.hints[len(hints) :]:
                    yield Intervention(moment.at, "hint", hint, *_was_avoidable(hint, woken, earlier))
                if has_verdict and task.allow_test_changes and not allows_test_changes:
                    yield Intervention(moment.at, "approval", "Allowed the changed tests.", False, _TESTS_REASON)
                elif has_verdict and task.hints == hints:
                    why = "A higher --rounds would have had the same effect."
                    yield Intervention(moment.at, "resume", "Resumed with no hint.", True, why)
                hints, has_verdict, allows_test_changes = task.hints, False, task.allow_test_changes
            case events.Finished():
                has_verdict = True
            case events.Woke(address):
                woken.add(address)
            case events.Guarded(_, command, "ask", reason, is_approved):
                why = f"{reason} Only a person can allow that. --allow-command allows it in advance."
                yield Intervention(moment.at, "approval" if is_approved else "refusal", command, False, why)
            case events.Asked(question, is_approved, subject):
                why = _COST_REASON if subject == "cost" else _TESTS_REASON
                yield Intervention(moment.at, "approval" if is_approved else "refusal", question, False, why)
            case _:
                pass


def _was_avoidable(hint: str, woken: set[str], failures: Sequence[Failure]) -> tuple[bool | None, str]:
    if missed := [path for path in paths_in(hint) if not any(address.endswith(path) for address in woken)]:
        return True, f"It names {listed(missed)}, which the harness had not looked at."
    if failures and failures[-1].type in _AVOIDABLE_REASONS:
        return True, _AVOIDABLE_REASONS[failures[-1].type]
    if failures and failures[-1].type == "tool":
        return False, "The problem was in the set-up."
    return None, "The log does not show whether the harness could have found this out by itself."
