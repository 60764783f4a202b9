"""Where a batch's tasks run."""

from typing import Protocol

from residents.batch.shared_budget import Remote
from residents.batch.worker import Ticket, WorkerReply


class WorkerLostError(Exception):
    """Its process or its machine went away."""


class Engine(Protocol):
    shares_disk: bool
    shared_budget: Remote | None  # None where the batch has neither a budget nor a rate

    @property
    def usual_workers(self) -> int: ...

    async def run(self, ticket: Ticket) -> WorkerReply: ...

    def close(self) -> None: ...
