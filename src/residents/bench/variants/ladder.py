"""The harness levels H0 to H2. Each has one editor, and asks it once a round. H3 is the whole harness."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from residents.app.run.variant import Variant
from residents.app.settings import Settings
from residents.bench.variants.editor_prompt import joined, shown_failures, shown_files
from residents.bench.variants.editor_session import edit_with
from residents.bench.variants.no_execution import NoExecution
from residents.domain.plan import Assignment, Diagnosis, Plan
from residents.domain.verdict import Verdict
from residents.domain.wording import clip, listed
from residents.families.context import RunContext
from residents.families.resident import Briefing
from residents.loop.plan import Planner
from residents.loop.rounds import Round, Work
from residents.loop.run import Stages, no_reproduction, no_review, no_tests
from residents.verify.requirements import Requirements
from residents.workspace.draft import Draft


class H1(Variant):
    """The task and the files. The checks run, and what fails is shown as it came."""

    reads_task = False

    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        context, done = planner.context, list[Round]()

        def prompt(briefings: list[Briefing], room: int) -> str:
            return self.prompt(briefings, context, room, done)

        async def by_the_checks_alone(work: Work, requirements: Requirements) -> Verdict:
            return replace(await stages.judge(work, requirements), unmet=())

        async def go_again(latest: Round) -> Diagnosis:
            done.append(latest)
            paths = dict.fromkeys([*latest.plan.addresses, *latest.draft.paths])
            remaining = (path for path in paths if path not in latest.draft.moves)
            again = (Assignment(path, context.task.text, failures=latest.verdict.problems) for path in remaining)
            return Diagnosis(latest.verdict.reason, "", "Not diagnosed in this variant.", tuple(again))

        return Stages(
            take_edits=stages.take_edits,
            make_operations=lambda _, draft: (draft, []),
            reproduce=no_reproduction,
            plan=partial(self.first_plan, planner, settings),
            collaborate=partial(edit_with, lambda session: session.ask_once(prompt), planner, settings),
            format=stages.format,
            install=stages.install,
            judge=by_the_checks_alone,
            add_tests=no_tests,
            review=no_review,
            escalate=lambda _: Plan(),
            record_setbacks=lambda _: False,
            diagnose=go_again,
        )

    async def first_plan(self, planner: Planner, settings: Settings, draft: Draft, requirements: Requirements) -> Plan:
        context = planner.context
        paths = [path for path in context.tree.files() if planner.shortlist.address(path, draft)]
        everyone = (
            Assignment(path, context.task.text, failures=context.baseline.targets, why="every file") for path in paths
        )
        return Plan(tuple(everyone)[: settings.most_residents])

    def prompt(self, briefings: Sequence[Briefing], context: RunContext, room: int, done: Sequence[Round]) -> str:
        parts = [shown_failures(briefings, context, room // 8), f"Task: {clip(briefings[0].task.wording, room // 4)}"]
        return joined([shown_files(briefings, context, room - sum(map(len, parts))), *parts])


class H0(NoExecution, H1):
    """The task and the files, once."""

    most_rounds = 1


class MinimalWrapper(H0):
    """Cho's minimal wrapper: the prompt of H0, in tags."""

    def prompt(self, briefings: Sequence[Briefing], context: RunContext, room: int, done: Sequence[Round]) -> str:
        task = f"<task>\n{clip(briefings[0].task.wording, room // 4)}\n</task>\n<output>\nThe changed code.\n</output>"
        return f"<input>\n{shown_files(briefings, context, room - len(task) - 20)}\n</input>\n{task}"


class H2(H1):
    """Only the files that activation chose, with the project's rules, its memory, and what has been tried."""

    async def first_plan(self, planner: Planner, settings: Settings, draft: Draft, requirements: Requirements) -> Plan:
        plan = await planner.plan(draft, requirements)
        chosen = dict.fromkeys([*(notice.recipient for notice in plan.notices), *_users(plan, planner)])
        added = (Assignment(path, planner.context.task.text, why="it imports a chosen file") for path in chosen)
        return Plan(
            (*plan.assignments, *(assignment for assignment in added if assignment.address not in plan.addresses)),
            plan.by_model,
        )

    def prompt(self, briefings: Sequence[Briefing], context: RunContext, room: int, done: Sequence[Round]) -> str:
        remembered = context.recall.about([briefing.assignment.address for briefing in briefings])
        state = "\n".join(
            f"Round {past.number} changed {listed(past.draft.paths) or 'nothing'}. {past.verdict.reason}"
            for past in done
        )
        known = joined([context.rules("", room // 3), remembered and f"Known:\n{remembered}", state])
        return joined([known, super().prompt(briefings, context, room - len(known), done)])


def _users(plan: Plan, planner: Planner) -> list[str]:
    """No message will wake them at this level, so they are part of the context from the start."""
    index = planner.context.index
    return [user for path in plan.addresses for user in sorted(index.importers(path))]
