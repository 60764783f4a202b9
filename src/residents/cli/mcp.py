"""The work of `residents mcp`."""

import os
import secrets
import socket
from pathlib import Path

import uvicorn

from residents.app.project import Project
from residents.app.setup.setting_sources import load_settings
from residents.cli.options import Flags
from residents.cli.terminal import err, say, say_notes
from residents.domain.errors import SetupError
from residents.mcp.server import http_app, server_for
from residents.mcp.tools import Tools

_TOKEN = "RESIDENTS_MCP_TOKEN"


def serve(repos: list[Path], port: int | None, flags: Flags) -> None:
    for project in map(Project, repos):
        if load_settings(project, flags).shell == "machine":
            raise SetupError(
                "With shell = machine, a caller could reach beyond the repositories.", "Give --shell sandbox."
            )
        say_notes(project)
    server = server_for(Tools(repos, flags))
    if port is None:
        server.run("stdio")
        return
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SetupError(f"Port {port} cannot be opened: {error.strerror}.", "Give another, or 0 for any.") from error
    token = os.environ.get(_TOKEN) or secrets.token_urlsafe(24)
    say(f"Listening on http://127.0.0.1:{listener.getsockname()[1]}/mcp", to=err)
    say(f"Send the header Authorization: Bearer {f'${_TOKEN}' if os.environ.get(_TOKEN) else token}", to=err)
    settings = uvicorn.Config(http_app(server, token), log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(settings).run([listener])
