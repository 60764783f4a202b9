"""Making a change that was asked for, at one site. What a program sees wrong counts before the checks."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rapidfuzz.distance import Indel

from residents.domain.evidence import Result
from residents.domain.reply_error import ReplyError
from residents.domain.wording import mentions
from residents.families.file.strict.asking import background
from residents.families.file.strict.asking.asker import Asker
from residents.families.file.strict.asking.questions import About, Question
from residents.families.file.strict.asking.stretches import about_site
from residents.families.file.strict.change.flaws import Flaws
from residents.families.file.strict.change.lines import suspect_lines
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.mechanics.mechanic import Mechanic
from residents.families.file.strict.mechanics.signatures import with_spelled_signature
from residents.families.file.strict.reading.contracts import changes_signature, new_result
from residents.families.file.strict.reading.intent import Intent
from residents.families.file.strict.reading.sites import Site
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part
from residents.verify.sources import source_of_test

_WARM_SAMPLES = 2
_NO_MODEL = ""
_NEEDS_MORE_LINES = re.compile(r"\b(?:now raises|catch\w*|except|try)\b", re.IGNORECASE)


class _Merit(NamedTuple):
    """Less is better."""

    flaws: int
    own: int  # failures of this definition
    new: int  # failures that were not there before
    size: int


_WORST = _Merit(1, 1, 1, 1)
Answer = tuple[str, str]  # a recovery, and the file's text


class Change:
    def __init__(self, asker: Asker, intent: Intent, site: Site, text: str, failures: Sequence[Result] = ()) -> None:
        self._asker, self._intent, self._site, self._text = asker, intent, site, text
        self._name = last_part(site.name)
        self._mechanic = Mechanic(asker.path, intent, asker.context.index)
        self._is_tested = False  # an answer has failed a test of this very definition
        self._flaws = Flaws(self._mechanic, site, text)
        self._wanted = self._flaws.wanted
        self._failure = "\n".join(background.failing_test(asker, self._name, failures)).strip()

    async def best(self, standing: str | None = None) -> str:
        """The first answer with nothing against it, or that comes twice, or else the least bad.

        A `standing` answer is given up only for one that the checks favour.
        """
        asker = self._asker
        before = await asker.problems(standing or self._text) or ()
        if standing and self._site.is_subject and not any(map(self._is_own, before)) and asker.briefing.peers:
            return standing  # its users are the likelier culprits
        held = _Merit(self._flaws.count(standing), len(before), 0, 0) if standing else None
        merits = {standing: held} if standing and held else dict[str, _Merit]()
        async with aclosing(self._answers()) as answers:
            async for recovery, text in answers:
                # A target may need other files' parts too, but what passed before depends on this answer alone.
                is_repeated = text in merits and all(
                    one.id in asker.context.targets for one in before if self._is_own(one)
                )
                flaws = self._flaws.count(text)
                is_noise = flaws and recovery.endswith("warmer")  # a flaw may be a false alarm, but not in a sample
                is_worth_running = not is_noise and all(flaws <= one.flaws for one in merits.values())
                if is_worth_running and asker.is_untried(text) and (after := await asker.problems(text)) is not None:
                    own, new = self._against(before, after, is_retry=bool(standing))
                    self._is_tested |= bool(own)
                    merits.setdefault(text, _Merit(flaws, own, new, Indel.distance(self._text, text)))
                merit = merits.get(text, _WORST)
                is_least_bad = (
                    merit[:3] == min(merits.values(), default=merit)[:3] and not merit.flaws and not merit.new
                )
                is_good = is_least_bad and (
                    merit[:2] < held[:2] and merit.own <= held.own if held else is_repeated or not merit.own
                )
                if recovery != _NO_MODEL:
                    asker.grade(None if is_good else ReplyError.UNRESOLVED_CHECK, recovery)
                if is_good:
                    return text
        usable = [text for text, merit in merits.items() if not merit.new and not self._flaws.loose_names(text)]
        if merits and not usable:
            asker.problem = "Each of its answers broke something."
        return standing or min(usable, key=merits.__getitem__, default=self._text)

    def _against(self, before: Sequence[Result], after: Sequence[Result], *, is_retry: bool) -> tuple[int, int]:
        """Failures of this definition itself, and new ones. Until a subject's users follow, theirs say nothing."""
        known, is_awaited = {one.id for one in before}, self._site.is_subject or self._is_new
        new = [one for one in after if one.id not in known and (is_retry or not is_awaited)]
        return len(after) if is_retry else sum(map(self._is_own, after)), len(new)

    @property
    def _is_new(self) -> bool:
        return not self._site.name or self._name in (*self._intent.fresh, *self._intent.homes.get(self._asker.path, ()))

    @property
    def _new_function(self) -> str:
        """The one that the task brings in for this site to call."""
        names = [name for path, names in self._intent.homes.items() if language_of(path) for name in names]
        return next((name for name in names if name in self._wanted and name.islower()), "")

    def _is_own(self, failure: Result) -> bool:
        asker = self._asker
        is_import = re.search(r"ImportError|ModuleNotFound", failure.message) is not None
        if not self._name or (is_import and not mentions(failure.message, self._name)):
            return False
        test = source_of_test(failure, asker.context.tree, asker.briefing.draft) if failure.kind == "test" else ""
        if self._site.is_subject:
            return mentions(test, self._name) and failure.id in asker.context.targets
        is_innermost = any(one.path == asker.path and one.function == self._name for one in failure.frames[-1:])
        return is_innermost or mentions(background.failing_line(asker, failure) if self._is_new else test, self._name)

    async def _answers(self) -> AsyncGenerator[Answer]:
        asker, site, text = self._asker, self._site, self._text
        if not (function := Function.find(asker.path, text, site.name)):
            known = background.original_code(asker, self._intent) if self._is_new else ""
            first = about_site(asker.path, text, site, site.instruction, self._failure, known)
            for question in (first, *[first.warmer] * _WARM_SAMPLES):
                for answer in await asker.answers(question, text):
                    yield question.recovery, answer
            return
        is_free = site.is_subject and changes_signature(self._name, self._intent)
        if is_free and (
            spelled := Function.find(asker.path, with_spelled_signature(function, self._intent), site.name)
        ):
            is_free, function = spelled.text == text, spelled
            if not is_free and not self._flaws.count(spelled.text) and not new_result(self._name, self._intent):
                yield _NO_MODEL, spelled.text
        known = background.reading_of_settings(asker, self._intent) or background.habits(function, self._wanted)
        about = About(function, asker.can_prefill, site.instruction, self._failure, known, is_free)
        for recovery, answer in self._recoveries(about):
            if (given := await answer()) != text:
                yield recovery, given

    def _recoveries(self, about: About) -> Iterator[tuple[str, Callable[[], Awaitable[str]]]]:
        """The narrowest first. Samples go on for longer where a test can tell a right one."""
        site, lines = self._site, suspect_lines(about.function, self._site, self._intent, bool(self._wanted))
        ways = {"rewrite": partial(self._rewritten, about)}
        if lines and not about.may_change_signature and about.function.text == self._text:
            by_line = {"correct line": partial(self._line_by_line, about, lines, "")}
            is_local = about.can_prefill and not site.is_subject and not _NEEDS_MORE_LINES.search(site.instruction)
            ways = by_line | ways if is_local else ways | by_line
            if is_local and (call := self._new_function):
                led = {"lead line": partial(self._line_by_line, about, lines, call)}
                ways = led | ways if self._intent.copies else ways | led
        if about.can_prefill and (filled := self._argument_question(about)):
            yield filled.recovery, partial(self._answer_to, filled)
        yield from ((recovery, partial(way, is_warm=False)) for recovery, way in ways.items())
        is_only_renamed = (
            self._name in self._intent.reshaping.renames.values() and not site.is_subject and not self._wanted
        )
        for sample in range(0 if is_only_renamed else 2 * _WARM_SAMPLES):
            if sample < _WARM_SAMPLES or self._is_tested:
                yield from ((f"{recovery}, warmer", partial(way, is_warm=True)) for recovery, way in ways.items())

    def _argument_question(self, about: About) -> Question | None:
        """For a Python function that calls one definition, which has one new parameter."""
        if len(self._site.changes) != 1 or about.function.language != "python":
            return None
        calls = self._mechanic.calls(self._text, self._site.senders[0], self._site.changes[0])
        added, body = calls.added or (), about.function.body
        if len(added) != 1 or calls.replaces_a_parameter:
            return None
        if sum(line in body for line in calls.lines) != 1:
            return None
        is_literal = not self._wanted and not mentions(about.function.header, added[0])
        return about.argument(
            added[0],
            last_part(calls.change.name),
            lambda code: calls.with_arguments({added[0]: code}, body),
            is_literal=is_literal,
        )

    async def _rewritten(self, about: About, *, is_warm: bool) -> str:
        return await self._answer_to(about.rewrite().warmer if is_warm else about.rewrite())

    async def _answer_to(self, question: Question) -> str:
        return next(iter(await self._asker.answers(question, self._text)), self._text)

    async def _line_by_line(self, about: About, lines: list[int], call: str, *, is_warm: bool) -> str:
        asker, text = self._asker, self._text

        async def after(question: Question) -> tuple[str, About]:
            answer = next(iter(await asker.answers(question.warmer if is_warm else question, text)), text)
            return answer, replace(about, function=Function.find(asker.path, answer, self._site.name) or about.function)

        for line in lines:
            from_the_end = self._text.count("\n") - line  # imports and new lines come in above it
            asked = about.correct(text.count("\n") - from_the_end, call)
            text, about = await after(asked)
            loose = [name for name in sorted(self._flaws.loose_names(text)) if name in self._wanted and name.islower()]
            for name in loose[:1] if asker.can_prefill else ():
                text, about = await after(about.define(name, text.count("\n") - from_the_end, asked))
        return text
