"""What moved Python code needs: the statements that go along or are copied, and the imports at the destination."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from tree_sitter import Node

from residents.domain.paths import is_test
from residents.refactoring.errors import OperationError
from residents.refactoring.python import companions, imports, scopes, syntax
from residents.refactoring.python.layout import Layout
from residents.refactoring.python.names import is_package
from residents.refactoring.python.scopes import FOREIGN, Binding, Imported
from residents.refactoring.python.syntax import is_docstring
from residents.refactoring.python.uses import UseSearch
from residents.refactoring.source import descendants, parts, top_statement
from residents.syntax.languages.grammar import in_order, text_of

_TYPE_VARIABLE = r"\b(?:TypeVar|ParamSpec)\("

# What goes along: private helpers, also what is needed while the module is imported, or all that is needed.
Extent = Literal["helpers", "early", "all"]


class Dependencies:
    def __init__(self, layout: Layout, path: str, destination: str, extent: Extent) -> None:
        self._layout = layout
        self._names = layout.names
        self._codebase = layout.names.codebase
        self._source = self._names.source(path)
        self._target = self._names.source(destination)
        self._extent = extent
        self.moved: set[Node] = set()  # top statements
        self.copied: set[Node] = set()
        self.imports: list[Imported] = []
        self.type_imports: list[Imported] = []  # under `if TYPE_CHECKING`

    def gather(self, asked: Sequence[str]) -> None:
        """Adds what the moved code needs. A definition comes too if it serves only that code, or to avoid a cycle."""
        self.moved |= {statement for name in asked for statement in self._statements(name)}
        while True:
            before = len(self.moved) + len(self.copied)
            self._take_companions()
            is_typed = any(node.type == "type" for top in self.moved | self.copied for node in descendants(top))
            futures = [item for item in self._source.import_items().values() if item.module == "__future__"]
            self.imports = [
                item for item in futures if not self._target.text or (is_typed and item.name == "annotations")
            ]
            self.type_imports = []
            for statement in in_order(self.moved | self.copied):
                for name, nodes in self._globals_of(statement).items():
                    self._need(name, nodes)
            if before == len(self.moved) + len(self.copied):
                return

    def bound_by(self, statements: Iterable[Node]) -> list[str]:
        nodes = (node for statement in in_order(statements) for node in self._source.globals_in(statement))
        bound = (node for node in nodes if scopes.binds(node) and not companions.is_nameless(node))
        return list(dict.fromkeys(text_of(node) for node in bound if not scopes.import_around(node)))

    def stays_in_use(self, name: str, also_moved: Iterable[Node] = ()) -> bool:
        source, moved = self._source, {*self.moved, *also_moved}
        nodes = (node for node in source.mentions(name) if not scopes.import_around(node))
        nodes = (node for node in nodes if not scopes.binds(node) or syntax.is_in_a_body(node))
        is_public = is_package(source.path) and source.exports(name)
        is_kept = self._codebase.is_kept(source.path, name)
        return bool(is_public or is_kept) or any(top_statement(node) not in moved for node in nodes)

    def is_spare(self, statement: Node) -> bool:
        """Whether a copied statement, such as a logger or an optional import, was used only by the moved code."""
        names = {text_of(node) for node in self._source.globals_in(statement) if scopes.binds(node)}
        return not any(
            self.stays_in_use(name, [statement])
            or self._source.exports(name)
            or imports.is_reexported(self._codebase, self._source.path, name)
            for name in names
        )

    def _statements(self, name: str) -> set[Node]:
        """The top statements that bind a name, with the string that documents a variable."""
        found = {top_statement(node) for node in self._source.bindings(self._source.root, name)}
        pairs = pairwise(parts(self._source.root))
        return found | {b for a, b in pairs if a in found and a.type == "expression_statement" and is_docstring(b)}

    def _globals_of(self, statement: Node) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self._source.globals_in(statement):
            if not companions.is_nameless(node):
                found.setdefault(text_of(node), []).append(node)
        for node in descendants(statement):
            for word in syntax.formatted_globals(node):
                found.setdefault(word, []).append(node)
            if node.type == "string" and syntax.is_annotation(node):
                found |= {word: [] for word in re.findall(r"(?<![\w.])\w+", text_of(node)) if word not in found}
        return found

    def _take_companions(self) -> None:
        """What fills a moved definition, and the fixtures that only moved tests ask for."""
        source = self._source
        for name in self.bound_by(self.moved):
            for statement, is_sure in companions.mutations(source, name).items():
                if is_sure and self._may_run_elsewhere(statement, name):
                    self.moved.add(statement)
        for name, fixture in self.lost_fixtures().items():
            staying = (top for top in parts(source.root) if top not in self.moved)
            is_shared = not is_test(source.path) or source.path.endswith("conftest.py")
            if not is_shared and not any(name in companions.requests(top) for top in staying):
                self.moved.add(fixture)

    def _may_run_elsewhere(self, mutation: Node, name: str) -> bool:
        """Nothing that stays sees the value before it is filled, or is tied up with the mutation."""
        source, gone = self._source, {*self.moved, mutation}
        readers = (top_statement(n) for n in source.variables(name, source.root) if not syntax.is_in_a_body(n))
        if any(top not in gone and top.start_byte < mutation.start_byte for top in readers):
            return False
        early = {text_of(node) for node in source.globals_in(mutation) if not syntax.is_in_a_body(node)}
        tied = {*self.bound_by([mutation]), *early.intersection(source.dependents([name]))} - {"_"}
        return all(self._statements(word) <= gone for word in tied)

    def lost_fixtures(self) -> dict[str, Node]:
        """Those that moved code asks for, and that pytest would not find from the destination."""
        source, target = self._source, self._target
        is_above = source.path.endswith("conftest.py") and target.path.startswith(source.path[: -len("conftest.py")])
        left = {name: top for name, top in companions.fixtures(source).items() if top not in self.moved}
        asked = {name for top in self.moved for name in companions.requests(top)} if left and not is_above else ()
        return {name: top for name, top in left.items() if name in asked and text_of(top) not in target.text}

    def _need(self, name: str, nodes: list[Node]) -> None:
        source, target = self._source, self._target
        bindings, statements = source.bindings(source.root, name), self._statements(name) - self.moved - self.copied
        items = [item[1] for node in bindings if (item := scopes.item_around(node))]
        is_set_up = any(map(_is_set_up_in_each_module, statements))
        if not bindings:
            if not syntax.is_free_word(name) and target.bindings(target.root, name):  # it hides a built-in
                raise self.clash(name)
            self._need_starred(name)
        elif not statements:
            return
        elif all(statement.type in scopes.IMPORTS or type_imports_in(statement) for statement in statements):
            plain = [item for item in items if any(source.after(n.start_byte).startswith(item.module) for n in nodes)]
            is_dotted = all(not item.name and not item.alias for item in items)
            for item in plain if is_dotted and plain else items:
                self.need_import(item, is_for_types=all(map(syntax.is_for_types, bindings)))
        elif all(map(self.is_set_up_there, statements)):
            return
        elif not items and self._comes_along(name, statements, nodes):
            self.moved |= statements
        elif is_set_up and not target.bindings(target.root, name):
            self.copied |= statements
        else:
            is_only_quoted = not nodes and not syntax.reads_annotations(source)
            item = Imported(self._layout.module_for(source.path, target, source), name)
            self._need_name(name, item, is_for_types=is_only_quoted)

    def is_set_up_there(self, statement: Node) -> bool:
        """The destination has its own logger, or its own optional import, under the same names."""
        source, target = self._source, self._target
        names = {text_of(node) for node in source.globals_in(statement) if scopes.binds(node)}
        theirs = [{top_statement(node) for node in target.bindings(target.root, name)} for name in names]
        if not _is_set_up_in_each_module(statement) or not theirs:
            return False
        if re.search(_TYPE_VARIABLE, text_of(statement)):
            return all(text_of(statement) in map(text_of, statements) for statements in theirs)
        return all(any(map(_is_set_up_in_each_module, statements)) for statements in theirs)

    def _need_starred(self, name: str) -> None:
        """For a name that a star import gave. It is imported from its own module, if that is one of the starred."""
        source, names = self._source, self._names
        stars = {
            item: names.module(item.module, source.path)
            for item in self._source.import_items().values()
            if item.name == "*"
        }
        found = names.variable(source, source.root, name)
        offers = [item for item, path in stars.items() if path and found and names.offered(path, name) == found]
        if offers and found:
            self.need_import(max(offers, key=lambda item: stars[item] == found.path)._replace(name=name))
        elif not found:
            for item in (item for item, path in stars.items() if not path):
                self.need_import(item)

    def _comes_along(self, name: str, statements: set[Node], nodes: list[Node]) -> bool:
        is_set_up = any(map(_is_set_up_in_each_module, statements))
        if self._codebase.is_kept(self._source.path, name):
            return False
        needs = [node for node in nodes if not syntax.annotation_around(node) and not is_set_up]
        if any(self._extent == "all" or (self._extent == "early" and not syntax.is_in_a_body(node)) for node in needs):
            return True
        is_helper = name.startswith("_") or is_set_up
        if not is_helper or self.stays_in_use(name, statements) or self._source.exports(name):
            return False
        uses = UseSearch(self._names, self._source.path, name).uses()
        return all(use.source.path == self._source.path or use.role in ("prose", "string") for use in uses)

    def need_import(self, item: Imported, *, is_for_types: bool = False) -> None:
        source, target = self._source, self._target
        module = self._names.module(item.module, source.path)
        held = self._names.imported(source.path, item._replace(alias="_"))
        if held == Binding(target.path) or (item.name and module == target.path and not is_package(module)):
            return
        if held and held.path == target.path and held.name == item.variable:
            return
        if item.module.startswith(".") and module:
            item = item._replace(module=self._layout.spelling(module, target.path, module, item.module))
        self._need_name(item.variable, item, is_for_types=is_for_types)

    def _need_name(self, name: str, item: Imported, *, is_for_types: bool = False) -> None:
        source, target = self._source, self._target
        bindings = target.bindings(target.root, name)
        theirs, ours = (self._names.member(Binding(file.path), name) for file in (target, source))
        items = [found[1] for node in bindings if (found := scopes.item_around(node))]
        is_dotted = not item.name and not item.alias and all(not known.name and not known.alias for known in items)
        if bindings and not (item in items or (items and is_dotted) or (theirs == ours and ours != FOREIGN)):
            if not (theirs == ours == FOREIGN and _is_from_typing([item, *items])):
                raise self.clash(name)
        elif not bindings and name != "*" and not syntax.is_free_word(name) and target.variables(name, target.root):
            raise self.clash(name)
        if not is_for_types and (is_dotted or all(map(syntax.is_for_types, bindings))):
            self.imports.append(item)
        elif not bindings:
            self.type_imports.append(item)

    def clash(self, name: str) -> OperationError:
        cause = f"The moved code needs the {name} of {self._source.path}, and {self._target.path} has another {name}."
        return OperationError(cause, "Rename one of them first.")


def type_imports_in(statement: Node) -> list[Imported]:
    """The imports of an `if TYPE_CHECKING` that holds nothing else."""
    inner = parts(statement.child_by_field_name("consequence")) if len(parts(statement)) == 2 else []
    is_plain = all(node.type in scopes.IMPORTS and syntax.is_for_types(node) for node in inner)
    return [item for node in inner for item in scopes.items_of(node).values()] if is_plain else []


def _is_from_typing(items: list[Imported]) -> bool:
    """These modules offer the same things."""
    return all(item.module in ("typing", "typing_extensions", "collections.abc") and not item.alias for item in items)


def _is_set_up_in_each_module(statement: Node) -> bool:
    """A logger, a type variable, or an import under a condition."""
    if statement.type == "expression_statement":
        return re.search(rf"\(__name__\)|\bget_?[lL]ogger\(|{_TYPE_VARIABLE}", text_of(statement)) is not None
    is_conditional = statement.type in ("if_statement", "try_statement")
    return is_conditional and any(node.type in scopes.IMPORTS for node in descendants(statement))
