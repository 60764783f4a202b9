"""Keeps reply markers, line numbers and "rest unchanged" comments from being written into a file."""

import re
from pathlib import PurePosixPath

from residents.families.editing.reply import DIVIDER
from residents.syntax.outline import language_of
from residents.workspace.document import EditError

USE_BLOCKS = "Send only what changes, as SEARCH/REPLACE blocks."
ELISION = re.compile(
    r"^[ \t]*(?:#|//|/\*|<!--|--|;|\{/\*|\[|\(|\.\.\.)[\s.…(\[]*(?:(?:keep|the|all|your)\s+)*(?:"
    r"(?:rest|remainder) (?:of (?:the |your |this )?(?:\w+ )?(?:code|file|function|class|method|module|body|impl"
    r"|content|test|doc|config|logic)|(?:is |remains? |stays? )?(?:unchanged|the same|as before|omitted))"
    r"|(?:existing|previous|original|remaining|other) (?:\w+ ){1,2}"
    r"(?:\.\.\.|…|here|unchanged|omitted|remains?|stays?|as )"
    r"|(?:existing|previous|original|remaining|other) (?:code|methods|functions|content)\W*$"
    r"|(?:\w+ ){0,4}(?:unchanged|as before|omitted for brevity)\W*$).*"
    r"|^[ \t]*(?:#|//)[ \t]*(?:\.\.\.|…)[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_MARKER = re.compile(
    r"^(?:<{5,9} ?SEARCH|>{5,9} ?REPLACE|\*\*\* (?:Begin Patch|End Patch|\w+ File:.*)"
    r"|@@ -\d.*@@.*|</?(?:edit|assign)\b.*>)$",
    re.MULTILINE,
)
_NUMBERED = re.compile(r" *(\d{1,7}) ?(?:[|\u2502\u2192] ?|\t)(.*)")
_RULE = re.compile(r"[^\s#=][^=]*?::?(?!:?=).*")
_DIRECTIVE = re.compile(r"\s*(?:#|ifn?eq\b|ifn?def\b|else\b|endif\b)")


def refuse_residue(path: str, before: str, after: str) -> None:
    for elision in ELISION.finditer(after):
        if elision[0].strip() not in before:
            raise EditError(f"`{elision[0].strip()}` stands for text that you left out.", USE_BLOCKS)
    # In code, a marker is either a syntax error or inside a string. A document may show a diff in a fence.
    is_plain = not language_of(path) and not path.endswith((".diff", ".patch"))
    for marker in _MARKER.findall(after) if is_plain and not _MARKER.search(before) else ():
        if not (marker.startswith("@@") and "```" in after):
            raise EditError(f"`{marker}` would be written into your file.", USE_BLOCKS)


def refuse_second_divider(search: list[str], replacement: list[str], text: str) -> None:
    """A second `=======` line is allowed only if it underlines a heading, or is already in the file."""
    kept = set(zip(["", *search], search, strict=False))
    for above, line, below in zip(["", *replacement], replacement, [*replacement[1:], ""], strict=False):
        is_heading = len(line) in (len(above.rstrip()), len(below.rstrip()) * (not above.strip())) and above[-1:] != ";"
        is_known = (above, line) in kept or (line in search and f"\n{line}\n" in text)
        if DIVIDER.fullmatch(line) and not (is_heading or is_known):
            remedy = "A block has one. An underline must be exactly as long as its heading."
            raise EditError("That block has a second ======= line, which would be written into your file.", remedy)


def without_line_numbers(lines: list[str], text: str) -> list[str]:
    """Strips line numbers that were copied from a listing, unless the file itself has such lines."""
    numbered = [_NUMBERED.fullmatch(line) for line in lines if line.strip()]
    numbers = [int(found[1]) for found in numbered if found]
    if not (numbers and all(numbered) and numbers == sorted(numbers) and text.strip()):
        return lines
    if any(map(_NUMBERED.fullmatch, text.split("\n"))):
        return lines
    return [found[2] if (found := _NUMBERED.fullmatch(line)) else line for line in lines]


def with_recipe_tabs(path: str, before: str, after: str) -> str:
    """make takes only a tab for a recipe's indentation, and models write spaces."""
    name = PurePosixPath(path)
    if (name.stem.lower() not in ("makefile", "gnumakefile") and name.suffix != ".mk") or ".RECIPEPREFIX" in after:
        return after
    known, lines, in_rule = set(before.split("\n")), after.split("\n"), False
    for at, line in enumerate(lines):
        if not line.strip() or _DIRECTIVE.match(line) or (at and lines[at - 1].endswith("\\")):
            continue
        if not line[0].isspace():
            in_rule = _RULE.fullmatch(line) is not None
        elif in_rule and line[0] == " " and line not in known:
            lines[at] = f"\t{line.lstrip()}"
    return "\n".join(lines)
