"""What a Python expression names: through imports, re-exports and base classes."""

import builtins
import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from posixpath import dirname, join, normpath

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.inference import Inference
from residents.refactoring.python.scopes import FOREIGN, Binding, Imported, PythonSource
from residents.refactoring.source import ancestors, contains, descendants, parent_of, parts
from residents.syntax.languages.grammar import text_of
from residents.syntax.outline import language_of

_DEEPEST = 40
_parsed = lru_cache(maxsize=64)(PythonSource)  # the steps of one operation read the same files


def is_python(path: str) -> bool:
    return language_of(path) == "python"


def is_package(path: str) -> bool:
    return path.rpartition("/")[2].startswith("__init__.")


def module_parts(path: str) -> list[str]:
    return dirname(path).split("/") if is_package(path) else path.rpartition(".")[0].split("/")


class NameResolver:
    def __init__(self, codebase: Codebase, opaque: Collection[tuple[str, str]] = ()) -> None:
        """An `opaque` path and name is a variable of its own, even if it is imported."""
        self.codebase = codebase
        self._opaque = opaque
        self._modules = codebase.modules("_.py")
        self._open: list[object] = []
        self.types = Inference(self)
        self._sources = cache(self._source)
        self._files = cache(self._module)
        self._lineages = cache(self._lineage)
        self.own_member = cache(self._own_member)

    def source(self, path: str) -> PythonSource:
        return self._sources(path)

    def module(self, module: str, importer: str) -> str:
        """The file of a module. A package with no `__init__.py` is given the path that one would have."""
        return self._files(module, importer)

    def lineage(self, kind: Binding) -> list[Binding]:
        """A class and its ancestors in the project, in the order in which members are looked up."""
        return self._lineages(kind)

    def of(self, source: PythonSource, node: Node) -> Binding | None:
        """What an identifier or a dotted expression refers to."""
        if node.type == "attribute":
            owner = self.types.type_of(source, node.children[0])
            return self.member(owner, text_of(node.children[-1]))
        if node.type != "identifier":
            return None
        if syntax.is_attribute(node):
            return self.of(source, parent_of(node))
        if scopes.is_variable(node):
            return self.variable(source, node, text_of(node))
        if item := scopes.item_around(node):
            return self.imported(source.path, item[1]._replace(alias="_")) if item[1].name else None
        if parent_of(node).type == "dotted_name" and not scopes.import_around(node):  # in a `case`
            return self.spelled(source, node, source.between(parent_of(node).start_byte, node.end_byte))
        return None

    def variable(self, source: PythonSource, node: Node, name: str) -> Binding | None:
        scope = source.home_of(node, name)
        if found := self._in_scope(source, scope, name) or (FOREIGN if hasattr(builtins, name) else None):
            return found
        submodule = self.submodule(source.path, name)  # importing one makes it a variable of its package
        return Binding(submodule) if submodule != source.path and not source.bindings(scope, name) else None

    def spelled(self, source: PythonSource, node: Node, dotted: str) -> Binding | None:
        """A dotted name as the code at a node would take it."""
        first, *rest = dotted.split(".")
        return self._along(self.variable(source, node, first), rest)

    def dotted(self, dotted: str, near: str = "") -> Binding | None:
        """A full name, as a mock's target gives it."""
        first, *rest = dotted.split(".")
        return self._along(Binding(path), rest) if (path := self.module(first, near)) else None

    def dotted_in(self, path: str, dotted: str) -> Binding | None:
        return self._along(Binding(path), dotted.split("."))

    def imported(self, path: str, imported: Imported) -> Binding | None:
        """What an import's variable holds."""
        module = imported.module if imported.name or imported.alias else imported.variable
        if not (found := self.module(module, path)):
            return None if module.startswith(".") else FOREIGN
        return self.member(Binding(found), imported.name) if imported.name else Binding(found)

    def member(self, owner: Binding | None, name: str) -> Binding | None:
        if owner is None or owner == FOREIGN:
            return owner
        if owner.name:
            kinds = self.lineage(owner)[owner.is_super :]
            return next(filter(None, (self.own_member(kind, name) for kind in kinds)), None)
        source = self.source(owner.path)
        found = self._in_scope(source, source.root, name) or self._lazy(source, name)
        submodule = self.submodule(owner.path, name)
        return found or (Binding(submodule) if submodule != owner.path else None)

    def submodule(self, path: str, name: str) -> str:
        """The file of a package's submodule, or `path` itself if it has none of that name."""
        return (is_package(path) and self.module(f".{name}", path)) or path

    def _own_member(self, kind: Binding, name: str) -> Binding | None:
        """What a class binds in its body, or sets on `self`."""
        source, definition = self.source(kind.path), kind.definition("class_definition")
        if not definition or name not in source.text:
            return None
        assigned = [
            node
            for node in source.identifiers(name)
            if contains(definition, node) and syntax.is_attribute(node) and syntax.is_assigned(parent_of(node))
            if scopes.class_of_self(source, parent_of(node).children[0]) == definition
        ]
        nodes = (*source.bindings(definition, name), *assigned)
        return Binding(kind.path, f"{kind.name}.{name}", nodes) if nodes else None

    def class_at(self, source: PythonSource, definition: Node) -> Binding:
        return Binding(source.path, scopes.qualified_name(definition), (definition.children[1],))

    def may_hold(self, source: PythonSource, expression: Node, module: str) -> bool:
        """Whether an expression of unknown type may be the module: it has its name, or the file loads or passes it."""
        stem = module_parts(module)[-1]
        is_loaded = re.search(rf"""(?:import_module|__import__|importorskip)\(["'][\w.]*\b{stem}["']""", source.text)
        names = (node for node in source.identifiers(stem) if not scopes.import_around(node))
        wholes = (parent_of(node) if syntax.is_attribute(node) else node for node in names)
        values = (node for node in wholes if parent_of(node).type != "attribute" and not _is_inspected(node))
        is_named = is_loaded or text_of(expression).rpartition(".")[2] == stem
        is_near = is_named or any(self.of(source, node) == Binding(module) for node in values)
        return is_near and self.types.type_of(source, expression) is None

    def stars(self, source: PythonSource) -> list[str]:
        """The modules from which it imports everything."""
        if not re.search(r"import\s*\*", source.text):
            return []
        items = source.import_items().values()
        return [path for item in items if item.name == "*" and (path := self.module(item.module, source.path))]

    def _along(self, binding: Binding | None, names: Iterable[str]) -> Binding | None:
        for name in names:
            binding = self.member(self.types.holder(binding), name)
        return binding

    def _in_scope(self, source: PythonSource, scope: Node, name: str) -> Binding | None:
        if (key := (source.path, scope, name)) in self._open or len(self._open) > _DEEPEST:
            return None
        self._open.append(key)
        try:
            nodes = source.bindings(scope, name)
            own = Binding(source.path, f"{scopes.qualified_name(scope)}.{name}".lstrip("."), tuple(nodes))
            is_defined = own.definition("function_definition") or own.definition("class_definition")
            if nodes and (is_defined or scope.type == "class_definition" or (source.path, name) in self._opaque):
                return own
            items = [item[1] for node in nodes if (item := scopes.item_around(node))]
            found = [self.imported(source.path, item) for item in items]
            if nodes:
                inside = (binding for binding in found if binding and binding != FOREIGN)
                return next(inside, found[0] if len(found) == len(nodes) else own)
            return self._starred(source, name) if scope == source.root else None
        finally:
            self._open.pop()

    def _lazy(self, source: PythonSource, name: str) -> Binding | None:
        """What a module's `__getattr__` imports when it is asked for, by a late import or from a table."""
        if not source.bindings(source.root, "__getattr__") or (key := (source.path, name)) in self._open:
            return None
        strings = [string for string in source.strings(name) if not syntax.is_export(string)]
        items = [item[1] for node in source.identifiers(name) if strings and (item := scopes.item_around(node))]
        for string in strings:
            pair = next((outer for outer in ancestors(string) if outer.type == "pair"), string)
            modules = filter(None, map(syntax.string_value, descendants(pair)))
            items += [Imported(dot + module, name) for module in modules if module != name for dot in ("", ".")]
        self._open.append(key)
        found = [self.imported(source.path, item) for item in items]
        self._open.pop()
        return next((binding for binding in found if binding and binding.path), None)

    def _starred(self, source: PythonSource, name: str) -> Binding | None:
        return next(filter(None, (self.offered(path, name) for path in reversed(self.stars(source)))), None)

    def offered(self, path: str, name: str) -> Binding | None:
        """What `import *` takes from a module under a name. A list may be put together from those of others."""
        source = self.source(path)
        lists = [text_of(syntax.statement_of(node)) for node in source.variables("__all__", source.root)]
        is_computed = any(re.search(r"\.__all__|\bfor\b|\w\(|[+*] *\w", re.sub("#.*", "", text)) for text in lists)
        is_offered = source.exports(name) or (not name.startswith("_") and (is_computed or not lists))
        return self._in_scope(source, source.root, name) if is_offered else None

    def bases(self, kind: Binding) -> dict[Node, Binding | None]:
        definition = kind.definition("class_definition")
        listed = parts(definition and definition.child_by_field_name("superclasses"))
        nodes = (node.children[0] if node.type == "subscript" else node for node in listed)
        return {node: self._base(self.source(kind.path), node) for node in nodes if node.type != "keyword_argument"}

    def _base(self, source: PythonSource, node: Node) -> Binding | None:
        """A base class may be given as a variable that holds it."""
        return self.types.holder(self.of(source, node))

    def _lineage(self, kind: Binding) -> list[Binding]:
        if (key := (kind, "bases")) in self._open:
            return [kind]
        self._open.append(key)
        bases = [base for base in self.bases(kind).values() if base and base.definition("class_definition")]
        inherited = [ancestor for base in bases for ancestor in self.lineage(base) if ancestor != kind]
        self._open.pop()
        return [replace(kind, is_super=False), *reversed(dict.fromkeys(reversed(inherited)))]

    def _source(self, path: str) -> PythonSource:
        return _parsed(path, self.codebase.text(path))

    def _module(self, module: str, importer: str) -> str:
        if edges := self._modules.find(module, importer):
            return edges[0].path
        name = module.lstrip(".")
        folder = name.replace(".", "/")
        if level := len(module) - len(name):
            places = [normpath(join(dirname(importer), "../" * (level - 1), folder))]
        else:
            places = [] if name.partition(".")[0] in sys.stdlib_module_names else [folder, f"src/{folder}"]
            if "." in name and (outer := self.module(name.rpartition(".")[0], importer)) and is_package(outer):
                places.append(join(dirname(outer), name.rpartition(".")[2]))
        return next((normpath(f"{place}/__init__.py") for place in places if place in self._folders), "")

    @cached_property
    def _folders(self) -> set[str]:
        folders = {dirname(path) for path in self.codebase.paths if path.endswith(".py")}
        return {"."} | {"/".join(f.split("/")[: depth + 1]) for f in folders for depth in range(f.count("/") + 1)}


def _is_inspected(argument: Node) -> bool:
    return any(map(syntax.takes_a_name, parts(parent_of(argument))[1:2]))
