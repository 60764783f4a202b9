"""Text as search terms. Each term is a short hash, so the index holds no literal and a query holds no syntax."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from operator import mul

VERSION = 2  # part of the index's format: raise it whenever a text gives other terms

_WORD = re.compile(r"\w+")
_BOUNDARY = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_KEY_LIKE = re.compile(r"\d{6}|\w{100}|\d[A-Za-z]+\d+[A-Za-z]+\d+[A-Za-z]+\d")
_UNSPACED_SCRIPT = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_INFLECTION = re.compile(r"(?<=\w{3})(?:ies|ied|ings?|ed|es|(?<!s)s|e|y)$|(?<=[a-z]{4})e?\d$")
_DERIVATION = re.compile(r"(?<=\w{4})(?:(?<=iz)ation|(?<=[st])ion|er|or)$")
_DOUBLED = re.compile(r"(?<=\w\w([b-df-hj-np-tv-z]))\1$")
_COMMON = re.compile(
    "[a-z0-9]|an|and|are|as|at|be|but|by|can|do|does|for|from|has|have|if|in|is|it|its|not|of|on|or|should|so|that|the"
    "|this|to|was|we|when|which|will|with|would|you",
    re.IGNORECASE,
)
_QUERY_TERMS = 200
_BREAKS_TO_SPACES = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_MOST_REMEMBERED = 40_000
_WORTH_COUNTING = 60


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def keywords_of(text: str) -> list[str]:
    """The words worth searching for. Of a long text, the start says the most."""
    return [word for word in dict.fromkeys(words_of(text)) if not _COMMON.fullmatch(word)][:_QUERY_TERMS]


def parts_of(word: str) -> list[str]:
    """`parseHTTPHeader` and `parse_http_header` both give parse, http, header."""
    return [part.lower() for part in _BOUNDARY.split(word) if part]


def terms_of(word: str) -> list[str]:
    """One for each part, and then one for the whole, which `QuerySet`, `query_set` and `querysets` share."""
    return _terms(word).split()


def words_by_term(text: str) -> dict[str, str]:
    """The shortest word that gives each term."""
    return {term: word for word in sorted(dict.fromkeys(words_of(text)), key=len)[::-1] for term in terms_of(word)}


def whole_terms(text: str) -> set[str]:
    """The terms for whole names that have several parts."""
    return {terms[-1] for terms in map(terms_of, set(words_of(text))) if len(terms) > 1}


def paired_terms(text: str) -> list[str]:
    """The terms of the names that two neighbouring words would make: "content type" may be `ContentType`."""
    words = ["" if _COMMON.fullmatch(word) or not word.isalpha() else word for word in words_of(text)]
    return [term for pair in pairwise(words) if all(pair) for term in terms_of("_".join(pair))[-1:]]


def term_counts(text: str) -> Counter[str]:
    """How often each term of the words worth searching for occurs, in the order of the text."""
    return Counter(term for word in words_of(text) if not _COMMON.fullmatch(word) for term in terms_of(word))


def any_of(text: str) -> str:
    return " OR ".join(_quoted(keywords_of(text)))


def all_of(text: str) -> str:
    return " AND ".join(_quoted(words_of(text)))


def _quoted(words: Iterable[str]) -> list[str]:
    terms = dict.fromkeys(term for word in words for term in terms_of(word))
    return [f'"{term}"' for term in terms][:_QUERY_TERMS]


@lru_cache(maxsize=100_000)
def _terms(word: str) -> str:
    if _KEY_LIKE.search(word):
        return ""
    if _UNSPACED_SCRIPT.search(word):
        return "".join(_term(word[start : start + 2]) for start in range(max(len(word) - 1, 1)))
    parts = parts_of(word)
    return "".join(map(_term, [*parts, "".join(parts)] if len(parts) > 1 else parts))


@lru_cache(maxsize=50_000)
def _term(part: str) -> str:
    stem = _DOUBLED.sub("", _DERIVATION.sub("", _INFLECTION.sub("", part)))
    return f"{zlib.crc32(stem.encode()):x} "


class _TermsByRun(dict[bytes, str]):
    """A cache by run of letters. A run with non-ASCII punctuation holds several words."""

    def __missing__(self, run: bytes) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        words = [run.decode()] if run.isascii() else words_of(run.decode())
        found = self[run] = "".join([f"{term} " for word in words for term in terms_of(word)])
        return found


_TERMS_BY_RUN = _TermsByRun()


def bag_of(text: str) -> str:
    """What is stored of a text: its terms, as often as they occur. For speed, the work on each word is left to C."""
    runs = text.encode().translate(_BREAKS_TO_SPACES).split()
    if len(runs) < _WORTH_COUNTING:
        return "".join(sorted(map(_TERMS_BY_RUN.__getitem__, runs)))
    counts = Counter(runs)
    return "".join(sorted(map(mul, map(_TERMS_BY_RUN.__getitem__, counts), counts.values())))
