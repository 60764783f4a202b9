import json
import shutil
import socket
import subprocess

import pytest

from residents.domain.errors import ModelError
from residents.domain.usage import Usage
from residents.models import backoff
from residents.models.embedded.weights import obtain
from residents.models.model import ModelInfo, TooLongError
from tests.models.asking import SMALL_MODEL, notes, request
from tests.support.server import Raw, Status, chunk

TEXT = "a\u2028b é"
WHOLE = {"choices": [{"message": {"content": TEXT}}]}
AIDS = {"prefill": "def f(", "stop": ("\n```",)}
LLAMA = {
    "/props": {"default_generation_settings": {"n_ctx": 8192}, "total_slots": 4},
    "/v1/models": {"data": [{"id": "file.gguf", "meta": {"n_params": 7_000_000_000}}]},
}
GRAMMAR = "root ::= [0-9]+"
VLLM = {"/v1/models": {"data": [{"id": "other"}, {"id": "Qwen-14B", "owned_by": "vllm", "max_model_len": 16_000}]}}
STUDIO = {"/api/v0/models": {"data": [{"id": "m", "max_context_length": 32_768, "loaded_context_length": 6_000}]}}


@pytest.mark.parametrize(
    "answer",
    [
        Raw([json.dumps(WHOLE)], "application/json"),
        Raw(["\ufeff", json.dumps(WHOLE, indent=2, ensure_ascii=False)], "text/plain"),
        Raw([json.dumps({"choices": [{"message": {"content": [{"text": TEXT}]}}], "usage": None})]),
        Raw([": ping\r\n\r\nevent: x\r\n", chunk(TEXT).replace("data: ", "data:"), "data: [DONE]"]),
        Raw([bytes([byte]) for byte in f"data: {json.dumps(WHOLE, ensure_ascii=False)}".encode()]),
        Raw([chunk(TEXT, "eos")], "application/json"),
        Raw([chunk(TEXT, "stop"), 'data: {"usa']),
    ],
    ids=["plain", "indented", "parts", "no finish reason", "byte by byte", "no DONE", "usage lost"],
)
async def test_simple_servers_are_understood_and_their_tokens_estimated(serve, connect, answer):
    reply = await connect(serve(answer).url).ask(request())

    assert (reply.text, reply.cut_off, reply.usage) == (TEXT, False, Usage(1, 55, 2, None))


async def test_characters_that_json_split_or_broke_come_out_as_valid_text(serve, connect):
    reply = await connect(serve(Raw([chunk("\ud83d"), chunk("\ude00 \ud83d", "stop")])).url).ask(request())

    assert reply.text == "\U0001f600 \ufffd"


async def test_a_web_page_is_no_reply(serve, connect):
    with pytest.raises(ModelError, match="not JSON"):
        await connect(serve(Raw(["<html>\n</html>"], "text/html")).url).ask(request())


async def test_only_a_key_that_was_named_is_sent_and_no_proxy_is_used(serve, connect, monkeypatch):
    server, elsewhere = serve("ok"), serve("wrong")
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, elsewhere.root)
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    monkeypatch.setenv("MINE", "named\n")

    await connect(server.url).ask(request())
    monkeypatch.setenv("RESIDENTS_API_KEY", "ours")
    await connect(server.url).ask(request())
    await connect(server.url, api_key_env="MINE").ask(request())

    assert [call.headers["Authorization"] for call in server.calls] == [None, "Bearer ours", "Bearer named"]
    assert elsewhere.calls == []


@pytest.mark.parametrize(
    ("pages", "options", "info"),
    [
        ({}, {}, ModelInfo("m", 32_768, 4)),
        ({}, {"context_window": 100_000, "concurrency": 9}, ModelInfo("m", 100_000, 9)),
        ({"/props": [1], "/v1/models": {"data": "no"}, "/api/version": 3}, {}, ModelInfo("m", 32_768, 4)),
        (LLAMA, {"context_window": 100_000}, ModelInfo("m", 8_192, 4, 7e9, True, True, pool=8_192)),
        (LLAMA, {"context_window": 2_000}, ModelInfo("m", 2_000, 4, 7e9, True, True, pool=8_192)),
        (VLLM, {}, ModelInfo("Qwen-14B", 16_000, 8, 14e9, True, True)),
        ({}, {}, ModelInfo("qwen3-next-thinking", 32_768, 4, reasons=True)),
        ({}, {}, ModelInfo("grok-non-reasoning", 32_768, 4)),
        (STUDIO, {}, ModelInfo("m", 6_000, 1, pool=6_000)),
        ({"/props": {"chat_template": "{{ '<think>' + thought }}"}}, {}, ModelInfo("m", 32_768, 4, reasons=True)),
        ({"/props": {"chat_template": "{{ '<think>\\n\\n</think>' }}"}}, {}, ModelInfo("m", 32_768, 4)),
    ],
)
async def test_a_server_is_asked_what_it_can_hold(serve, connect, pages, options, info):
    assert await connect(serve("ok", pages=pages).url, info.name, **options).info("resident") == info


async def test_a_missing_v1_is_added_and_a_query_is_kept(serve, connect):
    server = serve("ok", pages=VLLM)

    await connect(f"{server.root}?api-version=1").ask(request())

    assert server.calls[0].path == "/v1/chat/completions?api-version=1"


async def test_an_unknown_server_gets_no_aids(serve, connect):
    server = serve("whole reply")

    reply = await connect(server.url).ask(request(choices=("a",), **AIDS))

    assert (reply.text, reply.prefilled) == ("whole reply", False)
    assert set(server.calls[0].body) == {"model", "messages", "max_tokens", "temperature", "stream", "stream_options"}
    assert server.calls[0].body["messages"][-1]["role"] == "user"


@pytest.mark.parametrize("streamed", ["(x): pass", "x): pass", "def f(x): pass"], ids=["held", "not held", "echoed"])
async def test_a_prefill_begins_the_reply_once(serve, connect, streamed):
    server = serve(streamed, pages=LLAMA)

    reply = await connect(server.url).ask(request(**AIDS))

    assert (reply.text, reply.prefilled) == ("def f(x): pass", True)
    assert server.calls[0].body["messages"][-1] == {"role": "assistant", "content": "def f"}
    assert server.calls[0].body["grammar"].startswith('root ::= "(" ')
    assert server.calls[0].body["stop"] == ["\n```"]


async def test_vllm_gets_its_own_words_for_the_aids(serve, connect):
    server = serve("a", pages=VLLM)

    await connect(server.url, "Qwen-14B").ask(request(prefill="Pick ", choices=("Pick a", "Pick b")))

    body = server.calls[0].body
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)
    assert body["structured_outputs"] == {"choice": ["a", "b"]}


@pytest.mark.parametrize(
    ("pages", "sent"),
    [
        (LLAMA, {"grammar": GRAMMAR}),
        (VLLM, {"structured_outputs": {"grammar": GRAMMAR}, "guided_grammar": GRAMMAR}),
        ({}, {}),
    ],
    ids=["llama.cpp", "vllm", "unknown"],
)
async def test_a_grammar_goes_to_servers_that_take_one(serve, connect, pages, sent):
    server = serve("7", pages=pages)

    await connect(server.url, "Qwen-14B").ask(request(grammar=GRAMMAR))

    assert {name: value for name, value in server.calls[0].body.items() if GRAMMAR in str(value)} == sent


@pytest.mark.parametrize("refusal", ["Failed to parse grammar", "Assistant response prefill is not supported."])
async def test_a_grammar_is_given_up_if_it_or_its_prefill_is_refused(serve, connect, refusal):
    server = serve(Status(400, refusal), "7", pages=LLAMA)

    await connect(server.url).ask(request(prefill="n=", grammar=GRAMMAR))

    assert ["grammar" in call.body for call in server.calls] == [True, False]


async def test_a_refused_prefill_is_given_up(serve, connect, events):
    server = serve(Status(400, "Assistant response prefill is incompatible with enable_thinking."), "ok", pages=LLAMA)
    gateway = connect(server.url)

    reply = await gateway.ask(request(**AIDS))

    assert (reply.text, reply.prefilled, (await gateway.info("resident")).can_prefill) == ("ok", False, False)
    assert len(notes(events, "warning")) == 1


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH")
async def test_a_real_llama_server(connect, monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_PAUSE", 0.5)  # it takes a while to start
    _, path = obtain(SMALL_MODEL, lambda event: None)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"llama-server --offline --host 127.0.0.1 --port {port} -c 2048 -np 2 -t 1 -m".split()
    with subprocess.Popen([*command, path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            gateway = connect(f"http://127.0.0.1:{port}/v1", "small")
            assert await gateway.info("resident") == ModelInfo("small", 1024, 2, 134_515_008, True, True, pool=1024)

            written = await gateway.ask(
                request("Write add(a, b).", prefill="```python\ndef add(", stop=("\n\n", "\n`"))
            )
            chosen = await gateway.ask(request("Which?", choices=('a "é".py', "b\\c.py")))

            assert written.text.startswith("```python\ndef add(a, b):")
            assert chosen.text in ('a "é".py', "b\\c.py")
            with pytest.raises(TooLongError):
                await gateway.ask(request("1" * 2_000))
        finally:
            process.terminate()


async def test_a_llama_router_is_asked_about_the_model_by_name(serve, connect):
    pages = {"/props": {"role": "router"}, "/props?model=scripted": {"default_generation_settings": {"n_ctx": 4096}}}
    info = await connect(serve("unused", pages=pages).url).info("resident")
    assert (info.window, info.can_prefill, info.can_constrain) == (4096, True, True)
