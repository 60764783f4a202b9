"""What calls will cost, told before they are made."""

from collections.abc import Collection
from dataclasses import dataclass

from residents.app.settings import Settings
from residents.domain.chat import Role
from residents.domain.policy import LIGHT
from residents.domain.usage import Usage
from residents.episode.events import Asked, Noted
from residents.families.context import RunContext
from residents.models.gateway import Gateway

_CHARACTERS_A_TOKEN = 3.5
_USUAL_REPLY_TOKENS = 400
_BESIDE_THE_FILE = 2_500  # characters of a resident's prompt


async def estimate(gateway: Gateway, role: Role, characters: int, most_tokens: int = _USUAL_REPLY_TOKENS) -> Usage:
    sent, received = round(characters / _CHARACTERS_A_TOKEN), min(most_tokens, _USUAL_REPLY_TOKENS)
    return Usage(1, sent, received, await gateway.price(role, sent, received))


@dataclass(frozen=True)
class CostApproval:
    """A change that outgrows the default cap goes on only with a yes. A cap that the user set is never passed."""

    context: RunContext
    settings: Settings

    async def __call__(self, paths: Collection[str], reach: str) -> bool:
        context, usage = self.context, Usage()
        if self.settings.max_residents is not None:
            context.log.record(Noted(f"{reach} The rest get no resident. Raise --max-residents.", "warning"))
            return False
        for file in map(context.tree.read, paths):
            shown = min(len(file.data) if file else 0, LIGHT.shown_characters)
            usage += await estimate(context.gateway, "resident", shown + _BESIDE_THE_FILE)
        question = f"{reach} Estimate: {usage}."
        is_given = self.settings.yes or context.approvals.confirm(question)
        if not self.settings.yes:
            context.log.record(Asked(question, is_given))
        refusal = f"{question} The rest get no resident. Add --yes to go on past the cap."
        context.log.record(Noted(question) if is_given else Noted(refusal, "warning"))
        return is_given
