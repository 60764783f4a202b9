"""Caps on tokens and money. The most that a call can spend is set aside before it is made."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from residents.domain.errors import BudgetSpentError
from residents.domain.usage import Usage


@dataclass(frozen=True)
class Caps:
    cost: float | None = None  # US dollars
    tokens: int | None = None  # input and output together


class Budget:
    def __init__(self, caps: Caps, flag: str = "--max") -> None:
        self._flag = flag
        self.caps = caps
        self.spent = Usage()
        self._reserved: list[Usage] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, most: Usage) -> AsyncGenerator[None]:
        """Waits while calls in flight hold what is needed: they seldom spend all that they set aside."""
        while self.refusal(sum(self._reserved, self.spent + most)):
            if refusal := self.refusal(self.spent + most):
                raise refusal
            self._released.clear()
            await self._released.wait()
        self._reserved.append(most)
        try:
            yield
        finally:
            self._reserved.remove(most)
            self._released.set()

    def affords(self, usage: Usage) -> bool:
        return not self.refusal(self.spent + usage)

    def spend(self, usage: Usage) -> None:
        self.spent += usage

    def refusal(self, total: Usage) -> BudgetSpentError | None:
        if self.caps.tokens is not None and total.tokens > self.caps.tokens:
            cause = (
                f"The next call could exceed the cap of {self.caps.tokens:,} tokens; {self.spent.tokens:,} are spent."
            )
            return BudgetSpentError(cause, f"Raise {self._flag}-tokens.")
        if self.caps.cost is not None and (total.cost or 0) > self.caps.cost:
            cause = f"The next call could exceed the cap of ${self.caps.cost:g}; ${self.spent.cost or 0:.4f} is spent."
            return BudgetSpentError(cause, f"Raise {self._flag}-cost.")
        return None
