"""The episode. These names are the format of a package, and the docstrings are its schema's descriptions."""

from dataclasses import dataclass, field
from typing import Literal

from residents.domain.spec import TaskSpec
from residents.domain.usage import Usage
from residents.domain.verdict import Difference, Expectation, Finding, Outcome, Requirement, UntestedLines

FORMAT = 1

FailureType = Literal["context", "tool", "feedback", "verify", "recovery", "entropy", "model", "unknown"]


@dataclass(frozen=True)
class TaskRecord:
    """What was asked, and what was to judge it. `command` is that of `exec`; `folder` is the project's, in git."""

    text: str
    kind: Literal["run", "fix", "ask", "exec", "verify", "review"]
    command: str
    files: tuple[str, ...]
    hints: tuple[str, ...]
    earlier: str
    allow_test_changes: bool
    requirements: tuple[Requirement, ...]
    checks: tuple[str, ...]
    commit: str
    folder: str
    spec: TaskSpec | None = None


@dataclass(frozen=True)
class ChangedFile:
    """A path of the change. `before` and `after` are SHA-256 sums: null for no file, empty where a secret is in it."""

    path: str
    moved_from: str
    before: str | None
    after: str | None
    added: int
    removed: int
    diff: str
    is_withheld: bool  # from the patch


@dataclass
class TurnRecord:
    """One resident at work once, or the harness planning a round. Turns of one wave ran at the same time."""

    id: int
    round: int
    wave: int
    address: str
    objective: str
    why: str
    start: float
    end: float
    summary: str = ""
    changed: list[str] = field(default_factory=list[str])
    diff: str = ""
    planned_by: int | None = None


@dataclass
class MessageRecord:
    """A message. `refused` says why it was not delivered."""

    round: int
    at: float
    sender: str
    recipient: str
    kind: Literal["note", "answer", "interface"]
    text: str
    refused: str
    from_turn: int | None
    to_turn: int | None = None


@dataclass(frozen=True)
class Actions:
    """What was done, in order. Every time in a package is in seconds since the run began."""

    turns: list[TurnRecord] = field(default_factory=list[TurnRecord])
    messages: list[MessageRecord] = field(default_factory=list[MessageRecord])


@dataclass(frozen=True)
class ToolUse:
    """A check, a command, a tool's call, a lookup, or the guard's ruling on one."""

    round: int
    at: float
    turn: int | None
    actor: str
    kind: Literal["check", "command", "call", "lookup", "guard"]
    request: str
    result: Literal["ok", "failed", "stopped", "unknown", "refused"]
    output: str
    exit_code: int | None = None
    seconds: float = 0.0


@dataclass
class Showing:
    """All that a model was shown in one call, why, and what it replied."""

    round: int
    at: float
    turn: int | None
    actor: str
    role: str
    model: str
    why: str
    system: str
    conversation: tuple[str, ...]
    reply: str
    usage: Usage
    seconds: float


@dataclass(frozen=True)
class Problem:
    """A test or diagnostic that does not pass."""

    id: str
    message: str


@dataclass(frozen=True)
class Check:
    """One run of one check. `before` is on the original, and `after` on the change as it was handed in."""

    round: int
    at: float
    stage: Literal["before", "reproduction", "trial", "after"]
    purpose: str
    command: str
    exit_code: int | None
    seconds: float
    counts: dict[str, int]
    failures: tuple[Problem, ...]
    output: str


@dataclass(frozen=True)
class Proof:
    """How one result stood before the change and after it."""

    id: str
    kind: Literal["evidence", "regression", "still failing"]
    before: str
    after: str
    message: str


@dataclass(frozen=True)
class RoundVerdict:
    round: int
    at: float
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Verification:
    """What really ran, and what it showed."""

    targets: tuple[str, ...]
    proofs: tuple[Proof, ...]
    checks: tuple[Check, ...]
    rounds: tuple[RoundVerdict, ...]
    old_failures: tuple[str, ...]
    flaky: tuple[str, ...]
    doubts: tuple[str, ...] = ()
    expectations: tuple[Expectation, ...] = ()
    differences: tuple[Difference, ...] = ()
    untested: tuple[UntestedLines, ...] = ()


@dataclass(frozen=True)
class Failure:
    """A round that fell short, or a stop. `basis` is the rule that gave it its type; the diagnosis is the run's own."""

    round: int
    type: FailureType
    basis: str
    observed: str
    problems: tuple[Problem, ...] = ()
    expected: str = ""
    diagnosis: str = ""
    is_by_model: bool = False
    guidance: dict[str, str] = field(default_factory=dict[str, str])
    reverted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Intervention:
    """Where a person was needed. `is_avoidable` says whether the harness could have done without; null if unknown."""

    at: float
    kind: Literal["hint", "resume", "approval", "refusal"]
    text: str
    is_avoidable: bool | None
    reason: str


@dataclass(frozen=True)
class Entropy:
    """What the change leaves for others to maintain: its files, and what the audit found."""

    files: tuple[ChangedFile, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Ending:
    """`outcome` is null for a run that has no verdict."""

    outcome: Outcome | None
    reason: str
    answer: str
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    rounds: int
    seconds: float
    usage: Usage
    usage_by_role: dict[str, Usage]
    usage_by_model: dict[str, Usage]
    question: str = ""


@dataclass(frozen=True)
class Manifest:
    """`started` is in seconds since 1970. `files` has the SHA-256 of every other file of the package."""

    format: int
    run: str
    started: float
    files: dict[str, str] = field(default_factory=dict[str, str])


@dataclass(frozen=True)
class Episode:
    """An episode package of Residents. Each property is one file of it, NAME.json."""

    manifest: Manifest
    task: TaskRecord
    actions: Actions
    tools: list[ToolUse]
    context: list[Showing]
    verification: Verification
    attribution: list[Failure]
    interventions: list[Intervention]
    entropy: Entropy
    outcome: Ending
