"""The strategies for getting one site's new code. They differ, so that they do not all make the same mistake."""

import json
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from posixpath import dirname, splitext
from textwrap import dedent

from residents.domain.operation import split_place
from residents.domain.wording import clip, mentions
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import SourceFunction, code_of, definition_of
from residents.families.file.strict.mechanical import with_call, with_constant, with_handler, with_parts
from residents.families.file.strict.questions import CodeQuestion, FunctionQuestions
from residents.families.file.strict.site_questions import question_about
from residents.families.file.strict.sites import EditSite, covers
from residents.families.prompting import fenced
from residents.syntax.lexer import bracketed, calls_in
from residents.syntax.outline import Definition, language_of, lines_of, outline_of
from residents.syntax.symbols import last_part, owner_of

_LONG_FUNCTION_LINES, _MOST_LINES, _MOST_OPTIONS, _NEAR_LINES = 25, 4, 80, 10
_SHOWN_CHARACTERS, _RELATED_CHARACTERS, _TASK_CHARACTERS = 1_200, 700, 900

_Strategy = Callable[..., Awaitable[tuple[str, str]]]  # gives its name for the record, and the file's new text


class Strategies:
    def __init__(self, asker: Asker, site: EditSite, text: str, failure: str) -> None:
        self.objection = ""  # to the latest answer, for the next question
        self._asker, self._site, self._text, self._failure = asker, site, text, failure
        self._path, self._name, self._language = asker.path, last_part(site.name), language_of(asker.path)
        self._function = SourceFunction.find(asker.path, text, site.name)
        self._code = code_of(asker.path, text, site.name) or self._lines()

    async def answers(self) -> AsyncGenerator[tuple[str, str]]:
        """Yields each strategy's name, and the file's text as it answers.

        An `alone` question shows only the site and what it needs; the others continue the run's dialogue. A small model
        copies old code unless it first `explains` what changes, or quotes a line as wrong.
        """

        def warmer(*strategies: _Strategy) -> list[_Strategy]:
            return [partial(strategy, warm=True) for strategy in strategies]

        alone, explains, plain = partial(self._asked, alone=True), partial(self._asked, explains=True), self._asked
        explains_alone = partial(alone, explains=True)
        by_line: list[_Strategy] = [self._corrected] if self._lines_in_question() else []
        if self._function and len(self._function.body) > _LONG_FUNCTION_LINES:  # too slow to write again and again
            order = [self._corrected, *warmer(self._corrected), alone]
        elif self._site.must_behave_alike:
            order = [self._caught, alone, *by_line, explains, *warmer(alone, self._caught, plain, explains_alone)]
        elif not self._code:
            order = [alone, plain, *warmer(plain, alone, plain, alone)]
        else:
            order = [explains, alone, self._corrected, *warmer(plain, explains_alone, explains, alone)]
        for strategy in order:
            recovery, text = await strategy()
            if recovery:
                yield recovery, text

    def remember(self, text: str) -> None:
        code = dedent(code_of(self._path, text, self._site.name)) if self._site.name else ""
        if code or not self._text.strip():
            order = f"Rewrite `{self._site.name}`." if self._code else f"Write `{self._site.name or self._path}`."
            self._asker.dialogue.remember(order, fenced(clip(code or text, _SHOWN_CHARACTERS), self._language))

    async def _asked(self, *, alone: bool = False, explains: bool = False, warm: bool = False) -> tuple[str, str]:
        question = self._prompted(self._question(), alone=alone, warm=warm)
        if explains and self._code:
            facts = "".join(f"{change} " for change in self._site.callees)
            question = await self._asker.explained(question, f"{facts}The change in `{self._name or self._path}` is to")
        return await self._answer(question, self._text)

    def by_program(self) -> str | None:
        code = self._code
        for name in self._site.must_use:
            new = next(iter(self._new_code(name)), "")
            if function := SourceFunction.find(self._path, new, name):
                code = with_call(code, function)
            elif name.isupper() and (value := new.partition("=")[2].strip().removesuffix(";")):
                code = with_constant(code, name, value)
        for change in (change for change in self._site.callees if change.after.startswith("raises")):
            error = change.after.split()[1].rstrip(".")
            code = with_handler(code, last_part(change.name), error, is_python=self._language == "python")
        for change in (change for change in self._site.callees if change.parts):
            code = with_parts(code, last_part(change.name), dict(change.parts))
        return self._asker.whole(self._text, self._text.replace(self._code, code)) if code != self._code else None

    async def _caught(self, *, warm: bool = False) -> tuple[str, str]:
        """Where a call now raises, the reply is begun up to a `try` at that line."""
        lines, function = self._lines_in_question(), self._function
        is_raising = any(change.after.startswith("raises") for change in self._site.callees)
        if not (function and lines and is_raising and self._asker.can_prefill):
            return "", self._text
        start = " try:" if self._language == "python" else " try {"
        question = FunctionQuestions(function, can_prefill=True).rest_from(lines[0], start)
        return await self._answer(
            self._prompted(replace(question, recovery="catch"), alone=True, warm=warm), self._text
        )

    async def _corrected(self, *, warm: bool = False) -> tuple[str, str]:
        """Line by line. What follows in a short function is then written again, since it may have to fit."""
        text, name, can_prefill = self._text, self._site.name, self._asker.can_prefill
        is_known = self._site.cited or not self._site.is_subject
        if not (lines := self._lines_in_question() if is_known else await self._chosen_line()):
            return "", text
        for line in reversed(lines):
            if function := SourceFunction.find(self._path, text, name):
                question = FunctionQuestions(function, can_prefill).correct(line)
                is_long = can_prefill and len(function.body) > _LONG_FUNCTION_LINES
                near = "\n".join(function.lines[max(line - _NEAR_LINES, function.body.start) - 1 : line + _NEAR_LINES])
                _, text = await self._answer(self._prompted(question, alone=True, warm=warm, part=near * is_long), text)
        function = SourceFunction.find(self._path, text, name)
        is_short = function and len(function.body) <= _LONG_FUNCTION_LINES and lines[-1] + 1 in function.body
        if function and is_short and can_prefill and text != self._text and self._site.must_behave_alike:
            question = FunctionQuestions(function, can_prefill).rest_from(lines[-1] + 1)
            _, text = await self._answer(self._prompted(question, alone=True, warm=warm), text)
        return "correct line", text

    async def _chosen_line(self) -> list[int]:
        function = self._function
        lines = {function.lines[line - 1].strip(): line for line in function.body} if function else {}
        options = [json.dumps(line, ensure_ascii=False) for line in lines if re.search(r"\w", line)][:_MOST_OPTIONS]
        question, grammar = f"Which line of `{self._name}` must change for the task?", f"root ::= {' | '.join(options)}"
        chosen = await self._asker.written(question, "The line to change is `", grammar) if options else ""
        return [lines[chosen]] if chosen and chosen in lines else []

    async def _answer(self, question: CodeQuestion, text: str) -> tuple[str, str]:
        return question.recovery, next(iter(await self._asker.answers(question, text)), text)

    def _prompted(self, question: CodeQuestion, *, alone: bool, warm: bool, part: str = "") -> CodeQuestion:
        """A `part` of the site's code is shown in place of all of it."""
        site, asker = self._site, self._asker
        is_known = not self._code or (not alone and not self._failure and asker.dialogue.shows(self._code))
        needs_task = alone and (not site.must_behave_alike or warm)
        parts = [
            self._related() if alone else "",
            "" if is_known else fenced(dedent(part or self._code) if site.name else self._code, self._language),
            f"Task: {clip(asker.briefing.task.wording.strip(), _TASK_CHARACTERS)}\n" if needs_task else "",
            *map(str, site.callees),
            *site.requirements,
            *site.notes,
            self._failure and f"This fails:\n{self._failure}",
            self._order(),
            self.objection and f"An earlier try was wrong. {self.objection}",
            question.addition,
        ]
        prompt = "\n".join(dict.fromkeys(filter(None, parts)))
        recovery = question.recovery + (" alone" if alone and question.recovery in ("rewrite", "afresh") else "")
        question = replace(question, recovery=recovery, prompt=prompt, is_in_dialogue=not alone)
        return question.warmer if warm else question

    def _order(self) -> str:
        site, path = self._site, self._path
        if site.lines:
            return f"Rewrite only these lines of {path}."
        if not site.name:
            return f"Write the new definition for {path}." if self._text.strip() else f"{self._sibling()}Write {path}."
        if not self._code:
            return f"Write `{site.name}`, with no docstring or comment, and nothing else."
        if site.must_use and site.must_behave_alike:
            return f"Update `{site.name}` to use `{site.must_use[0]}` instead of repeating its code."
        if site.must_behave_alike:
            return f"Update `{site.name}` to match, so that it gives the same results as before."
        uses = "".join(f" It must use `{name}`." for name in site.must_use)
        return f"Update only `{site.name}`, for its own part of the task.{uses}"

    def _related(self) -> str:
        """What the task has written or changed. A new definition sees the old ones that it must work with."""
        asker, site, own = self._asker, self._site, f"{self._path}::{self._site.name}"
        if site.must_behave_alike or not site.name:
            codes = [code for name in site.must_use for code in self._new_code(name)]
        else:
            excerpt = asker.dialogue.excerpt
            places = [place for place in asker.spec.subjects if "::" in place and place != own]
            if self._code:
                places = [place for place in places if self._code_at(place) != self._code_at(place, old=True)]
                places += excerpt.used_by(own) if own in excerpt.definitions else []
            else:
                places += [place for place in excerpt.definitions if split_place(place)[0] == self._path]
            codes = [dedent(self._code_at(place)) for place in dict.fromkeys(places)]
        shown = [
            code for at, code in enumerate(codes) if code and sum(map(len, codes[: at + 1])) <= _RELATED_CHARACTERS
        ]
        return fenced("\n\n".join(shown), self._language) if shown else ""

    def _code_at(self, place: str, *, old: bool = False) -> str:
        path, name = split_place(place)
        now = self._text if path == self._path else self._asker.source(path)
        return code_of(path, self._asker.dialogue.excerpt.source(path) if old else now, name)

    def _new_code(self, name: str) -> list[str]:
        return [self._code_at(place) for place in self._asker.spec.subjects if place.endswith(f"::{name}")]

    def _sibling(self) -> str:
        asker, kind = self._asker, (dirname(self._path), splitext(self._path)[1])
        beside = (path for path in asker.dialogue.excerpt.texts if (dirname(path), splitext(path)[1]) == kind)
        shortest = min(map(asker.source, beside), key=len, default="")
        return f"A file beside it is:\n{fenced(shortest, self._language)}\n" if shortest else ""

    def _question(self) -> CodeQuestion:
        site = self._site
        if self._function:
            is_free = site.is_subject and not site.must_behave_alike and not self._has_its_signature()
            return FunctionQuestions(self._function, self._asker.can_prefill, may_change_signature=is_free).rewrite()
        return question_about(self._path, self._text, site, "" if self._code else self._opening())

    def _lines_in_question(self) -> list[int]:
        function, names = self._function, [last_part(change.name) for change in self._site.callees]
        body = function.body if function else range(0)
        calls = [line for line in body if function and any(mentions(function.lines[line - 1], name) for name in names)]
        lines = sorted(line for line in self._site.cited or calls if line in body)
        return lines if len(lines) <= _MOST_LINES else []

    def _has_its_signature(self) -> bool:
        """An operation has given it one, which no answer may undo."""
        operations = (operation for operation in self._asker.operations_made if operation.verb == "signature")
        places = (self._asker.spec.final_place(operation.subjects[0]) for operation in operations)
        return covers(places, self._path, self._site.name)

    def _opening(self) -> str:
        """How a new definition begins: with the parameters that the task spells out, or that similar functions have."""
        name, is_python, is_method = self._name, self._language == "python", bool(owner_of(self._site.name))
        if not name or self._language not in ("python", "javascript", "typescript"):
            return ""
        if name.isupper():
            return f"{name} =" if is_python else f"const {name} ="
        if name[0].isupper():
            return "@dataclass\n" * (is_python and "dataclass" in self._asker.dialogue.wanted_words) + f"class {name}"
        start = f"def {name}({'self' * is_method}" if is_python else f"{'function ' * (not is_method)}{name}("
        given = calls_in(self._asker.briefing.task.wording).get(name, [])
        signatures = {", ".join(bracketed(found.signature)[0]) for found in self._functions_in_tables()}
        are_names = all(argument.partition("=")[0].isidentifier() and argument[0].islower() for argument in given)
        spelt = [", ".join(given)] if given and are_names else [*signatures] if len(signatures) == 1 else []
        return f"{start}{', ' * start.endswith('self')}{spelt[0].removeprefix('self, ')}" if spelt else start

    def _functions_in_tables(self) -> list[Definition]:
        """The functions of this file that are listed in a table which is to change too."""
        texts = ((path, name, self._asker.source(path)) for path, name in map(split_place, self._asker.spec.subjects))
        found = ((text, definition_of(path, text, name)) for path, name, text in texts)
        tables = " ".join(lines_of(text, table) for text, table in found if table and table.kind == "variable")
        own = outline_of(self._path, self._text).definitions
        return [other for other in own if other.kind == "function" and mentions(tables, other.name)]

    def _lines(self) -> str:
        start, end = self._site.lines or (1, 0)
        return "\n".join(self._text.split("\n")[start - 1 : end])
