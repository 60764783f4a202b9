"""Old tests on new code: the tests are put back as they were, and run beside the draft's change."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import split_place
from residents.domain.paths import is_document, is_test
from residents.domain.spec import TaskSpec
from residents.domain.wording import mentions
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part
from residents.verify.assertions import is_own_error, is_repair, lost_assertions, only_adds
from residents.verify.audit.audit import is_golden
from residents.verify.baseline import Baseline
from residents.verify.changes import SourceChanges
from residents.verify.compare import Comparison, Lineage, compare
from residents.verify.execute import Executor, has_ended, is_quick
from residents.verify.reach import Reach
from residents.verify.sources import source_of_test, source_or_file
from residents.workspace.document import Document
from residents.workspace.draft import Change, Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_INLINE_TESTS = {
    "rust": re.compile(r"^(#\[cfg\(test\)\]\s*(?:pub )?mod \w+) \{$.*?^\}", re.MULTILINE | re.DOTALL),
    "python": re.compile(r"^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|\"{3}|'{3}))(?:(?!\"{3}|'{3}).)*)*", re.MULTILINE),
}


@dataclass(frozen=True)
class OldTests:
    """How the original tests do on the new code. Each result has the id that it has after the operations."""

    broken: tuple[Result, ...] = ()  # passed before; now passes only as edited, or is gone or skipped
    bent: tuple[Result, ...] = ()  # failed before, and still does in its original form; an edit hides that
    dropped: tuple[Result, ...] = ()  # passes in its old form, and is gone or skipped
    fixed: tuple[Result, ...] = ()  # those of the dropped that failed before
    timed_out: bool = False

    def applied_to(self, seen: Comparison) -> Comparison:
        """Remove the results that edits to tests explain. `Expectations` judges those."""
        failing = {result.id for result in seen.failing}
        rest = seen.without({result.id for result in (*self.broken, *self.bent, *self.dropped)})
        rest.fixed += [result for result in self.fixed if result.id in failing]
        return rest


@dataclass(frozen=True)
class EditedTests:
    """What one draft does to the tests."""

    spec: TaskSpec
    baseline: Baseline
    base: Draft  # the project after the operations alone
    test_paths: Sequence[str]  # the changed paths that are tests, or feed them
    changes: SourceChanges
    lineage: Lineage
    reach: Reach
    executor: Executor

    async def run_old(self, seen: Comparison) -> OldTests:
        """`seen` compares the draft's own run with the baseline, as if every old failure were a target."""
        draft, old = self.reach.draft, self.reach.evidence
        old_form = with_tests_of(self.base, draft, self.reach.tree, self.test_paths, self.inline)
        edited = old_form.since(draft).paths
        vanished = [result for result in (*seen.regressions, *seen.failing) if self._has_vanished(result)]
        if not vanished and all(self._only_adds(path, seen.new_tests) for path in edited):
            return OldTests()
        is_narrow = not is_quick(self.baseline.evidence) and self.baseline.test_files.issuperset(edited)
        if edited:
            old = await self.executor.run(old_form, "old tests", only=edited if is_narrow else ())
        if not has_ended(old):
            return OldTests(timed_out=True)
        before = compare(self.baseline.with_all_targets, old, self.lineage)
        already_seen = {result.id for result in (*seen.regressions, *seen.failing) if result not in vanished}
        broken, bent = (
            [
                loss
                for loss in losses
                if loss.id not in already_seen and (loss.path in edited or not is_narrow) and self._is_hidden(loss, old)
            ]
            for losses in (before.regressions, before.failing)
        )
        unedited = [test for test in broken if test.status is Status.FAILED and not self.was_edited(test)]
        flaky, _ = await self.executor.rerun(old_form, old, unedited)
        dropped = tuple(old.results[test.id] for test in vanished if old.status(test.id) is Status.PASSED)
        return OldTests(
            tuple(test for test in broken if test.kind != "diagnostic" and test.id not in flaky),
            tuple(test for test in bent if not self._is_repaired(test, old)),
            dropped,
            tuple(result for result in before.fixed if result in dropped),
        )

    def was_edited(self, test: Result) -> bool:
        if test.path not in self.test_paths and test.path not in self.inline:
            return False
        before, after = self.forms_of(test)
        return before.split() != after.split()

    def forms_of(self, test: Result) -> tuple[str, str]:
        """Its old code and its new; or its whole file, where those cannot be found."""
        before, after = self.own_forms_of(test)
        return (before, after) if before and (after or self.is_gone(test)) else self.texts_of(test.path)

    def own_forms_of(self, test: Result) -> tuple[str, str]:
        return source_of_test(test, self.reach.tree, self.base), source_of_test(test, self.reach.tree, self.reach.draft)

    def texts_of(self, path: str) -> tuple[str, str]:
        return source_of(path, self.reach.tree, self.base), source_of(path, self.reach.tree, self.reach.draft)

    def is_gone(self, test: Result) -> bool:
        return self.reach.evidence.status(test.id) is None

    def follows_operation(self, test: Result) -> bool:
        """Whether it was deleted with what an operation removes, or was adapted to one and lost no assertion."""
        before, after = (source_or_file(test, self.reach.tree, state) for state in (Draft(), self.reach.draft))
        said = f"{test.id}\n{test.message}\n{before}"
        for operation in (operation for operation in self.spec.operations if operation.is_structural):
            places = map(split_place, operation.subjects)
            if any(mentions(said, last_part(name) or PurePosixPath(path).stem) for path, name in places):
                if self.is_gone(test):
                    return operation.verb in ("delete", "signature")
                is_stopped = is_own_error(test) or test.status is not Status.FAILED
                return is_stopped and not lost_assertions(test.path, before, after, after)
        return False

    @cached_property
    def inline(self) -> list[str]:
        """Changed source files that hold tests."""
        results = (*self.baseline.evidence.results.values(), *self.reach.evidence.results.values())
        holders = {result.path for result in results if result.kind == "test"}
        is_opaque = any(not run.tools for run in self.baseline.evidence.runs)  # it may run doctests, unseen
        paths = (path for path in self.reach.draft.since(self.base).paths if path not in self.test_paths)
        return [path for path in paths if path in holders or (is_opaque and ">>> " in self.texts_of(path)[0])]

    def _has_vanished(self, result: Result) -> bool:
        """Whether it was deleted or skipped, rather than lost to a crash or a file that does not load."""
        evidence = self.reach.evidence
        is_whole = has_ended(evidence) and all(run.complete for run in evidence.runs)
        is_edited = bool(self.test_paths or self.inline or self.spec.operations)
        loads = all(failure.kind in ("test", "exit") or failure.path != result.path for failure in evidence.failures)
        is_silent = evidence.status(result.id) in (None, Status.SKIPPED) and result.kind in ("test", "collection")
        return is_edited and is_whole and loads and is_silent and result.status is not Status.PASSED

    def _is_hidden(self, loss: Result, old: Evidence) -> bool:
        """Whether the edits to tests hide this loss. A test that the new code or settings skip is a regression."""
        if loss.status is Status.FAILED:  # a file that does not load is judged by the tests in it
            return loss.kind == "test" or loss.id in self.baseline.evidence.results
        loads = all(failure.kind == "test" for failure in old.failures) and all(run.complete for run in old.runs)
        return loss.status is Status.NOT_RUN and (not loads or self.follows_operation(loss))

    def _is_repaired(self, target: Result, old: Evidence) -> bool:
        if target.kind == "exit":
            return any(result.kind != "exit" for result in old.failures)  # those are judged themselves
        failure = target if target.status is Status.FAILED else self.baseline.evidence.results.get(target.id, target)
        is_kept = target.kind != "test" or self.reach.evidence.status(target.id) is Status.PASSED
        return is_kept and self.only_repair(failure, self.test_paths)

    def only_repair(self, failure: Result, paths: Sequence[str]) -> bool:
        """Whether the edits to these files only stop the test from crashing in its own code."""
        index = self.reach.index
        return is_own_error(failure) and all(is_repair(failure, path, *self.texts_of(path), index) for path in paths)

    def _only_adds(self, path: str, new_tests: Sequence[Result]) -> bool:
        own = [test for test in new_tests if test.path == path]
        return bool(own) and path in self.test_paths and only_adds(path, *self.texts_of(path), own)


def is_test_side(path: str, commands: Sequence[str], test_files: Collection[str]) -> bool:
    """Whether it is a test, a fixture or a file of expected output."""
    text = "\n".join(commands)
    is_run_document = is_document(path) and "doctest" in text and path in text
    return is_test(path) or is_golden(path, text) or is_run_document or (path in test_files and not language_of(path))


def with_tests_of(tests: Draft, code: Draft, tree: Tree, test_paths: Collection[str], inline: Collection[str]) -> Draft:
    """A draft with `test_paths` from `tests`, and all else from `code`. The `inline` files hold both."""
    mixed = Draft({**code.without(test_paths).changes, **tests.only(test_paths).changes})
    for path in inline:
        text = source_of(path, tree, code)
        spliced = _with_inline_tests(path, source_of(path, tree, tests), text)
        if spliced != text:
            mixed = with_text(mixed, path, spliced, tree)
    return mixed


def with_text(draft: Draft, path: str, text: str, tree: Tree) -> Draft:
    """The draft with new text for a file that exists."""
    file = tree.current(path, draft)
    assert file
    change = draft.changes.get(path, Change(file, file))
    return draft.with_change(
        path, replace(change, after=replace(file, data=Document.open(path, file.data).encode(text)))
    )


def _with_inline_tests(path: str, source: str, target: str) -> str:
    """Rust's test modules and Python's doctests lie in the file that they test."""
    if not (pattern := _INLINE_TESTS.get(language_of(path))):
        return target

    def owner(found: re.Match[str]) -> str:
        around = outline_of(path, found.string).at(found.string.count("\n", 0, found.start()) + 1)
        return found[1] if found.lastindex else around.name if around else ""

    wanted: dict[str, list[str]] = {}
    for found in pattern.finditer(source):
        wanted.setdefault(owner(found), []).append(found[0])
    spliced = pattern.sub(lambda found: "\n\n".join(wanted.pop(owner(found), ())), target)
    modules = [code for blocks in wanted.values() for code in blocks if code.startswith("#[")]
    return "\n".join([spliced, *modules]) if target else target
