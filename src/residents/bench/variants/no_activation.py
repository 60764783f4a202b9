"""No activation on demand: every file has a resident at work in every round, up to the cap on residents."""

from dataclasses import replace

from residents.app.crew import Crew
from residents.app.variant import Variant
from residents.domain.plan import Assignment, Diagnosis, Plan
from residents.index.lead import Lead
from residents.loop.rounds import Round
from residents.loop.run import Stages
from residents.workspace.draft import Draft


class NoActivation(Variant):
    def stages(self, stages: Stages, crew: Crew) -> Stages:
        async def activate(draft: Draft) -> Plan:
            crew.verifier.related.update(draft.paths, (lead.path for lead in crew.activation.leads(draft)))
            return Plan(_everyone(crew, draft, None))

        async def diagnose(latest: Round) -> Diagnosis:
            """It still guides those whom it blames, but it sends nobody home."""
            diagnosis = await stages.diagnose(latest)
            guided = {one.address for one in diagnosis.implicated}
            everyone = _everyone(crew, latest.draft.reverted(diagnosis.reverted), latest)
            others = (one for one in everyone if one.address not in guided)
            return replace(diagnosis, implicated=(*diagnosis.implicated, *others))

        return replace(stages, activate=activate, diagnose=diagnose)


def _everyone(crew: Crew, draft: Draft, latest: Round | None) -> tuple[Assignment, ...]:
    """The index's ranking decides only who is left out past the cap, and where in its file each looks first."""
    planner, order = crew.activation.planner, crew.order
    most = order.settings.most_residents
    leads = crew.activation.leads(draft)
    for path in sorted(planner.context.tree.files()):
        if len(leads) >= most:
            break
        leads = planner.usable([*leads, Lead(path, "every file is active")], draft)
    failures = latest.verdict.problems if latest else crew.verifier.baseline.targets
    return planner.assign({lead.path: order.task.text for lead in leads[:most]}, leads, failures, draft)
