"""Making a Python method or class constant into a function or constant of its module."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.classes import ClassMove
from residents.refactoring.python.doctests import is_example
from residents.refactoring.python.imports import without_statement
from residents.refactoring.python.layout import Layout
from residents.refactoring.python.parameters import has_effects, parameters_of, renamed_in_docstring
from residents.refactoring.python.scopes import Imported, PythonSource
from residents.refactoring.source import Source, Splice, Use, descendants, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of


class OutOfClass(ClassMove):
    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        super().__init__(codebase, path, name)
        function, source = self._function, self._source
        self._decorators = syntax.decorators_of(function) if function else []
        listed = parts(function.child_by_field_name("parameters")) if function else []
        first = listed[0] if listed and "staticmethod" not in self._decorators else None
        self._receiver, self._parameter = text_of(first).partition(":")[0], first
        self._is_needed = bool(function and first and source.variables(self._receiver, function)[1:])

    def move(self) -> None:
        self._check()
        for use in self._uses():
            if not use.certain or not self._follow(use):
                self._ask(use, f"{self._word}, outside its class")
        source, top = self._source, top_statement(self._statement)
        code, edits = self._reindented(self._own_edits(), ""), self._edits[self._source.path]
        is_only = len(parts(parent_of(self._statement))) == 1
        start, end = source.block(*self._statement.byte_range)
        is_last = end >= top.end_byte  # the gap after the class stays, since the function may go there
        cut = Splice(source.line_end(len(source.data[:start].rstrip())), end) if is_last else source.cut(start, end)
        edits.append(without_statement(source, self._statement) if is_only else cut)
        if self._function and re.search(rf"\b{field(syntax.definition_in(top), 'name')}\b", code):
            at = source.line_end(top.end_byte - 1)
            edits.append(Splice(at, at, f"\n\n{code}"))
        else:
            at = source.block(*top.byte_range)[0]
            edits.append(Splice(at, at, f"{code}\n\n"))
        self._write()

    def _check(self) -> None:
        source, function = self._source, self._function
        inner = [
            node for node in descendants(self._statement) if node.type == "identifier" and scopes.is_variable(node)
        ]
        of_class = [n for n in inner if text_of(n) != self._word and source.home_of(n).type == "class_definition"]
        obstacles = {
            "it overrides, or is overridden": len(self._search.family) > 1,
            "it is a property": function and syntax.is_property(function),
            "Python calls it by itself": re.fullmatch(r"__\w+__", self._word),
            "it uses super()": any(text_of(node) in ("super", "__class__") for node in inner),
            "it uses its class": "classmethod" in self._decorators and self._is_needed,
            "it needs other members while the class is made": of_class,
            "it is a field": not function
            and field(self._statement.children[0], "type")[:5] not in ("", "Class", "Final"),
        }
        if obstacle := next((words for words, is_met in obstacles.items() if is_met), None):
            raise OperationError(f"{self._name} cannot leave its class: {obstacle}.", "Move the whole class.")
        self._search.namesakes.check_not_inherited(self._search.family)
        if source.mentions(self._word):
            raise OperationError(f"{source.path} already has a {self._word}.", "Rename one of the two first.")

    def _follow(self, use: Use) -> bool:
        if use.role != "code":
            return self._follow_text(use)
        source, whole = self._names.source(use.source.path), parent_of(use.node)
        if not syntax.is_attribute(use.node) or syntax.is_assigned(whole):
            if not self._function and not syntax.is_attribute(use.node):
                return True
            raise OperationError(
                f"Line {use.line} of {source.path} needs {self._name} to be a member.", "Change it first."
            )
        receiver, call, edits = whole.children[0], syntax.call_of(use.node), self._edits[source.path]
        found = self._names.of(source, receiver)
        takes_object = self._parameter is not None and "classmethod" not in self._decorators
        is_unbound = takes_object and found is not None and found.definition("class_definition") is not None
        bare = (
            parts(receiver)[0]
            if receiver.type == "parenthesized_expression" and "\n" not in text_of(receiver)
            else receiver
        )
        name, value = self._reachable(source, use.node), self._edited(source, *bare.byte_range)
        if is_unbound and not self._is_needed:
            first = call and self._without_first_argument(source, call, self._receiver)
            edits += [Splice.of(whole, name), *first[1]] if first else []
            return bool(first)
        if is_unbound or not self._is_needed:
            edits.append(Splice.of(whole, name))
            maker = self._names.of(source, receiver.children[0]) if receiver.type == "call" else None
            return not has_effects(receiver) or bool(maker and maker.definition("class_definition"))
        if call:
            edits += [Splice.of(whole, name), self._with_first_argument(source, call, value)]
        else:
            self._imports[source.path].append(Imported("functools", "partial"))
            edits.append(Splice.of(whole, f"partial({name}, {value})"))
        return True

    def _with_first_argument(self, source: Source, call: Node, value: str) -> Splice:
        brackets, arguments = call.children[-1], syntax.arguments_of(call)
        if arguments == [brackets]:
            return Splice.of(brackets, f"({value}, {self._edited(source, *brackets.byte_range)})")
        if not arguments:
            return Splice.of(brackets, f"({value})")
        at = arguments[0].start_byte
        is_listed = not source.before(at).strip() and source.after(arguments[0].end_byte).strip() == ","
        return Splice(at, at, value + (f",\n{source.indent(at)}" if is_listed else ", "))

    def _reachable(self, source: PythonSource, node: Node) -> str:
        """The function's name at a place, with the import that it needs."""
        is_taken = source.home_of(node, self._word).type not in ("module", "class_definition")
        if is_taken or (source is not self._source and source.mentions(self._word)):
            raise OperationError(f"{source.path} has another {self._word}.", "Rename one of the two first.")
        if source is not self._source:
            module = Layout(self._names).module_for(self._source.path, source, self._source)
            self._imports[source.path].append(Imported(module, self._word))
        return self._word

    def _follow_text(self, use: Use) -> bool:
        """`Cart.total` in prose loses its class. A mock must be told where the function is looked up."""
        owner = f"{last_part(owner_of(self._name))}."
        if use.role == "prose" and use.source.before(use.start).endswith(owner):
            self._edits[use.source.path].append(Splice(use.start - len(owner.encode()), use.start))
        return use.role == "prose" and not is_example(use.source, use.start)

    def _own_edits(self) -> Iterator[Splice]:
        source, function = self._source, self._function
        for decorator in parts(self._statement):
            if text_of(decorator) in ("@staticmethod", "@classmethod"):
                yield Splice(source.line_start(decorator.start_byte), source.line_end(decorator.start_byte))
        if not function or not self._parameter:
            return
        if not self._is_needed:
            listed = parts(parent_of(self._parameter))
            separator = [node for node in listed[1:2] if text_of(node) == "/"]
            yield from source.without_items(listed, [self._parameter, *separator])
            return
        owner = owner_of(self._name)
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", last_part(owner)).lower().strip("_")
        name = self._receiver if name in map(text_of, descendants(function)) or not syntax.is_free_word(name) else name
        is_typed = field(function, "return_type") or any(p.annotation for p in parameters_of(function))
        annotation = field(self._parameter, "type") or (self._own_type() if is_typed else "")
        self._rename_receiver(function, name)
        yield Splice.of(self._parameter, f"{name}: {annotation}" if annotation else name)
        yield from renamed_in_docstring(source, function, self._receiver, name)
        for node in descendants(function):
            if last_part(text_of(node)) == "Self" and node.type != "type" and syntax.annotation_around(node):
                yield Splice.of(node, self._own_type())

    def _own_type(self) -> str:
        """The class, with its type variables."""
        source, owner = self._source, owner_of(self._name)
        bases = parts(scopes.scope_of(self._statement).child_by_field_name("superclasses"))
        generic = [base for base in bases if last_part(field(base, "value")) in ("Generic", "Protocol")] or bases
        held = {text_of(node): self._names.of(source, node) for base in generic for node in source.globals_in(base)}
        made = {name: text_of(parent_of(found.nodes[0])) for name, found in held.items() if found and found.nodes}
        variables = [name for name in made if re.match(r"\w+ = (?:\w+\.)?(?:TypeVar|ParamSpec)\(", made[name])]
        return f"{owner}[{', '.join(variables)}]" if variables else owner
