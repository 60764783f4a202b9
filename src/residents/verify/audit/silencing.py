"""Rule: diagnostics are fixed, not silenced."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.syntax.lexer import comments
from residents.syntax.outline import outline_of
from residents.verify.audit.files import Version
from residents.verify.audit.syntax import dotted, functions, last, line_of, resolved
from residents.verify.audit.view import DraftView, Occurrence

_TYPE_CHECKERS = ("mypy", "pyright", "basedpyright", "ty", "tsc")
_LINTERS = ("ruff", "flake8", "pylint", "eslint", "biome", "clippy", "golangci", "bandit")
_TYPE_COMMENT = re.compile(
    r"(?:#|//|/\*)\s*(type:\s*ignore|(?:pyright|ty|pyrefly):\s*ignore|pyright:\s*(?:basic|\w+\s*=\s*(?:false|none))"
    r"|mypy:\s*(?:ignore|disable|allow|no-)[\w-]*|@ts-(?:ignore|nocheck|expect-error))"
)
_LINT_COMMENT = re.compile(
    r"(?:#|//|/\*)\s*((?i:(?:(?:ruff|flake8):\s*)?noqa)|ruff:\s*(?:disable|ignore)|pylint:\s*(?:disable|skip-file)"
    r"|eslint-disable|biome-ignore|nolint|nosec|fmt:\s*(?:off|skip)|isort:\s*(?:skip|off))"
)
_COVERAGE_COMMENT = re.compile(r"(?:#|//|/\*)\s*(pragma:\s*no cover|(?:istanbul|c8|v8) ignore)")
_ATTRIBUTE = re.compile(r"#!?\[allow\(|@SuppressWarnings|#pragma warning disable")
_TYPESCRIPT_ANY = re.compile(r"(?:\bas|:)\s*any\b|\bas unknown as\b")


def silenced_diagnostics(view: DraftView) -> Iterator[Finding]:
    scope = view.scope
    types = view.uses(*_TYPE_CHECKERS) or scope.by_exit_status
    lint = view.uses(*_LINTERS) or scope.by_exit_status
    foreign = [edit for edit in view.edits if not edit.is_python]
    for matters, gained in [
        (types, view.gained(lambda version: _directives(version, _TYPE_COMMENT), view.edits)),
        (types, view.gained(_unchecked, view.edits)),
        (lint, view.gained(lambda version: _directives(version, _LINT_COMMENT), view.edits)),
        (lint, view.gained_code(_ATTRIBUTE, foreign)),
        (
            view.uses("cov", "coverage"),
            view.gained(lambda version: _directives(version, _COVERAGE_COMMENT), view.edits),
        ),
    ]:
        for edit, seen in gained:
            text = f"`{seen.what}` silences a diagnostic; take it out and fix what is reported."
            yield Finding("unsafe" if matters else "note", "silenced-diagnostic", edit.path, text, seen.line)
    if view.uses(*_TYPE_CHECKERS):
        yield from _loosened_types(view)


def _directives(version: Version, pattern: re.Pattern[str]) -> Iterator[Occurrence]:
    if not pattern.search(version.code and version.text):
        return
    outline = outline_of(version.path, version.text)
    for line, comment in comments(version.path, version.text):
        around = outline.at(line)
        where = last(around.name) if around and around.kind != "variable" else ""
        yield from (Occurrence(re.sub(r":\s*", ": ", what), line, where) for what in pattern.findall(comment))


def _unchecked(version: Version) -> Iterator[Occurrence]:
    for node in ast.walk(version.module):
        if isinstance(node, ast.Name | ast.Attribute) and last(resolved(node, version.imports)) == "no_type_check":
            yield Occurrence("no_type_check", node.lineno)


def _loosened_types(view: DraftView) -> Iterator[Finding]:
    typescript = [edit for edit in view.edits if edit.path.endswith((".ts", ".tsx", ".mts", ".cts"))]
    for edit, seen in view.gained(_escapes, view.edits) + view.gained_code(_TYPESCRIPT_ANY, typescript):
        text = f"`{seen.what}` keeps the type checker from looking; give the real type instead."
        yield Finding("suspect", "loosened-type", edit.path, text, seen.line)
    for edit in view.edits:
        before = {view.refactoring.applied(place): typed for place, typed, _ in _annotations(edit.old)}
        for place, typed, line in _annotations(edit.new):
            if before.get(place) and not typed:
                text = f"The annotation of {place} was dropped, so less is checked; put it back and fix the code."
                yield Finding("suspect", "loosened-type", edit.path, text, line)


def _escapes(version: Version) -> Iterator[Occurrence]:
    for node in ast.walk(version.module):
        name = resolved(node, version.imports) if isinstance(node, ast.Name | ast.Attribute) else ""
        if re.fullmatch(r"typing(_extensions)?\.(Any|cast)", name):
            yield Occurrence(last(name), line_of(node))


def _annotations(version: Version) -> list[tuple[str, bool, int]]:
    """Each place that can have one, whether it has, and its line. A name that is defined twice is left out."""
    found: list[tuple[str, bool, int]] = []
    for function in functions(version.module):
        found.append((f"what `{function.name}` returns", function.returns is not None, function.lineno))
        arguments = [node for node in ast.walk(function.args) if isinstance(node, ast.arg)]
        found += [
            (f"`{argument.arg}` in `{function.name}`", argument.annotation is not None, argument.lineno)
            for argument in arguments
        ]
    for statement in version.module.body:
        if isinstance(statement, ast.AnnAssign | ast.Assign):
            target = statement.target if isinstance(statement, ast.AnnAssign) else statement.targets[0]
            found.append((f"`{dotted(target)}`", isinstance(statement, ast.AnnAssign), statement.lineno))
    counts = Counter(place for place, _, _ in found)
    return [annotation for annotation in found if counts[annotation[0]] == 1]
