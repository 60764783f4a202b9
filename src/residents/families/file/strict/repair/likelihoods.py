"""What a model would rather have written at each token. A small model cannot name a bug, but is surprised by it."""

import keyword
import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix

from residents.domain.chat import Token
from residents.domain.wording import mentions
from residents.families.file.strict.function import SourceFunction
from residents.syntax.near_misses import NearMiss, near_misses

# These kinds of near miss are numerous, or pass weak tests too easily.
_PENALTIES = {"name": 1.0, "token": 1.5, "statement": 2.0, "several": 2.0}
_LIKELY = -4.0
_IMPLAUSIBLE = -16.0
_UNWEIGHED = -7.0


class Likelihoods:
    def __init__(self, function: SourceFunction, start: int, tokens: Sequence[Token]) -> None:
        """`tokens` follow one another from the offset `start` in the file."""
        self._function = function
        self._tokens: list[Token] = []
        self._offsets: list[int] = []
        for token in tokens:
            # A token may hold half a character, and then it is passed over.
            if token.text and (at := function.text.find(token.text, start, start + len(token.text) + 4)) >= 0:
                self._tokens.append(token)
                self._offsets.append(at)
                start = at + len(token.text)
        self._end = start

    def near_misses(self, suspicion: Mapping[int, float]) -> list[str]:
        """The texts of the file that are one small edit away, the likeliest for the model first."""
        function, scores = self._function, dict[str, float]()
        misses = near_misses(function.path, function.text, function.definition.header, function.body)
        for miss in [*misses, *self._other_tokens()] if self._tokens else ():
            text = miss.applied_to(function.text)
            at = miss.start + len(commonprefix([function.text[miss.start :], text[miss.start :]]))  # noqa: RUF071
            weight = suspicion.get(self._line_at(at)) or suspicion.get(self._line_at(miss.end))
            if weight and text != function.text and self._offsets[0] <= at <= self._end:
                score = self._likelihood(text, at) + math.log(weight) - _PENALTIES.get(miss.kind, 0)
                scores[text] = max(score, scores.get(text, score))
        return sorted((text for text in scores if scores[text] > _IMPLAUSIBLE), key=lambda text: -scores[text])

    def doubts(self, suspicion: Mapping[int, float]) -> list[tuple[int, int]]:
        """The line and offset of each token that the model would not have chosen, the most surprising first."""
        scores: dict[tuple[int, int], float] = {}
        for token, at in zip(self._tokens, self._offsets, strict=True):
            rival, likelihood = next((pair for pair in token.alternatives if _is_code(pair[0])), (token.text, 0))
            own = dict(token.alternatives).get(token.text, min((odds for _, odds in token.alternatives), default=0))
            weight = suspicion.get(self._line_at(at))
            is_style = _plain(rival) == _plain(token.text) or self._names_something(at + len(token.text))
            if weight and likelihood > own and _is_code(token.text) and not is_style:
                scores[self._line_at(at), at] = min(likelihood - own, 3) + 2 * likelihood + math.log(weight)
        return sorted(scores, key=lambda place: -scores[place])

    def _names_something(self, end: int) -> bool:
        """Whether the token that ends here is part of a newly introduced name, where any other would do."""
        text = self._function.text
        start = len(re.sub(r"\w+\Z", "", text[:end]))
        word = re.match(r"[A-Za-z_]\w*", text[start:]) if start < end else None
        is_plain = word is not None and not keyword.iskeyword(word[0]) and text[start - 1] != "."
        return bool(
            word and is_plain and not mentions(text[:start], word[0]) and text[start + len(word[0]) :][:1] != "("
        )

    def _other_tokens(self) -> Iterator[NearMiss]:
        for token, at in zip(self._tokens, self._offsets, strict=True):
            for text, likelihood in token.alternatives if token.text.strip() else ():
                if likelihood > _LIKELY and text.strip() and "\n" not in text:
                    yield NearMiss(at, at + len(token.text), text, "token")

    def _likelihood(self, text: str, at: int) -> float:
        """The likelihood of the first token in which `text` differs. That may be one token early, as `<=` for `<`."""
        place = max(bisect_right(self._offsets, at) - 1, 0)
        if not (alternatives := self._tokens[place].alternatives):
            return _UNWEIGHED
        found = [
            likelihood
            for token, offset in list(zip(self._tokens, self._offsets, strict=True))[max(place - 1, 0) : place + 1]
            for other, likelihood in token.alternatives
            if other and text.startswith(other, offset) and other != token.text
            if offset == self._offsets[place] or offset + len(other) > at
        ]
        return max(found, default=alternatives[-1][1] - 1)

    def _line_at(self, offset: int) -> int:
        return self._function.text.count("\n", 0, offset) + 1


def _is_code(token: str) -> bool:
    return bool(token.strip()) and "\n" not in token and not token.strip().startswith(("#", "//"))


def _plain(token: str) -> str:
    return token.strip().replace("'", '"').removesuffix(";")
