"""Import cycles that would fail, found by following the imports in the order that Python runs them, and broken."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from posixpath import dirname
from typing import NamedTuple

from tree_sitter import Node

from residents.refactor.codebase import Codebase
from residents.refactor.python import scopes
from residents.refactor.python.imports import is_reexported, with_imports, with_type_imports, without_imports
from residents.refactor.python.names import NameResolver, is_package, is_python
from residents.refactor.python.scopes import Binding, Imported, PythonSource
from residents.refactor.source import Splice, ancestors, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

_MOST_DEFERRED = 8  # where more imports would have to wait, the modules are cut wrongly


class _Step(NamedTuple):
    """An import that a module is in the middle of."""

    path: str
    start: int
    imported: Imported


_Cycles = dict[tuple[str, str], list[_Step]]  # by the file that fails, and the name that it does not get


def break_cycles(before: Codebase) -> None:
    """Those that an operation made. One that cannot be broken is asked about."""
    if draft := without_cycles(before, may_import_late=True):
        before.draft = draft.draft
        return
    for (path, name), steps in list(_new_cycles(before, before.edited()).items())[:1]:
        files = " imports ".join([*(step.path for step in steps), steps[0].path])
        question = f"This file can no longer import {name}, since {files}. Break that import cycle."
        before.doubts[path].append(question)


def without_cycles(before: Codebase, *, may_import_late: bool) -> Codebase | None:
    """The edited files, with the imports that close a cycle put off. None if that is not enough."""
    after = before.edited()
    for _ in range(_MOST_DEFERRED):
        if not (cycles := _new_cycles(before, after)):
            return after
        names, steps = NameResolver(after), next(iter(cycles.values()))
        options = [found for step in steps if after.may_edit(step.path) and (found := _Deferral.of(names, step))]
        options = [option for option in options if may_import_late or not option.late]
        if not options:
            return None
        best = min(options, key=lambda o: (bool(o.late), o.source.text == before.text(o.source.path), len(o.late)))
        after.write(best.source.path, best.text(names))
        after = after.edited()
    return None


def _new_cycles(before: Codebase, after: Codebase) -> _Cycles:
    def imports(codebase: Codebase, path: str) -> set[Imported]:
        return {step.imported for step in _steps(path, codebase.text(path))}

    changed = [path for path in after.draft.paths if is_python(path) and imports(after, path) - imports(before, path)]
    if not (cycles := _ImportOrder(after).cycles(changed)):
        return {}
    origins = {new: old for old, new in after.draft.moves.items() if old in before.paths}
    entries = [origins.get(step.path, step.path) for steps in cycles.values() for step in steps]
    known = _ImportOrder(before).cycles(path for path in [*changed, *entries] if path in before.paths)
    return {
        (path, name): steps for (path, name), steps in cycles.items() if (origins.get(path, path), name) not in known
    }


@lru_cache(maxsize=2048)
def _steps(path: str, text: str) -> tuple[_Step, ...]:
    """The imports that run when the module does."""
    statements = filter(_runs_at_once, PythonSource(path, text).imports()) if "import" in text else ()
    return tuple(_Step(path, node.start_byte, item) for node in statements for item in scopes.items_of(node).values())


def _runs_at_once(node: Node) -> bool:
    is_script = any("__main__" in field(outer, "condition") for outer in ancestors(node))
    return not (is_script or scopes.is_in_a_body(node) or scopes.is_for_types(node))


class _ImportOrder:
    def __init__(self, codebase: Codebase) -> None:
        self._names = NameResolver(codebase)
        self._loaded: set[str] = set()
        self._running: dict[str, _Step] = {}
        self._met: list[list[str]] = []  # every cycle, harmless ones too
        self._failed: _Cycles = {}
        self._missing = cache(self._first_missing)

    def cycles(self, paths: Iterable[str]) -> _Cycles:
        """Whether one fails depends on the module at which it is entered, so each is tried."""
        own = set(entries := list(dict.fromkeys(paths)))
        for entry in entries:
            self._loaded, self._met = set(), []
            self._load(entry)
            entries += sorted({path for cycle in self._met if own.intersection(cycle) for path in cycle} - {*entries})
        return self._failed

    def _load(self, path: str) -> None:
        if path in self._loaded:
            return
        package = f"{dirname(dirname(path)) if is_package(path) else dirname(path)}/__init__.py"
        if package in self._names.codebase.paths:
            self._load(package)
        if path not in self._loaded and is_python(path):
            self._loaded.add(path)
            for step in _steps(path, self._names.codebase.text(path)):
                self._running[path] = step
                self._take(step)
            self._running.pop(path, None)

    def _take(self, step: _Step) -> None:
        if not (module := self._names.module(step.imported.module, step.path)):
            return
        self._load(module)
        name = step.imported.name
        if name and (submodule := self._names.submodule(module, name)) != module:
            self._load(module := submodule)
            name = ""
        if module in self._running and module != step.path:
            self._met.append(cycle := list(self._running)[list(self._running).index(module) :])
            if missing := self._missing(step, name, self._running[module]):
                self._failed.setdefault((step.path, missing), [self._running[path] for path in cycle])

    def _first_missing(self, step: _Step, name: str, paused: _Step) -> str:
        """Of the names that are taken from a module which has only run so far."""
        source = self._names.source(step.path)
        uses = () if name else source.variables(step.imported.variable, source.root)
        outer = (node for use in uses if scopes.is_evaluated_at_once(source, use) for node in ancestors(use))
        attributes = (node.children for node in outer if node.type == "attribute")
        taken = [text_of(a[-1]) for a in attributes if self._names.of(source, a[0]) == Binding(paused.path)]
        return next((word for word in ([name] if name else taken) if not self._is_ready(paused, word)), "")

    def _is_ready(self, paused: _Step, name: str) -> bool:
        source = self._names.source(paused.path)
        if bindings := [node for node in source.bindings(source.root, name) if not scopes.is_for_types(node)]:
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
            if not uses or source.exports(item.variable) or is_reexported(names.codebase, step.path, item.variable):
                return None
            for node in uses:
                if (scopes.annotation_around(node) and not scopes.reads_annotations(source)) or node.type == "string":
                    found.annotations.setdefault(item, []).append(node)
                elif (function := scopes.function_around(node)) and not _is_called_at_once(source, function):
                    found.late.setdefault(function, []).append(item)
                else:
                    return None
        return found

    def text(self, names: NameResolver) -> str:
        source = PythonSource(self.source.path, self.source.spliced([*self._quotes(), *self._late_imports(names)]))
        statements = (node for node in parts(source.root) if node.type in scopes.IMPORTS)
        items = [pair for statement in statements for pair in scopes.items_of(statement).items()]
        text = without_imports(source, [node for node, item in items if item in self.items.values()])
        return with_type_imports(names, source.path, text, self.annotations)

    def _quotes(self) -> Iterator[Splice]:
        for node in (node for nodes in self.annotations.values() for node in nodes):
            annotation = scopes.annotation_around(node)
            if annotation and node.type != "string" and not scopes.postpones_annotations(self.source):
                yield Splice.of(annotation, scopes.quoted(annotation))

    def _late_imports(self, names: NameResolver) -> Iterator[Splice]:
        for function, items in self.late.items():
            statements = parts(function.child_by_field_name("body"))
            first = statements[len(statements) > 1 and scopes.is_docstring(statements[0])]
            lines = with_imports(names, self.source.path, "", items).strip().split("\n")
            if self.source.before(first.start_byte).strip():
                yield Splice(first.start_byte, first.start_byte, "".join(f"{item}; " for item in dict.fromkeys(items)))
            else:
                at, indent = self.source.block(*first.byte_range)[0], self.source.indent(first.start_byte)
                yield Splice(
                    at, at, "".join(f"{indent}{line}\n" for line in lines) + "\n" * (first.type not in scopes.IMPORTS)
                )


def _is_called_at_once(source: PythonSource, function: Node) -> bool:
    """It, its class, or something that uses them."""
    names = source.dependents([field(scopes.definition_in(scopes.top_statement(function)), "name") or "_"])
    uses = (node for name in names for node in source.variables(name, source.root) if not scopes.is_in_a_body(node))
    return any(scopes.call_of(node) or parent_of(node).type == "decorator" for node in uses)
