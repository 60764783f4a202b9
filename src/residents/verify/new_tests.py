"""Tests that a model wrote: evidence if they fail without the change, and never a veto."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.wording import mentions
from residents.syntax.outline import outline_of
from residents.verify.compare import without_parameters
from residents.verify.execute import Executor
from residents.workspace.document import Document, text_of
from residents.workspace.draft import Change, Draft

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_MISSING_NAME = re.compile(
    r"\b(?:Import|ModuleNotFound|Attribute|Name|Reference)Error\b"
    r"|is not a (?:function|constructor)|export named|undefined"
)


def written_tests(draft: Draft, evidence: Evidence) -> set[str]:
    """The ids of the tests that the draft adds, and of the test files that it creates."""
    originals = {path: _original_text(path, draft) for path, change in draft.changes.items() if change.after}

    def is_new(result: Result) -> bool:
        before = originals[result.path]
        if result.kind == "collection" or not before:
            return not before
        if result.path.endswith(".py"):
            names = [definition.name for definition in outline_of(result.path, before).definitions]
            now = outline_of(result.path, text_of(result.path, draft.changes[result.path].after)).definitions
            return result.name not in names and any(definition.name == result.name for definition in now)
        return bool(result.name) and not mentions(before, _title(result))

    tests = [
        result
        for result in evidence.results.values()
        if result.kind in ("test", "collection") and result.path in originals
    ]
    return {without_parameters(test.id) for test in tests if is_new(test)}


def _title(test: Result) -> str:
    return re.split(r"::| > |(?<=\w)\.(?=\w+$)", test.name)[-1]


async def failing_without_change(
    tests: Sequence[Result], draft: Draft, base: Draft, executor: Executor
) -> list[Result]:
    """Those that fail on the code of `base`, and fail again when the draft's new bodies do nothing."""
    unchanged = Draft({**base.changes, **draft.only(filter(is_test, draft.paths)).changes})
    original = await executor.run(unchanged, "new tests", only={test.path for test in tests})
    tests = [test for test in tests if original.status(test.id) in (Status.FAILED, None)]
    hollow = _hollowed(draft, base)
    if not tests or hollow == draft:
        failures = {failure.id for failure in original.failures if not _MISSING_NAME.search(failure.message)}
        return [test for test in tests if test.id in failures]
    stubbed = await executor.run(hollow, "new tests", only={test.id for test in tests})
    return [test for test in tests if stubbed.status(test.id) is Status.FAILED]


def without_tests(draft: Draft, tests: Sequence[Result]) -> Draft:
    for path in {test.path for test in tests}:
        change = draft.changes[path]
        if change.after is None:
            continue
        document = Document.open(path, change.after.data)
        text = _without_definitions(path, document.text, {test.name for test in tests if test.path == path})
        is_left_empty = not change.before and path.endswith(".py") and not re.search(r"\bdef test", text)
        # A test that is no definition, or a file that does not load, cannot be cut out alone.
        if is_left_empty or text == document.text:
            draft = draft.without([path])
        else:
            draft = draft.with_change(path, replace(change, after=replace(change.after, data=document.encode(text))))
    return draft


def _without_definitions(path: str, text: str, names: set[str]) -> str:
    definitions = outline_of(path, text).definitions
    for owner in (definition for definition in definitions if definition.kind == "class"):
        members = {definition.name for definition in definitions if definition.name.startswith(f"{owner.name}.")}
        names = names - members | {owner.name} if members and members <= names else names
    lines = text.split("\n")
    for definition in sorted(
        (definition for definition in definitions if definition.name in names), key=lambda definition: -definition.start
    ):
        start = definition.start - 1
        while start and not lines[start - 1].strip():
            start -= 1
        del lines[start : definition.end]
    return "\n".join(lines)


def _original_text(path: str, draft: Draft) -> str:
    origin = draft.changes.get(draft.changes[path].moved_from or path)
    return text_of(path, origin.before if origin else None)


def _hollowed(draft: Draft, base: Draft) -> Draft:
    for path, change in draft.changes.items():
        is_source = change.after and path.endswith(".py") and not is_test(path)
        before = text_of(path, base.changes[path].after) if path in base.changes else _original_text(path, draft)
        if change.after and is_source and (text := _stubbed(before, text_of(path, change.after))):
            draft = draft.with_change(path, Change(change.before, replace(change.after, data=text.encode())))
    return draft


def _stubbed(before: str, after: str) -> str:
    """`after`, where each function that is new or has new parameters returns None. Empty if there is none."""
    try:
        known = {(name, ast.dump(function.args)) for name, function in _functions(ast.parse(before))}
        module = ast.parse(after)
    except (SyntaxError, ValueError):
        return ""
    fresh = [function for name, function in _functions(module) if (name, ast.dump(function.args)) not in known]
    for function in fresh:
        function.body = [ast.Pass()]
    return ast.unparse(module) if fresh else ""


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, _Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield prefix + child.name, child
        elif isinstance(child, ast.stmt):
            yield from _functions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)
