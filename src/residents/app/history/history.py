"""What a run's log says about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.spec import TaskSpec
from residents.domain.task import REVIEWS
from residents.episode.events import Acted, Diagnosed, Event, Finished, Interpreted, Judged, Started
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from residents.workspace.draft import Draft

_E = TypeVar("_E", bound=Event)


@dataclass(frozen=True)
class History:
    run: str
    log: EventLog
    timed: list[tuple[float, Event]]

    @staticmethod
    def of(project: Project, name: str | None) -> "History":
        return History.at(project, project.find_run(name))

    @staticmethod
    def at(project: Project, run: str) -> "History":
        log = EventLog(project.folder / "runs" / run, Secrets())  # only read, and masked when it was written
        history = History(run, log, log.read_with_times())
        if not history.has_begun:
            raise SetupError(f"Run {run} was stopped before anything was recorded.", "Start a new run.")
        return history

    @staticmethod
    def latest_change(project: Project) -> "History":
        """The latest run that was not just a question or a look."""
        for run in reversed(project.runs()):
            log = project.log(run)
            history = History(run, log, log.read_with_times())
            if history.has_begun and not history.only_looked:
                return history
        return History.of(project, None)

    @cached_property
    def events(self) -> list[Event]:
        return [event for _, event in self.timed]

    def secrets(self, project: Project) -> Secrets:
        project.secrets.learn(self.log.secrets_in_files())
        return project.secrets

    def all(self, kind: type[_E]) -> list[_E]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def has_begun(self) -> bool:
        return bool(self.all(Started))

    @property
    def started(self) -> Started:
        return self.all(Started)[-1]

    @property
    def finished(self) -> Finished | None:
        """None while the latest start has no verdict."""
        last = next(event for event in reversed(self.events) if isinstance(event, Started | Finished))
        return last if isinstance(last, Finished) else None

    @property
    def spec(self) -> TaskSpec | None:
        return next((event.spec for event in reversed(self.all(Interpreted))), None)

    @property
    def only_looked(self) -> bool:
        job = "ask" if self.spec and self.spec.kind == "question" else self.started.task.job
        return job in ("ask", *REVIEWS) or (job == "exec" and not any(acted.changes for acted in self.all(Acted)))

    @property
    def unfinished_events(self) -> list[Event]:
        ends = [at for at, event in enumerate(self.events, 1) if isinstance(event, Finished)]
        return self.events[ends[-1] :] if ends else self.events

    @cached_property
    def draft(self) -> Draft:
        """The best one of a finished run; else the one that it was working on."""
        draft = Draft()
        for event in self.events:
            match event:
                case Started() | Judged() | Finished():
                    draft = Draft.load(event.draft, self.log.objects)
                case Acted():
                    for path, change in Draft.load(event.changes, self.log.objects).changes.items():
                        draft = draft.with_change(path, change)
                case Diagnosed():
                    draft = draft.reverted(event.diagnosis.reverted)
                case _:
                    pass
        return draft
