"""What a run would do and send, found out without sending anything or changing anything."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import cast

from residents.app.project import Project
from residents.app.request import RunRequest
from residents.app.run.context import open_context
from residents.app.run.estimate import estimate
from residents.app.run.stages import StageBuilder
from residents.domain.addresses import is_specialist
from residents.domain.chat import Reply, Request
from residents.domain.plan import Plan
from residents.domain.spec import TaskSpec
from residents.domain.usage import Usage
from residents.episode.log import Listener
from residents.families.advice import is_tagged
from residents.families.resident import Briefing
from residents.loop.rounds import Rounds
from residents.models.gateway import Gateway
from residents.task.read import Reading
from residents.verify.requirements import Requirements


@dataclass(frozen=True)
class Preview:
    spec: TaskSpec | None  # None where reading the task would have sent it
    plan: Plan
    targets: tuple[str, ...]
    requests: tuple[Request, ...]  # the first of each role and resident, exactly as it would be sent
    estimate: Usage  # of those requests


class _UnsentError(Exception):
    def __init__(self, request: Request) -> None:
        self.request = request


class _SilentGateway(Gateway):
    may_send = False

    async def ask(self, request: Request) -> Reply:
        if self.may_send:
            return await super().ask(request)
        raise _UnsentError(self._masked(request))


async def preview(project: Project, request: RunRequest, *listeners: Listener, may_read: bool = False) -> Preview:
    """With `may_read`, the model is asked to read the task, and for nothing else."""
    builder, unsent = StageBuilder(project, request), list[Request]()

    async def attempt(step: Awaitable[object]) -> None:
        try:
            await step
        except _UnsentError as error:
            unsent.extend([] if error.request in unsent else [error.request])

    with project.temporary_log(*listeners) as log:
        async with open_context(project, request, log, gateway_type=_SilentGateway) as context:
            gateway = cast("_SilentGateway", context.gateway)
            context, gateway.may_send = await builder.take_baseline(context), may_read
            try:
                context, reading = await builder.read(context)
            except _UnsentError as error:
                unsent.append(error.request)
                reading = Reading(context.spec, "")
            spec, gateway.may_send = None if unsent else reading.spec, False
            stages = builder.build_stages(context, reading, builder.verifier(context), Rounds(1))
            draft, _ = stages.make_operations(context.spec.operations, request.draft)
            planner, requirements = builder.planner(context), Requirements(context.spec)
            plan = planner.without_model(planner.leads(draft, context.baseline), context.baseline, draft)
            await attempt(stages.reproduce(draft, requirements))
            if is_tagged(reading.plan_reply or ""):
                plan = await stages.plan(draft, requirements)
            elif spec:
                await attempt(stages.plan(draft, requirements))
            plan = Plan() if context.spec.question or (context.spec.answer and context.task.job == "ask") else plan
            # A resident of the library may reach its resource before it asks a model, so it gets no turn here.
            for assignment in (given for given in plan.assignments if not is_specialist(given.address)):
                peers = tuple(peer for peer in plan.addresses if peer != assignment.address)
                resident = planner.shortlist.registry.resident(assignment.address)
                await attempt(resident.take_turn(Briefing(context.task, assignment, (), draft, peers)))
            usage = Usage()
            for call in unsent:
                characters = len("".join([call.system, *call.conversation, call.prefill]))
                usage += await estimate(gateway, call.role, characters, call.max_tokens)
    return Preview(spec, plan, tuple(target.id for target in context.baseline.targets), tuple(unsent), usage)
