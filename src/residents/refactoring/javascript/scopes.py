"""One file of JavaScript or TypeScript: its variables, what it loads and what it exports."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from tree_sitter import Node

from residents.refactoring.javascript.components import is_component, script_only
from residents.refactoring.source import (
    Source,
    Splice,
    ancestors,
    descendants,
    is_comment,
    is_field,
    is_javascript,
    parent_of,
    parts,
)
from residents.syntax.languages.grammar import field, text_of

FUNCTION_VALUES = ("function_expression", "generator_function", "arrow_function")
FUNCTION_DECLARATIONS = ("function_declaration", "generator_function_declaration", "function_signature")
FUNCTIONS = (
    *(*FUNCTION_VALUES, *FUNCTION_DECLARATIONS, "method_definition", "method_signature", "abstract_method_signature"),
    *("function_type", "constructor_type", "call_signature", "construct_signature"),
)
CLASSES = ("class_declaration", "abstract_class_declaration", "class")
TYPES = ("interface_declaration", "type_alias_declaration")
SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")
ACCESSES = ("member_expression", "nested_type_identifier", "nested_identifier")
PARAMETERS = ("required_parameter", "optional_parameter")
NAMESPACES = ("internal_module", "module")
EXPORTS = ("exports", "module.exports")
BEFORE_SPECIFIER = r"""(?:\b(?:from|import)\s*|(?:require|import|Actual|[mM]ock|>)\(\s*(?:/\*.*?\*/\s*)?)["']"""

_BLOCKS = ("statement_block", "for_statement", "for_in_statement", "switch_body", "program")
_VAR_SCOPES = (*FUNCTIONS, *NAMESPACES, "class_static_block", "program")
_NAMED = (*FUNCTION_DECLARATIONS, *CLASSES, *TYPES, *NAMESPACES, "enum_declaration", "variable_declarator")
_WRAPPERS = ("parenthesized_expression", "await_expression", "non_null_expression")
_CASTS = ("as_expression", "satisfies_expression")
_LOADER = re.compile(r"require|import|(?:jest|vi)\.(?:require|import)(?:Actual|Mock)")
_MOCKER = re.compile(r"(?:jest|vi)\.\w*[mM]ock\w*")
# Valid TypeScript that the grammar cannot parse: a generic call signature after a member with no semicolon,
# `export type *`, and modifiers.
_BLIND_SPOTS = re.compile(
    r"(?m)(?<=[\w>)\]}/]\n)(?P<gap>\n*[ \t]+)(?=<[A-Z\n].*(?:[(<,]|>\(.*)$|<$)"
    r"|(?<=export )type(?= \*)|(?<=[<,]) ?(?:in out|in|out) (?=[A-Z])|\baccessor (?=[\w#])"
)


def _stand_in(match: re.Match[str]) -> str:
    """A replacement of the same length, so that offsets stay the same."""
    return f"{match[0][:-1]};" if match["gap"] else " " * len(match[0])


def is_script(path: str) -> bool:
    return is_javascript(path) or is_component(path)


def child(node: Node | None, *names: str) -> Node | None:
    """The first of these fields that it has."""
    return next(filter(None, map(node.child_by_field_name, names)), None) if node else None


def has_token(node: Node, *words: str) -> bool:
    return any(part.type in words for part in node.children)


def around(node: Node, *kinds: str) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in kinds), None)


def unwrapped(node: Node) -> Node:
    while node.type in (*_WRAPPERS, *_CASTS):
        node = parts(node)[0]
    return node


def wrapped(node: Node) -> Node:
    while (outer := parent_of(node)).type in (*_WRAPPERS, *_CASTS) and parts(outer)[0] == node:
        node = outer
    return node


def assigned(node: Node) -> Node:
    """The value at the end of `a = b = value`."""
    while (node := unwrapped(node)).type == "assignment_expression":
        node = parts(node)[-1]
    return node


def arguments_of(call: Node) -> list[Node]:
    brackets = child(call, "arguments")
    return parts(brackets) if brackets and brackets.type == "arguments" else []


def parameters_of(function: Node) -> list[Node]:
    """Without TypeScript's `this`, for which nothing is passed."""
    if only := child(function, "parameter"):
        return [only]
    return [node for node in parts(child(function, "parameters")) if field(node, "pattern") != "this"]


def call_of(callee: Node) -> Node | None:
    outer = parent_of(callee := wrapped(callee))
    is_call = outer.type in ("call_expression", "new_expression") and is_field(callee, "function", "constructor")
    return outer if is_call else None


def callee_name(call: Node) -> str:
    """`push` for `rows.push(1)`."""
    callee = child(call, "function", "constructor")
    return text_of(child(callee, "property") or callee)


def receiver_of(name: Node) -> Node | None:
    """`cart` for the `total` of `cart.total`, `cart["total"]` or `Cart["total"]`."""
    outer = parent_of(name)
    if name.type != "string_fragment":
        return outer.children[0] if outer.type in ACCESSES and outer.children[-1] == name else None
    holder = parent_of(parent_of(outer)) if parent_of(outer).type == "literal_type" else parent_of(outer)
    is_index = holder.type in ("subscript_expression", "lookup_type") and parts(holder)[0] != outer
    return parts(holder)[0] if is_index else None


def access_of(name: Node) -> Node:
    """The whole of `cart.total` for its `total`. A variable is its own."""
    receiver = receiver_of(name)
    return parent_of(receiver) if receiver else name


def member_read(receiver: Node) -> Node | None:
    """The `total` of `cart.total` for its `cart`."""
    outer = parent_of(receiver := wrapped(receiver))
    return outer.children[-1] if outer.type in ACCESSES and outer.children[0] == receiver else None


def pattern_of(key: Node) -> Node | None:
    """The `{ total }` or `{ total: t }` that takes this member out of an object."""
    is_key = key.type == SHORTHANDS[1] or (parent_of(key).type == "pair_pattern" and is_field(key, "key"))
    return around(key, "object_pattern") if is_key else None


def is_variable(node: Node) -> bool:
    if node.type not in ("identifier", "type_identifier", *SHORTHANDS) or receiver_of(node):
        return False
    outer = parent_of(node)
    if node.type == "type_identifier":
        return text_of(node) != "bigint"  # the grammar does not know this keyword
    if outer.type == "import_specifier":
        return outer.children[-1] == node
    if outer.type == "export_specifier":
        return is_field(node, "name") and not child(parent_of(parent_of(outer)), "source")
    is_tag = outer.type.startswith("jsx_") and outer.type.endswith("_element") and text_of(node)[:1].islower()
    return not is_tag and outer.type != "namespace_export"


def is_written(node: Node) -> bool:
    """Whether it is assigned to."""
    outer = parent_of(node := _whole_pattern(wrapped(node)))
    is_target = outer.type in ("assignment_expression", "augmented_assignment_expression", "for_in_statement")
    return outer.type == "update_expression" or (is_target and is_field(node, "left"))


def is_in_type(node: Node) -> bool:
    """Whether it is part of a type, which the compiler erases."""
    kinds = ("type_query", "nested_type_identifier", *TYPES)
    return node.type == "type_identifier" or around(node, *kinds) is not None


def is_run_on_load(node: Node) -> bool:
    for outer in ancestors(node):
        is_later = outer.type in FUNCTIONS and not call_of(outer)
        if is_later or (outer.type == "public_field_definition" and not has_token(outer, "static")):
            return False
    return not is_in_type(node) and parent_of(node).type != "export_specifier"


def this_scope(node: Node) -> Node | None:
    """The function or field that gives `this` and `arguments` their meaning there."""
    kinds = ("public_field_definition", "class_static_block", *(kind for kind in FUNCTIONS if kind != "arrow_function"))
    return around(node, *kinds)


def doc_of(node: Node) -> Node | None:
    """The JSDoc comment of a definition."""
    for outer in (node, *ancestors(node)):
        before = outer.prev_named_sibling
        while before and before.type == "decorator":
            before = before.prev_named_sibling
        if before and is_comment(before) and text_of(before).startswith("/**"):
            return before
        if parent_of(outer).type in (*_BLOCKS, "class_body", "interface_body", "object", "object_type", "arguments"):
            break
    return None


def _whole_pattern(node: Node) -> Node:
    while (outer := parent_of(node)).type.endswith("_pattern") and not is_field(node, "right", "key"):
        node = outer
    return node


def scope_of(name: Node) -> Node | None:
    """The scope in which an identifier declares a variable or a type, if it does."""
    if name.type not in ("identifier", "type_identifier", SHORTHANDS[1]):
        return None
    outer = parent_of(node := _whole_pattern(name))
    if outer.type in ("import_clause", "namespace_import", "import_require_clause", "import_specifier"):
        return around(outer, *_BLOCKS) if is_variable(name) else None
    if outer.type == "for_in_statement" and is_field(node, "left"):
        return {"": None, "var": around(outer, *_VAR_SCOPES)}.get(field(outer, "kind"), outer)
    if outer.type == "infer_type":
        return around(outer, "conditional_type")
    if not is_field(node, "name", "pattern", "parameter"):
        return None
    if outer.type in (*FUNCTION_VALUES, "class", "catch_clause", "index_signature"):
        return outer
    if outer.type in _NAMED:
        return around(outer, *(_VAR_SCOPES if parent_of(outer).type == "variable_declaration" else _BLOCKS))
    if outer.type in (*PARAMETERS, "type_parameter"):
        return outer if parent_of(outer).type == "tuple_type" else parent_of(parent_of(outer))
    return parent_of(outer) if outer.type == "mapped_type_clause" else None


def _can_mean(use: Node, declaration: Node) -> bool:
    """Types and values have separate namespaces."""
    kind = parent_of(declaration).type
    if use.type == "type_identifier":
        return kind == "enum_declaration" or declaration.type == "type_identifier" or "import" in kind
    return kind not in (*TYPES, "type_parameter") or parent_of(use).type.startswith("export")


def loaded_by(node: Node) -> Node | None:
    """The string of `require("x")` or `import("x")`."""
    if node.type != "call_expression" or not _LOADER.fullmatch(field(node, "function")):
        return None
    return next((string for string in arguments_of(node)[:1] if string.type == "string"), None)


def mocked_by(node: Node) -> Node | None:
    """The string of `jest.mock("x")`."""
    if node.type != "call_expression" or not _MOCKER.fullmatch(field(node, "function")):
        return None
    return next((loaded_by(first) or first for first in arguments_of(node)[:1]), None)


def is_exports_object(node: Node) -> bool:
    """The braces of `module.exports = { ... }`."""
    outer = parent_of(node)
    return node.type == "object" and outer.type == "assignment_expression" and field(outer, "left") in EXPORTS


def is_export(holder: Node) -> bool:
    """Whether the parent of an expression exports it, in an ES module or in CommonJS."""
    is_entry = is_exports_object(holder) or is_exports_object(parent_of(holder))
    is_assigned = re.match(r"(?:module\.)?exports\b", field(holder, "left")) is not None
    return holder.type.startswith("export") or is_entry or is_assigned


class Script(Source):
    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self.names = cache(self.identifiers)
        self.declarations = cache(self._declarations)
        self.references = cache(self._references)

    @cached_property
    def root(self) -> Node:
        source = Source(self.path, self.text) if is_javascript(self.path) else script_only(self)
        if not source.root.has_error:
            return source.root
        plainer = Source(source.path, _BLIND_SPOTS.sub(_stand_in, source.text))
        return source.root if plainer.root.has_error else plainer.root

    @cached_property
    def is_typed(self) -> bool:
        return self.path.endswith(("ts", "tsx")) or re.search(r"<script[^>]*lang=.ts", self.text) is not None

    @cached_property
    def is_esm(self) -> bool:
        return any(node.type in ("import_statement", "export_statement") for node in parts(self.root))

    @cached_property
    def is_commonjs(self) -> bool:
        return not self.is_esm and bool(self.path.endswith(".cjs") or self.names("require") or self.names("exports"))

    def _declarations(self, name: str) -> dict[Node, list[Node]]:
        found: dict[Node, list[Node]] = {}
        for node in self.names(name):
            if scope := scope_of(node):
                found.setdefault(scope, []).append(node)
        return found

    def piece(self, start: int, end: int, splices: Iterable[Splice]) -> str:
        """A part of the text, with the edits that lie within it."""
        inside = (s for s in splices if start <= s.start < end and s.end <= end)
        return Source(self.path, self.between(start, end)).spliced(
            s._replace(start=s.start - start, end=s.end - start) for s in inside
        )

    def top(self, name: str) -> list[Node]:
        return self.declarations(name).get(self.root, [])

    def binding(self, node: Node, name: str = "") -> Node | None:
        """The first declaration of the variable that an identifier means, or that `name` would mean there."""
        found = self.declarations(name or text_of(node))
        if not name and (scope := scope_of(node)) and scope in found:
            return found[scope][0]
        for scope in (node, *ancestors(node)) if found else ():
            if scope in found and (name or any(_can_mean(node, d) for d in found[scope])):
                return found[scope][0]
        return None

    def _references(self, declaration: Node) -> list[Node]:
        """The uses of a variable, without its declarations."""
        first, nodes = self.binding(declaration), self.names(text_of(declaration))
        return [node for node in nodes if is_variable(node) and not scope_of(node) and self.binding(node) == first]

    def is_free(self, name: str) -> bool:
        """Whether no variable in the file has this name."""
        return not any(map(is_variable, self.names(name)))

    def outside(self, node: Node) -> list[Node]:
        """The variables within a node that are declared at the top of the file, or nowhere."""
        found = ((inner, self.binding(inner)) for inner in descendants(node) if is_variable(inner))
        return [inner for inner, binding in found if not binding or binding in self.top(text_of(inner))]

    @cached_property
    def specifiers(self) -> list[Node]:
        """The strings that name a module."""
        found: list[Node] = []
        for _, end in self.search(BEFORE_SPECIFIER):
            string = parent_of(self.node_at(end - 1, end))
            call = parent_of(parent_of(string))
            if string.type == "string" and (is_field(string, "source") or string in (loaded_by(call), mocked_by(call))):
                found.append(string)
        return found

    @cached_property
    def exports(self) -> dict[str, Node]:
        """The node of each exported name. `module.exports` counts as `default`, unless it is an object literal."""
        statements = (node for node in parts(self.root) if node.type == "export_statement")
        found = [pair for statement in statements for pair in self._exported(statement)]
        return dict(reversed([*found, *reversed(list(self._assigned_exports()))]))

    @cached_property
    def stars(self) -> list[Node]:
        """The specifiers of the modules that it re-exports whole, as `export *` does."""

        def is_star(string: Node) -> bool:
            user = parent_of(parent_of(parent_of(string)))
            is_spread = user.type == "spread_element" and is_exports_object(parent_of(user))
            return has_token(parent_of(string), "*") or is_spread or field(user, "left") == "module.exports"

        return list(filter(is_star, self.specifiers))

    def _exported(self, statement: Node) -> Iterator[tuple[str, Node]]:
        declaration = child(statement, "declaration")
        if has_token(statement, "default", "="):
            yield "default", child(declaration, "name") or parts(statement)[-1]
        elif declaration:
            yield from ((text_of(node), node) for node in declared_in(declaration))
        for clause in parts(statement) if not declaration else ():
            if clause.type in ("export_clause", "namespace_export"):
                names = (child(item, "alias", "name") or item for item in parts(clause))
                yield from ((text_of(node), node) for node in names)

    def _assigned_exports(self) -> Iterator[tuple[str, Node]]:
        for whole in map(access_of, self.names("exports")):
            name = member_read(whole)
            assignment = parent_of(target := access_of(name) if name else whole)
            if text_of(whole) not in EXPORTS or assignment.type != "assignment_expression" or not is_written(target):
                continue
            value = assigned(assignment)
            if name:
                yield text_of(name), name
            elif value.type == "object":
                keys = (child(entry, "key", "name") or entry for entry in parts(value))
                yield from ((text_of(key), key) for key in keys if key.type != "spread_element")
            else:
                yield "default", value


def declared_in(statement: Node) -> list[Node]:
    """The names that a statement declares in the block where it stands."""
    if statement.type in ("export_statement", "ambient_declaration", "expression_statement"):
        return [name for part in parts(statement) for name in declared_in(part)]
    if statement.type in ("lexical_declaration", "variable_declaration"):
        patterns = filter(None, (child(declarator, "name") for declarator in parts(statement)))
        return [name for pattern in patterns for name in bound_in(pattern)]
    name = child(statement, "name") if statement.type in _NAMED and statement.type != "class" else None
    return [name] if name and name.type != "string" else []


def bound_in(pattern: Node) -> list[Node]:
    return [node for node in descendants(pattern) if _whole_pattern(node) == pattern and is_variable(node)]
