"""A request to a tool under `strict`: one small question for the operation, and one for each argument."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from residents.domain.chat import Reply, Request
from residents.domain.consultation import Answer, AnswerErrorKind
from residents.domain.wording import clip, first_line, mentions
from residents.families.tool.arguments import InvalidArgumentsError, object_in
from residents.families.tool.calling import Calls
from residents.families.tool.excerpts import excerpt
from residents.families.tool.operation import Arguments, Schema, ToolOperation
from residents.families.tool.paging import is_position
from residents.families.tool.schemas import signature
from residents.index.terms import parts_of
from residents.library.ranking import Ranking, shared_terms

_MOST_OFFERED = 5
_CLEAR_LEAD = 2.0
_ATTEMPTS = 3
_MOST_TOKENS = 160
_ANSWER_CHARACTERS = 900
_PROJECT = re.compile(r"(?:repo(?:sitory)?|project|root|working)_?(?:path|dir(?:ectory)?|folder|root)|cwd", re.I)
_NUMBER = re.compile(r"(?<![\w.:/-])-?\d+(?:\.\d+)?(?![\w:/-]|\.\w)")
_LITERAL = re.compile(r"""(?<!\w)["'`]([^"'`\n]+)["'`](?!\w)|\b(\d{4}-\d\d-\d\d)\b""")
_NUMERALS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


@dataclass(frozen=True)
class Stepwise:
    calls: Calls

    async def answer(self, ranked: Sequence[tuple[ToolOperation, float]]) -> Answer:
        """The answer is the tool's own reply: a small model would only garble it."""
        readers = [pair for pair in ranked if not pair[0].may_write]
        offered = dict(enumerate((readers if readers and self.calls.question.only_asks else ranked)[:_MOST_OFFERED]))
        at, fault = await self._chosen(offered), ""
        for _ in range(_ATTEMPTS):
            operation = offered[at][0]
            try:
                result = await self.calls.make(operation, await self._arguments(operation, fault))
            except InvalidArgumentsError as error:
                result = self.calls.summary.record_error(AnswerErrorKind.UNREADABLE, error.cause)
            if not result.is_error:
                return self.calls.answer(excerpt(result, self._text, _ANSWER_CHARACTERS))
            if operation.may_write and self.calls.summary.stumbles[-1].lapse is AnswerErrorKind.FAILED_CALL:
                break  # its next guess might be taken, for the wrong thing
            if not fault:
                fault = first_line(result.text, 200)
                continue
            # Only a read is tried in its place: a write that nobody asked for is worse than no answer.
            offered = {key: pair for key, pair in offered.items() if key != at and not pair[0].may_write and pair[1]}
            if not offered or operation.may_write:
                break
            at, fault = await self._chosen(offered), ""
        return self.calls.answer(problem=self.calls.summary.stumbles[-1].detail)

    @property
    def _order(self) -> str:
        return self.calls.question.text

    @property
    def _text(self) -> str:
        """With what others have found, from which a value may come."""
        return clip(self.calls.question.in_full, 800)

    async def _chosen(self, offered: dict[int, tuple[ToolOperation, float]]) -> int:
        first, *rest = offered
        if not rest or offered[first][1] > _CLEAR_LEAD * offered[rest[0]][1]:
            return first
        names = {operation.name: at for at, (operation, _) in offered.items()}
        options = "\n".join(f"{operation.name}: {_gist(operation.description)}" for operation, _ in offered.values())
        prompt = f"Functions:\n{options}\n\nRequest: {self._text}\n\nWhich function does this? Reply with its name."
        reply = await self._ask(prompt, choices=tuple(names))
        said = sorted((name for name in names if mentions(reply.text, name)), key=len)
        return names[said[-1]] if said else first

    async def _arguments(self, operation: ToolOperation, fault: str) -> Arguments:
        """An optional one is asked for only where the request gives a sign of it."""
        root, has_path = str(self.calls.context.tree.root), re.search(r"(?<!\S)[/~]\w", self._text)
        given: Arguments = {name: root for name in operation.required if _PROJECT.fullmatch(name) and not has_path}
        optional = [name for name in operation.parameters if name not in operation.required and not is_position(name)]
        named = [name for name in optional if _is_named(name, operation.parameters[name], self._order)]
        wanted = [name for name in (*operation.required, *named) if name not in given]
        filled = await self._filled(operation, wanted, {}, fault)
        if more := self._takers(operation, [name for name in optional if name not in wanted], filled):
            filled = await self._filled(operation, [*wanted, *more], filled, fault)
        return given | filled

    def _takers(self, operation: ToolOperation, free: list[str], filled: Arguments) -> list[str]:
        """For each sort of literal in the request that no argument holds yet, the likeliest that could."""
        used, schemas = json.dumps(filled, ensure_ascii=False), operation.parameters
        literals = {
            ("integer", "number"): _numbers_in(self._order),
            ("string", "array"): ["".join(groups) for groups in _LITERAL.findall(self._order)],
        }
        takers: list[str] = []
        for kinds, found in literals.items():
            fitting = [name for name in free if schemas[name].get("type") in kinds and "enum" not in schemas[name]]
            if any(not mentions(used, literal) for literal in found):
                ranking = Ranking({name: f"{name} {schemas[name].get('description', '')}" for name in fitting})
                takers += list(ranking.scores(self._order))[:1]
        return takers

    async def _filled(self, operation: ToolOperation, names: list[str], known: Arguments, fault: str) -> Arguments:
        """The reply is one JSON object. Where it can be, the harness writes all of it but the values."""
        last_time = f"\nThe last call failed: {fault}" if fault else ""
        brief = replace(operation, description=_gist(operation.description))
        described = clip(signature(brief, names), 1_500)
        prompt = f"{described}\n\nRequest: {self._text}{last_time}\n\nWrite the arguments for this request as JSON."
        values = dict(known)
        for name in [name for name in names if name not in known]:
            schema, choices = operation.parameters[name], _choices(operation.parameters[name], self._text)
            is_text = schema.get("type") == "string" and not choices
            opening = json.dumps({**values, name: 0}, ensure_ascii=False).removesuffix(" 0}") + ' "' * is_text
            if len(choices) == 1:
                values[name] = json.loads(choices[0])
                continue
            reply = await self._ask(
                prompt, opening, ('",', '"}', '"\n') * is_text, tuple(f"{opening} {c}" for c in choices)
            )
            if reply.cut_off:
                raise InvalidArgumentsError(f"The value of {name} was cut off.")
            if not reply.prefilled:
                return values | {key: value for key, value in object_in(reply.text).items() if key in names}
            values[name] = _value_in(reply.text[len(opening) :], is_text=is_text)
        return values

    async def _ask(
        self, prompt: str, prefill: str = "", stop: tuple[str, ...] = (), choices: tuple[str, ...] = ()
    ) -> Reply:
        system = f"You turn a request into a function call.\n{self.calls.question.instructions}".strip()
        request = Request("resident", system, (prompt,), _MOST_TOKENS, self.calls.entry.address)
        return await self.calls.context.gateway.ask(replace(request, prefill=prefill, stop=stop, choices=choices))


def _gist(description: str) -> str:
    return first_line(re.split(r"(?<=\.)\s", " ".join(description.split()))[0], 140)


def _is_named(name: str, schema: Schema, text: str) -> bool:
    choices = [choice for choice in schema.get("enum", ()) if isinstance(choice, str) and len(choice) > 2]
    if choices:
        return any(mentions(text.lower(), choice.lower()) for choice in choices)
    is_countless = schema.get("type") in ("integer", "number") and not _numbers_in(text)
    return not is_countless and all(shared_terms(part, text) for part in parts_of(name))


def _numbers_in(text: str) -> list[str]:
    spelled = [str(number) for number, word in enumerate(_NUMERALS) if number > 1 and mentions(text.lower(), word)]
    return list(
        dict.fromkeys([*(re.sub(r"(?<![\d.])0+(?=\d)", "", number) for number in _NUMBER.findall(text)), *spelled])
    )


def _choices(schema: Schema, text: str) -> list[str]:
    """As JSON. Empty where the value is free."""
    if values := schema.get("enum"):
        named = [value for value in values if mentions(text.lower(), str(value).lower())]
        return [json.dumps(value, ensure_ascii=False) for value in named or values]
    kind = schema.get("type")
    numbers = [number for number in _numbers_in(text) if kind == "number" or (kind == "integer" and "." not in number)]
    return ["true", "false"] if kind == "boolean" else numbers


def _value_in(added: str, *, is_text: bool) -> Any:
    with suppress(ValueError):
        return json.JSONDecoder(strict=False).raw_decode(f'"{added}"' if is_text else added.lstrip())[0]
    raise InvalidArgumentsError("That value is not JSON.")
