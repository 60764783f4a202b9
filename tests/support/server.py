"""A Chat Completions server on loopback whose replies come from a function.

    with ScriptedServer(lambda call: "Hello." if call.role == "resident" else Status(500)) as server:
        ...  # --model scripted --base-url {server.url}

The script runs on the thread of each request, so it may block. An exception in it is raised again on leaving.
"""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

_CHUNK_CHARACTERS = 200


@dataclass(frozen=True)
class Call:
    path: str
    headers: Message  # names in any case
    body: dict

    @property
    def role(self):
        return self.headers.get("X-Residents-Role", "")

    @property
    def address(self):
        return unquote(self.headers.get("X-Residents-Address", ""))

    @property
    def prompt(self):
        contents = (message.get("content") or "" for message in self.body.get("messages", []))
        return "\n".join(c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents)


@dataclass(frozen=True)
class Status:
    """An HTTP error. A text body is wrapped as OpenAI wraps its messages."""

    code: int
    body: str | dict = "scripted fault"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Dropped:
    """The connection is closed: at once, or after this much of a streamed reply."""

    after: str = ""


@dataclass(frozen=True)
class LengthStop:
    """The reply reached its token limit."""

    text: str = ""


@dataclass(frozen=True)
class Raw:
    """Exactly these parts, each sent as it comes. They may never end."""

    parts: Iterable[str | bytes]
    content_type: str = "text/event-stream"


def event(record):
    return f"data: {json.dumps(record)}\n\n"


def chunk(text=None, finish=None, **delta):
    """One event of a streamed reply."""
    choice = {"index": 0, "delta": {"role": "assistant", "content": text, **delta}, "finish_reason": finish}
    return event({**_head("chat.completion.chunk"), "choices": [choice]})


def in_turn(*replies):
    """A script that gives these replies one after another, and then the last again."""
    left, lock = list(replies), threading.Lock()

    def script(call):
        with lock:
            return left.pop(0) if len(left) > 1 else left[0]

    return script


class ScriptedServer:
    """`pages` holds the JSON for a GET of each path; any other is 404. Token counts are a quarter of the characters."""

    def __init__(self, script, pages=None):
        self.script = script
        self.pages = pages or {}
        self.calls = []
        self.errors = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self.errors:
            raise self.errors[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # a client may hang up on a reply
            super().handle()

    def do_GET(self):
        pages = self.server.owner.pages
        page = pages.get(self.path) or pages.get(self.path.partition("?")[0], Status(404))
        self._send(page if isinstance(page, Status) else _json(page))

    def do_POST(self):
        owner = self.server.owner
        data = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(data) < length:
            return  # the client was stopped while it sent
        call = Call(self.path, self.headers, json.loads(data))
        owner.calls.append(call)
        try:
            reply = _rendered(owner.script(call), call)
        except Exception as error:
            owner.errors.append(error)
            reply = Status(400, "the script raised an exception")
        if reply:
            self._send(reply)

    def log_message(self, *_):
        pass

    def _send(self, reply):
        code, headers = 200, {}
        if isinstance(reply, Status):
            code, headers = reply.code, reply.headers
            reply = _json({"error": {"message": reply.body}} if isinstance(reply.body, str) else reply.body)
        self.send_response(code)
        for name, value in {"Content-Type": reply.content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        for part in reply.parts:
            self.wfile.write(part if isinstance(part, bytes) else part.encode())


def _rendered(reply, call):
    match reply:
        case Status() | Raw():
            return reply
        case Dropped(after):
            return Raw([chunk(after)]) if after and call.body.get("stream") else None
        case LengthStop(text):
            return _completion(call, text, "length")
        case str():
            return _completion(call, reply, "stop")
    raise TypeError(f"A script returns text or a fault, not {reply!r}.")


def _completion(call, text, finish):
    usage = {"prompt_tokens": len(call.prompt) // 4, "completion_tokens": len(text) // 4}
    usage["total_tokens"] = sum(usage.values())
    if not call.body.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
        return _json({**_head("chat.completion"), "choices": [choice], "usage": usage})
    chunks = [chunk(text[at : at + _CHUNK_CHARACTERS]) for at in range(0, len(text), _CHUNK_CHARACTERS)]
    counts = event({**_head("chat.completion.chunk"), "choices": [], "usage": usage})
    return Raw([*chunks, chunk(finish=finish), counts, "data: [DONE]\n\n"])


def _head(kind):
    return {"id": "scripted", "object": kind, "created": 1, "model": "scripted"}


def _json(value):
    return Raw([json.dumps(value)], "application/json")
