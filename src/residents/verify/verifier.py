"""Judging drafts against one baseline."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from residents.checks.static import StaticChecker
from residents.domain.effects import SideEffects
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Finding, Requirement, Verdict
from residents.domain.wording import first_line, listed
from residents.index.index import Index
from residents.refactoring.postconditions import mentions_left, taken_along
from residents.verify.affected import affected_tests
from residents.verify.audit.audit import Audit, audit
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.baseline import Baseline
from residents.verify.compare import Comparison, Lineage, compare
from residents.verify.execute import Executor, is_slow
from residents.verify.leftovers import as_if_migrated, edits_to_kept, open_questions, remains_of, unfinished_operations
from residents.verify.new_tests import without_tests, written_tests
from residents.verify.operation_tests import renamed_tests
from residents.verify.proofs import Proofs, unproven
from residents.verify.requirements import Requirements
from residents.verify.setup_faults import setup_faults
from residents.verify.static import StaticReport, static_report
from residents.verify.suspicions import suspicions
from residents.verify.verdict import NO_FACTS, decide
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_TEST_FILES_AUDITED = 50
_QUICK_SUITE_SECONDS = 3
_SKIPS = re.compile("skip|xfail|expectedFailure", re.IGNORECASE)


@dataclass(frozen=True)
class Verifier:
    spec: TaskSpec
    baseline: Baseline  # with its targets
    tree: Tree
    index: Index
    executor: Executor
    effects: SideEffects
    static: StaticChecker | None = None
    allowed: tuple[str, ...] = ()  # rules of the audit
    allow_test_changes: bool = False
    was_hinted: bool = False
    has_reader: bool = True  # a model was there to read the task
    _evidence_by_effects: dict[int, dict[str, Evidence]] = field(default_factory=dict[int, dict[str, Evidence]])

    def __post_init__(self) -> None:
        self._seen[Draft().digest] = self.baseline.evidence

    @property
    def _seen(self) -> dict[str, Evidence]:
        """By a draft's digest, since the machine was last acted on."""
        return self._evidence_by_effects.setdefault(self.effects.count, {})

    def has_changes(self, draft: Draft, requirements: Requirements) -> bool:
        """A reproduction alone fixes nothing."""
        return bool(self.effects.count or draft.without(requirements.reproduction.draft.paths))

    async def reject_quickly(self, draft: Draft, requirements: Requirements) -> Verdict | None:
        """In a slow suite, a failure among the affected tests ends a round early. Only the whole check can pass one."""
        if (
            not draft
            or not is_slow(self.baseline.evidence)
            or draft.digest in self._seen
            or requirements.is_exact(draft)
        ):
            return None
        paths, audited = affected_tests(draft, self.baseline, self.index), self._audit(draft, requirements)
        if not paths or any(finding.severity == "unsafe" for finding in audited.findings):
            return None
        evidence = await self.executor.run(draft, "affected tests", only=paths)
        seen = compare(self.baseline, evidence, self._lineage(draft, audited, evidence))
        failing, regressions = (
            tuple(result for result in results if result.status is Status.FAILED and result.kind != "exit")
            for results in (seen.failing, seen.regressions)
        )
        facts = replace(NO_FACTS, failing=failing, regressions=regressions, is_partial=True)
        return decide(facts) if facts.problems else None

    async def judge(self, draft: Draft, requirements: Requirements) -> Verdict:
        if not self.has_changes(draft, requirements):
            reason = "No change was made, but for the tests that reproduce it." if draft else "No change was made."
            shown = requirements.reproduction.failures if draft else ()
            return decide(replace(NO_FACTS, failing=self.baseline.targets, failing_new_tests=shown), obstacle=reason)
        verdict, carried = await self._judge_by_checks(draft, requirements), requirements.carried
        if carried and draft == carried:
            return decide(replace(verdict, evidence=()), obstacle="No further change was made.")
        if carried and verdict.outcome.is_verified:
            earlier = await self._judge_by_checks(carried, requirements)
            if set(verdict.evidence) <= set(earlier.evidence):
                return decide(verdict, doubts=["All the evidence is for the earlier task."])
        return verdict

    async def _judge_by_checks(self, draft: Draft, requirements: Requirements) -> Verdict:
        evidence, audited = await self._evidence(draft, "draft"), self._audit(draft, requirements)
        lineage = self._lineage(draft, audited, evidence)
        if requirements.is_exact(draft):
            lineage = lineage.paired_in_order(self.baseline.evidence, evidence)
        all_targets = replace(self.baseline, targets=tuple(self.baseline.failures))
        first, gains = compare(self.baseline, evidence, lineage), compare(all_targets, evidence, lineage)
        losses, flaky = [*first.regressions, *first.failing], set[str]()
        if losses:
            flaky = await self.executor.flaky(draft, evidence, losses)
        if flaky or not losses:
            flaky |= await self.executor.flaky(draft, evidence, [*gains.fixed, *gains.new_tests])
        seen, overall = (compare(baseline, evidence, lineage, flaky) for baseline in (self.baseline, all_targets))
        suspect = suspicions(self.spec, draft, self.baseline.evidence, evidence, overall)
        remains = {form: remains_of(form, self.tree, draft) for form in requirements.old_forms}
        left = [finding for findings in remains.values() for finding in findings]
        static = StaticReport() if seen.regressions else await self._static_report(draft, evidence)
        forbidden = edits_to_kept(requirements, self.tree, draft)
        facts = replace(
            NO_FACTS,
            evidence=tuple(result.id for result in seen.fixed),
            failing=(*seen.failing, *self._newly_skipped(seen)),
            regressions=(*seen.regressions, *static.errors),
            failing_new_tests=tuple(test for test in seen.new_tests if test.status is Status.FAILED),
            unmet=(
                *forbidden,
                *unfinished_operations(requirements, self.tree, self.index, draft, static.compiled),
                *(finding for finding in left if finding.severity == "suspect"),
                *requirements.objections,
            ),
            findings=(
                *audited.findings,
                *static.findings,
                *open_questions(requirements),
                *permitted(suspect, self._scope(draft, requirements)),
                *(finding for finding in left if finding.severity == "note"),
                *self.effects.undone_jobs,
            ),
            old_failures=tuple(result.id for result in seen.old_failures),
            flaky=tuple(sorted(self.baseline.flaky | flaky)),
            notes=(*_weaknesses(evidence), *dict.fromkeys(filter(None, self._notes_on_operations(draft)))),
            passed=sum(
                result.kind == "test" and result.status is Status.PASSED for result in evidence.results.values()
            ),
            requirements=unproven(requirements),
        )
        facts, doubts = self._with_setup_faults(facts, draft), self._doubts(seen, flaky)
        obstacle = forbidden[0].text if forbidden else ""
        if self.executor.commands and decide(facts, obstacle=obstacle).outcome.is_applicable:
            proofs = Proofs(draft, requirements, evidence, seen, overall, self.tree, self.index, self.executor)
            facts, doubts_left = await proofs.added_to(facts, static.tools, allow_test_changes=self.allow_test_changes)
            doubts += doubts_left
            if self.spec.is_assumed and self.has_reader and overall.failing:
                failing = listed(result.id for result in overall.failing)
                doubts.append(f"The task was not read, so these failures may be part of it: {failing}.")
        searched = (
            Requirement(f"{form} is gone", "a search", not remains[form]) for form in remains if form.is_required
        )
        facts = replace(facts, requirements=(*facts.requirements, *searched))
        return decide(facts, doubts=doubts, obstacle=obstacle, is_assisted=self.was_hinted or self.effects.was_approved)

    def _notes_on_operations(self, draft: Draft) -> Iterator[str]:
        for operation in self.spec.operations:
            yield mentions_left(operation, self.tree, self.index, draft)
            yield taken_along(operation, self.tree, draft)

    async def _static_report(self, draft: Draft, evidence: Evidence) -> StaticReport:
        if not self.static or not self.spec.operations:
            return StaticReport()
        runners = {tool for run in evidence.runs for tool in run.tools}
        return await static_report(self.static, draft, self.spec.operations, self.index, runners)

    def cheats_in(self, draft: Draft) -> list[Finding]:
        findings = self._audit(draft, Requirements(self.spec)).findings
        return [finding for finding in findings if finding.severity == "unsafe"]

    async def problems(self, draft: Draft, timeout: float | None = None) -> Sequence[Result] | None:
        """A quick opinion for choosing among candidates. None for a draft that cheats."""
        audited = self._audit(draft, Requirements(self.spec))
        if any(finding.severity == "unsafe" for finding in audited.findings):
            return None
        if draft.digest not in self._seen and await self._fixes_no_target(draft, timeout):
            return self.baseline.targets
        evidence = await self._evidence(draft, "candidate", timeout)
        seen = compare(self.baseline, evidence, self._lineage(draft, audited, evidence))
        return [*seen.regressions, *seen.failing]

    async def coverage(self, draft: Draft, path: str, failures: Sequence[Result]) -> Evidence:
        """Which lines of this file each test runs."""
        seen = self._seen.get(draft.digest, self.baseline.evidence)
        return await self.executor.trace(draft, failures, seen, path) if path.endswith(".py") else Evidence()

    async def trace(self, draft: Draft, failures: Sequence[Result]) -> Evidence:
        if not draft:
            return self.baseline.traced
        return await self.executor.trace(draft, failures, self._seen.get(draft.digest, self.baseline.evidence))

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
        verdict = await self.judge(draft, requirements)
        return draft, replace(verdict, notes=(*verdict.notes, note))

    async def _evidence(self, draft: Draft, purpose: str, timeout: float | None = None) -> Evidence:
        evidence = self._seen.get(draft.digest) or await self.executor.run(draft, purpose, timeout=timeout)
        if not timeout or all(run.exit_code is not None for run in evidence.runs):  # no verdict rests on a short wait
            self._seen[draft.digest] = evidence
        return evidence

    async def _fixes_no_target(self, draft: Draft, timeout: float | None) -> bool:
        """Most wrong candidates can be told from the targets alone, without the rest of a slow suite."""
        targets = self.baseline.targets
        is_slow = sum(run.seconds for run in self.baseline.evidence.runs) > _QUICK_SUITE_SECONDS
        if not is_slow or not targets or any(target.kind != "test" for target in targets):
            return False
        evidence = await self.executor.run(draft, "candidate", only={target.id for target in targets}, timeout=timeout)
        return all(evidence.status(target.id) is Status.FAILED for target in targets)

    def _audit(self, draft: Draft, requirements: Requirements) -> Audit:
        """The program does not cheat. What it was told to rewrite or delete may still weaken a test."""
        if requirements.is_exact(draft):
            return Audit()
        audited = audit(self.tree, as_if_migrated(draft, requirements), self._scope(draft, requirements))
        operated, findings = requirements.operated or Draft(), list[Finding]()
        for finding in audited.findings:
            path = finding.path
            if path not in operated.changes or operated.changes[path] != draft.changes.get(path):
                findings.append(finding)
            elif not requirements.is_exact(operated):
                is_asked = self.spec.is_typed and finding.severity == "unsafe"
                findings.append(replace(finding, severity="suspect") if is_asked else finding)
        return replace(audited, findings=tuple(findings))

    def _scope(self, draft: Draft, requirements: Requirements) -> AuditScope:
        runs, related = self.baseline.evidence.runs, requirements.related
        near = {user for path in draft.paths for user in self.index.importers(path)}
        failing = [failure.path for failure in (*self.baseline.targets, *self.baseline.failures) if failure.path]
        return AuditScope(
            commands=self.executor.commands,
            tools=frozenset(tool for run in runs for tool in run.tools),
            by_exit_status=any(not run.tools for run in runs),
            test_files=tuple(dict.fromkeys([*failing, *sorted(filter(is_test, near))]))[:_MOST_TEST_FILES_AUDITED],
            related=related and related | near | set(draft.moves) | set(draft.moves.values()),
            allow_test_changes=self.allow_test_changes,
            allowed=self.allowed,
            requested=self.spec.requested,
            operations=self.spec.operations,
        )

    def _lineage(self, draft: Draft, audited: Audit, evidence: Evidence) -> Lineage:
        followed = dict(audited.followed)
        for operation in self.spec.operations:
            followed = renamed_tests(operation, self.baseline.evidence, evidence) | followed
        return Lineage(followed, draft.moves, audited.retired, written_tests(draft, evidence))

    def _newly_skipped(self, seen: Comparison) -> list[Result]:
        """A test of a target file may be skipped only where the tests themselves say so."""

        def asks_for_it(test: Result) -> bool:
            paths = [test.path, test.path.rpartition("/")[0] + "/conftest.py", "conftest.py"]
            return any(_SKIPS.search(source_of(path.lstrip("/"), self.tree, Draft())) for path in paths)

        return [replace(test, message="is skipped") for test in seen.skipped if not asks_for_it(test)]

    def _with_setup_faults(self, facts: Verdict, draft: Draft) -> Verdict:
        faults = setup_faults(facts, self.tree, draft)
        notes = (f"The set-up is at fault, not the code. {remedy}" for remedy in dict.fromkeys(faults.values()))
        is_blocked = bool(faults) and all(
            problem.id in faults for problem in facts.problems if problem.status is Status.FAILED
        )
        return replace(facts, notes=(*facts.notes, *notes), is_blocked=is_blocked and not facts.unmet)

    def _doubts(self, seen: Comparison, flaky: Collection[str]) -> list[str]:
        doubts = [] if self.executor.commands else ["No check was found, so nothing ran. Name one with --check."]
        if seen.unknown:
            doubts.append(f"These do not pass, and have no baseline: {listed(result.id for result in seen.unknown)}.")
        if unsteady := [target.id for target in self.baseline.targets if target.id in flaky and not seen.fixed]:
            doubts.append(f"These targets pass only at times: {listed(unsteady)}.")
        return doubts


def _weaknesses(evidence: Evidence) -> list[str]:
    return [
        f"`{run.command}` gives no per-test results, so it was judged by its exit status, which is weaker."
        for run in evidence.runs
        if not run.tools
    ]
