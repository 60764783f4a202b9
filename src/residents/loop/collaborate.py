"""One round of residents: they work at the same time, and only this module writes to the draft."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

from residents.domain.addresses import HARNESS, is_file, is_specialist
from residents.domain.errors import BudgetSpentError, ResidentsError
from residents.domain.plan import Assignment, Plan
from residents.domain.turn import Message, Turn
from residents.domain.wording import clip, counted, first_line, listed
from residents.episode.events import Acted, Noted, Sent, Woke
from residents.episode.log import EventLog
from residents.families.context import RunContext
from residents.families.operations import operate, relocate
from residents.families.resident import Briefing, FileEdit, Registry
from residents.loop.examples import Examples
from residents.loop.rounds import Work
from residents.loop.scheduler import Limits, Scheduler
from residents.verify.experiments import Experiments
from residents.workspace.draft import Draft

_LONGEST_ANSWER = 4_000
_MOST_ANSWERS_KEPT = 3

_PendingTurn = asyncio.Task[Turn | BudgetSpentError]


class Collaboration:
    def __init__(self, context: RunContext, registry: Registry, limits: Limits, experiments: Experiments) -> None:
        self._context, self._task, self._log = context, context.task, context.log
        self._registry = registry
        self._limits = limits
        self._experiments = experiments
        self._library_answers: defaultdict[str, dict[str, Message]] = defaultdict(dict)  # kept for later turns
        self._edited_by_plan: set[str] = set()  # the plan wrote these knowing its other edits, so they need no notice

    async def take_edits(self, plan: Plan, draft: Draft) -> tuple[Plan, Work]:
        """Edits that came with the plan cost no call. Gives the plan that is left for residents."""
        work, edits, left = Work(draft, draft), list[FileEdit](), list[Assignment]()
        for given in plan.assignments:
            if not given.edit:
                left.append(given)
                continue
            self._log.record(Woke(given.address, "Take the edit that came with the plan."))
            turn = await self._registry.resident(given.address).take_turn(Briefing(self._task, given, (), work.draft))
            work, accepted = self._accept(given.address, turn, work)
            edits += accepted
            if problem := work.turns[given.address].problem:
                left.append(replace(given, edit="", objective=f"{given.objective}\nThat was not applied. {problem}"))
        draft, notices = follow_edits(edits, work.draft, self._registry, plan.addresses, self._log)
        self._edited_by_plan = {edit.path for edit in edits}
        notices = [notice for notice in notices if notice.recipient not in self._edited_by_plan]
        return replace(plan, assignments=tuple(left)).with_notices(notices), replace(work, draft=draft)

    async def collaborate(self, plan: Plan, draft: Draft) -> Work:
        """Waves make the order of mail, and so every prompt, the same from run to run."""
        await self._limits.widen_for(set(filter(is_file, plan.addresses)))
        scheduler = Scheduler(plan, self._registry, self._limits, self._log)
        examples = Examples(self._context, self._experiments)
        assignments = {assignment.address: assignment for assignment in plan.assignments}
        asked: dict[str, list[Message]] = {}
        relocated, notices = relocate(plan.notices, draft, self._context)
        work = Work(draft, relocated)
        await scheduler.post(notices, work.draft)
        while not work.budget_error and not work.question and (wave := scheduler.next_wave()):
            mail, edits, turns = list[Message](), list[FileEdit](), dict[str, Turn]()
            briefings = [self._briefing(who, wave[who], assignments, asked.get(who, []), work.draft) for who in wave]
            for batch in await examples.batches(briefings):
                async with self._at_work(
                    [] if work.budget_error else await examples.given_to(batch, work.draft)
                ) as pending:
                    for address in pending:  # in order, and while the later ones are still at work
                        turn = await pending[address]
                        if isinstance(turn, BudgetSpentError):
                            work, turn = self._out_of_budget(work, turn), Turn(problem="The budget is spent.")
                        work, accepted = self._accept(address, turn, work)
                        turns[address], edits = work.turns[address], [*edits, *accepted]
                        answers = [_answer(address, note.sender, turn) for note in wave[address] if note.is_question]
                        self._pass_on(address, turn, answers, plan)
                        asked[address] = [message for message in turn.messages if message.is_question]
                        mail += [*turn.messages, *_unless_written_to(answers, turn)]
                        if address in assignments and turn.has_edit:
                            assignments[address] = replace(assignments[address], focus=(), failures=())
            draft, notices = self._finish_by_program(turns, edits, work.draft, plan)
            work = replace(work, draft=draft)
            await scheduler.post([*notices, *mail], draft)
        return work

    def _finish_by_program(
        self, turns: Mapping[str, Turn], edits: list[FileEdit], draft: Draft, plan: Plan
    ) -> tuple[Draft, list[Message]]:
        """After the wave, whose edits were written against a draft without these changes."""
        written = {
            path for turn in turns.values() for path, _ in turn.writes
        }  # these came from a command, and need no notice
        spared = plan.addresses if plan.by_model else ()  # the plan says how these change
        draft, notices = follow_edits(edits, draft, self._registry, spared, self._log)
        notices = [n for n in notices if not (n.recipient in self._edited_by_plan and n.sender in spared)]
        for turn in turns.values():
            draft, doubts = operate(turn.operations, draft, self._context)
            notices += doubts
        return draft, [notice for notice in notices if notice.recipient not in written]

    def _out_of_budget(self, work: Work, error: BudgetSpentError) -> Work:
        if not work.budget_error:
            self._log.record(Noted(str(error), "warning"))
        return replace(work, budget_error=str(error))

    def _pass_on(self, address: str, turn: Turn, answers: list[Message], plan: Plan) -> None:
        """What a planned resident of the library has found goes to those who waited for it."""
        if is_specialist(address):
            waiting = [
                assignment.address for assignment in plan.assignments if address in assignment.after and not answers
            ]
            for answer in answers or [_answer(address, recipient, turn) for recipient in waiting]:
                self._library_answers[answer.recipient][address] = answer
                if waiting:
                    self._log.record(Sent(answer))

    def _briefing(
        self, address: str, inbox: tuple[Message, ...], plan: dict[str, Assignment], asked: list[Message], draft: Draft
    ) -> Briefing:
        assignment = plan.get(address, Assignment(address, self._task.text))
        # A resident remembers nothing, so an answer comes with its question.
        reminder = " ".join(f"(You asked {question.recipient}: {question.text})" for question in asked)
        answers = [messages for messages in self._library_answers[address].values() if messages not in inbox][
            -_MOST_ANSWERS_KEPT:
        ]
        inbox = tuple(
            replace(message, text=f"{message.text} {reminder}") if message.kind == "answer" else message
            for message in inbox
        )
        peers = tuple(peer for peer in plan if peer != address)
        return Briefing(self._task, assignment, inbox, draft, peers, answers=tuple(answers))

    @asynccontextmanager
    async def _at_work(self, briefings: list[Briefing]) -> AsyncGenerator[dict[str, _PendingTurn]]:
        try:
            async with asyncio.TaskGroup() as group:
                yield {briefing.assignment.address: group.create_task(self._turn(briefing)) for briefing in briefings}
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _turn(self, briefing: Briefing) -> Turn | BudgetSpentError:
        """One that runs out of budget must not cancel the others."""
        address = briefing.assignment.address
        self._log.record(Woke(address, briefing.inbox[0].text if briefing.inbox else briefing.assignment.objective))
        try:
            return await self._registry.resident(address).take_turn(briefing)
        except BudgetSpentError as error:
            return error

    def _accept(self, address: str, turn: Turn, work: Work) -> tuple[Work, list[FileEdit]]:
        """All of a turn's edits, or none."""
        draft, edits = work.draft, list[FileEdit]()
        try:
            for path, proposal in [*turn.writes, *([(address, turn.proposal)] if turn.proposal else [])]:
                edits.append(FileEdit(path, proposal.move_to or path, draft))
                draft = self._registry.accept(path, proposal, draft)
        except ResidentsError as error:
            draft, edits, turn = work.draft, [], Turn(problem=error.cause)
        is_answer = self._task.job == "ask" and is_file(address) and turn.text and not turn.problem
        summary = "answered" if is_answer else _summary(address, turn)
        self._log.record(Acted(address, summary, draft.since(work.draft).store(self._log.objects)))
        return work.with_turn(address, turn, draft), edits


def follow_edits(
    edits: list[FileEdit], draft: Draft, registry: Registry, spared: Collection[str], log: EventLog
) -> tuple[Draft, list[Message]]:
    """The users of what has changed follow it with no model where they can. The others get a notice."""
    notices: list[Message] = []
    for edit in edits:
        followed, owed = registry.follow(edit, draft, spared)
        if changes := followed.since(draft):
            summary = f"follow {edit.destination}: {counted(len(changes.paths), 'file')}, with no model"
            log.record(Acted(HARNESS, summary, changes.store(log.objects)))
        draft, notices = followed, [*notices, *owed]
    return draft, notices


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
    if turn.question:
        return "has a question for you"
    if turn.operations and not turn.proposal:
        return f"asks the program to {listed(map(str, turn.operations), 2)}"
    if turn.proposal is None:
        return f"no edit: {first_line(turn.problem)}" if turn.problem else "no edit"
    if turn.proposal.content is None:
        return "deleted"
    return f"moved to {turn.proposal.move_to}" if turn.proposal.move_to else "edited"
