"""One editor for all the files of a plan, in place of the residents."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from residents.app.settings import Settings
from residents.bench.variants.editor_prompt import SYSTEM, following_up, opening, prefill_for
from residents.bench.variants.labelled import edits_by_file
from residents.domain.chat import Reply, Request
from residents.domain.errors import BudgetSpentError, ResidentsError
from residents.domain.plan import Assignment, Plan
from residents.domain.policy import Policy
from residents.domain.reply_error import ReplyError
from residents.domain.turn import Message, Turn
from residents.episode.events import Acted, Woke
from residents.families.editing.reply import ParsedReply
from residents.families.file.conversation import Conversation
from residents.families.resident import Briefing, FileEdit
from residents.loop.collaborate import follow_edits
from residents.loop.plan import Planner
from residents.loop.rounds import Work
from residents.models.model import TooLongError
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

ADDRESS = "editor"
_MOST_REPLIES = 4
_MOST_REPLY_TOKENS = 8_192
_WARM = 0.7


async def edit_with(
    edit: Callable[["EditorSession"], Awaitable[None]], planner: Planner, settings: Settings, plan: Plan, draft: Draft
) -> Work:
    context = planner.context
    session = EditorSession(
        planner, settings, plan, draft, await context.escalation.begin_turn(ADDRESS, context.gateway)
    )
    spent = ""
    try:
        await edit(session)
    except BudgetSpentError as error:
        spent = str(error)
    except TooLongError as error:
        session.turns[ADDRESS] = Turn(problem=error.cause)
    return Work(draft, session.draft, session.turns, budget_error=spent)


class EditorSession:
    def __init__(self, planner: Planner, settings: Settings, plan: Plan, draft: Draft, policy: Policy) -> None:
        self.draft = draft
        self.turns: dict[str, Turn] = {}
        self._policy = policy
        self._context, self._registry = planner.context, planner.shortlist.registry
        self._most_files = settings.most_residents
        told = [
            Assignment(notice.recipient, notice.text)
            for notice in plan.notices
            if notice.recipient not in plan.addresses
        ]
        self._shown = {given.address: given for given in [*plan.assignments, *told][: self._most_files]}

    async def ask_once(self, prompt: Callable[[list[Briefing], int], str]) -> None:
        """With no aid, and no second try."""
        most_tokens, room = await self._limits()
        if briefings := [self._briefing(path) for path in self._shown]:
            self._wake(list(self._shown))
            request = Request("resident", SYSTEM, (prompt(briefings, room),), most_tokens, ADDRESS)
            self._take(await self._context.gateway.ask(request), list(self._shown))

    async def converse(self) -> None:
        context, start = self._context, self.draft
        most_tokens, room = await self._limits()
        if not (briefings := [self._briefing(path) for path in self._shown]):
            return
        conversation = [opening(briefings, context, room * 2 // 3, is_small=self._policy.small_questions)]
        due, retries, temperature = list(self._shown), self._policy.retries, 0.0
        for number in range(_MOST_REPLIES):
            self._wake(due)
            request = Request("resident", SYSTEM, tuple(conversation), most_tokens, ADDRESS, temperature, number)
            reply = await context.gateway.ask(self._aided(request, due))
            faults, notices = self._take(reply, due)
            if self.draft == start and not faults and self._policy.small_questions:
                faults = ["That changed nothing, so the task is not done."]
            faults, retries = (faults, retries - 1) if faults and retries else ([], retries)
            users = self._users(notices)
            spare = room - sum(map(len, conversation)) - len(reply.text)
            if not (faults or users) or spare <= 0:
                return
            told = [
                self._briefing(path, tuple(notice for notice in notices if notice.recipient == path)) for path in users
            ]
            conversation += [reply.text or "(empty)", following_up(faults, told, context, spare * 2 // 3)]
            due, temperature = users or due, 0.0 if users else _WARM

    async def _limits(self) -> tuple[int, int]:
        """The tokens of a reply, and the characters that are left for the prompt."""
        gateway = self._context.gateway
        most_tokens = min((await gateway.info("resident")).window // 4, _MOST_REPLY_TOKENS)
        return most_tokens, await gateway.room("resident", most_tokens) - len(SYSTEM)

    def _wake(self, paths: list[str]) -> None:
        for path in paths:
            self._context.log.record(Woke(path, self._shown[path].objective))

    def _aided(self, request: Request, due: list[str]) -> Request:
        """A small model is started in the right form, and stopped before it can go round in circles for long."""
        if not self._policy.small_questions:
            return request
        code = sum(len(source_of(path, self._context.tree, self.draft)) for path in self._shown)
        editable = [path for path in due if not self._context.is_read_only(path, self._briefing(path))]
        prefill = prefill_for(editable[0]) if editable else ""
        return replace(request, prefill=prefill, max_tokens=min(request.max_tokens, 300 + code // 3))

    def _take(self, reply: Reply, due: list[str]) -> tuple[list[str], list[Message]]:
        """Each file's edits are taken or refused apart from the others'. Gives the faults, and who must follow."""
        before, turns = self.draft, dict.fromkeys(due, Turn())
        texts = {path: self._context.editor(path, before).text for path in [*due, *self._shown]}
        parts, faults = edits_by_file(reply, texts, self._address)
        for path, readings in parts.items():
            try:
                turns[path] = turn = self._turn(path, readings)
                if turn.proposal:
                    self.draft = self._registry.accept(path, turn.proposal, self.draft)
            except ResidentsError as error:
                turns[path] = Turn(problem=error.cause)
                faults.append(f"{path}: {error}")
        is_copy = self.draft == before and (parts or self._policy.small_questions)
        self._context.grade(ADDRESS, ReplyError.FORMAT if faults else ReplyError.MISSING_CHANGE if is_copy else None)
        self._record(turns, before)
        edited = {path: turn.proposal.move_to or path for path, turn in turns.items() if turn.proposal}
        edits = [FileEdit(path, destination, before) for path, destination in edited.items()]
        self.draft, notices = follow_edits(edits, self.draft, self._registry, (), self._context.log)
        return faults, [notice for notice in notices if notice.recipient not in edited]

    def _turn(self, path: str, readings: list[ParsedReply]) -> Turn:
        """From the first reading that fits the file."""
        conversation = Conversation(path, self._briefing(path), self._context, self._policy)
        errors: list[ResidentsError] = []
        for parsed in readings:
            try:
                return conversation.turn_from(parsed, self._context.editor(path, self.draft))
            except ResidentsError as error:
                errors.append(error)
        raise errors[0]

    def _record(self, turns: dict[str, Turn], before: Draft) -> None:
        log = self._context.log
        self.turns.update(turns)
        for path, turn in turns.items():
            changes = self.draft.since(before).only([path, turn.proposal.move_to] if turn.proposal else [])
            log.record(Acted(path, "edited" if changes else "no edit", changes.store(log.objects)))

    def _users(self, notices: list[Message]) -> list[str]:
        """The files that the harness's notices would wake. They count as activated, so the editor gets them too."""
        for notice in notices:
            if len(self._shown) < self._most_files:
                self._shown.setdefault(notice.recipient, Assignment(notice.recipient, self._context.task.text))
        return [path for path in dict.fromkeys(notice.recipient for notice in notices) if path in self._shown]

    def _briefing(self, path: str, inbox: tuple[Message, ...] = ()) -> Briefing:
        task = self._context.task
        return Briefing(task, self._shown.get(path, Assignment(path, task.text)), inbox, self.draft)

    def _address(self, name: str) -> str:
        try:
            return self._registry.address(name, self.draft)
        except ResidentsError:
            return ""
