"""Which file a Rust module path means, by Cargo's layout."""

import re
import tomllib
from collections.abc import Collection
from functools import cache, cached_property
from posixpath import basename, dirname

from residents.syntax.languages.language import Edge, NoModules, Reader, read_nothing
from residents.syntax.languages.layout import joined, nearest, settings_for

_TARGET_FOLDERS = ("tests", "examples", "benches", "src/bin")


class RustModules(NoModules):
    def __init__(self, paths: Collection[str], read: Reader = read_nothing) -> None:
        super().__init__(paths, read)
        self._home = cache(self._find_home)
        self._declared = cache(self._read_declared)

    def name_of(self, path: str) -> str:
        """As its own crate writes it."""
        return "::".join(["crate", *self._home(path)[1]])

    def find(self, module: str, importer: str = "") -> list[Edge]:
        if not module or not importer.endswith(".rs"):
            return []
        root, here = self._home(importer)
        first, *rest = module.split("::")
        places = [(root, [*here, first, *rest])]
        if first == "crate":
            places = [(root, rest)]
        elif first not in ("self", "super"):
            places += [(library, rest) for library in nearest(self._libraries.get(first, ()), importer)]
        return [Edge(path) for place in places if (path := self._file(*place))][:1]

    def inside(self, module: str, name: str) -> str:
        return f"{module}::{name}"

    def _file(self, root: str, parts: list[str]) -> str:
        folder: list[str] = []
        for part in parts:
            folder = (
                folder[:-1] if part == "super" else folder if part == "self" else [*folder, part.removeprefix("r#")]
            )
        stem = joined(dirname(root), *folder)
        return next(
            (path for path in ([f"{stem}.rs", f"{stem}/mod.rs"] if folder else [root]) if path in self._paths), ""
        )

    def _find_home(self, path: str) -> tuple[str, list[str]]:
        """The root file of a file's crate, and its module path there."""
        package = dirname(settings_for(path, self._paths, "Cargo.toml"))
        targets = [joined(package, folder) for folder in _TARGET_FOLDERS]
        is_library = any(path in roots for roots in self._libraries.values())
        if is_library or basename(path) in ("lib.rs", "main.rs") or dirname(path) in targets:
            return path, []
        anchor = settings_for(path, self._paths, "lib.rs", "main.rs")
        others = [*targets, *(dirname(root) for roots in self._libraries.values() for root in roots)]
        folders = [
            folder for folder in [dirname(anchor) if anchor else package, *others] if path.startswith(f"{folder}/")
        ]
        folder = max(folders, key=len, default="")
        parts = path.removeprefix(f"{folder}/").removesuffix(".rs").removesuffix("/mod").split("/")
        libraries = [root for roots in self._libraries.values() for root in roots if dirname(root) == folder]
        roots = [*libraries, joined(folder, "lib.rs"), joined(folder, "main.rs")]
        return max(roots, key=lambda root: (parts[0] in self._declared(root), root in self._paths)), parts

    def _read_declared(self, root: str) -> set[str]:
        return set(re.findall(r"\bmod +(\w+) *;", self._read(root))) if root in self._paths else set()

    @cached_property
    def _libraries(self) -> dict[str, list[str]]:
        """The root files of the tree's own crates, by the name that code gives them."""
        found: dict[str, list[str]] = {}
        for manifest in sorted(path for path in self._paths if basename(path) == "Cargo.toml"):
            try:
                settings = tomllib.loads(self._read(manifest))
                library = settings.get("lib", {})
                name = (library.get("name") or settings["package"]["name"]).replace("-", "_")
                found.setdefault(name, []).append(joined(dirname(manifest), library.get("path", "src/lib.rs")))
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                continue  # a workspace's manifest, or one that Cargo would refuse
        return found
