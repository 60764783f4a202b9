"""Searches for the edit at one site: the model writes several candidates, and running them chooses one."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from residents.domain.evidence import Result
from residents.domain.reply_error import ReplyError
from residents.families.editing.placing import replace_lines
from residents.families.file.strict import background
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import code_of, definition_of
from residents.families.file.strict.objections import Candidate, Examiner
from residents.families.file.strict.oracle import Oracle
from residents.families.file.strict.sites import EditSite
from residents.families.file.strict.strategies import Strategies
from residents.syntax.lexer import tokens, without_comments
from residents.syntax.symbols import last_part

_STILL_DUE = 0.5


class ChangeSearch:
    def __init__(self, asker: Asker, site: EditSite, text: str, failures: Sequence[Result]) -> None:
        """`failures` are shown to the model. With them, a site that was changed before starts from its old code."""
        self._asker, self._site, self._text = asker, site, text
        failure = "\n".join(background.failing_test(asker, last_part(site.name), failures)).strip()
        definition, original = definition_of(asker.path, text, site.name), asker.memory.originals.get(site.name)
        self._start = replace_lines(text, definition, original) if failures and definition and original else text
        self._oracle = Oracle(asker, site)
        self._examiner = Examiner(asker, site, text, self._start, self._oracle)
        self._strategies = Strategies(asker, site, self._start, failure)

    async def best(self) -> Candidate:
        """The first candidate that a test or the old code confirms, or that a second candidate agrees with.

        Otherwise it is the least bad, which may be the unchanged text. One that has a fault must not be applied.
        """
        asker, site = self._asker, self._site
        exact = self._strategies.by_program() if site.must_behave_alike else None
        if exact and not (answer := await self._examiner.examined(exact)).objection:
            return self._taken(answer)
        unchanged = await self._examiner.examined(self._text)
        if not unchanged.objection and not await self._may_be_due():
            return unchanged
        answers, misses = list[Candidate](), 0
        self._strategies.objection = "" if site.is_subject or site.notes else unchanged.objection
        async with aclosing(self._strategies.answers()) as texts:
            async for recovery, text in texts:
                is_copy = text in (self._text, self._start)
                answer = unchanged if is_copy else await self._examiner.examined(text)
                if not is_copy:
                    asker.grade(ReplyError.UNRESOLVED_CHECK if answer.objection else None, recovery)
                    if not answer.faults and (taken := await self._confirmed(answer, answers)):
                        return self._taken(taken)
                    answers.append(answer)
                    self._strategies.objection = answer.objection or self._strategies.objection
                if answer.is_to_the_point and not unchanged.objection:  # so it was due after all
                    unchanged = replace(unchanged, faults=("Its answers did not hold up.",))
                misses += is_copy or bool(answer.objection)
                if not unchanged.objection and misses > site.is_subject:  # a likely place gets a second chance
                    return unchanged
        return self._least_bad(unchanged, answers)

    async def _may_be_due(self) -> bool:
        """Whether a site that passes every check may still need an edit. Only the model can tell."""
        site = self._site
        if site.is_subject or not site.is_optional or not site.name:
            return site.is_subject or bool(site.notes and not site.is_optional)
        return await self._asker.chance(f"Does `{site.name}` still need an edit for the task?") >= _STILL_DUE

    async def _confirmed(self, answer: Candidate, earlier: Sequence[Candidate]) -> Candidate | None:
        """The candidate to accept, if any. One with a doubt is not accepted, however often the model repeats it."""
        definition = definition_of(self._asker.path, answer.text, self._site.name)
        if answer.doubts or answer.is_proven or (definition and definition.kind != "function"):  # its users test it
            return None if answer.doubts else answer
        for other in (other for other in earlier if not other.objection):
            is_alike = self._tokens(other) == self._tokens(answer)
            if is_alike or (await self._oracle.between(other.text, answer.text)).is_same:
                return max(other, answer, key=lambda one: one.gain)  # the calls may not show what only one of them adds
        return None

    def _least_bad(self, unchanged: Candidate, answers: Sequence[Candidate]) -> Candidate:
        best = min([*answers, unchanged], key=lambda answer: (bool(answer.faults), len(answer.doubts), -answer.gain))
        if best.text == self._text or not unchanged.objection:
            self._asker.problem = unchanged.objection and next((a.objection for a in answers), self._asker.problem)
            return unchanged
        alike = sum(self._tokens(answer) == self._tokens(best) for answer in answers)
        is_lone_guess = alike == 1 < len(answers) and self._oracle.can_run
        disagreement = ("No two of its answers agree, and no test tells which is right.",) * is_lone_guess
        return self._taken(replace(best, faults=best.faults or best.doubts * (not best.is_excusable) or disagreement))

    def _taken(self, answer: Candidate) -> Candidate:
        self._strategies.remember(answer.text)
        self._asker.dialogue.differing_calls[self._site.name] = [found.input for found in answer.differences[:2]]
        return answer

    def _tokens(self, answer: Candidate) -> tuple[str, ...]:
        path = self._asker.path
        return tokens(without_comments(path, code_of(path, answer.text, self._site.name) or answer.text))
