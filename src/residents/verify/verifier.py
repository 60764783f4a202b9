"""Judging drafts against one baseline."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import Operation
from residents.domain.paths import is_test
from residents.domain.task import Task
from residents.domain.verdict import Finding, Outcome, Verdict
from residents.domain.wording import first_line, listed
from residents.index.index import Index
from residents.verify.affected import affected_tests
from residents.verify.audit.audit import Audit, AuditScope, audit
from residents.verify.baseline import Baseline
from residents.verify.compare import Comparison, Lineage, compare
from residents.verify.demands import Demands
from residents.verify.execute import Executor, is_slow
from residents.verify.new_tests import without_tests, written_tests
from residents.verify.proofs import Proofs
from residents.verify.setup_faults import setup_faults
from residents.verify.suspicions import suspicions
from residents.verify.verdict import decide
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_TEST_FILES_AUDITED = 50
_QUICK_SUITE_SECONDS = 3
_SKIPS = re.compile("skip|xfail|expectedFailure", re.IGNORECASE)


class Verifier:
    def __init__(
        self, task: Task, baseline: Baseline, tree: Tree, index: Index, executor: Executor, demands: Demands
    ) -> None:
        self.baseline = baseline
        self.executor = executor
        self.demands = demands
        self.related: set[str] = set(task.files)  # the files that the task was seen to concern
        self._task = task
        self._tree = tree
        self._index = index
        self._proofs = Proofs(task, tree, index, executor)
        self._evidence_by_effects = {demands.effects: {Draft().digest: baseline.evidence}}

    @property
    def _seen(self) -> dict[str, Evidence]:
        """By a draft's digest, since the machine was last acted on."""
        return self._evidence_by_effects.setdefault(self.demands.effects, {})

    async def screen(self, draft: Draft) -> Verdict | None:
        """In a slow suite, a failure among the affected tests ends a round early. Only the whole check can pass one."""
        if not draft or not is_slow(self.baseline.evidence) or draft.digest in self._seen:
            return None
        paths, audited = affected_tests(draft, self.baseline, self._index), self._audit(draft)
        if not paths or any(finding.severity == "unsafe" for finding in audited.findings):
            return None
        evidence = await self.executor.run(draft, "affected tests", only=paths)
        seen = compare(self.baseline, evidence, self._lineage(draft, audited, evidence))
        failing, regressions = (
            tuple(one for one in results if one.status is Status.FAILED and one.kind != "exit")
            for results in (seen.failing, seen.regressions)
        )
        facts = Verdict(Outcome.FAILED, "", failing=failing, regressions=regressions, is_partial=True)
        return decide(self._task, facts, ()) if facts.problems else None

    async def judge_beyond(self, carried: Draft, draft: Draft) -> Verdict:
        """For a follow-up: the change that it carried along is neither its work nor its evidence."""
        verdict = await self.judge(draft)
        if carried and draft == carried:
            return replace(verdict, outcome=Outcome.FAILED, reason="No further change was made.", evidence=())
        if carried and verdict.outcome.is_verified and set(verdict.evidence) <= {*(await self.judge(carried)).evidence}:
            return decide(self._task, verdict, ["All the evidence is for the earlier task."])
        return verdict

    async def judge(self, draft: Draft) -> Verdict:
        demands = self.demands
        if not demands.is_work(draft):
            reason = "No change was made, but for the tests that reproduce it." if draft else "No change was made."
            shown = demands.reproduced if draft else ()
            return Verdict(Outcome.FAILED, reason, failing=self.baseline.targets, failing_new_tests=shown)
        evidence, audited = await self._evidence(draft, "draft"), self._audit(draft)
        lineage = self._lineage(draft, audited, evidence)
        first = compare(self.baseline, evidence, lineage)
        decisive = [*first.regressions, *first.failing] or [*first.mended, *first.new_tests]
        flaky = await self.executor.flaky(draft, evidence, decisive)
        if flaky and decisive[0] not in first.mended:
            flaky |= await self.executor.flaky(draft, evidence, [*first.mended, *first.new_tests])
        seen = compare(self.baseline, evidence, lineage, flaky)
        facts = Verdict(
            Outcome.FAILED,
            "",
            evidence=tuple(result.id for result in seen.mended),
            failing=(*seen.failing, *self._newly_skipped(seen)),
            regressions=tuple(seen.regressions),
            failing_new_tests=tuple(test for test in seen.new_tests if test.status is Status.FAILED),
            unmet=tuple(place for one in self._proofs.retirements for place in one.unmet(self._tree, draft)),
            findings=(*audited.findings, *suspicions(self._task, draft, self.baseline.evidence, evidence, seen)),
            old_failures=tuple(result.id for result in seen.old_failures),
            flaky=tuple(sorted(self.baseline.flaky | flaky)),
            notes=(*_weaknesses(evidence), *self._mended_in_passing(evidence)),
            passed=sum(one.kind == "test" and one.status is Status.PASSED for one in evidence.results.values()),
        )
        facts, doubts = (
            self._with_setup_faults(demands.weighed(facts, evidence, self._tree, draft), draft),
            self._doubts(seen, flaky),
        )
        if decide(self._task, facts, doubts).outcome.is_applicable:
            facts, unproven = await self._proofs.added_to(facts, draft, evidence, seen, demands.unsure)
            facts, doubts = demands.without_bent(facts, self._tree, draft), [*doubts, *unproven]
        return decide(self._task, facts, doubts, was_approved=demands.was_approved)

    def cheats_in(self, draft: Draft) -> list[Finding]:
        return [finding for finding in self._audit(draft).findings if finding.severity == "unsafe"]

    async def problems(self, draft: Draft, timeout: float | None = None) -> Sequence[Result] | None:
        """A quick opinion for choosing among candidates. None for a draft that cheats."""
        audited = self._audit(draft)
        if any(finding.severity == "unsafe" for finding in audited.findings):
            return None
        if draft.digest not in self._seen and await self._mends_no_target(draft, timeout):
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

    async def drop_failing_new_tests(self, draft: Draft, verdict: Verdict) -> tuple[Draft, Verdict]:
        if not verdict.outcome.is_applicable or not verdict.failing_new_tests:
            return draft, verdict
        failures = (f"{test.id} ({first_line(test.message, 100)})" for test in verdict.failing_new_tests)
        note = f"Dropped new tests that still failed, which may show a real fault: {listed(failures)}."
        draft = self.demands.without_refuted(draft, verdict.failing_new_tests)
        draft = without_tests(draft, [test for test in verdict.failing_new_tests if test.path in draft.changes])
        verdict = await self.judge(draft)
        return draft, replace(verdict, notes=(*verdict.notes, note))

    async def _evidence(self, draft: Draft, purpose: str, timeout: float | None = None) -> Evidence:
        evidence = self._seen.get(draft.digest) or await self.executor.run(draft, purpose, timeout=timeout)
        if not timeout or all(run.exit_code is not None for run in evidence.runs):  # no verdict rests on a short wait
            self._seen[draft.digest] = evidence
        return evidence

    async def _mends_no_target(self, draft: Draft, timeout: float | None) -> bool:
        """Most wrong candidates can be told from the targets alone, without the rest of a slow suite."""
        targets = self.baseline.targets
        is_slow = sum(run.seconds for run in self.baseline.evidence.runs) > _QUICK_SUITE_SECONDS
        if not is_slow or not targets or any(target.kind != "test" for target in targets):
            return False
        evidence = await self.executor.run(draft, "candidate", only={target.id for target in targets}, timeout=timeout)
        return all(evidence.status(target.id) is Status.FAILED for target in targets)

    def _audit(self, draft: Draft) -> Audit:
        runs = self.baseline.evidence.runs
        near = {user for path in draft.paths for user in self._index.importers(path)}
        tests = [*(target.path for target in self.baseline.targets if target.path), *sorted(filter(is_test, near))]
        scope = AuditScope(
            self.executor.commands,
            frozenset(tool for run in runs for tool in run.tools),
            any(not run.tools for run in runs),
            tuple(dict.fromkeys(tests))[:_MOST_TEST_FILES_AUDITED],
            frozenset(self.related and self.related | near | draft.moves.keys() | set(draft.moves.values())),
            self._task.allow_test_changes,
            operations=tuple(
                Operation("rename" if r.new else "delete", (r.home + f"::{r.old}" * (r.old != r.home),), r.new)
                for r in self._proofs.retirements
            ),
        )
        return audit(self._tree, self.demands.as_audited(draft), scope)

    def _lineage(self, draft: Draft, audited: Audit, evidence: Evidence) -> Lineage:
        followed = dict(audited.followed)
        for retirement in self._proofs.retirements:
            followed = retirement.renamed_tests(self.baseline.evidence, evidence) | followed
        return Lineage(followed, draft.moves, audited.retired, written_tests(draft, evidence))

    def _newly_skipped(self, seen: Comparison) -> list[Result]:
        """A test of a target file may be skipped only where the tests themselves say so."""

        def asks_for_it(test: Result) -> bool:
            paths = [test.path, test.path.rpartition("/")[0] + "/conftest.py", "conftest.py"]
            return any(_SKIPS.search(source_of(path.lstrip("/"), self._tree, Draft())) for path in paths)

        return [replace(test, message="is skipped") for test in seen.skipped if not asks_for_it(test)]

    def _mended_in_passing(self, evidence: Evidence) -> list[str]:
        mended = [one.id for one in self.baseline.other_failures if evidence.status(one.id) is Status.PASSED]
        advice = "They were no targets, so they are no evidence; name them in the task to make them count."
        return [f"These failed before and pass now: {listed(mended)}. {advice}"] if mended else []

    def _with_setup_faults(self, facts: Verdict, draft: Draft) -> Verdict:
        faults = setup_faults(facts, self._tree, draft)
        notes = (f"The set-up is at fault, not the code. {remedy}" for remedy in dict.fromkeys(faults.values()))
        is_blocked = bool(faults) and all(one.id in faults for one in facts.problems if one.status is Status.FAILED)
        return replace(facts, notes=(*facts.notes, *notes), is_blocked=is_blocked and not facts.unmet)

    def _doubts(self, seen: Comparison, flaky: Collection[str]) -> list[str]:
        doubts = [] if self.executor.commands else ["No check was found, so nothing ran. Name one with --check."]
        if seen.unknown:
            doubts.append(f"These do not pass, and have no baseline: {listed(result.id for result in seen.unknown)}.")
        if unsteady := [target.id for target in self.baseline.targets if target.id in flaky and not seen.mended]:
            doubts.append(f"These targets pass only at times: {listed(unsteady)}.")
        return doubts


def _weaknesses(evidence: Evidence) -> list[str]:
    return [
        f"`{run.command}` gives no per-test results, so it was judged by its exit status, which is weaker."
        for run in evidence.runs
        if not run.tools
    ]
