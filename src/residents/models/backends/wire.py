"""HTTP and JSON helpers for model servers. They are lenient, since servers often depart from their documentation."""

import ipaddress
import json
import math
import ssl
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, cast
from urllib.parse import quote, urlsplit

import httpx2

from residents.domain.chat import Request
from residents.domain.errors import SetupError
from residents.models.faults import Fault, Kind

DONE = "[DONE]"
_CONNECT_SECONDS = 10
_MAX_RECORD_BYTES = 16_000_000
_MAX_ERROR_BYTES = 20_000
_EVENT_FIELDS = (b":", b"event:", b"id:", b"retry:")


def client_for(url: str, key: str = "", read_timeout: float | None = None) -> httpx2.AsyncClient:
    parts = urlsplit(url)
    try:
        return httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            params=parts.query,
            timeout=httpx2.Timeout(read_timeout, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_keepalive_connections=0 if parts.scheme == "http" else 20),
            trust_env=not _is_loopback(parts.hostname or ""),  # no proxy can reach this machine's own ports
            verify=parts.scheme == "http" or httpx2.create_ssl_context(),  # SSL_CERT_FILE holds for them too
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        remedy = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
        raise SetupError(f"The proxy or certificate settings cannot be used: {error}.", remedy) from error


def attribution(request: Request) -> dict[str, str]:
    address = {"X-Residents-Address": quote(request.address, errors="surrogateescape")} if request.address else {}
    return {"X-Residents-Role": request.role, **address}


def messages_of(request: Request) -> list[dict[str, str]]:
    turns = [*request.conversation, request.prefill] if request.prefill else request.conversation
    system = [{"role": "system", "content": request.system}] if request.system else []
    return system + [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]


def dig(value: Any, *path: str | int) -> Any:
    """What lies at that path in a server's JSON, or None."""
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def text_at(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def count_at(value: Any, *path: str | int) -> int:
    found = dig(value, *path)
    return int(found) if isinstance(found, int | float) and 0 < found < math.inf else 0


def list_at(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return cast("list[Any]", found) if isinstance(found, list) else []


async def post(client: httpx2.AsyncClient, url: str, body: Any, headers: Mapping[str, str]) -> AsyncGenerator[Any]:
    """Each JSON record of the answer, be it an event stream, a record a line, or one document. Raises `Fault`."""
    try:
        async with client.stream("POST", url, json=body, headers=headers) as response:
            if not response.is_success:
                raise await _refusal(response)
            async for record in _records(response):
                if dig(record, "error") or dig(record, "object") == "error":
                    raise fault_in(record, count_at(record, "error", "code") or count_at(record, "code"))
                yield record
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise transport_fault(error) from error


def transport_fault(error: BaseException) -> Fault:
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    said = next((str(cause) for cause in causes if str(cause)), "the connection was lost")
    if any(isinstance(cause, httpx2.TimeoutException) for cause in causes):
        return Fault("it timed out", kind=Kind.SILENT)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return Fault(said, kind=Kind.CERTIFICATE)
    if any(isinstance(cause, httpx2.InvalidURL) for cause in causes):
        return Fault(said, kind=Kind.REJECTED)
    return Fault(said, kind=Kind.BROKEN)


def fault_in(body: Any, status: int, retry_after: float | None = None, kind: Kind | None = None) -> Fault:
    whole = body if isinstance(body, str) else json.dumps(body, default=str)
    places = [("error", "message"), (0, "error", "message"), ("error",), ("message",), ("detail",)]
    said = next((text for path in places if (text := text_at(body, *path))), whole or "no reason given")
    return Fault(said, status if 300 <= status < 600 else 0, body=whole, retry_after=retry_after, kind=kind)


async def _refusal(response: httpx2.Response) -> Fault:
    if response.is_redirect:
        return Fault(f"it redirects to {response.headers.get('location')}", response.status_code)
    data = b""
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > _MAX_ERROR_BYTES:
            break
    body = data[:_MAX_ERROR_BYTES].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    is_page = isinstance(body, str) and body.lstrip().startswith("<")
    return fault_in(response.reason_phrase if is_page else body, response.status_code, _retry_after(response.headers))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else None
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


async def _records(response: httpx2.Response) -> AsyncGenerator[Any]:
    """The content type is not consulted: simple servers get it wrong."""
    document = bytearray()  # JSON that is spread over several lines
    async for line in _lines(response):
        if not document and (not line or line.startswith(_EVENT_FIELDS)):
            continue
        data = line.removeprefix(b"data:").strip()
        if data == DONE.encode():
            yield DONE
            return
        if not document and (record := _parsed(data)) is not None:
            yield record
        elif line.startswith(b"data:") and data:
            raise Fault("the reply holds invalid JSON")
        elif data:
            document += line
            _require_bounded(document)
    if document:
        if (record := _parsed(document)) is None:
            raise Fault("the reply is not JSON, or is incomplete")
        yield record


async def _lines(response: httpx2.Response) -> AsyncGenerator[bytes]:
    """Split as bytes: as text, a U+2028 inside a string would end a line too."""
    pending = bytearray()
    async for chunk in response.aiter_bytes():
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                yield bytes(line.strip())
        _require_bounded(pending)
    yield bytes(pending.strip())


def _require_bounded(data: bytearray) -> None:
    if len(data) > _MAX_RECORD_BYTES:
        raise Fault(f"it sent over {_MAX_RECORD_BYTES:,} bytes in one piece", kind=Kind.REJECTED)


def _parsed(data: bytes | bytearray) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
