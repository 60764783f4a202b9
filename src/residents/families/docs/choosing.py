"""The one passage that a small model is shown. It answers whatever it is given, so it is given nothing far-fetched."""

import math
import re
from functools import partial

from residents.domain.errors import SetupError
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.docs.citations import best_stretch
from residents.families.docs.pages import Passage
from residents.families.docs.store import PageStore
from residents.models.embedded.background import in_background

_CANDIDATES = 12
_CHARACTERS = 600
_LEAST_COVERAGE, _LEAST_RELEVANCE = 0.3, -5
_MARKUP = re.compile(r"[`*]|:[\w:-]+:(?=`)|\.\. [\w:-]+::")


async def likeliest_passage(question: str, store: PageStore, context: RunContext) -> tuple[Passage, str] | None:
    """With its plain text. Only one who runs the embedded model has a reranker downloaded beside it."""
    hits, weights = store.search(question, _CANDIDATES), store.weights(question)
    stretches = (
        f"{' > '.join(hit.passage.headings[-2:])}. {best_stretch(hit.passage, weights, _CHARACTERS)[1]}" for hit in hits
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
