"""Those who work on one task, as the stages of the loop."""

from dataclasses import dataclass
from functools import partial

from residents.app.orders import Order
from residents.app.variant import Variant
from residents.domain.plan import Plan
from residents.domain.verdict import Verdict
from residents.families.staff import Staff
from residents.loop.activate import Activation
from residents.loop.bug_reports import BugReports
from residents.loop.collaborate import Collaboration
from residents.loop.diagnose import Diagnostician
from residents.loop.oversight import Oversight
from residents.loop.rounds import Round
from residents.loop.run import Stages
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Crew:
    order: Order
    verifier: Verifier
    reports: BugReports
    activation: Activation
    collaboration: Collaboration
    diagnostician: Diagnostician
    oversight: Oversight
    staff: Staff
    variant: Variant

    @property
    def stages(self) -> Stages:
        collaborate = partial(self.oversight.collaborate, self._judge)
        whole = Stages(
            reproduce=self.reports.reproduce,
            activate=self._first_plan,
            collaborate=collaborate,
            judge=self._judge,
            review=self.reports.review,
            diagnose=self.diagnostician,
            take_stock=self.oversight.take_stock,
        )
        return self.variant.stages(whole, self)

    async def _judge(self, draft: Draft) -> Verdict:
        is_idle = not self.verifier.demands.is_work(draft)
        if is_idle and (verdict := await self.activation.composition.verdict_on(self.collaboration.turns)):
            return verdict
        return await self.verifier.screen(draft) or await self.verifier.judge_beyond(self.order.carried, draft)

    async def _first_plan(self, draft: Draft) -> Plan:
        if self.order.is_resumed and self.order.draft:
            plan = await self._carrying_on(draft)
        else:
            plan = await self.activation(draft)
        self.verifier.related.update(plan.addresses, draft.paths, (lead.path for lead in self.activation.leads(draft)))
        self.verifier.related.update(notice.recipient for notice in plan.notices)
        return plan

    async def _carrying_on(self, draft: Draft) -> Plan:
        verdict = await self._judge(draft)
        if verdict.is_settled:
            return await self.activation(draft) if self.order.task.hints else Plan()
        return Plan().revised(await self.diagnostician(Round(0, Plan(), draft, verdict)))
