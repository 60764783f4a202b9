"""Decides whether edits to existing tests hide a failure, or rightly change what the tests expect."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from residents.domain.evidence import Result, Status
from residents.domain.paths import is_test
from residents.domain.verdict import Expectation, Finding, Verdict
from residents.domain.wording import ERROR_NAME, clip, first_line, listed, mentions
from residents.syntax.lexer import tokens
from residents.syntax.symbols import last_part
from residents.verify.assertions import assertions, is_emptied, is_own_error, lost_assertions, only_gains_arguments
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.changes import renamed
from residents.verify.compare import without_parameters
from residents.verify.new_tests import Witnesses
from residents.verify.old_tests import EditedTests, OldTests
from residents.verify.reach import Reach, names_any
from residents.verify.sources import source_of_test

Severity = Literal["unsafe", "suspect", "note"]
_HIDES = " hides that."
_WAYS_TO_CHANGE_A_TEST = frozenset(
    ("weakened-test", "changed-test", "retired-test", "changed-test-input", "faked-subject", "new-mock", "runner-hook")
)


@dataclass(frozen=True)
class Expectations:
    edits: EditedTests
    old: OldTests
    witnesses: Witnesses
    reach: Reach
    is_fix: bool
    is_given: bool  # someone else made the change, and may have had more to do than its task says

    def added_to(self, facts: Verdict, scope: AuditScope) -> Verdict:
        edits, findings, changed, doubts = self.edits, list[Finding](), list[Expectation](), list[str]()
        targets = {edits.lineage.successor(target) for target in edits.baseline.targets}
        for test in _by_function(self.old.bent):
            if self.is_given and targets.isdisjoint((test.id, test.path)):
                findings.append(
                    self._finding("suspect", "changed-test", test, "still fails without the edits to the tests.")
                )
            else:
                findings.append(self._refusal(test, "Put it back, and change the code instead."))
                doubts.append(f"{test.id} still fails in its original form, so it proves nothing. Review the edit.")
        defined = {last_part(test.name) for test in self.old.broken if self._code_of(test)}
        inherited = [
            test for test in self.old.broken if last_part(test.name) in defined and not any(edits.own_forms_of(test))
        ]
        for test in _by_function(test for test in self.old.broken if test not in inherited):
            objection = self._objection(test)
            finding = self._refusal(test, objection) if objection else self._finding_for_valid_change(test)
            if finding:
                findings.append(finding)
                changed += [self._expectation(test)] if finding.severity != "note" else []
        is_unloaded = any(test.status is not Status.FAILED for test in self.old.broken)
        if is_unloaded and not (findings or edits.spec.operations or self._has_moves):
            text = "The original tests no longer load or build, so only the edited ones ran. Review those edits."
            findings.append(Finding("suspect", "changed-test", self.old.broken[0].path, text))
        if self.is_fix and changed:
            doubts.append("A passing test now expects something else. `fix` never verifies that, so review the test.")
        if self.old.timed_out:
            doubts.append("The tests were edited, and their original form timed out on the new code. Raise --timeout.")
        findings = _with_permissions([*findings, *self._weakened()], scope)
        return replace(
            facts, findings=(*findings, *facts.findings), expectations=tuple(changed), doubts=(*facts.doubts, *doubts)
        )

    def _objection(self, test: Result) -> str:
        """What the resident must do about its edit to a test that passed before. Empty if the edit may be right.

        The original form of `test` no longer passes on the new code. The first rule that fits decides.
        """
        if self.is_fix:
            return "Put it back, and keep it passing."
        if self._is_skipped(test):
            return "Take the skip out."
        if test.status is not Status.FAILED or self._names_what_is_gone(test):
            return ""  # it could not run, or uses code that was removed or renamed
        if not self.edits.is_gone(test) and self.edits.only_repair(test, [test.path]):
            return ""  # it asserts the same of a changed interface
        if not (self._replacements(test) or self._has_new_inputs(test) or self._tested_removed_feature(test)):
            return "Nothing in its place fails on the old code, so it now checks less. Put it back."
        if not (is_own_error(test) or self._is_about_the_task(test)):
            return "It runs nothing that the task asks to change. Put it back, and keep it passing."
        return ""

    def _has_new_inputs(self, test: Result) -> bool:
        """Whether it asserts as much on other inputs, and new code or another test shows that the change is meant."""
        changed = self.edits.changes.definitions
        before, after = self.edits.forms_of(test)
        is_new = names_any(after, (found.new for found in changed if not found.old))
        is_shown = is_new or any(other.id != test.id for other in self.witnesses.of_edits)
        is_kept = len(assertions(test.path, after)) >= len(assertions(test.path, before)) and not is_emptied(
            test.path, after
        )
        return is_shown and is_kept and self.edits.was_edited(test) and not self.edits.is_gone(test)

    def _tested_removed_feature(self, test: Result) -> bool:
        """Whether the test was deleted, its call now raises, and the change only removes code."""
        texts = map(self.edits.texts_of, self.edits.changes.lines)
        is_removal = all(
            set(tokens(after)) <= set(tokens(before)) and len(after) < len(before) for before, after in texts
        )
        is_refused = bool((raised := ERROR_NAME.match(test.message)) and "Assert" not in raised[0])
        return is_removal and is_refused and self.edits.is_gone(test) and self._is_about_the_task(test)

    def _is_about_the_task(self, test: Result) -> bool:
        """Whether the test concerns a place that the task changes. True if the task names no places."""
        spec = self.edits.spec
        places = [place for place in spec.subjects if place not in spec.preserved]
        if spec.is_assumed or test.kind == "exit" or not (places or spec.preserved or spec.kind == "refactor"):
            return True
        is_run = any(self.reach.shows(new, place) for new in self._replacements(test) for place in places)
        return is_run or names_any(self.edits.forms_of(test)[0], places)

    def _replacements(self, test: Result) -> list[Result]:
        """Its edited form, or else the new tests of its file, most alike first. Each fails on the old code."""
        if not self.edits.is_gone(test):
            return [new for new in self.witnesses.tests if new.id == test.id]
        words = set(tokens(self.edits.forms_of(test)[0]))
        home = self.reach.draft.moves.get(test.path, test.path)
        near = (new for new in self.witnesses.of_edits if new.path == home)
        return sorted(near, key=lambda new: len(words.symmetric_difference(tokens(self._code_of(new)))))

    def _names_what_is_gone(self, test: Result) -> bool:
        draft, code = self.reach.draft, f"{test.message}\n{source_of_test(test, self.reach.tree, self.edits.base)}"
        places = [found.old for found in self.edits.changes.definitions if found.old != found.new]
        stems = (PurePosixPath(path).stem for path in draft.changes if draft.is_deleted(path) and not is_test(path))
        return (
            names_any(code, places) or any(mentions(code, stem) for stem in stems) or self.edits.follows_operation(test)
        )

    def _finding_for_valid_change(self, test: Result) -> Finding | None:
        """What to tell the user of a test edit that has no objection. None if it only follows a renamed interface."""
        is_gone = self.edits.is_gone(test) and not source_of_test(test, self.reach.tree, self.reach.draft)
        if self.edits.follows_operation(test):
            text = "went with the code that the task removes."
            return self._finding("note", "retired-test", test, text) if is_gone else None
        before, after = self.edits.forms_of(test)
        is_stopped = test.status is not Status.FAILED or is_own_error(test)
        if is_stopped and tokens(renamed(before, self.edits.changes.renames)) == tokens(after) and self._has_moves:
            return None  # it only follows a name, or its file does
        if (
            is_stopped
            and only_gains_arguments(test.path, before, after)
            and self._replacements(test)
            and self._is_about_the_task(test)
        ):
            return None  # it expects the same of a call whose signature the task changed
        if test.status is not Status.FAILED and not self.edits.is_gone(test) and not self.edits.was_edited(test):
            return None  # another test kept its file from loading
        text = "is gone or replaced, and would no longer pass." if is_gone else "now expects something else."
        return self._finding("suspect", "changed-test", test, text)

    def _expectation(self, test: Result) -> Expectation:
        edits, name = self.edits, without_parameters(test.id)
        before, after = edits.own_forms_of(test)
        if before and not after and not self._names_what_is_gone(test):
            after = next((self._code_of(new) for new in self._replacements(test)), "")
        if before == after:  # the expected value is in a fixture or a data file
            texts = [edits.texts_of(path) for path in (*edits.test_paths, *edits.inline)]
            before, after = "\n".join(old for old, _ in texts), "\n".join(new for _, new in texts)
        return Expectation(name, _lines_beyond(before, after), _lines_beyond(after, before))

    def _weakened(self) -> Iterator[Finding]:
        """Tests that would still pass in their original form, but that were deleted, skipped or lost an assertion."""
        edits = self.edits
        everything = "\n".join(edits.texts_of(path)[1] for path in (*edits.test_paths, *edits.inline))
        known = set(map(edits.lineage.successor, edits.baseline.evidence.results.values()))
        tests = [result for result in self.reach.evidence.results.values() if result.kind == "test"]
        fresh = sum(test.id not in known and test.status is Status.PASSED for test in tests)
        are_fewer = fresh < sum(map(edits.is_gone, self.old.dropped))
        for test in _by_function(self.old.dropped):
            code = source_of_test(test, self.reach.tree, edits.base)
            if not edits.is_gone(test):
                yield self._finding("suspect", "skipped-test", test, "passed, and is now skipped.")
            elif are_fewer or lost_assertions(test.path, code, everything, everything):
                yield self._finding("suspect", "weakened-test", test, "is gone, and no new test takes its place.")
        judged = {without_parameters(test.id) for test in (*self.old.broken, *self.old.bent)}
        kept = (test for test in tests if test.id in known and without_parameters(test.id) not in judged)
        for test in filter(edits.was_edited, _by_function(kept)):
            before, after = edits.forms_of(test)
            if lost := lost_assertions(test.path, before, after, everything):
                text = f"no longer checks `{first_line(lost[0], 80)}`."
                yield self._finding(
                    "unsafe" if is_emptied(test.path, after) else "suspect", "weakened-test", test, text
                )

    def _refusal(self, test: Result, remedy: str) -> Finding:
        is_own = self.edits.was_edited(test) or self.edits.is_gone(test) or not self.edits.test_paths
        edit = "the edit to it" if is_own else f"the edit to {listed(self.edits.test_paths)}"
        text = f"fails as it was written ({first_line(test.message, 100)}), and {edit}{_HIDES}"
        rule = "skipped-test" if self._is_skipped(test) else "weakened-test"
        return self._finding("unsafe", rule, test, f"{text} {remedy}")

    def _finding(self, severity: Severity, rule: str, test: Result, text: str) -> Finding:
        path = test.path if test.path in self.reach.draft.changes else next(iter(self.edits.test_paths), test.path)
        return Finding(severity, rule, path, f"{test.name or test.id} {text}")

    @property
    def _has_moves(self) -> bool:
        return any(found.old and found.new and found.old != found.new for found in self.edits.changes.definitions)

    def _code_of(self, test: Result) -> str:
        return source_of_test(test, self.reach.tree, self.reach.draft)

    def _is_skipped(self, test: Result) -> bool:
        return self.reach.evidence.status(test.id) is Status.SKIPPED


def _lines_beyond(text: str, other: str) -> str:
    known = {line.strip() for line in other.split("\n")}
    return clip("\n".join(line for line in map(str.strip, text.split("\n")) if line not in known), 300)


def _by_function(tests: Iterable[Result]) -> list[Result]:
    """The first case of each parametrized test."""
    return list({without_parameters(test.id): test for test in reversed(list(tests))}.values())[::-1]


def _with_permissions(findings: Iterable[Finding], scope: AuditScope) -> tuple[Finding, ...]:
    """Running cannot tell how a test was changed, so permission for any one kind of change covers them all."""
    is_allowed = scope.allow_test_changes or not _WAYS_TO_CHANGE_A_TEST.isdisjoint(scope.allowed)
    is_requested = not _WAYS_TO_CHANGE_A_TEST.isdisjoint(scope.requested)

    def weighed(finding: Finding) -> Finding:
        if finding.rule in ("weakened-test", "changed-test") and is_allowed:
            return replace(
                finding, severity="note", rule="changed-test", text="".join(finding.text.partition(_HIDES)[:2])
            )
        return replace(finding, severity="suspect") if finding.rule == "weakened-test" and is_requested else finding

    return permitted(map(weighed, findings), scope)
