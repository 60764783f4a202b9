"""The real llama.cpp, with the smallest model."""

import asyncio
import random
import sys
from types import SimpleNamespace

import httpx2
import psutil
import pytest

from residents.domain.errors import SetupError
from residents.models.embedded import engine
from residents.models.embedded.header import Shape, read_shape
from residents.models.embedded.weights import obtain
from residents.models.model import ModelInfo, TooLongError
from tests.models.asking import SMALL_MODEL, request


@pytest.fixture(scope="module")
def small_model():
    return obtain(SMALL_MODEL, lambda event: None)[1]


def listening():
    return {each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN}


@pytest.mark.full
async def test_the_embedded_model_writes_chooses_stops_and_closes(small_model, connect, capfd, monkeypatch):
    monkeypatch.setattr(engine, "usable_cores", lambda: 1)  # other tests are running beside this one
    before = listening()
    gateway = connect(None, f"local:{SMALL_MODEL}", context_window=1024)
    assert await gateway.info("resident") == ModelInfo(SMALL_MODEL, 1024, 1, 134_515_008, True, True)

    written = await gateway.ask(request("Write add(a, b).", prefill="```python\ndef add(", stop=("\n\n", "\n`")))
    assert written.text.startswith("```python\ndef add(a, b):")
    assert (written.prefilled, written.cut_off, written.usage.cost) == (True, False, 0)
    assert (await gateway.ask(request("Count to 100.", max_tokens=3))).cut_off
    with pytest.raises(TooLongError):
        await gateway.ask(request("1" * 2_000))

    abandoned = asyncio.create_task(gateway.ask(request("Count to 1000.", max_tokens=500)))
    await asyncio.sleep(0.1)
    abandoned.cancel()
    choices = ('a "é".py', "b\\c.py")
    assert (await gateway.ask(request("Which?", choices=choices))).text in choices
    weighed = await gateway.ask(request("Count.", prefill="1, 2, 3,", choices=("1, 2, 3, 9",), alternatives=3))
    assert (weighed.tokens[1].text, weighed.tokens[1].alternatives[0][0]) == ("9", "4")

    ((host, port),) = listening() - before
    stranger = httpx2.post(f"http://{host}:{port}/v1/chat/completions", json={}, trust_env=False)
    assert (host, stranger.status_code) == ("127.0.0.1", 401)
    await gateway.aclose()
    assert listening() == before
    assert capfd.readouterr() == ("", "")


async def test_a_llama_cpp_that_cannot_be_imported_is_one_clear_error(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)

    with pytest.raises(SetupError, match=r"llama\.cpp cannot run here.*libgomp1"):
        await connect(None, f"local:{SMALL_MODEL}").info("resident")


@pytest.mark.full
def test_the_shape_is_read_from_the_file(small_model):
    assert read_shape(small_model) == Shape(8_192, cache_bytes_a_token=30 * 3 * 64 * 2 * 2)


@pytest.mark.parametrize(
    ("shape", "wanted", "window"),
    [
        (Shape(8_192, 196_608), None, 4_096),
        (Shape(262_144, 147_456), None, 8_192),
        (Shape(262_144, 32_768), None, 32_768),
        (Shape(2_048, 1_000), None, 2_048),
        (Shape(8_192, 196_608), 100_000, 8_192),
    ],
)
def test_the_window_is_what_memory_and_training_allow(shape, wanted, window):
    assert shape.window(wanted) == window


@pytest.mark.full
@pytest.mark.parametrize(
    "damage",
    [
        lambda head: b"",
        lambda head: b"version https://git-lfs.github.com/spec/v1\n",
        lambda head: head[:24] + random.Random(0).randbytes(9_000),
        lambda head: head[:100_000],
        lambda head: head,
    ],
    ids=["empty", "pointer", "noise", "cut in the header", "cut in the weights"],
)
async def test_a_damaged_file_is_one_clear_error(small_model, connect, tmp_path, capfd, damage):
    with small_model.open("rb") as file:
        (tmp_path / "bad.gguf").write_bytes(damage(file.read(5_000_000)))

    with pytest.raises(SetupError, match=r"bad\.gguf.*damaged.*download it again"):
        await connect(None, f"local:{tmp_path / 'bad.gguf'}").info("resident")
    assert capfd.readouterr() == ("", "")


@pytest.mark.full
async def test_a_folder_with_one_model_in_it_is_that_model(small_model, connect, tmp_path):
    (tmp_path / "my modèl").mkdir()
    (tmp_path / "my modèl/m.gguf").symlink_to(small_model)

    info = await connect(None, f"local:{tmp_path / 'my modèl'}", context_window=512).info("resident")

    assert (info.name, info.window) == ("my modèl", 512)


@pytest.mark.parametrize(("now", "lately", "threads"), [(0, 0, 8), (40, 3.1, 5), (100, 0.1, 8), (100, 20, 4)])
def test_threads_leave_busy_cores_alone(monkeypatch, now, lately, threads):
    monkeypatch.setattr(engine, "usable_cores", lambda: 8)
    monkeypatch.setattr(engine.os, "cpu_count", lambda: 8)
    monkeypatch.setattr(psutil, "cpu_times_percent", lambda _: SimpleNamespace(user=now, system=0))
    monkeypatch.setattr(psutil, "getloadavg", lambda: (lately, 0, 0))
    assert engine.free_cores() == threads
