"""A question to a model, and its reply."""

from dataclasses import dataclass
from typing import Literal

from residents.domain.usage import Usage

Role = Literal["task", "activation", "resident", "diagnosis", "review"]


@dataclass(frozen=True)
class Request:
    role: Role
    system: str
    conversation: tuple[str, ...]  # user, assistant, user ...; ends with the user
    max_tokens: int
    address: str = ""
    temperature: float = 0.0
    seed: int = 0
    # These are optional aids. A model that does not support one ignores it, so the prompt must be enough alone.
    prefill: str = ""  # how the reply begins; never ends in a newline, which derails small models
    stop: tuple[str, ...] = ()  # honoured only together with `prefill`
    choices: tuple[str, ...] = ()  # a grammar holds the reply to one of these
    banned: tuple[str, ...] = ()  # single tokens that the reply is kept from
    alternatives: int = 0  # with `choices`: for each token of the reply, this many that the model finds likeliest
    grammar: str = ""  # GBNF for what follows the prefill; `choices` win over it
    # With `system`, this many messages at the start of `conversation` are the same in every run and hold no user's
    # text. The embedded model keeps its state after them on disk.
    fixed_prefix: int = 0
    shared_lines: int = 0  # at the start of `conversation`, which other requests of the run begin with too

    @property
    def has_aids(self) -> bool:
        """Whether the reply is prefilled or constrained, which leaves a reasoning model no room to think first."""
        return bool(self.prefill or self.choices or self.grammar)


@dataclass(frozen=True)
class Token:
    text: str
    alternatives: tuple[tuple[str, float], ...]  # with their log-probabilities, likeliest first; empty if not told


@dataclass(frozen=True)
class Reply:
    text: str  # whole: begins with the prefill where one was used, and holds no reasoning
    usage: Usage
    cut_off: bool = False  # by the token limit, a filter, repetition or the size limit
    prefilled: bool = False
    tokens: tuple[Token, ...] = ()  # those after the prefill, where `alternatives` were asked for and given
