"""What a Python expression names: through imports, re-exports, base classes, and the types that are plain to see."""

import builtins
import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from posixpath import dirname, join, normpath

from tree_sitter import Node

from residents.refactor.codebase import Codebase
from residents.refactor.python import scopes
from residents.refactor.python.scopes import Imported, PythonSource
from residents.refactor.source import ancestors, contains, parent_of, parts
from residents.syntax.languages.grammar import text_of
from residents.syntax.outline import language_of

_LITERALS = ("string", "integer", "float", "list", "dictionary", "set", "tuple", "list_comprehension")
_SAYS_NOTHING = ("Any", "object", "Self", "type", "super")
_DEEPEST = 40


@dataclass(frozen=True)
class Binding:
    """A module, if it has no name, or one variable of a module, a class or a function."""

    path: str
    name: str = ""
    nodes: tuple[Node, ...] = field(default=(), compare=False)  # the identifiers that bind it

    def definition(self, kind: str) -> Node | None:
        return next((parent_of(node) for node in reversed(self.nodes) if parent_of(node).type == kind), None)


FOREIGN = Binding("")  # known to lie outside the project. What is not known is None


def is_python(path: str) -> bool:
    return language_of(path) == "python"


def is_package(path: str) -> bool:
    return path.rpartition("/")[2].startswith("__init__.")


class NameResolver:
    def __init__(self, codebase: Codebase, opaque: Collection[tuple[str, str]] = ()) -> None:
        """An `opaque` path and name is a variable of its own, even if it is imported."""
        self.codebase = codebase
        self._opaque = opaque
        self._modules = codebase.modules("_.py")
        self._open: list[object] = []
        self.source = cache(self._source)
        self.module = cache(self._module)
        self.lineage = cache(self._lineage)

    def of(self, source: PythonSource, node: Node) -> Binding | None:
        """Of an identifier, wherever it stands, or of a dotted expression."""
        if node.type == "attribute":
            owner = self.type_of(source, node.children[0])
            return self.member(owner, text_of(node.children[-1]))
        if node.type != "identifier":
            return None
        if scopes.is_attribute(node):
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
        return self._in_scope(source, scope, name) or (FOREIGN if hasattr(builtins, name) else None)

    def spelled(self, source: PythonSource, node: Node, dotted: str) -> Binding | None:
        """A dotted name as the code at a node would take it."""
        first, *rest = dotted.split(".")
        return self._along(self.variable(source, node, first), rest)

    def dotted(self, dotted: str, near: str = "") -> Binding | None:
        """A full name, as a mock's target gives it."""
        first, *rest = dotted.split(".")
        return self._along(Binding(path), rest) if (path := self.module(first, near)) else None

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
            return next(filter(None, (self.own_member(kind, name) for kind in self.lineage(owner))), None)
        source = self.source(owner.path)
        found = self._in_scope(source, source.root, name)
        submodule = self.submodule(owner.path, name)
        return found or (Binding(submodule) if submodule != owner.path else None)

    def submodule(self, path: str, name: str) -> str:
        """The module itself, if it has none of that name."""
        return (is_package(path) and self.module(f".{name}", path)) or path

    def own_member(self, kind: Binding, name: str) -> Binding | None:
        """What a class binds in its body, or sets on `self`."""
        source, definition = self.source(kind.path), kind.definition("class_definition")
        if not definition or name not in source.text:
            return None
        assigned = [
            node
            for node in source.identifiers(name)
            if contains(definition, node) and scopes.is_attribute(node) and scopes.is_assigned(parent_of(node))
            if self._class_of_self(source, parent_of(node).children[0]) == definition
        ]
        nodes = (*source.bindings(definition, name), *assigned)
        return Binding(kind.path, f"{kind.name}.{name}", nodes) if nodes else None

    def class_at(self, source: PythonSource, definition: Node) -> Binding:
        return Binding(source.path, scopes.qualified_name(definition), (definition.children[1],))

    def type_of(self, source: PythonSource, node: Node) -> Binding | None:
        """The module or class whose members an expression has."""
        if node.type in _LITERALS:
            return FOREIGN
        if node.type in ("parenthesized_expression", "await", "type") and parts(node):
            return self.type_of(source, parts(node)[0])
        if node.type == "call":
            return self._result(source, node)
        if definition := self._class_of_self(source, node):
            return self.class_at(source, definition)
        return self._holder(self.of(source, node))

    def stars(self, source: PythonSource) -> list[str]:
        """The modules from which it imports everything."""
        if not re.search(r"import\s*\*", source.text):
            return []
        items = (item for statement in source.imports() for item in scopes.items_of(statement).values())
        return [path for item in items if item.name == "*" and (path := self.module(item.module, source.path))]

    def _along(self, binding: Binding | None, names: Iterable[str]) -> Binding | None:
        for name in names:
            binding = self.member(self._holder(binding), name)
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

    def _starred(self, source: PythonSource, name: str) -> Binding | None:
        for other in map(self.source, reversed(self.stars(source))):
            has_list = bool(other.bindings(other.root, "__all__"))
            is_offered = other.exports(name) or (not name.startswith("_") and not has_list)
            if (is_offered or (has_list and self.stars(other))) and (found := self._in_scope(other, other.root, name)):
                return found
        return None

    def _holder(self, binding: Binding | None) -> Binding | None:
        if binding is None or not binding.name or binding.definition("class_definition"):
            return binding
        if binding in self._open or len(self._open) > _DEEPEST:
            return None
        self._open.append(binding)
        try:
            source = self.source(binding.path)
            kinds = {self._bound_type(source, node) for node in binding.nodes if not _is_set_to_none(node)}
            return kinds.pop() if len(kinds) == 1 else None
        finally:
            self._open.pop()

    def _bound_type(self, source: PythonSource, node: Node) -> Binding | None:
        target = parent_of(node) if scopes.is_attribute(node) else node
        outer = parent_of(target)
        if outer.type == "function_definition":
            is_property = any(name.endswith("property") for name in scopes.decorators_of(outer))
            return self._annotated(source, outer.child_by_field_name("return_type")) if is_property else None
        if outer.type == "as_pattern_target":
            return self.type_of(source, parent_of(outer).children[0])
        if annotation := outer.child_by_field_name("type"):
            return self._annotated(source, annotation)
        value = outer.child_by_field_name("right") if outer.type == "assignment" else None
        return self.type_of(source, value) if value else None

    def _annotated(self, source: PythonSource, annotation: Node | None) -> Binding | None:
        plain = re.sub(r"""["'\s]|\|\s*None|None\s*\||\b(?:\w+\.)?(?:Optional|[tT]ype)\[""", "", text_of(annotation))
        name = re.fullmatch(r"([\w.]+)(?:\[.*)?\]*", plain)
        if not annotation or not name or name[1].rpartition(".")[2] in (*_SAYS_NOTHING, "Union", "Annotated"):
            return None
        found = self.spelled(source, annotation, name[1])
        return found if found and (found == FOREIGN or found.definition("class_definition")) else None

    def _result(self, source: PythonSource, call: Node) -> Binding | None:
        function = call.children[0]
        if text_of(function) == "super":
            around = next((outer for outer in ancestors(call) if outer.type == "class_definition"), None)
            bases = self.lineage(self.class_at(source, around))[1:] if around else []
            return bases[0] if len(bases) == 1 or (bases and self.lineage(bases[0]) == bases) else None
        callee = self.of(source, function)
        if callee == FOREIGN:  # a foreign function may well hand back one of the project's objects
            word = text_of(function).rpartition(".")[2]
            is_class = word[:1].isupper() or word == "open" or isinstance(getattr(builtins, word, None), type)
            return FOREIGN if is_class and word not in _SAYS_NOTHING and "Mock" not in word else None
        if callee and (definition := callee.definition("function_definition")):
            return self._annotated(self.source(callee.path), definition.child_by_field_name("return_type"))
        return callee if callee and callee.definition("class_definition") else None

    def _class_of_self(self, source: PythonSource, node: Node) -> Node | None:
        if node.type != "identifier" or (method := source.home_of(node)).type != "function_definition":
            return None
        first = parts(method.child_by_field_name("parameters"))[:1]
        is_first = first and text_of(first[0]).partition(":")[0] == text_of(node)
        owner = scopes.scope_of(method)
        is_bound = owner.type == "class_definition" and "staticmethod" not in scopes.decorators_of(method)
        return owner if is_first and is_bound else None

    def _lineage(self, kind: Binding) -> list[Binding]:
        """A class and its ancestors in the project, nearest first."""
        classes = [kind]
        for known in classes:
            definition = known.definition("class_definition")
            for base in parts(definition and definition.child_by_field_name("superclasses")):
                found = self.of(self.source(known.path), base.children[0] if base.type == "subscript" else base)
                if found and found.definition("class_definition") and found not in classes:
                    classes.append(found)
        return classes

    def _source(self, path: str) -> PythonSource:
        return PythonSource(path, self.codebase.text(path))

    def _module(self, module: str, importer: str) -> str:
        """Its file. A package with no `__init__.py` is given the path that one would have."""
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


def _is_set_to_none(node: Node) -> bool:
    outer = parent_of(parent_of(node) if scopes.is_attribute(node) else node)
    return outer.type == "assignment" and outer.child_count == 3 and text_of(outer.children[2]) == "None"
