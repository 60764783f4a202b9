"""A question, put to the residents that can answer it."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from residents.app.workshop import Confirm, Workshop
from residents.domain.addresses import SHELL, is_file
from residents.domain.errors import BudgetSpentError, SetupError
from residents.domain.turn import NOTHING_HERE, Turn
from residents.domain.verdict import Outcome, Verdict
from residents.episode.events import Finished, Planned
from residents.loop.specialists import answered
from residents.workspace.draft import Draft


async def answer(workshop: Workshop, confirm: Confirm) -> Finished:
    tree, order = workshop.project.tree, workshop.order
    if missing := [path for path in order.task.files if is_file(path) and not tree.read(path) and path != SHELL]:
        raise SetupError(f"There is no file {missing[0]} to ask.", "Name an existing file, or none.")
    crew = workshop.crew(await workshop.verifier(tree), confirm)
    reason = "No resident had an answer."
    try:
        async with asyncio.timeout(order.settings.max_seconds):
            plan = await crew.activation(Draft())
            workshop.log.record(Planned(1, plan))
            await crew.collaboration(plan, Draft())
    except (TimeoutError, BudgetSpentError) as error:
        reason = str(error) or "The time limit was reached."
    turns = crew.collaboration.turns
    said = {who: turn for who, turn in turns.items() if turn.text and (turn.sources or NOTHING_HERE not in turn.text)}
    problems = tuple(dict.fromkeys(turn.problem for turn in turns.values() if turn.problem))
    if sound := {who: turn for who, turn in said.items() if not turn.problem}:
        return Finished(replace(answered(sound), notes=problems), (), 1, answer=signed(said))
    return Finished(Verdict(Outcome.FAILED, " ".join([reason, *problems])), (), 1, answer=signed(said))


def signed(turns: Mapping[str, Turn]) -> str:
    def sources_of(address: str, turn: Turn) -> str:
        return ", ".join(turn.sources) or f"{address}; it cites no {'line' if is_file(address) else 'source'}"

    return "\n\n".join(f"{turn.text}\n[{sources_of(who, turn)}]" for who, turn in turns.items() if turn.text)
