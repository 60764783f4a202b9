"""Where a name leads, through aliases, re-exports and star imports."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from residents.index.store import Store
from residents.index.terms import words_of
from residents.syntax.languages.known import LANGUAGES, language_for
from residents.syntax.languages.language import Edge, Modules, ModulesFactory, Reader
from residents.syntax.symbols import Kind, last_part, owner_of

_LONGEST_TRAIL = 200
_MOST_PARTS = 20
_FEW_FILES = 3  # a module of more is a package, whose files hand nothing on
_Seen = set[tuple[str, str]]


class ImportBinding(NamedTuple):
    """One name that an import gives a file."""

    module: str
    name: str
    alias: str
    top_level: bool = True
    implicit: bool = False  # no statement says so


class Graph:
    """A trail is an edge for each file that a name passes through, with what is left of the name there."""

    def __init__(self, store: Store, paths: Collection[str], read: Reader) -> None:
        self._store = store
        self._read = read
        self._paths = paths
        self.bindings = cache(self._bindings)
        self.defined = cache(self._defined)
        self.imports = cache(self._imports)
        self._modules = cache(self._make_modules)
        self._find = cache(self._find_files)
        self._definers = cache(self._find_definers)
        self._words = lru_cache(maxsize=64)(self._read_words)

    def modules(self, path: str) -> Modules | None:
        language = language_for(path)
        return self._modules(language.modules) if language else None

    def all_modules(self) -> list[Modules]:
        return [self._modules(factory) for factory in dict.fromkeys(language.modules for language in LANGUAGES)]

    def trail(self, path: str, name: str) -> list[Edge]:
        """The trail of a dotted name as the code of `path` uses it. Empty unless an import gives it that name."""
        return self._onward(path, name, set(), from_inside=True)

    def trail_of_import(self, path: str, binding: ImportBinding) -> list[Edge]:
        """The trail of an import. For a package or an implicit import, only the files whose names `path` uses."""
        modules, name = self.modules(path), binding.name.strip("*")
        trail = self._enter(modules, path, binding.module, name, set()) if modules else []
        is_unsaid = binding.implicit and binding.alias == "*" and not binding.top_level
        if name or not (is_unsaid or len(trail) > 1):
            return trail
        return [e for e in trail if e.path.rpartition("/")[2] in binding.module or self._uses_names_of(path, e.path)]

    def trail_of_dotted(self, name: str, near: str = "") -> list[Edge]:
        """The trail of a full name in a string, a setting or prose: `shop.cart.total` or `shop.cart:total`."""
        module, _, rest = name.replace(":", ".").strip(".").partition(".")
        return [edge for modules in self.all_modules() for edge in self._enter(modules, near, module, rest, set())]

    def trail_of_stars(self, path: str, name: str) -> list[Edge]:
        """The trail of a name through a file's includes and star imports, even if the file defines that name too."""
        return self._starred(path, self.bindings(path), name, {(path, name)})

    def definition_at(self, edge: Edge) -> str:
        """The innermost definition that the start of an edge's symbol names, or ""."""
        name = edge.symbol
        while name and name not in self.defined(edge.path):
            name = name.rpartition(".")[0]
        return name

    def _onward(self, path: str, name: str, seen: _Seen, *, from_inside: bool = False) -> list[Edge]:
        modules = self.modules(path)
        if not modules or (path, name) in seen or len(seen) > _LONGEST_TRAIL:
            return []
        seen.add((path, name))
        first, _, rest = name.partition(".")
        bindings = [binding for binding in self.bindings(path) if binding.top_level or from_inside]
        trail: list[Edge] = []
        for module, imported, alias, *_ in bindings:
            if not alias.startswith(first):
                continue
            if f"{name}.".startswith(f"{alias}."):
                trail += self._enter(modules, path, module, (imported + name[len(alias) :]).lstrip("."), seen)
            elif alias.startswith(f"{first}."):  # `import a.b` gives the name `a` too
                trail += self._enter(modules, path, first, rest, seen)
        is_private = first.startswith("_") and path.endswith((".py", ".pyi"))
        if trail or first in self.defined(path) or is_private:
            return list(dict.fromkeys(trail))
        return self._starred(path, bindings, name, seen)

    def _starred(self, path: str, bindings: list[ImportBinding], name: str, seen: _Seen) -> list[Edge]:
        """Files that define the name come first, since a long way through the others may be cut short."""
        modules = self.modules(path)
        stars = [self._find(modules, binding.module, path) for binding in bindings if modules and binding.alias == "*"]
        edges = [edge for files in stars for edge in self._may_hold(files, name)]
        edges.sort(key=lambda edge: name.partition(".")[0] not in self.defined(edge.path))
        return [hop for edge in edges for hop in self._through(edge, name, seen)]

    def _enter(self, modules: Modules, importer: str, module: str, name: str, seen: _Seen) -> list[Edge]:
        """The trail of `name` in a module: what the module holds, else a module within it, else a name it lacks."""
        files = self._find(modules, module, importer) if module else []
        if not name or name.count(".") > _MOST_PARTS:
            return list(files)
        first, _, rest = name.partition(".")
        return (
            [hop for edge in self._may_hold(files, name) for hop in self._through(edge, name, seen)]
            or self._enter(modules, importer, modules.inside(module, first), rest, seen)
            or [replace(edge, symbol=name) for edge in files if len(files) <= _FEW_FILES]
        )

    def _through(self, edge: Edge, name: str, seen: _Seen) -> list[Edge]:
        onward = [replace(hop, certain=hop.certain and edge.certain) for hop in self._onward(edge.path, name, seen)]
        is_held = onward or name.partition(".")[0] in self.defined(edge.path)
        return [replace(edge, symbol=name), *onward] if is_held else []

    def _may_hold(self, files: list[Edge], name: str) -> list[Edge]:
        if len(files) <= _FEW_FILES:
            return files
        parts = name.split(".")
        definers = self._definers(parts[0]) | self._definers(".".join(parts[:2]))
        return [edge for edge in files if edge.path in definers]

    def _uses_names_of(self, path: str, other: str) -> bool:
        """Whether `path` holds a top-level name of `other`, or a method that it adds to a type from elsewhere."""
        theirs, own = self.defined(other), self.defined(path)
        offered = (last_part(name) for name in theirs if owner_of(name) not in theirs and name not in own)
        return not self._words(path).isdisjoint(offered)

    def _bindings(self, path: str) -> list[ImportBinding]:
        sql = f"SELECT DISTINCT {', '.join(ImportBinding._fields)} FROM imports JOIN files ON id = file WHERE path = ?"
        return [ImportBinding(*row) for row in self._store.rows(sql, path)] if path in self._paths else []

    def _defined(self, path: str) -> dict[str, Kind]:
        sql = "SELECT name, kind FROM definitions d JOIN files f ON f.id = file WHERE path = ? ORDER BY d.id"
        return dict(self._store.rows(sql, path)) if path in self._paths else {}

    def _imports(self, path: str) -> set[str]:
        return {edge.path for binding in self.bindings(path) for edge in self.trail_of_import(path, binding)} - {path}

    def _make_modules(self, factory: ModulesFactory) -> Modules:
        return factory(self._paths, self._read)

    def _find_files(self, modules: Modules, module: str, importer: str) -> list[Edge]:
        return modules.find(module, importer)

    def _find_definers(self, name: str) -> set[str]:
        sql = "SELECT path FROM definitions JOIN files f ON f.id = file WHERE last = ? AND name = ?"
        return {path for (path,) in self._store.rows(sql, last_part(name), name)}

    def _read_words(self, path: str) -> set[str]:
        return set(words_of(self._read(path)))
