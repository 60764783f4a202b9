"""Makes the users of moved definitions import them from their new file."""

import json
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from posixpath import basename, dirname, join

from tree_sitter import Node

from residents.refactoring.errors import OperationError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.editor import ScriptEditor
from residents.refactoring.javascript.imports import WHOLE, ScriptImport, bound_by, imported, is_import, without
from residents.refactoring.javascript.origins import Origins, picked
from residents.refactoring.javascript.scopes import Script, child
from residents.refactoring.javascript.statements import is_only_type, variable_for
from residents.refactoring.source import Splice, is_javascript, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of


def renamed(variable: Node, new: str) -> Splice:
    """Renames a variable. In `{ total }` and `export { total }`, the key or exported name stays."""
    old, outer = text_of(variable), parent_of(variable)
    if old != new and variable.type in scopes.SHORTHANDS:
        return Splice.of(variable, f"{old}: {new}")
    is_exported = old != new and outer.type == "export_specifier" and not child(outer, "alias")
    return Splice.of(variable, f"{new} as {old}" if is_exported else new)


class ImportRedirect:
    def __init__(self, origins: Origins, source: Script, destination: str, *, is_merge: bool) -> None:
        self._origins, self._codebase, self._source = origins, origins.codebase, source
        self._destination, self._is_merge = destination, is_merge
        self.new_names: Mapping[str, str] = {}  # for each moved export, its name in the new file
        self.variables: Mapping[str, str] = {}  # for each moved export, the variable that holds it
        self._loads = [string for string in origins.loads(source.path) if origins.script_of(string) is not source]

    def must_stay(self, names: Collection[str]) -> set[str]:
        """The names that the old file must still export, because some user of them cannot be edited."""
        if self._is_entry or self._origins.escapes(self._source):
            return set(names)
        found: set[str] = set()
        for string in self._loads:
            user = self._origins.script_of(string)
            if user.is_commonjs and string in user.stars:
                return set(names)
            groups = [set(map(text_of, picked(value))) for value in self._origins.module_values(string)]
            is_static = self._is_static(string) and not self._namespace(string)
            found.update(name for keys in groups if not is_static and not keys.issubset(names) for name in keys)
            if not self._codebase.may_edit(user.path):
                found.update(name for name in names if name == "default" or user.names(name) or string in user.stars)
        return found.intersection(names)

    @cached_property
    def _is_entry(self) -> bool:
        """Whether the old file is an entry point of its package, which other packages import."""
        path = self._source.path
        folders = [dirname(path)[:end] for end, letter in enumerate(f"{dirname(path)}/") if letter == "/"]
        for manifest in (join(folder, "package.json") for folder in ("", *folders)):
            try:
                settings = json.loads(self._codebase.text(manifest))
                offered = json.dumps([settings.get(key) for key in ("main", "module", "exports")])
            except (ValueError, AttributeError):
                continue
            own = path.removeprefix(dirname(manifest)).lstrip("/")
            if f'"{own}"' in offered.replace('"./', '"') or own.partition(".")[0] in ("index", "src/index"):
                return True
        return False

    def _is_static(self, string: Node) -> bool:
        statement = top_statement(string)
        return is_import(statement) or child(statement, "source") == string

    def _taken(self, string: Node) -> Iterator[tuple[Node, ScriptImport]]:
        """The names that an import or a re-export takes from the old file."""
        for node, found in self._imported(string) if self._is_static(string) else ():
            if found.path == self._source.path:
                is_value = self._source.is_commonjs and "default" in self._source.exports
                yield node, found._replace(name="default") if found.name == WHOLE and is_value else found

    def _namespace(self, string: Node) -> Node | None:
        taken = (node for node, _ in self._taken(string) if scopes.scope_of(node))
        return next((node for node in taken if self._origins.of(node) == self._source.root), None)

    def drop_own_imports(self, editor: ScriptEditor, moved: Collection[str]) -> list[tuple[str, str]]:
        """Removes the destination's imports of the moved code. Returns the (variable, name) pairs it re-exported."""
        script = self._origins.script(self._destination)
        splices, gone, offers = list[Splice](), list[Node](), list[tuple[str, str]]()
        for string in script.specifiers:
            for node, found in self._imported(string):
                if (local := self._variable_of(node, moved)) is not None:
                    gone.append(node)
                    is_listed = parent_of(node).type == "export_specifier"
                    offers += [(local, found.local)] if is_listed else []
                    splices += [] if is_listed else [renamed(use, local) for use in script.references(node)]
            if string in self._loads:
                splices += self._own_accesses(string)
                gone += [string] if self._is_merge and self._is_bare(string) else []
        if splices or gone:
            if editor.script.text != script.text:
                raise OperationError(f"{script.path} and {self._source.path} import each other.", "Move it by hand.")
            editor.apply([*splices, *without(script, gone)])
        return offers

    def _is_bare(self, string: Node) -> bool:
        return parent_of(string).type.endswith("_statement") and len(parts(parent_of(string))) == 1

    def _imported(self, string: Node) -> Iterator[tuple[Node, ScriptImport]]:
        statement = top_statement(string)
        items = (item for clause in parts(statement) if clause.type == "export_clause" for item in parts(clause))
        names = [child(item, "alias", "name") or item for item in items] or bound_by(statement)
        return ((node, found) for node in names if (found := imported(self._origins, node)))

    def _variable_of(self, node: Node, moved: Collection[str]) -> str | None:
        origin = self._origins.of(node)
        if origin and text_of(origin) in moved and origin in self._source.top(text_of(origin)):
            return text_of(origin)
        return None

    def _own_accesses(self, string: Node) -> Iterator[Splice]:
        for value in self._origins.module_values(string):
            keys = picked(value)
            is_import_itself = self._is_static(string) and not scopes.is_variable(value)
            if is_import_itself or not (self._is_merge or self.new_names.keys() & set(map(text_of, keys))):
                continue
            if len(keys) != 1 or not scopes.receiver_of(keys[0]) or text_of(keys[0]) not in self.variables:
                raise OperationError(f"{self._destination} uses {self._source.path} as a whole.", "Move it by hand.")
            yield Splice.of(scopes.access_of(keys[0]), self.variables[text_of(keys[0])])

    def edit_users(self) -> None:
        if not (self.new_names or self._is_merge):
            return
        kept = set[str]() if self._is_merge else self.must_stay(self.new_names)
        for user in dict.fromkeys(map(self._origins.script_of, self._loads)):
            if user.path == self._destination or not self._codebase.may_edit(user.path):
                continue
            editor = ScriptEditor(self._codebase, user, self._source)
            edit = _UserEdit()
            for string in (string for string in self._loads if string in user.specifiers):
                self._redirect(editor, string, edit, kept)
            edit.make(editor)

    def _redirect(self, editor: ScriptEditor, string: Node, edit: "_UserEdit", kept: Collection[str]) -> None:
        user, example = editor.script, (text_of(string)[1:-1], self._source.path)
        if (
            self._is_entry
            and not self._is_merge
            and not (example[0].startswith(".") and basename(self._source.path).partition(".")[0] != "index")
        ):
            return  # it uses the package as others do
        whole = ScriptImport("", WHOLE, self._destination, *example)
        pointed = Splice.of(string, editor.written(whole))
        taken = [(node, found) for node, found in self._taken(string) if found.name in self.new_names or self._is_merge]
        is_all = len(taken) == len(list(self._taken(string))) and all(
            self._new_name(f.name) == f.name for _, f in taken
        )
        is_new = all(text_of(other) != pointed.text for other in user.specifiers) and not edit.imports
        is_new = is_new and all(splice.text != pointed.text for splice in edit.splices)
        if namespace := self._namespace(string):
            self._redirect_namespace(editor, string, namespace, edit, whole)
            taken = [pair for pair in taken if pair[0] != namespace]
        elif (
            taken
            and is_all
            and is_new
            and self._is_static(string)
            and self.new_names.get("default", "default") == "default"
        ):
            edit.splices.append(pointed)
            return
        for node, found in taken:
            wanted = found._replace(name=self._new_name(found.name), path=self._destination)
            edit.gone.append(node)
            (edit.exports if parent_of(node).type == "export_specifier" else edit.imports).append(wanted)
        if not taken and not namespace:
            self._redirect_whole(editor, string, edit, pointed, kept)

    def _new_name(self, name: str) -> str:
        return self.new_names.get(name, name)

    def _redirect_whole(
        self, editor: ScriptEditor, string: Node, edit: "_UserEdit", pointed: Splice, kept: Collection[str]
    ) -> None:
        """`export *`, a mock, or a module that is loaded within other code."""
        user, call = editor.script, parent_of(parent_of(string))
        values = self._origins.module_values(string)
        keys = {text_of(key) for value in values for key in picked(value)}
        is_default = scopes.loaded_by(call) and self._source.is_commonjs and "default" in self.new_names
        has_star = any(self._origins.path_of(star) == self._destination for star in user.stars)
        if is_default:
            edit.splices.append(pointed)
            home = self.new_names["default"]
            edit.splices += [Splice(call.end_byte, call.end_byte, f".{home}")] if home != "default" else []
        elif self._is_merge:
            is_twice = string in user.stars and has_star and user.is_esm
            edit.gone += [string] if is_twice else []
            edit.splices += [] if is_twice else [pointed, *self._renamed_defaults(values)]
        elif string in user.stars and not has_star:
            for name in sorted(self.new_names.keys() - {"default", *kept, *user.exports}):
                is_type = is_only_type(self._source, self.variables[name])
                edit.exports.append(
                    ScriptImport(name, name, self._destination, text_of(string)[1:-1], self._source.path, is_type)
                )
        elif keys and keys <= self.new_names.keys():
            edit.splices += [pointed, *self._renamed_defaults(values)]
        elif scopes.mocked_by(call) and not kept and (splices := self._mock_too(user, call, pointed)):
            edit.splices += splices
        elif scopes.mocked_by(call):
            question = f"Code of {self._source.path} is now in {self._destination}. Should {{lines}} mock that too?"
            self._codebase.doubt(user.path, question, [user.line(string.start_byte)])

    def _mock_too(self, user: Script, call: Node, pointed: Splice) -> list[Splice]:
        """Mocks a new file as the old one was, and gives it its part of the mock's factory."""
        statement, path, factory = parent_of(call), self._source.path, scopes.arguments_of(call)[1:]
        is_manual = join(dirname(path), "__mocks__", basename(path)) in self._codebase.paths
        is_plain = statement.type == "expression_statement" and scopes.callee_name(call) == "mock" and not is_manual
        if not is_plain or self._codebase.text(self._destination).strip() or "default" in self.new_names:
            return []
        leaving, staying = list[Splice](), list[Splice]()
        if factory:
            braces = scopes.unwrapped(child(factory[0], "body") or factory[0])
            keys = {entry: text_of(child(entry, "key", "name") or entry) for entry in parts(braces)}
            moved = [entry for entry, key in keys.items() if key in self.new_names]
            is_listed = braces.type == "object" and all(key.isidentifier() for key in keys.values())
            if not is_listed or not moved or not child(factory[0], "body") or scopes.parameters_of(factory[0]):
                return []
            others = [entry for entry in keys if entry not in moved]
            if not others and all(found.name in self.new_names for s in self._loads for _, found in self._taken(s)):
                return [pointed]
            leaving = user.without_items(list(keys), moved) if others else [Splice.of(braces, "{}")]
            staying = user.without_items(list(keys), others)
        copy, end = user.piece(*statement.byte_range, [pointed, *staying]), statement.end_byte
        return [*leaving, Splice(end, end, f"\n{user.indent(statement.start_byte)}{copy}")]

    def _renamed_defaults(self, values: list[Node]) -> Iterator[Splice]:
        keys = (key for value in values for key in picked(value) if text_of(key) == "default")
        return (Splice.of(key, self._new_name("default")) for key in keys)

    def _redirect_namespace(
        self, editor: ScriptEditor, string: Node, namespace: Node, edit: "_UserEdit", whole: ScriptImport
    ) -> None:
        user, values = editor.script, self._origins.module_values(string)
        going = [
            v for v in values if self._is_merge or (picked(v) and all(text_of(k) in self.new_names for k in picked(v)))
        ]
        if not going and not self._is_merge:
            return
        edit.splices += self._renamed_defaults(going)
        target = self._origins.script(self._destination)
        others = (node for statement in parts(user.root) if is_import(statement) for node in bound_by(statement))
        known = next((text_of(node) for node in others if self._origins.of(node) == target.root), "")
        name = known or variable_for(self._destination)
        while not known and (not user.is_free(name) or name in self.new_names):
            name += "Module"
        if len(going) == len(values) and (not known or not is_javascript(user.path)):
            edit.splices.append(Splice.of(string, editor.written(whole)))
            return
        edit.splices += [renamed(value, name) for value in going]
        if not known:
            is_type = bool(field(parent_of(string), "source")) and scopes.has_token(parent_of(string), "type")
            edit.imports.append(whole._replace(local=name, is_type=is_type))
        edit.gone += [namespace] if len(going) == len(values) else []


class _UserEdit:
    def __init__(self) -> None:
        self.splices: list[Splice] = []
        self.gone: list[Node] = []
        self.imports: list[ScriptImport] = []
        self.exports: list[ScriptImport] = []

    def make(self, editor: ScriptEditor) -> None:
        editor.apply([*self.splices, *without(editor.script, self.gone)])
        for wanted in self.imports:
            editor.add_import(wanted)
        for wanted in self.exports:
            editor.re_export(wanted)
        editor.save()
