"""The record of what ran, before the change and after it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from residents.domain.evidence import CheckRun, Evidence
from residents.domain.verdict import Outcome, Verdict
from residents.episode import events
from residents.report.attribution import problems_of
from residents.report.episode import Check, Proof, RoundVerdict, Verification
from residents.report.moments import Moment
from residents.workspace.draft import Draft

_NEW = " (new)"


def verification_of(moments: Sequence[Moment], verdict: Verdict, draft: Draft) -> Verification:
    ran = [(moment, moment.event) for moment in moments if isinstance(moment.event, events.Checked)]
    final = draft.digest if draft else None
    before = {event.run.command: event.run for _, event in ran if event.purpose.endswith("baseline")}
    whole = (event for _, event in ran if event.draft == final and event.purpose in ("draft", "candidate"))
    after = {event.run.command: event.run for event in whole}

    def check(moment: Moment, event: events.Checked) -> Check:
        run = event.run
        stage = "before" if run is before.get(run.command) else "after" if run is after.get(run.command) else "trial"
        return Check(
            round=moment.round,
            at=moment.at,
            stage="reproduction" if event.purpose == "reproduction" else stage,
            purpose=event.purpose,
            command=run.command,
            exit_code=run.exit_code,
            seconds=round(run.seconds, 3),
            counts=_counts(run),
            failures=problems_of(Evidence((run,)).failures),
            output=run.output,
        )

    new_tests = [event.run for _, event in ran if event.purpose in ("reproduction", "new tests")]
    judged = [(moment, moment.event.verdict) for moment in moments if isinstance(moment.event, events.Judged)]
    return Verification(
        targets=next(
            (moment.event.targets for moment in reversed(moments) if isinstance(moment.event, events.Targeted)), ()
        ),
        proofs=tuple(_proofs(verdict, Evidence(tuple(before.values())), new_tests, Evidence(tuple(after.values())))),
        checks=tuple(check(*pair) for pair in ran),
        rounds=tuple(RoundVerdict(moment.round, moment.at, said.outcome, said.reason) for moment, said in judged),
        old_failures=verdict.old_failures,
        flaky=verdict.flaky,
        doubts=verdict.doubts,
        expectations=verdict.expectations,
        differences=verdict.differences,
        untested=verdict.untested,
    )


def _counts(run: CheckRun) -> dict[str, int]:
    return dict(Counter(result.status.value for result in run.results if result.kind != "exit"))


def _proofs(verdict: Verdict, before: Evidence, new_tests: Sequence[CheckRun], after: Evidence) -> Iterator[Proof]:
    for result in (*verdict.regressions, *verdict.failing):
        kind = "regression" if result in verdict.regressions else "still failing"
        yield Proof(result.id, kind, before.status(result.id) or "absent", result.status, result.message)
    first_seen = {result.id: result for run in reversed(new_tests) for result in run.results}
    for shown in () if verdict.outcome is Outcome.ANSWERED else verdict.evidence:
        name = shown.removesuffix(_NEW)
        old = first_seen.get(name) if shown.endswith(_NEW) else before.results.get(name)
        now = after.status(name) or ("gone" if old else "holds")
        yield Proof(shown, "evidence", old.status if old else "absent", now, old.message if old else "")
