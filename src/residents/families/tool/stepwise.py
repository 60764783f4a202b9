"""A request to a tool under `strict`: plain function calling, among a few operations and under a grammar.

The call is then questioned before it is made. All questions begin with the same operations, which a server reads once.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from residents.domain.chat import Reply, Request
from residents.domain.consultation import Answer, AnswerErrorKind
from residents.domain.wording import clip, first_line, listed
from residents.families.excerpt import chance_of_yes
from residents.families.prompting import render
from residents.families.tool.arguments import InvalidArgumentsError, object_in
from residents.families.tool.calling import Calls, StopError
from residents.families.tool.excerpts import excerpt
from residents.families.tool.grammar import call_grammar
from residents.families.tool.grounding import (
    empties_unasked,
    guesses_in,
    is_shown,
    without_idle_options,
    without_padding,
    words_left_out,
)
from residents.families.tool.operation import Arguments, ToolOperation, as_map
from residents.families.tool.paging import is_position
from residents.families.tool.schemas import declaration

_MOST_OFFERED, _MOST_OF_A_SMALL_TOOL = 4, 12
_OFFER_CHARACTERS, _ANSWER_CHARACTERS = 4_000, 900
_ATTEMPTS = 3
_MOST_TOKENS = 400
_LEAST_FIT, _LEAST_GIVEN = 0.5, 0.5  # likelihoods of a yes
_PROJECT = re.compile(r"(?:repo(?:sitory)?|project|root|working)_?(?:path|dir(?:ectory)?|folder|root)|cwd", re.I)


@dataclass(frozen=True)
class Stepwise:
    calls: Calls

    async def answer(self, ranked: Sequence[ToolOperation]) -> Answer:
        """The answer is the tool's own reply: a small model would only garble it."""
        readers = [found for found in ranked if not found.is_write_for(self.calls.entry)]
        is_read_only = self.calls.question.only_asks and 0 < len(readers) < len(ranked)
        offered = self._shortlist(readers if is_read_only else self._gentlest(ranked))
        asker, summary = _RequestAsker(self.calls, list(map(self._as_shown, offered))), self.calls.summary
        failures: list[tuple[ToolOperation, str]] = []
        while offered and len(failures) < _ATTEMPTS:
            operation = offered[0]
            try:
                operation, given = await asker.call(offered, failures[-1][1] if failures else "")
                if not await asker.fits(operation):
                    if failures:
                        break
                    withheld = " It was taken for a question, so only reads were tried." * is_read_only
                    raise StopError(f"The model found no operation of this tool that does that.{withheld}")
                given = await self._arguments(asker, operation, given)
                result = await self.calls.make(operation, given, self._doubt_about(operation, given))
            except InvalidArgumentsError as error:
                result = summary.record_error(AnswerErrorKind.UNREADABLE, f"No call could be made. {error.cause}")
            if not result.is_error:
                return self.calls.answer(excerpt(result, asker.text, _ANSWER_CHARACTERS))
            if operation.may_write and summary.errors[-1].lapse is AnswerErrorKind.FAILED_CALL:
                break  # its next guess might be taken, for the wrong thing
            # Only a read is tried in its place: a write that nobody asked for is worse than no answer.
            others = [
                found for found in offered if found is not operation and found in readers and operation in readers
            ]
            offered = others if any(failed is operation for failed, _ in failures) else [operation, *others]
            failures.append((operation, first_line(result.text, 200)))
        return self.calls.answer(problem=summary.errors[-1].detail)

    def _gentlest(self, ranked: Sequence[ToolOperation]) -> list[ToolOperation]:
        """A PUT drops the fields that it is not given, so a PATCH takes its place unless the request names it."""
        patches = {found.route["path"]: found for found in ranked if found.route.get("method") == "PATCH"}
        swapped = (
            patches.get(found.route["path"], found)
            if found.route.get("method") == "PUT" and found.name not in self.calls.question.text
            else found
            for found in ranked
        )
        return list({found.name: found for found in swapped}.values())

    def _shortlist(self, ranked: Sequence[ToolOperation]) -> Sequence[ToolOperation]:
        """A small tool is shown whole, so that no wording can hide the right operation."""
        size = sum(len(declaration(self._as_shown(operation))) for operation in ranked[:_MOST_OF_A_SMALL_TOOL])
        return ranked if len(ranked) <= _MOST_OF_A_SMALL_TOOL and size <= _OFFER_CHARACTERS else ranked[:_MOST_OFFERED]

    def _as_shown(self, operation: ToolOperation) -> ToolOperation:
        """With the parameters that are the model's to fill. The harness turns pages, and knows the project's folder."""
        settled, request = self._settled(operation), self.calls.question.text.lower()
        places = operation.route.get("places", {})
        unasked = [name for name in places if places[name] == "header" and name.lower() not in request]
        required = tuple(name for name in operation.required if name not in settled)
        parameters = {
            name: schema
            for name, schema in operation.parameters.items()
            if name in required or not (name in settled or name in unasked or is_position(name))
        }
        return replace(operation, parameters=parameters, required=required)

    def _settled(self, operation: ToolOperation) -> Arguments:
        root, has_path = str(self.calls.context.tree.root), re.search(r"(?<!\S)[/~]\w", self.calls.question.in_full)
        return {name: root for name in operation.required if _PROJECT.fullmatch(name) and not has_path}

    async def _arguments(self, asker: "_RequestAsker", operation: ToolOperation, given: Arguments) -> Arguments:
        """A value or a switch that the request does not show is kept only if the model finds it there when asked."""
        given = without_idle_options(operation, given, asker.text)
        defaults = {name: schema.get("default") for name, schema in operation.parameters.items()}
        unshown = [
            name
            for name, value in given.items()
            if value != defaults.get(name, value)
            and not is_shown(name if isinstance(value, bool) and name not in operation.required else value, asker.text)
        ]
        invented = [name for name in unshown if not await asker.is_given(name, given[name])]
        if missing := [name for name in invented if name in operation.required]:
            raise StopError(f"{operation.name} needs {listed(missing)}, which the request does not give.")
        kept = {name: value for name, value in given.items() if name not in invented}
        if operation.is_write_for(self.calls.entry):
            self._refuse_guesses(operation, kept := without_padding(operation, kept, asker.text), asker.text)
        return self._settled(operation) | kept

    def _refuse_guesses(self, operation: ToolOperation, arguments: Arguments, text: str) -> None:
        """A write cannot be taken back, so the model's word for a value is not enough."""
        for name, value in guesses_in(arguments, operation.parameters, text):
            guess = clip(json.dumps(value, ensure_ascii=False), 200)
            raise StopError(
                f"{operation.name} was not called: its {name} would be a guess, {guess}. "
                "Ask again in other words, or with a more capable model."
            )

    def _doubt_about(self, operation: ToolOperation, arguments: Arguments) -> str:
        text = self.calls.question.text
        if words := listed(
            f'"{word}"' for word in words_left_out(operation, arguments, text, self.calls.entry.address)
        ):
            return f"The call takes no account of {words}, and may do more or less than you asked."
        return "The call names no single thing, and may delete them all." * empties_unasked(operation, arguments, text)


@dataclass(frozen=True)
class _RequestAsker:
    calls: Calls
    shown: Sequence[ToolOperation]

    @property
    def text(self) -> str:
        """With what others have found, from which a value may come."""
        return clip(self.calls.question.in_full, 800)

    async def call(self, offered: Sequence[ToolOperation], fault: str) -> tuple[ToolOperation, Arguments]:
        names = {operation.name: operation for operation in offered}
        prompt = f"{self.text}\n\nThe last call failed: {fault}" if fault else self.text
        reply = await self._ask(prompt, grammar=call_grammar(found for found in self.shown if found.name in names))
        if reply.cut_off:
            raise InvalidArgumentsError("The arguments were cut off.")
        written = object_in(reply.text)
        if not (operation := names.get(str(written.get("name")))):
            raise InvalidArgumentsError(f"The reply is no call of {listed(list(names))}.")
        return operation, as_map(written.get("arguments"))

    async def fits(self, operation: ToolOperation) -> bool:
        """A small model always calls something."""
        return await self._chance(f"Can {operation.name} do what the request asks for?") >= _LEAST_FIT

    async def is_given(self, name: str, value: Any) -> bool:
        written = clip(json.dumps(value, ensure_ascii=False), 200)
        return await self._chance(f"Does the request state or imply that {name} is {written}?") >= _LEAST_GIVEN

    async def _chance(self, question: str) -> float:
        reply = await self._ask(
            f"Request: {self.text}\n\n{question} Answer yes or no.", choices=("Yes", "No"), alternatives=10
        )
        chance = chance_of_yes(reply, plainly=(1, 0))
        return 1 if chance is None else chance

    async def _ask(self, prompt: str, **aids: Any) -> Reply:
        values = {"declarations": map(declaration, self.shown), "instructions": self.calls.question.instructions}
        system = render("residents.families.tool", "calling", **values)
        request = Request("resident", system, (prompt,), _MOST_TOKENS, self.calls.entry.address)
        return await self.calls.context.gateway.ask(replace(request, **aids))
