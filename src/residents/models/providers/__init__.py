"""The hosted providers. Each is one module here, named after its prefix in `--model`, that defines a `PROVIDER`.

`anthropic.py` is the shortest example, and `backends/hosted.py` makes the calls.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from residents.domain.errors import SetupError

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model

PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Access:
    name: str
    url: str
    key: str  # `url` and `key` may be empty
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
    window: int = 128_000  # for a model whose profile does not say
    prices: str = ""  # its name in genai-prices, if different
    url_variable: str = ""  # where each customer has their own address
    sign_in: str = ""  # where there is no key: how to get credentials


def missing_extra(name: str) -> SetupError:
    return SetupError("That provider needs an extra package.", f'Run: pip install "residents[{name}]"')


HOSTED: dict[str, Provider] = {
    found.name: import_module(f"{__name__}.{found.name}").PROVIDER for found in iter_modules(__path__)
}
