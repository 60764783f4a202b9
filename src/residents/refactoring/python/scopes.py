"""Python's scopes. Only the names that are asked about are looked at, so a large file costs little."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.python import syntax
from residents.refactoring.source import (
    Source,
    Splice,
    ancestors,
    contains,
    descendants,
    is_field,
    parent_of,
    parts,
    top_statement,
)
from residents.syntax.languages.grammar import field, in_order, text_of

IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_COMPREHENSIONS = ("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression")


class Imported(NamedTuple):
    """`import module as alias`, or with a name, `from module import name as alias`."""

    module: str
    name: str = ""
    alias: str = ""

    @property
    def variable(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]

    @property
    def item(self) -> str:
        return (self.name or self.module) + (f" as {self.alias}" if self.alias else "")

    def __str__(self) -> str:
        return f"from {self.module} import {self.item}" if self.name else f"import {self.item}"


@dataclasses.dataclass(frozen=True)
class Binding:
    """A module, if it has no name, or one variable of a module, a class or a function."""

    path: str
    name: str = ""
    nodes: tuple[Node, ...] = dataclasses.field(default=(), compare=False)  # the identifiers that bind it
    item: "Binding | None" = dataclasses.field(default=None, compare=False)  # the class of what a container holds
    is_mapping: bool = dataclasses.field(default=False, compare=False)
    is_super: bool = dataclasses.field(default=False, compare=False)  # only its inherited members count

    def definition(self, kind: str) -> Node | None:
        return next((parent_of(node) for node in reversed(self.nodes) if parent_of(node).type == kind), None)


FOREIGN = Binding("")  # known to lie outside the project. What is not known is None


class PythonSource(Source):
    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self._bindings: dict[str, dict[Node, list[Node]]] = {}
        self._identifiers: dict[str, list[Node]] = {}
        self._declared: dict[tuple[Node, str], str] = {}

    def bindings(self, scope: Node, name: str) -> list[Node]:
        """The identifiers that bind a name in a scope."""
        if name not in self._bindings:
            nodes = self.identifiers(name)
            for node in nodes:
                if (kind := parent_of(node).type) in ("global_statement", "nonlocal_statement"):
                    self._declared[scope_of(node), name] = kind
            found = self._bindings[name] = defaultdict(list)
            for node in filter(binds, nodes):
                declared = self._declared.get((own := scope_of(node), name))
                if declared != "nonlocal_statement":
                    found[self.root if declared else own].append(node)
        return self._bindings[name].get(scope, [])

    def home_of(self, node: Node, name: str = "") -> Node:
        """The scope of the variable that a name means at a node. The module, if nothing binds it."""
        name, scope = name or text_of(node), scope_of(node)
        is_innermost = True
        while scope != self.root:
            bindings = self.bindings(scope, name)
            if self._declared.get((scope, name)) == "global_statement":
                break
            if scope.type == "class_definition":  # its body runs in order, and its methods do not see it
                bindings = [b for b in bindings if is_innermost and (b == node or _has_run(b, node))]
            if bindings:
                return scope
            scope, is_innermost = scope_of(scope), False
        return self.root

    def variables(self, name: str, scope: Node) -> list[Node]:
        """Every place where one variable stands."""
        return [node for node in self.identifiers(name) if is_variable(node) and self.home_of(node) == scope]

    def mentions(self, name: str) -> list[Node]:
        """Every place of one of the module's variables, and the strings that Python reads it from."""
        strings = (parent_of(self.node_at(*span)) for span in self.find(name))
        naming = (
            s
            for s in strings
            if s.type == "string" and (syntax.is_annotation(s) or name in syntax.formatted_globals(s))
        )
        return [*self.variables(name, self.root), *naming]

    def globals_in(self, statement: Node) -> Iterator[Node]:
        for node in descendants(statement):
            if node.type == "identifier" and is_variable(node) and self.home_of(node) == self.root:
                yield node

    def dependents(self, names: Iterable[str]) -> list[str]:
        """These names, and those of the functions and classes that use them, however indirectly."""
        for name in (found := list(names)):
            users = {
                field(syntax.definition_in(top_statement(node)), "name") for node in self.variables(name, self.root)
            }
            found += sorted(users - {"", *found})
        return found

    def imports(self) -> list[Node]:
        """Every import statement, late ones too."""
        keywords = (self.node_at(*span) for span in self.find("import"))
        return [parent_of(node) for node in keywords if node.type == "import" and parent_of(node).type in IMPORTS]

    def import_items(self) -> dict[Node, Imported]:
        """What all of its import statements import, by the node of each item."""
        return {node: item for statement in self.imports() for node, item in items_of(statement).items()}

    def strings(self, value: str) -> list[Node]:
        strings = (parent_of(self.node_at(*span)) for span in self.find(value))
        return [node for node in strings if syntax.string_value(node) == value]

    def exports(self, name: str) -> list[Node]:
        """The strings in `__all__` that list a name."""
        return list(filter(syntax.is_export, self.strings(name)))

    def cuts(self, statements: Iterable[Node]) -> list[Splice]:
        """Neighbours are cut as one, so that one gap is left."""
        spans: list[tuple[int, int]] = []
        for statement in in_order(statements):
            start, end = self.block(*statement.byte_range)
            is_next = spans and not self.data[spans[-1][1] : start].strip()
            spans.append((spans.pop()[0] if is_next else start, end))
        return [self.cut(*span) for span in spans]

    def identifiers(self, name: str) -> list[Node]:
        if name not in self._identifiers:
            self._identifiers[name] = super().identifiers(name)
        return self._identifiers[name]


def _has_run(binding: Node, node: Node) -> bool:
    statement = parent_of(binding)
    return binding.start_byte < node.start_byte and not contains(statement, node)


def scope_of(node: Node) -> Node:
    """Where it is evaluated or bound. Defaults, decorators and a comprehension's first iterable lie outside."""
    child, is_walrus = node, parent_of(node).type == "named_expression" and is_field(node, "name")
    for outer in ancestors(node):
        if outer.type in (*syntax.FUNCTIONS, "class_definition"):
            if is_field(child, "body") or (child.type in syntax.PARAMETERS and syntax.parameter_of(node)):
                return outer
        elif outer.type in _COMPREHENSIONS and not is_walrus:
            first = next((part for part in outer.children if part.type == "for_in_clause"), outer)
            if not contains(first.child_by_field_name("right"), node):
                return outer
        child = outer
    return child


def binds(node: Node) -> bool:
    outer = parent_of(node)
    if outer.type in ("function_definition", "class_definition", "named_expression"):
        return is_field(node, "name")
    if outer.type == "aliased_import":
        return True
    if outer.type == "dotted_name":
        if parent_of(outer).type in IMPORTS:
            return is_field(outer, "name") and outer.child(0) == node
        return outer.child_count == 1 and parent_of(outer).type in ("case_pattern", "keyword_pattern")
    is_capture = outer.type == "splat_pattern" or (outer.type == "as_pattern" and outer.child(0) != node)
    return is_capture or syntax.parameter_of(node) is not None or syntax.is_assigned(node)


def is_variable(node: Node) -> bool:
    """Whether an identifier is a variable, and not an attribute, a keyword, or part of a module's name."""
    outer = parent_of(node)
    if outer.type == "dotted_name":
        return binds(node) or (outer.child(0) == node and not import_around(node))
    if outer.type in ("keyword_argument", "keyword_pattern"):
        return outer.child(0) != node
    return not syntax.is_attribute(node)


def import_around(node: Node) -> Node | None:
    for _ in range(4):
        if (node := parent_of(node)).type in IMPORTS:
            return node
    return None


def items_of(statement: Node) -> dict[Node, Imported]:
    """What an import statement imports, by the node of each item."""
    module = "__future__" if statement.type == "future_import_statement" else field(statement, "module_name")
    found = {node: Imported(module, "*") for node in statement.children if node.type == "wildcard_import"}
    for item in statement.children_by_field_name("name"):
        name, alias = field(item, "name") or text_of(item), field(item, "alias")
        found[item] = Imported(module, name, alias) if module else Imported(name, "", alias)
    return found


def item_around(node: Node) -> tuple[Node, Imported] | None:
    statement = import_around(node)
    return next((pair for pair in items_of(statement).items() if contains(pair[0], node)), None) if statement else None


def qualified_name(scope: Node) -> str:
    """Functions that hold it are told apart by their place, since two may share a name."""
    names: list[str] = []
    while scope.parent:
        names.append(field(scope, "name") if scope.type == "class_definition" else f"<{scope.start_byte}>")
        scope = scope_of(scope)
    return ".".join(reversed(names))


def class_of_self(source: PythonSource, node: Node) -> Node | None:
    if node.type != "identifier" or (method := source.home_of(node)).type != "function_definition":
        return None
    first = parts(method.child_by_field_name("parameters"))[:1]
    is_first = first and text_of(first[0]).partition(":")[0] == text_of(node)
    owner = scope_of(method)
    is_bound = owner.type == "class_definition" and "staticmethod" not in syntax.decorators_of(method)
    return owner if is_first and is_bound else None


def function_around(node: Node) -> Node | None:
    """The outermost function round a node, so that lambdas and nested functions count as part of it."""
    functions: list[Node] = []
    while (node := scope_of(node)).parent:
        functions += [node] if node.type == "function_definition" else []
    return functions[-1] if functions else None
