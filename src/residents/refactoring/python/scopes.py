"""Python's scopes. Only the names that are asked about are looked at, so a large file costs little."""

import builtins
import dataclasses
import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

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

FUNCTIONS = ("function_definition", "lambda")
IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_COMPREHENSIONS = ("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression")
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "tuple", "list", "list_splat")
_ASSIGNMENTS = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
_PARAMETERS = ("parameters", "lambda_parameters")
_GENERIC = re.compile(
    r"(?:\w+\.)?(?:Optional|Union|Callable|Iterable|Iterator|Sequence|Mapping|Type|List|Dict|Tuple|Set)"
)
SPLATS = ("list_splat_pattern", "dictionary_splat_pattern")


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
        naming = (s for s in strings if s.type == "string" and (is_annotation(s) or name in formatted_globals(s)))
        return [*self.variables(name, self.root), *naming]

    def globals_in(self, statement: Node) -> Iterator[Node]:
        for node in descendants(statement):
            if node.type == "identifier" and is_variable(node) and self.home_of(node) == self.root:
                yield node

    def dependents(self, names: Iterable[str]) -> list[str]:
        """These names, and those of the functions and classes that use them, however indirectly."""
        for name in (found := list(names)):
            users = {field(definition_in(top_statement(node)), "name") for node in self.variables(name, self.root)}
            found += sorted(users - {"", *found})
        return found

    def imports(self) -> list[Node]:
        """Every import statement, late ones too."""
        keywords = (self.node_at(*span) for span in self.find("import"))
        return [parent_of(node) for node in keywords if node.type == "import" and parent_of(node).type in IMPORTS]

    def strings(self, value: str) -> list[Node]:
        strings = (parent_of(self.node_at(*span)) for span in self.find(value))
        return [node for node in strings if string_value(node) == value]

    def exports(self, name: str) -> list[Node]:
        """Its strings in `__all__`."""
        return list(filter(is_export, self.strings(name)))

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
        if outer.type in (*FUNCTIONS, "class_definition"):
            if is_field(child, "body") or (child.type in _PARAMETERS and parameter_of(node)):
                return outer
        elif outer.type in _COMPREHENSIONS and not is_walrus:
            first = next((part for part in outer.children if part.type == "for_in_clause"), outer)
            if not contains(first.child_by_field_name("right"), node):
                return outer
        child = outer
    return child


def parameter_of(node: Node) -> Node | None:
    """The whole parameter, if this identifier is the name of one."""
    if parent_of(node).type in SPLATS:
        node = parent_of(node)
    outer = parent_of(node)
    if outer.type in ("typed_parameter", "default_parameter", "typed_default_parameter") and outer.child(0) == node:
        node = outer
    return node if parent_of(node).type in _PARAMETERS else None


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
    return is_capture or parameter_of(node) is not None or is_assigned(node)


def is_assigned(node: Node) -> bool:
    while parent_of(node).type in _PATTERNS:
        node = parent_of(node)
    kind = parent_of(node).type
    return kind == "as_pattern_target" or (kind in _ASSIGNMENTS and is_field(node, "left"))


def is_variable(node: Node) -> bool:
    """It is no attribute, keyword, or part of a module's name."""
    outer = parent_of(node)
    if outer.type == "dotted_name":
        return binds(node) or (outer.child(0) == node and not import_around(node))
    if outer.type in ("keyword_argument", "keyword_pattern"):
        return outer.child(0) != node
    return not is_attribute(node)


def is_attribute(node: Node) -> bool:
    return parent_of(node).type == "attribute" and is_field(node, "attribute")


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


def statement_of(node: Node) -> Node:
    """With its decorators."""
    while parent_of(node).type not in ("module", "block") and node.parent:
        node = parent_of(node)
    return node


def stands_alone(source: Source, binding: Node) -> bool:
    """Its statement only defines or assigns this name, and has its lines to itself."""
    outer, statement = parent_of(binding), statement_of(binding)
    is_assigned_alone = (
        outer.type == "assignment" and parent_of(outer) == statement and outer.children[-1].type != "assignment"
    )
    is_shared = source.before(statement.start_byte).strip() or re.match(
        r"\s*;\s*[^\s#]", source.after(statement.end_byte)
    )
    return (is_assigned_alone or outer.type.endswith("_definition")) and not is_shared


def string_value(node: Node | None) -> str | None:
    inner = parts(node) if node and node.type == "string" else []
    return text_of(inner[1]) if len(inner) == 3 and inner[1].type == "string_content" else None


def is_export(string: Node) -> bool:
    return text_of(statement_of(string)).startswith("__all__")


def is_annotation(string: Node) -> bool:
    """A type in quotes."""
    around = list(ancestors(string))
    if any(re.match(r"(?:\w+\.)?(?:Literal|Annotated)\[", text_of(outer)) for outer in around[:3]):
        return False
    call = next((outer for outer in around[:3] if outer.type == "call"), None)
    function = field(call, "function").rpartition(".")[2] if call else ""
    if call and function in ("cast", "TypeVar", "ForwardRef", "NewType"):
        return (arguments_of(call)[:1] == [string]) == (function in ("cast", "ForwardRef"))
    is_generic = around and around[0].type == "subscript" and _GENERIC.fullmatch(field(around[0], "value"))
    return bool(is_generic) or any(outer.type == "type" for outer in around)


def decorators_of(definition: Node) -> list[str]:
    return [text_of(part)[1:].strip() for part in parts(parent_of(definition)) if part.type == "decorator"]


def qualified_name(scope: Node) -> str:
    """Functions that hold it are told apart by their place, since two may share a name."""
    names: list[str] = []
    while scope.parent:
        names.append(field(scope, "name") if scope.type == "class_definition" else f"<{scope.start_byte}>")
        scope = scope_of(scope)
    return ".".join(reversed(names))


def call_of(node: Node) -> Node | None:
    """The call of which this name is the function."""
    node = parent_of(node) if is_attribute(node) else node
    return parent_of(node) if parent_of(node).type == "call" and is_field(node, "function") else None


def is_docstring(statement: Node) -> bool:
    return statement.type == "expression_statement" and statement.children[0].type == "string"


def docstring_of(definition: Node) -> Node | None:
    return next(filter(is_docstring, parts(definition.child_by_field_name("body"))[:1]), None)


def is_property(definition: Node) -> bool:
    return any(name.endswith(("property", ".setter", ".deleter")) for name in decorators_of(definition))


def arguments_of(call: Node) -> list[Node]:
    brackets = call.children[-1]
    return [brackets] if brackets.type == "generator_expression" else parts(brackets)


def heir_at(node: Node) -> Node | None:
    """The class among whose bases this name stands."""
    node = parent_of(node) if is_attribute(node) else node
    node = parent_of(node) if parent_of(node).type == "subscript" and is_field(node, "value") else node
    heir = parent_of(parent_of(node))
    return heir if heir.type == "class_definition" and is_field(parent_of(node), "superclasses") else None


def class_of_self(source: PythonSource, node: Node) -> Node | None:
    if node.type != "identifier" or (method := source.home_of(node)).type != "function_definition":
        return None
    first = parts(method.child_by_field_name("parameters"))[:1]
    is_first = first and text_of(first[0]).partition(":")[0] == text_of(node)
    owner = scope_of(method)
    is_bound = owner.type == "class_definition" and "staticmethod" not in decorators_of(method)
    return owner if is_first and is_bound else None


def is_fixture(function: Node) -> bool:
    return any(re.match(r"(?:\w+\.)?fixture\b(?!.*\bname=)", name) for name in decorators_of(function))


def takes_fixtures(function: Node) -> bool:
    return field(function, "name").startswith("test") or is_fixture(function)


def function_around(node: Node) -> Node | None:
    """The outermost, so that lambdas and nested functions count for it."""
    functions: list[Node] = []
    while (node := scope_of(node)).parent:
        functions += [node] if node.type == "function_definition" else []
    return functions[-1] if functions else None


def definition_in(statement: Node) -> Node:
    return statement.child_by_field_name("definition") or statement


def is_in_a_body(node: Node) -> bool:
    """Of a function, so it does not run when the module is imported."""
    bodies = (outer.child_by_field_name("body") for outer in ancestors(node) if outer.type in FUNCTIONS)
    return any(contains(body, node) for body in bodies)


def is_for_types(node: Node) -> bool:
    """It stands under `if TYPE_CHECKING`."""
    guards = (outer for outer in ancestors(node) if re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", field(outer, "condition")))
    return any(contains(guard.child_by_field_name("consequence"), node) for guard in guards)


def annotation_around(node: Node) -> Node | None:
    return next((outer for outer in reversed(list(ancestors(node))) if outer.type == "type"), None)


def postpones_annotations(source: Source) -> bool:
    return re.search(r"(?m)^from __future__ import .*\bannotations", source.text) is not None


def reads_annotations(source: Source) -> bool:
    """It uses a library that evaluates them, even in quotes."""
    return re.search(r"\b(?:pydantic|fastapi|typer|get_type_hints|singledispatch)\b", source.text) is not None


def is_evaluated_at_once(source: Source, node: Node) -> bool:
    """While the module is imported."""
    is_postponed = (node.type == "string" and is_annotation(node)) or (
        annotation_around(node) and postpones_annotations(source)
    )
    return not (is_postponed or is_in_a_body(node) or is_for_types(node))


def quoted(annotation: Node) -> str:
    text = " ".join(text_of(annotation).split())
    return '"' + re.sub("[\"']", "'" if "Literal[" in text or "Annotated[" in text else "", text) + '"'


def is_free_word(name: str) -> bool:
    return not keyword.iskeyword(name) and not hasattr(builtins, name)


def takes_a_name(string: Node) -> bool:
    """It names a member of the argument before it."""
    function = field(parent_of(parent_of(string)), "function")
    is_lookup = re.search(r"(?:^|\.)(?:(?:get|set|has|del)attr|object|spy)$", function) is not None
    return is_lookup and parts(parent_of(string))[1:2] == [string]


def first_part(expression: Node) -> Node:
    while expression.type == "attribute":
        expression = expression.children[0]
    return expression


def formatted_globals(string: Node) -> list[str]:
    """The variables of the module that it names, as in `"{a}".format(**globals())`."""
    is_filled = string.type == "string" and re.search(
        r"\*\*globals\(\)|format_map\(globals", text_of(statement_of(string))
    )
    return re.findall(r"(?<!\{)\{([^\W\d]\w*)", text_of(string)) if is_filled else []
