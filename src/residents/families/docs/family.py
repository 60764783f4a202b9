"""Adding documents to the library, and opening them for a run."""

from pathlib import Path
from urllib.parse import urlsplit

from residents.domain.addresses import DOCS
from residents.domain.wording import counted, first_line
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.docs.page_cache import PageCache
from residents.families.docs.resident import DocsResident
from residents.families.docs.store import PageStore
from residents.families.specialist import ConnectorContext, Specialist, Wanted
from residents.families.web import checked_url
from residents.library.entry import Card, Entry, NewEntry, checked_name, name_from
from residents.library.ranking import keywords_from
from residents.library.variables import keyless


async def examine(wanted: Wanted, connector_context: ConnectorContext) -> list[NewEntry]:
    at = title = wanted.source
    if wanted.kind == "folder":
        path = Path(at).expanduser().resolve()
        at, title = connector_context.stored_path(path, wanted), path.stem if path.is_file() else path.name
    elif wanted.kind == "site":
        title = urlsplit(checked_url(keyless(at, connector_context.secrets))).hostname or ""
    name = checked_name(wanted.name or name_from(title))
    card = Card(kind=wanted.kind, description="", source={"at": at, **({"key": wanted.key} if wanted.key else {})})
    cache = PageCache(f"{DOCS}:{name}", card, connector_context)
    try:
        store, _ = await cache.open(afresh=True)
        names, keywords = store.names(), connector_context.secrets.mask(keywords_from(store.headings() + store.names()))
        subject = title if wanted.kind == "package" else _title_of(store) or title
        description = f"Documentation: {subject}. On {', '.join(keywords.split()[:10])}."
    finally:
        await cache.aclose()
    card = card.model_copy(update={"description": connector_context.secrets.mask(description), "keywords": keywords})
    if wanted.kind == "site" and len(names) == 1:
        note = "Only one page was found, as only pages under that address are read. For more, add the folder above it."
        connector_context.log.record(Noted(note, "warning"))
    return [NewEntry(name, card, f"{store.edition} {counted(len(names), 'page')}".strip())]


def specialist(entry: Entry, connector_context: ConnectorContext, context: RunContext) -> Specialist:
    return DocsResident(entry.address, PageCache(entry.address, entry.card, connector_context), context)


def _title_of(store: PageStore) -> str:
    names = store.names()
    fronts = [name for start in ("index.", "readme") for name in names if name.lower().startswith(start)]
    page = store.page((fronts or names)[0])
    lines = (line.strip("#= ") for line in (page.text if page else "").split("\n") if not line.startswith(".."))
    return first_line(next((line for line in lines if any(map(str.isalpha, line))), ""), 60)
