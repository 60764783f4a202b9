"""What a session shows in an editor, and asks there."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import acp
from acp import schema

from residents.app.project import Project
from residents.app.result import RunResult, tally_of
from residents.app.session.front import Decision, Offer, Tone
from residents.domain.addresses import HARNESS, is_file
from residents.domain.verdict import Outcome
from residents.domain.wording import counted, first_line, listed
from residents.episode import events
from residents.families.prompting import fenced
from residents.report.wording import verdict_in_words, verdict_sections
from residents.workspace.document import NotTextError, text_of
from residents.workspace.draft import Draft
from residents.workspace.secret_files import looks_secret

_T = TypeVar("_T")
_Content = list[Any]
_APPLYING = "apply"
_MOST_DIFFS, _MOST_ITEMS = 50, 20
_SHOWN_CHECKS = ("baseline", "cached baseline", "draft")
_SECONDS_FOR_THE_RESPONSE = 0.05  # an editor drops updates for a session of which it has not heard yet


class EditorFront:
    """Made on the connection's loop. The session's thread queues updates there, and waits there for answers."""

    def __init__(
        self, client: acp.Client, root: Path, interrupt: Callable[[], None], *, can_read_buffers: bool
    ) -> None:
        self.root = root
        self.is_cancelled = False
        self._client = client
        self._interrupt = interrupt
        self._can_read_buffers = can_read_buffers
        self._loop = asyncio.get_running_loop()
        self._updates = asyncio.Queue[Any]()
        self._session = ""
        self._sender: asyncio.Task[None] | None = None
        self._waiting: Future[Any] | None = None
        self._calls: dict[str, str] = {}  # by resident, its tool call that is open
        self._steps: list[str] = []  # of the plan
        self._streamed = ""

    def begin(self, session: str, first_update: Any) -> None:
        self._session, self._sender = session, self._sender or asyncio.create_task(self._send_updates())
        self._loop.call_later(_SECONDS_FOR_THE_RESPONSE, self._updates.put_nowait, first_update)

    async def replay(self, turns: Sequence[tuple[str, str]]) -> None:
        for text, ending in turns:
            self._updates.put_nowait(schema.UserMessageChunk(content=_text(text)))
            self._updates.put_nowait(schema.AgentMessageChunk(content=_text(ending)))
        await self._updates.join()

    async def end_turn(self) -> None:
        """Nothing may follow the response to a prompt."""
        while self._calls:
            self._updates.put_nowait(schema.ToolCallProgress(tool_call_id=self._calls.popitem()[1], status="failed"))
        await self._updates.join()

    def cancel(self) -> None:
        self.is_cancelled = True
        self._interrupt()
        if self._waiting:
            self._waiting.cancel()

    def show(self, event: events.Event) -> None:
        match event:
            case events.Noted(text, "warning"):
                self.say(text)
            case events.Interpreted(spec):
                self._steps = [] if spec.kind == "question" or spec.question else spec.lines()
                self._show_plan(is_done=False)
            case events.Woke(address, objective):
                self._calls[address] = self._start_call(address, first_line(objective, 100))
            case events.Checked(purpose, run) if purpose in _SHOWN_CHECKS:
                title = f"{first_line(run.command, 80)}, {'with' if purpose == 'draft' else 'before'} the change"
                self._show_command(title, tally_of(run))
            case events.Ran(_, command, _, output):
                self._show_command(first_line(command), fenced(output.rstrip()))
            case events.Diagnosed(diagnosis):
                self._update(schema.AgentThoughtChunk(content=_text(f"{diagnosis.cause}\n\n")))
            case _:
                pass

    def show_edit(self, acted: events.Acted, changes: Callable[[], Draft]) -> None:
        call = self._calls.pop(acted.address, "") or self._start_call(acted.address, acted.summary)
        content = self._diffs(changes()) or [_said(acted.summary)]
        self._update(schema.ToolCallProgress(tool_call_id=call, status="completed", content=content))

    def stream(self, answer: str) -> None:
        """As a thought, since what is sent cannot be taken back."""
        added = answer.removeprefix(self._streamed) if answer.startswith(self._streamed) else f"\n\n{answer}"
        self._streamed = answer
        if added:
            self._update(schema.AgentThoughtChunk(content=_text(added)))

    def say(self, text: str, tone: Tone = "plain") -> None:
        self._update(schema.AgentMessageChunk(content=_text(f"{text}\n\n")))

    def show_table(self, rows: Mapping[str, str]) -> None:
        self.say("\n".join(f"- `{name}`: {text}" for name, text in rows.items()))

    def show_diff(self, diff: str, *, is_asked_for: bool = False) -> None:
        """A turn's diffs are in its tool calls."""
        if is_asked_for:
            self.say(fenced(diff, "diff"))

    def show_result(self, result: RunResult) -> None:
        verdict, self._streamed = result.verdict, ""
        if result.answer:
            self.say(result.answer)
        if result.outcome is Outcome.ANSWERED:
            return
        self._show_plan(is_done=result.outcome.is_verified)
        self.say(verdict_in_words(verdict))
        for title, items in verdict_sections(verdict).items():
            more = [f"and {len(items) - _MOST_ITEMS} more"] if items[_MOST_ITEMS:] else []
            self.say("\n".join([f"**{title}**", *(f"- {item}" for item in [*items[:_MOST_ITEMS], *more])]))

    def show_applied(self, text: str, tone: Tone) -> None:
        if call := self._calls.pop(_APPLYING, ""):
            self._update(schema.ToolCallProgress(tool_call_id=call, status="completed"))
        self.say(text)

    def confirm(self, question: str) -> bool:
        return self._permission(first_line(question), [_said(fenced(question))], {"yes": "Yes"}, "other") == "yes"

    def correct_reading(self) -> str | None:
        """An editor takes no text during a turn. The plan shows the reading, and the user may cancel."""
        return ""

    def review(self, offer: Offer) -> Decision:
        options = {_APPLYING: "Apply", **({"parts": "Choose parts"} if offer.parts[1:] else {})}
        title = f"Apply the change to {listed(offer.result.changed, 3)}"
        answer = self._permission(title, self._diffs(offer.draft), options, "edit")
        if answer != "parts":
            return Decision(range(len(offer.parts)) if answer else ())
        accepted = [
            number
            for number, part in enumerate(offer.parts)
            if self._permission(
                f"Part {number + 1} of {len(offer.parts)}: {part.path}",
                self._diffs(part.alone),
                {"take": "Take"},
                "edit",
            )
        ]
        return Decision(accepted)

    def unsaved(self, paths: Sequence[str]) -> list[str]:
        if not self._can_read_buffers:
            return []
        project = Project(self.root)
        buffers = self._wait_for(self._buffers(paths))
        if buffers is None:
            raise asyncio.CancelledError
        return [path for path, text in buffers.items() if _plain(text) != _plain(project.text_of(path))]

    async def _buffers(self, paths: Sequence[str]) -> dict[str, str]:
        """An editor has none of a file that it cannot read."""
        buffers: dict[str, str] = {}
        for path in paths:
            try:
                read = await self._client.read_text_file(session_id=self._session, path=str(self.root / path))
                buffers[path] = read.content
            except acp.RequestError as error:
                if (self.root / path).exists():
                    self.say(f"The editor could not say whether {path} has unsaved edits ({error}). It keeps any.")
        return buffers

    def _permission(self, title: str, content: _Content, options: Mapping[str, str], kind: Any) -> str:
        """The key of the option that was chosen. Empty for a no, or no answer."""
        call, answer = secrets.token_hex(6), ""
        fields: dict[str, Any] = {"tool_call_id": call, "title": title, "kind": kind, "content": content}
        self._update(schema.ToolCallStart(**fields, status="pending"))
        offered = [schema.PermissionOption(option_id=key, name=options[key], kind="allow_once") for key in options]
        offered.append(schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once"))

        async def ask() -> str:
            await self._updates.join()
            response = await self._client.request_permission(
                session_id=self._session, tool_call=schema.ToolCallUpdate(**fields), options=offered
            )
            return getattr(response.outcome, "option_id", "")

        with suppress(acp.RequestError, ValueError):
            answer = self._wait_for(ask()) or ""
        if answer == _APPLYING:  # it ends when the files are written
            self._calls[_APPLYING] = call
        status = "in_progress" if answer == _APPLYING else "completed" if answer in options else "failed"
        self._update(schema.ToolCallProgress(tool_call_id=call, status=status))
        return answer if answer in options else ""

    def _wait_for(self, request: Coroutine[Any, Any, _T]) -> _T | None:
        """None if the turn is cancelled, or the editor has gone."""
        self._waiting = waiting = asyncio.run_coroutine_threadsafe(request, self._loop)
        if self.is_cancelled:
            waiting.cancel()
        with suppress(CancelledError, ConnectionError):
            return waiting.result()
        return None

    def _start_call(self, address: str, objective: str) -> str:
        call, is_a_file = secrets.token_hex(6), is_file(address) and address != HARNESS
        self._update(
            schema.ToolCallStart(
                tool_call_id=call,
                title=objective if address == HARNESS else f"{address}: {objective}",
                kind="edit" if self._steps else "read",
                status="in_progress",
                locations=[schema.ToolCallLocation(path=str(self.root / address))] if is_a_file else None,
            )
        )
        return call

    def _show_command(self, title: str, said: str) -> None:
        call = secrets.token_hex(6)
        self._update(
            schema.ToolCallStart(
                tool_call_id=call, title=title, kind="execute", status="completed", content=[_said(said)]
            )
        )

    def _diffs(self, draft: Draft) -> _Content:
        mask, content = Project(self.root).secrets.mask if draft else str, _Content()
        for path in [path for path in draft.paths if not looks_secret(path)][:_MOST_DIFFS]:
            before, after = draft.changes[path].before, draft.changes[path].after
            with suppress(NotTextError):
                old, new = before and mask(text_of(path, before)), mask(text_of(path, after))
                content.append(schema.FileEditToolCallContent(path=str(self.root / path), old_text=old, new_text=new))
        left = len(draft.paths) - len(content)
        return [*content, *([_said(f"And {counted(left, 'file')} more: /diff shows all.")] if left else [])]

    def _show_plan(self, *, is_done: bool) -> None:
        status = "completed" if is_done else "pending"
        entries = [schema.PlanEntry(content=step, priority="medium", status=status) for step in self._steps]
        self._update(schema.AgentPlanUpdate(entries=entries))

    def _update(self, update: Any) -> None:
        with suppress(RuntimeError):  # the loop has ended with the editor
            self._loop.call_soon_threadsafe(self._updates.put_nowait, update)

    async def _send_updates(self) -> None:
        while update := await self._updates.get():
            with suppress(ConnectionError, ValueError):
                await self._client.session_update(session_id=self._session, update=update)
            self._updates.task_done()


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text.encode(errors="replace").decode())


def _said(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=_text(text))


def _plain(text: str) -> str:
    """Editors differ in what they keep of line ends, and in whether a text ends with one."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip("\n")
