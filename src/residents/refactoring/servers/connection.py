"""JSON-RPC with a language server: requests, the server's own requests, and whether it is busy."""

import json
import re
import signal
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from textwrap import shorten
from typing import Any

from residents.sandbox.service import Service

_TICK = 0.05
_LENGTH = re.compile(rb"(?im)^content-length: *(\d+)\r?$")
_LONGEST_HEADER = 1000
_TRY_AGAIN = (-32800, -32801, -32802)  # cancelled, or the files changed meanwhile


class LanguageServerError(Exception):
    """The server is of no more use. The text follows its name in a sentence."""


class RequestRefusedError(Exception):
    """The server answered one request with an error."""


class Connection:
    def __init__(self, service: Service, *, is_loading: bool) -> None:
        self._service = service
        self._is_loading = is_loading
        self._jobs: set[int | str] = set()  # progress tokens
        self._received = bytearray()
        self._answers: dict[int, dict[str, Any]] = {}
        self._last_id = 0
        self._seconds = self._deadline = 0.0
        self._is_interrupted = False

    @contextmanager
    def within(self, seconds: float) -> Generator[None]:
        """All waiting happens in here. It blocks the event loop, which cannot act on Ctrl-C until the wait is over."""
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        with ExitStack() as stack:
            is_main = threading.current_thread() is threading.main_thread()
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ():
                if callable(handler := signal.getsignal(number)):
                    stack.callback(signal.signal, number, signal.signal(number, self._noting(handler)))
            yield

    def _noting(self, handler: Callable[..., Any]) -> Callable[..., None]:
        def note(*arguments: Any) -> None:
            self._is_interrupted = True
            handler(*arguments)

        return note

    def notify(self, method: str, params: Any) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: Any) -> Any:
        while True:
            self._last_id += 1
            self._send({"id": self._last_id, "method": method, "params": params})
            while self._last_id not in self._answers:
                self._listen()
            answer = self._answers.pop(self._last_id)
            if not (error := answer.get("error")):
                return answer.get("result")
            if error["code"] not in _TRY_AGAIN:
                raise RequestRefusedError(shorten(error["message"], 400))
            self.wait(_TICK)

    def wait(self, seconds: float = 0) -> None:
        """Waits that long, and then until the server has no work in progress."""
        end = time.monotonic() + seconds
        while self._jobs or self._is_loading or time.monotonic() < end:
            self._listen()

    def _send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._service.send(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _listen(self) -> None:
        if self._is_interrupted:
            raise LanguageServerError("was interrupted")
        if time.monotonic() > self._deadline:
            raise LanguageServerError(f"was not ready within {self._seconds:g} seconds")
        try:
            self._received += self._service.receive(_TICK)
        except EOFError as error:
            last_words = shorten(str(error).rpartition("\n")[2], 300)
            raise LanguageServerError(f"ended ({last_words})" if last_words else "ended") from error
        while (message := self._next_message()) is not None:
            if "method" not in message:
                self._answers[message["id"]] = message
                continue
            result = self._handle(message["method"], message.get("params"))
            if "id" in message:
                self._send({"id": message["id"], "result": result})

    def _next_message(self) -> dict[str, Any] | None:
        header, gap, _ = self._received[:_LONGEST_HEADER].partition(b"\r\n\r\n")
        if not gap and len(header) < _LONGEST_HEADER:
            return None
        if not gap or not (length := _LENGTH.search(header)):
            raise ValueError("a message has no length")
        start = len(header) + len(gap)
        if len(self._received) < (end := start + int(length[1])):
            return None
        message = json.loads(self._received[start:end])
        del self._received[:end]
        return message

    def _handle(self, method: str, params: Any) -> Any:
        match method:
            case "window/workDoneProgress/create":
                self._jobs.add(params["token"])
            case "$/progress" if params["value"].get("kind") == "begin":
                self._jobs.add(params["token"])
            case "$/progress" if params["value"].get("kind") == "end":
                self._jobs.discard(params["token"])
            case "experimental/serverStatus":  # rust-analyzer
                self._is_loading = not params["quiescent"]
            case "language/status" if params["type"] == "ServiceReady":  # jdtls
                self._is_loading = False
            case "workspace/configuration":
                return [None] * len(params["items"])
            case "workspace/applyEdit":
                return {"applied": False}
            case _:
                pass
        return None
