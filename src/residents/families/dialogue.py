"""A few exchanges with a model. The opening stays, and the oldest of the rest go when the window is full."""

from collections.abc import Callable
from dataclasses import replace

from residents.domain.chat import Reply, Request, Role
from residents.domain.wording import clip
from residents.models.gateway import Gateway

_MOST_PROMPT_CHARACTERS = 40_000


class Dialogue:
    def __init__(self, gateway: Gateway, opening: Request) -> None:
        self.opening = opening
        self.room = 0  # characters for all the exchanges; known once the model has been asked
        self._gateway = gateway
        self._exchanges: list[str] = []
        self._latest = ""

    async def reply(self) -> Reply:
        opening = self.opening
        self.room = await self._gateway.room(opening.role, opening.max_tokens)
        self.room -= len(opening.system) + len(opening.conversation[0])
        while self._exchanges and sum(map(len, self._exchanges)) > self.room:
            del self._exchanges[:2]
        reply = await self._gateway.ask(replace(opening, conversation=(*opening.conversation, *self._exchanges)))
        self._latest = reply.text
        return reply

    def answer(self, text: str) -> None:
        self._exchanges += [clip(self._latest, self.room // 4) or "(empty)", clip(text, self.room * 2 // 3)]


async def opening_for(
    gateway: Gateway, role: Role, system: str, prompt: Callable[[int], str], most_tokens: int, address: str = ""
) -> Request:
    """`prompt` is given the characters that it may fill. Some room is kept for the exchanges."""
    max_tokens = min((await gateway.info(role)).window // 4, most_tokens)
    room = min((await gateway.room(role, max_tokens) - len(system)) * 3 // 4, _MOST_PROMPT_CHARACTERS)
    return Request(role, system, (clip(prompt(room), room),), max_tokens, address)
