"""Whether a function's users must treat its result in a new way. No signature shows that."""

import re
from collections.abc import Sequence

from residents.domain.verdict import Difference
from residents.families.file.strict.function import SourceFunction
from residents.syntax.lexer import bracketed, without_strings

_RAISE = re.compile(r"\b(?:raise|throw(?: new)?) ([\w.]+)")


def new_result(old: SourceFunction, new: SourceFunction, differences: Sequence[Difference]) -> str:
    """In words: it raises something new, or gives another type. Empty if it does neither."""
    if errors := sorted(set(_RAISE.findall(new.code)) - set(_RAISE.findall(old.code))):
        return f"raises {errors[0]}."
    for seen in differences:
        if _shape(seen.before) != _shape(seen.after) and "raises" not in (_shape(seen.before), _shape(seen.after)):
            return f"returns {seen.after} where it returned {seen.before}."
    return "returns another type." if not differences and _written_shapes(old) != _written_shapes(new) else ""


def moved_parts(differences: Sequence[Difference]) -> tuple[tuple[str, str], ...]:
    """Where each part of the old result is in the new one, as `[0]` and `.km`. Empty unless all have a place."""
    pairs = [(_parts(seen.before), _parts(seen.after)) for seen in differences if not seen.after.startswith("raises")]
    pairs = [(old, new) for old, new in pairs if old.keys() == pairs[0][0].keys()]
    moved: dict[str, str] = {}
    for old in pairs[0][0] if pairs else ():
        same = [new for new in pairs[0][1] if all(before[old] == after.get(new) for before, after in pairs)]
        same = [new for new in same if new not in moved.values()]
        if not same:
            return ()
        moved[old] = min(same, key=lambda new: new.strip('.["]') != old.strip('.["]'))  # else the first
    return tuple(moved.items())


def _parts(value: str) -> dict[str, str]:
    """The parts of a printed value, by the expression that reads each. A plain value is its own one part."""
    if not re.match(r"(\w+ ?)?[(\[{]", value):
        return {"": value}
    parts: dict[str, str] = {}
    for number, item in enumerate(bracketed(value)[0]):
        named = re.fullmatch(r"(?s)(?:(\w+)|'(\w+)')(?:=|: )(.*)", item)
        access = f"[{number}]" if not named else f".{named[1]}" if named[1] else f'["{named[2]}"]'
        parts[access] = named[3] if named else item
    return parts


def _written_shapes(function: SourceFunction) -> set[str]:
    """The shapes of the values that it returns, where those are written as literals."""
    values = re.findall(r"\breturn ([^\n;]+)", without_strings(function.path, function.code))
    tuples = {"(" for value in values if "," in re.sub(r"[(\[{].*", "", value) or re.search(r"\), \w[^\]}]*$", value)}
    return tuples | {
        _shape(value) for value in values if re.match(r"[\[{]|-?\d+$|None|null|new |[A-Z][a-z]\w*\(", value)
    }


def _shape(value: str) -> str:
    """The kind of a printed value: a number, a string, a list, an object of some class and so on."""
    start = re.match(r"-?\d|['\"]|[A-Za-z]+|.?", value)
    assert start
    return {"True": "False", "true": "false", "'": '"'}.get(start[0], "0" if start[0][-1:].isdigit() else start[0])
