"""llama.cpp, loaded into this process and spoken to over its own keyed loopback port."""

import math
import os
import secrets
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import httpx2
import platformdirs
import psutil

from residents.domain.chat import Request
from residents.domain.errors import SetupError
from residents.episode.events import Working
from residents.episode.log import Listener
from residents.models.backends.chat import ChatServer
from residents.models.backends.wire import client_for, count_at
from residents.models.choice import ModelChoice, is_hub_id
from residents.models.embedded.background import in_background
from residents.models.embedded.header import read_shape
from residents.models.embedded.prefixes import PrefixCache
from residents.models.embedded.weights import obtain
from residents.models.model import ModelInfo, Piece

# A prompt can be abandoned only between batches, so a CPU gets small ones.
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 64, 512
_MATCHED, _GUESSED = 8, 8  # tokens
_PROMPT_CACHE_MB, _CHECKPOINTS = 1_024, 8
_SAMPLE_SECONDS = 0.2
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Embedded(ChatServer):
    """Closing a request's connection is what stops the model, so a cancelled call returns at once."""

    def __init__(self, server: Any, client: httpx2.AsyncClient, info: ModelInfo, prefixes: PrefixCache) -> None:
        super().__init__(client, f"{server.listening_address}/v1", info, "llama.cpp")
        self._server = server
        self._prefixes = prefixes

    async def stream(self, request: Request, refused: Collection[str]) -> AsyncGenerator[Piece]:
        await self._prefixes.prepare(request)
        async with aclosing(super().stream(request, refused)) as pieces:
            async for piece in pieces:
                yield piece

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return 0.0

    async def aclose(self) -> None:
        await super().aclose()
        self._server = None  # waits for the batch in hand; a process that ends in the middle of one can crash


async def open_embedded(choice: ModelChoice, notify: Listener) -> Embedded:
    key = secrets.token_hex(24)
    name, window, identity, server = await in_background(lambda report: _load(choice, key, report), notify)
    client = client_for(server.listening_address, key)
    listing = await client.get(f"{server.listening_address}/v1/models")
    parameters = count_at(listing.json(), "data", 0, "meta", "n_params") or None
    info = ModelInfo(name, window, 1, parameters, can_prefill=True, can_constrain=True)
    return Embedded(server, client, info, PrefixCache(client, server.listening_address, _prefix_folder(), identity))


def usable_cores() -> int:
    """llama.cpp's threads wait for each other by spinning, so one too many slows all of them."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):  # no container's quota, or "max"
        quota, period = map(int, _CPU_QUOTA.read_text(encoding="ascii").split())
        limits.append(math.ceil(quota / period))
    return min(limits)


def free_cores() -> int:
    """The usable cores, less those that other programs have kept busy both just now and over the last minute."""
    usable, total = usable_cores(), os.cpu_count() or 1
    now = psutil.cpu_times_percent(_SAMPLE_SECONDS)
    busy = min((now.user + now.system) / 100 * total, psutil.getloadavg()[0])
    return max(min(usable, total - int(busy + 0.2)), math.ceil(usable / 2))


def _load(choice: ModelChoice, key: str, notify: Listener) -> tuple[str, int, str, Any]:
    """The model's name, its window, what its saved states depend on, and the server."""
    llama = _library()
    try:
        name, path = obtain(choice.name, notify)
        window = read_shape(path).window(choice.context_window)
        identity = repr((path.resolve(), path.stat().st_size, path.stat().st_mtime_ns, llama.__version__))
    except OSError as error:
        remedy = "Check that the model can be read, and that the cache folder and the temporary one have space."
        raise SetupError(f"Could not prepare the model {choice.label}: {error}.", remedy) from error
    name = Path(name).name if name.endswith(".gguf") or not is_hub_id(name) else name
    notify(Working(f"Loading {name}"))
    try:
        return name, window, identity, llama.Server(_settings(llama, path, window, key))
    except (RuntimeError, UnicodeError) as error:
        raise SetupError(
            f"llama.cpp could not load {path}: it is incomplete, damaged or of an unknown kind, or memory is short.",
            "Delete it and download it again, lower --context-window, or choose another --model.",
        ) from error


def _prefix_folder() -> Path:
    return platformdirs.user_cache_path("residents") / "prefixes"


def _library() -> Any:
    # Read once, as OpenMP loads. With its default, threads spin for so long that a busy machine all but stops them.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    try:
        import xllamacpp
    except ImportError as error:
        remedy = "Install what it names (libgomp is the package libgomp1 on Debian), or choose another --model."
        raise SetupError(f"llama.cpp cannot run here: {error}.", remedy) from error
    return xllamacpp


def _settings(llama: Any, path: Path, window: int, key: str) -> Any:
    has_gpu = any("GPU" in device["type"].name for device in llama.get_device_info())
    settings = llama.CommonParams()
    settings.model.path = str(path)
    settings.n_ctx = window
    settings.n_parallel = 1
    settings.n_batch = settings.n_ubatch = _GPU_BATCH_TOKENS if has_gpu else _CPU_BATCH_TOKENS
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = free_cores()
    # N-gram speculative decoding speeds up text that the reply copies from the prompt. Speculated tokens have no
    # log-probabilities, so the match is long enough to be rare in the replies that need those.
    settings.speculative.types = [llama.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    settings.speculative.ngram_simple.size_n, settings.speculative.ngram_simple.size_m = _MATCHED, _GUESSED
    settings.cache_prompt = True
    settings.cache_ram_mib = _PROMPT_CACHE_MB  # `strict` goes back and forth between a long prompt and short ones
    settings.slot_save_path = f"{_prefix_folder()}{os.sep}"
    # A hybrid or recurrent model cannot drop the end of its state. It goes back to a checkpoint, or to the start.
    settings.n_ctx_checkpoints, settings.checkpoint_min_step = _CHECKPOINTS, _CPU_BATCH_TOKENS
    settings.enable_reasoning = 0
    settings.default_template_kwargs = {"enable_thinking": "false"}
    settings.api_keys = [key]
    settings.ui = settings.endpoint_slots = settings.warmup = False
    settings.n_threads_http = 2
    settings.verbosity = -1
    return settings
