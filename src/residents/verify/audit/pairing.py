"""Which test or helper of the draft is which of the original."""

from dataclasses import dataclass
from functools import cached_property

from residents.verify.audit.comparison import MemberComparison, MemberDifference
from residents.verify.audit.files import Edit
from residents.verify.audit.suite import TOP_LEVEL, SuiteMember, members_of
from residents.verify.audit.view import DraftView


@dataclass(frozen=True)
class Suite:
    """A changed Python test file."""

    edit: Edit
    old: dict[str, SuiteMember]
    new: dict[str, SuiteMember]
    governs_old_tests: bool  # it was there before, or is a conftest above tests that were


@dataclass(frozen=True)
class Pair:
    suite: Suite
    old: SuiteMember
    new: SuiteMember | None
    differences: tuple[MemberDifference, ...] = ()


class Pairing:
    def __init__(self, view: DraftView) -> None:
        self._view = view
        edits = [edit for edit in view.tests if edit.old.is_python and edit.new.is_python]
        self.suites = [_suite(edit, view) for edit in edits]
        self._fresh = [new for suite in self.suites for name, new in suite.new.items() if name not in suite.old]
        self.pairs = [self._pair(suite, old) for suite in self.suites for old in suite.old.values()]

    @cached_property
    def followed(self) -> dict[str, str]:
        pairs = [(pair.old, pair.new) for pair in self.pairs if pair.old.is_test and pair.new]
        return {old.id: new.id for old, new in pairs if old.id != new.id and new.is_test}

    @cached_property
    def retired(self) -> frozenset[str]:
        return frozenset(pair.old.id for pair in self.pairs if pair.old.is_test and self._may_go(pair))

    def _may_go(self, pair: Pair) -> bool:
        scope = self._view.scope
        allowed = scope.allow_test_changes or "weakened-test" in (*scope.allowed, *scope.requested)
        if pair.new is None:
            return allowed or self.is_obsolete(pair)
        # The values of a case are part of its id, so a table that honestly changes loses ids.
        return not pair.old.cases <= pair.new.cases and (allowed or not pair.differences)

    def is_obsolete(self, pair: Pair) -> bool:
        """It uses what the task has removed, itself or through the helpers of its file."""
        removed = self._view.refactoring.removed
        if not removed:
            return False
        used = pair.old.words
        for helper in [member for member in pair.suite.old.values() if not member.is_test] * 2:
            if helper.node.name in used or (
                helper.node.name.lower().startswith("setup") and _are_kin(helper, pair.old)
            ):
                used |= helper.words
        origins = [origin for name, origin in pair.suite.edit.old.imports.items() if name in used]
        used |= {part for origin in origins for part in origin.split(".")}
        return not removed.isdisjoint(used | self._passed_parameters(pair.old))

    def _passed_parameters(self, test: SuiteMember) -> set[str]:
        shapes = self._view.refactoring.reshaped
        return {name for called, count in test.calls for name in (shapes.get(called, ([], []))[0] or [])[:count]}

    def _pair(self, suite: Suite, old: SuiteMember) -> Pair:
        new = suite.new.get(old.name) or self._heir(old)
        if new is None:
            return Pair(suite, old, None)
        same = old.text == new.text
        return Pair(suite, old, new, () if same else tuple(MemberComparison(old, new, self._view).differences()))

    def _heir(self, old: SuiteMember) -> SuiteMember | None:
        """The new member that has its name elsewhere, or else the one that keeps most of its assertions."""
        namesakes = [new for new in self._fresh if new.node.name == old.node.name and new.name != TOP_LEVEL]
        candidates = namesakes or (self._fresh if old.is_test else [])
        twins = [new for new in candidates if new.body == old.body]
        scores = [(MemberComparison(old, new, self._view).kept, new.is_test, new) for new in twins[:1] or candidates]
        kept, _, heir = max(scores, key=lambda score: score[:2], default=(0, False, None))
        if heir is None or not (namesakes or kept >= 0.5):
            return None
        if old.is_test:
            self._fresh.remove(heir)
        return heir


def _suite(edit: Edit, view: DraftView) -> Suite:
    folder = edit.path.removesuffix("conftest.py")
    governs = edit.old.exists or (folder != edit.path and any(path.startswith(folder) for path in view.paths))
    return Suite(edit, members_of(edit.old, view), members_of(edit.new, view), governs)


def _are_kin(helper: SuiteMember, test: SuiteMember) -> bool:
    return helper.name.rpartition("::")[0] == test.name.rpartition("::")[0]
