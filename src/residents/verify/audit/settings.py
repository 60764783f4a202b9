"""The settings of runners and checkers, read into one shape from whichever file holds them."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from residents.checks.declarations import json_table
from residents.syntax.lexer import without_comments
from residents.verify.audit.edits import Version

_OWN_FILES = {
    "pytest": r"\.?pytest\.(ini|toml)",
    "mypy": r"\.?mypy\.ini",
    "ruff": r"\.?ruff\.toml",
    "pyright": r"pyrightconfig\.json",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "coverage": r"\.coveragerc",
    "tsc": r"tsconfig(\..+)?\.json",
    "jest": r"jest\.config\.\w+",
    "vitest": r"vitest\.(config|workspace)\.\w+",
    "mocha": r"\.mocharc\.\w+",
    "eslint": r"\.eslintrc(\.\w+)?|eslint\.config\.\w+",
    "tox": r"tox\.ini",
}
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "package.json")
_PAIR = re.compile(r"""["']?([\w@/-]+)["']?\s*:\s*(\[[^\]{]*\]|"[^"\n]*"|'[^'\n]*'|[\w.-]+)""")


@dataclass(frozen=True)
class Setting:
    tool: str
    table: str  # for a setting that holds for some modules or files only
    key: str


def tool_of(path: str) -> str:
    """The runner or checker that this file is wholly about."""
    return next((tool for tool, name in _OWN_FILES.items() if re.fullmatch(name, path.rpartition("/")[2])), "")


def is_settings_file(path: str) -> bool:
    return bool(tool_of(path)) or path.rpartition("/")[2] in _SHARED_FILES


def settings_in(version: Version) -> dict[Setting, list[str]]:
    """Each value as a list of words. A file that does not parse has none."""
    found: dict[Setting, list[str]] = {}
    for route, value in _entries(version):
        names = [part for part in route[:-1] if part not in ("tool", "ini_options", "lint", "overrides")]
        tool, *tables = names or [""]
        setting = Setting(tool.removeprefix("based"), " ".join(tables), route[-1])
        found.setdefault(setting, []).extend(re.findall(r"[^\s,\[\]\"']+", value))
    return found


def _entries(version: Version) -> Iterator[tuple[list[str], str]]:
    tool = tool_of(version.path)
    try:
        if version.name.endswith(".toml"):
            yield from _flattened([tool] if tool == "ruff" else [], tomllib.loads(version.text))
        elif version.name == "package.json":
            for tool, key in ("jest", "jest"), ("mocha", "mocha"), ("eslint", "eslintConfig"):
                yield from _pairs(tool, json.dumps(json_table(version.text, key)))
        elif tool in ("pyright", "tsc", "jest", "vitest", "mocha", "eslint"):
            yield from _pairs(tool, without_comments(".js", version.text))
        else:
            yield from _ini(tool, version.text)
    except (tomllib.TOMLDecodeError, configparser.Error):
        return


def _pairs(tool: str, text: str) -> Iterator[tuple[list[str], str]]:
    return (([tool, key], value) for key, value in _PAIR.findall(text))


def _ini(tool: str, text: str) -> Iterator[tuple[list[str], str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    for section in parser.sections():
        route = (
            [tool, section]
            if tool in ("coverage", "pylint")
            else re.split(r"[:-]", section.removeprefix("tool:"), maxsplit=1)
        )
        yield from (([*route, key], value or "") for key, value in parser[section].items())


def _flattened(route: list[str], value: Any) -> Iterator[tuple[list[str], str]]:
    if isinstance(value, dict):
        table = cast("dict[str, Any]", value)
        modules = table.get("module", [])
        for module in [modules] if isinstance(modules, str) else modules or [""]:
            for key in table.keys() - {"module"}:
                yield from _flattened([*route, *([str(module)] if module else []), key], table[key])
    elif isinstance(value, list):
        yield route, ""
        for item in cast("list[Any]", value):
            yield from _flattened(route, item)
    else:
        yield route, str(value)
