"""Reads a change that has passed its checks. It can object, and can approve nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from residents.checks.managers import is_lock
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
from residents.syntax.lexer import tokens
from residents.syntax.outline import language_of
from residents.verify.behaviour.compare import COMPARED_LANGUAGES
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_test
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.patch import readable_diff

_PROMPTS = "residents.families.harness"
_MOST_OBJECTIONS = 5
_MOST_ROWS = 12
_CONTEXT_LINES = 12


@dataclass(frozen=True)
class Reviewer:
    context: RunContext
    address_of: Callable[[str, Draft], str]  # empty for a name that can have no resident
    _objections: dict[str, tuple[Finding, ...]] = field(default_factory=dict[str, tuple[Finding, ...]])  # by digest

    async def review(self, draft: Draft, verdict: Verdict, requirements: Requirements) -> tuple[Finding, ...]:
        log, advisor = self.context.log, Advisor(self.context, "review", REVIEWER)
        if not self._is_wanted(draft, verdict, requirements):
            return ()
        if draft.digest not in self._objections and await advisor.is_capable():
            log.record(Woke(REVIEWER, "Read the change against the requirements."))
            try:
                self._objections[draft.digest] = await self._ask(advisor, draft, verdict)
                log.record(Acted(REVIEWER, counted(len(self._objections[draft.digest]), "objection")))
            except BudgetSpentError as error:
                log.record(Acted(REVIEWER, f"no review: {error.cause}"))
                return (Finding("suspect", "review", "", f"The reviewer could not read the change. {error}"),)
        return self._objections.get(draft.digest, ())

    def _is_wanted(self, draft: Draft, verdict: Verdict, requirements: Requirements) -> bool:
        context = self.context
        if requirements.is_given:
            return verdict.outcome.is_applicable
        if not verdict.is_settled or verdict.is_blocked or context.task.job == "fix" or context.spec.is_only_operations:
            return False
        is_bug_fix = requirements.stated or (context.spec.kind == "bug" and not context.targets)
        # Running cannot tell whether code has the structure that was asked for, or which test is for which requirement.
        places = [asked.about for asked in context.spec.requirements]
        is_opaque = (context.spec.kind == "refactor" and bool(places)) or len(set(places)) < len(places)
        # Nor whether the version that was installed is the one that was meant.
        is_opaque |= bool(requirements.installation.manifests)
        # Nor, in most languages, what else the change does or leaves undone.
        is_opaque |= any(language_of(path) not in COMPARED_LANGUAGES for path in filter(_is_source, draft.paths))
        return bool(is_bug_fix) or is_opaque or self._has_untested_difference(draft, verdict)

    def _has_untested_difference(self, draft: Draft, verdict: Verdict) -> bool:
        """A difference is explained where a target or a changed test file makes that very call."""
        tree = self.context.tree
        sources = [source_of(path, tree, draft) for path in draft.paths if is_test(path)]
        sources += [source_of_test(target, tree, draft) for target in self.context.baseline.targets]
        code = " ".join(tokens("\n".join(sources))) if verdict.differences else ""
        return any(f" {' '.join(tokens(difference.input))}" not in code for difference in verdict.differences)

    async def _ask(self, advisor: Advisor, draft: Draft, verdict: Verdict) -> tuple[Finding, ...]:
        context, tests = self.context, [path for path in draft.paths if is_test(path)]

        def prompt(room: int) -> str:
            code = readable_diff(sources := draft.only(filter(_is_source, draft.paths)), _CONTEXT_LINES)
            code = code if len(code) <= room // 2 else clip(readable_diff(sources), room // 2)
            rest = readable_diff(draft.without([*tests, *sources.paths, *filter(is_lock, draft.paths)]), 1)
            return render(
                _PROMPTS,
                "review",
                task=clip(context.task.wording, room // 4),
                requirements=verdict.requirements,
                preserved=context.spec.preserved,
                is_refactoring=context.spec.kind == "refactor",
                diff=code + clip(rest, room // 10),
                checks=context.checks,
                objected=[found.text for objections in self._objections.values() for found in objections],
                tests=clip(readable_diff(draft.only(tests), 0), room // 6),
                differences=verdict.differences[:_MOST_ROWS],
                untested=verdict.untested[:_MOST_ROWS],
                expectations=verdict.expectations[:_MOST_ROWS],
            )

        instructions = render(_PROMPTS, "reviewer", instructions=context.instructions_of(REVIEWER), explores=False)
        request = await advisor.request(instructions, prompt)
        reply = await advisor.consult(request, draft)
        context.consulted(REVIEWER, request.conversation[0], graded(REVIEWER, reply))
        objections = list(assigned_in(reply).items())[:_MOST_OBJECTIONS]
        if not objections and re.search(r"\b(?:not |un)sound\b", reply, re.IGNORECASE):
            objections = [("", clip(reply, 1_000))]
        first = next(iter([*draft.without(tests).paths, *tests]), "")  # for an objection that names no usable file
        return tuple(
            Finding(
                "suspect", "review", (name and self.address_of(name, draft)) or first, f"The reviewer objects: {text}"
            )
            for name, text in objections
            if text
        )


def _is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test(path)
