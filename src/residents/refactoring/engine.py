"""Carrying out operations on a draft."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from posixpath import basename
from typing import assert_never

from residents.domain.operation import Operation, parameter_in, split_place
from residents.index.index import Index
from residents.refactoring.chains import pass_down
from residents.refactoring.codebase import Codebase
from residents.refactoring.definitions import delete_definition, rename_definition
from residents.refactoring.errors import OperationError
from residents.refactoring.files import delete_files, move_files, point_at
from residents.refactoring.languages import refactorer_for, refactorers
from residents.refactoring.resolving import resolved
from residents.refactoring.rewrite import rewrite
from residents.refactoring.servers.pool import LanguageServers
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_NO_DRAFT = Draft()


@dataclass(frozen=True)
class Refactored:
    operations: tuple[Operation, ...]  # resolved
    draft: Draft
    doubts: dict[str, str]  # by path, what that file's resident must decide


def resolve(operation: Operation, tree: Tree, index: Index, draft: Draft = _NO_DRAFT) -> Operation:
    """The same operation with `path::name` for each name. A file that moves is always a `rename`."""
    return resolved(operation, Codebase(tree, index, draft, operation))


def refactor(
    operations: Iterable[Operation],
    tree: Tree,
    index: Index,
    draft: Draft,
    kept: Sequence[str] = (),
    servers: LanguageServers | None = None,
) -> Refactored:
    """Each operation sees the draft of those before it. The `kept` places are never edited."""
    done: list[Operation] = []
    doubts: dict[str, list[str]] = {}
    for operation in operations:
        codebase = Codebase(tree, index, draft, operation, kept, servers)
        done.append(resolved(operation, codebase))
        _refuse_kept(done[-1], codebase)
        _carry_out(done[-1], codebase)
        if not _swaps_a_name(done[-1]):
            codebase.check_syntax()
        draft = codebase.draft
        for path, questions in codebase.doubts.items():
            doubts.setdefault(path, []).extend(questions)
    return Refactored(tuple(done), draft, joined_doubts(doubts, tree, draft))


def joined_doubts(doubts: dict[str, list[str]], tree: Tree, draft: Draft) -> dict[str, str]:
    """One text for each file that is still there, under the path that it has now."""
    by_path: dict[str, dict[str, None]] = {}
    for path, questions in doubts.items():
        by_path.setdefault(draft.moves.get(path, path), {}).update(dict.fromkeys(questions))
    return {path: " ".join(by_path[path]) for path in sorted(by_path) if by_path[path] and tree.current(path, draft)}


def _swaps_a_name(operation: Operation) -> bool:
    """Such a rename cannot break Python's syntax, and compiling each edited file would double the time."""
    path, name = split_place(subject := operation.subjects[0])
    return operation.verb == "rename" and path.endswith(".py") and bool(name) and not parameter_in(subject)


def _refuse_kept(operation: Operation, codebase: Codebase) -> None:
    places = [] if operation.verb == "rewrite" else list(operation.subjects)
    for place in places + ([operation.to] if operation.verb in ("move", "merge") else []):
        path, name = split_place(place)
        is_gone = not name and place in operation.subjects
        holds_kept = is_gone and any(kept.startswith((f"{path}/", f"{path}::")) for kept in codebase.kept)
        if codebase.is_kept(path, name) or holds_kept:
            raise OperationError(
                f"{place} must not be edited, and `{operation}` would edit it.", "Drop one of the two."
            )


def _carry_out(operation: Operation, codebase: Codebase) -> None:
    """Makes the edits of a resolved operation in `codebase.draft`."""
    (path, name), new = split_place(operation.subjects[0]), operation.to
    match operation.verb:
        case "rewrite":
            rewrite(codebase, operation.subjects[0], new)
        case "signature" if operation.caller:
            pass_down(codebase, split_place(operation.caller), (path, name), new, operation.passing)
        case "signature":
            refactorer_for(codebase, path).parameters(path, name).change(new, operation.passing)
        case "delete":
            delete_definition(codebase, path, name) if name else delete_files(codebase, path)
        case "merge":
            _merge(codebase, path, new)
        case "move":
            _move(codebase, operation.subjects, new)
        case "rename":
            _rename(codebase, operation.subjects[0], new)
        case _:
            assert_never(operation.verb)
    for refactorer in refactorers(codebase):
        refactorer.tidy_imports(is_rename=operation.verb == "rename")
        refactorer.ask_about_result(operation)


def _rename(codebase: Codebase, subject: str, new: str) -> None:
    path, name = split_place(subject)
    if parameter := parameter_in(subject):
        refactorer_for(codebase, path).parameters(path, name).rename(parameter, new)
    elif not name:
        move_files(codebase, path, new.removeprefix("./"))
    else:
        rename_definition(codebase, path, name, new)
        if (file := refactorer_for(codebase, path).file_after_rename(path, name, new)) != path:
            codebase.move(path, file)


def _merge(codebase: Codebase, path: str, destination: str) -> None:
    if destination not in codebase.paths:
        move_files(codebase, path, destination)
        return
    refactorer_for(codebase, path).merge(path, destination)
    point_at(codebase, path, destination, {})


def _move(codebase: Codebase, subjects: Sequence[str], destination: str) -> None:
    """A definition leaves its class, then its file, and then enters its new class."""
    (file, owner), by_path = split_place(destination), dict[str, list[str]]()
    for path, name in map(split_place, subjects):
        with codebase.step() as later:
            if not name:
                move_files(later, path, destination + basename(path))
                continue
            if owner_of(name):
                refactorer_for(later, path).move_out_of_class(path, name)
        by_path.setdefault(path, []).append(last_part(name))
    for path in sorted(by_path.keys() - {file}):
        with codebase.step() as later:
            refactorer_for(later, path).move(path, by_path[path], file)
    for name in (name for names in by_path.values() for name in names if owner):
        with codebase.step() as later:
            refactorer_for(later, file).move_into_class(file, name, owner)
