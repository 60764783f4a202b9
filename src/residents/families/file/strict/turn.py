"""One turn under `strict`."""

from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from residents.domain.errors import ResidentsError
from residents.domain.requests import renames_in
from residents.domain.turn import Message, Proposal, Turn
from residents.families.file.conversation import Conversation
from residents.families.file.notices import describe
from residents.families.file.strict.asking.asker import Asker, FullReplyError, Memory
from residents.families.file.strict.edits import Edits
from residents.families.file.strict.reading.intent import intent_of


class StrictTurn:
    def __init__(self, conversation: Conversation, memory: Memory) -> None:
        self._conversation = conversation
        self._path, self._briefing, self._context = conversation.address, conversation.briefing, conversation.context
        self._memory = memory

    async def take(self) -> Turn:
        briefing, context = self._briefing, self._context
        if briefing.task.job == "ask" or any(message.is_question for message in briefing.inbox):
            return await self._conversation.hold()
        if context.is_read_only(self._path, briefing):
            return Turn()
        info = await context.gateway.info("resident")
        asker = Asker(self._conversation, self._memory, can_prefill=info.can_prefill)
        edits = Edits(asker, intent_of(briefing.task.text, context.index))
        try:
            async with self._floor(is_shared=edits.is_repair or info.slots == 1):
                text = await edits.make()
        except FullReplyError as full:
            return full.turn
        destination = self._destination()
        if text == asker.editor.text and not destination:
            return Turn(problem=asker.problem)
        messages = [
            Message(self._path, lead.path, describe(change), "interface", (change,))
            for change in edits.new_results
            for lead in context.index.users(self._path, change.name)
            if lead.path.rpartition(".")[2] == self._path.rpartition(".")[2]
        ]
        return Turn(Proposal(asker.editor.encoded(text), destination), tuple(messages))

    def _floor(self, *, is_shared: bool) -> AbstractAsyncContextManager[None]:
        """Residents that took turns at one slot would throw out each other's cached prompt."""
        return self._context.candidates.floor if self._context.candidates and is_shared else nullcontext()

    def _destination(self) -> str:
        for old, new in renames_in(self._briefing.task.wording).items():
            if f"/{self._path}".endswith(f"/{old}"):
                with suppress(ResidentsError):
                    folder = "" if "/" in new else self._path.removesuffix(old.rpartition("/")[2])
                    return self._context.free_path(folder + new, self._briefing.draft)
        return ""
