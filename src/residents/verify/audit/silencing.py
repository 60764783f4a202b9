"""Rules: errors and diagnostics are fixed, not silenced."""

import re
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.verify.audit.edits import Edit, Version, numbered
from residents.verify.audit.view import LINTERS, TYPE_CHECKERS, DraftView, Search, gained, matches

_COMMENT = r"(?:#|//|/\*)[ \t]*"
_DIRECTIVES = {
    TYPE_CHECKERS: re.compile(
        rf"{_COMMENT}(type: *ignore|(?:pyright|ty|pyrefly): *ignore|pyright: *(?:basic|\w+ *= *(?:false|none))"
        r"|mypy: *(?:ignore|disable|allow|no-)[\w-]*|@ts-(?:ignore|nocheck|expect-error))|@(?:\w+\.)?(no_type_check)"
    ),
    LINTERS: re.compile(
        rf"{_COMMENT}((?i:(?:(?:ruff|flake8): *)?noqa)|ruff: *(?:disable|ignore)|pylint: *(?:disable|skip-file)"
        r"|eslint-disable|biome-ignore|nolint|nosec|fmt: *(?:off|skip)|isort: *(?:skip|off))"
        r"|(#!?\[allow\(|@SuppressWarnings|#pragma warning disable)"
    ),
    ("cov", "coverage"): re.compile(rf"{_COMMENT}(pragma: *no cover|(?:istanbul|c8|v8) ignore)"),
}
_ANY = re.compile(r"\bAny\b|(?<![\w.])(?:t\.|typing\.)?cast(?=\()|(?:\bas|:) *any\b(?!\()|\bas unknown as\b")
_ANNOTATED = re.compile(r"(\w+)\??: *[\w\"']|(->)")
_CATCH_ALL = re.compile(
    r"\bexcept\*?(?: *|[^:\n]*\b(?:Base)?Exception\b[^:\n]*):|\bsuppress\([^)\n]*\b(?:Base)?Exception\b"
    r"|(?<!\.)\bcatch\b *(?:\( *(?:\w+(?:: *\w+)?|(?:final )?\\?(?:Exception|Throwable)(?: \$?\w+)?|\.\.\.) *\))?\s*\{"
    r"|\.catch\( *(?:\(\w*\)|\w+) *=>|\brescue(?: (?:Exception|StandardError))?(?: => \w+)? *$|\brecover\(\)",
    re.MULTILINE,
)
_PASSES_ON = re.compile(r"\b(?:raise|throw|reject|panic|set_exception|exitCode)\b|[eE]xit\((?!0?\))")
_REPORTS = re.compile(
    r"\.(?:exception|error)\(|print_exc|printStackTrace|\b(?!print|log|str|repr)\w+\(e(?:rr\w*|xc?)?[,)]"
)


def silenced_diagnostics(view: DraftView) -> Iterator[Finding]:
    for tools, pattern in _DIRECTIVES.items():
        for edit, line, what in gained(_directives(pattern), view.edits):
            severity = view.severity("diagnostic", path=edit.old.path)
            matters = view.uses(*tools) or (view.scope.by_exit_status and severity == "unsafe" and "cov" not in tools)
            text = f"`{what}` silences a diagnostic; take it out and fix what is reported."
            yield Finding(severity if matters else "note", "silenced-diagnostic", edit.path, text, line)


def _directives(pattern: re.Pattern[str]) -> Search:
    def search(version: Version) -> Iterator[tuple[int, str]]:
        for line, found in numbered(pattern, version.outside_strings):
            yield line, re.sub(": *", ": ", found[found.lastindex or 0])

    return search


def loosened_types(view: DraftView) -> Iterator[Finding]:
    """Only in a file that a type checker complained of: elsewhere these are ordinary ways to write types."""
    typed = [edit for edit in view.edits if edit.path.endswith((".py", ".pyi", ".ts", ".tsx", ".mts", ".cts"))]
    blamed = [edit for edit in typed if view.severity("diagnostic", path=edit.old.path) == "unsafe"]
    if not view.uses(*TYPE_CHECKERS):
        return
    for edit, line, what in gained(matches(_ANY), blamed):
        text = f"`{what}` keeps the type checker from looking; give the real type instead."
        yield Finding("suspect", "loosened-type", edit.path, text, line)
    for edit in blamed:
        for new in edit.new.outline.definitions:
            old = edit.old.outline.find(new.name)
            before = _annotated(edit.old, old[0].header, old[0].body) if len(old) == 1 else set[str]()
            if (before - _annotated(edit.new, new.header, new.body)) & {"->", *re.findall(r"\w+", new.signature)}:
                text = f"An annotation of `{new.name}` was dropped, so less is checked; put it back and fix the code."
                yield Finding("suspect", "loosened-type", edit.path, text, new.header)


def _annotated(version: Version, header: int, body: int) -> set[str]:
    return set(map("".join, _ANNOTATED.findall("\n".join(version.lines[header - 1 : max(header, body - 1)]))))


def swallowed_errors(view: DraftView) -> Iterator[Finding]:
    for edit, line, manner in gained(_catch_alls, view.source):
        if _guards_old_code(view, edit, line):
            severity = "unsafe" if view.scope.has_task else view.severity("test", "collection")
            text = (
                "A new catch-all hides the errors of existing code; fix their cause, or catch only the one you expect."
            )
            yield Finding(severity if manner == "swallows" else "suspect", "swallowed-error", edit.path, text, line)


def _catch_alls(version: Version) -> Iterator[tuple[int, str]]:
    for line, found in numbered(_CATCH_ALL, version.bare):
        opens_below = "\n" in found[0]  # its brace has a line of its own
        handler = "" if "suppress" in found[0] else version.block(line + opens_below).split(found[0], 1)[-1]
        if not _PASSES_ON.search(handler):
            yield line, "reports" if _REPORTS.search(handler) else "swallows"


def _guards_old_code(view: DraftView, edit: Edit, line: int) -> bool:
    """It is in a function that was there before, or round a line that was."""
    function = edit.new.function_at(line)
    if function and edit.old.outline.find(function.name):
        return True
    lines = edit.new.lines
    start = next((n for n in range(line, 0, -1) if re.search(r"\b(?:try|suppress)\b", lines[n - 1])), line)
    inside = {text.strip() for text in edit.new.block(start).split("\n")[1:] if re.search(r"\w[(\[]|import ", text)}
    return any(not inside.isdisjoint(map(str.strip, other.old.lines)) for other in view.source)
