"""The replies that a real model gave when a guide was written, played back in order."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.support.server import Raw, ScriptedServer, Status

REPLIES = Path(__file__).parent / "replies"
DESCRIPTIONS = ("/props", "/v1/models")  # what a server says of itself


def caller(call):
    return f"{call.path} {call.role} {call.address}".strip()


@contextmanager
def played_back(name):
    path = REPLIES / f"{name}.json.gz"
    recorded = json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {"pages": {}, "replies": {}}

    def script(call):
        if left := recorded["replies"].get(caller(call)):
            content_type, text = left.pop(0)
            return Raw([text], content_type)
        return Status(400, f"{path.name} has no more replies for {caller(call)}. Record it again.")

    with ScriptedServer(script, recorded["pages"]) as server:
        yield server


@contextmanager
def recorded_from(url, name):
    """Passes every request on to the server at `url`, and keeps its replies."""
    replies = {}
    with httpx2.Client(base_url=url.removesuffix("/v1"), timeout=None, trust_env=False) as client:
        pages = {path: page.json() for path in DESCRIPTIONS if (page := client.get(path)).is_success}
        pages.get("/props", {}).pop("model_path", None)

        def script(call):
            headers = {name: value for name, value in call.headers.items() if name.lower().startswith("x-residents")}
            reply = client.post(call.path, json=call.body, headers=headers).raise_for_status()
            replies.setdefault(caller(call), []).append([reply.headers["Content-Type"], reply.text])
            return Raw([reply.text], reply.headers["Content-Type"])

        with ScriptedServer(script, pages) as server:
            yield server
    if replies:
        text = json.dumps({"pages": pages, "replies": replies}, indent=1)
        (REPLIES / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
