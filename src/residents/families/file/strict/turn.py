"""One turn under `strict`: a repair, or else a change, site after site."""

from collections.abc import Sequence
from contextlib import nullcontext

from residents.domain.addresses import HARNESS
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.turn import InterfaceChange, Message, Proposal, Turn
from residents.domain.wording import clip, mentions
from residents.families.file.conversation import Conversation
from residents.families.file.strict.asker import Asker, FullReplyError, StrictMemory
from residents.families.file.strict.calls import Callee
from residents.families.file.strict.change import ChangeSearch
from residents.families.file.strict.function import SourceFunction, code_of
from residents.families.file.strict.repair.search import repaired
from residents.families.file.strict.selection import blamed_sites, own_sites, told_of, users_of
from residents.families.file.strict.sites import EditSite, covers, merged, relocated
from residents.syntax.interface import interface_changes
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part

_MOST_SITES = 12
_REASON_CHARACTERS = 300


async def take_strict_turn(conversation: Conversation, memory: StrictMemory) -> Turn:
    path, briefing, context = conversation.address, conversation.briefing, conversation.context
    info = await context.gateway.info("resident")
    asker = Asker(conversation, memory, can_prefill=info.can_prefill)
    is_questioned = any(message.is_question and message.sender != HARNESS for message in briefing.inbox)
    if briefing.task.job == "ask" or is_questioned:
        return await conversation.hold()
    if context.is_read_only(path, briefing) or covers(asker.spec.kept, path):
        return Turn()
    is_fault = briefing.task.job == "fix" or (asker.spec.kind in ("bug", "checks") and briefing.assignment.failures)
    checker = context.candidates if is_fault and not briefing.inbox else None
    is_complaint = any(failure.kind == "diagnostic" for failure in briefing.assignment.failures)
    if checker and is_complaint and not await asker.problems(asker.editor.text):
        checker = None  # only the verdict sees this fault, so the checks cannot tell a repair
    change = _FileChange(asker)
    try:
        # Residents that took turns at one slot would throw out each other's cached prompt.
        async with memory.lock if checker or info.slots == 1 else nullcontext():
            text = await (repaired(asker, checker) if checker else change.make())
    except FullReplyError as full:
        return full.turn
    if text == asker.editor.text:
        return Turn(problem=asker.problem)
    return Turn(
        Proposal(asker.editor.encoded(text)), tuple(change.messages), small_model_edits=tuple(change.small_model_edits)
    )


class _FileChange:
    def __init__(self, asker: Asker) -> None:
        self.messages: list[Message] = []
        self.small_model_edits: list[str] = []
        self._asker, self._path, self._text = asker, asker.path, asker.editor.text

    async def make(self) -> str:
        """The task's subjects go first, and then what uses them, or anything else that has changed."""
        asker, told = self._asker, told_of(self._asker.briefing)
        is_retry = bool(asker.memory.sites)
        own, original = await own_sites(asker), self._text
        own = own if own and not is_retry else merged([*own, *blamed_sites(asker)])
        places = {(site.name, site.lines) for site in own}
        own = merged([*own, *(site for site in users_of(asker, original, told) if (site.name, site.lines) in places)])
        results: list[InterfaceChange] = []
        for site in own[:_MOST_SITES]:
            before = self._text
            await self._change(relocated(site, original, before), is_retry=is_retry or site.is_optional)
            results += await self._new_results(site, before)
        changed = [
            Callee(self._path, change) for change in [*interface_changes(self._path, original, self._text), *results]
        ]
        done = {site.name for site in own if site.name}
        users = [site for site in users_of(asker, self._text, told) if site.name not in done]
        users, original = merged([*users, *users_of(asker, self._text, changed)]), self._text
        for site in (await self._without_sound_tests(users))[:_MOST_SITES]:
            await self._change(relocated(site, original, self._text))
        return self._text

    async def _change(self, site: EditSite, *, is_retry: bool = False) -> None:
        asker, path, before = self._asker, self._path, self._text
        if covers(asker.spec.kept, path, site.name):
            return
        is_shown = is_retry or asker.briefing.task.job == "fix"
        self._text = await ChangeSearch(asker, site, before, asker.briefing.assignment.failures * is_shown).best()
        asker.memory.sites.setdefault(site.name, site)
        asker.memory.originals.setdefault(site.name, code_of(path, before, site.name) if site.name else before)
        place = f"{path}::{site.name}"
        is_guess = self._text != before and SourceFunction.find(path, self._text, site.name) and not is_test(path)
        self.small_model_edits += [place] if is_guess and place not in self.small_model_edits else []

    async def _new_results(self, site: EditSite, before: str) -> list[InterfaceChange]:
        """No syntax tree shows a new result. Users are told of one if a check breaks, or if they must not change."""
        asker, path, spec = self._asker, self._path, self._asker.spec
        old, new = (SourceFunction.find(path, text, site.name) for text in (before, self._text))
        if not site.is_subject or not old or not new or old.code == new.code or old.header != new.header:
            return []
        if covers(spec.preserved, path, site.name):
            return []
        known = {failure.id for failure in await asker.problems(before) or ()}
        has_broken = any(failure.id not in known for failure in await asker.problems(self._text) or ())
        preserved = {split_place(place)[0] for place in spec.preserved}
        reason = clip(" ".join(site.requirements) or asker.briefing.task.text, _REASON_CHARACTERS)
        change = InterfaceChange("result", site.name, after=f"behaves differently: {reason}")
        users = {lead.path for lead in asker.context.index.users(path, site.name)}
        users |= {user for user, text in asker.drafted.items() if mentions(text, last_part(site.name))}
        self.messages += [
            Message(path, user, str(change), "interface", (change,))
            for user in sorted(users)
            if (has_broken or user in preserved) and language_of(user) and not is_test(user)
        ]
        return [change] if has_broken or path in preserved else []

    async def _without_sound_tests(self, sites: Sequence[EditSite]) -> list[EditSite]:
        """A test that passes needs no change, and a target must not get one."""
        if not sites or not is_test(self._path):
            return list(sites)
        failures, targets = await self._asker.problems(self._text) or (), self._asker.context.targets
        broken = [failure for failure in failures if failure.path == self._path and failure.id not in targets]
        if any(failure.kind == "collection" for failure in broken):
            return list(sites)
        return [site for site in sites if any(failure.name == site.name for failure in broken)]
