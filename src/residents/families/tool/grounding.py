"""Whether a call's values come from the request, and whether the request's words are all in the call."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from residents.domain.wording import mentions
from residents.families.tool.operation import Arguments, Schema, ToolOperation, as_map
from residents.index.terms import parts_of
from residents.library.ranking import shared_terms

_GROUPING = re.compile(r"(?<=\d),(?=\d{3}\b)")
_NUMBER, _WORD = re.compile(r"\d+(?:\.\d+)?"), re.compile(r"\w+(?:(?:[-./@']|,(?=\d{3}\b))\w+)*")
# Fewer than a search ignores, since "not", "if" and "by" change what is asked for.
_FILLERS = (
    "a an all the and as at for from in into of on to with is it its this me my i you "
    "please thanks can could would want need use using named called hint"
)
_SYNONYMS = ("post create add make new insert", "patch put update set change edit modify mark", "delete remove drop")


def is_shown(value: Any, text: str) -> bool:
    """Whether the request holds any part of the value, in any spelling. A boolean always passes."""
    parts = list(_parts(value))
    return not parts or any(_resembles(part, text) for part in parts)


def without_idle_options(operation: ToolOperation, arguments: Arguments, text: str) -> Arguments:
    """Those that the request does not name, and that are empty or a list of other words. They would hide results."""

    def is_idle(name: str, value: Any) -> bool:
        is_free = "enum" not in operation.parameters.get(name, {}).get("items", {})
        is_made_up = value in ("", [], {}) or (isinstance(value, list) and is_free and not is_shown(value, text))
        return is_made_up and name not in operation.required and not is_shown(name, text)

    return {name: value for name, value in arguments.items() if not is_idle(name, value)}


def without_padding(operation: ToolOperation, arguments: Arguments, text: str) -> Arguments:
    """A small model fills an object with fields that nobody asked for, and with copies of the other arguments."""

    def is_mentioned(name: str, value: Any) -> bool:
        inner = (is_mentioned(*member) for member in as_map(value).items())
        return is_shown(name, text) or any(_resembles(part, text) for part in _parts(value)) or any(inner)

    def trimmed(value: Any, schema: Schema) -> Any:
        kept = {
            name: trimmed(item, schema.get("properties", {}).get(name, {}))
            for name, item in as_map(value).items()
            if name in schema.get("required", ())
            or (is_mentioned(name, item) and (name, item) not in arguments.items())
        }
        return kept or value  # if all of it is made up, it is a guess

    return {name: trimmed(value, operation.parameters.get(name, {})) for name, value in arguments.items()}


def guesses_in(
    fields: Arguments, schemas: Mapping[str, Schema], text: str, within: str = ""
) -> Iterator[tuple[str, Any]]:
    """Fields whose value the request does not state, or whose name is in neither it nor the schema."""
    for name, value in fields.items():
        schema, is_named = schemas.get(name, {}), is_shown(name, text)
        if name not in schemas and not is_named:
            yield f"{within}{name}", value
        elif members := as_map(value):
            yield from guesses_in(members, schema.get("properties", {}), text, f"{within}{name}.")
        elif not ("enum" in schema or ("default" in schema and value == schema["default"])):
            # A switch among the arguments has been questioned already. Null or an empty list may clear a field.
            is_plain = is_named or (isinstance(value, bool) and not within)
            if not (_is_stated(value, text) if [*_parts(value)] else is_plain):
                yield f"{within}{name}", value


def words_left_out(operation: ToolOperation, arguments: Arguments, text: str, tool: str) -> list[str]:
    """The request's words that a call does not account for, such as a condition or a second step."""
    verbs = {*parts_of(operation.name), operation.route.get("method", "").lower()}
    synonyms = " ".join(group for group in _SYNONYMS if not verbs.isdisjoint(group.split()))
    about = f"{tool} {operation.description} {operation.route.get('path', '')} {synonyms} {_FILLERS}"
    call = f"{operation.call(arguments)} {' '.join(map(str, _parts(arguments)))} {about}"

    def is_covered(word: str) -> bool:
        if _NUMBER.fullmatch(plain := _GROUPING.sub("", word)) and float(plain) in _parts(arguments):
            return True
        return mentions(call.lower(), word.lower()) or (word.isalpha() and bool(shared_terms(word, call)))

    return [word for word in dict.fromkeys(_WORD.findall(text)) if not is_covered(word)]


def empties_unasked(operation: ToolOperation, arguments: Arguments, text: str) -> bool:
    """Whether it deletes all of `/records`, where the request may only have said "the record"."""
    last = operation.route.get("path", "").rstrip("/").rpartition("/")[2].lower()
    is_whole = (
        operation.route.get("method") == "DELETE" and "{" not in last and arguments.keys() <= {*operation.required}
    )
    return is_whole and not mentions(text.lower(), last)


def _is_stated(value: Any, text: str) -> bool:
    """Whether the request holds all of it, as it is. A model with nothing to go by may copy the whole request."""
    texts = [part.lower() for part in _parts(value) if isinstance(part, str)]
    numbers = {f"{abs(part):.15g}" for part in _parts(value) if not isinstance(part, str)}
    return (
        all(mentions(text.lower(), part) for part in texts)
        and text.strip(" .\n").lower() not in (part.strip(" .") for part in texts)
        and numbers <= {f"{float(found):.15g}" for found in _NUMBER.findall(_GROUPING.sub("", text))}
    )


def _parts(value: Any) -> Iterator[str | float]:
    if isinstance(value, list | dict):
        inner: list[Any] = [*(value.values() if isinstance(value, dict) else value)]  # pyright: ignore[reportUnknownMemberType]
        yield from (part for item in inner for part in _parts(item))
    elif value not in (None, "") and not isinstance(value, bool):
        yield value


def _resembles(part: str | float, text: str) -> bool:
    if isinstance(part, str):
        return bool(shared_terms(part, text)) or part.lower() in text.lower()
    return _digits(f"{part:.15g}") in map(_digits, re.findall(r"\d+(?:[.,]\d+)*", text))


def _digits(number: str) -> str:
    """Those that stay when "5%" becomes 0.05, or "1.2M" 1200000."""
    return re.sub(r"\D", "", number).strip("0")
