"""Operations on Rust."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from posixpath import basename, dirname, join, normpath, relpath

from tree_sitter import Node

from residents.refactoring.compiled.lookup import Declaration, enclosing, segments, words
from residents.refactoring.compiled.refactorer import CompiledRefactorer, Mention, must_keep_name, numbers_next_member
from residents.refactoring.compiled.rust_lookup import RustLookup
from residents.refactoring.compiled.rust_macros import RustSource
from residents.refactoring.compiled.rust_moves import ModuleMove, companions, without_leaves
from residents.refactoring.compiled.rust_paths import ANY, VALUES, attributes_of, folder_of, leaves, module_name
from residents.refactoring.prose import stem_of
from residents.refactoring.refactorer import Span, invalid_name, renumbers
from residents.refactoring.source import (
    Source,
    Splice,
    Use,
    ancestors,
    descendants,
    is_comment,
    is_field,
    parent_of,
    parts,
)
from residents.syntax.languages.grammar import field, text_of

_LONGHAND = re.compile(r"(?<![\w:])(\w+): \1\s*[,}]")
_TRAIT_PLACES = ("trait_bounds", "dynamic_type", "abstract_type")


class RustRefactorer(CompiledRefactorer):
    languages = ("rust",)
    removes_listings = True
    import_nodes = ("use_declaration",)
    keywords = words(
        "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod "
        "move mut pub ref return self Self static struct super trait true type unsafe use where while abstract become "
        "box do final macro override priv try typeof unsized virtual yield _"
    )

    @cached_property
    def lookup(self) -> RustLookup:
        return RustLookup(self.codebase)

    def uses_in(self, source: Source, family: list[Declaration], new: str) -> tuple[list[Use], list[Mention]]:
        uses, written = super().uses_in(source, family, new)
        if not isinstance(source, RustSource) or not (tests := source.doc_tests):
            return uses, written
        tested = [replace(use, source=source) for use in super().uses_in(tests, family, new)[0]]
        code = {node.start_byte for node in tests.identifiers(family[0].word)}
        outside = [use for use in uses if use.start not in code]
        return outside + tested, [span for span in written if span[0] not in code]

    def code_use(self, source: Source, node: Node, family: list[Declaration], new: str) -> list[Use]:
        """`Cart { total }` names a field and a variable, of which one keeps its name."""
        parent, word = parent_of(node), text_of(node)
        is_field_renamed = family[0].whole.type == "field_declaration"
        if node.type == "shorthand_field_identifier" or parent.type == "shorthand_field_initializer":
            whole, fields = parent, self.lookup.field(source, node, word)
            if is_field_renamed and (fields is None or any(found in family for found in fields)):
                return [Use(source, *whole.byte_range, certain=bool(fields), form=f"{{}}: {text_of(whole)}")]
            return [replace(use, form=f"{word}: {{}}") for use in super().code_use(source, node, family, new)]
        uses = super().code_use(source, node, family, new)
        if uses and uses[0].role == "import" and new:
            return self._shared_import(source, node, family, uses[0])
        if uses and parent.type in ("field_initializer", "field_pattern") and not self._writes_longhand(source):
            key, _, value = text_of(parent).partition(": ")
            if (
                is_field_renamed
                and key == word
                and value.split()[-1:] == [new]
                and re.fullmatch(r"(?:ref |mut )*\w+", value)
            ):
                return [
                    replace(uses[0], start=parent.start_byte, end=parent.end_byte, form=value.removesuffix(new) + "{}")
                ]
            if (key, value) == (new, word):
                return [replace(uses[0], start=parent.start_byte, end=parent.end_byte)]
        return uses

    def _writes_longhand(self, source: Source) -> bool:
        """Whether this file, or else the project, writes `total: total` in place of the shorthand."""
        has_shorthand = any(node.type == "shorthand_field_initializer" for node in descendants(source.root))
        paths = [source.path] if has_shorthand else filter(self.serves, self.codebase.paths)
        return any(_LONGHAND.search(self.codebase.text(path)) for path in paths)

    def _shared_import(self, source: Source, node: Node, family: list[Declaration], use: Use) -> list[Use]:
        """Splits a `use` that imports a module, a function or a macro of the same name too."""
        lookup, word = self.lookup, text_of(node)
        if not (others := [found for found in lookup.meaning(source, node) or () if found not in family]):
            return [use]
        meant = {
            d
            for name in source.identifiers(word)
            if not enclosing(name, "use_declaration")
            for d in lookup.meaning(source, name) or ()
        }
        is_public = text_of(enclosing(node, "use_declaration")).startswith("pub")
        if not is_public and not meant.intersection(others):
            return [use]
        both = f"{word}, {{}}" if parent_of(node).type == "use_list" else f"{{{word}, {{}}}}"
        return [replace(use, form=both)] if is_public or meant.intersection(family) else []

    def embedded_use(
        self, source: Source, start: int, end: int, family: list[Declaration], new: str
    ) -> list[Use] | None:
        node, before, after, word = source.node_at(start, end), source.before(start), source.after(end), family[0].word
        if not node.type.startswith(("string_", "raw_string")):
            is_macro = (
                family[0].kind == "macro"
                and after.startswith("!")
                and not any(map(is_comment, [node, *ancestors(node)]))
            )
            return [Use(source, start, end)] if is_macro else [] if before.endswith("$") else None
        is_captured = re.search(r"(?<!\{)(?:\{\{)*\{$", before) and after.startswith(("}", ":"))
        if is_captured or (re.search(r"\{\w*:[^{}]*$", before) and after.startswith("$")):
            arguments = parent_of(parent_of(node))
            if not source.before(arguments.start_byte).endswith("!") or re.search(
                rf"\b{word}\s*=[^=]", text_of(arguments)
            ):
                return []
            found = self.lookup.path(source, node, (word,), VALUES)
        elif enclosing(node, "attribute") and (
            given := re.search(r'(?:with|default|_if|from|into)\s*=\s*"([\w:]*)$', before)
        ):
            found = self.lookup.path(source, node, segments(given[1] + word), ANY)
        else:
            return None
        return [Use(source, start, end)] if any(declaration in family for declaration in found or ()) else []

    def comment_refers(self, source: Source, comment: Node, start: int, family: list[Declaration]) -> bool | None:
        """Links such as [`Cart::add`], and those to rustdoc's pages."""
        own, before, after = family[0], source.before(start), source.after(start + len(family[0].word.encode()))
        if re.search(r"\b(?:struct|enum|trait|fn|type|macro|constant)\.$", before) and after.startswith(".html"):
            return not own.holder
        if anchor := re.search(r"(\w*)(?:\.html)?#(?:method|tymethod|variant|structfield)\.$", before):
            owners = [owner.word for found in family for owner in self.lookup.owners(found)]
            return anchor[1] in owners if anchor[1] else bool(owners) and source is own.source
        link = re.search(r"(?:\[`?|\]\(|\]: )(?:\w+@)?((?:\w+::)*)$", before)
        if not link or not re.match(r"(?:::\w+)*(?:\(\)|!)?`?(?:\](?![(\[])|\)|$)", after):
            return None
        found = self.lookup.path(source, comment, segments(link[1] + own.word), ANY)
        return any(declaration in family for declaration in found) if found else None

    def check_rename(self, family: list[Declaration], uses: list[Use], new: str) -> None:
        for found in family:
            if self.lookup.trait_of(found) == []:
                raise must_keep_name(
                    found,
                    f"is required by {field(found.holder or found.whole, 'trait')}, a trait from outside the project",
                )
            if found.word == "main" and not found.holder and not self.lookup.mod_declarations(found.source.path):
                raise must_keep_name(found, "is where the program starts")

    def hides(self, local: Declaration, function: Node) -> bool:
        return local.scope == function

    def statements_to_delete(self, family: list[Declaration]) -> Iterator[tuple[Source, Node]]:
        for found in family:
            if numbers_next_member(found.whole, "enum_variant") and self._is_numbered(found):
                raise renumbers(found.word)
            macros = found.source.macros if isinstance(found.source, RustSource) else {}
            yield found.source, macros.get(found.whole.start_byte, found.whole)
            if found.whole.type in ("struct_item", "enum_item", "union_item"):
                yield from self.lookup.impls(found)

    def _is_numbered(self, variant: Declaration) -> bool:
        """Whether the numbers of its enum matter: they are explicit, it has `#[repr]`, or it is cast."""
        lookup, body = self.lookup, parent_of(variant.whole)
        enum = parent_of(body)
        if any(field(other, "value") for other in parts(body)) or "#[repr" in attributes_of(variant.source, enum):
            return True
        for source in lookup.holding(name := field(enum, "name")):
            if re.search(rf"\b{name}::\w+\)? as [iu](?:\d|size)", source.text):
                return True
            casts = (node for node in descendants(source.root) if node.type == "type_cast_expression")
            if any(
                (kind := lookup.type_at(source, cast, "value")) and kind.declaration in lookup.owners(variant)
                for cast in casts
            ):
                return True
        return False

    def ask_about_behaviour(self, path: str, name: str, new: str = "") -> None:
        for found in self.declarations(path, name) if new else ():
            owner = enclosing(found.whole, "struct_item", "enum_item")
            is_derived = owner and re.search(
                r"derive\([^)]*\b(?:Serialize|Deserialize)\b", attributes_of(found.source, owner)
            )
            if is_derived and not re.search(
                r"serde\(.*\b(?:rename|skip|flatten)\b", attributes_of(found.source, found.whole)
            ):
                self.codebase.doubt(
                    path, f"{name} is now {new}, in serialized data too. Should serde keep the old name?"
                )

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        nodes = [source.node_at(use.start, use.end) for use in listings]
        statements = {statement for node in nodes if (statement := enclosing(node, "use_declaration"))}
        found = [leaf.node for statement in statements for leaf in leaves(statement)]
        gone = [leaf for leaf in found if any(node == leaf or leaf in ancestors(node) for node in nodes)]
        return source.spliced([*(source.cut(*span) for span in spans), *without_leaves(source, gone)])

    def unused_imports(self, before: Source, after: Source) -> Iterator[Use]:
        children = [self.codebase.source(p) for p in self.codebase.below(folder_of(after.path)) if p.endswith(".rs")]
        importers = [
            child for child in children if child.path != after.path and re.search(r"\b(?:super|crate)::", child.text)
        ]
        for statement in (node for node in descendants(after.root) if node.type == "use_declaration"):
            for leaf in leaves(statement) if text_of(statement).startswith("use") else ():
                word, scope = leaf.alias, parent_of(statement)
                if (
                    not word.isidentifier()
                    or not self.is_named(before, word)
                    or self._is_needed_for_methods(before, after, word)
                ):
                    continue
                nodes = [node for node in after.identifiers(word) if node not in descendants(statement)]
                is_used = any(
                    scope in ancestors(node) and not after.before(node.start_byte).endswith(("::", "."))
                    for node in nodes
                )
                is_used = is_used or bool(re.search(rf"super::(?:\{{[^}}]*)?\b{word}\b|\{{{word}[:}}]", after.text))
                inherited = rf"(?:super|crate)::(?:\{{[^;]*)?\b{word}\b|super::\*(?s:.*)\b{word}\b"
                if not is_used and not any(re.search(inherited, importer.text) for importer in importers):
                    yield Use(after, *leaf.node.byte_range, "import")

    def _is_needed_for_methods(self, before: Source, after: Source, word: str) -> bool:
        """A trait must be in scope for its methods to be called."""
        outers = [
            parent_of(node) if parent_of(node).type == "generic_type" else node for node in before.identifiers(word)
        ]
        if not any(is_field(node, "trait") or parent_of(node).type in _TRAIT_PLACES for node in outers):
            return False
        own = [found.part("body") for found in self.lookup.everywhere(word) if found.whole.type == "trait_item"]
        blocks = [parent_of(node).child_by_field_name("body") for node in outers if parent_of(node).type == "impl_item"]
        methods = [field(item, "name") for body in own or blocks for item in parts(body)]
        return not methods or any(re.search(rf"(?:\.|::){name}\w*\(", after.text) for name in methods if name)

    def files_with(self, old: str, new: str) -> dict[str, str]:
        return companions(self.lookup, old, new)

    def check_path(self, old: str, new: str) -> None:
        files = [old] if old.endswith(".rs") else [f"{old}.rs", f"{old}/mod.rs"]
        is_module = any(path in self.codebase.paths and self.lookup.mod_declarations(path) for path in files)
        if is_module and basename(new) != "mod.rs":
            self.check_name(old, "", module_name(new))
        if is_module and module_name(new) in ("lib", "main"):
            raise invalid_name(module_name(new))

    def without_file(self, path: str, old: str) -> str:
        source = self.codebase.source(path)
        lines = source.search(rf"(?m)^[ \t]*(?:pub(?:\([^)]*\))? )?mod {re.escape(stem_of(old))};$")
        return source.spliced(source.cut(*source.block(*span)) for span in lines)

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        ModuleMove(self, self.lookup, moves).make()
        with self.codebase.step() as later:
            for source in map(later.source, filter(self.serves, moves)):
                later.splice(source, _included(source, moves))


def _included(source: Source, moves: Mapping[str, str]) -> Iterator[Splice]:
    """Updates the paths of `include_str!` and the like, which are relative to the moved file."""
    here, there = dirname(source.path), dirname(moves[source.path])
    for match in re.finditer(rb'\binclude(?:_str|_bytes)?!\(\s*"([^"/][^"]*)"', source.data) if here != there else ():
        target = normpath(join(here, match[1].decode()))
        if (written := relpath(moves.get(target, target), there or ".")) != normpath(match[1].decode()):
            yield Splice(*match.span(1), written)
