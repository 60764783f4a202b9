"""What every stage and resident of a run works with."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from residents.domain.chat import Role
from residents.domain.consultation import Answer
from residents.domain.effects import SideEffects
from residents.domain.errors import ResidentsError
from residents.domain.policy import Policy, PolicyName
from residents.domain.reply_error import ReplyError
from residents.domain.spec import TaskSpec
from residents.domain.task import Task
from residents.domain.wording import first_line
from residents.episode.events import Consulted, Graded, Noted
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from residents.families.approvals import Approvals
from residents.families.catalog import LibraryCatalog
from residents.families.editing.editor import Editor
from residents.families.escalation import Escalation
from residents.families.prompting import project_rules
from residents.families.resident import Briefing
from residents.index.index import Index
from residents.library.memory.recall import Recall
from residents.models.gateway import Gateway
from residents.refactoring.engine import Refactored
from residents.refactoring.servers.pool import LanguageServers
from residents.sandbox.sandbox import Sandbox
from residents.verify.audit.audit import is_protected
from residents.verify.baseline import Baseline
from residents.verify.candidates import CandidateChecker
from residents.workspace.document import Document
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class RunContext:
    task: Task
    tree: Tree
    index: Index
    gateway: Gateway
    secrets: Secrets
    log: EventLog
    escalation: Escalation
    approvals: Approvals
    effects: SideEffects
    catalog: LibraryCatalog
    recall: Recall  # facts from earlier runs
    stack: AsyncExitStack  # closes what is opened on the way
    open_sandbox: Callable[[], Awaitable[Sandbox]]
    sandbox: Sandbox | None = None  # a question opens one only for the shell resident
    servers: LanguageServers | None = None
    refactored: dict[object, Refactored] = field(default_factory=dict[object, Refactored])  # a cache of operations
    cut_rules: set[str] = field(default_factory=set[str])  # truncated rules that the user was warned of
    shell: str = ""  # the shell resident's address, where there is one
    checks: tuple[str, ...] = ()
    # These are filled in as the run begins, in this order.
    baseline: Baseline = field(default_factory=Baseline)
    spec: TaskSpec = field(default_factory=TaskSpec)
    candidates: CandidateChecker | None = None

    @property
    def targets(self) -> frozenset[str]:
        return frozenset(target.id for target in self.baseline.targets)

    @property
    def can_run(self) -> bool:
        return self.sandbox is not None and self.sandbox.can_shield

    # Plugins may use these two, which were released as members of `Surroundings`.
    @property
    def roster(self) -> LibraryCatalog:
        return self.catalog

    @property
    def policy(self) -> PolicyName:
        return self.escalation.policy_name

    async def policy_of(self, role: Role) -> Policy:
        return await self.escalation.model_policy(self.gateway, role)

    def grade(self, address: str, error: ReplyError | None, recovery: str = "") -> None:
        """Records whether a reply was usable. `recovery` names the strategy with which `strict` asked for it."""
        self.log.record(Graded(address, self.gateway.name("resident"), error, recovery))
        self.escalation.grade(address, self.gateway.label("resident"), error)

    def grade_failed_edit(self, address: str) -> None:
        if not self.escalation.states[address].policy.small_questions:  # `strict` has graded its own
            self.of(address).grade(address, ReplyError.UNRESOLVED_CHECK, "verdict")

    def rules(self, address: str, room: int) -> str:
        """The project's rules for this file. If they do not fit in `room` characters, the user is told what is cut."""
        text = project_rules(address, self.tree)
        if len(text) <= room:
            return text
        kept = text[:room].rpartition("\n")[0] or text[:room]
        if text not in self.cut_rules:
            self.cut_rules.add(text)
            cause = f"Only {len(kept):,} of the {len(text):,} characters of AGENTS.md and CLAUDE.md fit in a prompt."
            cut = f'All from "{first_line(text[len(kept) :], 60)}" on is left out.'
            self.log.record(Noted(f"{cause} {cut} Put what matters first, or use a larger model.", "warning"))
        return kept

    def instructions_of(self, address: str) -> str:
        return self.catalog.library.entries[address].instructions

    def consulted(self, address: str, question: str, answer: Answer) -> None:
        self.log.record(Consulted(address, self.catalog.library.entries[address].version, question, answer))

    def of(self, address: str) -> "RunContext":
        """This context, with the stronger model if that resident has been escalated."""
        stronger = self.escalation.states[address].stronger
        return replace(self, gateway=stronger) if stronger else self

    def editor(self, path: str, draft: Draft) -> Editor:
        file = self.tree.current(path, draft)
        return Editor(path, Document.open(path, file.data if file else b""), self.secrets)

    def is_read_only(self, path: str, briefing: Briefing | None = None) -> bool:
        task = self.task
        if path in self.spec.kept:
            return True
        if task.job != "fix" or task.allow_test_changes:
            return task.job == "ask"
        # A linter's complaint about a test can only be fixed there. The audit still guards its assertions.
        failures = briefing.assignment.failures if briefing else ()
        is_blamed = any(failure.kind == "diagnostic" and failure.path == path for failure in failures)
        return is_protected(path, self.checks) and self.tree.read(path) is not None and not is_blamed

    def free_path(self, name: str, draft: Draft) -> str:
        path = self.tree.address(name, draft)
        if self.tree.current(path, draft):
            raise ResidentsError(f"{path} already exists.", "Write to its resident, or choose another path.")
        return path
