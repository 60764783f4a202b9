"""Which results of the checks concern which places. The failures that a task concerns are its targets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from residents.domain.evidence import Evidence, Result
from residents.domain.operation import Operation, split_place
from residents.domain.spec import TaskSpec
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.syntax.symbols import last_part
from residents.verify.baseline import Baseline
from residents.verify.sources import source_of_test
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def with_targets(
    baseline: Baseline, spec: TaskSpec, tree: Tree, index: Index, named_checks: Sequence[str] = ()
) -> Baseline:
    """A target must pass afterwards. They are chosen before any edit."""
    # A file holds much that a change to it leaves alone, so only a bug in it makes all its failures targets.
    subjects = [place for place in spec.subjects if "::" in place or (spec.kind == "bug" and not spec.is_assumed)]
    places = [alias for place in subjects if place not in spec.preserved for alias in spec.aliases(place)]
    is_any_bug = spec.kind == "bug" and not (subjects or spec.tests or spec.is_assumed)

    def is_target(failure: Result) -> bool:
        # No more can be known of such a command. One that the user did not name may well be failing for other reasons.
        if failure.kind == "exit" and (named_checks or spec.is_assumed or spec.kind == "bug"):
            return True
        is_traced = bool(baseline.traced.results.get(failure.id, failure).reached)
        return (
            spec.kind == "checks"
            or is_any_bug
            or failure.id in spec.tests
            or any(mentions(failure.message, name) for name in map(_awaited_name, spec.operations) if name)
            or any(runs(failure, place, baseline.traced) for place in places)
            or any(uses(failure, place, tree, index, Draft()) for place in places if "::" in place or not is_traced)
        )

    return replace(baseline, targets=tuple(filter(is_target, baseline.failures)))


def runs(result: Result, place: str, traced: Evidence) -> bool:
    """Whether the trace or the traceback of this result includes that file or definition."""
    path, name = split_place(place)
    reached = map(split_place, traced.results.get(result.id, result).reached)
    is_traced = any(file == path and (not name or f"{called}.".startswith(f"{name}.")) for file, called in reached)
    return is_traced or any(
        frame.path == path and (not name or last_part(frame.function) == last_part(name)) for frame in result.frames
    )


def uses(result: Result, place: str, tree: Tree, index: Index, draft: Draft) -> bool:
    """Whether its code or message names that definition, or it lies in that file or imports it."""
    path, name = split_place(place)
    if name:
        is_it = (result.path, result.name) == (path, name)
        return is_it or mentions(f"{result.message}\n{source_of_test(result, tree, draft)}", last_part(name))
    if result.path in draft.changes and not tree.read(result.path):  # the index does not know a new test file
        return result.path == path or mentions(source_of(result.path, tree, draft), PurePosixPath(path).stem)
    return result.path == path or (result.kind != "diagnostic" and path in index.imports(result.path))


def _awaited_name(operation: Operation) -> str:
    """The name that a test's error would mention if the test was written for the code after this operation."""
    if operation.verb == "signature":
        return f"{last_part(split_place(operation.subjects[0])[1])}()"
    is_file = operation.verb != "rename" or "::" not in operation.subjects[0]
    name = PurePosixPath(operation.to).stem if is_file else last_part(operation.to)
    return "" if operation.verb == "rewrite" else name
