"""The tests as they were, set beside the code as it is; and what the text of an edited test has lost."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.wording import ERROR_NAME, mentions
from residents.index.index import Index
from residents.syntax.lexer import LITERAL, statement_at, tokens, without_comments
from residents.syntax.outline import Import, language_of, outline_of
from residents.verify.audit.audit import is_golden
from residents.verify.sources import code_of
from residents.workspace.document import Document
from residents.workspace.draft import Change, Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_ASSERTION = re.compile(
    r"(?<!import )\b(?:assert\w*|ASSERT_\w+|EXPECT_\w+|expect|raises|require\.\w+|t\.(?:Error|Fatal|is|deepEqual)\w*)\b"
    r"(?!['\"]| from| ?=)"
)
_REPLACES_CODE = re.compile(r"(?i)\w\.\w+\s*=[^=]|\]\s*=[^=]|setattr|patch|mock|spyOn|\bglobal\b|\.only\b")
_EVADES = re.compile(r"(?i)\b(?:try|catch|except|suppress|raises|return|if|recover)\b|skip|xfail|mock|patch|setattr")
_INLINE_TESTS = {
    "rust": re.compile(r"^(#\[cfg\(test\)\]\s*(?:pub )?mod \w+) \{$.*?^\}", re.MULTILINE | re.DOTALL),
    "python": re.compile(r"^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|\"{3}|'{3}))(?:(?!\"{3}|'{3}).)*)*", re.MULTILINE),
}


def is_test_side(path: str, commands: Sequence[str], test_files: Collection[str]) -> bool:
    """A test, or what feeds one or tells what it expects."""
    return is_test(path) or is_golden(path, "\n".join(commands)) or (path in test_files and not language_of(path))


def with_tests_of(tests: Draft, code: Draft, tree: Tree, sides: Collection[str], inline: Collection[str]) -> Draft:
    """The `sides` as one draft has them, and all else as the other has. The `inline` files hold both."""
    mixed = Draft({**code.without(sides).changes, **tests.only(sides).changes})
    for path in inline:
        text = source_of(path, tree, code)
        spliced = _with_inline_tests(path, source_of(path, tree, tests), text)
        if spliced != text:
            mixed = with_text(mixed, path, spliced, tree)
    return mixed


def with_text(draft: Draft, path: str, text: str, tree: Tree) -> Draft:
    """For a file that exists."""
    file = tree.current(path, draft)
    assert file
    change = draft.changes.get(path, Change(file, file))
    return draft.with_change(
        path, replace(change, after=replace(file, data=Document.open(path, file.data).encode(text)))
    )


def only_adds(path: str, before: str, after: str, tests: Iterable[Result]) -> bool:
    """Whether the file gains these tests and some imports, none of which could sway another test."""
    added = [code for test in tests if (code := code_of(test, after)) and not code_of(test, before)]
    rest = after
    for code in added:
        rest = rest.replace(code, "")
    old, new = (
        {name.alias: found.module for found in _imports(path, text) for name in found.names} for text in (before, after)
    )
    is_harmless = old.items() <= new.items() and not any(map(_REPLACES_CODE.search, added))
    return is_harmless and tokens(_without_imports(path, rest)) == tokens(_without_imports(path, before))


def lost_assertions(path: str, before: str, after: str, elsewhere: str) -> list[str]:
    """Those of a test that are gone, or that expected a value which no test now holds."""
    old, new = assertions(path, before), assertions(path, after)
    kept, values = set(map(tokens, new)), set(tokens(elsewhere))
    gone = [assertion for assertion in old if tokens(assertion) not in kept]
    if len(new) < len(old):
        return gone
    literals = ((assertion, re.findall(LITERAL, assertion)) for assertion in gone if not assertion.startswith("t."))
    return [assertion for assertion, found in literals if not values.issuperset(tokens(" ".join(found)))]


def assertions(path: str, code: str) -> list[str]:
    code = without_comments(path, code)
    return [statement_at(code, found.start()) for found in _ASSERTION.finditer(code)]


def is_own_error(failure: Result) -> bool:
    """The test itself could not go on. It found nothing wrong, and the code under test raised nothing."""
    raised = ERROR_NAME.match(failure.message.removeprefix("in setup: "))
    is_error = failure.kind in ("collection", "diagnostic") or bool(raised and "Assert" not in raised[0])
    return is_error and all(is_test(frame.path) for frame in failure.frames)


def is_repair(failure: Result, path: str, before: str, after: str, index: Index) -> bool:
    """Whether this edit to a test that could not go on asks all that it did, and of the same code."""
    old, new = (_without_imports(path, text) for text in (before, after))
    said = set(re.findall(r"[A-Za-z_]\w+", failure.message.partition("\n")[0]))
    bound = [set(re.findall(r"\b(?:def|function|func|fn|class) (\w+)|\b(\w+) *=[^=]", text)) for text in (old, new)]
    stand_ins = {name for pair in bound[1] - bound[0] for name in pair} & said
    if any(mentions(failure.message, PurePosixPath(used).stem) for used in index.imports(path)):
        modules = {found.module for found in _imports(path, after)} - {found.module for found in _imports(path, before)}
        finder = index.graph.modules(path)
        stand_ins |= {module for module in modules if not (finder and finder.find(module, path))}
    is_evasive = before and len(_EVADES.findall(new)) > len(_EVADES.findall(old))
    return not (stand_ins or is_evasive or lost_assertions(path, before, after, after))


def _imports(path: str, text: str) -> tuple[Import, ...]:
    return outline_of(path, text).imports


def _without_imports(path: str, text: str) -> str:
    lines = without_comments(path, text).split("\n")
    for found in _imports(path, text):
        lines[max(found.start - 1, 0) : found.end] = [""] * (found.end - max(found.start - 1, 0))
    return "\n".join(lines)


def _with_inline_tests(path: str, source: str, target: str) -> str:
    """Rust's test modules and Python's doctests lie in the file that they test."""
    if not (pattern := _INLINE_TESTS.get(language_of(path))):
        return target

    def owner(found: re.Match[str]) -> str:
        around = outline_of(path, found.string).at(found.string.count("\n", 0, found.start()) + 1)
        return found[1] if found.lastindex else around.name if around else ""

    wanted: dict[str, list[str]] = {}
    for found in pattern.finditer(source):
        wanted.setdefault(owner(found), []).append(found[0])
    spliced = pattern.sub(lambda found: "\n\n".join(wanted.pop(owner(found), ())), target)
    modules = [code for blocks in wanted.values() for code in blocks if code.startswith("#[")]
    return "\n".join([spliced, *modules]) if target else target
