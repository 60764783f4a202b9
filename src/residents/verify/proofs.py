"""What proves each requirement, or else what would, for a draft that has broken nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from residents.domain.evidence import Result, Status
from residents.domain.operation import Operation, holds, split_place
from residents.domain.paths import is_document, is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Requirement, Verdict
from residents.domain.wording import counted, first_line, listed
from residents.refactoring.postconditions import describe
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part
from residents.verify.changes import SourceChanges
from residents.verify.compare import Comparison, without_parameters
from residents.verify.new_tests import Witnesses
from residents.verify.operation_tests import is_exercised
from residents.verify.preservation import Preserved
from residents.verify.reach import Reach, names_any
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_place, source_of_test
from residents.workspace.draft import Draft


def unproven(requirements: Requirements) -> tuple[Requirement, ...]:
    """Every requirement, with no proof yet."""
    operations = (Requirement(describe(operation), "a search") for operation in requirements.spec.operations)
    return *operations, *asked_in(requirements.spec), *requirements.stated


def asked_in(spec: TaskSpec) -> list[Requirement]:
    """The task's requirements, one for each text. None if the whole task was assumed to be one requirement."""
    firsts = {requirement.text: requirement for requirement in reversed(spec.requirements)}
    fresh = (Requirement(asked.text, about=asked.about) for asked in reversed(firsts.values()))
    return [] if spec.is_assumed else list(fresh)


def proven_by(requirement: Requirement, witnesses: Sequence[Result], remedy: str) -> Requirement:
    check = listed(dict.fromkeys(without_parameters(witness.id) for witness in witnesses), 3)
    shown = replace(requirement, text=first_line(requirement.text, 300), check=check, is_proven=bool(witnesses))
    return shown if witnesses else replace(shown, remedy=remedy, needs_test=True)


@dataclass(frozen=True)
class Proofs:
    requirements: Requirements
    changes: SourceChanges
    reach: Reach
    seen: Comparison  # against the targets
    overall: Comparison  # as if every old failure were a target
    new: Witnesses
    preserved: Preserved
    static_tools: Sequence[str]  # they have found no new error

    def added_to(self, facts: Verdict) -> Verdict:
        spec = self.requirements.spec
        witnesses = {asked.text: self._witnesses(asked.text) for asked in spec.requirements}
        own = _assign_tests(spec.requirements, witnesses)
        counted_too = [result for result in self.overall.fixed if any(result in found for found in witnesses.values())]
        fixed = dict.fromkeys(result.id for result in (*self.seen.fixed, *counted_too))
        shown = (*fixed, *(f"{test.id} (new)" for test in self.new.tests))
        operations = [self._operation(operation, facts, is_shown=bool(shown)) for operation in spec.operations]
        asked = [self._requirement(asked, own[asked.text], witnesses[asked.text], facts) for asked in asked_in(spec)]
        stated = [self._stated(requirement) for requirement in self.requirements.stated]
        evidence = (*shown, *(done.text for done in operations if done.is_proven), *self._same_behaviour(facts, shown))
        evidence = evidence or tuple(f"{proven.text}: {proven.check}" for proven in asked if proven.is_proven)
        if uncounted := [result.id for result in self.overall.fixed if result.id not in fixed]:
            advice = "They are not counted as proof, since the task is not about them. To count them, name them in it."
            note = f"These failed before and pass now: {listed(uncounted)}. {advice}"
            facts = replace(facts, notes=(*facts.notes, note))
        return replace(facts, evidence=evidence, requirements=(*operations, *asked, *stated))

    def _operation(self, operation: Operation, facts: Verdict, *, is_shown: bool) -> Requirement:
        """A rename or move that the program made alone is proven if no reference dangles. Others need a test."""
        proof = Requirement(describe(operation), ", ".join(["a search", *self.static_tools, "and the tests"]))
        is_open = any(found.rule == "doubtful-place" and found.severity == "suspect" for found in facts.findings)
        if facts.unmet or is_open:
            return replace(proof, remedy="it may be unfinished, so check the places that are listed with this result")
        needs_no_test = (
            bool(self.static_tools and facts.passed) and operation.is_structural and not self.changes.definitions
        )
        if is_shown or needs_no_test or is_exercised(operation, self.requirements.spec.operations, self.reach):
            return replace(proof, is_proven=True)
        return replace(proof, remedy="no passing test runs what it changed; add one that does")

    def _requirement(
        self, asked: Requirement, own: Sequence[Result], shared: Sequence[Result], facts: Verdict
    ) -> Requirement:
        places = self._places(asked.text)
        failed = (test for test in self.seen.new_tests if test.status is Status.FAILED and test.kind == "test")
        if refuting := [test.id for test in failed if any(self.reach.shows(test, place) for place in places)]:
            return replace(asked, remedy=f"a new test of that code fails: {listed(refuting, 2)}")
        if places and self.requirements.installation.manifests.issuperset(places) and facts.passed:
            installed = listed(self.requirements.installation.versions) or "what is declared"
            return replace(asked, check=f"installing {installed}, with which no test breaks", is_proven=True)
        if own:
            return proven_by(asked, own, "")
        if documents := [place for place in places if is_document(split_place(place)[0])]:
            is_edited = all(split_place(place)[0] in self.reach.draft.changes for place in documents)
            remedy = "no check can judge a document, so read it" if is_edited else f"{documents[0]} was not edited"
            return replace(asked, remedy=remedy)
        if places and all(self._went_with_its_tests(place, facts) for place in places):
            return replace(asked, check="its removal, with its tests; nothing that is left uses it", is_proven=True)
        if places and all(is_test(split_place(place)[0]) and "::" in place for place in places):
            return replace(asked, remedy="it is about a test that does not fail on the old code; review that test")
        if all(map(self._is_about_structure, places or [""])):
            remedy = max(self._why_structure_is_unproven(place) for place in places or [""])
            check = "" if remedy else "the tests, which run it, and by old and new code behaving alike"
            return replace(asked, check=check, is_proven=not remedy, remedy=remedy)
        if shared:
            return proven_by(asked, (), "it shares its test with another requirement about that code; add one for each")
        runs = f"runs {listed(split_place(place)[1] or place for place in places)} and " if places else ""
        return proven_by(asked, (), f"it needs a test that {runs}fails without the change")

    def _witnesses(self, text: str) -> list[Result]:
        """The results that failed before, pass now, and run what this requirement is about."""
        spec, about = self.requirements.spec, self._places(text)
        if spec.is_assumed or not about:
            return [*self.seen.fixed, *self.new.tests, *([] if self.overall.failing else self.overall.fixed)]
        if any(failure.path in spec.aliases(place) for place in about for failure in self.overall.failing):
            return []  # it is about a file in which something still fails
        passing = [*self.overall.fixed, *self.new.tests]
        by_place = [[test for test in passing if self._shows(test, place)] for place in about]
        found = list(dict.fromkeys(test for tests in by_place for test in tests)) if all(by_place) else []
        # A target with no trace counts if the task has one requirement, or if it is a whole command.
        is_alone = len({asked.text for asked in spec.requirements}) == 1
        opaque = [target for target in self.seen.fixed if not self.reach.traced.results.get(target.id, target).reached]
        return found or [target for target in opaque if is_alone or target.kind == "exit"]

    def _shows(self, test: Result, place: str) -> bool:
        path = split_place(place)[0]
        if not language_of(path) and not is_test(path):  # nothing tells which test reads such a file
            return path in self.reach.draft.changes and not is_document(path)
        if not any(self.reach.shows(test, alias) for alias in self._actual_places(place)):
            return False
        is_edit = any(found.new == place and found.keeps_signature for found in self.changes.definitions)
        if is_edit and test.id in self.new.of_new_code:
            return False
        # A test that runs two subjects may fail on the old code only because of the other one.
        others = (other for other in self.requirements.spec.subjects if other != place and self._is_affected(other))
        return self._is_affected(place) or not any("::" in other and self.reach.shows(test, other) for other in others)

    def _actual_places(self, place: str) -> list[str]:
        """Where the code of this place really is. The model could only guess the file and name of new code."""
        spec, name = self.requirements.spec, last_part(split_place(place)[1])
        aliases = sorted(spec.aliases(place))
        if any(
            source_of_place(alias, self.reach.tree, state) for alias in aliases for state in (Draft(), self.reach.draft)
        ):
            return aliases
        added = [found.new for found in self.changes.definitions if not found.old]
        namesakes = [new for new in added if last_part(split_place(new)[1]) == name]
        return [*aliases, *(namesakes or unclaimed_definitions(spec, self.changes, self.reach))]

    def _is_affected(self, place: str) -> bool:
        places = self._actual_places(place)
        reached = (
            user for found in self.changes.definitions for user in (found.place, *self.reach.callers(found.place))
        )
        return "::" not in place or any(holds(own, user) for user in reached for own in places)

    def _went_with_its_tests(self, place: str, facts: Verdict) -> bool:
        """Whether the definition was deleted with its tests. The user still has to confirm the loss of those."""
        is_gone = any(found.old == place and not found.new for found in self.changes.definitions)
        return (
            is_gone and bool(self.static_tools) and any(names_any(test.before, [place]) for test in facts.expectations)
        )

    def _is_about_structure(self, place: str) -> bool:
        """Whether a requirement about this place is met by leaving all behaviour as it was. "" is the whole project."""
        spec, changed = self.requirements.spec, self.changes.definitions
        if spec.kind == "refactor":
            return True
        missed = self.reach.evidence.observed.missed.get(split_place(place)[0], ())
        has_unrun_lines = any(
            found.start <= line <= found.end for found in self.reach.definitions(place) for line in missed
        )
        has_new_signature = any(found.old == found.new == place and not found.keeps_signature for found in changed)
        if has_unrun_lines or has_new_signature:
            return False  # it may have gained behaviour that no old call shows
        if place in spec.preserved or (spec.preserved and not place):
            return True
        # A new or moved helper counts if code that is to be preserved uses it.
        is_new = any(holds(place, found.new) and found.old != found.new for found in changed)
        return is_new and any(holds(kept, user) for user in self._users_of_new(place) for kept in spec.preserved)

    def _users_of_new(self, place: str) -> Iterator[str]:
        for found in self.changes.definitions:
            if holds(place, found.new):
                yield from (found.old, *self.reach.callers(found.new))

    def _why_structure_is_unproven(self, place: str) -> str:
        places = self._actual_places(place) if place else []
        inside = [
            found
            for found in self.changes.definitions
            if not place or any(holds(own, side) for own in places for side in (found.old, found.new))
        ]
        if not inside and not (place in self.reach.draft.changes or ("::" in place and self._is_affected(place))):
            return f"no code in {place or 'the project'} was changed; if only comments were to change, read them"
        functions = [found.new for found in inside if found.new and found.kind == "function"]
        if unrun := [function for function in functions if not self.reach.is_run(function)]:
            return f"no test runs {listed(unrun, 3)}; add one that does"
        return "" if self._is_all_same else "it is not known to behave as before; review the diff"

    def _same_behaviour(self, facts: Verdict, shown: Sequence[str]) -> list[str]:
        """Evidence, where the task is to keep behaviour, or there is no task and the change shows no other aim."""
        spec, compared = self.requirements.spec, self.preserved.behaviour.compared
        edited = [found for found in self.changes.definitions if found.new and found.kind == "function"]
        is_aim = spec.kind == "refactor" or (bool(spec.preserved) and not shown)
        if spec.kind == "checks" and self.requirements.is_given and not shown:
            is_plain = all(found.keeps_signature or not found.old for found in edited)
            is_aim = is_plain and not (facts.untested or facts.differences or self.preserved.behaviour.skipped)
        if not (is_aim and compared and self._is_all_same and facts.passed):
            return []
        if not all(self.reach.is_run(found.new) for found in edited):
            return []
        return [
            f"{listed(compared, 3)}: the same results as the old code on {counted(sum(compared.values()), 'input')}"
        ]

    @cached_property
    def _is_all_same(self) -> bool:
        return not (self.preserved.broken or self.preserved.doubts) and bool(self.preserved.behaviour.compared)

    def _stated(self, requirement: Requirement) -> Requirement:
        """A reproducing test that was rewritten proves its requirement only if it still fails on the original."""
        check, tree, reproduction = requirement.check, self.reach.tree, self.requirements.reproduction
        cases = [result for result in self.reach.evidence.results.values() if without_parameters(result.id) == check]
        is_bent = any(
            source_of_test(test, tree, self.reach.draft) != source_of_test(test, tree, reproduction.draft)
            and test.id not in {kept.id for kept in self.new.tests}
            for test in reproduction.failures
            if without_parameters(test.id) == check
        )
        if {case.status for case in cases} == {Status.PASSED} and not is_bent:
            return replace(requirement, is_proven=True)
        remedy = "its test must pass as it was written" if check else "no test can show it, so check it yourself"
        return replace(requirement, remedy=remedy)

    def _places(self, text: str) -> list[str]:
        return [asked.about for asked in self.requirements.spec.requirements if asked.text == text and asked.about]


def unclaimed_definitions(spec: TaskSpec, changes: SourceChanges, reach: Reach) -> list[str]:
    """The new definitions that no requirement names, and that no named new definition uses."""
    added = [found.new for found in changes.definitions if not found.old]
    names = {last_part(split_place(subject)[1]) for subject in spec.subjects}
    claimed = [new for new in added if last_part(split_place(new)[1]) in names]
    return [new for new in added if not any(holds(own, user) for own in claimed for user in (new, *reach.callers(new)))]


def _assign_tests(asked: Sequence[Requirement], witnesses: Mapping[str, list[Result]]) -> dict[str, list[Result]]:
    """The witnesses of each requirement. Requirements about the same code each need a test of their own."""
    places = {requirement.text: requirement.about for requirement in reversed(asked)}
    own: dict[str, str] = {}
    for text in sorted(places, key=lambda text: ("::" not in places[text], len(witnesses[text]))):
        taken = {own[other] for other in own if _overlap(places[text], places[other])}
        free = (
            without_parameters(test.id)
            for test in witnesses[text]
            if test.kind != "test" or without_parameters(test.id) not in taken
        )
        own[text] = next(free, "")
    # Where they are too few, there is no telling which of the requirements they show.
    short = {places[text] for text in places if witnesses[text] and not own[text]}
    return {text: witnesses[text] if own[text] and places[text] not in short else [] for text in places}


def _overlap(place: str, other: str) -> bool:
    """An empty place means the whole project."""
    return place == other or not (place and other) or other.startswith(f"{place}::") or place.startswith(f"{other}::")
