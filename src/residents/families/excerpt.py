"""How every question to a small model about a change begins: the code that matters, and then the task.

The text is the same for the whole run, so a model that keeps its state reads it once.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import dedent

from residents.domain.chat import Reply, Request, Role
from residents.domain.errors import ResidentsError
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.wording import clip, code_names_in, mentions
from residents.families.context import RunContext
from residents.families.editing.placing import lines_covered
from residents.families.operations import check_operations
from residents.families.prompting import fenced
from residents.index.lead import likeliest_definitions
from residents.index.locate import locate, neighbours
from residents.syntax.outline import Definition, language_of, lines_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.sources import source_of_test
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

SYSTEM = "You are an expert programmer."
_CODE_CHARACTERS, _TASK_CHARACTERS, _TEST_CHARACTERS, _RULES_CHARACTERS = 4_200, 1_200, 400, 300
_LONGEST_DEFINITION = 1_500  # of a longer one only the first lines are shown
_MOST_FILES_WHOLE, _MOST_LEADS = 16, 6
_EXPORT_LISTS = ("exports", "__all__")


@dataclass(frozen=True)
class Excerpt:
    context: RunContext
    draft: Draft  # the project after the task's operations
    texts: dict[str, str]  # by path, as shown
    is_whole: bool = False

    @staticmethod
    def of(context: RunContext) -> "Excerpt":
        """All of a small project, or the best-ranked definitions of a large one. Imports are left out."""
        draft = _operated(context)
        paths = sorted({*context.index.paths, *draft.paths} - draft.moves.keys())
        sources = [path for path in paths if language_of(path) and not is_test(path)]
        if len(sources) <= _MOST_FILES_WHOLE:
            texts = {path: without_imports(path, source_of(path, context.tree, draft)) for path in sources}
            if sum(map(len, texts.values())) <= _CODE_CHARACTERS:
                return Excerpt(context, draft, {path: text for path, text in texts.items() if text}, is_whole=True)
        return Excerpt(context, draft, _definitions_shown(_ranked_places(context), context, draft))

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """Those that are shown, by place. A field or a constructor counts as a part of its class."""
        return {
            f"{path}::{found.name}": found
            for path, shown in self.texts.items()
            for found in outline_of(path, self.source(path)).definitions
            if not found.is_constructor and found.name not in _EXPORT_LISTS
            if found.kind != "variable" or not owner_of(found.name)
            if self.source(path).split("\n", found.header)[found.header - 1].strip() in shown
        }

    @cached_property
    def text(self) -> str:
        context = self.context
        code = "".join(f"{path}\n{fenced(text, language_of(path))}\n" for path, text in self.texts.items())
        rules = context.rules("", _RULES_CHARACTERS)
        done = "; ".join(str(operation) for operation in context.spec.operations if operation.verb != "signature")
        parts = [
            f"{code}Task: {clip(context.task.wording.strip(), _TASK_CHARACTERS)}",
            rules and f"The project's rules: {rules}",
            self._failing_test and f"This test fails now:\n{self._failing_test}",
            f"Done already: {clip(done, _RULES_CHARACTERS)}" if self.draft else "",
        ]
        return "\n\n".join(part for part in parts if part)

    def source(self, path: str) -> str:
        return source_of(path, self.context.tree, self.draft)

    def code(self, place: str) -> str:
        return lines_of(self.source(split_place(place)[0]), self.definitions[place])

    def used_by(self, place: str) -> list[str]:
        """The other definitions that this one names."""
        code, name = self.code(place), split_place(place)[1]
        return [
            other
            for other, found in self.definitions.items()
            if other != place and owner_of(found.name) != name and mentions(code, last_part(found.name))
        ]

    def request(self, role: Role, *conversation: str) -> Request:
        first, *rest = conversation
        return Request(role, SYSTEM, (f"{self.text}\n\n{first}", *rest), 48)

    @cached_property
    def _failing_test(self) -> str:
        names = [last_part(found.name) for found in self.definitions.values()]
        failures = (failure for failure in self.context.baseline.failures if failure.kind == "test")
        tests = (dedent(source_of_test(failure, self.context.tree, Draft())) for failure in failures)
        related = (test for test in tests if len(test) <= _TEST_CHARACTERS and any(mentions(test, n) for n in names))
        return next((fenced(test) for test in related), "")


def yes_or_no(request: Request) -> Request:
    """Makes the request's last line a yes-or-no question, whose reply `chance_of_yes` reads."""
    *earlier, last = request.conversation
    context, gap, question = last.rpartition("\n")
    conversation = (*earlier, f"{context}{gap}Answer yes or no. {question}")
    return replace(request, conversation=conversation, choices=("Yes", "No"), alternatives=10)


def chance_of_yes(reply: Reply, plainly: tuple[float, float] = (0.6, 0.2)) -> float | None:
    """The probability of "yes" against "no", or None if the reply is neither.

    A small model says no to nearly everything, but the probabilities still rank well. If the server gives none, a yes
    and a no count as the two values of `plainly`.
    """
    odds = {"yes": 0.0, "no": 0.0}
    for text, likelihood in reply.tokens[0].alternatives if reply.tokens else ():
        if (word := text.strip().lower()) in odds:
            odds[word] += math.exp(likelihood)
    if total := sum(odds.values()):
        return round(odds["yes"] / total, 3)
    return dict(zip(odds, plainly, strict=True)).get("".join(re.findall(r"\w+", reply.text.lower())[:1]))


def _operated(context: RunContext) -> Draft:
    """The draft after the task's operations, except new parameters: the reading adds those after seeing the excerpt."""
    draft = Draft()
    for operation in (operation for operation in context.spec.operations if operation.verb != "signature"):
        with suppress(ResidentsError):
            draft = check_operations([operation], draft, context).draft
    return draft


def without_imports(path: str, text: str) -> str:
    lines, outline = text.split("\n"), outline_of(path, text)
    imports = [found for found in outline.imports if found.start and not outline.at(found.start)]
    exports = [
        found for found in outline.definitions if found.name in _EXPORT_LISTS and "(" not in lines_of(text, found)
    ]
    hidden = lines_covered([*imports, *exports])
    shown = "\n".join(line for number, line in enumerate(lines, 1) if number not in hidden)
    return re.sub(r"\n{3,}", "\n\n", shown).strip() if outline.definitions else ""


def _ranked_places(context: RunContext) -> Iterator[tuple[str, str]]:
    """What the reading is about, what the task names, what matches its words best, and the neighbours of those."""
    index, wording = context.index, context.task.wording
    read = (place for step in context.spec.operations if step.verb != "delete" for place in step.subjects)
    meant = [split_place(place) for place in (*read, *context.spec.subjects) if "::" in place]
    leads = [lead for lead in locate(index, wording, 2 * _MOST_LEADS) if not is_test(lead.path)][:_MOST_LEADS]
    named = [
        (lead.path, name) for lead in leads for name in lead.definitions if last_part(name) in code_names_in(wording)
    ]
    ranked = [*named, *likeliest_definitions(leads)]
    near = [
        (other.path, name) for lead in leads[:2] for other in neighbours(index, lead, 6) for name in other.definitions
    ]
    rest = [(lead.path, found.name) for lead in leads for found in index.outline(lead.path).definitions]
    for path, name in [*meant, *ranked[:4], *near[:6], *ranked, *near, *rest]:
        if language_of(path) and not is_test(path):
            yield split_place(context.spec.final_place(f"{path}::{name}"))


def _definitions_shown(places: Iterable[tuple[str, str]], context: RunContext, draft: Draft) -> dict[str, str]:
    shown: dict[str, dict[int, str]] = {}  # by path and line
    for path, name in dict.fromkeys(places):
        text = source_of(path, context.tree, draft)
        outline, lines = outline_of(path, text), text.split("\n")
        numbers = [owner.header for owner in outline.find(owner_of(name))[:1] if owner_of(name)]
        for found in outline.find(name)[-1:]:
            is_short = len(lines_of(text, found)) <= _LONGEST_DEFINITION
            numbers += range(found.start, (found.end if is_short else min(found.header + 3, found.end)) + 1)
        grown = shown | {path: shown.get(path, {}) | {number: lines[number - 1] for number in numbers}}
        if numbers and sum(len(line) + 1 for file in grown.values() for line in file.values()) <= _CODE_CHARACTERS:
            shown = grown
    return {path: "\n".join(file[number] for number in sorted(file)) for path, file in shown.items()}
