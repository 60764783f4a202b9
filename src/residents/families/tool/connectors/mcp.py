"""An MCP server, over standard streams or HTTP, through the official client."""

import asyncio
import json
import logging
from contextlib import AsyncExitStack, suppress
from tempfile import TemporaryFile
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, INTERNAL_ERROR, CallToolResult, Tool

from residents.domain.wording import first_line
from residents.families.specialist import ConnectorContext, UnreachableError
from residents.families.tool.operation import Arguments, ToolListing, ToolOperation, ToolResult, json_in
from residents.families.tool.schemas import Simplifier
from residents.families.web import MOST_BYTES, UnsentError, Web
from residents.library.variables import expanded
from residents.models.backends.wire import text_at
from residents.workspace.draft import Draft

_START_SECONDS = 120
_MOST_LISTINGS = 100


class McpServer:
    """`source` has the shape of a server in `.mcp.json`."""

    def __init__(self, source: dict[str, Any], connector_context: ConnectorContext) -> None:
        self._source, self._connector_context = source, connector_context
        self._closing = asyncio.Event()
        self._holder: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        for name in ("mcp", "client"):  # what it would print, with a traceback, is raised too
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def survey(self, name: str) -> ToolListing:
        client, tools, cursor = await self._connected(), list[Tool](), None
        try:
            async with asyncio.timeout(self._connector_context.timeout):
                for _ in range(_MOST_LISTINGS):
                    listing = await client.list_tools(cursor=cursor)
                    tools += listing.tools
                    if not (cursor := listing.next_cursor):
                        break
        except Exception as error:
            raise UnreachableError(f"The server does not list its tools: {_reason(error)}.") from error
        own = client.server_info.name if client.server_info else ""
        return ToolListing(
            name or own.rpartition("/")[2], client.instructions or "", self._source, list(map(_operation, tools))
        )

    async def may_write(self, operation: ToolOperation) -> bool:
        return operation.may_write

    async def call(
        self, operation: ToolOperation, arguments: Arguments, draft: Draft, page_url: str = ""
    ) -> ToolResult:
        client, seconds = await self._connected(), self._connector_context.timeout
        try:
            async with asyncio.timeout(seconds):
                return _result(await client.call_tool(operation.name, arguments))
        except TimeoutError as error:
            raise UnreachableError(f"The server gave no answer in {seconds:g} s.", "Raise --timeout.") from error
        except MCPError as error:
            if error.code == CONNECTION_CLOSED:
                raise UnreachableError(f"The server has gone away: {_reason(error)}.") from error
            return ToolResult(error.message, is_error=True, is_uncertain=error.code == INTERNAL_ERROR)
        except Exception as error:
            raise UnreachableError(f"The server's reply cannot be used: {_reason(error)}.") from error

    async def aclose(self) -> None:
        self._closing.set()
        if self._holder:
            if not self._client.done() or self._client.cancelled():
                self._holder.cancel()
            await asyncio.gather(self._holder, return_exceptions=True)

    async def _connected(self) -> Client:
        self._holder = self._holder or asyncio.create_task(self._hold())
        seconds = min(self._connector_context.timeout, _START_SECONDS)
        try:
            return await asyncio.wait_for(self._client, seconds)
        except TimeoutError as error:
            raise UnsentError(f"The server did not answer in {seconds:g} s.", "Check that it speaks MCP.") from error

    async def _hold(self) -> None:
        """The client must be entered and left by one task, and it outlives the turn that first needs it."""
        with TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
            try:
                async with AsyncExitStack() as stack:
                    self._client.set_result(await self._entered(errors, stack))
                    await self._closing.wait()
            except Exception as error:
                errors.seek(max(errors.seek(0, 2) - 2_000, 0))
                said = "".join(f" It said: {first_line(line)}" for line in errors.read().strip().splitlines()[-1:])
                cause = f"The MCP server cannot be reached: {_reason(error).rstrip('.')}.{said}"
                with suppress(asyncio.InvalidStateError):
                    self._client.set_exception(UnsentError(self._connector_context.secrets.mask(cause)))

    async def _entered(self, errors: Any, stack: AsyncExitStack) -> Client:
        """An address that refuses today's transport is tried with the older one, as the protocol advises."""
        is_sse = self._source.get("type") == "sse"
        try:
            return await stack.enter_async_context(Client(self._transport(errors, stack, is_sse=is_sse)))
        except Exception:
            if self._source.get("url") and not is_sse:
                with suppress(Exception):
                    return await stack.enter_async_context(Client(self._transport(errors, stack, is_sse=True)))
            raise

    def _transport(self, errors: Any, stack: AsyncExitStack, *, is_sse: bool) -> Any:
        source, connector_context = self._source, self._connector_context

        def filled(key: str) -> dict[str, str]:
            given = source.get(key, {}).items()
            return {
                name: expanded(value, connector_context.secrets, is_key=key == "headers", root=connector_context.root)
                for name, value in given
            }

        if url := source.get("url"):
            url = expanded(url, connector_context.secrets, is_key=False)
            if is_sse:
                return sse_client(url, filled("headers"))
            web = Web(url, connector_context.timeout, filled("headers"))
            stack.push_async_callback(web.aclose)
            return streamable_http_client(url, http_client=web.client, max_sse_event_size=MOST_BYTES)
        command, *args = (
            expanded(word, connector_context.secrets, is_key=False, root=connector_context.root)
            for word in [source["command"], *source.get("args", ())]
        )
        folder = connector_context.root / expanded(source.get("cwd", ""), is_key=False, root=connector_context.root)
        return stdio_client(StdioServerParameters(command=command, args=args, env=filled("env"), cwd=folder), errors)


def _operation(tool: Tool) -> ToolOperation:
    schema = Simplifier(tool.input_schema).plain(tool.input_schema)
    return ToolOperation(
        tool.name,
        tool.description or "",
        schema.get("properties", {}),
        tuple(schema.get("required", ())),
        may_write=not (tool.annotations and tool.annotations.read_only_hint),
        is_open=schema.get("additionalProperties", False),
    )


def _result(reply: CallToolResult) -> ToolResult:
    blocks = [block.model_dump(mode="json") for block in reply.content]
    texts = [text_at(block, "text") or text_at(block, "resource", "text") or text_at(block, "uri") for block in blocks]
    unseen = sorted(
        {block["type"] for block, text in zip(blocks, texts, strict=True) if not text and block["type"] != "text"}
    )
    remarks = [f"It also gave content that is no text: {', '.join(unseen)}."] * bool(unseen)
    text = "\n".join(filter(None, texts))
    if not text and reply.structured_content is not None:
        text = json.dumps(reply.structured_content, ensure_ascii=False)
    if len(text) > MOST_BYTES:
        text, remarks = text[:MOST_BYTES], [*remarks, f"The reply was cut at {MOST_BYTES >> 20} MB."]
    items = list(map(json_in, texts)) if len(texts) > 1 else [None]  # a list may come as one block for each item
    return ToolResult(text, json_in(text) if None in items else items, reply.is_error, remarks=tuple(remarks))


def _reason(error: BaseException) -> str:
    held: Any = error
    while inner := getattr(held, "exceptions", ()):
        held = inner[0]
    return first_line(held.message if isinstance(held, MCPError) else str(held), 300) or type(held).__name__
