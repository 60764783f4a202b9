"""Running two forms of a function side by side: an answer beside the old code, or beside another answer.

Thin tests leave most functions without any input, so the model writes a few calls. It need not know their results.
"""

import json
import math
import re
from dataclasses import dataclass, replace

from residents.domain.errors import ResidentsError
from residents.domain.paths import is_test
from residents.domain.turn import Proposal
from residents.domain.verdict import Difference
from residents.families.excerpt import without_imports
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import definition_of
from residents.families.file.strict.imports import with_needed_imports
from residents.families.file.strict.sites import EditSite
from residents.families.prompting import fenced
from residents.refactoring.codebase import Codebase
from residents.refactoring.source import is_javascript
from residents.syntax.errors import snippet_error
from residents.syntax.lexer import bracketed
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal

_MOST_CALLS, _TEST_CHARACTERS = 3, 500
_CONSTRUCTORS = ("__init__", "constructor")
_LITERALS = r"""
arguments ::= "(" (argument (", " argument){0,7})? ")"
argument ::= keyword value
value ::= plain | "[" values "]" | "(" values ")" | "{" " "? entries "}" | "new "? name arguments
entries ::= (entry (", " entry){0,5} " "?)?
values ::= (value (", " value){0,3})?
entry ::= (text | [A-Za-z_0-9]{1,20}) ": " value
plain ::= "-"? [0-9] [0-9.]{0,11} | text | "True" | "False" | "None" | "true" | "false" | "null"
text ::= "\"" [^"\n]{0,70} "\"" | "'" [^'\n]{0,70} "'"
"""


@dataclass(frozen=True)
class Contrast:
    differences: tuple[Difference, ...] = ()
    is_known: bool = False  # some input gave a result

    @property
    def is_same(self) -> bool:
        return self.is_known and not self.differences


class Oracle:
    def __init__(self, asker: Asker, site: EditSite) -> None:
        self._asker, self._path, self._site, self._name = asker, asker.path, site, site.name
        self._calls: list[str] | None = None
        self.can_run = (asker.path.endswith(".py") or is_javascript(asker.path)) and not is_test(asker.path)

    async def with_old(self, text: str, *, needs_calls: bool) -> Contrast:
        """Compares with the old code.

        Calls that pass a new argument are left out, as old JavaScript would ignore it.
        """
        excerpt = self._asker.dialogue.excerpt
        seen = await self._contrast(excerpt.draft, self._asker.draft_with(text), needs_calls=needs_calls)
        old = definition_of(self._path, excerpt.source(self._path), self._name)
        is_limited = old and is_javascript(self._path) and not owner_of(self._name) and "..." not in old.signature
        most = len(bracketed(old.signature)[0]) if old and is_limited else math.inf
        return replace(
            seen, differences=tuple(found for found in seen.differences if len(bracketed(found.input)[0]) <= most)
        )

    async def between(self, text: str, other: str) -> Contrast:
        return await self._contrast(self._asker.draft_with(text), self._asker.draft_with(other))

    async def _contrast(self, old: Draft, new: Draft, *, needs_calls: bool = True) -> Contrast:
        path, checker = self._path, self._asker.context.candidates
        forms = [
            definition_of(path, source_of(path, self._asker.context.tree, side), self._name) for side in (old, new)
        ]
        if not (checker and self.can_run and old != new and all(form and form.kind == "function" for form in forms)):
            return Contrast()
        own = f"{path}::{self._name}"
        written = await self._sample_calls(source_of(path, self._asker.context.tree, new)) if needs_calls else []
        calls = {f"{path}::sample_call_{number}": call for number, call in enumerate(written)}
        sides = [self._with_calls(side, list(calls.values())) for side in (old, new)]
        seen = await checker.compare(sides[0], sides[1], [*calls, own], recorded_on=new)
        differences = (replace(found, input=calls.get(found.place, found.input)) for found in seen.differences)
        worked = (found for found in differences if found.is_sure and not _is_crash(found.before))
        return Contrast(tuple(sorted(worked, key=lambda found: found.place == own)), any(seen.compared.values()))

    async def outcomes(self, text: str) -> list[str]:
        """What each sample call gives or raises."""
        definition = definition_of(self._path, text, self._name)
        is_callable = self.can_run and definition and definition.kind == "function"
        return await self._outcomes(text, await self._sample_calls(text)) if is_callable else []

    async def _outcomes(self, text: str, calls: list[str]) -> list[str]:
        draft, checker = self._asker.draft_with(text), self._asker.context.candidates
        if not (checker and calls):
            return []
        places = [f"{self._path}::sample_call_{number}" for number in range(len(calls))]
        sides = self._with_calls(draft, ['"no value"'] * len(calls)), self._with_calls(draft, calls)
        return [found.after for found in (await checker.compare(*sides, places, recorded_on=draft)).differences]

    async def _sample_calls(self, text: str) -> list[str]:
        """Where all of them have arguments of the wrong form, the model is shown a test and asked again."""
        if self._calls is None:
            calls = await self._written_calls(text, "")
            is_junk = calls and not self._site.callees and all(map(_is_junk, await self._outcomes(text, calls)))
            self._calls = await self._written_calls(text, test) if is_junk and (test := self._test()) else calls
        return self._calls

    async def _written_calls(self, text: str, test: str) -> list[str]:
        owner, callee = last_part(owner_of(self._name)), json.dumps(last_part(self._name))
        if owner:
            made = json.dumps(f"{'new ' * is_javascript(self._path)}{owner}")
            callee = made if last_part(self._name) in _CONSTRUCTORS else f'{made} arguments "." {callee}'
        definition, language = definition_of(self._path, text, self._name), language_of(self._path)
        names = [name for name in bracketed(definition.signature if definition else "")[0] if name != "self"]
        question = "".join(f"{change} " for change in self._site.callees) + (test and f"{fenced(test, language)}\n")
        how = "arguments in the form of those in that test" if test else "literal arguments for the task's own cases"
        question += f"Write {_MOST_CALLS} short calls of `{self._name}({', '.join(names)})`, with {how}."
        root = f'root ::= ("\\n" {callee} {_arguments_rule(names)}){{{_MOST_CALLS}}}'
        written = await self._asker.written(question, f"```{language}", f"{root}\n{self._vocabulary(names)}{_LITERALS}")
        calls = dict.fromkeys(call for call in [*written.split("\n"), *self._borrowed_calls()] if call.endswith(")"))
        return [call for call in calls if not snippet_error(self._path, self._function(0, call))]

    def _test(self) -> str:
        """The start of the nearest file of tests."""
        index = self._asker.context.index
        near = [*sorted(index.importers(self._path)), *(index.paths if self._asker.dialogue.excerpt.is_whole else ())]
        texts = (without_imports(path, index.text(path)) for path in near if is_test(path))
        return next(filter(None, texts), "")[:_TEST_CHARACTERS]

    def _vocabulary(self, parameters: list[str]) -> str:
        """The grammar's rules for what may be called, and for the names of arguments."""
        dialogue, is_script = self._asker.dialogue, is_javascript(self._path)
        names = [*(["Date", "Map", "Set"] if is_script else ["date", "datetime", "set"]), *dialogue.defined_names]
        classes = (found for found in dialogue.excerpt.definitions.values() if found.kind == "class")
        written = [*parameters, *(field for found in classes for field in bracketed(found.contract)[0])]
        words = [] if is_script else [word for item in written for word in re.findall(r"\A[a-z]\w*", item)]
        options = {"name": names, "keyword": ["", *(f"{word}=" for word in words)]}
        return "\n".join(
            f"{rule} ::= {' | '.join(map(json.dumps, dict.fromkeys(texts)))}" for rule, texts in options.items()
        )

    def _borrowed_calls(self) -> list[str]:
        """Calls with the arguments on which a callee has changed, since this function may pass its own on."""
        differing = (
            call for change in self._site.callees for call in self._asker.dialogue.differing_calls[change.name]
        )
        return [] if owner_of(self._name) else [f"{self._name}({call.partition('(')[2]}" for call in differing]

    def _with_calls(self, draft: Draft, calls: list[str]) -> Draft:
        context, path = self._asker.context, self._path
        editor = context.editor(path, draft)
        text = "\n".join([editor.text, *(self._function(number, call) for number, call in enumerate(calls))])
        text = with_needed_imports(path, editor.text, text, Codebase(context.tree, context.index, draft))
        try:
            return with_proposal(context.tree, draft, path, Proposal(editor.encoded(text))) if calls else draft
        except ResidentsError:  # so these calls are not compared
            return draft

    def _function(self, number: int, call: str) -> str:
        if is_javascript(self._path):
            return f"function sample_call_{number}() {{\n  return {call};\n}}\n"
        return f"\ndef sample_call_{number}():\n    return {call}\n"


def _arguments_rule(parameters: list[str]) -> str:
    """A grammar rule that allows only as many arguments as the function takes."""
    least = sum("=" not in name for name in parameters)
    if not least or any(name.startswith(("*", "/", "...")) for name in parameters):
        return "arguments"
    return f'"(" argument (", " argument){{{least - 1},{len(parameters) - 1}}} ")"'


def is_accident(ending: str) -> bool:
    """An error that code seldom raises on purpose."""
    return _is_crash(ending) or ending in ("raises IndexError", "raises KeyError", "no result")


def _is_junk(ending: str) -> bool:
    return is_accident(ending) or "NaN" in ending or ending.startswith("raises ValueError")


def _is_crash(ending: str) -> bool:
    return re.match(r"raises (Type|Name|Reference|Attribute|UnboundLocal|Recursion)Error", ending) is not None
