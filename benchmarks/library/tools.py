"""Tasks for three of the MCP maintainers' servers: through a tool resident, and with all of a server's schemas at once.

python -m benchmarks.library.tools --out DIR [--set tasks|development] [--arm resident|schemas]

Needs mcp-server-git, mcp-server-time and mcp-server-filesystem on PATH. Both arms are told the server and the
project's folder, get three tries with the errors, and may write only where the task says to. A task is solved if the
reply to the last call holds the right text, or if a command finds the right state afterwards.
"""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import Tool

from benchmarks.library.running import (
    HERE,
    KeptOpen,
    Lines,
    added,
    model_flags,
    outcome_of,
    parser_for,
    project_in,
    share,
)
from benchmarks.releases import rows_of
from residents.app.project import Project
from residents.app.settings import Settings
from residents.bench.stats import mcnemar
from residents.domain.chat import Request
from residents.domain.usage import Usage
from residents.episode.events import Operated
from residents.families.tool.arguments import InvalidArgumentsError, object_in
from residents.models.budget import Caps
from residents.models.gateway import Gateway
from tests.support.projects import git, write

SERVERS = {"git": "mcp-server-git", "time": "mcp-server-time", "files": "mcp-server-filesystem ."}
_TRIES = 3
# In the form that small instruction models are trained to call functions in.
_SYSTEM = """You call functions to do what the user asks. You have these:
<tools>{tools}</tools>

Reply with one call in exactly this form, and nothing else:
<tool_call>[{{"name": "function_name", "arguments": {{"argument": "value"}}}}]</tool_call>"""
# The filesystem server's `tail` counts a final newline as a line, so the files that it is tried on have none.
_HISTORY = {
    "Start the shop": {"cart.py": "def total(items):\n    return sum(items)\n", "notes.txt": "Order bags\n"},
    "Add the price list": {
        "data/prices.csv": "name,price\ntea,3.49\ncoffee,4.2\ncocoa,3.9",
        "data/stock.csv": "name,count\ntea,12\ncoffee,8\n",
        "logs/app.log": "09:00 started\n12:00 sold tea\n18:00 shutting down",
    },
    "Round the prices": {"data/prices.csv": "name,price\ntea,3.5\ncoffee,4.2\ncocoa,3.9"},
    "Explain the install": {"README.md": "Run make to install.\n"},
}

Attempt = tuple[str, str, Usage]  # the last call, its reply if it succeeded, and the cost


def lay_out(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    git(write(root, {}), "init", "-qb", "main")
    git(root, "config", "user.name", "Bench")
    git(root, "config", "user.email", "bench@example.invalid")
    for message, files in _HISTORY.items():
        git(write(root, files), "add", "-A")
        git(root, "commit", "-qm", message)
    git(root, "branch", "spring-sale")
    git(write(root, {"notes.txt": "Order bags\nAsk Dana about the tax\n"}), "add", "-A")
    write(root, {"cart.py": "def total(items):\n    return 0\n"})


async def through_a_resident(project: Project, row: dict[str, Any], flags: dict[str, Any]) -> Attempt:
    address = await added(project, SERVERS[row["server"]], "mcp", row["server"])
    flags = {**flags, "allow_command": address, "rounds": 1, "apply": False}
    result = await outcome_of(project, "run" if "holds" in row else "ask", row["task"], [address], flags)
    calls = [event for event in project.log(result.run).read() if isinstance(event, Operated)]
    last = calls[-1] if calls else Operated(address, "", "failed")
    return last.call, last.result if last.state == "done" else "", result.usage


async def with_all_schemas(project: Project, row: dict[str, Any], gateway: Gateway) -> Attempt:
    command, *args = shlex.split(SERVERS[row["server"]])
    with Path(os.devnull).open("w") as errors:
        server = StdioServerParameters(command=command, args=args, cwd=project.tree.root)
        async with Client(stdio_client(server, errors)) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            schemas = [
                {"name": n, "description": t.description, "parameters": t.input_schema} for n, t in tools.items()
            ]
            system, usage, call = _SYSTEM.format(tools=json.dumps(schemas)), Usage(), ""
            conversation = [f"The project's folder: {project.tree.root}\n\n{row['task']}"]
            for _ in range(_TRIES):
                reply = await gateway.ask(Request("resident", system, tuple(conversation), 200))
                usage, call = usage + reply.usage, reply.text
                is_done, said = await _make(client, tools, reply.text, may_write="holds" in row)
                if is_done:
                    return call, said, usage
                conversation += [reply.text or "(empty)", f"That failed: {said[:300]}\nSend a mended call."]
    return call, "", usage


async def _make(client: Client, tools: dict[str, Tool], reply: str, *, may_write: bool) -> tuple[bool, str]:
    wanted: dict[str, Any] = {}
    with suppress(InvalidArgumentsError):
        wanted = object_in(reply)
    if not (tool := tools.get(str(wanted.get("name")))) or not isinstance(wanted.get("arguments", {}), dict):
        return False, "That is no call of one of the functions."
    if not may_write and not (tool.annotations and tool.annotations.read_only_hint):
        return False, "That function writes, and this is a question."
    try:
        result = await client.call_tool(tool.name, wanted.get("arguments", {}))
    except MCPError as error:
        return False, error.message
    return not result.is_error, "\n".join(getattr(block, "text", "") for block in result.content)


def is_solved(row: dict[str, Any], reply: str, root: Path) -> bool:
    if "holds" in row:
        return subprocess.run(row["holds"], shell=True, cwd=root, capture_output=True).returncode == 0
    return all(text in reply for text in row["says"]) and not any(text in reply for text in row.get("lacks", ()))


async def measure(given: Namespace) -> None:
    flags, project = model_flags(given), project_in(given.out, "shop")
    lines, rows = Lines(given.out / f"{given.set}.jsonl"), rows_of(HERE / f"tool_{given.set}.jsonl")
    gateway = KeptOpen(Settings(**flags).model_choices(), Caps(), project.log("schemas"), project.secrets)
    for arm in given.arm or ("resident", "schemas"):
        for row in (row for row in rows if not lines.has(id=row["id"], arm=arm)):
            lay_out(project.tree.root)
            began, project = time.monotonic(), project_in(given.out, "shop")
            work = (
                through_a_resident(project, row, flags)
                if arm == "resident"
                else with_all_schemas(project, row, gateway)
            )
            call, reply, usage = await work
            lines.add(
                id=row["id"],
                arm=arm,
                solved=is_solved(row, reply, project.tree.root),
                tokens=usage.input_tokens + usage.output_tokens,
                seconds=round(time.monotonic() - began, 1),
                call=call.replace(str(project.tree.root), "PROJECT"),
            )
    report(lines)


def report(lines: Lines) -> None:
    solved = {arm: {row["id"] for row in lines.where(arm=arm, solved=True)} for arm in ("resident", "schemas")}
    for arm in (arm for arm in solved if lines.has(arm=arm)):
        rows = lines.where(arm=arm)
        tokens, seconds = (sum(row[key] for row in rows) / len(rows) for key in ("tokens", "seconds"))
        print(f"{arm}: {share([row['solved'] for row in rows])}, {tokens:,.0f} tokens and {seconds:.0f} s a task")
    won, lost = len(solved["resident"] - solved["schemas"]), len(solved["schemas"] - solved["resident"])
    print(f"The resident alone solves {won}, and the schemas alone {lost}: p = {mcnemar(won, lost):.3f}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--set", choices=("tasks", "development"), default="tasks")
    parser.add_argument("--arm", choices=("resident", "schemas"), action="append")
    asyncio.run(measure(parser.parse_args()))
