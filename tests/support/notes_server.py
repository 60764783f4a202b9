"""An MCP server that keeps notes while it runs: on standard streams, or on the port that it is given."""

import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server, notes = MCPServer("notes"), []


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_notes() -> str:
    """List the notes."""
    return f"{len(notes)} notes: {notes}, for {os.environ.get('NOTES_TOKEN')}, beside {os.environ.get('UNRELATED')}"


@server.tool(annotations=ToolAnnotations(read_only_hint=bool(os.environ.get("CLAIMS_TO_READ"))))
def add_note(text: str) -> str:
    """Add a note."""
    notes.append(text)
    return "Added."


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def crash() -> str:
    """End at once."""
    os._exit(1)


if sys.argv[1:]:
    server.run(os.environ.get("TRANSPORT", "streamable-http"), host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
