"""Moving Python definitions to another module with what they need, and merging two modules."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactor.codebase import Codebase
from residents.refactor.errors import OperationError
from residents.refactor.python import scopes
from residents.refactor.python.imports import is_used, with_imports, without_imports, without_statement
from residents.refactor.python.names import NameResolver, is_package, is_python
from residents.refactor.python.redirect import Redirect
from residents.refactor.python.scopes import FOREIGN, Binding, Imported, PythonSource, is_docstring
from residents.refactor.python.uses import UseSearch
from residents.refactor.source import Splice, ancestors, contains, descendants, parent_of, parts
from residents.syntax.languages.grammar import field, in_order, text_of


def move_definitions(codebase: Codebase, path: str, moved: Sequence[str], destination: str) -> None:
    _Move(NameResolver(codebase), path, destination).definitions(moved)


def merge_modules(codebase: Codebase, path: str, destination: str) -> None:
    _Move(NameResolver(codebase), path, destination).everything()


class _Move:
    def __init__(self, names: NameResolver, path: str, destination: str) -> None:
        self._names = names
        self._codebase = names.codebase
        self._source = names.source(path)
        self._target = names.source(destination)
        self._redirect = Redirect(names, homes={(path, ""): destination})  # so far, only to spell modules
        self._moved: set[Node] = set()  # statements
        self._copied: set[Node] = set()
        self._imports: list[Imported] = []

    def definitions(self, asked: Sequence[str]) -> None:
        source, destination = self._source, self._target.path
        self._moved = {statement for name in asked for statement in self._statements(name)}
        self._gather()
        if any(source.before(node.start_byte) or source.after(node.end_byte).startswith(";") for node in self._moved):
            raise OperationError(f"What is to move shares a line of {source.path} with other code.", "Split that line.")
        names = self._bound_by(self._moved)
        self._refuse_clashes(names)
        self._refuse_shared_state(names)
        needed = [name for name in names if self._stays_in_use(name)]
        used = {text_of(node) for statement in self._moved for node in self._globals(statement)}
        patched = {(source.path, name): destination for name in {*used, *names} if not self._stays_in_use(name)}
        self._redirect = Redirect(self._names, {}, {(source.path, name): destination for name in names}, patched)
        self._write_target(names, [name for name in asked if not name.startswith("_")])
        gone = [string for name in names if name not in needed for string in source.exports(name)]
        text = self._redirect.applied(source.path, (*self._cuts(), *without_exports(source, gone)))
        module = self._module(destination, source)
        back = [Imported(module, name) for name in needed]
        self._codebase.write(source.path, with_imports(self._names, source.path, text, back))
        self._write_users()

    def everything(self) -> None:
        source = self._source
        self._redirect = Redirect(self._names, {source.path: self._target.path})
        known = {text_of(statement) for statement in parts(self._target.root)}
        for place, statement in enumerate(parts(source.root)):
            is_about_the_file = (not place and is_docstring(statement)) or scopes.is_export(statement)
            if statement.type in scopes.IMPORTS:
                for item in scopes.items_of(statement).values():
                    self._need_import(item)
            elif not is_about_the_file and text_of(statement) not in known:
                self._moved.add(statement)
        names = self._bound_by(self._moved)
        self._refuse_clashes(names)
        self._write_target(names, [])
        self._write_users()
        self._codebase.remove(source.path)

    def _statements(self, name: str) -> set[Node]:
        return {top_statement(node) for node in self._source.bindings(self._source.root, name)}

    def _bound_by(self, statements: Iterable[Node]) -> list[str]:
        nodes = (node for statement in in_order(statements) for node in self._globals(statement))
        bound = (node for node in nodes if node.type == "identifier" and scopes.binds(node))
        return list(dict.fromkeys(text_of(node) for node in bound if not scopes.import_around(node)))

    def _globals(self, statement: Node) -> Iterator[Node]:
        """The module's variables in it."""
        for node in descendants(statement):
            is_name = node.type == "identifier" and scopes.is_variable(node)
            if is_name and self._source.home_of(node) == self._source.root:
                yield node

    def _needs(self, statement: Node) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self._globals(statement):
            found.setdefault(text_of(node), []).append(node)
        for node in descendants(statement):
            if node.type == "string" and scopes.is_annotation(node):
                found |= {word: [] for word in re.findall(r"(?<![\w.])\w+", text_of(node)) if word not in found}
        return found

    def _gather(self) -> None:
        """Adds what the moved code needs. A definition comes too if it serves only that code, or to avoid a cycle."""
        while True:
            before = len(self._moved) + len(self._copied)
            self._imports = [item for item in self._all_imports() if item.module == "__future__"]
            for statement in in_order(self._moved | self._copied):
                for name, nodes in self._needs(statement).items():
                    self._need(name, nodes)
            if before == len(self._moved) + len(self._copied):
                return

    def _all_imports(self) -> list[Imported]:
        return [item for statement in self._source.imports() for item in scopes.items_of(statement).values()]

    def _need(self, name: str, nodes: list[Node]) -> None:
        source = self._source
        statements = self._statements(name) - self._moved - self._copied
        if not source.bindings(source.root, name):
            self._need_starred(name)
        elif all(statement.type in scopes.IMPORTS for statement in statements):
            items = [item[1] for node in source.bindings(source.root, name) if (item := scopes.item_around(node))]
            plain = [item for item in items if any(source.after(n.start_byte).startswith(item.module) for n in nodes)]
            is_dotted = all(not item.name and not item.alias for item in items)
            for item in (plain if is_dotted and plain else items) if statements else ():
                self._need_import(item)
        elif any(_is_set_up_in_each_module(statement) for statement in statements):
            known = {text_of(statement) for statement in parts(self._target.root)}
            self._copied |= {statement for statement in statements if text_of(statement) not in known}
        elif self._comes_along(name, statements):
            self._moved |= statements
        else:
            self._need_name(name, Imported(self._module(source.path, self._target), name))

    def _need_starred(self, name: str) -> None:
        for item in self._all_imports():
            path = self._names.module(item.module, self._source.path) if item.name == "*" else None
            if path and self._names.member(Binding(path), name):
                self._need_import(item._replace(name=name))
            elif path == "" and not self._names.variable(self._source, self._source.root, name):
                self._need_import(item)

    def _comes_along(self, name: str, statements: set[Node]) -> bool:
        if self._codebase.is_kept(self._source.path, name):
            return False
        if any(map(self._stays_in_use, self._bound_by(self._moved))):
            return True
        is_detail = name.startswith("_") or not any(node.type.endswith("definition") for node in statements)
        if not is_detail or self._stays_in_use(name, statements) or self._source.exports(name):
            return False
        uses = UseSearch(self._names, self._source.path, name).uses()
        return all(use.source.path == self._source.path or use.role in ("prose", "string") for use in uses)

    def _stays_in_use(self, name: str, also_moved: Iterable[Node] = ()) -> bool:
        source, moved = self._source, {*self._moved, *also_moved}
        nodes = (node for node in source.variables(name, source.root) if not scopes.import_around(node))
        strings = (parent_of(source.node_at(*span)) for span in source.find(name))
        quoted = (node for node in strings if node.type == "string" and scopes.is_annotation(node))
        is_public = is_package(source.path) and source.exports(name)
        is_kept = self._codebase.is_kept(source.path, name)
        return bool(is_public or is_kept) or any(top_statement(node) not in moved for node in [*nodes, *quoted])

    def _need_import(self, item: Imported) -> None:
        source, target = self._source, self._target
        module = self._names.module(item.module, source.path)
        held = self._names.imported(source.path, item._replace(alias="_"))
        if held == Binding(target.path) or (item.name and module == target.path and not is_package(module)):
            return
        if held and held.path == target.path and held.name == item.variable:
            return
        if item.module.startswith(".") and module:
            item = item._replace(module=self._redirect.spelling(module, target.path, module, item.module))
        self._need_name(item.variable, item)

    def _need_name(self, name: str, item: Imported) -> None:
        source, target = self._source, self._target
        bindings = target.bindings(target.root, name)
        theirs, ours = (self._names.member(Binding(file.path), name) for file in (target, source))
        items = [found[1] for node in bindings if (found := scopes.item_around(node))]
        is_dotted = not item.name and not item.alias and all(not known.name and not known.alias for known in items)
        if bindings and not (item in items or (items and is_dotted) or (theirs == ours and ours != FOREIGN)):
            cause = f"The moved code needs the {name} of {source.path}, and {target.path} has another {name}."
            raise OperationError(cause, "Rename one of them first.")
        if is_dotted or not any(top_statement(node).type in scopes.IMPORTS for node in bindings):
            self._imports.append(item)

    def _module(self, path: str, importer: PythonSource) -> str:
        """Relative, if that is how the file imports its neighbours."""
        model = importer if importer.text else self._source
        is_relative = re.search(r"^from \.", model.text, re.MULTILINE)
        return self._redirect.spelling(path, importer.path, path, "." if is_relative else "")

    def _refuse_clashes(self, names: list[str]) -> None:
        target = self._target
        for name in names:
            found = self._names.member(Binding(target.path), name)
            if target.bindings(target.root, name) and found != Binding(self._source.path, name):
                raise OperationError(f"{target.path} already has a {name}.", "Rename one of the two first.")

    def _refuse_shared_state(self, moved: list[str]) -> None:
        """An import would give the other module a copy of a variable that `global` assigns."""
        source = self._source
        for start, _ in source.find("global"):
            statement = parent_of(source.node_at(start, start + 1))
            for name in map(text_of, parts(statement) if statement.type == "global_statement" else []):
                sides = {top_statement(node) in self._moved for node in source.variables(name, source.root)}
                if len(sides) > 1:
                    cause = f"{listed(moved)} and other code in {source.path} share {name}, which `global` assigns."
                    raise OperationError(cause, "Move all that uses it together.")

    def _cuts(self) -> list[Splice]:
        """Neighbours are cut as one, so that one gap is left."""
        spans: list[tuple[int, int]] = []
        for statement in in_order(self._moved):
            start, end = self._source.block(*statement.byte_range)
            is_next = spans and not self._source.data[spans[-1][1] : start].strip()
            spans.append((spans.pop()[0] if is_next else start, end))
        return [self._source.cut(*span) for span in spans]

    def _code(self) -> str:
        source, pieces, position = self._source, list[str](), 0
        for statement in in_order(self._moved | self._copied):
            start, end = source.block(*statement.byte_range)
            gap = source.between(position, start)
            is_loose = gap.strip() and not (self._redirect.files and re.fullmatch(r"(?:\s*#.*)*\s*", gap))
            pieces.append("" if not pieces else "\n\n" if is_loose else gap)
            splices = [Splice(0, start), *self._adjustments(statement), Splice(end, len(source.data))]
            pieces.append(source.spliced(splices).rstrip("\n") + "\n")
            position = end
        return "".join(pieces)

    def _adjustments(self, statement: Node) -> Iterator[Splice]:
        """Late imports count from another place now, and the destination's names need no import."""
        source, target = self._source, self._target.path
        for node in descendants(statement):
            if node.type == "attribute" and self._names.of(source, node.children[0]) == Binding(target):
                yield Splice.of(node, text_of(node.children[-1]))
            elif node.type == "identifier" and scopes.is_variable(node) and not scopes.import_around(node):
                found = self._names.of(source, node)
                if found and found.path == target and found.name.isidentifier():
                    yield Splice.of(node, found.name)
            elif written := node.child_by_field_name("module_name"):
                module = self._names.module(text_of(written), source.path)
                if module == target and not is_package(target):
                    yield without_statement(source, node)
                elif module and text_of(written).startswith("."):
                    yield Splice.of(written, self._redirect.spelling(module, target, module, "."))

    def _write_target(self, names: list[str], public: list[str]) -> None:
        path = self._target.path
        text = self._redirect.applied(path) if self._target.text else ""
        target = PythonSource(path, text)
        later = next((node for node in parts(target.root) if _must_follow(target, node, names)), None)
        at = target.block(*later.byte_range)[0] if later else len(target.data)
        above, below = target.between(0, at).rstrip("\n"), target.between(at, len(target.data))
        text = "\n\n\n".join(filter(None, [above, self._code().rstrip("\n"), below.rstrip("\n")])) + "\n"
        text = with_imports(self._names, path, text, self._imports)
        if self._copied:
            text = self._without_surplus(PythonSource(path, text))
        for name in names:
            if name in public or self._source.exports(name):
                text = _with_export(PythonSource(path, text), name)
        self._codebase.write(path, text)

    def _without_surplus(self, source: PythonSource) -> str:
        """A block of imports for type checking is copied whole, and the moved code may need few of them."""
        known = {item for statement in self._target.imports() for item in scopes.items_of(statement).values()}
        blocks = (
            node for node in source.imports() if field(top_statement(node), "condition").endswith("TYPE_CHECKING")
        )
        items = [pair for statement in blocks for pair in scopes.items_of(statement).items() if pair[1] not in known]
        return without_imports(source, [node for node, item in items if not is_used(source, node, item)])

    def _write_users(self) -> None:
        for user in self._redirect.users():
            if user not in (self._source.path, self._target.path):
                self._codebase.write(user, self._redirect.applied(user))
        _ask_about_cycles(self._codebase, [self._source.path, self._target.path])


def top_statement(node: Node) -> Node:
    return [node, *ancestors(node)][-2]


def _is_set_up_in_each_module(statement: Node) -> bool:
    """A logger, or an import under a condition."""
    if statement.type == "expression_statement":
        return re.search(r"\(__name__\)|\bget_?[lL]ogger\(", text_of(statement)) is not None
    is_conditional = statement.type in ("if_statement", "try_statement")
    return is_conditional and any(node.type in scopes.IMPORTS for node in descendants(statement))


def _must_follow(source: PythonSource, statement: Node, names: list[str]) -> bool:
    """It uses one of the names while the module is being imported."""
    nodes = (node for name in names for node in source.identifiers(name) if contains(statement, node))
    is_early = any(scopes.is_variable(node) and not _is_in_a_body(node) for node in nodes)
    return is_early or "__main__" in field(statement, "condition")


def _is_in_a_body(node: Node) -> bool:
    bodies = (outer.child_by_field_name("body") for outer in ancestors(node) if outer.type in scopes.FUNCTIONS)
    return any(contains(body, node) for body in bodies)


def without_exports(source: PythonSource, strings: list[Node]) -> Iterator[Splice]:
    for listing in {parent_of(string) for string in strings}:
        if listing.type == "tuple" and len(rest := [s for s in parts(listing) if s not in strings]) == 1:
            yield Splice.of(listing, f"({text_of(rest[0])},)")
        elif listing.type in ("list", "tuple"):
            yield from source.without_items(parts(listing), strings)


def _with_export(source: PythonSource, name: str) -> str:
    for binding in source.bindings(source.root, "__all__")[:1]:
        listing = parent_of(binding).children[-1]
        if listing.type in ("list", "tuple") and parts(listing) and not source.exports(name):
            quote = text_of(parts(listing)[0])[0]
            return source.spliced(source.with_item(listing, f"{quote}{name}{quote}"))
    return source.text


def _ask_about_cycles(before: Codebase, first: list[str]) -> None:
    """Of the first file whose new import leads back to it."""
    was, now = (cache(partial(_imported_at_once, NameResolver(codebase))) for codebase in (before, before.edited()))
    reach = cache(_reach)
    for path in dict.fromkeys([*first, *filter(is_python, before.draft.paths)]):
        for imported in sorted(now(path) - was(path)):
            if path in reach(now, imported):
                question = (
                    f"This file now imports {imported}, which leads back to it. "
                    "Break that import cycle, for example by importing inside the functions that need it."
                )
                before.doubt(path, question)
                return


def _reach(imports_of: Callable[[str], set[str]], start: str) -> set[str]:
    seen, waiting = {start}, [start]
    while waiting:
        waiting += (found := imports_of(waiting.pop()) - seen)
        seen |= found
    return seen


def _imported_at_once(names: NameResolver, path: str) -> set[str]:
    """The modules from which it takes a name while it is itself being imported."""
    codebase = names.codebase
    statements = re.findall(r"^from\s+([\w.]+)\s+import\s+(\([^)]*|.*)", codebase.text(path), re.MULTILINE)
    items = [Imported(module, name) for module, listing in statements for name in re.findall(r"\w+|\*", listing)]
    modules = (names.submodule(names.module(item.module, path), item.name) for item in items)
    return {module for module in modules if is_python(module) and module != path}


def lift_method(codebase: Codebase, path: str, name: str) -> None:
    """Makes a method that has no use for its object into a function of its module."""
    names = NameResolver(codebase)
    search, source, word = UseSearch(names, path, name), names.source(path), name.rpartition(".")[2]
    method = search.binding.definition("function_definition")
    decorators = scopes.decorators_of(method) if method else []
    if not method or decorators not in ([], ["staticmethod"]) or len([b for b in search.family if b.nodes]) > 1:
        raise OperationError(f"{name} is not a plain method without overrides.", "Move its whole class.")
    if source.variables(word, source.root):
        raise OperationError(f"{path} already has a {word}.", "Rename one of the two first.")
    parameters = parts(method.child_by_field_name("parameters"))
    receiver = [] if decorators else parameters[:1]
    if any(len(source.variables(text_of(node), method)) > 1 for node in receiver):
        raise OperationError(f"{name} uses its object, so it cannot leave its class.", "Move the whole class.")
    statement = scopes.statement_of(method)
    start, end = source.block(*statement.byte_range)
    edits = {path: [source.cut(start, end) if len(parts(parent_of(statement))) > 1 else Splice.of(statement, "pass")]}
    for use in search.uses():
        if use.certain and use.role == "code" and scopes.is_attribute(use.node):
            edits.setdefault(use.source.path, []).append(Splice.of(parent_of(use.node), word))
        elif use.role in ("code", "string"):
            question = f"{name} is now the function {word}. Is it meant at {{lines}}? If so, use the function there."
            codebase.doubt(use.source.path, question, [use.line])
    inside = [splice for splice in edits[path][1:] if start <= splice.start < end]
    around = [Splice(0, start), Splice(statement.start_byte, method.start_byte), Splice(end, len(source.data))]
    indent = source.indent(statement.start_byte)
    strings = (node for node in descendants(method) if node.type == "string" and not is_docstring(parent_of(node)))
    texts = [string.byte_range for string in strings]
    margins = [span for span in source.search(rf"(?m)^{indent}") if not any(a < span[0] < b for a, b in texts)]
    code = source.spliced(
        [*around, *inside, *(Splice(*span) for span in margins), *source.without_items(parameters, receiver)]
    )
    at = source.block(*top_statement(method).byte_range)[0]
    edits[path].append(Splice(at, at, f"{code}\n\n"))
    for user, splices in edits.items():
        imports = [Imported(Redirect(names).full_name(path), word)] if user != path else []
        if user == path or codebase.may_edit(user):
            codebase.write(user, with_imports(names, user, names.source(user).spliced(splices), imports))
