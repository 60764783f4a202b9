"""What the project's tests have to do with an operation: whether they run it, and what they are called after it."""

from collections.abc import Iterator, Sequence
from posixpath import basename

from residents.domain.evidence import Evidence, Status
from residents.domain.operation import Operation, parameter_in, place_after, split_place
from residents.domain.wording import mentions
from residents.refactoring import rewrite
from residents.refactoring.prose import stem_of
from residents.refactoring.python.names import is_python
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def is_exercised(
    operation: Operation, traced: Evidence, tree: Tree, draft: Draft, among: Sequence[Operation] = ()
) -> bool:
    """Whether a test that passed ran what the operation changed. `traced` is a run on the draft, with `reached`."""
    passed = [result for result in traced.results.values() if result.kind == "test" and result.status is Status.PASSED]
    if operation.verb == "delete" or not passed:
        return bool(passed)
    reached = {split_place(place) for result in passed for place in result.reached}
    tests = {result.path for result in passed if result.path}

    def is_named(word: str, paths: set[str]) -> bool:
        return any(mentions(source_of(path, tree, draft), word) for path in paths)

    def is_run(path: str, name: str) -> bool:
        if not is_python(path) and not any(is_python(file) for file in draft.changes if file.startswith(f"{path}/")):
            return is_named(last_part(name) or stem_of(path), tests)  # only Python is traced
        ran = [function for file, function in reached if f"{file}/".startswith(f"{path}/")]
        found = outline_of(path, source_of(path, tree, draft)).find(name)
        if name and any(definition.kind == "function" for definition in found):
            return any(last_part(name) in function.split(".") for function in ran)
        return bool(ran and not name) or is_named(last_part(name) or stem_of(path), {file for file, _ in reached})

    if operation.verb == "rewrite":
        return all(
            _ran_the_change(path, reached, tree, draft) if is_python(path) else is_run(path, "")
            for path in _rewritten(operation, tree, draft)
        )
    series = among[among.index(operation) :] if operation in among else [operation]
    places = (split_place(place_after(subject, series)) for subject in operation.subjects)
    return all(is_run(draft.moves.get(path, path), name) for path, name in places if path)


def _rewritten(operation: Operation, tree: Tree, draft: Draft) -> list[str]:
    paths = (path for path in draft.paths if language_of(path))
    return [path for path in paths if rewrite.found_in(path, source_of(path, tree, Draft()), operation.subjects[0])]


def _ran_the_change(path: str, reached: set[tuple[str, str]], tree: Tree, draft: Draft) -> bool:
    """Every function of the file that differs."""
    before, after = source_of(path, tree, Draft()), source_of(path, tree, draft)
    known, outline = set(before.split("\n")), outline_of(path, after)
    changed = (outline.at(number) for number, line in enumerate(after.split("\n"), 1) if line not in known)
    functions = {found.name for found in changed if found and found.kind == "function"}
    ran = {function for file, function in reached if file == path}
    return bool(ran) and all(any(f"{name}.".startswith(f"{function}.") for name in ran) for function in functions)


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
