"""A turn for a model that can follow the whole protocol: it sees its file, may look further, and replies."""

import re
from dataclasses import dataclass, replace

from residents.domain.addresses import HARNESS, TEST_WRITER
from residents.domain.chat import Reply, Request
from residents.domain.errors import ResidentsError
from residents.domain.paths import is_test
from residents.domain.policy import Policy
from residents.domain.reply_error import ReplyError
from residents.domain.turn import Message, Proposal, Turn
from residents.domain.wording import clip, listed
from residents.families.advice import operations_in
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse
from residents.families.editing.editor import Editor
from residents.families.editing.reply import ParsedReply, cited_lines, parse_reply, read_reply
from residents.families.file.missing_change import NO_CHANGE, asking_again, misses_its_change
from residents.families.file.neighbours import describe_neighbours
from residents.families.file.strays import StrayEdits, WrongFileError
from residents.families.lookups import look_up
from residents.families.operations import check_operations
from residents.families.prompting import describe_failures, project_rules, render
from residents.families.resident import Briefing
from residents.families.view import show_file
from residents.syntax.outline import lines_of, outline_of
from residents.workspace.document import EditError
from residents.workspace.patch import readable_diff

_PROMPTS = "residents.families.file"
_MOST_REPLY_TOKENS = 8_192
_SHOWN_WHOLE, _SHOWN_WHEN_POINTED = 12_000, 8_000  # characters, where an objective or a message says what to change
_SHOWN_A_LINE = 1_500
_LINES = re.compile(r"\bat lines? (\d{1,7}(?:, \d{1,7})*)")  # in the harness's own messages
_SETBACKS_FOR_MORE_EVIDENCE = 2  # the first is left to the diagnosis


@dataclass(frozen=True)
class Conversation:
    address: str
    briefing: Briefing
    context: RunContext
    policy: Policy

    async def opening(self) -> Request:
        """The first request of the turn."""
        max_tokens = min((await self.context.gateway.info("resident")).window // 4, _MOST_REPLY_TOKENS)
        system = render(
            _PROMPTS,
            "follower" if self.briefing.example else "resident",
            has_shell=bool(self.context.shell),
            explores=self.policy.explores,
            can_run=self.context.can_run,
            looks=self.policy.lookups,
            asking=self.briefing.task.job == "ask",
        )
        room = await self.context.gateway.room("resident", max_tokens) - len(system)
        shared = self._shared_text(room * 3 // 4)
        prompt = f"{shared}\n\n{self._briefing_text(room * 3 // 4 - len(shared))}"
        return Request("resident", system, (prompt,), max_tokens, self.address, shared_lines=shared.count("\n") + 2)

    async def hold(self) -> Turn:
        address, briefing, context, policy = self.address, self.briefing, self.context, self.policy
        editor, mistakes = context.editor(address, briefing.draft), list[ReplyError | None]()

        async def read(reply: Reply) -> Turn | FollowUp[Turn] | Retry[Turn]:
            try:
                parsed, turn, mistake = self._read(reply, editor)
            except ResidentsError as error:
                kind = ReplyError.WRONG_FILE if isinstance(error, WrongFileError) else ReplyError.FORMAT
                context.grade(address, kind)
                again = f"Nothing in that reply was applied or sent. {error}\nSend the whole reply again, corrected."
                return Retry(again, Turn(problem=error.cause))
            context.grade(address, mistake)
            mistakes.append(mistake)
            if mistake is ReplyError.MISSING_CHANGE:
                unchanged = Turn(problem=NO_CHANGE)
                return Retry(asking_again(briefing, context), unchanged) if mistakes.count(mistake) < 2 else unchanged
            if turn.has_edit or turn.question or mistake or not parsed.lookups:
                return turn
            return FollowUp(
                lambda room: look_up(parsed.lookups, address, briefing.draft, context, policy, room),
                Turn(problem="You cannot look further in this turn."),
            )

        return await converse(
            context.gateway,
            await self.opening(),
            read,
            follow_ups=policy.lookups,
            retries=policy.retries,
            last_call="You cannot look further. Reply with your edit, or with none.",
        )

    def turn_from_plan(self) -> Turn:
        """Applies the edit that came with the assignment, with no model call. If that fails, `problem` says why."""
        address, context = self.address, self.context
        if project_rules(address, context.tree) != project_rules("", context.tree):
            return Turn(problem="It was written without sight of this folder's rules.")
        try:
            parsed = parse_reply(self.briefing.assignment.edit, address)
            turn = self.turn_from(replace(parsed, messages=[]), context.editor(address, self.briefing.draft))
        except ResidentsError as error:
            return Turn(problem=error.cause)
        return Turn(turn.proposal) if turn.proposal and not parsed.patches else Turn(problem=NO_CHANGE)

    def _read(self, reply: Reply, editor: Editor) -> tuple[ParsedReply, Turn, ReplyError | None]:
        written = read_reply(reply, self.address)
        parsed = StrayEdits(self.address, self.briefing, self.context).passed_on(written)
        turn = self.turn_from(parsed, editor)
        if parsed.messages != written.messages:
            return parsed, turn, ReplyError.WRONG_FILE
        is_missing = misses_its_change(parsed, turn, self.briefing, self.context)
        return parsed, turn, ReplyError.MISSING_CHANGE if is_missing else None

    def turn_from(self, parsed: ParsedReply, editor: Editor) -> Turn:
        messages = tuple(Message(self.address, recipient, text) for recipient, text in parsed.messages if text)
        proposal = None if self.briefing.task.job == "ask" else self._proposal(parsed, editor)
        if proposal and self.context.is_read_only(self.address, self.briefing):
            remedy = "Write to the file that is at fault, and no edit."
            raise WrongFileError("Your file is read-only in this task.", remedy)
        operations = () if self.briefing.task.job == "ask" else operations_in(parsed.operations)
        if operations and not proposal:
            check_operations(operations, self.briefing.draft, self.context)
        sources = cited_lines(self.address, editor.text, parsed.text)
        return Turn(proposal, messages, parsed.text, sources, operations=operations, question=parsed.question)

    def _proposal(self, parsed: ParsedReply, editor: Editor) -> Proposal | None:
        draft = self.briefing.draft
        exists = self.context.tree.current(self.address, draft) is not None
        if parsed.delete:
            if parsed.move_to or not exists:
                raise EditError("<delete/> needs a file that exists and is not being moved.")
            return Proposal(None)
        answering = any(message.is_question for message in self.briefing.inbox)
        text = editor.edited(parsed.edits, self.context.spec, answering=answering)
        destination = self.context.free_path(parsed.move_to, draft) if parsed.move_to and exists else ""
        if text == editor.text and not destination and (exists or not parsed.edits):
            return None
        return Proposal(editor.encoded(text), destination)

    def _shared_text(self, room: int) -> str:
        """The start of every resident's prompt, which a provider can therefore cache."""
        task, reading = clip(self.briefing.task.wording, room // 4), clip(self._reading, room // 10)
        return render(_PROMPTS, "shared", task=task, reading=reading, rules=self.context.rules(self.address, room // 3))

    def _briefing_text(self, room: int) -> str:
        briefing, tree = self.briefing, self.context.tree
        assignment, draft = briefing.assignment, briefing.draft
        text = self.context.editor(self.address, draft).text
        inbox = "\n".join(f"From {message.sender}: {clip(message.text, room // 10)}" for message in briefing.inbox)
        setbacks = self.context.escalation.states[self.address].setbacks
        needs_more = len(setbacks) >= _SETBACKS_FOR_MORE_EVIDENCE
        shows_code = needs_more or self.context.spec.kind == "tests"
        writes_tests = self.context.spec.kind == "tests" and is_test(self.address)
        # One that can look things up is told only of what its job names, and of what has changed.
        is_brief = self.policy.explores and not needs_more
        neighbours = describe_neighbours(
            self.address, text, briefing, self.context, in_full=needs_more, is_brief=is_brief
        )
        objective = assignment.objective.removeprefix(f"{briefing.task.text}\n")
        answers = "\n".join(f"From {answer.sender}: {answer.text}" for answer in briefing.answers)
        parts = {
            "objective": clip(objective, room // 6) if assignment.objective != briefing.task.text else "",
            "example": briefing.example,
            "inbox": clip(inbox, room // 6),
            "answers": clip(answers, room // 8),
            "library": self.context.catalog.offer(briefing.task.wording) if not briefing.example else "",
            "remembered": self.context.recall.about([self.address]),
            "testing": clip(self.context.instructions_of(TEST_WRITER), room // 12) if writes_tests else "",
            "failures": describe_failures(assignment.failures, tree, draft, min(room // 5, 10_000)),
            "neighbours": clip(neighbours, min(room // 10, 8_000) if shows_code else min(room // 16, 3_000)),
            "setbacks": clip("\n".join(setbacks), min(room // 20, 4_000)) if needs_more else "",
            "earlier": clip(self._earlier_diff(), min(room // 16, 3_000)),
        }
        frames = [
            frame.line for failure in assignment.failures for frame in failure.frames if frame.path == self.address
        ]
        asked = (message.text for message in briefing.inbox if message.sender == HARNESS)
        named_lines = [
            int(number)
            for lines in _LINES.findall(" ".join([*asked, parts["objective"]]))
            for number in lines.split(", ")
        ]
        words = " ".join([clip(briefing.task.wording, room // 4), parts["objective"], inbox])
        shown = min(room - sum(map(len, parts.values())), self.policy.shown_characters)
        is_pointed = bool(parts["objective"] or inbox) and len(text) > _SHOWN_WHOLE and not setbacks
        focused = sum(
            len(lines_of(text, found))
            for name in assignment.focus[:2]
            for found in outline_of(self.address, text).find(name)[:1]
            if found.kind != "class"
        )
        if named_lines and not (parts["objective"] or frames or setbacks):
            shown = min(shown, _SHOWN_A_LINE * (1 + len(named_lines)))  # the program has an exact question
        elif is_pointed:
            shown = min(shown, max(_SHOWN_WHEN_POINTED, 2 * focused))
        return render(
            _PROMPTS,
            "briefing",
            **parts,
            address=self.address,
            why="" if parts["objective"] or inbox else assignment.why,
            exists=tree.current(self.address, draft) is not None,
            read_only=self.context.is_read_only(self.address, briefing),
            file=show_file(self.address, text, shown, assignment.focus, [*named_lines, *frames], words),
            peers=listed(briefing.peers, 8),
            checks=self.context.checks if self.policy.explores else (),
        )

    @property
    def _reading(self) -> str:
        spec = self.context.spec
        done = (f"Done already, in every file: {operation}" for operation in spec.operations)
        rest = replace(spec, operations=(), tests=()).lines() if not spec.is_assumed and spec.requirements else []
        return "\n".join([*done, *rest])

    def _earlier_diff(self) -> str:
        in_this_run = readable_diff(self.briefing.draft.only([self.address]))
        return in_this_run or dict(self.briefing.task.earlier_diffs).get(self.address, "")
