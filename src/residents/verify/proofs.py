"""What proves each requirement, for a draft that has broken nothing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from residents.domain.addresses import is_file
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.verdict import Finding, Requirement, Verdict
from residents.domain.wording import first_line, listed
from residents.index.index import Index
from residents.refactoring.engine import refactor
from residents.refactoring.errors import OperationError
from residents.refactoring.postconditions import describe
from residents.syntax.outline import language_of, outline_of
from residents.verify.compare import Comparison, without_parameters
from residents.verify.execute import Executor
from residents.verify.mutation import MutationTest
from residents.verify.new_tests import failing_without_change
from residents.verify.operation_tests import is_exercised
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_place, source_of_test
from residents.verify.targets import runs, uses
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def unproven(requirements: Requirements) -> tuple[Requirement, ...]:
    """Each of them, before anything is known to prove it."""
    spec = requirements.spec
    operations = (Requirement(describe(operation), "a search") for operation in spec.operations)
    return *operations, *_asked(requirements), *requirements.stated


def _asked(requirements: Requirements) -> list[Requirement]:
    """One for each text. The reproducer's are more exact than a task that is only taken as a whole."""
    spec = requirements.spec
    firsts = {requirement.text: requirement for requirement in reversed(spec.requirements)}
    return [] if spec.is_assumed else [replace(asked, check="") for asked in reversed(firsts.values())]


@dataclass(frozen=True)
class Proofs:
    draft: Draft
    requirements: Requirements
    evidence: Evidence  # of the checks on the draft
    seen: Comparison  # against the targets
    overall: Comparison  # as if every old failure were a target
    tree: Tree
    index: Index
    executor: Executor

    async def added_to(
        self, facts: Verdict, static_tools: Sequence[str], *, allow_test_changes: bool
    ) -> tuple[Verdict, list[str]]:
        """With the doubts that are left. The `static_tools` have found no new error."""
        spec = self.requirements.spec
        tests = [test for test in self.seen.new_tests if test.status is Status.PASSED]
        if tests and spec.kind == "tests" and all(is_test(path) or not language_of(path) for path in self.draft.paths):
            return await self._by_mutation(facts, tests), []
        tests += filter(self._was_rewritten, self.evidence.results.values() if allow_test_changes else ())
        new = await failing_without_change(tests, self.draft, self._operated, self.executor) if tests else []
        must_run = {*self.requirements.small_model_edits, *filter(self._was_edited, spec.preserved)}
        has_subjects = bool(spec.subjects and not spec.is_assumed and (new or self.overall.fixed))
        is_open = any(found.rule == "doubtful-place" and found.severity == "suspect" for found in facts.findings)
        complete = () if facts.unmet or is_open else spec.operations
        # What the program alone has renamed or moved behaves as before if nothing dangles. A rewrite may not.
        is_exact = bool(complete and static_tools and facts.passed) and self.draft == self._operated
        exact = [step for step in complete if is_exact and step.verb != "rewrite"]
        needs_trace = must_run or has_subjects or len(exact) < len(complete)
        traced = await self.executor.run(self.draft, "trace", trace=True) if needs_trace else Evidence()

        witnesses = {text: self._witnesses(text, new, traced) for text in {asked.text for asked in spec.requirements}}
        own = _shared_out(spec.requirements, witnesses)
        counted = [result for result in self.overall.fixed if any(result in found for found in witnesses.values())]
        fixed = dict.fromkeys(result.id for result in (*self.seen.fixed, *counted))
        shown = (*fixed, *(f"{test.id} (new)" for test in new))
        done = [
            operation
            for operation in complete
            if shown or operation in exact or is_exercised(operation, traced, self.tree, self.draft, complete)
        ]
        means = ", ".join(["a search", *static_tools, "and the tests"])
        proven = (
            *(Requirement(describe(step), means, step in done) for step in spec.operations),
            *(_proven_by(asked, own[asked.text]) for asked in _asked(self.requirements)),
            *(replace(stated, is_proven=self._holds(stated.check, new)) for stated in self.requirements.stated),
        )
        facts = replace(facts, evidence=(*shown, *map(describe, done)), requirements=proven)
        unrun = "No passing test runs" if facts.passed else "The checks report no passing test, so none is known to run"
        doubts = [f"{unrun} what this changed: {step}." for step in spec.operations if step not in done]
        if passed_over := [result.id for result in self.overall.fixed if result.id not in fixed]:
            advice = "They were no targets, so they are no evidence; name them in the task to make them count."
            facts = replace(
                facts, notes=(*facts.notes, f"These failed before and pass now: {listed(passed_over)}. {advice}")
            )
        return facts, [*doubts, *_unreached(must_run, traced), *self._other_doubts()]

    @cached_property
    def _operated(self) -> Draft:
        """The code after the operations alone. A test that passes there shows nothing that a resident did."""
        spec = self.requirements.spec
        if self.requirements.operated is not None:
            return self.requirements.operated
        with suppress(OperationError):
            return refactor(spec.operations, self.tree, self.index, Draft(), spec.kept).draft
        return Draft()

    async def _by_mutation(self, facts: Verdict, tests: Sequence[Result]) -> Verdict:
        """Tests for code as it is pass before and after, so they must catch faults that are put in."""
        paths = [split_place(place)[0] for place in self.requirements.spec.subjects]
        score = await MutationTest(tests, self.draft, self.tree, self.index, self.executor).mutation_score(paths)
        if isinstance(score, Finding):
            return replace(facts, unmet=(*facts.unmet, score))
        untested = {
            asked.text
            for asked in self.requirements.spec.requirements
            if asked.about and not any(uses(test, asked.about, self.tree, self.index, self.draft) for test in tests)
        }
        proven = tuple(
            _proven_by(asked, [] if asked.text in untested else tests) for asked in _asked(self.requirements)
        )
        return replace(facts, evidence=(*facts.evidence, score), requirements=proven)

    def _witnesses(self, text: str, new: Sequence[Result], traced: Evidence) -> list[Result]:
        """The results that failed before, pass now, and run what this requirement is about."""
        spec = self.requirements.spec
        about = [asked.about for asked in spec.requirements if asked.text == text and asked.about]
        if spec.is_assumed or not about:
            return [*self.seen.fixed, *new, *([] if self.overall.failing else self.overall.fixed)]
        if any(failure.path in spec.aliases(place) for place in about for failure in self.overall.failing):
            return []  # it is about a file in which something still fails
        passing = (*self.overall.fixed, *new)
        by_place = [
            [test for test in passing if any(self._shows(test, alias, traced) for alias in spec.aliases(place))]
            for place in about
        ]
        found = list(dict.fromkeys(test for tests in by_place for test in tests)) if all(by_place) else []
        # Where nothing tells what a target runs, it can only be for the task's one requirement.
        is_alone = len({asked.text for asked in spec.requirements}) == 1
        opaque = [target for target in self.seen.fixed if not traced.results.get(target.id, target).reached]
        return found or [target for target in opaque if is_alone or target.kind == "exit"]

    def _shows(self, result: Result, place: str, traced: Evidence) -> bool:
        path, name = split_place(place)
        if result.kind == "collection":
            inside = (test for test in self.evidence.results.values() if test.kind == "test")
            return any(self._shows(test, place, traced) for test in inside if test.path == result.path)
        defined = outline_of(path, source_of(path, self.tree, self.draft)).find(name) if name else []
        is_function = any(definition.kind == "function" for definition in defined) and not is_test(path)
        if is_function and path.endswith(".py") and traced.results.get(result.id, result).reached:
            return runs(result, place, traced)
        is_value = any(definition.kind == "variable" for definition in defined)  # no trace shows who reads it
        return runs(result, path if is_value else place, traced) or uses(
            result, place, self.tree, self.index, self.draft
        )

    def _holds(self, check: str, new: Sequence[Result]) -> bool:
        """A reproducing test that was rewritten proves its requirement only if it still fails on the original."""
        cases = [result for result in self.evidence.results.values() if without_parameters(result.id) == check]
        reproduction = self.requirements.reproduction
        is_bent = any(
            source_of_test(test, self.tree, self.draft) != source_of_test(test, self.tree, reproduction.draft)
            and test.id not in {kept.id for kept in new}
            for test in reproduction.failures
            if without_parameters(test.id) == check
        )
        return {case.status for case in cases} == {Status.PASSED} and not is_bent

    def _other_doubts(self) -> list[str]:
        spec, doubts = self.requirements.spec, list[str]()
        edited = [path for path in self.draft.paths if path in self.requirements.resident_edits]
        if spec.is_only_operations and (code := [path for path in edited if language_of(path) and not is_test(path)]):
            doubts.append(f"The task is only operations, and nothing accounts for the other edits to {listed(code)}.")
        undone = sorted(filter(is_file, self.requirements.assigned - self.requirements.resident_edits))
        if spec.is_only_operations and undone:
            doubts.append(f"The plan had more work for {listed(undone)}, and nothing shows that it is done.")
        return doubts

    def _was_edited(self, place: str) -> bool:
        before, after = (source_of_place(place, self.tree, draft) for draft in (self.requirements.carried, self.draft))
        return before != after and split_place(place)[0] in self.requirements.resident_edits

    def _was_rewritten(self, test: Result) -> bool:
        if test.status is not Status.PASSED or test.path not in self.draft.changes or test in self.seen.new_tests:
            return False
        return source_of_test(test, self.tree, self.draft) != source_of_test(test, self.tree, Draft())


def _shared_out(asked: Sequence[Requirement], witnesses: Mapping[str, list[Result]]) -> dict[str, list[Result]]:
    """A test cannot be told to show two things about the same code, so there each requirement needs its own."""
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
    """No place at all is the whole project."""
    return place == other or not (place and other) or other.startswith(f"{place}::") or place.startswith(f"{other}::")


def _proven_by(requirement: Requirement, witnesses: Sequence[Result]) -> Requirement:
    check = listed(dict.fromkeys(without_parameters(witness.id) for witness in witnesses), 3)
    return replace(requirement, text=first_line(requirement.text, 300), check=check, is_proven=bool(witnesses))


def _unreached(places: set[str], traced: Evidence) -> list[str]:
    passed = [result for result in traced.results.values() if result.status is Status.PASSED and result.reached]
    missed = [place for place in sorted(places) if not any(runs(result, place, traced) for result in passed)]
    return [f"No test runs {listed(missed)}, which this change concerns."] if passed and missed else []
