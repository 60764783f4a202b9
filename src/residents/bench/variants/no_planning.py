"""No plan: the likeliest files each get the whole task, with no requirements, objectives, focus or order."""

from dataclasses import replace

from residents.app.run.variant import Variant
from residents.app.settings import Settings
from residents.domain.plan import Assignment, Plan
from residents.loop.plan import Planner
from residents.loop.run import Stages, no_reproduction, no_tests
from residents.verify.requirements import Requirements
from residents.workspace.draft import Draft

_FILES = 3


class NoPlanning(Variant):
    reads_task = False

    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        async def plan(draft: Draft, _: Requirements) -> Plan:
            task, baseline = planner.context.task, planner.context.baseline
            leads = planner.leads(draft, baseline)
            first = (Assignment(lead.path, task.text, (), baseline.targets, why=lead.why) for lead in leads[:_FILES])
            return Plan(tuple(first), shortlisted=tuple(lead.path for lead in leads))

        return replace(stages, reproduce=no_reproduction, plan=plan, add_tests=no_tests)
