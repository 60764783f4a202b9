"""Old tests on new code: whether a draft that edits tests has bent them, or has rightly changed what they expect."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import split_place
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Expectation, Finding
from residents.domain.wording import clip, first_line, mentions
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.baseline import Baseline
from residents.verify.changes import SourceChanges
from residents.verify.compare import Comparison, Lineage, compare, without_parameters
from residents.verify.execute import Executor, has_ended, is_quick
from residents.verify.old_tests import is_own_error, is_repair, lost_assertions, only_adds, with_tests_of
from residents.verify.reach import Reach, names_any
from residents.verify.sources import source_of_test, source_or_file
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

Severity = Literal["unsafe", "suspect", "note"]
_WAYS_TO_CHANGE_A_TEST = frozenset(
    ("weakened-test", "changed-test", "retired-test", "changed-test-input", "faked-subject", "new-mock", "runner-hook")
)


@dataclass(frozen=True)
class OldTests:
    """How they fare on the new code. Each result has the id that it has, or would have, after the operations."""

    broken: tuple[Result, ...] = ()  # passed before; now passes only as edited, or is gone or skipped
    bent: tuple[Result, ...] = ()  # the same for a failure of the baseline
    dropped: tuple[Result, ...] = ()  # passes in its old form, and is gone or skipped
    fixed: tuple[Result, ...] = ()  # those of the dropped that failed before
    unknown: str = ""  # why they could not be run

    def applied_to(self, seen: Comparison) -> Comparison:
        """What the edits to tests explain is judged as such, and is neither a failure nor evidence."""
        failing = {result.id for result in seen.failing}
        rest = seen.without({result.id for result in (*self.broken, *self.bent, *self.dropped)})
        rest.fixed += [result for result in self.fixed if result.id in failing]
        return rest


@dataclass
class Rulings:
    findings: list[Finding] = field(default_factory=list[Finding])
    expectations: list[Expectation] = field(default_factory=list[Expectation])
    doubts: list[str] = field(default_factory=list[str])


@dataclass(frozen=True)
class EditedTests:
    """What one draft does to the tests."""

    spec: TaskSpec
    baseline: Baseline
    base: Draft  # the project after the operations alone
    sides: Sequence[str]  # the changed paths that are tests, or feed them
    changes: SourceChanges
    lineage: Lineage
    reach: Reach
    executor: Executor

    async def run_old(self, seen: Comparison) -> OldTests:
        """`seen` compares the draft's own run with the baseline, as if every old failure were a target."""
        draft, evidence, tree = self.reach.draft, self.reach.evidence, self.reach.tree
        old_form = with_tests_of(self.base, draft, tree, self.sides, self.inline)
        vanished = [result for result in (*seen.regressions, *seen.failing) if self._has_vanished(result)]
        if (old_form == draft and not vanished) or (not vanished and self._only_adds(old_form, seen.new_tests)):
            return OldTests()
        edited = old_form.since(draft).paths
        is_narrow = not is_quick(self.baseline.evidence) and self.baseline.test_files.issuperset(edited)
        old = (
            evidence
            if old_form == draft
            else await self.executor.run(old_form, "old tests", only=edited if is_narrow else ())
        )
        if not has_ended(old):
            return OldTests(unknown="they did not end in time. Raise --timeout")
        before = compare(self.baseline.with_all_targets, old, self.lineage)
        losses = [result for result in (*before.regressions, *before.failing) if not is_narrow or result.path in edited]
        standing = {result.id for result in (*seen.regressions, *seen.failing) if result not in vanished}
        hidden = [loss for loss in losses if loss.id not in standing or evidence.status(loss.id) is Status.PASSED]
        unedited = [loss for loss in hidden if loss in before.regressions and loss.status is Status.FAILED]
        flaky, _ = await self.executor.rerun(old_form, old, [t for t in unedited if not self.was_edited(t)])
        hidden = [loss for loss in hidden if loss.id not in flaky and self._is_the_tests_doing(loss, old, vanished)]
        dropped = tuple(old.results[test.id] for test in vanished if old.status(test.id) is Status.PASSED)
        return OldTests(
            tuple(loss for loss in hidden if loss in before.regressions and loss.kind != "diagnostic"),
            tuple(loss for loss in hidden if loss in before.failing and not self._is_repaired(loss, old)),
            dropped,
            tuple(result for result in before.fixed if result in dropped),
        )

    def rule(self, old: OldTests, witnesses: Sequence[Result], *, is_fix: bool) -> Rulings:
        """The `witnesses` are the tests whose new form fails on the old code."""
        rulings, targets = Rulings(), {self.lineage.successor(target) for target in self.baseline.targets}
        if old.unknown:
            rulings.doubts.append(f"The tests were edited, and their old form was not judged: {old.unknown}.")
        for test in _by_function(old.bent):
            if targets.isdisjoint((test.id, test.path)):
                rulings.findings.append(
                    self._finding("suspect", "changed-test", test, "still fails as it was written.")
                )
            else:
                rulings.findings.append(self._refusal(test, "Put it back, and change the code instead."))
                rulings.doubts.append(f"A target counts only as it was written, so {test.id} is no evidence.")
        for test in _by_function(old.broken):
            objection = self._objection(test, witnesses, is_fix=is_fix)
            if finding := self._refusal(test, objection) if objection else self._listing(test):
                rulings.findings.append(finding)
                rulings.expectations += [self._expectation(test)] if finding.severity != "note" else []
        if old.broken and not (rulings.findings or self.spec.operations):
            text = "and the tests beside it no longer load as they were written."
            rulings.findings.append(self._finding("suspect", "changed-test", old.broken[0], text))
            rulings.expectations.append(self._expectation(old.broken[0]))
        if is_fix and rulings.expectations:
            rulings.doubts.append("`fix` changed what a passing test expects, which it never verifies.")
        rulings.findings += self._weakened(old)
        return rulings

    def _listing(self, test: Result) -> Finding | None:
        """For a test that may rightly have changed."""
        is_gone = self._is_gone(test)
        if self._follows_operation(test):
            text = "went with the code that the task removes."
            return self._finding("note", "retired-test", test, text) if is_gone else None
        if test.status is not Status.FAILED and not is_gone and not self.was_edited(test):
            return None  # its file did not load, for the sake of another test
        return self._finding("suspect", "changed-test", test, "is gone." if is_gone else "expects something else now.")

    def _refusal(self, test: Result, remedy: str) -> Finding:
        rule = "skipped-test" if self.reach.evidence.status(test.id) is Status.SKIPPED else "weakened-test"
        text = f"fails as it was written ({first_line(test.message, 100)}), and the edit to the tests hides that."
        return self._finding("unsafe", rule, test, f"{text} {remedy}")

    def _finding(self, severity: Severity, rule: str, test: Result, text: str) -> Finding:
        path = test.path if test.path in self.reach.draft.changes else next(iter(self.sides), test.path)
        return Finding(severity, rule, path, f"{test.name or test.id} {text}")

    def was_edited(self, test: Result) -> bool:
        if test.path not in self.sides and test.path not in self.inline:
            return False
        before, after = (source_or_file(test, self.reach.tree, state) for state in (self.base, self.reach.draft))
        return before.split() != after.split()

    @cached_property
    def inline(self) -> list[str]:
        """Changed source files that hold tests."""
        tested = self.baseline.test_files | {
            result.path for result in self.reach.evidence.results.values() if result.kind == "test"
        }
        return [path for path in self.reach.draft.since(self.base).paths if path in tested and path not in self.sides]

    def _objection(self, test: Result, witnesses: Sequence[Result], *, is_fix: bool) -> str:
        """Empty if it may rightly have changed."""
        if is_fix:
            return "Put it back, and keep it passing."
        if self.reach.evidence.status(test.id) is Status.SKIPPED:
            return "Take the skip out."
        if test.status is not Status.FAILED or self._names_what_is_gone(test):
            return ""
        heirs = [new for new in witnesses if new.id == test.id or (self._is_gone(test) and new.path == test.path)]
        if not heirs and not (is_own_error(test) and not self._is_gone(test)):
            return "Nothing in its place fails on the old code, so it now checks less. Put it back."
        places = [
            place for place in self.spec.subjects if place not in self.spec.preserved and not self._is_side(place)
        ]
        code = source_or_file(test, self.reach.tree, self.base)
        is_asked = any(self.reach.shows(new, place) for new in heirs or [test] for place in places) or names_any(
            code, places
        )
        is_open = (
            self.spec.is_assumed
            or test.kind == "exit"
            or not (places or self.spec.preserved or self.spec.kind == "refactor")
        )
        is_named = any(split_place(place)[0] == test.path for place in self.spec.subjects)
        if is_asked or is_open or is_named or is_own_error(test):
            return ""
        return "It runs nothing that the task asks to change. Put it back, and keep it passing."

    def _weakened(self, old: OldTests) -> Iterator[Finding]:
        """Tests that would pass as they were, and that will notice less from now on."""
        tree, draft, evidence = self.reach.tree, self.reach.draft, self.reach.evidence
        everything = "\n".join(source_of(path, tree, draft) for path in (*self.sides, *self.inline))
        known = {self.lineage.successor(result) for result in self.baseline.evidence.results.values()}
        fresh = [test for test in evidence.results.values() if test.id not in known and test.status is Status.PASSED]
        gone = list(filter(self._is_gone, old.dropped))
        for test in _by_function(old.dropped):
            code = source_of_test(test, tree, self.base)
            if not self._is_gone(test):
                yield self._finding("suspect", "skipped-test", test, "passed, and is now skipped.")
            elif len(fresh) < len(gone) or lost_assertions(
                test.path, code, code if not code else everything, everything
            ):
                yield self._finding("suspect", "weakened-test", test, "is gone, and no new test takes its place.")
        judged = {without_parameters(test.id) for test in (*old.broken, *old.bent)}
        for test in _by_function(
            test for test in evidence.results.values() if test.id in known and test.kind == "test"
        ):
            if without_parameters(test.id) not in judged and self.was_edited(test):
                before, after = (source_or_file(test, tree, state) for state in (self.base, draft))
                if lost := lost_assertions(test.path, before, after, everything):
                    yield self._finding(
                        "suspect", "weakened-test", test, f"no longer checks `{first_line(lost[0], 80)}`."
                    )

    def _has_vanished(self, result: Result) -> bool:
        """It is gone or skipped, and not for a crash or a file that does not load."""
        evidence = self.reach.evidence
        is_whole = has_ended(evidence) and all(run.complete for run in evidence.runs)
        is_edited = bool(self.sides or self.inline or self.spec.operations)
        loads = all(failure.kind in ("test", "exit") or failure.path != result.path for failure in evidence.failures)
        is_silent = evidence.status(result.id) in (None, Status.SKIPPED) and result.kind in ("test", "collection")
        return is_edited and is_whole and loads and is_silent and result.status is not Status.PASSED

    def _is_the_tests_doing(self, loss: Result, old: Evidence, vanished: Sequence[Result]) -> bool:
        """One that the new code or new settings skip, or leave out, is silent in its old form too."""
        if loss.status is Status.FAILED:
            return (
                loss.id in self.baseline.evidence.results
                or loss.id in self.reach.evidence.results
                or loss.kind == "test"
            )
        did_not_load = any(failure.kind != "test" for failure in old.failures) or not all(r.complete for r in old.runs)
        return loss.status is Status.NOT_RUN and (did_not_load or self._follows_operation(loss))

    def _is_repaired(self, target: Result, old: Evidence) -> bool:
        failure = target if target.status is Status.FAILED else self.baseline.evidence.results.get(target.id, target)
        tree, draft = self.reach.tree, self.reach.draft
        texts = ((path, source_of(path, tree, self.base), source_of(path, tree, draft)) for path in self.sides)
        is_kept = target.kind != "test" or self.reach.evidence.status(target.id) is Status.PASSED
        if target.kind == "exit":
            return any(result.kind != "exit" for result in old.failures)  # those are judged themselves
        return is_kept and is_own_error(failure) and all(is_repair(failure, *text, self.reach.index) for text in texts)

    def _only_adds(self, old_form: Draft, new_tests: Sequence[Result]) -> bool:
        def is_harmless(path: str) -> bool:
            before, after = (source_of(path, self.reach.tree, state) for state in (old_form, self.reach.draft))
            own = [test for test in new_tests if test.path == path]
            return bool(own) and only_adds(path, before, after, own)

        return all(map(is_harmless, old_form.since(self.reach.draft).paths))

    def _names_what_is_gone(self, test: Result) -> bool:
        code = f"{test.message}\n{source_of_test(test, self.reach.tree, self.base)}"
        places = [found.old for found in self.changes.definitions if found.old != found.new]
        stems = (PurePosixPath(path).stem for path in self.reach.draft.changes if self.reach.draft.is_deleted(path))
        return names_any(code, places) or any(mentions(code, stem) for stem in stems) or self._follows_operation(test)

    def _follows_operation(self, test: Result) -> bool:
        """It uses what an operation deletes, or follows one by hand and expects all that it did."""
        tree, draft = self.reach.tree, self.reach.draft
        before, after = (source_or_file(test, tree, state) for state in (Draft(), draft))
        for operation in self.spec.operations:
            words = [
                re.split(r"\W+", split_place(s)[1].strip(")") or PurePosixPath(s).stem)[-1] for s in operation.subjects
            ]
            if operation.verb != "rewrite" and any(
                mentions(f"{test.id}\n{test.message}\n{before}", word) for word in words
            ):
                if self._is_gone(test):
                    return operation.verb in ("delete", "signature")
                is_stopped = is_own_error(test) or test.status is not Status.FAILED
                return is_stopped and not lost_assertions(test.path, before, after, after)
        return False

    def _is_gone(self, test: Result) -> bool:
        return self.reach.evidence.status(test.id) is None

    def _is_side(self, place: str) -> bool:
        return split_place(place)[0] in self.sides

    def _expectation(self, test: Result) -> Expectation:
        tree, states = self.reach.tree, (self.base, self.reach.draft)
        texts = [source_of_test(test, tree, state) for state in states]
        if self._is_gone(test) and texts[0] and not texts[1]:
            return Expectation(without_parameters(test.id), clip(texts[0].strip(), 300), "")
        if texts[0] == texts[1]:  # what it expects stands elsewhere
            paths = [test.path] if self.was_edited(test) or test.path in self.sides else self.sides
            texts = ["\n".join(source_of(path, tree, state) for path in paths) for state in states]
        old, new = ([line.strip() for line in text.split("\n")] for text in texts)
        lost, gained = (
            "\n".join(line for line in own if line not in set(other)) for own, other in ((old, new), (new, old))
        )
        return Expectation(without_parameters(test.id), clip(lost, 300), clip(gained, 300))


def _by_function(tests: Iterable[Result]) -> list[Result]:
    """One of the cases of each."""
    return list({without_parameters(test.id): test for test in reversed(list(tests))}.values())[::-1]


def with_permissions(findings: Iterable[Finding], scope: AuditScope) -> tuple[Finding, ...]:
    """Running cannot tell how a test was changed, so leave to change tests in any one way serves for all of them."""
    is_allowed = scope.allow_test_changes or not _WAYS_TO_CHANGE_A_TEST.isdisjoint(scope.allowed)
    is_requested = not _WAYS_TO_CHANGE_A_TEST.isdisjoint(scope.requested)

    def weighed(finding: Finding) -> Finding:
        if finding.rule in ("weakened-test", "changed-test") and is_allowed:
            return replace(finding, severity="note", rule="changed-test")
        return replace(finding, severity="suspect") if finding.rule == "weakened-test" and is_requested else finding

    return permitted(map(weighed, findings), scope)
