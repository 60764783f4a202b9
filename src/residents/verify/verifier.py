"""Judging drafts against one baseline."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from residents.checks.managers import is_lock
from residents.checks.static import StaticChecker
from residents.domain.effects import SideEffects
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Finding, Requirement, Verdict
from residents.domain.wording import first_line, listed
from residents.index.index import Index
from residents.refactoring.engine import refactor
from residents.refactoring.errors import OperationError
from residents.refactoring.postconditions import mentions_left, taken_along
from residents.verify.audit.audit import audit
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.baseline import Baseline
from residents.verify.behaviour.compare import BehaviourComparer
from residents.verify.check_scope import affected_tests
from residents.verify.compare import compare
from residents.verify.execute import Executor, is_slow
from residents.verify.judgement import Judgement
from residents.verify.leftovers import edits_to_kept, given_up, open_questions, remains_of, uses_of_dropped_packages
from residents.verify.new_tests import without_tests
from residents.verify.proofs import unproven
from residents.verify.requirements import Installation, Requirements
from residents.verify.setup_faults import setup_faults
from residents.verify.verdict import NO_FACTS, decide
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_MOST_TEST_FILES_AUDITED = 50


@dataclass(frozen=True)
class Verifier:
    spec: TaskSpec
    baseline: Baseline  # with its targets
    tree: Tree
    index: Index
    executor: Executor
    effects: SideEffects
    static: StaticChecker | None = None
    comparer: BehaviourComparer | None = None
    wording: str = ""  # of the task; it is only searched for the names and literals of a draft
    is_fix: bool = False
    was_hinted: bool = False
    allowed: tuple[str, ...] = ()  # rules of the audit
    allow_test_changes: bool = False
    seeding_seconds: float = 0  # for trying faults in the changed lines
    has_reader: bool = True  # a model was there to read the task

    def has_changes(self, draft: Draft, requirements: Requirements) -> bool:
        """A reproduction alone fixes nothing."""
        return bool(self.effects.count or draft.without(requirements.reproduction.draft.paths))

    async def reject_quickly(self, draft: Draft, requirements: Requirements) -> Verdict | None:
        """In a slow suite, a failure among the affected tests ends a round early. Only the whole check can pass one."""
        is_set_up = not (requirements.installation.obstacle or requirements.installation.failure)
        if not draft or not is_set_up or not is_slow(self.baseline.evidence) or requirements.is_exact(draft):
            return None
        paths = affected_tests(draft, self.baseline, self.index)
        # Edits to tests need the full judgement.
        if not paths or any(map(is_test, draft.paths)) or self.cheats_in(draft):
            return None
        evidence = await self.executor.run(draft, "affected tests", only=paths)
        seen = compare(self.baseline, evidence, self.judgement(draft, requirements).lineage(evidence))
        failing, regressions = (
            tuple(result for result in results if result.status is Status.FAILED and result.kind != "exit")
            for results in (seen.failing, seen.regressions)
        )
        facts = replace(NO_FACTS, failing=failing, regressions=regressions, is_partial=True)
        return decide(facts) if facts.problems else None

    async def judge(self, draft: Draft, requirements: Requirements) -> Verdict:
        """The verdict on a draft."""
        if not self.has_changes(draft, requirements):
            reason = "No change was made, but for the tests that reproduce it." if draft else "No change was made."
            shown = requirements.reproduction.failures if draft else ()
            return decide(replace(NO_FACTS, failing=self.baseline.targets, failing_new_tests=shown), obstacle=reason)
        if failure := requirements.installation.failure:
            return decide(replace(NO_FACTS, unmet=(failure,), requirements=unproven(requirements)))
        verdict, carried = await self._judge_by_checks(draft, requirements), requirements.carried
        verdict = _with_installation(verdict, requirements.installation)
        if self.seeding_seconds and verdict.outcome.is_applicable and self.executor.commands:
            missed = await self.judgement(draft, requirements).unnoticed_faults(self.seeding_seconds)
            verdict = replace(verdict, findings=(*verdict.findings, *missed))
        if carried and draft == carried:
            return decide(replace(verdict, evidence=()), obstacle="No further change was made.")
        if carried and verdict.outcome.is_verified:
            earlier = await self._judge_by_checks(carried, requirements)
            if set(verdict.evidence) <= set(earlier.evidence):
                doubt = "The tests prove only the earlier task. Add a test that fails without this follow-up."
                return decide(verdict, doubts=[doubt])
        return verdict

    async def _judge_by_checks(self, draft: Draft, requirements: Requirements) -> Verdict:
        remains = {form: remains_of(form, self.tree, draft) for form in requirements.old_forms}
        left = [finding for findings in remains.values() for finding in findings]
        forbidden = edits_to_kept(requirements, self.tree, draft)
        facts = replace(
            NO_FACTS,
            unmet=(
                *forbidden,
                *given_up(requirements),
                *uses_of_dropped_packages(self.tree, self.index, draft),
                *(found for found in left if found.severity == "suspect"),
                *requirements.objections,
            ),
            findings=(
                *self._audit(draft, requirements),
                *open_questions(requirements),
                *(finding for finding in left if finding.severity == "note"),
                *self.effects.undone_jobs,
            ),
            notes=tuple(dict.fromkeys(filter(None, self._notes_on_operations(draft)))),
            requirements=unproven(requirements),
        )
        try:
            facts = self._with_setup_faults(await self.judgement(draft, requirements).added_to(facts), draft)
        except MemoryError:
            return decide(facts, obstacle="There was not enough memory to judge the change. Free some, and resume.")
        searched = (
            Requirement(f"{form} is gone", "a search", not remains[form]) for form in remains if form.is_required
        )
        facts = replace(facts, requirements=(*facts.requirements, *searched))
        doubts = [self.spec.doubt] if self.spec.doubt else []
        if self.spec.is_assumed and self.has_reader and facts.old_failures:
            doubts.append(
                "The task could not be split into requirements, so it may include these tests, which still fail: "
                f"{listed(facts.old_failures)}. If it does, name them in it."
            )
        return decide(
            facts,
            doubts=doubts,
            obstacle=forbidden[0].text if forbidden else "",
            is_assisted=self.was_hinted or self.effects.was_approved,
            only_wrote_to_tools=bool(self.effects.writes and not draft),
        )

    def _notes_on_operations(self, draft: Draft) -> Iterator[str]:
        for operation in self.spec.operations:
            yield mentions_left(operation, self.tree, self.index, draft)
            yield taken_along(operation, self.tree, draft)

    def cheats_in(self, draft: Draft) -> list[Finding]:
        """The unsafe findings that can be seen without running anything."""
        requirements = Requirements(self.spec)
        hard_coded = self.judgement(draft, requirements).hard_coded(self.baseline.targets)
        findings = (*self._audit(draft, requirements), *permitted(hard_coded, self._scope(draft, requirements)))
        return [finding for finding in findings if finding.severity == "unsafe"]

    async def trace(self, draft: Draft, failures: Sequence[Result]) -> Evidence:
        if not draft:
            return self.baseline.traced
        return await self.executor.trace(draft, failures, self.executor.latest(draft) or self.baseline.evidence)

    async def drop_failing_new_tests(
        self, draft: Draft, verdict: Verdict, requirements: Requirements
    ) -> tuple[Draft, Verdict]:
        if not verdict.outcome.is_applicable or not verdict.failing_new_tests:
            return draft, verdict
        failures = (f"{test.id} ({first_line(test.message, 100)})" for test in verdict.failing_new_tests)
        note = f"Dropped new tests that still failed, which may show a real fault: {listed(failures)}."
        reproduction = requirements.reproduction
        is_refuted = {test.id for test in reproduction.failures} <= {test.id for test in verdict.failing_new_tests}
        if is_refuted and draft.only(reproduction.draft.paths) == reproduction.draft:
            draft = draft.without(reproduction.draft.paths)  # its imports and helpers go with it
        draft = without_tests(draft, [test for test in verdict.failing_new_tests if test.path in draft.changes])
        is_doubt = any(test.path in requirements.added_tests for test in verdict.failing_new_tests)
        refuted, verdict = verdict.requirements, await self.judge(draft, requirements)
        if is_doubt:  # else the easy tests of a requirement would prove it
            return draft, decide(replace(verdict, requirements=refuted), doubts=[note])
        return draft, replace(verdict, notes=(*verdict.notes, note))

    def judgement(self, draft: Draft, requirements: Requirements) -> Judgement:
        edits_expressions = any(not operation.is_structural for operation in self.spec.operations)
        base = self._operated if requirements.operated is None or edits_expressions else requirements.operated
        project = (self.baseline, self.tree, self.index, self.executor, self.static, self.comparer)
        return Judgement(
            draft, base, requirements, self.wording, self.is_fix, self._scope(draft, requirements), *project
        )

    @cached_property
    def _operated(self) -> Draft:
        """A rewrite may change behaviour, or a test, so it is judged like a resident's edit."""
        draft = Draft()
        for operation in (operation for operation in self.spec.operations if operation.is_structural):
            with suppress(OperationError):
                draft = refactor([operation], self.tree, self.index, draft, self.spec.kept).draft
        return draft

    def _audit(self, draft: Draft, requirements: Requirements) -> list[Finding]:
        """Findings in files that only an operation edited are dropped, unless it may change behaviour (a rewrite)."""
        if requirements.is_exact(draft):
            return []
        operated, findings = requirements.operated or Draft(), list[Finding]()
        for finding in audit(self.tree, draft, self._scope(draft, requirements)):
            path = finding.path
            if path not in operated.changes or operated.changes[path] != draft.changes.get(path):
                findings.append(finding)
            elif not requirements.is_exact(operated):
                is_asked = self.spec.is_typed and finding.severity == "unsafe"
                findings.append(replace(finding, severity="suspect") if is_asked else finding)
        return findings

    def _scope(self, draft: Draft, requirements: Requirements) -> AuditScope:
        runs, related = self.baseline.evidence.runs, requirements.related
        near = {user for path in draft.paths for user in self.index.importers(path)}
        failing = [failure.path for failure in (*self.baseline.targets, *self.baseline.failures) if failure.path]
        return AuditScope(
            commands=self.executor.commands,
            tools=frozenset(tool for run in runs for tool in run.tools),
            by_exit_status=any(not run.tools for run in runs),
            test_files=tuple(dict.fromkeys([*failing, *sorted(filter(is_test, near))]))[:_MOST_TEST_FILES_AUDITED],
            related=related
            and related | near | set(filter(is_lock, draft.paths)) | set(draft.moves) | set(draft.moves.values()),
            allow_test_changes=self.allow_test_changes,
            allowed=self.allowed,
            requested=self.spec.requested,
            failures=tuple(self.baseline.failures),
            has_task=bool(self.wording),
        )

    def _with_setup_faults(self, facts: Verdict, draft: Draft) -> Verdict:
        faults = setup_faults(facts, self.tree, draft)
        notes = (f"The set-up is at fault, not the code. {remedy}" for remedy in dict.fromkeys(faults.values()))
        is_blocked = bool(faults) and all(
            problem.id in faults for problem in facts.problems if problem.status is Status.FAILED
        )
        return replace(facts, notes=(*facts.notes, *notes), is_blocked=is_blocked and not facts.unmet)


def _with_installation(verdict: Verdict, installation: Installation) -> Verdict:
    """If the new dependencies could not be installed, nothing is proven, and no resident can fix what fails."""
    update, obstacle = " && ".join(installation.commands), installation.obstacle
    if not verdict.outcome.is_applicable:
        remedy = "To install them and check again, run `residents resume --allow-network`."
        return decide(replace(verdict, is_blocked=True), obstacle=f"{obstacle} {remedy}") if obstacle else verdict
    if obstacle:
        doubt = f"{obstacle} Run `{update}`, and then your tests."
        return decide(replace(verdict, doubts=(doubt, *verdict.doubts), is_blocked=True))
    note = f"Your own environment is as it was. To bring it up to date, run `{update}`."
    return replace(verdict, notes=(*verdict.notes, note)) if update else verdict
