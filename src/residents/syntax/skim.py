"""The little that is stored of a Python file's outline, quickly: no query is run, and no signature or body read."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, field, last_line_of, line_of, text_of
from residents.syntax.languages.python import variables_of
from residents.syntax.symbols import Definition, Import, ImportedName, Kind, Outline

_GRAMMAR = Grammar("python")
_SCOPES: dict[str, Kind] = {"function_definition": "function", "class_definition": "class"}
_NESTING = re.compile("block|.*_(statement|clause)").fullmatch
_IMPORT = re.compile(rb"import\b")


def skim(text: str) -> Outline | None:
    """None for a file with a syntax error, which needs the full outline's recovery."""
    root = _GRAMMAR.parse(text)
    if root.has_error:
        return None
    words = (root.descendant_for_byte_range(*match.span()) for match in _IMPORT.finditer(text.encode()))
    statements = [word.parent for word in words if word and word.type == "import" and word.parent]
    return Outline(tuple(_definitions(root)), tuple(imported for node in statements for imported in _imports(node)))


def _definitions(root: Node) -> Iterator[Definition]:
    waiting = [(root, "")]
    while waiting:
        whole, prefix = waiting.pop()
        node = whole.named_children[-1] if whole.type == "decorated_definition" else whole
        inner: list[Node] = []
        if kind := _SCOPES.get(node.type):
            name = prefix + field(node, "name")
            yield Definition(name, kind, line_of(whole), last_line_of(node), 0, 0, "")
            inner, prefix = node.children_by_field_name("body") if kind == "class" else [], f"{name}."
        elif node.type in ("assignment", "type_alias_statement"):
            yield from variables_of(node, prefix)
            inner = node.children_by_field_name("right")
        elif node is root or _NESTING(node.type):
            inner = node.named_children
        waiting += [(child, prefix) for child in reversed(inner)]


def _imports(node: Node) -> list[Import]:
    around = node.parent
    while around and around.type not in _SCOPES:
        around = around.parent
    place = line_of(node), last_line_of(node), around is None
    listed = node.children_by_field_name("name")
    written = [(field(child, "name") or text_of(child), field(child, "alias")) for child in listed]
    names = tuple(ImportedName(name, alias or name) for name, alias in written)
    if node.type == "import_statement":
        return [Import(imported.name, (ImportedName("", imported.alias),), *place) for imported in names]
    module = field(node, "module_name").replace(" ", "") or "__future__"
    return [Import(module, names or (ImportedName("*", "*"),), *place)]
