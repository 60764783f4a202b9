"""File residents, as the loop sees them."""

from contextlib import suppress

from residents.domain.errors import ModelError, ResidentsError
from residents.domain.policy import Policy
from residents.domain.requests import is_only_renaming_or_removal
from residents.domain.slip import Slip
from residents.domain.task import Task
from residents.domain.turn import Message, Proposal, Turn
from residents.domain.wording import first_line
from residents.families.file.conversation import Conversation
from residents.families.file.following import Following
from residents.families.file.notices import notices
from residents.families.file.slips import NO_CHANGE
from residents.families.file.strict.asking.asker import Memory
from residents.families.file.strict.turn import StrictTurn
from residents.families.resident import Briefing
from residents.families.surroundings import Surroundings, with_proposal
from residents.models.model import TooLongError
from residents.workspace.draft import Draft


class FileResident:
    def __init__(self, address: str, world: Surroundings) -> None:
        self._address = address
        self._world = world
        self._memory = Memory()

    async def take_turn(self, briefing: Briefing) -> Turn:
        steering, address = self._world.steering, self._address
        standing = steering.standings[address]
        standing.is_read_only = briefing.task.job != "ask" and self._world.is_read_only(address, briefing)
        turn = None
        if not (standing.stuck and steering.can_escalate(address)):
            turn = await self._with_its_model(briefing)
        if await steering.escalate(address, self._world.gateway):
            self._memory = Memory()
            turn = await self._with_its_model(briefing)
        return turn or await self._with_its_model(briefing)

    async def _with_its_model(self, briefing: Briefing) -> Turn:
        steering, world = self._world.steering, self._world.of(self._address)
        try:
            turn = await self._steered(briefing, world)
            if turn.problem == NO_CHANGE and steering.is_tightened(self._address):
                turn = await self._steered(briefing, world)  # it copies what it sees, so now the code is hidden
        except ModelError as error:
            if world is self._world:
                raise
            steering.give_up_stronger(error)
            return Turn(problem=error.cause)
        return turn

    async def _steered(self, briefing: Briefing, world: Surroundings) -> Turn:
        policy = await world.steering.begin_turn(self._address, world.gateway)
        standing = world.steering.standings[self._address]
        earlier = len(standing.grades)
        turn = await self._converse(Conversation(self._address, briefing, world, policy))
        standing.stuck = _why_stuck(turn, standing.grades[earlier:], briefing, policy)
        if not (standing.stuck and turn.problem != NO_CHANGE and world.steering.can_escalate(self._address)):
            world.steering.tighten(self._address, world.gateway.name("resident"))
        return turn

    async def _converse(self, conversation: Conversation) -> Turn:
        # A server's refusal teaches the gateway the true window, so one more try may fit.
        for _ in range(2):
            try:
                if conversation.policy.small_questions:
                    return await StrictTurn(conversation, self._memory).take()
                return await conversation.hold()
            except TooLongError:
                continue
        return Turn(problem="Its prompt does not fit the model's window. Raise --context-window if the model allows.")


def _why_stuck(turn: Turn, grades: list[Slip | None], briefing: Briefing, policy: Policy) -> str:
    """Empty unless the turn ended with nothing usable."""
    if turn.proposal or turn.messages:
        return ""
    if policy.small_questions and set(grades) == {Slip.MISSING_CHANGE}:
        # Under `strict` a copy is also the only way to say that nothing must change.
        return "every answer was a copy of the code" if briefing.assignment.failures and not briefing.inbox else ""
    return turn.problem and f"its turn gave nothing usable ({first_line(turn.problem).rstrip('.')})"


class FileFamily:
    def __init__(self, task: Task, world: Surroundings) -> None:
        self._world = world
        self._is_only_renaming = is_only_renaming_or_removal(task.text)
        self._residents: dict[str, FileResident] = {}

    def address(self, name: str, draft: Draft) -> str:
        tree = self._world.tree
        path = tree.address(name.strip(), draft)
        path = draft.moves.get(path, path)
        if not tree.current(path, draft) and "/" not in name:
            path = self._only_namesake(name.strip(), draft) or path
        self._world.editor(path, draft)  # refuses what is not text
        return path

    def resident(self, address: str) -> FileResident:
        return self._residents.setdefault(address, FileResident(address, self._world))

    def depends_on(self, address: str) -> set[str]:
        return self._world.index.imports(address)

    def follow(self, briefing: Briefing) -> Turn | None:
        (notice,), draft = briefing.inbox, briefing.draft
        with suppress(ResidentsError):
            editor = self._world.editor(notice.recipient, draft)
            text = Following(notice, draft, self._world.index).applied_to(editor.text)
            if text is not None and not self._world.is_read_only(notice.recipient, briefing):
                return Turn(Proposal(editor.encoded(text)) if text != editor.text else None)
        return None

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> tuple[Draft, list[Message]]:
        world = self._world
        destination = world.free_path(proposal.move_to, draft) if proposal.move_to else address
        changed = with_proposal(world.tree, draft, world.tree.address(address, draft), proposal)
        return changed, notices(
            address, destination, draft, changed, world.tree, world.index, is_only_renaming=self._is_only_renaming
        )

    def _only_namesake(self, name: str, draft: Draft) -> str:
        """Models shorten `shop/cart.py` to `cart.py`, or write `shop.cart`."""
        endings = (f"/{name}", f"/{name.replace('.', '/')}.py")
        found = {path for path in [*self._world.tree.files(), *draft.paths] if f"/{path}".endswith(endings)}
        if not found and "." not in name and not name[:1].isupper():
            raise ResidentsError(f"There is no file {name}.")
        return found.pop() if len(found) == 1 else ""
