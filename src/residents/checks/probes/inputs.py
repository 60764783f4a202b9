"""Makes the inputs of a comparison: neighbours of the recorded arguments, or else arguments from the source."""
# pyright: basic

from __future__ import annotations

import ast
import datetime
import inspect
import random
import typing
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from .pickling import blank, fields, fill, is_standard, lineage
from .versions import literals, names, walk

ORIGINS = ("recorded", "generated", "fraction", "alien")  # each is less surely meant than the one before
WORDS = ("a", "abc", "Hello World", "b", "x1", "a,b", "10")
LETTERS = " \t\n,.-_/:='\"0aZé"
SEQUENCES: tuple[Any, ...] = (list, tuple, set, frozenset)


class Recipe:
    """An object that each version builds with its own constructor, and then its own methods."""

    def __init__(self, kind: Any, arguments: dict[str, Any], steps: list[tuple[str, dict[str, Any]]]) -> None:
        self.kind, self.arguments, self.steps = kind, arguments, steps

    def __reduce__(self) -> Any:
        return build, (self.kind, self.arguments, self.steps)


def build(kind: Any, arguments: dict[str, Any], steps: list[tuple[str, dict[str, Any]]]) -> Any:
    value = kind(**arguments)
    for method, given in steps:
        getattr(value, method)(**given)
    return value


def recipe_of(value: Any) -> Recipe | None:
    """For an object that keeps its constructor's arguments under their names."""
    kind = lineage(value)[0]
    if kind is Recipe or is_standard(kind) or {Enum, type}.intersection(lineage(value)):
        return value if kind is Recipe else None
    with suppress(KeyError, ValueError):
        state = value._asdict() if hasattr(kind, "_asdict") else fields(value)
        given = inspect.signature(kind).parameters.values()
        wanted = [p.name for p in given if p.default is p.empty or p.name in state or f"_{p.name}" in state]
        return Recipe(kind, {name: state[name if name in state else f"_{name}"] for name in wanted}, [])
    return None


def is_blank(value: Any) -> bool:
    """It has no neighbours."""
    return value is None or (type(value) in (*SEQUENCES, dict) and not value)


@lru_cache(maxsize=256)
def hints(function: Any) -> dict[str, Any]:
    with suppress(Exception):
        return typing.get_type_hints(function)
    return dict(getattr(function, "__annotations__", {}))


def allows(hint: Any, kind: Any) -> bool:
    return hint is kind or any(allows(part, kind) for part in typing.get_args(hint))


class InputMaker:
    """After each use, `origin` says how surely the old code was meant for what was made."""

    def __init__(self, old: list[Any], new: list[Any], nodes: dict[str, Any], calls: dict[str, list[Any]]) -> None:
        """`old` and `new` begin with the function. `nodes` and recorded `calls` are by qualified name."""
        self.random, self.origin = random.Random(0), "generated"
        self.hint: Any = None  # of the parameter that is being changed
        self.code, self.nodes, self.calls, self.used = [old[0], new[0]], nodes, calls, set(names(old))
        before, after = literals(old), literals(new)
        changed = [value for value in before + after if (value in before) != (value in after)]
        self.literals = changed * 3 + literals(self.code) * 3 + (before + after)[:200]
        numbers = list(dict.fromkeys(value for value in self.literals if type(value) in (int, float)))[:8]
        self.bounds = list(dict.fromkeys(n + step for step in (0, 1, -1) for n in numbers if abs(n) < 1e18))
        self.nearby: list[Any] = []  # the values in the input that is being changed

    def pick(self, options: Any) -> Any:
        return self.random.choice(list(options))

    def doubt(self, origin: str = "alien") -> None:
        self.origin = max(self.origin, origin, key=ORIGINS.index)

    def known(self, *kinds: Any) -> list[Any]:
        pool = self.nearby if self.random.random() < 0.3 else self.literals
        return [value for value in pool if type(value) in kinds]

    def neighbour(self, value: Any) -> Any:
        """The value with one thing changed."""
        kind = lineage(value)[0]
        if kind is bool:
            return not value
        if kind in (int, float, Decimal):
            return self._number(value)
        if kind is str:
            return self._text(value)
        if kind in (bytes, bytearray):
            return kind(self._text(value.decode("latin-1")).encode("latin-1", "ignore"))
        if kind in SEQUENCES:
            return kind(self._items(sorted(value, key=repr) if kind in SEQUENCES[2:] else list(value), kind is tuple))
        if kind is dict:
            return self._mapping(value)
        if isinstance(value, Enum):
            return self.pick(kind)
        if isinstance(value, datetime.date):
            return value + datetime.timedelta(self.pick([1, 7, 31, 365, *self.known(int)]) * self.pick([1, -1]))
        return self._object(value)

    def _number(self, value: Any) -> Any:
        bound = self.pick(self.known(int, float) or [value])
        if self.random.random() < 0.6:
            number = bound + self.pick([0, 0, 0, 1, -1, 0.01 if type(value) is not int else 1])
        else:
            number = self.pick([0, 0, 1, 1, -1, 2, 3, -value, value + 1, value - 1, value * 2, 100, 1001])
        if self.random.random() < 0.15:
            number = float(number) + self.pick([0.5, 0.25, 0.337])
        if type(value) is not int:
            return type(value)(str(round(number, 6)))
        if number != int(number) and not allows(self.hint, float):
            self.doubt("alien" if allows(self.hint, int) else "fraction")
        return int(number) if number == int(number) else number

    def _text(self, text: str) -> str:
        words = [word if type(word) is str else word.decode("latin-1") for word in self.known(str, bytes)]
        words += [chr(code) for code in self.bounds[:6] if type(code) is int and 31 < code < 256]
        word, letter = self.pick(words or WORDS), self.pick(self.pick([LETTERS, "".join(words) or LETTERS]))
        cut, size = self.random.randint(0, len(text)), self.size()
        start, end = text[:cut], text[cut:]
        edits = [word, word, text + word, word + text, start + word + end, start, end, start + end[1:], text * 2, ""]
        edits += [start + letter + end, start + letter + end[1:], text + letter, letter + text, start + end[:1] + end]
        edits += [text.upper(), text.lower(), text.title(), f" {text} ", text.replace(" ", "  "), text + "É", " "]
        return self.pick([*edits, str(size), *[((text or "a") * size)[:size]] * 3])

    def size(self) -> int:
        return max(0, self.pick([n for n in self.known(int) if 0 <= n <= 300] or [2]) + self.pick([-1, 0, 1]))

    def _items(self, items: list[Any], is_record: bool) -> list[Any]:
        if not items:
            return items
        index = self.random.randrange(len(items))
        if self.random.random() < (0.9 if is_record else 0.5):
            row = items[index]
            items[index] = self.neighbour(row)
            if type(row) is list and len(row) != len(items[index]) and len(items) > 1:
                self.doubt()  # it may be a matrix
            return items
        if is_record:
            self.doubt()
        size, chosen = self.size(), items[index]
        edits = [[], [chosen], items[:index] + items[index + 1 :], items[::-1], self.random.sample(items, len(items))]
        edits += [[*items, chosen], (items * size)[:size], None, None]
        return [*items, self.neighbour(chosen)] if (edit := self.pick(edits)) is None else edit

    def _mapping(self, mapping: dict[Any, Any]) -> dict[Any, Any]:
        if not mapping:
            return mapping
        key, chance = self.pick(mapping), self.random.random()
        if chance < 0.65:
            return {**mapping, key: self.neighbour(mapping[key])}
        if chance < 0.7:
            return dict(reversed(list(mapping.items())))
        if chance < 0.8:
            other = self.pick([self.neighbour(key), *self.known(type(key))[:3]])
            if other in self.literals or key in self.literals:
                self.doubt()  # a field of its own type
            return {**mapping, other: mapping[key]}
        if key in self.literals and "get" not in self.used:
            self.doubt()  # a field that must be there
        return {name: value for name, value in mapping.items() if name != key}

    def _object(self, value: Any) -> Any:
        is_constructor = self.code[0].name == "__post_init__"  # any fields may reach it
        kind, recipe = lineage(value)[0], None if is_constructor and type(value) is not Recipe else recipe_of(value)
        if recipe and (recipe is value or self.random.random() < (0.8 if recipe.arguments else 0.3)):
            steps = self._steps(recipe.kind) if recipe is value and self.random.random() < 0.5 else []
            if steps or not recipe.arguments:
                return Recipe(recipe.kind, recipe.arguments, recipe.steps[:3] + steps)
            return Recipe(recipe.kind, self._change(recipe.arguments, hints(recipe.kind.__init__)), recipe.steps)
        if kind is SimpleNamespace:
            return SimpleNamespace(**self._change(vars(value), {}))
        if is_standard(kind) or type in lineage(value):
            return value
        self.doubt("generated" if is_constructor else "alien")  # its class may rely on how its fields go together
        copy = blank(kind)
        fill(copy, self._change(fields(value), {}))
        return copy

    def _change(self, values: dict[str, Any], hinted: dict[str, Any]) -> dict[str, Any]:
        name = self.pick([name for name in values if name in self.used] * 3 + list(values))
        value, self.hint = values[name], hinted.get(name)
        is_new = self.hint and (is_blank(value) or self.random.random() < 0.1)
        return {**values, name: self.make(self.hint, name) if is_new else self.neighbour(value)}

    def _steps(self, kind: Any) -> list[tuple[str, dict[str, Any]]]:
        methods = [name for name, member in vars(kind).items() if inspect.isfunction(member) and name[0] != "_"]
        takers = [name for name in methods if getattr(kind, name).__code__.co_argcount > 1]
        chosen = [self.pick(takers or methods) for _ in range(self.random.randint(0, 2) if methods else 0)]
        return [(name, self.arguments(getattr(kind, name), f"{kind.__name__}.{name}", 1)) for name in chosen]

    def arguments(self, function: Any, name: str, skip: int = 0, depth: int = 0) -> dict[str, Any]:
        """For the parameters without defaults, but for the first `skip`."""
        wanted = list(inspect.signature(function).parameters.values())[skip:]
        recorded: dict[str, Any] = self.pick(self.calls.get(name) or [{}])
        code, hinted = [self.nodes[name]] if name in self.nodes else [], hints(function)
        return {
            key: recorded[key] if key in recorded else self.make(hinted.get(key), key, code, depth)
            for key in (
                p.name for p in wanted if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
            )
        }

    def make(self, hint: Any, name: str = "", code: Any = (), depth: int = 0) -> Any:
        """A value of the annotated type. With no annotation, one that suits the uses of the variable in `code`."""
        kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if kind is typing.Literal:
            return self.pick(parts)
        if kind is typing.Union or getattr(kind, "__name__", "") == "UnionType":
            return self.make(self.pick(parts), name, code, depth)
        if not isinstance(kind, type) or kind in (object, Any) or depth > 3:
            return self._guess(name, [*code, *self.code], depth)
        simple: dict[Any, Any] = {int: [1, 2, 3, 5, 10], float: [1.0, 2.5, 10.0], bool: [True, False], str: WORDS}
        simple.update({bytes: [b"abc"], type(None): [None], Decimal: [Decimal("2.50")]})
        simple.update(
            {datetime.date: [datetime.date(2024, 2, 28)], datetime.datetime: [datetime.datetime(2024, 2, 28)]}
        )
        if kind in simple or issubclass(kind, Enum):
            words = self.known(str) if kind is str else []
            return self.pick([*simple.get(kind, kind), *words[:8]])
        if not is_standard(kind):
            constructor = kind.__new__ if issubclass(kind, tuple) else kind.__init__
            return Recipe(kind, self.arguments(constructor, f"{kind.__name__}.__init__", 1, depth + 1), [])
        return self._collection(kind, parts, name, code, depth + 1)

    def _collection(self, kind: Any, parts: Any, name: str, code: Any, depth: int) -> Any:
        if kind is tuple and parts and ... not in parts:
            return tuple(self.make(part, depth=depth) for part in parts)
        concrete = next(known for known in (*SEQUENCES, dict) if issubclass(known, kind))
        if not parts or (concrete is dict and parts[1] in (Any, object)):
            guess = self._guess(name, [*code, *self.code], depth)
            return guess if type(guess) is concrete else concrete()
        items = [self.make(parts[-1 if concrete is dict else 0], _element(name, self.code), code, depth) for _ in "abc"]
        return {self.make(parts[0], depth=depth): item for item in items} if concrete is dict else concrete(items)

    def _guess(self, name: str, code: list[Any], depth: int) -> Any:
        """`name` is a variable, or the dump of an expression."""
        users = [(node, part) for node in walk(code) for part in ast.iter_child_nodes(node) if _key(part) == name]
        attributes = {node.attr: node for node, _ in users if type(node) is ast.Attribute}
        keys = {key: node for node, part in users if part is getattr(node, "value", 0) for key in _subscript(node)}
        operations = [node for node, _ in users if type(node) in (ast.BinOp, ast.Compare, ast.AugAssign)]
        beside = {type(getattr(part, "value", None)) for node in operations for part in ast.iter_child_nodes(node)}
        is_arithmetic = any(type(getattr(node, "op", 0)) in (ast.Sub, ast.Mult, ast.Div) for node in operations)
        callers = {getattr(node.func, "id", "") for node, _ in users if type(node) is ast.Call}
        if attributes.keys() & set(dir(str)) - set(dir(list)) or str in beside:
            return self.pick(WORDS)
        if keys and depth < 4:
            return {key: self._guess(_key(node), code, depth + 1) for key, node in keys.items()}
        if attributes.keys() - set(dir(list) + dir(dict)) and depth < 4:
            return SimpleNamespace(
                **{key: self._guess(_key(node), code, depth + 1) for key, node in attributes.items()}
            )
        if _element(name, code) and depth < 4:
            return [self._guess(_element(name, code), code, depth + 1) for _ in range(self.random.randint(1, 3))]
        if callers & {"sum"}:
            return [self.make(int) for _ in range(self.random.randint(1, 3))]
        if is_arithmetic or beside & {int, float} or callers & {"range", "abs", "round"}:
            return self.make(self.pick([int, int, float]) if float in beside else int)
        if any(type(node) is ast.FormattedValue for node, _ in users):
            return self.make(int if any(getattr(node, "format_spec", 0) for node, _ in users) else str)
        if any(type(getattr(node, "op", 0)) is ast.Add for node in operations):
            return self.make(int)
        if any(
            type(op) in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) for node in operations for op in getattr(node, "ops", ())
        ):
            return self.make(int)
        self.doubt()
        return self.pick([self.make(int), self.pick(WORDS), [3, 1, 2], ["b", "a"], {"a": 1, "b": 2}])


def _key(node: Any) -> str:
    return (
        node.id if type(node) is ast.Name else ast.dump(node) if type(node) in (ast.Attribute, ast.Subscript) else "-"
    )


def _subscript(node: Any) -> list[str]:
    return [key for key in literals([node.slice]) if type(key) is str][:1] if type(node) is ast.Subscript else []


def _element(name: str, code: list[Any]) -> str:
    """The variable of a loop over it."""
    loops = (node for node in walk(code) if _key(getattr(node, "iter", None)) == name)
    return next((node.target.id for node in loops if type(node.target) is ast.Name), "")


def is_degenerate(function: Any, arguments: dict[str, Any]) -> bool:
    """A negative divisor, or a range whose ends are crossed, where the code shows no thought of either."""
    numbers = {name: value for name, value in arguments.items() if type(value) in (int, float)}
    divisors, tests = _arithmetic(function)
    if any(numbers.get(name, 0) < 0 and not any(name in test for test in tests) for name in divisors):
        return True
    for inner in numbers:
        ends = [name for name in numbers if {name, inner} in tests and name != inner]
        if len(ends) == 2 and set(ends) not in tests and numbers[ends[0]] > numbers[ends[1]]:
            return True
    return False


@lru_cache(maxsize=1)
def _arithmetic(function: Any) -> tuple[list[str], list[set[str]]]:
    """The variables that it divides by, and those of each comparison."""
    divisions = (node for node in ast.walk(function) if type(node) is ast.BinOp)
    divisors = [_key(node.right) for node in divisions if type(node.op) in (ast.Div, ast.FloorDiv, ast.Mod)]
    return divisors, [set(names([node])) for node in ast.walk(function) if type(node) is ast.Compare]


def simplest(value: Any, number: int) -> Any:
    """One item in each list, and each number alike, so that a change to one of them reaches a bound of their sum."""
    kind = lineage(value)[0]
    if (recipe := recipe_of(value)) and recipe.arguments:
        return Recipe(recipe.kind, simplest(recipe.arguments, number), recipe.steps)
    if kind is dict:
        return {key: simplest(item, number) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(simplest(item, number) for item in (value[:1] if kind is list else value))
    return kind(number) if kind in (int, float) else value


def with_number(value: Any, number: Any) -> Iterator[Any]:
    """Copies, each with the number in another place. Of a list, only the first item is changed."""
    kind = lineage(value)[0]
    if kind is float or (kind is int and number == int(number)):
        yield kind(number)
    elif kind is Recipe:
        yield from (Recipe(value.kind, given, value.steps) for given in with_number(value.arguments, number))
    elif kind is dict:
        yield from ({**value, key: item} for key in value for item in with_number(value[key], number))
    elif kind in (list, tuple):
        for index, old in enumerate(value[:1] if kind is list else value):
            yield from (kind([*value[:index], item, *value[index + 1 :]]) for item in with_number(old, number))


def leaves(value: Any, depth: int = 3) -> list[Any]:
    """The numbers and texts in a value, and its sizes: bounds for the other arguments."""
    kind = lineage(value)[0]
    if kind in (int, float, str, bytes):
        return [value, len(value)] if kind in (str, bytes) else [value]
    state = value.arguments if kind is Recipe else value if kind is dict else fields(value)
    parts = list(value) if kind in (list, tuple) else [*state.values(), *(state if kind is dict else ())]
    found = [leaf for part in parts[:12] for leaf in leaves(part, depth - 1)] if depth else []
    return [*found, len(value)] if kind in (list, dict) else found
