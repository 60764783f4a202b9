"""The state of one question: searching the pages, following links, and checking what is cited."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from residents.domain.errors import ResidentsError
from residents.domain.wording import clip, listed
from residents.families.docs.citations import Quotation, best_stretch, figures_in, quoted_from
from residents.families.docs.collection import Collection
from residents.families.docs.formats import SUFFIXES
from residents.families.docs.pages import Page, Passage, passages_of
from residents.families.docs.store import PageStore, share_in
from residents.families.prompting import fenced

_MOST_HITS = 6
_MOST_LINKS = 12
_QUOTED_CHARACTERS = 400
_SUPPORTED = 0.6  # the share of an uncited answer's words that one passage must hold


@dataclass
class Research:
    store: PageStore
    collection: Collection
    question: str
    shown: list[Passage] = field(default_factory=list[Passage])
    _fetched: dict[str, Page] = field(default_factory=dict[str, Page])

    def search(self, words: str, room: int) -> str:
        return self._show((hit.passage for hit in self.store.search(words, _MOST_HITS)), room)

    async def read(self, link: str, section: str, room: int) -> str:
        try:
            page = self.page(link) or await self._fetch(link)
        except ResidentsError as error:
            return error.cause
        if not page:
            return f"{link} is not one of your pages."
        weights, passages = self.store.weights(section or self.question), list(passages_of(page))
        ranked = sorted(
            passages, key=lambda passage: -share_in(" ".join(passage.headings) + passage.text * (not section), weights)
        )
        sections = listed(dict.fromkeys(passage.headings[-1] for passage in passages if passage.headings), 40)
        links = [link for link in page.links if not link.startswith("#")]
        links = sorted(links, key=lambda link: -share_in(link, weights))
        lists = {"sections": sections, "links": listed(links, _MOST_LINKS)}
        around = "".join(f"\nIts {title}: {items}" for title, items in lists.items() if items)
        return self._show(ranked, room * 3 // 4, in_order=True) + clip(around, room // 4)

    def page(self, link: str) -> Page | None:
        """By its name, or by a link as one of the pages shown has it."""
        link = re.sub(r":\d+$", "", link.strip())
        for name in self._readings_of(link):
            if page := self._fetched.get(name) or self.store.page(name):
                return page
        return None

    def cited(self, link: str, quote: str) -> Quotation | None:
        """If the quote is not on the page that the model named, the other pages that it was shown are tried."""
        pages = (self.page(name) for name in dict.fromkeys([link, *(passage.page for passage in self.shown)]))
        return next(filter(None, (quoted_from(page, quote, self.shown) for page in pages if page)), None)

    def support_for(self, answer: str) -> Quotation | None:
        """For an answer that cites nothing: the passage shown that it was taken from, if any."""
        named = [passage for passage in self.shown if passage.page in answer]
        for passage in named:
            answer = re.sub(rf"{re.escape(passage.page)}(?::\d+)?", "", answer)
        weights = self.store.weights(answer)
        shares = {
            passage: share_in(" ".join([*passage.headings, passage.text]), weights) for passage in named or self.shown
        }
        best = max(shares, key=lambda passage: round(shares[passage], 1), default=None)
        if not best or shares[best] < (_SUPPORTED / 2 if named else _SUPPORTED):
            return None
        known = " ".join([self.question, *best.headings, best.text]).casefold()
        if not all(re.search(rf"(?<![^\W_]){re.escape(figure)}(?!\d)", known) for figure in figures_in(answer)):
            return None
        return self.quotation(best, f"{self.question} {answer}")

    def quotation(self, passage: Passage, about: str) -> Quotation:
        line, words = best_stretch(passage, self.store.weights(about), _QUOTED_CHARACTERS)
        page = self.page(passage.page)
        return Quotation(words, page.place(line) if page else passage.page)

    async def _fetch(self, link: str) -> Page | None:
        """Only a link that a page really holds: an address that the model made up could carry data out."""
        holders = (self.page(name) for name in dict.fromkeys(passage.page for passage in reversed(self.shown)))
        origin = next((page.name for page in holders if page and link in page.links), None)
        pages = await self.collection.beyond(link, origin) if origin else []
        self._fetched |= {page.name: page for page in pages}
        return pages[0] if pages else None

    def _readings_of(self, link: str) -> Iterable[str]:
        yield link
        path = unquote(link.partition("#")[0])
        folders = dict.fromkeys(["", *(posixpath.dirname(passage.page) for passage in reversed(self.shown))])
        for name in (posixpath.normpath(posixpath.join(folder, path)).lstrip("/") for folder in folders):
            name = re.sub(r"^(https?):/", r"\1://", name)
            yield from (name, f"{name}/", f"{name}#page=1")
            yield from (f"{name}{ending}{suffix}" for ending in ("", "/index") for suffix in SUFFIXES)

    def _show(self, passages: Iterable[Passage], room: int, *, in_order: bool = False) -> str:
        taken: dict[Passage, str] = {}
        for passage in passages:
            heading = f"## {passage.page}: {' > '.join(passage.headings[-2:])}"
            text = f"{heading}\n{fenced(clip(passage.text.strip(), min(room, 2_500)))}"
            if taken and len(text) > room:
                break
            taken[passage], room = text, room - len(text)
        self.shown += [passage for passage in taken if passage not in self.shown]
        order = sorted(taken, key=lambda passage: passage.line) if in_order else taken
        return "\n\n".join(taken[passage] for passage in order) or "No page holds those words."
