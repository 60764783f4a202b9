"""Hosted providers, through pydantic-ai's direct API."""

import warnings
from collections.abc import AsyncGenerator, Collection
from typing import Any, cast

import genai_prices
import pydantic_ai
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from residents.domain.chat import Request
from residents.models.backends.wire import attribution, client_for, fault_in, transport_fault
from residents.models.choice import ModelChoice
from residents.models.faults import Fault, Kind
from residents.models.model import DEFAULT_WINDOW, Finish, ModelInfo, Piece
from residents.models.providers import HOSTED, PATIENCE_SECONDS, Access

_SLOTS = 8
_USUAL_REPLY_TOKENS, _MOST_REPLY_TOKENS = 16_384, 32_000
_FEWEST_TOKENS = 16  # OpenAI refuses a lower limit
_FINISHES: dict[str | None, Finish] = {
    "stop": "stop",
    "tool_call": "stop",
    "length": "length",
    "content_filter": "filter",
}
_KINDS = {
    exceptions.ModelQuotaExceededError: Kind.QUOTA,
    exceptions.ModelContextWindowExceededError: Kind.OVERFLOW,
    exceptions.ModelAuthenticationError: Kind.KEY,
    exceptions.ModelNotFoundError: Kind.UNKNOWN_MODEL,
    exceptions.ModelOverloadedError: Kind.BUSY,
}

pydantic_ai.BANNER_ENABLED = False  # its check for a newer version starts only with the banner
# It would warn on every call that it leaves out a temperature which the model is known to refuse.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydantic_ai\.")


class Hosted:
    def __init__(self, choice: ModelChoice) -> None:
        provider = HOSTED[choice.provider]
        url = choice.base_url or provider.url  # given where there is one, or each SDK would read its own variable
        self._choice = choice
        self._prices = provider.prices or choice.provider
        self._client = client_for(url, read_timeout=PATIENCE_SECONDS)
        access = Access(choice.name, url.partition("?")[0], choice.key, self._client, bool(choice.base_url))
        self._model, self._own_settings = provider.model(access), provider.settings(access)
        profile = cast("dict[str, Any]", self._model.profile)
        usual_window = DEFAULT_WINDOW if choice.base_url and not provider.url_variable else provider.window
        self.info = ModelInfo(
            choice.label,
            window=choice.context_window or self._model.context_window or usual_window,
            slots=choice.concurrency or _SLOTS,
            patience=PATIENCE_SECONDS,
            reasons=bool(profile.get("thinking_always_enabled") or profile.get("thinking_enabled_by_default")),
            reply_tokens=min(profile.get("anthropic_max_output_tokens") or _USUAL_REPLY_TOKENS, _MOST_REPLY_TOKENS),
        )

    async def stream(self, request: Request, refused: Collection[str]) -> AsyncGenerator[Piece]:
        settings = self._settings(request, refused)
        try:
            async with model_request_stream(
                self._model, _messages(request), model_settings=settings, instrument=False
            ) as stream:
                async for event in stream:
                    yield _piece(event)
                response = stream.get()
        except exceptions.ContentFilterError:
            yield Piece(finish="filter")
        except Exception as error:  # each SDK has errors of its own for a reply that it cannot read
            raise _fault(error) from error
        else:
            usage = response.usage
            cost = self._price(usage) if usage.cost is None else float(usage.cost)
            yield Piece("", "", _FINISHES.get(response.finish_reason), usage.input_tokens, usage.output_tokens, cost)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._price(RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens))

    def _price(self, usage: RequestUsage) -> float | None:
        """Tokens that are read from a cache, or written to one, have prices of their own."""
        try:
            price = genai_prices.calc_price(usage, self._choice.name, provider_id=self._prices)
        except LookupError:
            return None
        return float(price.total_price) if usage.input_tokens else None

    async def aclose(self) -> None:
        await self._client.aclose()

    def _settings(self, request: Request, refused: Collection[str]) -> ModelSettings:
        settings: dict[str, Any] = {
            "max_tokens": max(request.max_tokens, _FEWEST_TOKENS),
            "temperature": request.temperature,
            "extra_headers": attribution(request),
            # Cache writes cost extra and most residents are asked once, so only their shared opening is cached.
            "cache": {"messages": False} if request.shared_lines and len(request.conversation) == 1 else True,
            **({"thinking": effort} if (effort := self._choice.sampling.effort) else {}),
            **self._own_settings,
        }
        return cast("ModelSettings", {name: value for name, value in settings.items() if name not in refused})


def _messages(request: Request) -> list[messages.ModelMessage]:
    history: list[messages.ModelMessage] = []
    for number, text in enumerate(request.conversation):
        if number % 2:
            # Anthropic and Google refuse a turn that is blank.
            history.append(messages.ModelResponse([messages.TextPart(text if text.strip() else "(no reply)")]))
        else:
            system = [messages.SystemPromptPart(request.system)] if request.system and not number else []
            content = _with_cache_point(text, request.shared_lines) if request.shared_lines and not number else text
            history.append(messages.ModelRequest([*system, messages.UserPromptPart(content)]))
    return history


def _with_cache_point(text: str, after_lines: int) -> list[messages.UserContent]:
    own = text.split("\n", after_lines)[-1]
    return [text.removesuffix(own), messages.CachePoint(), own]


def _piece(event: messages.ModelResponseStreamEvent) -> Piece:
    match event:
        case messages.PartStartEvent(part=messages.TextPart(content=text)):
            return Piece(text)
        case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)):
            return Piece(text)
        case messages.PartStartEvent(part=messages.ThinkingPart(content=thought)):
            return Piece(reasoning=thought or " ")
        case messages.PartDeltaEvent(delta=messages.ThinkingPartDelta(content_delta=thought)):
            return Piece(reasoning=thought or " ")
        case _:
            return Piece()


def _fault(error: Exception) -> Fault:
    if isinstance(error, exceptions.UserError):
        return Fault(str(error), kind=Kind.REJECTED)
    if not isinstance(error, exceptions.ModelAPIError) or isinstance(error, exceptions.ModelConnectionError):
        return transport_fault(error)
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else 0
    kind = next((kind for category, kind in _KINDS.items() if isinstance(error, category)), None)
    return fault_in(error.body or error.message, status, error.retry_after, kind)
