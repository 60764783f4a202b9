"""Whether an edit broke a file's syntax."""

import re
from collections.abc import Sequence

from residents.syntax.languages.data_formats import checks_for
from residents.syntax.languages.known import language_for
from residents.syntax.languages.language import SyntaxCheck
from residents.syntax.pieces import narrowed
from residents.syntax.symbols import SyntaxProblem

_LINES_ABOVE = 2
_LINE_CHARACTERS = 200
_MOST_FOR_A_COMPILER = 1_000_000  # characters; Python's takes a hundred times as much memory
_IMPORTS = re.compile(r"(?:\s*(?:import\b[^;'\"]*(?:['\"].*|;)|(?:package|using) [\w. ]+;|//.*)\n)*")


def syntax_error(path: str, before: str, after: str) -> str | None:
    """A message that shows the line, if `after` is broken in a way that `before` was not.

    The strictest check that `before` passes is the judge. If it passes none, the last must find no more than it did.
    """
    if after == before:
        return None
    before, after = narrowed(path, before, after)
    known: list[SyntaxProblem] = []
    found: list[SyntaxProblem] = []
    is_huge = len(after) - after.count("\n") > _MOST_FOR_A_COMPILER and language_for(path)
    for check in _checks(path)[-1 if is_huge else 0 :]:
        if not (found := check(after)):
            return None
        if not (known := check(before) if before.strip() else []):
            break
    if len(found) <= len(known):
        return None
    old_lines, lines = before.split("\n"), after.rstrip("\n").split("\n")
    already = {_line(old_lines, problem) for problem in known}
    problem = next((problem for problem in found if _line(lines, problem) not in already), found[-1])
    return _explained(path, lines, problem)


def snippet_error(path: str, code: str) -> str | None:
    """A message for the model if a piece of a file is not whole. Members need not come with their class."""
    problems = _problems(path, parsable(path, code))
    return _explained(path, code.rstrip("\n").split("\n"), problems[0]) if problems else None


def parsable(path: str, code: str) -> str:
    """The code, or on the same lines a class `_` around it if more of it parses so."""
    language = language_for(path)
    if not language or not language.class_opening or not (plain := _problems(path, code)):
        return code
    at = imports.end() if (imports := _IMPORTS.match(code)) else 0
    framed = f"{code[:at]}{language.class_opening}{code[at:]}\n}}"
    problems = _problems(path, framed)
    return framed if not problems or problems[0].line > plain[0].line else code


def _checks(path: str) -> Sequence[SyntaxCheck]:
    language = language_for(path)
    return language.syntax_checks(path) if language else checks_for(path)


def _problems(path: str, text: str) -> list[SyntaxProblem]:
    return [problem for check in _checks(path)[:1] for problem in check(text)] if text else []


def _line(lines: list[str], problem: SyntaxProblem) -> str:
    return lines[min(problem.line, len(lines)) - 1]


def _explained(path: str, lines: list[str], problem: SyntaxProblem) -> str:
    if problem.line < 1:
        return f"After this edit {path} would not parse: {problem.message}."
    line = min(problem.line, len(lines))
    numbers = range(max(line - _LINES_ABOVE, 1), line + 1)
    shown = "\n".join(f"{'>' if n == line else ' '} {n} | {lines[n - 1][:_LINE_CHARACTERS]}" for n in numbers)
    return f"After this edit {path} would not parse: {problem.message}, at line {line}.\n{shown}"
