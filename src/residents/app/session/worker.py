"""The thread on which a session lives, so that its front can take input, and it can wait for the front."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

_T = TypeVar("_T")


class Worker:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self, work: Callable[[], Coroutine[Any, Any, _T]]) -> Future[_T]:
        """It begins when earlier work has ended. If it is interrupted, it ends only when it has cleaned up."""
        future = Future[_T]()

        def settle(task: asyncio.Task[_T]) -> None:
            self._tasks.discard(task)
            if task.cancelled():
                future.cancel()
            elif future.set_running_or_notify_cancel():
                future.set_exception(error) if (error := task.exception()) else future.set_result(task.result())

        async def in_turn(earlier: set[asyncio.Task[Any]]) -> _T:
            await asyncio.gather(*earlier, return_exceptions=True)
            return await work()

        def begin() -> None:
            self._tasks.add(task := self._loop.create_task(in_turn(set(self._tasks))))
            task.add_done_callback(settle)

        self._loop.call_soon_threadsafe(begin)
        return future

    def interrupt(self) -> None:
        """A second interruption would cut the cleaning up short."""
        self._loop.call_soon_threadsafe(lambda: [task.cancel() for task in self._tasks if not task.cancelling()])
