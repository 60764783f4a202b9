"""What an operation on Python may break with no name or type to show it. Each hazard becomes a question."""

import builtins
import re
from collections.abc import Iterable, Iterator
from posixpath import dirname
from sys import stdlib_module_names

from tree_sitter import Node

from residents.domain.operation import Operation, parameter_in, split_place
from residents.domain.paths import is_test
from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import InUseError
from residents.refactoring.prose import stem_of
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.calls import constructions
from residents.refactoring.python.names import NameResolver, is_python
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.python.uses import UseSearch
from residents.refactoring.source import ancestors, descendants, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

# Decorators and base classes that neither register a definition nor look up its members, by full name.
_INERT = re.compile(
    r"(?:builtins|abc|collections|contextlib|dataclasses|enum|functools|typing|typing_extensions|attrs?)\."
    r"|pytest\.mark\.|(?:unittest\.)?mock\.|unittest\.(?:skip|expected)"
)
# Functions that have no side effects, by full name.
_PURE = re.compile(
    r"builtins\.(?!print|open|input|exec|eval|next|setattr|delattr|__import__)|pathlib\.\w*Path$|logging\.getLogger$"
    r"|(?:collections|dataclasses|datetime|decimal|enum|functools|math|operator|os\.path|re|typing)\.|os\.(?:getenv|environ\.get)$"
)
_STORES = re.compile(r"\]\s*=[^=]|\.(?:append|add|insert|setdefault|register)\w*\(")
_REFLECTS = re.compile(r"""asdict\(|\b(?:vars|fields)\(|__dict__|\b[gs]etattr\([^,]+,\s*[^\s"']""")
_LOADS = re.compile(r"""(?:import_module|__import__)\((?!["'][\w.]+["']\s*[,)])""")


def ask_about(codebase: Codebase, operation: Operation) -> None:
    """`codebase` reads the files as they were, and its draft holds the operation."""
    if operation.verb not in ("rename", "move", "merge", "delete") or parameter_in(operation.subjects[0]):
        return
    before, after = NameResolver(codebase), NameResolver(codebase.edited())
    for path, name in map(split_place, operation.subjects):
        if name and is_python(path):
            _DefinitionHazards(before, after, path, name).ask(operation)
        elif not name and (is_python(path) or f"{path}/__init__.py" in codebase.paths):
            _ask_about_loaders(before, after, path)
        destination = split_place(operation.to)[0]
        if operation.verb in ("move", "merge") and is_python(path) and is_python(destination) and destination != path:
            _ask_about_surroundings(before, after, path, destination)
    _ask_about_folders(before, after)
    _ask_about_shadows(before, after)


class _DefinitionHazards:
    """For a definition that Python or a library reaches by its name, or that does something by being defined."""

    def __init__(self, before: NameResolver, after: NameResolver, path: str, name: str) -> None:
        self._before, self._after = before, after
        self._path, self._name, self._word = path, name, last_part(name)
        self._source = before.source(path)
        self._search = UseSearch(before, path, name)
        binding = self._search.binding
        self._function = binding.definition("function_definition")
        self._definition = self._function or binding.definition("class_definition")
        self._owner = before.dotted_in(path, owner_of(name)) if owner_of(name) else None

    def ask(self, operation: Operation) -> None:
        codebase, is_rename = self._before.codebase, operation.verb == "rename"
        change = {"rename": f"is now {operation.to}", "move": f"has moved to {operation.to}", "delete": "is deleted"}
        said = f"{self._name} {change[operation.verb]}"
        if reason := self._reliance(operation.verb):
            codebase.doubt(self._path, f"{said}, but {reason}. Does anything rely on that?")
        if is_rename and self._owner and (base := self._search.namesakes.foreign_owner(self._owner, operation.to)):
            codebase.doubt(self._path, f"{said}, so it overrides the {operation.to} of {base}. Is that meant?")
        if operation.verb == "delete" and (call := next(self._effects(), None)):
            codebase.doubt(self._path, f"{said}, and `{field(call, 'function')}(...)` with it. Must that still run?")
        if operation.verb == "delete":
            self._check_positions()
        if operation.verb == "move" and not self._owner:
            self._ask_about_assignments(said)
        if is_rename:
            for source in self._readers():
                question = f"{said}. Is it meant at {{lines}}? If so, write the new name there."
                _ask(self._after, source, question, _spellings(source, self._word))

    def _check_positions(self) -> None:
        """Where a constructor is made from the fields, later ones would take the place of a deleted one."""
        names, owner = self._before, self._owner
        if not owner or not self._is_field() or names.member(owner, "__init__"):
            return
        classes = [node for kind in names.lineage(owner)[::-1] if (node := kind.definition("class_definition"))]
        made = (node for node in classes if syntax.decorators_of(node) or "NamedTuple" in field(node, "superclasses"))
        fields = list(dict.fromkeys(name for definition in made for name in _fields(definition)))
        if self._word not in fields:
            return
        places: list[str] = []
        for use in (use for use in constructions(names, owner) if use.role == "code"):
            pattern = next((node for node in list(ancestors(use.node))[:2] if node.type == "class_pattern"), None)
            call = syntax.call_of(use.node)
            given = syntax.arguments_of(call) if call else [node.children[0] for node in parts(pattern)[1:]]
            placed = [node.type for node in given if not node.type.startswith(("keyword_", "dictionary_splat"))]
            if len(placed) > fields.index(self._word) or "list_splat" in placed:
                places.append(f"{use.source.path} (line {use.line})")
        if places:
            cause = f"{self._word} is still given by its position in {listed(places, 20)}."
            raise InUseError(cause, "Remove those arguments first.")
        if any("NamedTuple" in field(definition, "superclasses") for definition in classes):
            question = f"{self._name} is deleted. Is such a tuple unpacked, or read by position?"
            names.codebase.doubt(self._path, question)

    def _ask_about_assignments(self, said: str) -> None:
        """The old module has imported a copy, which an assignment from outside no longer reaches."""
        after = self._after.source(self._path)
        if not after.bindings(after.root, self._word):
            return
        for path in sorted({use.source.path for use in self._search.uses() if use.role == "code"}):
            source = self._after.source(path)
            nodes = (parent_of(node) for node in source.identifiers(self._word) if syntax.is_attribute(node))
            holders = (node.children[0] for node in nodes if syntax.is_assigned(node))
            modules = (node for node in holders if (held := self._after.of(source, node)) and not held.name)
            question = f"{said}, and {self._path} imports a copy. Must the assignment at {{lines}} reach both?"
            _ask(self._after, source, question, modules)

    def _reliance(self, verb: str) -> str:
        if self._function and re.fullmatch(r"__\w+__", self._word):
            return "Python calls it by its name"
        if decorator := self._registrar():
            is_named_by_it = verb == "rename" and self._function and "." in decorator
            if (is_named_by_it and not self._is_fixture()) or self._is_unused(verb):
                return f"@{decorator} may register it when {self._path} is imported, or go by its name"
        if (base := self._library_base()) and not (is_test(self._path) and self._word.startswith("test")):
            if self._is_field():
                return f"{base} may read it by its name, or keep that name in stored data"
            if self._function and (f"super().{self._word}(" in text_of(self._function) or self._is_unused(verb)):
                return f"{base}, which is outside the project, may call it by its name"
        return ""

    def _is_unused(self, verb: str) -> bool:
        """If nothing in the project uses it, a framework may. A fixture is only found in the file where it stands."""
        if self._is_fixture():
            is_automatic = "autouse" in text_of(parent_of(self._function or self._source.root))
            return verb == "move" or (verb == "delete" and is_automatic)
        uses = (use for use in self._search.uses() if use.role in ("code", "import", "export"))
        return all(is_test(use.source.path) and not is_test(self._path) for use in uses)

    def _is_fixture(self) -> bool:
        return self._function is not None and syntax.is_fixture(self._function)

    def _is_field(self) -> bool:
        return bool(self._owner) and not self._definition and not all(map(syntax.is_attribute, self._nodes))

    @property
    def _nodes(self) -> tuple[Node, ...]:
        return self._search.binding.nodes

    def _registrar(self) -> str:
        """The first decorator that is not known only to wrap or mark it."""
        for decorator in syntax.decorators_of(self._definition) if self._definition else ():
            dotted = decorator.partition("(")[0]
            if dotted.endswith((".setter", ".getter", ".deleter", "property")):
                continue
            found = self._before.spelled(self._source, self._nodes[0], dotted)
            code = text_of(found and found.definition("function_definition"))
            only_wraps = re.search(r"\b(?:wraps|update_wrapper)\(", code) and not _STORES.search(code)
            if not only_wraps and not _INERT.match(_full_name(self._source, dotted)):
                return dotted
        return ""

    def _library_base(self) -> str:
        for kind in self._before.lineage(self._owner) if self._owner else ():
            for node, base in self._before.bases(kind).items():
                name = _full_name(self._before.source(kind.path), text_of(node))
                if base == scopes.FOREIGN and not _INERT.match(name):
                    return text_of(node)
        return ""

    def _effects(self) -> Iterator[Node]:
        """The calls in the value of a variable."""
        for binding in () if self._definition else self._nodes:
            value = parent_of(binding).child_by_field_name("right")
            for call in (node for node in (descendants(value) if value else ()) if node.type == "call"):
                is_of_literal = syntax.first_part(call.children[0]).type == "string"
                is_pure = is_of_literal or _PURE.match(_full_name(self._source, field(call, "function")))
                if not is_pure and not syntax.is_in_a_body(call):
                    yield call

    def _readers(self) -> Iterator[PythonSource]:
        """The files in which a string may well name it."""
        codebase, owner = self._before.codebase, last_part(owner_of(self._name))
        is_registered = self._registrar() and not self._is_fixture()
        is_of_library = self._is_field() and (self._library_base() or self._search.is_key)
        if is_registered or owner:
            for path in filter(is_python, codebase.holding(self._word if is_registered else owner)):
                text = codebase.text(path)
                is_spread = self._is_field() and re.search(rf"\b{owner}\([^()]*\*\*", text)
                if self._word in text and (is_registered or is_of_library or is_spread or _REFLECTS.search(text)):
                    yield self._after.source(path)


def _fields(definition: Node) -> Iterator[str]:
    """The fields of a class that its constructor takes by position."""
    for statement in parts(definition.child_by_field_name("body")):
        assignment = statement.children[0]
        is_apart = re.search(r"\bClassVar\b|\bKW_ONLY\b|\bkw_only=True|\binit=False", text_of(statement))
        is_declared = field(assignment, "type") or re.match(r"attr\.?ib\(", field(assignment, "right"))
        if assignment.type == "assignment" and is_declared and not is_apart:
            yield field(assignment, "left")


def _spellings(source: PythonSource, word: str) -> Iterator[Node]:
    """Strings and keywords that are the word, or a path or lookup with it, as `"-title"` and `title__in=` are."""
    for start, end in source.search(rf"(?:(?<!\w)|(?<=__)){word}(?=__|(?!\w))"):
        node = source.node_at(start, end)
        if node.type == "string_content":
            if re.fullmatch(r"-?[\w.:]+", text_of(node)) and not re.match(r"\.[a-z]{2,4}\b", source.after(end)):
                yield node
        elif parent_of(node).type == "keyword_argument" and not scopes.is_variable(node) and "__" in text_of(node):
            yield node


def _full_name(source: PythonSource, dotted: str) -> str:
    """The dotted name with the module that it is imported from. Empty for one of the file's own."""
    first, dot, rest = dotted.partition(".")
    bindings = source.bindings(source.root, first)
    for _, item in filter(None, map(scopes.item_around, bindings)):
        start = f"{item.module}.{item.name}".rstrip(".") if item.name or item.alias else first
        return start + dot + rest
    return f"builtins.{dotted}" if not bindings and hasattr(builtins, first) else ""


def _ask(names: NameResolver, source: PythonSource, question: str, nodes: Iterable[Node]) -> None:
    if lines := [source.line(node.start_byte) for node in nodes]:
        names.codebase.doubt(source.path, question, lines)


def _ask_about_loaders(before: NameResolver, after: NameResolver, path: str) -> None:
    """A module may be imported by a name that is put together, or that a setting gives to a library."""
    file = path if is_python(path) else f"{path}/__init__.py"
    modules, moved = before.codebase.modules(file), after.codebase.draft.moves.get(file)
    name, stem = modules.name_of(file), stem_of(file)
    if is_test(file) or (moved and after.codebase.modules(moved).name_of(moved) == name):
        return
    question = f"There is no module {name} any more. Is it loaded by a name at {{lines}}? If so, make that follow."
    package = owner_of(name)
    holders = {*after.codebase.holding(stem), *(after.codebase.holding(last_part(package)) if package else ())}
    prefix = re.compile(rf"""f?["']{re.escape(package)}\.(?:\{{|%s|["'])""")
    for source in map(after.source, sorted(filter(is_python, holders))):
        if not (loads := _LOADS.search(source.text)) and package:
            continue
        spans = source.search(rf"""(?<=["'])(?:{re.escape(stem)}|{re.escape(package or stem)})\b""")
        strings = [parent_of(source.node_at(*span)) for span in spans]
        named = [s for s in strings if re.fullmatch(rf"{re.escape(stem)}(?:\.[A-Z]\w*)?", syntax.string_value(s) or "")]
        built = [string for string in strings if package and prefix.match(text_of(string))]
        settings = [string for string in named if re.match(r"[A-Z_]+ *[:+=]", text_of(top_statement(string)))]
        _ask(after, source, question, named + built if loads else settings)


def _ask_about_folders(before: NameResolver, after: NameResolver) -> None:
    """`__file__` leads elsewhere, unless the whole folder has moved and is as deep as it was."""
    for old, new in after.codebase.draft.moves.items():
        if old in before.codebase.paths and is_python(new) and dirname(old) != dirname(new):
            is_whole = dirname(old) and not after.codebase.below(dirname(old)) and old.count("/") == new.count("/")
            if not is_whole and "__file__" in (source := after.source(new)).text:
                question = f"This file was {old}. Does `__file__` at {{lines}} still lead to the right place?"
                _ask(after, source, question, source.variables("__file__", source.root))


def _ask_about_shadows(before: NameResolver, after: NameResolver) -> None:
    """Importing a module sets its name in its package, over whatever `__init__.py` meant by that."""
    for new in filter(is_python, after.codebase.paths - before.codebase.paths):
        if (package := f"{dirname(new)}/__init__.py") in after.codebase.paths and package != new:
            source, stem = after.source(package), stem_of(new)
            own = (f".{stem}.", f"..{stem}.", f"{after.codebase.modules(new).name_of(new)}.")
            others = () if f"{_full_name(source, stem)}.".startswith(own) else source.bindings(source.root, stem)
            question = (
                f"Importing {new} replaces the `{stem}` of {{lines}}. Give that another name, if it is still used."
            )
            _ask(after, source, question, others)


def _ask_about_surroundings(before: NameResolver, after: NameResolver, path: str, destination: str) -> None:
    """Moved code may have depended on the file that it stood in."""
    source, was, now = before.source(path), before.source(destination), after.source(destination)
    said = f"Code has come here from {path}."

    def arrived(variable: str) -> list[Node]:
        known = {text_of(syntax.statement_of(node)) for node in was.variables(variable, was.root)}
        return [node for node in now.variables(variable, now.root) if text_of(syntax.statement_of(node)) not in known]

    def line(node: Node) -> str:
        return now.after(now.line_start(node.start_byte))

    is_beside = dirname(path) == dirname(destination)
    files = (node for node in arrived("__file__") if not (is_beside and re.search(r"dirname|\.parent", line(node))))
    _ask(after, now, f"{said} Does `__file__` at {{lines}} still lead to the right place?", files)
    module = before.codebase.modules(path).name_of(path)
    quoted = re.compile(rf"""["']{re.escape(module)}["']""")
    names = [node for node in arrived("__name__") if "__main__" not in line(node)]
    if names and not any(quoted.search(before.codebase.text(p)) for p in before.codebase.holding(last_part(module))):
        names = [node for node in names if "logger" not in line(node).lower()]  # nothing sets it up by that name
    _ask(after, now, f"{said} Does anything rely on `__name__` at {{lines}} being {module}?", names)
    if len(scripts := _scripts(now)) > max(1, len(_scripts(was))):
        _ask(after, now, f"{said} Should both of the blocks at {{lines}} run when this file is a script?", scripts)
    question = f"{said} There, `sys.path` was changed before the import at {{lines}}. Can it be found without that?"
    _ask(after, now, question, _imports_off_the_path(source, was, now))


def _scripts(source: PythonSource) -> list[Node]:
    return list(filter(syntax.is_main_block, parts(source.root)))


def _imports_off_the_path(source: PythonSource, was: PythonSource, now: PythonSource) -> Iterator[Node]:
    changes = [start for start, _ in source.search(r"\bsys\.path(?:\.(?:insert|append|extend)\(|\S* \+?= )")]
    later = (node for node in source.imports() if changes and node.start_byte > changes[0])
    modules = {item.module for node in later for item in scopes.items_of(node).values()}
    modules -= {item.module for item in was.import_items().values()}
    modules = {module for module in modules if module.partition(".")[0] not in {"", *stdlib_module_names}}
    return (node for node in now.imports() if any(i.module in modules for i in scopes.items_of(node).values()))
