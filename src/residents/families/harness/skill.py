"""A resident made of instructions. It reads the repository, answers, and may send work to files."""

import re
from dataclasses import dataclass

from residents.domain.consultation import Answer, AnswerError, AnswerErrorKind
from residents.domain.turn import NOTHING_HERE
from residents.domain.wording import clip, listed
from residents.families.advice import assigned_in
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.converse import opening_for
from residents.families.editing.reply import cited_lines
from residents.families.prompting import render
from residents.families.specialist import Question
from residents.index.locate import locate
from residents.library.entry import Entry
from residents.library.ranking import Ranking
from residents.library.stored import bytes_in
from residents.workspace.editing import source_of
from residents.workspace.patch import readable_diff

FILES = "files"
_PROMPTS = "residents.families.harness"
_MOST_REPLY_TOKENS = 2_048
_MOST_MESSAGES = 8
_MOST_LEADS = 8


@dataclass(frozen=True)
class Skill:
    entry: Entry
    context: RunContext

    async def answer(self, question: Question) -> Answer:
        context, address = self.context, self.entry.address
        policy = await context.policy_of("resident")
        leads = [lead.path for lead in locate(context.index, question.text, _MOST_LEADS)]

        def prompt(room: int) -> str:
            room = min(room, policy.shown_characters)
            return render(
                _PROMPTS,
                "skill_briefing",
                references=self._references(question.text, room // 3),
                files=listed(leads, _MOST_LEADS),
                diff=clip(readable_diff(question.draft), room // 3),
                question=clip(question.in_full, room // 3),
            )

        values = {"instructions": question.instructions, "explores": policy.explores, "asking": not question.may_write}
        system = render(_PROMPTS, "skill", **values)
        request = await opening_for(context.gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, address)
        reply = await Advisor(context, "resident", address).consult(request, question.draft)
        text = re.sub(r"(?s)<assign\b.*?</assign>", "", reply).strip()
        messages = tuple(assigned_in(reply).items())[:_MOST_MESSAGES]
        if not text and not messages:
            problem = "Its reply was empty, or cut off."
            return Answer(problem=problem, stumbles=(AnswerError(AnswerErrorKind.UNREADABLE, problem),))
        if NOTHING_HERE in text and not messages:
            return Answer(problem=f"{address} cannot help with this.")
        named = (path for path in leads if path in text)
        lines = [at for path in named for at in cited_lines(path, source_of(path, context.tree, question.draft), text)]
        return Answer(text, (f"the instructions of {address}", *lines), messages=messages)

    async def aclose(self) -> None:
        pass

    def _references(self, question: str, room: int) -> dict[str, str]:
        """The skill's other files, as far as they bear on the question and fit."""
        folder = self.entry.folder / FILES
        held = {path.relative_to(folder).as_posix(): bytes_in(path) for path in sorted(folder.rglob("*"))}
        texts = {name: data.decode(errors="replace") for name, data in held.items() if data and b"\0" not in data}
        shown: dict[str, str] = {}
        for name, score in Ranking({name: f"{name} {text}" for name, text in texts.items()}).scores(question).items():
            if room > 0 and (score or len(texts[name]) < room):
                shown[name] = clip(texts[name], room)
                room -= len(shown[name])
        return shown
