"""Chooses each resident's policy and model from the errors that a run has seen so far.

A resident's own errors count at once, and those of others only between rounds. So no prompt depends on which reply came
first, and a resumed run sends the same prompts.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from residents.domain.chat import Role
from residents.domain.errors import ResidentsError
from residents.domain.model_stats import ModelStats
from residents.domain.policy import BALANCED, LIGHT, STRICT, Policy, PolicyName, choose_policy, tightest
from residents.domain.reply_error import ReplyError
from residents.episode.events import Noted, Steered
from residents.episode.log import EventLog
from residents.models.choice import ModelChoice
from residents.models.gateway import Gateway

_FORMAT_ERRORS_TO_MOVE = 3
_WRONG_FILES_TO_MOVE = 2


@dataclass
class ResidentState:
    """One resident's policy, model and recent errors."""

    policy: Policy = LIGHT  # that of its latest turn
    floor: Policy = LIGHT  # what its own errors call for
    grades: list[ReplyError | None] = field(default_factory=list[ReplyError | None])  # since it last moved
    setbacks: list[str] = field(default_factory=list[str])  # each failed round that it had a part in
    stuck: str = ""  # why it should have the stronger model
    is_read_only: bool = False  # then no model could do more
    stronger: Gateway | None = None  # once it has moved


class Escalation:
    def __init__(
        self, name: PolicyName, recalled: Mapping[str, ModelStats], stronger: ModelChoice | None, log: EventLog
    ) -> None:
        self.states: defaultdict[str, ResidentState] = defaultdict(ResidentState)
        self.seen: defaultdict[str, ModelStats] = defaultdict(ModelStats)  # in this run, by model
        self.policy_name: PolicyName = name
        self._recalled = recalled
        self._stronger = stronger
        self._log = log
        self._settled: dict[str, ModelStats] = {}  # `seen`, as of the last round's end
        self._floors: dict[str, Policy] = {}

    async def model_policy(self, gateway: Gateway, role: Role) -> Policy:
        info, model = await gateway.info(role), gateway.label(role)
        start = choose_policy(self.policy_name, info.parameters)
        if self.policy_name != "auto":
            return start
        policy = self._floors.get(model, start)
        wanted, reason = (self._recalled.get(model, ModelStats()) + self._settled.get(model, ModelStats())).calls_for
        if tightest(policy, wanted) != policy:
            policy = self._floors[model] = wanted
            self._log.record(Steered("", info.name, policy.name, reason))
        return policy

    async def begin_turn(self, address: str, gateway: Gateway) -> Policy:
        state, policy = self.states[address], await self.model_policy(gateway, "resident")
        state.policy = tightest(policy, state.floor) if self.policy_name == "auto" else policy
        return state.policy

    def grade(self, address: str, model: str, error: ReplyError | None) -> None:
        state = self.states[address]
        state.grades.append(error)
        self.seen[model] = self.seen[model].with_grade(error, state.policy)

    def tighten(self, address: str, model: str) -> None:
        """After a turn, moves the resident to a stricter policy if it keeps making one kind of error."""
        state = self.states[address]
        policy, reason = _called_for(state)
        if self.policy_name == "auto" and tightest(state.policy, policy) != state.policy:
            state.floor, state.grades = policy, []
            self._log.record(Steered(address, model, policy.name, reason))

    def end_round(self) -> None:
        self._settled = dict(self.seen)

    def is_tightened(self, address: str) -> bool:
        """It has a policy that it has not worked under yet."""
        state = self.states[address]
        return tightest(state.policy, state.floor) != state.policy and self.policy_name == "auto"

    def can_escalate(self, address: str) -> bool:
        state = self.states[address]
        return self._stronger is not None and not state.stronger and not state.is_read_only

    async def escalate(self, address: str, gateway: Gateway) -> bool:
        """Move a resident to the stronger model, if it is stuck. It starts there with a clean slate."""
        state = self.states[address]
        if not self._stronger or not state.stuck or not self.can_escalate(address):
            return False
        stronger = gateway.with_resident(self._stronger)
        try:
            policy = await self.model_policy(stronger, "resident")
        except ResidentsError as error:
            self.give_up_stronger(error)
            return False
        self.states[address] = ResidentState(policy, setbacks=state.setbacks, stronger=stronger)
        self._log.record(Steered(address, stronger.name("resident"), policy.name, state.stuck, is_escalation=True))
        return True

    def give_up_stronger(self, error: ResidentsError) -> None:
        """The run goes on with the residents' own model, so that its work so far is not lost."""
        if self._stronger:
            self._log.record(Noted(f"The run goes on without {self._stronger.label}. {error}", "warning"))
        self._stronger = None
        for state in self.states.values():
            state.stronger = None


def _called_for(state: ResidentState) -> tuple[Policy, str]:
    grades = state.grades
    if grades[-2:] == [ReplyError.MISSING_CHANGE] * 2:
        return STRICT, "it changed nothing, even when shown the evidence again"
    if (broken := grades.count(ReplyError.FORMAT)) >= _FORMAT_ERRORS_TO_MOVE and broken > grades.count(None):
        return BALANCED if state.policy is LIGHT else STRICT, f"{broken} of its replies broke the format"
    if (astray := grades.count(ReplyError.WRONG_FILE)) >= _WRONG_FILES_TO_MOVE:
        return BALANCED, f"{astray} of its replies were for another file"
    return LIGHT, ""
