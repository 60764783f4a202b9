"""The wiring of a run: the reading of its task, and the stages of `loop/run.py`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from residents.app.checks import ProjectChecks
from residents.app.project import Project
from residents.app.request import RunRequest
from residents.app.run.estimate import CostApproval
from residents.app.run.finish import Finisher
from residents.app.run.recipes import following_recipes, old_forms_of_recipes, with_recipes
from residents.app.run.variant import FULL, Variant
from residents.app.sandboxes import connector_context, open_online_sandbox
from residents.checks.detect import first_checks
from residents.checks.faults import NoTestsError
from residents.domain.operation import Operation, parse_operations, split_place
from residents.domain.paths import is_test
from residents.domain.plan import Plan
from residents.domain.spec import TaskSpec
from residents.domain.turn import Message
from residents.domain.verdict import Verdict
from residents.episode.events import Interpreted, Targeted
from residents.families.advice import assignments_in
from residents.families.context import RunContext
from residents.families.harness.reproducer import Reproducer
from residents.families.harness.reviewer import Reviewer
from residents.families.operations import check_operations, operate
from residents.families.registry import ResidentRegistry
from residents.loop.collaborate import Collaboration
from residents.loop.diagnose import Diagnoser
from residents.loop.escalate import escalate_the_idle, mark_stuck, record_setbacks
from residents.loop.given import review_given
from residents.loop.migrations import Migrations
from residents.loop.plan import Planner
from residents.loop.rounds import Round, Rounds, Work
from residents.loop.run import Stages, no_reproduction, no_review, no_tests
from residents.loop.scheduler import Limits
from residents.loop.shortlist import Shortlist
from residents.loop.specialists import verdict_on_specialists
from residents.task.literal import assumed_spec, typed_spec
from residents.task.read import Reading, read_task, within_reach
from residents.verify.baseline import Baseline
from residents.verify.candidates import CandidateChecker
from residents.verify.experiments import Experiments
from residents.verify.requirements import Requirements
from residents.verify.targets import with_targets
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft

_PATIENCE_ONCE_SLOW = 0.3  # seconds: once the checks have proved slow, only a cached baseline is waited for


@dataclass(frozen=True)
class StageBuilder:
    project: Project
    request: RunRequest
    variant: Variant = FULL  # benchmarks switch parts of the harness off through this
    agrees_to: Callable[[TaskSpec], bool] = field(default=lambda _: True)  # the user, before any work starts

    def early_question(self, context: RunContext) -> str:
        """A refactoring that cannot be made is refused before the checks run, which may take long."""
        if not context.task.is_refactoring:
            return ""
        spec = typed_spec(context.task, TaskSpec(), context.tree, context.index, self.request.carried)
        if spec and not (draft := self.request.draft):
            for operation in spec.operations:
                draft = check_operations([operation], draft, replace(context, spec=spec)).draft
        return spec.question if spec else ""

    async def baseline_and_reading(self, context: RunContext) -> tuple[RunContext, Reading]:
        """In a conversation, a question does not wait for slow checks. A task does, and is read again if some fail."""
        if not (warm := self.project.warm):
            return await self.read(await self.take_baseline(context))
        context = replace(context, task=await within_reach(context))
        checking = asyncio.create_task(self.take_baseline(context))
        try:
            if (await asyncio.wait([checking], timeout=warm.patience))[0]:
                return await self.read(await checking)
            warm.patience = _PATIENCE_ONCE_SLOW
            early, reading = await self.read(self._assuming(context, Baseline()))
            if reading.spec.kind == "question" or reading.spec.question:
                return early, reading
            context = await checking
        finally:
            checking.cancel()
            await asyncio.gather(checking, return_exceptions=True)
        if context.baseline.failures or context.baseline.faults:
            return await self.read(context)
        return self._with_spec(context, reading.spec), reading

    async def take_baseline(self, context: RunContext) -> RunContext:
        """Runs the checks on the untouched tree. A model that is sure to be needed loads meanwhile."""
        task = context.task
        is_read_already = task.is_only_recipe or self.request.resume.spec or parse_operations(task.text)
        if task.job == "run" and task.has_model and not is_read_already:
            loading = asyncio.create_task(context.gateway.load("task"))
            context.stack.push_async_callback(asyncio.wait, [loading])  # it cannot be stopped half way
        return self._assuming(context, await self.checks(context).baseline())

    def _assuming(self, context: RunContext, baseline: Baseline) -> RunContext:
        """Until the task is read, the spec is what can be assumed."""
        named = tuple(entry.address for entry in context.catalog.named_in(context.task.text))
        assumed = replace(assumed_spec(context.task, baseline.failures, context.index), specialists=named)
        return self._with_spec(replace(context, baseline=baseline), assumed)

    async def read(self, context: RunContext) -> tuple[RunContext, Reading]:
        """The context gets the task's spec, and with it the targets: the failing tests that must pass afterwards."""
        earlier, variant_context = self.request.resume.spec, self.variant.context(context)
        reading = Reading(earlier or context.spec)
        is_due = not earlier or self.request.resume.has_new_hint
        if is_due and context.task.is_only_recipe:
            reading = reading if earlier else with_recipes(reading, context, self.request.carried)
        elif is_due and self.variant.reads_task:
            planner = self.planner(variant_context)
            has_plan = variant_context.task.files or self.request.comments
            planning = planner.instructions if self.variant.plans_while_reading and not has_plan else ""
            fresh = await read_task(
                variant_context, self.request.carried, planning, partial(planner.survey, self.request.draft)
            )
            fresh = with_recipes(fresh, context, self.request.carried)
            reading = replace(fresh, spec=earlier) if earlier and fresh.spec.is_unread else fresh
        reading = replace(reading, spec=(spec := reading.spec.with_earlier(self.request.unproven)))
        context.log.record(Interpreted(spec))
        if not context.checks and context.task.job == "run" and _writes_tests(reading, context):
            context = await self.take_baseline(replace(context, checks=tuple(first_checks(context.tree))))
        is_talk = spec.kind == "question" or bool(spec.question)
        for fault in context.baseline.faults:
            if isinstance(fault, NoTestsError) and not (is_talk or _writes_tests(reading, context)):
                raise fault
        context = self._with_spec(context, spec)
        if spec.kind == "question":
            return replace(context, task=replace(context.task, job="ask")), reading
        context.log.record(Targeted(tuple(target.id for target in context.baseline.targets)))
        return context, reading

    def build_stages(self, context: RunContext, reading: Reading, verifier: Verifier, rounds: Rounds) -> Stages:
        settings, resume = self.request.settings, self.request.resume
        finisher = Finisher(context, settings, partial(open_online_sandbox, self.project, settings, context.stack))
        if (variant_context := self.variant.context(context)) is not context:
            context, verifier = variant_context, self.verifier(variant_context)
        if context.checks and self.variant.checks_candidates:
            context = replace(context, candidates=CandidateChecker(verifier))
        planner, experiments = self.planner(context, reading.plan_reply), Experiments(verifier)
        limits = Limits(settings.most_residents, settings.max_messages, CostApproval(context, settings))
        collaboration = Collaboration(context, planner.shortlist.registry, limits, experiments)
        diagnoser = Diagnoser(context, planner, verifier, experiments)
        reproducer = Reproducer(context, verifier, partial(planner.leads, baseline=context.baseline), finisher.tidy)
        reviewer = Reviewer(context, planner.shortlist.address)

        def make_new_operations(operations: Sequence[Operation], draft: Draft) -> tuple[Draft, list[Message]]:
            return operate(
                [operation for operation in operations if operation not in resume.operations], draft, context
            )

        async def plan(draft: Draft, requirements: Requirements) -> Plan:
            if resume.continues_draft and draft:  # it goes on from how that draft stands
                draft, installation = await finisher.install(draft)
                work, requirements = Work(draft, draft), replace(requirements, installation=installation)
                latest = Round(0, Plan(), work, requirements, await judge(work, requirements))
                if not latest.verdict.is_settled:
                    return Plan().revised(await diagnoser.diagnose(latest))
                if not context.task.hints:
                    return Plan()
            return await planner.plan(draft, requirements)

        async def collaborate(plan: Plan, draft: Draft) -> Work:
            mark_stuck(plan, context, rounds)
            return await collaboration.collaborate(plan, draft)

        async def judge(work: Work, requirements: Requirements) -> Verdict:
            is_idle = not verifier.has_changes(work.draft, requirements)
            if is_idle and (verdict := await verdict_on_specialists(work, context)):
                return verdict
            return await verifier.reject_quickly(work.draft, requirements) or await verifier.judge(
                work.draft, requirements
            )

        stages = Stages(
            make_operations=make_new_operations,
            reproduce=reproducer.reproduce,
            plan=partial(_given_plan, Plan(self.request.comments)) if self.request.comments else plan,
            take_edits=collaboration.take_edits,
            collaborate=collaborate,
            format=finisher.format,
            install=finisher.install,
            judge=judge,
            add_tests=reproducer.add_tests,
            review=lambda latest: reviewer.review(latest.draft, latest.verdict, latest.requirements),
            escalate=partial(escalate_the_idle, context=context),
            record_setbacks=partial(record_setbacks, context=context),
            diagnose=diagnoser.diagnose,
        )
        if not context.task.has_model or self.request.judges_only:
            review = stages.review if context.task.has_model else no_review
            stages = replace(stages, reproduce=no_reproduction, plan=partial(_given_plan, Plan()), collaborate=_no_work)
            return replace(stages, add_tests=no_tests, review=review, escalate=_no_escalation)
        return self.variant.stages(following_recipes(stages, context), planner, settings)

    async def judge_given(self, context: RunContext, draft: Draft) -> Verdict:
        """On a change that someone else made. `context` has its baseline and its spec."""
        stages = self.build_stages(context, Reading(context.spec), self.verifier(context), Rounds(1))
        return await review_given(stages, draft, Requirements(context.spec, is_given=True), context.tree)

    def requirements(self, context: RunContext) -> Requirements:
        """As the rounds begin: the spec, and what an earlier run has left."""
        request, resume = self.request, self.request.resume
        return Requirements(
            context.spec,
            resume.stated,
            carried=request.carried,
            old_forms=old_forms_of_recipes(context, request.draft),
            resident_edits=resume.edited.intersection(request.draft.paths),
            small_model_edits=frozenset(request.guesses),
        )

    def planner(self, context: RunContext, plan_reply: str | None = None) -> Planner:
        registry = self.variant.registry(self.registry(context), context)
        return Planner(context, Shortlist(context, registry), Migrations(context), plan_reply)

    def registry(self, context: RunContext) -> ResidentRegistry:
        return ResidentRegistry(
            context, connector_context(self.project, self.request.settings, context.log, context.stack)
        )

    def verifier(self, context: RunContext) -> Verifier:
        return self.checks(context).verifier(context.spec, context.baseline, context.effects)

    def checks(self, context: RunContext) -> ProjectChecks:
        parts = (context.task, context.tree, context.index, context.log, context.sandbox, context.checks)
        return ProjectChecks(self.project, self.request.settings, *parts)

    def _with_spec(self, context: RunContext, spec: TaskSpec) -> RunContext:
        baseline = with_targets(context.baseline, spec, context.tree, context.index, self.request.settings.check)
        return replace(context, spec=spec, baseline=baseline)


async def _given_plan(plan: Plan, _draft: Draft, _requirements: Requirements) -> Plan:
    return plan


def _no_escalation(_latest: Round) -> Plan:
    return Plan()


async def _no_work(_plan: Plan, draft: Draft) -> Work:
    return Work(draft, draft)


def _writes_tests(reading: Reading, context: RunContext) -> bool:
    """If it does, a project that has no tests yet is not an error."""
    subjects = (split_place(place)[0] for place in reading.spec.subjects)
    paths = [*context.task.files, *assignments_in(reading.plan_reply or ""), *subjects]
    return reading.spec.kind == "tests" or any(map(is_test, paths))
