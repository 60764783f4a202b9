"""Ollama's own API. Its Chat Completions API cannot set the window, and silently truncates long prompts."""

import json
import re
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

import httpx2

from residents.domain.chat import Request
from residents.models.backends.wire import attribution, count_at, dig, list_at, messages_of, post, text_at
from residents.models.choice import Effort, ModelChoice
from residents.models.faults import Fault, Kind
from residents.models.model import ModelInfo, Piece

_USUAL_WINDOW = 16_384  # Ollama sets memory aside for all of it


def describe(choice: ModelChoice, shown: Any) -> ModelInfo:
    """From the answer of /api/show."""
    trained = count_at(shown, "model_info", f"{text_at(shown, 'model_info', 'general.architecture')}.context_length")
    own = re.search(r"^num_ctx\s+(\d+)", text_at(shown, "parameters"), re.MULTILINE)
    wanted = choice.context_window or (int(own[1]) if own else 0) or _USUAL_WINDOW
    # A prefill works only if the template treats the last message specially, and so leaves it unclosed.
    leaves_open = bool(re.search(r"\$last|\.Response", text_at(shown, "template")))
    thinks = "thinking" in list_at(shown, "capabilities")
    return ModelInfo(
        choice.name,
        window=min(wanted, trained or wanted),
        slots=choice.concurrency or 1,
        parameters=count_at(shown, "model_info", "general.parameter_count") or None,
        can_prefill=leaves_open and not thinks,
        can_constrain=not thinks,
        reasons=thinks,
    )


class Ollama:
    def __init__(self, client: httpx2.AsyncClient, root: str, info: ModelInfo, effort: Effort | None) -> None:
        self.info = info
        self._client = client
        self._url = f"{root}/api/chat"
        self._effort = effort

    async def stream(self, request: Request, refused: Collection[str]) -> AsyncGenerator[Piece]:
        held = ""  # a choice comes as a JSON string, which can be read only when it is whole
        records = post(self._client, self._url, self._body(request, refused), attribution(request))
        async with aclosing(records):
            async for record in records:
                piece = self._piece(record)
                if request.choices:
                    held += piece.text
                    piece = replace(piece, text=_unquoted(held) if piece.finish else "")
                yield piece

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return 0.0

    async def aclose(self) -> None:
        await self._client.aclose()

    def _body(self, request: Request, refused: Collection[str]) -> dict[str, Any]:
        options = {
            "num_ctx": self.info.window,  # constant: each change loads the model again
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            **({"stop": request.stop} if request.stop else {}),
        }
        return {
            "model": self.info.name,
            "messages": messages_of(request),
            "stream": True,
            "truncate": False,
            "shift": False,
            "options": {name: value for name, value in options.items() if name not in refused},
            **({"format": {"type": "string", "enum": request.choices}} if request.choices else {}),
            **({"think": self._effort or True} if self.info.reasons and "think" not in refused else {}),
        }

    def _piece(self, record: Any) -> Piece:
        taken = count_at(record, "prompt_eval_count")
        if taken >= self.info.window - 1:  # versions before 0.12.6 ignore `truncate`
            raise Fault("the prompt was cut to fit", kind=Kind.OVERFLOW)
        finish = "length" if dig(record, "done_reason") == "length" else "stop"
        return Piece(
            text_at(record, "message", "content"),
            text_at(record, "message", "thinking"),
            finish if dig(record, "done") else None,
            taken,
            count_at(record, "eval_count"),
        )


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return text_at(json.loads(text)) or text
    return text
