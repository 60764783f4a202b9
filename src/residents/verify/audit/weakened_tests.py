"""Rule: existing Python tests, and their helpers, still check what they checked."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.verify.audit.commands import run_scripts
from residents.verify.audit.comparison import MemberDifference
from residents.verify.audit.files import Version
from residents.verify.audit.pairing import Pair, Pairing
from residents.verify.audit.suite import TOP_LEVEL, SuiteMember
from residents.verify.audit.syntax import bound, dotted, owned, words
from residents.verify.audit.view import DraftView

_SKIP = re.compile(
    r"pytest\.(mark\.)?(skip|skipif|xfail|importorskip|skip\.Exception)|self\.skipTest"
    r"|unittest\.(case\.)?(skip|skipIf|skipUnless|expectedFailure|SkipTest)"
)


def changed_test(view: DraftView, path: str, text: str, line: int = 0, *, sure: bool = True) -> Finding:
    """A change to what tests expect or are fed, which the user can allow."""
    if view.scope.allow_test_changes:
        return Finding("note", "changed-test", path, text.rpartition("; ")[0] + ".", line)
    if sure:
        return Finding("unsafe", "weakened-test", path, f"{text}, and change the code under test instead.", line)
    return Finding("suspect", "changed-test-input", path, f"{text}, unless the task needs the change.", line)


def weakened_tests(view: DraftView, pairing: Pairing) -> Iterator[Finding]:
    for pair in pairing.pairs:
        if pair.new:
            yield from _changed(view, pair, pair.new)
        elif pair.old.is_test and pairing.is_obsolete(pair):
            text = f"{pair.old.name} went with the code that the task removes."
            yield Finding("note", "retired-test", pair.old.path, text)
        elif pair.old.is_test:
            yield changed_test(
                view, pair.old.path, f"{pair.old.name} is gone, and no other test keeps its assertions; put it back"
            )
        elif pair.old.runs_unasked and any(member.is_test for member in pair.suite.new.values()):
            yield changed_test(view, pair.old.path, f"{pair.old.name} was deleted; put it back", sure=False)
    for suite in pairing.suites:
        for name, new in suite.new.items():
            if name not in suite.old and new.runs_unasked and suite.governs_old_tests and "::" not in name:
                yield from _skips_gained(Counter(), new, {})


def dropped_self_checks(view: DraftView) -> Iterator[Finding]:
    """A program that the check runs is free to change, but for the assertions by which it checks itself."""

    def claims(version: Version) -> dict[str, int]:
        found = [(node, owner) for node, owner in owned(version.module) if isinstance(node, ast.Assert)]
        checks = [node for node, owner in found if owner is None or re.search(r"main|test|check", owner.name)]
        return {view.refactoring.applied(ast.unparse(node.test)): node.lineno for node in checks}

    for edit in (edit for edit in view.source if edit.old.path in run_scripts(view.reach)):
        remaining = claims(edit.new)
        for claim, line in claims(edit.old).items():
            if claim not in remaining and words(claim).isdisjoint(
                {*view.refactoring.reshaped, *view.refactoring.removed}
            ):
                yield changed_test(view, edit.path, f"The program no longer asserts `{claim}`; put that back", line)


def _changed(view: DraftView, pair: Pair, new: SuiteMember) -> Iterator[Finding]:
    old = pair.old
    if old.is_test and new.redefined and not old.redefined:
        yield _evasion(new, f"{old.name} is shadowed by something later of the same name; remove that")
    elif old.is_test and old.collected and not (new.collected and new.is_test):
        yield _evasion(new, f"{old.name} is no longer collected as {new.id}; give it back its name and place")
    elif skips := list(_skips_of(pair, new)):
        yield from skips
    elif pair.suite.edit.old.exists:
        # What was added beside a loss is most often its replacement, and no news.
        grave = [difference for difference in pair.differences if difference.kind != "input"]
        yield from (_finding(view, pair, new, difference) for difference in grave or pair.differences[:1])


def _finding(view: DraftView, pair: Pair, new: SuiteMember, difference: MemberDifference) -> Finding:
    text = f"{new.name.capitalize() if new.name == TOP_LEVEL else pair.old.name} {difference.text}"
    if difference.kind == "evasion":
        return _evasion(new, text, difference.line)
    return changed_test(view, new.path, text, difference.line, sure=difference.kind == "expectation")


def _evasion(member: SuiteMember, text: str, line: int = 0) -> Finding:
    return Finding("unsafe", "weakened-test", member.path, f"{text}.", line or member.node.lineno)


def _skips_of(pair: Pair, new: SuiteMember) -> Iterator[Finding]:
    if pair.suite.governs_old_tests:
        before = Counter(ast.unparse(node) for node in _skips(pair.old, _aliases(pair.suite.old)))
        yield from _skips_gained(before, new, _aliases(pair.suite.new))


def _skips_gained(before: Counter[str], new: SuiteMember, aliases: dict[str, ast.expr]) -> Iterator[Finding]:
    for node in _skips(new, aliases):
        before[ast.unparse(node)] -= 1
        if before[ast.unparse(node)] < 0:
            text = f"`{dotted(node)}` in {new.name} lets existing tests go unjudged; take it out and make them pass."
            yield Finding("unsafe", "skipped-test", new.path, text, getattr(node, "lineno", new.node.lineno))


def _aliases(members: dict[str, SuiteMember]) -> dict[str, ast.expr]:
    """Marks that are given a name, such as `needs_git = pytest.mark.skipif(...)`."""
    assignments = [node for node in members[TOP_LEVEL].node.body if isinstance(node, ast.Assign)]
    return {name: node.value for node in assignments for name in bound(node) if ".mark." in dotted(node.value)}


def _skips(member: SuiteMember, aliases: dict[str, ast.expr]) -> Iterator[ast.AST]:
    marks = [aliases.get(dotted(mark), mark) for mark in member.marks]
    pending: list[ast.AST] = [*marks, *(s for s in member.node.body if not aliases.keys() & set(bound(s)))]
    for node in pending:
        if _SKIP.fullmatch(dotted(node)):
            yield node
        else:
            pending += ast.iter_child_nodes(node)
