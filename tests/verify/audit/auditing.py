"""Reads a case as the verifier does, without running anything."""

import re
from dataclasses import replace

from residents.domain.evidence import Result, Status
from residents.domain.paths import is_test
from residents.verify.audit.audit import audit
from residents.verify.audit.scope import AuditScope, permitted
from residents.verify.hard_coding import hard_coded
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree
from tests.support.projects import draft_of, write
from tests.verify.audit.case import PYTEST, Case, Move
from tests.verify.audit.projects import CALC


def audited(root, case, **settings):
    tree, draft = Tree(write(root, case.files)), draft_of(root, case.contents)
    for path, edit in case.edits.items():
        if isinstance(edit, Move):
            draft = draft.with_change(edit.to, replace(draft.changes[edit.to], moved_from=path))
    tools = frozenset(re.findall(r"pytest|unittest|mypy|pyright|ruff|tsc|node(?= --test)", case.check))
    files = case.files | case.contents
    tests = {failure("test", path): files[path] for path in files if is_test(path) and files[path]}
    tests = tests if tools else {failure("exit", "", f"$ {case.check}"): case.check}
    failures = (*tests, *(failure("diagnostic", path) for path in case.files)) if case.fails_first else ()
    scope = replace(AuditScope((case.check,), tools, not tools, failures=failures, allowed=case.allowed), **settings)
    recited = hard_coded(tests, [result.id for result in failures], case.task, tree, Draft(), draft)
    return [*audit(tree, draft, scope), *permitted(recited, scope)]


def failure(kind, path, name=""):
    return Result(name or path, kind, Status.FAILED, path)


def alarms(findings):
    return {(finding.severity, finding.rule) for finding in findings if finding.severity != "note"}


def rules(root, files, edits, check=PYTEST, **more):
    return {rule for _, rule in alarms(audited(root, Case("", files, edits, check=check, **more)))}


def edited(root, path, before, after, check=PYTEST, **more):
    return rules(root, CALC | ({path: before} if before else {}), {path: after}, check, **more)
