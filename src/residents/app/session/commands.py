"""Whatever the user sends to a session: a command that begins with a slash, or else a message."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from residents.app.checks import open_checks
from residents.app.history import restore
from residents.app.history.episodes import episode, save_report
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.request import resumption
from residents.app.run.preview import preview
from residents.app.session.front import COMMANDS
from residents.app.session.session import Session
from residents.app.session.transcript import Transcript, ending_of
from residents.app.setup.setting_sources import load_settings
from residents.checks.detect import detect_checks
from residents.domain.errors import ConflictError, SetupError
from residents.domain.task import Task
from residents.domain.usage import Usage
from residents.domain.wording import counted, first_line, listed
from residents.episode.events import Called
from residents.index.index import Index
from residents.models.choice import PREFIXES
from residents.report.change import shown_diff
from residents.report.page.render import page

_COMMAND = re.compile(r"/(\w*)(?:\s+(.*))?", re.DOTALL)  # a path such as /a/b does not match
_TURNS_SHOWN, _FAILURES_SHOWN = 5, 10


async def handle(session: Session, line: str) -> bool:
    """False if it was interrupted. Nothing that goes wrong here ends the session."""
    try:
        if command := _COMMAND.fullmatch(line.strip()):
            await _Commands(session, session.project(), (command[2] or "").strip()).carry_out(command[1].lower())
        else:
            await session.send(line)
    except (asyncio.CancelledError, Exception) as error:
        session.report_error(error)
        return not isinstance(error, asyncio.CancelledError)
    finally:
        session.end_turn()
    return True


def load_conversation(session: Session, name: str | None) -> list[tuple[str, str]]:
    """Go on with a stored conversation. Gives what was said in each turn, and how it ended."""
    project = session.project()
    session.transcript, session.usage = Transcript.of(project, name), Usage()
    turns = list[tuple[str, str]]()
    for turn in session.transcript.turns(project):
        if not turns:
            session.awaited = turn.run if turn.finished and turn.finished.question else ""
        session.usage += sum((call.reply.usage for call in turn.all(Called)), Usage())
        turns.append((" / ".join([turn.started.task.text, *turn.started.task.hints]), ending_of(project, turn)))
    return turns[::-1]


def continue_last(session: Session) -> None:
    turns = load_conversation(session, None)
    session.front.say(f"The last conversation, of {counted(len(turns), 'turn')}:", "aside")
    for text, ending in turns[-_TURNS_SHOWN:]:
        session.front.say(f"> {first_line(text)}")
        session.front.say(f"  {first_line(ending, 300)}", "aside")


def completions(index: Index, typed: str, most: int = 30) -> list[str]:
    """Files and definitions, for what follows an @."""
    path, is_within, name = typed.lower().rpartition("::")
    files = "SELECT path FROM files WHERE instr(lower(path), ?) ORDER BY length(path), path LIMIT ?"
    definitions = """
        SELECT path || '::' || name FROM definitions JOIN files f ON f.id = file
        WHERE (instr(lower(last), ?1) = 1 OR instr(lower(name), ?1) = 1) AND ?2 IN ('', lower(path))
        ORDER BY length(last), length(path) LIMIT ?3"""
    rows = [] if is_within else index.rows(files, name, most)
    return [place for (place,) in [*rows, *(index.rows(definitions, name, path, most) if typed else ())]]


@dataclass(frozen=True)
class _Commands:
    session: Session
    project: Project
    argument: str

    async def carry_out(self, name: str) -> None:
        if name not in COMMANDS:
            near = "".join(f"Did you mean /{other}? " for other in get_close_matches(name, COMMANDS, 1))
            raise SetupError(f"There is no command /{name}.", f"{near}/help lists them.")
        if self.argument and not COMMANDS[name][0]:
            raise SetupError(f"/{name} takes nothing after it.", "Nothing was done.")
        await getattr(self, name)()

    async def ask(self) -> None:
        if not self.argument:
            raise SetupError("/ask needs a question.", "Write it after the command.")
        self.session.awaited = ""
        await self.session.send(self.argument, "ask")

    async def plan(self) -> None:
        if not self.argument:
            raise SetupError("/plan needs a task.", "Write it after the command.")
        request = self.session.request_for(self.argument, self.project)
        seen = await preview(self.project, request, self.session.show, may_read=True)
        for assignment in seen.plan.assignments:
            work = "the plan has its edit" if assignment.edit else first_line(assignment.objective)
            self._say(f"{assignment.address}: {work}")
        estimate = f" The first calls would take {seen.estimate}." * bool(seen.estimate.calls)
        self.session.front.say(f"Nothing was changed.{estimate}", "aside")

    async def diff(self) -> None:
        turn = self._last_change()
        self.session.front.show_diff(shown_diff(turn.draft, turn.secrets(self.project)), is_asked_for=True)
        self.session.front.say(first_line(ending_of(self.project, turn), 1_000), "aside")

    async def apply(self) -> None:
        turn = self._last_change()
        if self.project.journal.applied(turn.run):
            raise SetupError("The last change is applied already.", "/undo takes it back.")
        if not turn.finished:
            raise SetupError("The last change was stopped before it was judged.", "/resume finishes it.")
        request = resumption(self.project, turn.run, None, self.session.flags)
        if corrected := await self.session.acceptance(request, self.project).settle(is_asked_for=True):
            await self.session.carry_out(corrected, self.session.project())

    async def undo(self) -> None:
        if last := self.project.journal.last:
            self._refuse_unsaved(last.paths)
        entry = restore.undo(self.project)
        whose = "the change" if entry.run in self.session.transcript.runs else f"run {entry.run}, and its change"
        self._say(f"Took back {whose} to {listed(entry.paths)}. /redo restores it.")
        if load_settings(self.project, self.session.flags).commit:
            self.session.front.say("Its commit stays in git, so your files now differ from it.", "doubt")

    async def redo(self) -> None:
        if last := self.project.journal.last_undone:
            self._refuse_unsaved(last.paths)
        self._say(f"Restored the change to {listed(self.project.journal.redo().paths)}.")

    async def resume(self) -> None:
        session, is_new = self.session, not self.session.transcript.runs
        if is_new:
            continue_last(session)
        turn = self._last_turn()
        if is_new and turn.finished and not self.argument:
            return
        if self.project.journal.applied(turn.run) or (turn.finished and turn.only_looked and not session.awaited):
            raise SetupError("The last turn is finished, so there is nothing to resume.", "Say what is next.")
        session.awaited = ""
        await session.carry_out(resumption(self.project, turn.run, self.argument or None, session.flags), self.project)

    async def model(self) -> None:
        session, words = self.session, self.argument.split()
        if len(words) > 2:
            raise SetupError("/model takes a name, and perhaps its server's URL.", "Nothing was changed.")
        flags = self._flags_with(dict(zip(("model", "base_url"), words, strict=False)))
        settings = load_settings(self.project, flags)
        settings.check_models()
        if flags != session.flags:
            session.flags = flags
            await session.warm.models.aclose()
        server = f", at {self.project.secrets.mask(settings.base_url)}" if settings.base_url else ""
        self._say(f"The model is {settings.model_choices()['resident'].label}{server}.")

    async def check(self) -> None:
        session, project = self.session, self.project
        flags = session.flags | ({"check": [self.argument]} if self.argument else {})
        settings = load_settings(project, flags)
        if not (checks := settings.check or tuple(detect_checks(project.tree))):
            raise SetupError("No tests were found.", "/check COMMAND names the command that runs them.")
        project.baseline_file.unlink(missing_ok=True)
        settings = settings.model_copy(update={"check": checks})
        with project.temporary_log(session.show) as log:
            async with open_checks(project, settings, Task("", "fix"), log) as opened:
                failures = (await opened.baseline()).failures
        session.flags = flags
        for failure in failures[:_FAILURES_SHOWN]:
            session.front.say(project.secrets.mask(failure.headline), "bad")
        session.front.say(*((f"{counted(len(failures), 'failure')}.", "bad") if failures else ("All pass.", "good")))

    async def cost(self) -> None:
        self._say(f"This conversation has taken {self.session.usage}.")

    async def report(self) -> None:
        turn = self._last_turn()
        self._say(f"The report is in\n{save_report(turn, page(episode(self.project, turn)))}")

    async def help(self) -> None:
        self.session.front.show_table(
            {f"/{name} {follows}".strip(): text for name, (follows, text) in COMMANDS.items()}
        )

    def _flags_with(self, named: dict[str, str]) -> dict[str, Any]:
        """A server belongs to the model that it was named with, not to a provider's."""
        is_elsewhere = named.get("model", "").partition(":")[0] in PREFIXES
        dropped = ("base_url", "api_key_env") if is_elsewhere else ()
        return {name: value for name, value in self.session.flags.items() if name not in dropped} | named

    def _refuse_unsaved(self, paths: Sequence[str]) -> None:
        if unsaved := self.session.front.unsaved(paths):
            raise ConflictError(f"The editor has unsaved edits in {listed(unsaved)}.", "Save or discard them first.")

    def _last_turn(self) -> History:
        if turn := next(self.session.transcript.turns(self.project), None):
            return turn
        raise SetupError("This conversation has had no turn yet.", "Ask a question, or say what should change.")

    def _last_change(self) -> History:
        if turn := next((turn for turn in self.session.transcript.turns(self.project) if turn.draft), None):
            return turn
        raise SetupError("No change has been made in this conversation.", "Say what should change.")

    def _say(self, text: str) -> None:
        self.session.front.say(text)
