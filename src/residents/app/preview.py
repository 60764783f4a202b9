"""What a run would do and send, found out without calling a model or changing anything."""

from collections.abc import Awaitable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from residents.app.estimate import estimate
from residents.app.orders import Order
from residents.app.project import Project
from residents.app.workshop import open_workshop
from residents.domain.addresses import is_specialist
from residents.domain.chat import Reply, Request
from residents.domain.plan import Plan
from residents.domain.usage import Usage
from residents.episode.log import EventLog, Listener
from residents.families.resident import Briefing
from residents.models.gateway import Gateway


@dataclass(frozen=True)
class Preview:
    plan: Plan  # the model-free one; the activation model may change it
    targets: tuple[str, ...]
    requests: tuple[Request, ...]  # the first of each role and resident, exactly as it would be sent
    estimate: Usage  # of those requests


class _UnsentError(Exception):
    def __init__(self, request: Request) -> None:
        self.request = request


class _SilentGateway(Gateway):
    async def ask(self, request: Request) -> Reply:
        raise _UnsentError(self._masked(request))


async def preview(project: Project, order: Order, *listeners: Listener) -> Preview:
    with TemporaryDirectory(dir=project.folder) as folder:
        log = EventLog(Path(folder), project.secrets, listeners)
        async with open_workshop(project, order, log, _SilentGateway) as workshop:
            verifier = await workshop.verifier(project.tree)
            crew = workshop.crew(verifier, lambda _: False)
            activation = crew.activation
            plan = activation.without_model(activation.leads(order.draft), order.draft)
            steps: list[Awaitable[object]] = [crew.reports.reproduce(order.draft), activation(order.draft)]
            # A resident of the library may reach its resource before it asks a model, so it gets no turn here.
            for one in (one for one in plan.assignments if not is_specialist(one.address)):
                peers = tuple(peer for peer in plan.addresses if peer != one.address)
                briefing = Briefing(order.task, one, (), order.draft, peers)
                steps.append(activation.planner.family.resident(one.address).take_turn(briefing))
            requests: list[Request] = []
            for step in steps:
                try:
                    await step
                except _UnsentError as unsent:
                    requests.append(unsent.request)
            usage = Usage()
            for one in requests:
                characters = len("".join([one.system, *one.conversation, one.prefill]))
                usage += await estimate(workshop.gateway, one.role, characters, one.max_tokens)
    return Preview(plan, tuple(target.id for target in verifier.baseline.targets), tuple(requests), usage)
