"""Scopes and type inference for C and C++. Macros are not expanded."""

import re
from collections.abc import Iterable
from posixpath import splitext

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
    segments,
    words,
)
from residents.refactoring.source import Source, ancestors, descendants, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.languages.known import language_for

RECORDS = words("struct_specifier class_specifier union_specifier enum_specifier")
_BLOCKS = words("compound_statement for_statement for_range_loop if_statement while_statement switch_statement")
_STATEMENTS = words(
    "declaration field_declaration function_definition type_definition parameter_declaration "
    "optional_parameter_declaration for_range_loop"
)
_WITH_PARAMETERS = words(
    "function_definition declaration field_declaration lambda_expression catch_clause template_declaration "
    "type_definition"
)
_AROUND_NAMES = words("template_method template_function template_type dependent_name destructor_name")
_TYPED_BY_FIRST_PART = words(
    "pointer_expression update_expression binary_expression assignment_expression call_expression"
)
_MACROS = ("preproc_def", "preproc_function_def")
_POINTERS = words("unique_ptr shared_ptr weak_ptr optional")
# Macros in the head of a definition, which hide it from the grammar: `class API Cart {`, `API(int) total(`.
_DECORATIONS = re.compile(
    rb"(?:(?<=\bclass )|(?<=\bstruct ))[A-Z][A-Z\d_]+(?= \w+(?: final)?\s*(?::(?!:)|\{))"
    rb"|^[A-Z][A-Z\d_]+(?= +(?:const |unsigned |struct |static |inline )*[\w:<>]+[ *&]+[\w:]+ ?\()",
    re.MULTILINE,
)
_WRAPPED_TYPE = re.compile(rb"^([A-Z][A-Z\d_]+\()([\w *]+)\)(?= +\w+\()", re.MULTILINE)


class CLookup(NameLookup):
    languages = ("c", "cpp")
    library_members = words(
        "size empty begin end clear find insert erase push_back pop_back front back data at get reset swap first "
        "second length c_str str count value what read write close open next"
    )

    def open(self, path: str) -> Source:
        source, language = super().open(path), language_for(path)
        data = _DECORATIONS.sub(lambda match: b" " * len(match[0]), source.data)
        data = _WRAPPED_TYPE.sub(lambda match: b" " * len(match[1]) + match[2] + b" ", data)
        if language:
            source.root = language.grammar_for(source.text).parse(data.decode())
        return source

    def declared(self, source: Source, node: Node) -> Declaration | None:
        parent, block = parent_of(node), enclosing(node, *_BLOCKS, "field_declaration_list")
        holder = _record(block) if block and block.type == "field_declaration_list" else None
        scope = None if holder or not enclosing(node, "function_definition", "lambda_expression") else block
        if parent.type in _MACROS and is_field(node, "name"):
            return Declaration(source, node, "macro", parent)
        if parent.type == "preproc_params":
            return Declaration(source, node, "value", node, parent_of(parent), node.end_byte)
        if parent.type.endswith("type_parameter_declaration") and node == first(parent):
            return Declaration(source, node, "type", parent, parent_of(parent_of(parent)))
        if parent.type == "enumerator" and is_field(node, "name"):
            enum = parent_of(parent_of(parent))
            is_scoped = enum.children[1].type in ("class", "struct")
            return Declaration(source, node, "value", parent, scope, holder=enum if is_scoped else holder)
        if is_field(node, "name") and (
            parent.type == "alias_declaration" or (parent.type in RECORDS and field(parent, "body"))
        ):
            return Declaration(
                source, node, "type", parent, scope, holder=None if source.path.endswith(".c") else holder
            )
        return self._declarator(source, node, scope, holder)

    def _declarator(self, source: Source, node: Node, scope: Node | None, holder: Node | None) -> Declaration | None:
        inner, parent = node, parent_of(node)
        while parent_of(inner).type == "qualified_identifier" and is_field(inner, "name"):
            inner = parent_of(inner)
        is_function = parent_of(inner).type == "function_declarator"
        while parent_of(inner).type.endswith("_declarator") and _is_declarator(inner):
            inner = parent_of(inner)
        whole = parent_of(inner)
        if whole.type not in _STATEMENTS or not is_field(inner, "declarator") or not field(whole, "type"):
            return None  # a constructor has no type, and is a use of its class
        if whole.type.endswith("parameter_declaration"):
            return Declaration(source, node, "value", whole, enclosing(whole, *_WITH_PARAMETERS), node.end_byte)
        if enclosing(node, "friend_declaration"):
            holder = None
        if parent.type == "qualified_identifier":
            holder = parent if self._classes(source, parent) else None
        if scope and not (is_function and source.path.endswith(".c")) and not text_of(whole).startswith("extern"):
            return Declaration(
                source, node, "type" if whole.type == "type_definition" else "value", whole, scope, node.end_byte
            )
        kind = "type" if whole.type == "type_definition" else "function" if is_function else "value"
        return Declaration(source, node, kind, whole, holder=holder)

    def _classes(self, source: Source, qualified: Node) -> list[Declaration]:
        """What stands before the last `::`, if it is a class."""
        kind = self.type_at(source, qualified, "scope")
        return [kind.declaration] if kind and kind.declaration else []

    def find(self, source: Source, node: Node, word: str) -> Meaning:
        named = node
        while parent_of(named).type in _AROUND_NAMES:
            named = parent_of(named)
        parent = parent_of(named)
        if node.type == "statement_identifier" or parent.type in ("namespace_definition", "nested_namespace_specifier"):
            return []
        visible = self.visible(source, word)
        is_called = source.after(node.end_byte).lstrip().startswith("(") or parent.type.startswith("preproc")
        if any(found.whole.type == "preproc_def" or (found.kind == "macro" and is_called) for found in visible):
            return visible
        if parent.type == "field_expression" and is_field(named, "field") and text_of(named)[0] != "~":
            return self.members(self.type_at(source, parent, "argument"), word)
        if parent.type == "field_designator":
            return self.members(self._designated(source, parent), word)
        if parent.type == "offsetof_expression" and node.type == "field_identifier":
            return self.members(self.type_at(source, parent, "type"), word)
        qualified = parent if parent.type == "qualified_identifier" and is_field(named, "name") else None
        if parent.type == "qualified_identifier" and not qualified and parent_of(parent).type == "qualified_identifier":
            qualified = parent_of(parent)
        if qualified and (classes := self._classes(source, qualified)):
            return self._in_class(classes[0], word)
        if qualified:
            nested = [outer for outer in ancestors(named) if outer.type == "qualified_identifier"]
            namespaces = segments(source.between(nested[-1].start_byte, named.start_byte))[:-1]
            return [found for found in visible if ("", *self._namespace(found))[-len(namespaces) :] == namespaces]
        is_type = node.type in ("type_identifier", "namespace_identifier")
        may_be_value = parent.type == "parameter_declaration" and enclosing(node, "compound_statement")  # `Cart c(n);`
        return self.bare(source, node, word, is_type=is_type and not may_be_value)

    def _in_class(self, kind: Declaration, word: str) -> Meaning:
        return [base for base in self.lineage(kind) if base.word == word] or self.members(StaticType("", kind), word)

    def bare(self, source: Source, node: Node, word: str, *, is_type: bool = False) -> list[Declaration]:
        is_initialized = parent_of(node).type == "field_initializer"
        if not is_initialized and (local := self.in_scope(source, node, word, ("type",) if is_type else ())):
            return local
        for kind in self._classes_around(source, node):
            if (found := self._in_class(kind, word)) and (not is_type or found[0].kind == "type"):
                return found
        found = self.visible(source, word)
        found = [d for d in found if (d.kind == "type") == is_type] or found
        here = self._namespace_at(node)
        within = [d for d in found if self._namespace(d) == here[: len(self._namespace(d))]]
        deepest = max((len(self._namespace(d)) for d in within), default=0)
        used = [
            d
            for d in found
            if self._namespace(d) and re.search(rf"using [\w: ]*\b{self._namespace(d)[-1]}(?:::{word})?;", source.text)
        ]
        return [d for d in within if len(self._namespace(d)) == deepest] or used or found

    def _classes_around(self, source: Source, node: Node) -> Iterable[Declaration]:
        for outer in () if source.path.endswith(".c") else ancestors(node):
            if outer.type == "field_declaration_list":
                yield self._class_of(source, _record(outer))
            elif outer.type in ("function_definition", "declaration") and not enclosing(outer, "compound_statement"):
                head = outer.child_by_field_name("declarator")
                while head and head.type.endswith("_declarator"):
                    head = head.child_by_field_name("declarator") or first(head)
                while head and head.type == "qualified_identifier" and head.end_byte <= node.start_byte:
                    yield from self._classes(source, head)
                    head = head.child_by_field_name("name")

    @memoized
    def included(self, path: str) -> frozenset[str]:
        """The file and all that it includes, directly or indirectly."""
        paths = [path]
        for known in paths:
            names = re.findall(r'#\s*include\s*(?:"([^"]+)"|(<[^>]+>))', self.codebase.text(known))
            edges = (edge for name in names for edge in self.codebase.modules(path).find("".join(name), known)[:1])
            paths += [found for found in dict.fromkeys(edge.path for edge in edges) if found not in paths]
        return frozenset(paths)

    @memoized
    def visible(self, source: Source, word: str) -> list[Declaration]:
        found = [d for d in self.everywhere(word) if d.is_top_level]
        own = [d for d in found if d.source is source and _is_private(d)]
        return (
            own
            or [d for d in found if d.source.path in self.included(source.path)]
            or [d for d in found if not _is_private(d)]
        )

    def _namespace_at(self, node: Node) -> tuple[str, ...]:
        namespaces = [outer for outer in ancestors(node) if outer.type == "namespace_definition"]
        return tuple(word for outer in namespaces[::-1] for word in segments(field(outer, "name")))

    def _namespace(self, found: Declaration) -> tuple[str, ...]:
        qualifiers = [field(outer, "scope") for outer in ancestors(found.node) if outer.type == "qualified_identifier"]
        return (*self._namespace_at(found.node), *qualifiers[::-1])

    def _class_of(self, source: Source, record: Node) -> Declaration:
        return self.type_named(source, record.child_by_field_name("name"), record)

    def owners(self, member: Declaration) -> list[Declaration]:
        if member.holder and member.holder.type == "qualified_identifier":
            return self._classes(member.source, member.holder)
        return [self._class_of(member.source, member.holder)] if member.holder else []

    @memoized
    def bases(self, kind: Declaration) -> list[StaticType | None]:
        clauses = (part for part in parts(kind.whole) if part.type == "base_class_clause")
        return [
            self.type_of(kind.source, base)
            for clause in clauses
            for base in parts(clause)
            if base.type != "access_specifier"
        ]

    def linked(self, declaration: Declaration) -> Iterable[Declaration]:
        """Prototypes, overloads, overrides, and what the other branch of an `#if` defines."""
        if declaration.holder:
            yield from (m for owner in self.owners(declaration) for m in self.own_members(owner, declaration.word))
            yield from self.overriding(declaration) if declaration.kind == "function" else ()
            return
        found = [d for d in self.everywhere(declaration.word) if d.is_top_level]
        found = [
            d
            for d in found
            if self._namespace(d) == self._namespace(declaration) or "macro" in (d.kind, declaration.kind)
        ]
        own = {d.source for d in found if _is_private(d)}
        if not any(is_header(d.source.path) for d in found) and len({d.source for d in found if d.part("body")}) > 1:
            own |= {d.source for d in found}  # separate programs
        yield from (d for d in found if d.source is declaration.source or not {d.source, declaration.source} & own)

    def may_mean(self, source: Source, node: Node, member: Declaration) -> bool:
        is_seen = is_header(source.path) or member.source.path in self.included(source.path)
        return member.holder is not None and is_seen

    def is_in_library(self, member: Declaration) -> bool:
        return member.word in self.library_members and (member.kind == "function" or member.word in ("first", "second"))

    def _designated(self, source: Source, designator: Node) -> StaticType | None:
        if before := designator.prev_named_sibling:
            return self.type_of(source, first(before)) if before.type == "field_designator" else None
        return self.type_of(source, parent_of(parent_of(designator)))

    def infer(self, source: Source, node: Node) -> StaticType | None:
        """A pointer or an array counts as what it holds."""
        match node.type:
            case "identifier" | "type_identifier" | "field_identifier" | "namespace_identifier":
                if (found := self.likely(source, node)) == []:
                    return None if node.type == "identifier" else StaticType(text_of(node))
                return next(filter(None, map(self._declared_type, found or ())), None)
            case "this":
                return next((StaticType("", kind) for kind in self._classes_around(source, node)), None)
            case kind if kind in RECORDS:
                has_body = field(node, "body")
                return StaticType("", self._class_of(source, node)) if has_body else self.type_at(source, node, "name")
            case "template_type" | "template_function":
                kind, name = self.type_of(source, first(node)), field(node, "name")
                given = tuple(self.type_of(source, item) for item in parts(parts(node)[-1]))
                is_through = name in _POINTERS or re.search(r"_cast$|^make_(?:unique|shared)$", name)
                return next(iter(given), None) if is_through else kind and kind._replace(arguments=given)
            case "qualified_identifier" | "field_expression" | "parenthesized_expression" | "conditional_expression":
                return self.type_of(source, parts(node)[-1])
            case "cast_expression" | "new_expression" | "compound_literal_expression" | "type_descriptor":
                return self.type_at(source, node, "type")
            case "subscript_expression":
                kind = self.type_of(source, first(node))
                return kind.arguments[-1] if kind and kind.arguments else kind
            case kind if kind in _TYPED_BY_FIRST_PART:
                return self.type_of(source, first(node))
            case "initializer_list":
                parent = parent_of(node)
                if parent.type == "initializer_pair":
                    return (
                        self.type_of(source, first(parts(parent)[-2]))
                        if parts(parent)[-2].type == "field_designator"
                        else self.type_of(source, parent_of(parent))
                    )
                is_array = "[" in field(parent_of(parent), "declarator") or parent.type != "initializer_list"
                whole = enclosing(node, "declaration", "compound_literal_expression")
                return self.type_at(source, whole, "type") if whole and is_array else None
            case _:
                return FOREIGN if node.type in ("primitive_type", "sized_type_specifier") else None

    def _declared_type(self, found: Declaration) -> StaticType | None:
        source, whole = found.source, found.whole
        if whole.type in RECORDS:
            return StaticType(found.word, found)
        if field(whole, "type") != "auto":
            return self.type_at(source, whole, "type")
        if whole.type == "for_range_loop":
            kind = self.type_at(source, whole, "right")
            return kind.argument(0) if kind and len(kind.arguments) == 1 else None
        value = next((node for node in descendants(whole) if node.type == "init_declarator"), None)
        return value and self.type_at(source, value, "value")


def _is_declarator(node: Node) -> bool:
    return is_field(node, "declarator") or parent_of(node).type in ("parenthesized_declarator", "reference_declarator")


def _record(body: Node) -> Node:
    """The members of a struct or union with no name, and no field of its own, belong to the one around it."""
    record = parent_of(body)
    around = parent_of(record)
    is_merged = around.type == "field_declaration" and not field(around, "declarator") and not field(record, "name")
    return _record(parent_of(around)) if is_merged else record


def is_header(path: str) -> bool:
    return splitext(path)[1].startswith((".h", ".i"))


def _is_private(found: Declaration) -> bool:
    """Whether it is visible in only one source file."""
    is_static = any(text_of(part) == "static" for part in parts(found.whole))
    is_unnamed = any(
        outer.type == "namespace_definition" and not field(outer, "name") for outer in ancestors(found.node)
    )
    is_unlinked = found.kind in ("type", "macro") or found.whole.type == "enumerator"
    return not is_header(found.source.path) and (is_static or is_unnamed or is_unlinked)
