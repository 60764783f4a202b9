"""Ask a server what it is, and how much it can hold."""

import asyncio
import re
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2

from residents.models.backends.chat import ChatServer, Dialect
from residents.models.backends.ollama import Ollama, describe
from residents.models.backends.wire import client_for, count_at, dig, list_at, post, text_at, transport_fault
from residents.models.choice import ModelChoice
from residents.models.faults import Fault, Kind
from residents.models.model import DEFAULT_WINDOW, Backend, ModelInfo

PROBE_SECONDS = 3.0
_SHOW_SECONDS = 30.0
_USUAL_SLOTS = 4
_VLLM_SLOTS = 8
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b(?![a-z\d])", re.IGNORECASE)
_THOUGHT = re.compile(r"<think>(?!(?:\s|\\n)*</think>)")  # a template with only empty ones has thinking turned off
_REASONING_NAME = re.compile(
    r"(?<!non-)(?<!no-)(?:think|reason)|(?<![a-z\d])(?:r1|qwq|gpt-oss|magistral)(?![a-z\d])|(?:^|/)o[134](?:-|$)"
    r"|gpt-[5-9](?!.*chat)|gemini-(?:2\.5|[3-9])|qwen3(?!.*(?:instruct|coder))",
    re.IGNORECASE,
)


async def open_server(choice: ModelChoice) -> Backend:
    client = client_for(choice.base_url or "", choice.key)
    try:
        return await _identify(client, choice)
    except BaseException:
        await client.aclose()
        raise


async def look(client: httpx2.AsyncClient, url: str, **query: str) -> Any:
    """The JSON there, or None. Raises `Fault` only where the server is away, or not ready yet."""
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            response = await client.get(url, params=query)
        page = response.json()
    except (httpx2.ConnectError, httpx2.InvalidURL) as error:
        raise transport_fault(error) from error
    except (httpx2.HTTPError, TimeoutError, ValueError):
        return None
    if response.status_code == 503 and text_at(page, "error", "message") == "Loading model":
        raise Fault("it is still loading the model", kind=Kind.BUSY)
    return page if response.is_success else None


async def _identify(client: httpx2.AsyncClient, choice: ModelChoice) -> Backend:
    parts = urlsplit(choice.base_url or "")
    url = parts._replace(query="").geturl()
    root = url.removesuffix("/v1")
    if choice.provider == "ollama":
        return await _ollama(client, root.removesuffix("/api"), choice)
    listing = await look(client, f"{url}/models" if parts.path else f"{url}/v1/models")
    if not parts.path and list_at(listing, "data"):
        url += "/v1"
    props, version, studio = await asyncio.gather(
        look(client, f"{root}/props", model=choice.name),  # a llama.cpp router describes only the model that is named
        look(client, f"{root}/api/version"),
        look(client, f"{root}/api/v0/models"),
    )
    if text_at(version, "version") and not dig(props, "default_generation_settings"):
        return await _ollama(client, root, choice)
    info, dialect = _described(choice.name, _entry(listing, choice.name), props, _entry(studio, choice.name))
    window = min(filter(None, (info.window, choice.context_window)), default=DEFAULT_WINDOW)
    reasons = bool(_REASONING_NAME.search(choice.name) or _THOUGHT.search(text_at(props, "chat_template")))
    info = replace(info, window=window, slots=choice.concurrency or info.slots, reasons=reasons)
    return ChatServer(client, url, info, dialect, choice.sampling.effort)


async def _ollama(client: httpx2.AsyncClient, root: str, choice: ModelChoice) -> Backend:
    try:
        records = post(client, f"{root}/api/show", {"model": choice.name}, {})
        async with asyncio.timeout(_SHOW_SECONDS), aclosing(records):
            return Ollama(client, root, describe(choice, await anext(records, None)), choice.sampling.effort)
    except TimeoutError as error:
        raise Fault("it timed out", kind=Kind.SILENT) from error


def _entry(listing: Any, name: str) -> Any:
    """A server with one model may answer to any name."""
    entries = list_at(listing, "data")
    return next((entry for entry in entries if len(entries) == 1 or dig(entry, "id") == name), None)


def _described(name: str, entry: Any, props: Any, studio: Any) -> tuple[ModelInfo, Dialect]:
    """The window is 0 where the server does not say."""
    size = _SIZE_IN_NAME.search(name)
    parameters = count_at(entry, "meta", "n_params") or (float(size[1]) * 1e9 if size else None)
    if window := count_at(props, "default_generation_settings", "n_ctx"):
        # llama.cpp does not say whether its slots share their window. By default they do.
        slots = count_at(props, "total_slots") or 1
        return ModelInfo(name, window, slots, parameters, True, True, pool=window), "llama.cpp"
    if dig(entry, "owned_by") == "vllm":
        return ModelInfo(name, count_at(entry, "max_model_len"), _VLLM_SLOTS, parameters, True, True), "vllm"
    if count_at(studio, "max_context_length"):
        # LM Studio loads a model on demand with a small window, and by default cuts what does not fit.
        window = count_at(studio, "loaded_context_length") or min(count_at(studio, "max_context_length"), 4_096)
        return ModelInfo(name, window, 1, parameters, pool=window), "plain"
    stated = (count_at(entry, field) for field in ("max_model_len", "context_length", "context_window"))
    return ModelInfo(name, next(filter(None, stated), 0), _USUAL_SLOTS, parameters), "plain"
