"""The one loop in which a model is asked, shown what it wants to see, and told what was wrong with its reply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from residents.domain.chat import Reply, Request, Role
from residents.domain.wording import clip
from residents.models.gateway import Gateway

T = TypeVar("T")
_MOST_PROMPT_CHARACTERS = 40_000


@dataclass(frozen=True)
class FollowUp(Generic[T]):
    """The model has asked for something. `fetch` gets it, within the characters that it is given."""

    fetch: Callable[[int], Awaitable[str]]
    otherwise: T  # the result if it may ask for no more


@dataclass(frozen=True)
class Retry(Generic[T]):
    """The reply is refused."""

    reason: str
    otherwise: T  # the result if it has no tries left


async def converse(
    gateway: Gateway,
    opening: Request,
    read: Callable[[Reply], Awaitable[T | FollowUp[T] | Retry[T]]],
    *,
    follow_ups: int,
    retries: int,
    last_call: str = "You cannot look further. Give your answer.",
) -> T:
    """The opening always stays in the prompt. The oldest of the later exchanges go when the window is full."""
    exchanges: list[str] = []
    while True:
        room = await gateway.room(opening.role, opening.max_tokens)
        room -= len(opening.system) + sum(map(len, opening.conversation))
        while exchanges and sum(map(len, exchanges)) > room:
            del exchanges[:2]
        reply = await gateway.ask(replace(opening, conversation=(*opening.conversation, *exchanges)))
        match step := await read(reply):
            case FollowUp() if follow_ups:
                follow_ups -= 1
                answer = await step.fetch(room // 2) + ("" if follow_ups else f"\n\n{last_call}")
            case Retry() if retries:
                retries -= 1
                answer = step.reason
            case FollowUp() | Retry():
                return step.otherwise  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
            case _:
                return step
        exchanges += [clip(reply.text, room // 4) or "(empty)", clip(answer, room * 2 // 3)]


async def opening_for(
    gateway: Gateway, role: Role, system: str, prompt: Callable[[int], str], most_tokens: int, address: str = ""
) -> Request:
    """`prompt` is given the characters that it may fill. Some room is kept for the exchanges."""
    max_tokens = min((await gateway.info(role)).window // 4, most_tokens)
    room = min((await gateway.room(role, max_tokens) - len(system)) * 3 // 4, _MOST_PROMPT_CHARACTERS)
    return Request(role, system, (clip(prompt(room), room),), max_tokens, address)
