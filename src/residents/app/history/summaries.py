"""A short summary of each run, made from its log when first asked for and kept beside it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from residents.app.history.history import History
from residents.app.project import Project
from residents.domain.errors import ResidentsError
from residents.domain.usage import Usage
from residents.domain.verdict import Outcome
from residents.domain.wording import clip, first_line
from residents.episode.secrets import Secrets
from residents.report.derive import episode_of
from residents.report.wording import before_and_after, title_of
from residents.workspace.disk import status_of

GOING, STOPPED, UNREADABLE = "running", "stopped", "unreadable"
STATES = (*(outcome.value for outcome in Outcome), GOING, STOPPED, UNREADABLE)
_FORMAT = 1
_LONGEST_TASK = 2_000
_MOST_FAILING = 20


@dataclass(frozen=True)
class RunSummary:
    run: str
    started: float
    outcome: str  # one of STATES
    reason: str
    job: str = ""
    task: str = ""
    seconds: float = 0.0
    rounds: int = 0
    changed: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    mended: tuple[str, ...] = ()  # the tests that it fixed; the name is stored
    was_checked: bool = False
    is_green: bool = False  # every check passed on what it left
    failures: tuple[str, ...] = ()  # their types
    interventions: tuple[str, ...] = ()  # their kinds
    by_role: tuple[tuple[str, Usage], ...] = ()
    by_model: tuple[tuple[str, Usage], ...] = ()

    @property
    def usage(self) -> Usage:
        return sum((usage for _, usage in self.by_role), Usage())


_KEPT = TypeAdapter(tuple[int, int, RunSummary])  # with the format, and the size of the log that it sums up


def summaries(project: Project) -> Iterator[RunSummary]:
    """The most recently active first. Each is read only when it is reached."""
    for run in reversed(project.runs()):
        summary = _summary(project, run)
        yield replace(summary, outcome=GOING) if summary.outcome == STOPPED and project.is_going(run) else summary


def _summary(project: Project, run: str) -> RunSummary:
    folder = project.folder / "runs" / run
    log, kept = status_of(f"{folder}/events.jsonl"), folder / "summary.json"
    size = log.st_size if log else 0
    with suppress(OSError, ValueError, TypeError):
        version, summed_up, summary = _KEPT.validate_python(json.loads(kept.read_bytes()))
        if (version, summed_up, summary.run) == (_FORMAT, size, run):
            return summary
    try:
        summary = _from_the_log(History.at(project, run))
    except ResidentsError as error:
        return RunSummary(run, log.st_mtime if log else 0, UNREADABLE, str(error))
    with suppress(OSError):
        kept.write_text(json.dumps(_KEPT.dump_python((_FORMAT, size, summary))))
    return summary


def _from_the_log(history: History) -> RunSummary:
    episode = episode_of(history.log, history.timed, history.draft, Secrets())
    ending, task = episode.outcome, episode.task
    failing = [proof.id for proof in episode.verification.proofs if proof.kind != "evidence"]
    last = [after if episode.entropy.files else before for _, before, after in before_and_after(episode)]
    return RunSummary(
        *(history.run, episode.manifest.started, ending.outcome or STOPPED, first_line(ending.reason, 400)),
        *(task.kind, clip(title_of(episode), _LONGEST_TASK), ending.seconds, ending.rounds),
        changed=tuple(file.path for file in episode.entropy.files),
        failing=tuple(failing[:_MOST_FAILING]),
        mended=tuple(proof.id for proof in episode.verification.proofs if proof.kind == "evidence")[:_MOST_FAILING],
        was_checked=bool(task.checks),
        is_green=bool(last) and all(check and check.exit_code == 0 for check in last),
        failures=tuple(failure.type for failure in episode.attribution),
        interventions=tuple(intervention.kind for intervention in episode.interventions),
        by_role=tuple(ending.usage_by_role.items()),
        by_model=tuple(ending.usage_by_model.items()),
    )
