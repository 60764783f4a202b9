"""Which file a Python import means, without running anything."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from residents.syntax.languages.language import Edge, Reader, read_nothing

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")  # in the order that Python prefers them

Folder = tuple[str, ...]


class PythonModules:
    def __init__(self, paths: Collection[str], _read: Reader = read_nothing) -> None:
        self._paths = paths
        self._packages = _folders_with(("__init__.py", "__init__.pyi"), paths)
        self._projects = _folders_with(_PROJECT_FILES, paths)

    @cached_property
    def _by_last_part(self) -> dict[str, set[Folder]]:
        found: dict[str, set[Folder]] = defaultdict(set)
        for path in self._paths:
            if path.endswith((".py", ".pyi")) and (parts := _parts(path)):
                found[parts[-1]].add(parts)
        return found

    def name_of(self, path: str) -> str:
        packages = {_folder(path)} if _name(path).startswith("__init__.") else set[Folder]()
        return ".".join(_parts(path)[len(self._root_of(_folder(path), packages)) :])

    def find(self, module: str, importer: str = "") -> list[Edge]:
        name = module.lstrip(".")
        parts = tuple(name.split(".")) if name else ()
        home = _folder(importer)
        if level := len(module) - len(name):
            path = self._file(home[: len(home) - level + 1] + parts) if level <= len(home) + 1 else ""
            return [Edge(path)] if path else []
        if not parts:
            return []
        for root in self._search_path(home):
            if (path := self._file(root + parts)) and path != importer:
                return [Edge(path)]
        return [] if parts[0] in sys.stdlib_module_names else self._elsewhere(parts, home)

    def inside(self, module: str, name: str) -> str:
        return module + name if module.endswith(".") else f"{module}.{name}"

    def place_for(self, module: str) -> str:
        package, _, name = module.rpartition(".")
        folders = [edge.path.rpartition("/")[0] for edge in self.find(package) if "/__init__." in edge.path]
        return f"{folders[0]}/{name}.py" if folders else ""

    def _root_of(self, folder: Folder, new_packages: Collection[Folder] = ()) -> Folder:
        """The folder that must be on the search path for the modules in `folder` to be imported."""
        root: Folder = ()
        for depth in range(1, len(folder) + 1):
            here = folder[:depth]
            if here in self._packages or here in new_packages:
                return here[:-1] if len(here) - len(root) == 1 or root[-1:] != ("src",) else root
            if here in self._projects or here[-1] == "src" or not here[-1].isidentifier():
                root = here
        return root

    def _search_path(self, home: Folder) -> Iterator[Folder]:
        """Scripts and tests see the folder that they lie in, and those above it where a runner starts."""
        for depth in range(len(home), -1, -1):
            if not depth or home[:depth] not in self._packages:
                yield home[:depth]
                if (*home[:depth], "src") not in self._packages:
                    yield (*home[:depth], "src")

    def _elsewhere(self, parts: Folder, home: Folder) -> list[Edge]:
        """In another project of the repository, or wherever settings that we do not read put it. The nearest wins."""
        size = len(parts)
        roots = [whole[:-size] for whole in self._by_last_part.get(parts[-1], ()) if whole[-size:] == parts]
        roots = [root for root in roots if self._packages.isdisjoint(root[: n + 1] for n in range(len(root)))]
        nearness = {root: sum(root[: n + 1] == home[: n + 1] for n in range(len(root))) for root in roots}
        best = max(nearness.values(), default=0)
        nearest = sorted(root for root in roots if nearness[root] == best)
        is_certain = len(roots) == 1 and (*roots[0], parts[0]) in self._packages
        return [Edge(path, certain=is_certain) for root in nearest if (path := self._file(root + parts))]

    def _file(self, parts: Folder) -> str:
        candidates = (("/".join(parts) + ending).lstrip("/") for ending in _ENDINGS)
        return next((path for path in candidates if path in self._paths), "")


def _folders_with(names: tuple[str, ...], paths: Collection[str]) -> set[Folder]:
    return {_folder(path) for path in paths if path.endswith(names) and _name(path) in names}


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _folder(path: str) -> Folder:
    return tuple(path.split("/")[:-1])


def _parts(path: str) -> Folder:
    stem = _name(path).rpartition(".")[0]
    return _folder(path) if stem == "__init__" else (*_folder(path), stem)
