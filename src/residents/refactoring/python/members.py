"""The members of Python classes that share a name: which are one family, and which an untyped object may mean."""

import builtins
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from inspect import signature

from tree_sitter import Node

from residents.refactoring.errors import OperationError
from residents.refactoring.prose import is_library_member
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.names import NameResolver, is_python
from residents.refactoring.python.parameters import Arguments, parameters_of
from residents.refactoring.python.scopes import FOREIGN, Binding, PythonSource
from residents.refactoring.source import ancestors, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part

# Modules whose classes are made to be inherited from, and that do nothing when they are imported.
_FRAMEWORKS = frozenset(
    "argparse ast asyncio cmd codecs collections collections.abc configparser datetime html.parser http.server io "  # noqa: SIM905
    "json logging socketserver string threading typing unittest".split()
)
_EMPTY_BASES = ("object", "ABC", "Generic", "Protocol", "NamedTuple", "TypedDict")
_OPERATORS = ("binary_operator", "not_operator", "augmented_assignment")


class Namesakes:
    def __init__(self, names: NameResolver, word: str, sources: Sequence[PythonSource]) -> None:
        self._names = names
        self._word = word
        self._sources = sources

    @cached_property
    def _chains(self) -> dict[Binding, set[Binding]]:
        """For each class round the name, the members of that name that it has or inherits."""
        names, found = self._names, dict[Binding, set[Binding]]()
        for source in self._sources:
            around = (outer for node in source.identifiers(self._word) for outer in ancestors(node))
            for definition in {outer for outer in around if outer.type == "class_definition"}:
                lineage = names.lineage(kind := names.class_at(source, definition))
                found[kind] = {member for base in lineage if (member := names.own_member(base, self._word))}
        return found

    @cached_property
    def members(self) -> set[Binding]:
        return set[Binding]().union(*self._chains.values())

    @property
    def callables(self) -> set[Binding]:
        return {member for member in self.members if not _holds_data(member)}

    def family(self, member: Binding) -> set[Binding]:
        """The members that it overrides or that override it, and those that serve the same protocol."""
        family, chains = {member}, [*self._chains.values(), *self._conformances()]
        is_private = self._word.startswith("__") and not self._word.endswith("__")
        while not is_private and (linked := [chain for chain in chains if chain & family and chain - family]):
            family = family.union(*linked)
        others = self.members - family
        return family | others if not is_private and all(map(self._extends_unknown, others)) else family

    def _extends_unknown(self, member: Binding) -> bool:
        """Whether it calls the same member of an unknown base, and so overrides one of the members of that name."""
        definition = member.definition("function_definition")
        if not definition or f"super().{self._word}(" not in text_of(definition):
            return False
        kind = self._names.class_at(self._names.source(member.path), scopes.scope_of(definition))
        return None in self._names.bases(kind).values()

    def _conformances(self) -> Iterator[set[Binding]]:
        for protocol, chain in self._chains.items():
            if chain and any(last_part(text_of(base)) == "Protocol" for base in self._names.bases(protocol)):
                definitions = self._names.codebase.outline(protocol.path).definitions
                asked = [last_part(found.name) for found in definitions if found.name.startswith(f"{protocol.name}.")]
                kinds = (kind for kind in self._chains if all(self._names.member(kind, name) for name in asked))
                yield from (chain | self._chains[kind] for kind in kinds)

    def possible(self, source: PythonSource, attribute: Node) -> set[Binding]:
        """The members that an attribute may mean, where its object's class is unknown or has no such member itself."""
        kind, members = self._names.types.type_of(source, attribute.children[0]), self.members
        if kind and kind.definition("class_definition"):
            subclasses = [chain for subclass, chain in self._chains.items() if kind in self._names.lineage(subclass)]
            members = set[Binding]().union(*subclasses) or (set[Binding]() if self._has_foreign_base(kind) else members)
        return {member for member in members if self._fits(member, attribute)} or members

    def may_be_foreign(self, source: PythonSource, attribute: Node, family: set[Binding]) -> bool:
        """The name is one that objects from outside the project have too, and nothing shows that this is none."""
        receiver, call, names = attribute.children[0], syntax.call_of(attribute), self._names
        if not is_library_member(self._word):
            return False
        if (kind := names.types.type_of(source, receiver)) and kind.definition("class_definition"):
            return bool(self._foreign_bases(kind))
        kinds = [kind for kind, chain in self._chains.items() if chain & family]
        nodes = source.variables(text_of(receiver), source.home_of(receiver)) if receiver.type == "identifier" else []
        others = {field(parent_of(node), "attribute") for node in nodes} - {""}
        is_ours = any(names.member(kind, word) for word in others if not is_library_member(word) for kind in kinds)
        return not is_ours and (call is None or _fits_a_built_in(self._word, syntax.arguments_of(call)))

    def _foreign_bases(self, kind: Binding) -> list[Node]:
        bases = (pair for known in self._names.lineage(kind) for pair in self._names.bases(known).items())
        return [node for node, base in bases if base == FOREIGN and last_part(text_of(node)) not in _EMPTY_BASES]

    def _has_foreign_base(self, kind: Binding) -> bool:
        """Whether an unknown member must come from a base class outside the project."""
        bases = (base for known in self._names.lineage(kind) for base in self._names.bases(known).values())
        return bool(self._foreign_bases(kind)) and None not in bases and not self._names.member(kind, "__getattr__")

    def _fits(self, member: Binding, attribute: Node) -> bool:
        """A method must take the call's arguments, and is no operand. Plain data cannot be called."""
        definition, call = member.definition("function_definition"), syntax.call_of(attribute)
        decorators = syntax.decorators_of(definition) if definition else []
        if not definition or syntax.is_property(definition):
            return not call or not _holds_data(member)
        if not call:
            return not _is_used_as_data(attribute)
        parameters, arguments = parameters_of(definition), syntax.arguments_of(call)
        is_bound = "staticmethod" not in decorators and parameters and parameters[0].is_named
        is_wrapped = any(not name.endswith(("method", "override")) for name in decorators)
        return is_wrapped or Arguments(arguments, parameters[bool(is_bound) :]).fit()

    def check_rename(self, family: set[Binding], new: str) -> None:
        self.check_free([kind for kind, chain in self._chains.items() if chain & family], new)
        self.check_not_inherited(family)

    def check_free(self, kinds: list[Binding], word: str) -> None:
        for kind in self._with_subclasses(kinds):
            if found := self._names.member(kind, word):
                raise OperationError(f"{found.path} already defines {found.name}.", "Choose another name.")

    def _with_subclasses(self, kinds: list[Binding]) -> list[Binding]:
        names = self._names
        for kind in kinds:
            word = last_part(kind.name)
            listing = re.compile(rf"\bclass \w+[(\[][^:]*\b{word}\b")
            paths = (path for path in names.codebase.holding(word) if listing.search(names.codebase.text(path)))
            for source in map(names.source, filter(is_python, paths)):
                subclasses = (
                    names.class_at(source, node) for node in map(syntax.subclass_at, source.identifiers(word)) if node
                )
                kinds += [
                    subclass for subclass in subclasses if subclass not in kinds and kind in names.lineage(subclass)
                ]
        return kinds

    def check_not_inherited(self, family: set[Binding]) -> None:
        for kind, chain in self._chains.items():
            if chain & family and (base := self._foreign_owner(kind, self._word)):
                cause = f"{kind.name}.{self._word} overrides a member of {base}, which is outside the project."
                raise OperationError(cause, "Leave it as it is.")

    def foreign_owner(self, kind: Binding, word: str) -> str:
        """The base from the standard library, however far up, that has such a member."""
        return next(filter(None, (self._foreign_owner(known, word) for known in self._names.lineage(kind))), "")

    def _foreign_owner(self, kind: Binding, word: str) -> str:
        source = self._names.source(kind.path)
        for node in (node for node, base in self._names.bases(kind).items() if base == FOREIGN):
            first, dot, rest = text_of(node).partition(".")
            items = [item[1] for name in source.bindings(source.root, first) if (item := scopes.item_around(name))]
            start = f"{items[0].module}.{items[0].name}".rstrip(".") if items else first
            module, _, name = f"{start}{dot}{rest}".rpartition(".")
            with suppress(ImportError, AttributeError):
                library = import_module(module) if module in _FRAMEWORKS else None if module else builtins
                if hasattr(getattr(library, name), word):
                    return text_of(node)
        return ""


def _fits_a_built_in(word: str, arguments: list[Node]) -> bool:
    """Whether a built-in type's method of this name takes these arguments. True where that cannot be told."""
    kinds = (str, bytes, list, dict, set, re.Pattern, re.Match)
    methods = [getattr(kind, word) for kind in kinds if hasattr(kind, word)]
    if not methods or any(node.type.endswith("splat") for node in arguments):
        return True
    named = {field(node, "name"): None for node in arguments if node.type == "keyword_argument"}
    for method in methods:
        try:
            signature(method).bind(None, *arguments[len(named) :], **named)
        except ValueError:  # it does not tell its parameters
            return True
        except TypeError:
            continue
        return True
    return False


def _holds_data(member: Binding) -> bool:
    return not member.definition("function_definition") and any(map(_is_plain_data, member.nodes))


def _is_plain_data(binding: Node) -> bool:
    outer = parent_of(parent_of(binding) if syntax.is_attribute(binding) else binding)
    value = outer.child_by_field_name("right")
    return value is not None and value.type in ("true", "false", "integer", "float", "string", "list", "dictionary")


def _is_used_as_data(attribute: Node) -> bool:
    outer = parent_of(attribute)
    is_tested = is_field(attribute, "condition") or (outer.type == "boolean_operator" and _is_used_as_data(outer))
    is_indexed = outer.type == "subscript" and parts(outer)[0] == attribute
    is_iterated = outer.type.startswith("for_") and is_field(attribute, "right")
    is_set = is_field(attribute, "left") and field(outer, "right") and _is_plain_data(attribute.children[-1])
    return bool(outer.type in _OPERATORS or is_tested or is_indexed or is_iterated or is_set)
