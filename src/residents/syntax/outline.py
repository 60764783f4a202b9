"""The definitions, imports and references of one text."""

from dataclasses import replace
from functools import lru_cache

from residents.syntax.errors import parsable
from residents.syntax.languages.known import language_for
from residents.syntax.symbols import Definition, Import, ImportedName, Outline, Reference

__all__ = [
    "Definition",
    "Import",
    "ImportedName",
    "Outline",
    "Reference",
    "language_of",
    "lines_of",
    "outline_of",
    "references_of",
    "snippet_outline",
]


def language_of(path: str) -> str:
    language = language_for(path)
    return language.name if language else ""


@lru_cache(maxsize=256)
def outline_of(path: str, text: str) -> Outline:
    """Empty for an unknown language, and tolerant of syntax errors. What functions hold is not listed."""
    language = language_for(path)
    return language.outline(path, text) if language else Outline()


def snippet_outline(path: str, code: str) -> Outline:
    """Of a piece of a file, which may be members without their class. Those get their bare names."""
    text = parsable(path, code)
    outline = outline_of(path, text)
    if text == code:
        return outline
    members = (
        replace(definition, name=definition.name.removeprefix("_."))
        for definition in outline.definitions
        if definition.name != "_"
    )
    return replace(outline, definitions=tuple(members))


@lru_cache(maxsize=64)
def references_of(path: str, text: str) -> tuple[Reference, ...]:
    """The names that the code uses, outside its imports."""
    language = language_for(path)
    return tuple(language.references(text)) if language else ()


def lines_of(text: str, definition: Definition) -> str:
    return "\n".join(text.split("\n")[definition.start - 1 : definition.end])
