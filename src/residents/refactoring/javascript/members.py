"""Finds the uses of a class or object member, with its overrides, implementations and matching object literals."""

from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import UnknownNameError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.origins import SPIES, Origins, is_built
from residents.refactoring.javascript.platform import is_platform_member
from residents.refactoring.javascript.scopes import Script, child
from residents.refactoring.javascript.values import FOREIGN, UNKNOWN, Types, Value, Values
from residents.refactoring.source import ancestors, descendants, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

_MOST_FILES = 100  # in which to look for one type that stands in for another
_FLOWS = ("return_statement", "arguments", "variable_declarator", "assignment_expression", "pair", "array")


def keys_in(script: Script, word: str) -> list[Node]:
    """The identifiers and whole strings that are this word."""
    strings = (script.node_at(*span) for span in script.find(word))
    whole = (node for node in strings if node.type == "string_fragment" and text_of(parent_of(node))[1:-1] == word)
    return [*script.names(word), *whole]


def named_object(types: Types, string: Node) -> Values | None:
    """The object whose member a string names, as in `spyOn(cart, "total")`. None if it names no member."""
    quoted = parent_of(string)
    outer = parent_of(quoted)
    if outer.type == "binary_expression" and field(outer, "operator") == "in":
        return types.of(child(outer, "right"))
    if outer.type == "arguments" and parts(outer)[1:2] == [quoted] and scopes.callee_name(parent_of(outer)) in SPIES:
        return types.of(parts(outer)[0]) if scopes.callee_name(parent_of(outer)) != "replace" else None
    generic = scopes.around(string, "generic_type") if outer.type == "literal_type" else None
    if generic and field(generic, "name") in ("Pick", "Omit"):
        return types.typed(parts(child(generic, "type_arguments"))[0])
    return None


def is_set_on_this(codebase: Codebase, path: str, name: str) -> bool:
    """Whether a member is created by `this.name = ...`. Outlines do not list such members."""
    try:
        own = Member(Types(Origins(codebase)), path, name).own
    except UnknownNameError:
        return False
    return any(text_of(scopes.receiver_of(node)) == "this" for node in own)


def _closure(family: set[Node], groups: list[set[Node]]) -> set[Node]:
    """Adds every group that overlaps the family, until none is left."""
    while more := {node for group in groups if group & family for node in group} - family:
        family = family | more
    return family


class Member:
    def __init__(self, types: Types, path: str, name: str) -> None:
        self._types, self._origins, self.word = types, types.origins, last_part(name)
        script = self._origins.script(path)
        own = [node for node in script.names(self.word) if last_part(owner_of(name)) in self._owner_names(node)]
        if not own:
            raise UnknownNameError(f"{path} does not define {name}.", "Check the spelling.")
        self.own = [node for node in own if types.owners(node) == types.owners(own[0])]
        twins = self._origins.twins(script, owner := last_part(owner_of(name)))
        self._restated = {node for twin in twins for node in twin.names(self.word) if owner in self._owner_names(node)}
        self._scripts = [script] if self.word.startswith("#") else self._origins.holding(self.word)
        self._meant = {node: self._declarations(node) for user in self._scripts for node in keys_in(user, self.word)}

    def _owner_names(self, node: Node) -> Iterator[str]:
        for owner in self._types.owners(node):
            holders = [owner.node, *ancestors(owner.node)][:4] if owner.node else []
            names = (field(holder, "name") or field(holder, "left").removesuffix(".prototype") for holder in holders)
            yield next(filter(None, names), "default")

    def _objects(self, node: Node) -> Values | None:
        """The objects whose member this node names, or None if it does not name a member."""
        types, outer = self._types, parent_of(node)
        if scopes.receiver_of(node) or scopes.pattern_of(node):
            return types.holder(node)
        if node.type == "string_fragment":
            is_key = parent_of(outer).type == "pair" and child(parent_of(outer), "key") == outer
            return (types.expected(parent_of(parent_of(outer))) or None) if is_key else named_object(types, node)
        if outer.type == "jsx_attribute":
            return types.props(parent_of(outer)) or None
        if owners := types.owners(node):
            return owners.union(*(types.expected(o.node) for o in owners if o.node and o.node.type == "object"))
        if node.type == "private_property_identifier":
            return UNKNOWN
        enum = scopes.around(node, "enum_declaration")
        return frozenset({Value("definition", enum)}) if enum else None

    def _declarations(self, node: Node) -> set[Node]:
        return set(self._types.members(self._objects(node) or (), self.word))

    @cached_property
    def family(self) -> set[Node]:
        """The declarations that must be renamed together."""
        family = _closure({*self.own, *self._restated}, list(self._meant.values()))
        if any(self._is_rival(node, family) for node in self._meant):
            return _closure(family, [*self._meant.values(), *self._structural_matches(family)])
        return family

    def _is_rival(self, node: Node, family: set[Node]) -> bool:
        """Whether a node declares an unrelated member of the same name."""
        script = self._origins.script_of(node)
        is_declared = bool(self._types.owners(node)) and node not in family
        return is_declared and not is_built(script.path)

    def _structural_matches(self, family: set[Node]) -> Iterator[set[Node]]:
        """Types are structural, so a value that is passed for a type must keep the same member names."""
        words = sorted({name for node in family for name in self._owner_names(node)} - {"default"})
        scripts = dict.fromkeys(script for word in words for script in self._origins.holding(word) if script.is_typed)
        for script in list(scripts)[:_MOST_FILES]:
            for site in (node for node in descendants(script.root) if node.type in _FLOWS):
                for value in parts(site) if site.type in ("arguments", "array") else parts(site)[-1:]:
                    yield from self._matched(value)

    def _matched(self, value: Node) -> Iterator[set[Node]]:
        wanted = self._types.expected(value) if value.type not in ("string", "number", "template_string") else UNKNOWN
        given = wanted and self._types.of(value)
        while wanted and given:
            if declared := self._types.members(wanted, self.word):
                yield {*declared, *self._types.members(given, self.word)}
            wanted, given = (UNKNOWN.union(*(value.items for value in side)) for side in (wanted, given))

    @cached_property
    def places(self) -> dict[Node, bool]:
        """Each place that may mean it, and whether it surely does."""
        loose = {node for node in self._meant if self._is_loose(node)}
        family = _closure(self.family | loose, list(self._meant.values())) if self._is_only(loose) else self.family
        is_only = self._is_only(family)
        found: dict[Node, bool] = {}
        for node, meant in self._meant.items():
            objects = self._objects(node)
            if meant & family:
                found[node] = True
            elif is_built(self._origins.script_of(node).path) or objects is None:
                continue
            elif node in loose or (meant and meant <= loose):
                found[node] = False
            elif not meant and not (
                objects and all(value.kind != "instance" for value in objects) and not self._is_open(objects)
            ):
                found[node] = is_only
        return found

    def _is_open(self, objects: Values) -> bool:
        """Whether the objects may have members that are not declared on them."""
        return any(value.node and value.node.type != "program" for value in objects) and not objects & FOREIGN

    def _is_only(self, known: set[Node]) -> bool:
        """Whether nothing else in the project or the platform has a member of this name."""
        is_exported = any(self.word in script.exports for script in self._scripts if self._origins.escapes(script))
        rivals = (node for node in self._meant if self._is_rival(node, self.family | known))
        return not (is_platform_member(self.word) or is_exported or any(rivals))

    def _is_loose(self, key: Node) -> bool:
        """Whether a key is in an untyped object literal whose keys all belong to this member's class or type."""
        braces = next((owner.node for owner in self._types.owners(key) if owner.node), None)
        if key in self.family or not braces or braces.type != "object" or scopes.is_exports_object(braces):
            return False
        if any(scopes.around(node, "object_type", "interface_body") for node in self._meant[key]):
            return False
        owners = UNKNOWN.union(*map(self._types.owners, self.family))
        entries = [entry for entry in parts(braces) if entry.type != "spread_element"]
        is_method = any(parent_of(node).type in scopes.FUNCTIONS or scopes.receiver_of(node) for node in self.own)
        is_data = self._types.declared(key) == FOREIGN
        fits = all(self._types.members(owners, text_of(child(entry, "key", "name") or entry)) for entry in entries)
        return fits and not (is_method and is_data) and all(owner.kind == "instance" for owner in owners)

    def variables(self) -> Iterator[Node]:
        """A member of a namespace, and a parameter that declares a field, are variables too."""
        for declaration in filter(scopes.scope_of, self.family):
            yield from self._origins.script_of(declaration).references(declaration)

    def serializations(self) -> Iterator[Node]:
        """The calls that read its object from JSON, or write it as JSON."""
        types = self._types
        for script in dict.fromkeys([*self._origins.holding("JSON"), *self._origins.holding("json")]):
            for name in (*script.names("parse"), *script.names("stringify"), *script.names("json")):
                call = scopes.call_of(scopes.access_of(name))
                if not call or (text_of(name) != "json" and text_of(scopes.receiver_of(name)) != "JSON"):
                    continue
                result = parent_of(call) if parent_of(call).type == "await_expression" else call
                given = scopes.arguments_of(call)[:1] if text_of(name) != "parse" else []
                values = types.of(given[0]) if given else types.expected(result)
                if self.family.intersection(types.members(values.union(*(v.items for v in values)), self.word)):
                    yield call

    def copies(self) -> Iterator[Node]:
        """Each `Object.assign(this, data)` that may set it from a key of data with no evident type."""
        types = self._types
        for script in dict.fromkeys(self._origins.script_of(node) for node in self.family):
            calls = (scopes.call_of(scopes.access_of(name)) for name in script.names("assign"))
            for call in (call for call in calls if call and field(call, "function") == "Object.assign"):
                holds = [
                    self.family.intersection(types.members(types.of(argument), self.word))
                    for argument in scopes.arguments_of(call)
                    if argument.type != "object"
                ]
                if holds and holds[0] and not all(holds):
                    yield call

    def owners(self) -> list[Value]:
        """The classes and types that declare it, with all that they inherit from."""
        return self._types.lineage(UNKNOWN.union(*map(self._types.owners, self.family)))

    def names(self) -> frozenset[tuple[str, str]]:
        """The path and qualified name of each declaration in the family."""
        places = (
            (self._origins.script_of(node).path, name) for node in self.family for name in self._owner_names(node)
        )
        return frozenset((path, f"{owner}.{self.word}") for path, owner in places)
