"""A model that edits nothing: it reads the task, plans, diagnoses or reviews, and may first look around."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from residents.domain.chat import Reply, Request, Role
from residents.domain.errors import ResidentsError
from residents.domain.wording import clip
from residents.episode.events import Working
from residents.families.advice import is_tagged
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse, opening_for
from residents.families.editing.reply import Lookup, parse_reply
from residents.families.lookups import look_up
from residents.families.prompting import render
from residents.models.model import TooLongError
from residents.workspace.draft import Draft

_MOST_LOOKS = 4
_MOST_REPLY_TOKENS = 8_192
_MOST_CHOICE_TOKENS = 48
_DOING = {"task": "reading the task", "activation": "planning", "diagnosis": "diagnosing", "review": "reviewing"}


@dataclass(frozen=True)
class Advisor:
    context: RunContext
    role: Role
    address: str = ""

    async def is_capable(self) -> bool:
        """A small model cannot give advice in its own words. It can only `choose`."""
        return not (await self.context.policy_of(self.role)).small_questions

    async def most_files(self) -> int:
        """How many files it can weigh at once."""
        return (await self.context.policy_of(self.role)).shortlist

    async def request(self, instructions: str, prompt: Callable[[int], str]) -> Request:
        explores = (await self.context.policy_of(self.role)).explores
        looking = render("residents.families", "looking", explores=explores, can_run=self.context.can_run)
        system = f"{instructions}\n\n{looking}".strip()
        return await opening_for(self.context.gateway, self.role, system, prompt, _MOST_REPLY_TOKENS, self.address)

    async def consult(self, request: Request, draft: Draft, fault_in: Callable[[str], str] = lambda _: "") -> str:
        """The model's last reply, or "" if it is unusable. What `fault_in` finds is sent back for another try."""
        context, policy = self.context, await self.context.policy_of(self.role)

        async def read(reply: Reply) -> str | FollowUp[str] | Retry[str]:
            if reply.cut_off:
                return ""
            if policy.explores and not is_tagged(reply.text) and (lookups := _lookups_in(reply.text)):
                asker = self.address or self.role
                return FollowUp(lambda room: look_up(lookups, asker, draft, context, policy, room), "")
            return Retry(fault, reply.text) if (fault := fault_in(reply.text)) else reply.text

        context.log.record(Working(f"{self.address} is at work" if self.address else _DOING.get(self.role, "working")))
        try:
            return await converse(context.gateway, request, read, follow_ups=_MOST_LOOKS, retries=policy.retries)
        except TooLongError:
            return ""

    async def choose(self, situation: str, question: str, options: Sequence[str]) -> str:
        """One of the options, or nothing."""
        prompt = "\n".join([clip(situation, 600), "", question, *options])
        system, choices = "Answer with one line of the list.", tuple(options)
        reply = await self.consult(Request(self.role, system, (prompt,), _MOST_CHOICE_TOKENS, choices=choices), Draft())
        return next((option for option in options if option in reply), "")


def _lookups_in(reply: str) -> list[Lookup]:
    try:
        return [lookup for lookup in parse_reply(reply).lookups if lookup.verb != "show"]
    except ResidentsError:
        return []
