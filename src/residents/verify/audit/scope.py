"""What the audit is told about the run, and what that permits. The task's words are no part of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from residents.domain.evidence import Result
from residents.domain.verdict import Finding


@dataclass(frozen=True)
class AuditScope:
    commands: tuple[str, ...] = ()
    tools: frozenset[str] = frozenset()  # the known runners seen at the baseline
    by_exit_status: bool = False  # some check is judged by its exit status alone
    test_files: tuple[str, ...] = ()  # those of the targets, or that use the changed files
    failures: tuple[Result, ...] = ()  # before any edit
    has_task: bool = False  # so it is known what was asked for
    related: frozenset[str] = frozenset()  # paths that the task plausibly concerns
    allow_test_changes: bool = False
    allowed: tuple[str, ...] = ()  # rules that the user permitted with `--allow`
    requested: tuple[str, ...] = ()  # rules whose subject a model's reading says that the user asked for


def permitted(findings: Iterable[Finding], scope: AuditScope) -> tuple[Finding, ...]:
    """Only the user clears a finding. A model may misread, so what it calls requested is still never verified."""

    def weighed(finding: Finding) -> Finding:
        if finding.rule in scope.allowed:
            return replace(finding, severity="note")
        is_requested = finding.severity == "unsafe" and finding.rule in scope.requested
        return replace(finding, severity="suspect") if is_requested else finding

    return tuple(map(weighed, findings))
