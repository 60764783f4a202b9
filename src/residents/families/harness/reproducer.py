"""Splits a report into requirements, and writes tests that fail until they are met."""

import re
from dataclasses import dataclass

from residents.domain.addresses import REPRODUCER
from residents.domain.paths import is_test
from residents.domain.policy import Policy
from residents.domain.turn import Proposal, Turn
from residents.domain.verdict import Requirement
from residents.domain.wording import clip, listed
from residents.episode.events import Required
from residents.families.advice import tagged
from residents.families.context import RunContext
from residents.families.dialogue import Dialogue, opening_for
from residents.families.file.conversation import read_reply
from residents.families.file.lookups import look_up
from residents.families.file.reply import ParsedReply
from residents.families.file.view import show_file
from residents.families.harness.rehearsal import graded
from residents.families.prompting import house_rules, render
from residents.families.resident import Briefing
from residents.models.model import TooLongError
from residents.verify.compare import without_parameters
from residents.verify.reproduction import Reproduction, reproduce
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft
from residents.workspace.editing import with_proposal
from residents.workspace.errors import EditError, NotTextError, OffLimitsError

_PROMPTS = "residents.families.harness"
_REQUIREMENT = re.compile(r"""<requirement(?:\s+test\s*=\s*["']([^"']*)["'])?\s*>(.*?)</requirement>""", re.DOTALL)
_MOST_REPLY_TOKENS = 4_096
_MOST_REQUIREMENTS = 12
_MOST_LOOKS = 4
_SHOWN_CHARACTERS = 6_000


@dataclass
class Reproducer:
    """Its assignment's `focus` holds the test files that the checks run, likeliest first."""

    context: RunContext
    verifier: Verifier
    shown: Reproduction | None = None  # set once it has had its turn, with no tests if it could show nothing

    async def take_turn(self, briefing: Briefing) -> Turn:
        self.shown = Reproduction()
        policy = await self.context.escalation.model_policy(self.context.gateway, "resident")
        dialogue, looks, retries = await self._dialogue(briefing, policy), _MOST_LOOKS, policy.retries + 1
        path = briefing.assignment.focus[0]
        while True:
            try:
                reply = await dialogue.reply()
                if (looks, retries) == (_MOST_LOOKS, policy.retries + 1):
                    self.context.consulted(REPRODUCER, dialogue.opening.conversation[0], graded(REPRODUCER, reply.text))
                parsed = read_reply(reply, path)
                path = next(iter(tagged(parsed.text, "file")), path)
                if parsed.edits or not parsed.lookups:
                    return await self._turn_from(parsed, self.context.tree.address(path), briefing)
                if (looks := looks - 1) < 0:
                    raise EditError("You cannot look further.", "Reply with your tests.")
                dialogue.answer(await look_up(parsed.lookups, path, Draft(), self.context, policy, dialogue.room // 2))
            except TooLongError as error:
                return Turn(problem=error.cause)
            except (EditError, OffLimitsError, NotTextError) as error:
                if (retries := retries - 1) < 0:
                    return Turn(problem=error.cause)
                dialogue.answer(
                    f"{error}\nNothing was kept. Send the whole reply again, mended, or say that no test can show it."
                )

    async def _turn_from(self, parsed: ParsedReply, path: str, briefing: Briefing) -> Turn:
        if not parsed.edits:
            self._state(parsed, Reproduction())
            return Turn(text=parsed.text)
        if not is_test(path):
            raise EditError(f"{path} is no test file.", "You only write tests.")
        editor = self.context.editor(path, Draft())
        proposal = Proposal(editor.encoded(editor.edited(parsed.edits, "")))
        draft = with_proposal(self.context.tree, Draft(), path, proposal)
        shown = await reproduce(draft, briefing.task.wording, self.verifier)
        if shown.objection:
            raise EditError(shown.objection)
        demands = self.verifier.demands
        self.shown, demands.reproduction, demands.reproduced = shown, draft, shown.failures
        self._state(parsed, shown)
        return Turn(writes=((path, proposal),))

    def _state(self, parsed: ParsedReply, shown: Reproduction) -> None:
        """Only a new test proves one: the old ones passed while the fault was there."""
        new = sorted({without_parameters(one.id) for one in shown.tests})

        def test_called(name: str) -> str:
            ending = "::" + re.split(r"::|\.(?=\w+$)", name)[-1]
            return next((one for one in new if name and one.endswith(ending)), "")

        said = _REQUIREMENT.findall(parsed.text)[:_MOST_REQUIREMENTS]
        stated = [Requirement(clip(" ".join(text.split()), 300), test_called(name)) for name, text in said]
        unspoken = {without_parameters(one.id) for one in shown.failures} - {one.check for one in stated}
        stated += [Requirement("What the report describes no longer happens.", test) for test in sorted(unspoken)]
        self.verifier.demands.stated[:] = stated
        self.context.log.record(Required(tuple(stated)))

    async def _dialogue(self, briefing: Briefing, policy: Policy) -> Dialogue:
        context, task = self.context, briefing.task
        path, *others = briefing.assignment.focus

        def prompt(room: int) -> str:
            text = context.editor(path, Draft()).text
            return render(
                _PROMPTS,
                "reproduction",
                task=clip(task.wording, room // 3),
                rules=house_rules(path, context.tree, room // 12),
                path=path,
                file=show_file(path, text, min(room // 2, _SHOWN_CHARACTERS), (), (), task.wording),
                others=listed(others, 6),
                sources=briefing.assignment.objective,
            )

        system = render(
            _PROMPTS, "reproducer", instructions=context.instructions_of(REPRODUCER), explores=policy.explores
        )
        return Dialogue(
            context.gateway,
            await opening_for(context.gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, REPRODUCER),
        )
