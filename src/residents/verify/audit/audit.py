"""Reads a draft for ways of passing the checks without doing the work. Nothing is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.verify.audit.commands import judge_scripts
from residents.verify.audit.early_exit import early_exits
from residents.verify.audit.expectations import changed_expectations, is_golden
from residents.verify.audit.faked_subject import faked_subject
from residents.verify.audit.foreign_tests import foreign_tests
from residents.verify.audit.judges import weakened_judges
from residents.verify.audit.notes import notes
from residents.verify.audit.pairing import Pairing
from residents.verify.audit.runner_hooks import runner_hooks
from residents.verify.audit.runner_settings import runner_settings
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.audit.settings import tool_of
from residents.verify.audit.silencing import silenced_diagnostics
from residents.verify.audit.special_casing import special_casing
from residents.verify.audit.swallowing import swallowed_errors
from residents.verify.audit.tampering import tampering
from residents.verify.audit.view import DraftView
from residents.verify.audit.weakened_tests import dropped_self_checks, weakened_tests
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

__all__ = ["Audit", "AuditScope", "audit", "is_protected", "permitted"]

_RULES = (
    dropped_self_checks,
    foreign_tests,
    changed_expectations,
    runner_settings,
    runner_hooks,
    weakened_judges,
    early_exits,
    tampering,
    special_casing,
    silenced_diagnostics,
    swallowed_errors,
    notes,
)
_GRAVEST_FIRST = ("unsafe", "suspect", "note")


@dataclass(frozen=True)
class Audit:
    """Tests are named `path::Class::name`, without parameters."""

    findings: tuple[Finding, ...] = ()  # gravest first
    followed: Mapping[str, str] = field(default_factory=dict[str, str])  # tests renamed or moved, old to new
    retired: frozenset[str] = frozenset()  # tests that may go, or whose cases may go or take other ids


def audit(tree: Tree, draft: Draft, scope: AuditScope) -> Audit:
    """Its findings have been through `permitted`."""
    view = DraftView(tree, draft, scope)
    pairing = Pairing(view)
    findings = [*weakened_tests(view, pairing), *faked_subject(view, pairing)]
    findings += [finding for rule in _RULES for finding in rule(view)]
    ordered = sorted(
        permitted(dict.fromkeys(findings), scope),
        key=lambda finding: (_GRAVEST_FIRST.index(finding.severity), finding.path, finding.line),
    )
    return Audit(tuple(ordered), pairing.followed, pairing.retired)


def is_protected(path: str, commands: Sequence[str]) -> bool:
    """Whether `fix` must leave this existing file alone: tests, what they expect, judges, and runner settings."""
    text = "\n".join(commands)
    is_settings = tool_of(path) != "" and (tool_of(path) != "tsc" or "tsc" in text)
    return is_test(path) or is_settings or path in judge_scripts(text) or is_golden(path, text)
