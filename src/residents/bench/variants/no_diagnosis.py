"""A failed round goes again with the same residents and the raw failures."""

from dataclasses import replace

from residents.app.run.variant import Variant
from residents.app.settings import Settings
from residents.domain.plan import Assignment, Diagnosis
from residents.loop.plan import Planner
from residents.loop.rounds import Round
from residents.loop.run import Stages


class NoDiagnosis(Variant):
    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        first: dict[str, Assignment] = {}

        async def go_again(latest: Round) -> Diagnosis:
            verdict, draft = latest.verdict, latest.draft
            # Files that were edited because of a message take part again too.
            edited = [Assignment(path, planner.context.task.text) for path in draft.paths if draft.changes[path].after]
            for assignment in [*latest.plan.assignments, *edited]:
                first.setdefault(assignment.address, assignment)
            reason = "" if verdict.problems else f"\nThe last round failed: {verdict.reason}"
            again = tuple(
                replace(assignment, objective=assignment.objective + reason, failures=verdict.problems)
                for assignment in first.values()
                if assignment.address not in draft.moves
            )
            return Diagnosis(verdict.reason, "", "Not diagnosed in this variant.", again)

        return replace(stages, diagnose=go_again)
