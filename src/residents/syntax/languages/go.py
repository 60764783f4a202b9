"""Go. A module is a package, which is every file of a folder."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from posixpath import basename, dirname

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, field, text_of
from residents.syntax.languages.language import Edge, Language, NoModules
from residents.syntax.languages.layout import grouped, joined, settings_for
from residents.syntax.languages.outline_query import EVERYTHING, OutlineQuery, implied
from residents.syntax.languages.references import references_in
from residents.syntax.symbols import Import, ImportedName, Outline, owner_of

_GRAMMAR = Grammar("go")
_OWN_PACKAGE, _OWN_TESTS = "<this package>", "<these tests>"
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_PACKAGE_NAME = re.compile(r"(?:go-)?([^/]+?)(?:-go|[./]v\d+)?$")


def _outline(_path: str, text: str) -> Outline:
    query = OutlineQuery(_GRAMMAR, text)
    imports = [imported for node, place in query.statements("import") for imported in _imports(node, place)]
    for package in query.nodes("package")[:1]:
        imports.append(implied(_OWN_TESTS if text_of(package).endswith("_test") else _OWN_PACKAGE, EVERYTHING))
        names = {definition.name for definition in query.definitions}
        # A method may lie in another file than its type, and is then found by way of this import.
        receivers = sorted(set(map(owner_of, names)) - names - {""})
        imports += [implied(_OWN_PACKAGE, ImportedName(name, name), top_level=True) for name in receivers]
    return Outline(query.definitions, tuple(imports))


def _imports(node: Node, place: Import) -> Iterator[Import]:
    for spec in (spec for child in node.named_children for spec in (child, *child.named_children)):
        module = field(spec, "path")[1:-1]
        if usual := _PACKAGE_NAME.search(module):
            alias = field(spec, "name") or usual[1].replace("-", "")
            yield replace(place, module=module, names=(EVERYTHING if alias == "." else ImportedName("", alias),))


class GoModules(NoModules):
    def name_of(self, path: str) -> str:
        settings = settings_for(path, self._paths, "go.mod")
        return joined(self._modules.get(settings, ""), dirname(path).removeprefix(dirname(settings)).lstrip("/"))

    def find(self, module: str, importer: str = "") -> list[Edge]:
        if not module or not importer.endswith(".go"):
            return []
        if module in (_OWN_PACKAGE, _OWN_TESTS):
            seen = (module == _OWN_PACKAGE, _is_test(importer))
            return [Edge(p) for p in self._packages.get(dirname(importer), ()) if p != importer and seen[_is_test(p)]]
        folder, certain = self._folder(module, importer)
        return [Edge(path, certain=certain) for path in self._packages.get(folder, ()) if not _is_test(path)]

    def _folder(self, module: str, importer: str) -> tuple[str, bool]:
        if module.startswith("."):
            return joined(dirname(importer), module), True
        own = settings_for(importer, self._paths, "go.mod")
        holders = [path for path, name in self._modules.items() if f"{module}/".startswith(f"{name}/")]
        if holders:
            holder = max(holders, key=lambda path: (len(self._modules[path]), path == own))
            return joined(dirname(holder), module[len(self._modules[holder]) + 1 :]), True
        if own or "." not in module.partition("/")[0]:
            return joined(dirname(own), "vendor", module), True
        # No go.mod says what the tree is called.
        tails = (folder for folder in self._packages if module.endswith(f"/{folder}"))
        return max(tails, key=len, default=module), False

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        return grouped((path for path in self._paths if path.endswith(".go")), dirname)

    @cached_property
    def _modules(self) -> dict[str, str]:
        settings = sorted(path for path in self._paths if basename(path) == "go.mod")
        return {path: match[1] for path in settings if (match := _MODULE.search(self._read(path)))}


def _is_test(path: str) -> bool:
    return path.endswith("_test.go")


GO = Language(
    "go",
    (".go",),
    _outline,
    partial(references_in, _GRAMMAR),
    lambda _: [_GRAMMAR.problems],
    GoModules,
    lambda _: _GRAMMAR,
)
