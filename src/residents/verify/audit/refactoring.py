"""The draft's own renames, signature changes and removals: what tests may honestly follow."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PurePosixPath

from residents.domain.operation import Operation, split_place
from residents.domain.paths import is_test
from residents.syntax.interface import interface_changes
from residents.syntax.lexer import tokens
from residents.syntax.outline import outline_of
from residents.verify.audit.files import Edit, Version
from residents.verify.audit.syntax import WORD, Definition, Function, bound, dotted, functions, last, parameters, words

_COMPARED_TOKENS = 10_000
_LITERALS = {"true", "false", "null", "nil", "undefined", "None"}
_RESERVED = {*keyword.kwlist, *dir(builtins), *_LITERALS}


class Refactoring:
    def __init__(self, edits: Sequence[Edit], operations: Sequence[Operation]) -> None:
        source = [edit for edit in edits if edit.is_source]
        self.moves = {edit.old.path: edit.path for edit in edits if edit.old.path != edit.path}
        renames = [pair for edit in edits if edit.is_source or is_test(edit.path) for pair in _renames(edit)]
        renames += _requested_renames(source, operations)
        tests = [
            name for edit in edits if not edit.is_source for name in _declared(edit.old)[0] | _declared(edit.new)[0]
        ]
        fixed = _RESERVED if any(edit.is_python for edit in edits) else _LITERALS
        fixed = fixed | {name for name in tests if name.lower().startswith("test")}  # those are followed as tests
        self.renames = dict(pair for pair in renames if fixed.isdisjoint(pair) and all(map(_is_renameable, pair)))
        before, after = self._signatures([e.old for e in source]), self._signatures([e.new for e in source])
        # Name to (old parameters, new parameters). None stands for a property.
        self.reshaped = {name: (old, after[name]) for name, old in before.items() if after.get(name, old) != old}
        self.removed = _requested_removals(source, operations) - self.renames.keys()

    def applied(self, text: str) -> str:
        """The text in the draft's new names. Both sides of a comparison go through this, so a name that was left as
        it was compares equal too."""
        for old, new in self.moves.items():
            text = re.sub(rf"(?<![\w-]){re.escape(old)}\b", new.replace("\\", r"\\"), text) if old in text else text
        return WORD.sub(lambda word: self.renames.get(word[0], word[0]), text) if self.renames else text

    def _signatures(self, versions: Sequence[Version]) -> dict[str, list[str] | None]:
        found: dict[str, list[str] | None] = {}
        for node in (node for version in versions for node in ast.walk(version.module)):
            if isinstance(node, Function):
                is_property = any(dotted(mark).endswith("property") for mark in node.decorator_list)
                found[self.applied(node.name)] = None if is_property else list(map(self.applied, parameters(node)))
            elif isinstance(node, ast.ClassDef):
                made = [
                    parameters(member)
                    for member in node.body
                    if isinstance(member, Function) and member.name == "__init__"
                ]
                fields = [dotted(member.target) for member in node.body if isinstance(member, ast.AnnAssign)]
                found[self.applied(node.name)] = list(map(self.applied, made[0] if made else fields))
        return found


def _is_renameable(name: str) -> bool:
    return bool(WORD.fullmatch(name)) and not re.match(r"assert[A-Z]|expect$|__", name)


def _renames(edit: Edit) -> Iterator[tuple[str, str]]:
    fresh = edit.new.words - edit.old.words
    kinds = [(edit.old.words - edit.new.words, fresh)] if edit.is_source and not edit.is_python else []
    sides = zip(_declared(edit.old), _declared(edit.new), strict=True) if edit.is_python else ()
    kinds += [(old - new, new - old) for old, new in sides][: None if edit.is_source else 1]
    if any(gone and came for gone, came in kinds):
        swaps = _swapped_words(edit)
        yield from ((old, new) for old, new in swaps if any(old in gone and new in came for gone, came in kinds))
    if edit.is_source:
        changes = interface_changes(edit.path, edit.old.text, edit.new.text)
        yield from ((last(change.name), last(change.new_name)) for change in changes if change.kind == "renamed")


def _requested_renames(source: Sequence[Edit], operations: Sequence[Operation]) -> list[tuple[str, str]]:
    """Those that the draft makes. Here the old name may live on, as an alias."""
    pairs = [(_name_of(op.subjects[0]), _name_of(op.to)) for op in operations if op.verb == "rename"]
    return [
        (old, new)
        for old, new in pairs
        if any(old in edit.old.words and new in edit.new.words - edit.old.words for edit in source)
    ]


def _name_of(place: str) -> str:
    """The last name of `path::Class.method` or of `path::function(parameter)`, and a module's own name."""
    if place.endswith(")"):
        return place[:-1].rpartition("(")[2]
    path, name = split_place(place)
    return last(name) or PurePosixPath(path).stem


@lru_cache(maxsize=64)
def _declared(version: Version) -> tuple[set[str], set[str], set[str]]:
    """Its definitions, attributes and parameters. One word may be renamed as one of these and stay as another."""
    nodes = list(ast.walk(version.module))
    fields = {
        name for node in nodes if isinstance(node, ast.ClassDef) for member in node.body for name in _field(member)
    }
    return (
        _defined_at_top(version) | {node.name for node in nodes if isinstance(node, Definition)},
        fields | {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)},
        {node.arg for node in nodes if isinstance(node, ast.arg)},
    )


def _field(statement: ast.stmt) -> list[str]:
    return [dotted(statement.target)] if isinstance(statement, ast.AnnAssign) else bound(statement)


def _defined_at_top(version: Version) -> set[str]:
    return {name for statement in version.module.body for name in bound(statement)}


def _swapped_words(edit: Edit) -> Iterator[tuple[str, str]]:
    """Words that took the place of others, in lines that are otherwise much the same."""
    sides = [edit.old.lines_not_in(edit.new), edit.new.lines_not_in(edit.old)]
    old, new = (tokens("\n".join(line for _, line in side))[:_COMPARED_TOKENS] for side in sides)
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "replace" and end - start == new_end - new_start == 1:
            yield old[start], new[new_start]


def _requested_removals(source: Sequence[Edit], operations: Sequence[Operation]) -> set[str]:
    """The names that an operation deletes, and that the draft really takes out of the source."""
    remaining = {word for edit in source for word in edit.new.words}
    defined = {name for edit in source for name in _definitions(edit.new)}
    removed: set[str] = set()
    for operation in (operation for operation in operations if operation.verb in ("delete", "signature")):
        path, name = split_place(operation.subjects[0])
        for edit in (edit for edit in source if PurePosixPath(edit.old.path).is_relative_to(path)):
            gone = (edit.old.words - remaining) | (_definitions(edit.old) - defined)
            if operation.verb == "signature":
                removed |= gone & (_parameters_of(last(name), edit.old) - words(operation.to))
            elif name:
                removed |= gone & {_name_of(operation.subjects[0])}
            elif not edit.new.exists:
                removed |= {_name_of(path), _name_of(edit.old.path)} - {"__init__"}
                removed |= _definitions(edit.old, members=False) - defined
    return removed - _RESERVED


def _definitions(version: Version, *, members: bool = True) -> set[str]:
    names = (definition.name for definition in outline_of(version.path, version.text).definitions)
    return {last(name) for name in names if members or "." not in name}


def _parameters_of(name: str, version: Version) -> set[str]:
    namesakes = [function for function in functions(version.module) if function.name == name]
    return {parameter for function in namesakes for parameter in parameters(function)}
