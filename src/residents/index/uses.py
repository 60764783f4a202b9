"""What a piece of code uses: the other direction of `users`."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace

from residents.domain.paths import is_test
from residents.index.facts import Facts
from residents.syntax.languages.language import Edge, NoModules
from residents.syntax.outline import language_of, references_of
from residents.syntax.symbols import Reference, last_part, owner_of

_MOST_GUESSES = 3
_LINKED = ("c", "cpp")


def lines_of(facts: Facts, path: str, name: str) -> set[int]:
    return {line for d in facts.outline(path).find(name) for line in range(d.start, d.end + 1)}


def used_at(facts: Facts, path: str, lines: Container[int]) -> list[Edge]:
    """The definitions that these lines of a file refer to, in the order of the text."""
    outline = facts.outline(path)
    found: list[Edge] = []
    for reference in references_of(path, facts.text(path)):
        if reference.line in lines:
            around = outline.at(reference.line)
            found += _targets(facts, path, reference, owner_of(around.name) if around else "")
    return list(dict.fromkeys(found))


def resolved(facts: Facts, path: str, name: str) -> list[Edge]:
    """The definitions that a dotted name in a file's code starts with."""
    trail = [Edge(path, name), *facts.graph.trail(path, name)]
    return [replace(edge, symbol=found) for edge in trail if (found := facts.graph.definition_at(edge))]


def lineage(facts: Facts, path: str, name: str) -> list[tuple[str, str]]:
    """A class and its ancestors in the repository, nearest first."""
    classes = [(path, name)]
    for file, class_name in classes:
        for base in (base for d in facts.outline(file).definitions if d.name == class_name for base in d.bases):
            found = [(e.path, e.symbol) for e in resolved(facts, file, base) or _namesakes(facts, file, base)]
            classes += [edge for edge in dict.fromkeys(found) if edge not in classes]
    return classes


def is_by_name(facts: Facts, path: str) -> bool:
    """Whether its code can use another file's names without an import that the index follows."""
    return type(facts.graph.modules(path)) is NoModules or language_of(path) in _LINKED


def are_same_language(facts: Facts, path: str, other: str) -> bool:
    """C and C++ count as one language, and so do JavaScript and TypeScript."""
    modules = facts.graph.modules(path)
    is_shared = type(modules) is not NoModules and modules is facts.graph.modules(other)
    return bool(modules) and (is_shared or language_of(path) == language_of(other))


def same_elsewhere(facts: Facts, path: str, name: str) -> dict[str, list[int]]:
    """A header's declaration and a source's definition are one symbol. The other files that hold it, with its lines."""
    found: dict[str, list[int]] = defaultdict(list)
    for other, definition in facts.definers(name) if name and language_of(path) in _LINKED else ():
        if definition.name == name and _is_header(path) != _is_header(other):
            source, header = sorted((path, other), key=_is_header)
            if any(edge.path == header for edge in facts.graph.trail_of_stars(source, name)):
                found[other].append(definition.header)
    return dict(found)


def _is_header(path: str) -> bool:
    return path.rpartition(".")[2].startswith("h")


def _namesakes(facts: Facts, path: str, name: str) -> list[Edge]:
    symbols = facts.symbols(last_part(name)) if is_by_name(facts, path) else []
    found = [symbol for symbol in symbols if are_same_language(facts, path, symbol.path) and symbol.kind != "variable"]
    return [Edge(symbol.path, symbol.name, certain=False) for symbol in found] if len(found) <= _MOST_GUESSES else []


def within_reach(facts: Facts, path: str) -> set[str]:
    """A file, what it imports, and what those import: where the objects that it handles mostly come from."""
    near = facts.graph.imports(path)
    return {path}.union(near, *map(facts.graph.imports, near))


def _targets(facts: Facts, path: str, reference: Reference, owner: str) -> Iterator[Edge]:
    root, *members = reference.name.split(".")
    if root:
        known = resolved(facts, path, reference.name) or _namesakes(facts, path, root)
    else:
        known = _inherited(facts, path, owner, members[0]) if reference.on_self and owner else []
    yield from known
    if known or not root:
        settled = {part for edge in known for part in edge.symbol.split(".")}
        first_open = max((place + 1 for place, member in enumerate(members) if member in settled), default=0)
        for member in members[first_open:]:
            yield from _guessed(facts, path, member)


def _inherited(facts: Facts, path: str, owner: str, member: str) -> list[Edge]:
    candidates = (Edge(file, f"{name}.{member}") for file, name in lineage(facts, path, owner))
    return [edge for edge in candidates if edge.symbol in facts.graph.defined(edge.path)][:1]


def _guessed(facts: Facts, path: str, member: str) -> list[Edge]:
    """The receiver's type is unknown, so this takes the nearest members of that name, if they are few."""
    symbols = [s for s in facts.symbols(member) if owner_of(s.name) and (s.path == path or not is_test(s.path))]
    near = [symbol for symbol in symbols if symbol.path == path or symbol.path in facts.graph.imports(path)]
    if len(symbols) > _MOST_GUESSES:
        reach = within_reach(facts, path)
        symbols = [symbol for symbol in symbols if symbol.path in reach]
    symbols = near or symbols
    return [Edge(s.path, s.name, certain=False) for s in symbols] if len(symbols) <= _MOST_GUESSES else []
