"""A Ray cluster. Nothing here counts on a disk that its machines share."""

import asyncio
import os
from functools import partial
from importlib import import_module
from typing import Any

from residents.batch.engine import WorkerLostError
from residents.batch.shared_budget import BudgetTerms, Remote, SharedBudget
from residents.batch.worker import Ticket, WorkerReply, work
from residents.domain.errors import SetupError
from residents.domain.wording import first_line

_ON_THE_HEAD = {"node:__internal_head__": 0.001}  # the one node that a cluster cannot outlive


class RayEngine:
    shares_disk = False

    def __init__(self, terms: BudgetTerms | None, address: str | None) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            self._ray: Any = import_module("ray")
            self._ray.init(address or "auto", logging_level="error", log_to_driver=False)
        except ImportError as error:
            raise SetupError("Ray is not installed.", 'Run: pip install "residents[ray]"') from error
        except (OSError, ValueError, RuntimeError) as error:
            cause = f"No Ray cluster answers: {first_line(str(error), 200)}"
            raise SetupError(cause, "Start one with `ray start --head`, or give its --ray-address.") from error
        self.usual_workers = max(int(self._ray.cluster_resources().get("CPU", 1)), 1)
        self._work = self._ray.remote(work).options(max_retries=0)  # the batch retries, and keeps the count
        self.shared_budget: Remote | None = None
        if terms:
            actor = self._ray.remote(SharedBudget).options(num_cpus=0, resources=_ON_THE_HEAD).remote(terms)
            self.shared_budget = partial(_call, actor)

    async def run(self, ticket: Ticket) -> WorkerReply:
        pending, faults = self._work.remote(ticket, self.shared_budget), self._ray.exceptions
        try:
            return await pending
        except asyncio.CancelledError:
            self._ray.cancel(pending)
            raise
        except faults.RayTaskError as error:
            if isinstance(error.cause, Exception) and not isinstance(error.cause, faults.RayError):
                raise error.cause from None
            raise WorkerLostError from None
        except faults.RayError as error:
            raise WorkerLostError from error

    def close(self) -> None:
        self._ray.shutdown()


def _call(actor: Any, method: str, *arguments: object) -> Any:
    try:
        return getattr(actor, method).remote(*arguments).future().result()
    except import_module("ray").exceptions.RayActorError as error:
        cause = "The process on the cluster's head node that tracks the batch's budget has died."
        raise SetupError(cause, "Check the cluster, then run the same command again to continue.") from error
