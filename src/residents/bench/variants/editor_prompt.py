"""What the central editor is told. It is kept short: on a CPU every token of it costs."""

from collections.abc import Sequence

from residents.domain.wording import clip
from residents.families.context import RunContext
from residents.families.prompting import describe_failures
from residents.families.resident import Briefing
from residents.families.view import show_file
from residents.syntax.outline import language_of

SYSTEM = (
    "You edit code. For each file that must change, write its path on a line, then a code fence with the whole new "
    "version of each definition that changes, and any new imports. Leave out what stays the same. For a new file, or "
    'one without definitions, give all of it. <move to="new/path"/> or <delete/> under a path moves or deletes it.'
)
_SMALL_FAILURES, _FAILURES = 900, 10_000


def opening(briefings: Sequence[Briefing], context: RunContext, room: int, *, is_small: bool) -> str:
    """The task comes last, where a small model heeds it most."""
    task = briefings[0].task
    objectives = [
        (briefing.assignment.address, briefing.assignment.objective.replace(task.text, "").strip())
        for briefing in briefings
    ]
    parts = [
        context.rules("", room // 3),
        shown_failures(briefings, context, min(room // 5, _SMALL_FAILURES if is_small else _FAILURES)),
        f"Task: {clip(task.wording, room // 4)}",
        clip("\n".join(f"In {path}: {objective}" for path, objective in objectives if objective), room // 8),
    ]
    return joined([shown_files(briefings, context, room - sum(map(len, parts))), *parts])


def following_up(faults: Sequence[str], users: Sequence[Briefing], context: RunContext, room: int) -> str:
    changes = " ".join(dict.fromkeys(message.text for user in users for message in user.inbox))
    parts = [
        clip(f"{changes} Update the files above to match.", room // 4) if users else "",
        clip("\n".join([*faults, "Send that again, fixed."]), room // 4) if faults else "",
    ]
    return joined([shown_files(users, context, room - sum(map(len, parts))), *parts])


def prefill_for(path: str) -> str:
    return f"{path}\n```{language_of(path)}"


def shown_failures(briefings: Sequence[Briefing], context: RunContext, room: int) -> str:
    failures = list(dict.fromkeys(failure for briefing in briefings for failure in briefing.assignment.failures))
    failing = describe_failures(failures, context.tree, briefings[0].draft, room)
    return failing and f"Failing:\n{failing}"


def shown_files(briefings: Sequence[Briefing], context: RunContext, room: int) -> str:
    """In the form that the reply should have, since a small model copies what it sees."""
    shown: list[str] = []
    for number, briefing in enumerate(briefings):
        path, assignment, draft = briefing.assignment.address, briefing.assignment, briefing.draft
        share = (room - sum(map(len, shown))) // (len(briefings) - number)
        frames = [frame.line for failure in assignment.failures for frame in failure.frames if frame.path == path]
        words = " ".join([briefing.task.wording, assignment.objective, *(message.text for message in briefing.inbox)])
        text = show_file(path, context.editor(path, draft).text, share, assignment.focus, frames, words)
        if not context.tree.current(path, draft):
            shown.append(f"{path} does not exist yet.")
        else:
            shown.append(f"{path}{' (read-only)' if context.is_read_only(path, briefing) else ''}\n{text}")
    return joined(shown)


def joined(parts: Sequence[str]) -> str:
    return "\n\n".join(filter(None, parts))
