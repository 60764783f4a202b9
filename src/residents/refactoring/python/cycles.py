"""Import cycles that would fail, found by following the imports in the order that Python runs them, and broken."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import takewhile
from posixpath import dirname
from textwrap import indent
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.imports import adding, is_reexported, with_imports, with_type_imports, without_imports
from residents.refactoring.python.layout import Layout
from residents.refactoring.python.names import NameResolver, is_package, is_python
from residents.refactoring.python.scopes import Binding, Imported, PythonSource
from residents.refactoring.source import Splice, ancestors, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of

_MOST_DEFERRED = 8  # where more imports would have to wait, the modules are cut wrongly


class _Step(NamedTuple):
    """An import that a module is in the middle of."""

    path: str
    start: int
    imported: Imported


_Cycles = dict[tuple[str, str], list[_Step]]  # by the file that fails, and the name that it does not get


def break_cycles(before: Codebase) -> None:
    """Breaks the import cycles that an operation made. One that cannot be broken becomes a question."""
    search = CycleSearch(before)
    if after := search.broken(may_import_late=True):
        before.draft = after.draft
        return
    (path, name), steps = next(iter(search.made.items()))
    files = " imports ".join([*(step.path for step in steps), steps[0].path])
    before.doubts[path].append(f"This file can no longer import {name}, since {files}. Break that import cycle.")


class CycleSearch:
    """For a codebase that reads the files as they were, and has the edits in its draft."""

    def __init__(self, before: Codebase) -> None:
        self._before = before
        self._old_order = _ImportOrder(before)
        self.made = self._new_cycles(before.edited())

    def broken(self, *, may_import_late: bool) -> Codebase | None:
        """The edited files, with the imports that close a cycle put off. None if that is not enough."""
        after, cycles = self._before.edited(), self.made
        for _ in range(_MOST_DEFERRED):
            if not cycles:
                return after
            names, counts = NameResolver(after), Counter(step for steps in cycles.values() for step in steps)
            if shortcut := _shortcut(names, last := next(iter(cycles.values()))[-1]):
                after.write(last.path, shortcut)
                cycles = self._new_cycles(after := after.edited())
                continue
            steps = [step for step in next(iter(cycles.values())) if after.may_edit(step.path)]
            steps.sort(key=lambda step: (step.imported in _imports(self._before, step.path), -counts[step]))
            options = sorted(filter(None, (_Deferral.of(names, step) for step in steps)), key=lambda o: bool(o.late))
            possible = (option for option in options if may_import_late or not option.late)
            if not (best := next((option for option in possible if not option.is_needed_elsewhere(after)), None)):
                return None
            after.write(best.source.path, best.text(names))
            cycles = self._new_cycles(after := after.edited())
        return None

    def _new_cycles(self, after: Codebase) -> _Cycles:
        before, paths = self._before, filter(is_python, after.draft.paths)
        changed = [path for path in paths if _imports(after, path) - _imports(before, path)]
        if not (cycles := _ImportOrder(after).cycles(changed)):
            return {}
        origins = {new: old for old, new in after.draft.moves.items() if old in before.paths}
        entries = [origins.get(step.path, step.path) for steps in cycles.values() for step in steps]
        known = self._old_order.cycles(path for path in [*changed, *entries] if path in before.paths)
        return {key: steps for key, steps in cycles.items() if (origins.get(key[0], key[0]), key[1]) not in known}


def _shortcut(names: NameResolver, step: _Step) -> str:
    """The file's text with a name imported from where it is defined, and not from a module that only hands it on."""
    source, item = names.source(step.path), step.imported
    found, statement = names.imported(step.path, item), parent_of(source.node_at(step.start, step.start + 1))
    is_indirect = found and found.name == item.name and found.path not in (names.module(item.module, step.path), "")
    if not found or not is_indirect or parent_of(statement) != source.root or not names.codebase.may_edit(step.path):
        return ""
    direct = item._replace(
        module=Layout(names).spelling(found.path, step.path, found.path, "." * item.module.startswith("."))
    )
    source = PythonSource(step.path, with_imports(names, step.path, source.text, [direct]))
    items = (
        pair for node in source.imports() if not syntax.is_in_a_body(node) for pair in scopes.items_of(node).items()
    )
    return without_imports(source, [node for node, known in items if known == item])


def _imports(codebase: Codebase, path: str) -> set[Imported]:
    return {step.imported for step in _steps(path, codebase.text(path))}


@lru_cache(maxsize=2048)
def _steps(path: str, text: str) -> tuple[_Step, ...]:
    """The imports that run when the module does."""
    statements = filter(_runs_at_once, PythonSource(path, text).imports()) if "import" in text else ()
    return tuple(_Step(path, node.start_byte, item) for node in statements for item in scopes.items_of(node).values())


def _runs_at_once(node: Node) -> bool:
    return not (syntax.is_in_main_block(node) or syntax.is_in_a_body(node) or syntax.is_for_types(node))


class _ImportOrder:
    def __init__(self, codebase: Codebase) -> None:
        self._names = NameResolver(codebase)
        self._loaded: set[str] = set()
        self._running: dict[str, _Step] = {}
        self._met: list[list[str]] = []  # every cycle, harmless ones too
        self._failed: _Cycles = {}
        self._entered: set[str] = set()
        self._missing = cache(self._first_missing)
        self._plan = cache(self._resolved)

    def cycles(self, paths: Iterable[str]) -> _Cycles:
        """Whether one fails depends on the module at which it is entered, so each is tried."""
        own = set(entries := list(dict.fromkeys(paths)))
        for entry in (entry for entry in entries if entry not in self._entered):
            self._entered.add(entry)
            self._loaded, self._met = set(), []
            self._load(entry)
            entries += sorted({path for cycle in self._met if own.intersection(cycle) for path in cycle} - {*entries})
        return self._failed

    def _load(self, path: str) -> None:
        package = f"{dirname(dirname(path)) if is_package(path) else dirname(path)}/__init__.py"
        if package not in self._loaded and package in self._names.codebase.paths:
            self._load(package)
        if path in self._loaded:
            return
        self._loaded.add(path)
        for step, module, name in self._plan(path):
            self._running[path] = step
            if module not in self._loaded:
                self._load(module)
            elif module in self._running:
                self._met.append(cycle := list(self._running)[list(self._running).index(module) :])
                if missing := self._missing(step, name, self._running[module]):
                    self._failed.setdefault((path, missing), [self._running[member] for member in cycle])
        self._running.pop(path, None)

    def _resolved(self, path: str) -> list[tuple[_Step, str, str]]:
        """Each import from the project, with its module and the name that it takes from there."""
        found: list[tuple[_Step, str, str]] = []
        for step in _steps(path, self._names.codebase.text(path)):
            module, name = self._names.module(step.imported.module, path), step.imported.name
            inner = self._names.submodule(module, name) if name else module
            found += [(step, inner, name * (inner == module))] if is_python(inner) and inner != path else []
        return found

    def _first_missing(self, step: _Step, name: str, paused: _Step) -> str:
        """The first name that an import takes from a half-loaded module before that module has defined it."""
        source = self._names.source(step.path)
        uses = () if name else source.variables(step.imported.variable, source.root)
        outer = (node for use in uses if syntax.is_evaluated_at_once(source, use) for node in ancestors(use))
        attributes = (node.children for node in outer if node.type == "attribute")
        taken = [text_of(a[-1]) for a in attributes if self._names.of(source, a[0]) == Binding(paused.path)]
        return next((word for word in ([name] if name else taken) if not self._is_ready(paused, word)), "")

    def _is_ready(self, paused: _Step, name: str) -> bool:
        source = self._names.source(paused.path)
        if bindings := [node for node in source.bindings(source.root, name) if not syntax.is_for_types(node)]:
            return bindings[0].start_byte < paused.start
        stars = [step.start for step in _steps(source.path, source.text) if step.imported.name == "*"]
        return name != "*" and (not stars or stars[0] < paused.start)


class _Deferral(NamedTuple):
    """One import statement, whose names only annotations and the bodies of functions need."""

    source: PythonSource
    items: dict[Node, Imported]
    annotations: dict[Imported, list[Node]]
    late: dict[Node, list[Imported]]  # by function

    @staticmethod
    def of(names: NameResolver, step: _Step) -> "_Deferral | None":
        source = names.source(step.path)
        statement = parent_of(source.node_at(step.start, step.start + 1))
        found = _Deferral(source, scopes.items_of(statement), {}, {})
        if parent_of(statement) != source.root or names.codebase.is_kept_line(step.path, source.line(step.start)):
            return None
        for item in found.items.values():
            uses = [node for node in source.mentions(item.variable) if not scopes.import_around(node)]
            if not uses or source.exports(item.variable):
                return None
            for node in uses:
                if syntax.formatted_globals(node):
                    return None
                if (syntax.annotation_around(node) and not syntax.reads_annotations(source)) or node.type == "string":
                    found.annotations.setdefault(item, []).append(node)
                elif (function := scopes.function_around(node)) and not _is_called_at_once(source, function):
                    found.late.setdefault(function, []).append(item)
                else:
                    return None
        return found

    def is_needed_elsewhere(self, codebase: Codebase) -> bool:
        return any(is_reexported(codebase, self.source.path, item.variable) for item in self.items.values())

    def text(self, names: NameResolver) -> str:
        source = PythonSource(self.source.path, self.source.spliced([*self._quotes(), *self._late_imports(names)]))
        statements = (node for node in parts(source.root) if node.type in scopes.IMPORTS)
        items = [pair for statement in statements for pair in scopes.items_of(statement).items()]
        text = without_imports(source, [node for node, item in items if item in self.items.values()])
        return with_type_imports(names, source.path, text, self.annotations)

    def _quotes(self) -> Iterator[Splice]:
        for node in (node for nodes in self.annotations.values() for node in nodes):
            annotation = syntax.annotation_around(node)
            if annotation and node.type != "string" and not syntax.postpones_annotations(self.source):
                yield Splice.of(annotation, syntax.quoted(annotation))

    def _late_imports(self, names: NameResolver) -> Iterator[Splice]:
        for function, items in self.late.items():
            statements = parts(function.child_by_field_name("body"))
            first = statements[len(statements) > 1 and syntax.is_docstring(statements[0])]
            known = list(takewhile(lambda node: node.type in scopes.IMPORTS, statements[statements.index(first) :]))
            if self.source.before(first.start_byte).strip():
                yield Splice(first.start_byte, first.start_byte, "".join(f"{item}; " for item in dict.fromkeys(items)))
            elif known:
                yield from (
                    splice for item in dict.fromkeys(items) for splice in adding(names, self.source, item, known)
                )
            else:
                at, lines = self.source.block(*first.byte_range)[0], with_imports(names, self.source.path, "", items)
                yield Splice(at, at, indent(lines, self.source.indent(first.start_byte)) + "\n")


def _is_called_at_once(source: PythonSource, function: Node) -> bool:
    """Whether the function, its class, or something that uses them is called while the module is imported."""
    names = source.dependents([field(syntax.definition_in(top_statement(function)), "name") or "_"])
    uses = (node for name in names for node in source.variables(name, source.root) if not syntax.is_in_a_body(node))
    return any(syntax.call_of(node) or parent_of(node).type == "decorator" for node in uses)
