"""Each provider's SDK against a loopback server that speaks its wire format."""

import json
import struct
import sys
import zlib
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


@pytest.mark.parametrize("model", ["google:gemini-pro-latest", "openrouter:qwen/qwen3-coder"])
async def test_a_hosted_model_that_no_table_knows_is_given_a_large_window(hosted, model):
    _, gateway = hosted(replace(OPENAI, model=model), "unused")

    assert (await gateway.info("resident")).window >= 128_000


async def test_a_reasoning_model_gets_room_to_think_and_no_temperature(hosted):
    server, gateway = hosted(WIRES[-1], WIRES[-1].reply("ok"))

    await gateway.ask(request(max_tokens=2_048))

    settings = server.calls[0].body["generationConfig"]
    assert settings["maxOutputTokens"] >= 25_000 + 2_048
    assert "temperature" not in settings


async def test_anthropic_is_asked_to_cache_what_is_shared_and_cached_tokens_cost_less(hosted):
    start, delta, end = anthropic_events("ok", True)
    start[0] = start[0].replace('"input_tokens": 1000', '"input_tokens": 1000, "cache_read_input_tokens": 100000')
    server, gateway = hosted(WIRES[3], Raw([*start, delta, *end]))

    reply = await gateway.ask(request("The task.\nThe rules.\nIts own file.", shared_lines=2))

    shared, own = server.calls[0].body["messages"][0]["content"]
    assert (shared["text"], "cache_control" in shared) == ("The task.\nThe rules.\n", True)
    assert own == {"type": "text", "text": "Its own file."}
    assert (reply.usage.input_tokens, reply.usage.cost) == (101_000, pytest.approx(0.0115))


@pytest.mark.parametrize(
    ("version", "path"),
    [("", "/openai/v1/chat/completions"), ("2025-04-01", "/openai/deployments/gpt-4o/chat/completions")],
)
async def test_azure_gets_its_own_header_and_its_filter_costs_only_that_reply(
    serve, connect, monkeypatch, version, path
):
    filtered = openai_error(400, "The prompt triggered the content management policy.", "content_filter")
    server = serve(filtered, WIRES[1].reply("Hello."))
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "the-key")
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    gateway = connect(None, "azure:gpt-4o")

    first, second = [await gateway.ask(request()) for _ in range(2)]

    assert (first.cut_off, second.text, second.usage.cost > 0) == (True, "Hello.", True)
    assert {(call.path.partition("?")[0], call.headers["api-key"]) for call in server.calls} == {(path, "the-key")}


def aws_event(kind, **fields):
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    body = json.dumps(fields).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


async def test_bedrock_requests_are_signed(serve, connect, monkeypatch):
    events = [
        aws_event("messageStart", role="assistant"),
        aws_event("contentBlockDelta", contentBlockIndex=0, delta={"text": "Hello."}),
        aws_event("messageStop", stopReason="end_turn"),
        aws_event("metadata", usage={"inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100}),
    ]
    server = serve(Status(500), Raw(events, "application/vnd.amazon.eventstream"))
    names = {
        "REGION": "eu-west-1",
        "ACCESS_KEY_ID": "ID",
        "SECRET_ACCESS_KEY": "made-up",
        "EC2_METADATA_DISABLED": "true",
    }
    for name, value in names.items():
        monkeypatch.setenv(f"AWS_{name}", value)

    reply = await connect(server.root, "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0").ask(request())

    assert (reply.text, reply.usage.cost > 0, len(server.calls)) == ("Hello.", True, 2)
    assert server.calls[1].headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=ID/")
    assert server.calls[1].role == "resident"


@pytest.mark.parametrize(
    ("model", "wire", "publisher"),
    [("gemini-3.8-flash", WIRES[4], "google"), ("claude-haiku-4-5", WIRES[3], "anthropic")],
)
async def test_vertex_serves_both_publishers(serve, connect, monkeypatch, model, wire, publisher):
    server = serve(wire.reply("Hello."))
    monkeypatch.setenv("RESIDENTS_API_KEY", "the-key")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")

    reply = await connect(server.url, f"vertex:{model}").ask(request())

    assert (reply.text, reply.usage.cost > 0) == ("Hello.", True)
    assert f"/publishers/{publisher}/models/{model}:stream" in server.calls[0].path
