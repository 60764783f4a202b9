"""The definitions, imports and references of one text."""

from dataclasses import replace
from functools import lru_cache

from residents.syntax.errors import parsable
from residents.syntax.languages.known import language_for
from residents.syntax.pieces import pieces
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
    if not language or len(cut := pieces(path, text)) == 1:
        return language.outline(path, text) if language else Outline()
    definitions, imports, reexports, above = list[Definition](), list[Import](), set[str](), 0
    for piece in cut:
        part = _piece_outline(path, piece)
        definitions += (_shifted(found, above) for found in part.definitions)
        imports += (replace(i, start=i.start + above, end=i.end + above) if i.start else i for i in part.imports)
        reexports |= part.reexports
        above += piece.count("\n")
    return Outline(tuple(definitions), tuple(imports), frozenset(reexports))


@lru_cache(maxsize=2048)
def _piece_outline(path: str, piece: str) -> Outline:
    language = language_for(path)
    return language.outline(path, piece) if language else Outline()


def _shifted(found: Definition, lines: int) -> Definition:
    return replace(
        found, start=found.start + lines, end=found.end + lines, header=found.header + lines, body=found.body + lines
    )


def snippet_outline(path: str, code: str) -> Outline:
    """The outline of a piece of a file, which may be members without their class. Those get their bare names."""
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
