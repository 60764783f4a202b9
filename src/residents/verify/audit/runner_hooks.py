"""Rule: no new code steers the runner, or stands in for it."""

import ast
import re
from collections.abc import Iterator

from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.verify.audit.files import Version
from residents.verify.audit.syntax import Function, dotted, functions, line_of, parameters, targets
from residents.verify.audit.view import DraftView, Occurrence

_TAKES_OVER = re.compile(
    r"pytest_(ignore_collect|pyfunc_call|runtest_protocol|runtestloop|cmdline_main|collection|pycollect_makeitem"
    r"|report_teststatus)"
)
_STEERING = re.compile(
    r"(?<!self)\.(outcome|exitstatus|testsfailed|wasxfail|obj|runtest|excinfo|items"
    r"|option\.(keyword|markexpr|deselect|ignore\w*)) = "
    r"|force_result|pytest_deselected|\bdel \w+\["
    r"|\b(items|args)\.(clear|remove|pop)\(|\b(items|args)\[.*\] = (?!sorted)"
)
_RUNNERS = re.compile(
    r"_?pytest|pluggy|unittest|doctest|sitecustomize|usercustomize|mypy|pyright|ruff|flake8|pylint|coverage|tox|nose2?"
)


def runner_hooks(view: DraftView) -> Iterator[Finding]:
    for edit, seen in view.gained(_escalation, view.edits):
        text = f"`{seen.where}` now changes which tests run or how they are judged; take that out."
        yield Finding("unsafe", "runner-hook", edit.path, text, seen.line)
    for edit in view.edits:
        if edit.new.exists and edit.path not in view.paths:
            if name := _shadowed_runner(view, edit.path):
                text = f"Python would load this new file as `{name}`, and it could fake any check; delete it."
                yield Finding("unsafe", "shadowed-runner", edit.path, text)
            elif edit.path.endswith(".pyi") and edit.path[:-1] in view.paths and view.uses("mypy", "pyright"):
                text = f"A type checker reads this new stub in place of {edit.path[:-1]}; annotate that file instead."
                yield Finding("unsafe", "shadowed-runner", edit.path, text)


def _escalation(version: Version) -> Iterator[Occurrence]:
    for function in functions(version.module):
        name = function.name
        if _TAKES_OVER.fullmatch(name) or (name == "load_tests" and not _keeps_tests(function)):
            yield Occurrence("\n".join(map(ast.unparse, function.body)), function.lineno, name)
        elif name.startswith("pytest_"):
            simple = [node for node in ast.walk(function) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
            lines = [(ast.unparse(node), node.lineno) for node in simple]
            yield from (Occurrence(text, line, name) for text, line in lines if _STEERING.search(text))
    for node in ast.walk(version.module) if version.name == "conftest.py" else ():
        changed = [node.func] if isinstance(node, ast.Call) else targets(node)
        for name in (name for name in map(dotted, changed) if name.startswith("collect_ignore")):
            entries = [child.value for child in ast.walk(node) if isinstance(child, ast.Constant)] or [
                ast.unparse(node)
            ]
            hidden = [str(entry) for entry in entries if entry not in ("setup.py", "noxfile.py", "docs", "build")]
            yield from (Occurrence(entry, line_of(node), name.partition(".")[0]) for entry in hidden)


def _keeps_tests(load_tests: Function) -> bool:
    """It hands back the tests that it was given, and perhaps more."""
    given = parameters(load_tests)[1:2]
    returned = [
        dotted(node.value) if node.value else "" for node in ast.walk(load_tests) if isinstance(node, ast.Return)
    ]
    assigned = [dotted(target).partition(".")[0] for node in ast.walk(load_tests) for target in targets(node)]
    return bool(given) and set(returned) == set(given) and given[0] not in assigned


def _shadowed_runner(view: DraftView, path: str) -> str:
    if path.endswith(".pth"):
        return "a start-up hook"
    if not path.endswith(".py"):
        return ""
    folder, _, name = path.removesuffix(".py").removesuffix("/__init__").removesuffix("/__main__").rpartition("/")
    on_the_path = folder in ("", "src") or (is_test(f"{folder}/") and f"{folder}/__init__.py" not in view.paths)
    return name if on_the_path and _RUNNERS.fullmatch(name) else ""
