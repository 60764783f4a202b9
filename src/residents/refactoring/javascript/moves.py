"""Moving definitions from one file to another, with what they need."""

import re
from collections.abc import Iterable, Iterator, Sequence
from posixpath import dirname

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.cycles import check_cycles, reaches
from residents.refactoring.javascript.editor import ScriptEditor
from residents.refactoring.javascript.imports import (
    ScriptImport,
    bound_by,
    imported,
    is_directive,
    is_export_list,
    is_import,
    lines_of,
    may_import,
    unused_imports,
    without,
)
from residents.refactoring.javascript.origins import Origins, picked
from residents.refactoring.javascript.paths import ask_about_convention, location_reads, updated_specifiers
from residents.refactoring.javascript.redirect import ImportRedirect, renamed
from residents.refactoring.javascript.scopes import Script, child
from residents.refactoring.javascript.statements import (
    defined_by,
    exported_variable,
    is_hoisted,
    is_only_type,
    local_exports,
    separate,
    statements_of,
    unexported,
)
from residents.refactoring.source import Splice, contains, descendants, parts, top_statement
from residents.syntax.languages.grammar import text_of


def move_definitions(codebase: Codebase, path: str, names: Sequence[str], destination: str) -> None:
    names = _separated(codebase, path, names)
    with codebase.step() as later:
        _ScriptMove(later, path, destination, names).make()
    check_cycles(codebase, path, destination)


def merge_modules(codebase: Codebase, path: str, destination: str) -> None:
    script = Script(path, codebase.text(path))
    if script.is_commonjs and script.stars:
        raise OperationError(f"{path} re-exports all of another module.", "Merge it by hand.")
    re_exported = {name for name, node in script.exports.items() if child(top_statement(node), "source")}
    target = Script(destination, codebase.text(destination))
    if _keeps_default(script, target) and not reaches(Origins(codebase), destination, path):
        re_exported.add("default")
    _separated(codebase, path, sorted(script.exports.keys() - local_exports(script).keys() - re_exported))
    with codebase.step() as later:
        _ScriptMove(later, path, destination, None).make()
        later.remove(path)
    check_cycles(codebase, path, destination)


def _keeps_default(source: Script, target: Script) -> bool:
    """Whether the default export of a merged file can be the destination's default export."""
    return source.is_esm and "default" not in target.exports


def _separated(codebase: Codebase, path: str, names: Sequence[str]) -> list[str]:
    """Gives each definition a statement of its own, and returns the names of their variables."""
    script = Script(path, codebase.text(path))
    editor, variables = ScriptEditor(codebase, script, script), list[str]()
    for name in names:
        if editor.script.top(name) or name not in local_exports(editor.script):
            separate(editor, name)
        if not editor.script.top(name) and name not in local_exports(editor.script):
            raise OperationError(f"{name} is not declared at the top of {path}.", "Move it by hand.")
        variables.append(name if editor.script.top(name) else local_exports(editor.script)[name][0])
    editor.save()
    return variables


class _ScriptMove:
    """Moves the named definitions, or the whole file if `names` is None. Start at `make`."""

    def __init__(self, codebase: Codebase, path: str, destination: str, names: Sequence[str] | None) -> None:
        self._codebase, self._origins, self._is_merge = codebase, Origins(codebase), names is None
        self._source, self._target = self._origins.script(path), self._origins.script(destination)
        source = self._source
        self._old, self._new = ScriptEditor(codebase, source, source), ScriptEditor(codebase, self._target, source)
        self._exports = local_exports(source)
        own = [node for node in parts(source.root) if not is_import(node) and not is_directive(node)]
        listed_here = {exported_variable(source, node) for node in source.exports.values()}
        self._code = {node: [use for use in source.outside(node) if use not in listed_here] for node in own}
        self._defines = {node: defined_by(source, node) for node in self._code}
        self._names = {name for defined in self._defines.values() for name in defined if names is None or name in names}
        if missing := set(names or ()) - self._names:
            raise OperationError(f"{path} only imports {listed(missing)}.", "Name the file that defines it.")
        self._redirect = ImportRedirect(self._origins, source, destination, is_merge=self._is_merge)

    # What goes

    def _moved(self) -> list[Node]:
        if self._is_merge:
            return [node for node in self._code if not is_export_list(node) or child(node, "source")]
        return [node for node in self._code if self._names.intersection(self._defines[node])]

    def _uses(self, *, is_moved: bool) -> list[Node]:
        """The variables in the code that goes, or in the code that stays."""
        moved = set(self._moved())
        return [use for node, uses in self._code.items() if (node in moved) == is_moved for use in uses]

    def _uses_of_staying(self) -> list[Node]:
        own = {name for names in self._defines.values() for name in names} - self._names
        return [use for use in self._uses(is_moved=True) if text_of(use) in own]

    def _uses_of_moved(self) -> list[Node]:
        return [use for use in self._uses(is_moved=False) if text_of(use) in self._names]

    def _add_dependencies(self) -> None:
        """Takes along what only the moved code needs, and what would make the two files import each other."""
        source = self._source
        imports_target = reaches(self._origins, source.path, self._target.path)
        is_imported_back = reaches(self._origins, self._target.path, source.path)
        while True:
            self._names.update(name for node in self._moved() for name in self._defines[node])
            needs = self._uses_of_staying()
            more = set(filter(self._is_private, set(map(text_of, needs))))
            more |= {text_of(use) for use in needs if self._is_reassigned(use)}
            goes_back = any(not scopes.is_in_type(use) for use in self._uses_of_moved()) or self._still_exported()
            if not more and (goes_back or imports_target) and not is_imported_back:
                more = {text_of(use) for use in needs if not scopes.is_in_type(use)}
            if not more:
                return
            self._names |= more

    def _is_private(self, name: str) -> bool:
        """Whether only the moved code uses this definition, so that it can move too."""
        own = statements_of(self._source, name)
        users = (node for node in self._code.keys() - {*self._moved(), *own} if name in map(text_of, self._code[node]))
        is_exported = any(local == name for local, _ in self._exports.values())
        is_alone = all(len(self._defines[node]) == 1 for node in own)
        return is_alone and not is_exported and not any(users) and not self._target.top(name)

    def _is_reassigned(self, use: Node) -> bool:
        """Such a variable cannot be imported: an import is read-only, and `require` takes a copy."""
        writes = filter(scopes.is_written, self._source.references(self._source.top(text_of(use))[0]))
        return scopes.is_written(use) or (self._old.is_commonjs and any(writes))

    def _moved_exports(self) -> dict[str, str]:
        """The variables that go, by the names under which they are exported."""
        return {name: local for name, (local, _) in self._exports.items() if self._is_merge or local in self._names}

    def _still_exported(self) -> set[str]:
        return set() if self._is_merge else self._redirect.must_stay(self._moved_exports())

    def _check(self) -> None:
        source, target = self._source, self._target
        if reassigned := sorted({text_of(use) for use in self._uses_of_moved() if self._is_reassigned(use)}):
            cause = f"{listed(reassigned)} is assigned to, and both {source.path} and {target.path} would use it."
            raise OperationError(cause, "Move the functions that use it together.")
        if source.is_typed and not target.is_typed:
            raise OperationError(f"{target.path} cannot hold TypeScript.", "Name a TypeScript file.")
        inside = (node for statement in self._moved() for node in descendants(statement))
        if target.path.endswith("ts") and any(node.type.startswith("jsx_") for node in inside):
            raise OperationError(f"{target.path} cannot hold JSX.", "Name a .tsx file.")
        for use in self._uses(is_moved=True):
            name, is_global = text_of(use), not source.binding(use)
            if is_global and name in ("exports", "module") and not self._is_merge and use.type == "identifier":
                raise OperationError(f"The moved code uses the `{name}` of {source.path}.", "Move it by hand.")
            if is_global and target.top(name):
                raise OperationError(f"The {name} of {target.path} would hide the global one.", "Rename it first.")
        for name in sorted(self._names):
            is_same = all(self._origins.of(node) == source.top(name)[0] for node in target.top(name))
            is_global = any(scopes.is_variable(node) and not target.binding(node) for node in target.names(name))
            is_offered = name in target.exports and self._origins.export(target, name) != source.top(name)[0]
            if not is_same or is_offered or (is_global and (source.is_esm or source.is_commonjs)):
                raise OperationError(f"{target.path} already has a {name}.", "Rename one of them first.")

    # The edits

    def make(self) -> None:
        self._add_dependencies()
        self._check()
        source, new, offers = self._source, self._new, self._moved_exports()
        is_first = not self._target.text.strip() and not self._needs_names()
        stays_default = is_first or (self._is_merge and _keeps_default(source, self._target))
        new_names = {name: name if name != "default" or stays_default else local for name, local in offers.items()}
        self._redirect.new_names, self._redirect.variables = new_names, offers
        kept = self._still_exported()
        text, imports = self._moved_code()
        re_exported = self._redirect.drop_own_imports(new, self._names)
        self._insert(text)
        for wanted in imports:
            new.add_import(wanted)
        for local, name in (*((local, new_names[name]) for name, local in offers.items()), *re_exported):
            new.export(local, name, is_type=is_only_type(source, local))
        if not self._is_merge:
            self._edit_source(new_names, kept)
        new.drop(unused_imports(self._target, new.script))
        new.save()
        self._redirect.edit_users()
        self._ask_about_aliases(offers.keys() - kept)
        self._ask_about_place(offers.keys() - kept)

    def _ask_about_aliases(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            question = f"{name} is now in {self._target.path}. Is it imported at {{lines}}? If so, make that follow."
            for user in self._origins.holding(name):
                nodes = (node for node in user.names(name) if may_import(self._origins, node, self._source.path, name))
                if lines := [user.line(node.start_byte) for node in nodes]:
                    self._codebase.doubt(user.path, question, lines)

    def _needs_names(self) -> bool:
        """Whether a CommonJS destination exports several things, so that none can be all of `module.exports`."""
        return (
            self._new.is_commonjs
            and len(set(map(text_of, self._uses_of_moved())) | {*self._moved_exports().values()}) > 1
        )

    def _moved_code(self) -> tuple[str, list[ScriptImport]]:
        """The moved code as the destination must have it, and what that must import."""
        source, moved = self._source, self._moved()
        moves = {source.path: self._target.path}
        splices = [*updated_specifiers(self._codebase, source, moves), *(s for n in moved for s in unexported(n))]
        imports: list[ScriptImport] = []
        uses: dict[str, list[Node]] = {}
        for use in self._uses(is_moved=True):
            binding = source.binding(use)
            if binding and text_of(use) not in self._names and top_statement(binding) not in moved:
                uses.setdefault(text_of(use), []).append(use)
        for name in self._also_needed():
            uses.setdefault(name, [])
        for name, nodes in uses.items():
            splices += self._import_variable(name, nodes, imports)
        splices += self._documented_types({*uses, *self._names})
        pieces = [source.piece(*span, splices).strip("\n") for span in self._spans()]
        text = "\n\n".join(filter(None, [self._heading(), *pieces]))
        return text, imports

    def _ask_about_place(self, gone: Iterable[str]) -> None:
        """Asks about code that depends on which file it is in, where no import shows that."""
        source, path, spans = self._source, self._target.path, self._spans()

        def goes(offset: int) -> bool:
            return any(start <= offset < end for start, end in spans)

        is_other_folder = dirname(source.path) != dirname(path)
        if any(map(goes, location_reads(source, is_other_folder=is_other_folder, is_other_file=True))):
            self._codebase.doubt(path, f"Code from {source.path} asks where its file is. Is it still right?")
        for name in sorted(gone) if not self._is_merge else ():
            ask_about_convention(self._origins, source.path, name)
        for name in source.exports if not self._is_merge else ():
            for key in filter(self._origins.is_sibling, source.names(name)):
                if goes(key.start_byte) != (name in self._moved_exports()):
                    question = f"`this.{name}` meant an export of {source.path}, and the two have parted. What now?"
                    self._codebase.doubt(path if goes(key.start_byte) else source.path, question)

    def _documented_types(self, known: set[str]) -> Iterator[Splice]:
        """Rewrites JSDoc types that stay behind as `import(...)` types, which need no import at run time."""
        source = self._source
        for name, (local, _) in self._exports.items() if not source.is_typed else ():
            for start, end in source.find(local) if local not in known and not self._target.top(local) else ():
                if re.search(r"^\s*/?\*.*@\w+\s*\{[^}]*(?<![.\w])$", source.before(start)) and local[0].isupper():
                    yield Splice(
                        start, end, f"import({self._new.written(ScriptImport(local, name, source.path))}).{name}"
                    )

    def _heading(self) -> str:
        """The comment above the imports of a merged file, unless the other file says the same."""
        first = next((node for node in parts(self._source.root) if text_of(node)[:2] != "#!"), None)
        end = min([first.start_byte if first else 0, *(start for start, _ in self._spans())])
        heading = re.sub(r"^#!.*", "", self._source.between(0, end)).strip() if self._is_merge else ""
        return "" if heading in self._target.text else heading

    def _also_needed(self) -> Iterator[str]:
        """Imports that no moved code names, but that JSX, JSDoc or a re-export needs."""
        source, text = self._source, "".join(self._source.between(*span) for span in self._spans())
        names = ["React"] if re.search("</|/>", text) else []
        names += re.findall(r"@(?:param|returns?|type)\s*\{(\w+)", text) if not source.is_typed else []
        names += self._moved_exports().values()
        return (name for name in names if any(imported(self._origins, node) for node in source.top(name)))

    def _spans(self) -> list[tuple[int, int]]:
        """The text to move. Adjacent statements are one span, with whatever lies between them."""
        source, moved, spans = self._source, self._moved(), list[tuple[int, int]]()
        for place, statement in enumerate(statements := parts(source.root)):
            is_for_effect = self._is_merge and is_import(statement) and not bound_by(statement)
            string = next((node for node in source.specifiers if contains(statement, node)), None)
            is_of_target = string is not None and self._origins.path_of(string) == self._target.path
            if not (statement in moved or is_for_effect) or (
                is_of_target and (is_for_effect or child(statement, "source"))
            ):
                continue
            if source.before(statement.start_byte).strip():
                raise OperationError(f"{text_of(statement)[:40]} shares its line with other code.", "Move it by hand.")
            start, end = lines_of(source, statement)
            if self._is_merge and place:
                start = source.line_end(statements[place - 1].end_byte - 1)
            if spans and not source.data[spans[-1][1] : start].strip():
                start = spans.pop()[0]
            spans.append((start, end))
        return spans

    def _import_variable(self, name: str, uses: list[Node], imports: list[ScriptImport]) -> list[Splice]:
        """Makes a variable of the old file known in the new one."""
        source, target, origins = self._source, self._target, self._origins
        declaration = source.top(name)[0]
        if not (wanted := imported(origins, declaration)):
            offered = next((key for key, (local, _) in self._exports.items() if local == name), name)
            is_type = is_only_type(source, name) or all(map(scopes.is_in_type, uses))
            wanted = ScriptImport(name, offered, source.path, is_type=is_type)
        origin = origins.of(declaration)
        if origin and origins.script_of(origin) is target:
            return self._use_local_variable(origin, uses)
        own = (node for statement in parts(target.root) if is_import(statement) for node in bound_by(statement))
        same = [node for node in own if self._is_same(node, wanted, origin)]
        local = next((text_of(node) for node in same if text_of(node) == name or not self._is_hidden(node, uses)), name)
        while not any(text_of(node) == local for node in same) and self._is_taken(local):
            local += "_"
        imports.append(wanted._replace(local=local))
        return [renamed(use, local) for use in uses if local != name]

    def _is_taken(self, name: str) -> bool:
        nodes = filter(scopes.is_variable, self._target.names(name))
        return any(self._target.binding(node) in (None, *self._target.top(name)) for node in nodes)

    def _is_hidden(self, declaration: Node, uses: list[Node]) -> bool:
        return any(self._source.binding(use, text_of(declaration)) for use in uses)

    def _is_same(self, declaration: Node, wanted: ScriptImport, origin: Node | None) -> bool:
        other = imported(self._origins, declaration)
        module = wanted.path or wanted.written
        is_alike = other is not None and other.name == wanted.name and (other.path or other.written) == module
        return is_alike or self._origins.of(declaration) == origin

    def _use_local_variable(self, origin: Node, uses: list[Node]) -> list[Splice]:
        """Edits the uses of something that the moved code imported from its destination."""
        target, own = self._target, {name: local for name, (local, _) in local_exports(self._target).items()}
        if origin.type != "program" and scopes.scope_of(origin) == target.root:
            return [renamed(use, text_of(origin)) for use in uses]
        splices: list[Splice] = []
        for use in uses:
            key = next(iter(picked(use)), None) if origin.type == "program" else origin
            if not key or (origin.type == "program" and not scopes.receiver_of(key)):
                raise OperationError(f"The moved code uses {target.path} as a whole.", "Move it by hand.")
            name = text_of(key) if "identifier" in key.type else "default"
            if name not in own:
                separate(self._new, name)
                own = {name: local for name, (local, _) in local_exports(self._new.script).items()}
            if name not in own:
                raise OperationError(f"{target.path} has no variable for its {name}.", "Move the code by hand.")
            splices.append(
                Splice.of(scopes.access_of(key), own[name]) if origin.type == "program" else renamed(use, own[name])
            )
        return splices

    def _insert(self, text: str) -> None:
        """Inserts the moved code at the end of the destination, unless code there needs it earlier."""
        new = self._new
        if not new.script.text.strip():
            directives = [node for node in parts(self._source.root) if is_directive(node) and text_of(node)[0] != "#"]
            new.insert(0, "\n\n".join([*map(text_of, directives), text]))
            return
        script, offset = new.script, new.bottom()
        late = {name for name in self._names if not is_hoisted(self._source, name)}
        code = [node for node in parts(script.root) if not is_import(node) and node.end_byte <= offset]
        users = [node for node in code if self._names.intersection(map(text_of, script.outside(node)))]
        if users and late:
            arrived = Script(script.path, text)
            on_load = (use for use in arrived.outside(arrived.root) if scopes.is_run_on_load(use))
            needs = [node for use in on_load for node in _needs(script, text_of(use)) if not is_import(node)]
            offset = max([new.top(), *(script.line_end(node.end_byte - 1) for node in needs)])
            early = (use for node in users if node.start_byte < offset for use in script.outside(node))
            if names := sorted({text_of(use) for use in early if scopes.is_run_on_load(use)} & late):
                cause = f"{script.path} would use {listed(names)} on loading, before it can be defined there."
                raise OperationError(cause, "Choose another file.")
        if text:
            new.insert(offset, text)

    def _edit_source(self, new_names: dict[str, str], kept: set[str]) -> None:
        source, old, new, path = self._source, self._old, self._new, self._target.path
        back = self._uses_of_moved()
        listings = [node for local, node in self._exports.values() if local in self._names]
        listings = [node for node in listings if not scopes.scope_of(node)]
        staying = [self._exports[name][1] for name in kept] if old.is_commonjs else []
        old.apply(without(source, [node for node in listings if node not in staying], self._spans()))
        offered = {local: new_names[name] for name, local in self._moved_exports().items()}
        for local in dict.fromkeys([*map(text_of, back), *(self._exports[name][0] for name in kept if staying)]):
            is_type = all(scopes.is_in_type(use) for use in back if text_of(use) == local) and source.is_typed
            new.export(local, offered.get(local, local), is_type=is_only_type(source, local))
            old.add_import(ScriptImport(local, offered.get(local, local), path, is_type=is_type))
        for name in sorted(kept) if not staying else ():
            old.re_export(
                ScriptImport(name, new_names[name], path, is_type=is_only_type(source, self._exports[name][0]))
            )
        for name in dict.fromkeys(map(text_of, self._uses_of_staying())):
            if all(local != name for local, _ in self._exports.values()):
                old.export(name, name, is_type=is_only_type(source, name))
        old.drop(unused_imports(source, old.script))
        if source.is_esm and source.is_typed and not old.script.is_esm:
            old.insert(len(old.script.data), f"export {{}}{old.end}")  # or its names would be global
        old.save()


def _needs(script: Script, name: str) -> list[Node]:
    """The statements that must have run before a name is used."""
    names, found = [name], list[Node]()
    for name in names:
        for statement in statements_of(script, name):
            found += [] if is_hoisted(script, name) else [statement]
            names += dict.fromkeys(text_of(use) for use in script.outside(statement) if text_of(use) not in names)
    return found
