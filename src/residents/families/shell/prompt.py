"""What the shell resident is told."""

from residents.domain.addresses import MACHINE_SHELL
from residents.domain.chat import Request
from residents.domain.wording import clip, listed
from residents.families.context import RunContext
from residents.families.converse import opening_for
from residents.families.prompting import describe_failures, render
from residents.families.resident import Briefing
from residents.sandbox.guard.ruling import GuardScope

_PROMPTS = "residents.families.shell"
_MOST_REPLY_TOKENS = 4_096
_MOST_FILES = 60


async def opening(context: RunContext, briefing: Briefing, reach: GuardScope) -> Request:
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
