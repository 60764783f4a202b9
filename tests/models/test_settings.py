"""What the user's settings do to each request."""

import ssl
import subprocess

import pytest

from residents.app.settings import Settings
from residents.domain.errors import ModelError
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from residents.models.budget import Caps
from residents.models.gateway import Gateway
from tests.models.asking import notes, request
from tests.support.server import ScriptedServer, Status


@pytest.fixture
async def gateway_with(tmp_path, events):
    opened = []

    def gateway(url, model="scripted", **given):
        settings = Settings(model=model, base_url=url, **given)
        log, caps = EventLog(tmp_path / "run", Secrets(), [events.append]), Caps(tokens=settings.max_tokens)
        opened.append(Gateway(settings.model_choices(), caps, log, Secrets()))
        return opened[-1]

    yield gateway
    for gateway in opened:
        await gateway.aclose()


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({}, (0, 2_048, None)),
        ({"temperature": 0.7, "max_reply_tokens": 9_000}, (0.7, 9_000, None)),
        ({"max_reply_tokens": 500}, (0, 500, None)),
        ({"effort": "high"}, (None, 27_048, "high")),
        ({"model": "qwen3-32b"}, (None, 27_048, None)),
        ({"model": "qwen3-32b", "temperature": 0}, (0, 27_048, None)),
    ],
)
async def test_sampling(serve, gateway_with, given, sent):
    server = serve("ok")

    await gateway_with(server.url, **given).ask(request(max_tokens=2_048))

    assert tuple(map(server.calls[0].body.get, ("temperature", "max_tokens", "reasoning_effort"))) == sent


async def test_room_to_think_gives_way_to_a_cap(serve, gateway_with):
    server = serve("ok")

    await gateway_with(server.url, effort="low", max_tokens=10_000).ask(request(max_tokens=2_048))

    assert 7_000 < server.calls[0].body["max_tokens"] < 10_000


async def test_the_fallback_takes_over_for_the_rest_of_the_run(serve, gateway_with, events):
    server = serve(lambda call: "From the spare." if call.body["model"] == "spare" else Status(503))
    gateway = gateway_with(server.url, fallback_model="spare")

    assert (await gateway.ask(request())).text == "From the spare."
    server.calls.clear()
    await gateway.ask(request(role="diagnosis"))

    assert [call.body["model"] for call in server.calls] == ["spare"]
    assert ["goes on with spare" in note for note in notes(events, "warning")] == [True]


async def test_a_wrong_key_is_no_reason_to_fall_back(serve, gateway_with):
    with pytest.raises(ModelError, match="needs an API key"):
        await gateway_with(serve(Status(401)).url, fallback_model="spare").ask(request())


async def test_the_users_certificate_authority_holds_on_loopback(tmp_path, gateway_with, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ScriptedServer(lambda call: "Hello.")
    tls.load_cert_chain(certificate, key)
    server._server.socket = tls.wrap_socket(server._server.socket, server_side=True)
    url = server.url.replace("http", "https")

    with server:
        with pytest.raises(ModelError, match="SSL_CERT_FILE"):
            await gateway_with(url).ask(request())
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (await gateway_with(url).ask(request())).text == "Hello."
