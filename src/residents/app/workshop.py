"""The parts of a run, made from its settings and wired together."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from residents.app.crew import Crew
from residents.app.estimate import Consent
from residents.app.judging import Judging, open_index
from residents.app.learning import facts_that_hold
from residents.app.model_records import recall
from residents.app.orders import Order
from residents.app.premises import open_project_sandbox, premises_of
from residents.app.project import Project
from residents.app.variant import FULL, Variant
from residents.checks.detect import detect_checks, first_checks
from residents.domain.addresses import REPRODUCER, SHELL
from residents.domain.errands import asks_for_tests
from residents.domain.errors import SetupError
from residents.domain.wording import listed
from residents.episode.events import Noted
from residents.episode.log import EventLog
from residents.families.approvals import Approvals
from residents.families.context import RunContext
from residents.families.escalation import Escalation
from residents.families.families import Families
from residents.families.file.family import FileFamily
from residents.families.harness.reproducer import Reproducer
from residents.families.roster import Roster
from residents.families.shell.resident import ShellResident
from residents.families.staff import Staff
from residents.index.index import Index
from residents.library.memory.recall import Recall
from residents.library.shelves import Library
from residents.loop.activate import Activation
from residents.loop.bug_reports import BugReports
from residents.loop.collaborate import Collaboration
from residents.loop.diagnose import Diagnostician
from residents.loop.examples import Examples
from residents.loop.mailroom import Limits
from residents.loop.oversight import Oversight
from residents.loop.patterns import Patterns
from residents.loop.planner import Planner
from residents.models.budget import Caps
from residents.models.gateway import Gateway
from residents.sandbox.sandbox import Sandbox
from residents.verify.candidates import CandidateChecker
from residents.verify.demands import Demands
from residents.verify.experiments import Experiments
from residents.verify.verifier import Verifier
from residents.workspace.tree import Tree

Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class Workshop:
    project: Project
    order: Order
    log: EventLog
    index: Index
    gateway: Gateway
    sandbox: Sandbox | None  # a question opens one only for the shell resident
    checks: tuple[str, ...]
    variant: Variant
    escalation: Escalation
    demands: Demands
    shell: str  # the shell resident's address, where there is one
    open_sandbox: Callable[[], Awaitable[Sandbox]]
    recall: Recall
    stack: AsyncExitStack  # closes what is opened on the way

    @property
    def most_rounds(self) -> int:
        return self.variant.most_rounds or self.order.settings.rounds

    async def verifier(self, tree: Tree) -> Verifier:
        """Takes the baseline of `tree`, as it is now."""
        judging = Judging(self.project, self.order.settings, self.log, self.index, self.sandbox, self.checks)
        return await judging.verifier(self.order.task, tree, self.demands)

    def crew(self, verifier: Verifier, confirm: Confirm) -> Crew:
        task, settings, tree = self.order.task, self.order.settings, self.project.tree
        approvals = Approvals(settings.allow_command, settings.deny_command, confirm, self.demands, self.log)
        approvals.writes.update({(write.address, write.call): write for write in self.order.writes})
        context = RunContext(
            *(
                tree,
                self.index,
                self.gateway,
                self.project.secrets,
                self.log,
                settings.policy,
                self.escalation,
                approvals,
            ),
            roster=Roster(self.project.library),
            recall=self.recall,
            shell=self.shell,
            checks=self.checks,
            sandbox=self.sandbox,
            candidates=CandidateChecker(verifier) if self.checks else None,
            targets=frozenset(target.id for target in verifier.baseline.targets),
        )
        context = self.variant.context(context)
        reproducer = Reproducer(context, verifier)
        others = {REPRODUCER: reproducer, self.shell: ShellResident(context, self.open_sandbox, settings.timeout)}
        staff = Staff(premises_of(self.project, settings, self.log, self.stack), context)
        self.stack.push_async_callback(staff.aclose)
        family = self.variant.family(Families(FileFamily(task, context), others, staff, context), context)
        limits = Limits(settings.most_residents, settings.max_messages, Consent(context, settings, confirm))
        experiments = Experiments(verifier, self.index)
        collaboration = Collaboration(task, family, limits, Examples(context, experiments), self.log)
        planner = Planner(task, family, context)
        activation = Activation(planner, Patterns(task, context, self.demands), verifier.baseline)
        diagnostician = Diagnostician(planner, verifier, activation, experiments, collaboration.turns)
        reports, oversight = (
            BugReports(activation, collaboration, reproducer),
            Oversight(context, collaboration, self.most_rounds),
        )
        return Crew(
            self.order, verifier, reports, activation, collaboration, diagnostician, oversight, staff, self.variant
        )


@asynccontextmanager
async def open_workshop(
    project: Project, order: Order, log: EventLog, gateway_type: type[Gateway] = Gateway, variant: Variant = FULL
) -> AsyncGenerator[Workshop]:
    settings, runs_checks = order.settings, order.task.job != "ask"
    project.mask_variables([settings.api_key_env, *settings.allow_env])
    caps = Caps(settings.max_cost, settings.max_tokens)
    gateway = gateway_type(settings.model_choices(), caps, log, project.secrets, order.paid_for)
    escalation = Escalation(settings.policy, recall(project, order, log), settings.stronger_choice(), log)
    checks = (settings.check or tuple(detect_checks(project.tree))) if runs_checks else ()
    facts = facts_that_hold(project, log) if settings.memory else Recall()
    if runs_checks and not checks and (checks := facts.checks):
        log.record(Noted(f"No check was detected, so that of the last verified run is used: {listed(checks)}"))
    _warn_of_entries(project.library, log)
    if order.task.job == "run" and not checks and asks_for_tests(order.task.text):
        checks = tuple(first_checks(project.tree))
    if order.task.job == "fix" and not checks:
        raise SetupError(f"No tests were found in {project.tree.root}.", "Name the command that fails with --check.")
    async with AsyncExitStack() as stack:
        stack.push_async_callback(gateway.aclose)
        opened: list[Sandbox] = []

        async def the_sandbox() -> Sandbox:
            if not opened:
                opened.append(stack.enter_context(closing(await open_project_sandbox(project, settings, log))))
            return opened[0]

        sandbox = await the_sandbox() if runs_checks else None
        shell = "" if sandbox and not sandbox.can_shield and settings.shell != "machine" else settings.shell_address
        if not shell and SHELL in order.task.files and not project.tree.read(SHELL):
            remedy = "It needs a sandbox, or --shell machine, and not --shell off."
            raise SetupError("There is no shell resident in this run.", remedy)
        index = await open_index(project, log)
        stack.callback(index.close)
        yield Workshop(
            project,
            order,
            log,
            index,
            gateway,
            sandbox,
            checks,
            variant,
            escalation,
            Demands(list(order.stated), jobs={(one.path, one.text): one.text for one in order.undone}),
            shell,
            the_sandbox,
            facts,
            stack,
        )


def _warn_of_entries(library: Library, log: EventLog) -> None:
    if untrusted := listed(entry.address for entry in library.untrusted):
        log.record(Noted(f"Not used until you run `residents trust`: {untrusted}.", "warning"))
    for address, fault in list(library.faults.items())[:5]:
        log.record(Noted(f"{address} is left out. {fault}", "warning"))
