"""Which file a JavaScript or TypeScript import means: by its path, by tsconfig.json or by package.json."""

import json
import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from posixpath import basename, dirname
from typing import Any, cast

from residents.syntax.languages.data_formats import plain_json
from residents.syntax.languages.language import Edge, NoModules, Reader, read_nothing
from residents.syntax.languages.layout import joined, settings_for

THIS_FILE = "<this file>"  # `export { a as b }` is an import of the file's own name under another
_TYPED = (".ts", ".tsx", ".mts", ".cts", ".d.ts", ".d.mts", ".d.cts")
_UNTYPED = (".js", ".jsx", ".mjs", ".cjs", ".json")
_SUFFIX = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_BUILT = re.compile(r"^(\./)?(dist|build|lib|out)/((esm|cjs|types)/)?")


class JavaScriptModules(NoModules):
    def __init__(self, paths: Collection[str], read: Reader = read_nothing) -> None:
        super().__init__(paths, read)
        self._settings = cache(self._read_settings)
        self._options = cache(self._read_options)

    def name_of(self, path: str) -> str:
        return _SUFFIX.sub("", path).removesuffix("/index")

    def find(self, module: str, importer: str = "") -> list[Edge]:
        if not module or not _SUFFIX.search(importer):
            return []
        if module == THIS_FILE:
            return [Edge(importer)]
        for place, certain in self._places(module.partition("?")[0], importer):
            if path := self._file(place, importer):
                return [Edge(path, certain=certain)]
        return []

    def prefix_of(self, module: str, importer: str) -> str:
        """The part of an import that is an alias or a package's name, and no path."""
        options = self._options(settings_for(importer, self._paths, "tsconfig.json", "jsconfig.json"))
        imports = self._settings(settings_for(importer, self._paths, "package.json")).get("imports")
        prefixes = (pattern.partition("*")[0] for pattern in {**_table(options.get("paths")), **_table(imports)})
        if aliases := [prefix for prefix in prefixes if module.startswith(prefix)]:
            return max(aliases, key=len)
        if "baseUrl" in options and self._file(joined(options["baseUrl"], module), importer):
            return ""
        return "/".join(module.split("/")[: 1 + bool(re.match(r"@\w", module))]) + "/"

    def is_withheld(self, module: str) -> bool:
        """It names a part of one of the project's packages that the package's `exports` do not offer."""
        package = "/".join(module.split("/")[: 1 + module.startswith("@")])
        exports = self._settings(self._packages.get(package, "")).get("exports")
        return bool(exports) and module != package and not any(_mapped(exports, f".{module[len(package) :]}"))

    def _places(self, module: str, importer: str) -> Iterator[tuple[str, bool]]:
        if module.startswith("."):
            yield joined(dirname(importer), module), True
            yield from self._in_package(joined(dirname(importer), module, "package.json"), "")
            return
        options = self._options(settings_for(importer, self._paths, "tsconfig.json", "jsconfig.json"))
        base = options.get("baseUrl", options.get("pathsBase", ""))
        yield from ((joined(base, place), True) for place in _mapped(options.get("paths"), module))
        if "baseUrl" in options:
            yield joined(base, module), True
        manifest = settings_for(importer, self._paths, "package.json")
        for place in _mapped(self._settings(manifest).get("imports"), module):
            yield joined(dirname(manifest), place), True
        package = "/".join(module.split("/")[: 1 + module.startswith("@")])
        if package in self._packages:
            yield from self._in_package(self._packages[package], module[len(package) :])
        elif package.startswith(("@/", "~")):  # the usual alias in a bundler's settings, which are code
            yield joined(dirname(manifest), "src", module[2:]), False
        elif package == "$lib":  # SvelteKit's
            yield joined(dirname(manifest), "src", module[1:]), False

    def _in_package(self, manifest: str, rest: str) -> Iterator[tuple[str, bool]]:
        """What a package offers is often built, and then its source is a guess."""
        settings = self._settings(manifest)
        offered = list(_mapped(settings.get("exports"), f".{rest}"))
        if not rest:
            offered += _strings([settings.get(key) for key in ("source", "main", "module", "types", "exports")])
        yield from ((joined(dirname(manifest), place), True) for place in [*offered, f".{rest}"])
        for place in [*offered, f".{rest}"] if settings else ():
            yield joined(dirname(manifest), "src", _BUILT.sub("", place)), False

    def _file(self, place: str, importer: str) -> str:
        """TypeScript names `a.ts` as `a.js`. Where there are both, each language takes its own."""
        is_typed = importer.endswith(_TYPED)
        endings = _TYPED + _UNTYPED if is_typed else _UNTYPED + _TYPED
        stems = _SUFFIX.sub("", place), joined(place, "index")
        candidates = [stem + ending for stem in stems for ending in endings]
        candidates.insert(len(_TYPED) if is_typed and stems[0] != place else 0, place)
        return next((path for path in candidates if path in self._paths), "")

    @cached_property
    def _packages(self) -> dict[str, str]:
        manifests = sorted((path for path in self._paths if basename(path) == "package.json"), key=len, reverse=True)
        return {name: path for path in manifests for name in _strings(self._settings(path).get("name"))}

    def _read_options(self, path: str, seen: tuple[str, ...] = ()) -> dict[str, Any]:
        """With those that it extends or is split into. Each folder counts from the file that names it."""
        settings = self._settings(path) if path not in seen else {}
        options: dict[str, Any] = {}
        beside = [part for part in _strings(settings.get("references")) if part.endswith(".json")]
        for parent in beside + _strings(settings.get("extends")):
            file = joined(dirname(path), parent)
            options |= self._read_options(file if file in self._paths else f"{file}.json", (*seen, path))
        own = _table(settings.get("compilerOptions"))
        if "paths" in own:
            options |= {"paths": own["paths"], "pathsBase": dirname(path)}
        if isinstance(own.get("baseUrl"), str):
            options["baseUrl"] = joined(dirname(path), own["baseUrl"])
        return options

    def _read_settings(self, path: str) -> dict[str, Any]:
        try:
            return _table(json.loads(plain_json(self._read(path)))) if path in self._paths else {}
        except (ValueError, RecursionError):
            return {}


def _mapped(table: object, module: str) -> Iterator[str]:
    """By patterns with at most one star. An exact one comes first, then the longest prefix."""
    patterns = _table(table)
    for pattern in sorted(patterns, key=lambda pattern: ("*" in pattern, -pattern.find("*"))):
        if match := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)", 1), module):
            yield from (place.replace("*", "".join(match.groups())) for place in _strings(patterns[pattern]))


def _table(value: object) -> dict[str, Any]:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    """Those within a setting of any shape."""
    parts = cast("list[object]", value) if isinstance(value, list) else _table(value).values()
    return [value] if isinstance(value, str) else [string for part in parts for string in _strings(part)]
