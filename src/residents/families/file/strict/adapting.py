"""A recipe under `strict`: a small model changes one statement at a time, by analogy with the recipe's examples.

Every question begins with the same examples, which a server then reads only once.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import dedent, indent
from typing import TYPE_CHECKING

from residents.domain.chat import Request
from residents.domain.evidence import Result
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.sites import covers
from residents.families.recipe.applying import lines_left, nearest_examples
from residents.families.recipe.cases import kind_of
from residents.families.recipe.names import requalified, with_imports
from residents.library.recipes import Example, Recipe
from residents.refactoring.rewrite import found_in, has_variables
from residents.syntax.errors import syntax_error
from residents.syntax.lexer import statement_at, tokens
from residents.syntax.outline import outline_of
from residents.verify.judgement import Trial

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_SYSTEM = "You update code, one statement at a time. Change nothing else. Reply with the new code only."
_MOST_LINES, _MOST_CHARACTERS = 4, 600  # of a statement
_SINGLE_EXAMPLES, _MOST_MENDS, _MOST_SUSPECTS = 3, 4, 16
_FENCE = re.compile(r"^```.*$", re.MULTILINE)

_Edits = Mapping[str, str]  # by a statement's old code, its new code


@dataclass(frozen=True)
class _Statement:
    start: int
    end: int
    margin: str
    code: str
    holder: str  # the definition that it is in


class Adapter:
    def __init__(self, asker: Asker, recipe: Recipe, text: str) -> None:
        self._asker, self._recipe, self._path, self._text = asker, recipe, asker.path, text
        self._statements = list(self._with_old_forms())
        nodes = (node for form in recipe.old_forms if has_variables(form) for node in found_in(self._path, text, form))
        self._matches = list(dict.fromkeys(map(_with_its_call, nodes)))
        self._lessons = {found.code: self._lessons_for(found.code) for found in self._statements}
        self._answers = defaultdict[str, set[str]](set)

    async def adapted(self) -> tuple[str, list[str]]:
        """The file's new text, and the definitions that were edited. What no answer fits is left as it is."""
        edits = await self._other_answers(list(self._lessons))
        edits = await self._mended(edits) if edits else edits
        return self._with(edits), [found.holder for found in self._statements if found.code in edits]

    async def _mended(self, edits: _Edits) -> _Edits:
        """While the checks object, the statements that they point at get another answer."""
        problems = await self._problems(edits)
        known = {problem.id for problem in await self._problems({})} if problems else set[str]()
        for _ in range(_MOST_MENDS):
            new = [problem for problem in problems if problem.id not in known]
            cited = self._cited(edits, new)
            if not new or not (others := await self._other_answers(cited or self._suspects(edits, new))):
                break
            after = await self._problems(tried := {**edits, **others})
            # A check that stops at its first failure shows progress only by stopping somewhere else.
            has_moved_on = bool(cited) and others.keys().isdisjoint(self._cited(tried, after))
            if len(after) < len(problems) + has_moved_on:
                edits, problems = tried, after
        return edits

    async def _problems(self, edits: _Edits) -> list[Result]:
        trial = await self._asker.trial(self._with(edits)) or Trial()
        return [*trial.failures, *trial.errors]

    def _cited(self, edits: _Edits, problems: Sequence[Result]) -> list[str]:
        lines = dict(enumerate(self._with(edits).split("\n"), 1))
        frames = (frame for problem in problems for frame in problem.frames[-1:] if frame.path == self._path)
        cited = {lines.get(frame.line, "").strip() for frame in frames}
        return [old for old, new in edits.items() if not cited.isdisjoint(map(str.strip, new.split("\n")))]

    def _suspects(self, edits: _Edits, problems: Sequence[Result]) -> list[str]:
        """Those in a definition that a failure passes through, or else all, if they are few."""
        outline = outline_of(self._path, self._with(edits))
        frames = (frame for problem in problems for frame in problem.frames if frame.path == self._path)
        names = {holder.name for frame in frames if (holder := outline.at(frame.line))}
        near = dict.fromkeys(found.code for found in self._statements if found.holder in names and found.code in edits)
        return list(near or edits) if len(near or edits) <= _MOST_SUSPECTS else []

    async def _other_answers(self, codes: Sequence[str]) -> dict[str, str]:
        """For each statement the next answer that fits, and that it has not had before."""
        answers: dict[str, str] = {}
        for code in codes:
            for pieces, examples in self._lessons[code]:
                answer = code
                for piece in pieces:
                    answer = answer.replace(piece, await self._ask(piece, examples))
                answer = requalified(self._recipe, self._path, self._text, answer)
                if answer not in self._answers[code] and self._fits(code, answer):
                    self._answers[code].add(answers.setdefault(code, answer))
                    break
        return answers

    def _lessons_for(self, code: str) -> Iterator[tuple[Sequence[str], Sequence[Example]]]:
        """What to ask about, and with which examples.

        First all of both. Then only the old forms, which a crowded statement hides, and then one example of each kind,
        which the model follows more closely.
        """
        fitting = [found for found in self._recipe.examples if found.after.count("\n") < _MOST_LINES]
        yield [code], fitting
        if pieces := [piece for piece in self._matches if piece in code and piece != code]:
            yield pieces, fitting
        kinds: dict[object, Example] = {}
        for example in nearest_examples(fitting, code):
            kinds.setdefault(kind_of(example), example)
        yield from (([code], [example]) for example in list(kinds.values())[:_SINGLE_EXAMPLES] if [example] != fitting)

    async def _ask(self, code: str, examples: Sequence[Example]) -> str:
        system = f"{_SYSTEM}\n{self._recipe.instructions or self._recipe.description}"
        turns = (*(text for example in examples for text in (example.before, example.after)), code)
        reply = await self._asker.context.gateway.ask(Request("resident", system, turns, len(code) + 60, self._path))
        answer = "" if reply.cut_off else dedent(_FENCE.sub("", reply.text)).strip().rstrip(";,")
        return answer and answer + code[len(code.rstrip(";,")) :]  # the file's own style, and not the examples'

    def _fits(self, code: str, answer: str) -> bool:
        """It loses only what the recipe takes away, and has no new word that is not the recipe's."""
        recipe = self._recipe
        losable = _lost(" ".join(recipe.old_forms), "")
        losable.update(*(_lost(example.before, example.after) for example in recipe.examples))
        known = _words(code, recipe.instructions, *recipe.operations, *(example.after for example in recipe.examples))
        if not answer or _lost(code, answer) - losable or _words(answer) - known:
            return False
        text = self._spliced({code: answer})
        is_left = len(lines_left(recipe, self._path, text)) >= len(lines_left(recipe, self._path, self._text))
        return not (is_left or lines_left(recipe, self._path, answer) or syntax_error(self._path, self._text, text))

    def _with(self, edits: _Edits) -> str:
        text = with_imports(self._recipe, self._path, self._text, self._spliced(edits))
        return (self._asker.whole(self._text, text) if edits else None) or self._text

    def _spliced(self, edits: _Edits) -> str:
        lines = self._text.split("\n")
        for found in (found for found in reversed(self._statements) if found.code in edits):
            lines[found.start - 1 : found.end] = [indent(edits[found.code], found.margin)]
        return "\n".join(lines)

    def _with_old_forms(self) -> Iterator[_Statement]:
        """Of a long statement, only the one line."""
        lines, outline, end = self._text.split("\n"), outline_of(self._path, self._text), 0
        for start in lines_left(self._recipe, self._path, self._text):
            if start > end:
                more = statement_at("\n".join(lines[start - 1 : start + _MOST_LINES]), 0).count("\n")
                end = start + more * (more < _MOST_LINES)
                written, holder = "\n".join(lines[start - 1 : end]).rstrip(), outline.at(start)
                code, name = dedent(written), holder.name if holder else ""
                if len(code) <= _MOST_CHARACTERS and not covers(self._asker.spec.kept, self._path, name):
                    yield _Statement(start, end, written[: written.index(code.partition("\n")[0])], code, name)


def _with_its_call(node: "SgNode") -> str:
    """Asked about `clock.utcnow` alone, a model writes a call, and the old brackets would be left after it."""
    call = node.parent()
    return call.text() if call and call.field("function") == node else node.text()


def _lost(old: str, new: str) -> set[str]:
    """All strings count as one token."""
    return {'"' if token[0] == '"' else token for token in Counter(tokens(old)) - Counter(tokens(new))}


def _words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts)))
