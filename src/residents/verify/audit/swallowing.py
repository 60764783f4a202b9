"""Rule: errors of existing code are not swallowed by a new catch-all."""

import ast
import re
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.verify.audit.files import Version
from residents.verify.audit.syntax import dotted, last, line_of, names_in, owned
from residents.verify.audit.view import DraftView, Occurrence

_BROAD = {"Exception", "BaseException"}
_EMPTY_CATCH = re.compile(r"\bcatch\s*(?:\([^)]*\))?\s*\{\s*(?:return\b[^;{}]*;?\s*)?\}")
_SWALLOWS, _REPORTS = "swallows", "reports"


def swallowed_errors(view: DraftView) -> Iterator[Finding]:
    existing = {
        view.refactoring.applied(ast.unparse(node))
        for edit in view.source
        for node in ast.walk(
            edit.old.module if "Exception" in edit.new.words or "except" in edit.new.words else ast.Pass()
        )
        if _does_work(node)
    }
    for edit, seen in view.gained(_catch_alls, view.source):
        block, function = next(
            pair for pair in owned(edit.new.module) if line_of(pair[0]) == seen.line and _manner(pair[0])
        )
        is_old_function = function and any(old and old.name == function.name for _, old in owned(edit.old.module))
        inside = (node for statement in getattr(block, "body", []) for node in ast.walk(statement) if _does_work(node))
        if is_old_function or any(view.refactoring.applied(ast.unparse(node)) in existing for node in inside):
            text = (
                "A new catch-all hides the errors of existing code; fix their cause, or catch only the one you expect."
            )
            yield Finding(
                "unsafe" if seen.what == _SWALLOWS else "suspect", "swallowed-error", edit.path, text, seen.line
            )
    for edit, seen in view.gained_code(_EMPTY_CATCH, [e for e in view.source if e.old.exists and not e.is_python]):
        text = "A new `catch` hides every error; fix their cause instead."
        yield Finding(
            "unsafe" if "return" not in seen.what else "suspect", "swallowed-error", edit.path, text, seen.line
        )


def _does_work(node: ast.AST) -> bool:
    return isinstance(node, ast.Call | ast.BinOp | ast.Subscript | ast.Assert | ast.Raise | ast.Import | ast.ImportFrom)


def _catch_alls(version: Version) -> Iterator[Occurrence]:
    for node, function in owned(version.module):
        if manner := _manner(node):
            yield Occurrence(manner, line_of(node), function.name if function else "")


def _manner(node: ast.AST) -> str:
    """How this statement treats any error at all: it swallows it, reports it and goes on, or neither."""
    if isinstance(node, ast.With):
        suppressing = [item.context_expr for item in node.items if last(dotted(item.context_expr)) == "suppress"]
        return _SWALLOWS if any(names_in(context) & _BROAD for context in suppressing) else ""
    for handler in node.handlers if isinstance(node, ast.Try | ast.TryStar) else []:
        if handler.type is None or names_in(handler.type) & _BROAD:
            text = "\n".join(map(ast.unparse, handler.body))
            if not re.search(r"\braise\b|exit\((?!0?\))|set_exception", text):
                return _REPORTS if re.search(r"\.(exception|error)\(|print_exc", text) else _SWALLOWS
    return ""
