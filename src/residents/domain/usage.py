"""Tokens and money."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from residents.domain.wording import counted


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # US dollars; None where a price is not known

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        cost = "price unknown" if self.cost is None else f"${self.cost:.4f}" if self.cost else "no cost"
        return f"{counted(self.calls, 'call')}, {self.input_tokens:,} tokens in, {self.output_tokens:,} out, {cost}"

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


def totals(named: Iterable[tuple[str, Usage]]) -> dict[str, Usage]:
    sums: dict[str, Usage] = defaultdict(Usage)
    for name, usage in named:
        sums[name] += usage
    return dict(sums)
