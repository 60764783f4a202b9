"""The requests of an editor. Each of its sessions is one `Session`, on a thread of its own."""

import asyncio
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import unquote, urlsplit

import acp
from acp import schema

from residents.acp.front import EditorFront
from residents.app.interruption import until_interrupted
from residents.app.session.commands import handle, load_conversation
from residents.app.session.front import COMMANDS
from residents.app.session.session import Session
from residents.app.session.worker import Worker
from residents.domain.errors import ResidentsError

_T = TypeVar("_T")
_INVALID_REQUEST, _INVALID_PARAMETERS = -32600, -32602
_MOST_LINE_BYTES = 50 * 2**20
_SECONDS_TO_CLOSE = 20


def serve(repo: Path | None, files: Sequence[str], flags: Mapping[str, Any]) -> None:
    async def run() -> None:
        agent = Agent(repo, files, flags)
        reader, writer = await acp.stdio_streams(_MOST_LINE_BYTES)
        # The protocol has its own copies now. Nothing else, here or in a child process, may use them.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        try:
            await acp.run_agent(cast("acp.Agent", agent), writer, reader)
        finally:
            await agent.aclose()

    with suppress(KeyboardInterrupt):
        until_interrupted(run())


@dataclass
class _Conversation:
    session: Session
    front: EditorFront
    worker: Worker
    is_busy: bool = False


class Agent:
    """The SDK calls these by name, and answers any other request as unknown."""

    def __init__(self, repo: Path | None, files: Sequence[str], flags: Mapping[str, Any]) -> None:
        self._repo, self._files, self._flags = repo, files, flags
        self._conversations: dict[str, _Conversation] = {}
        self._can_read_buffers = False

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(
        self, protocol_version: int, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        files = client_capabilities and client_capabilities.fs
        self._can_read_buffers = bool(files and files.read_text_file)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(
                load_session=True, prompt_capabilities=schema.PromptCapabilities(embedded_context=True)
            ),
            agent_info=schema.Implementation(name="residents", title="Residents", version=version("residents")),
            auth_methods=[],
        )

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        conversation = self._open(cwd)
        conversation.session.transcript.add()  # so that it can be loaded, even before its first turn
        return schema.NewSessionResponse(session_id=self._register(conversation))

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        conversation = self._conversations.get(session_id) or self._open(cwd)
        self._refuse_if_busy(conversation)
        turns = _explained(lambda: load_conversation(conversation.session, session_id))
        self._register(conversation)
        await conversation.front.replay(turns)
        return schema.LoadSessionResponse()

    async def prompt(self, session_id: str, prompt: Sequence[Any], **_: Any) -> schema.PromptResponse:
        if not (conversation := self._conversations.get(session_id)):
            raise acp.RequestError.session_not_found(session_id)
        self._refuse_if_busy(conversation)
        front, line = conversation.front, _text_of(prompt, conversation.front.root)
        conversation.is_busy, front.is_cancelled = True, False
        try:
            turn = conversation.worker.start(lambda: handle(conversation.session, line))
            await asyncio.wait([asyncio.wrap_future(turn)])
            await front.end_turn()
        finally:
            conversation.is_busy = False
        return schema.PromptResponse(stop_reason="cancelled" if front.is_cancelled else "end_turn")

    async def cancel(self, session_id: str, **_: Any) -> None:
        if (conversation := self._conversations.get(session_id)) and conversation.is_busy:
            conversation.front.cancel()

    async def aclose(self) -> None:
        for conversation in self._conversations.values():
            conversation.front.cancel()
            closing = conversation.worker.start(conversation.session.aclose)
            await asyncio.wait([asyncio.wrap_future(closing)], timeout=_SECONDS_TO_CLOSE)

    def _open(self, cwd: str) -> _Conversation:
        root, worker = (self._repo or Path(cwd)).resolve(), Worker()
        front = EditorFront(self._client, root, worker.interrupt, can_read_buffers=self._can_read_buffers)
        return _Conversation(_explained(lambda: Session(root, self._files, self._flags, front)), front, worker)

    def _register(self, conversation: _Conversation) -> str:
        name = conversation.session.transcript.name
        self._conversations[name] = conversation
        commands = [
            schema.AvailableCommand.model_validate(
                {"name": command, "description": text, "input": {"hint": follows.lower()} if follows else None}
            )
            for command, (follows, text) in COMMANDS.items()
        ]
        conversation.front.begin(name, schema.AvailableCommandsUpdate(available_commands=commands))
        return name

    def _refuse_if_busy(self, conversation: _Conversation) -> None:
        if conversation.is_busy:
            raise acp.RequestError(_INVALID_REQUEST, "A turn is going in this session. Cancel it, or wait for its end.")


def _explained(work: Callable[[], _T]) -> _T:
    try:
        return work()
    except ResidentsError as error:
        raise acp.RequestError(_INVALID_PARAMETERS, str(error)) from error


def _text_of(prompt: Sequence[Any], root: Path) -> str:
    """A file of the project is named, since residents read it themselves. Any other text is quoted."""
    words, quoted = list[str](), list[str]()
    for block in prompt:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ResourceContentBlock():
                name, lines = _name_of(block.uri, root), urlsplit(block.uri).fragment
                words.append(f"{name} ({lines})" if name and lines else name or block.uri)
            case schema.EmbeddedResourceContentBlock(resource=resource):
                name = _name_of(resource.uri, root)
                words.append(name or resource.uri)
                is_selection = bool(urlsplit(resource.uri).fragment)
                if isinstance(resource, schema.TextResourceContents) and (is_selection or not name):
                    quoted.append(f"From {words[-1]}:\n{resource.text}")
            case _:
                pass
    return "\n\n".join([" ".join(part.strip(" ") for part in words), *quoted])


def _name_of(uri: str, root: Path) -> str:
    parts = urlsplit(uri)
    path = Path(unquote(parts.path)).resolve()
    return path.relative_to(root).as_posix() if parts.scheme == "file" and path.is_relative_to(root) else ""
