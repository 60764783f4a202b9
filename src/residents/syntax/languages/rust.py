"""Rust. An import enters at the root of its path, and follows `mod` and `pub use` from there."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, field, line_of, text_of
from residents.syntax.languages.language import Language
from residents.syntax.languages.outline_query import EVERYTHING, OutlineQuery, implied, unstated
from residents.syntax.languages.references import references_in
from residents.syntax.languages.rust_modules import RustModules
from residents.syntax.symbols import Import, ImportedName, Outline

_GRAMMAR = Grammar("rust")
_ITEM_MACRO = re.compile(r"^([ \t]*)[\w:]+! *\{(?=\s*(?:#\[|//|(?:pub|mod|use|fn|impl|struct)\b))", re.MULTILINE)
_PATH = re.compile(r"(?<![\w:$])(?!(?:std|core|alloc|[iuf]\d+|usize|str)::)[a-z_]\w*+(?:::\w++)++")

Segments = list[str]


def _outline(_path: str, text: str) -> Outline:
    query = OutlineQuery(_GRAMMAR, _opened(text))
    inline = query.nodes("inline")
    imports: list[Import] = []
    public: set[str] = set()
    for node, place in query.statements("import"):
        around = [field(module, "name") for module in inline if module.start_byte < node.start_byte < module.end_byte]
        found = [_import(_from_file(path, around), alias, place) for path, alias in _paths(node) if path]
        imports += found
        if place.top_level and text_of(node).startswith("pub"):
            public.update(name.alias for statement in found for name in statement.names)
    given = {name.alias for statement in imports for name in statement.names}
    for written, line in unstated(_PATH, text, imports):
        path = written.split("::")
        around = [field(module, "name") for module in inline if line_of(module) <= line <= module.end_point[0] + 1]
        if path[0] not in given:
            imports.append(_import(_from_file(path, around), ".".join(path), implied("")))
    return Outline(query.definitions, tuple(dict.fromkeys(imports)), frozenset(public - {"*", "_"}))


def _opened(text: str) -> str:
    """A macro around items hides them from the grammar. As an `extern` block it does not."""
    opened, count = _ITEM_MACRO.subn(r"\1extern {", text)
    return opened if count and not _GRAMMAR.parse(opened).has_error else text


def _paths(node: Node) -> Iterator[tuple[Segments, str]]:
    """What a `mod`, `extern crate` or `use` names, and what it calls each."""
    if name := field(node, "name"):
        yield [f"self::{name}" if node.type == "mod_item" else name], field(node, "alias") or name
    waiting = [(Segments(), part) for part in node.children_by_field_name("argument")]
    while waiting:
        above, part = waiting.pop()
        is_plain = part.type not in ("scoped_use_list", "use_as_clause")
        path = above + re.findall(r"[\w#*]+", text_of(part) if is_plain else field(part, "path"))
        if part.type == "use_list":
            waiting += [(above, child) for child in part.named_children[::-1] if not child.is_extra]
        elif part.type == "scoped_use_list":
            waiting += [(path, child) for child in part.children_by_field_name("list")]
        elif path:
            path = path[:-1] if path[-1] == "self" and len(path) > 1 else path
            yield path, field(part, "alias") or path[-1]


def _from_file(path: Segments, around: list[str]) -> Segments:
    """A path within inline modules, as the top of the file would write it."""
    if path[0].startswith("self::"):
        return ["::".join(["self", *around, path[0].removeprefix("self::")])]
    while around and path[:1] == ["super"]:
        path, around = path[1:] if path[1:2] == ["super"] else ["self", *path[1:]], around[:-1]
    return ["self", *around, *path[1:]] if path[0] == "self" else path


def _import(path: Segments, alias: str, place: Import) -> Import:
    if alias == "*":
        return replace(place, module="::".join(path[:-1]), names=(EVERYTHING,))
    root = max(path.count("super") + (path[:2] == ["self", "super"]), 1)
    return replace(place, module="::".join(path[:root]), names=(ImportedName(".".join(path[root:]), alias),))


_references = partial(references_in, _GRAMMAR)
RUST = Language("rust", (".rs",), _outline, _references, lambda _: [_GRAMMAR.problems], RustModules, lambda _: _GRAMMAR)
