"""Evidence beyond the targets: new tests, and renames and removals that are complete."""

from collections.abc import Collection
from dataclasses import replace

from residents.domain.errands import asks_for_tests
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.requests import is_only_renaming_or_removal
from residents.domain.task import Task
from residents.domain.verdict import Finding, Requirement, Verdict
from residents.domain.wording import listed
from residents.index.index import Index
from residents.syntax.outline import language_of
from residents.verify.compare import Comparison
from residents.verify.execute import Executor
from residents.verify.new_tests import with_teeth
from residents.verify.retirements import retirements_of
from residents.verify.seeding import Seeding
from residents.verify.sources import source_of_test
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


class Proofs:
    def __init__(self, task: Task, tree: Tree, index: Index, executor: Executor) -> None:
        self.retirements = retirements_of(task.wording, tree, index)
        self._task, self._tree, self._index, self._executor = task, tree, index, executor

    async def added_to(
        self, facts: Verdict, draft: Draft, evidence: Evidence, seen: Comparison, unsure: Collection[tuple[str, str]]
    ) -> tuple[Verdict, list[str]]:
        """With the doubts that are left. `unsure` holds functions, by path and name, that a passing test must reach."""
        tests = [test for test in seen.new_tests if test.status is Status.PASSED]
        if tests and asks_for_tests(self._task.text) and all(is_test(p) or not language_of(p) for p in draft.paths):
            worth = await Seeding(tests, draft, self._tree, self._index, self._executor).worth(self._task.wording)
            if isinstance(worth, Finding):
                return replace(facts, unmet=(*facts.unmet, worth)), []
            return replace(facts, evidence=(*facts.evidence, worth)), []
        if self._task.allow_test_changes:
            tests += [test for test in evidence.results.values() if self._was_rewritten(test, draft, seen)]
        proofs = [f"{test.id} (new)" for test in await with_teeth(tests, draft, self._executor)]
        facts = replace(facts, evidence=(*facts.evidence, *proofs))
        is_retired = bool(self.retirements and not facts.unmet)
        if not self._executor.commands or not (is_retired or unsure):
            return facts, []
        traced = await self._executor.run(draft, "trace", trace=True)
        facts, doubts = self._with_retirements(facts, traced, draft) if is_retired else (facts, list[str]())
        return facts, [*doubts, *_unreached(unsure, traced)]

    def _with_retirements(self, facts: Verdict, traced: Evidence, draft: Draft) -> tuple[Verdict, list[str]]:
        met = [one for one in self.retirements if one.is_exercised(traced, self._tree, draft)]
        doubts = [f"No passing test reaches {one.new or one.home}." for one in self.retirements if one not in met]
        if not is_only_renaming_or_removal(self._task.text):
            doubts.append("Nothing proves the part of the task that is not a rename or a removal.")
        proven = (Requirement(str(one), "a search, and the tests", is_proven=True) for one in met)
        shown = replace(facts, evidence=(*facts.evidence, *map(str, met)), requirements=(*facts.requirements, *proven))
        return shown, [] if facts.evidence else doubts

    def _was_rewritten(self, test: Result, draft: Draft, seen: Comparison) -> bool:
        if test.status is not Status.PASSED or test.path not in draft.changes or test in seen.new_tests:
            return False
        return source_of_test(test, self._tree, draft) != source_of_test(test, self._tree, Draft())


def _unreached(unsure: Collection[tuple[str, str]], traced: Evidence) -> list[str]:
    """An edit under `strict` is wrong too often to be taken on trust where no test runs it."""
    reached = {place for one in traced.results.values() if one.status is Status.PASSED for place in one.reached}
    missed = [f"{name} in {path}" for path, name in sorted(unsure) if f"{path}::{name}" not in reached]
    return [f"No test runs {listed(missed)}, which this change concerns."] if reached and missed else []
