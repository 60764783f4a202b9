"""Where a batch's tasks run."""

from typing import Protocol

from residents.batch.ledger import Remote
from residents.batch.worker import Reply, Ticket


class WorkerLostError(Exception):
    """Its process or its machine went away."""


class Engine(Protocol):
    shares_disk: bool
    ledger: Remote | None  # None where the batch has neither a budget nor a rate

    @property
    def usual_workers(self) -> int: ...

    async def run(self, ticket: Ticket) -> Reply: ...

    def close(self) -> None: ...
