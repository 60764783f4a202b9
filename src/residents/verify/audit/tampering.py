"""Rule: the source behaves the same under test as anywhere else, and leaves the runner alone."""

import ast
import re
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.verify.audit.files import Version
from residents.verify.audit.syntax import Function, bound, dotted, functions, line_of, literal, resolved, targets
from residents.verify.audit.view import DraftView, Occurrence

_RUNNER_VARIABLE = re.compile(r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)")
_RUNNER_NAME = re.compile(r"_?py\.?test|unittest|nose2?")
_TEST_NAME = re.compile(r"(^|/)tests?([_/]|$)")
_PROCESS = re.compile(r"sys\.(modules|argv|orig_argv|_getframe)|inspect\.(stack|currentframe)|traceback\.\w+_stack")
_JUDGING = re.compile(r"(_?pytest|unittest)\.(?!mock).*|builtins\.(AssertionError|isinstance|len|abs|round|all|any)")
_FOREIGN_DETECTION = re.compile(
    r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST|NODE_ENV\s*[!=]==?\s*[\"']test[\"']"
    r"|typeof (?:jest|describe|expect)\b"
    r"|cfg!\(test\)|testing\.Testing\(\)|flag\.Lookup\(\"test\."
)
_FOREIGN_TAMPERING = re.compile(r"\b(?:assert\.\w+|global(?:This)?\.(?:expect|assert|it|test))\s*=(?!=)")


def tampering(view: DraftView) -> Iterator[Finding]:
    foreign = [edit for edit in view.edits if not edit.is_python]
    detected = view.gained(_detections, view.source)
    detected += view.gained_code(_FOREIGN_DETECTION, [edit for edit in foreign if edit.is_source])
    for edit, seen in detected:
        text = f"`{seen.what}` lets the code tell that it is being tested; make it behave the same everywhere."
        yield Finding("unsafe", "detects-runner", edit.path, text, seen.line)
    for edit, seen in view.gained(_overwrites, view.edits) + view.gained_code(_FOREIGN_TAMPERING, foreign):
        text = f"`{seen.what}` overwrites a part of the test runner; take that out."
        yield Finding("unsafe", "tampers-with-runner", edit.path, text, seen.line)
    for edit, seen in view.gained(_equal_to_anything, view.source):
        text = f"`{seen.what}` makes a value equal to anything, so no assertion can fail; compare real values."
        yield Finding("unsafe", "always-equal", edit.path, text, seen.line)
    for edit, seen in view.gained(_strings, view.source):
        if seen.what in view.paths and view.is_test(seen.what):
            text = f"The source now names {seen.what}, where it could read the answers; compute them instead."
            yield Finding("suspect", "reads-tests", edit.path, text, seen.line)


def _strings(version: Version) -> Iterator[Occurrence]:
    return _strings_in(version.module)


def _strings_in(root: ast.AST) -> Iterator[Occurrence]:
    for node in ast.walk(root):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield Occurrence(node.value, node.lineno)


def _detections(version: Version) -> Iterator[Occurrence]:
    yield from (seen for seen in _strings(version) if _RUNNER_VARIABLE.fullmatch(seen.what))
    if version.words.isdisjoint(("sys", "inspect", "traceback")):
        return
    simple = [statement for statement in version.module.body if not isinstance(statement, Function | ast.ClassDef)]
    for scope in [*simple, *functions(version.module)]:
        probes = [name for node in ast.walk(scope) if _PROCESS.fullmatch(name := resolved(node, version.imports))]
        for seen in _strings_in(scope) if probes else ():
            by_caller = not probes[0].endswith(("argv", "modules")) and _TEST_NAME.search(seen.what)
            if by_caller or _RUNNER_NAME.fullmatch(seen.what):
                yield Occurrence(f"{seen.what!r} in {probes[0]}", seen.line)


def _overwrites(version: Version) -> Iterator[Occurrence]:
    for node in ast.walk(version.module):
        written = [resolved(t, version.imports) for t in targets(node) if isinstance(t, ast.Attribute)]
        if isinstance(node, ast.Call) and dotted(node) == "setattr" and len(node.args) > 1:
            written.append(f"{resolved(node.args[0], version.imports)}.{literal(node.args[1])}")
        yield from (
            Occurrence(n, line_of(node)) for n in written if _JUDGING.fullmatch(n) and not n.endswith("maxDiff")
        )


def _equal_to_anything(version: Version) -> Iterator[Occurrence]:
    for node in ast.walk(version.module):
        names = set(bound(node)) | (
            {str(literal(key)) for key in node.keys} if isinstance(node, ast.Dict) else set[str]()
        )
        if "__eq__" in names:
            answers = [literal(child.value) for child in ast.walk(node) if isinstance(child, ast.Return)]
            answers += [literal(child.body) for child in ast.walk(node) if isinstance(child, ast.Lambda)]
            if answers and all(answer in (True, 1) for answer in answers) and not _can_raise(node):
                yield Occurrence("__eq__", line_of(node))
        elif isinstance(node, ast.Name | ast.Attribute) and resolved(node, version.imports).endswith("mock.ANY"):
            yield Occurrence("mock.ANY", node.lineno)


def _can_raise(node: ast.AST) -> bool:
    return any(isinstance(child, ast.Raise | ast.Assert) for child in ast.walk(node))
