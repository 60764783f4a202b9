"""Hosted providers. Each is one module here, named as its prefix, that holds a `PROVIDER`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model


@dataclass(frozen=True)
class Access:
    name: str
    url: str
    key: str
    client: "httpx2.AsyncClient"
    is_elsewhere: bool  # the user gave another address than the provider's own


@dataclass(frozen=True)
class Provider:
    """`model` imports its SDK, which is slow, and turns its retries off: one back-off serves all callers."""

    url: str
    key_variables: tuple[str, ...]
    example: str
    model: Callable[[Access], "Model"]
    usual_names: str = ""  # a pattern, for a hint where the prefix is missing
    settings: Callable[[Access], dict[str, Any]] = lambda _: {}  # for every request


HOSTED: dict[str, Provider] = {
    found.name: import_module(f"{__name__}.{found.name}").PROVIDER for found in iter_modules(__path__)
}
