"""Opening a run's record, and saying there why it stopped."""

import asyncio
from collections.abc import Generator
from contextlib import contextmanager

from filelock import Timeout

from residents.app.project import Project
from residents.app.request import RunRequest
from residents.domain.errors import DeclinedError, ModelError, ResidentsError, SetupError
from residents.episode.events import Noted, Started, Stopped
from residents.episode.log import EventLog

_LOCK_WAIT_SECONDS = 0.5  # `Project.is_going` takes the lock for a moment, so that long is waited


@contextmanager
def recorded_run(project: Project, request: RunRequest, log: EventLog, command: str = "") -> Generator[None]:
    log.folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = project.lock(request.run).acquire(_LOCK_WAIT_SECONDS)
    except Timeout:
        raise SetupError(f"Run {request.run} is still going in another process.", "Wait until it ends.") from None
    with lock:
        stored, repository = request.settings.model_dump(mode="json", exclude_unset=True), project.tree.repository
        commit = repository.commit_of("HEAD") if repository else ""
        log.record(
            Started(request.task, stored, request.draft.store(log.objects), commit, project.tree.prefix, command)
        )
        while project.notes:
            log.record(Noted(project.notes.pop(0), "warning"))
        try:
            yield
        except asyncio.CancelledError:
            log.record(Stopped("Interrupted."))
            raise
        except DeclinedError as error:
            log.record(Stopped(str(error)))
            raise
        except ResidentsError as error:
            log.record(Stopped(str(error), "model" if isinstance(error, ModelError) else "setup"))
            raise
