"""Answering a resident that wants to see more before it edits."""

import re
from collections.abc import Sequence

from residents.domain.errors import ResidentsError
from residents.domain.policy import Policy
from residents.domain.wording import clip, first_line
from residents.episode.events import Looked
from residents.families.context import RunContext
from residents.families.editing.reply import Lookup
from residents.families.search import PAGE, search
from residents.families.view import show_file, show_regions, with_imports
from residents.syntax.outline import outline_of
from residents.workspace.draft import Draft

_COMMAND_SECONDS = 120
_MOST_HOMES = 3
_MOST_AT_ONCE = 6


async def look_up(
    lookups: Sequence[Lookup], own: str, draft: Draft, context: RunContext, policy: Policy, room: int
) -> str:
    """`own` is the asker's address. All the answers together fit in `room` characters."""
    lookups, surplus = lookups[:_MOST_AT_ONCE], lookups[_MOST_AT_ONCE:]
    share = min(room // len(lookups), policy.shown_characters)
    answers: list[str] = []
    for lookup in lookups:
        answer = await _answer(lookup, own, draft, context, explores=policy.explores, room=share)
        context.log.record(Looked(own, str(lookup), answer))
        answers.append(f"[{first_line(str(lookup), 100)}]\n{answer}")
    return "\n\n".join([*answers, *([f"Only the first {_MOST_AT_ONCE} are answered at once."] if surplus else [])])


async def _answer(lookup: Lookup, own: str, draft: Draft, context: RunContext, *, explores: bool, room: int) -> str:
    if lookup.verb != "show" and not explores:
        return "You can see only your own file. Ask that file's resident in a <message>."
    try:
        match lookup.verb:
            case "search":
                return clip(search(lookup, draft, context), room)
            case "uses":
                return clip(_uses(lookup.subject, context), room)
            case "run":
                return clip(await _run(lookup.subject, own, draft, context), room)
            case "read":
                return _read(context.tree.address(lookup.subject, draft), lookup, draft, context, room)
            case _:
                return _read(own, lookup, draft, context, room)
    except ResidentsError as error:
        return error.cause


def _read(path: str, lookup: Lookup, draft: Draft, context: RunContext, room: int) -> str:
    if not context.tree.current(path, draft):
        return f"{path} does not exist."
    text = context.editor(path, draft).text
    if numbers := [int(number) for number in re.findall(r"\d{1,9}", lookup.lines)]:
        span = (numbers[0], numbers[-1] if len(numbers) > 1 else numbers[0] + 40)
        return show_regions(path, text, [span], room) or f"{path} has no such lines."
    if lookup.name:
        spans = [(definition.start, definition.end) for definition in outline_of(path, text).find(lookup.name)]
        return (
            show_regions(path, text, with_imports(path, text, spans), room) or f"{path} does not define {lookup.name}."
        )
    return show_file(path, text, room, (), (), "")


def _uses(name: str, context: RunContext) -> str:
    path, _, symbol = name.strip("`()").rpartition("::")
    homes = [path] if path else list(dict.fromkeys(home for home, _ in context.index.definers(symbol)))
    lines: list[str] = []
    for home in homes[:_MOST_HOMES]:
        lines.append(f"{symbol} is defined in {home}.")
        lines += [f"{user.path}: {user.why}" for user in context.index.users(home, symbol)[:PAGE]]
    return "\n".join(lines) or f"Nothing defines {symbol}."


async def _run(command: str, own: str, draft: Draft, context: RunContext) -> str:
    if not context.sandbox or not context.can_run:
        return "Commands cannot be run here."
    if refusal := context.approvals.refusal(own, command, context.sandbox.reach):
        return refusal
    done = await context.sandbox.run(command, draft, timeout=_COMMAND_SECONDS, shield=True, later=context.checks)
    ending = f"stopped after {_COMMAND_SECONDS} s" if done.exit_code is None else f"exit status {done.exit_code}"
    return f"{done.output}\n({ending}; nothing that it writes is kept)".lstrip()
