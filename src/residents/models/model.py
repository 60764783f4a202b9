"""What the gateway needs of a model, wherever it runs."""

from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass
from typing import Literal, Protocol

from residents.domain.chat import Request, Token
from residents.domain.errors import ResidentsError

DEFAULT_WINDOW = 32_768

Finish = Literal["stop", "length", "filter"]


class TooLongError(ResidentsError):
    """The prompt does not fit the model's window. `Gateway.room` says what would."""


@dataclass(frozen=True)
class ModelInfo:
    name: str
    window: int  # tokens for one request, prompt and reply together
    slots: int  # requests at once
    parameters: float | None = None
    can_prefill: bool = False
    can_constrain: bool = False  # honours `Request.choices` and, except for Ollama, `Request.grammar`
    pool: int | None = None  # tokens that all requests in flight share
    patience: float = 3_900  # seconds until the first token: a local server may be loading, queueing or on a slow CPU
    reasons: bool = False  # thinks before it answers, unless told not to
    reply_tokens: int = 0  # what an edit or a plan may take, where that is known to be more than requests ask for


@dataclass(frozen=True)
class Piece:
    """A part of a reply, as it arrives. A stream is whole only if some piece has a `finish`."""

    text: str = ""
    reasoning: str = ""
    finish: Finish | None = None
    input_tokens: int = 0  # totals so far; 0 where the server does not say
    output_tokens: int = 0
    cost: float | None = None
    tokens: tuple[Token, ...] = ()


class Backend(Protocol):
    info: ModelInfo

    def stream(self, request: Request, refused: Collection[str]) -> AsyncGenerator[Piece]:
        """One try, without the `refused` parameters. Raises `Fault`."""
        ...

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """US dollars, or None where the price is not known."""
        ...

    async def aclose(self) -> None: ...
