"""A turn of the shell resident: commands in one terminal, until it has done or can say why not."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from residents.domain.addresses import MACHINE_SHELL
from residents.domain.chat import Reply, Request
from residents.domain.errors import BudgetSpentError
from residents.domain.turn import Message, Proposal, Turn
from residents.domain.wording import clip, listed
from residents.episode.events import Noted, Ran, Working
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse, opening_for
from residents.families.editing.reply import Code, ParsedReply, read_reply
from residents.families.prompting import describe_failures, render
from residents.families.resident import Briefing
from residents.families.shell import citations
from residents.models.model import TooLongError
from residents.sandbox.guard.ruling import GuardScope
from residents.sandbox.sandbox import Sandbox
from residents.sandbox.terminals.terminal import Terminal
from residents.sandbox.writes import Writes
from residents.workspace.document import EditError
from residents.workspace.draft import File

_MOST_REPLIES, _MOST_SMALL_REPLIES = 30, 6
_MOST_AT_ONCE = 8
_LONGEST_OUTPUT = 6_000
_NO_SANDBOX = "Without a sandbox there is no shell resident. In a disposable container, give --shell machine."
_PROMPTS = "residents.families.shell"
_MOST_REPLY_TOKENS = 4_096
_MOST_FILES = 60


@dataclass(frozen=True)
class ShellResident:
    context: RunContext
    timeout: float

    async def take_turn(self, briefing: Briefing) -> Turn:
        sandbox = await self.context.open_sandbox()
        if not sandbox.can_shield and self.context.shell != MACHINE_SHELL:
            return Turn(problem=_NO_SANDBOX)
        work = _ShellTurn(self.context, briefing, sandbox, self.timeout)
        async with work.stack:
            try:
                turn = await work.take()
            except (TooLongError, BudgetSpentError) as error:  # what it has written so far is still taken
                turn = Turn(problem=error.cause)
        return turn if briefing.task.job == "ask" else replace(turn, writes=self._kept(work.writes, briefing))

    def _kept(self, writes: Writes, briefing: Briefing) -> tuple[tuple[str, Proposal], ...]:
        context, left_out = self.context, dict(writes.left_out)
        left_out |= {
            path: "it is read-only in this task" for path in writes.files if context.is_read_only(path, briefing)
        }
        for reason in dict.fromkeys(left_out.values()):
            paths = listed(path for path in left_out if left_out[path] == reason)
            context.log.record(Noted(f"What the shell did to {paths} is no part of the change: {reason}.", "warning"))
        return _proposals(
            {path: file for path, file in writes.files.items() if path not in left_out}, briefing, context
        )


def _proposals(
    files: dict[str, File | None], briefing: Briefing, context: RunContext
) -> tuple[tuple[str, Proposal], ...]:
    """A new file with the bytes of a deleted one is a move, which its users can follow."""
    before = {path: context.tree.current(path, briefing.draft) for path in files}
    new = {file: path for path, file in files.items() if file and file.data and not before[path]}
    moves = {path: new.pop(old) for path, old in before.items() if old and not files[path] and old in new}
    destinations = set(moves.values())
    deleted_first = sorted(files, key=lambda path: files[path] is not None)  # a folder may take a deleted file's name
    return tuple(
        (path, Proposal(file and file.data, moves.get(path, ""), file and file.mode))
        for path in deleted_first
        if path not in destinations
        for file in [files[moves.get(path, path)]]
    )


@dataclass
class _ShellTurn:
    context: RunContext
    briefing: Briefing
    sandbox: Sandbox
    timeout: float
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    writes: Writes = field(default_factory=Writes)
    transcript: list[Ran] = field(default_factory=list[Ran])
    terminal: Terminal | None = None

    async def take(self) -> Turn:
        context, policy = self.context, await self.context.policy_of("resident")
        most = _MOST_SMALL_REPLIES if policy.small_questions else _MOST_REPLIES

        async def read(reply: Reply) -> Turn | FollowUp[Turn] | Retry[Turn]:
            try:
                parsed = read_reply(reply, context.shell)
                commands = _commands_in(parsed)
            except EditError as error:
                return Retry(str(error), Turn(problem=error.cause))
            endless = Turn(problem=f"It was still running commands after {most} replies.")
            return (
                FollowUp(lambda room: self._run_all(commands, room), endless) if commands else self._conclusion(parsed)
            )

        return await converse(
            context.gateway,
            await _opening(context, self.briefing, self.sandbox.reach),
            read,
            follow_ups=most - 1,
            retries=policy.retries,
            last_call="You can run no more. Say what you did and found.",
        )

    async def _run_all(self, commands: list[str], room: int) -> str:
        share = min(room // len(commands), _LONGEST_OUTPUT)
        return "\n\n".join([await self._run(command, share) for command in commands])

    async def _run(self, command: str, room: int) -> str:
        context, sandbox, is_machine = self.context, self.sandbox, self.context.shell == MACHINE_SHELL
        if refusal := context.approvals.refusal(context.shell, command, replace(sandbox.reach, is_machine=is_machine)):
            return refusal
        draft = self.briefing.draft
        self.terminal = self.terminal or await self.stack.enter_async_context(
            sandbox.machine(draft, self.writes) if is_machine else sandbox.terminal(draft, self.writes, context.checks)
        )
        context.effects.count += is_machine
        context.log.record(Working("running a command"))
        done = await self.terminal.run(command, self.timeout)
        output = context.secrets.mask(done.output)
        self.transcript.append(Ran(context.shell, command, done.exit_code, output, done.seconds))
        context.log.record(self.transcript[-1])
        ending = f"stopped after {done.seconds:.0f} s" if done.exit_code is None else f"exit status {done.exit_code}"
        return f"{clip(output.rstrip(), room)}\n({ending})".lstrip()

    def _conclusion(self, parsed: ParsedReply) -> Turn | Retry[Turn]:
        cited = citations.checked(parsed.text, self.transcript, self.context.tree.root)
        messages = tuple(Message(self.context.shell, recipient, text) for recipient, text in parsed.messages if text)
        turn = Turn(None, messages, cited.text, cited.sources, question=parsed.question)
        again = "Cite lines exactly as they were printed, and send your whole answer again."
        return Retry(f"No command printed this: {cited.unseen[0]}\n{again}", turn) if cited.unseen else turn


async def _opening(context: RunContext, briefing: Briefing, reach: GuardScope) -> Request:
    task, tree, assignment = briefing.task, context.tree, briefing.assignment
    files = tree.files()
    if len(files) > _MOST_FILES:
        files = sorted({"".join(path.partition("/")[:2]) for path in files})

    def prompt(room: int) -> str:
        return render(
            _PROMPTS,
            "briefing",
            task=clip(task.wording, room // 4),
            rules=context.rules("", room // 3),
            files=listed(files, _MOST_FILES),
            ignored=listed((name for name in tree.ignored() if "cache" not in name), 12),
            has_git=bool(tree.git_folders),
            changed=listed(briefing.draft.paths, 20),
            checks=context.checks,
            failures=describe_failures(assignment.failures, tree, briefing.draft, min(room // 5, 6_000)),
            objective=clip(assignment.objective, room // 10) if assignment.objective != task.text else "",
            inbox=clip(
                "\n".join(f"From {message.sender}: {message.text}" for message in (*briefing.answers, *briefing.inbox)),
                room // 6,
            ),
        )

    is_machine = context.shell == MACHINE_SHELL
    system = render(_PROMPTS, "system", asking=task.job == "ask", is_machine=is_machine, has_network=reach.has_network)
    return await opening_for(context.gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, context.shell)


def _commands_in(parsed: ParsedReply) -> list[str]:
    """A fence is a command only where it is all that the reply says: an answer may quote one."""
    commands = [lookup.subject for lookup in parsed.lookups if lookup.verb == "run" and lookup.subject]
    fences = [edit for edit in parsed.edits if isinstance(edit, Code) and edit.language in ("sh", "bash", "shell")]
    is_all = len(fences) == 1 and parsed.text.startswith("```") and parsed.text.endswith("```")
    if len(commands) > _MOST_AT_ONCE:
        raise EditError("Nothing was run.", f"Send at most {_MOST_AT_ONCE} commands in one reply.")
    return commands or [fence.text for fence in fences if is_all]
