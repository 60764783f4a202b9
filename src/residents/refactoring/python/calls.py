"""Finding the definitions and the calls of a Python function, so that its parameters can be changed."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from residents.refactoring.cross_check import cross_checked
from residents.refactoring.errors import OperationError
from residents.refactoring.python import doctests, scopes, syntax
from residents.refactoring.python.names import NameResolver, is_python
from residents.refactoring.python.parameters import Arguments, parameters_of
from residents.refactoring.python.scopes import Binding, PythonSource
from residents.refactoring.python.syntax import call_of
from residents.refactoring.python.uses import UseSearch, binding_of
from residents.refactoring.refactorer import Place
from residents.refactoring.source import Source, Use, contains, descendants, parent_of
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

_ASSERTION = re.compile(r"assert_(?:(?:called|awaited)(?:_once)?_with|any_call|any_await)")


class Callee:
    """A function, or the constructor of a class."""

    def __init__(self, names: NameResolver, path: str, name: str) -> None:
        self._codebase = names.codebase
        self._names = names
        binding = binding_of(self._names, path, name)
        if binding.definition("class_definition"):
            if not self._names.own_member(binding, "__init__"):
                raise OperationError(f"{name} has no __init__ of its own.", "Change its fields, or its base class.")
            binding = binding_of(self._names, path, name := f"{name}.__init__")
        if not (definition := binding.definition("function_definition")):
            raise OperationError(f"{name} is not a function.", "Only functions and constructors have parameters.")
        self.binding, self.definition = binding, definition
        self.label = name.removesuffix(".__init__")
        self.is_method = bool(owner_of(name)) and "staticmethod" not in syntax.decorators_of(definition)
        self.parameters = parameters_of(definition)

    @cached_property
    def _search(self) -> UseSearch:
        return UseSearch(self._names, self.binding.path, self.binding.name)

    @cached_property
    def uses(self) -> list[Use]:
        path, name = self.binding.path, self.binding.name
        if not name.endswith(".__init__"):
            uses = self._search.uses_by_any_name()
            if all(use.certain or use.role != "code" for use in uses):
                return uses
            known = {(use.source.path, use.start) for use in uses}
            checked = cross_checked(self._codebase, path, name, uses)
            return [use for use in checked if (use.source.path, use.start) in known]
        uses = constructions(self._names, binding_of(self._names, path, owner_of(name)))
        return sorted(set(uses), key=lambda use: (use.source.path, use.start))

    @cached_property
    def definitions(self) -> list[tuple[PythonSource, Node]]:
        """With its overloads, overrides and stubs. The constructors of subclasses are not included."""
        family = [self.binding] if self.binding.name.endswith(".__init__") else self._search.family
        members = (m for m in family if m.path == self.binding.path or self._codebase.may_edit(m.path))
        nodes = [(self._names.source(member.path), parent_of(node)) for member in members for node in member.nodes]
        return [pair for pair in nodes if pair[1].type == "function_definition"]

    def calls(self) -> Iterator[tuple[Use, PythonSource, int, Node | None]]:
        """Each use, with its call or `partial`. That of a doctest is parsed by itself, and has an offset."""
        for use in (use for use in self.uses if self._codebase.may_edit(use.source.path)):
            if use.role == "code":
                yield use, self._names.source(use.source.path), 0, call_of(use.node) or _partial_of(use.node)
            elif use.role == "string" and use.certain and is_python(use.source.path):
                source = self._names.source(use.source.path)
                yield from ((check, source, 0, call_of(check.node)) for check in self._assertions(source, use.node))
            elif is_script(use.source):
                script = PythonSource("_.py", use.source.text)
                if call := call_of(script.node_at(use.start, use.end)):
                    yield use, script, 0, call
            elif use.role == "prose" and doctests.is_example(use.source, use.start):
                example = PythonSource("_.py", "_." * self.is_method + doctests.example_from(use.source, use.start))
                at = 2 * self.is_method
                if call := call_of(example.node_at(at, at + use.end - use.start)):
                    yield use, example, use.start - at, call

    def _assertions(self, source: PythonSource, target: Node) -> Iterator[Use]:
        """The assertions about the arguments that a mock of the function got."""
        patch, statement = parent_of(parent_of(parent_of(target))), syntax.statement_of(target)
        if not re.search(r"\b(?:patch(?:\.object)?|spy)$", field(patch, "function")) or "autospec" in text_of(patch):
            return
        test = scopes.function_around(target) or syntax.definition_in(statement)
        for node in descendants(test):
            if syntax.is_attribute(node) and _ASSERTION.fullmatch(text_of(node)) and (call := call_of(node)):
                mock = parent_of(node).children[0]
                bound = source.bindings(source.home_of(mock), text_of(mock)) if mock.type == "identifier" else []
                is_it = len(bound) == 1 and contains(parent_of(patch), bound[0]) and not syntax.parameter_of(bound[0])
                is_given = parent_of(patch).type == "decorator" and any(map(syntax.parameter_of, bound))
                if is_it or (
                    is_given and Arguments(syntax.arguments_of(call), self.parameters[self.is_method :]).fit()
                ):
                    yield Use(source, *node.byte_range, certain=is_it or text_of(statement).count("patch") == 1)


def constructions(names: NameResolver, kind: Binding) -> Iterator[Use]:
    """The calls of a class's constructor: through subclasses that inherit it, `cls(...)` and `super().__init__` too."""
    constructor = names.member(kind, "__init__")
    for known in (classes := [kind]):
        is_inherited = names.member(known, "__init__") == constructor
        is_named = is_inherited and "<" not in known.name
        uses = UseSearch(names, known.path, known.name).uses_by_any_name() if is_named else []
        yield from uses
        for use in (use for use in uses if use.role == "code"):
            subclass = syntax.subclass_at(use.node)
            found = subclass and names.class_at(names.source(use.source.path), subclass)
            classes += [found] if found and found not in classes else []
        source = names.source(known.path)
        for node in descendants(known.definition("class_definition") or source.root):
            if node.type in ("identifier", "call") and call_of(node):
                is_super = text_of(node) == "__init__" and names.of(source, node) == constructor
                if is_super or (is_inherited and _is_own_class(source, node)):
                    yield Use(source, *node.byte_range)


def _is_own_class(source: PythonSource, node: Node) -> bool:
    """`cls`, `type(self)`, or a variable that holds it."""
    if node.type == "call":
        arguments = syntax.arguments_of(node) if field(node, "function") == "type" else []
        return len(arguments) == 1 and scopes.class_of_self(source, arguments[0]) is not None
    if text_of(node) in ("cls", "__class__", "self.__class__"):
        return True
    if node.type != "identifier" or not scopes.is_variable(node):
        return False
    home = source.home_of(node)
    if scopes.class_of_self(source, node):
        return "classmethod" in syntax.decorators_of(home)
    values = [parent_of(bound).child_by_field_name("right") for bound in source.bindings(home, text_of(node))]
    return bool(values) and all(v and v.type != "identifier" and _is_own_class(source, v) for v in values)


def is_script(source: Source) -> bool:
    """Whether it is Python in a file whose name does not say so."""
    return not is_python(source.path) and re.match(r"#!.*python", source.text) is not None


def is_handed_on(use: Use) -> bool:
    """Whether it is used as a value that may be called later, and not only tested for or inherited from."""
    if not use.certain or use.role != "code" or use.node.type != "identifier" or syntax.call_of(use.node):
        return False
    whole = parent_of(use.node) if syntax.is_attribute(use.node) else use.node
    outer = parent_of(parent_of(whole)) if parent_of(whole).type == "tuple" else parent_of(whole)
    is_tested = field(parent_of(outer), "function") in ("isinstance", "issubclass", "super") or "raises" in field(
        parent_of(outer), "function"
    )
    is_read = outer.type in ("attribute", "except_clause", "as_pattern", "comparison_operator", "raise_statement")
    return not (is_tested or is_read or syntax.subclass_at(use.node) or syntax.annotation_around(use.node))


def place_of(use: Use) -> Place | None:
    if use.role != "code" or not (function := scopes.function_around(use.node)):
        return None
    return use.source.path, f"{scopes.qualified_name(scopes.scope_of(function))}.{field(function, 'name')}".lstrip(".")


def _partial_of(node: Node) -> Node | None:
    call = parent_of(parent_of(parent_of(node) if syntax.is_attribute(node) else node))
    is_partial = call.type == "call" and last_part(field(call, "function")) == "partial"
    return call if is_partial and contains(syntax.arguments_of(call)[0], node) else None
