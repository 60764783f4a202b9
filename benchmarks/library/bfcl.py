"""BFCL's tool calls: through a tool resident, and by plain calling with as many schemas as fit the window.

python -m benchmarks.library.bfcl DATA --out DIR --set pooled|live|own|unfit --arm resident|schemas [--development]

DATA is the folder `bfcl_eval/data` of the bfcl-eval wheel. The even-numbered cases are for development, and the odd
ones are reported. `pooled` puts the functions of 25 cases on one server, with others of their half, 200 in all; `own`
gives a case only its own; `unfit` has requests that none of those serves. `live` is pooled too, from requests that
users sent: the first for each of 100 functions. Nothing is run: the first call is judged.

Plain calling is given a perfect search: the functions of all 25 cases, and then others until the window is full. That
prompt is the same for a whole server, so that a processor reads it once and not for minutes in each case.
"""

import asyncio
import json
import random
import re
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from benchmarks.library.running import Lines, model_flags, parser_for, project_in, share
from benchmarks.releases import rows_of
from residents.app.request import new_request
from residents.app.run.context import open_context
from residents.domain.chat import Request
from residents.episode.events import Called, Event
from residents.families.context import RunContext
from residents.families.specialist import Question
from residents.families.tool.arguments import InvalidArgumentsError, object_in
from residents.families.tool.operation import Arguments, ToolOperation, ToolResult
from residents.families.tool.resident import ToolResident
from residents.families.tool.schemas import Simplifier
from residents.library.entry import Card, Entry

POOL, _CASES_A_SERVER = 200, 25
_FILES = {"unfit": "irrelevance", "live": "live_multiple"}
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_REPLY_TOKENS, _REQUEST_CHARACTERS = 200, 600
# As SmolLM3's own chat template words it.
_SYSTEM = """You may call one or more functions to assist with the user query.
You are provided with function signatures within <tools></tools> XML tags:
<tools>
{tools}
</tools>

For each function call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>"""

ToolCall = tuple[str, Arguments]
Function = dict[str, Any]


@dataclass(frozen=True)
class Case:
    id: str
    request: str
    functions: list[Function]  # those that requests to this server need come first
    answer: dict[str, Any]  # by function, the values that each argument may have. Empty where none fits


@dataclass
class Recorder:
    """A server whose calls all succeed."""

    calls: list[ToolCall] = field(default_factory=list)

    async def may_write(self, operation: ToolOperation) -> bool:
        return False

    async def call(self, operation: ToolOperation, arguments: Arguments, *_: object) -> ToolResult:
        self.calls.append((operation.name, arguments))
        return ToolResult("Done.")

    async def aclose(self) -> None:
        pass


def cases_in(data: Path, name: str, *, is_development: bool) -> list[Case]:
    file = f"BFCL_v4_{_FILES.get(name, 'multiple')}.json"
    answers = (
        {} if name == "unfit" else {r["id"]: r["ground_truth"][0] for r in rows_of(data / "possible_answer" / file)}
    )
    rows = [row for row in rows_of(data / file) if int(re.findall(r"\d+", row["id"])[0]) % 2 != is_development]
    rows = [row for row in rows if name != "live" or len(row["question"][0]) == 1]  # no earlier turn or system prompt
    cases = [
        Case(row["id"], row["question"][0][-1]["content"], _standard(row["function"]), answers.get(row["id"], {}))
        for row in rows
    ]
    if name == "live":
        firsts = {next(iter(case.answer)): case for case in reversed(cases)}
        cases = [case for case in cases if case is firsts[next(iter(case.answer))]][:100]
    return list(_pooled(cases)) if name in ("pooled", "live") else cases


def _pooled(cases: list[Case]) -> Iterator[Case]:
    """Two cases whose answers have the same name cannot share a server: their schemas differ."""
    servers: list[list[Case]] = [[] for _ in cases[::_CASES_A_SERVER]]
    for case in cases:
        free = (server for server in servers if all(other.answer.keys() != case.answer.keys() for other in server))
        min(free, key=len).append(case)
    for server in servers:
        right = (found for case in server for found in case.functions if found["name"] in case.answer)
        functions: dict[str, Function] = {}
        for found in [*right, *(found for case in [*server, *cases] for found in case.functions)]:
            functions.setdefault(found["name"], found)
        yield from (replace(case, functions=list(functions.values())[:POOL]) for case in server)


def _shuffled(functions: list[Function]) -> list[Function]:
    return random.Random(0).sample(functions, len(functions))


def _standard(node: Any) -> Any:
    """BFCL's schemas have Python's names for types."""
    if isinstance(node, dict):
        typed = {"type": _TYPES.get(node["type"], node["type"])} if isinstance(node.get("type"), str) else {}
        return {key: _standard(value) for key, value in node.items()} | typed
    return list(map(_standard, node)) if isinstance(node, list) else node


def operation_of(function: Function) -> ToolOperation:
    own = Simplifier({}).plain(function["parameters"])
    required = tuple(own.get("required", ()))
    return ToolOperation(function["name"], function["description"], own.get("properties", {}), required, False)


async def through_a_resident(case: Case, context: RunContext) -> ToolCall | None:
    entry, server = Entry("tool", "bfcl", "project", Path(), Card(kind="mcp", description="")), Recorder()
    operations = list(map(operation_of, _shuffled(case.functions)))
    await ToolResident(entry, operations, server, context).answer(Question(case.request, ""))
    return next(iter(server.calls), None)


async def with_schemas(case: Case, context: RunContext) -> ToolCall | None:
    room = await context.gateway.room("resident", _REPLY_TOKENS) - len(_SYSTEM) - _REQUEST_CHARACTERS
    sizes = accumulate(len(json.dumps(found)) + 1 for found in case.functions)
    shown = _shuffled([found for found, size in zip(case.functions, sizes, strict=True) if size <= room])
    system = _SYSTEM.format(tools="\n".join(map(json.dumps, shown)))
    request = Request("resident", system, (case.request,), _REPLY_TOKENS)
    with suppress(InvalidArgumentsError):
        call = object_in((await context.gateway.ask(request)).text)
        if call.get("name") in [found["name"] for found in shown] and isinstance(call.get("arguments"), dict):
            return call["name"], call["arguments"]
    return None


def is_right(case: Case, call: ToolCall | None) -> bool:
    if not call or not case.answer:
        return not call and not case.answer
    return call[0] in case.answer and _fits(call[1], case.answer[call[0]])


def _fits(given: Any, right: Any) -> bool:
    """By BFCL's rules: an empty text allows an argument to be left out, and texts are compared loosely."""
    if isinstance(right, dict):
        options = {key: value if isinstance(value, list) else [value] for key, value in right.items()}
        return (
            isinstance(given, dict)
            and given.keys() <= right.keys()
            and all(
                any(_fits(given[key], one) for one in ones) if key in given else "" in ones
                for key, ones in options.items()
            )
        )
    if isinstance(right, list):
        return isinstance(given, list) and len(given) == len(right) and all(map(_fits, given, right))
    if isinstance(right, str) and isinstance(given, str):
        return re.sub(r"[ ,./_*^-]", "", given).lower() == re.sub(r"[ ,./_*^-]", "", right).lower()
    return given == right and isinstance(given, bool) == isinstance(right, bool)


async def measure(given: Namespace) -> None:
    project, lines, tokens = project_in(given.out, "empty"), Lines(given.out / "bfcl.jsonl"), list[int]()
    group = {"set": given.set, "arm": given.arm, "half": "development" if given.development else "unseen"}

    def count(event: Event) -> None:
        if isinstance(event, Called):
            tokens.append(event.reply.usage.input_tokens + event.reply.usage.output_tokens)

    request = new_request(project, "ask", "BFCL", (), model_flags(given) | {"context_window": given.context_window})
    async with open_context(project, request, project.log(request.run, count)) as context:
        for case in cases_in(given.data, given.set, is_development=given.development)[: given.first]:
            if not lines.has(id=case.id, **group):
                began, _ = time.monotonic(), tokens.clear()
                call = await (through_a_resident if given.arm == "resident" else with_schemas)(case, context)
                cost = {"tokens": sum(tokens), "seconds": round(time.monotonic() - began, 1)}
                lines.add(id=case.id, **group, right=is_right(case, call), **cost, call=call)
    print(share([row["right"] for row in lines.where(**group)]))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", choices=("pooled", "live", "own", "unfit"), required=True)
    parser.add_argument("--arm", choices=("resident", "schemas"), required=True)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--first", type=int)
    parser.add_argument("--context-window", type=int)
    asyncio.run(measure(parser.parse_args()))
