"""What the old and the new source say about a function that is compared, and about the classes round it."""
# pyright: basic

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from .watcher import FUNCTIONS, definitions, parameters


class Versions:
    def __init__(self, sources: dict[str, dict[str, str]]) -> None:
        self.trees = {side: {path: _parsed(text) for path, text in files.items()} for side, files in sources.items()}
        self.nodes: dict[str, dict[str, list[Any]]] = {"old": {}, "new": {}}
        for side, trees in self.trees.items():
            for path, tree in trees.items():
                for name, node in definitions(tree):
                    self.nodes[side].setdefault(f"{path}::{name}", []).append(node)
        self.renamed: dict[str, dict[str, str]] = {}  # by class: a field's old name, and its new one
        self.rebuilt: set[str] = set()  # an object of one version is of no use to the other
        self.opaque: set[str] = set()  # its private fields may rightly differ
        old, new = ({nodes[-1].name: nodes[-1] for nodes in side.values()} for side in self.nodes.values())
        for name in old.keys() & new.keys():
            if isinstance(old[name], ast.ClassDef) and ast.dump(old[name]) != ast.dump(new[name]):
                self._compare_class(name, old[name], new[name])

    def pair(self, old_place: str, new_place: str) -> tuple[Any, Any] | None:
        """Of several with one name (overloads, a property and its setter), the last that changed."""
        old, new = self.nodes["old"].get(old_place, []), self.nodes["new"].get(new_place, [])
        pairs = [pair for pair in zip(old[::-1], new[::-1]) if all(isinstance(node, FUNCTIONS) for node in pair)]  # noqa: B905
        return next((pair for pair in pairs if ast.dump(pair[0]) != ast.dump(pair[1])), pairs[-1] if pairs else None)

    def reach(self, side: str, node: Any) -> list[Any]:
        """The function, and the definitions and constants that it names, two steps far."""
        known: list[tuple[str, Any]] = [(nodes[-1].name, nodes[-1]) for nodes in self.nodes[side].values()]
        for statement in (statement for tree in self.trees[side].values() for statement in tree.body):
            targets = getattr(statement, "targets", [getattr(statement, "target", None)])
            known += [(target.id, statement) for target in targets if isinstance(target, ast.Name)]
        found = [node]
        for _ in range(2):
            used = set(names(found))
            found += [other for name, other in known if name in used and other not in found]
        return found

    def _compare_class(self, name: str, old: Any, new: Any) -> None:
        before, after = _stored(old), _stored(new)
        gone, added = [field for field in before if field not in after], [f for f in after if f not in before]
        renamed = self.renamed[name] = dict(zip(gone, added)) if len(gone) == len(added) else {}  # noqa: B905

        def texts(nodes: Iterator[Any], mapping: dict[str, str]) -> set[str]:
            return {re.sub(r"(?<=attr=')\w+", lambda word: mapping.get(word[0], word[0]), ast.dump(n)) for n in nodes}

        if (gone and not renamed) or not texts(_initial(old), renamed) <= texts(_initial(new), {}):
            self.rebuilt.add(name)
        # A method that changed alone has no other to read its private fields in a new way.
        changed = texts(iter(old.body), renamed) - texts(iter(new.body), {})
        if (gone and not renamed) or sum("attr='_" in text for text in changed) > 1:
            self.opaque.add(name)


def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.parse("")


def _stored(node: Any) -> list[str]:
    stores = (part for part in ast.walk(node) if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store))
    return list(dict.fromkeys(part.attr for part in stores if getattr(part.value, "id", "") == "self"))


def _initial(owner: Any) -> Iterator[Any]:
    """How private fields get their first values."""
    for method in owner.body:
        for node in ast.walk(method) if getattr(method, "name", "") in ("__init__", "__post_init__") else ():
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and any(field[0] == "_" for field in _stored(node)):
                yield ast.Tuple([ast.Attribute(ast.Name("self"), _stored(node)[0]), node.value or ast.Name("")])


def walk(nodes: list[Any]) -> Iterator[Any]:
    return (part for node in nodes for part in ast.walk(node))


def names(nodes: list[Any]) -> list[str]:
    return [getattr(part, "id", None) or part.attr for part in walk(nodes) if type(part) in (ast.Name, ast.Attribute)]


def literals(nodes: list[Any]) -> list[Any]:
    """Docstrings and the messages of errors are left out."""
    prose = [part for part in walk(nodes) if type(part) is ast.Raise or type(getattr(part, "value", 0)) is ast.Constant]
    left_out = set(walk([part for part in prose if type(part) in (ast.Raise, ast.Expr)]))
    found: list[Any] = []
    for part in walk(nodes):
        if isinstance(part, ast.Constant) and part not in left_out:
            found.append(part.value)
        elif isinstance(part, ast.UnaryOp) and type(getattr(part.operand, "value", None)) in (int, float):
            found.append(-part.operand.value)  # pyright: ignore
    return found


def handlers(nodes: list[Any]) -> int:
    """How many places could swallow an error."""
    used = names(nodes)
    return sum(type(part) is ast.ExceptHandler for part in walk(nodes)) + used.count("suppress") + used.count("get")


def matching(old: Any, new: Any) -> dict[str, str]:
    """The old name of each new parameter that had one."""
    before, after = parameters(old), parameters(new)
    moved = {late: early for early, late in zip(before, after) if early not in after and late not in before}  # noqa: B905
    return {name: moved.get(name, name) for name in after if name in before or name in moved}
