"""Checks one candidate edit. Each fault or doubt is a sentence that can be shown to the model."""

import re
from dataclasses import dataclass, replace

from residents.domain.evidence import Result
from residents.domain.operation import holds
from residents.domain.verdict import Difference
from residents.domain.wording import first_line, mentions
from residents.families.editing.imports import undefined_names
from residents.families.file.strict import background
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import SourceFunction, code_of, definition_of
from residents.families.file.strict.novelty import (
    copies_of,
    invented,
    is_exemplified,
    missed_example,
    outline_of_tokens,
    words_of,
)
from residents.families.file.strict.oracle import Oracle, is_accident
from residents.families.file.strict.sites import EditSite, covers
from residents.syntax.lexer import without_strings
from residents.syntax.symbols import last_part
from residents.verify.judgement import Trial
from residents.verify.sources import source_of_test

_LEAST_KEPT = 0.6  # of a run of lines; a small model is apt to leave out what it was not asked about


@dataclass(frozen=True)
class Candidate:
    text: str
    faults: tuple[str, ...] = ()  # it is wrong
    doubts: tuple[str, ...] = ()  # it may be right, but more often is not
    gain: int = 0  # how many of the task's words it brings into the code
    is_to_the_point: bool = False  # one of those words is new to the project
    is_proven: bool = False  # a failing test passes with it, or it is to behave as before and does
    is_excusable: bool = True  # no doubt comes from a target, an example of the task or old behaviour
    differences: tuple[Difference, ...] = ()  # from the old code

    @property
    def objection(self) -> str:
        return next(iter(self.faults or self.doubts), "")


class Examiner:
    def __init__(self, asker: Asker, site: EditSite, text: str, start: str, oracle: Oracle) -> None:
        """`text` is the file as it stands, and `start` what the answers were written against."""
        self._asker, self._site, self._text, self._start, self._oracle = asker, site, text, start, oracle
        self._path, self._name = asker.path, last_part(site.name)
        self._is_preserved = covers(asker.spec.preserved, self._path, site.name)
        self._known: dict[str, Candidate] = {}

    async def examined(self, text: str) -> Candidate:
        if text not in self._known:
            self._known[text] = await self._examined(text)
        return self._known[text]

    async def _examined(self, text: str) -> Candidate:
        asker, site, path, is_copy = self._asker, self._site, self._path, text == self._text
        old, new = self._code(self._start), self._code(text)
        gained = (words_of(path, new) - words_of(path, old)) & asker.dialogue.wanted_words
        is_new = not gained.isdisjoint(asker.dialogue.new_words)
        is_to_the_point = site.is_subject and is_new
        if fault := self._static_fault(text, new, is_copy=is_copy, has_gain=is_new):
            return Candidate(text, (fault,), is_to_the_point=is_to_the_point)
        trial, before = await asker.trial(text), await asker.trial(self._text) or Trial()
        if trial is None:
            return Candidate(text, ("It only recites what a test expects, or weakens a check.",))
        faults, failing = self._failures(trial, before, text)
        fixed = {found.id for found in before.failures} - {found.id for found in trial.failures}
        has_fixed = bool(fixed) and not failing
        if faults or (is_copy and site.is_optional):
            return Candidate(text, tuple(faults[:1]), tuple(failing), len(gained), is_to_the_point)
        answer = Candidate(
            text, (), (*failing, *([] if is_copy else self._likely_mistakes(old, new))), len(gained), is_to_the_point
        )
        is_for_target = bool(failing) and any(found.id in asker.context.targets for found in trial.failures)
        answer = replace(answer, is_proven=has_fixed or self._is_extracted(old, new), is_excusable=not is_for_target)
        answer = await self._beside_old_code(answer, old, new, gained)
        if answer.faults or answer.is_proven or is_copy or site.must_behave_alike:
            return answer
        if missed := missed_example(await self._oracle.outcomes(text), asker.briefing.task.wording):
            doubt = f'It gives "{missed[0]}", where the task wants "{missed[1]}".'
            return replace(answer, doubts=(doubt, *answer.doubts), is_excusable=False)
        return answer

    async def _beside_old_code(self, answer: Candidate, old: str, new: str, gained: set[str]) -> Candidate:
        """Compares its behaviour with the old code's. Sample calls are skipped if a test has just proven it."""
        site = self._site
        contrast = await self._oracle.with_old(answer.text, needs_calls=site.must_behave_alike or not answer.is_proven)
        seen = contrast.differences
        crashes = [
            f"{found}." for found in seen if is_accident(found.after) and not mentions(new, found.after.split()[-1])
        ]
        changes = [f"{found}. That must stay as it was." for found in seen if not self._is_asked_for(found, gained)][:1]
        is_exact = self._is_preserved or site.must_behave_alike or self._asker.dialogue.has_new_parameter
        is_idle = outline_of_tokens(old) == outline_of_tokens(new) and not site.is_optional and not contrast.is_same
        return replace(
            answer,
            faults=(*crashes, *changes * is_exact)[:1],
            doubts=(*changes, *answer.doubts, *map(str, site.callees[:is_idle])),
            is_proven=answer.is_proven or (site.must_behave_alike and contrast.is_same),
            is_excusable=answer.is_excusable and not changes,
            differences=seen,
        )

    def _static_fault(self, text: str, code: str, *, is_copy: bool, has_gain: bool) -> str:
        site, path = self._site, self._path
        if names := undefined_names(path, text) - undefined_names(path, self._text):
            return f"Nothing defines `{min(names)}`."
        if is_copy and not site.is_optional and (site.is_subject or site.notes) and self._start == text:
            return "Every answer was a copy of the code, or of no use."
        unused = [name for name in site.must_use if not mentions(code.partition(self._name)[2], name)]
        if unused := unused or ([] if is_copy and site.is_optional else self._unused_parameters(text)):
            return f"It must use `{unused[0]}`."
        raised = [change for change in site.callees if change.after.startswith("raises") and site.must_behave_alike]
        if raised and not re.search(r"\b(except|catch|suppress)\b", code):
            return f"{raised[0]} That must be caught."
        has_gain |= site.is_subject and self._asker.may_be_done
        is_idle = site.is_optional and not (is_copy or has_gain or site.callees or self._start != self._text)
        if is_idle and not self._asker.briefing.assignment.failures:
            return "The task does not ask for that edit."
        return ""

    def _is_extracted(self, old: str, new: str) -> bool:
        """It is a new definition that repeats code from several others, whose updates will test it."""
        excerpt = self._asker.dialogue.excerpt
        texts = {path: excerpt.source(path) for path in excerpt.texts}
        copies = [] if old else [code_of(path, texts[path], name) for path, name in copies_of(self._path, new, texts)]
        return len(copies) > 1 and all(mentions(copies[0], number) for number in re.findall(r"\b\d+\b", new))

    def _unused_parameters(self, text: str) -> list[str]:
        """The parameters that this run has added, and that the body does not use."""
        function = SourceFunction.find(self._path, text, self._site.name)
        old = definition_of(self._path, self._asker.context.index.text(self._path), self._site.name)
        if not function or not old:
            return []
        header = without_strings(self._path, function.header).partition("(")[2]
        names = re.findall(r"(?:^|[,{(])\s*([a-z_]\w*)\s*(?=[,=:)}])", header)
        return [name for name in names if not mentions(old.signature, name) and not mentions(function.code, name)]

    def _failures(self, trial: Trial, before: Trial, text: str) -> tuple[list[str], list[str]]:
        """Faults and doubts. A subject's users have yet to follow it, and its own test may be out of date."""
        asker, site, span = self._asker, self._site, self._span(text)
        faults = [first_line(error.message, 200) for error in trial.errors if self._is_in(error, span)]
        doubts, known = list[str](), {failure.id for failure in before.failures}
        for failure in trial.failures:
            test = source_of_test(failure, asker.context.tree, asker.briefing.draft) if failure.kind == "test" else ""
            is_here = self._is_in(failure, span)
            is_own = is_here or (bool(self._name) and mentions(test, self._name))
            if failure.id in known and not is_here and self._others_wait:
                continue
            if is_own or (failure.id not in known and not (site.is_subject and failure.kind == "test")):
                said = "This fails:\n" + "\n".join(background.failing_test(asker, self._name, [failure])).strip()
                is_sure = failure.kind != "test" or (is_here and is_accident(f"raises {failure.message}"))
                (faults if is_sure or not site.is_subject else doubts).append(said)
        return faults, doubts[:1]

    @property
    def _others_wait(self) -> bool:
        """Other places of the task are not edited yet, so a failing test may not be this one's fault."""
        own = f"{self._path}::{self._site.name}"
        waiting = (place for place in self._asker.spec.subjects if "::" in place and not holds(place, own))
        return self._site.is_optional or any(not self._asker.has_asked_about(place) for place in waiting)

    def _is_asked_for(self, difference: Difference, gained: set[str]) -> bool:
        """A task that only adds something, such as a parameter or a field, leaves old calls as they were."""
        site, dialogue = self._site, self._asker.dialogue
        if self._is_preserved:
            return False
        if site.must_behave_alike:
            return is_exemplified(difference.after, difference.before, self._asker.briefing.task.wording)
        shown = words_of(self._path, difference.after) - words_of(self._path, difference.before)
        if shown & gained and not difference.after.startswith("raises"):
            return not dialogue.has_new_parameter
        is_meant = site.is_subject and (
            not site.is_optional or self._asker.may_be_done or bool(gained & dialogue.new_words)
        )
        is_meant |= bool(gained) and any(change.kind == "signature" for change in site.callees)
        return not dialogue.only_adds and (is_meant or not gained)

    def _likely_mistakes(self, old: str, new: str) -> list[str]:
        site, dialogue = self._site, self._asker.dialogue
        mistakes = [f'The task has no text "{word}".' for word in invented(self._path, new, dialogue.known_text)[:1]]
        if site.lines and new.count("\n") + 1 < (old.count("\n") + 1) * _LEAST_KEPT:
            mistakes.append("Lines are missing.")
        if not site.must_behave_alike:
            lost = [name for name in dialogue.defined_names if mentions(old, name) and not mentions(new, name)]
            mistakes += [f"It must still use `{name}`." for name in lost[:1]]
        return mistakes

    def _code(self, text: str) -> str:
        if self._site.name:
            return code_of(self._path, text, self._site.name)
        span = self._span(text)
        return "\n".join(text.split("\n")[span.start - 1 : span.stop - 1])

    def _span(self, text: str) -> range:
        site = self._site
        if definition := definition_of(self._path, text, site.name):
            return range(definition.start, definition.end + 1)
        if site.lines:
            return range(site.lines[0], site.lines[1] + 1 + text.count("\n") - self._start.count("\n"))
        return range(0) if site.name else range(1, text.count("\n") + 2)

    def _is_in(self, failure: Result, span: range) -> bool:
        return any(frame.path == self._path and frame.line in span for frame in failure.frames[-1:])
