"""Tries edits for a failing check, cheapest first, until the checks accept one."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice
from textwrap import dedent

from residents.domain.evidence import Evidence, Result
from residents.domain.reply_error import ReplyError
from residents.domain.wording import mentions
from residents.episode.events import Noted
from residents.families.editing.imports import undefined_names
from residents.families.file.strict import background
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import SourceFunction, code_of
from residents.families.file.strict.questions import CodeQuestion, FunctionQuestions, prompt_for
from residents.families.file.strict.repair.likelihoods import Likelihoods
from residents.families.file.strict.repair.suspicion import is_reached, suspicion
from residents.families.file.strict.selection import instruction_for, suspect_sites
from residents.families.file.strict.site_questions import question_about
from residents.syntax.outline import language_of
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

Attempt = CodeQuestion | list[str]  # a question, or texts that need no model


@dataclass(frozen=True)
class _Suspect:
    shown: FunctionQuestions
    hidden: FunctionQuestions
    lines: dict[int, float]
    is_explained: bool  # the message says more than that a value is wrong


async def repaired(asker: Asker, checker: CandidateChecker) -> str:
    """The file's text. Functions are searched together; anything else is asked for whole."""
    path, text, sites = asker.path, asker.editor.text, suspect_sites(asker)
    searched = [site for site in sites if SourceFunction.find(path, text, site.name)]
    others = [[site] for site in sites if site not in searched]
    for group in filter(None, [searched, *others] if sites[:1] == searched[:1] else [*others, searched]):
        if asker.briefing.draft.digest in asker.solved or not (problems := await asker.problems(text)):
            break
        instruction = instruction_for(asker)
        search = RepairSearch(asker, checker, text, problems, instruction)
        if functions := [function for site in group if (function := SourceFunction.find(path, text, site.name))]:
            text = await search.in_functions(functions)
        else:
            failure = "\n".join(background.failing_test(asker, group[0].name, problems)).strip()
            site, (start, end) = group[0], group[0].lines or (1, 0)
            code = dedent(code_of(path, text, site.name)) or "\n".join(text.split("\n")[start - 1 : end])
            prompt = prompt_for(code, site.name or path, language_of(path), instruction, failure, "")
            question = replace(question_about(path, text, site), prompt=prompt)
            text = await search.by_questions([question, question.warmer])
    return text


class RepairSearch:
    def __init__(
        self, asker: Asker, checker: CandidateChecker, text: str, problems: Sequence[Result], instruction: str
    ) -> None:
        self._asker, self._checker, self._text, self._instruction = asker, checker, text, instruction
        self._problems = problems
        self._coverage = Evidence()
        self._best, self._left = text, problems
        self._runs = 0
        self._undefined = undefined_names(asker.path, text)

    async def in_functions(self, functions: Sequence[SourceFunction]) -> str:
        """Every suspect gets the cheap attempts first. If other files are suspect too, the costly ones wait a round."""
        asker = self._asker
        self._coverage = await self._checker.coverage(asker.draft_with(self._text), asker.path, self._problems)
        suspects = [self._suspect(function) for function in functions]
        has_peers, examined = bool(asker.briefing.peers), asker.memory.examined
        known = [suspect for suspect in suspects if not has_peers or suspect.shown.function.name in examined]
        asker.memory.examined.update(function.name for function in functions)
        cheap = [(suspect, self._cheap(suspect)) for suspect in suspects]
        for suspect, attempts in [*cheap, *((suspect, self._costly(suspect)) for suspect in known)]:
            async with aclosing(attempts):
                async for attempt in attempts:
                    if await self._is_fixed_by(attempt, suspect.shown.function):
                        return await self._smallest()
        return self._best

    async def by_questions(self, questions: Sequence[CodeQuestion]) -> str:
        for question in questions:
            if await self._is_fixed_by(question, None):
                return await self._smallest()
        return self._best

    async def _cheap(self, suspect: _Suspect) -> AsyncGenerator[Attempt]:
        if suspect.is_explained:
            yield suspect.shown.rewrite()
        if likelihoods := await self._weigh(suspect):
            yield self._valid(likelihoods.near_misses(suspect.lines), _FIRST_MISSES)
            for line, offset in likelihoods.doubts(suspect.lines)[:_FIRST_REFILLS]:
                yield suspect.hidden.refill(line, offset)
        else:
            yield suspect.shown.rewrite()
            for line in list(suspect.lines)[:_FIRST_REFILLS]:
                yield suspect.hidden.refill(line)
        if len(suspect.hidden.function.body) <= _SHORT_FUNCTION_LINES:
            yield suspect.hidden.afresh()

    async def _costly(self, suspect: _Suspect) -> AsyncGenerator[Attempt]:
        likelihoods = await self._weigh(suspect)
        places = likelihoods.doubts(suspect.lines) if likelihoods else [(line, None) for line in suspect.lines]
        if likelihoods:
            yield self._valid(likelihoods.near_misses(suspect.lines), self._checker.runs_in(_FURTHER_MISSES_SECONDS))
        for line, offset in places[_FIRST_REFILLS : _FIRST_REFILLS + _FURTHER_REFILLS]:
            yield suspect.hidden.refill(line, offset)
        yield suspect.hidden.afresh()
        for line in [line for line, _ in places if line != suspect.hidden.function.body.start][:1]:
            yield suspect.hidden.rest_from(line)
        yield suspect.shown.rewrite()
        affordable = _SAMPLED_CHARACTERS // len(suspect.hidden.function.code)
        for _ in range(min(max(affordable, _WARM_SAMPLES[0]), _WARM_SAMPLES[-1])):
            yield suspect.hidden.afresh().warmer

    def _suspect(self, function: SourceFunction) -> _Suspect:
        asker = self._asker
        test, message = background.failing_test(asker, function.name, self._problems)
        is_documented = function.opening.count("\n") > function.header.count("\n") + 1
        known = [background.constants(function), "" if is_documented else background.callers(asker, function)]
        shown = FunctionQuestions(
            function, asker.can_prefill, self._instruction, f"{test}\n{message}".strip(), "\n".join(filter(None, known))
        )
        hidden = replace(shown, failure=test if mentions(test, function.name) and not is_documented else "")
        crashes = [failure for failure in self._problems if failure.frames and failure.frames[-1].path == function.path]
        is_explained = any(
            failure.frames[-1].line in function.body and not re.search("Assert|hung", failure.message)
            for failure in crashes
        )
        lines = suspicion(function, self._problems, self._coverage)
        return _Suspect(shown, hidden, lines, is_explained or bool(self._instruction))

    async def _weigh(self, suspect: _Suspect) -> Likelihoods | None:
        """The model's token likelihoods. Of a long function, only the most suspect lines are weighed."""
        function, lines = suspect.hidden.function, suspect.lines
        if not lines:
            return None
        first = max(sorted(lines), key=lambda top: sum(lines.get(line, 0) for line in range(top, top + _WEIGHED_LINES)))
        last = max(line for line in lines if line < first + _WEIGHED_LINES)
        start, end = function.offset_of(first) - 1, function.offset_of(last + 1)
        if first > function.body.start:
            start = len(function.text[:start].rstrip())
        tokens = await self._asker.weigh(suspect.hidden.refill(first, start), function.text[start:end])
        return Likelihoods(function, start, tokens) if tokens else None

    def _valid(self, texts: Sequence[str], most: int) -> list[str]:
        asker = self._asker
        whole = (
            text for text in texts if asker.whole(text, text) and undefined_names(asker.path, text) <= self._undefined
        )
        return list(islice(filter(asker.is_untried, whole), most))

    async def _is_fixed_by(self, attempt: Attempt, function: SourceFunction | None) -> bool:
        """A partial fix is enough if the tests that still fail never run this function."""
        asker = self._asker
        is_question = isinstance(attempt, CodeQuestion)
        answers = await asker.answers(attempt, self._text) if is_question else attempt
        texts = self._valid(answers, len(answers)) if is_question else answers
        is_fixed = False
        for at in range(0, len(texts), step := 1 if is_question else _AT_ONCE):
            batch = texts[at : at + step]
            for text, left in zip(batch, await asyncio.gather(*map(self._left_by, batch)), strict=True):
                if left is not None and _ids(left) < _ids(self._problems) and len(left) < len(self._left):
                    self._best, self._left = text, left
            is_fixed = self._best != self._text and not any(
                function and is_reached(function, failure, self._coverage) for failure in self._left
            )
            if is_fixed:
                break
        if answers:
            recovery = attempt.recovery if isinstance(attempt, CodeQuestion) else _NEAR_MISS
            asker.grade(None if is_fixed else ReplyError.UNRESOLVED_CHECK, recovery)
            asker.problem = "Nothing that was tried here made a failing check pass."
        return is_fixed

    async def _smallest(self) -> str:
        """Each hunk that the fix does not need is taken back."""
        old, new = self._text.split("\n"), self._best.split("\n")
        hunks = [hunk for hunk in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if hunk[0] != "equal"]
        for _, start, end, new_start, new_end in reversed(hunks) if 1 < len(hunks) <= _MOST_HUNKS_UNDONE else ():
            smaller = [*new[:new_start], *old[start:end], *new[new_end:]]
            if self._valid([text := "\n".join(smaller)], 1) and text != self._text:
                left = await self._left_by(text)
                new = smaller if left is not None and _ids(left) <= _ids(self._left) else new
        if (tried := self._runs) > _MANY_CANDIDATES:
            cause = f"The fix in {self._asker.path} was found by trying {tried} guesses until the tests passed."
            remedy = "Read it before you keep it, since weak tests can accept a wrong one."
            self._asker.context.log.record(Noted(f"{cause} {remedy}", "warning"))
        if not self._left:
            self._asker.solved.add(self._asker.briefing.draft.digest)
        return "\n".join(new)

    async def _left_by(self, text: str) -> Sequence[Result] | None:
        self._runs += 1
        return await self._checker.problems_soon(self._asker.draft_with(text))


def _ids(results: Sequence[Result]) -> set[str]:
    return {result.id for result in results}
