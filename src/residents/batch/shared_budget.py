"""One budget and one rate limit for all the workers of a batch."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from residents.domain.errors import ModelError
from residents.domain.usage import Usage
from residents.models.budget import Budget, Caps

_RETRY_SECONDS = 0.2
Remote = Callable[..., Any]  # calls a method of the shared budget, by its name, wherever that lives


@dataclass(frozen=True)
class BudgetTerms:
    caps: Caps
    calls_a_minute: float | None
    spent: Usage  # before the batch was last stopped


class SharedBudget:
    """No method waits, so that it can serve every worker from one thread."""

    def __init__(self, terms: BudgetTerms) -> None:
        self._budget = Budget(terms.caps, "--total")
        self._budget.spend(terms.spent)
        self._spacing = 60 / terms.calls_a_minute if terms.calls_a_minute else 0
        self._next_call = 0.0
        self._held: list[tuple[str, Usage]] = []
        self._lock = threading.Lock()

    def reserve(self, holder: str, most: Usage) -> float | str | None:
        """The seconds to wait before the call; or why it cannot be made; or None to ask again."""
        with self._lock:
            if refusal := self._budget.refusal(self._budget.spent + most):
                return f"{refusal} The call may need {most.tokens:,} tokens."
            if self._budget.refusal(sum((usage for _, usage in self._held), self._budget.spent + most)):
                return None
            self._held.append((holder, most))
            now = time.monotonic()
            turn = max(now, self._next_call)
            self._next_call = turn + self._spacing
            return turn - now

    def settle(self, holder: str, most: Usage, spent: Usage) -> None:
        with self._lock:
            self._budget.spend(spent)
            if (holder, most) in self._held:
                self._held.remove((holder, most))

    def forfeit(self, holder: str) -> None:
        """Its worker is gone. What its calls cost is not known, so the most is counted."""
        for hold in [hold for hold in self._held if hold[0] == holder]:
            self.settle(*hold, hold[1])

    def spent(self) -> Usage:
        return self._budget.spent


class WorkerBudget(Budget):
    """A task's own caps, and the batch's too."""

    def __init__(self, caps: Caps, shared_budget: Remote, holder: str) -> None:
        super().__init__(caps)
        self.shortage = ""
        self._shared_budget, self._holder = shared_budget, holder
        self._unsettled = Usage()

    @asynccontextmanager
    async def reserve(self, most: Usage) -> AsyncGenerator[None]:
        while (answer := await asyncio.to_thread(self._shared_budget, "reserve", self._holder, most)) is None:
            await asyncio.sleep(_RETRY_SECONDS)
        if isinstance(answer, str):
            self.shortage = answer
            raise ModelError(answer)  # the run stops without a verdict, so that it can go on from here
        try:
            async with super().reserve(most):
                await asyncio.sleep(answer)
                yield
        finally:
            spent, self._unsettled = self._unsettled, Usage()
            self._shared_budget("settle", self._holder, most, spent)

    def spend(self, usage: Usage) -> None:
        super().spend(usage)
        self._unsettled += usage
