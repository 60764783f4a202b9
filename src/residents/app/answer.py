"""A question, put to the residents that can answer it."""

import asyncio

from residents.app.workshop import Confirm, Workshop
from residents.domain.addresses import SHELL
from residents.domain.errors import BudgetSpentError, SetupError
from residents.domain.turn import Turn
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import counted
from residents.episode.events import Finished, Planned
from residents.workspace.draft import Draft


async def answer(workshop: Workshop, confirm: Confirm) -> Finished:
    tree, order = workshop.project.tree, workshop.order
    if missing := [path for path in order.task.files if not tree.read(path) and path != SHELL]:
        raise SetupError(f"There is no file {missing[0]} to ask.", "Name an existing file, or none.")
    crew = workshop.crew(await workshop.verifier(tree), confirm)
    reason = "No resident had an answer."
    try:
        async with asyncio.timeout(order.settings.max_minutes and order.settings.max_minutes * 60):
            plan = await crew.activation(Draft())
            workshop.log.record(Planned(1, plan))
            await crew.collaboration(plan, Draft())
    except (TimeoutError, BudgetSpentError) as error:
        reason = str(error) or "The time limit was reached."
    turns = {
        who: turn for who, turn in crew.collaboration.turns.items() if turn.text and "NOTHING HERE" not in turn.text
    }
    if not turns:
        reason = " ".join([reason, *dict.fromkeys(turn.problem for turn in crew.collaboration.turns.values())]).strip()
        return Finished(Verdict(Outcome.FAILED, reason), (), 1)
    sources = tuple(source for turn in turns.values() for source in turn.sources)
    verdict = Verdict(Outcome.ANSWERED, f"{counted(len(turns), 'resident')} answered.", evidence=sources)
    return Finished(verdict, (), 1, answer="\n\n".join(_signed(who, turn) for who, turn in turns.items()))


def _signed(address: str, turn: Turn) -> str:
    return f"{turn.text}\n[{', '.join(turn.sources) or f'{address}; it cites no line'}]"
