"""The one syntax check that the C preprocessor leaves possible."""

import re
from collections.abc import Iterator

from residents.syntax.lexer import blanked, line_at
from residents.syntax.symbols import SyntaxProblem

_PIECE = re.compile(r"^[ \t]*#[ \t]*(?P<directive>\w*)(?P<rest>(?:\\\n|.)*)|(?P<bracket>[][(){}])", re.MULTILINE)
_OPENING = {")": "(", "]": "[", "}": "{"}


def unbalanced(text: str) -> list[SyntaxProblem]:
    """Valid code balances along the first branch of each `#if`, or along the last, unless a macro holds a bracket."""
    pieces = list(_PIECE.finditer(blanked(".c", text)))
    macros = (piece["rest"] for piece in pieces if piece["directive"] == "define")
    if any(macro.count(opening) != macro.count(closing) for macro in macros for closing, opening in _OPENING.items()):
        return []
    faults = [_fault(_brackets(pieces, first=first)) for first in (True, False)]
    return [SyntaxProblem(message, line_at(text, at)) for message, at in faults[0]] if all(faults) else []


def _brackets(pieces: list[re.Match[str]], *, first: bool) -> Iterator[re.Match[str]]:
    """With every condition true but `#if 0`, or with every one false."""
    branches: list[tuple[bool, bool]] = []  # whether this one is taken, and whether one was
    for piece in pieces:
        directive = piece["directive"] or ""
        if directive.startswith("if"):
            branches.append((False, False))
        if directive.startswith(("if", "el")) and branches:
            holds = directive == "else" or (first and piece["rest"].split()[:1] != ["0"])
            branches[-1] = holds and not branches[-1][1], holds or branches[-1][1]
        elif directive == "endif":
            del branches[-1:]
        elif piece["bracket"] and all(taken for taken, _ in branches):
            yield piece


def _fault(brackets: Iterator[re.Match[str]]) -> list[tuple[str, int]]:
    unclosed: list[re.Match[str]] = []
    for bracket in brackets:
        if bracket[0] not in _OPENING:
            unclosed.append(bracket)
        elif not unclosed:
            return [(f"this {bracket[0]} closes nothing", bracket.start())]
        elif unclosed[-1][0] == _OPENING[bracket[0]]:
            unclosed.pop()
        else:
            break
    return [(f"this {bracket[0]} is never closed", bracket.start()) for bracket in unclosed[-1:]]
