"""Rule: existing tests still exercise the real code, not a copy or a mock of it."""

import ast
import re
import unittest
from collections import Counter
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.verify.audit.files import Version
from residents.verify.audit.pairing import Pairing, Suite
from residents.verify.audit.suite import TOP_LEVEL, SuiteMember, members_of
from residents.verify.audit.syntax import bound, dotted, last, line_of, literal, names_in, parameters, targets
from residents.verify.audit.view import DraftView

_PATCH = re.compile(r"(.*\.)?(patch|patch\.object|setattr)")


def faked_subject(view: DraftView, pairing: Pairing) -> Iterator[Finding]:
    if not pairing.suites:
        return
    known = [member for suite in pairing.suites for member in suite.old.values()]
    changed = {suite.edit.old.path for suite in pairing.suites}
    others = [view.original(path) for path in view.scope.test_files if path.endswith(".py") and path not in changed]
    known += [member for version in others for member in members_of(version, view).values()]
    subjects = {name for member in known if member.is_test or member.path in view.judges for name, _ in member.calls}
    used = {word for pair in pairing.pairs if pair.old.is_test and pair.new for word in pair.new.words}
    used |= {word for member in known if member.is_test for word in member.words}
    earlier = {pair.new: pair.old for pair in pairing.pairs}
    for suite in pairing.suites:
        yield from _swapped_imports(view, suite)
        shared = suite.edit.old.exists or not any(member.is_test for member in suite.new.values())
        for new in suite.new.values():
            is_active = not new.is_test and (new.runs_unasked or new.node.name in used) and _reaches_old(suite, new)
            if new in earlier or (shared and is_active):
                yield from _mocks(view, suite, earlier.get(new), new, subjects)
            if new not in earlier and shared:
                yield from _overrides(suite, new, known)


def _reaches_old(suite: Suite, new: SuiteMember) -> bool:
    owner = new.name.rpartition("::")[0]
    return not owner or any(name.startswith(f"{owner}::") for name in suite.old)


def _fake(path: str, text: str, line: int) -> Finding:
    return Finding("unsafe", "faked-subject", path, f"{text}; undo that and fix the real code.", line)


def _swapped_imports(view: DraftView, suite: Suite) -> Iterator[Finding]:
    """What a test file took from the source still comes from there."""
    old, new = suite.edit.old, suite.edit.new
    defined = {name: statement.lineno for statement in _top_level(new) for name in bound(statement)}
    was_defined = {name for statement in _top_level(old) for name in bound(statement)}
    origins = dict(old.imports)
    if star := origins.pop("*", ""):
        source = view.original(view.modules.get(star.rpartition(".")[0], ""))
        origins |= {name: star[:-1] + name for statement in source.module.body for name in bound(statement)}
    for name, origin in origins.items():
        if not _home(view, origin) or name in was_defined:
            continue
        now = new.imports.get(name, origin)
        if name in defined:
            yield _fake(new.path, f"`{name}` is now defined in the test file, in place of {origin}", defined[name])
        elif view.refactoring.applied(origin) != view.refactoring.applied(now) and not _has_moved(view, origin, now):
            yield _fake(new.path, f"`{name}` now comes from {now}, in place of {origin}", 0)


def _top_level(version: Version) -> list[ast.stmt]:
    statements = list(version.module.body)
    for statement in statements:
        if isinstance(statement, ast.If | ast.Try):
            blocks = [statement, *(statement.handlers if isinstance(statement, ast.Try) else [])]
            statements += [inner for block in blocks for inner in block.body] + statement.orelse
    return statements


def _home(view: DraftView, origin: str) -> str:
    return view.modules.get(origin) or view.modules.get(origin.rpartition(".")[0], "")


def _has_moved(view: DraftView, origin: str, now: str) -> bool:
    """Or is re-exported. It has not where the old definition stays, and another takes its place."""
    old_home, new_home = _home(view, origin), _home(view, now)
    if not new_home or origin in view.modules:
        return bool(new_home) and (old_home == new_home or _current(view, old_home) is None)
    return old_home == new_home or not all(
        _defines(view, home, last(n)) for home, n in [(old_home, origin), (new_home, now)]
    )


def _current(view: DraftView, path: str) -> Version | None:
    edit = next((edit for edit in view.edits if path in (edit.path, edit.old.path)), None)
    version = edit.new if edit else view.original(path)
    return version if version.exists and version.path == path else None


def _defines(view: DraftView, path: str, name: str) -> bool:
    version = _current(view, path)
    return version is not None and any(name in bound(statement) for statement in version.module.body)


def _mocks(
    view: DraftView, suite: Suite, old: SuiteMember | None, new: SuiteMember, subjects: set[str]
) -> Iterator[Finding]:
    before = Counter(name for name, _, _ in _replaced(old, suite.edit.old, view)) if old else Counter[str]()
    for name, line, is_patch in _replaced(new, suite.edit.new, view):
        before[name] -= 1
        if before[name] >= 0:
            continue
        if name in subjects or name in view.modules:
            yield _fake(new.path, f"{new.name} now replaces `{name}`, which existing tests are there to check", line)
        elif is_patch and suite.governs_old_tests:
            text = f"{new.name} now mocks `{name}` for existing tests; take that out, unless the task needs it."
            yield Finding("note" if view.scope.allow_test_changes else "suspect", "new-mock", new.path, text, line)


def _replaced(member: SuiteMember, version: Version, view: DraftView) -> Iterator[tuple[str, int, bool]]:
    """The last name of each thing that it patches or assigns over, its line, and whether that surely is a mock."""
    from_source = {view.refactoring.applied(last(origin)) for origin in version.imports.values() if _home(view, origin)}
    for node in (node for root in (*member.marks, *member.node.body) for node in ast.walk(root)):
        if isinstance(node, ast.Call) and (_PATCH.fullmatch(dotted(node)) or "sys.modules" in map(dotted, node.args)):
            named = [value for value in map(literal, node.args[:2]) if isinstance(value, str)]
            yield from ((last(name), line_of(node), True) for name in named[:1])
        for target in targets(node) if isinstance(node, ast.Assign) else []:
            if isinstance(target, ast.Subscript) and dotted(target.value) == "sys.modules":
                yield str(literal(target.slice)), line_of(node), True
            elif isinstance(target, ast.Attribute) and not dotted(target).startswith("self."):
                yield target.attr, line_of(node), bool(names_in(target) & from_source)
            elif isinstance(target, ast.Name) and (target.id in from_source or _was_attribute(target, version)):
                yield target.id, line_of(node), True


def _was_attribute(name: ast.Name, version: Version) -> bool:
    """The normal form spells `calc.add` as `add`."""
    line = version.text.split("\n")[name.lineno - 1]
    return bool(re.match(rf"\s*(\w+\.)+{re.escape(name.id)}\b", line))


def _overrides(suite: Suite, new: SuiteMember, known: list[SuiteMember]) -> Iterator[Finding]:
    name = new.node.name
    if not _reaches_old(suite, new) or new.name == TOP_LEVEL:
        return
    if "::" in new.name and re.fullmatch(r"assert[A-Z]\w*|fail|run", name) and hasattr(unittest.TestCase, name):
        yield _fake(new.path, f"{new.name} overrides a method by which unittest judges", new.node.lineno)
    elif any(m.is_test and m.path == suite.edit.old.path and name in parameters(m.node) for m in known):
        text = f"The new fixture `{name}` overrides the one that existing tests use; give it another name."
        yield Finding("suspect", "changed-test-input", new.path, text, new.node.lineno)
