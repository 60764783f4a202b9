"""Builds an episode's actions, tool uses and model calls in one pass over the log, and ties each to its turn."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from residents.domain.addresses import HARNESS
from residents.domain.plan import Plan
from residents.domain.turn import Message
from residents.domain.wording import counted
from residents.episode import events
from residents.episode.objects import ObjectStore
from residents.report.episode import Actions, MessageRecord, Showing, ToolUse, TurnRecord
from residents.report.moments import Moment
from residents.workspace.draft import Change, Draft

_WITHOUT_MODEL = "a change that needs no model"
_WHY_ASKED = {
    "task": "to read the task",
    "activation": "to read the task and choose the residents",
    "diagnosis": "to explain what fails",
    "review": "to read the change against the task",
}


class Traces:
    def __init__(self, moments: Iterable[Moment], objects: ObjectStore, shown: Callable[[Draft], str]) -> None:
        self.actions = Actions()
        self.tools: list[ToolUse] = []
        self.context: list[Showing] = []
        self.draft = Draft()
        self._objects, self._shown = objects, shown
        self._plan, self._planner = Plan(), None
        self._active: dict[str, TurnRecord] = {}
        self._latest: dict[str, TurnRecord] = {}
        self._waiting: defaultdict[str, list[MessageRecord]] = defaultdict(list)
        self._unplanned: list[Showing] = []  # the harness's own calls, which belong to the plan that follows
        self._wave, self._is_wave_over = 0, True
        for moment in moments:
            self._now = moment
            self._add_action(moment.event)
            self._add_tool_use(moment.event)
        if self._unplanned:
            self._planned(Plan())

    def _add_action(self, event: events.Event) -> None:
        match event:
            case events.Planned():
                self._planned(event.plan)
            case events.Woke():
                self._wake(event.address, event.objective)
            case events.Called():
                self._called(event)
            case events.Acted():
                self._acted(event)
            case events.Sent():
                self._sent(event.message, event.refused)
            case events.Started() | events.Judged():
                self._active.clear()
                self.draft = Draft.load(event.draft, self._objects)
            case events.Diagnosed():
                self.draft = self.draft.reverted(event.diagnosis.reverted)
            case _:
                pass

    def _add_tool_use(self, event: events.Event) -> None:
        match event:
            case events.Checked(_, run):
                self._use(HARNESS, "check", run.command, _result(run.exit_code), "", run.exit_code, run.seconds)
            case events.Ran(address, command, code, output, seconds):
                self._use(address, "command", command, _result(code), output, code, seconds)
            case events.Operated(address, call, state, result):
                self._use(address, "call", call, {"sent": "unknown", "done": "ok"}.get(state, state), result)
            case events.Looked(address, request, answer):
                self._use(address, "lookup", request, "ok", answer)
            case events.Guarded(address, command, decision, reason, is_approved):
                self._use(address, "guard", command, "ok" if decision == "allow" or is_approved else "refused", reason)
            case _:
                pass

    def _use(self, actor: str, kind: Any, request: str, result: Any, output: str, *rest: Any) -> None:
        now, turn = self._now, self._active.get(actor)
        self.tools.append(ToolUse(now.round, now.at, turn and turn.id, actor, kind, request, result, output, *rest))

    def _planned(self, plan: Plan) -> None:
        self._active.clear()
        self._waiting.clear()
        self._plan, self._is_wave_over = Plan(), True
        is_first = self._planner is None
        turn = self._wake(
            HARNESS, "Choose the residents." if is_first else "Send each failure back to the files that caused it."
        )
        turn.why = "chosen by a model" if plan.by_model else "chosen by the harness, without a model"
        turn.summary = f"planned {counted(len(plan.recipients), 'resident')}"
        for call in self._unplanned:
            call.turn, turn.start = turn.id, min(turn.start, round(call.at - call.seconds, 3))
        self._plan, self._planner, self._unplanned, self._is_wave_over = plan, turn.id, [], True
        del self._active[HARNESS]

    def _wake(self, address: str, objective: str) -> TurnRecord:
        self._wave += self._is_wave_over
        self._is_wave_over = False
        now, inbox = self._now, self._waiting.pop(address, [])
        planned = next((assignment for assignment in self._plan.assignments if assignment.address == address), None)
        is_first = address not in self._latest or self._latest[address].round < now.round
        reasons = [f"a message from {sender}" for sender in dict.fromkeys(mail.sender for mail in inbox)]
        if planned and is_first:
            reasons.insert(0, planned.why or "the plan named it")
        objective = planned.objective if planned else objective
        turn = TurnRecord(
            len(self.actions.turns), now.round, self._wave, address, objective, "; ".join(reasons), now.at, now.at
        )
        turn.planned_by = self._planner if planned and is_first else None
        for mail in inbox:
            mail.to_turn = turn.id
        self.actions.turns.append(turn)
        self._active[address] = self._latest[address] = turn
        return turn

    def _called(self, call: events.Called) -> None:
        now, request, reply = self._now, call.request, call.reply
        turn = self._active.get(request.address)
        if not turn and request.role in ("resident", "review"):
            # One editor may answer for several files at once.
            turn = self._wake(request.address, "") if request.address else next(iter(self._active.values()), None)
        why = _WHY_ASKED.get(request.role) or (turn.why if turn else "")
        said = (request.system, (*request.conversation,), reply.text, reply.usage, round(call.seconds, 3))
        actor = request.address or HARNESS
        self.context.append(Showing(now.round, now.at, turn and turn.id, actor, request.role, call.model, why, *said))
        if turn:
            turn.end = now.at
        else:
            self._unplanned.append(self.context[-1])

    def _acted(self, acted: events.Acted) -> None:
        if not (turn := self._active.get(acted.address)):
            turns = self.actions.turns
            # Notices that are carried out with no model come one after another, and make one wave.
            self._is_wave_over = not (turns and turns[-1].why == _WITHOUT_MODEL and turns[-1].round == self._now.round)
            turn = self._wake(acted.address, "")
            turn.why = _WITHOUT_MODEL
        del self._active[acted.address]
        step: dict[str, Change] = {}
        for path, change in Draft.load(acted.changes, self._objects).changes.items():
            earlier = self.draft.changes.get(path)
            is_put_back = earlier and change.before == change.after
            after = earlier.before if earlier and is_put_back else change.after
            step[path] = Change(
                earlier.after if earlier else change.before, after, "" if earlier else change.moved_from
            )
            self.draft = self.draft.with_change(path, change)
        turn.summary, turn.changed, turn.diff = acted.summary, sorted(step), self._shown(Draft(step))
        turn.end, self._is_wave_over = self._now.at, True

    def _sent(self, message: Message, refused: str) -> None:
        now, sender, recipient = self._now, self._latest.get(message.sender), self._latest.get(message.recipient)
        said = (message.sender, message.recipient, message.kind, message.text, refused)
        self.actions.messages.append(mail := MessageRecord(now.round, now.at, *said, sender and sender.id))
        if message.is_certain and recipient and recipient.why == _WITHOUT_MODEL and recipient is self.actions.turns[-1]:
            mail.to_turn, recipient.objective = recipient.id, message.text
        elif not refused:
            self._waiting[message.recipient].append(mail)


def _result(exit_code: int | None) -> str:
    return "stopped" if exit_code is None else "failed" if exit_code else "ok"
