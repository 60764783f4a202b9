"""HTTP for residents: one origin, a deadline, and a limit on size."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2

from residents.domain.errors import SetupError
from residents.families.specialist import UnreachableError
from residents.models.backends.wire import client_for

MOST_BYTES = 20 << 20
_MOST_REDIRECTS = 5


class UnsentError(UnreachableError):
    """No connection was made, so the request had no effect."""


@dataclass(frozen=True)
class Fetched:
    url: str
    status: int
    headers: httpx2.Headers
    data: bytes
    is_cut: bool

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def text(self) -> str:
        charset = self.headers.get("content-type", "").partition("charset=")[2].strip('"; ')
        try:
            return self.data.decode(charset or "utf-8-sig", "replace")
        except LookupError:
            return self.data.decode(errors="replace")


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def origin_of(url: str) -> tuple[str, str, int | None]:
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        return "", "", None
    return parsed.scheme, parsed.host, parsed.port


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def checked_url(url: str) -> str:
    if not is_url(url) or not origin_of(url)[1]:
        raise SetupError(f"{url} is not a web address.", "Give one such as https://example.com/docs/.")
    return url


class Web:
    """Its headers, which may hold a key, go to no other origin than that of `home`."""

    def __init__(self, home: str, timeout: float, headers: dict[str, str] | None = None) -> None:
        self.client = client_for(checked_url(home).partition("?")[0], read_timeout=timeout)
        self.client.headers.update({"User-Agent": "residents", **(headers or {})})
        self._home, self._timeout = home, timeout

    def reaches(self, url: str) -> bool:
        return origin_of(url) == origin_of(self._home)

    async def fetch(
        self, url: str, method: str = "GET", allows: Callable[[str], bool] = lambda _: True, **options: Any
    ) -> Fetched:
        """Follows only redirects of GET and HEAD that stay in the origin and pass `allows`. Others are returned."""
        place = urlsplit(self._home).netloc.rpartition("@")[2]
        if not self.reaches(url):
            raise UnsentError(f"That address is not at {place}.")
        try:
            async with asyncio.timeout(self._timeout):
                return await self._followed(self.client.build_request(method, url, **options), allows)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL) as error:
            raise UnsentError(f"{place} cannot be reached: {error}.", "Check that it is up.") from error
        except (TimeoutError, httpx2.TimeoutException) as error:
            raise UnreachableError(f"{place} gave no answer in {self._timeout:g} s.", "Raise --timeout.") from error
        except httpx2.HTTPError as error:
            raise UnreachableError(f"The exchange with {place} broke off: {error}.") from error

    async def aclose(self) -> None:
        await self.client.aclose()

    async def _followed(self, request: httpx2.Request, allows: Callable[[str], bool]) -> Fetched:
        redirects = _MOST_REDIRECTS
        while True:
            response, data = await self.client.send(request, stream=True), bytearray()
            try:
                async for chunk in response.aiter_bytes():
                    data += chunk
                    if len(data) > MOST_BYTES:
                        break
            finally:
                await response.aclose()
            after = response.next_request if request.method in ("GET", "HEAD") else None
            if not after or not redirects or not self.reaches(str(after.url)) or not allows(str(after.url)):
                is_cut = len(data) > MOST_BYTES
                return Fetched(str(request.url), response.status_code, response.headers, bytes(data), is_cut)
            request, redirects = after, redirects - 1
