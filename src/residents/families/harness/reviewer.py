"""Reads a change that has passed its checks against what was asked. It can object, and can approve nothing."""

import re
from dataclasses import dataclass

from residents.domain.addresses import REVIEWER
from residents.domain.paths import is_test
from residents.domain.turn import Message, Turn
from residents.domain.wording import clip
from residents.families.advice import assigned_in
from residents.families.consulting import consult
from residents.families.context import RunContext
from residents.families.dialogue import opening_for
from residents.families.harness.rehearsal import graded
from residents.families.prompting import render
from residents.families.resident import Briefing
from residents.workspace.patch import readable_diff

_PROMPTS = "residents.families.harness"
_MOST_REPLY_TOKENS = 2_048
_MOST_OBJECTIONS = 5
_CONTEXT_LINES = 12


@dataclass(frozen=True)
class Reviewer:
    """Its objective lists the requirements. Each message of its turn is an objection."""

    context: RunContext

    async def take_turn(self, briefing: Briefing) -> Turn:
        context, draft = self.context, briefing.draft
        policy = await context.escalation.model_policy(context.gateway, "review")
        tests = [path for path in draft.paths if is_test(path)]

        def prompt(room: int) -> str:
            return render(
                _PROMPTS,
                "review",
                task=clip(briefing.task.wording, room // 3),
                requirements=briefing.assignment.objective,
                diff=clip(readable_diff(draft.without(tests), _CONTEXT_LINES), room // 2),
                tests=clip(readable_diff(draft.only(tests), 0), room // 10),
            )

        system = render(_PROMPTS, "reviewer", instructions=context.instructions_of(REVIEWER), explores=policy.explores)
        request = await opening_for(context.gateway, "review", system, prompt, _MOST_REPLY_TOKENS, REVIEWER)
        reply = await consult(request, draft, context, policy)
        context.consulted(REVIEWER, request.conversation[0], graded(REVIEWER, reply))
        objections = list(assigned_in(reply).items())[:_MOST_OBJECTIONS]
        if not objections and re.search(r"\b(?:not |un)sound\b", reply, re.IGNORECASE):
            objections = [(path, clip(reply, 1_000)) for path in draft.without(tests).paths[:1]]
        return Turn(messages=tuple(Message(REVIEWER, path, text) for path, text in objections if text))
