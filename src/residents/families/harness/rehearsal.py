"""Replays a stored case of the reproducer or the reviewer.

The project has changed since, so only the form is judged.
"""

import re
from dataclasses import dataclass

from residents.domain.addresses import REVIEWER
from residents.domain.consultation import Answer, AnswerError, AnswerErrorKind
from residents.domain.errors import ResidentsError
from residents.families.advice import assigned_in
from residents.families.context import RunContext
from residents.families.converse import opening_for
from residents.families.editing.reply import parse_reply
from residents.families.prompting import render
from residents.families.specialist import Question

_MOST_REPLY_TOKENS = 4_096


def graded(address: str, reply: str) -> Answer:
    """Whether a reply has the form that the resident is asked for."""
    try:
        if address == REVIEWER:
            is_readable = bool(assigned_in(reply) or re.search(r"(?i)sound\b", reply))
        else:
            parsed = parse_reply(reply)
            is_readable = bool(parsed.edits or parsed.lookups or re.search(r"(?i)<requirement|no test", reply))
    except ResidentsError:
        is_readable = False
    error = AnswerError(AnswerErrorKind.UNREADABLE, "The reply is not in the form.")
    return Answer(reply, stumbles=() if is_readable else (error,))


@dataclass(frozen=True)
class Rehearsal:
    address: str
    context: RunContext

    async def answer(self, question: Question) -> Answer:
        gateway, role = self.context.gateway, "review" if self.address == REVIEWER else "resident"
        template = self.address.partition(":")[2]
        system = render("residents.families.harness", template, instructions=question.instructions, explores=False)
        request = await opening_for(gateway, role, system, lambda _: question.text, _MOST_REPLY_TOKENS, self.address)
        return graded(self.address, (await gateway.ask(request)).text)

    async def aclose(self) -> None:
        pass
