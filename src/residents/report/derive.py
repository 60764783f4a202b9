"""From a run's log to its episode. Nothing else is consulted, so the same log always gives the same episode."""

from collections.abc import Sequence
from functools import partial

from residents.domain.usage import Usage, totals
from residents.domain.verdict import Verdict
from residents.episode import events
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from residents.report.attribution import failures_in
from residents.report.change import changed_files, shown_diff
from residents.report.episode import FORMAT, Ending, Entropy, Episode, Manifest, TaskRecord
from residents.report.interventions import interventions_in
from residents.report.moments import Moment, moments_of
from residents.report.traces import Traces
from residents.report.verification import verification_of
from residents.verify.verdict import decide
from residents.workspace.draft import Draft


def episode_of(log: EventLog, timed: Sequence[tuple[float, events.Event]], draft: Draft, secrets: Secrets) -> Episode:
    """`draft` is the run's change. The log must hold a start."""
    moments = moments_of(timed)
    traces = Traces(moments, log.objects, partial(shown_diff, secrets=secrets))
    last = next(e for _, e in reversed(timed) if isinstance(e, events.Started | events.Finished | events.Stopped))
    reason = (
        last.reason
        if isinstance(last, events.Stopped)
        else "The run has not finished: it is still going, or it was killed."
    )
    verdict = last.verdict if isinstance(last, events.Finished) else decide(obstacle=reason)
    verification, failures = verification_of(moments, verdict, draft), failures_in(moments)
    warnings = (e.text for _, e in timed if isinstance(e, events.Noted) and e.level == "warning")
    return Episode(
        Manifest(FORMAT, log.folder.name, round(timed[0][0], 3)),
        _task(moments, verdict, tuple(check.command for check in verification.checks if check.stage == "before")),
        traces.actions,
        traces.tools,
        traces.context,
        verification,
        failures,
        list(interventions_in(moments, failures)),
        Entropy(changed_files(draft, secrets), (*verdict.findings, *verdict.unmet)),
        Ending(
            outcome=verdict.outcome if isinstance(last, events.Finished) else None,
            reason=verdict.reason,
            answer=last.answer if isinstance(last, events.Finished) else "",
            notes=verdict.notes,
            warnings=tuple(dict.fromkeys(warnings)),
            question=last.question if isinstance(last, events.Finished) else "",
            rounds=moments[-1].round,
            seconds=moments[-1].at,
            usage=sum((call.usage for call in traces.context), Usage()),
            usage_by_role=totals((call.role, call.usage) for call in traces.context),
            usage_by_model=totals((call.model, call.usage) for call in traces.context),
        ),
    )


def _task(moments: Sequence[Moment], verdict: Verdict, checks: tuple[str, ...]) -> TaskRecord:
    started = [moment.event for moment in moments if isinstance(moment.event, events.Started)][-1]
    stated = [moment.event.requirements for moment in moments if isinstance(moment.event, events.Required)]
    task, requirements = started.task, verdict.requirements or (stated[-1] if stated else ())
    return TaskRecord(
        text=task.text,
        kind=task.job,
        command=started.command,
        files=task.files,
        hints=task.hints,
        earlier=task.earlier,
        allow_test_changes=task.allow_test_changes,
        requirements=requirements,
        checks=checks,
        commit=started.commit,
        folder=started.folder,
        spec=next(
            (moment.event.spec for moment in reversed(moments) if isinstance(moment.event, events.Interpreted)), None
        ),
    )
