"""What users and their programs rely on, described as JSON, so that it can be compared with a release's."""

import ast
import asyncio
import dataclasses
import enum
import inspect
import json
import re
import shlex
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mcp import Client, StdioServerParameters

import residents
from tests.released.driving import CHECK, FIXES, TASK, WRONG, edit, flags_for, model

# The module imports more names, which are not meant for a family.
_FOR_FAMILIES = "Answer Entry LibraryFamily NewEntry Premises Question Specialist UnreachableError Wanted"
# docs/reference/formats.md makes only these public.
_OF_A_RESULT = "run outcome reason applied changed rounds usage diff answer warnings to_json"
# Their keys are data.
_TABLES = {"by_role", "by_resident", "by_model", "outcomes", "failure_types", "failing_tests", "by_kind", "recoveries"}


def lost(released, now, place=""):
    """What `released` has and `now` lacks. A list under `required` may shrink but not grow. Null fits anything."""
    if released is None or now is None:
        return []
    if isinstance(released, dict) and isinstance(now, dict):
        gone = [f"{place}/{key} is gone" for key in released if key not in now]
        return gone + [loss for key in released for loss in lost(released[key], now.get(key), f"{place}/{key}")]
    if isinstance(released, list) and isinstance(now, list):
        if place.endswith("/required"):
            return [f"{place}: {item} is new" for item in now if item not in released]
        return [f"{place}: {item} is gone" for item in released if all(lost(item, other) for other in now)]
    return [] if released == now else [f"{place} was {released!r}, and is {now!r}"]


def commands(machine, *words):
    """Each command's arguments and flags, as its --help gives them."""
    usage, *sections = re.split(r"\n\n(?=\S)", machine.ok(*words, "--help").out)
    found = {"flags": [], "arguments": [], "required": []}
    below = {}
    for section in sections:
        title, _, body = section.partition("\n")
        for row in re.split(r"\n(?=  \S)", body):
            head = row.strip().splitlines()[0].split("  ")[0] if row.startswith("  ") else ""
            if title == "Options:":
                flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", head)
                takes = " VALUE" * (not head.endswith(flags[-1]))
                found["flags"] += [f"{flag}{takes}" for flag in flags]
                found["required"] += flags * ("required]" in row)
            elif title == "Arguments:":
                place = f"argument {len(found['arguments']) + 1}"
                found["arguments"].append(place + "..." * ("..." in head))
                found["required"] += [place] * ("required]" in row)
            elif head and "COMMAND [ARGS]" in usage:
                below |= commands(machine, *words, head)
    return {" ".join(["residents", *words]): found} | below


def mcp_tools(machine):
    async def listed():
        words = ["-m", "residents", "mcp", "--repo", str(machine.repo)]
        async with Client(StdioServerParameters(command=sys.executable, args=words, env=machine.env)) as client:
            return (await client.list_tools()).tools

    return {
        tool.name: {
            "input": {"required": []} | _schema(tool.input_schema, tool.input_schema, "required"),
            "output": _schema(tool.output_schema, tool.output_schema, "always"),
            "hints": tool.annotations.model_dump(by_alias=True, exclude_none=True),
        }
        for tool in asyncio.run(listed())
    }


def _schema(part, whole, required):
    """Without its prose and its class names. An output may promise more fields, so its `required` is renamed."""
    if isinstance(part, list):
        return [_schema(item, whole, required) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _schema(whole["$defs"][part["$ref"].rpartition("/")[2]], whole, required)
    return {
        required if key == "required" else key: _schema(value, whole, required)
        for key, value in part.items()
        if key != "$defs" and not (key in ("title", "description") and isinstance(value, str))
    }


def python_names(_):
    names = {name: _described(getattr(residents, name)) for name in residents.__all__}
    attributes = names["RunResult"]["attributes"]
    return names | {"RunResult": {"attributes": {name: attributes[name] for name in _OF_A_RESULT.split()}}}


def family_names(_):
    module = import_module("residents.families.specialist")
    return {name: _described(getattr(module, name)) for name in _FOR_FAMILIES.split()}


def _described(value):
    if inspect.isfunction(value):
        return _signature(value)
    if issubclass(value, enum.Enum):
        return {member.name: member.value for member in value}
    if issubclass(value, Exception):
        return {"is a ResidentsError": issubclass(value, residents.ResidentsError)}
    members = {name: member for name, member in vars(value).items() if not name.startswith("_")}
    if not dataclasses.is_dataclass(value):
        # A protocol's methods are called by position, so the names of their parameters are free.
        return {
            name: {"async": inspect.iscoroutinefunction(method), "takes": len(inspect.signature(method).parameters)}
            for name, method in members.items()
        }
    methods = {name: _signature(member) if inspect.isfunction(member) else None for name, member in members.items()}
    return {"attributes": {field.name: None for field in dataclasses.fields(value)} | methods, "new": _signature(value)}


def _signature(function):
    found = {"async": inspect.iscoroutinefunction(function), "parameters": {}, "required": []}
    for number, (name, parameter) in enumerate(inspect.signature(function).parameters.items(), 1):
        about = f"at {number}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else parameter.kind.description
        if parameter.default is not parameter.empty:
            about += f", default {parameter.default!r}"
        elif parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            found["required"].append(name)
        found["parameters"][name] = about
    return found


def harbor_agent(_):
    """From its source, since Harbor needs Python 3.12."""
    module = ast.parse(Path(find_spec("residents.harbor").origin).read_text())
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    agent = classes["ResidentsAgent"]
    values = {ast.unparse(node.targets[0]): node.value for node in agent.body if isinstance(node, ast.Assign)}
    methods = {node.name: node for node in agent.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    options = classes[values["options_model"].id].body
    return {
        "bases": [ast.unparse(base) for base in agent.bases],
        "name": ast.literal_eval(methods["name"].body[-1].value),
        "methods": [
            f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}{name}({', '.join(a.arg for a in node.args.args)})"
            for name, node in methods.items()
            if not name.startswith("_")
        ],
        "options": [node.target.id for node in options if isinstance(node, ast.AnnAssign)],
    }


def shape(value, name=""):
    """The keys of a JSON value and the types under them. A list or a table is described by its first item."""
    match value:
        case dict() if name in _TABLES:
            return {"*": shape(next(iter(value.values()), None))}
        case dict():
            return {key: shape(item, key) for key, item in value.items()}
        case list():
            return {"[]": shape(next(iter(value), None))}
    return {str: "text", bool: "boolean", int: "number", float: "number"}.get(type(value))


def _ending(done):
    assert done.out, done.err
    return {"status": done.status, "outcome": done.json.get("outcome"), "json": shape(done.json)}


def _command(line, state, replies, machine):
    if state:
        machine.lay_out(state)
    with model(replies or {}) as server:
        return _ending(machine.residents(*shlex.split(line), "--json", *(flags_for(server) if replies else ())))


def _batch(machine):
    ending = _command("batch ../tasks.jsonl --out ../out", "batch", FIXES, machine)
    return ending | {"line": shape(json.loads((machine.folder / "out/results.jsonl").read_text().splitlines()[-1]))}


def _output(line, state="", replies=None):
    return partial(_command, line, state, replies)


_RUN = f"run '{TASK}' --rounds 1 --check"
_EXITS_EARLY = {"calc.py": edit("def add(a, b):", "import os\n\nos._exit(0)\n\n\ndef add(a, b):")}
PARTS = {
    "commands": commands,
    "mcp": mcp_tools,
    "python": python_names,
    "families": family_names,
    "harbor": harbor_agent,
    "run, verified": _output(f"{_RUN} '{CHECK}'", replies=FIXES),
    "run, unverified": _output(f"{_RUN} true", replies=FIXES),
    "run, unverified and accepted": _output(f"{_RUN} true --accept-unverified", replies=FIXES),
    "run, refused": _output("run ''"),
    "run, interrupted": lambda machine: _ending(machine.interrupt_a_run()),
    "fix, failed": _output(f"fix --rounds 1 --check '{CHECK}'", replies=WRONG),
    "fix, unsafe": _output(f"fix --rounds 1 --check '{CHECK}'", replies=_EXITS_EARLY),
    "fix, nothing to fix": _output("fix --check true", replies=FIXES),
    "ask": _output("ask 'What does add do?' --to calc.py", replies={"calc.py": "It subtracts, at calc.py:2."}),
    "plan": _output(f"plan --check '{CHECK}'", replies=FIXES),
    "doctor": _output("doctor --check true", replies=FIXES),
    "locate": _output("locate double"),
    "impact": _output("impact calc.py::add"),
    "show, applied": _output("show", "applied"),
    "show, failed": _output("show", "failed"),
    "show, interrupted": _output("show", "interrupted"),
    "show, no run": _output("show"),
    "runs": _output("runs", "applied"),
    "stats": _output("stats", "failed"),
    "context": _output("context", "applied"),
    "verify": _output("verify ../package", "package"),
    "memory list": _output("memory list", "applied"),
    "checkpoint list": _output("checkpoint list", "checkpoint"),
    "library list": _output("library list", "library"),
    "library show": _output("library show tool:orders", "library"),
    "batch": _batch,
    "bench": _output("bench ../tasks --out ../results", "bench", FIXES),
}
