"""A command-line program. Its operations are the subcommands in its help, and it runs in the sandbox, on the draft."""

import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from residents.domain.errors import SetupError
from residents.domain.wording import first_line, listed
from residents.families.approvals import Approvals
from residents.families.specialist import ConnectorContext, Wanted
from residents.families.tool.operation import Arguments, ToolListing, ToolOperation, ToolResult, json_in
from residents.families.web import UnsentError
from residents.library.variables import keyless, reference_to
from residents.sandbox.sandbox import Sandbox
from residents.sandbox.terminals.terminal import Terminal
from residents.sandbox.writes import Writes
from residents.workspace.draft import Draft

_LISTED = re.compile(r"^[ \t│|]{1,8}([a-z][\w-]*)(?:, [\w-]+)*:?(?:[ \t]{2,}|\t)(\S.*?)[ │|]*$", re.MULTILINE)
_BRACED = re.compile(r"\{([\w-]+(?:,[\w-]+)*)\} \.\.\.")
_NO_OPERATIONS = ("help", "completion", "completions")
_PARAMETERS = {"arguments": {"type": "string", "description": "Its options and operands, quoted as in a shell."}}
_HELP_SECONDS = 20
_MOST_SUBCOMMANDS = 80
_HELP_CHARACTERS = 3_000


async def survey(wanted: Wanted, connector_context: ConnectorContext) -> ToolListing:
    try:
        program, *rest = [wanted.source] if shutil.which(wanted.source) else shlex.split(wanted.source)
    except ValueError as error:
        raise SetupError(f"{wanted.source!r} cannot be read as a command.", "Check its quotes.") from error
    if not shutil.which(program):
        raise SetupError(f"There is no program {program}.", "Install it, or give its path.")
    words = [connector_context.stored_path(Path(program).absolute(), wanted) if "/" in program else program, *rest]
    for variable in wanted.key_env:
        reference_to(variable)  # refuses a key in place of a variable's name
    command, name = keyless(shlex.join(words), connector_context.secrets), Path(words[-1]).stem
    source = {"command": command, "variables": list(wanted.key_env), "network": wanted.network}
    sandbox = await _open_sandbox(connector_context, (), network=False)
    async with sandbox.terminal(Draft(), Writes(), [command]) as terminal:
        if not (whole := await _help(terminal, command)):
            remedy = "If it needs files outside the project, name them with --allow-read."
            raise SetupError(f"`{command} --help` prints no help in the sandbox.", remedy)
        operations = [
            _operation(word, summary, [word], await _help(terminal, f"{command} {word}"), wanted)
            for word, summary in list(_subcommands(whole).items())[:_MOST_SUBCOMMANDS]
        ]
    about = next((line for line in whole.split("\n") if line[:1].isupper() and not line.startswith("Usage")), name)
    return ToolListing(wanted.name or name, about, source, operations or [_operation(name, about, [], whole, wanted)])


class Program:
    def __init__(
        self, address: str, source: dict[str, Any], connector_context: ConnectorContext, approvals: Approvals
    ) -> None:
        self._address, self._source = address, source
        self._connector_context, self._approvals = connector_context, approvals

    async def may_write(self, operation: ToolOperation) -> bool:
        """What it writes in the sandbox is gone afterwards. Only over a network can it do more."""
        return (await self._sandbox()).reach.has_network

    async def call(
        self, operation: ToolOperation, arguments: Arguments, draft: Draft, page_url: str = ""
    ) -> ToolResult:
        try:
            words = shlex.split(arguments.get("arguments", ""))
        except ValueError:
            return ToolResult("A quote in the arguments is not closed.", is_error=True)
        own = operation.route["words"]
        command = f"{self._source['command']} {shlex.join([*own, *words[len(own) * (words[:1] == own) :]])}".strip()
        sandbox, writes = await self._sandbox(), Writes()
        if refusal := self._approvals.refusal(self._address, command, sandbox.reach):
            return ToolResult(refusal, is_error=True)
        async with sandbox.terminal(draft, writes, [command]) as terminal:
            done = await terminal.run(command, self._connector_context.timeout)
        if done.exit_code is None:
            return ToolResult(f"It was stopped after {done.seconds:.0f} s.", is_error=True, is_uncertain=True)
        if done.exit_code in (126, 127):
            raise UnsentError(f"Its program cannot be run: {first_line(done.output)}", "Install it again.")
        if lost := listed([*writes.files, *writes.left_out]):
            cause = f"It wrote {lost}, and that is not kept: only the shell resident's commands change the project."
            return ToolResult(cause, is_error=True, is_uncertain=sandbox.reach.has_network)
        if done.exit_code:
            finding = "exit status 1" if done.exit_code == 1 else ""
            return ToolResult(f"exit status {done.exit_code}: {done.output}", is_error=True, finding=finding)
        return ToolResult(done.output, json_in(done.output))

    async def aclose(self) -> None:
        pass

    async def _sandbox(self) -> Sandbox:
        return await _open_sandbox(
            self._connector_context, tuple(self._source["variables"]), network=self._source["network"]
        )


async def _open_sandbox(connector_context: ConnectorContext, variables: tuple[str, ...], *, network: bool) -> Sandbox:
    sandbox = await connector_context.open_sandbox(variables, network)
    if not sandbox.can_shield:
        raise UnsentError("A program needs a sandbox, and there is none.", "Leave out --sandbox none.")
    return sandbox


async def _help(terminal: Terminal, command: str) -> str:
    for flag in ("--help", "-h"):
        done = await terminal.run(f"{command} {flag}", _HELP_SECONDS)
        if re.search(r"(?i)\b(?:usage|options|commands)\b", done.output):
            return done.output.strip()
    return ""


def _subcommands(text: str) -> dict[str, str]:
    described = dict(_LISTED.findall(text))
    if braced := _BRACED.search(" ".join(text.split())):
        return {word: described.get(word, "") for word in braced[1].split(",")}
    has_commands = re.search(r"(?i)commands\b|<(?:sub)?command>", text)
    return {word: summary for word, summary in described.items() if has_commands and word not in _NO_OPERATIONS}


def _operation(name: str, summary: str, words: list[str], text: str, wanted: Wanted) -> ToolOperation:
    route = {"words": words, "help": re.sub(r"[ \t─│╭╮╰╯]{2,}", "  ", text)[:_HELP_CHARACTERS]}
    return ToolOperation(name, summary, _PARAMETERS, ("arguments",), may_write=wanted.network, route=route)
