"""The messages that the harness itself sends when a file's interface changes."""

from collections import defaultdict
from collections.abc import Callable

from residents.domain.paths import is_history
from residents.domain.turn import InterfaceChange, Message
from residents.domain.wording import mentions
from residents.families.editing.placing import lines_covered
from residents.index.index import Index
from residents.index.lead import Lead
from residents.syntax.interface import interface_changes, is_compatible
from residents.syntax.lexer import without_strings
from residents.syntax.outline import outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_TOLD = 20


def notices(
    old: str,
    new: str,
    before: Draft,
    after: Draft,
    tree: Tree,
    index: Index,
    is_followed: Callable[[str, str], bool],
    tells_all: bool,
) -> list[Message]:
    """For the turn that took the file from path `old` in `before` to path `new` in `after`.

    `is_followed` says whether the program has carried the change to a place into a file, which then needs no notice.
    Without `tells_all`, nobody is told of a signature that still takes every old call.
    """
    changes = interface_changes(new, source_of(old, tree, before), source_of(new, tree, after))
    changes = [change for change in changes if tells_all or not is_compatible(change)]
    is_gone = new != old or not tree.current(new, after)
    if not changes and not is_gone:
        return []
    origin, moves = next((source for source, target in before.moves.items() if target == old), old), after.moves
    untold: dict[str, list[InterfaceChange]] = defaultdict(list)
    # The index knows the tree, so the files of the draft are read again.
    edited = {path: source_of(path, tree, after) for path in after.paths}
    importers = {path for path, text in edited.items() if _imports(text, old)}
    for change in changes:
        users = [lead for lead in index.users(origin, change.name) if tells_all or _is_likely(lead, change.name, index)]
        for path in importers.union(moves.get(lead.path, lead.path) for lead in users):
            is_used = path not in edited or mentions(edited[path], last_part(change.name))
            if is_used and change.kind == "signature" and not tells_all:
                is_used = not _only_reexports(path, source_of(path, tree, after), change.name)
            if is_used and not is_followed(f"{old}::{change.name}", path):
                untold[path].append(change)
    if is_gone:
        gone = InterfaceChange("moved" if new != old else "removed", _name_of(old, index), _name_of(new, index))
        for path in (moves.get(lead.path, lead.path) for lead in index.users(origin)):
            if not is_followed(old, path):
                untold[path].insert(0, gone)
    return [
        Message(new, path, " ".join(map(str, untold[path][:_MOST_TOLD])), "interface", tuple(untold[path]))
        for path in sorted(untold.keys() - {old, new})
        if tree.current(path, after) and not is_history(path)
    ]


def _is_likely(user: Lead, name: str, index: Index) -> bool:
    """A method that other classes have too counts as used only in a file that names its class."""
    is_shared = bool(owner_of(name)) and len({symbol.name for symbol in index.symbols(last_part(name))}) > 1
    return user.certain or not is_shared or mentions(index.text(user.path), last_part(owner_of(name)))


def _only_reexports(path: str, text: str, name: str) -> bool:
    imports = outline_of(path, text).imports
    skipped, lines = lines_covered(imports), without_strings(path, text).split("\n")
    code = "\n".join(line for number, line in enumerate(lines, 1) if number not in skipped)
    aliases = [known.alias for found in imports for known in found.names if known.name == name]
    return bool(aliases) and not any(mentions(code, alias) for alias in aliases)


def _name_of(path: str, index: Index) -> str:
    return index.module_name(path) or path


def _imports(text: str, module_path: str) -> bool:
    stem = module_path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
    return any("import" in line and mentions(line, stem) for line in text.split("\n"))
