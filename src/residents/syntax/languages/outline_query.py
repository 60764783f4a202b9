"""The definitions of a file, as a language's outline query describes them.

A pattern captures a @name and its node as a @constructor, @method, @function, @class or @variable, or as a @group
that only lends its name to what it holds. It may add a @body, an @owner, a @base and a constructor's @parameters.
A definition takes in each @wrapper around it and each @attribute before it. Nothing within @hidden is listed.
The members of an @open class that is not @closed, such as a C enum, do not carry its name.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from tree_sitter import Node

from residents.syntax.languages.grammar import (
    Grammar,
    Match,
    enclosed,
    last_line_of,
    line_of,
    one_line,
    text_of,
    tokens_of,
)
from residents.syntax.lexer import without_comments
from residents.syntax.symbols import OR, Definition, Import, ImportedName, Kind, last_part, owner_of

EVERYTHING = ImportedName("*", "*")
_ROLES: dict[str, Kind] = {  # where patterns disagree about a name, the earlier role wins
    "constructor": "function",
    "method": "function",
    "function": "function",
    "class": "class",
    "group": "class",
    "variable": "variable",
}
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^][]*\]")
_DECORATION = re.compile(r"'\w+|\b(?:mut|dyn|const|struct)\b|[\s*&]")


def dotted(node: Node) -> str:
    """`&shop::Cart<T>` is `shop.Cart`."""
    name, count = text_of(node), 1
    if re.search(r"\boperator\b", name):
        return name.replace("::", ".").replace(" ", "")
    while count:
        name, count = _TYPE_ARGUMENTS.subn("", name)
    return re.sub(r"::|\\", ".", _DECORATION.sub("", name)).strip(".") or text_of(node)


def implied(module: str, *names: ImportedName, top_level: bool = False) -> Import:
    """What holds without an import statement. Unless it is `top_level`, it is not handed on to other files."""
    return Import(module, names, 0, 0, top_level)


def unstated(pattern: re.Pattern[str], text: str, imports: Iterable[Import]) -> Iterator[tuple[str, int]]:
    """The full names that code uses without importing them, with their lines."""
    stated = {number for statement in imports for number in range(statement.start, statement.end + 1)}
    for number, line in enumerate(without_comments(".java", text).split("\n"), 1):
        if number not in stated:
            yield from ((name, number) for name in pattern.findall(line))


@dataclass
class _Found:
    role: str
    match: Match
    layers: list[Node]  # the node, then its wrappers
    bases: list[Node]


class OutlineQuery:
    def __init__(self, grammar: Grammar, text: str) -> None:
        self.matches = grammar.matches("outline", grammar.parse(text))
        self._wrappers = set(self.nodes("wrapper"))
        self._attributes = set(self.nodes("attribute"))
        self._hidden = set(self.nodes("hidden"))
        self._found: dict[Node, list[_Found]] = defaultdict(list)
        for found in self._named():
            self._found[found.layers[-1]].append(found)
        self._scopes = {node for node, found in self._found.items() if any(f.role != "variable" for f in found)}
        self.definitions = tuple(self._definitions())

    def nodes(self, capture: str) -> list[Node]:
        return [match[capture] for match in self.matches if capture in match]

    def statements(self, capture: str) -> Iterator[tuple[Node, Import]]:
        """Each captured node, with an import on its lines that has yet to be told what it imports."""
        for node, around in enclosed(set(self.nodes(capture)), self._scopes | self._hidden):
            whole = self._layers(node)[-1]
            yield node, Import("", (), line_of(self._first(whole)), last_line_of(whole), top_level=not around)

    def _named(self) -> Iterator[_Found]:
        by_name: dict[Node, Match] = defaultdict(dict)
        bases: dict[Node, list[Node]] = defaultdict(list)
        for match in self.matches:
            if "name" in match:
                by_name[match["name"]].update(match)
                bases[match["name"]] += [match["base"]] if "base" in match else []
        for name, match in sorted(by_name.items(), key=lambda pair: pair[0].start_byte):
            if name.text and (role := next((role for role in _ROLES if role in match), "")):
                yield _Found(role, match, self._layers(match[role]), bases[name])

    def _layers(self, node: Node) -> list[Node]:
        layers = [node]
        while (parent := layers[-1].parent) and parent in self._wrappers and not _is_list(parent):
            layers.append(parent)
        return layers

    def _first(self, node: Node) -> Node:
        """The first of the attributes that stand before a node."""
        first, before = node, node.prev_named_sibling if self._attributes else None
        while before and (before in self._attributes or before.is_extra):
            first = before if before in self._attributes else first
            before = before.prev_named_sibling
        return first

    def _definitions(self) -> Iterator[Definition]:
        named = list(self._qualified())
        bases: dict[str, list[str]] = defaultdict(list)
        calls: dict[str, list[str]] = defaultdict(list)
        for name, found in named:
            bases[name] += map(dotted, found.bases)
            if parameters := found.match.get("parameters"):
                calls[name if found.role == "class" else owner_of(name)].append(one_line([parameters]))
        for definition in dict.fromkeys(
            self._definition(name, found) for name, found in named if found.role != "group"
        ):
            ways = dict.fromkeys(definition.contract + call.removeprefix("()") for call in calls[definition.name])
            contract, inherited = OR.join(ways) or definition.contract, tuple(dict.fromkeys(bases[definition.name]))
            yield replace(definition, contract=contract, bases=inherited) if definition.kind == "class" else definition

    def _qualified(self) -> Iterator[tuple[str, _Found]]:
        owners: dict[Node, str] = {}
        for whole, around in enclosed(self._found, self._scopes | self._hidden):
            for found in self._found[whole] if all(scope in owners for scope in around) else ():
                parts = [dotted(found.match[part]) for part in ("owner", "name") if part in found.match]
                name = ".".join([*(owners[scope] for scope in around[-1:]), *parts]).lstrip(".")
                if _ROLES[found.role] == "class":
                    is_open = "open" in found.match and "closed" not in found.match
                    owners[whole] = owner_of(name) if is_open else name
                yield name, found

    def _definition(self, name: str, found: _Found) -> Definition:
        whole, kind, named = found.layers[-1], _ROLES[found.role], found.match["name"]
        bodies = (layer.child_by_field_name("body") for layer in found.layers)
        body = found.match.get("body") or next(filter(None, bodies), None)
        head = self._head(found, body.start_byte if body else whole.end_byte)
        signature = contract = one_line(head)
        if kind == "variable":
            signature = last_part(name)
        elif body and named.start_byte >= body.start_byte:  # `typedef struct {...} Name`
            signature = contract = f"{signature} {text_of(named)}"
        elif body and kind == "class":
            contract = one_line(token for token in head if token.start_byte < named.end_byte)
        end = last_line_of(whole)
        opening = line_of(body) if body and text_of(body).startswith("{") else 0
        inside = max(last_line_of(head[-1]), opening) if body and kind != "variable" else end
        lines = line_of(self._first(whole)), end, line_of(head[0]), inside + 1
        roles = found.role == "constructor", found.role in ("constructor", "method")
        return Definition(name, kind, *lines, signature, contract, (), *roles)

    def _head(self, found: _Found, limit: int) -> list[Node]:
        """The tokens before a body or a value. In `int a = 1, b = 2`, what precedes `b` is not its own."""
        first = self._found[found.layers[-1]][0]
        is_later = found is not first and found.role != "class"
        own = [layer for layer in found.layers if not (is_later and layer in first.layers)]
        ends = ("=",) if found.role == "variable" else ()
        tokens = tokens_of(own[-1:], self._attributes)
        head = list(takewhile(lambda token: token.start_byte < limit and token.type not in ends, tokens))
        while head and head[-1].type in (";", ",", "=>", "=", "\n", "end"):
            head.pop()
        return head or [found.match["name"]]


def _is_list(wrapper: Node) -> bool:
    """Go's `const (...)` holds many definitions, each on lines of its own."""
    return wrapper.child_count > 1 and wrapper.child(1).type == "("
