"""A request to a tool under `strict`: the model chooses among a few operations, and fills in the arguments.

All its questions begin with the same list of operations, which a server then reads only once.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from residents.domain.chat import Reply, Request
from residents.domain.consultation import Answer, AnswerErrorKind
from residents.domain.wording import clip, first_line, listed, mentions
from residents.families.excerpt import chance_of_yes
from residents.families.tool.arguments import InvalidArgumentsError, object_in
from residents.families.tool.calling import Calls, StopError
from residents.families.tool.excerpts import excerpt
from residents.families.tool.grammar import arguments_grammar
from residents.families.tool.operation import Arguments, Schema, ToolOperation
from residents.families.tool.paging import is_position
from residents.families.tool.schemas import signature
from residents.library.ranking import shared_terms

_MOST_OFFERED, _MOST_OF_A_SMALL_TOOL = 4, 12
_OFFER_CHARACTERS, _SIGNATURE_CHARACTERS, _ANSWER_CHARACTERS = 3_000, 1_500, 900
_ATTEMPTS = 3
_MOST_TOKENS = 400
_LEAST_FIT, _LEAST_GIVEN = 0.5, 0.5  # likelihoods of a yes
_PROJECT = re.compile(r"(?:repo(?:sitory)?|project|root|working)_?(?:path|dir(?:ectory)?|folder|root)|cwd", re.I)


@dataclass(frozen=True)
class Stepwise:
    calls: Calls

    async def answer(self, ranked: Sequence[ToolOperation]) -> Answer:
        """The answer is the tool's own reply: a small model would only garble it."""
        readers = [found for found in ranked if not found.may_write or self.calls.entry.says_reads(found.name)]
        offered = self._shortlist(readers if readers and self.calls.question.only_asks else ranked)
        asker = _RequestAsker(self.calls, "\n\n".join(map(self._described, offered)))
        operation, fault = await asker.choice(offered), ""
        for _ in range(_ATTEMPTS):
            try:
                result = await self.calls.make(operation, await self._arguments(asker, operation, fault))
            except InvalidArgumentsError as error:
                result = self.calls.summary.record_error(AnswerErrorKind.UNREADABLE, error.cause)
            if not result.is_error:
                return self.calls.answer(excerpt(result, asker.text, _ANSWER_CHARACTERS))
            if operation.may_write and self.calls.summary.errors[-1].lapse is AnswerErrorKind.FAILED_CALL:
                break  # its next guess might be taken, for the wrong thing
            if not fault:
                fault = first_line(result.text, 200)
                continue
            # Only a read is tried in its place: a write that nobody asked for is worse than no answer.
            offered = [other for other in offered if other is not operation and other in readers]
            if not offered or operation.may_write:
                break
            try:
                operation, fault = await asker.choice(offered), ""
            except StopError:
                break
        return self.calls.answer(problem=self.calls.summary.errors[-1].detail)

    def _shortlist(self, ranked: Sequence[ToolOperation]) -> Sequence[ToolOperation]:
        """A small tool is shown whole, so that no wording can hide the right operation."""
        size = sum(len(self._described(operation)) for operation in ranked[:_MOST_OF_A_SMALL_TOOL])
        return ranked if len(ranked) <= _MOST_OF_A_SMALL_TOOL and size <= _OFFER_CHARACTERS else ranked[:_MOST_OFFERED]

    def _described(self, operation: ToolOperation) -> str:
        return clip(signature(operation, list(self._open(operation))), _SIGNATURE_CHARACTERS)

    def _open(self, operation: ToolOperation) -> dict[str, Schema]:
        """The parameters that are the model's to fill. The harness turns pages, and knows the project's folder."""
        settled = self._settled(operation)
        return {
            name: schema
            for name, schema in operation.parameters.items()
            if name not in settled and (name in operation.required or not is_position(name))
        }

    def _settled(self, operation: ToolOperation) -> Arguments:
        root, has_path = str(self.calls.context.tree.root), re.search(r"(?<!\S)[/~]\w", self.calls.question.in_full)
        return {name: root for name in operation.required if _PROJECT.fullmatch(name) and not has_path}

    async def _arguments(self, asker: "_RequestAsker", operation: ToolOperation, fault: str) -> Arguments:
        """A value that the request does not show is kept only if the model can find it there when it is asked."""
        parameters = self._open(operation)
        given = await asker.arguments(operation, parameters, fault) if parameters else {}
        unshown = [
            name
            for name, value in given.items()
            if name in parameters and value != parameters[name].get("default") and not _is_shown(value, asker.text)
        ]
        invented = [name for name in unshown if not await asker.is_given(operation, name)]
        if missing := [name for name in invented if name in operation.required]:
            raise StopError(f"{operation.name} needs {listed(missing)}, which the request does not give.")
        return self._settled(operation) | {name: value for name, value in given.items() if name not in invented}


@dataclass(frozen=True)
class _RequestAsker:
    calls: Calls
    offer: str

    @property
    def text(self) -> str:
        """With what others have found, from which a value may come."""
        return clip(self.calls.question.in_full, 800)

    async def choice(self, offered: Sequence[ToolOperation]) -> ToolOperation:
        """A small model always picks one, so it is then asked whether that one will do, or else the best match."""
        names, chosen = {operation.name: operation for operation in offered}, offered[0]
        if len(names) > 1:
            reply = await self._ask("Which function fits the request best? Reply with its name.", choices=tuple(names))
            chosen = names[max((name for name in names if mentions(reply.text, name)), key=len, default=chosen.name)]
        for operation in [chosen] if offered[0] is chosen or offered[0].may_write else [chosen, offered[0]]:
            if await self._chance(f"Can {operation.name} do what the request asks for?") >= _LEAST_FIT:
                return operation
        raise StopError(f"No operation of this tool does that. The nearest is {chosen.name}.")

    async def arguments(self, operation: ToolOperation, parameters: dict[str, Schema], fault: str) -> Arguments:
        question = f"Write the arguments of {operation.name} for the request, as JSON."
        question += " Leave out optional ones that the request does not mention." * (
            len(parameters) > len(operation.required)
        )
        question += f"\nThe last call failed: {fault}" if fault else ""
        reply = await self._ask(question, grammar=arguments_grammar(parameters, operation.required))
        if reply.cut_off:
            raise InvalidArgumentsError("The arguments were cut off.")
        return object_in(reply.text)

    async def is_given(self, operation: ToolOperation, name: str) -> bool:
        return await self._chance(f"Does the request say what {name} of {operation.name} should be?") >= _LEAST_GIVEN

    async def _chance(self, question: str) -> float:
        reply = await self._ask(f"{question} Answer yes or no.", choices=("Yes", "No"), alternatives=10)
        chance = chance_of_yes(reply, plainly=(1, 0))
        return 1 if chance is None else chance

    async def _ask(self, question: str, **aids: Any) -> Reply:
        system = f"You turn a request into a function call.\n{self.calls.question.instructions}".strip()
        prompt = f"Functions:\n{self.offer}\n\nRequest: {self.text}\n\n{question}"
        request = Request("resident", system, (prompt,), _MOST_TOKENS, self.calls.entry.address)
        return await self.calls.context.gateway.ask(replace(request, **aids))


def _is_shown(value: Any, text: str) -> bool:
    """Whether the request holds the value, or any part of a list or an object. A boolean always passes."""
    if isinstance(value, bool) or value is None:
        return True
    if isinstance(value, list | dict):
        parts: list[Any] = [*(value.values() if isinstance(value, dict) else value)]  # pyright: ignore[reportUnknownMemberType]
        return not parts or any(_is_shown(part, text) for part in parts)
    if isinstance(value, str):
        return bool(shared_terms(value, text)) or value.lower() in text.lower()
    return _digits(f"{value:.15g}") in map(_digits, re.findall(r"\d+(?:[.,]\d+)*", text))


def _digits(number: str) -> str:
    """Those that stay when "5%" becomes 0.05, or "1.2M" 1200000."""
    return re.sub(r"\D", "", number).strip("0")
