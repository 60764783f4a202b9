"""Splits a bug report into requirements, and writes tests that fail until they are met."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from residents.domain.addresses import REPRODUCER
from residents.domain.chat import Reply, Request
from residents.domain.paths import is_test
from residents.domain.policy import Policy
from residents.domain.turn import Proposal
from residents.domain.verdict import Requirement
from residents.domain.wording import clip, first_line, listed
from residents.episode.events import Acted, Noted, Required, Woke
from residents.families.advice import tagged
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse, opening_for
from residents.families.editing.reply import ParsedReply, read_reply
from residents.families.harness.rehearsal import graded
from residents.families.lookups import look_up
from residents.families.prompting import house_rules, render
from residents.families.view import show_file
from residents.index.lead import Lead
from residents.models.model import TooLongError
from residents.verify.compare import without_parameters
from residents.verify.reproduction import check_reproduction
from residents.verify.requirements import Reproduction, Requirements
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft
from residents.workspace.editing import with_proposal
from residents.workspace.errors import EditError, NotTextError, OffLimitsError

_PROMPTS = "residents.families.harness"
_REQUIREMENT = re.compile(r"""<requirement(?:\s+test\s*=\s*["']([^"']*)["'])?\s*>(.*?)</requirement>""", re.DOTALL)
_AGAIN = "Nothing was kept. Send the whole reply again, corrected, or say that no test can show it."
_MOST_REPLY_TOKENS = 4_096
_MOST_REQUIREMENTS = 12
_MOST_TEST_FILES = 12
_MOST_LOOKS = 4
_SHOWN_CHARACTERS = 6_000

_Result = tuple[Reproduction, tuple[Requirement, ...]] | str  # or why there is none


@dataclass(frozen=True)
class Reproducer:
    context: RunContext
    verifier: Verifier
    leads: Callable[[Draft], Sequence[Lead]]  # the files where the fault may lie

    async def reproduce(self, draft: Draft, requirements: Requirements) -> tuple[Draft, Requirements]:
        """Only for a bug that no test shows yet, and before anything is edited."""
        context, log = self.context, self.context.log
        if (
            context.spec.kind != "bug"
            or context.targets
            or draft
            or context.task.files
            or not context.baseline.test_files
        ):
            return draft, requirements
        if (policy := await context.policy_of("resident")).small_questions:
            return draft, requirements  # a small model's test is wrong too often to steer by
        leads = self.leads(draft)
        sources = listed(_described(lead) for lead in leads[:6] if not is_test(lead.path))
        log.record(Woke(REPRODUCER, objective := f"The fault may lie in: {sources}"))
        try:
            result = await self._ask(self._test_files(leads), objective, policy)
        except TooLongError as error:
            result = error.cause
        reproduction, stated = (Reproduction(), ()) if isinstance(result, str) else result
        problem = f": {first_line(result)}" if isinstance(result, str) else ""
        summary = f"wrote {listed(reproduction.draft.paths)}" if reproduction.draft else f"no edit{problem}"
        log.record(Required(stated))
        log.record(Acted(REPRODUCER, summary, reproduction.draft.store(log.objects)))
        if not reproduction.failures:
            log.record(Noted("The report was not reproduced, so no test shows the fault.", "warning"))
        return reproduction.draft, replace(requirements, reproduction=reproduction, stated=stated)

    async def _ask(self, test_files: list[str], objective: str, policy: Policy) -> _Result:
        context, paths = self.context, test_files[:1]  # the file of each reply so far
        opening = await self._opening(test_files, objective, policy)
        is_first = True

        async def read(reply: Reply) -> _Result | FollowUp[_Result] | Retry[_Result]:
            nonlocal is_first
            if is_first:
                context.consulted(REPRODUCER, opening.conversation[0], graded(REPRODUCER, reply.text))
                is_first = False
            try:
                parsed = read_reply(reply, paths[-1])
                paths.extend(tagged(parsed.text, "file")[:1])
                if parsed.edits or not parsed.lookups:
                    reproduction = await self._tried(parsed, context.tree.address(paths[-1]))
                    return reproduction, _stated_in(parsed.text, reproduction)
            except (EditError, OffLimitsError, NotTextError) as error:
                return Retry(f"{error}\n{_AGAIN}", error.cause)
            return FollowUp(
                lambda room: look_up(parsed.lookups, paths[-1], Draft(), context, policy, room), "It only looked."
            )

        return await converse(context.gateway, opening, read, follow_ups=_MOST_LOOKS, retries=policy.retries + 1)

    async def _tried(self, parsed: ParsedReply, path: str) -> Reproduction:
        context = self.context
        if not parsed.edits:
            return Reproduction()
        if not is_test(path) or context.is_read_only(path):
            raise EditError(f"{path} is no test file that may be edited.", "You only write tests.")
        editor = context.editor(path, Draft())
        proposal = Proposal(editor.encoded(editor.edited(parsed.edits, context.spec)))
        return await check_reproduction(with_proposal(context.tree, Draft(), path, proposal), self.verifier)

    def _test_files(self, leads: Sequence[Lead]) -> list[str]:
        """Only a test in a file that the checks run can count."""
        context, run = self.context, self.context.baseline.test_files
        by_words = (match.path for match in context.index.search("file", context.task.wording))
        ranked = dict.fromkeys([*(lead.path for lead in leads), *by_words, *sorted(run)])
        return [path for path in ranked if path in run][:_MOST_TEST_FILES]

    async def _opening(self, test_files: list[str], objective: str, policy: Policy) -> Request:
        context, task = self.context, self.context.task
        path, *others = test_files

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
                sources=objective,
            )

        instructions = context.instructions_of(REPRODUCER)
        system = render(_PROMPTS, "reproducer", instructions=instructions, explores=policy.explores)
        return await opening_for(context.gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, REPRODUCER)


def _stated_in(reply: str, reproduction: Reproduction) -> tuple[Requirement, ...]:
    """Only a new test proves one: the old ones passed while the fault was there."""
    new = sorted({without_parameters(test.id) for test in reproduction.tests})

    def test_called(name: str) -> str:
        ending = "::" + re.split(r"::|\.(?=\w+$)", name)[-1]
        return next((test for test in new if name and test.endswith(ending)), "")

    said = _REQUIREMENT.findall(reply)[:_MOST_REQUIREMENTS]
    stated = [Requirement(clip(" ".join(text.split()), 300), test_called(name)) for name, text in said]
    unspoken = {without_parameters(test.id) for test in reproduction.failures} - {asked.check for asked in stated}
    return *stated, *(Requirement("What the report describes no longer happens.", test) for test in sorted(unspoken))


def _described(lead: Lead) -> str:
    return f"{lead.path} ({', '.join(lead.definitions[:2])})" if lead.definitions else lead.path
