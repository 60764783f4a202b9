"""The class of a Python expression, where annotations, constructors and assignments make it evident."""

import builtins
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Protocol

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.scopes import FOREIGN, Binding, PythonSource
from residents.refactoring.source import ancestors, contains, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part

_LITERALS = ("string", "concatenated_string", "integer", "float", "true", "false", "dictionary_comprehension")
_SAYS_NOTHING = ("Any", "object", "Self", "type", "super", "Callable")
_WRAPPERS = ("Optional", "Type", "type", "ClassVar", "Final", "Annotated", "Awaitable")
_KEEP_ITEMS = ("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter")
_KEEP_RESULT = re.compile(r"(?:property|(?:class|static|abstract)method|fixture|cache|overload|override|final)$")
_LOADERS = ("import_module", "importorskip")
_DEEPEST = 30

Kind = Binding | None  # a class stands for its instances too


class NameLookup(Protocol):
    """Names and types are found through each other. This is what types need of names."""

    codebase: Codebase

    def source(self, path: str) -> PythonSource: ...

    def module(self, module: str, importer: str) -> str: ...

    def lineage(self, kind: Binding) -> list[Binding]: ...

    def of(self, source: PythonSource, node: Node) -> Kind: ...

    def spelled(self, source: PythonSource, node: Node, dotted: str) -> Kind: ...

    def member(self, owner: Kind, name: str) -> Kind: ...

    def class_at(self, source: PythonSource, definition: Node) -> Binding: ...


class Inference:
    def __init__(self, names: NameLookup) -> None:
        self._names = names
        self._open: list[object] = []
        self._known: dict[object, Kind] = {}

    def type_of(self, source: PythonSource, node: Node) -> Kind:
        """The module or class whose members an expression has."""
        return self._once((source.path, node), partial(self._type_of, source, node))

    def holder(self, binding: Kind) -> Kind:
        """The module or class whose members a variable has, whichever of its values it holds."""
        if binding is None or not binding.name or binding.definition("class_definition"):
            return binding
        source = self._names.source(binding.path)
        values = (self._bound_type(source, node) for node in binding.nodes if not _says_nothing(node))
        declared = [node for node in binding.nodes if _statement(node).child_by_field_name("type")]
        return self._once(binding, lambda: self._bound_type(source, declared[0]) if declared else self._common(values))

    def _once(self, key: object, find: Callable[[], Kind]) -> Kind:
        if key not in self._known:
            if key in self._open or len(self._open) > _DEEPEST:
                return None
            self._open.append(key)
            self._known[key] = find()
            self._open.pop()
        return self._known[key]

    def _common(self, kinds: Iterable[Kind]) -> Kind:
        """The nearest class that all of them are."""
        found: list[Binding] = []
        for kind in kinds:
            if kind is None:
                return None
            found.append(kind)
        if found and all(kind == FOREIGN for kind in found):
            return replace(found[0], item=self._common(kind.item for kind in found))
        lineages = [self._names.lineage(kind) for kind in found] or [[]]
        return next((kind for kind in lineages[0] if all(kind in lineage for lineage in lineages)), None)

    def _type_of(self, source: PythonSource, node: Node) -> Kind:
        inner, of = parts(node), partial(self.type_of, source)
        match node.type:
            case "parenthesized_expression" | "await" | "named_expression" if inner:
                return of(inner[-1])
            case "list" | "set" | "tuple":
                return replace(FOREIGN, item=self._common(map(of, inner)))
            case "list_comprehension" | "set_comprehension" | "generator_expression":
                return replace(FOREIGN, item=of(inner[0]))
            case "boolean_operator" | "conditional_expression":
                return self._common(of(value) for value in (inner[0], inner[-1]) if value.type != "none")
            case "subscript":
                return self._item(source, inner[0], inner[-1])
            case "call":
                return self._result(source, node)
            case "identifier":
                return self._variable(source, node)
            case _:
                is_literal = node.type in (*_LITERALS, "dictionary")
                return FOREIGN if is_literal else self.holder(self._names.of(source, node))

    def _variable(self, source: PythonSource, node: Node) -> Kind:
        if definition := scopes.class_of_self(source, node):
            return self._names.class_at(source, definition)
        if tested := _tested_class(node):
            return self._names.spelled(source, node, tested)
        found = self._names.of(source, node)
        if found and found.path == source.path and len(found.nodes) > 1 and (last := _last_assigned(found, node)):
            return self._bound_type(source, last) or self.holder(found)
        return self.holder(found)

    def _item(self, source: PythonSource, container: Node, key: Node) -> Kind:
        if text_of(container) == "sys.modules":
            return self._loaded(source, key)
        kind = self.type_of(source, container)
        if kind and kind.path:
            is_class = self._names.of(source, container) == kind  # with type arguments, or an enumeration
            return kind if is_class else self._returned(self._names.member(kind, "__getitem__"), kind)
        return kind and (kind if key.type == "slice" else kind.item)

    def _element(self, source: PythonSource, iterable: Node) -> Kind:
        kind = self.type_of(source, iterable)
        if kind and kind.path:
            kind = self._returned(self._names.member(kind, "__iter__"), kind)
        return kind.item if kind and not kind.is_mapping else None

    def _bound_type(self, source: PythonSource, node: Node) -> Kind:
        outer = _statement(node)
        if outer.type == "function_definition":
            return self._returned(Binding(source.path, f"<{node.start_byte}>", (node,))) if _is_read(outer) else None
        if annotation := outer.child_by_field_name("type"):
            return self.annotated(source, annotation) or self._value(source, outer, node)
        if syntax.parameter_of(node):
            fixture = self._fixture(source, node)
            kind = self._returned(fixture)
            definition = fixture and fixture.definition("function_definition")
            return kind.item if kind and definition and _own(definition, "yield") else kind
        return self._value(source, outer, node)

    def _value(self, source: PythonSource, outer: Node, node: Node) -> Kind:
        value = outer.child_by_field_name("right") or outer.child_by_field_name("value")
        if outer.type == "as_pattern_target":
            kind = self.type_of(source, parent_of(outer).children[0])
            enter = self._names.member(kind, "__enter__") if kind and kind.path else None
            is_entered = enter and parent_of(parent_of(outer)).type == "with_item"
            if parent_of(parent_of(outer)).type == "except_clause":  # a subclass of a foreign class may be caught
                return caught if (caught := kind and (kind.item or kind)) != FOREIGN else None
            return self._returned(enter, kind) if is_entered else kind
        if outer.type in ("for_statement", "for_in_clause") and value:
            return self._element(source, value)
        if outer.type in ("pattern_list", "tuple_pattern") and parts(outer)[1:] == [node]:
            return self._second_of_pairs(source, parent_of(outer))
        while value and value.type == "assignment":
            value = value.child_by_field_name("right")
        return self.type_of(source, value) if value and outer.type in ("assignment", "named_expression") else None

    def _second_of_pairs(self, source: PythonSource, loop: Node) -> Kind:
        call = loop.child_by_field_name("right")
        if not loop.type.startswith("for_") or not call or call.type != "call":
            return None
        if field(call, "function") == "enumerate" and (arguments := syntax.arguments_of(call)):
            return self._element(source, arguments[0])
        is_items = field(call, "function").endswith(".items")
        return kind.item if is_items and (kind := self.type_of(source, call.children[0].children[0])) else None

    def _fixture(self, source: PythonSource, parameter: Node) -> Kind:
        """What pytest gives to this parameter."""
        function, name = source.home_of(parameter), text_of(parameter)
        if not syntax.takes_fixtures(function):
            return None
        owner, names = scopes.scope_of(function), self._names
        places = [names.class_at(source, owner)] if owner.type == "class_definition" else []
        shared = (str(folder / "conftest.py") for folder in PurePosixPath(source.path).parents)
        places += [Binding(path) for path in [source.path, *shared] if path in names.codebase.paths]
        for found in (self._names.member(place, name) for place in places):
            definition = found and found.definition("function_definition")
            if definition and definition != function and syntax.is_fixture(definition):
                return found
        return None

    def annotated(self, source: PythonSource, annotation: Node, text: str = "") -> Kind:
        text = text or re.sub(r"""["'\s]""", "", text_of(annotation))
        if len(options := _divided(text, "|")) > 1:
            return self._common(self.annotated(source, annotation, option) for option in options if option != "None")
        if not (match := re.fullmatch(r"([\w.]+)(?:\[(.+)\])?", text)):
            return None
        word, arguments = last_part(match[1]), _divided(match[2] or "", ",")
        if word in (*_WRAPPERS, "Union") and arguments:
            return self.annotated(source, annotation, "|".join(arguments if word == "Union" else arguments[:1]))
        found = None if word in (*_SAYS_NOTHING, *_WRAPPERS) else self._names.spelled(source, annotation, match[1])
        if found != FOREIGN:
            return found if found and found.definition("class_definition") else None
        is_mapping = re.search("(?i)dict|mapping", word) is not None
        items = arguments[1:] if is_mapping else arguments[:1] if "Generator" in word else arguments
        kinds = (self.annotated(source, annotation, item) for item in items if item != "...")
        return replace(FOREIGN, item=self._common(kinds), is_mapping=is_mapping)

    def _result(self, source: PythonSource, call: Node) -> Kind:
        function, arguments = call.children[0], syntax.arguments_of(call)
        word = last_part(text_of(function))
        if word == "super":
            around = next((outer for outer in ancestors(call) if outer.type == "class_definition"), None)
            return replace(self._names.class_at(source, around), is_super=True) if around else None
        receiver = self.type_of(source, function.children[0]) if function.type == "attribute" else None
        if receiver and receiver.item and word in ("get", "pop", "popleft", "setdefault", "values", "copy"):
            return {"values": replace(receiver, is_mapping=False), "copy": receiver}.get(word, receiver.item)
        callee = self._names.of(source, function)
        if callee and callee.definition("function_definition") and not _is_read(parent_of(callee.nodes[0])):
            kind = self._returned(callee, receiver and replace(receiver, is_super=False))
            return kind or self._handed_back(source, callee, arguments)
        if (
            (callee == FOREIGN or word in _LOADERS)
            and arguments
            and (kind := self._by_library(source, word, arguments))
        ):
            return kind
        if callee == FOREIGN:  # a foreign function may well hand back one of the project's objects
            is_class = word[:1].isupper() or word == "open" or isinstance(getattr(builtins, word, None), type)
            return FOREIGN if is_class and word not in _SAYS_NOTHING and "Mock" not in word else None
        kind = receiver if word == "__class__" else self.type_of(source, function)
        is_class = kind and kind.definition("class_definition")
        return kind if is_class and (kind == callee or not self._names.member(kind, "__call__")) else None

    def _handed_back(self, source: PythonSource, function: Binding, arguments: list[Node]) -> Kind:
        """The result's type for a plain function that always returns one of its arguments."""
        definition = parent_of(function.nodes[0])
        returned = {text_of(statement).removeprefix("return ") for statement in _own(definition, "return_statement")}
        if len(returned) != 1 or "." in function.name or syntax.decorators_of(definition):
            return None
        name, home = returned.pop(), self._names.source(function.path)
        pairs = zip(parts(definition.child_by_field_name("parameters")), arguments, strict=False)
        given = [argument for parameter, argument in pairs if text_of(parameter) == name]
        return self.type_of(source, given[0]) if given and len(home.bindings(definition, name)) == 1 else None

    def _by_library(self, source: PythonSource, function: str, arguments: list[Node]) -> Kind:
        if function in _KEEP_ITEMS:
            return replace(FOREIGN, item=self._element(source, arguments[0]))
        if function in _LOADERS:
            return self._loaded(source, arguments[0])
        if function in ("copy", "deepcopy", "replace", "type", "partial"):
            return kind if (kind := self.type_of(source, arguments[0])) and kind.path else None
        if function == "cast":
            return self.annotated(source, arguments[0])
        return self._element(source, arguments[0]) if function == "next" else None

    def _loaded(self, source: PythonSource, name: Node) -> Kind:
        path = self._names.module(syntax.string_value(name) or "_", source.path)
        return Binding(path) if path else None

    def _returned(self, function: Kind, receiver: Kind = None) -> Kind:
        if not function or not function.nodes or parent_of(function.nodes[0]).type != "function_definition":
            return None
        source, definition = self._names.source(function.path), parent_of(function.nodes[0])
        decorators = [name.partition("(")[0] for name in syntax.decorators_of(definition)]
        if "overload" in map(last_part, decorators):
            return None
        if annotation := definition.child_by_field_name("return_type"):
            return receiver if last_part(text_of(annotation)) == "Self" else self.annotated(source, annotation)
        if not all(map(_KEEP_RESULT.search, decorators)):
            return None
        if yields := _own(definition, "yield"):
            kinds = (self.type_of(source, node.children[-1]) if node.child_count == 2 else None for node in yields)
            return replace(FOREIGN, item=self._common(kinds))
        values = [node for statement in _own(definition, "return_statement") for node in parts(statement)]
        kind = self._common(self.type_of(source, value) for value in values if value.type != "none")
        is_self = receiver and all(scopes.class_of_self(source, value) for value in values)
        return receiver if kind and is_self else kind


def _statement(binding: Node) -> Node:
    return parent_of(parent_of(binding) if syntax.is_attribute(binding) else binding)


def _is_read(definition: Node) -> bool:
    return any(name.endswith("property") for name in syntax.decorators_of(definition))


def _says_nothing(binding: Node) -> bool:
    """Whether a binding tells nothing of a variable's class: it sets `None`, adds to it, or defines a setter."""
    outer = _statement(binding)
    if outer.type == "function_definition":
        return syntax.is_property(outer) and not _is_read(outer)
    return outer.type == "augmented_assignment" or (outer.child_count == 3 and field(outer, "right") == "None")


def _own(function: Node, kind: str) -> list[Node]:
    """A function's nodes of one type, without those of the functions in it."""

    def search(node: Node) -> Iterator[Node]:
        for child in node.named_children:
            if child.type == kind:
                yield child
            elif child.type not in syntax.FUNCTIONS and word in (child.text or b""):
                yield from search(child)

    word = kind.partition("_")[0].encode()
    return list(search(function))


def _last_assigned(variable: Binding, use: Node) -> Node | None:
    """The binding that is sure to be the last one before a use."""
    earlier = [node for node in variable.nodes if _end_of(node) <= use.start_byte]
    last = max(earlier, key=_end_of, default=None)
    if not last or scopes.scope_of(last) != scopes.scope_of(use) or _says_nothing(last):
        return None
    statement = syntax.statement_of(last)
    if not contains(parent_of(statement) if statement.type == "expression_statement" else statement, use):
        return None
    loops = [node for node in ancestors(use) if node.type in ("for_statement", "while_statement")]
    is_repeated = any(contains(loop, node) for loop in loops if not contains(loop, last) for node in variable.nodes)
    return None if is_repeated else last


def _end_of(binding: Node) -> int:
    outer = _statement(binding)
    return (outer.child_by_field_name("right") or binding).end_byte


def _tested_class(variable: Node) -> str:
    """The class that an enclosing `isinstance` test has found the variable to be."""
    test = re.compile(rf"(?:.+ and )?isinstance\({re.escape(text_of(variable))}, ([\w.]+)\)(?: and .+)?")
    child = variable
    for outer in ancestors(variable):
        is_after_and = field(outer, "operator") == "and" and is_field(child, "right")
        condition = field(outer, "left" if is_after_and else "condition")
        if (is_after_and or is_field(child, "consequence")) and " or " not in condition:
            if match := test.fullmatch(condition):
                return match[1]
        elif outer.type in syntax.FUNCTIONS:
            break
        child = outer
    return ""


def _divided(text: str, separator: str) -> list[str]:
    """Splits at the separators that are outside all brackets."""
    pieces: list[str] = []
    for piece in filter(None, text.split(separator)):
        is_open = pieces and pieces[-1].count("[") > pieces[-1].count("]")
        pieces.append(f"{pieces.pop()}{separator}{piece}" if is_open else piece)
    return pieces
