"""The model's state after a prompt's fixed prefix, kept on disk so that a CPU reads each prefix only once."""

import asyncio
import os
import secrets
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx2

from residents.domain.chat import Request
from residents.episode.objects import digest_of
from residents.models.backends.wire import count_at, list_at, messages_of, post, text_at
from residents.models.faults import Fault

MAX_FILES, MAX_BYTES = 32, 1_000_000_000
_PLACEHOLDER = "\ue000"  # a private-use character, which no template holds
_CHUNK_BYTES = 1 << 20


class PrefixCache:
    """Only saves time: whatever goes wrong here, the request that follows reads its whole prompt."""

    def __init__(self, client: httpx2.AsyncClient, url: str, folder: Path, engine: str) -> None:
        """`engine` identifies all that a state depends on besides its tokens."""
        self._client = client
        self._url = url
        self._folder = folder
        self._engine = engine
        self._loaded: list[dict[str, str]] = []  # the fixed messages that llama.cpp's one slot begins with

    async def prepare(self, request: Request) -> None:
        """Leaves the request's fixed prefix in the slot. Call it before every request, one at a time."""
        messages = _fixed_messages(request)
        if messages == self._loaded:
            return
        self._loaded = []
        if not messages:
            return
        with suppress(Fault, OSError):
            tokens = await self._tokens(messages)
            key = digest_of(repr((self._engine, tokens)).encode())[:32]
            if not await self._restore(key, len(tokens)):
                await self._call("/completion", prompt=tokens, n_predict=1, stream=True)
                await self._save(key, len(tokens))
        self._loaded = messages

    async def _tokens(self, messages: list[dict[str, str]]) -> list[int]:
        prompt = text_at(await self._call("/apply-template", messages=messages), "prompt")
        prefix = prompt.partition(_PLACEHOLDER)[0]
        return list_at(await self._call("/tokenize", content=prefix, add_special=True), "tokens")

    async def _restore(self, key: str, length: int) -> bool:
        for path in self._folder.glob(f"{key}-*.state"):
            with suppress(Fault, OSError):
                # llama.cpp would load a damaged state, and give wrong replies from it.
                if path.name == await asyncio.to_thread(_checked_name, key, path):
                    restored = await self._call("/slots/0?action=restore", filename=path.name)
                    if count_at(restored, "n_restored") == length:
                        os.utime(path)
                        return True
            path.unlink(missing_ok=True)
        return False

    async def _save(self, key: str, length: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / f"{secrets.token_hex(8)}.partial"  # other runs see a state only when it is whole
        try:
            saved = await self._call("/slots/0?action=save", filename=partial.name)
            # Any token beyond the prefix could be a user's text.
            if (count_at(saved, "n_saved"), count_at(saved, "n_written")) == (length, partial.stat().st_size):
                partial.replace(self._folder / await asyncio.to_thread(_checked_name, key, partial))
        finally:
            partial.unlink(missing_ok=True)
        _prune(self._folder)

    async def _call(self, path: str, **body: Any) -> Any:
        records = [record async for record in post(self._client, self._url + path, body, {})]
        return records[-1] if records else None


def _fixed_messages(request: Request) -> list[dict[str, str]]:
    """With placeholders for the rest, since a template renders only a conversation that ends with the user."""
    if request.fixed_prefix <= 0:
        return []
    fixed = request.conversation[:-1][: request.fixed_prefix]
    rest = (_PLACEHOLDER,) * (1 + len(fixed) % 2)
    return messages_of(replace(request, conversation=fixed + rest, prefill=""))


def _checked_name(key: str, path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
    return f"{key}-{checksum:08x}.state"


def _prune(folder: Path) -> None:
    """The files that were used longest ago go first, and with them what a killed run left."""
    stats: dict[Path, os.stat_result] = {}
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another run may be pruning too
            stats[path] = path.stat()
    total = 0
    for rank, path in enumerate(sorted(stats, key=lambda path: -stats[path].st_mtime_ns)):
        total += stats[path].st_size
        if rank >= MAX_FILES or total > MAX_BYTES:
            path.unlink(missing_ok=True)
