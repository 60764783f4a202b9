"""A reading against its label. Operations are compared by what they would do, not by how they are written."""

import ast
import posixpath
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from residents.domain.operation import Operation, parse_operations, split_place
from residents.domain.spec import TaskSpec
from residents.index.index import Index

Effect = tuple[object, ...]


class Label(NamedTuple):
    kind: str  # change, answer or ambiguous
    operations: Sequence[Sequence[str]]  # each list of operations that is a right reading
    more: bool  # something is asked for that the operations do not do


class Marks(NamedTuple):
    is_correct: bool  # in its kind, its operations, and whether anything is left to do
    has_operations: bool  # the first two of those
    is_harmful: bool  # it deletes, moves, merges or renames in a way that no right reading does


def score(spec: TaskSpec | None, label: Label, index: Index) -> Marks:
    if spec is None:
        return Marks(False, False, False)
    kind = "ambiguous" if spec.question else "answer" if spec.kind == "question" else "change"
    effects = _effects(spec.operations, index)
    right = [_effects(_parsed(lines), index) for lines in label.operations]
    has_operations = kind == label.kind and effects in right
    is_harmful = any(effect[0] != "signature" for effect in effects.difference(*right))
    return Marks(has_operations and bool(spec.requirements) == label.more, has_operations, is_harmful)


def _parsed(lines: Sequence[str]) -> tuple[Operation, ...]:
    operations = parse_operations("\n".join(lines))
    if len(operations) != len(lines):
        raise ValueError("A label holds a line that is no operation.")
    return operations


def _effects(operations: Iterable[Operation], index: Index) -> set[Effect]:
    return {_effect(operation, subject, index) for operation in operations for subject in operation.subjects}


def _effect(operation: Operation, subject: str, index: Index) -> Effect:
    path, name = split_place(subject)
    verb, to = operation.verb, operation.to
    if verb == "signature":
        to = _parameters(to)
    elif verb in ("rename", "move") and not name:
        verb, to = "rename", to if "/" in to else posixpath.join(posixpath.dirname(path), to)
    skipped: frozenset[str] = frozenset()
    if operation.only or operation.excluded:
        users = {lead.path for lead in index.users(path, name)}
        skipped = frozenset(users - _matching(operation.only or "*", users) | _matching(operation.excluded, users))
        if users and skipped == users:
            return verb, subject, to, "", frozenset()
    return verb, subject, to, operation.passing.replace(" ", "").replace("'", '"'), skipped


def _matching(globs: str, paths: Iterable[str]) -> set[str]:
    return set(filter(GitIgnoreSpec.from_lines(globs.split(",")).match_file, paths))


def _parameters(written: str) -> str:
    """Without annotations, and with one style of quotes."""
    try:
        tree = ast.parse(f"def f({written}): ...")
    except SyntaxError:
        return "".join(written.split())
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree)
