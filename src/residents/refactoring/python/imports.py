"""Adding and removing imports as the file itself would have them."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from posixpath import dirname

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.prose import stem_of
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.names import NameResolver, is_package, is_python, module_parts
from residents.refactoring.python.scopes import Imported, PythonSource
from residents.refactoring.python.syntax import is_docstring
from residents.refactoring.source import Splice, contains, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

_WIDTH = 88
_LINTER_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", ".isort.cfg", ".pre-commit-config.yaml")
_SORTS_IMPORTS = re.compile(r"""isort|^\[settings\]|["'](?:I|I001|ALL)["']""", re.MULTILINE)
_LINE_LENGTH = re.compile(r"line.length *= *(\d+)")
_SINGLE_LINES = re.compile(r"force.single.line *= *true|reorder.python.imports", re.IGNORECASE)

_Order = tuple[bool, int, str, str]
_Statements = Collection[dict[Node, Imported]]


def relative_module(path: str, importer: str) -> str:
    target, home = module_parts(path), importer.split("/")[:-1]
    shared = next((n for n, pair in enumerate(zip(target, home, strict=False)) if len(set(pair)) > 1), None)
    shared = min(len(target), len(home)) if shared is None else shared
    return "." * (len(home) - shared + 1) + ".".join(target[shared:])


def with_imports(
    names: NameResolver, path: str, text: str, imports: Iterable[Imported], like: PythonSource | None = None
) -> str:
    """The text with these imports added. Where it shows no style of its own, that of `like` is followed."""
    shown = opening_imports(like) if like else []
    for imported in dict.fromkeys(imports):
        source = PythonSource(path, text if text.endswith("\n") or not text else f"{text}\n")
        uses = (node for node in source.variables(imported.variable, source.root) if not scopes.import_around(node))
        first_use = next((node.start_byte for node in uses), len(source.data))
        earlier = [node for node in opening_imports(source) if node.start_byte < first_use]
        text = source.spliced(adding(names, source, imported, earlier, shown))
    return text


def with_type_imports(names: NameResolver, path: str, text: str, imports: Iterable[Imported]) -> str:
    """The text with these imports added under `if TYPE_CHECKING`."""
    for imported in dict.fromkeys(imports):
        source = PythonSource(path, text)
        if guarded := [
            node for node in source.imports() if syntax.is_for_types(node) and not syntax.is_in_a_body(node)
        ]:
            text = source.spliced(adding(names, source, imported, guarded))
            continue
        items = (item for statement in opening_imports(source) for item in scopes.items_of(statement).values())
        typing = next((f"{item.variable}." for item in items if (item.module, item.name) == ("typing", "")), "")
        if not typing and not source.bindings(source.root, "TYPE_CHECKING"):
            source = PythonSource(path, with_imports(names, path, text, [Imported("typing", "TYPE_CHECKING")]))
        at = source.line_end(opening_imports(source)[-1].end_byte)
        text = source.spliced([Splice(at, at, f"\nif {typing}TYPE_CHECKING:\n    {imported}\n")])
    return text


def opening_imports(source: PythonSource) -> list[Node]:
    """The imports before the first definition."""
    statements = parts(source.root)
    first = next((place for place, node in enumerate(statements) if node.type.endswith("definition")), None)
    return [node for node in statements[:first] if node.type in scopes.IMPORTS]


def leading_imports(source: PythonSource) -> list[Node]:
    """The imports before any code that they may depend on, such as a change to the search path."""
    statements = parts(source.root)
    code = (place for place, node in enumerate(statements) if not _is_harmless(node))
    return [node for node in statements[: next(code, None)] if node.type in scopes.IMPORTS]


def _is_harmless(statement: Node) -> bool:
    return statement.type in scopes.IMPORTS or is_docstring(statement) or text_of(statement).startswith("__")


def adding(
    names: NameResolver, source: PythonSource, imported: Imported, among: list[Node], shown: Iterable[Node] = ()
) -> list[Splice]:
    statements = {node: items for node in among if (items := scopes.items_of(node))}
    is_late = any(map(syntax.is_in_a_body, among))
    if any(
        imported in scopes.items_of(node).values() for node in [*among, *([] if is_late else opening_imports(source))]
    ):
        return []
    line = f"{source.indent(among[0].start_byte) if among else ''}{imported}\n"
    is_single = _wants_single_lines(names.codebase, statements.values(), [scopes.items_of(node) for node in shown])
    for statement, items in () if is_single else statements.items():
        first = next(iter(items.values()))
        if imported.name and first.module == imported.module and "*" not in (imported.name, first.name) and first.name:
            return _joining(source, statement, items, imported)
    if not statements:
        return [_first_import(source, imported)]
    firsts = {node: next(iter(items.values())) for node, items in statements.items()}
    groups = {node: _group(names, source.path, first) for node, first in firsts.items()}
    group = _group(names, source.path, imported)
    if peers := [node for node in statements if groups[node] == group]:
        before = [node for node in peers if _order(firsts[node]) <= _order(imported)]
        at = source.line_end(before[-1].end_byte) if before else source.line_start(peers[0].start_byte)
        return [Splice(at, at, line)]
    if earlier := [node for node in statements if groups[node] < group]:
        at = source.line_end(earlier[-1].end_byte)
        return [Splice(at, at, f"\n{line}")]
    at = source.line_start(next(iter(statements)).start_byte)
    return [Splice(at, at, f"{line}\n")]


def _wants_single_lines(codebase: Codebase, own: _Statements, other: _Statements) -> bool:
    """Each name has a statement of its own, as this file or the other shows, or the linter demands."""
    is_demanded = any(_SINGLE_LINES.search(codebase.text(path)) for path in _LINTER_SETTINGS)
    return (_repeats_a_module(own) or _repeats_a_module(other) or is_demanded) and all(len(items) == 1 for items in own)


def _repeats_a_module(statements: _Statements) -> bool:
    modules = [item.module for items in statements for item in items.values() if item.name and not item.alias]
    return len(modules) > len(set(modules)) and all(len(items) == 1 for items in statements)


def _group(names: NameResolver, path: str, imported: Imported) -> int:
    top = imported.module.partition(".")[0]
    if not top or top == "__future__":
        return 0 if top else 4
    return 1 if top in sys.stdlib_module_names else 3 if names.module(top, path) or _is_new(names, top) else 2


def _is_new(names: NameResolver, module: str) -> bool:
    paths = [*names.codebase.draft.changes, *names.codebase.arriving]
    return any(module in module_parts(path) for path in paths if is_python(path))


def _order(imported: Imported) -> _Order:
    name = imported.module.lstrip(".")
    return bool(imported.name), len(name) - len(imported.module), name.lower(), imported.name.lower()


def _name_order(name: str) -> _Order:
    return not name.isupper(), not name[0].isupper(), name.lower(), name


def _order_of_names(source: PythonSource) -> Callable[[str], _Order]:
    """Constants and classes first, unless more of the file's lists are in plain alphabetical order."""
    lists = [[item.name for item in scopes.items_of(node).values() if item.name] for node in opening_imports(source)]
    orders: list[Callable[[str], _Order]] = [_name_order, lambda name: (False, 0, name.lower(), name)]
    return max(orders, key=lambda order: sum(names == sorted(names, key=order) for names in lists))


def _joining(source: PythonSource, statement: Node, items: dict[Node, Imported], imported: Imported) -> list[Splice]:
    order = _order_of_names(source)
    later = next((node for node, item in items.items() if order(item.name) > order(imported.name)), None)
    written = text_of(statement)
    if "\n" not in written and len(written) + len(imported.item) + 2 > max(_WIDTH, *map(len, source.text.split("\n"))):
        return [_bracketed(source, statement, sorted([*items.values(), imported], key=lambda item: order(item.name)))]
    beside = later or list(items)[-1]
    is_alone = "(" in written and not source.before(beside.start_byte).strip() and written.count("\n") > len(items)
    gap = f"\n{source.indent(beside.start_byte)}" if is_alone else " "
    if later:
        return [Splice(later.start_byte, later.start_byte, f"{imported.item},{gap}")]
    return [Splice(beside.end_byte, beside.end_byte, f",{gap}{imported.item}")]


def _bracketed(source: PythonSource, statement: Node, items: list[Imported]) -> Splice:
    indent = source.indent(statement.start_byte)
    lines = "".join(f"{indent}    {item.item},\n" for item in items)
    return Splice.of(statement, f"from {items[0].module} import (\n{lines}{indent})")


def wrap_imports(before: Codebase) -> None:
    """Wraps the imports that now exceed the linter's limit, or with no limit, the file's longest line."""
    after = before.edited()
    limit = _LINE_LENGTH.search("\n".join(map(before.text, _LINTER_SETTINGS)))
    for path in filter(is_python, after.draft.since(before.start).paths):
        was, source = before.text(path).split("\n"), PythonSource(path, after.text(path))
        width = int(limit[1]) if limit else max(_WIDTH, *map(len, was))
        long = {line for line in source.text.split("\n") if len(line) > width and "import " in line} - set(was)
        lines = {node: source.indent(node.start_byte) + text_of(node) for node in (source.imports() if long else ())}
        lists = {node: list(scopes.items_of(node).values()) for node, line in lines.items() if line in long}
        if named := {node: items for node, items in lists.items() if items[0].name.isidentifier()}:
            before.write(path, source.spliced(_bracketed(source, node, items) for node, items in named.items()))


def _first_import(source: PythonSource, imported: Imported) -> Splice:
    """After the docstring and the opening comments, and before the comments of the first statement."""
    statements = parts(source.root)
    code = statements[1:] if statements and is_docstring(statements[0]) else statements
    at = source.block(*code[0].byte_range)[0] if code else len(source.data)
    start = len(source.data[:at].rstrip(b"\n"))
    below = "" if not code else "\n\n" if code[0].type.endswith("definition") else "\n"
    return Splice(start, at, ("\n\n" if start else "") + f"{imported}\n{below}")


def without_statement(source: PythonSource, statement: Node) -> Splice:
    block = parent_of(statement)
    if block.type == "block" and len(parts(block)) == 1:
        outer = parent_of(block)
        is_only_for_types = field(outer, "condition").endswith("TYPE_CHECKING") and len(parts(outer)) == 2
        return without_statement(source, outer) if is_only_for_types else Splice.of(statement, "pass")
    if source.before(statement.start_byte).strip() or source.after(statement.end_byte).lstrip().startswith(";"):
        return Splice.of(statement, "pass")
    return source.cut(source.line_start(statement.start_byte), source.line_end(statement.end_byte - 1))


def without_imports(source: PythonSource, gone: Iterable[Node]) -> str:
    """One statement at a time, since the gaps round each depend on the others."""
    starts = {item.start_byte for item in gone}
    for place in reversed(range(len(source.imports()))):
        items = list(scopes.items_of(statement := source.imports()[place]))
        if leaving := [item for item in items if item.start_byte in starts]:
            splices = source.without_items(items, leaving) if leaving != items else []
            source = PythonSource(source.path, source.spliced(splices or [without_statement(source, statement)]))
    return source.text


def without_imported(source: PythonSource, gone: Collection[Imported]) -> str:
    return without_imports(source, [node for node, item in source.import_items().items() if item in gone])


def is_used(source: PythonSource, item: Node, imported: Imported) -> bool:
    """In code, in `__all__` or in a quoted annotation. `import a.b` is used where `a.b` is, or no other gives `a`."""
    scope = source.home_of(item, imported.variable)
    for span in source.find(imported.variable):
        node = source.node_at(*span)
        if node.type == "identifier":
            is_use = scopes.is_variable(node) and not scopes.import_around(node) and source.home_of(node) == scope
        else:
            is_use = node.type == "string_content" and (syntax.is_export(node) or syntax.is_annotation(parent_of(node)))
            is_use = is_use or imported.variable in syntax.formatted_globals(parent_of(node))
        if is_use and (imported.name or imported.alias or _needs(source, node, imported, scope)):
            return True
    return False


def _needs(source: PythonSource, node: Node, imported: Imported, scope: Node) -> bool:
    items = (scopes.item_around(binding) for binding in source.bindings(scope, imported.variable))
    modules = [item[1].module for item in items if item]
    covering = [module for module in modules if re.match(rf"{re.escape(module)}\b", source.after(node.start_byte))]
    return imported.module in covering or not covering


def sort_imports(before: Codebase) -> None:
    """In a project whose linter wants them sorted, those that were in order are put in order again."""
    if not any(_SORTS_IMPORTS.search(before.text(path)) for path in _LINTER_SETTINGS):
        return
    after = before.edited()
    for path, change in after.draft.changes.items():
        origin = path if path in before.paths else change.moved_from
        if is_python(path) and origin and after.text(path) not in ("", before.text(origin)):
            # Paragraph by paragraph, since most of a file would be parsed for nothing.
            was, now = before.text(origin).split("\n\n"), after.text(path).split("\n\n")
            pairs = zip(was, now, strict=True) if len(was) == len(now) else [(before.text(origin), after.text(path))]
            text = "\n\n".join(_resorted(old, new) if old != new and "import " in new else new for old, new in pairs)
            if text != after.text(path):
                before.write(path, text)


def _resorted(old_text: str, new_text: str) -> str:
    was, now = PythonSource("_.py", old_text), PythonSource("_.py", new_text)
    for lists_of in (_lists_of_names, _runs_of_statements):
        pairs = zip(lists_of(was), lists_of(now), strict=False)
        if splices := [splice for old, new in pairs if not _sorting(old) for splice in _sorting(new)]:
            now = PythonSource("_.py", now.spliced(splices))
    return now.text


def _lists_of_names(source: PythonSource) -> Iterator[dict[Node, _Order]]:
    for statement in source.imports():
        items = scopes.items_of(statement).items() if "#" not in text_of(statement) else ()
        yield {node: _name_order(item.name) for node, item in items if item.name}


def _runs_of_statements(source: PythonSource) -> Iterator[dict[Node, _Order]]:
    """The groups of imports on neighbouring lines. One with a comment beside it ends a group."""
    run: dict[Node, _Order] = {}
    for statement in source.imports():
        if run and source.between(list(run)[-1].end_byte, statement.start_byte).strip(" ") != "\n":
            yield run
            run = {}
        if not source.after(statement.end_byte).strip() and (items := scopes.items_of(statement)):
            run[statement] = _order(next(iter(items.values())))
    yield run


def _sorting(nodes: dict[Node, _Order]) -> list[Splice]:
    pairs = zip(nodes, sorted(nodes, key=nodes.__getitem__), strict=True)
    return [Splice.of(place, text_of(node)) for place, node in pairs if place != node]


def prune_imports(before: Codebase) -> None:
    """Removes those that an operation left unused, unless another file takes the name from there."""
    after = before.edited()
    for path in after.draft.paths:
        if is_python(path) and path in before.paths and path in after.paths and before.text(path) != after.text(path):
            was = PythonSource(path, before.text(path))
            while unused := list(_newly_unused(after, was, now := PythonSource(path, before.edited().text(path)))):
                before.write(path, without_imports(now, unused))


def _newly_unused(codebase: Codebase, was: PythonSource, now: PythonSource) -> Iterator[Node]:
    old = was.import_items().items()
    for statement in now.imports():
        for item, imported in scopes.items_of(statement).items():
            word = imported.alias or imported.name or imported.module
            if was.text.count(word) == now.text.count(word) or is_used(now, item, imported):
                continue
            is_kept = codebase.is_kept_line(now.path, now.line(item.start_byte))
            was_used = any(is_used(was, node, other) for node, other in old if other == imported)
            if was_used and not is_kept and not _is_guarded(statement) and not is_reexported(codebase, now.path, word):
                yield item


def _is_guarded(statement: Node) -> bool:
    """An import inside `try` may be there only to test whether the module exists."""
    outer = parent_of(parent_of(statement))
    return outer.type == "try_statement" and contains(outer.child_by_field_name("body"), statement)


def is_reexported(codebase: Codebase, path: str, variable: str) -> bool:
    """Whether another file may import the name from this one."""
    stem, name = re.escape(stem_of(path)), re.escape(variable)
    module = rf"(?:\b{stem}|\.)" if is_package(path) else rf"\b{stem}"
    taking = re.compile(rf"\b{stem}(?:\.|,\s*[\"']){name}\b|{module}\s+import\s+(?:\([^)]*|.*)\b{name}\b")
    is_offered = "__all__" not in codebase.text(path) and not variable.startswith("_")
    names = NameResolver(codebase)
    for user in filter(is_python, codebase.holding(variable.partition(".")[0])):
        source = names.source(user)
        if user == path or not (stem_of(path) in source.text or (is_package(path) and user.startswith(dirname(path)))):
            continue
        is_starred = is_offered and path in names.stars(source) and not source.bindings(source.root, variable)
        if is_starred or taking.search(source.text) or _is_taken_by_alias(source, stem, name):
            return True
    return False


def _is_taken_by_alias(source: PythonSource, stem: str, name: str) -> bool:
    aliases = re.findall(rf"{stem} as (\w+)", source.text)
    return any(re.search(rf"\b{alias}(?:\.|,\s*[\"']){name}\b", source.text) for alias in aliases)


def without_exports(source: PythonSource, strings: list[Node]) -> Iterator[Splice]:
    for listing in {parent_of(string) for string in strings}:
        if listing.type == "tuple" and len(rest := [s for s in parts(listing) if s not in strings]) == 1:
            yield Splice.of(listing, f"({text_of(rest[0])},)")
        elif listing.type in ("list", "tuple"):
            yield from source.without_items(parts(listing), strings)


def with_export(source: PythonSource, name: str) -> str:
    for binding in source.bindings(source.root, "__all__")[:1]:
        listing = parent_of(binding).children[-1]
        if listing.type in ("list", "tuple") and parts(listing) and not source.exports(name):
            quote = text_of(parts(listing)[0])[0]
            return source.spliced(source.with_item(listing, f"{quote}{name}{quote}"))
    return source.text
