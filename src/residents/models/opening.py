"""From a choice to its backend. Each is imported only when it is chosen: some take seconds to load."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import aclosing
from itertools import count

from residents.domain.chat import Request
from residents.episode.log import Listener
from residents.models.backoff import Backoff
from residents.models.choice import ModelChoice
from residents.models.faults import Fault
from residents.models.model import Backend, Piece
from residents.models.providers import HOSTED
from residents.models.remedies import explained


class OpenModels:
    """Models that stay open from run to run. `on_text` gets each reply so far, as it grows."""

    def __init__(self, on_text: Callable[[Request, str], None]) -> None:
        self._on_text = on_text
        self._open: dict[ModelChoice, Backend] = {}

    async def open(self, choice: ModelChoice, notify: Listener) -> Backend:
        if choice not in self._open:
            self._open[choice] = await open_backend(choice, notify)
        return _SharedBackend(self._open[choice], self._on_text)

    async def aclose(self) -> None:
        while self._open:
            await self._open.popitem()[1].aclose()


class _SharedBackend:
    """One run's use of a backend that `OpenModels` owns. Closing it leaves the backend open."""

    def __init__(self, backend: Backend, on_text: Callable[[Request, str], None]) -> None:
        self.info = backend.info
        self._backend = backend
        self._on_text = on_text

    async def stream(self, request: Request, refused: Collection[str]) -> AsyncGenerator[Piece]:
        text = ""
        async with aclosing(self._backend.stream(request, refused)) as pieces:
            async for piece in pieces:
                if piece.text:
                    self._on_text(request, text := text + piece.text)
                yield piece

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._backend.price(input_tokens, output_tokens)

    async def aclose(self) -> None:
        pass


async def open_backend(choice: ModelChoice, notify: Listener) -> Backend:
    backoff, failures = Backoff(), count(1)
    while True:
        began = await backoff.wait()
        try:
            return await _open(choice, notify)
        except Fault as fault:
            if backoff.failed(fault, began, next(failures)) is None:
                raise explained(fault, choice) from fault


async def _open(choice: ModelChoice, notify: Listener) -> Backend:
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
