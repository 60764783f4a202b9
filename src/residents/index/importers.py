"""Who imports a file. Only the imports that could mean it are resolved, so the repository's size hardly matters."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from residents.index.graph import Graph, ImportBinding
from residents.index.store import Store
from residents.index.terms import words_of
from residents.syntax.symbols import owner_of

_NAMES_NO_FILE = re.compile(r"<.* .*>|(?:\W|self|super|crate)*")  # `..`, `super::super`, `<this package>`
_BINDINGS = (
    f"SELECT DISTINCT path, {', '.join(ImportBinding._fields)} FROM imports JOIN files ON id = file "
    "WHERE module = ? AND name = ?"
)

_Target = tuple[str, str]  # a module as it is written, and a name in it


class Importers:
    def __init__(self, store: Store, graph: Graph) -> None:
        self._store = store
        self._graph = graph
        self._trail = cache(graph.trail_of_import)
        self.of = cache(self._of)

    def _of(self, path: str) -> set[str]:
        """An import spells the file's name, is an alias of it, lies below it, or takes a name that was handed on."""
        modules = self._graph.modules(path)
        folder, slash, file = path.rpartition("/")
        words = {*words_of(file.partition(".")[0])[-1:], *words_of(modules.name_of(path) if modules else "")[-1:]}
        tried = {*self._spelling(words), *self._aliases.get(path, ())}
        waiting = [
            *self._bindings(tried),
            *(importer for importer in self._nameless if importer[0].startswith(folder + slash)),
        ]
        found: set[str] = set()
        while waiting:
            user, binding = waiting.pop()
            if any(edge.path == path for edge in self._trail(user, binding)):
                found.add(user)
                fresh = self._spelling(self._handed_on(path, binding)) - tried
                tried |= fresh
                waiting += self._bindings(fresh)
        return found - {path}

    def _handed_on(self, path: str, binding: ImportBinding) -> list[str]:
        if not binding.top_level or binding.alias != "*":
            return [binding.alias] if binding.top_level else []
        defined = [name for name in self._graph.defined(path) if not owner_of(name)]
        return defined + [binding.alias for binding in self._graph.bindings(path) if binding.top_level]

    def _spelling(self, words: Iterable[str]) -> set[_Target]:
        return {target for word in words for target in self._by_word.get(word, ())}

    def _bindings(self, targets: Iterable[_Target]) -> Iterator[tuple[str, ImportBinding]]:
        for target in targets:
            yield from ((path, ImportBinding(*rest)) for path, *rest in self._store.rows(_BINDINGS, *target))

    @cached_property
    def _targets(self) -> dict[_Target, str]:
        """Each with one file that imports it."""
        distinct = "SELECT module, name, min(file) AS file FROM imports GROUP BY module, name"
        rows = self._store.rows(f"SELECT module, name, path FROM ({distinct}) JOIN files ON id = file")
        return {(module, name): path for module, name, path in rows}

    @cached_property
    def _nameless(self) -> list[tuple[str, ImportBinding]]:
        return list(self._bindings(target for target in self._targets if _NAMES_NO_FILE.fullmatch(target[0])))

    @cached_property
    def _by_word(self) -> dict[str, list[_Target]]:
        found: dict[str, list[_Target]] = defaultdict(list)
        for module, name in self._targets:
            for word in words_of(module.rstrip("/").rpartition("/")[2]) + words_of(name):
                found[word].append((module, name))
        return found

    @cached_property
    def _aliases(self) -> dict[str, list[_Target]]:
        """By file. Settings can give a file any name, as tsconfig.json and Cargo.toml do."""
        by_module: dict[str, list[_Target]] = defaultdict(list)
        for target in self._targets:
            by_module[target[0]].append(target)
        found: dict[str, list[_Target]] = defaultdict(list)
        for module, targets in by_module.items():
            importer = self._targets[targets[0]]
            modules = self._graph.modules(importer) if not module.startswith(".") else None
            for edge in modules.find(module, importer) if modules else ():
                found[edge.path] += targets
        return found
