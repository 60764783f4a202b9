"""Processes of this machine. Each serves many tasks in turn, and one that dies takes only its own task with it."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from multiprocessing.managers import BaseManager
from typing import Any

from residents.batch.engine import WorkerLostError
from residents.batch.shared_budget import BudgetTerms, Remote, SharedBudget
from residents.batch.worker import Ticket, WorkerReply, work

_CONTEXT = multiprocessing.get_context("spawn")


class _Manager(BaseManager):
    pass


_Manager.register("SharedBudget", SharedBudget)


class LocalEngine:
    shares_disk = True
    usual_workers = 4

    def __init__(self, terms: BudgetTerms | None) -> None:
        self.shared_budget: Remote | None = None
        self._idle: list[tuple[ProcessPoolExecutor, int]] = []
        self._manager: Any = _Manager(ctx=_CONTEXT) if terms else None
        if terms:
            self._manager.start(_exit_with_parent)
            self.shared_budget = partial(_call, self._manager.SharedBudget(terms))

    async def run(self, ticket: Ticket) -> WorkerReply:
        pool, pid = self._idle.pop() if self._idle else (ProcessPoolExecutor(1, _CONTEXT, _exit_with_parent), 0)
        try:
            pid = pid or await asyncio.wrap_future(pool.submit(os.getpid))
            reply = await asyncio.wrap_future(pool.submit(work, ticket, self.shared_budget))
        except BaseException as error:
            with suppress(ProcessLookupError):
                if pid and not isinstance(error, BrokenProcessPool):
                    os.kill(pid, signal.SIGTERM)  # it cancels its run, and cleans up
            await asyncio.to_thread(pool.shutdown)
            if isinstance(error, BrokenProcessPool | KeyboardInterrupt):
                raise WorkerLostError from error
            raise
        self._idle.append((pool, pid))
        return reply

    def close(self) -> None:
        for pool, _ in self._idle:
            pool.shutdown()
        if self._manager:
            self._manager.shutdown()


def _call(shared_budget: Any, method: str, *arguments: object) -> Any:
    return getattr(shared_budget, method)(*arguments)


def _exit_with_parent() -> None:
    """Leaves the terminal's process group, so that only the batch gets Ctrl-C, and exits when the batch does."""
    os.setsid()

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
