"""Merges JavaScript tests by title, since `test(...)`, `it(...)` and `describe(...)` are calls, not definitions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import dedent

from tree_sitter import Node

from residents.domain.paths import is_test
from residents.families.editing.placing import after_line, at_depth
from residents.syntax.languages.grammar import Grammar, text_of
from residents.syntax.lexer import tokens
from residents.syntax.outline import language_of

_TYPESCRIPT, _TSX = Grammar("typescript", "language_typescript"), Grammar("typescript", "language_tsx")
_CALL = re.compile(r"(?<![\w.])(?:test|it|describe|suite)(?:\.\w+)*\s*[(`]")
_STATEMENTS = ("expression_statement", "for_statement", "for_in_statement")


@dataclass(frozen=True)
class SuiteCall:
    """A test, a group of tests, or a loop that declares tests. Lines count from 1."""

    title: str  # all of its code, where it has none
    start: int
    end: int
    source: str
    inner: tuple["SuiteCall", ...] = ()
    setup: frozenset[tuple[str, ...]] = frozenset()  # the other statements of a group


def suite_calls(path: str, text: str) -> tuple[SuiteCall, ...]:
    """The tests and groups at the top level of a test file."""
    if not is_test(path) or language_of(path) not in ("javascript", "typescript"):
        return ()
    return tuple(_calls_in((_TYPESCRIPT if path.endswith("ts") else _TSX).parse(text), text.split("\n")))


def titles_of(calls: Sequence[SuiteCall]) -> set[str]:
    return {title for call in calls for title in titles_of(call.inner) or [call.title]}


def without_calls(text: str, calls: Sequence[SuiteCall]) -> str:
    """Blanks their lines, so that line numbers stay the same."""
    taken = {number for call in calls for number in range(call.start, call.end + 1)}
    return "\n".join("" if number in taken else line for number, line in enumerate(text.split("\n"), 1))


def with_call(path: str, text: str, new: SuiteCall, *, may_nest: bool) -> str:
    """A test replaces the one of its title. A new one goes last, in the file's group if all tests are in one."""
    calls = suite_calls(path, text)
    if not new.inner and all(call.title != new.title for call in calls):
        groups = [call for call in calls if any(test.title == new.title for test in call.inner)]
        groups = groups or [call for call in calls if call.inner and may_nest and len(calls) == 1]
        if len(groups) == 1:
            return _placed(path, text, new, [groups[0].title])
    return _placed(path, text, new, [])


def _placed(path: str, text: str, new: SuiteCall, groups: list[str]) -> str:
    siblings, lines = suite_calls(path, text), text.split("\n")
    for title in groups:
        siblings = next(call.inner for call in siblings if call.title == title)
    if old := next((call for call in siblings if call.title == new.title), None):
        if titles_of(old.inner) <= titles_of(new.inner):
            return "\n".join([*lines[: old.start - 1], at_depth(new.source, lines[old.start - 1]), *lines[old.end :]])
        if new.inner and new.setup <= old.setup:  # else it needs a group of its own, under the same title
            for test in new.inner:
                text = _placed(path, text, test, [*groups, old.title])
            return text
    if groups:
        return after_line(text, siblings[-1].end, ["", at_depth(new.source, lines[siblings[-1].start - 1])])
    return f"{text.rstrip()}\n\n{dedent(new.source)}\n"


def _calls_in(block: Node, lines: list[str]) -> Iterator[SuiteCall]:
    for statement in filter(_declares_tests, block.named_children):
        start, end = statement.start_point[0] + 1, statement.end_point[0] + 1
        source, call = "\n".join(lines[start - 1 : end]), statement.named_children[0]
        arguments = call.child_by_field_name("arguments") if _CALL.match(text_of(statement)) else None
        given = arguments.named_children if arguments else []
        has_title = bool(given) and given[0].type in ("string", "template_string")
        title = text_of(given[0])[1:-1] if has_title else " ".join(tokens(source))
        body = given[-1].child_by_field_name("body") if given else None
        inner = tuple(_calls_in(body, lines)) if body and body.type == "statement_block" else ()
        if not body or not inner or inner[0].start == start or inner[-1].end == end:
            yield SuiteCall(title, start, end, source)
            continue
        others = (other for other in body.named_children if not _declares_tests(other) and other.type != "comment")
        yield SuiteCall(title, start, end, source, inner, frozenset(tokens(text_of(other)) for other in others))


def _declares_tests(statement: Node) -> bool:
    return statement.type in _STATEMENTS and _CALL.search(text_of(statement)) is not None
