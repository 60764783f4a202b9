"""Adding to the library, and validating a revision."""

import os
import re
import shutil
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from residents.app.project import Project
from residents.app.request import RunRequest
from residents.app.run.context import open_context
from residents.app.run.stages import StageBuilder
from residents.app.sandboxes import connector_context
from residents.app.settings import Settings
from residents.domain.errors import SetupError
from residents.domain.task import Task
from residents.episode.events import Noted
from residents.episode.log import Listener
from residents.families.coaching import validate
from residents.families.docs.formats import is_readable
from residents.families.harness.family import SKILL_FILE
from residents.families.plugins import families_by_kind, family_called
from residents.families.specialist import ConnectorContext, Wanted
from residents.families.tool.connectors.mcp_settings import servers_in
from residents.families.web import Web, bearer, is_url
from residents.library.entry import Entry, Scope
from residents.library.revisions import Revision, Revisions, Validation
from residents.library.stored import bytes_in
from residents.library.variables import expanded, keyless

_IS_OPENAPI = re.compile(rb"""(?m)(?:^|[{,]\s*)["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]""")
_SNIFF_SECONDS = 30


async def add(
    project: Project,
    wanted: Wanted,
    card: dict[str, Any],
    scope: Scope,
    settings: Settings,
    *listeners: Listener,
    replaces: bool,
) -> list[tuple[Entry, str]]:
    """`card` holds the fields that the user gave by flags. Gives each new entry with a summary of it."""
    families, library = families_by_kind(), project.library
    if wanted.kind and wanted.kind not in families:
        raise SetupError(f"There is no kind {wanted.kind!r}.", f"Give --kind one of: {', '.join(sorted(families))}.")
    if not wanted.source.strip() or not wanted.source.isprintable():
        raise SetupError("The source is empty, or not plain text.", "Name a folder, a file, an address or a program.")
    with project.temporary_log(*listeners) as log:
        async with AsyncExitStack() as stack:
            context = connector_context(project, settings, log, stack)
            wanted = replace(wanted, kind=wanted.kind or await _kind_of(wanted, context), is_shared=scope == "repo")
            family = families[wanted.kind]
            if wanted.name:
                library.check_free(family, wanted.name, scope, replaces=replaces)
            found = await family_called(family).examine(wanted, context)
        added: list[tuple[Entry, str]] = []
        for new in found:
            try:
                described = replace(new, card=new.card.model_copy(update=card))
                added.append((library.add(family, described, scope, replaces=replaces), new.summary))
            except SetupError as error:
                if len(found) == 1:
                    raise
                log.record(Noted(str(error), "warning"))
    if not added:
        raise SetupError("Nothing was added.", "Fix what the warnings name.")
    return added


async def validate_revision(
    project: Project, revisions: Revisions, own: str | None, settings: Settings, *listeners: Listener
) -> Validation:
    """`own` is a person's text, which takes the place of a revision that is waiting."""
    revision = revisions.required() if own is None else Revision(own.strip(), "written by hand")
    if not revisions.cases:
        remedy = f"Ask it some questions first, or write them in {revisions.entry.folder / 'cases.jsonl'}."
        raise SetupError(f"{revisions.entry.address} has no cases to validate on.", remedy)
    request = RunRequest(project.new_run(), Task(revisions.entry.address, "ask"), settings)
    with project.temporary_log(*listeners) as log:
        async with open_context(project, request, log) as context:
            validation = await validate(
                revisions, revision.instructions, StageBuilder(project, request).registry(context)
            )
    revisions.propose(replace(revision, validation=validation))
    return validation


async def _kind_of(wanted: Wanted, context: ConnectorContext) -> str:
    if is_url(wanted.source):
        return await _kind_at(wanted, context)
    path = Path(os.path.realpath(Path(wanted.source).expanduser()))
    with suppress(OSError):  # a command line may be too long for a path
        if path.name == SKILL_FILE or (path / SKILL_FILE).is_file():
            return "skill"
        if path.is_dir() or (path.is_file() and is_readable(path.name)):
            return "folder"
    if path.suffix.lower() in (".json", ".jsonc", ".yaml", ".yml") and (data := bytes_in(path)) is not None:
        return "mcp" if servers_in(data) or "mcp" in path.name.lower() else "openapi"
    if shutil.which(wanted.source):
        return "program"
    remedy = "Check the path. Give --kind mcp for a server's command, program for a program's, or package."
    raise SetupError(f"{wanted.source} is not a folder, document, OpenAPI file, .mcp.json or program.", remedy)


async def _kind_at(wanted: Wanted, context: ConnectorContext) -> str:
    """An MCP server refuses a plain GET."""
    url = expanded(keyless(wanted.source, context.secrets), is_key=False)
    headers = bearer(expanded(wanted.key, context.secrets))
    if re.search(r"/(?:mcp|sse)/?(?:\?|$)", url):
        return "mcp"
    async with aclosing(Web(url, _SNIFF_SECONDS, {"Accept": "text/html, application/json", **headers})) as web:
        fetched = await web.fetch(url)
    if fetched.status in (400, 405, 406):
        return "mcp"
    is_data = fetched.media_type != "text/html" and _IS_OPENAPI.search(fetched.data)
    return "openapi" if is_data or url.lower().endswith((".json", ".yaml", ".yml")) else "site"
