"""The models that this machine already has a way to. No server is asked unless something here points to it."""

import asyncio
import os
import shutil
from dataclasses import dataclass
from typing import Any

from residents.domain.errors import SetupError
from residents.models.backends.probe import look
from residents.models.backends.wire import client_for, list_at, text_at
from residents.models.choice import checked_url, ollama_url
from residents.models.embedded.weights import DEFAULT, EARLIER_DEFAULTS, converted_models, is_cached
from residents.models.faults import Fault
from residents.models.providers import HOSTED

_MOST_FROM_A_SERVER = 8


@dataclass(frozen=True)
class Offer:
    model: str  # as --model takes it
    base_url: str | None
    why: str


async def discover() -> list[Offer]:
    ollama, llama = await asyncio.gather(_ollama(), _llama_server())
    return [*ollama, *llama, *_hosted(), *_embedded()]


def _embedded() -> list[Offer]:
    names = dict.fromkeys([*filter(is_cached, (DEFAULT, *EARLIER_DEFAULTS)), *converted_models()])
    return [Offer(f"local:{name}", None, "already downloaded; works offline") for name in names]


def _hosted() -> list[Offer]:
    return [
        Offer(f"{name}:{provider.example}", None, f"{variables[0]} is set")
        for name, provider in HOSTED.items()
        if (variables := [variable for variable in provider.key_variables if os.environ.get(variable, "").strip()])
    ]


async def _ollama() -> list[Offer]:
    if not os.environ.get("OLLAMA_HOST") and not shutil.which("ollama"):
        return []
    try:
        url = ollama_url()
    except SetupError:
        return []
    names = _names(await _page(url, "/api/tags"), "models", "name")
    return [Offer(f"ollama:{name}", None, "Ollama has it") for name in names]


async def _llama_server() -> list[Offer]:
    """llama-server reads its own address from these variables."""
    port = os.environ.get("LLAMA_ARG_PORT", "")
    if not port.isdecimal():
        return []
    url = f"http://{os.environ.get('LLAMA_ARG_HOST') or '127.0.0.1'}:{port}/v1".replace("//0.0.0.0", "//127.0.0.1")
    names = _names(await _page(url, "/models"), "data", "id")
    return [Offer(name, url, "llama-server has it, at LLAMA_ARG_PORT") for name in names]


async def _page(url: str, path: str) -> Any:
    try:
        async with client_for(checked_url(url)) as client:
            return await look(client, url + path)
    except (Fault, SetupError):
        return None


def _names(page: Any, listing: str, field: str) -> list[str]:
    names = (text_at(entry, field) for entry in list_at(page, listing))
    return [name for name in names if name and name.isprintable() and "embed" not in name][:_MOST_FROM_A_SERVER]
