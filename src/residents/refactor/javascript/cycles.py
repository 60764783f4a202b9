"""The import cycles that a move would make."""

from collections.abc import Iterator

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactor.codebase import Codebase
from residents.refactor.errors import OperationError
from residents.refactor.javascript import scopes
from residents.refactor.javascript.imports import bound_by, is_import, source_of
from residents.refactor.javascript.origins import Origins
from residents.refactor.javascript.scopes import Script, has_token
from residents.refactor.javascript.statements import is_hoisted, statements_of
from residents.refactor.source import is_javascript, parent_of, parts
from residents.syntax.languages.grammar import text_of


def _loaded(origins: Origins, path: str) -> Iterator[str]:
    """The modules that run before this one. The compiler erases imports that serve only as types."""
    script = origins.script(path)
    for string in script.specifiers:
        statement = scopes.statement_of(string)
        names = bound_by(statement) if statement.type == "import_statement" and script.is_typed else []
        is_erased = names and all(scopes.is_in_type(use) for name in names for use in script.references(name))
        is_late = not scopes.is_run_on_load(string) or text_of(parent_of(parent_of(string))).startswith("import(")
        if not (is_erased or is_late or has_token(statement, "type")) and is_javascript(
            found := origins.path_of(string)
        ):
            yield found


def _way(origins: Origins, start: str, end: str) -> list[str]:
    """The files on a shortest chain of imports from one to the other."""
    ways = [[start]]
    seen = set[str]()
    for way in ways:
        for path in _loaded(origins, way[-1]):
            if path == end:
                return way
            if path not in seen:
                seen.add(path)
                ways.append([*way, path])
    return []


def reaches(origins: Origins, start: str, end: str) -> bool:
    return bool(_way(origins, start, end))


def _share_a_cycle(origins: Origins, path: str, other: str) -> bool:
    return reaches(origins, path, other) and reaches(origins, other, path)


def check_cycles(codebase: Codebase, path: str, destination: str) -> None:
    """`codebase` reads the files as they were. A cycle that could fail on loading is refused, and another is asked."""
    before, after = Origins(codebase), Origins(codebase.edited())
    files = [file for file in (destination, path) if file in after.codebase.paths]
    for file in files:
        for loaded in dict.fromkeys(_loaded(after, file)):
            if not (cycle := _way(after, loaded, file)):
                continue
            others = {file, *cycle} - {path, destination}
            was_in_one = any(
                _share_a_cycle(before, old, other) for old in (path, destination) for other in others or {path} - {old}
            )
            known = {
                name for member in (path, *cycle, file) for name in _needed_early(before, member, {path, file, *cycle})
            }
            early = {name for member in (file, *cycle) for name in _needed_early(after, member, {file, *cycle})}
            names = listed(dict.fromkeys([file, *cycle]))
            if early := early - known if was_in_one else early:
                cause = f"{names} would import each other, and {listed(sorted(early))} is needed while they load."
                raise OperationError(cause, "Choose another file, or move more at once.")
            if not was_in_one:
                codebase.doubt(destination, f"{names} now import each other. Should the cycle be broken?")
                return


def _needed_early(origins: Origins, path: str, cycle: set[str]) -> Iterator[str]:
    """What a file takes from the others of a cycle before they may have run."""
    script = origins.script(path)
    early = _run_on_load(script)
    for name in (name for statement in parts(script.root) if is_import(statement) for name in bound_by(statement)):
        source, origin = source_of(name), origins.of(name)
        if not source or origins.path_of(source[0]) not in cycle or not origin:
            continue
        home = origins.script_of(origin)
        if script.is_commonjs:  # `require` takes what is there at that moment
            if origin != home.root or "module.exports =" in home.text or text_of(name) in early:
                yield text_of(name)
        elif text_of(name) in early and not (_is_self_contained(home, origin)):
            yield text_of(name)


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
