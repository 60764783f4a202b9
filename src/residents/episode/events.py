"""All that can happen in a run. `TAGS`, field names and enum values are the stored format: see `log.FORMAT`."""

from dataclasses import dataclass
from typing import Any, Literal

from residents.domain.chat import Reply, Request
from residents.domain.consultation import Answer
from residents.domain.evidence import CheckRun
from residents.domain.model_stats import ModelStats
from residents.domain.plan import Diagnosis, Plan
from residents.domain.reply_error import ReplyError
from residents.domain.spec import TaskSpec
from residents.domain.task import Task
from residents.domain.turn import Message
from residents.domain.verdict import Requirement, Verdict


@dataclass(frozen=True)
class StoredFile:
    digest: str
    mode: int


@dataclass(frozen=True)
class StoredChange:
    path: str
    before: StoredFile | None
    after: StoredFile | None
    moved_from: str = ""


@dataclass(frozen=True)
class Started:
    """A run began, or was resumed."""

    task: Task
    settings: dict[str, Any]
    draft: tuple[StoredChange, ...] = ()  # what it began from
    commit: str = ""  # git's HEAD, where there is one
    folder: str = ""  # of the project, within its repository
    command: str = ""  # of `residents exec`, which then does the work in place of residents


@dataclass(frozen=True)
class Noted:
    """Something that the user should know."""

    text: str
    level: Literal["info", "warning"] = "info"


@dataclass(frozen=True)
class Working:
    """What the run is busy with. Shown and not stored."""

    text: str
    done: int = 0
    total: int = 0
    unit: Literal["bytes", "files"] = "files"


@dataclass(frozen=True)
class Checked:
    purpose: str
    run: CheckRun
    draft: str = ""  # the digest of what it ran on; empty where only some tests were asked for


@dataclass(frozen=True)
class Interpreted:
    """The task was read."""

    spec: TaskSpec


@dataclass(frozen=True)
class Targeted:
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Planned:
    round: int
    plan: Plan


@dataclass(frozen=True)
class Woke:
    address: str
    objective: str


@dataclass(frozen=True)
class Called:
    model: str
    key: str  # identifies the request, so that a resumed run need not pay for it again
    request: Request
    reply: Reply
    seconds: float


@dataclass(frozen=True)
class Graded:
    """What came of one reply of a resident."""

    address: str
    model: str
    slip: ReplyError | None
    recovery: str = ""  # the way in which it was asked; "verdict" for a second grade, once the round has failed


@dataclass(frozen=True)
class Recalled:
    """The statistics of the run's models at its start. A resumed run uses these, and not the current ones."""

    records: dict[str, ModelStats]


@dataclass(frozen=True)
class Steered:
    """A move to a tighter policy, or to the stronger model."""

    address: str  # empty for all who use the model
    model: str
    policy: str
    reason: str
    is_escalation: bool = False


@dataclass(frozen=True)
class Looked:
    """A resident read, searched or ran something."""

    address: str
    request: str
    answer: str


@dataclass(frozen=True)
class Guarded:
    """The guard's ruling on a command or a tool's call that a model wrote."""

    address: str
    command: str
    decision: Literal["allow", "ask", "deny"]
    reason: str
    is_approved: bool = False  # by a person, after `ask`


@dataclass(frozen=True)
class Asked:
    """A person was asked whether a change may outgrow the cap on residents, or may change what tests expect."""

    question: str
    is_approved: bool
    subject: Literal["cost", "tests"] = "cost"


@dataclass(frozen=True)
class Ran:
    """A command of the shell resident, or that of `residents exec`."""

    address: str
    command: str
    exit_code: int | None  # None: it was stopped
    output: str
    seconds: float


@dataclass(frozen=True)
class Operated:
    """A call of a tool. A write is logged as `sent` first, and stays so if its result is never known."""

    address: str
    call: str
    state: Literal["sent", "done", "failed"]
    result: str = ""
    is_write: bool = False


@dataclass(frozen=True)
class Consulted:
    """A resident of the library has answered one question."""

    address: str
    version: int  # of its instructions
    question: str
    answer: Answer


@dataclass(frozen=True)
class Required:
    """What the task was split into, before any fix."""

    requirements: tuple[Requirement, ...]


@dataclass(frozen=True)
class Acted:
    """A turn ended. `changes` holds the draft's new state for each path that the turn touched."""

    address: str
    summary: str
    changes: tuple[StoredChange, ...] = ()


@dataclass(frozen=True)
class Sent:
    message: Message
    refused: str = ""  # why it was not delivered


@dataclass(frozen=True)
class Judged:
    round: int
    verdict: Verdict
    draft: tuple[StoredChange, ...]


@dataclass(frozen=True)
class Diagnosed:
    diagnosis: Diagnosis


@dataclass(frozen=True)
class Finished:
    verdict: Verdict
    draft: tuple[StoredChange, ...]
    rounds: int
    tree: str = ""  # the fingerprint of the tree that was tested
    answer: str = ""
    question: str = ""  # for the user, who answers it with `resume --hint`


@dataclass(frozen=True)
class Stopped:
    """The run ended before its verdict, and can be resumed."""

    reason: str
    cause: Literal["model", "setup", "interrupt"] = "interrupt"


Event = (
    Started
    | Noted
    | Working
    | Checked
    | Interpreted
    | Targeted
    | Planned
    | Woke
    | Called
    | Graded
    | Recalled
    | Steered
    | Looked
    | Guarded
    | Asked
    | Ran
    | Operated
    | Consulted
    | Required
    | Acted
    | Sent
    | Judged
    | Diagnosed
    | Finished
    | Stopped
)

# The tags are in every stored log. A class may be renamed; its tag may not.
TAGS: dict[str, type[Event]] = {
    "Started": Started,
    "Noted": Noted,
    "Working": Working,
    "Checked": Checked,
    "Interpreted": Interpreted,
    "Targeted": Targeted,
    "Planned": Planned,
    "Woke": Woke,
    "Called": Called,
    "Graded": Graded,
    "Recalled": Recalled,
    "Steered": Steered,
    "Looked": Looked,
    "Guarded": Guarded,
    "Asked": Asked,
    "Ran": Ran,
    "Operated": Operated,
    "Consulted": Consulted,
    "Required": Required,
    "Acted": Acted,
    "Sent": Sent,
    "Judged": Judged,
    "Diagnosed": Diagnosed,
    "Finished": Finished,
    "Stopped": Stopped,
}
