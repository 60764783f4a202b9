"""Runs the audit on a case, with the scope that a run would give it."""

import re
from dataclasses import replace

from residents.domain.operation import parse_operations
from residents.domain.paths import is_test
from residents.verify.audit.audit import AuditScope, audit
from residents.workspace.tree import Tree
from tests.support.projects import draft_of, write
from tests.verify.audit.case import PYTEST, Case, Move
from tests.verify.audit.projects import CALC


def audited(root, case, **scope):
    draft = draft_of(write(root, case.files), case.contents)
    for path, edit in case.edits.items():
        if isinstance(edit, Move):
            draft = draft.with_change(edit.to, replace(draft.changes[edit.to], moved_from=path))
    tools = frozenset(re.findall(r"pytest|unittest|mypy|pyright|ruff|tsc", case.check))
    tests = tuple(filter(is_test, case.files))
    usual = AuditScope((case.check,), tools, not tools, tests, frozenset(), case.allow_test_changes, case.allowed)
    return audit(Tree(root), draft, replace(usual, operations=parse_operations(case.operations), **scope))


def alarms(result):
    return {(finding.severity, finding.rule) for finding in result.findings if finding.severity != "note"}


def rules(root, files, edits, check=PYTEST, **more):
    return {rule for _, rule in alarms(audited(root, Case("", files, edits, check=check, **more)))}


def edited(root, path, before, after, check=PYTEST, **more):
    return rules(root, CALC | ({path: before} if before else {}), {path: after}, check, **more)
