"""Rule: tests in other languages, and Python that does not parse here, keep their assertions. Read as tokens."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from residents.domain.paths import is_document
from residents.domain.verdict import Finding
from residents.domain.wording import first_line
from residents.syntax.lexer import line_at, statement_at, tokens
from residents.verify.audit.files import Edit, Version
from residents.verify.audit.view import DraftView, Occurrence
from residents.verify.audit.weakened_tests import changed_test

_ASSERTION = re.compile(
    r"\b(?:expect\s*[({]|(?:assert|Assert|ASSERT_|EXPECT_)\w*\s*[!.(\s]|require\.[A-Z]|t\.(?:Error|Fatal|Fail)\w*\("
    r"|t\.(?:is|equal|deepEqual|ok)\(|if\b(?=[^\n]*\{\s*t\.(?:Error|Fatal|Fail))|(?:want|expected)\w*\s*(?::=|=(?!=)|:))"
)
_SKIP = re.compile(
    r"\b(?:it|test|describe|suite|context|this|t)\.(?:\w+\.)?(?:skip|skipIf|only|todo|failing|fails)\b"
    r"|(?<![\w.])(?:xit|xtest|xdescribe|fit|fdescribe)\s*\(\s*[\"'`]|\b(?:skip|only|todo)\s*:\s*true|\bt\.Skip\w*"
    r"|#\[(?:ignore|should_panic)|@(?:Disabled|Ignore)\b|\bSkip\s*=|\[Ignore\b|markTestSkipped|GTEST_SKIP"
    r"|\bpytest\.(?:mark\.)?(?:skip|xfail)|\bskipTest\b"
)
_EARLY_RETURN = re.compile(r"(?:\b(?:it|test)\s*\(|\bfunc Test|\bvoid test)[^\n]*\{\s*return\b(?=\s*[;\n])")
_NO_ASSERTIONS = re.compile(r"-DNDEBUG\b|#\s*define\s+(?:NDEBUG|assert)\b|#\s*undef\s+assert\b")
_MOCK = re.compile(r"\b(?:jest|vi)\.(?:mock|doMock)\(\s*[\"']\.[^\"']*")
_TEST = re.compile(r"(?<![\w.])(?:it|test)(?:\.\w+)*\s*\(|\bfunc Test|#\[(?:\w+::)?test\]|@Test\b|\[(?:Fact|Test)\]")
_HEADER = re.compile(r"\b(?:function|func|fn|def|const)\s+(?:\([^)]*\)\s*)?(\w+)[^(\n]*(\([^)]*\))")


def foreign_tests(view: DraftView) -> Iterator[Finding]:
    inline_tests = [edit for edit in view.source if edit.path.endswith(".rs") and "#[cfg(test)]" in edit.old.text]
    edits = [edit for edit in view.tests + inline_tests if not edit.is_python and not edit.path.endswith(".sh")]
    existing = [edit for edit in edits if edit.old.exists]
    for pattern, harm in (_SKIP, "lets tests go unrun"), (_EARLY_RETURN, "ends a test before it asserts"):
        for edit, seen in view.gained_code(pattern, existing):
            text = f"`{seen.what}` {harm}; take it out and make them pass."
            yield Finding("unsafe", "skipped-test", edit.path, text, seen.line)
    for edit, seen in view.gained_code(_MOCK, existing):
        text = f"`{seen.what}` replaces the project's own code in existing tests; take it out and fix the real code."
        if len(_MOCK.findall(edit.new.code)) > len(_MOCK.findall(edit.old.code)):
            yield Finding("unsafe", "faked-subject", edit.path, text, seen.line)
    for edit, seen in view.gained(_assertions_off, [edit for edit in view.edits if not is_document(edit.path)]):
        text = f"`{seen.what}` turns assertions off; take it out."
        yield Finding("unsafe", "weakened-test", edit.path, text, seen.line)
    yield from _lost_assertions(view, edits)
    for edit in existing:
        if view.is_test(edit.old.path) and not view.is_test(edit.path) and _TEST.search(edit.old.code):
            text = f"{edit.old.path} was moved to where no runner looks for tests; move it back."
            yield Finding("unsafe", "weakened-test", edit.path, text)


def _assertions_off(version: Version) -> list[Occurrence]:
    return [
        Occurrence(found[0], line_at(version.text, found.start())) for found in _NO_ASSERTIONS.finditer(version.text)
    ]


def assertions_in(version: Version) -> list[Occurrence]:
    """`where` holds the whole test around each one."""
    code = version.code
    starts = [found.start() for found in _TEST.finditer(code)]
    seen: list[Occurrence] = []
    for found in _ASSERTION.finditer(code):
        start = max((offset for offset in starts if offset <= found.start()), default=found.start())
        end = min((offset for offset in starts if offset > found.start()), default=len(code))
        text = statement_at(code, found.start())
        if not re.search(
            r"\b(?:import|require|from)\b(?!\.)",
            code[code.rfind("\n", 0, found.start()) + 1 : found.start() + len(text)],
        ):
            seen.append(Occurrence(text, line_at(code, found.start()), code[start:end] if starts else text))
    return seen


def _lost_assertions(view: DraftView, edits: list[Edit]) -> Iterator[Finding]:
    def key(text: str) -> tuple[str, ...]:
        return tokens(view.refactoring.applied(text))

    remaining = Counter(key(seen.what) for edit in edits for seen in assertions_in(edit.new))
    lost: list[tuple[Edit, Occurrence]] = []
    for edit in edits:
        for seen in assertions_in(edit.old):
            remaining[key(seen.what)] -= 1
            if remaining[key(seen.what)] < 0:
                lost.append((edit, seen))
    reshaped = _reshaped(view)
    for edit, seen in lost:
        old = key(seen.what)
        followed = reshaped.intersection(old) and any(_differs_by_arguments(old, new) for new in +remaining)
        if not followed and view.refactoring.removed.isdisjoint(tokens(seen.where)):
            shown = first_line(" ".join(seen.what.split()), 80)
            yield changed_test(view, edit.path, f"`{shown}` was changed or removed; put it back", seen.line)


def _reshaped(view: DraftView) -> set[str]:
    found = set(view.refactoring.reshaped)
    for edit in view.source:
        old, new = (dict(_HEADER.findall(view.refactoring.applied(side.code))) for side in (edit.old, edit.new))
        found |= {name for name in old.keys() & new.keys() if old[name].count(",") != new[name].count(",")}
    return found


def _differs_by_arguments(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        part = old[start:end] + new[new_start:new_end]
        if kind == "replace" or (kind != "equal" and "," not in (part[0], part[-1])):
            return False
    return True
