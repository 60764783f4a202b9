"""Java. A module is a class, which is one file, or a package, which is many."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache, cached_property
from posixpath import basename, dirname

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, text_of
from residents.syntax.languages.language import Edge, Language, NoModules, Reader, read_nothing
from residents.syntax.languages.layout import grouped, nearest
from residents.syntax.languages.outline_query import EVERYTHING, OutlineQuery, dotted, implied, unstated
from residents.syntax.languages.references import references_in
from residents.syntax.symbols import Import, ImportedName, Outline, Reference, last_part

_GRAMMAR = Grammar("java")
_OWN_FOLDER = "<this folder>"
_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_FULL_NAME = re.compile(r"(?<![\w.])(?!javax?\.|this\.)(?:[a-z_]\w*+\.)++[A-Z]\w*+")
_ALL_MEMBERS = re.compile(r"^\s*import\s+(?:static\s+)?(?:[a-z_]\w*+\.)*+([A-Z][\w.]*)\.\*", re.MULTILINE)
_SOURCE_ROOT = re.compile(r"(.*/)?src/\w+/java/|(.*/)?(src|tests?)/")


def _outline(_path: str, text: str) -> Outline:
    query = OutlineQuery(_GRAMMAR, text)
    imports = [_import(_written(node), place) for node, place in query.statements("import")]
    packages = [dotted(node) for node in query.nodes("package")] or [_OWN_FOLDER]
    for name in sorted({name for name, _ in unstated(_FULL_NAME, text, imports)}):
        imports.append(implied(name, ImportedName(last_part(name), name)))
    return Outline(query.definitions, (*imports, implied(packages[0], EVERYTHING)) if text else ())


def _written(node: Node) -> list[str]:
    return [part for child in node.named_children if not child.is_extra for part in text_of(child).split(".")]


def _import(parts: list[str], place: Import) -> Import:
    """The first name with a capital is the file's class, and the rest lies within it."""
    at = next((at for at, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
    inner = [part for part in parts[at:] if part != "*"]
    if not inner:
        return replace(place, module=".".join(parts[:-1]), names=(EVERYTHING,))
    return replace(place, module=".".join(parts[: at + 1]), names=(ImportedName(".".join(inner), inner[-1]),))


def _references(text: str) -> list[Reference]:
    """After `import static Tax.*`, a bare `rate` may be `Tax.rate`."""
    references = references_in(_GRAMMAR, text)
    bare = [reference for reference in references if not reference.name.startswith(".")]
    owners = map(last_part, _ALL_MEMBERS.findall(text))
    return references + [replace(reference, name=f"{owner}.{reference.name}") for owner in owners for reference in bare]


class JavaModules(NoModules):
    """The files of a folder are taken to be of the package that the first of them states."""

    def __init__(self, paths: Collection[str], read: Reader = read_nothing) -> None:
        super().__init__(paths, read)
        self._package_in = cache(self._read_package)

    def name_of(self, path: str) -> str:
        return f"{self._package_in(dirname(path))}.{basename(path).removesuffix('.java')}".lstrip(".")

    def find(self, module: str, importer: str = "") -> list[Edge]:
        if module == _OWN_FOLDER:
            return [Edge(path) for path in self._files_in("", importer) if path != importer]
        package, _, name = module.rpartition(".")
        classes = nearest([p for p in self._files_in(package, importer) if basename(p) == f"{name}.java"], importer)
        if classes or not module:
            return [Edge(path, certain=len(classes) == 1) for path in classes]
        return [Edge(path) for path in self._files_in(module, importer) if path != importer]

    def inside(self, module: str, name: str) -> str:
        return f"{module}.{name}"

    def _files_in(self, package: str, importer: str) -> list[str]:
        """Tests see the main code of their package, and not the other way round."""
        folders = self._packages.get(package, ())
        if not package:
            return [p for folder in folders if _project(folder) == _project(importer) for p in self._folders[folder]]
        is_main = "src/main/" in importer
        return [p for folder in folders if not (is_main and "src/test/" in folder) for p in self._folders[folder]]

    def _read_package(self, folder: str) -> str:
        for path in self._folders.get(folder, ())[:1]:
            return match[1] if (match := _PACKAGE.search(self._read(path))) else ""
        root = _SOURCE_ROOT.match(f"{folder}/")
        return folder[root.end() if root else 0 :].replace("/", ".")

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        return grouped((path for path in self._paths if path.endswith(".java") and "-" not in basename(path)), dirname)

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        return grouped(self._folders, self._package_in)


def _project(path: str) -> str:
    """Classes without a package see each other within one project."""
    root = _SOURCE_ROOT.match(f"{path}/")
    return root[1] or root[2] or "" if root else dirname(path) if path.endswith(".java") else path


JAVA = Language(
    "java",
    (".java",),
    _outline,
    _references,
    lambda _: [_GRAMMAR.problems],
    JavaModules,
    lambda _: _GRAMMAR,
    "class _ {",
)
