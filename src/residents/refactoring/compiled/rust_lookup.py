"""Member lookup and type inference for Rust. Modules and paths are in `rust_paths.py`."""

import re
from collections.abc import Iterable, Sequence

from tree_sitter import Node

from residents.refactoring.compiled.lookup import (
    FOREIGN,
    Declaration,
    Meaning,
    StaticType,
    enclosing,
    first,
    memoized,
    segments,
    words,
)
from residents.refactoring.compiled.rust_macros import macro_around, rules_of
from residents.refactoring.compiled.rust_paths import ANY, TYPES, VALUES, RustPaths, prefix_of
from residents.refactoring.source import Source, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

_PATH_BEFORE = re.compile(r"(?:(?<![\w>])::)?(?:\$?\w+(?:(?:::)?<[^;(){}]*?>)?\s*::\s*)*$")
_TOKENS = ("token_tree", "token_repetition")
_POINTERS = words("Box Rc Arc Cow Pin Ref RefMut MutexGuard ManuallyDrop")
_WRAPPERS = words(
    "reference_type pointer_type reference_expression parenthesized_expression unary_expression dynamic_type "
    "abstract_type bounded_type unsafe_block generic_function binary_expression expression_statement else_clause"
)
# What the standard library's containers, options and iterators give back.
_SAME = words(
    "clone to_owned to_vec as_ref as_mut as_slice as_deref iter iter_mut into_iter drain rev skip take filter cloned "
    "copied peekable by_ref chain map_err ok ok_or ok_or_else or or_else first last first_mut last_mut next peek pop "
    "find nth lock as_ptr as_mut_ptr offset add"
)
_CONTENT = words(
    "unwrap expect unwrap_or unwrap_or_else unwrap_or_default borrow borrow_mut into_inner get_unchecked "
    "get_unchecked_mut"
)
_FROM_ANYWHERE = words("into try_into parse collect map and_then filter_map flat_map map_or fold zip default")


class RustLookup(RustPaths):
    library_members = (
        _SAME
        | _CONTENT
        | _FROM_ANYWHERE
        | words(
            "new from len is_empty get_mut insert remove clear contains contains_key as_str as_bytes as_ptr to_string "
            "push write read flush count join split sum fmt eq cmp hash min max abs size_hint kind "
            "write_all write_str extend is_some is_none is_ok is_err entry"
        )
    )

    def find(self, source: Source, node: Node, word: str) -> Meaning:
        parent, after = parent_of(node), source.after(node.end_byte)
        if parent.type == "field_expression" and is_field(node, "field"):
            return self.member(self.type_at(source, parent, "value"), word, is_call=_is_called(source, node))
        if node.type in ("field_identifier", "shorthand_field_identifier"):
            return self.field(source, node, word)
        if parent.type == "type_binding" and is_field(node, "name"):
            return self.members(self.type_at(source, parent_of(parent_of(parent)), "type"), word)
        if parent.type in ("label", "lifetime") or is_field(node, "alias") or _is_setting(node):
            return []
        if (found := self._macro_argument(source, node, word)) is not None:
            return found
        before = source.between(max(node.start_byte - 200, 0), node.start_byte)
        if parent.type in _TOKENS and (dot := node.prev_sibling) and dot.type == ".":
            return self.member(self._token_type(source, dot.prev_sibling), word, is_call=_is_called(source, node))
        if parent.type == "token_tree" and re.match(r"\s*:(?!:)", after) and re.search(r"[{,(]\s*$", before):
            return self.field(source, node, word)
        if parent.type.startswith("scoped_") and is_field(node, "name") and field(parent, "path").startswith("<"):
            return self.member(self.type_at(source, parent, "path"), word, is_call=True)
        path = (*prefix_of(node), *written_prefix(source, node), word)
        if re.match(r"!\s*[(\[{]", after):
            return self.path(source, node, path, ("macro",))
        is_type = node.type == "type_identifier" or (after.startswith("::") and not after.startswith("::<"))
        is_listed = enclosing(node, "use_declaration", "extern_crate_declaration", "visibility_modifier")
        return self.path(source, node, path, TYPES if is_type else ANY if is_listed else VALUES)

    def _macro_argument(self, source: Source, node: Node, word: str) -> Meaning:
        """Resolves an argument that a macro puts after a dot or a path, as in `Value::$variant`."""
        listed = parent_of(node)
        if listed.type not in ("arguments", "token_tree") or not listed.child_count:
            return None
        call = re.search(r"(\w+)! *$", source.before(listed.start_byte))
        commas = [token.start_byte for token in listed.children if token.type == ","]
        for macro in self.macros(call[1]) if call else ():
            for rule in rules_of(macro.source, macro.whole):
                wanted = re.split(r",|=>|;", text_of(parts(rule)[0])[1:-1])
                own = wanted[min(sum(comma < node.start_byte for comma in commas), len(wanted) - 1)]
                name = re.fullmatch(r"\s*(?:\$\(\s*)?\$(\w+):ident\s*\)?\s*", own)
                for start, end in macro.source.search(rf"(?:(?<=::)|(?<=\.))\${name[1]}\b") if name else ():
                    if rule.start_byte < start < rule.end_byte:
                        return self.find(macro.source, macro.source.node_at(start, end), word)
        return None

    def field(self, source: Source, node: Node, word: str) -> Meaning:
        """Resolves a field of a struct literal or a struct pattern."""
        if parent_of(node).type == "token_tree":
            name = parent_of(node).prev_sibling
            is_named = name is not None and name.type == "identifier" and text_of(parent_of(node))[0] == "{"
            return self.member(self.type_of(source, name), word, is_call=False) if is_named else []
        whole = enclosing(node, "struct_expression", "struct_pattern")
        holders = self._named(source, first(whole))
        return self.member(self._as_type(holders[0]), word, is_call=False) if holders else holders

    def member(self, kind: StaticType | None, word: str, *, is_call: bool) -> Meaning:
        found = self.members(kind, word, ("function",) if is_call else ("value",))
        if found == [] and is_call:  # a trait of the project may be implemented for more than its own types
            return [m for m in self.everywhere(word) if m.kind == "function" and self._extends(m, kind)]
        return found

    def _extends(self, method: Declaration, kind: StaticType | None) -> bool:
        holder = method.holder
        if not holder or holder.type != "trait_item" or not kind or not self.owners(method):
            return False
        targets = [self.type_at(source, block, "type") for source, block in self.impls(self.owners(method)[0])]
        is_blanket = any(not t or (t.declaration and t.declaration.whole.type == "type_parameter") for t in targets)
        return is_blanket or any(
            t and not t.declaration and not kind.declaration and kind.name in ("", t.name) for t in targets
        )

    def associated(self, kind: Declaration, word: str) -> Meaning:
        found = self.members(self._as_type(kind), word, ("function", "type", "value"))
        if found is None:
            return None
        own = [d for owner in self.lineage(kind) for d in self.own_members(owner, word)]
        return [d for d in found if d.whole.type != "field_declaration"] or [d for d in own if d.kind == "function"]

    def self_type(self, source: Source, node: Node) -> Meaning:
        block = enclosing(node, "impl_item", "trait_item", "struct_item", "enum_item")
        kind = block and self.type_of(source, block.child_by_field_name("type") or block.child_by_field_name("name"))
        if block and kind and not kind.declaration:
            kind = self.type_at(source, block, "trait")
        return [kind.declaration] if kind and kind.declaration else kind and []

    def owners(self, member: Declaration) -> list[Declaration]:
        if not member.holder:
            return []
        name = member.holder.child_by_field_name("name")
        found = (
            self.meaning(member.source, name)
            if name
            else self._named(member.source, member.holder.child_by_field_name("type"))
        )
        return [kind.declaration for owner in found or () if (kind := self._as_type(owner)) and kind.declaration]

    @memoized
    def impls(self, kind: Declaration) -> list[tuple[Source, Node]]:
        """The `impl` blocks for a type, or of a trait."""
        found: list[tuple[Source, Node]] = []
        for source in self.holding(kind.word):
            for node in source.identifiers(kind.word):
                block = enclosing(node, "impl_item", "declaration_list")
                names = [_last_name(block.child_by_field_name(part)) for part in ("type", "trait")] if block else []
                if block and node in names and kind in (self.meaning(source, node) or ()):
                    found.append((source, block))
        return found

    @memoized
    def bases(self, kind: Declaration) -> list[StaticType | None]:
        """Its traits and bounds, and what it dereferences to."""
        source, bounds = kind.source, parts(kind.part("bounds"))
        if kind.whole.type == "type_parameter":
            clauses = (item for part in parts(kind.scope) if part.type == "where_clause" for item in parts(part))
            bounds += [
                b for c in clauses if field(c, "left") == kind.word for b in parts(c.child_by_field_name("bounds"))
            ]
        bases: list[StaticType | None] = [self.type_of(source, bound) or FOREIGN for bound in bounds]
        for source, block in (self.impls(kind) or ()) if kind.whole.type in ("struct_item", "enum_item") else ():
            bases.append(self.type_at(source, block, "trait") or FOREIGN)
            items = parts(block.child_by_field_name("body"))
            bases += [self.type_at(source, item, "type") for item in items if field(item, "name") == "Target"]
        return bases

    def trait_of(self, member: Declaration) -> Meaning:
        """The items that a member of an `impl` of a trait fills in. None if it is in no such block."""
        trait = member.holder.child_by_field_name("trait") if member.holder else None
        return trait and [
            m for kind in self._named(member.source, trait) or () for m in self.own_members(kind, member.word)
        ]

    def linked(self, declaration: Declaration) -> Iterable[Declaration]:
        yield from self.trait_of(declaration) or ()
        for other in (found for found in self.everywhere(declaration.word) if found.kind == declaration.kind):
            # Items of one name in one block differ by `cfg`.
            is_twin = not other.holder and other.whole.parent == declaration.whole.parent and not other.start
            if is_twin or declaration in (self.trait_of(other) or ()) or self._shares_owner(declaration, other):
                yield other

    def _shares_owner(self, member: Declaration, other: Declaration) -> bool:
        is_inherent = self.trait_of(member) is None and self.trait_of(other) is None
        return is_inherent and bool(set(self.owners(member)).intersection(self.owners(other)))

    def may_mean(self, source: Source, node: Node, member: Declaration) -> bool:
        is_dotted, is_call = source.before(node.start_byte).endswith("."), _is_called(source, node)
        if not member.holder or (is_dotted and member.kind != ("function" if is_call else "value")):
            return False
        is_private = not text_of(member.whole).startswith("pub") and not field(member.holder, "trait")
        if is_private and member.holder.type in ("impl_item", "struct_item") and not macro_around(source, node):
            home = self.module_at(member.source, member.node)
            if home not in self.chain(self.module_at(source, node)):
                return False
        given = parent_of(parent_of(node)).child_by_field_name("arguments") if is_dotted and is_call else None
        taken = parts(member.part("parameters"))
        has_self = bool(taken) and "self" in text_of(taken[0])
        return not (is_dotted and is_call) or (has_self and (not given or len(parts(given)) == len(taken) - 1))

    def _named(self, source: Source, node: Node | None) -> Meaning:
        return self.likely(source, name) if (name := _last_name(node)) else None

    def _as_type(self, found: Declaration) -> StaticType | None:
        is_alias = found.whole.type == "type_item"
        return self.type_at(found.source, found.whole, "type") if is_alias else StaticType(found.word, found)

    def _token_type(self, source: Source, token: Node | None) -> StaticType | None:
        """The type of the expression that ends at this token in a macro's arguments."""
        before = token and token.prev_sibling
        if token and token.type == "token_tree" and before and before.type == "!":
            return self._expansion(source, before.prev_sibling or before)
        if token and token.type == "token_tree":
            bracket = text_of(token)[0]
            if before and (before.type == "identifier" or bracket == "["):
                kind = self._token_type(source, before) if bracket != "(" else self._returned(source, before, None, ())
                return self._indexed(kind) if bracket == "[" else kind
            return self._token_type(source, token.children[-2])
        return self.type_of(source, token) if token and token.type in ("self", "identifier") else None

    @memoized
    def _expansion(self, source: Source, name: Node) -> StaticType | None:
        """The type that a macro expands to, if its rules agree."""
        kinds: set[StaticType | None] = set()
        for macro in self.macros(text_of(name)):
            for body in (
                macro.source.node_at(*parts(rule)[-1].byte_range) for rule in rules_of(macro.source, macro.whole)
            ):
                kinds.add((self.type_of if body.type == "block" else self._token_type)(macro.source, body))
        kinds.discard(None)
        return kinds.pop() if len(kinds) == 1 else FOREIGN if text_of(name) == "format" else None

    def is_in_library(self, member: Declaration) -> bool:
        return member.word in (self.library_members if member.kind == "function" else ("start", "end"))

    def infer(self, source: Source, node: Node) -> StaticType | None:
        match node.type:
            case kind if kind in _WRAPPERS:
                inner = (part for part in parts(node) if part.type not in ("lifetime", "mutable_specifier"))
                return self.type_of(source, next(inner, None))
            case "self":
                block = enclosing(node, "impl_item", "trait_item")
                return block and self.type_of(
                    source, block.child_by_field_name("type") or block.child_by_field_name("name")
                )
            case "identifier" | "type_identifier" | "field_identifier":
                if found := self.likely(source, node):
                    return self._declared_type(found[0])
                is_type = text_of(node)[:1].isupper() and not text_of(node).isupper()
                return StaticType(text_of(node)) if is_type and found == [] else None
            case "scoped_identifier" | "scoped_type_identifier":
                return self.type_of(source, parts(node)[-1])
            case "generic_type" | "generic_type_with_turbofish":
                kind, given = self.type_of(source, first(node)), parts(parts(node)[-1])
                arguments = tuple(self.type_of(source, item) for item in given if item.type != "lifetime")
                if kind and not kind.declaration and kind.name in _POINTERS and arguments:
                    return arguments[0]
                return kind and kind._replace(arguments=arguments)
            case _:
                return self._composed(source, node)

    def _composed(self, source: Source, node: Node) -> StaticType | None:
        match node.type:
            case "tuple_type" | "tuple_expression":
                return StaticType("tuple", None, tuple(self.type_of(source, part) for part in parts(node)))
            case "array_type" | "array_expression":
                return StaticType("Vec", None, (self.type_of(source, first(node)),))
            case "struct_expression" | "bracketed_type":
                return self.type_of(source, first(node))
            case "qualified_type" | "type_cast_expression" | "type_binding" | "block":
                return self.type_of(source, parts(node)[-1] if parts(node) else None)
            case "if_expression" | "match_expression":
                arms = parts(parts(node)[-1]) if node.type == "match_expression" else [node]
                values = (arm.child_by_field_name("value") or arm.child_by_field_name("consequence") for arm in arms)
                return next(filter(None, (self.type_of(source, value) for value in values)), None)
            case "try_expression" | "await_expression":
                kind = self.type_of(source, first(node))
                return kind if node.type == "await_expression" else _content(kind)
            case "index_expression":
                return self._element(source, node)
            case "field_expression":
                return self._field_type(source, node)
            case "call_expression":
                return self._result(source, node)
            case "macro_invocation":
                return self._expansion(source, _last_name(first(node)) or node)
            case "primitive_type":
                return StaticType(text_of(node))
            case _:
                return FOREIGN if node.type.endswith(("_literal", "range_expression", "unit_type")) else None

    def _element(self, source: Source, node: Node) -> StaticType | None:
        kind = self.type_of(source, first(node))
        return kind if parts(node)[-1].type == "range_expression" else self._indexed(kind)

    def _indexed(self, kind: StaticType | None) -> StaticType | None:
        if not kind or not kind.declaration:
            return _content(kind, -1)
        blocks = [found for found in self.impls(kind.declaration) if re.search(r"\bIndex<", field(found[1], "trait"))]
        outputs = (
            (home, item) for home, block in blocks for item in parts(parts(block)[-1]) if item.type == "type_item"
        )
        kinds = {self.type_at(home, item, "type") for home, item in outputs}
        return kinds.pop() if len(kinds) == 1 else None

    def _field_type(self, source: Source, node: Node) -> StaticType | None:
        name, kind = parts(node)[-1], self.type_at(source, node, "value")
        if name.type == "integer_literal":
            return self._positional(kind, kind and kind.declaration, int(text_of(name)))
        return kind if kind and kind.is_foreign else self._filled(self.type_of(source, name), kind)

    def _positional(self, kind: StaticType | None, holder: Declaration | None, place: int) -> StaticType | None:
        if not holder:
            return _content(kind, place)
        types = body.children_by_field_name("type") if (body := holder.part("body")) else []
        return self._filled(self.type_of(holder.source, types[place]), kind) if place < len(types) else None

    def _filled(self, kind: StaticType | None, receiver: StaticType | None) -> StaticType | None:
        """Replaces type parameters with the receiver's type arguments."""
        if not kind or not kind.declaration or kind.declaration.whole.type != "type_parameter":
            return kind and kind._replace(arguments=tuple(self._filled(item, receiver) for item in kind.arguments))
        names = [field(item, "name") for item in parts(kind.declaration.whole.parent) if item.type == "type_parameter"]
        is_own = kind.declaration.scope is not None and kind.declaration.scope.type != "function_item"
        return receiver.argument(names.index(kind.name)) if receiver and is_own else None

    def _result(self, source: Source, call: Node) -> StaticType | None:
        function, arguments = parts(call)[0], parts(parts(call)[-1])
        function = parts(function)[0] if function.type == "generic_function" else function
        if not (name := _last_name(function)):
            return None
        given = tuple(self.type_of(source, argument) for argument in arguments[:1])
        if source.after(name.end_byte).startswith("!"):
            return StaticType("Vec", None, given) if text_of(name) == "vec" else self._expansion(source, name)
        return self._returned(source, name, self.type_of(source, first(function)) if function != name else None, given)

    def _returned(
        self, source: Source, name: Node, receiver: StaticType | None, given: tuple[StaticType | None, ...]
    ) -> StaticType | None:
        word, found = text_of(name), self.likely(source, name)
        if found and found[0].kind == "function":
            result = found[0].part("return_type")
            owner = receiver and receiver.declaration
            if text_of(result) == "Self" and owner and owner.kind == "type":
                return receiver
            return self._filled(self.type_of(found[0].source, result), receiver) if result else FOREIGN
        if found:
            return self._declared_type(found[0]) if found[0].kind == "type" else None
        if parent_of(name).type == "field_expression":
            return _library_result(receiver, word)
        if word in ("Some", "Ok") or (receiver and receiver.name in _POINTERS):
            return StaticType("Option", None, given) if not receiver else next(iter(given), None)
        if receiver and receiver.declaration:  # from a trait that is derived, or the standard library's
            return receiver if word in ("default", "from", "clone") else StaticType("Result", None, (receiver, None))
        if not receiver or receiver.name == "Default":
            return None
        return StaticType(receiver.name, None, receiver.arguments or (None,) * (receiver.name != "String"))

    def _declared_type(self, found: Declaration) -> StaticType | None:
        if found.whole.type == "enum_variant":
            return next((StaticType(owner.word, owner) for owner in self.owners(found)), None)
        if found.kind == "type":
            return self._as_type(found) if found.whole.type != "associated_type" or found.part("bounds") else None
        if found.start:
            return self._pattern_type(found.source, found.node, found.whole)
        return self.type_at(found.source, found.whole, "type") if found.kind == "value" else None

    def _pattern_type(self, source: Source, node: Node, binder: Node) -> StaticType | None:
        """The type of the value that a part of a pattern binds."""
        parent = parent_of(node)
        if parent == binder:
            return self._bound_value(source, binder)
        if parent.type == "field_pattern":
            name = parent.child_by_field_name("name") or node
            fields = self.field(source, name, text_of(name))
            return self._filled(self._declared_type(fields[0]), None) if fields else None
        kind = self._pattern_type(source, parent, binder)
        items = [part for part in parent.children if part.type not in "(),"]
        if parent.type == "tuple_pattern":
            return _content(kind, items.index(node))
        if parent.type == "tuple_struct_pattern":
            holders = self._named(source, items[0])
            return self._positional(
                kind, holders[0] if holders else None, items.index(node) - (text_of(items[0]) != "Err")
            )
        return _content(kind) if parent.type == "slice_pattern" else kind

    def _bound_value(self, source: Source, binder: Node) -> StaticType | None:
        if binder.type == "closure_parameters":
            call = parent_of(parent_of(parent_of(binder)))
            method = call.child_by_field_name("function") if call.type == "call_expression" else None
            kind = self.type_at(source, method, "value") if method and len(parts(binder)) == 1 else None
            return _content(kind) if method and not re.search("_err$|_else$", field(method, "field")) else None
        whole = parent_of(parent_of(binder)) if binder.type == "match_arm" else binder
        kind = self.type_at(source, whole, "type") or self.type_at(source, whole, "value")
        return _item(kind) if binder.type == "for_expression" else kind


def _content(kind: StaticType | None, place: int = 0) -> StaticType | None:
    if not kind or (kind.declaration and kind.name != "Result"):
        return None
    return kind.argument(place) if kind.arguments else FOREIGN


def _item(kind: StaticType | None) -> StaticType | None:
    return StaticType("tuple", None, kind.arguments) if kind and kind.name.endswith("Map") else _content(kind)


def _library_result(receiver: StaticType | None, word: str) -> StaticType | None:
    if word in ("to_string", "len") or not receiver:
        return FOREIGN if word in ("to_string", "len") else None
    if word in ("clone", "to_owned") or (word in _SAME and not receiver.declaration):
        return receiver
    if receiver.declaration or word in _FROM_ANYWHERE:
        return None
    if word in ("get", "get_mut", "values", "values_mut"):
        return StaticType("Option", None, (_content(receiver, -1),))
    if word == "enumerate":
        return StaticType("Vec", None, (StaticType("tuple", None, (FOREIGN, _item(receiver))),))
    return _content(receiver) if word in _CONTENT else FOREIGN if receiver.is_foreign else None


def written_prefix(source: Source, node: Node) -> Sequence[str]:
    """The segments that stand right before one."""
    parent = parent_of(node)
    if parent.type.startswith("scoped_") and is_field(node, "name"):
        return segments(field(parent, "path")) or ("",)
    found = _PATH_BEFORE.search(source.before(node.start_byte)) if parent.type in _TOKENS else None
    return segments(found[0])[:-1] if found else ()


def _last_name(node: Node | None) -> Node | None:
    while node and node.child_count:
        node = next(filter(None, map(node.child_by_field_name, ("name", "field", "type", "trait"))), None)
    return node if node and node.type.endswith("identifier") else None


def _is_called(source: Source, node: Node) -> bool:
    return source.after(node.end_byte).startswith(("(", "::<"))


def _is_setting(node: Node) -> bool:
    """`test` in `#[cfg(test)]`, or `width` in `format!("{width}", width = 1)`."""
    if enclosing(node, "attribute"):
        return not text_of(node)[0].isupper()
    parent = parent_of(node)
    is_argument = parent.type == "assignment_expression" and parent_of(parent).type == "arguments"
    return is_argument and is_field(node, "left")
