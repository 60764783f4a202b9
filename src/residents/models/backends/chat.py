"""Any server that speaks Chat Completions."""

import json
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from typing import Any, Literal

import httpx2

from residents.domain.chat import Request, Token
from residents.models.backends.wire import DONE, attribution, count_at, dig, list_at, messages_of, post, text_at
from residents.models.choice import Effort
from residents.models.faults import Fault
from residents.models.model import Finish, ModelInfo, Piece

Dialect = Literal["plain", "llama.cpp", "vllm"]

_UNFINISHED: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "filter",
}
_FAILED = ("error", "abort", "insufficient_system_resource")


class ChatServer:
    def __init__(
        self, client: httpx2.AsyncClient, url: str, info: ModelInfo, dialect: Dialect, effort: Effort | None = None
    ) -> None:
        self.info = info
        self._client = client
        self._url = f"{url}/chat/completions"
        self._dialect = dialect
        self._effort = effort

    async def stream(self, request: Request, refused: Collection[str]) -> AsyncGenerator[Piece]:
        records = post(self._client, self._url, self._body(request, refused), attribution(request))
        async with aclosing(records):
            async for record in records:
                yield Piece(finish="stop") if record == DONE else _piece(record)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return None

    async def aclose(self) -> None:
        await self._client.aclose()

    def _body(self, request: Request, refused: Collection[str]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.info.name,
            "messages": messages_of(request),
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
            "temperature": request.temperature,
        }
        if "stream" not in refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.seed or self._dialect != "plain":
            body["seed"] = request.seed
        if request.stop:
            body["stop"] = request.stop
        if request.banned and self._dialect == "llama.cpp":
            body["logit_bias"] = [[token, False] for token in request.banned]
        if request.alternatives and "logprobs" not in refused:
            body |= {"logprobs": True, "top_logprobs": request.alternatives}
        if request.has_aids:
            body["chat_template_kwargs"] = {"enable_thinking": False}
        elif self._effort:
            body["reasoning_effort"] = self._effort
        if request.prefill and self._dialect == "vllm":
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        if request.choices or request.grammar:
            body |= self._constraint(request)
        return {name: value for name, value in body.items() if name not in refused}

    def _constraint(self, request: Request) -> dict[str, Any]:
        if self._dialect == "vllm":
            kind, value = ("choice", request.choices) if request.choices else ("grammar", request.grammar)
            # The new name and the old one: each version ignores the other.
            return {"structured_outputs": {kind: value}, f"guided_{kind}": value}
        listed = " | ".join(json.dumps(choice, ensure_ascii=False) for choice in request.choices)
        return {"grammar": f"root ::= {listed}" if listed else request.grammar}


def _piece(record: Any) -> Piece:
    choice = dig(record, "choices", 0)
    is_whole = dig(choice, "delta") is None and dig(choice, "message") is not None
    message = dig(choice, "message" if is_whole else "delta")
    reason = text_at(choice, "finish_reason")
    if reason in _FAILED:
        raise Fault(f"the server aborted the reply ({text_at(choice, 'error', 'message') or reason})")
    return Piece(
        text_at(message, "content") or "".join(text_at(part, "text") for part in list_at(message, "content")),
        text_at(message, "reasoning_content") or text_at(message, "reasoning"),
        _UNFINISHED.get(reason, "stop") if reason or is_whole else None,
        count_at(record, "usage", "prompt_tokens"),
        count_at(record, "usage", "completion_tokens"),
        tokens=tuple(map(_token, list_at(choice, "logprobs", "content"))),
    )


def _token(entry: Any) -> Token:
    others = [(text_at(other, "token"), dig(other, "logprob")) for other in list_at(entry, "top_logprobs")]
    known = tuple((text, round(odds, 2)) for text, odds in others if isinstance(odds, int | float))
    return Token(text_at(entry, "token"), known)
