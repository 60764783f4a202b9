"""What every resident of a run works with."""

from dataclasses import dataclass, replace

from residents.domain.consultation import Answer
from residents.domain.errors import ResidentsError
from residents.domain.policy import PolicyName
from residents.domain.reply_error import ReplyError
from residents.domain.spec import TaskSpec
from residents.episode.events import Consulted, Graded
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from residents.families.approvals import Approvals
from residents.families.escalation import Escalation
from residents.families.file.edit import Editor
from residents.families.resident import Briefing
from residents.families.roster import Roster
from residents.index.index import Index
from residents.library.memory.recall import Recall
from residents.models.gateway import Gateway
from residents.sandbox.sandbox import Sandbox
from residents.verify.audit.audit import is_protected
from residents.verify.candidates import CandidateChecker
from residents.workspace.document import Document
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


@dataclass(frozen=True)
class RunContext:
    tree: Tree
    index: Index
    gateway: Gateway
    secrets: Secrets
    log: EventLog
    policy: PolicyName
    escalation: Escalation
    approvals: Approvals
    roster: Roster
    recall: Recall
    shell: str = ""  # the shell resident's address, where there is one
    checks: tuple[str, ...] = ()
    sandbox: Sandbox | None = None
    candidates: CandidateChecker | None = None
    targets: frozenset[str] = frozenset()
    spec: TaskSpec = TaskSpec()  # noqa: RUF009 (it is frozen)

    @property
    def can_run(self) -> bool:
        return self.sandbox is not None and self.sandbox.can_shield

    def grade(self, address: str, slip: ReplyError | None, recovery: str = "") -> None:
        """Say what came of one reply. `recovery` is the way in which `strict` asked for it."""
        self.log.record(Graded(address, self.gateway.name("resident"), slip, recovery))
        self.escalation.grade(address, self.gateway.label("resident"), slip)

    def instructions_of(self, address: str) -> str:
        return self.roster.library.entries[address].instructions

    def consulted(self, address: str, question: str, answer: Answer) -> None:
        self.log.record(Consulted(address, self.roster.library.entries[address].version, question, answer))

    def of(self, address: str) -> "RunContext":
        """With the model that speaks for this resident now."""
        stronger = self.escalation.states[address].stronger
        return replace(self, gateway=stronger) if stronger else self

    def editor(self, path: str, draft: Draft) -> Editor:
        file = self.tree.current(path, draft)
        return Editor(path, Document.open(path, file.data if file else b""), self.secrets)

    def is_read_only(self, path: str, briefing: Briefing) -> bool:
        task = briefing.task
        if task.job != "fix" or task.allow_test_changes:
            return task.job == "ask"
        # A linter's complaint about a test can only be mended there. The audit still guards its assertions.
        is_blamed = any(one.kind == "diagnostic" and one.path == path for one in briefing.assignment.failures)
        return is_protected(path, self.checks) and self.tree.read(path) is not None and not is_blamed

    def free_path(self, name: str, draft: Draft) -> str:
        path = self.tree.address(name, draft)
        if self.tree.current(path, draft):
            raise ResidentsError(f"{path} already exists.", "Write to its resident, or choose another path.")
        return path
