"""Pointing imports, dotted names and strings at the place that a module or a definition has moved to."""

import re
from collections.abc import Iterator
from functools import cache
from posixpath import dirname

from tree_sitter import Node

from residents.refactoring.errors import OperationError
from residents.refactoring.prose import stem_of
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.imports import leading_imports, relative_module, with_imports, without_imported
from residents.refactoring.python.layout import Layout, package_of
from residents.refactoring.python.mentions import Mentions
from residents.refactoring.python.names import is_package, is_python, module_parts
from residents.refactoring.python.scopes import Binding, Imported, PythonSource
from residents.refactoring.source import Splice, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import owner_of


class Redirect(Layout):
    def users(self) -> list[str]:
        codebase = self.names.codebase
        users = {user for _, name in self.homes for user in codebase.holding(name)}
        for path, name in self.patched:
            quoted = re.compile(rf"""["'.]{name}(?:["'.]| =)""")
            holders = set(codebase.holding(stem_of(path))).intersection(codebase.holding(name))
            users |= {user for user in holders if quoted.search(codebase.text(user))}
        for stem, paths in self.stems.items():
            patterns = [self._naming(path) for path in paths]
            users |= {user for user in codebase.holding(stem) if any(p.search(codebase.text(user)) for p in patterns)}
        folders = {dirname(path) for path, _ in self.homes} | set(map(dirname, self.files))
        beside = {path for path in codebase.paths if is_package(path) and dirname(path) in folders}
        return sorted(path for path in {*users, *beside, *self.files} & codebase.paths if codebase.may_edit(path))

    def _naming(self, path: str) -> re.Pattern[str]:
        """Thousands of files may hold a word such as `utils`. Only those that match this are worth parsing."""
        *outer, stem = map(re.escape, module_parts(path))
        if "." not in self.names.codebase.modules(path).name_of(path) or is_package(path):
            return re.compile(stem)
        members = "|".join(
            found.name for found in self.names.codebase.outline(path).definitions if "." not in found.name
        )
        imported = rf"import\s+(?:\([^)]*|.*)(?<![\w.]){stem}\b|from\s+{stem}\b"
        return re.compile(rf"{outer[-1]}(?:\.{stem}|\s+as)\b|[\s'\"]\.+{stem}\b|{imported}|{stem}[.:](?:{members})\b")

    def applied(self, path: str, extra: tuple[Splice, ...] = ()) -> str:
        """The file's text afterwards. `extra` are edits of the caller's own."""
        codebase = self.names.codebase
        source = self.names.source(path)
        splices = [*extra, *Mentions(self, source).splices()]
        if not is_python(path):
            return source.spliced(codebase.unkept(source, splices))
        return _Code(self, source).text(splices)


def bare_name(source: PythonSource, node: Node, name: str) -> str:
    """For code that will stand in the module of a definition, where nothing else may hide its name."""
    if not all(map(scopes.import_around, source.bindings(home := source.home_of(node, name), name))) and home.parent:
        cause = (
            f"Line {source.line(node.start_byte)} of {source.path} has a {name} of its own, which would hide the other."
        )
        raise OperationError(cause, "Rename one of them first.")
    return name


def _leads(module: str, target: str) -> bool:
    """Whether `module` is the target, or a package that contains it."""
    return module_parts(target)[: len(module_parts(module))] == module_parts(module)


class _Code:
    """Redirects the imports and dotted names of one Python file."""

    def __init__(self, redirect: Redirect, source: PythonSource) -> None:
        self._redirect = redirect
        self._names = redirect.names
        self._source = source
        self._path = redirect.files.get(source.path, source.path)
        self._splices: list[Splice] = []
        self._added: list[Imported] = []
        self._dropped: list[Imported] = []
        self._is_taken = cache(self._means_another)

    def text(self, splices: list[Splice]) -> str:
        source, self._splices = self._source, splices
        for statement in source.imports():
            if not self._names.codebase.is_kept_line(source.path, source.line(statement.start_byte)):
                self._statement(statement)
        for stem, paths in self._redirect.stems.items():
            for node in source.identifiers(stem):
                self._module_use(node, paths)
        for (path, name), home in self._redirect.homes.items():
            self._definition_uses(path, name, home)
        for (path, name), home in {**self._redirect.homes, **self._redirect.patched}.items():
            self._lookups(path, name, home)
        if not (self._splices or self._added or self._dropped):
            return source.text
        edited = PythonSource(self._path, source.spliced(self._names.codebase.unkept(source, self._splices)))
        self._added += self._lost_packages(edited)
        # Added first, so that the file's own order is there to be followed.
        edited = PythonSource(self._path, with_imports(self._names, source.path, edited.text, self._added))
        return without_imported(edited, self._dropped)

    def _lost_packages(self, edited: PythonSource) -> Iterator[Imported]:
        """`import a.b` gave the name `a` too, and what took its place may not."""
        items = self._source.import_items().values()
        for top in sorted({item.variable for item in items if "." in item.module and not item.name and not item.alias}):
            is_bound = any(scopes.binds(node) for node in edited.identifiers(top))
            if not is_bound and edited.variables(top, edited.root):
                yield Imported(top)

    def _statement(self, statement: Node) -> None:
        source, items = self._source, scopes.items_of(statement)
        wanted = {node: self._wanted(node, item) for node, item in items.items()}
        changed = {node: new for node, new in wanted.items() if new != items[node]}
        if not changed:
            return
        is_new_file = all(path not in self._names.codebase.paths for path in self._redirect.files.values())
        is_plain = statement in leading_imports(source) and "#" not in source.after(statement.start_byte)
        others = (
            item for node in leading_imports(source) if node != statement for item in scopes.items_of(node).values()
        )
        known = {item.module for item in others if item.name}
        for node, new in list(changed.items()):
            # The import of a module that only has a new name stays in its place, unless it leaves a list or joins one.
            is_regrouped = (
                new and new.module != items[node].module and (len(changed) < len(items) or new.module in known)
            )
            is_submodule = items[node].name in self._redirect.stems
            if new is None or (
                is_plain and (not (self._redirect.files and is_new_file) or (is_submodule and is_regrouped))
            ):
                self._dropped.append(items[node])
                self._added += [new] if new else []
                del changed[node]
                wanted[node] = items[node]
        moving = {node: new for node, new in changed.items() if new}
        forms = {new.module if new.name else "" for new in wanted.values() if new}
        module = statement.child_by_field_name("module_name")
        if moving and len(forms) == 1 and bool(module) == bool(form := forms.pop()):
            self._splices += [Splice.of(node, new.item) for node, new in moving.items()]
            self._splices += [Splice.of(module, form)] if module else []
        elif moving:
            self._split(statement, list(items), moving)

    def _split(self, statement: Node, items: list[Node], moving: dict[Node, Imported]) -> None:
        source, by_module = self._source, dict[str, list[str]]()
        for new in moving.values():
            by_module.setdefault(str(new).removesuffix(new.item), []).append(new.item)
        gap = "; " if source.before(statement.start_byte).strip() else f"\n{source.indent(statement.start_byte)}"
        lines = gap.join(start + ", ".join(names) for start, names in by_module.items())
        if len(moving) == len(items):
            self._splices.append(Splice.of(statement, lines))
        else:
            rest = source.after(statement.end_byte)
            end = statement.end_byte + (len(rest.encode()) if gap != "; " else 0)
            comment = rest if "noqa" in rest and gap != "; " else ""
            self._splices += [*source.without_items(items, moving), Splice(end, end, gap + lines + comment)]

    def _wanted(self, node: Node, item: Imported) -> Imported | None:
        """What the import must become. None if it would import from the file itself."""
        redirect, source = self._redirect, self._source
        if not (module := self._names.module(item.module, source.path)):
            return self._in_moved_package(item)
        held = self._names.imported(source.path, item) if item.name else Binding(module)
        if item.name and held and not held.name and held.path in redirect.stems.get(item.name, ()):
            return self._submodule(node, item, module, held.path)
        target = redirect.homes.get((module, item.name)) or redirect.files.get(module, module)
        if target == self._path and module != target and source.path == target:
            if item.name and item.alias:
                self._rename_variable(node, item.alias, item.name)
            return None
        is_relative = item.module.startswith(".")
        if target == module and not (is_relative and self._path != source.path):
            return item
        if is_relative and redirect.files.get(module) == target and self._leads_to(item.module, target):
            return item
        new = item._replace(module=redirect.spelling(target, self._path, module, item.module))
        if is_relative and item.module != relative_module(module, source.path):  # it goes further up than it must
            level = len(item.module) - len(item.module.lstrip("."))
            longer = "." * level + ".".join(module_parts(target)[self._path.count("/") + 1 - level :])
            new = item._replace(module=longer) if self._leads_to(longer, target) else new
        is_clash = (
            not item.name
            and not item.alias
            and "." not in item.module
            and self._is_taken(new.variable, target, item.variable)
        )
        return new._replace(alias=item.module) if is_clash else new

    def _in_moved_package(self, item: Imported) -> Imported:
        """A module that is compiled or generated has no file here, and still goes with its package."""
        package = item.module
        while (package := owner_of(package)).strip("."):
            if (old := self._names.module(package, self._source.path)) in self._redirect.files:
                new = self._redirect.spelling(self._redirect.files[old], self._path, old, package)
                return item._replace(module=new + item.module.removeprefix(package))
        return item

    def _leads_to(self, written: str, target: str) -> bool:
        level = len(written) - len(written.lstrip("."))
        parts = self._path.split("/")[:-level] + [part for part in written.split(".") if part]
        return parts == module_parts(target)

    def _submodule(self, node: Node, item: Imported, package: str, old: str) -> Imported | None:
        target = self._redirect.files[old]
        if target == self._source.path:
            return None
        new = self._module_import(target, package, item.module)
        if item.alias == new.variable != item.name:
            return new
        if item.alias == item.name:  # which marks it as exported
            new = new._replace(alias=new.variable)
        elif item.alias or (new.variable != item.name and self._is_taken(new.variable, target, item.name)):
            return new._replace(alias=item.variable)
        self._rename_variable(node, item.name, new.variable)
        return new

    def _module_import(self, target: str, old: str, written: str) -> Imported:
        """`from package import module`, where it has a package."""
        if "." not in self._redirect.full_name(target, old, written) and not written.startswith("."):
            return Imported(module_parts(target)[-1])
        package = self._redirect.spelling(package_of(target), self._path, old, written)
        return Imported(package, module_parts(target)[-1]) if package else Imported(module_parts(target)[-1])

    def _means_another(self, variable: str, target: str, old: str) -> bool:
        """Whether the name means something else in the module, or in a function that uses the `old` variable."""
        source = self._source
        places = (node for node in source.identifiers(old) if scopes.is_variable(node))
        homes = {source.root, *(source.home_of(node, variable) for node in places)}
        held = (self._names.of(source, node) for home in homes for node in source.variables(variable, home))
        return not all(found and not found.name and found.path and _leads(found.path, target) for found in held)

    def _rename_variable(self, near: Node, old: str, new: str) -> None:
        nodes = self._source.variables(old, self._source.home_of(near, old))
        self._splices += [Splice.of(node, new) for node in nodes if not scopes.import_around(node)]
        self._splices += [Splice.of(string.children[1], new) for string in self._source.exports(old)]

    def _module_use(self, node: Node, paths: list[str]) -> None:
        """`a.b.c` that ends in a module which has moved. One that `from` imports is renamed with its import."""
        source, redirect = self._source, self._redirect
        held = None if scopes.import_around(node) else self._names.of(source, node)
        if not held or held.name or held.path not in paths:
            return
        whole, target = parent_of(node) if syntax.is_attribute(node) else node, redirect.files[held.path]
        if target == source.path and parent_of(whole).type == "attribute":
            self._splices.append(
                Splice.of(parent_of(whole), bare_name(source, whole, text_of(parent_of(whole).children[-1])))
            )
            return
        item = self._import_of(whole)
        is_dotted = item is not None and not item[1].name and not item[1].alias
        if whole == node:
            if item and is_dotted and (new := self._wanted(*item)) and not new.alias:
                self._splices.append(Splice.of(node, redirect.full_name(target, held.path, text_of(node))))
            elif not item:
                self._splices.append(Splice.of(node, redirect.new_stem(held.path)))
                if is_package(source.path) and not redirect.stays_in_package(held.path):
                    self._added.append(self._module_import(target, source.path, "."))
        elif redirect.stays_in_package(held.path):
            self._splices.append(Splice.of(node, redirect.new_stem(held.path)))
        else:
            self._splices.append(Splice.of(whole, self._handle(whole, held.path, target)))

    def _import_of(self, expression: Node) -> tuple[Node, Imported] | None:
        """The import that gives a dotted name its first part."""
        root = syntax.first_part(expression)
        bindings = self._source.bindings(self._source.home_of(root), text_of(root))
        items = [item for binding in bindings if (item := scopes.item_around(binding))]
        return max(items, key=lambda item: f"{item[1].module}.".startswith(f"{text_of(expression)}."), default=None)

    def _handle(self, expression: Node, old: str, target: str) -> str:
        """What to write in place of an expression for a module. It is imported in the way that the old one is."""
        node, item = self._import_of(expression) or (expression, Imported("", "_"))
        if not item.name and not item.alias:
            new = Imported(self._redirect.full_name(target, old, text_of(expression)))
            if old in self._redirect.files and f"{item.module}.".startswith(f"{text_of(expression)}."):
                return new.module
        else:
            new = self._module_import(target, self._names.module(item.module, self._source.path), item.module)
            is_taken = self._is_taken(new.variable, target, item.variable)
            new = Imported(self._redirect.full_name(target)) if is_taken else new
        statement = syntax.statement_of(node)
        if statement.type in scopes.IMPORTS and statement not in leading_imports(self._source):
            at = statement.start_byte
            self._splices.append(Splice(at, at, f"{new}\n{self._source.indent(at)}"))
        else:
            self._added.append(new)
        return new.name or new.module

    def _lookups(self, path: str, name: str, home: str) -> None:
        """Redirects look-ups such as `patch.object(module, "name")`, `getattr` and `module.name = fake`."""
        source, place = self._source, (path, name)
        for node in (parent_of(node) for node in source.identifiers(name) if syntax.is_attribute(node)):
            if syntax.is_assigned(node) and self._names.of(source, module := node.children[0]) == Binding(path):
                follows = self._redirect.follows(source, node.start_byte, place, is_mock=True, is_replaced=True)
                if follows and place not in self._redirect.homes and home != source.path:
                    self._splices.append(Splice.of(module, self._handle(module, path, home)))
        for string in source.strings(name):
            module, call = parts(parent_of(string))[0], parent_of(parent_of(string))
            if syntax.takes_a_name(string) and self._names.of(source, module) == Binding(path) and home != source.path:
                is_mock = field(call, "function") not in ("getattr", "hasattr")
                if self._redirect.follows(
                    source, string.start_byte, (path, name), is_mock=is_mock, is_replaced=is_mock
                ):
                    self._splices.append(Splice.of(module, self._handle(module, path, home)))

    def _definition_uses(self, path: str, name: str, home: str) -> None:
        source = self._source
        for node in filter(syntax.is_attribute, source.identifiers(name)):
            receiver = parent_of(node).children[0]
            if self._names.may_hold(source, receiver, path):
                question = (
                    f"{name} has moved from {path} to {home}. Is it meant at {{lines}}? If so, take it from there."
                )
                self._names.codebase.doubt(source.path, question, [source.line(node.start_byte)])
            elif self._names.types.type_of(source, receiver) == Binding(path):
                is_here = home == source.path
                new = bare_name(source, node, name) if is_here else f"{self._handle(receiver, path, home)}.{name}"
                self._splices.append(Splice.of(parent_of(node), new))
        if home == source.path or path not in self._names.stars(source) or source.bindings(source.root, name):
            return
        is_wanted = is_package(source.path) or source.variables(name, source.root) or source.exports(name)
        if is_wanted and self._names.member(Binding(source.path), name) == Binding(path, name):
            items = source.import_items().values()
            written = next(item.module for item in items if self._names.module(item.module, source.path) == path)
            self._added.append(Imported(self._redirect.spelling(home, self._path, path, written), name))
