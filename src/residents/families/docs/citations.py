"""Finding quoted words in a page, and the words in a page that bear on a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from residents.domain.wording import code_names_in
from residents.families.docs.pages import Page, Passage
from residents.families.docs.store import share_in

_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")  # those scripts have no spaces
_FIGURE = re.compile(
    r"\d+|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|nine)ty"
    r"|hundred|thousand|million|true|false)\b",
    re.IGNORECASE,
)
_ROLE = re.compile(r":[\w:-]+:(?=`)|(?<=\])\([^)\s]*\)")  # markup that a quotation may well leave out
_MOST_OCCURRENCES = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`:])|\n\s*\n")


@dataclass(frozen=True)
class Quotation:
    words: str  # as the page has them
    place: str

    def __str__(self) -> str:
        return f"> {self.words}  ({self.place})"


def quoted_from(page: Page, quote: str, shown: Sequence[Passage]) -> Quotation | None:
    """Finds the quote's words in the page, preferring a passage that was shown, and gives the page's own spelling."""
    wanted = [word.casefold() for word in _WORD.findall(_ROLE.sub("", quote))]
    words = list(_WORD.finditer(_ROLE.sub(lambda match: " " * len(match[0]), page.text)))
    held = [word[0].casefold() for word in words]
    starts = (at for at, word in enumerate(held) if [word] == wanted[:1] and held[at : at + len(wanted)] == wanted)
    lines = {at: page.text.count("\n", 0, words[at].start()) + 1 for at in islice(starts, _MOST_OCCURRENCES)}
    spans = [
        range(passage.line, passage.line + passage.text.count("\n") + 1)
        for passage in shown
        if passage.page == page.name
    ]
    for at in [*(at for span in spans for at in lines if lines[at] in span), *lines][:1]:
        start, end = words[at].start(), words[at + len(wanted) - 1].end()
        start -= len(re.findall(r"[!-~]{0,30}\Z", page.text[max(start - 30, 0) : start])[0])
        end += len(re.findall(r"\A[!-~]{0,30}", page.text[end : end + 30])[0])
        return Quotation(" ".join(page.text[start:end].split()), page.place(lines[at]))
    return None


def figures_in(text: str) -> set[str]:
    """Numbers and names of code: where a paraphrase is most often wrong."""
    return {figure.casefold() for figure in (*_FIGURE.findall(text), *code_names_in(text))}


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
