"""Opening sandboxes for a project: the one for its checks, and those that programs of the library need."""

from contextlib import AsyncExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING

from residents.app.project import Project
from residents.app.settings import Settings
from residents.episode.events import Noted
from residents.episode.log import EventLog, Listener
from residents.sandbox.command import Grants
from residents.sandbox.sandbox import Sandbox, open_sandbox

if TYPE_CHECKING:
    from residents.families.specialist import ConnectorContext


async def open_sandbox_in(project: Project, kind: str, grants: Grants, notify: Listener = lambda _: None) -> Sandbox:
    places = (project.tree, project.journal, project.home, project.scratch)
    return await open_sandbox(*places, kind=kind, grants=grants, notify=notify)


async def open_project_sandbox(project: Project, settings: Settings, log: EventLog, purpose: str = "") -> Sandbox:
    """The one for the checks. What it protects, and what it cannot, is noted in the log."""
    sandbox = await open_sandbox_in(project, settings.sandbox_kind, settings.grants, log.record)
    in_a_copy = f"Commands run in a copy of your tree; {sandbox.wall.protection}."
    log.record(Noted(f"Sandbox ({sandbox.name}){purpose}: {in_a_copy if project.is_copy else sandbox.protection}"))
    for gap in sandbox.wall.gaps if project.is_copy else sandbox.gaps:
        log.record(Noted(gap, "warning"))
    return sandbox


async def open_online_sandbox(project: Project, settings: Settings, stack: AsyncExitStack) -> Sandbox:
    """For a package manager. The checks keep their own, which has the network only by a flag."""
    sandbox = await open_sandbox_in(project, settings.sandbox_kind, replace(settings.grants, network=True))
    return stack.enter_context(closing(sandbox))


def connector_context(project: Project, settings: Settings, log: EventLog, stack: AsyncExitStack) -> "ConnectorContext":
    from residents.families.specialist import ConnectorContext  # brings the models, which a review may do without

    opened: dict[Grants, Sandbox] = {}

    async def sandbox_with(variables: tuple[str, ...], network: bool) -> Sandbox:
        """A program gets what its entry names, and of the run's grants only those to read."""
        grants = {"allow_env": variables, "allow_network": network, "allow_write": (), "shell": "sandbox"}
        if (own := settings.model_copy(update=grants)).grants not in opened:
            project.mask_variables(variables)
            opened[own.grants] = stack.enter_context(closing(await open_project_sandbox(project, own, log)))
        return opened[own.grants]

    return ConnectorContext(project.tree.root, project.library, project.secrets, log, settings.timeout, sandbox_with)
