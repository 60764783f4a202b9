"""A question is put to the residents that can answer it, and their answers are made into one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from residents.domain.addresses import is_file
from residents.domain.chat import Request
from residents.domain.errors import BudgetSpentError
from residents.domain.turn import NOTHING_HERE, Turn
from residents.domain.wording import clip, counted, paths_in
from residents.episode.events import Finished, Planned
from residents.families.advice import tagged
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.editing.reply import cited_lines
from residents.loop.run import Stages
from residents.verify.requirements import Requirements
from residents.verify.verdict import NO_FACTS, decide
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_COMBINING = (
    "Several sources have answered a question about a repository. Write one short answer from what they say, in the "
    "asker's language. Add nothing of your own, and say so where they disagree. Reply as <answer>the answer</answer>."
)
_COMBINED_FORM = 'root ::= "<answer>" [^<]+ "</answer>"'
_MOST_COMBINED_TOKENS = 600


async def answer_question(context: RunContext, stages: Stages) -> Finished:
    if answer := context.spec.answer:
        paths = [path for path in paths_in(answer) if path in context.index.paths]
        sources = [line for path in paths for line in cited_lines(path, source_of(path, context.tree, Draft()), answer)]
        facts = replace(NO_FACTS, evidence=tuple(sources))
        return Finished(
            decide(facts, answered="The model answered from the files that it was shown."), (), 0, answer=answer
        )
    plan = await stages.plan(Draft(), Requirements(context.spec))
    context.log.record(Planned(1, plan))
    work = await stages.collaborate(plan, Draft())
    if work.question:
        return Finished(decide(obstacle="The question needs your answer to another."), (), 1, question=work.question)
    said = {
        who: turn for who, turn in work.turns.items() if turn.text and (turn.sources or NOTHING_HERE not in turn.text)
    }
    problems = tuple(dict.fromkeys(turn.problem for turn in work.turns.values() if turn.problem))
    if not (sound := {who: turn for who, turn in said.items() if not turn.problem}):
        reason = " ".join([work.budget_error or "No resident had an answer.", *problems])
        return Finished(decide(obstacle=reason), (), 1, answer=with_sources(said))
    facts = replace(
        NO_FACTS, evidence=tuple(source for turn in sound.values() for source in turn.sources), notes=problems
    )
    verdict = decide(facts, answered=f"{counted(len(sound), 'resident')} answered.")
    return Finished(verdict, (), 1, answer=(len(sound) > 1 and await _combined(sound, context)) or with_sources(said))


async def _combined(turns: Mapping[str, Turn], context: RunContext) -> str:
    """Empty if the model gives none. The sources are those that the harness has checked, never the model's."""
    room = await context.gateway.room("activation", _MOST_COMBINED_TOKENS) - len(_COMBINING)
    answers = (f"# {who}\n{clip(turn.text, room // 2 // len(turns))}" for who, turn in turns.items())
    prompt = "\n\n".join([*answers, f"# Question\n{clip(context.task.wording, room // 4)}"])
    request = Request("activation", _COMBINING, (prompt,), _MOST_COMBINED_TOKENS, grammar=_COMBINED_FORM)
    with suppress(BudgetSpentError):
        if answer := " ".join(tagged(await Advisor(context, "activation").consult(request, Draft()), "answer")):
            return f"{answer}\n[{', '.join(_sources_of(who, turn) for who, turn in turns.items())}]"
    return ""


def with_sources(turns: Mapping[str, Turn]) -> str:
    return "\n\n".join(f"{turn.text}\n[{_sources_of(who, turn)}]" for who, turn in turns.items() if turn.text)


def _sources_of(address: str, turn: Turn) -> str:
    return ", ".join(turn.sources) or f"{address}; it cites no {'line' if is_file(address) else 'source'}"
