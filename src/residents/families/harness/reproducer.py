"""Writes tests: for a bug report before the fix, and for any other requirement that a draft leaves unproven."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from residents.domain.addresses import REPRODUCER
from residents.domain.chat import Reply, Request
from residents.domain.errors import BudgetSpentError
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.turn import Proposal
from residents.domain.verdict import Requirement, Verdict
from residents.domain.wording import clip, counted, first_line, listed
from residents.episode.events import Acted, Noted, Required, Woke
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse, opening_for
from residents.families.editing.placing import lines_covered
from residents.families.editing.reply import Code, Replacement, edits_of, parse_reply, read_reply
from residents.families.harness import subjects
from residents.families.harness.rehearsal import graded
from residents.families.lookups import look_up
from residents.families.prompting import render
from residents.index.lead import Lead
from residents.models.model import TooLongError
from residents.syntax.outline import language_of, outline_of
from residents.verify.compare import without_parameters
from residents.verify.reproduction import check_added_tests, check_reproduction
from residents.verify.requirements import Reproduction, Requirements
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft
from residents.workspace.editing import with_proposal
from residents.workspace.errors import EditError, NotTextError, OffLimitsError

T = TypeVar("T")
_PROMPTS = "residents.families.harness"
_REQUIREMENT = re.compile(r"""<requirement(?:\s+test\s*=\s*["']([^"']*)["'])?\s*>(.*?)</requirement>""", re.DOTALL)
_FILE = re.compile(r"<file>\s*([^<>\s]+)\s*</file>[ \t]*")
_AGAIN = "Nothing was kept. Send the whole reply again, corrected, or say that no test can show it."
_MOST_REPLY_TOKENS = 4_096
_MOST_REQUIREMENTS = 12
_MOST_FILES_SHOWN = 3
_MOST_LOOKS = 4
_SHOWN_CHARACTERS = 6_000


@dataclass(frozen=True)
class _Job:
    template: str
    details: Callable[[int], dict[str, object]]  # the template's own values, within so many characters
    homes: Sequence[str]  # the test files that are shown; a fence that names no file goes to the first
    others: Sequence[str]
    visible: Draft  # all that the model is shown or can look up
    retries: int


@dataclass
class Reproducer:
    """It is asked once in a run. A small model is not asked, since its tests are wrong too often to steer by."""

    context: RunContext
    verifier: Verifier
    leads: Callable[[Draft], Sequence[Lead]]  # the files where the fault may lie
    tidy: Callable[[Draft], Awaitable[Draft]]  # the project's formatter
    _was_asked: bool = False

    async def reproduce(self, draft: Draft, requirements: Requirements) -> tuple[Draft, Requirements]:
        """Only for a bug that no test shows yet, and before anything is edited."""
        context, log = self.context, self.context.log
        if context.spec.kind != "bug" or context.targets or draft or context.task.files:
            return draft, requirements
        if not context.baseline.test_files or (policy := await context.policy_of("resident")).small_questions:
            return draft, requirements
        leads = self.leads(draft)
        if not (tests := subjects.runnable_tests(context, draft, [lead.path for lead in leads])):
            return draft, requirements
        sources = listed(_described(lead) for lead in leads[:6] if not is_test(lead.path))
        log.record(Woke(REPRODUCER, objective := f"The fault may lie in: {sources}"))
        asked = () if context.spec.is_assumed else context.spec.requirements

        async def accept(written: Draft, reply: str) -> tuple[Reproduction, tuple[Requirement, ...]]:
            reproduction = await check_reproduction(written, self.verifier) if written else Reproduction()
            return reproduction, _stated_in(reply, reproduction)

        details: dict[str, object] = {"sources": objective, "requirements": asked}
        job = _Job("reproduction", lambda _: details, tests[:1], tests[1:], draft, policy.retries + 1)
        result = await self._ask(job, draft, accept)
        reproduction, stated = (Reproduction(), ()) if isinstance(result, str) else result
        log.record(Required(stated))
        log.record(Acted(REPRODUCER, _summary(reproduction.draft, result), reproduction.draft.store(log.objects)))
        if not reproduction.failures:
            log.record(Noted("The report was not reproduced, so no test shows the fault.", "warning"))
        return reproduction.draft, replace(requirements, reproduction=reproduction, stated=stated)

    async def add_tests(self, draft: Draft, verdict: Verdict, requirements: Requirements) -> tuple[Draft, Verdict]:
        """The draft with tests of its unproven requirements, and its verdict. Both stay if no test shows anything."""
        context, log = self.context, self.context.log
        wanted = [asked for asked in verdict.requirements if asked.needs_test][:_MOST_REQUIREMENTS]
        can_run_tests = context.baseline.test_files or context.baseline.empty_checks or verdict.passed
        if self._was_asked or verdict.is_blocked or not (wanted and verdict.is_settled and can_run_tests):
            return draft, verdict
        if context.task.job == "fix" or context.spec.kind == "tests":
            return draft, verdict
        job = self._job_for(wanted, draft, requirements.operated or requirements.carried)
        if not job.homes or (await context.policy_of("resident")).small_questions:
            return draft, verdict
        log.record(Woke(REPRODUCER, f"Write tests for {counted(len(wanted), 'unproven requirement')}."))

        async def accept(tested: Draft, _reply: str) -> tuple[Draft, Verdict] | str:
            if tested == draft:
                return ""
            judged = await check_added_tests(tested, draft, verdict, requirements, self.verifier)
            return (tested, judged) if judged else "The tests proved no requirement."

        try:
            result = await self._ask(job, draft, accept)
        except BudgetSpentError as error:
            result = error.cause
        tested, judged = (draft, verdict) if isinstance(result, str) else result
        written = tested.since(draft)
        changes = () if requirements.is_given else written.store(log.objects)
        log.record(Acted(REPRODUCER, _summary(written, result), changes))
        return tested, judged

    def _job_for(self, wanted: Sequence[Requirement], draft: Draft, base: Draft) -> _Job:
        """The model sees the code as `base` has it.

        If it saw the new bodies, it would test whatever they happen to do.
        """
        context = self.context
        places = [context.spec.final_place(asked.about) for asked in wanted if asked.about]
        changed = [path for path in draft.since(base).paths if language_of(path) and not is_test(path)]
        named = [path for path, _ in map(split_place, places) if language_of(path) and not is_test(path)]
        sources = list(dict.fromkeys(named or changed))[:_MOST_FILES_SHOWN]
        tests = subjects.runnable_tests(context, draft, [split_place(place)[0] for place in places])
        editable = [path for path in tests if not context.is_read_only(path)]
        found = [subjects.home_of_tests(source, editable, context) for source in sources] or editable[:1]
        homes = [path for path in dict.fromkeys(found) if path and (editable or not tests)]
        visible = Draft({**base.changes, **draft.only(filter(is_test, draft.paths)).changes})

        def details(room: int) -> dict[str, object]:
            old = (subjects.show_old_code(path, places, context, base, room // 4 // len(sources)) for path in sources)
            return {
                "requirements": wanted,
                "old": "\n\n".join(filter(None, old)),
                "interface": clip(subjects.new_interface(context.tree, base, draft), room // 8),
            }

        return _Job("unproven", details, homes, [path for path in editable if path not in homes], visible, retries=1)

    async def _ask(self, job: _Job, draft: Draft, accept: Callable[[Draft, str], Awaitable[T]]) -> T | str:
        """What `accept` makes of `draft` with the tests, or else why there are none. An `EditError` is sent back."""
        context, policy, home = self.context, await self.context.policy_of("resident"), job.homes[0]

        async def read(reply: Reply) -> T | str | FollowUp[T | str] | Retry[T | str]:
            nonlocal home
            if not self._was_asked:
                context.consulted(REPRODUCER, opening.conversation[0], graded(REPRODUCER, reply.text))
                self._was_asked = True
            try:
                parsed = read_reply(reply, home)
                home = next(iter(_FILE.findall(parsed.text)), home)
                if parsed.edits or parsed.patches or not parsed.lookups:
                    tested = self._with_tests(draft, reply.text, home)
                    tidied = (await self.tidy(tested)).only(tested.since(draft).paths)
                    return await accept(Draft({**tested.changes, **tidied.changes}), parsed.text)
            except (EditError, OffLimitsError, NotTextError) as error:
                return Retry(f"{error}\n{_AGAIN}", error.cause)
            return FollowUp(
                lambda room: look_up(parsed.lookups, home, job.visible, context, policy, room), "It only looked."
            )

        try:
            opening = await self._opening(job, explores=policy.explores)
            return await converse(context.gateway, opening, read, follow_ups=_MOST_LOOKS, retries=job.retries)
        except TooLongError as error:
            return error.cause

    def _with_tests(self, draft: Draft, reply: str, home: str) -> Draft:
        context = self.context
        for name, edits in _edits_in(reply, home).items():
            path = context.tree.address(name, draft)
            if not is_test(path) or context.is_read_only(path):
                raise EditError(f"{path} is no test file that may be edited.", "You only write tests.")
            editor = context.editor(path, draft)
            if (text := editor.edited(edits, context.spec)) != editor.text:
                _refuse_changes(path, editor.text, text)
                draft = with_proposal(context.tree, draft, path, Proposal(editor.encoded(text)))
        return draft

    async def _opening(self, job: _Job, *, explores: bool) -> Request:
        context = self.context

        def prompt(room: int) -> str:
            share = min(room // 3 // len(job.homes), _SHOWN_CHARACTERS)
            return render(
                _PROMPTS,
                job.template,
                task=clip(context.task.wording, room // 4),
                rules=context.rules(job.homes[0], room // 3),
                files={path: subjects.show_test_file(path, context, job.visible, share) for path in job.homes},
                others=listed(job.others, 6),
                checks=context.checks,
                **job.details(room),
            )

        system = render(_PROMPTS, "reproducer", instructions=context.instructions_of(REPRODUCER), explores=explores)
        return await opening_for(context.gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, REPRODUCER)


def _edits_in(reply: str, home: str) -> dict[str, list[Replacement | Code]]:
    """By file: the one that is named above an edit, or else `home`."""
    parts = [home, *re.split(f"(?m)^{_FILE.pattern}", reply)]
    edits: dict[str, list[Replacement | Code]] = defaultdict(list)
    for path, part in zip(parts[::2], parts[1::2], strict=True):
        parsed = parse_reply(part, path)
        for edit in parsed.edits:
            edits[edit.label if is_test(edit.label) else path].append(edit)
        for patch in parsed.patches:
            edits[patch.path] += edits_of(patch)
    return edits


def _refuse_changes(path: str, before: str, after: str) -> None:
    """Imports may be merged. Every other line must stay."""
    imports = lines_covered(outline_of(path, before).imports)
    remaining = iter(after.split("\n"))
    for number, line in enumerate(before.split("\n"), 1):
        if line.strip() and number not in imports and line not in remaining:
            raise EditError(f"That changes line {number} of {path}.", "Only add tests, under new names.")


def _summary(written: Draft, result: object) -> str:
    problem = f": {first_line(result)}" if result and isinstance(result, str) else ""
    return f"wrote {listed(written.paths)}" if written else f"no edit{problem}"


def _stated_in(reply: str, reproduction: Reproduction) -> tuple[Requirement, ...]:
    """The requirements that the reply states. Only a new test can prove one, as the old ones passed with the bug."""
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
