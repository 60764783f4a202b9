"""Adding a tool to the library, and opening it for a run."""

from contextlib import aclosing
from typing import Any

from residents.domain.errors import ResidentsError, SetupError
from residents.domain.wording import counted, first_line, listed
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.specialist import ConnectorContext, Specialist, UnreachableError, Wanted
from residents.families.tool.connectors import openapi, program
from residents.families.tool.connectors.mcp_settings import named_servers
from residents.families.tool.operation import CATALOGUE, Catalogue, Connector, ToolListing
from residents.families.tool.resident import ToolResident
from residents.library.entry import Card, Entry, NewEntry, name_from
from residents.library.ranking import keywords_from
from residents.library.stored import as_bytes, load


async def examine(wanted: Wanted, connector_context: ConnectorContext) -> list[NewEntry]:
    if wanted.kind != "mcp":
        found = await (openapi if wanted.kind == "openapi" else program).survey(wanted, connector_context)
        return [_entry(found, wanted, connector_context)]
    from residents.families.tool.connectors.mcp import McpServer  # importing it takes a second

    servers, entries = named_servers(wanted, connector_context), list[NewEntry]()
    for name, source in servers.items():
        try:
            async with aclosing(McpServer(source, connector_context)) as server:
                entries.append(_entry(await server.survey(name), wanted, connector_context))
        except ResidentsError as error:
            if len(servers) == 1:
                raise
            connector_context.log.record(Noted(f"{name} is left out. {error}", "warning"))
    return entries


def specialist(entry: Entry, connector_context: ConnectorContext, context: RunContext) -> Specialist:
    try:
        catalogue = load(Catalogue, entry.folder / CATALOGUE)
    except SetupError as error:
        raise UnreachableError(error.cause, error.remedy) from error
    if not catalogue or not catalogue.operations:
        raise UnreachableError("Its list of operations is missing.", "Add it again, with --replace.")
    return ToolResident(entry, catalogue.operations, _connector(entry, connector_context, context), context)


def _connector(entry: Entry, connector_context: ConnectorContext, context: RunContext) -> Connector:
    source: dict[str, Any] = entry.card.source
    if entry.card.kind == "openapi":
        return openapi.WebService(source, connector_context)
    if entry.card.kind == "program":
        return program.Program(entry.address, source, connector_context, context.approvals)
    from residents.families.tool.connectors.mcp import McpServer

    return McpServer(source, connector_context)


def _entry(found: ToolListing, wanted: Wanted, connector_context: ConnectorContext) -> NewEntry:
    operations, mask = found.operations, connector_context.secrets.mask
    if not operations:
        remedy = "Check that it is the server, document or program that you meant."
        raise SetupError(f"{found.name or wanted.source} offers no operation.", remedy)
    about = first_line(found.description.strip("# \n"), 100).rstrip(".")
    spread = operations[:: max(len(operations) // 8, 1)]
    offers = f"It can: {listed((operation.name.replace('_', ' ') for operation in spread), 12)}."
    keywords = keywords_from(
        f"{operation.name.replace('_', ' ')} {first_line(operation.description)}" for operation in operations
    )
    description = mask(f"{about}. {offers}" if about else offers)
    card = Card(kind=wanted.kind, description=description, source=found.source, keywords=mask(keywords))
    summary = f"{counted(len(operations), 'operation')} {found.remark}".strip()
    catalogue = mask(as_bytes(Catalogue(operations=tuple(operations))).decode()).encode()
    return NewEntry(wanted.name or name_from(found.name), card, summary, files={CATALOGUE: catalogue})
