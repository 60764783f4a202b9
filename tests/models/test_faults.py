import asyncio
import socket
import threading
from email.utils import formatdate
from time import time

import pytest

from residents.domain.errors import ModelError
from residents.episode.events import Working
from residents.models import backoff, reading
from residents.models.backoff import FIRST_PAUSE, Backoff
from residents.models.faults import Fault
from tests.models.asking import notes, request
from tests.support.server import Dropped, LengthStop, Raw, Status, chunk, event


@pytest.mark.parametrize(
    "fault",
    [
        Status(500),
        Status(503, headers={"Retry-After": "soon"}),
        Status(429, headers={"Retry-After": "0"}),
        Status(529),
        Status(500, "Context size has been exceeded."),
        Dropped(),
        Dropped(after="Half a rep"),
        Raw([chunk("Half"), event({"error": {"message": "overloaded", "code": 503}})]),
        Raw([chunk("Half"), chunk(finish="error"), "data: [DONE]\n\n"]),
        Raw([chunk("Half"), 'data: {"choi']),
        Raw(['{"choices": [{"mess'], "application/json"),
        Raw([]),
    ],
    ids=repr,
)
async def test_a_passing_fault_is_retried_and_leaves_no_trace_in_the_reply(serve, connect, fault):
    server = serve(fault, fault, "Whole.")

    reply = await connect(server.url).ask(request())

    assert (reply.text, reply.cut_off, len(server.calls)) == ("Whole.", False, 3)


async def test_a_reply_that_broke_off_is_still_counted(serve, connect):
    reply = await connect(serve(Dropped(after="abc" * 10), "four").url).ask(request())

    assert (reply.usage.calls, reply.usage.output_tokens) == (2, 11)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Status(401), "needs an API key.*--api-key-env"),
        (Status(402), "out of quota"),
        (Status(429, {"error": {"message": "No.", "code": "insufficient_quota"}}), "out of quota"),
        (Status(404, "The model `scripted` does not exist."), "was not found.*--model"),
        (Status(400, "scripted is not a valid model ID"), "was not found"),
        (Status(400, "No\x1b[2J\nreason"), r"refused the request: No \[2J reason"),
        (Status(429, headers={"Retry-After": "3600"}), "in 3,600 seconds"),
        (Status(429, headers={"Retry-After": formatdate(time() + 86_400, usegmt=True)}), r"in 8\d,\d+ seconds"),
        (Status(307, headers={"Location": "http://127.0.0.1:1/"}), "redirects to"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_lasting_fault_is_tried_once_and_explained(serve, connect, fault, words):
    server = serve(fault)

    with pytest.raises(ModelError, match=words):
        await connect(server.url).ask(request())
    assert len(server.calls) == 1


async def test_an_error_never_shows_the_key_or_a_password(serve, connect, monkeypatch):
    monkeypatch.setenv("ODD_NAME", "open-sesame")
    server = serve(Status(401, "Incorrect key: open-sesame"))

    with pytest.raises(ModelError, match="Check ODD_NAME") as raised:
        await connect(server.url.replace("//", "//me:sesame@"), api_key_env="ODD_NAME").ask(request())
    assert "sesame" not in str(raised.value)


async def test_callers_share_the_tries_on_a_server_that_drops_everything(serve, connect):
    server = serve(Dropped())
    gateway = connect(server.url, concurrency=1)

    errors = await asyncio.gather(*(gateway.ask(request()) for _ in range(20)), return_exceptions=True)

    assert all(isinstance(error, ModelError) and "did not answer" in str(error) for error in errors)
    assert len(server.calls) == 20 + 5
    server.script = lambda call: "Back."
    assert (await gateway.ask(request())).text == "Back."


async def test_a_server_that_is_not_there_is_named(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"

        with pytest.raises(ModelError, match=f"scripted at {address} did not answer.*--base-url"):
            await connect(f"http://{address}/v1").info("resident")


def test_pauses_double_and_add_up_to_seconds_for_a_broken_server(monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_PAUSE", FIRST_PAUSE)
    shared = Backoff()

    pauses = [shared.failed(Fault("gone"), float("inf"), 1) for _ in range(6)]

    assert pauses == [0.25, 0.5, 1, 2, 4, None]


async def test_retry_after_holds_back_every_caller(monkeypatch):
    now, shared = [100.0], Backoff()

    async def sleep(seconds):
        now[0] += seconds

    with monkeypatch.context() as patch:
        patch.setattr(backoff, "monotonic", lambda: now[0])
        patch.setattr(backoff, "sleep", sleep)
        shared.failed(Fault("slow down", 429, retry_after=17), 100, 1)

        assert await shared.wait() == 117


async def test_the_pause_that_a_server_asks_for_is_shown(serve, connect, events):
    await connect(serve(Status(429, "Slow down", {"Retry-After": "0.05"}), "ok").url).ask(request())

    assert Working("Trying scripted again in 0.05 s: Slow down (HTTP 429)") in events


async def test_a_stream_that_stalls_is_given_up(serve, connect, monkeypatch):
    monkeypatch.setattr(reading, "STALL_SECONDS", 0.05)
    release = threading.Event()

    def stalled():
        yield chunk("Half")
        release.wait()

    server = serve(lambda call: Raw(stalled()))
    with pytest.raises(ModelError, match="timed out"):
        await connect(server.url).ask(request())
    release.set()
    assert len(server.calls) == 2


@pytest.mark.parametrize("name", ["temperature", "stream_options", "stream", "seed", "max_tokens"])
async def test_a_refused_parameter_is_dropped_for_good_and_noted_once(serve, connect, events, name):
    hint = " Use 'max_completion_tokens' instead." * (name == "max_tokens")
    server = serve(lambda call: Status(400, f"Unsupported parameter: '{name}'.{hint}") if name in call.body else "ok")
    gateway = connect(server.url)

    replies = await asyncio.gather(*(gateway.ask(request(seed=1)) for _ in range(3)))
    calls = len(server.calls)
    await gateway.ask(request(seed=1))

    assert [reply.text for reply in replies] == ["ok"] * 3
    assert len(server.calls) == calls + 1
    assert server.calls[-1].body["max_completion_tokens" if hint else "max_tokens"] == 100
    assert notes(events, "warning") == [f"scripted refused `{name}`, so later requests leave it out."]


async def test_a_refused_system_message_moves_into_the_first_turn(serve, connect):
    server = serve(Status(400, "System role not supported"), "ok")

    await connect(server.url).ask(request())

    assert server.calls[-1].body["messages"] == [{"role": "user", "content": "Be brief.\n\nSay hello."}]


@pytest.mark.parametrize(
    "words",
    [
        "max_tokens is too large: 9000. This model supports at most 4096 completion tokens.",
        "max_tokens: 9000 > 4096, which is the maximum allowed number of output tokens for claude-3-haiku-20240307",
        "It has a maxOutputTokens value of 9000 but the supported range is from 1 (inclusive) to 4097 (exclusive).",
    ],
)
async def test_a_reply_limit_is_learned(serve, connect, words):
    server = serve(Status(400, words), "ok")

    await connect(server.url).ask(request(max_tokens=9000))

    assert [call.body["max_tokens"] for call in server.calls] == [9000, 4096]


@pytest.mark.parametrize("nothing", ["", " \n", "<think>Hm.</think>"])
async def test_an_empty_reply_is_asked_for_again_and_then_is_cut_off(serve, connect, nothing):
    lasting = serve(nothing)

    reply = await connect(lasting.url).ask(request())

    assert (reply.text, reply.cut_off, reply.usage.calls) == ("", True, 3)
    assert [call.body.get("seed") for call in lasting.calls] == [None, 1, 2]
    assert (await connect(serve(nothing, "ok").url).ask(request())).text == "ok"


@pytest.mark.parametrize("stopped", [LengthStop("def f("), Raw([chunk("def f("), chunk(finish="content_filter")])])
async def test_a_reply_that_was_stopped_is_cut_off(serve, connect, stopped):
    reply = await connect(serve(stopped).url).ask(request())

    assert (reply.text, reply.cut_off, reply.usage.calls) == ("def f(", True, 1)


@pytest.mark.parametrize(
    "spent", [LengthStop(), LengthStop("<think>Let me"), Raw([chunk(reasoning_content="Hm"), chunk("A", "length")])]
)
async def test_a_model_that_spent_its_tokens_thinking_gets_more_from_then_on(serve, connect, spent):
    server = serve(spent, "ok")
    gateway = connect(server.url)

    assert [(await gateway.ask(request())).text for _ in range(2)] == ["ok", "ok"]
    assert [call.body["max_tokens"] for call in server.calls] == [100, 25100, 25100]


async def test_a_model_that_only_ever_thinks_gets_one_more_try(serve, connect):
    reply = await connect(serve(LengthStop("<think>Let me")).url).ask(request())

    assert (reply.text, reply.cut_off, reply.usage.calls) == ("", True, 2)
