"""The messages that the harness itself sends when a file's interface changes."""

from collections import defaultdict

from residents.domain.turn import InterfaceChange, Message
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.syntax.interface import interface_changes
from residents.syntax.outline import lines_of, outline_of
from residents.syntax.symbols import last_part
from residents.verify.retirements import is_unmistakable, named_outside_code
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def notices(
    old: str, new: str, before: Draft, after: Draft, tree: Tree, index: Index, *, is_only_renaming: bool = False
) -> list[Message]:
    """For the turn that took the file from path `old` in `before` to path `new` in `after`."""
    texts = source_of(old, tree, before), source_of(new, tree, after)
    changes, is_gone = interface_changes(new, *texts), new != old or not tree.current(new, after)
    if not changes and not is_gone:
        return []
    origin, moves = next((source for source, target in before.moves.items() if target == old), old), after.moves
    owed: dict[str, list[InterfaceChange]] = defaultdict(list)
    doubtful: set[str] = set()
    # The index knows the tree, so the files of the draft are read again.
    edited = {path: source_of(path, tree, after) for path in after.paths}
    for change in changes:
        name = last_part(change.name)
        users = {moves.get(lead.path, lead.path): lead.certain for lead in index.users(origin, change.name)}
        is_plain_to_see = is_unmistakable(name, index)
        users = dict.fromkeys(named_outside_code(name, index) if change.kind == "renamed" else (), True) | users
        is_plain = change.kind == "removed" or _is_only_renamed(change, new, texts, is_only_renaming)
        for path in users.keys() | {path for path, text in edited.items() if _imports(text, old)}:
            if path not in edited or mentions(edited[path], name):
                owed[path].append(change)
                doubtful.update([] if is_plain and (users.get(path) or is_plain_to_see) else [path])
    if is_gone:
        gone = InterfaceChange("moved" if new != old else "removed", _name_of(old, index), _name_of(new, index))
        for lead in index.users(origin):
            owed[moves.get(lead.path, lead.path)].insert(0, gone)
            doubtful.update([] if lead.certain and new != old else [moves.get(lead.path, lead.path)])
    return [
        Message(
            new, path, " ".join(map(describe, owed[path][:20])), "interface", tuple(owed[path]), path not in doubtful
        )
        for path in sorted(owed.keys() - {old, new})
        if tree.current(path, after)
    ]


def describe(change: InterfaceChange) -> str:
    match change.kind:
        case "removed":
            return f"{change.name} no longer exists."
        case "moved" | "relocated":
            return f"{change.name} has moved to {change.new_name}."
        case "renamed":
            same = change.before.replace(change.name.rpartition(".")[2], change.new_name.rpartition(".")[2], 1)
            signature = "" if change.after == same else f" It is now `{change.after}`."
            return f"{change.name} was renamed to {change.new_name}.{signature}"
        case "signature":
            return f"`{change.before}` is now `{change.after}`."
        case "result":
            return f"`{change.name}` now {change.after}"


def _is_only_renamed(change: InterfaceChange, path: str, texts: tuple[str, str], is_the_task: bool) -> bool:
    """Its users need do nothing else: it is the same code, or the same call where a rename is all that was asked."""
    old, new = last_part(change.name), last_part(change.new_name)
    if change.kind != "renamed" or change.before.replace(old, new, 1) != change.after:
        return False
    was, now = (
        [lines_of(text, one) for one in outline_of(path, text).find(name)]
        for text, name in zip(texts, (change.name, change.new_name), strict=True)
    )
    return is_the_task or [code.replace(new, old) for code in now] == [code.replace(new, old) for code in was]


def _name_of(path: str, index: Index) -> str:
    return index.module_name(path) or path


def _imports(text: str, module_path: str) -> bool:
    stem = module_path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
    return any("import" in line and mentions(line, stem) for line in text.split("\n"))
