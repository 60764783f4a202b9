"""The import cycles that a move would make."""

from collections.abc import Iterator

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.imports import bound_by, is_import, source_of
from residents.refactoring.javascript.origins import Origins
from residents.refactoring.javascript.scopes import Script, has_token
from residents.refactoring.javascript.statements import is_hoisted, statements_of
from residents.refactoring.source import is_javascript, parent_of, parts, top_statement
from residents.syntax.languages.grammar import text_of


def _loaded(origins: Origins, path: str) -> Iterator[str]:
    """The modules that run before this one. The compiler erases imports that serve only as types."""
    script = origins.script(path)
    for string in script.specifiers:
        statement = top_statement(string)
        names = bound_by(statement) if statement.type == "import_statement" and script.is_typed else []
        is_erased = names and all(scopes.is_in_type(use) for name in names for use in script.references(name))
        is_late = not scopes.is_run_on_load(string) or text_of(parent_of(parent_of(string))).startswith("import(")
        is_skipped = is_erased or is_late or has_token(statement, "type")
        if not is_skipped and is_javascript(found := origins.path_of(string)):
            yield found


def _graph(origins: Origins, start: str) -> dict[str, list[str]]:
    """What each file loads, for all the files that `start` loads directly or indirectly."""
    graph: dict[str, list[str]] = {}
    waiting = [start] if start in origins.codebase.paths else []
    while waiting:
        if (path := waiting.pop()) not in graph:
            graph[path] = list(_loaded(origins, path))
            waiting += graph[path]
    return graph


def reaches(origins: Origins, start: str, end: str) -> bool:
    return any(end in loaded for loaded in _graph(origins, start).values())


def _cycle(origins: Origins, path: str) -> dict[str, list[str]]:
    """The part of the import graph that lies on a cycle through `path`."""
    graph, members = _graph(origins, path), set[str]()
    while more := {file for file in graph if not {path, *members}.isdisjoint(graph[file])} - members:
        members |= more
    return {file: [loaded for loaded in graph[file] if loaded in members] for file in members}


def check_cycles(codebase: Codebase, path: str, destination: str) -> None:
    """Refuses a new cycle that would fail on loading, and asks about any other. `codebase` has the old files."""
    before, after = Origins(codebase), Origins(codebase.edited())
    if not (new := _cycle(after, destination) | _cycle(after, path)):
        return
    old, names = _cycle(before, destination) | _cycle(before, path), listed(sorted(new))
    if failing := _failing(after, new) - _failing(before, old):
        cause = f"{names} would import each other, and {listed(sorted(failing))} is needed before it is defined."
        raise OperationError(cause, "Choose another file, or move more at once.")
    if new.keys() - old.keys() - {destination} or not old:
        codebase.doubt(destination, f"{names} now import each other. Should the cycle be broken?")


def _failing(origins: Origins, cycle: dict[str, list[str]]) -> set[str]:
    """The names that are read too early, when the cycle is entered as the rest of the project enters it."""

    def is_entry(path: str) -> bool:
        users = {origins.script_of(string).path for string in origins.loads(path)} - cycle.keys()
        return any(path in _loaded(origins, user) for user in users)

    needs = {path: list(_needed_early(origins, path)) for path in cycle}
    failing: set[str] = set()
    for entry in list(filter(is_entry, cycle)) or cycle:
        seen, unfinished, running = {entry}, set(cycle), [entry]
        while running:
            if waiting := next((loaded for loaded in cycle[running[-1]] if loaded not in seen), ""):
                seen.add(waiting)
                running.append(waiting)
            else:
                unfinished.remove(path := running.pop())
                failing.update(name for name, home in needs[path] if home in unfinished)
    return failing


def _needed_early(origins: Origins, path: str) -> Iterator[tuple[str, str]]:
    """What a file reads of others while it loads, and the file that must have run by then."""
    script = origins.script(path)
    early = _run_on_load(script)
    for name in (name for statement in parts(script.root) if is_import(statement) for name in bound_by(statement)):
        if not (source := source_of(name)) or not (origin := origins.of(name)):
            continue
        home = origins.script_of(origin)
        if script.is_commonjs:  # `require` takes what is there at that moment
            if origin != home.root or "module.exports =" in home.text or text_of(name) in early:
                yield text_of(name), origins.path_of(source[0])
        elif text_of(name) in early and not _is_self_contained(home, origin):
            yield text_of(name), home.path


def _is_self_contained(script: Script, name: Node) -> bool:
    uses = (use for statement in statements_of(script, text_of(name)) for use in script.outside(statement))
    is_alone = all(script.binding(use) in (None, name) or scopes.is_in_type(use) for use in uses)
    return name in script.top(text_of(name)) and is_hoisted(script, text_of(name)) and is_alone


def _run_on_load(script: Script) -> set[str]:
    """The variables that loading a file reads, also within the functions that it calls."""
    uses = [use for use in script.outside(script.root) if scopes.is_run_on_load(use) and not scopes.scope_of(use)]
    called = set[str]()
    for use in uses:
        if scopes.call_of(use) and text_of(use) not in called:
            called.add(text_of(use))
            inside = (inner for node in statements_of(script, text_of(use)) for inner in script.outside(node))
            uses += (inner for inner in inside if not scopes.is_in_type(inner))
    return set(map(text_of, uses))
