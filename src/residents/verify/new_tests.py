"""Tests that came with a change. They are evidence if they fail without it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import split_place
from residents.domain.wording import mentions
from residents.syntax.languages.grammar import last_line_of, line_of
from residents.syntax.languages.known import language_for
from residents.syntax.outline import Definition, language_of, lines_of, outline_of
from residents.syntax.symbols import last_part
from residents.verify.assertions import assertions
from residents.verify.changes import SourceChanges
from residents.verify.compare import without_parameters
from residents.verify.execute import Executor
from residents.verify.old_tests import with_text
from residents.verify.reach import names_any
from residents.verify.sources import code_of, source_of_place, source_or_file
from residents.workspace.document import Document, text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MISSING_NAME = re.compile(
    r"\b(?:Import|ModuleNotFound|Attribute|Name|Reference)Error\b|unexpected keyword argument|positional argument"
    r"|is not a (?:function|constructor)|export named"
)
# What makes a function do nothing. In a compiled language the body stays, so that its imports are still used.
_EMPTY_BODIES = {"python": "pass", "javascript": "{}", "typescript": "{ return undefined as never }"}
_EARLY_ENDS = {
    "go": "defer func() { recover() }(); panic(0);",
    "rust": "if true { unimplemented!() }",
    "java": "if (true) throw new RuntimeException();",
    "c": "__builtin_trap();",
    "cpp": "__builtin_trap();",
}


def written_tests(draft: Draft, evidence: Evidence, before: Evidence) -> set[str]:
    """The ids of the tests that the draft adds, and of the test files that it creates."""
    originals = {path: _original_text(path, draft) for path, change in draft.changes.items() if change.after}
    known = {without_parameters(test) for test in before.results}

    def is_new(result: Result) -> bool:
        old = originals[result.path]
        if result.kind == "collection" or not old:
            return not old
        if code_of(result, text_of(result.path, draft.changes[result.path].after)):
            return not code_of(result, old)
        return bool(result.name) and not mentions(old, last_part(result.name)) and not result.path.endswith(".py")

    tests = [result for result in evidence.results.values() if result.kind in ("test", "collection")]
    tests = [test for test in tests if without_parameters(test.id) not in known]
    written = [test for test in tests if test.path in originals and is_new(test)]
    # A test that is added to a class is also run for each class that inherits from it.
    methods = {last_part(test.name) for test in written}
    return {without_parameters(test.id) for test in tests if test in written or last_part(test.name) in methods}


@dataclass(frozen=True)
class Witnesses:
    """New or edited tests that pass with the change, and fail without it."""

    tests: Sequence[Result] = ()
    of_new_code: frozenset[str] = frozenset()  # these need only what is new, and none of the edits to old functions

    @property
    def of_edits(self) -> list[Result]:
        return [test for test in self.tests if test.id not in self.of_new_code]

    def without(self, ids: Collection[str]) -> "Witnesses":
        return replace(self, tests=[test for test in self.tests if test.id not in ids])


@dataclass(frozen=True)
class OldCode:
    """The draft's tests, run without its change."""

    with_new_tests: Draft
    base: Draft
    draft: Draft
    changes: SourceChanges
    tree: Tree
    executor: Executor

    async def failing(self, tests: Sequence[Result]) -> Witnesses:
        """The tests that fail on the old code.

        Failing to import a new name is not enough, since a test that asserts nothing would do that too. Such a test is
        run again with the edited functions reverted, and then with the new ones emptied, and must fail in one of them.
        """
        if not tests:
            return Witnesses()
        only = {test.path for test in tests if test.kind == "test"}
        old = await self.executor.run(self.with_new_tests, "new tests", only=only)
        failures = (result for result in old.results.values() if result.status is Status.FAILED)
        of_edits = {failure.id for failure in failures if not _MISSING_NAME.search(failure.message)}
        unsure = {test.id for test in tests if old.status(test.id) is not Status.PASSED} - of_edits
        of_edits |= {test.id for test in tests if test.id in unsure and self._is_about_data(test)}
        restored = await self._run(self._without(edits=True), unsure - of_edits)
        of_edits |= {test for test in unsure if restored.status(test) is Status.FAILED}
        emptied = await self._run(self._without(edits=False), unsure - of_edits)
        of_new = {test for test in unsure - of_edits if emptied.status(test) is Status.FAILED}
        if restored.runs:  # where the old bodies do not build among the new code, there is no telling
            of_edits |= {test for test in of_new if restored.status(test) is not Status.PASSED}
        return Witnesses([test for test in tests if test.id in of_edits | of_new], frozenset(of_new - of_edits))

    async def _run(self, state: Draft, tests: set[str]) -> Evidence:
        return await self.executor.run(state, "new tests", only=tests) if tests and state != self.draft else Evidence()

    def _is_about_data(self, test: Result) -> bool:
        """A new constant or field has no body that could be emptied."""
        code, changed = source_or_file(test, self.tree, self.draft), self.changes.definitions
        data, functions = (
            [found.new for found in changed if (found.kind == "function") is side] for side in (False, True)
        )
        return names_any(code, data) and not names_any(code, functions) and bool(assertions(test.path, code))

    def _without(self, *, edits: bool) -> Draft:
        """The draft without its edits to old functions, or else without its new ones. What cannot revert is emptied."""
        draft = self.draft
        for changed in (found for found in self.changes.definitions if found.kind == "function" and found.new):
            path, name = split_place(changed.new)
            text = source_of(path, self.tree, draft)
            for function in outline_of(path, text).find(name)[-1:]:
                if not changed.keeps_signature and edits == bool(changed.old):
                    text = _emptied(path, text, function)
                elif edits and changed.keeps_signature and changed.old == changed.new:
                    new, old = lines_of(text, function), source_of_place(changed.old, self.tree, self.base)
                    unused = re.sub(rf"\b{last_part(name)}\b", "_", new, count=1) if language_of(path) == "go" else ""
                    text = text.replace(new, f"{old}\n{unused}", 1)
            draft = with_text(draft, path, text, self.tree)
        return draft


def _emptied(path: str, text: str, function: Definition) -> str:
    language, data = language_for(path), text.encode(errors="replace")
    waiting = [language.grammar_for(text).parse(text)] if language else []
    for node in waiting:
        if line_of(node) >= function.start and (body := node.child_by_field_name("body")):
            start, end, name = body.start_byte, body.end_byte, language_of(path)
            if name in _EMPTY_BODIES:
                return (data[:start] + _EMPTY_BODIES[name].encode() + data[end:]).decode()
            return (data[: start + 1] + _EARLY_ENDS.get(name, "").encode() + data[start + 1 :]).decode()
        waiting += (n for n in node.children if line_of(n) <= function.end and last_line_of(n) >= function.header)
    return text


def without_tests(draft: Draft, tests: Sequence[Result]) -> Draft:
    for path in {test.path for test in tests}:
        change = draft.changes[path]
        if change.after is None:
            continue
        document = Document.open(path, change.after.data)
        text = _without_definitions(path, document.text, {test.name for test in tests if test.path == path})
        for code in filter(None, (code_of(test, text) for test in tests if test.path == path)):
            text = re.sub(rf"\s*{re.escape(code)};?", "", text, count=1)
        is_left_empty = not change.before and path.endswith(".py") and not re.search(r"\bdef test", text)
        # A test whose code cannot be found, or a file that does not load, cannot be cut out alone.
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
