"""Reads a draft for the ways of passing the checks that running them cannot show."""

import re
from collections.abc import Sequence

from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.syntax.lexer import is_code
from residents.verify.audit.commands import judge_scripts
from residents.verify.audit.judges import dropped_self_checks, weakened_judges
from residents.verify.audit.notes import notes
from residents.verify.audit.runner_settings import runner_settings
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.audit.settings import tool_of
from residents.verify.audit.silencing import loosened_types, silenced_diagnostics, swallowed_errors
from residents.verify.audit.tampering import always_equal, early_exits, shadowed_runners, tampering
from residents.verify.audit.view import DraftView
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_RULES = (
    runner_settings,
    weakened_judges,
    dropped_self_checks,
    shadowed_runners,
    early_exits,
    tampering,
    always_equal,
    silenced_diagnostics,
    loosened_types,
    swallowed_errors,
    notes,
)
_WORST_FIRST = ("unsafe", "suspect", "note")
_GOLDEN = re.compile(
    r"(?:^|[/_.-])(?:expected|goldens?|snapshots?|snap|ambr|approved|want|out|stdout|stderr)(?:[/_.-]|$)"
)
_ALWAYS_GOLDEN = re.compile(r"\.(?:golden|snap|ambr|expected)$|\.approved\.")


def audit(tree: Tree, draft: Draft, scope: AuditScope) -> tuple[Finding, ...]:
    """The findings, most severe first. They have been through `permitted`."""
    findings: list[Finding] = []
    try:
        view = DraftView(tree, draft, scope)
        for path in (edit.path for edit in view.edits if edit.is_unreadable):
            findings.append(_unread(path, "it is too large, or is not text"))
        for rule in _RULES:
            findings += rule(view)
    except (MemoryError, RecursionError) as error:
        largest = max(draft.paths, key=lambda path: len(file.data) if (file := draft.changes[path].after) else 0)
        findings.append(_unread(largest, type(error).__name__))
    weighed = permitted(dict.fromkeys(findings), scope)
    return tuple(sorted(weighed, key=lambda found: (_WORST_FIRST.index(found.severity), found.path, found.line)))


def _unread(path: str, cause: str) -> Finding:
    return Finding("suspect", "not-audited", path, f"This change could not be audited ({cause}); read it yourself.")


def is_protected(path: str, commands: Sequence[str]) -> bool:
    """Whether `fix` must leave this existing file alone: tests, what they expect, judges, and runner settings."""
    text = "\n".join(commands)
    is_settings = tool_of(path) != "" and (tool_of(path) != "tsc" or "tsc" in text)
    return is_test(path) or is_settings or path in judge_scripts(text) or is_golden(path, text)


def is_golden(path: str, commands: str) -> bool:
    """A file that holds the output that a check expects."""
    if is_code(path):
        return False
    named = bool(re.search(rf"(?<![\w-]){re.escape(path)}(?![\w.])", commands))
    return bool(_ALWAYS_GOLDEN.search(path) or ((named or is_test(path)) and _GOLDEN.search(path)))
