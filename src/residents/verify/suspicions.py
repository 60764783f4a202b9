"""Finds edits that neither the task nor a test explains."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from residents.domain.addresses import is_file
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import holds, split_place
from residents.domain.paths import is_test
from residents.domain.verdict import Finding, UntestedLines
from residents.domain.wording import listed, mentions
from residents.syntax.interface import interface_changes
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import ImportedName
from residents.verify.changes import ChangedDefinition, SourceChanges
from residents.verify.compare import Comparison
from residents.verify.preservation import Preserved
from residents.verify.reach import Reach, names_any
from residents.verify.requirements import Requirements
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_UNINTENDED_ERROR = re.compile(
    r"raises ((?:Type|Name|Attribute|ZeroDivision|Index|UnboundLocal|Reference|Recursion)Error)"
)
_REPORTING_RUNNERS = frozenset(("pytest", "unittest", "jest", "vitest", "mocha"))
_DEAD_END = re.compile(r"^\s*(?:raise NotImplementedError|assert (?:False|0)\b|if (?:False|0):|pass$|\.\.\.$)", re.M)


def early_exits(before: Evidence, after: Evidence) -> Iterator[Finding]:
    for old, new in zip(before.runs, after.runs, strict=True):
        if old.complete and not new.complete and new.exit_code == 0:
            yield Finding("unsafe", "early-exit", "", f"`{new.command}` reported success before its tests had ended.")


def silent_runs(evidence: Evidence) -> Iterator[str]:
    """A doubt for each test runner that started, and then left with a status of 0 before any test had passed."""
    for run in evidence.runs:
        is_cut_short = run.exit_code == 0 and not run.complete and _REPORTING_RUNNERS.intersection(run.tools)
        if is_cut_short and not any(result.kind == "test" and result.status is Status.PASSED for result in run.results):
            yield f"`{run.command}` reported success before any test had passed. Find what stops it."


def untested_lines(evidence: Evidence) -> tuple[UntestedLines, ...]:
    missed = sorted(evidence.observed.missed.items())
    return tuple(UntestedLines(path, tuple(sorted(lines))) for path, lines in missed if lines)


def _imports_and_rest(path: str, text: str) -> tuple[set[str], list[str]]:
    """The names that a file's imports bind, and its other lines. An import that binds none counts as the empty name."""
    imports = outline_of(path, text).imports
    names = {name.alias.partition(".")[0] for found in imports for name in found.names or [ImportedName("", "")]}
    taken = {number for found in imports for number in range(found.start, found.end + 1)}
    return names, [line for number, line in enumerate(text.split("\n"), 1) if line.strip() and number not in taken]


@dataclass(frozen=True)
class UnexplainedEdits:
    requirements: Requirements
    base: Draft
    changes: SourceChanges
    reach: Reach
    overall: Comparison  # with the baseline, as if every old failure were a target

    def lost_code(self) -> Iterator[Finding]:
        """Removed or emptied code. Deleting code makes its errors go away without fixing them."""
        spec, draft, fixed_files = self.requirements.spec, self.reach.draft, self._files_with_fixed_errors
        texts = {path: (text_of(path, c.before), text_of(path, c.after)) for path, c in draft.changes.items()}
        everything = "\n".join(new for _, new in texts.values())
        concerned = {*spec.subjects, *(subject for operation in spec.operations for subject in operation.subjects)}
        deleted = {split_place(step.subjects[0])[1] for step in spec.operations if step.verb == "delete"}  # headers too
        gone = {split_place(found.old)[0] for found in self.changes.definitions if not found.new}
        for path, (old, new) in texts.items():
            if path in draft.moves or is_test(path):
                continue
            for change in interface_changes(path, old, new) if path in gone else ():
                name = change.name.rpartition(".")[2]
                places = {f"{path}::{change.name}", f"{path}::{change.name.partition('.')[0]}", "" if new else path}
                is_explained = not places.isdisjoint(concerned) or change.name in deleted or mentions(everything, name)
                is_explained |= name in self.changes.renames
                is_api = "(" in change.before and (path in fixed_files or not name.startswith("_"))
                if change.kind == "removed" and is_api and not is_explained:
                    severity = "note" if spec.kind == "refactor" or path in concerned - fixed_files else "suspect"
                    text = f"{change.name} was removed, and no requirement is about that."
                    yield Finding("suspect" if spec.is_assumed else severity, "lost-code", path, text)
            if path in fixed_files and len(_DEAD_END.findall(new)) > len(_DEAD_END.findall(old)):
                text = "Errors here may be gone only because code was emptied or made unreachable. Review the edit."
                yield Finding("suspect", "lost-code", path, text)

    def doubts(self, preserved: Preserved, witnesses: Sequence[Result]) -> Iterator[str]:
        """The `witnesses` are the tests that fail without the edits to old code."""
        changed = [found for found in self.changes.definitions if found.new and found.kind != "class"]
        requirements, draft = self.requirements, self.reach.draft
        paths = {
            *requirements.resident_edits,
            *requirements.carried.paths,
            *(draft.paths if requirements.is_given else ()),
        }
        changed = [found for found in changed if split_place(found.new)[0] in paths - self._files_with_fixed_errors]
        has_tests = any(result.kind == "test" for result in self.reach.evidence.results.values())
        if unrun := [found.new for found in changed if has_tests and self._is_untested(found)]:
            yield f"No test runs {listed(unrun)}, which this change edits. Add a test that does."
        if has_tests:
            yield from self._unexplained([found.new for found in changed if found.old], preserved, witnesses)
        yield from self._crashes(preserved)
        yield from self._untested_small_model_edits()
        yield from self._likely_but_untested(witnesses)
        yield from self._unrun_lines(paths - self._files_with_fixed_errors if has_tests else ())
        if self.requirements.spec.is_only_operations:
            yield from self._edits_beside_operations()

    def _unexplained(self, edited: Sequence[str], preserved: Preserved, witnesses: Sequence[Result]) -> Iterator[str]:
        """Old functions that behave differently, or may, although nothing asked for that."""
        behaviour = preserved.behaviour
        found = {seen.place: f"behaves differently: {seen}" for seen in reversed(behaviour.differences) if seen.is_sure}
        if self.requirements.spec.kind != "refactor":
            reasons = ((place, behaviour.skipped[place]) for place in edited if place in behaviour.skipped)
            found = {place: f"was edited, and could not be compared: {reason}" for place, reason in reasons} | found
        for place, what in found.items():
            if not self._is_concerned(place) and not any(self.reach.shows(test, place) for test in witnesses):
                yield f"No requirement or new test is about {place}, which {what}. Review it, or add a test of it."

    def _untested_small_model_edits(self) -> Iterator[str]:
        """Nobody reviews a small model's change, so tests must run each line of it, and each user of it."""
        guesses = sorted(self.requirements.small_model_edits)
        lines = (f"{found.path}:{found.lines[0]}" for found in untested_lines(self.reach.evidence))
        users = (user for guess in guesses for user in self.reach.users(guess) if not is_test(split_place(user)[0]))
        functions = (user for user in users if any(found.kind == "function" for found in self.reach.definitions(user)))
        if guesses and (unrun := [*lines, *(user for user in functions if not self.reach.is_run(user))]):
            yield f"No test runs {listed(dict.fromkeys(unrun))}, which the model's edit affects. Add one that does."

    def _likely_but_untested(self, witnesses: Sequence[Result]) -> Iterator[str]:
        """A small model reads the whole task as one requirement, so a test of one part must not prove it all."""
        spec = self.requirements.spec
        if unshown := [place for place in spec.likely if not any(self.reach.shows(test, place) for test in witnesses)]:
            yield f"The task may also be about {listed(unshown)}. Add a test of that which fails without the change."

    def _crashes(self, preserved: Preserved) -> Iterator[str]:
        """A function now raises an error such as `TypeError`, and nothing in the change mentions that error."""
        draft = self.reach.draft
        for seen in (seen for seen in preserved.behaviour.differences if seen.is_sure):
            if (error := _UNINTENDED_ERROR.match(seen.after)) and not seen.before.startswith("raises"):
                texts = ((text_of(path, c.before), text_of(path, c.after)) for path, c in draft.changes.items())
                if not any(new.count(error[1]) > old.count(error[1]) for old, new in texts):
                    yield f"{seen.place} may now crash: {seen}. Fix that, or add a test that expects it."
                    return

    def _unrun_lines(self, paths: Collection[str]) -> Iterator[str]:
        """Changed lines that no test runs: all of them if there is no task, else those outside any definition."""
        requirements = self.requirements
        has_no_task = requirements.is_given and requirements.spec.kind == "checks"
        for untested in (found for found in untested_lines(self.reach.evidence) if found.path in paths):
            text = source_of(untested.path, self.reach.tree, self.reach.draft)
            outline = outline_of(untested.path, text)
            imports = {line for found in outline.imports for line in range(found.start, found.end + 1)}
            lines = [line for line in untested.lines if line not in imports and (has_no_task or not outline.at(line))]
            if lines and (has_no_task or untested.path not in (split_place(s)[0] for s in requirements.spec.subjects)):
                yield f"No test runs {untested.path}:{listed(map(str, lines))}, which was edited. Add one that does."

    def ignored_inputs(self) -> Iterator[Finding]:
        """A function that stops looking at its arguments gives one answer to all."""
        for changed in self.changes.definitions:
            if not changed.keeps_signature or changed.kind != "function":
                continue
            used = (self._uses_parameters(changed.old, self.base), self._uses_parameters(changed.new, self.reach.draft))
            if used == (True, False) and self.overall.fixed:
                path, name = split_place(changed.new)
                yield Finding("suspect", "special-casing", path, f"{name} no longer uses any of its arguments.")

    def _uses_parameters(self, place: str, state: Draft) -> bool:
        path, name = split_place(place)
        text = source_of(path, self.reach.tree, state)
        for function in outline_of(path, text).find(name):
            names = re.findall(r"[(,]\W*(\w+)", function.signature)
            body = "\n".join(text.split("\n")[function.header - 1 : function.end])
            if not names or any(len(re.findall(rf"\b{word}\b", body)) > 1 for word in (*names, "this")):
                return True
        return False

    def _is_untested(self, changed: ChangedDefinition) -> bool:
        place = changed.new
        is_guess = any(holds(edited, place) for edited in self.requirements.small_model_edits)
        is_excused = (
            self._is_needed(place) or self._keeps_body(changed) or (changed.kind == "variable" and not changed.old)
        )
        is_excused |= any(names_any(fixed.message, [place]) for fixed in self.overall.fixed if fixed.kind != "test")
        is_listing = place.endswith("__") and changed.kind == "variable"  # such as `__version__`
        return (is_guess or not (is_excused or is_listing)) and not self.reach.is_run(place)

    def _keeps_body(self, changed: ChangedDefinition) -> bool:
        """Whether only its annotations or its name changed."""
        lines = self.changes.lines.get(split_place(changed.new)[0], ())
        functions = [found for found in self.reach.definitions(changed.new) if found.header < found.body <= found.end]
        is_edited = any(found.body <= line <= found.end + 1 for found in functions for line in lines)
        return changed.keeps_signature and bool(functions) and not is_edited

    def _is_needed(self, place: str) -> bool:
        """A requirement is about it, or about what uses it."""
        spec = self.requirements.spec
        subjects = [spec.final_place(subject) for subject in spec.subjects if "::" in subject and not spec.is_assumed]
        users = (place, *self.reach.callers(place)) if subjects else ()
        return any(holds(subject, user) for subject in subjects for user in users)

    def _is_concerned(self, place: str) -> bool:
        spec = self.requirements.spec
        users = (self.reach.callers(spec.final_place(subject)) for subject in spec.subjects if "::" in subject)
        is_upgrade = not self.requirements.installation.manifests.isdisjoint(spec.subjects)  # it may concern any code
        return bool(spec.operations) or is_upgrade or self._is_needed(place) or any(place in found for found in users)

    def _edits_beside_operations(self) -> Iterator[str]:
        requirements = self.requirements
        edited = [path for path in self.reach.draft.paths if path in requirements.resident_edits]
        edited = [path for path in edited if not self._only_imports_for_a_rewrite(path)]
        if requirements.is_given:
            subjects = [subject for operation in requirements.spec.operations for subject in operation.subjects]
            others = (found for found in self.changes.definitions if not any(holds(s, found.old) for s in subjects))
            edited = sorted({split_place(found.place)[0] for found in others})
        if code := [path for path in edited if language_of(path) and not is_test(path)]:
            yield f"The task asks only for a refactoring, but there are other edits to {listed(code)}. Review them."
        if undone := sorted(path for path in requirements.assigned - requirements.resident_edits if is_file(path)):
            yield f"The plan had more work for {listed(undone)}, and nothing shows that it is done. Check it."

    def _only_imports_for_a_rewrite(self, path: str) -> bool:
        """A rewrite cannot add the imports that its replacement needs, so a resident must."""
        operated, operations = self.requirements.operated, self.requirements.spec.operations
        if not operated or path not in operated.changes:
            return False
        old_names, old_code = _imports_and_rest(path, text_of(path, operated.changes[path].after))
        new_names, new_code = _imports_and_rest(path, text_of(path, self.reach.draft.changes[path].after))
        replacements = " ".join(operation.to for operation in operations if operation.verb == "rewrite")
        added = new_names - old_names
        return old_code == new_code and bool(added) and added <= set(re.findall(r"\w+", replacements))

    @property
    def _files_with_fixed_errors(self) -> set[str]:
        return {result.path for result in self.overall.fixed if result.kind == "diagnostic"}
