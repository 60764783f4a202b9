"""Scopes and type inference for Java."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.compiled.lookup import (
    FOREIGN,
    Declaration,
    Meaning,
    NameLookup,
    StaticType,
    enclosing,
    first,
    memoized,
    words,
)
from residents.refactoring.source import Source, ancestors, descendants, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

TYPES, VALUES, METHODS = ("type",), ("value",), ("function",)
_CLASSES = words(
    "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration"
)
_BODIES = words("class_body interface_body enum_body annotation_type_body")
_BLOCKS = words("block constructor_body switch_block for_statement lambda_expression")
_CONSTRUCTORS = ("constructor_declaration", "compact_constructor_declaration")
_DOTTED = ("scoped_identifier", "scoped_type_identifier", "field_access")
# What the standard library's collections, optionals and streams give back.
_SAME = words("stream iterator filter sorted distinct limit skip findFirst findAny subList toList entrySet")
_CONTENT = words("get getFirst getLast next orElse orElseThrow remove poll pop peek getValue getOrDefault")


class JavaImport(NamedTuple):
    name: str  # without `.*`
    is_static: bool
    is_glob: bool
    node: Node


class JavaLookup(NameLookup):
    languages = ("java",)
    library_members = (
        _SAME
        | _CONTENT
        | words(
            "add put set size length isEmpty contains clear append close read write equals hashCode toString getName "
            "getKey getMessage apply accept run map name value values valueOf of compareTo keySet"
        )
    )

    def declared(self, source: Source, node: Node) -> Declaration | None:
        parent = parent_of(node)
        around = parent_of(parent)
        if parent.type == "inferred_parameters" or (
            parent.type == "lambda_expression" and is_field(node, "parameters")
        ):
            return Declaration(source, node, "value", node, enclosing(node, "lambda_expression"), node.end_byte)
        if parent.type == "type_parameter" and node == first(parent):
            return Declaration(source, node, "type", parent, parent_of(around))
        if parent.type == "type_pattern" and node != first(parent):
            return Declaration(source, node, "value", parent, enclosing(node, "switch_rule", *_BLOCKS), node.end_byte)
        return self._named(source, node) if is_field(node, "name") else None

    def _named(self, source: Source, node: Node) -> Declaration | None:
        parent, around = parent_of(node), parent_of(parent_of(node))
        body = enclosing(parent, *_BODIES, *_BLOCKS)
        holder = parent_of(body) if body and body.type in _BODIES else None
        match parent.type:
            case kind if kind in _CLASSES:
                return Declaration(source, node, "type", parent, None if holder else body, holder=holder)
            case "method_declaration" | "annotation_type_element_declaration":
                return Declaration(source, node, "function", parent, holder=holder)
            case "enum_constant":
                return Declaration(source, node, "value", parent, holder=holder)
            case "variable_declarator" if around.type == "spread_parameter":
                return Declaration(source, node, "value", around, parent_of(parent_of(around)), node.end_byte)
            case "variable_declarator":
                scope, start = (None, 0) if holder else (body, node.end_byte)
                return Declaration(source, node, "value", around, scope, start, holder)
            case "formal_parameter" if parent_of(around).type == "record_declaration":
                return Declaration(source, node, "value", parent, holder=parent_of(around))
            case "formal_parameter" | "resource":
                return Declaration(source, node, "value", parent, parent_of(around), node.end_byte)
            case "catch_formal_parameter":
                return Declaration(source, node, "value", parent, around, node.end_byte)
            case "enhanced_for_statement":
                return Declaration(source, node, "value", parent, parts(parent)[-1], node.end_byte)
            case "instanceof_expression":
                return Declaration(source, node, "value", parent, body, node.end_byte)
            case _:
                return None

    def find(self, source: Source, node: Node, word: str) -> Meaning:
        parent = parent_of(node)
        left = first(parent)
        if parent.type in ("labeled_statement", "break_statement", "continue_statement") or enclosing(
            node, "package_declaration"
        ):
            return []
        if parent.type == "method_invocation" and is_field(node, "name"):
            receiver = parent.child_by_field_name("object")
            return (
                self.methods(self.type_of(source, receiver), word)
                if receiver
                else self.bare(source, node, word, METHODS)
            )
        if parent.type == "method_reference" and node != left:
            return self.methods(self.type_of(source, left), word)
        if parent.type == "element_value_pair" and node == left:
            return self.methods(self.type_at(source, parent_of(parent_of(parent)), "name"), word)
        if parent.type in _DOTTED and left and node != left:
            if found := self.in_package(text_of(left), word):
                return found
            is_type = node.type == "type_identifier"
            kinds = TYPES if is_type else (*TYPES, *VALUES) if parent.type == "field_access" else ()
            return self.members(self.type_of(source, left), word, kinds)
        if parent.type == "switch_label" and (switch := enclosing(node, "switch_expression")):
            kind = self.type_at(source, switch, "condition")
            return self.members(kind, word, VALUES) or self.bare(source, node, word, VALUES) or (kind and [])
        if node.type == "type_identifier" or parent.type in (*_CONSTRUCTORS, "annotation", "marker_annotation"):
            return self.bare(source, node, word, TYPES)
        is_qualifier = node == left and parent.type in (*_DOTTED, "method_invocation", "method_reference")
        return self.bare(source, node, word, VALUES) or (self.bare(source, node, word, TYPES) if is_qualifier else [])

    def methods(self, kind: StaticType | None, word: str) -> Meaning:
        """The methods of this name, including the accessors of a record."""
        components = [m for m in self.members(kind, word, VALUES) or () if m.whole.type == "formal_parameter"]
        return components or self.members(kind, word, METHODS)

    def bare(self, source: Source, node: Node, word: str, kinds: tuple[str, ...]) -> list[Declaration]:
        local = self.in_scope(source, node, word, kinds)
        for outer in ancestors(node):
            if local and outer == local[0].scope:
                break
            kind = StaticType("", self.class_of(source, parent_of(outer))) if outer.type in _BODIES else None
            if found := kind and (self.methods(kind, word) if kinds == METHODS else self.members(kind, word, kinds)):
                return found
        if local:
            return local
        own = [
            found for found in self.in_file(source, word) if found.kind in kinds and found.whole.parent == source.root
        ]
        named = [
            i
            for i in self.imports(source)
            if not i.is_glob and i.name.rpartition(".")[2] == word and (i.is_static or kinds == TYPES)
        ]
        if own or named:
            return own or [d for i in named for d in self.qualified(i.name.rpartition(".")[0], word, kinds)]
        homes = [
            self.package(source),
            *(i.name for i in self.imports(source) if i.is_glob and (i.is_static or kinds == TYPES)),
        ]
        return next((found for home in homes if (found := self.qualified(home, word, kinds))), list[Declaration]())

    def qualified(self, home: str, word: str, kinds: tuple[str, ...]) -> list[Declaration]:
        """Looks a word up in a package, or in a class that is named in full."""
        found = self.in_package(home, word) if not kinds or "type" in kinds else []
        above, _, last = home.rpartition(".")
        owners = self.qualified(above, last, TYPES) if last and not found else []
        return found or [m for owner in owners for m in self.members(StaticType("", owner), word, kinds) or ()]

    def in_package(self, package: str, word: str) -> list[Declaration]:
        sources = (source for source in self.holding(word) if self.package(source) == package)
        return [d for source in sources for d in self.in_file(source, word) if d.kind == "type" and d.is_top_level]

    @memoized
    def package(self, source: Source) -> str:
        found = re.search(r"^\s*package\s+([\w.]+)\s*;", source.text, re.MULTILINE)
        return found[1] if found else ""

    @memoized
    def imports(self, source: Source) -> list[JavaImport]:
        nodes = (node for node in parts(source.root) if node.type == "import_declaration")
        return [
            JavaImport(text_of(first(n)), n.children[1].type == "static", parts(n)[-1].type == "asterisk", n)
            for n in nodes
        ]

    def class_of(self, source: Source, holder: Node) -> Declaration:
        name = holder.child_by_field_name("name") if holder.type in _CLASSES else None
        return self.type_named(source, name, holder)

    def owners(self, member: Declaration) -> list[Declaration]:
        return [self.class_of(member.source, member.holder)] if member.holder else []

    @memoized
    def bases(self, kind: Declaration) -> list[StaticType | None]:
        source, whole = kind.source, kind.whole
        if whole.type == "enum_constant":
            return [StaticType("", self.class_of(source, parent_of(parent_of(whole))))]
        lists = [
            part
            for part in parts(whole)
            if part.type in ("superclass", "super_interfaces", "extends_interfaces", "type_bound")
        ]
        written = [
            kind
            for part in lists
            for item in parts(part)
            for kind in (parts(item) if item.type == "type_list" else [item])
        ]
        return [self.type_of(source, node) for node in written or whole.children_by_field_name("type")]

    def linked(self, declaration: Declaration) -> Iterable[Declaration]:
        """Overloads and overrides are renamed together."""
        if declaration.holder and (declaration.kind == "function" or declaration.whole.type == "formal_parameter"):
            yield from self.overriding(declaration)
            for owner in self.owners(declaration):  # a class may inherit what its interface asks for
                for subclass in self._subclasses(owner):
                    inherited = (m for base in self.lineage(subclass) for m in self.own_members(base, declaration.word))
                    yield from (member for member in inherited if member.kind == "function")

    def _subclasses(self, kind: Declaration) -> list[Declaration]:
        sources = self.holding(kind.word) if kind.whole.type in _CLASSES else []
        uses = ((s, node) for s in sources for node in s.identifiers(kind.word))
        clauses = ((s, enclosing(node, "superclass", "super_interfaces")) for s, node in uses)
        subclasses = (self.class_of(source, parent_of(clause)) for source, clause in clauses if clause)
        return [subclass for subclass in subclasses if kind in self.lineage(subclass)]

    def may_mean(self, source: Source, node: Node, member: Declaration) -> bool:
        parent = parent_of(node)
        if not member.holder or (has_modifier(member, "private") and member.source is not source):
            return False
        if parent.type != "method_invocation" or not is_field(node, "name"):
            return (member.kind == "function") == (parent.type == "method_reference")
        taken, given = parts(member.part("parameters")), parts(parent.child_by_field_name("arguments"))
        is_callable = member.kind == "function" or member.whole.type == "formal_parameter"
        return is_callable and (len(taken) == len(given) or any(item.type == "spread_parameter" for item in taken))

    def infer(self, source: Source, node: Node) -> StaticType | None:
        match node.type:
            case "identifier" | "type_identifier":
                found = self.likely(source, node)
                return self._declared_type(found[0]) if found else None if found is None else StaticType(text_of(node))
            case "this" | "super":
                body = enclosing(node, *_BODIES)
                kind = self.class_of(source, parent_of(body)) if body else None
                return kind and (StaticType("", kind) if node.type == "this" else next(iter(self.bases(kind)), FOREIGN))
            case "field_access" if field(node, "field") in ("this", "super"):
                return self.type_of(source, first(node))
            case kind if kind in (*_DOTTED, "parenthesized_expression", "ternary_expression", "wildcard", "catch_type"):
                return self.type_of(source, parts(node)[-1]) if parts(node) else FOREIGN
            case "generic_type":
                kind = self.type_of(source, first(node))
                return kind and kind._replace(
                    arguments=tuple(self.type_of(source, item) for item in parts(parts(node)[-1])) or (None,)
                )
            case "array_type" | "array_creation_expression":
                return StaticType("[]", None, (self.type_of(source, first(node)),))
            case "array_access":
                kind = self.type_of(source, first(node))
                return kind and kind.argument(0)
            case "object_creation_expression" | "cast_expression":
                return self.type_at(source, node, "type")
            case "assignment_expression":
                return self.type_of(source, first(node))
            case "method_invocation":
                return self._result(source, node)
            case _:
                return FOREIGN if node.type.endswith(("_literal", "_type", "binary_expression")) else None

    def _result(self, source: Source, call: Node) -> StaticType | None:
        name, receiver = call.child_by_field_name("name") or call, self.type_at(source, call, "object")
        if found := self.likely(source, name):
            line = [base for owner in self.owners(found[0]) for base in self.lineage(owner)]
            overloads = [
                m for base in line for m in self.own_members(base, text_of(name)) if self.may_mean(m.source, name, m)
            ]
            nearest = [member for member in overloads if member.holder == overloads[0].holder]
            kinds = {_filled(self._declared_type(member), receiver) for member in nearest}
            if len(kinds) == 1:
                return kinds.pop()
            return FOREIGN if kinds and all(kind and kind.is_foreign for kind in kinds) else None
        word = text_of(name)
        if word in ("toString", "getClass", "getMessage"):
            return FOREIGN
        if not receiver or receiver.declaration:
            return receiver if word == "valueOf" else None
        if word == "entrySet":
            return StaticType("", None, (receiver,))
        if word in _SAME or word == "values":
            return receiver._replace(arguments=receiver.arguments[-1:])
        if word in _CONTENT and receiver.arguments:
            return receiver.arguments[-1]
        given = [self.type_of(source, argument) for argument in parts(parts(call)[-1])]
        is_generic = text_of(call).count(".class") or not all(kind and kind.is_foreign for kind in given)
        return FOREIGN if receiver.is_foreign and (not is_generic or receiver.name.startswith("String")) else None

    def _declared_type(self, found: Declaration) -> StaticType | None:
        source, whole = found.source, found.whole
        if found.kind == "type":
            return StaticType(found.word, found)
        if whole.type == "enum_constant":
            return StaticType("", self.owners(found)[0])
        if whole == found.node:  # of a lambda that a collection or a stream calls
            call = parent_of(parent_of(found.scope or whole))
            kind = (
                self.type_at(source, call, "object")
                if field(call, "name") in ("forEach", "map", "filter", "ifPresent")
                else None
            )
            return kind.arguments[0] if kind and not kind.declaration and len(kind.arguments) == 1 else None
        written = found.part("type") or found.part("right") or next(p for p in parts(whole) if p.type != "modifiers")
        if text_of(written) == "var":
            kind = self.type_at(source, parent_of(found.node), "value")
            return kind and kind.argument(0) if whole.type == "enhanced_for_statement" else kind
        kind = self.type_of(source, written)
        is_array = whole.type == "spread_parameter" or field(parent_of(found.node), "dimensions")
        return StaticType("[]", None, (kind,)) if is_array else kind


def _filled(kind: StaticType | None, receiver: StaticType | None) -> StaticType | None:
    """A class's type parameter stands for what the receiver was given."""
    if not kind or not kind.declaration or kind.declaration.whole.type != "type_parameter":
        return kind and kind._replace(arguments=tuple(_filled(item, receiver) for item in kind.arguments))
    whole = kind.declaration.whole
    is_given = receiver and receiver.declaration and receiver.declaration.whole == kind.declaration.scope
    return receiver.argument(parts(whole.parent).index(whole)) if receiver and is_given else None


def has_modifier(found: Declaration, *names: str) -> bool:
    modifiers = first(found.whole)
    written = descendants(modifiers) if modifiers and modifiers.type == "modifiers" else ()
    return any(text_of(token) in names for node in written for token in node.children)
