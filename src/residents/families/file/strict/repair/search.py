"""Mending a failure that no one has explained: different recoveries, cheapest first, until the checks accept one."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice

from residents.domain.evidence import Evidence, Result
from residents.domain.reply_error import ReplyError
from residents.domain.wording import mentions
from residents.episode.events import Noted
from residents.families.file.strict.asking import background
from residents.families.file.strict.asking.asker import Asker
from residents.families.file.strict.asking.questions import About, Question
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.code.loose_names import loose_names
from residents.families.file.strict.repair.narrowing import is_reached, suspicion
from residents.families.file.strict.repair.weighing import Weighing
from residents.verify.candidates import CandidateChecker

_NEAR_MISS = "near miss"
_WEIGHED_LINES = 30
_FIRST_MISSES = 20
_FURTHER_MISSES_SECONDS = 30
_FIRST_REFILLS, _FURTHER_REFILLS = 3, 6
_WARM_SAMPLES, _SAMPLED_CHARACTERS = range(3, 11), 1_200  # a short function gets more samples
_SHORT_FUNCTION_LINES = 4
_MOST_HUNKS_UNDONE = 6
_MANY_CANDIDATES = 10
_AT_ONCE = min(os.cpu_count() or 1, 4)

Attempt = Question | list[str]  # or near misses, which are ready


@dataclass(frozen=True)
class _Suspect:
    shown: About
    hidden: About
    lines: dict[int, float]
    is_explained: bool  # the message says more than that a value is wrong


class Repair:
    def __init__(
        self, asker: Asker, trials: CandidateChecker, text: str, problems: Sequence[Result], instruction: str
    ) -> None:
        self._asker, self._trials, self._text, self._instruction = asker, trials, text, instruction
        self._problems = problems
        self._coverage = Evidence()
        self._best, self._left = text, problems
        self._runs = 0
        self._loose = loose_names(asker.path, text)

    async def of_functions(self, functions: Sequence[Function]) -> str:
        """Every suspect gets the cheap recoveries first. With suspects in other files, the rest wait for a round."""
        asker = self._asker
        self._coverage = await self._trials.coverage(asker.draft_with(self._text), asker.path, self._problems)
        suspects = [self._suspect(function) for function in functions]
        known = [
            one for one in suspects if not asker.briefing.peers or one.shown.function.name in asker.memory.examined
        ]
        asker.memory.examined.update(function.name for function in functions)
        for suspect, attempts in [*((s, self._cheap(s)) for s in suspects), *((s, self._costly(s)) for s in known)]:
            async with aclosing(attempts):
                async for attempt in attempts:
                    if await self._is_mended_by(attempt, suspect.shown.function):
                        return await self._smallest()
        return self._best

    async def by_questions(self, questions: Sequence[Question]) -> str:
        for question in questions:
            if await self._is_mended_by(question, None):
                return await self._smallest()
        return self._best

    async def _cheap(self, suspect: _Suspect) -> AsyncGenerator[Attempt]:
        if suspect.is_explained:
            yield suspect.shown.rewrite()
        if weighing := await self._weigh(suspect):
            yield self._valid(weighing.near_misses(suspect.lines), _FIRST_MISSES)
            for line, offset in weighing.doubts(suspect.lines)[:_FIRST_REFILLS]:
                yield suspect.hidden.refill(line, offset)
        else:
            yield suspect.shown.rewrite()
            for line in list(suspect.lines)[:_FIRST_REFILLS]:
                yield suspect.hidden.refill(line)
        if len(suspect.hidden.function.body) <= _SHORT_FUNCTION_LINES:
            yield suspect.hidden.afresh()

    async def _costly(self, suspect: _Suspect) -> AsyncGenerator[Attempt]:
        weighing = await self._weigh(suspect)
        places = weighing.doubts(suspect.lines) if weighing else [(line, None) for line in suspect.lines]
        if weighing:
            yield self._valid(weighing.near_misses(suspect.lines), self._trials.runs_in(_FURTHER_MISSES_SECONDS))
        for line, offset in places[_FIRST_REFILLS : _FIRST_REFILLS + _FURTHER_REFILLS]:
            yield suspect.hidden.refill(line, offset)
        yield suspect.hidden.afresh()
        for line in [line for line, _ in places if line != suspect.hidden.function.body.start][:1]:
            yield suspect.hidden.rest_from(line)
        yield suspect.shown.rewrite()
        affordable = _SAMPLED_CHARACTERS // len(suspect.hidden.function.code)
        for _ in range(min(max(affordable, _WARM_SAMPLES[0]), _WARM_SAMPLES[-1])):
            yield suspect.hidden.afresh().warmer

    def _suspect(self, function: Function) -> _Suspect:
        asker = self._asker
        test, message = background.failing_test(asker, function.name, self._problems)
        is_documented = function.opening.count("\n") > function.header.count("\n") + 1
        known = [background.habits(function), "" if is_documented else background.callers(asker, function)]
        shown = About(
            function, asker.can_prefill, self._instruction, f"{test}\n{message}".strip(), "\n".join(filter(None, known))
        )
        hidden = replace(shown, failure=test if mentions(test, function.name) and not is_documented else "")
        crashes = [one for one in self._problems if one.frames and one.frames[-1].path == function.path]
        is_explained = any(
            one.frames[-1].line in function.body and not re.search("Assert|hung", one.message) for one in crashes
        )
        lines = suspicion(function, self._problems, self._coverage)
        return _Suspect(shown, hidden, lines, is_explained or bool(self._instruction))

    async def _weigh(self, suspect: _Suspect) -> Weighing | None:
        """Of a long function, the stretch that holds the most suspicion."""
        function, lines = suspect.hidden.function, suspect.lines
        if not lines:
            return None
        first = max(sorted(lines), key=lambda top: sum(lines.get(line, 0) for line in range(top, top + _WEIGHED_LINES)))
        last = max(line for line in lines if line < first + _WEIGHED_LINES)
        start, end = function.offset_of(first) - 1, function.offset_of(last + 1)
        question = suspect.hidden.refill(
            first, len(function.text[:start].rstrip()) if first > function.body.start else start
        )
        start = len(function.text[:start].rstrip()) if first > function.body.start else start
        tokens = await self._asker.weigh(question, function.text[start:end])
        return Weighing(function, start, tokens) if tokens else None

    def _valid(self, texts: Sequence[str], most: int) -> list[str]:
        asker = self._asker
        whole = (text for text in texts if asker.whole(text, text) and loose_names(asker.path, text) <= self._loose)
        return list(islice(filter(asker.is_untried, whole), most))

    async def _is_mended_by(self, attempt: Attempt, function: Function | None) -> bool:
        """A part is enough when what still fails never runs this function."""
        asker = self._asker
        is_question = isinstance(attempt, Question)
        answers = await asker.answers(attempt, self._text) if is_question else attempt
        texts = self._valid(answers, len(answers)) if is_question else answers
        is_mended = False
        for at in range(0, len(texts), step := 1 if is_question else _AT_ONCE):
            batch = texts[at : at + step]
            for text, left in zip(batch, await asyncio.gather(*map(self._left_by, batch)), strict=True):
                if left is not None and _ids(left) < _ids(self._problems) and len(left) < len(self._left):
                    self._best, self._left = text, left
            is_mended = self._best != self._text and not any(
                function and is_reached(function, one, self._coverage) for one in self._left
            )
            if is_mended:
                break
        if answers:
            asker.grade(
                None if is_mended else ReplyError.UNRESOLVED_CHECK, attempt.recovery if is_question else _NEAR_MISS
            )
            asker.problem = "None of its answers did better in the checks."
        return is_mended

    async def _smallest(self) -> str:
        """Each hunk that the mend does not need is taken back."""
        old, new = self._text.split("\n"), self._best.split("\n")
        hunks = [hunk for hunk in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if hunk[0] != "equal"]
        for _, start, end, new_start, new_end in reversed(hunks) if 1 < len(hunks) <= _MOST_HUNKS_UNDONE else ():
            smaller = [*new[:new_start], *old[start:end], *new[new_end:]]
            if self._valid([text := "\n".join(smaller)], 1) and text != self._text:
                left = await self._left_by(text)
                new = smaller if left is not None and _ids(left) <= _ids(self._left) else new
        if (tried := self._runs) > _MANY_CANDIDATES:
            note = f"The mend in {self._asker.path} is one of {tried} guesses. Weak tests accept wrong ones: read it."
            self._asker.context.log.record(Noted(note, "warning"))
        if not self._left:
            self._trials.mended.add(self._asker.briefing.draft.digest)
        return "\n".join(new)

    async def _left_by(self, text: str) -> Sequence[Result] | None:
        self._runs += 1
        return await self._trials.problems_soon(self._asker.draft_with(text))


def _ids(results: Sequence[Result]) -> set[str]:
    return {one.id for one in results}
