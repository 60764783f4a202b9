"""One conversation. Each turn is an ordinary run, whose change the user decides on before it is written."""

import asyncio
import gc
import re
import traceback
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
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
        load_settings(project, flags)  # no command could mend a bad one later
        self._tree: Snapshot | None = None  # as the last turn left it
        self._spec: TaskSpec | None = None  # of the run that is going
        self._is_going = False  # a run has begun, and has no verdict
        self.objects: ObjectStore | None = None  # of that run
        self._told = deque[str](maxlen=20)  # how runs were set up

    def project(self) -> Project:
        """A project remembers what it has read, so each turn needs a fresh one to see the user's edits."""
        project = Project(self._root, self.warm)
        while project.notes:
            self.front.say(project.notes.pop(0), "doubt")
        return project

    async def send(self, text: str, job: Job = "run") -> None:
        """A question, a task, or the answer to the question with which the last turn ended."""
        project, run, self.awaited = self.project(), self.awaited, ""
        self._tell_of_edits(project)
        if run:
            await self.carry_out(resumption(project, run, text, self.flags), project)
            return
        request = self.request_for(text, project, job)
        request.settings.check_models()
        self.transcript.add(request.run)
        await self.carry_out(request, project)

    def request_for(self, text: str, project: Project, job: Job = "run") -> RunRequest:
        """An @ before a file's name has served its purpose. Before any other word it may be code."""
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
        """What changes from here on is the user's doing."""
        self._spec = None
        gc.collect()  # a run's parts refer to each other, and the collector seldom runs by itself
        with suppress(ResidentsError, OSError):
            self._tree = self.project().tree.snapshot()

    def show(self, event: Event) -> None:
        """A listener of the event log. How a run is set up is said once, and not in every turn."""
        match event:
            case Started():
                self._spec, self._is_going = None, True
            case Finished():
                self._is_going = False
            case Interpreted(spec):
                self._spec = spec
            case Acted(changes=changes):
                objects = self.objects
                self.front.show_edit(event, lambda: Draft.load(changes, objects) if objects else Draft())
                return
            case Called():
                self.usage += event.reply.usage
            case Noted(text) if not self._spec:
                if text in self._told:
                    return
                self._told.append(text)
            case _:
                pass
        self.front.show(event)

    def tell_of(self, error: BaseException) -> None:
        """Whatever has ended a turn, the session goes on."""
        way_on = " /resume goes on from there." * self._is_going
        if isinstance(error, asyncio.CancelledError):
            self.front.say(f"Stopped.{way_on and ' Nothing was applied, and any draft is kept.'}{way_on}", "doubt")
        elif isinstance(error, ResidentsError | OSError):
            other = " /model names another model." * isinstance(error, ModelError)
            self.front.say(f"{error}{other}{way_on}", "bad")
        else:
            project = self.project()
            trace = project.secrets.mask("".join(traceback.format_exception(error)))
            write_whole(project.folder / "crash.txt", trace.encode(errors="replace"))
            cause = f"Residents has crashed in this turn ({type(error).__name__}). Your files are as they were."
            self.front.say(f"{cause} Please report it with {project.folder / 'crash.txt'}.{way_on}", "bad")
        self._is_going = False

    async def _attempt(self, request: RunRequest, project: Project) -> RunRequest | None:
        """Gives the request with which the run goes on, if it does."""
        self.objects, corrections = project.log(request.run).objects, list[str | None]([""])

        def agrees_to(spec: TaskSpec) -> bool:
            is_known = request.resume.spec and request.resume.spec.lines() == spec.lines()
            if not (is_known or request.settings.yes or spec.is_typed or spec.kind == "question"):
                corrections.append(self.front.correct_reading())
            return corrections[-1] == ""

        builder = StageBuilder(project, request, agrees_to=agrees_to)
        try:
            finished = await draft_change(builder, [self.show], self.front.confirm)
        except DeclinedError:
            self._is_going = False
            if correction := corrections[-1]:
                return resumption(self.project(), request.run, correction, self.flags)
            self.front.say("Nothing was done.", "aside")
            return None
        if not finished.question:
            return await self.acceptance(request).settle()
        self.awaited = request.run
        self.front.say(finished.question, "doubt")
        return None

    def acceptance(self, request: RunRequest) -> Acceptance:
        return Acceptance(request, self.flags, self.front, self.project, self.show)

    def _tell_of_edits(self, project: Project) -> None:
        changed = project.tree.snapshot().changed_since(self._tree) if self._tree else ()
        if edited := [path for path in changed if not path.endswith(OUTPUT_SUFFIXES)]:
            self.front.say(f"Since the last turn, you have changed {listed(edited)}.", "aside")

    def _stream(self, request: Request, text: str) -> None:
        """Only answers are worth watching: an edit is shown as a diff, once it stands."""
        if answer := _ANSWER.search(text):
            self.front.stream(answer[1])
        elif self._spec and self._spec.kind == "question" and request.role == "resident" and "<" not in text[:20]:
            self.front.stream(text)
