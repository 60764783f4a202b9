"""File residents, as the loop sees them."""

from collections.abc import Collection

from residents.domain.errors import ModelError, ResidentsError
from residents.domain.policy import LIGHT, Policy
from residents.domain.reply_error import ReplyError
from residents.domain.turn import Message, Proposal, Turn
from residents.domain.wording import first_line
from residents.families.context import RunContext
from residents.families.file.conversation import Conversation
from residents.families.file.missing_change import NO_CHANGE
from residents.families.file.notices import notices
from residents.families.file.strict.asker import StrictMemory
from residents.families.file.strict.turn import take_strict_turn
from residents.families.resident import Briefing, FileEdit
from residents.models.model import TooLongError
from residents.refactoring.engine import Refactored
from residents.refactoring.following import follow
from residents.workspace.draft import Draft
from residents.workspace.editing import with_proposal


class FileResident:
    def __init__(self, address: str, context: RunContext, memory: StrictMemory) -> None:
        self._address = address
        self._context = context
        self._memory = memory

    async def take_turn(self, briefing: Briefing) -> Turn:
        escalation, address = self._context.escalation, self._address
        if briefing.assignment.edit:
            return Conversation(address, briefing, self._context, LIGHT).turn_from_plan()
        state = escalation.states[address]
        state.is_read_only = briefing.task.job != "ask" and self._context.is_read_only(address, briefing)
        turn = None
        if not (state.stuck and escalation.can_escalate(address)):
            turn = await self._with_its_model(briefing)
        if await escalation.escalate(address, self._context.gateway):
            self._memory.forget(address)
            turn = await self._with_its_model(briefing)
        return turn or await self._with_its_model(briefing)

    async def _with_its_model(self, briefing: Briefing) -> Turn:
        escalation, context = self._context.escalation, self._context.of(self._address)
        try:
            turn = await self._under_its_policy(briefing, context)
            if turn.problem == NO_CHANGE and escalation.is_tightened(self._address):
                turn = await self._under_its_policy(
                    briefing, context
                )  # it copies what it sees, so now the code is hidden
        except ModelError as error:
            if context is self._context:
                raise
            escalation.give_up_stronger(error)
            return Turn(problem=error.cause)
        return turn

    async def _under_its_policy(self, briefing: Briefing, context: RunContext) -> Turn:
        policy = await context.escalation.begin_turn(self._address, context.gateway)
        state = context.escalation.states[self._address]
        earlier = len(state.grades)
        turn = await self._converse(Conversation(self._address, briefing, context, policy))
        state.stuck = _why_stuck(turn, state.grades[earlier:], briefing, policy)
        if not (state.stuck and turn.problem != NO_CHANGE and context.escalation.can_escalate(self._address)):
            context.escalation.tighten(self._address, context.gateway.name("resident"))
        return turn

    async def _converse(self, conversation: Conversation) -> Turn:
        # A server's refusal teaches the gateway the true window, so one more try may fit.
        for _ in range(2):
            try:
                if conversation.policy.small_questions:
                    return await take_strict_turn(conversation, self._memory)
                return await conversation.hold()
            except TooLongError:
                continue
        return Turn(problem="Its prompt does not fit the model's window. Raise --context-window if the model allows.")


def _why_stuck(turn: Turn, grades: list[ReplyError | None], briefing: Briefing, policy: Policy) -> str:
    """Empty unless the turn ended with nothing usable."""
    if turn.unmet:
        return f"it found no sound edit for {turn.unmet[0][0]}"
    if turn.has_edit or turn.messages or turn.question:
        return ""
    if policy.small_questions and set(grades) == {ReplyError.MISSING_CHANGE}:
        # Under `strict` a copy is also the only way to say that nothing must change.
        return "every answer was a copy of the code" if briefing.assignment.failures and not briefing.inbox else ""
    return turn.problem and f"its turn gave nothing usable ({first_line(turn.problem).rstrip('.')})"


class FileFamily:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._strict_memory = StrictMemory()

    def address(self, name: str, draft: Draft) -> str:
        tree = self._context.tree
        path = tree.address(name.strip(), draft)
        path = draft.moves.get(path, path)
        if not tree.current(path, draft) and "/" not in name:
            path = self._file_abbreviated_as(name.strip(), draft) or path
        self._context.editor(path, draft)  # refuses what is not text
        return path

    def resident(self, address: str) -> FileResident:
        return FileResident(address, self._context, self._strict_memory)

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> Draft:
        context = self._context
        if proposal.move_to:
            context.free_path(proposal.move_to, draft)
        return with_proposal(context.tree, draft, context.tree.address(address, draft), proposal)

    def follow(self, edit: FileEdit, draft: Draft, spared: Collection[str]) -> tuple[Draft, list[Message]]:
        context, tree, index = self._context, self._context.tree, self._context.index
        ends = {edit.path, edit.destination}
        before = Draft({**draft.without(ends).changes, **edit.start.only(ends).changes})
        left_alone = {*spared, *context.spec.kept, *filter(context.is_read_only, index.importers(edit.path))} - ends
        followed = follow(edit.path, before, draft, tree, index, sorted(left_alone), context.servers)
        if any(map(context.is_read_only, followed.draft.since(draft).changes)):
            followed = Refactored((), draft, {})
        subjects = {subject for operation in followed.operations for subject in operation.subjects}

        def is_followed(place: str, user: str) -> bool:
            return place in subjects and user not in left_alone

        doubts = [Message(edit.destination, path, text, "interface") for path, text in followed.doubts.items()]
        # Only a small model's plan leaves it to notices to find who must pass a new optional argument.
        tells_all = context.escalation.states[edit.path].policy.small_questions
        owed = notices(edit.path, edit.destination, before, followed.draft, tree, index, is_followed, tells_all)
        return followed.draft, [*owed, *doubts]

    def _file_abbreviated_as(self, name: str, draft: Draft) -> str:
        """Models shorten `shop/cart.py` to `cart.py`, or write `shop.cart`."""
        endings = (f"/{name}", f"/{name.replace('.', '/')}.py")
        found = {path for path in [*self._context.tree.files(), *draft.paths] if f"/{path}".endswith(endings)}
        if not found and "." not in name and not name[:1].isupper():
            raise ResidentsError(f"There is no file {name}.")
        return found.pop() if len(found) == 1 else ""
