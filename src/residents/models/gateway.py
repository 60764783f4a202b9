"""The one way to a model. Every call is masked, fitted, budgeted and recorded here."""

import asyncio
import json
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import asdict, replace
from typing import Self

from residents.domain.chat import Reply, Request, Role
from residents.domain.errors import ModelDownError, ModelError, ResidentsError, SetupError
from residents.domain.usage import Usage
from residents.domain.wording import counted
from residents.episode.events import Called, Noted
from residents.episode.log import EventLog
from residents.episode.objects import digest_of
from residents.episode.secrets import Secrets
from residents.models.budget import Budget, Caps
from residents.models.channel import Channel
from residents.models.choice import ModelChoice
from residents.models.model import ModelInfo
from residents.models.opening import OpenModels, open_backend


class Gateway:
    def __init__(
        self,
        choices: Mapping[Role, ModelChoice],
        caps: Caps,
        log: EventLog,
        secrets: Secrets,
        earlier: Iterable[Called] = (),
    ) -> None:
        self._choices: Mapping[Role, ModelChoice] = choices
        self.kept: OpenModels | None = None  # set by a chat session, whose models stay open between runs
        self._budget = self.budget_for(caps)
        self._log = log
        self._secrets = secrets
        self._channels: dict[ModelChoice, Channel | ResidentsError] = {}
        self._down: set[ModelChoice] = set()
        self._opening = asyncio.Lock()
        self._earlier: defaultdict[str, deque[Reply]] = defaultdict(deque)
        for call in earlier:
            if call.reply.text:  # an empty reply is worth asking for again
                self._earlier[call.key].append(call.reply)

    def budget_for(self, caps: Caps) -> Budget:
        return Budget(caps)

    def with_resident(self, choice: ModelChoice) -> Self:
        """The same gateway, with one budget, log and set of open models, but another model for residents."""
        other = copy(self)
        other._choices = {**self._choices, "resident": choice}
        return other

    def label(self, role: Role) -> str:
        """As the user named the model."""
        return self._choice(role).label

    def name(self, role: Role) -> str:
        """The model's name in the log, or its label if it has not been opened yet."""
        channel = self._channels.get(self._choice(role))
        return channel.info.name if isinstance(channel, Channel) else self.label(role)

    async def info(self, role: Role) -> ModelInfo:
        return (await self._channel(role)).info

    async def load(self, role: Role) -> None:
        """Preloads an embedded model that is already on disk. Any error is left for its first call to report."""
        if (choice := self._choice(role)).provider == "local":
            from residents.models.embedded.weights import is_ready

            if is_ready(choice.name):
                with suppress(ResidentsError):
                    await self._opened(choice)

    async def room(self, role: Role, max_tokens: int) -> int:
        """Characters of prompt that safely fit beside a reply that long."""
        return (await self._channel(role)).window.room(max_tokens)

    async def price(self, role: Role, input_tokens: int, output_tokens: int) -> float | None:
        return (await self._channel(role)).backend.price(input_tokens, output_tokens)

    async def ask(self, request: Request) -> Reply:
        request = self._masked(request)
        key = _replay_key(self._choices[request.role].label, request)
        if replies := self._earlier.get(key):
            return replace(replies.popleft(), usage=Usage())
        while True:
            channel, began = await self._channel(request.role), time.monotonic()
            try:
                reply = await channel.ask(request)
            except ModelError as error:
                if self._falls_back(channel.choice, error):
                    continue
                raise ModelError(self._secrets.mask(error.cause), error.remedy) from error
            self._log.record(Called(channel.info.name, key, request, reply, time.monotonic() - began))
            return reply

    async def aclose(self) -> None:
        while self._channels:
            _, channel = self._channels.popitem()
            if isinstance(channel, Channel):
                await channel.backend.aclose()

    async def _channel(self, role: Role) -> Channel:
        if self._budget.caps.cost is not None:
            # Every role's price is checked before the first call of any.
            for each_role in self._choices:
                if (
                    not self._choice(each_role).is_free
                    and (await self._channel_or_fallback(each_role)).backend.price(1, 1) is None
                ):
                    cause = f"The price of {self.label(each_role)} is not known, so a cost cap cannot be enforced."
                    raise SetupError(cause, "Use --max-tokens in place of --max-cost, or in a batch --total-tokens.")
        return await self._channel_or_fallback(role)

    async def _channel_or_fallback(self, role: Role) -> Channel:
        choice = self._choice(role)
        try:
            return await self._opened(choice)
        except ModelError as error:
            if not self._falls_back(choice, error):
                raise
        return await self._opened(self._choice(role))

    def _choice(self, role: Role) -> ModelChoice:
        choice = self._choices[role]
        return choice.fallback if choice.fallback and choice in self._down else choice

    def _falls_back(self, choice: ModelChoice, error: ModelError) -> bool:
        """Switches to the fallback for the rest of the run, so that later calls do not wait for the failed model."""
        if not (choice.fallback and isinstance(error, ModelDownError)):
            return False
        if choice not in self._down:
            self._down.add(choice)
            self._log.record(Noted(f"{error.cause} The run goes on with {choice.fallback.label}.", "warning"))
        return True

    async def _opened(self, choice: ModelChoice) -> Channel:
        """A failure to open is remembered, so that waiting callers do not each try again."""
        if choice not in self._channels:
            async with self._opening:
                if choice not in self._channels:
                    self._channels[choice] = await self._open(choice)
        channel = self._channels[choice]
        if isinstance(channel, ResidentsError):
            raise channel
        return channel

    async def _open(self, choice: ModelChoice) -> Channel | ResidentsError:
        try:
            backend = await (self.kept.open if self.kept else open_backend)(choice, self._log.record)
        except ResidentsError as error:
            return error
        info = backend.info
        self._log.record(
            Noted(f"Model: {info.name} ({info.window:,}-token window, {counted(info.slots, 'request')} at once).")
        )
        return Channel(choice, backend, self._budget, self._log.record)

    def _masked(self, request: Request) -> Request:
        def clean(text: str) -> str:
            return self._secrets.mask(text).encode(errors="replace").decode()

        return replace(
            request,
            system=clean(request.system),
            conversation=tuple(map(clean, request.conversation)),
            prefill=clean(request.prefill),
            choices=tuple(map(clean, request.choices)),
            grammar=clean(request.grammar),
        )


def _replay_key(model: str, request: Request) -> str:
    """Newer fields are left out of the key, so that logs from before they existed can still be replayed."""
    fields = asdict(request)
    del fields["fixed_prefix"], fields["shared_lines"]  # they change no reply
    if not request.grammar:
        del fields["grammar"]
    return digest_of(json.dumps([model, *fields.values()]).encode())
