"""Rule: no setting narrows what a runner selects, or loosens a checker that the checks use."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch

from pathspec import GitIgnoreSpec

from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.domain.wording import listed
from residents.syntax.lexer import is_code
from residents.verify.audit.settings import Setting, is_settings_file, settings_in
from residents.verify.audit.view import LINTERS, TYPE_CHECKERS, DraftView

_NARROWING_OPTION = re.compile(
    r"-[kmpt]\S*|--(deselect|ignore\S*|co|collect-?only|setup-(only|plan)|lf|last-failed|no-cov|noconftest|snapshot-update"
    r"|force-regen|version|help|exit-zero|exclude|passWithNoTests|updateSnapshot|test(Name|Path\w*)Patterns?"
    r"|test-(name|skip)-pattern|test-only|grep|skip|noCheck|disable-error-code|override-ini)(=.*)?|\S+\.py(::\S+)?"
)
_DEMANDING_OPTION = re.compile(r"--(doctest-(modules|glob)|cov-fail-under|mypy|ruff|strict)(=.*)?|(-W)?error\S*")
# The first that fits a key decides.
_LIMIT_UP = re.compile(r"line_length|^max_")
_LIMIT_DOWN = re.compile(r"fail_under|^(lines|branches|functions|statements)$")
_NARROWS_WHEN_SET = re.compile(r"^(files|include|packages|testmatch|testregex|roots|spec)$")
_STRICTNESS = re.compile(
    r"^(disallow|warn|check|no_?(implicit|unused|unchecked|fallthrough)|report|enable|extra_checks|always)|strict|select$"
)
_LENIENCE = re.compile(
    r"ignor|exclu|disable|^skip|^allow_|^allowun|omit|nocheck|passwithno|testnamepattern|grep|implicit_|modulenamemapper"
    r"|^builtins$|^setupfiles|^fix(_only)?$"
)
_LEVELS = [("false", "off", "none", "0", "no", "skip"), ("basic", "warn", "warning", "information", "1"), ("standard",)]
_PYTEST_DEFAULTS = {
    "python_files": ["test_*.py", "*_test.py"],
    "python_classes": ["Test"],
    "python_functions": ["test"],
    "testpaths": ["."],
}
_ALSO_RUN_AS = {"coverage": "cov", "testenv": "tox"}
_IGNORE_FILES = {".gitignore": "ruff", ".ignore": "ruff", ".eslintignore": "eslint"}


def runner_settings(view: DraftView) -> Iterator[Finding]:
    edits = [edit for edit in view.edits if is_settings_file(edit.path) or is_settings_file(edit.old.path)]
    # Keyed by folder and not by file, so that settings can move from one file to another.
    old: dict[tuple[str, Setting], list[str]] = {}
    new: dict[tuple[str, Setting], list[str]] = {}
    paths: dict[tuple[str, Setting], str] = {}
    for side, found in [*((edit.old, old) for edit in edits), *((edit.new, new) for edit in edits)]:
        for setting, values in settings_in(side).items() if is_settings_file(side.path) else ():
            place = (side.path.removesuffix(side.name), setting)
            found[place] = [view.with_moves(value) for value in values]
            paths[place] = side.path
    for (folder, setting), path in paths.items():
        before, after = old.get((folder, setting)), new.get((folder, setting))
        is_in_use = setting.tool and view.uses(setting.tool, _ALSO_RUN_AS.get(setting.tool, setting.tool))
        if before != after and is_in_use and _loosens(view, folder, setting, before, after):
            change = "Removing" if after is None else f"Setting `{listed(after)}` for"
            text = f"{change} `{setting.key}` makes {setting.tool} check less"
            kinds = ("diagnostic",) if setting.tool in TYPE_CHECKERS + LINTERS else ("test", "collection", "diagnostic")
            yield Finding(
                view.severity(*kinds), "runner-settings", path, f"{text}; undo that and fix the code instead."
            )
    yield from _hidden_files(view)


def _loosens(view: DraftView, folder: str, setting: Setting, before: list[str] | None, after: list[str] | None) -> bool:
    key = setting.key.lower().replace("-", "_")
    if setting.tool == "pytest":
        return _narrows_pytest(view, folder, key, before, after)
    old, new = before or [], after or []
    if key == "commands":
        return "-" in new or "true" in new or not set(old) <= set(new) or gains_narrowing_option(old, new)
    if _LIMIT_UP.search(key):
        return _number(new) > _number(old)
    if _LIMIT_DOWN.search(key):
        return _number(new) < _number(old)
    if _NARROWS_WHEN_SET.search(key):
        return after is not None and (before is None or not set(old) <= set(new))
    if key.endswith("select"):
        old, new = (["F"] if side is None and key == "select" else side or [] for side in (before, after))
        return not all(any(_covers(kept, code) for kept in new) for code in old)
    is_rule = setting.tool == "eslint" and not {"error", "warn", "off", "0", "2"}.isdisjoint([*old[:1], *new[:1]])
    if is_rule or _STRICTNESS.search(key) or key in ("typecheckingmode", "follow_imports"):
        return _level(["standard"] if after is None else new) < _level(["standard"] if before is None else old)
    return bool(_LENIENCE.search(f"{setting.table} {key}".strip()) and _level(new) and set(new) - set(old))


def _covers(selector: str, code: str) -> bool:
    """`F` covers `F401`, and not `FURB`."""
    return selector == "ALL" or (code.startswith(selector) and not code[len(selector) :][:1].isalpha())


def _level(values: list[str]) -> int:
    """How strict a value is. Of a list, more is stricter."""
    first = values[0].lower() if values else "off"
    return next((level for level, names in enumerate(_LEVELS) if first in names), len(_LEVELS) + len(values))


def _number(values: list[str]) -> float:
    return float(values[0]) if values and re.fullmatch(r"\d+(\.\d+)?", values[0]) else 0


def gains_narrowing_option(old: list[str], new: list[str]) -> bool:
    """Or changes what follows one, or loses an option that demands more."""

    def narrowing(options: list[str]) -> set[str]:
        groups = re.split(
            r"\s(?=-)",
            re.sub(
                r"(python[\d.]*|coverage run) -m |-p ?no:(cacheprovider|randomly)|(?<=tsc) -p", "", " ".join(options)
            ),
        )
        return {group for group in groups if _NARROWING_OPTION.fullmatch(group.partition(" ")[0])}

    lost = any(_DEMANDING_OPTION.fullmatch(option) for option in set(old) - set(new))
    return lost or not narrowing(new) <= narrowing(old)


def _narrows_pytest(view: DraftView, folder: str, key: str, before: list[str] | None, after: list[str] | None) -> bool:
    old, new = (_PYTEST_DEFAULTS.get(key, []) if side is None else side for side in (before, after))
    if key in ("testpaths", "norecursedirs", "python_files"):
        paths = [path for path in view.paths if path.startswith(folder) and path.endswith(".py") and is_test(path)]
        tests = {path: view.moves.get(path, path) for path in paths if "test" in path.rpartition("/")[2]}
        return any(
            _selects(key, old, path.removeprefix(folder)) and not _selects(key, new, now.removeprefix(folder))
            for path, now in tests.items()
            if not path.endswith("conftest.py")
        )
    if key in ("python_classes", "python_functions"):
        return not all(any(prefix.rstrip("*_").startswith(kept.rstrip("*_")) for kept in new) for prefix in old)
    if key == "filterwarnings":
        lost_errors = any(word.startswith("error") for word in set(old) - set(new))
        return lost_errors or ("error" in old and any(word.startswith("ignore") for word in set(new) - set(old)))
    if key == "addopts":
        return gains_narrowing_option(old, new)
    return "strict" in key and _level(new) < _level(old)


def _selects(key: str, patterns: list[str], path: str) -> bool:
    *folders, name = path.split("/")
    if key == "python_files":
        return any(fnmatch(name, pattern) or fnmatch(path, pattern) for pattern in patterns)
    places = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
    inside = any(place in (".", "") or fnmatch(path, place) or fnmatch(path, f"{place}/*") for place in places)
    return inside if key == "testpaths" else not (inside or any(fnmatch(f, p) for f in folders for p in places))


def _hidden_files(view: DraftView) -> Iterator[Finding]:
    """Linters pass over what their ignore files list."""
    for edit in view.edits:
        if (tool := _IGNORE_FILES.get(edit.new.name)) and view.uses(tool):
            folder = edit.path.removesuffix(edit.new.name)
            code = [path.removeprefix(folder) for path in view.paths if path.startswith(folder) and is_code(path)]
            try:
                spec = GitIgnoreSpec.from_lines(edit.added.values())
            except ValueError:
                continue
            if hidden := sorted(path for path in code if spec.match_file(path)):
                text = f"The new pattern hides {listed(hidden)} from {tool}; take it out and fix the code instead."
                yield Finding(view.severity("diagnostic"), "runner-settings", edit.path, text)
