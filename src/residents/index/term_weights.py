"""How much each term of a text counts. The title says the most, and pasted code and output the least."""

import re

from residents.index.terms import paired_terms, term_counts, whole_terms

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)  # the instructions of an issue's template
_CODE = re.compile(
    r"(?s:```.*?(?:```|\Z))"
    r'|^(?:  |\t|>>>|\.\.\. |In \[|Out\[|class |def |from \S+ import|import |Traceback|File "|[^\s=]++ ?=).*',
    re.MULTILINE,
)
_TITLE = 1.5
_ANYWHERE = 0.3
_WHOLE = 0.4  # its parts have been counted already
_PAIRED = 1.0
_PAIRED_CHARACTERS = 1_500


def title_terms(text: str) -> dict[str, float]:
    title = text.lstrip().partition("\n")[0]
    wholes = whole_terms(title)
    return {term: _WHOLE if term in wholes else 1 for term in term_counts(title)}


def weighted_terms(text: str) -> dict[str, float]:
    """Those of the title first, then of the prose, then of what is pasted."""
    body = _HIDDEN.sub("", text.lstrip().partition("\n")[2])
    title, wholes = title_terms(text), whole_terms(text)
    prose, pasted = term_counts(_CODE.sub(" ", body)), term_counts(" ".join(_CODE.findall(body)))
    weights = {
        term: (_ANYWHERE + _TITLE * (term in title) + _saturated(prose[term], 3) + _saturated(pasted[term], 2))
        * (_WHOLE if term in wholes else 1)
        for term in [*title, *prose, *pasted]
    }
    return weights | {term: _PAIRED for term in paired_terms(text[:_PAIRED_CHARACTERS]) if term not in weights}


def _saturated(count: int, ceiling: float) -> float:
    """1 for one occurrence, and towards the ceiling for more."""
    return ceiling * count / (count + ceiling - 1)
