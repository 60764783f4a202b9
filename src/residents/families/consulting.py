"""Asking a model that edits nothing, and may first look around the repository."""

import re

from residents.domain.chat import Request
from residents.domain.errors import ResidentsError
from residents.domain.policy import Policy
from residents.episode.events import Working
from residents.families.context import RunContext
from residents.families.dialogue import Dialogue
from residents.families.file.lookups import look_up
from residents.families.file.reply import Lookup, parse_reply
from residents.models.model import TooLongError
from residents.workspace.draft import Draft

_MOST_LOOKS = 4


async def consult(request: Request, draft: Draft, context: RunContext, policy: Policy) -> str:
    """Empty when the reply is of no use, so that the model-free answer stands."""
    dialogue = Dialogue(context.gateway, request)
    looks = _MOST_LOOKS if policy.explores else 0
    while True:
        context.log.record(Working(f"asking for {request.role}"))
        try:
            reply = await dialogue.reply()
        except TooLongError:
            return ""
        if reply.cut_off:
            return ""
        if not looks or re.search("<assign|<everywhere", reply.text) or not (lookups := _lookups_in(reply.text)):
            return reply.text
        looks -= 1
        answers = await look_up(lookups, request.address or request.role, draft, context, policy, dialogue.room // 2)
        dialogue.answer(answers + ("" if looks else "\n\nYou cannot look further. Give your answer."))


def _lookups_in(reply: str) -> list[Lookup]:
    try:
        return [lookup for lookup in parse_reply(reply).lookups if lookup.verb in ("read", "search", "uses")]
    except ResidentsError:
        return []
