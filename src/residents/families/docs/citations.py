"""Finding quoted words in a page, and the words in a page that bear on a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from residents.families.docs.pages import Page, Passage
from residents.families.docs.store import share_in

_WORD = re.compile(r"\w+")
_ROLE = re.compile(r":[\w:-]+:(?=`)|(?<=\])\([^)\s]*\)")  # markup that a quotation may well leave out
_LEAST_WORDS = 3
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`:])|\n\s*\n")


@dataclass(frozen=True)
class Quotation:
    words: str  # as the page has them
    place: str

    def __str__(self) -> str:
        return f"> {self.words}  ({self.place})"


def quoted_from(page: Page, quote: str) -> Quotation | None:
    """Its words must follow one another there. What is given back is the page's own text."""
    wanted = [word.casefold() for word in _WORD.findall(_ROLE.sub("", quote))]
    words = list(_WORD.finditer(_ROLE.sub(lambda match: " " * len(match[0]), page.text)))
    held = [word[0].casefold() for word in words]
    if len(wanted) < _LEAST_WORDS and len("".join(wanted)) < 12:
        return None
    for at in (at for at, word in enumerate(held) if word == wanted[0] and held[at : at + len(wanted)] == wanted):
        start, end = words[at].start(), words[at + len(wanted) - 1].end()
        start -= len(re.findall(r"\S{0,30}\Z", page.text[max(start - 30, 0) : start])[0])
        end += len(re.findall(r"\A\S{0,30}", page.text[end : end + 30])[0])
        return Quotation(" ".join(page.text[start:end].split()), page.place(page.text.count("\n", 0, start) + 1))
    return None


def best_stretch(passage: Passage, weights: dict[str, float], room: int) -> tuple[int, str]:
    """The line and the text of the whole sentences, within `room`, that hold most of these terms."""
    text = passage.text
    cuts: Sequence[int] = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    stretches: list[tuple[int, str]] = []
    for start in cuts[:-1]:
        end = max((cut for cut in cuts if start < cut <= start + room), default=start + room)
        lines = (line for line in text[start:end].split("\n") if _WORD.search(line) and not line.startswith(".. _"))
        stretches.append((passage.line + text.count("\n", 0, start), " ".join(" ".join(lines).split())))
    return max(stretches, key=lambda stretch: share_in(stretch[1], weights))
