"""One round of residents: they work at the same time, and only this module writes to the draft."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace

from residents.domain.addresses import is_file, is_specialist
from residents.domain.errors import BudgetSpentError, ResidentsError
from residents.domain.plan import Assignment, Plan
from residents.domain.task import Task
from residents.domain.turn import Message, Turn
from residents.domain.wording import clip, first_line, listed
from residents.episode.events import Acted, Noted, Sent, Woke
from residents.episode.log import EventLog
from residents.families.resident import Briefing, Family
from residents.loop.examples import Examples
from residents.loop.mailroom import Limits, Mailroom
from residents.workspace.draft import Change, Draft

_LONGEST_ANSWER = 4_000
_MOST_ANSWERS_KEPT = 3


class Collaboration:
    def __init__(self, task: Task, family: Family, limits: Limits, examples: Examples, log: EventLog) -> None:
        self.turns: dict[str, Turn] = {}  # each resident's latest
        self.draft = Draft()  # the latest, for a run that is cut short
        self.spent: BudgetSpentError | None = None
        self._task = task
        self._family = family
        self._limits = limits
        self._examples = examples
        self._log = log
        self._told: defaultdict[str, dict[str, Message]] = defaultdict(dict)  # by the library, for all later turns

    async def __call__(self, plan: Plan, draft: Draft) -> Draft:
        """Waves make the order of mail, and so every prompt, the same from run to run."""
        if self.spent:
            raise self.spent
        await self._limits.widen_for(set(filter(is_file, plan.addresses)))
        mailroom = Mailroom(plan, self._family, self._limits, self._log)
        assignments = {assignment.address: assignment for assignment in plan.assignments}
        asked: dict[str, list[Message]] = {}
        self._examples.forget()
        draft = await self._post(list(plan.notices), mailroom, draft)
        while not self.spent and (wave := mailroom.next_wave()):
            mail: list[Message] = []
            briefings = [self._briefing(one, wave[one], assignments, asked.get(one, []), draft) for one in wave]
            for batch in await self._examples.batches(briefings):
                async with self._at_work([] if self.spent else await self._examples.given_to(batch, draft)) as turns:
                    for address, work in turns.items():  # in order, and while the later ones are still at work
                        draft, notices = self._accept(address, turn := await work, draft)
                        answers = [_answer(address, one.sender, turn) for one in wave[address] if one.is_question]
                        self._pass_on(address, turn, answers, plan)
                        asked[address] = [message for message in turn.messages if message.is_question]
                        mail += [*notices, *turn.messages, *_unless_written_to(answers, turn)]
                        if address in assignments and turn.has_edit:
                            assignments[address] = replace(assignments[address], focus=(), failures=())
            draft = await self._post(mail, mailroom, draft)
        return draft

    async def _post(self, mail: list[Message], mailroom: Mailroom, draft: Draft) -> Draft:
        """A certain notice is carried out on the spot, and wakes nobody."""
        waiting, rest, followed = deque(mail), list[Message](), set[Message]()
        while waiting:
            message = waiting.popleft()
            briefing = Briefing(self._task, Assignment(message.recipient, ""), (message,), draft)
            turn = self._family.follow(briefing) if message.is_certain and message not in followed else None
            if turn and turn.proposal:
                followed.add(message)
                draft, notices = self._accept(message.recipient, turn, draft, ", with no model")
                waiting += notices
            if not turn or mailroom.is_waiting(message.recipient):
                rest.append(message)
            elif turn.proposal:
                self._log.record(Sent(message))
        await mailroom.post(rest, draft)
        return draft

    def _pass_on(self, address: str, turn: Turn, answers: list[Message], plan: Plan) -> None:
        """What a planned resident of the library has found goes to those who waited for it."""
        if is_specialist(address):
            waiting = [one.address for one in plan.assignments if address in one.after and not answers]
            for answer in answers or [_answer(address, recipient, turn) for recipient in waiting]:
                self._told[answer.recipient][address] = answer
                if waiting:
                    self._log.record(Sent(answer))

    def _briefing(
        self, address: str, inbox: tuple[Message, ...], plan: dict[str, Assignment], asked: list[Message], draft: Draft
    ) -> Briefing:
        assignment = plan.get(address, Assignment(address, self._task.text))
        # A resident remembers nothing, so an answer comes with its question.
        reminder = " ".join(f"(You asked {question.recipient}: {question.text})" for question in asked)
        answers = [one for one in self._told[address].values() if one not in inbox][-_MOST_ANSWERS_KEPT:]
        inbox = tuple(replace(one, text=f"{one.text} {reminder}") if one.kind == "answer" else one for one in inbox)
        peers = tuple(peer for peer in plan if peer != address)
        return Briefing(self._task, assignment, inbox, draft, peers, answers=tuple(answers))

    @asynccontextmanager
    async def _at_work(self, briefings: list[Briefing]) -> AsyncGenerator[dict[str, asyncio.Task[Turn]]]:
        try:
            async with asyncio.TaskGroup() as group:
                yield {one.assignment.address: group.create_task(self._turn(one)) for one in briefings}
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _turn(self, briefing: Briefing) -> Turn:
        address = briefing.assignment.address
        self._log.record(Woke(address, briefing.inbox[0].text if briefing.inbox else briefing.assignment.objective))
        try:
            return await self._family.resident(address).take_turn(briefing)
        except BudgetSpentError as error:
            if not self.spent:
                self._log.record(Noted(str(error), "warning"))
            self.spent = error
            return Turn(problem="The budget is spent.")

    def _accept(self, address: str, turn: Turn, draft: Draft, remark: str = "") -> tuple[Draft, list[Message]]:
        """All of a turn's edits, or none."""
        proposals = [*turn.writes, *([(address, turn.proposal)] if turn.proposal else [])]
        changed, notices = draft, list[Message]()
        try:
            for path, proposal in proposals:
                changed, owed = self._family.accept(path, proposal, changed)
                notices += owed
        except ResidentsError as error:
            changed, notices, turn = draft, [], Turn(problem=error.cause)
        self.turns[address], self.draft = turn, changed
        ends = {end for path, proposal in proposals for end in (path, proposal.move_to)}
        touched = [path for path in ends if draft.changes.get(path) != changed.changes.get(path)]
        states = {path: changed.changes.get(path, Change(None, None)) for path in touched}
        self._log.record(Acted(address, _summary(address, turn) + remark, Draft(states).store(self._log.objects)))
        written = dict(turn.writes)  # a generator or a formatter has seen to its own files
        return changed, [notice for notice in notices if notice.recipient not in written]


def _answer(address: str, asker: str, turn: Turn) -> Message:
    said = f"{turn.text} {turn.problem}".strip() if is_specialist(address) else turn.text
    text = clip(said, _LONGEST_ANSWER) or ("I have made my edit." if turn.has_edit else "I have no answer.")
    source = f"Source: {', '.join(turn.sources)}" if turn.sources else "No source given"
    return Message(address, asker, f"{text} [{source}]", "answer")


def _unless_written_to(answers: list[Message], turn: Turn) -> list[Message]:
    written_to = {message.recipient for message in turn.messages}
    return [answer for answer in answers if turn.text or answer.recipient not in written_to]


def _summary(address: str, turn: Turn) -> str:
    if is_specialist(address):
        return first_line(turn.problem) or f"answered from {listed(turn.sources, 2) or 'no source'}"
    if turn.writes:
        return f"wrote {listed(path for path, _ in turn.writes)}"
    if turn.proposal is None:
        return f"no edit: {first_line(turn.problem)}" if turn.problem else "no edit"
    if turn.proposal.content is None:
        return "deleted"
    return f"moved to {turn.proposal.move_to}" if turn.proposal.move_to else "edited"
