"""Reads the fix for a bug report, once it has passed its checks. It can object, and can approve nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from residents.domain.addresses import REVIEWER
from residents.domain.errors import BudgetSpentError
from residents.domain.paths import is_test
from residents.domain.verdict import Finding, Verdict
from residents.domain.wording import clip, counted
from residents.episode.events import Acted, Woke
from residents.families.advice import assigned_in
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.harness.rehearsal import graded
from residents.families.prompting import render
from residents.verify.requirements import Requirements
from residents.workspace.draft import Draft
from residents.workspace.patch import readable_diff

_PROMPTS = "residents.families.harness"
_MOST_OBJECTIONS = 5
_CONTEXT_LINES = 12


@dataclass(frozen=True)
class Reviewer:
    context: RunContext
    address_of: Callable[[str, Draft], str]  # empty for a name that can have no resident
    _objections: dict[str, tuple[Finding, ...]] = field(default_factory=dict[str, tuple[Finding, ...]])  # by digest

    async def review(self, draft: Draft, verdict: Verdict, requirements: Requirements) -> tuple[Finding, ...]:
        log, advisor = self.context.log, Advisor(self.context, "review", REVIEWER)
        is_bug_fix = requirements.stated or (self.context.spec.kind == "bug" and not self.context.targets)
        if not is_bug_fix or not verdict.is_settled:
            return ()
        if draft.digest not in self._objections and await advisor.is_capable():
            log.record(Woke(REVIEWER, "Read the change against the requirements."))
            try:
                self._objections[draft.digest] = await self._ask(advisor, draft, verdict)
                log.record(Acted(REVIEWER, counted(len(self._objections[draft.digest]), "objection")))
            except BudgetSpentError as error:
                log.record(Acted(REVIEWER, f"no review: {error.cause}"))
        return self._objections.get(draft.digest, ())

    async def _ask(self, advisor: Advisor, draft: Draft, verdict: Verdict) -> tuple[Finding, ...]:
        context, tests = self.context, [path for path in draft.paths if is_test(path)]

        def prompt(room: int) -> str:
            return render(
                _PROMPTS,
                "review",
                task=clip(context.task.wording, room // 3),
                requirements="\n".join(f"- {asked}" for asked in verdict.requirements) or "None was stated, or tested.",
                diff=clip(readable_diff(draft.without(tests), _CONTEXT_LINES), room // 2),
                tests=clip(readable_diff(draft.only(tests), 0), room // 10),
            )

        instructions = render(_PROMPTS, "reviewer", instructions=context.instructions_of(REVIEWER), explores=False)
        request = await advisor.request(instructions, prompt)
        reply = await advisor.consult(request, draft)
        context.consulted(REVIEWER, request.conversation[0], graded(REVIEWER, reply))
        objections = list(assigned_in(reply).items())[:_MOST_OBJECTIONS]
        if not objections and re.search(r"\b(?:not |un)sound\b", reply, re.IGNORECASE):
            objections = [(path, clip(reply, 1_000)) for path in draft.without(tests).paths[:1]]
        placed = ((self.address_of(name, draft), text) for name, text in objections if text)
        return tuple(
            Finding("suspect", "review", path, f"The reviewer objects: {text}") for path, text in placed if path
        )
