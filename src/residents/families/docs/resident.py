"""A docs resident's answer. Every source in it was found in the pages by the harness."""

import math
import re
from dataclasses import replace
from functools import partial

from residents.domain.chat import Reply, Request
from residents.domain.consultation import Answer, AnswerError, AnswerErrorKind
from residents.domain.errors import SetupError
from residents.domain.policy import Policy
from residents.domain.turn import NOTHING_HERE
from residents.domain.wording import clip, first_line
from residents.episode.events import Looked, Noted
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse, opening_for
from residents.families.docs.citations import Quotation, best_stretch
from residents.families.docs.page_cache import PageCache
from residents.families.docs.pages import Passage
from residents.families.docs.research import Research
from residents.families.docs.store import PageStore
from residents.families.prompting import render
from residents.families.specialist import Question
from residents.models.embedded.background import in_background

_PROMPTS = "residents.families.docs"
_CITE = re.compile(r"""<cite(?:\s+(?:page|path)\s*=\s*["']([^"']*)["'])?\s*>(.*?)</cite>""", re.DOTALL)
_LOOK = re.compile(r"<search>(.*?)</search>|<read\b([^<>]*)>", re.DOTALL)
_ATTRIBUTE = re.compile(r'(\w+)\s*=\s*"([^"]*)"')
_FOUND_NOTHING = re.compile(rf"{NOTHING_HERE}|(?:do|does)(?: not|n't) (?:say|mention|specify|state|cover|answer)\b")
_MOST_REPLY_TOKENS, _MOST_SMALL_TOKENS = 1_024, 60
_SHOWN_CHARACTERS = 7_000
_MOST_AT_ONCE = 3
_RERANKED_PASSAGES = 12
_PASSAGE_CHARACTERS = 600
_LEAST_COVERAGE, _LEAST_RELEVANCE = 0.3, -5
_MARKUP = re.compile(r"[`*]|:[\w:-]+:(?=`)|\.\. [\w:-]+::")


class DocsResident:
    def __init__(self, address: str, cache: PageCache, context: RunContext) -> None:
        self._address, self._cache, self._context = address, cache, context

    async def aclose(self) -> None:
        await self._cache.aclose()

    async def answer(self, question: Question) -> Answer:
        research = await self._cache.begin(question.text)
        policy = await self._context.policy_of("resident")
        if policy.small_questions:
            return await self._from_one_passage(question, research)
        return await self._by_looking(question, research, policy)

    async def _by_looking(self, question: Question, research: Research, policy: Policy) -> Answer:
        def prompt(room: int) -> str:
            found = research.search(question.text, min(room * 2 // 3, _SHOWN_CHARACTERS))
            return f"# Found so far\n{found}\n\n# Question\n{clip(question.in_full, room // 4)}"

        gateway, system = self._context.gateway, render(_PROMPTS, "system", instructions=question.instructions)
        opening = await opening_for(gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, self._address)
        errors: list[AnswerError] = []

        async def look(wanted: list[tuple[str, str]], room: int) -> str:
            share = min(room, _SHOWN_CHARACTERS) // len(wanted)
            return "\n\n".join([await self._look(research, words, attributes, share) for words, attributes in wanted])

        async def read(reply: Reply) -> Answer | FollowUp[Answer] | Retry[Answer]:
            if (wanted := _LOOK.findall(reply.text)[:_MOST_AT_ONCE]) and not _CITE.search(reply.text):
                return FollowUp(lambda room: look(wanted, room), self._nothing(errors))
            cited = {quote.strip(): research.cited(page, quote) for page, quote in _CITE.findall(reply.text)}
            words = _LOOK.sub("", _CITE.sub("", reply.text)).strip()
            if not cited and (_FOUND_NOTHING.search(words) or not words):
                return self._nothing(errors)
            quotations = list(filter(None, cited.values() if cited else [research.support_for(words)]))
            if quotations and all(cited.values()):
                return _answered(words, quotations, research, errors)
            errors.append(error := _citation_error([quote for quote, found in cited.items() if not found]))
            problem = f"The pages do not bear that answer out. {error.detail}"
            return Retry(
                f"{error.detail}\nSend your whole answer again, citing exact words, or {NOTHING_HERE}.",
                replace(_answered(words, quotations, research, errors), problem=problem),
            )

        return await converse(gateway, opening, read, follow_ups=policy.lookups, retries=policy.retries)

    async def _look(self, research: Research, words: str, attributes: str, room: int) -> str:
        given = dict(_ATTRIBUTE.findall(attributes))
        link, section = given.get("page") or given.get("path", ""), given.get("section", "")
        found = research.search(words, room) if words else await research.read(link, section, room)
        self._context.log.record(Looked(self._address, f"search {words}" if words else f"read {link} {section}", found))
        return found

    async def _from_one_passage(self, question: Question, research: Research) -> Answer:
        """The search finds the place. The model's words are kept only where that place bears them out."""
        if not (found := await _likeliest_passage(question.text, research.store, self._context)):
            return self._nothing([])
        passage, prompt = found[0], f"{found[1]}\n\nQuestion: {clip(question.text, 600)}"
        system = f"Answer in one sentence, from the text given.\n{question.instructions}".strip()
        reply = await self._context.gateway.ask(
            Request("resident", system, (prompt,), _MOST_SMALL_TOKENS, self._address)
        )
        words = _CITE.sub("", reply.text).strip()
        if _FOUND_NOTHING.search(words):
            return self._nothing([])
        words = re.sub(r"(?s)(?<=[.!?])\s[^.!?]*\Z", "", words) if reply.cut_off else words
        research.shown.append(passage)
        if support := research.support_for(words):
            return _answered(words, [support], research, [])
        return _answered("The nearest passage:", [research.quotation(passage, question.text)], research, [])

    def _nothing(self, errors: list[AnswerError]) -> Answer:
        return Answer(problem=f"{self._address} found nothing on this.", stumbles=tuple(errors))


async def _likeliest_passage(question: str, store: PageStore, context: RunContext) -> tuple[Passage, str] | None:
    """The one passage to show a small model, with its plain text.

    A small model answers from whatever it is shown, so a poor match gives None. The reranker is used only beside the
    embedded model, since it has to be downloaded.
    """
    hits, weights = store.search(question, _RERANKED_PASSAGES), store.weights(question)
    stretches = (
        f"{' > '.join(hit.passage.headings[-2:])}. {best_stretch(hit.passage, weights, _PASSAGE_CHARACTERS)[1]}"
        for hit in hits
    )
    texts = [_MARKUP.sub("", text).lstrip(". ") for text in stretches]
    if hits and context.gateway.label("resident").startswith("local:"):
        try:
            from residents.models.embedded.reranker import relevance

            scores = await in_background(partial(relevance, question, texts), context.log.record)
        except SetupError as error:
            context.log.record(Noted(f"{error.cause} Passages are ranked by their words alone.", "warning"))
        else:
            best = max(range(len(hits)), key=lambda at: scores[at] - math.log(1 + at))
            return (hits[best].passage, texts[best]) if max(scores) >= _LEAST_RELEVANCE else None
    return next(
        ((hit.passage, text) for hit, text in zip(hits[:2], texts, strict=False) if hit.coverage >= _LEAST_COVERAGE),
        None,
    )


def _citation_error(unfound: list[str]) -> AnswerError:
    if unfound:
        return AnswerError(AnswerErrorKind.FALSE_CITATION, f"No page has these words: {first_line(unfound[0])}")
    return AnswerError(AnswerErrorKind.NO_SOURCE, "The answer cites nothing.")


def _answered(words: str, quotations: list[Quotation], research: Research, errors: list[AnswerError]) -> Answer:
    sources = dict.fromkeys(f"{research.store.edition} {quotation.place}".strip() for quotation in quotations)
    return Answer("\n".join([words, *map(str, quotations)]).strip(), tuple(sources), stumbles=tuple(errors))
