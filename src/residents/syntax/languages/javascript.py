"""JavaScript and TypeScript. The TSX grammar outlines JavaScript too, so that one set of queries serves both."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, field, text_of
from residents.syntax.languages.javascript_modules import THIS_FILE, JavaScriptModules
from residents.syntax.languages.language import Language, SyntaxCheck
from residents.syntax.languages.outline_query import EVERYTHING, OutlineQuery, implied
from residents.syntax.languages.references import references_in
from residents.syntax.symbols import Import, ImportedName, Outline, SyntaxProblem

_JAVASCRIPT = Grammar("javascript")
_TYPESCRIPT = Grammar("typescript", "language_typescript")
_TSX = Grammar("typescript", "language_tsx")
_NO_NAME = ImportedName("", "")


def _outline(grammar: Grammar, _path: str, text: str) -> Outline:
    query = OutlineQuery(grammar, text)
    stated = [(node, _import(node, place)) for node, place in query.statements("import")]
    loaded = [_loaded(node, place) for node, place in query.statements("load")]
    imports = [*(statement for _, statement in stated), *loaded]
    exported = list(_exported(query))
    renamed = [export for export in exported if export.name != export.alias]
    handed_on = [name for node, statement in stated if node.type == "export_statement" for name in statement.names]
    taken = {(name.alias, statement.start) for statement in loaded for name in statement.names}
    listed = {export.name for export in exported}
    definitions = tuple(
        replace(definition, contract=f"export {definition.contract}")
        if definition.name in listed and "export" not in definition.contract
        else definition
        for definition in query.definitions
        if (definition.name, definition.start) not in taken
    )
    imports += [implied(THIS_FILE, *renamed, top_level=True)] if renamed else []
    reexports = {export.alias for export in handed_on} | {export.alias for export in exported if export.name}
    return Outline(definitions, tuple(imports), frozenset(reexports - {"*"}))


def _import(node: Node, place: Import) -> Import:
    """An `import`, or an `export ... from`."""
    source = node.child_by_field_name("source")
    names: list[ImportedName] = []
    waiting = node.children[::-1]
    while waiting:
        part = waiting.pop()
        if part.type in ("import_specifier", "export_specifier"):
            names.append(ImportedName(field(part, "name"), field(part, "alias") or field(part, "name")))
        elif part.type in ("namespace_import", "namespace_export"):
            names.append(ImportedName("", text_of(part.named_child(0))))
        elif part.type == "import_require_clause":
            source = part.child_by_field_name("source")
            names += _whole(text_of(part.named_child(0)))
        elif part.type in ("identifier", "*"):
            names.append(EVERYTHING if part.type == "*" else ImportedName("default", text_of(part)))
        elif part.type in ("import_clause", "named_imports", "export_clause"):
            waiting += part.children[::-1]
    return replace(place, module=text_of(source)[1:-1], names=tuple(names) or (_NO_NAME,))


def _loaded(call: Node, place: Import) -> Import:
    """A `require(...)`, an `import(...)` or a mock, with the names that its value is given."""
    arguments = call.child_by_field_name("arguments")
    module = text_of(arguments and arguments.named_child(0))[1:-1]
    member, user = "", call.parent
    while user and user.type in ("await_expression", "parenthesized_expression", "member_expression") and not member:
        member, user = field(user, "property"), user.parent
    target = user and user.type == "variable_declarator" and user.child_by_field_name("name")
    if user and (user.type == "spread_element" or field(user, "left") == "module.exports"):
        return implied(module, EVERYTHING, ImportedName("default", "default"), top_level=True)
    if not target:
        return implied(module, ImportedName(member, ""))
    if target.type == "object_pattern":
        names = [ImportedName(f"{member}.{key}".lstrip("."), value) for key, value in _pairs(target)]
    else:
        names = [ImportedName(member, text_of(target))] if member else _whole(text_of(target))
    return replace(place, module=module, names=tuple(names) or (_NO_NAME,))


def _whole(alias: str) -> list[ImportedName]:
    """A required module is both what it holds and what it assigns to `module.exports`."""
    return [ImportedName("", alias), ImportedName("default", alias)]


def _exported(query: OutlineQuery) -> Iterator[ImportedName]:
    """The file's own names that a list or an assignment exports, each with the name that others import."""
    for match in query.matches:
        if "exported" in match:
            name = text_of(match["exported"])
            yield ImportedName(name, text_of(match.get("as")) or name)
        elif "default" in match:
            yield ImportedName(text_of(match["default"]), "default")
        elif "exports" in match:
            yield ImportedName("", "default")
            yield from (ImportedName(value, key) for key, value in _pairs(match["exports"]))


def _pairs(braces: Node) -> Iterator[tuple[str, str]]:
    """The keys of `{a, b: c}` with the names that they stand for."""
    for part in braces.named_children:
        key = field(part, "key") or field(part, "left") or text_of(part)
        value = field(part, "value") or key
        if key.replace("$", "_").isidentifier() and value.replace("$", "_").replace(".", "").isidentifier():
            yield key, value


def _untyped_problems(text: str) -> list[SyntaxProblem]:
    """Types are an error in JavaScript, unless the file is for Flow."""
    return (_TSX if "@flow" in text else _JAVASCRIPT).problems(text)


def _language(name: str, suffixes: str, grammar: Grammar, *stricter: SyntaxCheck) -> Language:
    checks = [*stricter, grammar.problems]
    outline, references = partial(_outline, grammar), partial(references_in, grammar)
    return Language(
        name,
        tuple(suffixes.split()),
        outline,
        references,
        lambda _: checks,
        JavaScriptModules,
        lambda _: grammar,
        "class _ {",
    )


JAVASCRIPT = _language("javascript", ".js .jsx .mjs .cjs", _TSX, _untyped_problems)
TYPESCRIPT = _language("typescript", ".ts .mts .cts", _TYPESCRIPT)
TSX = _language("typescript", ".tsx", _TSX)
