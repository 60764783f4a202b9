"""Opening what a run works with: its models, sandbox, index and memory."""

from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing

from residents.app.checks import open_index
from residents.app.project import Project
from residents.app.request import RunRequest
from residents.app.run.learning import recall_facts, recall_models
from residents.app.sandboxes import open_project_sandbox
from residents.checks.detect import detect_checks
from residents.domain.addresses import SHELL
from residents.domain.effects import SideEffects
from residents.domain.errors import SetupError
from residents.domain.wording import listed
from residents.episode.events import Noted
from residents.episode.log import EventLog
from residents.families.approvals import Approvals
from residents.families.catalog import LibraryCatalog
from residents.families.context import RunContext
from residents.families.escalation import Escalation
from residents.library.library import Library
from residents.library.memory.recall import Recall
from residents.models.budget import Caps
from residents.models.gateway import Gateway
from residents.refactoring.servers.pool import LanguageServers
from residents.sandbox.sandbox import Sandbox

Confirm = Callable[[str], bool]  # puts a question to the user; says no where there is nobody to ask


@asynccontextmanager
async def open_context(
    project: Project,
    request: RunRequest,
    log: EventLog,
    confirm: Confirm = lambda _: False,
    gateway_type: type[Gateway] = Gateway,
) -> AsyncGenerator[RunContext]:
    task, settings, resume = request.task, request.settings, request.resume
    project.mask_variables([settings.api_key_env, *settings.allow_env])
    caps = Caps(settings.max_cost, settings.max_tokens)
    gateway = gateway_type(settings.model_choices(), caps, log, project.secrets, resume.calls)
    gateway.kept = project.warm.models if project.warm else None
    escalation = Escalation(settings.policy, recall_models(project, request, log), settings.stronger_choice(), log)
    recall = recall_facts(project, log) if settings.memory else Recall()
    checks = () if task.job == "ask" else _checks_of(project, request, recall, log)
    _warn_of_entries(project.library, log)
    effects = SideEffects(jobs={(finding.path, finding.text): finding.text for finding in resume.undone})
    writes = {(write.address, write.call): write for write in resume.writes}
    async with AsyncExitStack() as stack:
        stack.push_async_callback(gateway.aclose)
        opened: list[Sandbox] = []

        async def open_sandbox() -> Sandbox:
            if not opened:
                opened.append(stack.enter_context(closing(await open_project_sandbox(project, settings, log))))
            return opened[0]

        sandbox = None if task.job == "ask" else await open_sandbox()
        shell = "" if sandbox and not sandbox.can_shield and settings.shell != "machine" else settings.shell_address
        if not shell and SHELL in task.files and not project.tree.read(SHELL):
            remedy = "It needs a sandbox, or --shell machine, and not --shell off."
            raise SetupError("There is no shell resident in this run.", remedy)
        servers = None
        if sandbox and settings.language_servers:
            servers = stack.enter_context(closing(LanguageServers(project.tree, sandbox, log.record)))
        yield RunContext(
            task=task,
            tree=project.tree,
            index=stack.enter_context(closing(await open_index(project, log))),
            gateway=gateway,
            secrets=project.secrets,
            log=log,
            escalation=escalation,
            approvals=Approvals(settings.allow_command, settings.deny_command, confirm, effects, log, writes),
            effects=effects,
            catalog=LibraryCatalog(project.library),
            recall=recall,
            stack=stack,
            open_sandbox=open_sandbox,
            sandbox=sandbox,
            servers=servers,
            shell=shell,
            checks=checks,
        )


def _checks_of(project: Project, request: RunRequest, recall: Recall, log: EventLog) -> tuple[str, ...]:
    checks = request.settings.check or tuple(detect_checks(project.tree))
    if not checks and (checks := recall.checks):
        log.record(Noted(f"No check was detected, so that of the last verified run is used: {listed(checks)}"))
    if request.task.job == "fix" and not checks:
        raise SetupError(f"No tests were found in {project.tree.root}.", "Name the command that fails with --check.")
    return checks


def _warn_of_entries(library: Library, log: EventLog) -> None:
    if untrusted := listed(entry.address for entry in library.untrusted):
        log.record(Noted(f"Not used until you run `residents trust`: {untrusted}.", "warning"))
    for address, fault in list(library.faults.items())[:5]:
        log.record(Noted(f"{address} is left out. {fault}", "warning"))
