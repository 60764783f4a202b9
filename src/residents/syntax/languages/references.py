"""The names that a file uses, as a language's references query describes them.

Each @use, @member and @self that a @dot joins to the one before makes a dotted name. That holds inside macros and
syntax errors too. An @own name may be a member of the enclosing class, and a @label or what lies in a @skip is no use.
A name that is @bound in a @scope is local there, after its @declaration if it has one, and stands for its @type.
No local hides a @free name, such as a method in Java or a module in Rust.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, Match, enclosed, in_order, line_of, text_of
from residents.syntax.languages.outline_query import dotted
from residents.syntax.symbols import Reference

_PLAIN_TYPE = re.compile(r"(?!var$|Self$)\w[\w.]+")


class _Local(NamedTuple):
    kind: str  # "" where its type is unknown, or not always the same
    since: int  # the byte from which it hides the file's name


def references_in(grammar: Grammar, text: str) -> list[Reference]:
    matches = grammar.matches("references", grammar.parse(text))
    found: dict[str, set[Node]] = defaultdict(set)
    for match in matches:
        for capture, node in match.items():
            found[capture].add(node)
    local = _locals(matches, found["scope"])
    names = (found["use"] | found["member"] | found["self"]) - found["label"] - found["bound"]
    chains = dict(_chains(names, found["dot"], text.encode(errors="replace")))
    references: list[Reference] = []
    for first, scopes in enclosed(chains, found["scope"] | found["skip"]):
        if not found["skip"].isdisjoint(scopes):
            continue
        root, *rest = map(text_of, chains[first])
        members, line = "".join(f".{member}" for member in rest), line_of(chains[first][-1])
        bound = (local[scope][root] for scope in scopes if root in local[scope])
        kinds = [binding.kind for binding in bound if binding.since <= first.start_byte]
        if first in found["dot"] or first in found["self"]:
            references.append(Reference(members, line, on_self=first in found["self"]))
        elif kinds and first not in found["free"]:
            references.append(Reference(members and kinds[-1] + members, line))
        else:
            references.append(Reference(root + members if first in found["use"] else "", line))
            if first in found["member"] or (first in found["own"] and not rest):
                references.append(Reference(f".{root}{members}", line, on_self=first in found["own"]))
    return [reference for reference in references if reference.name]


def _locals(matches: list[Match], scopes: set[Node]) -> dict[Node, dict[str, _Local]]:
    bindings: dict[Node, Match] = defaultdict(dict)
    for match in matches:
        if "bound" in match:
            bindings[match["bound"]] |= {key: node for key, node in match.items() if key != "type" or _is_plain(node)}
    local: dict[Node, dict[str, _Local]] = defaultdict(dict)
    for node, around in enclosed(bindings, scopes):
        binding = bindings[node]
        kind = dotted(binding["type"]) if "type" in binding else ""
        since = binding["declaration"].end_byte if "declaration" in binding else 0
        if around and (first := local[around[-1]].setdefault(text_of(node), _Local(kind, since))).kind != kind:
            local[around[-1]][text_of(node)] = _Local("", first.since)
    return local


def _is_plain(kind: Node) -> bool:
    """What a `Box<Cart>` can do may be what a `Cart` can, and one letter is a type parameter."""
    return bool(_PLAIN_TYPE.fullmatch(dotted(kind))) and not re.search(r"[<[]|\bimpl\b", text_of(kind))


def _chains(names: set[Node], dots: set[Node], source: bytes) -> Iterator[tuple[Node, list[Node]]]:
    """Each run of names by its first node, which is a dot where the run hangs on an expression."""
    runs: list[list[Node]] = []
    last = None
    for node in in_order(names | dots):
        is_joined = last and (last in dots) != (node in dots) and not source[last.end_byte : node.start_byte].strip()
        if not is_joined:
            runs.append([node])
        elif node in names:
            runs[-1].append(node)
        last = node
    return ((run[0], run) for run in runs)
