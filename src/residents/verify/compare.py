"""Compares a draft's results with the baseline's, one by one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from residents.domain.evidence import CheckRun, Evidence, Result, Status
from residents.verify.baseline import Baseline


@dataclass(frozen=True)
class Lineage:
    """Maps the baseline's test ids to the draft's, where tests were renamed, moved or added. Ids have no parameters."""

    followed: Mapping[str, str] = field(default_factory=dict[str, str])
    moves: Mapping[str, str] = field(default_factory=dict[str, str])
    written: Collection[str] = ()  # tests, and files of tests, that the draft added
    edits_tests: bool = False  # so a new case of an old test may be its doing

    def successor(self, result: Result) -> str:
        for known in (result.id, without_parameters(result.id)):
            if known in self.followed:
                return self.followed[known] + result.id.removeprefix(known)
        return result.id.replace(result.path, self.moves.get(result.path, result.path), 1)

    def paired_in_order(self, before: Evidence, after: Evidence) -> "Lineage":
        """Pair vanished ids with new ones, in order. Only for a draft that cannot have added or dropped a test."""
        tests = [result for result in before.results.values() if result.kind == "test"]
        successors = set(map(self.successor, tests))
        gone = [test for test in tests if self.successor(test) not in after.results]
        fresh = [test for test in after.results.values() if test.kind == "test" and test.id not in successors]
        if len(gone) != len(fresh):
            return self
        pairs = {old.id: new.id for old, new in zip(gone, fresh, strict=True)}
        return replace(self, followed={**self.followed, **pairs})


@dataclass
class Comparison:
    fixed: list[Result] = field(default_factory=list[Result])
    failing: list[Result] = field(default_factory=list[Result])
    regressions: list[Result] = field(default_factory=list[Result])
    new_tests: list[Result] = field(default_factory=list[Result])
    old_failures: list[Result] = field(default_factory=list[Result])
    skipped: list[Result] = field(default_factory=list[Result])  # in a target file that did not load before
    unknown: list[Result] = field(default_factory=list[Result])  # fail now; the baseline never reached them

    def without(self, ids: Collection[str]) -> "Comparison":
        return Comparison(*([result for result in results if result.id not in ids] for results in vars(self).values()))


def without_parameters(result_id: str) -> str:
    path, colons, name = result_id.partition("::")
    return path + colons + name.partition("[")[0]


def compare(baseline: Baseline, evidence: Evidence, lineage: Lineage) -> Comparison:
    comparison = Comparison()
    for before, after in zip(baseline.evidence.runs, evidence.runs, strict=True):
        _OneCheck(before, after, {target.id for target in baseline.targets}, lineage, comparison).compare()
    for results in vars(comparison).values():
        results[:] = {result.id: result for result in results}.values()
    comparison.regressions.sort(key=lambda result: result.status is not Status.FAILED)
    return comparison.without(baseline.flaky)


def _holds(path: str, result: Result) -> bool:
    """Whether that test depends on loading this file. A conftest or a package holds up its whole folder."""
    return result.kind == "test" and result.path.startswith(
        path.removesuffix("conftest.py").removesuffix("__init__.py")
    )


def _unrun_files(run: CheckRun) -> set[str]:
    return {result.path for result in run.results if result.kind == "collection" and result.status is Status.NOT_RUN}


@dataclass
class _OneCheck:
    before: CheckRun
    after: CheckRun
    targets: set[str]
    lineage: Lineage
    into: Comparison

    def compare(self) -> None:
        *old_results, old_exit = self.before.results
        *new_results, new_exit = self.after.results
        unmatched = {result.id: result for result in new_results}
        for old in old_results:
            self._compare_pair(old, unmatched.pop(self.lineage.successor(old), None) or self._absent(old))
        for new in unmatched.values():
            self._place_newcomer(new)
        self._compare_exits(old_exit, new_exit, new_results)

    def _compare_pair(self, old: Result, new: Result) -> None:
        if new.status is Status.SKIPPED:
            new = replace(new, message="is now skipped")
        if old.id in self.targets:
            (self.into.fixed if new.status is Status.PASSED else self.into.failing).append(new)
        elif old.status is Status.PASSED and new.status is not Status.PASSED:
            self.into.regressions.append(new)
        elif new.status is Status.FAILED:
            (self.into.old_failures if old.status is Status.FAILED else self._for_unknown).append(new)

    def _absent(self, old: Result) -> Result:
        """The result of something no longer listed: a diagnostic is fixed if its tool finished; a test did not run."""
        ended = self.after.exit_code is not None and self.after.complete
        path = self.lineage.moves.get(old.path, old.path)
        if old.kind == "diagnostic":
            fixed = ended and set(self.before.tools) <= set(self.after.tools) and self._unbuilt_tests_ran(path)
        else:
            inside = [result.status for result in self.after.results if _holds(path, result)]
            fixed = old.kind == "collection" and Status.PASSED in inside and Status.NOT_RUN not in inside
        if fixed:
            return replace(old, status=Status.PASSED)
        return Result(old.id, old.kind, Status.NOT_RUN, old.path, old.name, "did not run")

    def _unbuilt_tests_ran(self, path: str) -> bool:
        """A build that stopped hid tests. It is not fixed by leaving them out of the build."""
        unbuilt = _unrun_files(self.before)
        ran = {result.path for result in self.after.results if result.kind == "test"}
        return unbuilt.isdisjoint(_unrun_files(self.after)) and (path not in unbuilt or path in ran)

    def _place_newcomer(self, new: Result) -> None:
        files = [
            result
            for result in self.before.results
            if result.kind == "collection" and result.status is not Status.NOT_RUN
        ]
        unloaded = [file.id for file in files if _holds(file.path, new)]
        is_new_case = self.lineage.edits_tests and new.kind == "test" and new.status is Status.PASSED and not unloaded
        if without_parameters(new.id) in self.lineage.written or is_new_case:
            self.into.new_tests.append(new)
        elif new.status is Status.SKIPPED and not self.targets.isdisjoint(unloaded):
            self.into.skipped.append(new)
        elif new.status is not Status.FAILED:
            return
        elif unloaded:
            (self.into.unknown if self.targets.isdisjoint(unloaded) else self.into.failing).append(new)
        elif new.kind == "test" or self.before.exit_code is None or not self.before.tools:
            (self.into.regressions if self.before.exit_code == 0 else self._for_unknown).append(new)
        else:
            self.into.regressions.append(new)

    def _compare_exits(self, old: Result, new: Result, results: list[Result]) -> None:
        failed = {result.id for result in results if result.status is Status.FAILED}
        if old.status is Status.PASSED:
            failed -= {result.id for result in self.before.results if result.status is Status.FAILED}
        if new.status is Status.PASSED:
            if old.id in self.targets:
                self.into.fixed.append(new)
        elif failed and new.status is Status.FAILED:
            return  # the failures themselves have been judged
        elif old.status is Status.PASSED:
            self.into.regressions.append(new)
        else:
            self._for_unknown.append(new)

    @property
    def _for_unknown(self) -> list[Result]:
        """Where a failure goes if the baseline never reached it: it is `failing` only in a check that has a target."""
        is_targeted = any(result.id in self.targets for result in self.before.results)
        return self.into.failing if is_targeted else self.into.unknown
