import json

import pytest

from residents.domain.chat import Reply
from residents.domain.errors import ModelError
from residents.domain.usage import Usage
from residents.models.budget import Caps
from residents.models.model import ModelInfo, TooLongError
from tests.models.asking import request
from tests.support.server import Raw, Status, in_turn

SHOWN = {
    "template": "{{- range $i, $_ := .Messages }}{{- $last := eq (len (slice $.Messages $i)) 1 -}}{{ end }}",
    "capabilities": ["completion"],
    "model_info": {"general.architecture": "qwen2", "general.parameter_count": 7e9, "qwen2.context_length": 32_768},
}


def lines(*records):
    return Raw([json.dumps(record) + "\n" for record in records], "application/x-ndjson")


def said(*texts, reason="stop", taken=20):
    end = {"message": {"content": ""}, "done": True, "done_reason": reason, "prompt_eval_count": taken, "eval_count": 5}
    return lines(*({"message": {"content": text}, "done": False} for text in texts), end)


@pytest.fixture
def ollama(serve):
    def start(*replies, shown=SHOWN):
        chat = in_turn(*replies)
        routes = {"/api/show": lambda call: lines(shown), "/api/chat": chat}
        return serve(lambda call: routes[call.path](call), pages={"/api/version": {"version": "0.12.6"}})

    return start


async def test_the_native_api_is_spoken_with_one_window_and_costs_nothing(ollama, connect, monkeypatch):
    server = ollama(said("Hel", "lo."))
    monkeypatch.setenv("OLLAMA_HOST", server.root.removeprefix("http://"))
    gateway = connect(None, "ollama:qwen:7b", caps=Caps(cost=0.01))

    replies = [await gateway.ask(request(text, address="a.py")) for text in ("short", "long " * 2_000)]

    assert replies == [Reply("Hello.", Usage(1, 20, 5, 0.0))] * 2
    assert await gateway.info("resident") == ModelInfo("qwen:7b", 16_384, 1, 7e9, True, True)
    for call in server.calls[1:]:
        assert call.body["options"] == {"num_ctx": 16_384, "num_predict": 100, "temperature": 0, "seed": 0}
        assert (call.body["truncate"], call.body["shift"], call.address) == (False, False, "a.py")


async def test_a_base_url_that_turns_out_to_be_ollama_is_spoken_to_natively(ollama, connect):
    server = ollama(said("cut", reason="length"))

    reply = await connect(server.url, "qwen:7b", context_window=99_000).ask(request())

    assert (reply.text, reply.cut_off, server.calls[-1].body["options"]["num_ctx"]) == ("cut", True, 32_768)


async def test_a_models_own_window_is_kept_and_one_that_thinks_gets_no_aids(ollama, connect):
    shown = SHOWN | {"parameters": 'stop "x"\nnum_ctx        6000', "capabilities": ["thinking"]}

    assert await connect(ollama(said(), shown=shown).url).info("resident") == ModelInfo(
        "scripted", 6_000, 1, 7e9, reasons=True
    )


async def test_choices_are_held_by_a_schema(ollama, connect):
    server = ollama(said('"b', '.py"'))

    assert (await connect(server.url).ask(request(choices=("a.py", "b.py")))).text == "b.py"
    assert server.calls[-1].body["format"] == {"type": "string", "enum": ["a.py", "b.py"]}


@pytest.mark.parametrize("half", [lines({"message": {"content": "Ha"}}), lines({"error": "the runner stopped"})])
async def test_a_stream_that_fails_midway_is_retried(ollama, connect, half):
    assert (await connect(ollama(half, said("ok")).url).ask(request())).text == "ok"


@pytest.mark.parametrize(
    "answer", [said("guess", taken=16_384), Status(400, {"error": "the input length exceeds the context length"})]
)
async def test_a_prompt_that_was_cut_or_refused_is_too_long(ollama, connect, answer):
    with pytest.raises(TooLongError):
        await connect(ollama(answer).url).ask(request("1" * 30_000))


async def test_a_model_that_was_never_pulled_says_how(serve, connect):
    server = serve(Status(404, {"error": "model 'qwen:7b' not found"}))

    with pytest.raises(ModelError, match="ollama pull qwen:7b"):
        await connect(server.root, "ollama:qwen:7b").info("resident")


async def test_a_model_that_thinks_is_told_to_and_keeps_its_own_temperature(ollama, connect):
    server = ollama(said("ok"), shown=SHOWN | {"capabilities": ["thinking"]})

    await connect(server.root, "ollama:qwen3").ask(request())

    assert (server.calls[-1].body["think"], "temperature" in server.calls[-1].body["options"]) == (True, False)
