"""Making a change that was asked for, at one site: several answers, and the checks choose."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from residents.domain.evidence import Result
from residents.domain.reply_error import ReplyError
from residents.domain.wording import mentions
from residents.families.editing.placing import replace_lines
from residents.families.file.strict import background
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.calls import new_parameters
from residents.families.file.strict.function import SourceFunction, code_of, definition_of
from residents.families.file.strict.questions import CodeQuestion, FunctionQuestions
from residents.families.file.strict.selection import instruction_for
from residents.families.file.strict.site_questions import question_about
from residents.families.file.strict.sites import EditSite, covers
from residents.families.file.strict.undefined_names import undefined_names
from residents.families.view import matching_lines
from residents.syntax.interface import interface_changes
from residents.syntax.outline import outline_of
from residents.syntax.symbols import last_part
from residents.verify.sources import source_of_test

_WARM_SAMPLES = 2
_MOST_LINES = 4
_LEAST_KEPT = 0.6  # of a site's lines; a small model is apt to leave out what it was not asked about

Way = Callable[[bool], Awaitable[tuple[str, str]]]  # from whether to ask warm, to a recovery and the file's text


class _Faults(NamedTuple):
    """What counts against an answer. Less is better."""

    flaws: int  # seen without running it
    unmet: int  # failures that it should have ended
    broken: int  # failures that it brought


class ChangeSearch:
    def __init__(self, asker: Asker, site: EditSite, text: str, failures: Sequence[Result]) -> None:
        """`failures` are shown to the model. With them, a site that was changed before starts from its old code."""
        self._asker, self._site, self._text = asker, site, text
        self._path, self._name = asker.path, last_part(site.name)
        self._failure = "\n".join(background.failing_test(asker, self._name, failures)).strip()
        definition, original = definition_of(self._path, text, site.name), asker.memory.originals.get(site.name)
        self._start = replace_lines(text, definition, original) if failures and definition and original else text
        self._is_preserved = covers(asker.spec.preserved, self._path, site.name)
        self._may_differ = site.is_subject and not self._is_preserved
        self._best_so_far = text
        self._is_tested = False  # a check fails because of it, so more samples can be told apart

    async def best(self) -> str:
        """The first answer with nothing against it, or the least bad that comes twice, or else the least bad."""
        asker = self._asker
        before = await asker.problems(self._text) or ()
        if self._site.is_optional and not before:
            return self._text
        self._is_tested = bool(self._failure) or any(self._is_own(failure, self._text) for failure in before)
        judged: dict[str, _Faults] = {}
        async with aclosing(self._answers()) as answers:
            async for recovery, text in answers:
                is_repeated = text in judged
                if not is_repeated and (faults := await self._faults(text, before)):
                    judged[text] = faults
                    self._best_so_far = min(judged, key=judged.__getitem__)
                is_good = text in judged and (
                    not any(judged[text]) or (is_repeated and judged[text] == min(judged.values()))
                )
                asker.grade(None if is_good else ReplyError.UNRESOLVED_CHECK, recovery)
                if is_good:
                    return text
        return min((text for text in judged if not judged[text].flaws), key=judged.__getitem__, default=self._text)

    async def _faults(self, text: str, before: Sequence[Result]) -> _Faults | None:
        """None for an answer that must not be taken."""
        asker, site = self._asker, self._site
        if refusal := self._refusal(text):
            asker.problem = refusal
            return None
        if not asker.is_untried(text) or (after := await asker.problems(text)) is None:
            return None
        known, targets = {failure.id for failure in before}, asker.context.targets
        has_fixed = bool(known - {failure.id for failure in after})
        broken = [failure for failure in after if failure.id not in known]
        unmet = [failure for failure in after if failure.id in known and self._is_own(failure, text)]
        if self._may_differ:  # its users have yet to follow, and after a new signature so have its own tests
            is_same_call = not interface_changes(self._path, self._text, text)
            broken = [failure for failure in broken if is_same_call and self._is_own(failure, text)]
            unmet = [failure for failure in unmet if failure.id in targets]
        elif site.callees and has_fixed and known <= targets:  # other callers' tests run only once a target passes
            broken = [failure for failure in broken if self._is_own(failure, text)]
        self._is_tested |= bool(unmet or broken)
        if (broken and (site.is_optional or not self._may_differ)) or (site.is_optional and not has_fixed):
            asker.problem = "None of its answers did better in the checks."
            return None
        return _Faults(0 if has_fixed and not unmet else self._flaws(text), len(unmet), len(broken))

    def _refusal(self, text: str) -> str:
        path, site = self._path, self._site
        if names := undefined_names(path, text) - undefined_names(path, self._text):
            return f"Its answer uses `{min(names)}`, which nothing defines."
        function = SourceFunction.find(path, text, site.name)
        for callee in site.callees:
            if function and any(line in function.body for line in callee.misfits(path, text)):
                return f"Its answer has a call that `{callee.change.after}` refuses."
        return ""

    def _flaws(self, text: str) -> int:
        """Each may be right, but is more often a slip: lost lines, a lost call, a new parameter that is not used."""
        path, site = self._path, self._site
        was = code_of(path, self._start, site.name).count("\n") + 1
        was = site.lines[1] - site.lines[0] + 1 if site.lines else was
        old, new = SourceFunction.find(path, self._start, site.name), SourceFunction.find(path, text, site.name)
        if not old or not new:
            return int(was + text.count("\n") - self._start.count("\n") < was * _LEAST_KEPT)
        called = [callee.name for callee in site.callees if callee.change.kind in ("signature", "result")]
        added = new_parameters(old.definition.signature, new.definition.signature)
        lost = [name for name in called if mentions(old.code, name)]
        return sum(not mentions(new.code, name) for name in [*lost, *added])

    def _is_own(self, failure: Result, text: str) -> bool:
        """It was raised in this definition, or its test names it."""
        asker, outline = self._asker, outline_of(self._path, text)
        holders = [outline.at(frame.line) for frame in failure.frames[-1:] if frame.path == self._path]
        test = source_of_test(failure, asker.context.tree, asker.briefing.draft) if failure.kind == "test" else ""
        is_raised_here = any(holder and holder.name == self._site.name for holder in holders)
        return bool(self._name) and (is_raised_here or mentions(test, self._name))

    async def _answers(self) -> AsyncGenerator[tuple[str, str]]:
        """Unless a check fails there, a site that may be right as it is gets one question, and a copy means no."""
        site, ways = self._site, self._ways()
        may_be_right = {callee.change.kind for callee in site.callees} == {"result"} and not site.is_subject
        for sample in range(1 + 2 * _WARM_SAMPLES):
            for way in ways:
                recovery, text = await way(bool(sample))
                if text not in (self._text, self._start):
                    yield recovery, text
                if (site.is_optional or may_be_right) and not self._is_tested:
                    return
            if sample >= _WARM_SAMPLES and not self._is_tested:
                return

    def _ways(self) -> list[Way]:
        """Where only a call must change, the narrowest first."""
        asker, site, text = self._asker, self._site, self._start
        instruction = instruction_for(asker, site)
        known = background.for_change(asker, site, text, instruction)
        if not (function := SourceFunction.find(self._path, text, site.name)):
            return [partial(self._answer, question_about(self._path, text, site, instruction, self._failure, known))]
        is_free = site.is_subject and not self._has_its_signature()
        questions = FunctionQuestions(function, asker.can_prefill, instruction, self._failure, known, is_free)
        rewrite = partial(self._answer, questions.rewrite())
        calls = sorted({line for callee in site.callees for line in callee.lines_using(self._path, text)})
        calls = [line for line in calls if line in function.body]
        nearest = function.body.start + (matching_lines(function.code, instruction) or [len(function.body)])[0] - 1
        lines = [line for line in calls or [nearest] if "`" not in function.lines[line - 1]]
        by_line: list[Way] = [partial(self._line_by_line, questions, lines)] if 0 < len(lines) <= _MOST_LINES else []
        if not calls or not asker.can_prefill:
            return [rewrite, *by_line]
        gaps = [(callee, gap) for callee in site.callees if (gap := callee.gap(self._path, text, function.body))]
        filled = [partial(self._answer, questions.argument(name, callee.name, place)) for callee, (name, place) in gaps]
        is_only_calls = not site.is_subject and all(callee.change.kind == "signature" for callee in site.callees)
        return [*filled, *by_line, rewrite] if is_only_calls else [rewrite, *filled, *by_line]

    def _has_its_signature(self) -> bool:
        """An operation has given it one, which no answer may undo."""
        operations = (operation for operation in self._asker.operations_made if operation.verb == "signature")
        places = (self._asker.spec.final_place(operation.subjects[0]) for operation in operations)
        return covers(places, self._path, self._site.name)

    async def _answer(self, question: CodeQuestion, is_warm: bool) -> tuple[str, str]:
        question = question.warmer if is_warm else question
        return question.recovery, next(iter(await self._asker.answers(question, self._start)), self._start)

    async def _line_by_line(self, questions: FunctionQuestions, lines: list[int], is_warm: bool) -> tuple[str, str]:
        """Under the signature that the best answer so far has, since a line cannot bring a new parameter along."""
        leading = SourceFunction.find(self._path, self._best_so_far, self._site.name)
        base = questions.function.with_header(leading.header) if leading else self._start
        text, recovery = base, ""
        questions = replace(
            questions, function=SourceFunction.find(self._path, text, self._site.name) or questions.function
        )
        for line in lines:
            question = questions.correct(line + text.count("\n") - self._start.count("\n"))  # lines came in above it
            question = question.warmer if is_warm else question
            text, recovery = next(iter(await self._asker.answers(question, text)), text), question.recovery
            questions = replace(
                questions, function=SourceFunction.find(self._path, text, self._site.name) or questions.function
            )
        return recovery, self._start if text == base else text
