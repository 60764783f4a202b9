"""Long blocking work that neither a cancelled task nor the end of the process has to wait for."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from residents.episode.events import Event
from residents.episode.log import Listener

T = TypeVar("T")

_TIDY_SECONDS = 0.5


async def in_background(work: Callable[[Listener], T], notify: Listener) -> T:
    """Events are passed to `notify` on the caller's own thread. Once cancelled, the work ends at its next event."""
    loop, cancelled, outcome = asyncio.get_running_loop(), threading.Event(), Future[T]()

    def report(event: Event) -> None:
        if cancelled.is_set():
            raise asyncio.CancelledError
        loop.call_soon_threadsafe(notify, event)

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work(report))
            except BaseException as error:
                outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        cancelled.set()
        thread.join(_TIDY_SECONDS)  # time for a download to delete its unfinished file
        raise
