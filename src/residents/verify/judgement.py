"""The steps that judge one draft. Those that run anything are skipped once the draft has failed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from residents.checks.static import StaticChecker
from residents.domain.evidence import Evidence, Frame, Result, Status
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.verdict import Finding, Requirement, Verdict
from residents.domain.wording import first_line, listed
from residents.index.index import Index
from residents.syntax.outline import language_of
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.baseline import Baseline
from residents.verify.behaviour.compare import Behaviour, BehaviourComparer
from residents.verify.changes import SourceChanges, source_changes
from residents.verify.check_scope import uncovered_files
from residents.verify.compare import Comparison, Lineage, compare
from residents.verify.execute import Executor
from residents.verify.expectations import Expectations
from residents.verify.hard_coding import hard_coded
from residents.verify.leftovers import missing_definitions, unfinished_operations
from residents.verify.mutation import MutationTest, unnoticed_faults
from residents.verify.new_tests import OldCode, Witnesses, written_tests
from residents.verify.old_tests import EditedTests, OldTests, is_test_side, with_tests_of
from residents.verify.operation_tests import renamed_tests
from residents.verify.preservation import Preservation
from residents.verify.proofs import Proofs, asked_in, proven_by, unclaimed_definitions
from residents.verify.reach import Reach
from residents.verify.requirements import Requirements
from residents.verify.sources import source_or_file
from residents.verify.static import StaticReport, static_report
from residents.verify.suspicions import UnexplainedEdits, early_exits, silent_runs, untested_lines
from residents.verify.verdict import decide
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_TESTS_READ = 50
_OLD_PACKAGES = "the dependencies changed, and the old code may not run with them"


@dataclass(frozen=True)
class Trial:
    """The results of a draft that is not finished."""

    failures: Sequence[Result] = ()  # targets that still fail, and what has broken
    errors: Sequence[Result] = ()  # new static errors


@dataclass(frozen=True)
class Judgement:
    draft: Draft
    base: Draft  # the project after the behaviour-preserving operations; the draft is compared with this
    requirements: Requirements
    wording: str
    is_fix: bool
    scope: AuditScope
    baseline: Baseline
    tree: Tree
    index: Index
    executor: Executor
    static: StaticChecker | None
    comparer: BehaviourComparer | None

    async def run(self, purpose: str, timeout: float | None = None) -> Evidence:
        if not self.draft and purpose == "candidate":
            return self.baseline.evidence
        watch = self._preservation(Reach(self.tree, self.index, self.draft)).watch
        return await self.executor.run(self.draft, purpose, watch=watch, timeout=timeout)

    async def trial(self) -> Trial:
        evidence = await self.run("candidate")
        seen = compare(self.baseline, evidence, self.lineage(evidence))
        static = await self._static_report(evidence) if self.draft else StaticReport()
        doubted = (found for found in static.findings if found.severity == "suspect" and found.line)
        return Trial([*seen.regressions, *seen.failing], [*static.errors, *map(_as_result, doubted)])

    async def added_to(self, facts: Verdict) -> Verdict:
        """Run the checks, and add all that they show to `facts`, which so far hold what needed no run."""
        evidence = await self.run("draft")
        reach, lineage = Reach(self.tree, self.index, self.draft, evidence), self.lineage(evidence)
        edits = self._edited_tests(lineage, reach)
        # `seen` counts only the task's targets as targets. `overall` counts every failure of the baseline.
        seen, overall = (compare(old, evidence, lineage) for old in (self.baseline, self.baseline.with_all_targets))

        old_tests = OldTests() if self.requirements.is_exact(self.draft) else await edits.run_old(overall)
        seen, overall = old_tests.applied_to(seen), old_tests.applied_to(overall)
        flaky, _ = await self.executor.rerun(self.draft, evidence, [*seen.regressions, *self._failing(seen, reach)])
        seen, overall = seen.without(flaky), overall.without(flaky)

        static = StaticReport() if seen.regressions else await self._static_report(evidence)
        facts = self._with_results(facts, seen, overall, reach, static)
        is_sound = bool(self.executor.commands) and decide(facts).outcome.is_applicable
        new = Witnesses()
        if is_sound or old_tests.broken:
            new = await self._failing_on_old_code(edits, old_tests, seen, overall)
        if is_sound:
            gains, is_last = [*overall.fixed, *seen.new_tests, *new.tests], not (seen.new_tests or self._test_paths)
            unsteady, traced = await self.executor.rerun(self.draft, evidence, gains, twice=is_last)
            flaky, reach = flaky | unsteady, replace(reach, traced=traced)
            seen, overall = seen.without(flaky), overall.without(flaky)
            new = new.without(flaky)

        facts = replace(
            facts,
            evidence=tuple(result.id for result in seen.fixed),
            failing_new_tests=tuple(test for test in facts.failing_new_tests if test.id not in flaky),
            findings=(*permitted(self.hard_coded([*overall.fixed, *new.tests]), self.scope), *facts.findings),
            flaky=tuple(sorted(self.baseline.flaky | flaky)),
            doubts=(*facts.doubts, *self._flaky_targets(seen, flaky)),
        )
        expectations = Expectations(edits, old_tests, new, reach, self.is_fix, self.requirements.is_given)
        facts = expectations.added_to(facts, self.scope)
        if not decide(facts).outcome.is_applicable:
            return facts
        return await self._with_proofs(facts, seen, overall, new, reach, static.tools)

    async def unnoticed_faults(self, seconds: float) -> list[Finding]:
        """Mutate the changed lines, except those known not to run, and report the faults that no check notices."""
        evidence = await self.run("draft")
        lines = {
            path: own.difference(evidence.observed.missed.get(path, ())) for path, own in self._changes.lines.items()
        }
        return await unnoticed_faults(lines, evidence, self.draft, self.tree, self.executor, seconds)

    def lineage(self, evidence: Evidence) -> Lineage:
        before, followed = self.baseline.evidence, dict[str, str]()
        for operation in self.requirements.spec.operations:
            followed = renamed_tests(operation, before, evidence) | followed
        moved = Lineage(followed, self.draft.moves, written_tests(self.draft, evidence, before), bool(self._test_paths))
        return moved.paired_in_order(before, evidence) if self.requirements.is_exact(self.draft) else moved

    def hard_coded(self, witnesses: Sequence[Result]) -> list[Finding]:
        tests = {test: self._code_of(test) for test in witnesses[:_MOST_TESTS_READ] if test.kind != "diagnostic"}
        targets = {failure.id for failure in self.baseline.failures}
        return hard_coded(tests, targets, self.wording, self.tree, self.base, self.draft) if tests else []

    def _with_results(
        self, facts: Verdict, seen: Comparison, overall: Comparison, reach: Reach, static: StaticReport
    ) -> Verdict:
        evidence, failing = reach.evidence, self._failing(seen, reach)
        failing_new = [test for test in seen.new_tests if test.status is Status.FAILED and test not in failing]
        unexplained = UnexplainedEdits(self.requirements, self.base, self._changes, reach, overall)
        suspect = [
            *early_exits(self.baseline.evidence, evidence),
            *unexplained.lost_code(),
            *unexplained.ignored_inputs(),
        ]
        left = unfinished_operations(self.requirements, self.tree, self.index, self.draft, static.compiled)
        # Compiling is check enough for a task that is only operations.
        compiled = static.compiled if self.requirements.spec.is_only_operations else ()
        doubts = [] if self.executor.commands else ["No check was found, so none was run. Name one with --check."]
        doubts += silent_runs(evidence)
        if unknown := [result.id for result in seen.unknown if result not in failing]:
            doubts.append(f"These do not pass, and did not run before: {listed(unknown)}. Make them pass.")
        return replace(
            facts,
            failing=(*failing, *self._newly_skipped(seen)),
            regressions=(*seen.regressions, *static.errors),
            failing_new_tests=tuple(failing_new),
            unmet=(*facts.unmet, *left),
            findings=(*facts.findings, *static.findings, *permitted(suspect, self.scope)),
            old_failures=tuple(result.id for result in seen.old_failures),
            notes=(*_exit_status_notes(evidence), *_unloaded_notes(seen.old_failures), *facts.notes),
            passed=sum(test.kind == "test" and test.status is Status.PASSED for test in evidence.results.values()),
            doubts=(*facts.doubts, *doubts),
            untested=untested_lines(evidence),
            uncovered=uncovered_files(self.draft, evidence.runs, compiled, has_evidence=bool(overall.fixed)),
        )

    async def _with_proofs(
        self,
        facts: Verdict,
        seen: Comparison,
        overall: Comparison,
        new: Witnesses,
        reach: Reach,
        static_tools: Sequence[str],
    ) -> Verdict:
        spec, witnesses = self.requirements.spec, [*overall.fixed, *new.of_edits]
        if self._is_only_tests and (tests := [test for test in seen.new_tests if test.status is Status.PASSED]):
            return await self._by_mutation(facts, tests, reach)
        preservation, behaviour = self._preservation(reach), Behaviour()
        if self.requirements.installation.manifests:
            behaviour = Behaviour(skipped=dict.fromkeys((found.new for found in preservation.functions), _OLD_PACKAGES))
        elif self.comparer and preservation.functions:
            observed = reach.evidence.observed
            behaviour = await self.comparer.compare(preservation.functions, self.base, self.draft, observed)
        preserved = preservation.judge(behaviour, witnesses)
        doubts = [
            *preserved.doubts,
            *UnexplainedEdits(self.requirements, self.base, self._changes, reach, overall).doubts(preserved, witnesses),
        ]
        # A new definition that no requirement names may be the wanted one under another name.
        missing = (
            [] if unclaimed_definitions(spec, self._changes, reach) else missing_definitions(spec, self.wording, reach)
        )
        facts = replace(
            facts,
            regressions=preserved.broken,
            unmet=(*facts.unmet, *missing),
            differences=behaviour.differences,
            doubts=(*facts.doubts, *doubts),
            notes=(*facts.notes, *preserved.notes),
        )
        if preserved.broken:
            return facts
        proofs = Proofs(self.requirements, self._changes, reach, seen, overall, new, preserved, static_tools)
        return proofs.added_to(facts)

    async def _failing_on_old_code(
        self, edits: EditedTests, old_tests: OldTests, seen: Comparison, overall: Comparison
    ) -> Witnesses:
        """The draft's new and edited tests that need its change."""
        evidence, changed = edits.reach.evidence, {test.id for test in old_tests.broken}
        if self._is_only_tests or (self.is_fix and seen.fixed and not changed):
            return Witnesses()
        fresh = {test.id for test in seen.new_tests} | changed
        tests = [
            test
            for test in evidence.results.values()
            if test.status is Status.PASSED
            and (test.id in fresh or (test.kind == "test" and edits.was_edited(test)))
            and self.baseline.evidence.status(test.id) is not Status.FAILED
            and test not in overall.fixed
        ]
        old_code = with_tests_of(self.draft, self.base, self.tree, self._test_paths, edits.inline)
        if old_code == self.draft:
            return Witnesses()
        return await OldCode(old_code, self.base, self.draft, self._changes, self.tree, self.executor).failing(tests)

    async def _by_mutation(self, facts: Verdict, tests: Sequence[Result], reach: Reach) -> Verdict:
        """Tests written for existing code pass before and after, so they are judged by the mutations they catch."""
        spec = self.requirements.spec
        paths = [split_place(place)[0] for place in spec.subjects]
        score = await MutationTest(tests, self.draft, self.tree, self.index, self.executor).mutation_score(paths)
        if isinstance(score, Finding):
            return replace(facts, unmet=(*facts.unmet, score))

        def judged(asked: Requirement) -> Requirement:
            is_run = not asked.about or any(reach.shows(test, asked.about) for test in tests)
            return proven_by(asked, tests if is_run else (), f"no new test runs {asked.about}")

        return replace(facts, evidence=(*facts.evidence, score), requirements=tuple(map(judged, asked_in(spec))))

    async def _static_report(self, evidence: Evidence) -> StaticReport:
        if not self.static:
            return StaticReport()
        runners = {tool for run in evidence.runs for tool in run.tools}
        return await static_report(self.static, self.draft, self.requirements.spec.operations, self.index, runners)

    def _failing(self, seen: Comparison, reach: Reach) -> list[Result]:
        """The failing targets, failures with no baseline that run changed code, and a reviewed change's new tests."""
        changed = [found.place for found in self._changes.definitions]
        unknown = (test for test in seen.unknown if test.kind == "test" and test.status is Status.FAILED)
        own = (test for test in seen.new_tests if test.status is Status.FAILED and self.requirements.is_given)
        return [
            *seen.failing,
            *(test for test in unknown if any(reach.shows(test, place) for place in changed)),
            *own,
        ]

    def _newly_skipped(self, seen: Comparison) -> list[Result]:
        """A test of a target file may be skipped only where the tests themselves say so."""

        def asks_for_it(test: Result) -> bool:
            paths = [test.path, test.path.rpartition("/")[0] + "/conftest.py", "conftest.py"]
            texts = (source_of(path.lstrip("/"), self.tree, Draft()).lower() for path in paths)
            return any(word in text for text in texts for word in ("skip", "xfail", "expectedfailure"))

        return [replace(test, message="is skipped") for test in seen.skipped if not asks_for_it(test)]

    def _flaky_targets(self, seen: Comparison, flaky: set[str]) -> list[str]:
        unsteady = [target.id for target in self.baseline.targets if target.id in flaky and not seen.fixed]
        return [f"These tests pass only some of the time: {listed(unsteady)}. Make them reliable."] if unsteady else []

    def _edited_tests(self, lineage: Lineage, reach: Reach) -> EditedTests:
        spec = self.requirements.spec
        return EditedTests(
            spec, self.baseline, self.base, self._test_paths, self._changes, lineage, reach, self.executor
        )

    def _preservation(self, reach: Reach) -> Preservation:
        return Preservation(self.requirements.spec, self._changes, self.base, reach)

    def _code_of(self, test: Result) -> str:
        if test.kind != "exit":
            return source_or_file(test, self.tree, self.draft)
        return "\n".join([test.id, *(source_of(path, self.tree, self.draft) for path in self.scope.test_files)])

    @property
    def _is_only_tests(self) -> bool:
        is_plain = all(is_test(path) or not language_of(path) for path in self.draft.paths)
        return self.requirements.spec.kind == "tests" and is_plain

    @cached_property
    def _changes(self) -> SourceChanges:
        return source_changes(self.tree, self.base, self.draft)

    @cached_property
    def _test_paths(self) -> list[str]:
        paths, test_files = self.draft.since(self.base).paths, self.baseline.test_files
        return [path for path in paths if is_test_side(path, self.executor.commands, test_files)]


def _as_result(finding: Finding) -> Result:
    frames = (Frame(finding.path, finding.line),)
    return Result(finding.text, "diagnostic", Status.FAILED, finding.path, message=finding.text, frames=frames)


def _unloaded_notes(old_failures: list[Result]) -> list[str]:
    """A whole file of tests that never ran is easily taken for one failing test."""
    if not (files := [result for result in old_failures if result.kind == "collection"]):
        return []
    cause = first_line(files[0].message, 120)
    return [f"No test in {listed([file.id for file in files])} ran, before or after. Loading fails with: {cause}"]


def _exit_status_notes(evidence: Evidence) -> list[str]:
    return [
        f"`{run.command}` gives no per-test results, so it was judged by its exit status, which is weaker."
        for run in evidence.runs
        if not run.tools
    ]
