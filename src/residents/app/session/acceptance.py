"""From a run's verdict to the user's files: what the user takes of the change is judged and applied."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from residents.app.history.history import History
from residents.app.project import Project
from residents.app.request import RunRequest, resumption
from residents.app.result import RunResult
from residents.app.run.run import conclude, draft_change
from residents.app.run.stages import StageBuilder
from residents.app.session.front import Decision, Front, Offer
from residents.checks.install import dependency_changes
from residents.domain.errors import ConflictError
from residents.domain.plan import Assignment
from residents.domain.verdict import Outcome
from residents.domain.wording import clip, listed
from residents.episode.events import Checked, Finished, Ran, Started
from residents.episode.log import Listener
from residents.report.change import shown_diff
from residents.syntax.outline import outline_of
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.parts import Part, joined, parts_of

_HUNK_CHARACTERS = 3_000
_AGAIN = "/resume makes the change again on your version."
_KEPT = "Nothing was applied. The change is kept: /diff shows it, and /apply offers it again."


@dataclass(frozen=True)
class Acceptance:
    request: RunRequest
    flags: Mapping[str, Any]
    front: Front
    open_project: Callable[[], Project]
    listener: Listener

    async def settle(self, *, is_asked_for: bool = False) -> RunRequest | None:
        """Gives the request with which the run goes on, if the user has corrected the change."""
        (project, history), settings = self._reopen(), self.request.settings
        result, whole = RunResult.of(project, history), history.draft
        self.front.show_diff(result.diff)
        self.front.show_result(result)
        is_offered = settings.apply and result.outcome.is_applicable
        if not whole or result.outcome is Outcome.UNSAFE or not (is_offered or is_asked_for):
            await self._leave(
                _KEPT if whole and result.outcome.is_applicable else _advice_on_failure(result, project, whole)
            )
            return None
        try:
            return await self._offer(result, history, project)
        finally:
            self._restore(history)

    async def _offer(self, result: RunResult, history: History, project: Project) -> RunRequest | None:
        whole, settings = history.draft, self.request.settings
        parts = parts_of(whole)
        offer = Offer(result, whole, parts, [shown_diff(part.alone, project.secrets) for part in parts])
        while True:
            decision = Decision(range(len(parts))) if settings.yes else self.front.review(offer)
            try:
                await asyncio.sleep(0)  # they may have interrupted it instead
            except asyncio.CancelledError:
                self.front.say(_KEPT, "aside")
                raise
            chosen = joined([parts[number] for number in decision.accepted], whole)
            if decision.correction or decision.comments:
                return self._corrected(offer, decision, whole if decision.correction else chosen)
            if chosen and await self._passes(chosen):
                await self._apply()
                return None
            if not chosen or settings.yes:
                await self._leave(_KEPT)
                return None
            self._restore(history)
            self.front.say("The whole change is on offer again.", "aside")

    def _reopen(self) -> tuple[Project, History]:
        """Each step starts afresh: the user may have edited files, and judging a part adds to the log."""
        project = self.open_project()
        return project, History.at(project, self.request.run)

    def _restore(self, earlier: History) -> None:
        """If a part was judged and not applied, the run's change is the whole again, with its own verdict."""
        project, history = self._reopen()
        if not project.journal.applied(earlier.run) and history.draft != earlier.draft:
            project.log(earlier.run).record(earlier.all(Finished)[-1])

    async def _passes(self, chosen: Draft) -> bool:
        """A verdict holds for one draft on one tree, so any other is judged again."""
        project, history = self._reopen()
        _refuse_stale(project, chosen)
        is_same = history.draft == chosen
        if not is_same or history.all(Finished)[-1].tree != project.tree.snapshot().digest:
            why = "Files have changed since the checks ran" if is_same else "You have taken a part of the change"
            self.front.say(f"{why}, so it is judged again.", "aside")
            request = replace(resumption(project, history.run, None, self.flags, chosen), judges_only=True)
            await draft_change(StageBuilder(project, request), [self.listener], self.front.confirm)
            self.front.show_result(RunResult.of(project, history := History.at(project, history.run)))
        outcome = history.all(Finished)[-1].verdict.outcome
        if outcome is Outcome.FAILED:
            return self.front.confirm("This does not pass. Apply it anyway?")
        if not outcome.is_applicable:
            self.front.say("That cannot be applied from here.", "bad")
        return outcome.is_applicable

    async def _apply(self) -> None:
        project, history = self._reopen()
        draft, finished = history.draft, history.all(Finished)[-1]  # the formatter may have added to what was chosen
        _refuse_stale(project, draft)
        if unsaved := self.front.unsaved(draft.paths):
            cause = f"Nothing was applied: the editor has unsaved edits in {listed(unsaved)}."
            raise ConflictError(cause, "Save them and send /resume, or discard them and send /apply.")
        is_as_tested = finished.tree == project.tree.snapshot().digest and not dependency_changes(project.tree, draft)
        await conclude(project, self.request, finished, [self.listener], applies=True)
        if is_as_tested and not (self.request.settings.after_run or history.all(Ran)):
            self._keep_as_baseline(history)
        outcome, paths = finished.verdict.outcome, listed(draft.paths)
        if outcome.is_verified:
            self.front.show_applied(f"Applied to {paths}. /undo takes it back.", "good")
        else:
            state = "not proven" if outcome.is_applicable else "though it does not pass"
            self.front.show_applied(f"Applied, {state}: {paths}. /undo takes it back.", "doubt")

    async def _leave(self, advice: str) -> None:
        project, history = self._reopen()
        await conclude(project, self.request, history.all(Finished)[-1], [self.listener], applies=False)
        if advice:
            self.front.say(advice, "aside")

    def _corrected(self, offer: Offer, decision: Decision, draft: Draft) -> RunRequest:
        """A comment goes to its file's resident with the hunk, which is taken out. The reading hears of it too."""
        comments = {offer.parts[number].path: list[int]() for number in decision.comments}
        for number in decision.comments:
            comments[offer.parts[number].path].append(number)
        assignments = tuple(
            Assignment(
                path,
                "\n\n".join(_objection(offer.diffs[number], decision.comments[number]) for number in numbers),
                tuple(dict.fromkeys(name for number in numbers for name in _definitions_in(offer.parts[number]))),
            )
            for path, numbers in comments.items()
        )
        said = (f"In {offer.parts[number].path}: {comment}" for number, comment in decision.comments.items())
        project, hint = self.open_project(), decision.correction or "\n".join(said)
        draft = draft.reverted(project.tree.stale(draft))
        return replace(resumption(project, self.request.run, hint, self.flags, draft), comments=assignments)

    def _keep_as_baseline(self, history: History) -> None:
        """So that the next turn need not wait for the checks. Those that the change cannot affect ran before it."""
        project, draft = self.open_project(), history.draft
        start = max(at for at, event in enumerate(history.events) if isinstance(event, Started))
        checked = [event for event in history.events[start:] if isinstance(event, Checked)]
        before = {event.run.command: event.run for event in checked if event.purpose.endswith("baseline")}
        after = {event.run.command: event.run for event in checked if event.draft == draft.digest}
        if after and project.warm and project.warm.baseline:
            project.warm.baseline.put_applied(project.tree, before | after)


def _objection(diff: str, comment: str) -> str:
    hunk = clip(diff[max(diff.find("@@"), 0) :], _HUNK_CHARACTERS)
    return f"The user has rejected this edit, and it was taken out:\n{hunk}\nThey say: {comment}"


def _definitions_in(part: Part) -> list[str]:
    outline = outline_of(part.path, text_of(part.path, part.alone.changes[part.path].before))
    return [found.name for hunk in part.hunks if (found := outline.at(hunk.start + 1))]


def _refuse_stale(project: Project, draft: Draft) -> None:
    if stale := project.tree.stale(draft):
        raise ConflictError(f"Nothing was applied: you have edited {listed(stale)} since this change was made.", _AGAIN)


def _advice_on_failure(result: RunResult, project: Project, draft: Draft) -> str:
    if result.outcome not in (Outcome.FAILED, Outcome.UNSAFE):
        return ""
    advice = "/resume ADVICE tries again from here, and /model names a stronger model."
    return f"Nothing was applied. {_AGAIN if project.tree.stale(draft) else advice}"
