"""The lines of a function that a change concerns."""

import re

from residents.domain.wording import mentions
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.reading.described import holds
from residents.families.file.strict.reading.intent import Intent
from residents.families.file.strict.reading.sites import Site
from residents.families.file.view import matching_lines
from residents.syntax.symbols import last_part

_MOST_LINES = 4


def suspect_lines(function: Function, site: Site, intent: Intent, may_guess: bool) -> list[int]:
    """In the order of the file. None where the change is too wide to be made line by line."""
    code = {line: function.lines[line - 1] for line in function.body if "`" not in function.lines[line - 1]}
    copied = intent.copies.get((function.path, site.name), ())
    found = [line for line in code if any(mentions(code[line], last_part(one.name)) for one in site.changes)]
    if any(change.kind == "result" for change in site.changes):
        found = _looking_into_results(code, found) or found
    found = found or [line for line in code if code[line].strip() in copied]
    # New wording often begins as the old did.
    marks = [*intent.anchors, *(" ".join(one.split()[:2]) for one in intent.anchors if " " in one)]
    found = found or [line for line in code if any(holds(code[line], mark) for mark in marks)]
    if not found and site.is_subject:
        found = [line for line in code if re.match(r"\s*return\b", code[line])]
    if not found and may_guess:
        nearest = matching_lines(function.code, site.instruction) or [len(function.body)]
        found = [line for line in [function.body.start + nearest[0] - 1] if line in code]
    return found if len(found) <= _MOST_LINES and len(copied) <= 1 else []


def _looking_into_results(code: dict[int, str], calls: list[int]) -> list[int]:
    """Where a result is first put into a variable: the lines that take that apart or compare it."""
    held = {line: found[1] for line in calls if (found := re.match(r"\s*(?:\w+ )?(\w+) = [\w.]+\(.*\);?$", code[line]))}
    use = r"\b{0}(?:[.\[]| (?:[=!]=|[<>]|is ))|(?:[=!]=|if|not) {0}\b"
    return [
        line for line in code if any(line > at and re.search(use.format(name), code[line]) for at, name in held.items())
    ]
