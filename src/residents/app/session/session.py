"""One conversation. Each turn is an ordinary run, whose change the user decides on before it is written."""

import asyncio
import gc
import re
import traceback
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from residents.app.project import Project, Warm
from residents.app.request import RunRequest, new_request, resumption
from residents.app.run.run import draft_change
from residents.app.run.stages import StageBuilder
from residents.app.session.acceptance import Acceptance
from residents.app.session.front import Front
from residents.app.session.transcript import Transcript
from residents.app.setup.setting_sources import load_settings
from residents.domain.chat import Request
from residents.domain.errors import DeclinedError, ModelError, ResidentsError
from residents.domain.spec import TaskSpec
from residents.domain.task import Job
from residents.domain.usage import Usage
from residents.domain.wording import listed
from residents.episode.events import Acted, Called, Event, Finished, Interpreted, Noted, Started
from residents.episode.log import Listener
from residents.episode.objects import ObjectStore, write_whole
from residents.models.opening import OpenModels
from residents.workspace.draft import Draft
from residents.workspace.ignore import OUTPUT_SUFFIXES
from residents.workspace.snapshot import Snapshot

_MENTION = re.compile(r"(?<!\S)@(?=([^\s:,;]*\w))")
_ANSWER = re.compile(r"<answer>(.*?)(?:<[/a-z]*>?)?\s*\Z", re.DOTALL)


class Session:
    def __init__(self, root: Path, files: Sequence[str], flags: Mapping[str, Any], front: Front) -> None:
        self.flags = dict(flags)
        self.front = front
        self.warm = Warm(OpenModels(self._stream))
        self.usage = Usage()
        self.awaited = ""  # the run whose question the next message answers
        self._root = root
        self._files = files
        self.transcript = Transcript(project := self.project())
        load_settings(project, flags)  # a bad flag must fail now, since no command can change it later
        self._tree: Snapshot | None = None  # as the last turn left it
        self._spec: TaskSpec | None = None  # of the run that is going
        self._is_going = False  # a run has begun, and has no verdict
        self._offered = ""  # the run whose change this turn has put to the user
        self._shown_notes = deque[str](maxlen=20)  # notes on set-up that were shown already

    def project(self) -> Project:
        """A project remembers what it has read, so each turn needs a fresh one to see the user's edits."""
        project = Project(self._root, self.warm)
        while project.notes:
            self.front.say(project.notes.pop(0), "doubt")
        return project

    async def send(self, text: str, job: Job = "run") -> None:
        """A question, a task, or the answer to the question with which the last turn ended."""
        project, run, self.awaited = self.project(), self.awaited, ""
        self._report_edits(project)
        if run:
            await self.carry_out(resumption(project, run, text, self.flags), project)
            return
        request = self.request_for(text, project, job)
        request.settings.check_models()
        self.transcript.add(request.run)
        await self.carry_out(request, project)

    def request_for(self, text: str, project: Project, job: Job = "run") -> RunRequest:
        """An @ before a file's name was only for completion, and is dropped. Any other may be code, and stays."""
        text = _MENTION.sub(lambda found: "" if found[1] in project.tree.files() else "@", text)
        request = new_request(project, job, text, self._files, self.flags)
        return replace(request, task=self.transcript.with_context(request.task, project))

    async def carry_out(self, request: RunRequest, project: Project) -> None:
        """The run is resumed for as long as the user corrects it."""
        while following := await self._attempt(request, project):
            request, project = following, self.project()

    async def aclose(self) -> None:
        await self.warm.models.aclose()

    def end_turn(self) -> None:
        """Notes the state of the files, so that the next turn can tell which of them the user has edited."""
        self._spec, self._offered = None, ""
        gc.collect()  # a run's parts refer to each other, and the collector seldom runs by itself
        with suppress(ResidentsError, OSError):
            self._tree = self.project().tree.snapshot()

    def show(self, event: Event, objects: ObjectStore | None = None) -> None:
        """A listener of the log, whose edits are in `objects`. Notes on a run's set-up are shown once a session."""
        match event:
            case Started():
                self._spec, self._is_going = None, True
            case Finished():
                self._is_going = False
            case Interpreted(spec):
                self._spec = spec
            case Acted(changes=changes):
                self.front.show_edit(event, lambda: Draft.load(changes, objects) if objects else Draft())
                return
            case Called():
                self.usage += event.reply.usage
            case Noted(text) if not self._spec:
                if text in self._shown_notes:
                    return
                self._shown_notes.append(text)
            case _:
                pass
        self.front.show(event)

    def report_error(self, error: BaseException) -> None:
        """Tells the user what ended the turn. The session goes on."""
        resume_hint = " /resume goes on from there." * self._is_going
        if isinstance(error, asyncio.CancelledError):
            kept = " Nothing was applied, and any draft is kept." * self._is_going
            self.front.say(f"Stopped.{kept}{resume_hint}", "doubt")
        elif isinstance(error, ResidentsError | OSError):
            other = " /model names another model." * isinstance(error, ModelError)
            self.front.say(f"{error}{other}{resume_hint}", "bad")
        else:
            project = self.project()
            trace = project.secrets.mask("".join(traceback.format_exception(error)))
            write_whole(project.folder / "crash.txt", trace.encode(errors="replace"))
            cause = f"Residents has crashed in this turn ({type(error).__name__})."
            if self._offered and project.journal.applied(self._offered):
                cause += " The change had been applied by then, and /undo takes it back."
            elif self._offered or self._is_going:
                cause += " Nothing was applied."
            self.front.say(f"{cause} Please report it with {project.folder / 'crash.txt'}.{resume_hint}", "bad")
        self._is_going = False

    async def _attempt(self, request: RunRequest, project: Project) -> RunRequest | None:
        """Gives the request with which the run goes on, if it does."""
        corrections = list[str | None]([""])

        def agrees_to(spec: TaskSpec) -> bool:
            is_known = request.resume.spec and request.resume.spec.lines() == spec.lines()
            if not (is_known or request.settings.yes or spec.is_typed or spec.kind == "question"):
                corrections.append(self.front.correct_reading())
            return corrections[-1] == ""

        builder = StageBuilder(project, request, agrees_to=agrees_to)
        try:
            finished = await draft_change(builder, [self._listener(request, project)], self.front.confirm)
        except DeclinedError:
            self._is_going = False
            if correction := corrections[-1]:
                return resumption(self.project(), request.run, correction, self.flags)
            self.front.say("Nothing was done.", "aside")
            return None
        if not finished.question:
            return await self.acceptance(request, project).settle()
        self.awaited = request.run
        self.front.say(finished.question, "doubt")
        return None

    def acceptance(self, request: RunRequest, project: Project) -> Acceptance:
        self._offered = request.run
        return Acceptance(request, self.flags, self.front, self.project, self._listener(request, project))

    def _listener(self, request: RunRequest, project: Project) -> Listener:
        return partial(self.show, objects=project.log(request.run).objects)

    def _report_edits(self, project: Project) -> None:
        changed = project.tree.snapshot().changed_since(self._tree) if self._tree else ()
        if edited := [path for path in changed if not path.endswith(OUTPUT_SUFFIXES)]:
            self.front.say(f"Since the last turn, you have changed {listed(edited)}.", "aside")

    def _stream(self, request: Request, text: str) -> None:
        """Only answers are worth watching: an edit is shown as a diff, once it stands."""
        if answer := _ANSWER.search(text):
            self.front.stream(answer[1])
        elif self._spec and self._spec.kind == "question" and request.role == "resident" and "<" not in text[:20]:
            self.front.stream(text)
