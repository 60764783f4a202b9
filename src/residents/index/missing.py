"""An error about a missing name points at the place that should define it."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from residents.index.facts import Facts
from residents.index.ranking import SignalHit
from residents.syntax.symbols import last_part, owner_of

IN_MODULE = re.compile(
    r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'"
    r"|module '(?P<holder>[\w.]+)'(?: from '[^'\n]*'>)? (?:has no|does not have the) attribute '(?P<member>\w+)'"
)
_IN_CLASS = re.compile(r"'(\w+)' (?:object )?has no attribute '(\w+)'")
_MODULE = re.compile(r"No module named '([\w.]+)'")


def missing_name_hits(facts: Facts, message: str) -> Iterator[SignalHit]:
    for match in IN_MODULE.finditer(message):
        name = match["name"] or match["member"]
        trail = facts.graph.trail_of_dotted(f"{match['module'] or match['holder']}.{name}")
        for edge in trail[-1:]:  # a re-export is followed to its end
            yield SignalHit(
                edge.path, _closest(facts, edge.path, "", edge.symbol), 1, f"it should define {edge.symbol}"
            )
    for owner, name in _IN_CLASS.findall(message):
        classes = [symbol for symbol in facts.symbols(owner) if symbol.kind == "class"]
        for path, found, _ in classes:
            definition = _closest(facts, path, found, name) or constructor_of(facts, path, found)
            yield SignalHit(path, definition, 1 / len(classes), f"{found} should have {name}")
    for module in _MODULE.findall(message):
        places = filter(None, (modules.place_for(module) for modules in facts.graph.all_modules()))
        yield from (
            SignalHit(path, "", 1, f"the module {module} is missing") for path in places if path not in facts.paths
        )


def constructor_of(facts: Facts, path: str, name: str) -> str:
    """The name of a class's constructor, or the class's own name if it has none."""
    members = (d for d in facts.outline(path).definitions if owner_of(d.name) == name)
    return next((member.name for member in members if member.is_constructor), name)


def _closest(facts: Facts, path: str, owner: str, name: str) -> str:
    """The definition that may be the missing one, misspelt."""
    members = {
        last_part(definition): definition for definition in facts.graph.defined(path) if owner_of(definition) == owner
    }
    return next((members[close] for close in get_close_matches(name, members, n=1, cutoff=0.75)), "")
