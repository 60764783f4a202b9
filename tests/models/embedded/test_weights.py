"""Downloads, from a hub on loopback."""

import asyncio
import hashlib
import json
import shutil
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
from huggingface_hub import constants, hf_api

from residents.domain.errors import SetupError
from residents.episode.events import Working
from residents.models.embedded.background import in_background
from residents.models.embedded.weights import DEFAULT, EARLIER_DEFAULTS, obtain
from tests.models.asking import notes
from tests.support.projects import write


def tiny_model():
    weights = np.linspace(-1, 1, 64, dtype="<f4").tobytes()
    header = json.dumps({"model.embed_tokens.weight": {"dtype": "F32", "shape": [2, 32], "data_offsets": [0, 256]}})
    sizes = dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 1)
    sizes |= dict.fromkeys(["max_position_embeddings", "hidden_size", "intermediate_size"], 32)
    config = {"model_type": "llama", "rope_theta": 1.0, "rms_norm_eps": 0.1, "bos_token_id": 0, "eos_token_id": 1}
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "model": {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]},
        "added_tokens": [],
    }
    return {
        "config.json": json.dumps(config | sizes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b"{}",
        "model.safetensors": struct.pack("<Q", len(header)) + header.encode() + weights,
    }


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(f"{self.command} {self.path}")
        repo, _, name = self.path.partition("?")[0].removeprefix("/api/models").strip("/").partition("/resolve/main/")
        files = self.server.repos.get(repo, {})
        listing = json.dumps({"id": repo, "siblings": [{"rfilename": each} for each in files]}).encode()
        data = files.get(name, b"") if name else listing
        self.send_response(200 if files and data else 403)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        self.wfile.write(data * (self.command == "GET"))

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repos, server.asked = {}, []
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_and_then_needs_no_network(hub, events, capfd):
    hub.repos["o/r"] = {"m.gguf": b"x" * 2_000_000}

    name, path = obtain("o/r/m.gguf", events.append)
    hub.asked.clear()

    assert (name, path.stat().st_size) == ("o/r/m.gguf", 2_000_000)
    assert "o/r/m.gguf (2 MB)" in notes(events, "info")[0]
    assert events[-1] == Working("Downloading o/r", 2_000_000, 2_000_000, "bytes")
    assert (obtain(name, events.append), hub.asked) == ((name, path), [])
    assert capfd.readouterr() == ("", "")


def test_an_earlier_default_is_named_before_the_download_and_used_if_that_fails(hub, events):
    earlier = EARLIER_DEFAULTS[-1]
    hub.repos[earlier] = tiny_model()
    kept = obtain(earlier, lambda event: None)

    assert obtain("", events.append) == kept
    assert f"Using {earlier} instead" in notes(events, "warning")[0]

    hub.repos[DEFAULT] = tiny_model()
    events.clear()
    assert obtain("", events.append)[0] == DEFAULT
    assert f"--model local:{earlier}" in events[0].text

    events.clear()
    assert (obtain("", events.append)[0], events) == (DEFAULT, [])


def test_the_default_is_converted_once_though_two_ask_at_once(hub, events, tmp_path):
    hub.repos[DEFAULT] = tiny_model()

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: obtain("", events.append), range(2))
    shutil.rmtree(tmp_path / "hub")
    hub.asked.clear()

    assert first == second == obtain("", events.append)
    assert hub.asked == []
    (tensor,) = gguf.GGUFReader(first[1]).tensors
    assert np.allclose(gguf.dequantize(tensor.data, tensor.tensor_type).ravel(), np.linspace(-1, 1, 64), atol=0.01)


def test_a_repository_gives_its_usual_size_with_every_shard(hub, events):
    names = ["m-Q8_0.gguf", "mmproj-Q4_K_M.gguf", "q/m-Q4_K_M-00001-of-00002.gguf", "q/m-Q4_K_M-00002-of-00002.gguf"]
    hub.repos["o/r"] = {name: name.encode() for name in names}

    _, path = obtain("o/r", events.append)

    assert path.read_text() == names[2]
    assert sorted(each.read_text() for each in path.parent.iterdir()) == names[2:]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "did not serve o/r"),
        ({"README.md": b"x"}, "holds no .gguf"),
        ({"a.gguf": b"a", "b.gguf": b"b"}, "Name one: local:o/r/a.gguf"),
        (tiny_model() | {"config.json": b'{"model_type": "qwen3"}'}, "the only kinds converted here"),
    ],
    ids=["missing", "no model", "several", "another family"],
)
def test_a_repository_that_will_not_do_is_refused_before_its_weights_are_fetched(hub, events, files, words):
    hub.repos["o/r"] = files

    with pytest.raises(SetupError, match=words):
        obtain("o/r", events.append)
    assert not [line for line in hub.asked if line.startswith("GET") and line.endswith((".gguf", ".safetensors"))]


def test_without_a_network_the_default_is_one_clear_error(hub, events):
    hub.shutdown()
    hub.server_close()

    with pytest.raises(SetupError, match=r"Could not download HuggingFaceTB/.*Check the network"):
        obtain("", events.append)
    assert events == []


def test_a_full_disk_is_seen_before_the_download(hub, events, monkeypatch):
    hub.repos["o/r"] = {"m.gguf": b"x" * 3_000_000}
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1_000_000))

    with pytest.raises(SetupError, match=r"needs 3 MB .* and 1 MB is free"):
        obtain("o/r/m.gguf", events.append)


@pytest.mark.parametrize("weights", [b"", b"\xff" * 50, tiny_model()["model.safetensors"][:-9]], ids=len)
def test_damaged_weights_are_one_clear_error_and_leave_nothing(hub, events, tmp_path, weights):
    folder = write(tmp_path / "model", tiny_model() | {"model.safetensors": weights})

    with pytest.raises(SetupError, match="damaged or incomplete"):
        obtain(str(folder), events.append)
    assert [path for path in (tmp_path / "cache").rglob("*.*") if path.suffix != ".lock"] == []


async def test_cancelled_work_ends_at_its_next_event():
    started, ended = asyncio.Event(), threading.Event()

    def work(notify):
        try:
            while not ended.wait(0.001):
                notify(Working("busy"))
        finally:
            ended.set()

    task = asyncio.create_task(in_background(work, lambda event: started.set()))
    await started.wait()
    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert ended.wait(30)
