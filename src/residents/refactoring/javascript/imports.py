"""Reading imports and exports, and taking names out of them."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.origins import Origins
from residents.refactoring.javascript.scopes import Script, around, child, has_token
from residents.refactoring.source import Source, Splice, is_comment, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

WHOLE = "*"
_LISTS = (
    "named_imports",
    "import_clause",
    "export_clause",
    "object_pattern",
    "lexical_declaration",
    "variable_declaration",
)


class ScriptImport(NamedTuple):
    local: str
    name: str  # as it is exported, or WHOLE
    path: str  # empty for a module outside the project
    written: str = ""  # how a file names the module, or one like it
    written_for: str = ""  # the file that this means there
    is_type: bool = False


def source_of(declaration: Node) -> tuple[Node, str] | None:
    """The string of the module from which a variable is taken, and its name there."""
    outer = parent_of(declaration)
    if "import" in outer.type or outer.type == "export_specifier":
        statement = around(outer, "import_statement", "export_statement")
        string = child(outer, "source") or child(statement, "source")
        name = "default" if outer.type == "import_clause" else field(outer, "name") or WHOLE
        return (string, name) if string else None
    key = child(outer, "key") or (declaration if declaration.type == scopes.SHORTHANDS[1] else None)
    holder = parent_of(scopes.pattern_of(key) or key) if key else outer
    value = child(holder, "value") if holder.type == "variable_declarator" else None
    if value and not key and value.type == "member_expression":
        key, value = child(value, "property"), child(value, "object")
    string = scopes.loaded_by(value) if value and field(value, "function") == "require" else None
    return (string, text_of(key) or WHOLE) if string and not outer.type.endswith("assignment_pattern") else None


def imported(origins: Origins, declaration: Node) -> ScriptImport | None:
    if not (found := source_of(declaration)):
        return None
    string, name = found
    is_type = has_token(parent_of(declaration), "type") or has_token(parent_of(string), "type")
    path = origins.path_of(string)
    return ScriptImport(text_of(declaration), name, path, text_of(string)[1:-1], path, is_type)


def may_import(origins: Origins, node: Node, path: str, name: str) -> bool:
    """Whether a node may import `name` from `path` through an alias that only a bundler's settings define."""
    found = source_of(node) if "identifier" in node.type else None
    if not found or found[1] != name or origins.path_of(found[0]):
        return False
    last = re.split("[/@#$~]", text_of(found[0])[1:-1])[1:][-1:]
    return any(f"/{word.partition('.')[0]}/" in f"/{path.replace('.', '/')}" for word in last)


def is_import(statement: Node) -> bool:
    names = scopes.declared_in(statement)
    is_required = statement.type.endswith("_declaration") and bool(names) and all(map(source_of, names))
    is_for_effect = statement.type == "expression_statement" and field(parts(statement)[0], "function") == "require"
    return statement.type == "import_statement" or is_required or is_for_effect


def is_directive(statement: Node) -> bool:
    is_string = statement.type == "expression_statement" and parts(statement)[0].type == "string"
    return is_string or statement.type == "hash_bang_line"


def is_export_list(statement: Node) -> bool:
    """Whether a statement only exports what is defined elsewhere."""
    if statement.type == "export_statement":
        kinds = ("export_clause", "identifier", "string")
        return not child(statement, "declaration") and parts(statement)[-1].type in kinds
    assignment = parts(statement)[0] if statement.type == "expression_statement" else statement
    is_exports = re.fullmatch(r"(?:module\.)?exports(?:\.[\w$]+)?", field(assignment, "left"))
    return bool(is_exports) and scopes.assigned(assignment).type in ("identifier", "object")


def lines_of(source: Source, statement: Node) -> tuple[int, int]:
    """The whole lines of a statement with its comments, including a doc comment above a blank line."""
    start, end = source.block(*statement.byte_range)
    before = statement.prev_sibling
    is_parted = before and is_comment(before) and before.end_byte < start and text_of(before).startswith("/**")
    if before and is_parted and before.prev_sibling and re.search("@param|@return", text_of(before)):
        start = source.line_start(before.start_byte)
    is_header = not start and is_import(statement)
    return source.line_start(statement.start_byte) if is_header else start, end


def without(script: Source, names: Iterable[Node], spans: Collection[tuple[int, int]] = ()) -> list[Splice]:
    """Takes out these lines, and these names from their imports, exports or declarations."""
    gone, splices, lines = set(map(_item_of, names)), list[Splice](), list(spans)
    while emptied := {
        parent_of(item) for item in gone if parent_of(item).type in _LISTS and gone.issuperset(parts(parent_of(item)))
    }:
        gone = {item for item in gone if parent_of(item) not in emptied} | set(map(_holder_of, emptied))
    for listing in set(map(parent_of, gone)):
        items = [item for item in parts(listing) if item in gone]
        if listing.type in (*_LISTS, "object"):
            splices += _without_items(script, listing, items)
            continue
        for item in items:
            if script.before(item.start_byte).strip() or not re.match(r"\s*(//|/\*|$)", script.after(item.end_byte)):
                splices.append(Splice.of(item, ""))
            else:
                lines.append((script.line_start(item.start_byte), script.line_end(item.end_byte - 1)))
    return [*splices, *script.cut_all(lines)]


def _without_items(script: Source, listing: Node, gone: list[Node]) -> list[Splice]:
    items = parts(listing)
    splices, kept = script.without_items(items, gone), [item for item in items if item not in gone]
    if not kept:
        return [Splice.of(listing, "{}")]
    if items[-1] in gone and not script.after(items[-1].end_byte).startswith(","):
        comma = kept[-1].next_sibling
        splices += [Splice.of(comma, "")] if comma and comma.type == "," else []
    return splices


def _item_of(name: Node) -> Node:
    outer = parent_of(scopes.access_of(name))
    if outer.type == "assignment_expression":
        return parent_of(outer)
    return name if outer.type in (*_LISTS, "object") else outer


def _holder_of(listing: Node) -> Node:
    """What goes when the last item of a list does."""
    is_whole = listing.type in ("import_clause", "export_clause", "object_pattern")
    return parent_of(listing) if is_whole or parent_of(listing).type == "export_statement" else listing


def unused_imports(before: Script, after: Script) -> list[Node]:
    """The imports that were used before an edit and are not after it."""

    def is_used(script: Script, name: str) -> bool:
        is_documented = re.search(rf"@\w+\s*\{{[^}}]*\b{re.escape(name)}\b", script.text)
        is_outside = any(script.node_at(*span).type == "program" for span in script.find(name))  # in a template
        is_implied = name in ("React", "h") and re.search("</|/>", script.text)  # JSX is compiled into calls of these
        return bool(is_implied or is_documented or is_outside or any(map(script.references, script.top(name))))

    names = (name for statement in parts(after.root) if is_import(statement) for name in bound_by(statement))
    return [name for name in names if not is_used(after, text_of(name)) and is_used(before, text_of(name))]


def bound_by(statement: Node) -> list[Node]:
    if statement.type != "import_statement":
        return scopes.declared_in(statement)
    clauses = [inner for clause in parts(statement) for inner in (clause, *parts(clause))]
    specifiers = (item for clause in clauses if clause.type == "named_imports" for item in parts(clause))
    return [name for holder in (*clauses, *specifiers) for name in parts(holder) if scopes.scope_of(name)]
