"""A site's pages: those under the address that the user named, and no others."""

import asyncio
import posixpath
import time
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote, urljoin, urlsplit
from urllib.robotparser import RobotFileParser

from residents.domain.errors import ResidentsError
from residents.families.docs.formats import pages_in
from residents.families.docs.pages import Page
from residents.families.specialist import UnreachableError
from residents.families.web import Web

MOST_PAGES = 500
_AT_ONCE = 4
_WEEK = 7 * 24 * 3_600
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
    "text/x-rst": ".rst",
    "application/pdf": ".pdf",
}
_NO_PAGES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".css", ".js", ".zip", ".gz", ".whl", ".mp4", ".epub")


class Site:
    edition = ""

    def __init__(self, url: str, web: Web) -> None:
        self._url, self._web = url, web
        path = urlsplit(url).path
        is_file = path.lower().endswith((".htm", *_SUFFIXES.values()))
        self._folder = (posixpath.dirname(path) if is_file else path).rstrip("/") + "/"
        self._robots: RobotFileParser | None = None

    def signature(self) -> str:
        return f"{self._url} in week {int(time.time() // _WEEK)}"

    async def pages(self, skip: Callable[[str], None]) -> list[Page]:
        async def read(url: str) -> list[Page]:
            try:
                return await self._read(url)
            except ResidentsError as error:
                skip(error.cause)
                return []

        try:
            pages = await self._read(self._url)
        except ResidentsError as error:
            raise UnreachableError(error.cause, error.remedy or "Check the address.") from error
        seen, done = {self._url, *(page.name for page in pages)}, 0
        while done < len(pages):
            links = (self._target(link, pages[done].name) for link in pages[done].links)
            fresh = [url for url in dict.fromkeys(links) if url and url not in seen][: max(MOST_PAGES - len(seen), 0)]
            seen.update(fresh)
            for at in range(0, len(fresh), _AT_ONCE):
                pages += [
                    page for found in await asyncio.gather(*map(read, fresh[at : at + _AT_ONCE])) for page in found
                ]
            done += 1
        return list({page.text: page for page in reversed(pages)}.values())[::-1]  # such as `/` and `/index.html`

    async def beyond(self, link: str, origin: str) -> list[Page]:
        return await self._read(url) if (url := self._target(link, origin)) else []

    def _target(self, link: str, origin: str) -> str:
        """Without a query: a link with one may well be an action, and could carry data out."""
        try:
            url = urljoin(origin or self._url, link).partition("#")[0].partition("?")[0]
        except ValueError:
            return ""
        return url if self._holds(url) and not url.lower().endswith(_NO_PAGES) else ""

    def _holds(self, url: str) -> bool:
        path = posixpath.normpath(unquote(urlsplit(url).path) or "/")
        return self._web.reaches(url) and f"{path.rstrip('/')}/".startswith(unquote(self._folder))

    async def _read(self, url: str) -> list[Page]:
        if not (await self._rules()).can_fetch("residents", url):
            raise ResidentsError(f"The site's robots.txt forbids reading {url}.", "Download it, and add the folder.")
        fetched = await self._web.fetch(url, allows=self._holds)
        if target := fetched.headers.get("location"):
            raise ResidentsError(f"{url} leads out of the site, to {target}.", "Name that address, if you mean it.")
        if fetched.status != 200 or fetched.is_cut:
            remedy = "Name its key with --api-key-env." * (fetched.status in (401, 403))
            raise ResidentsError(f"{url} {'is too large' if fetched.is_cut else f'answers {fetched.status}'}.", remedy)
        if not (suffix := _SUFFIXES.get(fetched.media_type)):
            raise ResidentsError(f"{url} is no document, but {fetched.media_type or 'of no known type'}.")
        data = fetched.text.encode() if "charset=" in fetched.headers["content-type"] else fetched.data
        return [replace(page, has_lines=False) for page in pages_in(fetched.url, data, suffix)]

    async def _rules(self) -> RobotFileParser:
        if not self._robots:
            fetched = await self._web.fetch(urljoin(self._url, "/robots.txt"))
            self._robots = RobotFileParser()
            self._robots.parse(fetched.text.splitlines() if fetched.status == 200 else [])
        return self._robots
