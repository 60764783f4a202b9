"""Rust's scopes, modules and paths."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.compiled.lookup import (
    Declaration,
    DeclarationKind,
    Meaning,
    NameLookup,
    enclosing,
    memoized,
    segments,
    words,
)
from residents.refactoring.compiled.rust_macros import RustSource, macro_around
from residents.refactoring.source import Source, ancestors, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

TYPES, VALUES, ANY = ("type", "module"), ("value", "function", "type"), ("type", "module", "value", "function", "macro")
_ITEMS: dict[str, DeclarationKind] = {
    **dict.fromkeys(["function_item", "function_signature_item"], "function"),
    **dict.fromkeys(["struct_item", "enum_item", "union_item", "trait_item", "type_item", "associated_type"], "type"),
    **dict.fromkeys(["const_item", "static_item"], "value"),
    "mod_item": "module",
    "macro_definition": "macro",
}
_BINDERS = words("let_declaration parameter closure_parameters for_expression let_condition match_arm")


class UseItem(NamedTuple):
    """One leaf of a `use` tree."""

    path: tuple[str, ...]
    alias: str  # `*` for a glob
    node: Node


class RustPaths(NameLookup):
    """Resolves paths. A module is represented by its `mod` declaration, and a crate by the root node of its file."""

    languages = ("rust",)

    def open(self, path: str) -> Source:
        return RustSource(path, self.codebase.text(path))

    def declared(self, source: Source, node: Node) -> Declaration | None:
        parent = parent_of(node)
        if not is_field(node, "name") or parent.type == "field_pattern":
            return self._bound(source, node)
        around = parent_of(parent)
        if kind := _ITEMS.get(parent.type):
            if parent_of(around).type in ("impl_item", "trait_item"):
                return Declaration(source, node, kind, parent, holder=parent_of(around))
            return Declaration(source, node, kind, parent, around if around.type == "block" else None)
        if parent.type in ("field_declaration", "enum_variant"):
            kind = "type" if parent.type == "enum_variant" else "value"
            return Declaration(source, node, kind, parent, holder=parent_of(around))
        if parent.type in ("type_parameter", "const_parameter"):
            return Declaration(source, node, "type", parent, parent_of(around))
        return None

    def _bound(self, source: Source, node: Node) -> Declaration | None:
        """In a pattern, a name with a capital is taken for a constant or a variant."""
        if node.type not in ("identifier", "shorthand_field_identifier") or text_of(node)[:1].isupper():
            return None
        inner = node
        while parent_of(inner).type.endswith("_pattern") and not is_field(inner, "type", "condition"):
            inner = parent_of(inner)
        binder = parent_of(inner)
        if binder.type not in _BINDERS or not (is_field(inner, "pattern") or binder.type == "closure_parameters"):
            return None
        match binder.type:
            case "let_declaration":
                scope, start = parent_of(binder), binder.end_byte
            case "let_condition":
                scope, start = enclosing(binder, "if_expression", "while_expression", "match_arm"), binder.end_byte
            case "for_expression":
                scope, start = binder, parts(binder)[-1].start_byte
            case "match_arm":
                scope, start = binder, node.end_byte
            case _:
                listed = binder if binder.type == "closure_parameters" else parent_of(binder)
                scope, start = parent_of(listed), listed.end_byte
        return Declaration(source, node, "value", binder, scope, start)

    def in_scope(self, source: Source, node: Node, word: str, kinds: Sequence[str] = ()) -> list[Declaration]:
        """What `if let` binds is not seen after `else`."""
        found = super().in_scope(source, node, word, kinds)
        other = found[0].scope.child_by_field_name("alternative") if found and found[0].scope else None
        if other and found[0].scope and found[0].whole.type == "let_condition" and other.start_byte <= node.start_byte:
            return self.in_scope(source, found[0].scope, word, kinds)
        return found

    def file_of(self, module: Declaration) -> str:
        """The file of a `mod` that has no body."""
        source, whole = module.source, module.whole
        if given := re.search(r'#\[path\s*=\s*"([^"]+)"', attributes_of(source, whole)):
            return normpath(join(dirname(source.path), given[1]))
        inline = [field(outer, "name") for outer in ancestors(whole) if outer.type == "mod_item"][::-1]
        folders = [folder_of(source.path), dirname(source.path)]  # the second, if this file is the root of a crate
        stems = [join(folder, *inline, module.word) for folder in folders]
        paths = (path for stem in stems for path in (f"{stem}.rs", f"{stem}/mod.rs"))
        return next((path for path in paths if path in self.codebase.paths and path != source.path), "")

    @memoized
    def mod_declarations(self, path: str) -> list[Declaration]:
        """The `mod` declarations that bring a file in."""
        found = (d for d in self.everywhere(module_name(path)) if d.kind == "module" and not d.part("body"))
        declared = [module for module in found if self.file_of(module) == path]
        return declared or [module for module in self._by_path if self.file_of(module) == path]

    @cached_property
    def _by_path(self) -> list[Declaration]:
        sources = [source for source in self.holding("path") if "#[path" in source.text]
        names = (
            (source, parts(node)[-1]) for source in sources for node in parts(source.root) if node.type == "mod_item"
        )
        return [found for source, name in names if (found := self.declared(source, name))]

    def module_at(self, source: Source, node: Node) -> Declaration:
        inline = enclosing(node, "mod_item")
        if inline and (body := inline.child_by_field_name("body")) and (name := inline.child_by_field_name("name")):
            is_inside = body.start_byte <= node.start_byte
            return (is_inside and self.declared(source, name)) or self.module_at(source, inline)
        declared = [] if is_doc_test(source) else self.mod_declarations(source.path)
        return declared[0] if declared else Declaration(source, source.root, "module", source.root)

    def chain(self, module: Declaration) -> list[Declaration]:
        """The modules from the crate down to this one."""
        chain = [module]
        while chain[0].whole.parent and (above := self.module_at(chain[0].source, chain[0].whole)) not in chain:
            chain.insert(0, above)
        return chain

    def body_of(self, module: Declaration) -> tuple[Source, Node] | None:
        if body := module.part("body") if module.whole.parent else module.whole:
            return module.source, body
        return (self.source(path), self.source(path).root) if (path := self.file_of(module)) else None

    def crate(self, name: str, importer: str) -> list[Declaration]:
        edges = self.codebase.modules(importer).find(name, importer)
        roots = [self.source(edge.path) for edge in edges if not self.mod_declarations(edge.path)]
        return [
            Declaration(root, root.root, "module", root.root)
            for root in roots
            if module_name(root.path) != name or name == "lib"
        ]

    @memoized
    def imports(self, block: Node) -> list[UseItem]:
        statements = (node for node in parts(block) if node.type in ("use_declaration", "extern_crate_declaration"))
        return [leaf for statement in statements for leaf in leaves(statement)]

    @memoized
    def inside(self, source: Source, block: Node, word: str, kinds: tuple[str, ...]) -> Meaning:
        """What a module or a block declares or imports by a name. None if it has no such name."""
        own = [d for d in self.in_file(source, word) if parent_of(d.whole) == block and d.kind in kinds and not d.start]
        named = [leaf for leaf in self.imports(block) if leaf.alias == word]
        found = [self.path(source, leaf.node, leaf.path, kinds) for leaf in named] if not own or kinds == ANY else []
        if own or any(found):
            return own + [declaration for meaning in found for declaration in meaning or ()]
        if any(self.path(source, leaf.node, leaf.path, ANY) == [] for leaf in named) and (
            word[0].isupper() or kinds != VALUES
        ):
            return []
        for leaf in (leaf for leaf in self.imports(block) if leaf.alias == "*"):
            for holder in self.path(source, leaf.node, leaf.path, TYPES) or ():
                if globbed := self.step(holder, word, kinds):
                    return globbed
        return [] if named and not any(self.path(source, leaf.node, leaf.path, ANY) for leaf in named) else None

    def step(self, holder: Declaration, word: str, kinds: tuple[str, ...]) -> Meaning:
        """`holder::word`"""
        if holder.kind != "module":
            return self.associated(holder, word)
        if word in ("self", "super"):
            return self.chain(holder)[-2:-1] if word == "super" else [holder]
        body = self.body_of(holder)
        found = (body and self.inside(*body, word, kinds)) or []
        return found or (self.macros(word) if "macro" in kinds and not holder.whole.parent else [])

    def associated(self, kind: Declaration, word: str) -> Meaning:
        raise NotImplementedError

    def self_type(self, source: Source, node: Node) -> Meaning:
        raise NotImplementedError

    def macros(self, word: str) -> list[Declaration]:
        return [found for found in self.everywhere(word) if found.kind == "macro"]

    def path(self, source: Source, node: Node, path: Sequence[str], kinds: tuple[str, ...]) -> Meaning:
        found = self._head(source, node, path[0], TYPES if path[1:] else kinds) if path else []
        for place, word in enumerate(path[1:], 2):
            steps = [self.step(holder, word, kinds if place == len(path) else TYPES) for holder in found or ()]
            if found is None or (steps and all(step is None for step in steps)):
                return None
            found = [declaration for step in steps for declaration in step or ()]
        return found

    def _head(self, source: Source, node: Node, word: str, kinds: tuple[str, ...]) -> Meaning:
        module = self.module_at(source, node)
        if word in ("crate", "$crate", ""):
            return self.chain(module)[:1]
        if word in ("self", "super"):
            return self.step(module, word, kinds)
        if word == "Self":
            return self.self_type(source, node)
        if word.startswith("$") or (word.startswith("_") and macro_around(source, node)):
            return None
        if local := self.in_scope(source, node, word, kinds):
            return local
        for block in (outer for outer in ancestors(node) if outer.type in ("block", "declaration_list", "source_file")):
            if found := self.inside(source, block, word, kinds):
                return found
            if found is not None and not enclosing(node, "use_declaration", "extern_crate_declaration"):
                return found or self.crate(word, source.path)
            if parent_of(block).type == "mod_item":
                break
        if "module" in kinds and (crate := self.crate(word, source.path)):
            return crate
        if enclosing(node, "use_declaration") and module.whole.parent:  # before 2018, they start at the crate
            return self.step(self.chain(module)[0], word, kinds)
        return self.macros(word) if "macro" in kinds else self._where_expanded(source, node, word, kinds)

    def _where_expanded(self, source: Source, node: Node, word: str, kinds: tuple[str, ...]) -> Meaning:
        """A macro's rules may name what only its users have in scope."""
        name = field(macro, "name") if (macro := macro_around(source, node)) else ""
        for user in self.holding(name) if name else ():
            for call in (user.node_at(*span) for span in user.search(rf"\b{name}(?=!)")):
                found = None if macro_around(user, call) else self._head(user, call, word, kinds)
                if found and not found[0].start:
                    return found
        return []


def attributes_of(source: Source, item: Node) -> str:
    """The attributes and comments directly above an item."""
    return source.between(source.block(*item.byte_range)[0], item.start_byte)


def is_doc_test(source: Source) -> bool:
    return isinstance(source, RustSource) and source.is_doc_test


def module_name(path: str) -> str:
    return basename(path.removesuffix("/mod.rs").removesuffix(".rs"))


def folder_of(path: str) -> str:
    """Where the files of its child modules are."""
    return dirname(path) if basename(path) in ("mod.rs", "lib.rs", "main.rs") else path.removesuffix(".rs")


def prefix_of(node: Node) -> tuple[str, ...]:
    """What the lists around a part of a `use` tree put before it."""
    lists = [parent_of(outer) for outer in ancestors(node) if outer.type == "use_list"]
    return tuple(word for outer in lists[::-1] for word in segments(field(outer, "path")))


def leaves(node: Node) -> Iterator[UseItem]:
    if node.type == "extern_crate_declaration":
        yield UseItem((field(node, "name"),), field(node, "alias") or field(node, "name"), parts(node)[-1])
    elif node.type in ("use_declaration", "scoped_use_list", "use_list"):
        for part in parts(node) if node.type == "use_list" else parts(node)[-1:]:
            yield from leaves(part)
    elif path := prefix_of(node) + segments(field(node, "path") if node.type == "use_as_clause" else text_of(node)):
        alias = field(node, "alias") or path[-2 if path[-1] == "self" and path[1:] else -1]
        yield UseItem(path[:-1] if path[-1] in ("self", "*") and path[1:] else path, alias, node)
