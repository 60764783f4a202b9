"""Jobs, as their logs tell of them. The server keeps nothing, so a new one knows all that the last one did."""

import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from residents.app.detached import Detached
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.result import RunResult
from residents.domain.errors import SetupError
from residents.domain.task import REVIEWS
from residents.domain.verdict import Outcome
from residents.domain.wording import counted, first_line
from residents.episode.events import Acted, Called, Planned, Stopped
from residents.mcp.results import Change, JobStatus, brief, paged, pieces
from residents.report.wording import expectation_lines, line_ranges

_POLL_SECONDS = 0.1
_MOST_OF_A_KIND = 5


@dataclass(frozen=True)
class Job:
    project: Project
    run: str

    @property
    def is_going(self) -> bool:
        """A run of the command line has no process on record, only its lock."""
        detached = Detached.of(self.project, self.run)
        return bool(detached.process) or self.project.is_going(self.run)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.is_going and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def cancel(self) -> None:
        process = Detached.of(self.project, self.run).process
        if not process and self.is_going:
            raise SetupError(f"Run {self.run} was not started through MCP.", "The user can stop it with Ctrl-C.")
        with suppress(psutil.Error):
            if process:
                process.terminate()

    def status(self, page: int = 1) -> JobStatus:
        is_going, log = self.is_going, self.project.log(self.run)
        history = History(self.run, log, log.read_with_times())
        if is_going or not history.has_begun or not history.finished:
            return self._unfinished(history, is_going)
        result = RunResult.of(self.project, history)
        change, advice = self._change_state(history, result)
        is_stale = (
            result.changed
            and not result.applied
            and history.finished.tree not in ("", self.project.tree.snapshot().digest)
        )
        lines = ["note: Files were touched since the checks ran."] * bool(is_stale) + _details(result)
        details, more = paged([piece for line in lines for piece in pieces(line)], page)
        said = brief(result.verdict.reason)
        return JobStatus(
            verdict=result.outcome,
            reason=said,
            job=self.run,
            task=_task_of(history),
            change=change,
            next=advice,
            details=details,
            next_page=more,
        )

    def _unfinished(self, history: History, is_going: bool) -> JobStatus:
        if is_going:
            rounds, calls = len(history.all(Planned)), counted(len(history.all(Called)), "model call")
            reason = f"Round {rounds}, after {calls}." if rounds else "Getting ready, and running the checks."
        else:
            said = [stop.reason for stop in history.all(Stopped)] or [Detached.of(self.project, self.run).error]
            reason = self.project.secrets.mask(said[-1]) or "Its process was ended before it had a verdict."
        return JobStatus(
            verdict="running" if is_going else "stopped",
            reason=brief(reason),
            job=self.run,
            task=_task_of(history),
            change="none",
            next="Call `status` again: it waits for the job."
            if is_going
            else "Nothing was written. Fix what the reason names before you try again.",
            details=[brief(f"{turn.address}: {turn.summary}") for turn in history.all(Acted)[-3:]],
            next_page=None,
        )

    def _change_state(self, history: History, result: RunResult) -> tuple[Change, str]:
        if result.question:
            return (
                "not applied" if result.changed else "none",
                "Start again, with the answer to its question in the task.",
            )
        if not result.changed:
            return "none", "There is nothing to apply."
        if history.started.task.job in REVIEWS and result.awaits_test_approval:
            return (
                "in the tree",
                "Show the user the changed expectations: only they can allow them. Fix all else named.",
            )
        if history.started.task.job in REVIEWS:
            return (
                "in the tree",
                "Fix what the details name." if result.outcome.exit_code() else "Nothing is left to do.",
            )
        if result.applied:
            return "applied", "`undo` takes it back."
        change = "undone" if self.project.journal.was_undone(self.run) else "not applied"
        if result.outcome is Outcome.UNVERIFIED:
            return change, "No check proves it. Read `diff` before you `apply`."
        if result.outcome.is_verified:
            return change, "`apply` writes it to the tree; `diff` shows it."
        return change, "`diff` shows the best attempt. Start again with a more exact task, or make the change yourself."


def _task_of(history: History) -> str:
    return brief(first_line(history.started.task.text, 100), 300) if history.has_begun else ""


def _few(label: str, items: list[str]) -> list[str]:
    more = [f"and {len(items) - _MOST_OF_A_KIND} more"] if items[_MOST_OF_A_KIND:] else []
    return [f"{label}: {brief(item, 600)}" for item in [*items[:_MOST_OF_A_KIND], *more]]


def _details(result: RunResult) -> list[str]:
    verdict = result.verdict
    return [
        *filter(None, [result.question and f"question: {result.question}", result.answer]),
        *(f"broken: {failure.headline}" for failure in verdict.regressions),
        *(f"failing: {failure.headline}" for failure in (*verdict.failing, *verdict.failing_new_tests)),
        *(
            f"audit, {finding.severity}: {finding.path}: {finding.text} {finding.remedy}".rstrip()
            for finding in (*verdict.findings, *verdict.unmet)
        ),
        *(f"requirement: {requirement}" for requirement in verdict.requirements),
        *(f"doubt: {doubt}" for doubt in verdict.doubts if doubt not in verdict.reason),
        *_few(
            "changed expectation", [" ".join([test.test, *expectation_lines(test)]) for test in verdict.expectations]
        ),
        *_few("differs", [f"{row.place}: {row}" for row in verdict.differences]),
        *_few("untested", [f"{file.path}: {line_ranges(file)}" for file in verdict.untested]),
        *(f"reading: {line}" for line in (result.spec.lines() if result.spec and not result.question else ())),
        *(f"note: {note}" for note in (*verdict.notes, *result.warnings)),
        *(f"evidence: {proof}" for proof in verdict.evidence),
        *(f"changed: {path}" for path in result.changed),
        f"cost: {result.usage}",
    ]
