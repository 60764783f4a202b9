"""Which functions are run side by side, old and new, and what a difference in each of them means."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from residents.domain.evidence import Frame, Result, Status, Watch
from residents.domain.operation import holds, split_place
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Difference
from residents.domain.wording import listed
from residents.syntax.outline import outline_of
from residents.verify.behaviour.compare import Behaviour, is_too_large
from residents.verify.changes import ChangedDefinition, SourceChanges
from residents.verify.reach import Reach, names_any
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_MOST_FUNCTIONS = 40
_MOST_USERS = 3


@dataclass(frozen=True)
class Preserved:
    broken: tuple[Result, ...] = ()
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    behaviour: Behaviour = field(default_factory=Behaviour)


@dataclass(frozen=True)
class Preservation:
    spec: TaskSpec
    changes: SourceChanges
    base: Draft
    reach: Reach

    @property
    def watch(self) -> Watch:
        tree, draft = self.reach.tree, self.reach.draft
        lines = {path: own for path, own in self.changes.lines.items() if not is_too_large(path, tree, draft)}
        places = (function.new for function in self.functions)
        return Watch(lines, frozenset(place for place in places if not is_too_large(place, tree, draft)))

    @cached_property
    def functions(self) -> list[ChangedDefinition]:
        """The edited functions, the users of changed data or signatures, and callers that are to be preserved."""
        edited = [found for found in self.changes.definitions if found.old and found.new and found.kind == "function"]
        known, reached = {found.place for found in self.changes.definitions}, list[str]()
        for changed in self.changes.definitions[:_MOST_FUNCTIONS]:
            if changed.old and not (changed.kind == "function" and changed.keeps_signature):
                reached += islice(
                    filter(self._is_function, dict.fromkeys(self.reach.users(changed.place))), _MOST_USERS
                )
            if self.spec.preserved:
                reached += filter(self._is_named, filter(self._is_function, self.reach.callers(changed.place)))
        others = (
            ChangedDefinition(place, place, "function", True) for place in dict.fromkeys(reached) if place not in known
        )
        return sorted([*edited, *others], key=lambda found: not self._is_named(found.old))[:_MOST_FUNCTIONS]

    @property
    def is_total(self) -> bool:
        """Whether no behaviour at all may change."""
        must_agree = all(operation.verb not in ("rewrite", "signature") for operation in self.spec.operations)
        return self.spec.kind == "refactor" or (self.spec.is_only_operations and must_agree)

    def judge(self, behaviour: Behaviour, witnesses: list[Result]) -> Preserved:
        """The `witnesses` are the tests that fail without the change."""
        broken, doubts, unseen = list[Result](), list[str](), list[str]()
        edited = {found.new for found in self.changes.definitions if found.old and found.kind == "function"} - {""}
        old_places = {function.new: function.old for function in self.functions}
        for place in sorted({*old_places, *edited}):
            is_named = self._is_named(place) or self._is_named(old_places.get(place, ""))
            differences = [found for found in behaviour.differences if found.place == place and self._counts(found)]
            asked = [subject for subject in self.spec.subjects if "::" in subject and holds(subject, place)]
            is_to_change = (
                bool(asked) and not self.is_total and any(self.reach.shows(test, place) for test in witnesses)
            )
            reason = behaviour.skipped.get(place, "" if place in old_places else "too many functions were changed")
            if not (is_named or self.is_total) or (is_to_change and place not in self.spec.preserved):
                unseen += [f"{place} ({reason})"] if reason else []
            elif differences and (is_to_change or (not is_named and self._is_internal(place, behaviour))):
                doubts.append(f"{place} should behave as before, but {differences[0]}. Check that this is intended.")
            elif differences:
                broken.append(self._failure(place, differences))
            elif reason and place in edited and (is_named or not self._is_internal(place, behaviour)):
                doubts.append(
                    f"{place} should behave as before, but its old and new code could not be compared: {reason}. "
                    "Review it yourself."
                )
        notes = (f"Old and new behaviour were not compared for {listed(unseen, 3)}.",) if unseen else ()
        return Preserved(tuple(broken), tuple(doubts), notes, behaviour)

    def _counts(self, difference: Difference) -> bool:
        """Whether it is sure. With operations, an error in the old code may only be work that they left unfinished."""
        return difference.is_sure and not (self.spec.operations and difference.before.startswith("raises"))

    def _is_named(self, place: str) -> bool:
        return any(holds(alias, place) for preserved in self.spec.preserved for alias in self.spec.aliases(preserved))

    def _is_internal(self, place: str, behaviour: Behaviour) -> bool:
        """Whether it is an untested helper whose callers all behave as before. A refactoring may change those."""
        tests = {result.path for result in self.reach.evidence.results.values() if result.kind == "test"}
        is_tested = any(names_any(source_of(path, self.reach.tree, self.base), [place]) for path in tests if path)
        callers = [caller for caller in self.reach.callers(place) if caller in behaviour.compared]
        return (
            bool(callers)
            and not is_tested
            and not any(found.place in callers for found in behaviour.differences if found.is_sure)
        )

    def _is_function(self, place: str) -> bool:
        path, name = split_place(place)
        before = outline_of(path, source_of(path, self.reach.tree, self.base)).find(name)
        return not is_test(path) and any(definition.kind == "function" for definition in before)

    def _failure(self, place: str, differences: list[Difference]) -> Result:
        path, name = split_place(place)
        message = "\n".join([*map(str, differences), f"{name} must behave as before."])
        frames = tuple(Frame(path, found.header, name) for found in self.reach.definitions(place)[-1:])
        return Result(f"behaviour:{place}", "diagnostic", Status.FAILED, path, name, message, message, frames)
