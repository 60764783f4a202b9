"""A gateway that answers a call from the record of an identical one, at the same price in tokens and time."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any, ClassVar, cast

from pydantic import TypeAdapter, ValidationError

from residents.domain.chat import Reply, Request
from residents.domain.errors import ModelError, ResidentsError
from residents.episode.events import Called
from residents.episode.objects import digest_of, write_whole
from residents.models.channel import Channel
from residents.models.choice import ModelChoice
from residents.models.gateway import Gateway

FORMAT = 1  # a part of each key, so a record in another format is never found
_STEP_SECONDS = 0.05


@dataclass(frozen=True)
class _Record:
    reply: Reply
    seconds: float  # without the wait for a free slot, which depends on the run


_RECORD = TypeAdapter(_Record)


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock can be put forward, so that a reused call counts against time limits without any real wait."""

    skipped = 0.0

    def time(self) -> float:
        return super().time() + self.skipped


async def _pass_time(seconds: float) -> None:
    """Advances the clock in small steps, so that deadlines still fire on time and concurrent callers overlap."""
    loop = cast("SkippingLoop", asyncio.get_running_loop())
    end = loop.time() + seconds
    while (left := end - loop.time()) > 0:
        loop.skipped += min(left, _STEP_SECONDS)
        await asyncio.sleep(0)


class BenchGateway(Gateway):
    """Needs a `SkippingLoop`. Made by `gateway_for`."""

    folder: ClassVar[Path]
    reuses: ClassVar[bool]

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._asked = Counter[str]()
        self._turns: dict[Channel, asyncio.Semaphore] = {}

    async def ask(self, request: Request) -> Reply:
        masked = self._masked(request)
        key = digest_of(json.dumps([self._choices[request.role].label, *astuple(masked)]).encode())
        channel = await self._channel(request.role)
        info = channel.info
        # A run repeats a request in order to get a different reply, so each repeat has its own record.
        self._asked[key] += 1
        identity = [FORMAT, key, self._asked[key], info.name, info.window, info.can_prefill, info.can_constrain]
        identity += [setting for setting in asdict(channel.choice.sampling).items() if setting[1] is not None]
        path = self.folder / f"{digest_of(json.dumps(identity).encode())}.json"
        async with self._turns.setdefault(channel, asyncio.Semaphore(info.slots)):
            if record := self._recorded(path):
                async with self._budget.reserve(record.reply.usage):
                    await _pass_time(record.seconds)
                    self._budget.spend(record.reply.usage)
                self._log.record(Called(info.name, key, masked, record.reply, record.seconds))
                return record.reply
            began = time.monotonic()
            reply = await super().ask(request)
            write_whole(path, _RECORD.dump_json(_Record(reply, time.monotonic() - began)))
            return reply

    async def _open(self, choice: ModelChoice) -> Channel | ResidentsError:
        """A model that cannot be opened, for whatever reason, is no failure of the task."""
        opened = await super()._open(choice)
        return ModelError(opened.cause, opened.remedy) if isinstance(opened, ResidentsError) else opened

    def _recorded(self, path: Path) -> _Record | None:
        try:
            return _RECORD.validate_json(path.read_bytes()) if self.reuses else None
        except (FileNotFoundError, ValidationError):
            return None


def gateway_for(calls: Path, *, reuse: bool) -> type[Gateway]:
    class Bound(BenchGateway):
        folder = calls
        reuses = reuse

    return Bound
