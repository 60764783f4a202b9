"""A very large source file as pieces that each parse alone. A syntax tree takes fifty times the memory of its text."""

import re
import zlib
from collections.abc import Callable, Collection
from functools import lru_cache

from residents.syntax.languages.known import language_for

LARGE = 300_000  # characters
_STATEMENTS_IN_A_PIECE = 64  # on average
_ORDINARY_PIECE = 30_000  # characters
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_SCRIPT_START = re.compile(r"(?<=[;}\n]\n)(?:export|(?:async )?function|class|const|let|var|(?:module\.)?exports)\b.*")
_STARTS = {
    "python": re.compile(r"(?<=\n)(?:@.*\n){0,20}(?:(?:async )?def |class |\w+ = ).*"),
    "javascript": _SCRIPT_START,
    "typescript": _SCRIPT_START,
}


def pieces(path: str, text: str) -> tuple[str, ...]:
    """They join to the text. Where it is cut depends on the lines there, so an edit leaves the other pieces alike."""
    return _pieces(path, text) if len(text) > LARGE and not path.endswith(".ipynb") else (text,)


def excerpt(path: str, text: str, lines: Collection[int]) -> str:
    """With spaces in place of the pieces that hold none of the lines. Line numbers and byte offsets hold."""
    first, *rest = pieces(path, text)
    parts, above = [first], first.count("\n")
    for piece in rest:
        last = above + piece.count("\n")
        is_wanted = any(above < line <= last + (not piece.endswith("\n")) for line in lines)
        parts.append(piece if is_wanted else piece.encode(errors="replace").translate(_BLANKS).decode())
        above = last
    return "".join(parts)


def narrowed(path: str, before: str, after: str, is_kept: Callable[[str], bool] = lambda _: False) -> tuple[str, str]:
    """Both texts with blank lines in place of the pieces that they share, but for those that are kept."""
    if len(cut := pieces(path, before)) == 1:
        return before, after
    old, new, position = list[str](), list[str](), 0
    for number, piece in enumerate(cut, 1):
        start = after.find(piece, position)
        is_whole = start == 0 or (start > 0 and after[start - 1] == "\n")
        is_continued = number == len(cut) and start + len(piece) < len(after)
        if (
            not is_whole
            or is_continued
            or after[start + len(piece) : start + len(piece) + 1].isspace()
            or is_kept(piece)
        ):
            old.append(piece)
            continue
        old.append(blank := "\n" * piece.count("\n"))
        new += [after[position:start], blank]
        position = start + len(piece)
    return "".join(old), "".join([*new, after[position:]])


@lru_cache(maxsize=4)
def _pieces(path: str, text: str) -> tuple[str, ...]:
    language = language_for(path)
    if not language or language.name not in _STARTS:
        return (text,)
    starts = _STARTS[language.name].finditer(text)
    ends = [
        start.start() for start in starts if zlib.crc32(start[0].encode(errors="replace")) % _STATEMENTS_IN_A_PIECE == 0
    ]
    found, position, shortest = list[str](), 0, 0
    for end in ends:
        if end - position < shortest:
            continue
        if _parses(path, piece := text[position:end]):
            found.append(piece)
            position, shortest = end, 0
        else:  # the cut is within a statement or a string. Doubling keeps the time linear
            shortest = 2 * len(piece) if len(piece) > _ORDINARY_PIECE else 0
    return (*found, text[position:])


@lru_cache(maxsize=4096)
def _parses(path: str, piece: str) -> bool:
    language = language_for(path)
    assert language
    return not language.grammar_for(piece).parse(piece).has_error
