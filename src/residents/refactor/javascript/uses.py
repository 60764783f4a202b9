"""JavaScript and TypeScript: the uses of a definition at the top of a module, and the imports of a moved file."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from posixpath import basename, dirname, relpath

from tree_sitter import Node

from residents.refactor.codebase import Codebase
from residents.refactor.errors import OperationError
from residents.refactor.prose import Setting, Subject, stem_of
from residents.refactor.source import (
    Role,
    Source,
    Splice,
    Use,
    ancestors,
    is_comment,
    is_field,
    is_identifier,
    is_javascript,
    parent_of,
    parts,
)
from residents.syntax.languages.grammar import field, text_of

_FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function", "function_signature", "method_signature"),
    *("function_type", "call_signature", "abstract_method_signature", "construct_signature"),
)
_BLOCKS = ("statement_block", "for_statement", "for_in_statement", "switch_body", "catch_clause", *_FUNCTIONS)
_PATTERNS = ("object_pattern", "array_pattern", "rest_pattern")
_VARIABLES = ("identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_MEMBERS = ("member_expression", "nested_type_identifier", "nested_identifier")
_SUFFIX = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_LOADS = re.compile(r"""(?:\b(?:from|import)\s*|\b(?:import|require|resolve|\w*[mM]ock|\w+Actual)\(\s*)["'`]$""")

Origin = tuple[str, str]  # a path, and a name at its top. A whole module has no name


def _scope_bound_in(node: Node) -> Node | None:
    """The scope in which an identifier declares a variable, if it does."""
    if node.type not in _VARIABLES:
        return None
    while (outer := parent_of(node)).type in _PATTERNS or (outer.type.endswith("_pattern") and _is_target(node)):
        node = outer
    if outer.type in ("function_expression", "generator_function", "class") and is_field(node, "name"):
        return None if _is_exported_value(outer) else outer
    if is_field(node, "parameter") or (outer.type == "for_in_statement" and is_field(node, "left")):
        return outer if outer.type != "for_in_statement" or field(outer, "kind") else None
    is_imported = outer.type in ("import_clause", "namespace_import", "import_require_clause") or (
        outer.type == "import_specifier" and outer.children[-1] == node
    )
    is_declared = outer.type.endswith(("_declaration", "_declarator", "function_signature", "internal_module"))
    is_parameter = outer.type.endswith("_parameter") and is_field(node, "pattern", "name")
    if not (is_imported or is_parameter or (is_declared and is_field(node, "name"))):
        return None
    kinds = _FUNCTIONS if parent_of(outer).type == "variable_declaration" else _BLOCKS
    around = list(ancestors(outer))
    return next((scope for scope in around if scope.type in kinds), around[-1])


def _is_target(node: Node) -> bool:
    return is_field(node, "left") or (parent_of(node).type == "pair_pattern" and is_field(node, "value"))


def _is_exported_value(node: Node) -> bool:
    return field(parent_of(node), "left").removeprefix("module.").startswith("exports")


def _is_in_exports(node: Node) -> bool:
    """It is a key of `module.exports = { ... }`."""
    entry = parent_of(node) if is_field(node, "key", "name") else node
    return parent_of(entry).type == "object" and field(parent_of(parent_of(entry)), "left") == "module.exports"


class _Origins:
    def __init__(self, codebase: Codebase, opaque: Collection[str] = ()) -> None:
        """What an `opaque` file imports is its own."""
        self._codebase = codebase
        self._opaque = opaque
        self._open: set[Origin] = set()
        self.source = cache(codebase.source)
        self.declarations = cache(self._declarations)

    def of(self, source: Source, node: Node) -> Origin | None:
        outer, name = parent_of(node), text_of(node)
        if outer.type in _MEMBERS and outer.children[-1] == node:
            if text_of(outer.children[0]) in ("exports", "module.exports"):
                return self.export(source.path, name)
            return self.member(source, outer.children[0], name)
        if outer.type == "export_specifier":
            first = outer.child_by_field_name("name") or node
            is_same = first == node or not self._opaque
            return self._specified(source, outer) if is_same else None
        if outer.type == "import_specifier" and field(outer, "alias") and is_field(node, "name"):
            return self._specified(source, outer)
        if outer.type == "pair_pattern" and is_field(node, "key"):
            return self._picked(source, parent_of(outer), name)
        if node.type in _VARIABLES:
            return self.variable(source, node, name)
        return self.export(source.path, name) if _is_in_exports(node) else None

    def variable(self, source: Source, node: Node, name: str) -> Origin | None:
        found = self.declarations(source, name)
        if not (scope := next((scope for scope in [node, *ancestors(node)] if scope in found), None)):
            return None
        origin = self._imported(source, found[scope])
        is_own = not origin or (source.path in self._opaque and origin[1] == name)
        return origin if not is_own else (source.path, name) if scope == source.root else None

    def member(self, source: Source, receiver: Node, name: str) -> Origin | None:
        while receiver.type in ("await_expression", "parenthesized_expression", "as_expression"):
            receiver = parts(receiver)[0]
        owner = self._loaded(source, receiver) or (self.of(source, receiver) if receiver.type == "identifier" else None)
        return self.export(owner[0], name) if owner and not owner[1] else None

    def export(self, path: str, name: str) -> Origin | None:
        if (path, name) in self._open or not is_javascript(path):
            return None
        self._open.add((path, name))
        try:
            source = self.source(path)
            offered = (self._offered(source, node) for node in source.identifiers(name))
            stars = re.findall(
                r"""(?:export\s*\*\s*from|(?:\.\.\.|exports\s*=\s*)require\()\s*["'](.+?)["']""", source.text
            )
            onward = (self.export(self.module(path, module), name) for module in stars)
            return next(filter(None, offered), None) or next(filter(None, onward), None)
        finally:
            self._open.remove((path, name))

    def module(self, importer: str, specifier: str) -> str:
        edges = self._codebase.modules(importer).find(specifier, importer)
        return edges[0].path if edges else ""

    def _offered(self, source: Source, node: Node) -> Origin | None:
        outer, name = parent_of(node), text_of(node)
        if outer.type == "export_specifier":
            return self._specified(source, outer) if outer.children[-1] == node else None
        if outer.type == "namespace_export":
            return self.module(source.path, field(parent_of(outer), "source")[1:-1]), ""
        is_assigned = outer.type == "member_expression" and _is_exported_value(outer) and is_field(outer, "left")
        if is_assigned or _is_in_exports(node):
            value = parent_of(outer).child_by_field_name("right") if is_assigned else outer.child_by_field_name("value")
            is_handed_on = node.type in _VARIABLES or text_of(value) == name
            return self.variable(source, node, name) if is_handed_on else (source.path, name)
        is_exported = any(around.type == "export_statement" for around in ancestors(node))
        return self.variable(source, node, name) if is_exported and _scope_bound_in(node) == source.root else None

    def _specified(self, source: Source, specifier: Node) -> Origin | None:
        statement = next(node for node in ancestors(specifier) if node.type.endswith("_statement"))
        if module := field(statement, "source")[1:-1]:
            return self.export(self.module(source.path, module), field(specifier, "name"))
        return self.variable(source, specifier, field(specifier, "name"))

    def _imported(self, source: Source, node: Node) -> Origin | None:
        outer = parent_of(node)
        if outer.type == "import_specifier":
            return self._specified(source, outer)
        if outer.type in ("namespace_import", "import_clause", "import_require_clause"):
            holder = next(around for around in [outer, *ancestors(outer)] if field(around, "source"))
            path = self.module(source.path, field(holder, "source")[1:-1])
            is_whole = outer.type != "import_clause" or "module.exports" in self._codebase.text(path)
            return (path, "") if path and is_whole else None
        if node.type == "shorthand_property_identifier_pattern":
            return self._picked(source, outer if outer.type == "object_pattern" else parent_of(outer), text_of(node))
        value = outer.child_by_field_name("value") if outer.type == "variable_declarator" else None
        return value and self._loaded(source, parts(value)[0] if value.type == "await_expression" else value)

    def _picked(self, source: Source, pattern: Node, name: str) -> Origin | None:
        value = parent_of(pattern).child_by_field_name("value")
        return self.member(source, value, name) if value and parent_of(pattern).type == "variable_declarator" else None

    def _loaded(self, source: Source, call: Node) -> Origin | None:
        if call.type != "call_expression" or field(call, "function") not in ("require", "import"):
            return None
        path = self.module(source.path, field(call, "arguments").strip("() \n")[1:-1])
        return (path, "") if path else None

    def _declarations(self, source: Source, name: str) -> dict[Node, Node]:
        return {scope: node for node in reversed(source.identifiers(name)) if (scope := _scope_bound_in(node))}


def uses_of(codebase: Codebase, path: str, name: str, new: str = "") -> list[Use]:
    """With `new`, as a rename needs them: a file that cannot take the new name imports it under the old one."""
    origins, subject = _Origins(codebase), Subject(codebase, path, name)
    users = [user for user in codebase.holding(name) if is_javascript(user)]
    uses = [use for user in users for use in _uses_in(origins, origins.source(user), subject)]
    stuck = {use.source.path for use in uses if new and use.certain and _must_stay(codebase, origins, use, name, new)}
    if path in stuck:
        raise OperationError(f"{path} already uses the name {new} for something else.", "Choose another name.")
    if stuck:
        imports = [use for use in uses if use.source.path in stuck and _is_an_import(use.node)]
        origins = _Origins(codebase, stuck)
        uses = [use for user in users for use in _uses_in(origins, origins.source(user), subject)]
        uses += [replace(use, form=f"{{}}{':' if 'pattern' in use.node.type else ' as'} {name}") for use in imports]
    return [*uses, *subject.uses_outside(is_javascript)]


def _is_an_import(node: Node) -> bool:
    """It takes a name from a module and declares it at once."""
    is_plain = parent_of(node).type == "import_specifier" and not field(parent_of(node), "alias")
    return is_plain or node.type == "shorthand_property_identifier_pattern"


def _must_stay(codebase: Codebase, origins: _Origins, use: Use, old: str, new: str) -> bool:
    if use.node.type not in _VARIABLES:
        return False
    scopes = origins.declarations(use.source, new)
    is_kept = codebase.is_kept(use.source.path, old)
    return is_kept or any(scope in scopes for scope in ancestors(use.node))


def _uses_in(origins: _Origins, source: Source, subject: Subject) -> list[Use]:
    uses: list[Use] = []
    written: list[tuple[int, int, Setting]] = []
    loading = rf"""(?:import|[mM]ock|Actual)\(\s*["'][^"']*\b{re.escape(stem_of(subject.path))}\b"""
    is_loaded = re.search(loading, source.text) is not None
    for start, end in source.find(subject.name):
        node, wanted = source.node_at(start, end), (subject.path, subject.name)
        arguments = parts(parent_of(parent_of(node)))
        if is_identifier(node) and node.byte_range == (start, end):
            if (origin := origins.of(source, node)) == wanted:
                is_key = node.type == "shorthand_property_identifier" and not _is_in_exports(node)
                uses.append(Use(source, start, end, _role_of(node), form=f"{subject.name}: {{}}" if is_key else "{}"))
            elif not origin and is_loaded and "property" in node.type:
                uses.append(Use(source, start, end, certain=False))
        elif text_of(node) == subject.name and len(arguments) > 1 and arguments[1] == parent_of(node):
            if origins.member(source, arguments[0], subject.name) == wanted:  # as in `spyOn(module, "name")`
                uses.append(Use(source, start, end, "string"))
        elif not is_identifier(node):  # which `$total` is
            written.append((start, end, "prose" if is_comment(node) else "string"))
    return uses + subject.uses_in(source, written, is_user=any(use.certain for use in uses))


def _role_of(node: Node) -> Role:
    if parent_of(node).type == "export_specifier" or _is_in_exports(node):
        return "export"
    if parent_of(node).type == "import_specifier" or _is_an_import(node):
        return "import"
    return "definition" if _scope_bound_in(node) else "code"


def without_listed(source: Source, uses: list[Use]) -> Iterator[Splice]:
    """Takes names out of their lists of imports or exports."""
    for use in uses:
        item = use.node if use.node.type.startswith("shorthand") else parent_of(use.node)
        listing = parent_of(item)
        statement = next(node for node in ancestors(listing) if node.type.endswith(("_statement", "_declaration")))
        if (
            len(parts(listing)) > 1
            or listing.type == "object"
            or len(parts(parent_of(listing)))
            > 1 + bool(field(parent_of(listing), "source") or field(parent_of(listing), "value"))
        ):
            yield from source.without_items(parts(listing), [item])
        else:
            yield source.cut(source.line_start(statement.start_byte), source.line_end(statement.end_byte - 1))


def respecified(codebase: Codebase, source: Source, moves: Mapping[str, str]) -> Iterator[Splice]:
    """Its imports after files have moved. Single-file components write theirs in the same way."""
    importer = source.path if is_javascript(source.path) else f"{source.path}.js"
    folder, modules = dirname(moves.get(source.path, source.path)) or ".", codebase.modules(importer)
    for start, end in source.search(r"""(?<=["'`])[\w@~#.][\w@~./-]*(?=["'`?])"""):
        written = source.between(start, end)
        edges = modules.find(written, importer) if _LOADS.search(source.before(start)) else []
        if not edges or not (edges[0].path in moves or (source.path in moves and written.startswith("."))):
            continue
        old, new = (_as_written(path, edges[0].path, written) for path in (edges[0].path, moves.get(edges[0].path)))
        shared = next((n for n in range(len(written)) if f"/{old}".endswith(f"/{written[n:]}")), len(written))
        root = old.removesuffix(written[shared:])
        if not written.startswith(".") and shared < len(written) and new.startswith(root):
            yield Splice(start, end, written[:shared] + new.removeprefix(root))
        elif written.startswith(".") or shared < len(written):
            relative = relpath(new or ".", folder)
            yield Splice(start, end, relative if re.match(r"\.\.?(/|$)", relative) else f"./{relative}")


def _as_written(path: str | None, old: str, written: str) -> str:
    """A path with or without its suffix and its `index`, as `written` has those of `old`."""
    path = path or old
    if written.endswith(basename(old)):
        return path
    stem = _SUFFIX.sub("", path).removesuffix(".json")
    if suffix := _SUFFIX.search(written):
        return stem + suffix[0]
    return dirname(stem) if basename(stem) == "index" and not written.endswith("index") else stem
