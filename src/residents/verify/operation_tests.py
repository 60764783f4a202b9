"""What the project's tests have to do with an operation: whether they run it, and what they are called after it."""

from collections.abc import Iterator, Sequence
from posixpath import basename

from residents.domain.evidence import Evidence, Status
from residents.domain.operation import Operation, parameter_in, place_after, split_place
from residents.domain.wording import mentions
from residents.refactoring import rewrite
from residents.refactoring.prose import stem_of
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part
from residents.verify.reach import Reach
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of


def is_exercised(operation: Operation, among: Sequence[Operation], reach: Reach) -> bool:
    """Whether a test that passed runs what the operation changed: by its lines where those were seen, else by name."""
    tree, draft, observed = reach.tree, reach.draft, reach.evidence.observed
    results = reach.evidence.results.values()
    tests = {result.path for result in results if result.kind == "test" and result.status is Status.PASSED}

    def is_run(path: str, name: str) -> bool:
        if name:
            return reach.is_run(f"{path}::{name}")
        return any(mentions(source_of(test, tree, draft), stem_of(path)) for test in tests if test)

    if operation.verb == "delete" or not tests:
        return bool(tests)
    if not operation.is_structural:
        paths = [path for path in draft.paths if language_of(path) and path not in tests]
        if operation.verb == "rewrite":
            paths = [p for p in paths if rewrite.found_in(p, source_of(p, tree, Draft()), operation.subjects[0])]
        return all(not observed.missed.get(path) and (path in observed.ran or is_run(path, "")) for path in paths)
    places = (split_place(place_after(subject, among[among.index(operation) :])) for subject in operation.subjects)
    return all(is_run(draft.moves.get(path, path), name) for path, name in places if path)


def renamed_tests(operation: Operation, before: Evidence, after: Evidence) -> dict[str, str]:
    """The new id of each test that the operation gave another: it moved, or it is called after what was renamed."""

    def plain(name: str) -> str:
        return name.lower().replace("_", "")

    fresh = {plain(test): test for test in after.results.keys() - before.results.keys()}
    found: dict[str, str] = {}
    for test in sorted(before.results.keys() - after.results.keys()):
        guesses = (guess for subject in operation.subjects for guess in _ids_after(operation, subject, plain(test)))
        if new := next((fresh.pop(guess) for guess in map(plain, guesses) if guess in fresh), None):
            found[test] = new
    return found


def _ids_after(operation: Operation, subject: str, test: str) -> Iterator[str]:
    (path, name), new = split_place(subject.lower().replace("_", "")), operation.to.lower().replace("_", "")
    file, divider, rest = test.partition("::")
    if operation.verb not in ("rename", "move", "merge"):
        return
    if operation.verb == "rename" and name:
        old = parameter_in(subject).lower().replace("_", "") or last_part(name)
        yield from (file + divider + rest.replace(old, new), test.replace(old, new))
        return
    if f"{file}/".startswith(f"{path}/"):
        yield (new + basename(path) if new.endswith("/") else new) + test.removeprefix(path)
    if not name:
        yield from (
            file + divider + rest.replace(stem_of(path), stem_of(new)),
            test.replace(stem_of(path), stem_of(new)),
        )
