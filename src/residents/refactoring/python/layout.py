"""Where Python modules and definitions will be, and what they are called from there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from posixpath import dirname, join

from residents.refactoring.python.imports import relative_module
from residents.refactoring.python.names import NameResolver, is_python, module_parts
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.refactorer import Place
from residents.refactoring.source import Source
from residents.syntax.languages.python_modules import PythonModules


@dataclass(frozen=True)
class Layout:
    names: NameResolver
    files: Mapping[str, str] = field(default_factory=dict[str, str])  # a module's new path
    homes: Mapping[Place, str] = field(default_factory=dict[Place, str])  # a definition's
    patched: Mapping[Place, str] = field(default_factory=dict[Place, str])  # where a mock must now replace a name
    shared: Collection[Place] = ()  # those of them that are still read in the old place too

    @cached_property
    def stems(self) -> dict[str, list[str]]:
        """The modules that do not merely go along with their package, by their names."""
        found: dict[str, list[str]] = {}
        for path in self.files:
            if self.new_stem(path) != module_parts(path)[-1] or not self.stays_in_package(path):
                found.setdefault(module_parts(path)[-1], []).append(path)
        return found

    def follows(self, source: Source, at: int, place: Place, *, is_mock: bool, is_replaced: bool) -> bool:
        """Whether a string that names a variable of a module must name the new module.

        A mock replaces the variable, or a member of it. One that replaces what both modules read is asked about.
        """
        if is_replaced and place in self.shared:
            question = f"{place[1]} is now read in {self.patched[place]} too. Must {{lines}} replace it there as well?"
            self.names.codebase.doubt(source.path, question, [source.line(at)])
        is_only_there = is_mock and place in self.patched and place not in self.shared
        return is_only_there or (not is_replaced and place in self.homes)

    def new_stem(self, path: str) -> str:
        return module_parts(self.files[path])[-1]

    def stays_in_package(self, path: str) -> bool:
        package = package_of(path)
        return self.files.get(package, package) == package_of(self.files[path])

    def full_name(self, path: str, old: str = "", written: str = "") -> str:
        """A module's dotted name, counted from the same folder as `written`, the name by which `old` was imported."""
        root, parts = module_parts(old)[: -written.count(".") - 1], module_parts(path)
        is_below = written and not written.startswith(".") and parts[: len(root)] == root
        return ".".join(parts[len(root) :]) if is_below and (root or "src" not in parts[:1]) else self._name_of(path)

    def spelling(self, path: str, importer: str, old: str, written: str) -> str:
        """How `importer` should name the module at `path`: relatively if `written` is, and otherwise in full."""
        tops = {self._name_of(file).partition(".")[0] for file in (path, importer)}
        if written.startswith(".") and (len(tops) == 1 or dirname(path) == dirname(importer)):
            return relative_module(path, importer)
        return self.full_name(path, old, written)

    def module_for(self, path: str, importer: PythonSource, model: PythonSource) -> str:
        """How to import `path`, in the style of `importer`, or failing that of `model` or its neighbours."""
        top, is_near = self._name_of(path).partition(".")[0], dirname(path) == dirname(importer.path)
        neighbours = (file for file in self.names.codebase.below(dirname(model.path))[:8] if is_python(file))
        for source in chain((importer, model), map(self.names.source, neighbours)):
            modules = [item.module for item in source.import_items().values()]
            own = [module for module in modules if module.partition(".")[0] in ("", top)]
            alike = [m for m in own if (dirname(self.names.module(m, source.path)) == dirname(source.path)) == is_near]
            if own := alike or own:
                is_relative = 2 * sum(module.startswith(".") for module in own) >= len(own)
                return self.spelling(path, importer.path, path, "." * is_relative)
        return self.full_name(path)

    def _name_of(self, path: str) -> str:
        return self._modules_after.name_of(path)

    @cached_property
    def _modules_after(self) -> PythonModules:
        paths = self.names.codebase.paths
        return PythonModules({*(self.files.get(path, path) for path in paths), *self.homes.values()})


def package_of(path: str) -> str:
    return join(*module_parts(path)[:-1], "__init__.py")
