"""C and C++. An include hands on all that its header declares, and leads to the header's source too."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from posixpath import basename, dirname, splitext

from residents.syntax.languages.brackets import unbalanced
from residents.syntax.languages.grammar import Grammar, field
from residents.syntax.languages.language import Edge, Language, NoModules, Reader, read_nothing
from residents.syntax.languages.layout import grouped, joined, nearest
from residents.syntax.languages.outline_query import EVERYTHING, OutlineQuery, implied
from residents.syntax.languages.references import references_in
from residents.syntax.symbols import Definition, Import, ImportedName, Outline, Reference

_C, _CPP = Grammar("c"), Grammar("cpp")
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp")
_EXPORT_MACRO = re.compile(r"\b(class|struct) [A-Z][A-Z\d_]+(?= \w+(?: final)?\s*[:{])")  # `class API Cart {`
_NAMESPACES = re.compile(r"(?!std\.)(?:[a-z]\w*\.)+")


def _outline(grammar: Grammar, path: str, text: str) -> Outline:
    query = OutlineQuery(grammar, _EXPORT_MACRO.sub(r"\1", text))
    includes = [
        replace(place, module=field(node, "path").strip('"'), names=(EVERYTHING,))
        for node, place in query.statements("import")
    ]
    guards = set(re.findall(r"#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*$", text, re.MULTILINE))
    definitions = tuple(
        _without_namespace(definition) for definition in query.definitions if definition.name not in guards
    )
    return Outline(definitions, (*includes, *_declared_elsewhere(path, includes, definitions)))


def _without_namespace(definition: Definition) -> Definition:
    """`shop::Cart::weigh` is `Cart.weigh`, as in its header."""
    return replace(definition, name=re.sub(r"^(?:[a-z]\w*\.)+(?=[A-Z]\w*\.)", "", definition.name))


def _declared_elsewhere(path: str, includes: list[Import], definitions: tuple[Definition, ...]) -> Iterator[Import]:
    """A source relies on its own header for each function that it defines for others."""
    shared = (
        definition.name
        for definition in definitions
        if definition.kind == "function" and not definition.signature.startswith("static")
    )
    names = [ImportedName(name, name) for name in dict.fromkeys(shared)]
    for include in includes if names and path.endswith(_SOURCES) else ():
        if _stem(include.module) == _stem(path):
            yield implied(include.module, *names, top_level=True)


def _cpp_references(text: str) -> list[Reference]:
    """Definitions are listed without their namespaces, so `shop::Cart` may be `Cart`."""
    references = references_in(_CPP, text)
    qualified = set(re.findall(r"(\w+)::", text))
    spaces = (
        (reference, _NAMESPACES.match(reference.name))
        for reference in references
        if reference.name.partition(".")[0] in qualified
    )
    return references + [replace(reference, name=reference.name[space.end() :]) for reference, space in spaces if space]


class IncludeModules(NoModules):
    """The compiler's search path is not known, so a header that is not beside its user is found by its ending."""

    def __init__(self, paths: Collection[str], read: Reader = read_nothing) -> None:
        super().__init__(paths, read)
        self._sources = cache(self._find_sources)

    def name_of(self, path: str) -> str:
        return re.sub(r"^(.*/)?include/|^src/", "", path)

    def find(self, module: str, importer: str = "") -> list[Edge]:
        headers = self._headers(module, importer) if importer.endswith(_SOURCES + _HEADERS) else []
        sources = [replace(edge, path=path) for edge in headers for path in self._sources(edge.path)]
        return [edge for edge in headers + sources if edge.path != importer]

    def _headers(self, module: str, importer: str) -> list[Edge]:
        name = module.strip("<>")
        if name == module and (beside := joined(dirname(importer), name)) in self._paths:
            return [Edge(beside)]
        found = [path for path in self._by_stem.get(_stem(name), ()) if f"/{path}".endswith(f"/{name.lstrip('./')}")]
        # `<time.h>` is the system's, though some folder here may have one too.
        is_offered = name == module or "/" in name or any(f"/{p}".endswith(f"/include/{name}") for p in found)
        return [Edge(path, certain=is_offered and len(found) == 1) for path in nearest(found, importer)]

    def _find_sources(self, header: str) -> list[str]:
        """The source files that have the header's name and include it."""
        include = re.compile(rf'#\s*include\s*["<]([^">]*{re.escape(basename(header))})[">]')
        sources = [path for path in self._by_stem.get(_stem(header), ()) if path.endswith(_SOURCES)]
        named = ((path, name) for path in sources for name in include.findall(self._read(path)))
        return [path for path, name in named if header in (edge.path for edge in self._headers(name, path))]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return grouped((path for path in self._paths if path.endswith((*_SOURCES, *_HEADERS, ".inc", ".def"))), _stem)


def _stem(path: str) -> str:
    return splitext(basename(path.strip("<>")))[0]


def _language(name: str, suffixes: tuple[str, ...], grammar: Grammar) -> Language:
    """With macros, valid code is beyond any grammar, so only brackets are judged."""
    references = _cpp_references if grammar is _CPP else partial(references_in, grammar)
    return Language(
        name,
        suffixes,
        partial(_outline, grammar),
        references,
        lambda _: [unbalanced],
        IncludeModules,
        lambda _: grammar,
    )


C = _language("c", (".c",), _C)
C_HEADER = _language("c", (".h",), _CPP)  # it may be of either language
CPP = _language("cpp", _SOURCES[1:] + _HEADERS[1:], _CPP)
