"""Carrying a rename or a move that a resident made by hand into the files that use it."""

from collections.abc import Iterable, Iterator, Sequence

from residents.domain.operation import Operation
from residents.index.index import Index
from residents.refactoring.codebase import Codebase
from residents.refactoring.engine import Refactored, joined_doubts, refactor
from residents.refactoring.errors import OperationError
from residents.refactoring.python.imports import prune_imports
from residents.refactoring.python.names import NameResolver
from residents.refactoring.python.redirect import Redirect
from residents.refactoring.resolving import file_rename
from residents.refactoring.servers.pool import LanguageServers
from residents.syntax.interface import interface_changes
from residents.syntax.outline import outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def follow(
    path: str,
    before: Draft,
    after: Draft,
    tree: Tree,
    index: Index,
    kept: Sequence[str] = (),
    servers: LanguageServers | None = None,
) -> Refactored:
    """For the turn that took the file at `path` from `before` to `after`.

    The result's operations say what was followed: its rename or move, renamed definitions whose signatures are
    otherwise the same, and definitions that left it for another file of the draft. Its draft is `after` with the
    users edited. The file itself and the `kept` places stay as they are.
    """
    new_path = _destination(path, before, after)
    texts = source_of(path, tree, before), source_of(new_path, tree, after)
    changes = interface_changes(new_path, *texts) if texts[1] else []
    renames = [
        Operation("rename", (f"{path}::{change.name}",), last_part(change.new_name))
        for change in changes
        if change.kind == "renamed"
        and change.before.replace(last_part(change.name), last_part(change.new_name), 1) == change.after
    ]
    moves = [file_rename(Operation("rename", (path,)), new_path)] if new_path != path else []
    # Users are found in the file as it was, so the operations run on that, and its own changes are then put back.
    own = {path, new_path}
    draft = Draft({**after.without(own).changes, **before.only(own).changes})
    done, doubts = list[Operation](), dict[str, list[str]]()
    for operation in [*_moved_definitions(path, before, after, tree), *renames, *moves]:
        try:
            if operation.verb == "move":
                step = _follow_move(operation, tree, index, draft, kept)
            else:
                step = refactor([operation], tree, index, draft, kept, servers)
        except OperationError:
            continue
        draft = step.draft
        done.append(operation)
        for user, question in step.doubts.items():
            doubts.setdefault(user, []).append(question)
    draft = Draft({**draft.without(own).changes, **after.only(own).changes})
    return Refactored(tuple(done), draft, joined_doubts({p: q for p, q in doubts.items() if p not in own}, tree, draft))


def _destination(path: str, before: Draft, after: Draft) -> str:
    is_gone = path not in after.changes or not after.changes[path].after
    origin = before.changes[path].moved_from or path if path in before.changes else path
    return after.moves.get(origin, path) if is_gone else path


def _moved_definitions(path: str, before: Draft, after: Draft, tree: Tree) -> Iterator[Operation]:
    """The two halves of a move come in either order, so either may be this turn."""

    def names(file: str, draft: Draft) -> set[str]:
        found = outline_of(file, source_of(file, tree, draft)).definitions
        return {definition.name for definition in found if not owner_of(definition.name)}

    if not path.endswith(".py") or _destination(path, before, after) != path:
        return
    was, now = names(path, before), names(path, after)
    others: Iterable[str] = (file for file in after.paths if file.endswith(".py") and file != path)
    for other in others if was != now else ():
        original, current = names(other, Draft()), names(other, after)
        for source, target, moved in (
            (path, other, (was - now) & (current - original)),
            (other, path, (now - was) & (original - current)),
        ):
            if moved:
                yield Operation("move", tuple(f"{source}::{name}" for name in sorted(moved)), target)


def _follow_move(operation: Operation, tree: Tree, index: Index, draft: Draft, kept: Sequence[str]) -> Refactored:
    codebase = Codebase(tree, index, draft, kept=kept)
    homes = {
        (path, name): operation.to for path, _, name in (subject.partition("::") for subject in operation.subjects)
    }
    redirect = Redirect(NameResolver(codebase), {}, homes, homes)
    for user in redirect.users():
        codebase.write(user, redirect.applied(user))
    prune_imports(codebase)
    codebase.check_syntax()
    return Refactored((operation,), codebase.draft, joined_doubts(codebase.doubts, tree, codebase.draft))
