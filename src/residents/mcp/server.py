"""The tools on the official SDK, over standard streams or HTTP on loopback."""

import asyncio
import hmac
import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from residents.domain.errors import ResidentsError
from residents.domain.wording import listed
from residents.mcp.results import brief
from residents.mcp.tools import Tools

_DEADLINE_SECONDS = 27
_LOOPBACK = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
_INSTRUCTIONS = """Residents makes changes across files, and calls one verified only if checks failed before it and \
pass after it. To hand over work: `start`, then `status` until it is not `running`, then `diff` and `apply`. \
`refactor` renames and moves code exactly, with no model. \
`verify` judges your own edits. Jobs go on if you disconnect. Repositories: {}."""


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        """The SDK drops an argument that it does not know, and `start` would then do another job than was meant."""
        known = next((tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name), None)
        if known is not None and (unknown := arguments.keys() - known.keys()):
            return _error(f"`{name}` takes no {listed(sorted(unknown))}. It takes {listed(known, 10)}.")
        return await super().call_tool(name, arguments, *rest, **options)


def server_for(tools: Tools) -> MCPServer:
    about = _INSTRUCTIONS.format(listed(map(str, tools.roots), 10))
    server = _Server("residents", instructions=about, version=version("residents"), log_level="WARNING")
    kinds: list[tuple[list[Callable[..., BaseModel]], bool, bool]] = [
        ([tools.locate, tools.impact, tools.ask, tools.status, tools.diff], True, False),
        ([tools.start, tools.refactor, tools.verify, tools.cancel], False, False),
        ([tools.apply, tools.undo], False, True),
    ]
    for group, only_reads, writes_the_tree in kinds:
        hints = ToolAnnotations(read_only_hint=only_reads, destructive_hint=writes_the_tree, open_world_hint=False)
        for tool in group:
            server.add_tool(_with_deadline(tool), description=" ".join((tool.__doc__ or "").split()), annotations=hints)
    return server


def _with_deadline(tool: Callable[..., BaseModel]) -> Callable[..., Any]:
    """Work that outlasts the deadline, such as the first index of a large tree, goes on in its thread."""

    @wraps(tool)
    async def call(**arguments: Any) -> CallToolResult:
        try:
            result = await asyncio.wait_for(asyncio.to_thread(tool, **arguments), _DEADLINE_SECONDS)
        except TimeoutError:
            return _error("This is taking long, and goes on. Call `status` for a job, or repeat a search in a minute.")
        except (ResidentsError, OSError, ValueError) as error:
            return _error(str(error))
        text = TextContent(type="text", text=result.model_dump_json())
        return CallToolResult(content=[text], structured_content=result.model_dump(mode="json"))

    signature = inspect.signature(tool)
    returns: Any = Annotated[CallToolResult, signature.return_annotation]
    vars(call)["__signature__"] = signature.replace(return_annotation=returns)
    call.__annotations__ = {**tool.__annotations__, "return": returns}
    return call


def _error(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=brief(text, 5_000))], is_error=True)


def http_app(server: MCPServer, token: str) -> ASGIApp:
    """The token keeps out other users of this machine. The Host and Origin checks keep out web pages."""
    security = TransportSecuritySettings(allowed_hosts=_LOOPBACK, allowed_origins=[f"http://{h}" for h in _LOOPBACK])
    inner = server.streamable_http_app(transport_security=security)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = dict(scope.get("headers", ())).get(b"authorization", b"").partition(b" ")
        if scope["type"] == "lifespan" or (scheme.lower() == b"bearer" and hmac.compare_digest(given, token.encode())):
            await inner(scope, receive, send)
        else:
            await PlainTextResponse("Send the token.", 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return app
