"""Classifies each failure in a run's log. The rules are in `_types`, and the first that matches decides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from residents.domain.addresses import COMMAND, is_file
from residents.domain.evidence import Result
from residents.domain.reply_error import ReplyError
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import listed
from residents.episode import events
from residents.report.episode import Failure, FailureType, Problem
from residents.report.moments import Moment

_WENT_WELL = (Outcome.VERIFIED, Outcome.ASSISTED, Outcome.ANSWERED, Outcome.NOTHING_TO_FIX, Outcome.NO_CHANGE)


def failures_in(moments: Sequence[Moment]) -> list[Failure]:
    failures: list[Failure] = []
    judged: Verdict | None = None
    for at, moment in enumerate(moments):
        match moment.event:
            case events.Judged(verdict=verdict) | events.Finished(verdict=verdict):
                is_new = isinstance(moment.event, events.Judged) or not _was_judged(verdict, moments[:at])
                if is_new and (verdict.outcome not in _WENT_WELL or verdict.unmet):
                    kind, basis = next(_types(verdict, judged, moment.round, moments))
                    failures.append(Failure(moment.round, kind, basis, verdict.reason, problems_of(verdict.problems)))
                judged = verdict
            case events.Diagnosed(diagnosis) if failures:
                failures[-1] = replace(
                    failures[-1],
                    expected=diagnosis.expected,
                    diagnosis=diagnosis.cause,
                    is_by_model=diagnosis.by_model,
                    guidance={assignment.address: assignment.objective for assignment in diagnosis.implicated},
                    reverted=diagnosis.reverted,
                )
            case events.Stopped(reason, cause) if cause != "interrupt":
                basis = (
                    "The model's server failed." if cause == "model" else "A problem with the set-up stopped the run."
                )
                failures.append(Failure(moment.round, "tool", basis, reason))
            case _:
                pass
    return failures


def problems_of(results: Iterable[Result]) -> tuple[Problem, ...]:
    return tuple(Problem(result.id, result.message) for result in results)


def _was_judged(verdict: Verdict, earlier: Sequence[Moment]) -> bool:
    return any(
        isinstance(moment.event, events.Judged) and moment.event.verdict.reason == verdict.reason for moment in earlier
    )


def _types(
    verdict: Verdict, previous: Verdict | None, number: int, moments: Sequence[Moment]
) -> Iterator[tuple[FailureType, str]]:
    during = [moment.event for moment in moments if moment.round == number]
    if flagged := [finding.rule for finding in verdict.findings if finding.severity != "note"]:
        yield "entropy", f"The audit reported: {listed(dict.fromkeys(flagged))}."
    if verdict.is_blocked:
        yield "tool", "The set-up or a tool is at fault, and no edit can fix that."
    if verdict.outcome.is_applicable and not verdict.unmet:
        yield "verify", "Nothing broke, but no check proves the change."
    if troubles := [trouble for event in during if (trouble := _tool_failure(event))]:
        yield "tool", troubles[0]
    if late := _edited_only_later(number, moments):
        yield "context", f"It succeeded only after a later round also edited {listed(late)}."
    if lost := [
        event.message.recipient for event in during if isinstance(event, events.Sent) and "cap" in event.refused
    ]:
        yield "context", f"Messages to {listed(dict.fromkeys(lost))} were not delivered, because a cap was reached."
    if (
        previous
        and verdict.problems
        and {problem.id for problem in previous.problems} == {problem.id for problem in verdict.problems}
    ):
        yield "recovery", "The same results fail as in the round before."
    errors = {
        event.address: event.slip
        for event in during
        if isinstance(event, events.Graded) and event.recovery != "verdict"
    }
    if faults := [
        f"{who} ({error})" for who, error in errors.items() if error and error is not ReplyError.UNRESOLVED_CHECK
    ]:
        yield "model", f"The last reply could not be used: {listed(faults)}."
    if verdict.problems and all(problem.kind == "exit" for problem in verdict.problems):
        yield "feedback", "The check gives only an exit status, and does not say which test fails."
    if any(isinstance(event, events.Called) for event in during) and (verdict.problems or verdict.unmet):
        yield "model", "The checks named what is wrong, and the replies did not fix it."
    yield "unknown", "The log does not show the cause."


def _tool_failure(event: events.Event) -> str:
    match event:
        case events.Checked("draft", run) if run.exit_code is None:
            return "A check timed out."
        case events.Ran(address, _, exit_code) if address == COMMAND and exit_code != 0:
            return "The command failed."
        case events.Operated(address, _, "failed"):
            return f"A call of {address} failed."
        case events.Guarded(_, _, "ask" | "deny", _, False):
            return "The guard refused a command."
        case _:
            return ""


def _edited_only_later(number: int, moments: Sequence[Moment]) -> list[str]:
    last = next((moment.event for moment in reversed(moments) if isinstance(moment.event, events.Finished)), None)
    if not last or not last.verdict.outcome.is_applicable:
        return []
    acts = [(moment.round, moment.event) for moment in moments if isinstance(moment.event, events.Acted)]
    awake, kept = {act.address for at, act in acts if at <= number}, {change.path for change in last.draft}
    return sorted({act.address for _, act in acts if is_file(act.address) and act.address in kept} - awake)
