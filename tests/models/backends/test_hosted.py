"""Each provider's SDK against a loopback server that speaks its wire format."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, repeat

import pytest

from residents.domain.chat import Request
from residents.domain.errors import BudgetSpentError, ModelError, SetupError
from residents.models.budget import Caps
from residents.models.choice import parse_choice
from residents.models.model import TooLongError
from residents.models.providers import HOSTED
from tests.models.asking import request
from tests.support.server import Dropped, Raw, Status, chunk, event

pytestmark = pytest.mark.filterwarnings("ignore:Sampling parameters")


def named(kind, **fields):
    return f"event: {kind}\n" + event({"type": kind, **fields})


def chat_events(text, whole):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    end = json.loads(chunk(finish="stop" if whole else "length").removeprefix("data: ")) | {"usage": usage}
    return [], chunk(text), [event(end), "data: [DONE]\n\n"]


def responses_events(text, whole):
    head = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-4o", "output": [], "status": "in_progress"}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    status = "completed" if whole else "incomplete"
    end = head | {
        "status": status,
        "usage": usage,
        "incomplete_details": None if whole else {"reason": "max_output_tokens"},
    }
    delta = named("response.output_text.delta", item_id="m", output_index=0, content_index=0, delta=text)
    return [named("response.created", response=head)], delta, [named(f"response.{status}", response=end)]


def anthropic_events(text, whole):
    usage = {"input_tokens": 1000, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": []}
    start = [
        named("message_start", message=message | {"usage": usage}),
        named("content_block_start", index=0, content_block={"type": "text", "text": ""}),
    ]
    end = [
        named("content_block_stop", index=0),
        named(
            "message_delta", delta={"stop_reason": "end_turn" if whole else "max_tokens"}, usage={"output_tokens": 100}
        ),
        named("message_stop"),
    ]
    return start, named("content_block_delta", index=0, delta={"type": "text_delta", "text": text}), end


def google_events(text, whole):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    end = {"candidates": [{"finishReason": "STOP" if whole else "MAX_TOKENS"}], "usageMetadata": usage}
    return [], event({"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]}), [event(end)]


def openai_error(status, message, code):
    return Status(status, {"error": {"message": message, "type": "invalid_request_error", "code": code}})


def anthropic_error(status, message, kind="invalid_request_error"):
    return Status(status, {"type": "error", "error": {"type": kind, "message": message}})


def google_error(status, message, name, *details):
    return Status(status, {"error": {"code": status, "message": message, "status": name, "details": details}})


def google_quota(limit):
    failure = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": limit}]}
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.01s"}
    return google_error(429, "You exceeded your current quota.", "RESOURCE_EXHAUSTED", failure, retry)


@dataclass(frozen=True)
class Wire:
    model: str
    path: str
    events: Callable
    busy: Status
    bad_key: Status
    quota: Status
    overflow: Status
    by_flag: bool = False  # reached by --base-url, where the others stand in for the provider's own address

    def reply(self, text, whole=True):
        start, delta, end = self.events(text, whole)
        return Raw([*start, delta, *end])


OPENAI = Wire(
    "openai:gpt-4o",
    "/v1/responses",
    responses_events,
    openai_error(429, "Rate limit reached for requests per min.", "rate_limit_exceeded"),
    openai_error(401, "Incorrect API key provided.", "invalid_api_key"),
    openai_error(429, "You exceeded your current quota.", "insufficient_quota"),
    openai_error(400, "Your input exceeds the context window of this model.", "context_length_exceeded"),
)
WIRES = [
    OPENAI,
    replace(OPENAI, path="/v1/chat/completions", events=chat_events, by_flag=True),
    Wire(
        "openrouter:openai/gpt-4o",
        "/v1/chat/completions",
        chat_events,
        Status(429, {"error": {"code": 429, "message": "Rate limited"}}),
        Status(401, {"error": {"code": 401, "message": "No auth credentials found"}}),
        Status(402, {"error": {"code": 402, "message": "Insufficient credits"}}),
        Status(400, {"error": {"code": 400, "message": "This endpoint's maximum context length is 4096 tokens."}}),
    ),
    Wire(
        "anthropic:claude-haiku-4-5",
        "/v1/messages",
        anthropic_events,
        anthropic_error(529, "Overloaded", "overloaded_error"),
        anthropic_error(401, "invalid x-api-key", "authentication_error"),
        anthropic_error(400, "Your credit balance is too low to access the Anthropic API."),
        anthropic_error(400, "prompt is too long: 9000 tokens > 4096 maximum"),
    ),
    Wire(
        "google:gemini-3.8-flash",
        "/v1beta/models/gemini-3.8-flash:streamGenerateContent",
        google_events,
        google_quota("GenerateRequestsPerMinutePerProjectPerModel"),
        google_error(400, "API key not valid. Please pass a valid API key.", "INVALID_ARGUMENT"),
        google_quota("GenerateRequestsPerDayPerProjectPerModel"),
        google_error(
            400, "The input token count (9000) exceeds the maximum number allowed (4096).", "INVALID_ARGUMENT"
        ),
    ),
]
each_wire = pytest.mark.parametrize("wire", WIRES, ids=["responses", "chat", "openrouter", "anthropic", "google"])


@pytest.fixture
def hosted(serve, connect, monkeypatch):
    def start(wire, *replies, **options):
        server, provider = serve(*replies), wire.model.partition(":")[0]
        monkeypatch.setenv(HOSTED[provider].key_variables[0], "the-key")
        monkeypatch.setitem(HOSTED, provider, replace(HOSTED[provider], url=server.url))
        for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            monkeypatch.setenv(name, f"{server.root}/ambient")
        return server, connect(server.url if wire.by_flag else None, wire.model, **options)

    return start


@pytest.mark.parametrize(("model", "reasons"), [("openai:o3", True), ("openai:gpt-4.1", False)])
async def test_a_model_that_thinks_by_default_is_known_to(serve, connect, model, reasons):
    assert (await connect(serve("unused").url, model).info("resident")).reasons is reasons


@each_wire
async def test_a_call_is_answered_attributed_and_priced(hosted, wire, capfd):
    server, gateway = hosted(wire, wire.reply("Hello."), caps=Caps(cost=1))

    reply = await gateway.ask(Request("resident", "Be brief.", ("One.", "", "Three."), 100, "é.py", prefill="Unsent"))

    (call,) = server.calls
    assert (reply.text, reply.cut_off, reply.prefilled) == ("Hello.", False, False)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (1000, 100)
    assert 0.0001 < reply.usage.cost < 0.01
    assert (call.path.partition("?")[0], call.role, call.address) == (wire.path, "resident", "é.py")
    assert any(value.endswith("the-key") for value in call.headers.values())
    assert [word in json.dumps(call.body) for word in ("Be brief.", "One.", "Three.", "Unsent")] == [1, 1, 1, 0]
    assert call.body.get("store") is (False if wire is OPENAI else None)
    assert (await gateway.info("resident")).window >= 128_000
    assert capfd.readouterr() == ("", "")


@each_wire
async def test_passing_faults_are_retried_by_us_alone(hosted, wire):
    start, delta, _ = wire.events("Half", True)
    failed = Raw([*start, delta, "event: error\n" + event(wire.busy.body)])
    server, gateway = hosted(wire, wire.busy, Dropped(), Raw([*start, delta]), failed, wire.reply("Whole."))

    assert (await gateway.ask(request())).text == "Whole."
    server.script = lambda call: Status(500)
    with pytest.raises(ModelError, match="did not answer"):
        await gateway.ask(request())
    assert len(server.calls) == 5 + 6


@each_wire
async def test_lasting_faults_are_tried_once(hosted, wire):
    server, gateway = hosted(wire, wire.bad_key, wire.quota, Status(404), wire.overflow)

    for words in ("refused the key", "out of quota", "was not found"):
        with pytest.raises(ModelError, match=words):
            await gateway.ask(request())
    with pytest.raises(TooLongError):
        await gateway.ask(request("x" * 30_000))
    assert len(server.calls) == 4
    assert await gateway.room("resident", 100) < 30_000


@each_wire
async def test_replies_that_are_stopped_empty_or_endless_are_cut_off(hosted, wire):
    start, delta, _ = wire.events("again and " * 50, True)
    endless = Raw(chain(start, repeat(delta)))
    _, gateway = hosted(wire, wire.reply("def f(", whole=False), endless, wire.reply(""))

    replies = [await gateway.ask(request()) for _ in range(3)]

    assert [(r.text[:6], r.cut_off, r.usage.calls) for r in replies] == [
        ("def f(", True, 1),
        ("again ", True, 1),
        ("", True, 3),
    ]


@pytest.mark.parametrize("wire", WIRES[:3], ids=["responses", "chat", "openrouter"])
async def test_a_refused_temperature_is_dropped(hosted, wire):
    refusal = Status(400, {"error": {"code": 400, "message": "`temperature` is not supported with this model."}})
    server, gateway = hosted(wire, refusal, wire.reply("ok"))

    await gateway.ask(request())

    assert ["temperature" in json.dumps(call.body) for call in server.calls] == [True, False]


async def test_a_prompt_that_google_blocks_is_cut_off(hosted):
    _, gateway = hosted(WIRES[-1], Raw([event({"promptFeedback": {"blockReason": "SAFETY"}})]))

    reply = await gateway.ask(request())

    assert (reply.text, reply.cut_off, reply.usage.calls) == ("", True, 1)


async def test_the_cost_cap_stops_calls_before_it_is_passed(hosted):
    server, gateway = hosted(OPENAI, OPENAI.reply("ok"), caps=Caps(cost=0.008))

    with pytest.raises(BudgetSpentError, match=r"\$0.0070 is spent. Raise --max-cost"):
        for _ in range(10):
            await gateway.ask(request())
    assert len(server.calls) == 2


async def test_one_role_without_a_price_stops_every_role_before_any_call(hosted, serve):
    unpriced = parse_choice("openai:no-such-model", serve("ok").url)
    server, gateway = hosted(OPENAI, OPENAI.reply("ok"), caps=Caps(cost=1), diagnosis=unpriced)

    with pytest.raises(SetupError, match="price of openai:no-such-model"):
        await gateway.ask(request())
    assert server.calls == []


async def test_google_without_its_extra_says_what_to_install(hosted, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.genai.types", None)

    with pytest.raises(SetupError, match=r"residents\[google\]"):
        await hosted(WIRES[-1], "unused")[1].info("resident")
