"""No plan: the likeliest files each get the whole task, with no requirements, objectives, focus or order."""

from dataclasses import replace

from residents.app.crew import Crew
from residents.app.variant import Variant
from residents.domain.plan import Assignment, Plan
from residents.loop.run import Stages
from residents.workspace.draft import Draft

_FILES = 3


class NoPlanning(Variant):
    def stages(self, stages: Stages, crew: Crew) -> Stages:
        async def unreproduced(draft: Draft) -> Draft:
            return draft

        async def activate(draft: Draft) -> Plan:
            leads, task, failures = crew.activation.leads(draft), crew.order.task, crew.verifier.baseline.targets
            crew.verifier.related.update(draft.paths, (lead.path for lead in leads))
            return Plan(tuple(Assignment(one.path, task.text, (), failures, why=one.why) for one in leads[:_FILES]))

        return replace(stages, reproduce=unreproduced, activate=activate)
