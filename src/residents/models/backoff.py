"""Exponential back-off, shared by all callers of a model so that they do not each retry a failing server."""

from asyncio import sleep
from time import monotonic

from residents.models.faults import Fault, Kind

FIRST_PAUSE = 0.25  # seconds, doubled each time
LONGEST_PAUSE = 120.0
# A broken server is given 8 seconds. A busy one gets 64, since most rate limits are by the minute.
_RETRIES = {Kind.BROKEN: 5, Kind.BUSY: 8, Kind.SILENT: 1}


class Backoff:
    def __init__(self) -> None:
        self._failures = 0
        self._failed_at = 0.0
        self._until = 0.0

    async def wait(self) -> float:
        """Returns the time at which the caller's try begins."""
        while (left := self._until - monotonic()) > 0:
            await sleep(left)
        return monotonic()

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, fault: Fault, began: float, own_failures: int) -> float | None:
        """The pause before the next try, or None when it is time to give up."""
        now = monotonic()
        if began >= self._failed_at:  # tries that were in flight together count once
            self._failures, self._failed_at = self._failures + 1, now
        failures = max(self._failures, own_failures)
        if failures > _RETRIES.get(fault.kind, 0):
            return None
        pause = FIRST_PAUSE * 2 ** (failures - 1) if fault.retry_after is None else max(fault.retry_after, FIRST_PAUSE)
        if pause > LONGEST_PAUSE:
            return None
        self._until = max(self._until, now + pause)
        return pause
