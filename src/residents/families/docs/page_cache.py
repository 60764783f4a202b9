"""One resource's pages, brought up to date when they are first needed."""

import asyncio
from pathlib import Path

from residents.domain.errors import SetupError
from residents.domain.wording import counted, listed
from residents.episode.events import Noted, Working
from residents.families.docs.collection import Collection, folder_of_documents
from residents.families.docs.package import installed_package
from residents.families.docs.research import Research
from residents.families.docs.site import Site
from residents.families.docs.store import PageStore, write_store
from residents.families.specialist import ConnectorContext, UnreachableError
from residents.families.web import Web, bearer
from residents.library.entry import Card
from residents.library.variables import expanded

_PAGE_SECONDS = 30


class PageCache:
    def __init__(self, address: str, card: Card, connector_context: ConnectorContext) -> None:
        self._address, self._card, self._connector_context = address, card, connector_context
        self._web: Web | None = None
        self._opened: tuple[PageStore, Collection] | None = None

    async def begin(self, question: str) -> Research:
        return Research(*(self._opened or await self.open()), question)

    async def open(self, *, afresh: bool = False) -> tuple[PageStore, Collection]:
        collection, path = self._collection(), self._connector_context.library.cache(self._address) / "pages.sqlite"
        store, signature = None if afresh else PageStore.at(path), collection.signature()
        if not store or store.signature != signature:
            try:
                await self._read(collection, path, signature)
            except UnreachableError as error:
                if not store or not self._web or store.signature.split()[0] != signature.split()[0]:
                    raise
                self._warn(f"{error.cause} {self._address} answers from its older copy.")
            else:
                if store:
                    store.close()
                store = PageStore(path)
        self._opened = store, collection
        return self._opened

    async def aclose(self) -> None:
        if self._opened:
            self._opened[0].close()
        if self._web:
            await self._web.aclose()

    async def _read(self, collection: Collection, path: Path, signature: str) -> None:
        self._connector_context.log.record(Working(f"reading {self._address}"))
        faults: list[str] = []
        pages = [page for page in await collection.pages(faults.append) if page.text.strip()]
        if faults:
            self._warn(f"{self._address} leaves out {counted(len(faults), 'document')}. {listed(faults, 3)}")
        if not pages:
            remedy = "It reads Markdown, reStructuredText, HTML, text and PDF."
            raise UnreachableError(f"{self._card.source['at']} holds no document that can be read.", remedy)
        await asyncio.to_thread(write_store, path, pages, signature, collection.edition)

    def _collection(self) -> Collection:
        connector_context, at, key = self._connector_context, str(self._card.source["at"]), self._card.source.get("key")
        if self._card.kind == "package":
            return installed_package(at, connector_context.root)
        if self._card.kind != "site":
            return folder_of_documents(connector_context.root / at)
        try:
            headers = bearer(expanded(str(key or ""), connector_context.secrets))
        except SetupError as error:
            raise UnreachableError(error.cause, error.remedy) from error
        self._web = Web(at, min(connector_context.timeout, _PAGE_SECONDS), headers)
        return Site(at, self._web)

    def _warn(self, text: str) -> None:
        self._connector_context.log.record(Noted(text, "warning"))
