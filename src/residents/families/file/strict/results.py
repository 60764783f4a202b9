"""Whether a function's users must treat its result in a new way. No signature shows that."""

import re
from collections.abc import Sequence

from residents.domain.verdict import Difference
from residents.families.file.strict.function import SourceFunction
from residents.syntax.lexer import without_strings

_RAISE = re.compile(r"\b(?:raise|throw(?: new)?) ([\w.]+)")


def new_result(old: SourceFunction, new: SourceFunction, differences: Sequence[Difference]) -> str:
    """In words: it raises something new, or gives another type. Empty if it does neither."""
    if errors := sorted(set(_RAISE.findall(new.code)) - set(_RAISE.findall(old.code))):
        return f"raises {errors[0]}."
    for seen in differences:
        if _shape(seen.before) != _shape(seen.after) and "raises" not in (_shape(seen.before), _shape(seen.after)):
            return f"returns {seen.after} where it returned {seen.before}."
    return "returns another type." if not differences and _written_shapes(old) != _written_shapes(new) else ""


def _written_shapes(function: SourceFunction) -> set[str]:
    """Of the values that it returns, as far as they are written out."""
    values = re.findall(r"\breturn ([^\n;]+)", without_strings(function.path, function.code))
    tuples = {"(" for value in values if "," in re.sub(r"[(\[{].*", "", value) or re.search(r"\), \w[^\]}]*$", value)}
    return tuples | {
        _shape(value) for value in values if re.match(r"[\[{]|-?\d+$|None|null|new |[A-Z][a-z]\w*\(", value)
    }


def _shape(value: str) -> str:
    """Of a value as it is printed: a number, a string, a list, an object of some class and so on."""
    start = re.match(r"-?\d|['\"]|[A-Za-z]+|.?", value)
    assert start
    return {"True": "False", "true": "false", "'": '"'}.get(start[0], "0" if start[0][-1:].isdigit() else start[0])
