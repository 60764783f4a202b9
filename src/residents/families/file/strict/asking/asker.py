"""Putting a question to the model, and turning its reply into whole, new texts of the file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from textwrap import dedent

from residents.domain.chat import Reply, Request, Token
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Result
from residents.domain.reply_error import ReplyError
from residents.domain.turn import Proposal, Turn
from residents.families.file.conversation import Conversation, read_reply
from residents.families.file.reply import Code
from residents.families.file.strict.asking.questions import Question
from residents.families.file.strict.code.loose_names import with_needed_imports
from residents.families.file.strict.reading.sites import Site
from residents.families.prompting import house_rules
from residents.syntax.outline import outline_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal

_SYSTEM = "You edit code. Reply with the new code only."
_RULES_CHARACTERS = 300
_ALTERNATIVES = 12


@dataclass
class Memory:
    """What a resident keeps from turn to turn, so that a later round tries something else."""

    calls: int = 0  # gives each warm sample its own seed
    asked: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])
    tried: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])  # a draft's digest, and a text on it
    examined: set[str] = field(default_factory=set[str])
    weighed: dict[str, tuple[Token, ...]] = field(default_factory=dict[str, tuple[Token, ...]])
    sites: dict[str, tuple[Site, str]] = field(default_factory=dict[str, tuple[Site, str]])  # with the code as it was


class FullReplyError(Exception):
    """The model answered in the whole protocol, which is always understood."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn


class Asker:
    def __init__(self, conversation: Conversation, memory: Memory, *, can_prefill: bool) -> None:
        self.path, self.briefing, self.context = conversation.address, conversation.briefing, conversation.context
        self.editor = self.context.editor(self.path, self.briefing.draft)
        self.memory = memory
        self.can_prefill = can_prefill
        self.problem = ""  # why the latest answer was of no use
        self._conversation = conversation

    @cached_property
    def drafted(self) -> dict[str, str]:
        draft = self.briefing.draft
        return {path: source_of(path, self.context.tree, draft) for path in draft.paths if path != self.path}

    async def answers(self, question: Question, text: str) -> list[str]:
        """The texts that differ from `text`. A reply that gives none is graded here."""
        key = (question.prompt, question.prefill if self.can_prefill else "")
        if not question.temperature and key in self.memory.asked:
            return []
        self.memory.asked.add(key)
        reply = await self._ask(question, temperature=question.temperature)
        if reply is None:
            return []
        given: Sequence[str] = ()
        try:
            given = self._texts_in(reply, question)
        except ResidentsError as error:
            self.problem = error.cause
        texts = [whole for one in given if (whole := self.whole(text, one)) is not None]
        if not texts or texts[0] == text:
            self.grade(ReplyError.MISSING_CHANGE if texts else ReplyError.FORMAT, question.recovery)
            return []
        return texts

    async def weigh(self, question: Question, code: str) -> tuple[Token, ...]:
        """Holds the model to this code, to learn what it would rather have written. Empty where it cannot tell."""
        key = question.prompt + question.prefill + code
        if (
            key not in self.memory.weighed
            and self.can_prefill
            and (await self.context.gateway.info("resident")).can_constrain
        ):
            held = replace(question, stop=(), max_tokens=len(code) + 8)
            reply = await self._ask(held, choices=(question.prefill + code,))
            self.memory.weighed[key] = reply.tokens if reply and reply.text == question.prefill + code else ()
        return self.memory.weighed.get(key, ())

    def whole(self, before: str, text: str) -> str | None:
        """With the imports that it needs; None if it may not be written."""
        try:
            text = with_needed_imports(self.path, before, text, self.context.index, self.drafted)
            self.editor.encoded(text)
        except ResidentsError as error:
            self.problem = error.cause
            return None
        return text

    def is_untried(self, text: str) -> bool:
        """Only the first time that it is asked."""
        key = (self.briefing.draft.digest, "\n".join(filter(None, map(str.rstrip, text.split("\n")))))
        is_untried = key not in self.memory.tried
        self.memory.tried.add(key)
        return is_untried

    def draft_with(self, text: str) -> Draft:
        if text == self.editor.text:
            return self.briefing.draft
        return with_proposal(self.context.tree, self.briefing.draft, self.path, Proposal(self.editor.encoded(text)))

    async def problems(self, text: str) -> Sequence[Result] | None:
        return await self.context.candidates.problems(self.draft_with(text)) if self.context.candidates else ()

    def grade(self, slip: ReplyError | None, recovery: str) -> None:
        self.context.grade(self.path, slip, recovery)

    async def _ask(self, question: Question, temperature: float = 0, choices: tuple[str, ...] = ()) -> Reply | None:
        gateway = self.context.gateway
        system = f"{_SYSTEM}\n{house_rules(self.path, self.context.tree, _RULES_CHARACTERS)}".strip()
        tokens = min(question.max_tokens, (await gateway.info("resident")).window // 2)
        if len(question.prompt + question.prefill + system) > await gateway.room("resident", tokens):
            self.problem = "The definition is too long for the model's window."
            return None
        self.memory.calls += bool(temperature)
        request = Request("resident", system, (question.prompt,), tokens, self.path, temperature)
        request = replace(
            request, seed=self.memory.calls if temperature else 0, prefill=question.prefill, stop=question.stop
        )
        if choices:
            return await gateway.ask(replace(request, choices=choices, alternatives=_ALTERNATIVES))
        held = tuple(question.prefill + one for one in question.choices)
        return await gateway.ask(replace(request, banned=question.banned, choices=held))

    def _texts_in(self, reply: Reply, question: Question) -> Sequence[str]:
        if reply.prefilled and not reply.cut_off:
            added = reply.text[len(question.prefill) :]
            return question.complete(
                added[: min((at for one in question.stop if (at := added.find(one)) >= 0), default=None)]
            )
        parsed = read_reply(reply, self.path)
        codes = [edit.text for edit in parsed.edits if isinstance(edit, Code)]
        names = outline_of(self.path, dedent(codes[0])).definitions if codes else ()
        leaves = [one for one in names if one.kind == "function" or "." not in one.name]
        is_one = len(leaves) <= 1 or (len(leaves) == 2 and leaves[0].kind == "class" and "." in leaves[1].name)
        if len(parsed.edits) == len(codes) == 1 and is_one and not parsed.messages and not parsed.move_to:
            return [question.place(codes[0])]
        turn = self._conversation.turn_from(parsed, self.editor)
        if turn.proposal or turn.messages:
            self.grade(None, question.recovery)
            raise FullReplyError(turn)
        raise ResidentsError("The reply holds no code.")
