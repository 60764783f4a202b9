"""Syntax checks for data and configuration files."""

import configparser
import json
import re
import tomllib
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any, cast
from xml.parsers import expat

from residents.syntax.languages.language import SyntaxCheck
from residents.syntax.lexer import JSON_STRING, without_comments
from residents.syntax.symbols import SyntaxProblem

_DEEPEST = 200
_TOO_DEEP = SyntaxProblem("it is nested too deeply")
_JSON_LAST_COMMA = re.compile(rf"({JSON_STRING})|,(?=\s*[]}}])")


def checks_for(path: str) -> Sequence[SyntaxCheck]:
    """Strictest first."""
    for patterns, checks in _FORMATS:
        if any(fnmatch(f"/{path.lower()}", pattern) for pattern in patterns.split()):
            return checks
    return ()


def _json(text: str) -> list[SyntaxProblem]:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return [SyntaxProblem(error.msg, error.lineno)]
    except RecursionError:
        return [_TOO_DEEP]
    return []


def plain_json(text: str) -> str:
    """Without comments and last commas, line for line."""
    return _JSON_LAST_COMMA.sub(lambda match: match[1] or "", without_comments(".json", text))


def _commented_json(text: str) -> list[SyntaxProblem]:
    return _json(plain_json(text))


def _toml(text: str) -> list[SyntaxProblem]:
    try:
        tomllib.loads(text)
    except ValueError as error:
        message, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return [SyntaxProblem(message, int(line[1]) if line else text.rstrip("\n").count("\n") + 1)]
    except RecursionError:
        return [_TOO_DEEP]
    return []


def _yaml(text: str) -> list[SyntaxProblem]:
    """Reads events and builds nothing, so that custom tags pass and aliases cannot blow up."""
    import yaml

    depth = 0
    anchors: set[str | None] = set()
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        for event in cast("Any", yaml).parse(text, loader):
            anchor, line = getattr(event, "anchor", None), event.start_mark.line + 1
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                return [_TOO_DEEP]
            if isinstance(event, yaml.AliasEvent) and anchor not in anchors:
                return [SyntaxProblem(f"the alias *{anchor} has no anchor", line)]
            anchors.add(anchor)
    except yaml.MarkedYAMLError as error:
        return [SyntaxProblem(str(error.problem), error.problem_mark.line + 1 if error.problem_mark else 0)]
    except (yaml.YAMLError, ValueError) as error:
        return [SyntaxProblem(str(error).partition("\n")[0])]
    return []


def _xml(text: str) -> list[SyntaxProblem]:
    try:
        expat.ParserCreate("utf-8").Parse(text.encode(errors="replace"), True)
    except expat.ExpatError as error:
        return [SyntaxProblem(expat.ErrorString(error.code) or "not well-formed", error.lineno)]
    return []


def _ini(text: str, *, strict: bool = True) -> list[SyntaxProblem]:
    try:
        configparser.RawConfigParser(strict=strict).read_string(text)
    except configparser.MissingSectionHeaderError as error:
        return [SyntaxProblem("a [section] must come first", error.lineno)]
    except configparser.ParsingError as error:
        return [SyntaxProblem("expected `name = value` or a [section]", line) for line, _ in error.errors]
    except (configparser.DuplicateSectionError, configparser.DuplicateOptionError) as error:
        return [SyntaxProblem("this name is given twice", error.lineno or 0)]
    return []


def _loose_ini(text: str) -> list[SyntaxProblem]:
    return [SyntaxProblem(problem.message, problem.line - 1) for problem in _ini(f"[top]\n{text}", strict=False)]


_FORMATS: list[tuple[str, Sequence[SyntaxCheck]]] = [
    ("*.jsonc */[tj]sconfig*.json */.vscode/*.json */devcontainer.json */.eslintrc.json", [_commented_json]),
    ("*.json", [_json, _commented_json]),
    ("*.toml", [_toml]),
    ("*.yaml *.yml", [_yaml]),
    ("*.xml *.xsd *.xsl *.svg *.csproj", [_xml]),
    ("*.ini */setup.cfg */.coveragerc */.flake8 */.pylintrc", [_ini, _loose_ini]),
]
