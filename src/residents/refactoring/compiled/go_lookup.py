"""Scopes and type inference for Go."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from posixpath import basename, dirname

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
from residents.refactoring.source import Source, descendants, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

_BLOCKS = words(
    "block if_statement for_statement expression_switch_statement type_switch_statement expression_case type_case "
    "default_case communication_case"
)
_ASSIGNMENTS = ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement")
_WRAPPERS = words(
    "pointer_type parenthesized_type parenthesized_expression type_elem type_constraint literal_element "
    "slice_expression"
)
_CONTAINERS = words("slice_type array_type implicit_length_array_type map_type channel_type")


class GoLookup(NameLookup):
    languages = ("go",)
    library_members = words("String Error Len Close Read Write Name Value Get Set Type Reset Bytes")

    def declared(self, source: Source, node: Node) -> Declaration | None:
        parent = parent_of(node)
        if parent.type == "expression_list" or node.type == "type_identifier":
            return self._assigned(source, node) or self._type_name(source, node)
        if not is_field(node, "name") or parent.type == "import_spec":
            return None
        match parent.type:
            case "function_declaration":
                return Declaration(source, node, "function", parent)
            case "method_declaration":
                return Declaration(source, node, "function", parent, holder=parent)
            case "method_elem":
                return Declaration(source, node, "function", parent, holder=parent_of(parent))
            case "field_declaration":
                return Declaration(source, node, "value", parent, holder=enclosing(node, "struct_type"))
            case "var_spec" | "const_spec":
                scope = enclosing(node, *_BLOCKS)
                return Declaration(source, node, "value", parent, scope, parent.end_byte if scope else 0)
            case "type_parameter_declaration":
                return Declaration(source, node, "type", parent, parent_of(parent_of(parent)))
            case "parameter_declaration" | "variadic_parameter_declaration":
                function = parent_of(parent_of(parent))
                body = function.child_by_field_name("body")
                return Declaration(
                    source, node, "value", parent, function, body.start_byte if body else function.end_byte
                )
            case _:
                return None

    def _assigned(self, source: Source, node: Node) -> Declaration | None:
        names, statement = parent_of(node), parent_of(parent_of(node))
        is_new = statement.type in _ASSIGNMENTS and any(child.type == ":=" for child in statement.children)
        if not is_new or not is_field(names, "left", "alias"):
            return None
        if statement.type == "type_switch_statement":
            value = statement.child_by_field_name("value") or names
            return Declaration(source, node, "value", statement, statement, value.end_byte)
        scope = enclosing(node, *_BLOCKS)
        lists = parts(parent_of(scope)) if scope and scope.type == "block" else []
        parameters = (item for found in lists if found.type == "parameter_list" for item in parts(found))
        if any(name.text == node.text for item in parameters for name in item.children_by_field_name("name")):
            return None  # `:=` assigns to a parameter of the same block
        return Declaration(source, node, "value", statement, scope, statement.end_byte)

    def _type_name(self, source: Source, node: Node) -> Declaration | None:
        parent = parent_of(node)
        if parent.type in ("type_spec", "type_alias") and is_field(node, "name"):
            scope = enclosing(node, *_BLOCKS)
            return Declaration(source, node, "type", parent, scope, node.start_byte if scope else 0)
        while parent.type in ("qualified_type", "generic_type"):
            parent = parent_of(parent)
        if parent.type == "field_declaration" and not field(parent, "name"):
            return Declaration(source, node, "value", parent, holder=enclosing(node, "struct_type"))
        return None

    def meaning(self, source: Source, node: Node) -> Meaning:
        found = super().meaning(source, node)
        return self.find(source, node, text_of(node)) if found and is_embedded(found[0], node) else found

    def find(self, source: Source, node: Node, word: str) -> Meaning:
        parent = parent_of(node)
        if node.type == "package_identifier":
            return []
        if parent.type == "qualified_type" or (parent.type == "selector_expression" and is_field(node, "field")):
            left = parts(parent)[0]
            if (path := self.imported(source, left)) is not None:
                return self._in_package(self.folders.get(path), word)
            return self.members(self.type_of(source, left), word)
        if node.type == "field_identifier":
            return []
        if parent.type == "literal_element" and is_field(parent, "key"):
            kind = self.type_of(source, parent_of(parent_of(parent)))
            if (underlying := self._underlying(kind)) is None or not underlying.arguments:
                return self.members(kind, word)
        own = self._in_package(dirname(source.path), word, self.package(source))
        dotted = (
            self._in_package(self.folders.get(path), word) for alias, path, _ in self.imports(source) if alias == "."
        )
        own.sort(key=lambda found: found.source is not source)  # before its twins under other build tags
        return (
            self.in_scope(source, node, word) or own or next((found for found in dotted if found), list[Declaration]())
        )

    def _in_package(self, folder: str | None, word: str, package: str = "") -> list[Declaration]:
        sources = [source for source in self.holding(word) if dirname(source.path) == folder]
        sources = [
            s for s in sources if (self.package(s) == package if package else not self.package(s).endswith("_test"))
        ]
        return [d for source in sources for d in self.in_file(source, word) if d.is_top_level]

    def package(self, source: Source) -> str:
        return text_of(package_name(source))

    @cached_property
    def folders(self) -> dict[str, str]:
        """The folder of each import path in the project."""
        paths = {dirname(path): path for path in self.codebase.paths if path.endswith(".go")}
        return {self.codebase.modules(path).name_of(path): folder for folder, path in paths.items()}

    @memoized
    def package_in(self, folder: str) -> str:
        paths = sorted(path for path in self.codebase.paths if dirname(path) == folder and path.endswith(".go"))
        names = (self.package(self.source(path)).removesuffix("_test") for path in paths)
        return next((name for name in names if name != "main"), "main")

    @memoized
    def imports(self, source: Source) -> list[tuple[str, str, Node]]:
        """The name, path and node of each import."""
        statements = (node for node in parts(source.root) if node.type == "import_declaration")
        specs = (node for statement in statements for node in descendants(statement) if node.type == "import_spec")
        return [(self._alias(spec), field(spec, "path")[1:-1], spec) for spec in specs]

    def _alias(self, spec: Node) -> str:
        path = field(spec, "path")[1:-1]
        return (
            field(spec, "name")
            or (self.package_in(self.folders[path]) if path in self.folders else "")
            or usual_name(path)
        )

    def imported(self, source: Source, node: Node) -> str | None:
        """The import path, if this is the name of a package."""
        paths = [path for alias, path, _ in self.imports(source) if alias == text_of(node)]
        return paths[0] if paths and not self.in_scope(source, node, text_of(node)) else None

    def owners(self, member: Declaration) -> list[Declaration]:
        if member.whole.type == "method_declaration":
            name = next((node for node in descendants(parts(member.whole)[0]) if node.type == "type_identifier"), None)
            return (name and self.meaning(member.source, name)) or []
        return [self._named(member.source, member.holder)] if member.holder else []

    def _named(self, source: Source, body: Node) -> Declaration:
        """A struct or an interface, which may have no name."""
        is_named = parent_of(body).type in ("type_spec", "type_alias")
        return self.type_named(source, parent_of(body).child_by_field_name("name") if is_named else None, body)

    def bases(self, kind: Declaration) -> list[StaticType | None]:
        body = kind.part("type") or kind.whole
        if body.type == "struct_type":
            embedded = (item for item in parts(first(body)) if not field(item, "name"))
            return [self.type_at(kind.source, item, "type") for item in embedded]
        items = [item for item in parts(body) if item.type == "type_elem"] if body.type == "interface_type" else [body]
        return [self.type_of(kind.source, item) for item in items]

    def linked(self, declaration: Declaration) -> Iterable[Declaration]:
        source, word = declaration.source, declaration.word
        namesakes = self.everywhere(word)
        if not declaration.holder:
            yield from self._in_package(dirname(source.path), word, self.package(source))  # under other build tags
            embedded = (found for found in namesakes if is_embedded(found, found.node))
            yield from (found for found in embedded if declaration in (self.meaning(found.source, found.node) or ()))
            return
        if is_embedded(declaration, declaration.node):
            return
        twins = {twin for owner in self.owners(declaration) for twin in self.meaning(owner.source, owner.node) or ()}
        twins |= {
            t
            for o in twins
            if not o.scope
            for t in self._in_package(dirname(source.path), o.word, self.package(source))
        }
        for other in (found for found in namesakes if found.holder and found.kind == declaration.kind):
            if (
                twins.intersection(self.owners(other))
                or self._satisfies(other, declaration)
                or self._satisfies(declaration, other)
            ):
                yield other

    def _satisfies(self, method: Declaration, wanted: Declaration) -> bool:
        """Whether a type that has this method satisfies the interface that asks for `wanted`."""
        if wanted.whole.type != "method_elem" or _shape(method.whole) != _shape(wanted.whole):
            return False
        if not is_exported(method.word) and dirname(method.source.path) != dirname(wanted.source.path):
            return False
        names = [field(item, "name") for item in parts(wanted.holder) if item.type == "method_elem"]
        kinds = [kind for owner in self.owners(method) for kind in (owner, *self._embedding(owner))]
        return any(all(self._has(kind, name) for name in names) for kind in kinds)

    def _has(self, kind: Declaration, name: str) -> bool:
        if self.members(StaticType("", kind), name) != []:
            return True
        bases = (base for owner in self.lineage(kind) for base in self.bases(owner))
        return any(base and not base.declaration and base.name in ("", "error") for base in bases)

    def _embedding(self, kind: Declaration) -> Iterator[Declaration]:
        for found in self.everywhere(kind.word) if kind.word.isidentifier() else ():
            if is_embedded(found, found.node):
                yield from self.owners(found)

    def may_mean(self, source: Source, node: Node, member: Declaration) -> bool:
        is_seen = is_exported(member.word) or dirname(source.path) == dirname(member.source.path)
        is_test_only = member.source.path.endswith("_test.go") and not source.path.endswith("_test.go")
        return member.holder is not None and is_seen and not is_test_only

    def _underlying(self, kind: StaticType | None) -> StaticType | None:
        for owner in self.lineage(kind.declaration) if kind and kind.declaration else ():
            if (body := owner.part("type") or owner.whole).type in ("struct_type", "interface_type"):
                return StaticType(body.type, owner)
            kind = self.type_of(owner.source, body)
        return kind

    def _element_type(self, kind: StaticType | None, place: int) -> StaticType | None:
        kind = self._underlying(kind)
        return kind if kind and kind.is_foreign and not kind.arguments else kind and kind.argument(place)

    def infer(self, source: Source, node: Node) -> StaticType | None:
        match node.type:
            case kind if kind in _WRAPPERS:
                return self.type_of(source, first(node))
            case kind if kind in _CONTAINERS:
                key = self.type_at(source, node, "key") if kind == "map_type" else FOREIGN
                return StaticType(kind, None, (key, self.type_of(source, parts(node)[-1])))
            case "identifier" | "type_identifier" | "field_identifier":
                found = self.likely(source, node)
                return self._declared_type(found[0], node) if found else None if found is None else _outside(node)
            case "selector_expression" | "qualified_type":
                is_generic = self.imported(source, parts(node)[0]) in ("slices", "maps")
                left = None if is_generic else self.type_of(source, parts(node)[0])
                is_lost = is_generic or (left and not left.declaration and not left.is_foreign)
                return None if is_lost else self.type_of(source, parts(node)[-1])
            case "struct_type" | "interface_type":
                return StaticType("", self._named(source, node))
            case "generic_type":
                kind, given = self.type_at(source, node, "type"), parts(node.child_by_field_name("type_arguments"))
                return kind and kind._replace(arguments=tuple(self.type_of(source, item) for item in given))
            case "composite_literal" | "type_assertion_expression" | "type_conversion_expression":
                return self.type_at(source, node, "type")
            case "function_type" | "func_literal":
                return self._function(source, node)
            case _:
                return self._computed(source, node)

    def _computed(self, source: Source, node: Node) -> StaticType | None:
        match node.type:
            case "literal_value":
                return self._literal(source, node)
            case "unary_expression":
                kind = self.type_at(source, node, "operand")
                return self._element_type(kind, -1) if field(node, "operator") == "<-" else kind
            case "binary_expression":
                return self.type_at(source, node, "left")
            case "index_expression":
                kind = self.type_at(source, node, "operand")
                return kind if kind and kind.name == "func" else self._element_type(kind, -1)
            case "call_expression":
                return self._result(source, node, 0)
            case _:
                return FOREIGN if node.type.endswith("_literal") else None

    def _function(self, source: Source, node: Node) -> StaticType:
        result = node.child_by_field_name("result")
        return StaticType("func", None, tuple(self.type_of(source, kind) for kind in _types(result)))

    def _literal(self, source: Source, node: Node) -> StaticType | None:
        """The type of a composite literal, which may be left out inside another."""
        parent = parent_of(node)
        if parent.type == "composite_literal":
            return self.type_of(source, parent)
        return self._element_type(
            self.type_of(source, enclosing(node, "literal_value")), 0 if is_field(parent, "key") else -1
        )

    def _result(self, source: Source, call: Node, place: int) -> StaticType | None:
        function = parts(call)[0]
        if text_of(function) in ("new", "make", "append", "min", "max"):
            return self.type_of(source, first(call.child_by_field_name("arguments")))
        while function.type in ("parenthesized_expression", "unary_expression"):
            function = parts(function)[0]
        name = function.child_by_field_name("field") or function
        found = self.meaning(source, name) if name.type.endswith("identifier") else None
        kind = self.type_of(source, function)
        return kind if found and found[0].kind == "type" else self._element_type(kind, place)

    def _declared_type(self, found: Declaration, use: Node) -> StaticType | None:
        source, whole = found.source, found.whole
        if found.kind == "type":
            return StaticType(found.word, found)
        if found.kind == "function":
            kind = self._function(source, whole)
            return None if field(whole, "type_parameters") and any(map(_is_parameter, kind.arguments)) else kind
        if whole.type == "type_switch_statement":
            case = next(
                (c for c in parts(whole)[::-1] if c.type.endswith("_case") and c.start_byte < use.start_byte), whole
            )
            kinds = case.children_by_field_name("type")
            return self.type_of(source, kinds[0]) if len(kinds) == 1 else self.type_at(source, whole, "value")
        if written := found.part("type"):
            kind = self.type_of(source, written)
            if whole.type == "variadic_parameter_declaration":
                return StaticType("slice_type", None, (FOREIGN, kind))
            return None if found.holder and _is_parameter(kind) else kind
        names = whole.children_by_field_name("name") or parts(found.part("left"))
        right, place = found.part("right") or found.part("value"), names.index(found.node)
        if whole.type == "range_clause":
            kind = self._underlying(self.type_of(source, right))
            if kind and kind.name == "func":
                return None
            return self._element_type(kind, -1 if kind and kind.name == "channel_type" else place)
        if not right:  # a constant that repeats the one above it
            above = [s for s in parts(whole.parent) if s.start_byte < whole.start_byte and field(s, "value")]
            return self.type_at(source, above[-1], "type") if above else None
        values = parts(right) if right.type == "expression_list" else [right]
        if len(values) == len(names):
            return self.type_of(source, values[place])
        if values[0].type == "call_expression":
            return self._result(source, values[0], place)
        return FOREIGN if place else self.type_of(source, values[0])


def _is_parameter(kind: StaticType | None) -> bool:
    """Whether it is or contains a type parameter. Type arguments are not followed."""
    if kind and kind.declaration:
        return kind.declaration.whole.type == "type_parameter_declaration"
    return bool(kind and any(map(_is_parameter, kind.arguments)))


def _outside(node: Node) -> StaticType:
    is_built_in = parent_of(node).type != "qualified_type" and node.type == "type_identifier"
    return StaticType(text_of(node)) if is_built_in else FOREIGN


def _types(node: Node | None) -> list[Node]:
    """One for each parameter or result."""
    if not node or node.type != "parameter_list":
        return [node] if node else []
    return [parts(item)[-1] for item in parts(node) for _ in item.children_by_field_name("name") or [item]]


def _shape(function: Node) -> list[list[str]]:
    """The parameter and result types of a function, without package names, for comparing across packages."""

    def plain(kind: Node) -> str:
        names = [text_of(node) for node in descendants(kind) if node.type == "type_identifier"]
        return " ".join(name for name in names if name != "any")

    return [[plain(kind) for kind in _types(function.child_by_field_name(name))] for name in ("parameters", "result")]


def is_embedded(found: Declaration, node: Node) -> bool:
    return found.node == node and found.kind == "value" and node.type == "type_identifier"


def is_exported(name: str) -> bool:
    return name[:1].isupper()


def package_name(source: Source) -> Node | None:
    return first(next((node for node in parts(source.root) if node.type == "package_clause"), None))


def usual_name(path: str) -> str:
    last = basename(path)
    name = basename(dirname(path)) if last[:1] == "v" and last[1:].isdigit() else last
    return name.partition(".")[0].removeprefix("go-").removesuffix("-go").replace("-", "")
