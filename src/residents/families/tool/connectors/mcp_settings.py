"""Which MCP servers the argument of `library add` names. No key in it is kept."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from residents.domain.errors import SetupError
from residents.domain.wording import listed
from residents.episode.events import Noted
from residents.families.specialist import ConnectorContext, Wanted
from residents.families.tool.operation import as_map, json_in
from residents.families.web import bearer, checked_url, is_url
from residents.library.stored import bytes_in
from residents.library.variables import has_reference, keyless, reference_to, seems_a_key
from residents.syntax.languages.data_formats import plain_json
from residents.workspace.document import text_of
from residents.workspace.draft import File


class _ServerSettings(BaseModel):
    type: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    command: str = ""
    args: list[str] = []
    env: dict[str, str | int] = {}
    cwd: str = ""
    disabled: bool = False


def servers_in(data: bytes) -> dict[str, Any]:
    settings = as_map(json_in(plain_json(text_of(".mcp.json", File(data)))))
    return as_map(settings.get("mcpServers") or settings.get("servers"))


def named_servers(wanted: Wanted, connector_context: ConnectorContext) -> dict[str, dict[str, Any]]:
    """The settings of each server by name. The name is empty where the server's own is to be used."""
    keys = {name: reference_to(name) for name in wanted.key_env}
    if is_url(wanted.source):
        url = checked_url(keyless(wanted.source, connector_context.secrets))
        return {wanted.name: {"url": url, "headers": bearer(wanted.key)}}
    is_path = " " not in wanted.source or os.path.lexists(wanted.source)
    if is_path and wanted.source.lower().endswith((".json", ".jsonc")):
        return _from_file(Path(wanted.source).expanduser(), wanted.name, keys, connector_context)
    try:
        command, *args = shlex.split(keyless(wanted.source, connector_context.secrets))
    except ValueError as error:
        raise SetupError(f"{wanted.source!r} cannot be read as a command.", "Check its quotes.") from error
    if not shutil.which(command) and not has_reference(command):
        raise SetupError(f"There is no program {command}.", "Install it, or give its path.")
    command = connector_context.stored_path(Path(command).absolute(), wanted) if "/" in command else command
    return {wanted.name: {"command": command, "args": args, "env": keys}}


def _from_file(
    path: Path, name: str, keys: dict[str, str], connector_context: ConnectorContext
) -> dict[str, dict[str, Any]]:
    if (data := bytes_in(path.resolve())) is None:
        raise SetupError(f"There is no file {path}.", "Check the path.")
    if not (servers := servers_in(data)):
        raise SetupError(f"{path} is not JSON, or names no server.", 'It needs an object "mcpServers".')
    if name and name not in servers and len(servers) > 1:
        raise SetupError(f"{path} has no server {name}.", f"It has {listed(servers, 10)}.")
    chosen = {name: servers.get(name, next(iter(servers.values())))} if name else servers
    found: dict[str, dict[str, Any]] = {}
    for name, fields in chosen.items():
        try:
            if (server := _checked(fields)).disabled:
                connector_context.log.record(Noted(f"{name} is left out, as it is disabled there.", "warning"))
            else:
                found[name] = _without_keys(name, server, keys, connector_context)
        except SetupError as error:
            connector_context.log.record(Noted(f"{name} is left out. {error}", "warning"))
    return found


def _checked(fields: Any) -> _ServerSettings:
    try:
        server = _ServerSettings.model_validate(fields)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"][:2])) or "entry"
        raise SetupError(f"Its `{place}` is not valid.", f"{error.errors()[0]['msg']}.") from error
    if not server.url and not server.command:
        raise SetupError("It has neither a command nor a url.", "Add `command` or `url` to its entry.")
    return server


def _without_keys(
    name: str, server: _ServerSettings, keys: dict[str, str], connector_context: ConnectorContext
) -> dict[str, Any]:
    def kept(variable: str, key: str, value: str) -> str:
        if not seems_a_key(value, connector_context.secrets, key):
            return value
        note = f"The {key} of {name} is not stored, as it looks like a key. Export it as {variable} before a run."
        connector_context.log.record(Noted(note, "warning"))
        return "Bearer " * value.startswith("Bearer ") + f"${{{variable}}}"

    keyless(" ".join([server.url, server.command, *server.args]), connector_context.secrets)
    if server.url:
        variables = {key: re.sub(r"\W", "_", f"{name}_{key}").upper() for key in server.headers}
        headers = {key: kept(variables[key], key, value) for key, value in server.headers.items()}
        headers |= bearer(next(iter(keys.values()), ""))
        return {"type": server.type or "http", "url": server.url, "headers": headers}
    env = {key: kept(key, key, str(value)) for key, value in server.env.items()}
    return {"command": server.command, "args": server.args, "env": env | keys, "cwd": server.cwd}
