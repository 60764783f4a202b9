"""Moving the files of Rust modules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from posixpath import basename, dirname

from tree_sitter import Node

from residents.domain.paths import is_document
from residents.refactoring.compiled.lookup import Declaration, enclosing
from residents.refactoring.compiled.refactorer import CompiledRefactorer, name_clash
from residents.refactoring.compiled.rust_lookup import RustLookup, written_prefix
from residents.refactoring.compiled.rust_macros import RustSource
from residents.refactoring.compiled.rust_paths import (
    ANY,
    TYPES,
    attributes_of,
    folder_of,
    is_doc_test,
    leaves,
    module_name,
    prefix_of,
)
from residents.refactoring.errors import OperationError
from residents.refactoring.source import Source, Splice, Use, ancestors, descendants, parent_of, parts
from residents.syntax.languages.grammar import text_of


def companions(lookup: RustLookup, old: str, new: str) -> dict[str, str]:
    """`cart.rs` and the folder `cart/` are one module."""
    codebase = lookup.codebase
    if f"{old}.rs" in codebase.paths and lookup.mod_declarations(f"{old}.rs"):
        return {f"{old}.rs": f"{new}.rs"}
    if (
        not old.endswith(".rs")
        or old not in codebase.paths
        or not lookup.mod_declarations(old)
        or folder_of(old) == folder_of(new)
    ):
        return {}
    children = (path for path in codebase.below(folder_of(old)) if path != old)
    return {path: folder_of(new) + path.removeprefix(folder_of(old)) for path in children}


def without_leaves(source: Source, gone: Iterable[Node]) -> list[Splice]:
    """Takes parts out of `use` trees. A list of one loses its braces, as rustfmt has it."""
    gone, splices = set(gone), list[Splice]()
    for statement in {enclosing(node, "use_declaration") or node for node in gone}:
        if all(leaf.node in gone for leaf in leaves(statement)):
            splices.append(source.cut(*source.block(*statement.byte_range)))
            continue
        for listed in (node for node in descendants(statement) if node.type == "use_list"):
            kept = [item for item in parts(listed) if any(leaf.node not in gone for leaf in leaves(item))]
            if len(kept) == 1 != len(parts(listed)) and not gone.intersection(descendants(kept[0])):
                is_self = kept[0].type == "self"
                splices.append(
                    Splice(listed.start_byte - 2 * is_self, listed.end_byte, "" if is_self else text_of(kept[0]))
                )
            elif kept:
                splices += source.without_items(parts(listed), [item for item in parts(listed) if item not in kept])
    return splices


class ModuleMove:
    def __init__(self, refactorer: CompiledRefactorer, lookup: RustLookup, moves: Mapping[str, str]) -> None:
        self._refactorer, self._lookup, self._moves = refactorer, lookup, moves
        self._codebase = refactorer.codebase
        self._splices: dict[str, list[Splice]] = defaultdict(list)

    def make(self) -> None:
        for path, to in self._moves.items():
            for module in self._lookup.mod_declarations(path) if path.endswith(".rs") else ():
                above = self._moves.get(module.source.path, module.source.path)
                is_given = "#[path" in attributes_of(module.source, module.whole)
                was, now = dirname(folder_of(path)), dirname(folder_of(to))
                if is_given or (above != module.source.path and module_name(to) == module.word):
                    continue
                if was == now:
                    self._rename(module, module_name(to))
                else:
                    self._reparent(module, path, to)
        self._refactorer.edit(self._splices, self._moves)

    def _uses(self, module: Declaration, name: str) -> list[Use]:
        uses: list[Use] = []
        for source in map(self._lookup.source, self._codebase.holding(module.word)):
            if source.path.endswith(".rs"):
                code, written = self._refactorer.uses_in(source, [module], name)
                uses += [use for use in code if use.certain]
                spans = [(start, end) for start, end, setting in written if setting == "prose"]
            else:
                spans = list(source.find(module.word)) if is_document(source.path) else []
            uses += [Use(source, *span, "prose") for span in spans if self._is_in_path(source, span, module)]
        return uses

    def _is_in_path(self, source: Source, span: tuple[int, int], module: Declaration) -> bool:
        """In a text, `cart::Cart` is the module's if the module has a `Cart`."""
        inner = re.match(r"::\{?\s*(\w+)", source.after(span[1]))
        is_standard = re.search(r"\b(?:std|core|alloc)::$", source.before(span[0]))
        return bool(inner and not is_standard and self._lookup.step(module, inner[1], ANY))

    def _rename(self, module: Declaration, name: str) -> None:
        if name != module.word:
            uses = self._uses(module, name)
            for use in (use for use in uses if text_of(use.node) == module.word):
                if rivals := self._lookup.path(
                    use.source, use.node, (*prefix_of(use.node), *written_prefix(use.source, use.node), name), TYPES
                ):
                    raise name_clash(name, rivals[0].source, rivals[0].node)
            for path, splices in self._refactorer.renamed(uses, name).items():
                self._splices[path] += splices

    def _reparent(self, module: Declaration, path: str, to: str) -> None:
        lookup, name, chain = self._lookup, module_name(to), self._lookup.chain(module)
        parent, created = self._parent(chain[0], dirname(folder_of(to)))
        if not created and lookup.step(parent, name, TYPES) not in ([], [module]):
            raise OperationError(f"{parent.source.path} already has a {name}.", "Choose another name.")
        route = [*(found.word for found in lookup.chain(parent)[1:]), *created, name]
        is_re_exported = _is_public(chain) and not _is_public(lookup.chain(parent))  # other crates keep their path
        is_far, place = False, None
        for source, node in self._names(module, name):
            around = lookup.chain(lookup.module_at(source, node))
            if is_re_exported and (around[0] != chain[0] or source.before(node.start_byte).endswith("$crate::")):
                continue
            is_far = is_far or (parent not in around and module not in around)
            if around[-1] == parent and not created and (leaf := _leaf_of(node)):  # its `mod` takes the place of this
                place = leaf.parent if parent_of(leaf).type == "use_declaration" else None
                self._splices[source.path] += [] if place else without_leaves(source, [leaf])
            else:
                self._splices[source.path] += self._redirected(source, node, module, route)
        for file in (file for file in self._moves if file.endswith(".rs")):
            self._splices[file] += self._rooted(lookup.source(file), chain)
        source, whole = module.source, module.whole
        top, end = source.block(*whole.byte_range)
        line = f"pub use crate::{'::'.join(route)}" + f" as {module.word}" * (name != module.word) + ";\n"
        self._splices[source.path].append(Splice(top, end, line) if is_re_exported else source.cut(top, end))
        visibility = "pub " if text_of(whole).startswith("pub mod") else "pub(crate) " * (is_far or bool(created))
        text, folder = f"{source.between(top, whole.start_byte)}{visibility}mod {name};\n", dirname(folder_of(to))
        for above in created[::-1]:
            self._codebase.write(f"{folder}/mod.rs", text)
            folder, text = dirname(folder), f"{visibility}mod {above};\n"
        home, body = lookup.body_of(parent) or (source, source.root)
        text = text if parent.whole.parent else text.replace("pub(crate) ", "")
        declared = _declared_among(home, body, text, [*created, name][0])
        self._splices[home.path].append(Splice.of(place, text.rstrip()) if place else declared)

    def _names(self, module: Declaration, name: str) -> Iterator[tuple[Source, Node]]:
        """Yields the places where code names the module, and renames it at once in comments and documents."""
        for use in (use for use in self._uses(module, name) if use.role != "definition"):
            source = use.source
            if isinstance(source, RustSource) and text_of(use.node) != module.word:
                source = source.doc_tests or source
            if use.role == "prose" or text_of(node := source.node_at(use.start, use.end)) != module.word:
                self._splices[source.path].append(Splice(use.start, use.end, name))
            else:
                yield source, node

    def _parent(self, crate: Declaration, folder: str) -> tuple[Declaration, list[str]]:
        """The nearest module above a folder, and the names of those that must be made below it."""
        created: list[str] = []
        while folder != dirname(crate.source.path):
            files = [path for path in (f"{folder}.rs", f"{folder}/mod.rs") if path in self._codebase.paths]
            if files and (declared := self._lookup.mod_declarations(files[0])):
                return declared[0], created
            if not folder:
                raise OperationError(f"That is outside the crate of {crate.source.path}.", "Move it within the crate.")
            self._refactorer.check_name(folder, "", basename(folder))
            folder, created = dirname(folder), [basename(folder), *created]
        return crate, created

    def _redirected(self, source: Source, node: Node, module: Declaration, route: list[str]) -> list[Splice]:
        lookup, written, listed = self._lookup, written_prefix(source, node), prefix_of(node)
        here, before = lookup.module_at(source, node), [*listed, *written]
        is_own = lookup.chain(here)[0] == lookup.chain(module)[0]
        if not before and here != lookup.chain(module)[-2] and not enclosing(node, "use_declaration"):
            return [Splice.of(node, route[-1])]  # a `use` brought it here
        target = [before[0] if before and (not is_own or before[0] == "$crate") else "crate", *route]
        for count in range(len(before) + 1) if is_own and module not in lookup.chain(here) else ():
            found = lookup.path(source, node, before[:count], TYPES) if count else [here] * (not before)
            above = [outer.word for outer in lookup.chain(found[0])[1:]] if found else route
            if above == route[: len(above)] != route:  # as much as still leads there stays
                target = [*before[:count], *route[len(above) :]]
        start = node.start_byte - len("".join(f"{word}::" for word in written).encode())
        if list(listed) == target[: len(listed)]:
            return [Splice(start, node.end_byte, "::".join(target[len(listed) :]))]
        item = next(outer for outer in [node, *ancestors(node)] if parent_of(outer).type == "use_list")
        statement = enclosing(node, "use_declaration") or node
        opening = source.between(statement.start_byte, parts(statement)[-1].start_byte)
        line = f"{opening}{'::'.join(target)}{source.between(node.end_byte, item.end_byte)};"
        if len(list(leaves(item))) == len(list(leaves(statement))):
            return [Splice.of(statement, line)]
        margin = source.before(statement.start_byte) if is_doc_test(source) else source.indent(statement.start_byte)
        added = Splice(statement.end_byte, statement.end_byte, f"\n{margin}{line}")
        return [*without_leaves(source, [leaf.node for leaf in leaves(item)]), added]

    def _rooted(self, source: Source, chain: list[Declaration]) -> Iterator[Splice]:
        """A `super` that leaves the moved module is written from the crate."""
        for start, end in source.search(r"(?<![\w:])super(?:::super)*(?=::)"):
            node = source.node_at(start, start + len("super"))
            steps_up = source.between(start, end).count("super")
            depth = len(self._lookup.chain(self._lookup.module_at(source, node))) - steps_up
            if node.type == "super" and depth < len(chain):
                yield Splice(start, end, "::".join(["crate", *(found.word for found in chain[1:depth])]))
        for start, end in source.search(r"\bpub\(super\)"):
            if self._lookup.module_at(source, source.node_at(start, end)) == chain[-1]:
                yield Splice(start, end, "pub(crate)")


def _is_public(chain: list[Declaration]) -> bool:
    return all(text_of(module.whole).startswith("pub mod") for module in chain[1:])


def _leaf_of(node: Node) -> Node | None:
    """The leaf of a `use` tree that imports exactly this name, if there is one."""
    found = leaves(enclosing(node, "use_declaration") or node)
    return next((leaf.node for leaf in found if leaf.node.end_byte == node.end_byte), None)


def _declared_among(source: Source, body: Node, text: str, name: str) -> Splice:
    """Inserts a `mod` line in order among the others, or else before the first item."""
    others = [node for node in parts(body) if node.type == "mod_item" and text_of(node).endswith(";")]
    if later := [
        node
        for node in others
        if text_of(parts(node)[-1]) > name and "macro_use" not in source.between(*source.block(*node.byte_range))
    ]:
        at = source.block(*later[0].byte_range)[0]
    elif others:
        at = source.line_end(others[-1].end_byte)
    else:
        header = re.match(r"(?:\s*(?://!|#!\[|//(?!/)).*\n)*\n*", source.text)
        at, text = len(header[0].encode()) if header else 0, f"{text}\n"
    return Splice(at, at, text)
