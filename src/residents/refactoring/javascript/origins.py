"""Which definition a name means, through scopes, imports and exports."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from posixpath import basename, dirname, join

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.scopes import Script, around, child, is_script, unwrapped
from residents.refactoring.prose import stem_of
from residents.refactoring.source import ancestors, is_field, is_javascript, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.languages.layout import settings_for
from residents.syntax.symbols import last_part

SPIES = ("spyOn", "stub", "spy", "replace", "replaceProperty", "method", "defineProperty")  # (object, "member")
SUFFIX = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")

_BUILT = re.compile(r"(?:^|/)(?:dist|vendor)/|[.-]min\.[cm]?js$")
_DECLARATIONS = re.compile(r"\.d\.[cm]?ts\b")
_LOADED = re.compile(rf"""{scopes.BEFORE_SPECIFIER}([^"'\n]+)""")
_parsed = lru_cache(maxsize=128)(Script)  # the steps of an operation read mostly the same texts


def _longest_word(name: str) -> str:
    """The index knows no `$`, `#` or `-`."""
    return max(re.findall(r"\w+", name), key=len, default=name)


def _stem(path: str) -> str:
    return SUFFIX.sub("", path)


def is_built(path: str) -> bool:
    """Whether a file is bundled, vendored or minified. Such a copy says nothing about what a name means elsewhere."""
    return _BUILT.search(path) is not None


def resolve(codebase: Codebase, importer: str, specifier: str) -> str:
    """The file of the project that an import names, if any."""
    importer = importer if is_javascript(importer) else f"{importer}.js"
    edges = codebase.modules(importer).find(specifier, importer)
    return edges[0].path if edges else ""


class Origins:
    """Resolves names. A definition is represented by the node of its first name, and a module by its root node."""

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.script = cache(self._script)
        self.loads = cache(self._loads)
        self.resolve = cache(self._resolve)
        self._scripts: dict[Node, Script] = {}
        self._found: dict[Node, Node | None] = {}
        self._own: set[Node] = set()

    def _script(self, path: str) -> Script:
        script = _parsed(path, self.codebase.text(path))
        self._scripts[script.root] = script
        return script

    def _resolve(self, importer: str, specifier: str) -> str:
        return resolve(self.codebase, importer, specifier)

    def script_of(self, node: Node) -> Script:
        return self._scripts[[node, *ancestors(node)][-1]]

    def holding(self, word: str) -> list[Script]:
        return [self.script(path) for path in self.codebase.holding(_longest_word(word)) if is_script(path)]

    def path_of(self, string: Node) -> str:
        return self.resolve(self.script_of(string).path, text_of(string)[1:-1])

    def _loads(self, path: str) -> list[Node]:
        """The strings that name a file as a module, in the whole project."""
        codebase, words = self.codebase, {stem_of(path), basename(path).partition(".")[0]} - {""}
        near = {user for word in words for user in codebase.holding(_longest_word(word))} | {*codebase.draft.paths}
        users = sorted(filter(is_script, codebase.paths & {*near, *codebase.index.importers(path)}))
        likely = (
            user
            for user in users
            if any(self.resolve(user, written) == path for written in _LOADED.findall(codebase.text(user)))
        )
        return [string for user in likely for string in self.script(user).specifiers if self.path_of(string) == path]

    def stop_at(self, declarations: Iterable[Node]) -> None:
        """From now on these variables are definitions of their own, whatever they import."""
        self._own.update(declarations)
        self._found.clear()

    def of(self, node: Node) -> Node | None:
        """The definition that a name or an expression refers to, if it is in the project."""
        if node not in self._found:
            self._found[node] = None  # modules may re-export a name in a cycle
            self._found[node] = self._of(unwrapped(node))
        return self._found[node]

    def _of(self, node: Node) -> Node | None:
        outer, script = parent_of(node), self.script_of(node)
        if string := scopes.loaded_by(node):
            return self._whole(string)
        if node.type in scopes.ACCESSES:
            return self.of(node.children[-1])
        if scopes.is_variable(node):
            return self.variable(script.binding(node))
        if outer.type in ("import_specifier", "export_specifier", "namespace_export"):
            return self._specified(outer)
        if script.exports.get(text_of(node)) == node:
            return self._assigned(node)
        return self.offered(node)

    def offered(self, key: Node) -> Node | None:
        """The export that a key reads from a module, as in `price.total` or `const { total } = price`."""
        pattern = scopes.pattern_of(key)
        module = self._module_in(pattern) if pattern else self.module(scopes.receiver_of(key))
        if not module and self.is_sibling(key) and self.script_of(key).is_commonjs:
            module = self.script_of(key)
        return module and self.export(module, text_of(key))

    def is_sibling(self, key: Node) -> bool:
        """Whether `this.total` means an export, because the function around it is exported by the same module."""
        receiver = scopes.receiver_of(key)
        function = scopes.this_scope(key) if receiver and receiver.type == "this" else None
        if not function or text_of(key) not in (script := self.script_of(key)).exports or script.is_typed:
            return False
        name = child(function, "name") or child(parent_of(function), "name", "key", "left")
        name = child(name, "property") or name
        if not name or scopes.is_written(scopes.access_of(key)) or text_of(name)[0].isupper():
            return False  # a constructor
        origin = self.of(name)
        return bool(origin) and any(self.export(script, word) == origin for word in script.exports if word != "default")

    def variable(self, declaration: Node | None) -> Node | None:
        if not declaration or declaration in self._own:
            return declaration
        return self.imported(declaration) or declaration

    def imported(self, declaration: Node) -> Node | None:
        """The definition for which a variable is only another name."""
        outer = parent_of(declaration)
        if outer.type == "import_specifier":
            return self._specified(outer)
        if outer.type in ("import_clause", "import_require_clause", "namespace_import"):
            string = child(outer, "source") or child(around(outer, "import_statement"), "source")
            return self._root(string) if outer.type == "namespace_import" else self._whole(string)
        key = child(outer, "key") if outer.type == "pair_pattern" else scopes.pattern_of(declaration) and declaration
        if key:
            return self.offered(key)
        if outer.type in (*scopes.FUNCTION_VALUES, "class") and is_field(declaration, "name"):
            holder = child(parent_of(outer), "left", "name", "key")  # `exports.total = function total() {}`
            name = child(holder, "property") or holder
            return self.of(name) if name and text_of(name) == text_of(declaration) else None
        value = child(outer, "value") if outer.type == "variable_declarator" else None
        if not value or unwrapped(value).type not in ("call_expression", "member_expression"):
            return None
        return None if any(map(scopes.is_written, self.script_of(outer).references(declaration))) else self.of(value)

    def module(self, node: Node | None) -> Script | None:
        """The module that an expression is."""
        if not node:
            return None
        script, node = self.script_of(node), unwrapped(node)
        if text_of(node) in scopes.EXPORTS:
            return script
        if string := scopes.loaded_by(node) or self._mocked_original(node):
            return self._script_at(string)
        if scopes.callee_name(node) == "mocked" and (arguments := scopes.arguments_of(node)):
            return self.module(arguments[0])
        binding = script.binding(node) if scopes.is_variable(node) else None
        if binding and (module := self._module_in(binding)):
            return module
        origin = self.of(node)
        return self._scripts.get(origin) if origin else None

    def _module_in(self, target: Node) -> Script | None:
        """The module that a variable or a pattern is given."""
        outer = parent_of(target)
        if outer.type == "variable_declarator":
            value = child(outer, "value")
            if value and target.type == "identifier" and unwrapped(value).type != "call_expression":
                return None
            return self.module(value)
        function = parent_of(parent_of(outer)) if outer.type in scopes.PARAMETERS else outer
        call = parent_of(parent_of(function))
        if function.type in scopes.FUNCTION_VALUES and scopes.callee_name(call) == "then":
            promise = child(child(call, "function"), "object")
            return self._script_at(promise and scopes.loaded_by(promise))
        return None

    def _mocked_original(self, call: Node) -> Node | None:
        """Vitest gives the factory of a mock a function that loads the real module."""
        callee = child(call, "function")
        binding = callee and callee.type == "identifier" and self.script_of(call).binding(callee)
        factory = binding and scopes.scope_of(binding)
        return scopes.mocked_by(parent_of(parent_of(factory))) if factory else None

    def export(self, script: Script, name: str, seen: tuple[Script, ...] = ()) -> Node | None:
        if node := script.exports.get(name):
            is_named = name == "default" and node.type in (*scopes.FUNCTION_VALUES, "class")
            return self.of((is_named and child(node, "name")) or node) or node
        for module in filter(None, map(self._script_at, script.stars)):
            if name != "default" and module not in seen and (found := self.export(module, name, (*seen, script))):
                return found
        return None

    def _assigned(self, key: Node) -> Node:
        """The definition behind the key of `exports.total = value` or `module.exports = { total: value }`."""
        value = child(parent_of(scopes.access_of(key)), "right", "value")
        origin = self.of(scopes.assigned(value)) if value and key not in self._own else None
        return origin or key

    def _specified(self, specifier: Node) -> Node | None:
        string = child(around(specifier, "import_statement", "export_statement"), "source")
        if specifier.type == "namespace_export":
            return self._root(string)
        if not string:
            return self.of(child(specifier, "name") or specifier)
        module = self._script_at(string)
        return module and self.export(module, field(specifier, "name"))

    def _script_at(self, string: Node | None) -> Script | None:
        path = self.path_of(string) if string else ""
        return self.script(path) if is_script(path) else None

    def _root(self, string: Node | None) -> Node | None:
        module = self._script_at(string)
        return module and module.root

    def _whole(self, string: Node | None) -> Node | None:
        """What `require` or a default import gives."""
        if not string or not (module := self._script_at(string)):
            return None
        is_default = parent_of(string).type == "import_statement" or not module.is_esm
        return (is_default and self.export(module, "default")) or module.root

    def references(self, definition: Node) -> list[Node]:
        """All references to a definition, under any name that imports and exports give it."""
        found: dict[Node, None] = {}
        waiting = [(self.script_of(definition), text_of(definition))]
        for script, word in waiting:
            found |= dict.fromkeys(node for node in script.names(word) if self.of(node) == definition)
            waiting += dict.fromkeys(pair for pair in self._aliases(script, word, definition) if pair not in waiting)
        return list(found)

    def _aliases(self, script: Script, word: str, definition: Node) -> Iterator[tuple[Script, str]]:
        for node in (node for node in script.names(word) if self.of(node) == definition):
            yield from ((script, name) for name in self._names_given(scopes.access_of(node)))
        for name in (name for name in script.exports if self.export(script, name) == definition):
            if name != "default":
                yield from ((user, name) for user in self.holding(name))
            for string in self.loads(script.path) if name == "default" else ():
                user, holder = self.script_of(string), parent_of(string)
                clauses = [holder, *parts(holder)] if holder.type != "arguments" else []
                names = [text_of(node) for clause in clauses for node in parts(clause) if node.type == "identifier"]
                yield from ((user, name) for name in (*names, *self._names_given(parent_of(holder)), "default"))

    def _names_given(self, value: Node) -> list[str]:
        outer = parent_of(scopes.wrapped(value))
        name = child(outer, "alias", "name", "left") or child(outer, "value" if "pattern" in outer.type else "key")
        name = child(name, "property") or name
        return [text_of(name)] if name and "identifier" in name.type else []

    def twins(self, script: Script, name: str) -> list[Script]:
        """The files that restate a definition at the top of this one: its declarations, and its manual mock."""
        stem = _stem(script.path)
        mock = join(dirname(stem), "__mocks__", basename(stem))
        others = [other for other in self.holding(name) if other is not script and not is_built(other.path)]
        beside = [
            other
            for other in others
            if (_stem(other.path) == stem and _DECLARATIONS.search(other.path + " " + script.path))
            or _stem(other.path) == mock
        ]
        return beside + [other for other, is_sure in self._published(script, name).items() if is_sure]

    def _published(self, script: Script, name: str) -> dict[Script, bool]:
        """The package's own declarations of a name, and whether they surely are of this file's."""
        others = [other for other in self.holding(name) if other is not script and not is_built(other.path)]
        published = [other for other in others if self._is_published(other.path, script.path)]
        published = [other for other in published if _stem(other.path) != _stem(script.path)]
        if not published or not (own := self.export(script, name)):
            return {}
        rivals = (other for other in others if other not in published and _stem(other.path) != _stem(script.path))
        if all(self.export(other, name) in (None, own) for other in rivals if "__mocks__/" not in other.path):
            return dict.fromkeys(published, True)
        manifest = settings_for(script.path, self.codebase.paths, "package.json")
        main = re.search(r'"main":\s*"([^"]+)"', self.codebase.text(manifest))
        entry = self.resolve(manifest, f"./{main[1] if main else 'index'}")
        offered = self.export(self.script(entry), name) if is_script(entry) and not is_built(entry) else None
        return dict.fromkeys(published, offered == own) if offered in (None, own) else {}

    def ask_about_declarations(self, path: str, name: str) -> None:
        """Asks where a `.d.ts` file may declare either this definition or another of the same name."""
        for other, is_sure in self._published(self.script(path), name.partition(".")[0]).items():
            if not is_sure and (lines := [other.line(node.start_byte) for node in other.names(last_part(name))]):
                question = (
                    f"{name} in {path} has changed. Is it the one declared at {{lines}}? If so, make that follow."
                )
                self.codebase.doubt(other.path, question, lines)

    def _is_published(self, declarations: str, path: str) -> bool:
        """Whether the package.json of the JavaScript file `path` names `declarations` as its types."""
        if not _DECLARATIONS.search(declarations) or path.endswith(("ts", "tsx")):
            return False
        manifest = settings_for(path, self.codebase.paths, "package.json")
        own = declarations.removeprefix(dirname(manifest)).lstrip("/")
        return f'"{own}"' in self.codebase.text(manifest).replace('"./', '"')

    def escapes(self, script: Script, seen: tuple[Script, ...] = ()) -> bool:
        """Whether the module is passed around as a value, so that any object might be it."""
        for string in self.loads(script.path):
            user = self.script_of(string)
            if string in user.stars and user not in seen and self.escapes(user, (*seen, script)):
                return True
            if string not in user.stars and any(not picked(node) for node in self.module_values(string)):
                return True
        return False

    def module_values(self, string: Node) -> list[Node]:
        """The expressions that are the whole module which a string loads."""
        script, holder, module = self.script_of(string), parent_of(string), self._script_at(string)
        is_object = module is not None and (module.is_esm or "default" not in module.exports)
        if holder.type != "arguments":
            clauses = [inner for clause in parts(holder) for inner in (clause, *parts(clause))] + [holder]
            names = [name for clause in clauses for name in parts(clause) if name.type == "identifier"]
            wholes = [name for name in names if module and self.of(name) == module.root]
            return [node for name in wholes for node in (script.references(name) if scopes.scope_of(name) else [name])]
        user = parent_of(call := scopes.wrapped(parent_of(holder)))
        if not scopes.loaded_by(parent_of(holder)) or user.type == "expression_statement":
            return []
        name = child(user, "name") if user.type == "variable_declarator" else None
        if text_of(scopes.member_read(call)) == "then" and (then := scopes.call_of(user)):
            callbacks = [node for node in scopes.arguments_of(then)[:1] if node.type == "arrow_function"]
            given = (
                child(node, "pattern") or node for callback in callbacks for node in scopes.parameters_of(callback)
            )
            name = next(given, None)
        values = script.references(name) if name and name.type == "identifier" else [call]
        return [node for node in values if is_object or picked(node)]


def picked(module: Node) -> list[Node]:
    """The keys that are read from a module expression. Empty if the module is used as a whole."""
    outer = parent_of(module := scopes.wrapped(module))
    if name := scopes.member_read(module):
        return [name] if text_of(name) != "then" else []
    if outer.type == "variable_declarator" and (pattern := child(outer, "name")) and pattern.type == "object_pattern":
        keys = [child(entry, "key", "left") or entry for entry in parts(pattern)]
        return keys if all("identifier" in key.type for key in keys) else []
    is_named = outer.type == "subscript_expression" or scopes.callee_name(parent_of(outer)) in SPIES
    return parts(parts(outer)[1])[:1] if is_named and [n.type for n in parts(outer)[1:2]] == ["string"] else []
