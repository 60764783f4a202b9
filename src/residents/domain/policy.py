"""How much structure a model is given."""

from dataclasses import dataclass
from typing import Literal

PolicyName = Literal["auto", "light", "balanced", "strict"]

_SMALL_MODEL_PARAMETERS = 9e9  # an "8B" model has a little over eight billion
_MIDDLING_MODEL_PARAMETERS = 15e9


@dataclass(frozen=True)
class Policy:
    name: PolicyName
    small_questions: bool  # one definition a call, the reply prefilled or constrained, the checks as judge
    explores: bool  # may read other files, search, and run a command before it edits
    lookups: int  # calls that one turn may spend on looking
    retries: int  # further calls after a refused reply
    shown_characters: int  # a longer file is shown as an outline and regions
    shortlist: int  # files offered to activation and diagnosis


LIGHT = Policy("light", False, explores=True, lookups=10, retries=2, shown_characters=24_000, shortlist=12)
BALANCED = Policy("balanced", False, explores=False, lookups=3, retries=2, shown_characters=8_000, shortlist=8)
STRICT = Policy("strict", True, explores=False, lookups=1, retries=1, shown_characters=2_000, shortlist=4)


def choose_policy(name: PolicyName, parameters: float | None) -> Policy:
    """Where a model starts. `auto` goes by its size, and takes a model of unknown size to be capable."""
    if name != "auto":
        return {"light": LIGHT, "balanced": BALANCED, "strict": STRICT}[name]
    if parameters is None or parameters >= _MIDDLING_MODEL_PARAMETERS:
        return LIGHT
    return STRICT if is_small(parameters) else BALANCED


def is_small(parameters: float | None) -> bool:
    return parameters is not None and parameters < _SMALL_MODEL_PARAMETERS


def tightest(*policies: Policy) -> Policy:
    return max(policies, key=lambda policy: ("light", "balanced", "strict").index(policy.name))
