"""From a choice to its backend. Each is imported only when it is chosen: some take seconds to load."""

import asyncio
from collections.abc import Callable
from itertools import count

from residents.episode.events import Event
from residents.models.backoff import Backoff
from residents.models.choice import ModelChoice
from residents.models.faults import Fault
from residents.models.model import Backend
from residents.models.providers import HOSTED
from residents.models.remedies import explained


async def open_backend(choice: ModelChoice, notify: Callable[[Event], None]) -> Backend:
    backoff, failures = Backoff(), count(1)
    while True:
        began = await backoff.wait()
        try:
            return await _open(choice, notify)
        except Fault as fault:
            if backoff.failed(fault, began, next(failures)) is None:
                raise explained(fault, choice) from fault


async def _open(choice: ModelChoice, notify: Callable[[Event], None]) -> Backend:
    if choice.provider == "local":
        from residents.models.embedded.engine import open_embedded

        return await open_embedded(choice, notify)
    if choice.provider in HOSTED:
        return await asyncio.to_thread(_hosted, choice)
    from residents.models.backends.probe import open_server

    return await open_server(choice)


def _hosted(choice: ModelChoice) -> Backend:
    from residents.models.backends.hosted import Hosted

    return Hosted(choice)
