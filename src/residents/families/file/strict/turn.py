"""One turn under `strict`: a repair, or else a change, site after site."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from residents.domain.addresses import HARNESS
from residents.domain.operation import holds
from residents.domain.paths import is_test
from residents.domain.turn import InterfaceChange, Message, Proposal, Turn
from residents.domain.wording import mentions
from residents.families.file.conversation import Conversation
from residents.families.file.strict.adapting import Adapter
from residents.families.file.strict.asker import Asker, FullReplyError, StrictMemory
from residents.families.file.strict.change import ChangeSearch
from residents.families.file.strict.function import SourceFunction, code_of, definition_of
from residents.families.file.strict.objections import Candidate
from residents.families.file.strict.repair.search import repaired
from residents.families.file.strict.results import moved_parts, new_result
from residents.families.file.strict.selection import blamed_sites, copies_in_project, own_sites, users_of
from residents.families.file.strict.sites import EditSite, covers, merged, relocated, site_at
from residents.families.recipe.applying import Application, applications, lines_left
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part
from residents.verify.judgement import Trial

_MOST_SITES = 12


async def take_strict_turn(conversation: Conversation, memory: StrictMemory) -> Turn:
    path, briefing, context = conversation.address, conversation.briefing, conversation.context
    info = await context.gateway.info("resident")
    asker = Asker(conversation, memory, info)
    is_questioned = any(message.is_question and message.sender != HARNESS for message in briefing.inbox)
    if briefing.task.job == "ask" or is_questioned:
        return await conversation.hold()
    if context.is_read_only(path, briefing) or covers(asker.spec.kept, path):
        return Turn()
    if await _is_only_in_doubt(asker):
        return Turn(problem="Nothing fails here, and a small model would only guess.")
    is_fault = briefing.task.job == "fix" or (asker.spec.kind in ("bug", "checks") and briefing.assignment.failures)
    checker = context.candidates if is_fault and not briefing.inbox else None
    is_complaint = any(failure.kind == "diagnostic" for failure in briefing.assignment.failures)
    if checker and is_complaint and not await asker.problems(asker.editor.text):
        checker = None  # only the verdict sees this fault, so the checks cannot tell a repair
    change = _FileChange(asker)
    try:
        # Residents that took turns at one slot would throw out each other's cached prompt.
        async with memory.lock if checker or info.slots == 1 else nullcontext():
            if memory.given_up:  # the run has failed already
                return Turn(problem=f"No sound edit was found for {min(memory.given_up)}.")
            text = await (repaired(asker, checker) if checker else change.make())
            memory.given_up.update([path] if change.unmet else ())
    except FullReplyError as full:
        return full.turn
    unmet = tuple(change.unmet.items())
    if text == asker.editor.text:
        return Turn(problem=asker.problem, unmet=unmet)
    proposal, edits = Proposal(asker.editor.encoded(text)), tuple(change.small_model_edits)
    return Turn(proposal, tuple(change.messages), small_model_edits=edits, unmet=unmet)


async def _is_only_in_doubt(asker: Asker) -> bool:
    """An operation could not tell whether it should edit this file, and no check says that it should have."""
    inbox, spec, path = asker.briefing.inbox, asker.spec, asker.path
    if not (inbox and spec.operations) or any(message.sender != HARNESS or message.changes for message in inbox):
        return False
    if asker.is_by_hand or asker.briefing.assignment.failures or any(holds(path, place) for place in spec.subjects):
        return False
    trial = await asker.trial(asker.editor.text) or Trial()
    return not any(frame.path == path for found in (*trial.errors, *trial.failures) for frame in found.frames)


class _FileChange:
    def __init__(self, asker: Asker) -> None:
        self.messages: list[Message] = []
        self.small_model_edits: list[str] = []
        self.unmet: dict[str, str] = {}  # by place, what is still wrong there
        self._asker, self._path, self._text = asker, asker.path, asker.editor.text

    async def make(self) -> str:
        """What an edit means for the rest of the file joins the sites that wait."""
        asker, tree, index = self._asker, self._asker.context.tree, self._asker.context.index
        is_retry = bool(asker.memory.sites)
        told = [change for message in asker.briefing.inbox for change in message.changes]
        recipes = [found for found in applications(asker.spec, tree, index) if found.is_for(self._path)]
        for found in recipes if not asker.memory.has_adapted else ():
            self._text, names = await Adapter(asker, found.recipe, self._text).adapted()
            for name in names:
                self._note_guess(name)
        asker.memory.has_adapted = True
        own = [site for site in await own_sites(asker) if not self._is_done(site, recipes)]
        own = own if own and not is_retry else [*own, *blamed_sites(asker)]
        waiting, seen = merged([*own, *users_of(asker, asker.editor.text, told)]), asker.editor.text
        for _ in range(_MOST_SITES):
            if not waiting or self.unmet:
                break
            site, before = relocated(waiting.pop(0), seen, self._text), self._text
            if covers(asker.spec.kept, self._path, site.name) or await self._is_sound_test(site):
                continue
            answer = await self._change(site, is_retry=is_retry)
            if self._text != before:
                waiting = self._following(site, before, answer, waiting)
        if not self.unmet and any(not site.is_optional for site in waiting):
            self.unmet[self._path] = f"It has more than {_MOST_SITES} places to change."
        return self._text

    async def _change(self, site: EditSite, *, is_retry: bool) -> Candidate:
        asker, path, before = self._asker, self._path, self._text
        sees_failures = (is_retry or asker.briefing.task.job == "fix") and not asker.briefing.inbox
        answer = await ChangeSearch(asker, site, before, asker.briefing.assignment.failures * sees_failures).best()
        self._text, place = answer.text, f"{path}::{site.name}" if site.name else path
        asker.memory.sites.setdefault(site.name, site)
        asker.memory.originals.setdefault(site.name, code_of(path, before, site.name) if site.name else before)
        self.unmet |= {place: answer.faults[0]} if answer.faults else {}
        if self._text != before:
            self._note_guess(site.name)
        return answer

    def _note_guess(self, name: str) -> None:
        is_guess = SourceFunction.find(self._path, self._text, name) and not is_test(self._path)
        if is_guess and (place := f"{self._path}::{name}") not in self.small_model_edits:
            self.small_model_edits.append(place)

    def _is_done(self, site: EditSite, recipes: Sequence[Application]) -> bool:
        """Only recipes ask for it, and it has none of their old forms any more."""
        if not recipes or {*site.requirements} - {found.requirement for found in recipes}:
            return False
        lines = (line for found in recipes for line in lines_left(found.recipe, self._path, self._text))
        return all(site_at(self._path, self._text, line).name != site.name for line in lines)

    def _following(self, site: EditSite, before: str, answer: Candidate, waiting: list[EditSite]) -> list[EditSite]:
        """The sites that wait after this edit. Other files get a message."""
        asker, path = self._asker, self._path
        if not site.name or is_test(path):
            return waiting
        if not definition_of(path, before, site.name):
            copies = copies_in_project(asker, self._text)
            change = InterfaceChange("added", site.name)
            self._tell(change, {file for file, _ in copies})
            rest = (other for other in waiting if not copies or not other.is_subject)
            return merged([*rest, *users_of(asker, self._text, [change])])
        change = InterfaceChange("result", site.name, after=self._new_result(site, before, answer))
        change = replace(change, parts=moved_parts(answer.differences) if change.after.startswith("returns") else ())
        if not site.is_subject and not change.after:
            return waiting
        name = last_part(site.name)
        users = {lead.path for lead in asker.context.index.users(path, site.name)}
        self._tell(change, users | {user for user, text in asker.drafted.items() if mentions(text, name)})
        return merged([*waiting, *(user for user in users_of(asker, self._text, [change]) if user.name != site.name)])

    def _new_result(self, site: EditSite, before: str, answer: Candidate) -> str:
        old, new = (SourceFunction.find(self._path, text, site.name) for text in (before, self._text))
        if not old or not new or site.must_behave_alike or covers(self._asker.spec.preserved, self._path, site.name):
            return ""
        return new_result(old, new, answer.differences)

    def _tell(self, change: InterfaceChange, users: set[str]) -> None:
        self.messages += [
            Message(self._path, user, str(change), "interface", (change,))
            for user in sorted(users - {self._path})
            if language_of(user) and not is_test(user)
        ]

    async def _is_sound_test(self, site: EditSite) -> bool:
        """A test that passes needs no change, and a target must not get one."""
        if not is_test(self._path) or site.is_subject:
            return False
        failures, targets = await self._asker.problems(self._text) or (), self._asker.context.targets
        broken = [failure for failure in failures if failure.path == self._path and failure.id not in targets]
        return not any(failure.kind == "collection" or failure.name == site.name for failure in broken)
