"""No activation on demand: every file has a resident at work in every round, up to the cap on residents."""

from dataclasses import replace

from residents.app.run.variant import Variant
from residents.app.settings import Settings
from residents.domain.plan import Assignment, Diagnosis, Plan
from residents.index.lead import Lead
from residents.loop.plan import Planner
from residents.loop.rounds import Round
from residents.loop.run import Stages
from residents.verify.requirements import Requirements
from residents.workspace.draft import Draft


class NoActivation(Variant):
    plans_while_reading = False

    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        async def plan(draft: Draft, _: Requirements) -> Plan:
            return Plan(_everyone(planner, settings, draft, None))

        async def diagnose(latest: Round) -> Diagnosis:
            """The diagnosis still guides the files that it blames, but every other file stays active too."""
            diagnosis = await stages.diagnose(latest)
            guided = {assignment.address for assignment in diagnosis.implicated}
            everyone = _everyone(planner, settings, latest.draft.reverted(diagnosis.reverted), latest)
            others = (assignment for assignment in everyone if assignment.address not in guided)
            return replace(diagnosis, implicated=(*diagnosis.implicated, *others))

        return replace(stages, plan=plan, diagnose=diagnose)


def _everyone(planner: Planner, settings: Settings, draft: Draft, latest: Round | None) -> tuple[Assignment, ...]:
    """The index's ranking decides only who is left out past the cap, and where in its file each looks first."""
    most = settings.most_residents
    leads = planner.leads(draft, planner.context.baseline)
    for path in sorted(planner.context.tree.files()):
        if len(leads) >= most:
            break
        leads = planner.shortlist.usable([*leads, Lead(path, "every file is active")], draft)
    failures = latest.verdict.problems if latest else planner.context.baseline.targets
    return planner.shortlist.assign(
        {lead.path: planner.context.task.text for lead in leads[:most]}, leads, failures, draft
    )
