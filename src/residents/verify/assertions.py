"""Compares the source of a test before and after an edit: what it still asserts, and what it has lost."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.wording import ERROR_NAME, mentions
from residents.index.index import Index
from residents.syntax.lexer import LITERAL, statement_at, tokens, without_comments
from residents.syntax.outline import Import, outline_of
from residents.verify.sources import code_of

_ASSERTION = re.compile(
    r"(?<!import )\b(?:assert\w*|ASSERT_\w+|EXPECT_\w+|expect|raises|require\.\w+|t\.(?:Error|Fatal|is|deepEqual)\w*)\b"
    r"(?!['\"]| from| ?=)"
)
_REPLACES_CODE = re.compile(r"(?i)\w\.\w+\s*=[^=]|\]\s*=[^=]|setattr|patch|mock|spyOn|\bglobal\b|\.only\b")
_EVADES = re.compile(r"(?i)\b(?:try|catch|except|suppress|raises|return|if|recover)\b|skip|xfail|mock|patch|setattr")


def only_adds(path: str, before: str, after: str, tests: Iterable[Result]) -> bool:
    """Whether the file gains only these tests and some imports, none of which could affect another test."""
    added = [code for test in tests if (code := code_of(test, after)) and not code_of(test, before)]
    rest = after
    for code in added:
        rest = rest.replace(code, "")
    old, new = (
        {name.alias: found.module for found in _imports(path, text) for name in found.names} for text in (before, after)
    )
    is_harmless = old.items() <= new.items() and not any(map(_REPLACES_CODE.search, added))
    return is_harmless and tokens(_without_imports(path, rest)) == tokens(_without_imports(path, before))


def only_gains_arguments(path: str, before: str, after: str) -> bool:
    """Whether the edit only adds arguments to calls, or adds `await` or `async`."""
    old, new = (tokens(without_comments(path, code)) for code in (before, after))
    edits = [edit for edit in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if edit[0] != "equal"]

    def is_argument(start: int, end: int) -> bool:
        is_in_list = "," in (new[start], new[end - 1]) or (new[start - 1], *new[end : end + 1]) == ("(", ")")
        return is_in_list or {*new[start:end]} <= {"await", "async"}

    return bool(edits) and all(action == "insert" and is_argument(start, end) for action, _, _, start, end in edits)


def lost_assertions(path: str, before: str, after: str, elsewhere: str) -> list[str]:
    """The assertions that the edit removed, or whose expected values no longer appear in `elsewhere`."""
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


def is_emptied(path: str, code: str) -> bool:
    """The test's body calls nothing, and asserts nothing but a constant."""
    body = re.split(r":\s*\n|\{", without_comments(path, code), maxsplit=1)[-1]
    return not re.search(r"\w\(|\bassert\b", re.sub(r"\bassert\w*[ (]+(?:True|true|1)\b", "", body))


def is_own_error(failure: Result) -> bool:
    """Whether the test crashed in its own code, rather than failing an assertion or in the code under test."""
    raised = ERROR_NAME.match(failure.message.removeprefix("in setup: "))
    is_error = failure.kind in ("collection", "diagnostic") or bool(raised and "Assert" not in raised[0])
    return is_error and all(is_test(frame.path) for frame in failure.frames)


def is_repair(failure: Result, path: str, before: str, after: str, index: Index) -> bool:
    """Whether this edit to a crashing test keeps its assertions, and neither stubs out nor avoids the code."""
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
