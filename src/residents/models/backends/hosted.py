"""Hosted providers, through pydantic-ai's direct API."""

import warnings
from collections.abc import AsyncGenerator, Collection
from typing import Any, cast

import genai_prices
import pydantic_ai
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.settings import ModelSettings

from residents.domain.chat import Request
from residents.models.backends.wire import attribution, client_for, fault_in, transport_fault
from residents.models.choice import ModelChoice
from residents.models.faults import Fault, Kind
from residents.models.model import DEFAULT_WINDOW, Finish, ModelInfo, Piece
from residents.models.providers import HOSTED, Access

_SLOTS = 8
_PATIENCE_SECONDS = 600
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
        url = choice.base_url or provider.url  # always given, or each SDK would read its own variable
        self._choice = choice
        self._client = client_for(url, read_timeout=_PATIENCE_SECONDS)
        access = Access(choice.name, url.partition("?")[0], choice.key or "none", self._client, bool(choice.base_url))
        self._model, self._own_settings = provider.model(access), provider.settings(access)
        window = choice.context_window or self._model.context_window or DEFAULT_WINDOW
        profile, slots = self._model.profile, choice.concurrency or _SLOTS
        reasons = profile.get("thinking_always_enabled", False) or profile.get("thinking_enabled_by_default", False)
        self.info = ModelInfo(choice.label, window, slots, patience=_PATIENCE_SECONDS, reasons=reasons)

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
            cost = None if usage.cost is None else float(usage.cost)
            yield Piece("", "", _FINISHES.get(response.finish_reason), usage.input_tokens, usage.output_tokens, cost)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        try:
            return float(
                genai_prices.calc_price(usage, self._choice.name, provider_id=self._choice.provider).total_price
            )
        except LookupError:
            return None

    async def aclose(self) -> None:
        await self._client.aclose()

    def _settings(self, request: Request, refused: Collection[str]) -> ModelSettings:
        settings: dict[str, Any] = {
            "max_tokens": max(request.max_tokens, _FEWEST_TOKENS),
            "temperature": request.temperature,
            "extra_headers": attribution(request),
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
            history.append(messages.ModelRequest([*system, messages.UserPromptPart(text)]))
    return history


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
