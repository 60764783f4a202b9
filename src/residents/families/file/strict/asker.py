"""Putting a question to the model, and turning its reply into whole, new texts of the file."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from textwrap import dedent

from residents.domain.chat import Reply, Request, Token
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Result
from residents.domain.operation import Operation, holds, split_place
from residents.domain.reply_error import ReplyError
from residents.domain.spec import TaskSpec
from residents.domain.turn import Proposal, Turn
from residents.domain.wording import mentions
from residents.families.editing.reply import Code, ParsedReply, read_reply
from residents.families.excerpt import SYSTEM, Excerpt, chance_of_yes, yes_or_no
from residents.families.file.conversation import Conversation
from residents.families.file.strict.dialogue import Dialogue
from residents.families.file.strict.function import code_of
from residents.families.file.strict.imports import with_needed_imports
from residents.families.file.strict.questions import CodeQuestion
from residents.families.file.strict.sites import EditSite
from residents.models.model import ModelInfo
from residents.refactoring.codebase import Codebase
from residents.syntax.outline import outline_of
from residents.verify.judgement import Trial
from residents.workspace.document import Document, EditError
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal

_SYSTEM = "You edit code. Reply with the new code only."
_CHOICE_SYSTEM = "Answer with one line of the list."
_RULES_CHARACTERS = 300
_ALTERNATIVES = 12
_CHOICE_TOKENS, _SENTENCE_TOKENS, _WRITTEN_TOKENS = 48, 60, 130


@dataclass
class FileMemory:
    """What a resident keeps from turn to turn, so that a later round tries something else."""

    samples: int = 0  # gives each warm sample its own seed
    asked: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])
    tried: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])  # a draft's digest, and a text on it
    examined: set[str] = field(default_factory=set[str])
    weighed: dict[str, tuple[Token, ...]] = field(default_factory=dict[str, tuple[Token, ...]])
    picked: dict[str, str] = field(default_factory=dict[str, str])  # the definition for a requirement that names none
    sites: dict[str, EditSite] = field(default_factory=dict[str, EditSite])  # those asked about, by name
    originals: dict[str, str] = field(default_factory=dict[str, str])  # their code before that
    has_adapted: bool = False  # the run's recipes, statement by statement


class StrictMemory:
    """All of `strict` that outlives a turn. A run has one."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()  # one search at a time, so that two residents do not each fix the same fault
        self.solved: set[str] = set()  # the digests of drafts for which a resident has found a whole fix
        self.files: defaultdict[str, FileMemory] = defaultdict(FileMemory)
        self.dialogue: Dialogue | None = None
        self.given_up: set[str] = set()  # files for which no sound edit was found

    def forget(self, path: str) -> None:
        """For a resident that gets another model, which may be asked the same again."""
        self.files.pop(path, None)
        self.given_up.discard(path)


class FullReplyError(Exception):
    """Ends the turn early: the model replied in the format for capable models, which is always accepted."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn


class Asker:
    def __init__(self, conversation: Conversation, memory: StrictMemory, info: ModelInfo) -> None:
        self.path, self.briefing, self.context = conversation.address, conversation.briefing, conversation.context
        self.editor = self.context.editor(self.path, self.briefing.draft)
        # What it is told in words, by another resident or by an operation that could not finish here.
        self.notes = [
            message.text for message in self.briefing.inbox if not message.changes and message.kind != "answer"
        ]
        self.spec = _after_operations(self.context.spec)
        self.memory, self.solved = memory.files[self.path], memory.solved
        self.can_prefill, self._can_constrain, self._shared = info.can_prefill, info.can_constrain, memory
        self.problem = ""  # why the latest answer was of no use
        self._conversation = conversation

    @property
    def dialogue(self) -> Dialogue:
        self._shared.dialogue = self._shared.dialogue or Dialogue(Excerpt.of(self.context))
        return self._shared.dialogue

    @cached_property
    def drafted(self) -> dict[str, str]:
        return {path: self.source(path) for path in self.briefing.draft.paths if path != self.path}

    @property
    def operations_made(self) -> list[Operation]:
        """Those that the program made. One that it refused is quoted in a note, for the resident to make."""
        return [operation for operation in self.spec.operations if str(operation) not in " ".join(self.notes)]

    @property
    def is_by_hand(self) -> bool:
        return len(self.operations_made) < len(self.spec.operations)

    @property
    def may_be_done(self) -> bool:
        """The operations may have been all that the task asks for."""
        return bool(self.spec.operations) and not self.dialogue.has_new_parameter

    def has_asked_about(self, place: str) -> bool:
        path = split_place(place)[0]
        return any(holds(place, f"{path}::{asked}") for asked in self._shared.files[path].sites)

    def source(self, path: str) -> str:
        return source_of(path, self.context.tree, self.briefing.draft)

    async def choice(self, prompt: str, options: Sequence[str]) -> str:
        """One of the options, or nothing. A server with grammars is held to them."""
        request = Request("resident", _CHOICE_SYSTEM, (prompt,), _CHOICE_TOKENS, self.path, choices=tuple(options))
        reply = await self.context.gateway.ask(request)
        with suppress(ResidentsError):
            if (parsed := read_reply(reply, self.path)).edits:
                self._take_whole(parsed, "choose")
        return max((option for option in options if mentions(reply.text, option)), key=len, default="")

    async def chance(self, question: str) -> float:
        """How likely the model is to say yes. It is 0 if the server has no grammars, or the reply is neither."""
        if not self._can_constrain:
            return 0
        request = Request("resident", SYSTEM, self.dialogue.ending_with(question), _CHOICE_TOKENS, self.path)
        reply = await self.context.gateway.ask(yes_or_no(request))
        return chance_of_yes(reply) or 0

    async def written(self, question: str, prefill: str, grammar: str) -> str:
        """What the model adds to the prefill under this grammar. Only a server with both is asked."""
        if not (self._can_constrain and self.can_prefill):
            return ""
        request = Request("resident", SYSTEM, self.dialogue.ending_with(question), _WRITTEN_TOKENS, self.path)
        reply = await self.context.gateway.ask(replace(request, prefill=prefill, grammar=grammar))
        return reply.text.removeprefix(prefill)

    async def explained(self, question: CodeQuestion, opening: str) -> CodeQuestion:
        """The same question, with the reply begun by the model's own sentence on what it will do."""
        if not self.can_prefill:
            return question
        sentence = replace(question, prefill=opening, stop=("\n", ". "), max_tokens=_SENTENCE_TOKENS, banned=())
        reply = await self._ask(sentence, question.temperature)
        said = reply.text.partition("\n")[0].rstrip(".: ") if reply and reply.prefilled else opening
        return replace(question, recovery=f"explain, {question.recovery}", prefill=f"{said}.\n{question.prefill}")

    async def answers(self, question: CodeQuestion, text: str) -> list[str]:
        """The texts that differ from `text`. A reply that gives none is graded here."""
        asked = self.dialogue.ending_with(question.prompt) if question.is_in_dialogue else (question.prompt,)
        key = ("".join(asked), question.prefill if self.can_prefill else "")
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
        texts = [whole for answer in given if (whole := self.whole(text, answer)) is not None]
        if not texts or texts[0] == text:
            self.grade(ReplyError.MISSING_CHANGE if texts else ReplyError.FORMAT, question.recovery)
            return []
        return texts

    async def weigh(self, question: CodeQuestion, code: str) -> tuple[Token, ...]:
        """Forces the model to write this code, and returns its tokens with their alternatives. Empty if unsupported."""
        key = question.prompt + question.prefill + code
        if key not in self.memory.weighed and self.can_prefill and self._can_constrain:
            held = replace(question, stop=(), max_tokens=len(code) + 8)
            reply = await self._ask(held, choices=(question.prefill + code,))
            self.memory.weighed[key] = reply.tokens if reply and reply.text == question.prefill + code else ()
        return self.memory.weighed.get(key, ())

    def whole(self, before: str, text: str) -> str | None:
        """With the imports that it needs; None if it may not be written."""
        try:
            text = with_needed_imports(self.path, before, text, self._codebase)
            self.editor.encoded(text)
            self._refuse_kept_edits(text)
        except ResidentsError as error:
            self.problem = error.cause
            return None
        return text

    @cached_property
    def _codebase(self) -> Codebase:
        return Codebase(self.context.tree, self.context.index, self.briefing.draft)

    def is_untried(self, text: str) -> bool:
        """Also marks the text as tried."""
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

    async def trial(self, text: str) -> Trial | None:
        checker = self.context.candidates
        return await checker.trial(self.draft_with(text)) if checker else Trial()

    def grade(self, error: ReplyError | None, recovery: str) -> None:
        self.context.grade(self.path, error, recovery)

    async def _ask(self, question: CodeQuestion, temperature: float = 0, choices: tuple[str, ...] = ()) -> Reply | None:
        gateway = self.context.gateway
        rules, shared = (self.context.rules(path, _RULES_CHARACTERS) for path in (self.path, ""))
        system, conversation = f"{_SYSTEM}\n{rules}".strip(), (question.prompt,)
        if question.is_in_dialogue:  # its start is the same for every file
            prompt = f"{question.prompt}\n{rules.removeprefix(shared).strip()}".strip()
            system, conversation = SYSTEM, self.dialogue.ending_with(prompt)
        tokens = min(question.max_tokens, (await gateway.info("resident")).window // 2)
        if len("".join([system, *conversation, question.prefill])) > await gateway.room("resident", tokens):
            self.problem = "The definition is too long for the model's window."
            return None
        self.memory.samples += bool(temperature)
        seed = self.memory.samples if temperature else 0
        request = Request("resident", system, conversation, tokens, self.path, temperature)
        request = replace(request, seed=seed, prefill=question.prefill, stop=question.stop)
        if choices:
            return await gateway.ask(replace(request, choices=choices, alternatives=_ALTERNATIVES))
        return await gateway.ask(replace(request, banned=question.banned))

    def _texts_in(self, reply: Reply, question: CodeQuestion) -> Sequence[str]:
        if reply.prefilled and not reply.cut_off:
            added = reply.text[len(question.prefill) :]
            end = min((at for stop in question.stop if (at := added.find(stop)) >= 0), default=None)
            return question.complete(added[:end])
        parsed = read_reply(reply, self.path)
        codes = [edit.text for edit in parsed.edits if isinstance(edit, Code)]
        names = outline_of(self.path, dedent(codes[0])).definitions if codes else ()
        leaves = [definition for definition in names if definition.kind == "function" or "." not in definition.name]
        is_single = len(leaves) <= 1 or (len(leaves) == 2 and leaves[0].kind == "class" and "." in leaves[1].name)
        if len(parsed.edits) == len(codes) == 1 and is_single and not parsed.messages and not parsed.move_to:
            return [question.place(codes[0])]
        self._take_whole(parsed, question.recovery)
        raise ResidentsError("The reply holds no code.")

    def _take_whole(self, parsed: ParsedReply, recovery: str) -> None:
        """Ends the turn, if the reply does anything."""
        turn = self._conversation.turn_from(parsed, self.editor)
        if turn.proposal:
            text = Document.open(self.path, turn.proposal.content or b"").text
            self._refuse_kept_edits(self.context.secrets.mask(text))
        if turn.has_edit or turn.messages or turn.question:
            self.grade(None, recovery)
            raise FullReplyError(turn)

    def _refuse_kept_edits(self, text: str) -> None:
        for path, name in map(split_place, self.spec.kept):
            if path == self.path and code_of(path, text, name) != code_of(path, self.editor.text, name):
                raise EditError(f"The task says that {name} must not be edited.")


def _after_operations(spec: TaskSpec) -> TaskSpec:
    """With its places as the draft has them."""
    return replace(
        spec,
        requirements=tuple(replace(asked, about=spec.final_place(asked.about)) for asked in spec.requirements),
        preserved=tuple(map(spec.final_place, spec.preserved)),
        kept=tuple(map(spec.final_place, spec.kept)),
    )
